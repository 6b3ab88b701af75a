"""Every metric with its interval, beside the baseline."""

from collections.abc import Callable

import numpy as np

from workbench.analyses.evaluation.results import GroupScore, Scores
from workbench.analyses.evaluation.rows import ScoredRows, out_of_fold_rows
from workbench.analyses.evaluation.thresholds import threshold_for
from workbench.base import text
from workbench.base.metrics import METRICS, Metric, best_threshold, measure
from workbench.base.recipe import Recipe
from workbench.base.uncertainty import Estimate, bootstrap, over_folds, share_interval
from workbench.training.context import Context
from workbench.training.problem import Problem, payoff_matrix
from workbench.training.replay import Replay

# Against a target under a twentieth of the usual size, an ordinary miss is a huge percentage.
NEAR_ZERO = 0.05
NEAR_ZERO_ROWS = 0.005


def cross_validated(context: Context, run: str, model: str) -> Scores:
    """Each score is the mean over folds, as on the leaderboard."""
    replay, recipe = Replay.open(context, run), context.recipe
    problem, predicted = replay.problem, replay.out_of_fold(model)
    judged = out_of_fold_rows(problem, predicted)
    threshold, payoff = threshold_for(recipe, problem, predicted), payoff_of(recipe, judged)
    folds, cuts = [rows for _, rows in judged.parts], fold_thresholds(recipe, judged, predicted)
    naive = out_of_fold_rows(problem, replay.out_of_fold("baseline"))
    scores, baseline = {}, {}
    for metric in suited_metrics(recipe, problem):
        pairs = zip(folds, cuts, strict=True)
        each = [scorer(metric, judged, cut, payoff)(rows) for rows, cut in pairs]
        if np.isfinite(each).sum() >= 2:
            scores[metric.name] = _never_certain(metric, judged.y, over_folds(each, problem.folds))
        else:
            scores[metric.name] = resampled(metric, judged, threshold, payoff)
        plain = [baseline_score(metric, naive, payoff, rows) for rows in folds]
        baseline[metric.name] = over_folds(plain, problem.folds).value
    return scorecard(judged, scores, baseline, threshold, payoff)


def fold_thresholds(
    recipe: Recipe, judged: ScoredRows, out_of_fold: np.ndarray
) -> list[float | None]:
    """A fold's threshold, unless the user set it, comes from the other folds."""
    problem, scored = judged.problem, judged.problem.scored
    others = [
        np.delete(scored, rows) if len(judged.parts) > 1 else None for _, rows in judged.parts
    ]
    return [threshold_for(recipe, problem, out_of_fold, rows) for rows in others]


def payoff_of(recipe: Recipe, judged: ScoredRows) -> np.ndarray | None:
    return payoff_matrix(recipe.goal.payoff, judged.X) if len(judged.problem.classes) == 2 else None


def suited_metrics(recipe: Recipe, problem: Problem) -> list[Metric]:
    """The problem's own metric first."""
    priced = recipe.goal.payoff is not None and len(problem.classes) == 2
    others = [
        metric
        for metric in METRICS.values()
        if metric.task == problem.task and metric != problem.metric
        if priced or metric.name != "profit"
    ]
    return [problem.metric, *others]


def scorer(
    metric: Metric, judged: ScoredRows, threshold: float | None, payoff: np.ndarray | None
) -> Callable[[np.ndarray], float]:
    """The score as a function of positions among the judged rows."""

    def score(rows: np.ndarray) -> float:
        worth = payoff[rows] if payoff is not None and metric.name == "profit" else None
        return measure(metric, judged.y[rows], judged.predicted[rows], threshold, worth)

    return score


def baseline_score(
    metric: Metric, naive: ScoredRows, payoff: np.ndarray | None, rows: np.ndarray
) -> float:
    """The baseline calls every row or none positive, whichever does better on the metric."""
    worth = None if payoff is None else payoff[rows]
    threshold = best_threshold(metric, naive.y[rows], naive.predicted[rows], worth)
    return scorer(metric, naive, threshold, payoff)(rows)


def resampled(
    metric: Metric,
    judged: ScoredRows,
    threshold: float | None,
    payoff: np.ndarray | None,
    rows: np.ndarray | None = None,
) -> Estimate:
    """The score on these rows (all, by default), with a bootstrap interval."""
    among = np.arange(len(judged.y)) if rows is None else rows
    score, clusters = scorer(metric, judged, threshold, payoff), judged.clusters
    classes = len(judged.problem.classes)
    ranks_each_class = metric.name in ("roc_auc", "average_precision") and classes > 2
    found = bootstrap(
        lambda some: score(among[some]),
        len(among),
        None if clusters is None else clusters[among],
        cost=classes if ranks_each_class else 1,
    )
    return _never_certain(metric, judged.y[among], found)


def _never_certain(metric: Metric, y: np.ndarray, found: Estimate) -> Estimate:
    """A few rows without one mistake resample to a perfect score every time. That is no proof."""
    if metric.bounds == (0, 1) and found.low == found.high == 1:
        rows = len(y) if metric.name == "accuracy" else np.unique(y, return_counts=True)[1].min()
        return share_interval(int(rows), int(rows))
    return found.within(metric.bounds)


def scorecard(
    judged: ScoredRows,
    scores: dict[str, Estimate],
    baseline: dict[str, float],
    threshold: float | None,
    payoff: np.ndarray | None,
    coverage: Estimate | None = None,
) -> Scores:
    """The scores that are defined, with what should be known when reading them."""
    problem, groups = judged.problem, []
    scheme = problem.context.scheme
    if scheme.group and scheme.time:
        seen = judged.in_seen_group(scheme.group)
        for label, rows in (("seen", np.flatnonzero(seen)), ("new", np.flatnonzero(~seen))):
            score = resampled(problem.metric, judged, threshold, payoff, rows)
            groups.append(GroupScore(label=f"{label} groups", rows=len(rows), score=score))
    defined = {name: found for name, found in scores.items() if np.isfinite(found.value)}
    return Scores(
        metric=problem.metric.name,
        rows=len(judged.y),
        scores=defined,
        baseline={name: baseline[name] for name in defined},
        threshold=threshold,
        unreliable=_unreliable(judged.y) if "mape" in defined else {},
        groups=groups,
        coverage=coverage,
    )


def _unreliable(y: np.ndarray) -> dict[str, str]:
    sizes = np.abs(y)
    near = int((sizes < NEAR_ZERO * sizes.mean()).sum())
    if near <= NEAR_ZERO_ROWS * len(y) and sizes.min() > NEAR_ZERO**2 * sizes.mean():
        return {}
    zeros = int((sizes == 0).sum())
    left_out = f" ({zeros:,} at zero are left out)" if zeros else ""
    return {"mape": f"the target is near zero in {text.count(near, 'row')}{left_out}"}
