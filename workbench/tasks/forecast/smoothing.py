"""Exponential smoothing of every series at once, with its seasons and known columns taken out.

No one rate or trend is chosen. Many are mixed, by how they would have forecast the past of all the
series and then of each, and differently for near steps and for far ones.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from workbench.tasks.forecast.decomposition import LEVEL_WINDOW, Decomposition, chunks, decompose
from workbench.tasks.forecast.effects import TINY, moving_level
from workbench.tasks.forecast.inputs import carried_forward, discounted
from workbench.tasks.forecast.panel import Panel

LEVEL_RATES = (0.99, 0.55, 0.3, 0.15, 0.07, 0.03, 0.005)
TREND_RATES = (0.2, 0.025)
DAMPINGS = np.array([1, 0.93, 1, 0.99])  # of no trend, the recent, the long and the shared one
OLDEST_LEVEL = 30  # periods over which a trend may bring a level up to date
TRIALS, ROUNDS = 60, 10
SHARED_PACE, OWN_PACE = 4.0, 0.3


@dataclass(frozen=True)
class States:
    """By series, period, and rate or kind of trend. A level's age is that of its mean value."""

    levels: np.ndarray
    ages: np.ndarray
    slopes: np.ndarray

    @classmethod
    def of(cls, parts: Decomposition, periods: np.ndarray) -> "States":
        values, time = carried_forward(parts.adjusted), np.arange(parts.periods, dtype=float)
        weights = parts.weights + TINY * ~np.isnan(values)  # so that a level outlasts a gap
        values = np.nan_to_num(values)

        def means(rate: float, *matrices: np.ndarray) -> list[np.ndarray]:
            return [each[:, periods] for each in discounted(rate, weights, *matrices)]

        both = np.array([means(rate, values, time) for rate in LEVEL_RATES])
        levels, times = both.transpose(1, 2, 3, 0)
        slopes = []
        for rate in TREND_RATES:
            y, t, yt, tt = means(rate, values, time, values * time, time**2)
            slopes.append((yt - y * t) / (tt - t**2 + 0.5))
        growth = np.where(y > 0, sum(slopes) / (levels[:, :, 3] + y + TINY), np.nan)
        growth = np.nanmean(np.clip(growth, *np.nanquantile(growth, [0.1, 0.9], axis=0)), axis=0)
        slopes = [np.zeros_like(y), *slopes, np.nan_to_num(growth) * levels[:, :, 2]]
        return cls(levels, periods[:, None] - times, np.stack(slopes, axis=2))

    def candidates(self, rows: np.ndarray, step: int) -> np.ndarray:
        """By series and row, the forecast of each level with each trend."""
        reach = (DAMPINGS[:, None] ** np.arange(1, step + 1)).sum(axis=1)
        reach = reach + np.minimum(self.ages[:, rows, :, None], OLDEST_LEVEL)
        found = self.levels[:, rows, :, None] + self.slopes[:, rows, None, :] * reach
        return np.asarray(np.maximum(found, 0).reshape(*found.shape[:2], np.prod(found.shape[2:])))


def smoothed(panel: Panel, origin: int, mean: bool) -> np.ndarray:
    """By series and step. Of very many series, the later chunks take the first one's mean mix."""
    found, mixes = np.empty((len(panel.values), panel.horizon)), None
    steps = np.unique(np.geomspace(1, panel.horizon, 4).round().astype(int))
    for series in chunks(panel, origin):
        parts = decompose(panel, origin, series)
        mixes = _learnt(parts, steps) if mixes is None else mixes.mean(axis=1, keepdims=True)
        means = _continued(parts, steps, mixes)
        found[series] = parts.restored(means if mean else means * _median_share(parts))
    return found


def _continued(parts: Decomposition, steps: np.ndarray, mixes: np.ndarray) -> np.ndarray:
    """A step between two of the `steps` takes a mix between theirs."""
    states, found = States.of(parts, np.array([parts.periods - 1])), []
    for step in range(1, steps[-1] + 1):
        near = [np.interp(np.log(step), np.log(steps), each) for each in np.eye(len(steps))]
        last = states.candidates(np.array([0]), step)[:, 0]
        found.append((np.tensordot(near, mixes, 1) * last).sum(axis=1))
    return np.column_stack(found)


