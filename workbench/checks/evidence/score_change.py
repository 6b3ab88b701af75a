"""How far a score on new rows is from the out-of-fold one, when both are uncertain."""

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from workbench.base.design_effect import FEWEST_CLUSTERS, Design
from workbench.base.metrics import Metric
from workbench.base.splits import Scheme
from workbench.base.uncertainty import CONFIDENCE, Estimate, estimate
from workbench.evaluate.scored_rows import best_constant
from workbench.models.scoring import Predictions


def score_change(metric: Metric, expected: Predictions, new: Predictions) -> Estimate:
    """The new score less the expected one.

    A file cannot show how much periods differ when nothing has changed, nor groups if it has few or
    does not name them. Then it is measured against stretches as long among the out-of-fold rows.
    """
    before, after, design = expected.estimate(metric), new.estimate(metric), expected.design
    found, units = _difference(after, before), _units(design)
    by_groups = design.periods is None and new.design.groups is not None
    if units is None or (by_groups and found.has_interval):
        return found
    if not np.ptp(units):
        return Estimate(value=found.value, why=before.why)
    before = before if before.has_interval else _over_rows(metric, expected)
    if not (least := _difference(_over_rows(metric, new), before)).has_interval:
        return least
    below, above = _swings(expected.influence(metric).rows, units, _length(design, new.design))
    low, high = min(least.low, least.value - above), max(least.high, least.value + below)
    return Estimate(value=least.value, low=low, high=high)


def _difference(first: Estimate, second: Estimate) -> Estimate:
    """Of independent estimates, from the ends of their intervals (Zou and Donner's MOVER)."""
    value = first.value - second.value
    if not (first.has_interval and second.has_interval):
        return Estimate(value=value, why=first.why or second.why)
    return Estimate(
        value=value,
        low=value - np.hypot(first.value - first.low, second.high - second.value),
        high=value + np.hypot(first.high - first.value, second.value - second.low),
    )


def _over_rows(metric: Metric, rows: Predictions) -> Estimate:
    unrelated = Design(Scheme(), len(rows.y))
    return estimate(rows.influence(metric), unrelated, metric.bounds, rows.overlap)


def _units(design: Design, like: Design | None = None) -> np.ndarray | None:
    """Each row's period, or if the rows that it is `like` have no time, its group."""
    return design.groups if (like or design).periods is None else design.periods


def _length(expected: Design, new: Design) -> float:
    """How many periods or groups the new rows have. If they do not say, as many as such rows do."""
    ours, theirs = _units(expected), _units(new, expected)
    if theirs is not None:
        return len(np.unique(theirs))
    return new.rows if ours is None else new.rows * len(np.unique(ours)) / expected.rows


def _swings(influence: np.ndarray, units: np.ndarray, length: float) -> tuple[float, float]:
    """How far below and above the whole the score of another `length` units may lie."""
    codes = np.unique(units, return_inverse=True)[1]
    total = codes.max() + 1
    count = int(np.clip(total / length, min(total, FEWEST_CLUSTERS), total))
    stretch = codes * count // total
    apart = np.bincount(stretch, influence) * len(codes) / np.bincount(stretch)
    share = min(total / count / length, 1)  # of the new rows, that one stretch is
    level = (1 + CONFIDENCE) / 2
    margin = stdtrit(count - 1, level) * apart.std(ddof=1) * np.sqrt(share + 1 / count)
    least, most = np.quantile(apart, [1 - level, level]) * np.sqrt(share)  # if they are skewed
    return max(margin, -least), max(margin, most)


def gain_over_baseline(metric: Metric, rows: Predictions) -> float:
    """How much better they score than one guess for all of them."""
    classes = rows.predicted.shape[1] if rows.predicted.ndim == 2 else 0
    naive = replace(rows, predicted=best_constant(metric, rows.y, rows.weights, classes))
    return metric.sign * (rows.overall(metric) - naive.overall(metric))
