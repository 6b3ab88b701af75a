"""Each series as a level times factors: those of its seasons, and of the columns known ahead."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.tasks.forecast.effects import (
    TINY,
    effect_of_codes,
    effect_of_number,
    moving_level,
)
from workbench.tasks.forecast.panel import Panel

WEEK_DRIFT = 1.25  # a feast does not keep to one week of the year, so the next ones count a little
PASSES = 3  # of backfitting
READ_PERIODS, READ_SEASONS, READ_LONGEST = 400, 16, 6
LEVEL_WINDOW = 25  # periods, where no season says what to average over
WEEKS_OF_A_YEAR = 48  # with so many periods in a year, neighbours are taken to be alike
FEW_VALUES = 4  # a number with no more values has an effect for each
CLOSED = 0.02  # a period with a smaller factor says nothing of the level
CHUNK_CELLS = 200_000  # series × periods that are fitted together


@dataclass(frozen=True)
class Decomposition:
    """`adjusted` values are about 1, from period `start`. The `factors` reach a horizon further."""

    start: int
    adjusted: np.ndarray
    factors: np.ndarray
    size: np.ndarray
    shift: np.ndarray

    @property
    def periods(self) -> int:
        return int(self.adjusted.shape[1])

    @property
    def weights(self) -> np.ndarray:
        """How much each adjusted value says of the level."""
        return np.where(np.isnan(self.adjusted), 0, self.factors[:, : self.periods])

    def restored(self, ahead: np.ndarray) -> np.ndarray:
        """Adjusted forecasts in their series' own units."""
        return np.asarray(ahead * self.factors[:, self.periods :] * self.size - self.shift)


@dataclass(frozen=True)
class Term:
    """Codes or numbers, by series and period, or in one row for all the series."""

    values: np.ndarray
    window: int  # of the level that its effect is measured against
    is_coded: bool = True
    memory: float = np.inf
    smooth: float = 1


def _start(panel: Panel, origin: int) -> int:
    longest = max(panel.seasons, default=1)
    return max(origin - max(READ_PERIODS, READ_SEASONS * panel.season, READ_LONGEST * longest), 0)


def chunks(panel: Panel, origin: int) -> list[np.ndarray]:
    """The series in groups that are each a sample of them all, which bounds the memory."""
    series = len(panel.values)
    cells = series * (origin - _start(panel, origin) + panel.horizon)
    count = min(-(-cells // CHUNK_CELLS), series)
    return np.array_split(np.random.default_rng(0).permutation(series), count)


def decompose(panel: Panel, origin: int, series: np.ndarray) -> Decomposition:
    start = _start(panel, origin)
    values, past = _since_launch(panel.values[series, start:origin]), slice(origin - start)
    # Far above zero, factors act as additions, which is what a series of either sign needs.
    lowest, highest = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    shift = np.where(lowest < -0.02 * highest, 5 * (highest - lowest) - lowest, 0)[:, None]
    size = np.nan_to_num(np.nanmean(np.abs(values + shift), axis=1, keepdims=True))
    values = (values + shift) / np.where(size > 0, size, 1)
    known, y = ~np.isnan(values), np.nan_to_num(values)

    terms = list(_terms(panel, series, start, origin))
    factors = np.ones((len(y), origin - start + panel.horizon))
    effects = [factors for _ in terms]
    for _ in range(PASSES):
        for k, term in enumerate(terms):
            level = moving_level(y, known * factors[:, past], term.window)
            others = factors / effects[k]
            # Errors grow faster with the factor than a count's do, so peaks count for less.
            trust = (known & (level > TINY)) / np.sqrt(np.maximum(others[:, past], 1))
            seen = trust * y / np.maximum(level, TINY), trust * others[:, past]
            if term.is_coded:
                effects[k] = effect_of_codes(term.values, *seen, term.memory, term.smooth)
            else:
                effects[k] = effect_of_number(term.values, *seen, effects[k], term.window)
            factors = others * effects[k]
    adjusted = np.where(factors[:, past] > CLOSED, values / factors[:, past], np.nan)
    return Decomposition(start, adjusted, factors, size, shift)


def _since_launch(values: np.ndarray) -> np.ndarray:
    """Zeros at the start are unknown, if they are too many for how rare zeros have been since."""
    begun, zeros = np.maximum.accumulate(np.nan_to_num(values) != 0, axis=1), values == 0
    share = ((zeros & begun).sum(axis=1) + 1) / (begun.sum(axis=1) + 2)
    was_launched = (share < 0.3) & (share ** (zeros & ~begun).sum(axis=1) < 0.001)
    return np.where(was_launched[:, None] & ~begun, np.nan, values)


def _terms(panel: Panel, series: np.ndarray, start: int, origin: int) -> Iterator[Term]:
    periods = np.arange(start, origin + panel.horizon)
    window = panel.season if panel.season > 1 and not is_year(panel, panel.season) else LEVEL_WINDOW
    for name, matrix in panel.ahead.items():
        values = matrix[series, start : origin + panel.horizon]
        seen = np.unique(values[:, : origin - start])
        seen = seen[~np.isnan(seen)]
        is_coded = name in panel.coded or len(seen) <= FEW_VALUES
        if is_coded:
            values = np.where(np.isin(values, seen), np.searchsorted(seen, values) + 1, 0)
        yield Term(values, max(window, LEVEL_WINDOW), is_coded)
    for season in (each for each in panel.seasons if each <= origin - start):
        places, month = (periods % season)[None], season // 12
        if not is_year(panel, season):
            seasons = 5 if season == panel.season else 3
            yield Term(places, season, memory=max(seasons * season, 70))
            continue
        is_daily = season > 2 * WEEKS_OF_A_YEAR
        # The year's broad shape, then its peaks: by the weekday's place, and by the date.
        yield Term(places, season, memory=5 * season, smooth=month)
        yield Term(
            places, max(window, month), memory=5 * season, smooth=1 if is_daily else WEEK_DRIFT
        )
        if is_daily:
            days = panel.calendar.times(panel.first + periods)
            dates = np.asarray(days.month * 31 + days.day)[None]
            yield Term(dates, max(window, month), memory=5 * season)


def is_year(panel: Panel, season: int) -> bool:
    """Whether it is a year of weeks or of shorter periods."""
    if season < WEEKS_OF_A_YEAR or not panel.calendar.is_dated:
        return False
    first, last = panel.calendar.times(panel.first + np.array([0, season]))
    return bool(last - first > pd.Timedelta(days=300))
