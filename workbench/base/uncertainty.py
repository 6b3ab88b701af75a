"""95% intervals for scores and for differences between them."""

from collections.abc import Callable, Sequence

import numpy as np

from workbench.base.splits import Fold
from workbench.base.values import Result

CONFIDENCE = 0.95
NORMAL_QUANTILE = 1.959964
RESAMPLES = 400
FEWEST_RESAMPLES = 100
# Past this many rows, resamples are drawn smaller and their spread is scaled to the full size.
RESAMPLE_ROWS = 10_000


class Estimate(Result):
    value: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        return (self.high - self.low) / 2

    def within(self, bounds: tuple[float, float]) -> "Estimate":
        """The interval cut to what the metric can be."""
        low, high = np.clip([self.low, self.high], *bounds)
        return Estimate(value=self.value, low=low, high=high)


def over_folds(values: Sequence[float] | np.ndarray, folds: Sequence[Fold]) -> Estimate:
    """The mean of per-fold scores, or of paired differences, with the Nadeau–Bengio interval.

    Folds share training rows, so their scores are correlated and a plain t interval is too narrow.
    With fewer than two values the interval is NaN.
    """
    from scipy.special import stdtrit  # the screens import `Estimate`, and need not wait for SciPy

    known = np.asarray(values, dtype=float)
    known = known[np.isfinite(known)]
    mean = float(known.mean()) if len(known) else np.nan
    if len(known) < 2:
        return Estimate(value=mean, low=np.nan, high=np.nan)
    overlap = sum(len(scored) for _, scored in folds) / sum(len(train) for train, _ in folds)
    error = known.std(ddof=1) * np.sqrt(1 / len(known) + overlap)
    margin = float(stdtrit(len(known) - 1, (1 + CONFIDENCE) / 2) * error)
    return Estimate(value=mean, low=mean - margin, high=mean + margin)


def share_interval(hits: int, rows: int, errors: float = NORMAL_QUANTILE) -> Estimate:
    """A share with its Wilson interval, which stays honest at none or all of a few rows."""
    if not rows:
        return Estimate(value=np.nan, low=np.nan, high=np.nan)
    square = errors**2
    centre = (hits + square / 2) / (rows + square)
    margin = errors * np.sqrt(hits * (rows - hits) / rows + square / 4) / (rows + square)
    return Estimate(value=hits / rows, low=max(centre - margin, 0), high=min(centre + margin, 1))


def bootstrap(
    score: Callable[[np.ndarray], float], rows: int, groups: np.ndarray | None = None, cost: int = 1
) -> Estimate:
    """`score(positions)` on all rows, with a percentile interval from resampling them.

    With `groups` (a code for each row), whole groups are resampled. A score that takes `cost`
    times the usual work gets fewer resamples.
    """
    value, resamples = score(np.arange(rows)), max(RESAMPLES // cost, FEWEST_RESAMPLES)
    rng = np.random.default_rng(0)
    codes = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    starts = np.cumsum(sizes) - sizes
    drawn = max(min(len(sizes), 30), round(len(sizes) * min(1, RESAMPLE_ROWS / max(rows, 1))))

    def resample() -> np.ndarray:
        picked = rng.integers(len(sizes), size=drawn)
        lengths = sizes[picked]
        shift = np.repeat(starts[picked] - (np.cumsum(lengths) - lengths), lengths)
        return order[shift + np.arange(lengths.sum())]

    scores = np.array([score(resample()) for _ in range(resamples if len(sizes) > 1 else 0)])
    scores = scores[np.isfinite(scores)]
    if len(scores) < resamples / 2:
        return Estimate(value=value, low=np.nan, high=np.nan)
    ends = np.quantile(scores, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    low, high = value + (ends - value) * np.sqrt(drawn / len(sizes))
    return Estimate(value=value, low=min(low, value), high=max(high, value))
