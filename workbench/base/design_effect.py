"""What ties rows together, a group or time, and how much less they then tell than their number."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from workbench.base.splits import BLOCK, Scheme, group_codes, period_codes
from workbench.base.text import count, percent

# benchmarks/calibration.py measures what these limits give.
FEWEST_CLUSTERS = 5
FEWEST_WINDOWS = 3  # of a log, end to end
MOST_SHARE = 0.5  # a cluster with more of the rows all but decides a score
FEWEST_STRETCHES = 1.0  # that a series is worth, as if they were independent
# The squares of an AR(1) series forget twice as fast, but a short one also hides its slowest drift.
DRIFT_IN_SIZES = 0.75
BLOCKS = 50  # few enough to hold a slow drift, and enough to measure it
# Correlations to weigh, spaced by their reference prior, which crowds toward a random walk.
CORRELATIONS = np.sin(np.linspace(0, np.pi / 2, 40, endpoint=False))


@dataclass(frozen=True, eq=False)
class Spread:
    """The influence of each cluster. Their variance is `inflation` times that of independent
    ones, and is known with these degrees of `freedom`.
    """

    clusters: np.ndarray
    freedom: float
    inflation: float = 1.0

    @property
    def variance(self) -> float:
        return float(self.clusters @ self.clusters) * self.inflation


@dataclass(frozen=True, eq=False)
class Clusters:
    """Each row's group, or its block of time, numbered from 0."""

    codes: np.ndarray
    name: str
    in_time: bool
    overlap: float | None = None  # of a log: how many of them one window spans

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes)

    @cached_property
    def shortfall(self) -> str:
        """Why they cannot show how far a score would move in other clusters, or nothing."""
        noun = "period" if self.in_time else "group"
        if len(self.sizes) < FEWEST_CLUSTERS:
            few = count(len(self.sizes), noun)
            return f"only {few} of `{self.name}`, and it takes {FEWEST_CLUSTERS}"
        if (share := self.sizes.max() / len(self.codes)) > MOST_SHARE:
            return f"one {noun} of `{self.name}` has {percent(share)} of the rows"
        return ""

    def spread(self, influence: np.ndarray) -> Spread:
        """By the jackknife over clusters. There must be two or more."""
        shares, totals = self.sizes / len(self.codes), np.bincount(self.codes, influence)
        # Kish's effective number: clusters of uneven size count for fewer.
        found = Spread(totals / (1 - shares), max(1 / (shares @ shares) - 1, 1))
        if not self.in_time or not totals.any():
            return found
        return replace(found, inflation=self.overlap or _inflation(totals / np.abs(totals).max()))


