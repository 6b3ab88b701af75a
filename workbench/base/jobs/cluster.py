"""The same pool, on a Dask cluster."""

import contextlib
import logging
import math
import time
from collections.abc import Callable, Hashable
from importlib.metadata import version
from typing import Any

from threadpoolctl import threadpool_limits

from workbench.base.errors import WorkbenchError
from workbench.base.jobs.attempt import Done, attempt
from workbench.base.project import code_version

CONNECT_SECONDS = 5
# A task is sent again when its worker dies, but one that kills every worker is a failed task.
MOST_ATTEMPTS = 2
# Tables and fitted models travel as pickles, which only the same minor release reads alike.
PICKLED = ("numpy", "pandas", "scikit-learn", "lightgbm", "catboost")


class ClusterPool:
    """The shared value goes to the workers once; a task then carries only its own arguments."""

    allowance = math.inf  # Dask watches its workers' memory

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
        self._checked: set[str] = set()
        try:
            _require_same(f"The scheduler at {address}", self._client.run_on_scheduler, ())
            self._send()
        except BaseException:
            self.close()
            raise

    def _check_workers(self) -> None:
        """Each one once, and before anything that it has computed is used."""
        for worker in sorted(self._client.nthreads().keys() - self._checked):

            def ask(*call: Any, worker: str = worker) -> Any:
                return self._client.run(*call, workers=[worker])[worker]

            # If it has just died, what it was given is sent again.
            with contextlib.suppress(OSError, KeyError):
                _require_same(f"The worker at {worker}", ask, PICKLED)
                self._checked.add(worker)

    def _send(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except OSError as error:
            raise WorkbenchError(
                f"The scheduler at {self._address} has no worker. Start one with `dask worker`."
            ) from error
        self._check_workers()
        try:
            self.size: int = sum(self._client.nthreads().values())
            (self._shared,) = self._client.scatter([self._value], broadcast=True, hash=False)
        except Exception as error:
            raise WorkbenchError(
                f"The scheduler at {self._address} has no worker that can take the table. "
                f"({type(error).__name__}: {error})"
            ) from error

    @property
    def client(self) -> Any:
        return self._client

    @property
    def shared(self) -> Any:
        """The future of the shared value."""
        return self._shared

    def workers(self) -> dict[str, int]:
        """The memory of each, by its address; 0 if it has no limit."""
        try:
            found = self._client.sync(self._client.scheduler.identity, n_workers=-1)["workers"]
        except (OSError, AttributeError) as error:
            raise WorkbenchError(
                f"The connection to the scheduler at {self._address} was lost."
            ) from error
        return {address: each["memory_limit"] or 0 for address, each in sorted(found.items())}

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
        ended = [(tag, task) for tag, task in self._running.items() if task[0].done()]
        if ended:
            self._check_workers()
        finished = []
        for tag, (future, attempts, call) in ended:
            del self._running[tag]
            try:
                finished.append(future.result())
            except Exception as error:
                if attempts < MOST_ATTEMPTS:
                    self._submit(tag, attempts + 1, call)
                else:
                    cause = f"{type(error).__name__}: {str(error)[:200]}"
                    finished.append(Done.lost(tag, f"did not finish ({cause})"))
        return finished

    def cancel(self, tag: Hashable) -> None:
        if tag in self._running:
            self._running.pop(tag)[0].cancel()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._client.close(timeout=CONNECT_SECONDS)


def _require_same(who: str, ask: Callable[..., Any], libraries: tuple[str, ...]) -> None:
    """`ask(function, *arguments)` calls a function over there."""

    def differs(what: str, theirs: str, ours: str) -> WorkbenchError:
        return WorkbenchError(
            f"{who} has {what} {theirs}, and this machine has {ours}. Install the same on both."
        )

    try:
        if (theirs := ask(version, "workbench")) != version("workbench"):
            raise differs("Workbench", theirs, version("workbench"))
        if (theirs := ask(code_version)) != code_version():
            raise differs("Workbench", theirs, code_version())
        for name in libraries:
            if (theirs := ask(version, name)).split(".")[:2] != version(name).split(".")[:2]:
                raise differs(name, theirs, version(name))
    except ImportError as error:
        raise WorkbenchError(
            f"{who} cannot import Workbench ({error}). The scheduler and every worker need "
            f"Workbench {version('workbench')} installed."
        ) from error


class _Task:
    """Opaque to Dask, which would otherwise take a tuple with a function for its own graph."""

    def __init__(self, tag: Hashable, call: tuple[Any, ...]) -> None:
        self.tag = tag
        self.call = call


def _on_one_thread(task: _Task, shared: Any) -> Done:
    function, *arguments = task.call
    with threadpool_limits(1):
        return attempt(task.tag, function, shared, *arguments)
