"""The one threshold that evaluation, predict, serve and export all use."""

from dataclasses import replace

import numpy as np

from workbench.base.recipe import Payoff, Recipe
from workbench.evaluate.scored_rows import ScoredRows
from workbench.models.scoring import scored_part
from workbench.problem.problem import Problem, payoff_matrix


def threshold_for(recipe: Recipe, problem: Problem, out_of_fold: np.ndarray) -> float | None:
    """`goal.threshold`, else the best for the payoff or the metric; None for the likeliest class.

    `recipe` is the current one, whose payoff may be newer than the run.
    """
    if len(problem.classes) != 2:
        return None
    if recipe.goal.threshold is not None:
        return recipe.goal.threshold
    return scored_part(problem, out_of_fold, recipe.goal.payoff).best_threshold()


def with_threshold(
    scored: ScoredRows, threshold: float | None = None, payoff: Payoff | None = None
) -> ScoredRows:
    """These rows at `threshold`, or else at the best one: for each fold, that of the others."""
    if len(scored.classes) != 2:
        return scored
    priced = replace(scored, payoff=payoff_matrix(payoff, scored.X))
    if threshold is None:
        return priced.tuned()
    return replace(priced, threshold=threshold, fold_thresholds=())