@dataclass(frozen=True, eq=False)
class Design:
    """Each row's group and period, where the `scheme` has such a column.

    A model's `errors`, with their signs, show a slow drift better than their sizes do.
    """

    scheme: Scheme
    rows: int
    groups: np.ndarray | None = None
    periods: np.ndarray | None = None
    errors: np.ndarray | None = None

    @classmethod
    def of(cls, X: pd.DataFrame, scheme: Scheme) -> "Design":
        groups = group_codes(X[scheme.group]) if scheme.group else None
        if scheme.block:
            groups = X.index.to_numpy() // scheme.block
        periods = period_codes(X[scheme.time]) if scheme.time else None
        return cls(scheme, len(X), groups, periods)

    def take(self, rows: np.ndarray) -> "Design":
        taken = (x if x is None else x[rows] for x in (self.groups, self.periods, self.errors))
        return Design(self.scheme, len(rows), *taken)

    def known_for(self, rows: np.ndarray) -> np.ndarray:
        """The positions that may inform a choice for `rows`: the others, and in time the past."""
        if self.periods is None:
            return np.delete(np.arange(self.rows), rows)
        return np.flatnonzero(self.periods < self.periods[rows].min() - self.scheme.gap)

    @cached_property
    def clusterings(self) -> list[Clusters]:
        """Groups that come again and again over time are the same ones later, and no sample.

        A log's entities are one, and over few windows they are all that an interval goes by.
        """
        found, is_log = [], self.scheme.recurring and self.groups is not None
        if self.periods is not None:
            blocks = Clusters(time_blocks(self.periods), str(self.scheme.time), in_time=True)
            found += self._windows(blocks) if is_log else [blocks]
        if self.groups is not None and (is_log or not self._groups_recur()):
            codes = np.unique(self.groups, return_inverse=True)[1]
            found.append(Clusters(codes, self.scheme.group or BLOCK, in_time=False))
        return found

    def _windows(self, blocks: Clusters) -> list[Clusters]:
        """A log's cut-offs are alike as far as their windows overlap, which need not be guessed."""
        cutoffs = len(np.unique(np.asarray(self.periods)))
        if blocks.shortfall or cutoffs < FEWEST_WINDOWS * (self.scheme.gap + 1):
            return []
        return [replace(blocks, overlap=1 + self.scheme.gap * len(blocks.sizes) / cutoffs)]

    def _groups_recur(self) -> bool:
        if self.periods is None:
            return False
        periods = pd.Series(self.periods).groupby(self.groups)
        spans = periods.transform("max") - periods.transform("min")
        return bool(spans.median() > np.ptp(self.periods) / 2)

    @property
    def shortfall(self) -> str:
        """Why the groups or the periods cannot support an interval, or nothing."""
        why = next((each.shortfall for each in self.clusterings if each.shortfall), "")
        return why or self.too_slow_for(self.rows)

    def too_slow_for(self, rows: int) -> str:
        """The reason, if so many rows are too short a stretch for errors that drift like these."""
        if self._drift is None:
            return ""
        stretches = (self._drift.freedom + 1) / self._drift.inflation * rows / self.rows
        why = f"the errors drift too slowly along `{self.scheme.time}` for so few periods"
        return why if stretches < FEWEST_STRETCHES else ""

    @cached_property
    def _drift(self) -> Spread | None:
        """Not of a log, whose entities support an interval however its cut-offs drift."""
        if self.errors is None or self.periods is None or self.scheme.recurring:
            return None
        if self.clusterings[0].shortfall:
            return None
        return self.clusterings[0].spread(self.errors - self.errors.mean())

    def spreads(self, influence: np.ndarray, decisive: float) -> list[Spread]:
        """Over the rows, of which so many are `decisive`, and over each kind of cluster."""
        found = [each.spread(influence) for each in self.clusterings]
        if self._drift:
            inflation = max(found[0].inflation, self._drift.inflation * DRIFT_IN_SIZES)
            found[0] = replace(found[0], inflation=inflation)
        return [Spread(influence, decisive - 1), *found]

    def effect(self, values: np.ndarray) -> tuple[float, float]:
        """How many times the variance of their mean exceeds that of independent rows (Kish's
        design effect), and the degrees of freedom with which it is known.
        """
        centred, found = values - values.mean(), [(1.0, float(max(self.rows - 1, 1)))]
        if centred.any():
            centred = centred / np.abs(centred).max()
            for each in self.clusterings:
                if len(each.sizes) > 1:
                    spread = each.spread(centred)
                    effect = min(spread.variance / (centred @ centred), self.rows)
                    found.append((effect, max(spread.freedom / spread.inflation, 1)))
        return max(found)

    def concentration(self, values: np.ndarray) -> float:
        """Kurtosis over count: 1 if one row, group or period holds all their variance."""
        centred = values - values.mean()
        sums = [centred, *(np.bincount(each.codes, centred) for each in self.clusterings)]
        squares = [(each / np.abs(each).max()) ** 2 for each in sums if each.any()]
        return max((float(each @ each / each.sum() ** 2) for each in squares), default=0.0)


def time_blocks(periods: np.ndarray, most: int = BLOCKS) -> np.ndarray:
    """For each row its block: a run of whole periods, with about as many rows as the others."""
    _, codes, sizes = np.unique(periods, return_inverse=True, return_counts=True)
    if len(sizes) <= most:
        return codes
    starts = (np.cumsum(sizes) - sizes) * most // len(codes)
    return np.unique(starts, return_inverse=True)[1][codes]


def _inflation(series: np.ndarray) -> float:
    """What the variance of a sum is multiplied by when each term follows the last, as in AR(1).

    A short series cannot tell how strongly. So each correlation counts by its likelihood, and
    this is the factor at which they miss 5% of the time between them.
    """
    from scipy.special import ndtr

    ones = np.ones(len(series))
    likelihoods, variances = ar1_fits(series, ones[:, None], ones)
    factors = np.maximum.accumulate(variances / variances[0])
    misses = 2 * ndtr(-1.96 * np.sqrt(factors[:, None] / factors)) @ likelihoods
    return float(np.interp(-0.05, -misses / likelihoods.sum(), factors))


def ar1_fits(
    series: np.ndarray, design: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each of `CORRELATIONS`, the restricted likelihood and the weighted sum's variance."""
    correlation, start = CORRELATIONS[:, None, None], np.sqrt(1 - CORRELATIONS**2)
    both = np.column_stack([design, series])
    # Prais and Winsten's transform makes the errors independent.
    whitened = np.hstack([start[:, None, None] * both[:1], both[1:] - correlation * both[:-1]])
    roots = np.abs(np.linalg.qr(whitened).R.diagonal(axis1=1, axis2=2))
    logs, freedom = np.log(np.maximum(roots, np.finfo(float).tiny)), len(series) - design.shape[1]
    fit = np.log(start) - logs[:, :-1].sum(axis=1) - freedom * logs[:, -1]
    lags = np.abs(np.arange(1 - len(series), len(series)))
    overlap = CORRELATIONS[:, None] ** lags @ np.correlate(weights, weights, "full")
    return np.exp(fit - fit.max()), (roots[:, -1] / start) ** 2 / freedom * overlap
