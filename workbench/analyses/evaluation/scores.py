"""Every metric with its interval, beside the baseline."""

from dataclasses import replace

import numpy as np

from workbench.analyses.evaluation.intervals import coverage_of
from workbench.analyses.evaluation.results import GroupScore, Scores
from workbench.analyses.evaluation.scored import ScoredRows, baseline_predictions
from workbench.base import text
from workbench.base.metrics import Metric, best_threshold, metrics_beside, some

# Against a target under a twentieth of the usual size, an ordinary miss is a huge percentage.
NEAR_ZERO = 0.05
NEAR_ZERO_ROWS = 0.005


def scorecard(scored: ScoredRows) -> Scores:
    """The scores that are defined, with what should be known when reading them."""
    baseline = baseline_predictions(scored) if scored.baseline is None else scored.baseline
    naive, scores, naive_scores = replace(scored, predicted=baseline), {}, {}
    for metric in suited_metrics(scored):
        if np.isfinite((found := scored.estimate(metric)).value):
            scores[metric.name] = found
            naive_scores[metric.name] = _baseline_score(metric, naive)
    return Scores(
        metric=scored.metric.name,
        rows=len(scored.y),
        scores=scores,
        baseline=naive_scores,
        threshold=scored.threshold,
        unreliable=(_unreliable(scored.y) if "mape" in scores else {})
        | (_ruled_out(scored) if "log_loss" in scores else {}),
        groups=_seen_and_new(scored),
        coverage=coverage_of(scored.intervals, scored) if scored.intervals else None,
    )


def suited_metrics(scored: ScoredRows) -> list[Metric]:
    """The rows' own metric first."""
    (own, *others), priced = metrics_beside(scored.metric), scored.payoff is not None
    others = [each for each in others if scored.defines(each)]
    return [own, *(each for each in others if priced or each.name != "profit")]


def _baseline_score(metric: Metric, naive: ScoredRows) -> float:
    """The baseline calls every row or none positive, whichever does better on the metric."""
    if not metric.decisions:
        return naive.overall(metric)
    cuts = []
    for rows in naive.parts:
        payoff = None if naive.payoff is None else naive.payoff[rows]
        cuts.append(
            best_threshold(
                metric, naive.y[rows], naive.predicted[rows], payoff, some(naive.weights, rows)
            )
        )
    return replace(naive, fold_thresholds=tuple(cuts)).overall(metric)


def _seen_and_new(scored: ScoredRows) -> list[GroupScore]:
    """Under validation by time, a model has met some of the groups that it predicts."""
    group, seen = scored.scheme.group, np.zeros(len(scored.y), dtype=bool)
    if not (group and scored.scheme.time and scored.folds):
        return []
    for train, rows in scored.folds:
        seen[rows] = scored.X[group].iloc[rows].isin(scored.X_train[group].iloc[train].dropna())
    sides = {"seen groups": np.flatnonzero(seen), "new groups": np.flatnonzero(~seen)}
    return [
        GroupScore(label=label, rows=len(rows), score=scored.take(rows).estimate(scored.metric))
        for label, rows in sides.items()
    ]


def _ruled_out(scored: ScoredRows) -> dict[str, str]:
    """Rounded probabilities reach 0, where log loss is only what it is clipped to."""
    rows = int((scored.predicted[np.arange(len(scored.y)), scored.y] == 0).sum())
    if scored.folds or not rows:
        return {}
    return {"log_loss": f"the actual class has a probability of 0 in {text.count(rows, 'row')}"}


def _unreliable(y: np.ndarray) -> dict[str, str]:
    sizes = np.abs(y)
    near = int((sizes < NEAR_ZERO * sizes.mean()).sum())
    if near <= NEAR_ZERO_ROWS * len(y) and sizes.min() > NEAR_ZERO**2 * sizes.mean():
        return {}
    zeros = int((sizes == 0).sum())
    left_out = f" ({zeros:,} at zero are left out)" if zeros else ""
    return {"mape": f"the target is near zero in {text.count(near, 'row')}{left_out}"}