def _median_share(parts: Decomposition) -> np.ndarray:
    """How each series' median stands to its mean: at zero, if most of its values are zero."""
    values, weights = np.nan_to_num(parts.adjusted), parts.weights
    ratios = parts.adjusted / (moving_level(values * weights, weights, LEVEL_WINDOW) + TINY)
    shares = np.nanmedian(ratios, axis=1) / (np.nanmean(ratios, axis=1) + TINY)
    return np.asarray(np.minimum(shares, 1)[:, None])


def _learnt(parts: Decomposition, steps: np.ndarray) -> np.ndarray:
    """The mixes, by step, series and candidate."""
    stride = max(min(steps[-1] // 3, parts.periods // TRIALS), 1)
    trials = TRIALS * (3 if len(parts.adjusted) < 20 else 1)
    periods = np.arange(parts.periods - 1, 1, -stride)[:trials][::-1]
    states = States.of(parts, periods)
    tried = [_tried(parts, states, periods, step) for step in steps]
    products, counts = (np.array(each) for each in zip(*tried, strict=True))
    counts = counts / np.sqrt(np.maximum(steps / stride, 1))[:, None]  # trials that overlap
    return _mixes(0.6 * products + 0.4 * products.mean(axis=0), counts)


def _tried(
    parts: Decomposition, states: States, periods: np.ndarray, step: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each series, the products of the candidates' errors at a step, and how many there are."""
    rows = np.flatnonzero(periods + step < parts.periods)
    levels, targets = states.levels[:, rows], periods[rows] + step
    recent = np.exp((rows - len(periods)) / (2 * max(len(periods), 20)))
    weights = parts.weights[:, targets] * (levels[:, :, -1] > 0) * recent
    sizes = levels[:, :, 3:].mean(axis=2) + states.levels[:, -1:, -1] / 2 + TINY
    errors = states.candidates(rows, step) - np.nan_to_num(parts.adjusted[:, targets, None])
    errors *= (np.sqrt(weights) / sizes)[:, :, None]
    # A shock that no candidate saw coming should not choose among them.
    squares = (errors**2).mean(axis=2, keepdims=True)
    errors /= np.sqrt(1 + squares * len(rows) / (10 * squares.sum(axis=1, keepdims=True) + TINY))
    products = errors.transpose(0, 2, 1) @ errors
    usual = np.median(np.diagonal(products, axis1=1, axis2=2), axis=1)
    return products / (usual[:, None, None] + TINY), (weights > 0).sum(axis=1)


def _mixes(products: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """They move from an even start as far as there is evidence: all together, then each."""
    start = np.tile(np.eye(len(DAMPINGS))[0], len(LEVEL_RATES))  # it favours no trend
    shares = counts / (counts.sum(axis=1, keepdims=True) + TINY)
    pooled = np.einsum("ks,ksij->kij", shares, products)
    evidence = counts.mean(axis=1, keepdims=True) * np.sqrt(counts.shape[1])
    shared = _descended(start, pooled, SHARED_PACE * evidence / (evidence + 20))
    own = _descended(shared[:, None], products, OWN_PACE * (counts / (counts + 10))[:, :, None])
    return np.asarray(softmax(own, axis=-1))


def _descended(logits: np.ndarray, products: np.ndarray, pace: np.ndarray) -> np.ndarray:
    """A few rounds of exponentiated gradient descent, towards the mix of least squared error."""
    for _ in range(ROUNDS):
        mix = softmax(logits, axis=-1)
        pull = (products @ mix[..., None])[..., 0]
        loss = (mix * pull).sum(axis=-1, keepdims=True) + TINY
        logits = logits - np.clip(pace * (pull / loss - 1), -1, 1)
    return logits
