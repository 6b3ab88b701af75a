"""The one threshold that evaluation, predict, serve and export all use."""

from dataclasses import replace

import numpy as np

from workbench.analyses.evaluation.scored import ScoredRows
from workbench.analyses.evaluation.sweep import Sweep
from workbench.base.errors import WorkbenchError
from workbench.base.metrics import METRICS, Metric, best_threshold
from workbench.base.recipe import Payoff, Recipe
from workbench.training.problem import Problem, payoff_matrix


def threshold_for(recipe: Recipe, problem: Problem, out_of_fold: np.ndarray) -> float | None:
    """`goal.threshold`, else the best for the payoff or the metric; None for the likeliest class.

    `recipe` is the current one, whose payoff may be newer than the run.
    """
    if len(problem.classes) != 2:
        return None
    if recipe.goal.threshold is not None:
        return recipe.goal.threshold
    payoff = payoff_matrix(recipe.goal.payoff, problem.X)
    return _best(problem.metric, problem.y, out_of_fold, payoff, problem.scored)


def with_threshold(
    scored: ScoredRows, threshold: float | None = None, payoff: Payoff | None = None
) -> ScoredRows:
    """These rows at `threshold`, or else at the best one: for each fold, that of the others."""
    if len(scored.classes) != 2:
        return scored
    worth, cuts = payoff_matrix(payoff, scored.X), []
    if threshold is None:
        everyone = np.arange(len(scored.y))
        others = [np.delete(everyone, rows) for rows in scored.parts if len(rows) < len(everyone)]
        threshold, *cuts = (
            _best(scored.metric, scored.y, scored.predicted, worth, rows)
            for rows in (everyone, *others)
        )
    return replace(scored, threshold=threshold, fold_thresholds=tuple(cuts), payoff=worth)


def _best(
    metric: Metric, y: np.ndarray, proba: np.ndarray, payoff: np.ndarray | None, rows: np.ndarray
) -> float | None:
    if payoff is None:
        return best_threshold(metric, y[rows], proba[rows])
    return best_threshold(METRICS["profit"], y[rows], proba[rows], payoff[rows])


def sweep(scored: ScoredRows) -> Sweep:
    if len(scored.classes) != 2:
        raise WorkbenchError("A threshold is for two classes.")
    y, proba, payoff = scored.y, scored.predicted, scored.payoff
    best = _best(scored.metric, y, proba, payoff, np.arange(len(y)))
    return Sweep.of(y, proba[:, 1], payoff, best)
