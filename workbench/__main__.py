"""The entry point: the one file that knows both the command line and the app."""

import atexit
import gc
import os
import sys
from typing import Any

from workbench.base import memory
from workbench.base.collector import spare_imports
from workbench.base.errors import WorkbenchError
from workbench.cli.main import commands


def launch(**arguments: Any) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise WorkbenchError(
            "The app needs a terminal (over SSH, use `ssh -t`). "
            "`workbench --help` lists the commands that work without one."
        )
    # At Textual's 60, a key that comes just after a redraw waits up to 33 ms for the next frame.
    os.environ.setdefault("TEXTUAL_FPS", "500")
    from screens.app import run_app

    os.environ[memory.IN_APP] = "1"
    run_app(**arguments)


def main() -> None:
    # Arrow's allocator would ask for huge pages, and spend a second of a big read clearing them.
    os.environ.setdefault("MIMALLOC_ALLOW_THP", "0")
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # a thread that spins holds up the checks
    spare_imports()
    atexit.register(gc.freeze)  # or the exit begins with a walk over every library's objects
    commands(prog_name="workbench", obj=launch)


if __name__ == "__main__":
    main()
