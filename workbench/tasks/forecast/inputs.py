"""What is known of a series at an origin, as the inputs of a model of every series and step.

An origin counts the periods that are known. Nothing at or after it is read, but the calendar and
the columns that are known ahead.
"""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from workbench.tasks.forecast.holiday_effects import holiday_effects
from workbench.tasks.forecast.panel import Panel

SEASONS_BACK, FEWEST_MOVES = 8, 6
LONGEST_RATIO = 50  # of an input to its series' scale


@dataclass(frozen=True)
class Asked:
    """For each forecast its series, its origin, and its step from 1."""

    series: np.ndarray
    origin: np.ndarray
    step: np.ndarray

    @classmethod
    def ahead_of(cls, origins: np.ndarray, horizon: int) -> "Asked":
        """Every step, from an origin for each series."""
        series, step = np.divmod(np.arange(len(origins) * horizon), horizon)
        return cls(series, origins[series], step + 1)

    @property
    def target(self) -> np.ndarray:
        return self.origin + self.step - 1

    def __getitem__(self, rows: np.ndarray | slice) -> "Asked":
        return Asked(self.series[rows], self.origin[rows], self.step[rows])


def known_at(matrix: np.ndarray, series: np.ndarray, periods: np.ndarray) -> np.ndarray:
    return np.where(periods >= 0, matrix[series, np.maximum(periods, 0)], np.nan)


def trailing_means(matrix: np.ndarray, windows: list[int | None]) -> list[np.ndarray]:
    """For each window, the mean up to and including each period."""
    totals, means = np.array([np.nancumsum(matrix, axis=1), (~np.isnan(matrix)).cumsum(axis=1)]), []
    for window in windows:
        inside = totals.copy()
        if window:
            inside[:, :, window:] -= totals[:, :, :-window]
        means.append(inside[0] / np.where(inside[1] > 0, inside[1], np.nan))
    return means


def discounted(rate: float, weights: np.ndarray, *matrices: np.ndarray) -> list[np.ndarray]:
    """Exponentially weighted means of each matrix, up to and including each period."""
    total = lfilter([1], [1, rate - 1], weights) + 1e-18
    return [lfilter([1], [1, rate - 1], weights * each) / total for each in matrices]


def carried_forward(matrix: np.ndarray) -> np.ndarray:
    latest = np.where(np.isnan(matrix), 0, np.arange(matrix.shape[1]))
    return np.take_along_axis(matrix, np.maximum.accumulate(latest, axis=1), axis=1)


