"""Where a log is cut, and which entities stand for the others if there are too many."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.sources.as_of import DAY
from workbench.sources.log.history import Events

MOST_ROWS, MOST_CUTOFFS = 300_000, 200
# Windows overlap only while there are few cut-offs, since they then tell much the same.
MOST_OVERLAP, ENOUGH_CUTOFFS, ENOUGH_ROWS = 4, 24, 100_000
FEWEST_CUTOFFS = 8  # besides the gaps, for folds and a holdout
TRICKLE = 0.05  # of the largest cut-off's entities; earlier ones with fewer are a log's trial run


@dataclass(frozen=True, eq=False)
class Cutoffs:
    """`chosen` marks the entities that get rows, unless all do."""

    step: float
    times: list[float]
    chosen: np.ndarray | None = None


def last_whole_moment(events: Events) -> float:
    """The log's last tick may be unfinished, and so may its last day."""
    last, log = float(events.when[-1]), events.log
    return last // DAY * DAY if _goes_by_days(events) and log.clock.tick < DAY else last


def _goes_by_days(events: Events) -> bool:
    return events.log.clock.unit == "second" and events.log.window % DAY == 0


def cutoffs_of(events: Events) -> Cutoffs:
    """Back from a window before the end, so that the newest events are used."""
    log = events.log
    tick = max(log.clock.tick, DAY) if _goes_by_days(events) else log.clock.tick
    for overlap in range(1, MOST_OVERLAP + 1):
        step = math.ceil(log.window / overlap / tick) * tick
        sizes, fewest = _sizes(events, step), FEWEST_CUTOFFS + 2 * (overlap - 1)
        if len(sizes) >= ENOUGH_CUTOFFS or (len(sizes) >= fewest and sizes.sum() >= ENOUGH_ROWS):
            break
    sizes = sizes.head(max(fewest, int((sizes.cumsum() <= MOST_ROWS).sum())))
    times = sorted(sizes.index)
    if sizes.sum() <= MOST_ROWS:
        return Cutoffs(step, times)
    draws = pd.util.hash_pandas_object(events.entities).to_numpy() / 2.0**64
    return Cutoffs(step, times, draws < MOST_ROWS / sizes.sum())


def _sizes(events: Events, step: float) -> pd.Series:
    """The entities at each cut-off that has a step of the log before it, newest first."""
    newest = last_whole_moment(events) - events.log.window
    steps = np.clip((newest - events.when[0]) // step, 0, MOST_CUTOFFS)
    times = newest - step * np.arange(steps)
    sizes = pd.Series([len(events.present(time)) for time in times], times, dtype=int)
    has_begun = sizes[::-1].cummax()[::-1] >= TRICKLE * sizes.max()
    return sizes[has_begun & (sizes > 0)]
