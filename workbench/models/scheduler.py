"""The loop of every race: it keeps a pool busy, and ends what is skipped, fails or runs late."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from workbench.base.jobs.attempt import Done
from workbench.base.jobs.pool import Pool
from workbench.models.run import Entry, Status, StopReason

POLL_SECONDS = 0.05
SKIPPED, OUT_OF_TIME = "Skipped.", "Stopped at the budget."


@dataclass(eq=False)
class Work(ABC):
    """One model's numbered tasks: its folds, its parts of a backtest, or its settings."""

    name: str
    waiting: list[int]
    running: dict[int, float] = field(default_factory=dict, init=False)  # and when each started
    results: dict[int, Any] = field(default_factory=dict, init=False)
    failures: list[Done] = field(default_factory=list, init=False)
    status: Status = field(default="waiting", init=False)
    error: str | None = field(default=None, init=False)

    survives_failure = False  # whether its other tasks go on after one has failed

    @abstractmethod
    def next_task(self, scheduler: "Scheduler[Any]") -> tuple[int, tuple[Any, ...]]:
        """One of the `waiting` numbers, and the function and arguments to submit for it."""

    @abstractmethod
    def why_late(self, scheduler: "Scheduler[Any]") -> str | None:
        """The reason to stop it now for lack of time, if there is one."""

    @property
    def may_spread(self) -> bool:
        """Whether it takes a free worker ahead of a model that has not started."""
        return True

    def entry(self) -> Entry:
        """Its row, without a score."""
        is_lost = any(each.worker_lost for each in self.failures)
        stop = StopReason.WORKER_LOST if is_lost else None
        return Entry(model=self.name, status=self.status, error=self.error, stop=stop)


W = TypeVar("W", bound=Work)


class Scheduler(Generic[W]):
    """`deadline` is a monotonic time. `busy_cores` counts those that background work holds."""

    def __init__(
        self,
        pool: Pool,
        deadline: float = math.inf,
        skipped: Callable[[], set[str]] = set,
        busy_cores: Callable[[], int] = lambda: 0,
    ) -> None:
        self.pool = pool
        self.deadline = deadline
        self.skipped = skipped
        self.busy_cores = busy_cores
        self.works: dict[str, W] = {}  # all that it was given, the ended ones too
        self.last_task: int | None = None  # the number of the one that finished last

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    @property
    def cores(self) -> int:
        """Those that it has to itself just now."""
        return max(self.pool.size - self.busy_cores(), 1)

    @property
    def active(self) -> list[W]:
        return [work for work in self.works.values() if work.status in ("waiting", "running")]

    def add(self, work: W) -> None:
        self.works[work.name] = work

    def run(self, supply: Callable[[], W | None] = lambda: None) -> Iterator[W | None]:
        """Run what was added, and what `supply` gives for a free worker, until all has ended.

        Yields a work whenever it changes, and None when a moment passes without a change.
        """
        while True:
            yield from self._submit(supply)
            if not self.active:
                return
            changed = [self._collect(done) for done in self.pool.wait(POLL_SECONDS)]
            skipped = self.skipped()
            for work in self.active:
                if work.name in skipped:
                    changed.append(self._end(work, "skipped", SKIPPED))
                elif reason := work.why_late(self):
                    changed.append(self._end(work, "stopped", reason))
            yield from dict.fromkeys(filter(None, changed)) or [None]

    def _submit(self, supply: Callable[[], W | None]) -> Iterator[W]:
        while self.pool.idle > self.pool.size - self.cores:
            waiting = [work for work in self.active if work.waiting]
            work = next((work for work in waiting if work.may_spread), None)
            work = work or supply() or next(iter(waiting), None)
            if work is None:
                return
            if work.status == "waiting":
                work.status = "running"
                self.add(work)
                yield work
            number, call = work.next_task(self)
            work.waiting.remove(number)
            work.running[number] = time.monotonic()
            self.pool.submit((work.name, number), *call)

    def _collect(self, done: Any) -> W | None:
        name, number = done.tag
        work = self.works[name]
        if work.status != "running":  # another of its tasks failed at the same moment
            return None
        del work.running[number]
        if done.error:
            work.failures.append(done)
            if not work.survives_failure:
                return self._end(work, "failed", done.error)
        else:
            work.results[number], self.last_task = done.value, number
        if not (work.waiting or work.running):
            work.status = "done"
        return work

    def _end(self, work: W, status: Status, reason: str) -> W:
        for number in work.running:
            self.pool.cancel((work.name, number))
        work.status, work.error = status, reason
        return work
