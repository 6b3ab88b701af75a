"""PyTorch runs in an interpreter of its own, which starts with the first call and ends with ours.

Its threads and a GPU do not survive a fork, and every race forks. So nothing else imports it.
"""

import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

from workbench.base.errors import WorkbenchError
from workbench.base.jobs.attempt import attempt

QUIET = {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "OMP_WAIT_POLICY": "PASSIVE"}


class TorchProcess:
    """`seconds` is the processor time that its calls have taken."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._lock = threading.Lock()
        self._started: tuple[subprocess.Popen[bytes], Connection] | None = None

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with self._lock:
            pipe = (self._started or self._start())[1]
            try:
                pipe.send((function, arguments))
                done, seconds = pipe.recv()
            except (EOFError, OSError):
                self.stop()
                raise WorkbenchError("PyTorch ended, most likely for lack of memory.") from None
            except BaseException:  # or the next call would get this one's answer
                self.stop()
                raise
            self.seconds += seconds
        if done.error:
            raise WorkbenchError(done.error)
        return done.value

    def _start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        ours, theirs = Pipe()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | QUIET,
            )
        self._started = process, ours
        return self._started

    def stop(self) -> None:
        if self._started:
            (process, pipe), self._started = self._started, None
            pipe.close()
            process.kill()
            process.wait()

    def forget(self) -> None:
        """A fork starts its own, and must not hold its parent's open."""
        if self._started:
            self._started[1].close()
        self._lock, self._started = threading.Lock(), None


TORCH = TorchProcess()
os.register_at_fork(after_in_child=TORCH.forget)


def processor_time() -> float:
    """Of this process, and of PyTorch on its behalf."""
    return time.process_time() + TORCH.seconds


def _serve(pipe: Connection) -> None:
    """A thread listens, so that a caller's death also ends a call that is under way."""
    calls: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        with suppress(Exception):
            while True:
                calls.put(pipe.recv())
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=listen, daemon=True).start()
    while True:
        function, arguments = calls.get()
        started = time.process_time()
        done = attempt(None, function, *arguments)
        pipe.send((done, time.process_time() - started))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
