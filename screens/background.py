"""Work that is too short for a job and too long for a key press runs on a thread."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any, TypeVar

from workbench.base.errors import WorkbenchError

T = TypeVar("T")
GRACE_SECONDS = 0.02  # a result this quick is shown at once, with no "working" in between
REMEMBERED = 3


class Waiting(WorkbenchError):
    """What a view lacks, and what to press. With `keep`, what it showed before stays meanwhile."""

    def __init__(self, message: str, keep: bool = False) -> None:
        super().__init__(message)
        self.keep = keep


def in_thread(work: Callable[[], T], then: Callable[[], None]) -> Future[T]:
    """A daemon thread, unlike an executor's, does not hold up quitting."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)
        then()

    threading.Thread(target=run, daemon=True).start()
    return future


def _same(first: Any, second: Any) -> bool:
    """Equal values are the same; a frame or an array is the same only as itself."""
    if first is second:
        return True
    if type(first) is not type(second) or hasattr(first, "shape"):
        return False
    if isinstance(first, tuple | list):
        return len(first) == len(second) and all(map(_same, first, second))
    return bool(first == second)


@dataclass
class Derived:
    """The last few results of each function. One call of a function runs at a time."""

    arrived: Callable[[], None]
    _calls: dict[Any, list[tuple[Any, Future[Any]]]] = field(default_factory=dict)
    _unannounced: set[Callable[[], Any]] = field(default_factory=set)

    def get(
        self,
        function: Callable[..., T],
        arguments: tuple[Any, ...],
        key: Any = None,
        remembered: int = REMEMBERED,
    ) -> T:
        """`key`, if given, stands for the arguments in deciding whether a result is known."""
        key = arguments if key is None else key
        calls = self._calls.setdefault(function, [])
        future = next((future for known, future in calls if _same(known, key)), None)
        if future is None and all(future.done() for _, future in calls):
            future = self._start(lambda: function(*arguments))
            calls[:] = [(key, future), *calls][:remembered]
            wait([future], GRACE_SECONDS)
        if future is None or not future.done():
            raise Waiting("Working…", keep=True)
        result: T = future.result()
        return result

    def _start(self, work: Callable[[], T]) -> Future[T]:
        def announce() -> None:
            self.arrived()
            self._unannounced.remove(work)

        self._unannounced.add(work)
        return in_thread(work, announce)

    @property
    def busy(self) -> bool:
        """Until every call has ended and `arrived` has been told, which comes a moment later."""
        return bool(self._unannounced)

    def forget(self) -> None:
        self._calls = {}
