"""The same pool, on a Dask cluster."""

import contextlib
import logging
import time
from collections.abc import Callable, Hashable
from typing import Any

from threadpoolctl import threadpool_limits

from workbench.base.errors import WorkbenchError
from workbench.base.jobs.pool import Done, attempt

CONNECT_SECONDS = 5
# A task is sent again when its worker dies, but one that kills every worker is a failed task.
MOST_ATTEMPTS = 2


class ClusterPool:
    """The shared value goes to the workers once; a task then carries only its own arguments."""

    def __init__(self, shared: Any, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise WorkbenchError(
                "A cluster needs the `cluster` extra: run `uv sync --extra cluster`."
            ) from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise WorkbenchError(
                f"Cannot reach a Dask scheduler at {address}. Check the address and that "
                "`dask scheduler` is running, or leave it out to use this machine."
            ) from error
        self._address, self._value = address, shared
        self._running: dict[Hashable, tuple[Any, int, tuple[Any, ...]]] = {}
        try:
            self._send()
        except WorkbenchError:
            self.close()
            raise

    def _send(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            self.size: int = sum(self._client.nthreads().values())
            (self._shared,) = self._client.scatter([self._value], broadcast=True, hash=False)
        except Exception as error:
            raise WorkbenchError(
                f"The scheduler at {self._address} has no worker that can take the table. Each "
                f"needs this version of Workbench installed. ({type(error).__name__}: {error})"
            ) from error

    @property
    def idle(self) -> int:
        return max(self.size - len(self._running), 0)

    def submit(self, tag: Hashable, function: Callable[..., Any], *arguments: Any) -> None:
        self._submit(tag, 1, (function, *arguments))

    def _submit(self, tag: Hashable, attempts: int, call: tuple[Any, ...]) -> None:
        if self._shared.status != "finished":  # every worker that held the table has gone
            self._send()
        future = self._client.submit(_on_one_thread, _Task(tag, call), self._shared, pure=False)
        self._running[tag] = (future, attempts, call)

    def wait(self, seconds: float) -> list[Done]:
        until = time.monotonic() + seconds
        while time.monotonic() < until and not any(f.done() for f, *_ in self._running.values()):
            time.sleep(0.01)
        if self._client.status != "running":
            raise WorkbenchError(f"The connection to the scheduler at {self._address} was lost.")
        finished = []
        for tag, (future, attempts, call) in list(self._running.items()):
            if not future.done():
                continue
            del self._running[tag]
            try:
                finished.append(future.result())
            except Exception as error:
                if attempts < MOST_ATTEMPTS:
                    self._submit(tag, attempts + 1, call)
                else:
                    finished.append(Done(tag, error=f"Its worker died ({type(error).__name__})."))
        return finished

    def cancel(self, tag: Hashable) -> None:
        if tag in self._running:
            self._running.pop(tag)[0].cancel()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._client.close(timeout=CONNECT_SECONDS)


class _Task:
    """Opaque to Dask, which would otherwise take a tuple with a function for its own graph."""

    def __init__(self, tag: Hashable, call: tuple[Any, ...]) -> None:
        self.tag = tag
        self.call = call


def _on_one_thread(task: _Task, shared: Any) -> Done:
    function, *arguments = task.call
    with threadpool_limits(1):
        return attempt(task.tag, function, shared, *arguments)
