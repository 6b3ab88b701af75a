"""Boosted trees that say by what factor each series will stand above its smoothed level."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.estimators.boosting import grow_trees
from workbench.tasks.forecast.decomposition import Decomposition, chunks, decompose
from workbench.tasks.forecast.effects import TINY
from workbench.tasks.forecast.inputs import (
    LONGEST_RATIO,
    Asked,
    carried_forward,
    discounted,
    known_at,
)
from workbench.tasks.forecast.panel import Panel
from workbench.tasks.forecast.smoothing import States

LEARNT_ROWS, FEWEST_LEARNT, TREES = 30_000, 30, 120


@dataclass(eq=False)
class Adjusted:
    """Some series with their factors taken out. What is `Asked` counts from the `parts`' start."""

    panel: Panel
    series: np.ndarray
    parts: Decomposition

    def __post_init__(self) -> None:
        self.states = States.of(self.parts, np.arange(self.parts.periods))
        self.centre = np.maximum(self.states.levels[:, :, 1:-1].mean(axis=2), 0) + TINY
        moves = np.abs(self.parts.adjusted[:, 1:] - self.centre[:, :-1])
        moves = np.pad(np.nan_to_num(moves), ((0, 0), (1, 0)))
        self.noise = discounted(0.05, self.parts.weights, moves)[0] / self.centre

    def examples(self) -> Asked:
        """Forecasts whose answers are known, the later ones likelier to be drawn."""
        periods, horizon, rng = self.parts.periods, self.panel.horizon, np.random.default_rng(0)
        series, target = np.nonzero(self.parts.weights)
        chances = np.exp(target / max(periods / 2, 2 * max(self.panel.seasons, default=1)))
        rows = min(LEARNT_ROWS, 2 * len(series) * horizon)
        drawn = rng.choice(len(series), rows, p=chances / chances.sum()) if rows else series
        step = rng.integers(1, horizon + 1, rows)
        asked = Asked(series[drawn], target[drawn] + 1 - step, step)
        asked = asked[asked.origin > 3]
        return asked[self.centre[asked.series, asked.origin - 1] > 1e-6]

    def matrix(self, asked: Asked) -> tuple[np.ndarray, list[bool]]:
        """With which of its columns hold codes."""
        columns = [(each, False) for each in self._own(asked)] + list(self._others(asked))
        return np.column_stack([each for each, _ in columns]), [coded for _, coded in columns]

    def _own(self, asked: Asked) -> Iterator[np.ndarray]:
        parts, levels, series, now = self.parts, self.states.levels, asked.series, asked.origin - 1
        centre, relative = self.centre[series, now], parts.adjusted / self.centre
        yield from levels[series, now].T / centre
        yield from self.states.slopes[series, now, 1:].T / centre
        yield from (known_at(parts.adjusted, series, now - back) / centre for back in (1, 2))
        yield from (asked.step, parts.factors[series, asked.target], self.noise[series, now])
        yield centre * parts.size[series, 0] / (parts.size.mean() or 1)
        yield np.clip(levels[:, :, 1] / self.centre, 0, 3).mean(axis=0)[now]  # of all the series
        for season in self.panel.seasons:
            latest = asked.target - season * np.ceil(asked.step / season).astype(int)
            alike = known_at(relative, series, latest - season * np.arange(4)[:, None])
            yield from (alike[0], np.nanmean(alike, axis=0))
            yield known_at(parts.adjusted, series, latest) / centre
            if 2 * season <= parts.periods:
                yield asked.target % season

    def _others(self, asked: Asked) -> Iterator[tuple[np.ndarray, bool]]:
        panel, series, now = self.panel, asked.series, asked.origin - 1
        for name, column in panel.static.items():
            if name not in panel.keys:  # the factors already tell one series from another
                yield column[self.series[series]], name in panel.coded
        for name, whole in (panel.ahead | panel.past).items():
            matrix, is_coded = whole[self.series, self.parts.start :], name in panel.coded
            past = matrix[:, : self.parts.periods]
            if name in panel.ahead:
                value, before = matrix[series, asked.target], matrix[series, asked.target - 1]
                yield from ((before, is_coded), (value - before, False))
            else:
                value = carried_forward(past)[series, now]
            yield value, is_coded
            if not is_coded:
                (usual,) = discounted(0.1, ~np.isnan(past) * 1.0, np.nan_to_num(past))
                yield value - usual[series, now], False


def boosted(panel: Panel, origin: int, mean: bool) -> np.ndarray:
    """By series and step. The trees learn from the first chunk, which is a sample of the series."""
    found, booster = np.full((len(panel.values), panel.horizon), np.nan), None
    for series in chunks(panel, origin):
        some = Adjusted(panel, series, decompose(panel, origin, series))
        booster = booster or _fitted(some, mean)
        if booster:
            asked = Asked.ahead_of(np.full(len(series), some.parts.periods), panel.horizon)
            ratios = booster.predict(some.matrix(asked)[0], num_threads=1)
            found[series] = some.parts.restored(
                ratios.reshape(len(series), -1) * some.centre[:, -1:]
            )
    return found


def _fitted(some: Adjusted, mean: bool) -> Any:
    """None if there is too little to learn from."""
    asked = some.examples()
    now, then = (asked.series, asked.origin - 1), (asked.series, asked.target)
    y = np.clip(some.parts.adjusted[then] / some.centre[now], 0, LONGEST_RATIO)
    if len(y) < FEWEST_LEARNT or not y.any():
        return None
    # An error counts by its series' usual one, and less where the level has fallen away.
    weights = some.parts.factors[then] / (some.noise[now] + np.median(some.noise[now]) + TINY)
    weights *= np.clip(some.centre[now] / (some.states.levels[now][:, -1] + TINY), TINY, 2)
    distinct = len(np.unique(asked.series * some.parts.periods + asked.target))
    matrix, is_coded = some.matrix(asked)
    return grow_trees(
        matrix,
        y,
        0,
        is_coded,
        TREES,
        weights=weights / weights.mean(),
        objective="poisson" if mean else "l1",
        poisson_max_delta_step=0.1,
        learning_rate=0.08,
        num_leaves=int(np.clip(distinct // 120, 4, 31)),
        min_data_in_leaf=int(np.clip(10 * len(y) / distinct, 20, len(y) // 8 + 1)),
        feature_fraction=0.6,
        extra_trees=True,
    )
