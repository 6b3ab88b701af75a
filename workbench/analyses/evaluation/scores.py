"""Every metric with its interval, beside the baseline."""

from dataclasses import replace

import numpy as np

from workbench.analyses.evaluation.results import GroupScore, Scores
from workbench.analyses.evaluation.scored import ScoredRows, baseline_predictions
from workbench.base import text
from workbench.base.metrics import METRICS, Metric, best_threshold
from workbench.base.uncertainty import Estimate, bootstrap, over_folds, share_interval

# Against a target under a twentieth of the usual size, an ordinary miss is a huge percentage.
NEAR_ZERO = 0.05
NEAR_ZERO_ROWS = 0.005


def scorecard(scored: ScoredRows) -> Scores:
    """The scores that are defined, with what should be known when reading them."""
    baseline = baseline_predictions(scored) if scored.baseline is None else scored.baseline
    naive, scores, naive_scores = replace(scored, predicted=baseline), {}, {}
    for metric in suited_metrics(scored):
        if np.isfinite((found := _estimate(metric, scored)).value):
            each = [_baseline_score(metric, naive, rows) for rows in scored.parts]
            scores[metric.name] = found
            naive_scores[metric.name] = over_folds(each, scored.folds).value
    coverage = None
    if scored.intervals:
        covered = scored.intervals.covers(scored.y, scored.predicted)
        coverage = share_interval(int(covered.sum()), len(covered))
    return Scores(
        metric=scored.metric.name,
        rows=len(scored.y),
        scores=scores,
        baseline=naive_scores,
        threshold=scored.threshold,
        unreliable=_unreliable(scored.y) if "mape" in scores else {},
        groups=_seen_and_new(scored),
        coverage=coverage,
    )


def suited_metrics(scored: ScoredRows) -> list[Metric]:
    """The rows' own metric first."""
    own, priced = scored.metric, scored.payoff is not None
    others = [each for each in METRICS.values() if each.task == own.task and each != own]
    return [own, *(each for each in others if priced or each.name != "profit")]


def _estimate(metric: Metric, scored: ScoredRows) -> Estimate:
    """The mean over folds, as on the leaderboard, if two or more of them define the score."""
    each = scored.fold_scores(metric)
    if np.isfinite(each).sum() >= 2:
        return _never_certain(metric, scored.y, over_folds(each, scored.folds))
    return _resampled(metric, scored, np.arange(len(scored.y)))


def _baseline_score(metric: Metric, naive: ScoredRows, rows: np.ndarray) -> float:
    """The baseline calls every row or none positive, whichever does better on the metric."""
    payoff = None if naive.payoff is None else naive.payoff[rows]
    threshold = best_threshold(metric, naive.y[rows], naive.predicted[rows], payoff)
    return naive.score_at(threshold, metric, rows)


def _resampled(metric: Metric, scored: ScoredRows, rows: np.ndarray) -> Estimate:
    """The score on these rows, with a bootstrap interval."""
    classes = len(scored.classes)
    ranks_each_class = metric.name in ("roc_auc", "average_precision") and classes > 2
    found = bootstrap(
        lambda some: scored.score(metric, rows[some]),
        len(rows),
        None if scored.clusters is None else scored.clusters[rows],
        cost=classes if ranks_each_class else 1,
    )
    return _never_certain(metric, scored.y[rows], found)


def _never_certain(metric: Metric, y: np.ndarray, found: Estimate) -> Estimate:
    """A few rows without one mistake resample to a perfect score every time. That is no proof."""
    if metric.bounds == (0, 1) and found.low == found.high == 1:
        rows = len(y) if metric.name == "accuracy" else np.unique(y, return_counts=True)[1].min()
        return share_interval(int(rows), int(rows))
    return found.within(metric.bounds)


def _seen_and_new(scored: ScoredRows) -> list[GroupScore]:
    """Under validation by time, a model has met some of the groups that it predicts."""
    group, seen = scored.scheme.group, np.zeros(len(scored.y), dtype=bool)
    if not (group and scored.scheme.time and scored.folds):
        return []
    for train, rows in scored.folds:
        seen[rows] = scored.X[group].iloc[rows].isin(scored.X_train[group].iloc[train].dropna())
    sides = {"seen groups": np.flatnonzero(seen), "new groups": np.flatnonzero(~seen)}
    return [
        GroupScore(label=label, rows=len(rows), score=_resampled(scored.metric, scored, rows))
        for label, rows in sides.items()
    ]


def _unreliable(y: np.ndarray) -> dict[str, str]:
    sizes = np.abs(y)
    near = int((sizes < NEAR_ZERO * sizes.mean()).sum())
    if near <= NEAR_ZERO_ROWS * len(y) and sizes.min() > NEAR_ZERO**2 * sizes.mean():
        return {}
    zeros = int((sizes == 0).sum())
    left_out = f" ({zeros:,} at zero are left out)" if zeros else ""
    return {"mape": f"the target is near zero in {text.count(near, 'row')}{left_out}"}
