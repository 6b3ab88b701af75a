"""A fork copies every lock, but not the thread that holds it. So it waits until they sleep."""

import threading
import time
from contextlib import suppress
from pathlib import Path

LONGEST_WAIT = 1.0  # seconds; a thread of the user's own may never rest
LOOK_SECONDS, QUIET_LOOKS = 0.001, 3  # in a row, since one thread may wake another


def wait_for_other_threads() -> None:
    """Until none of this process's is running, or waiting for a core. Only Linux tells."""
    ends, quiet = time.monotonic() + LONGEST_WAIT, 0
    while quiet < QUIET_LOOKS and time.monotonic() < ends:
        time.sleep(LOOK_SECONDS)
        quiet = 0 if _is_another_awake() else quiet + 1


def _is_another_awake() -> bool:
    own = str(threading.get_native_id())
    for path in Path("/proc/self/task").glob("*/stat"):
        with suppress(OSError):  # it has ended meanwhile
            state = path.read_bytes().rpartition(b") ")[2][:1]
            if state in (b"R", b"D") and path.parent.name != own:
                return True
    return False