@dataclass(eq=False)
class Inputs:
    panel: Panel

    @cached_property
    def filled(self) -> np.ndarray:
        """A gap takes the value of a season before, or else the last one."""
        filled, season = self.panel.values.copy(), self.panel.season
        for period in np.flatnonzero(np.isnan(filled).any(axis=0)):
            for back in (each for each in (season, 1) if each <= period):
                gaps = np.isnan(filled[:, period])
                filled[gaps, period] = filled[gaps, period - back]
        return filled

    @cached_property
    def means(self) -> dict[int | None, np.ndarray]:
        season = self.panel.season
        lengths = [season * k for k in (1, 2, 4, SEASONS_BACK)] + [max(season // 4, 3), 16]
        windows: list[int | None] = [*sorted(set(lengths))]
        return dict(zip(windows, trailing_means(self.filled, windows), strict=True))

    def _naive_misses(self) -> np.ndarray:
        values, season = self.panel.values, self.panel.season
        misses = np.full(values.shape, np.nan)
        misses[:, season:] = np.abs(values[:, season:] - self.filled[:, :-season])
        return misses

    @cached_property
    def errors(self) -> list[np.ndarray]:
        """The mean error of repeating last season: lately, and ever, which MASE divides by."""
        return trailing_means(self._naive_misses(), [max(3 * self.panel.season, 12), None])

    @cached_property
    def naive_rmse(self) -> np.ndarray:
        """What RMSSE divides by."""
        return np.asarray(np.sqrt(trailing_means(self._naive_misses() ** 2, [None])[0]))

    @cached_property
    def scale(self) -> np.ndarray:
        """A series' size, by which its inputs and its target are divided."""
        lately, ever = trailing_means(np.abs(self.filled), [4 * self.panel.season, None])
        size = np.maximum(lately, ever / 20)
        return np.where(size > 0, size, 1.0)

    @cached_property
    def noise(self) -> np.ndarray:
        """The usual size of a series' errors. A new one borrows from the others'."""
        lately, ever = self.errors
        noise = 0.8 * np.where(np.isnan(lately), ever, lately) + 0.2 * ever
        with warnings.catch_warnings(action="ignore"):
            usual = np.nan_to_num(np.nanmedian(noise / self.scale, axis=0), nan=0.2) * self.scale
        return np.maximum(
            np.where(np.isnan(noise), 2 * usual, noise), usual / 20 + 1e-9 * self.scale
        )

    @cached_property
    def steady_noise(self) -> np.ndarray:
        """Halfway from the `noise` to its usual share of the scale, as calm may not last."""
        shares = np.where(np.isnan(self.errors[1]), np.nan, self.noise / self.scale)
        usual = trailing_means(shares, [None])[0] * self.scale
        return np.where(np.isnan(usual), self.noise, np.sqrt(usual * self.noise))

    @cached_property
    def roughness(self) -> np.ndarray:
        """The recent mean change between periods, with the last season taken out if that helps."""
        filled, season = self.filled, self.panel.season
        changes = np.full(filled.shape, np.nan)
        changes[:, season:] = filled[:, season:] - filled[:, :-season]
        found = []
        for each in (filled, changes):
            moves = np.abs(np.diff(each, prepend=np.nan))
            known = ~np.isnan(moves)
            (mean,) = discounted(0.04, known.astype(float), np.nan_to_num(moves))
            found.append(np.where(known.cumsum(axis=1) >= FEWEST_MOVES, mean, np.nan))
        return np.asarray(np.fmin(*found))

    @cached_property
    def is_amount(self) -> np.ndarray:
        """Whether the series has never been below zero."""
        return ~np.logical_or.accumulate(self.panel.values < 0, axis=1)

    @cached_property
    def is_whole(self) -> np.ndarray:
        return ~np.logical_or.accumulate(self.panel.values % 1 > 0, axis=1)

    @cached_property
    def shared(self) -> np.ndarray:
        """One row: how far the series stood from their last season's mean, on average."""
        away = (self.filled - self.means[self.panel.season]) / self.scale
        with warnings.catch_warnings(action="ignore"):
            return np.asarray(np.nanmean(np.clip(away, -2, 2), axis=0, keepdims=True))

    @cached_property
    def others(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Of each other column that varies: its last value, and its recent mean."""
        panel, found = self.panel, {}
        for name, matrix in (panel.ahead | panel.past).items():
            last = carried_forward(matrix[:, : panel.periods])
            found[name] = last, trailing_means(last, [max(4 * panel.season, 8)])[0]
        return found

    @cached_property
    def deviations(self) -> dict[str, np.ndarray]:
        """The standard deviation so far of each column that is known ahead."""
        found = {}
        for name in self.panel.ahead:
            last = self.others[name][0]
            (mean,), (square,) = trailing_means(last, [None]), trailing_means(last**2, [None])
            found[name] = np.sqrt(np.maximum(square - mean**2, 0))
        return found

    @cached_property
    def without_holidays(self) -> tuple["Inputs", np.ndarray]:
        """Those of the history as if it had none, and the share that they add to each period."""
        panel = self.panel
        assert panel.holidays
        effects = holiday_effects(panel.holidays, panel.values, panel.horizon, panel.season)
        return Inputs(replace(panel, values=effects.ordinary, holidays=None)), effects.shares

    def warm(self) -> "Inputs":
        """Work it all out once, before workers share it."""
        if self.panel.holidays:
            self.without_holidays[0].warm()
        self.means, self.noise, self.shared, self.others  # noqa: B018
        return self

    def same_phase(
        self, matrix: np.ndarray, series: np.ndarray, asked: Asked, season: int
    ) -> np.ndarray:
        """The values at the target's place in the last known seasons, a row for each."""
        latest = asked.target - season * np.ceil(asked.step / season).astype(int)
        return known_at(matrix, series, latest - season * np.arange(SEASONS_BACK)[:, None])

    def naive(self, asked: Asked) -> np.ndarray:
        """Last season again; for a series with less than a season, its last value."""
        again = self.same_phase(self.filled, asked.series, asked, self.panel.season)[0]
        return np.where(np.isnan(again), self.filled[asked.series, asked.origin - 1], again)

    def centre(self, asked: Asked) -> np.ndarray:
        return np.asarray(self.means[self.panel.season][asked.series, asked.origin - 1])

    def matrix(self, asked: Asked) -> pd.DataFrame:
        """Values of the series are counted from its `centre`, in units of its `scale`."""
        panel, series, now = self.panel, asked.series, asked.origin - 1
        centre, scale, season = self.centre(asked), self.scale[series, now], panel.season

        def relative(values: np.ndarray) -> np.ndarray:
            return np.clip((values - centre) / scale, -LONGEST_RATIO, LONGEST_RATIO)

        made = {
            f"{k} back": relative(known_at(self.filled, series, now + 1 - k)) for k in (1, 2, 3)
        }
        made |= {
            f"mean of last {n}": relative(m[series, now])
            for n, m in self.means.items()
            if n != season
        }
        with warnings.catch_warnings(action="ignore"):  # of series with no such past
            alike = relative(self.same_phase(self.filled, series, asked, season))
            made |= {f"{k + 1} seasons back": alike[k] for k in range(3)}
            made |= {f"median of {k} seasons": np.nanmedian(alike[:k], axis=0) for k in (3, 8)}
            made |= {f"mean of {k} seasons": np.nanmean(alike[:k], axis=0) for k in (4, 8)}
            if season > 1:
                made |= self._seasonal(asked, scale)
        for longer in panel.seasons[1:]:
            then, level = (
                self.same_phase(m, series, asked, longer)[0]
                for m in (self.filled, self.means[season])
            )
            before = known_at(self.means[season], series, now - longer)
            made[f"{longer} back"] = relative(then)
            made[f"change {longer} back"] = relative(then - before + centre)
            made[f"level {longer} back"] = relative(level - before + centre)
        made |= {
            "noise": self.noise[series, now] / scale,
            "size": np.log(scale),
            "step": asked.step,
        }
        return pd.DataFrame(made | self._calendar(asked) | self._columns(asked), copy=False)

    def _seasonal(self, asked: Asked, scale: np.ndarray) -> dict[str, np.ndarray]:
        """The shape of the season, and the level once that is taken out."""
        series, now, season = asked.series, asked.origin - 1, self.panel.season
        level, made = self.means[season], dict[str, np.ndarray]()
        shared = self.same_phase(self.shared, np.zeros_like(series), asked, season)
        made |= {f"all series, {k} seasons": np.nanmean(shared[:k], axis=0) for k in (1, 8)}
        for back in (1, 2):
            earlier = Asked(series, asked.origin - back, np.ones_like(series))
            usual = self.same_phase(self.filled, series, earlier, season)[:4]
            usual = usual - self.same_phase(level, series, earlier, season)[:4]
            last = known_at(self.filled - level, series, now + 1 - back)
            made[f"surprise {back} back"] = (last - np.nanmean(usual, axis=0)) / scale
        for count, mean in self.means.items():
            if count and count <= season:
                change = mean[series, now] - known_at(mean, series, now - season)
                made[f"last {count}, on a season before"] = change / scale
        return {name: np.clip(each, -LONGEST_RATIO, LONGEST_RATIO) for name, each in made.items()}

    def _calendar(self, asked: Asked) -> dict[str, np.ndarray]:
        periods = self.panel.first + asked.target
        return {
            f"place in {n}": periods % n for n in self.panel.seasons if 2 * n <= self.panel.periods
        }

    def _columns(self, asked: Asked) -> dict[str, np.ndarray]:
        panel, series, now = self.panel, asked.series, asked.origin - 1
        made = {f"{name}: of the series": each[series] for name, each in panel.static.items()}
        for name, (last, recent) in self.others.items():
            is_ahead = name in panel.ahead
            value = panel.ahead[name][series, asked.target] if is_ahead else last[series, now]
            made[f"{name}: {'then' if is_ahead else 'last'}"] = value
            if name not in panel.coded:
                made[f"{name}: over its mean"] = value - recent[series, now]
        return made

    def is_coded(self, column: str) -> bool:
        return column.rpartition(": ")[0] in self.panel.coded
