"""A model's forecasts, cut into parts that workers share and a race can stop between."""

import math
import time
from collections.abc import Callable, Hashable
from contextlib import closing
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import numpy as np

from workbench.base import text
from workbench.base.errors import WorkbenchError
from workbench.base.jobs.attempt import Done, attempt
from workbench.base.jobs.pool import open_pool
from workbench.models.scheduler import Scheduler, Work
from workbench.tasks.forecast.backtest import blend, finished
from workbench.tasks.forecast.catalog import DECOMPOSED, GLOBAL, PER_SERIES, PRETRAINED
from workbench.tasks.forecast.chronos import Chronos, tokens
from workbench.tasks.forecast.inputs import Inputs
from workbench.tasks.forecast.models import forecasts

CHUNK_SERIES, MOST_FITS = 4, 5
CHUNK_TOKENS = 1000  # of Chronos-2; a few seconds of a core


class InlinePool:
    """Runs each task in this process. Chronos-2 is loaded once for all, and has every core."""

    size, allowance = 1, math.inf

    def __init__(self, shared: Any) -> None:
        self._shared = shared
        self._tasks: dict[Hashable, tuple[Any, ...]] = {}

    @property
    def idle(self) -> int:
        return self.size - len(self._tasks)

    def submit(self, tag: Hashable, function: Callable[..., Any], *arguments: Any) -> None:
        self._tasks[tag] = (function, self._shared, *arguments)

    def wait(self, seconds: float) -> list[Done]:
        return [attempt(tag, *self._tasks.pop(tag)) for tag in list(self._tasks)]

    def cancel(self, tag: Hashable) -> None:
        self._tasks.pop(tag, None)

    def close(self) -> None:
        self._tasks.clear()


@dataclass(eq=False)
class Parts(Work):
    """A model's forecasts of every series from each origin, in parts that workers can share."""

    inputs: Inputs
    origins: np.ndarray
    mean: bool
    chronos: Chronos | None = None
    is_sure: bool = True  # to finish whatever the time
    started: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        series, origins, every = len(self.inputs.panel.values), len(self.origins), slice(None)
        self.parts: list[tuple[slice, slice]] = [(every, every)]
        if self.name in PER_SERIES:
            import_module("workbench.tasks.forecast.per_series")  # once, if workers start after
            size = CHUNK_SERIES
            self.parts = [(every, slice(k, k + size)) for k in range(0, series, size)]
        elif self.chronos and self.name == PRETRAINED:
            each = tokens(self.inputs.panel, self.chronos.context, self.origins.max())
            size = math.ceil(CHUNK_TOKENS / each)
            together = max(size // series, 1)
            self.parts = [
                (slice(at, at + together), slice(k, k + size))
                for at in range(0, origins, together)
                for k in range(0, series, size)
            ]
        elif self.name in DECOMPOSED:
            self.parts = [(slice(k, k + 1), every) for k in range(origins)]
        elif self.name in GLOBAL:
            size = math.ceil(origins / MOST_FITS)
            self.parts = [(slice(k, k + size), every) for k in range(0, origins, size)]
        else:  # too quick to be worth a worker
            self.results[0] = forecasts(self.inputs, self.name, self.origins, every, self.mean)
            self.status = "done"
        self.waiting = list(range(len(self.results), len(self.parts)))

    def next_task(self, scheduler: Scheduler[Any]) -> tuple[int, tuple[Any, ...]]:
        origins, series = self.parts[number := self.waiting[0]]
        return number, (
            forecasts,
            self.name,
            self.origins[origins],
            series,
            self.mean,
            self.chronos,
        )

    def why_late(self, scheduler: Scheduler[Any]) -> str | None:
        allowed, needed = scheduler.deadline - self.started, time.monotonic() - self.started
        if self.name in (*PER_SERIES, PRETRAINED) and self.results and needed > allowed / 5:
            needed *= len(self.parts) / len(self.results)
        if self.is_sure or needed <= allowed:
            return None
        if allowed <= 0:
            return "Stopped: the budget was spent before its turn."
        return f"Stopped: it needs {text.duration(needed)} or more, too long for the budget."

    def joined(self) -> np.ndarray:
        panel = self.inputs.panel
        found = np.empty((len(self.origins), len(panel.values), panel.horizon))
        for number, part in enumerate(self.parts):
            found[part] = self.results[number]
        return found


def from_record(
    inputs: Inputs,
    weights: dict[str, float],
    whole: bool,
    mean: bool,
    origins: np.ndarray,
    chronos: Chronos | None,
    progress: Callable[[float, str], None] = lambda share, message: None,
) -> np.ndarray:
    """By series and step: a row of the leaderboard, fitted anew up to an origin for each series."""
    members = member_forecasts(inputs, list(weights), mean, origins[None], chronos, progress)
    total = blend(inputs, origins, members[:, 0], weights, mean)
    return np.asarray(finished(inputs, total[None], origins[None], whole)[0])


def member_forecasts(
    inputs: Inputs,
    models: list[str],
    mean: bool,
    origins: np.ndarray,
    chronos: Chronos | None,
    progress: Callable[[float, str], None] = lambda share, message: None,
) -> np.ndarray:
    """By model, origin, series and step, however long it takes."""
    members = []
    with closing(open_pool(inputs.warm())) as pool:
        for done, model in enumerate(models):
            progress(done / len(models), f"Forecasting with {model}")
            scheduler = Scheduler[Parts](InlinePool(inputs) if model == PRETRAINED else pool)
            scheduler.add(work := Parts(model, [], inputs, origins, mean, chronos))
            for _ in scheduler.run():
                if work.error:
                    raise WorkbenchError(work.error)
            members.append(finished(inputs, work.joined(), origins, False))
    return np.array(members)
