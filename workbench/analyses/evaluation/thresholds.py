"""The one threshold that evaluation, predict, serve and export all use."""

import numpy as np

from workbench.analyses.evaluation.sweep import Sweep
from workbench.base.errors import WorkbenchError
from workbench.base.metrics import METRICS, best_threshold
from workbench.base.recipe import Recipe
from workbench.training.context import Context
from workbench.training.problem import Problem, payoff_matrix


def threshold_for(
    recipe: Recipe, problem: Problem, out_of_fold: np.ndarray, rows: np.ndarray | None = None
) -> float | None:
    """`goal.threshold`, else the best for the payoff or the metric; None for the likeliest class.

    `recipe` is the current one, whose payoff may be newer than the run. `rows` are the positions
    to choose on, if not all that were scored.
    """
    if len(problem.classes) != 2:
        return None
    if recipe.goal.threshold is not None:
        return recipe.goal.threshold
    rows = problem.scored if rows is None else rows
    payoff = payoff_matrix(recipe.goal.payoff, problem.X)
    if payoff is None:
        return best_threshold(problem.metric, problem.y[rows], out_of_fold[rows])
    return best_threshold(METRICS["profit"], problem.y[rows], out_of_fold[rows], payoff[rows])


def sweep(context: Context, run: str, model: str) -> Sweep:
    """Always out of fold: a threshold chosen on the holdout would spoil it."""
    from workbench.training.replay import Replay  # slow to import, and predicting does without it

    replay = Replay.open(context, run)
    problem, predicted = replay.problem, replay.out_of_fold(model)
    if len(problem.classes) != 2:
        raise WorkbenchError("A threshold is for two classes.")
    rows, payoff = problem.scored, payoff_matrix(context.recipe.goal.payoff, problem.X)
    best = threshold_for(context.recipe.edit({"goal.threshold": None}), problem, predicted)
    return Sweep.of(
        problem.y[rows], predicted[rows, 1], None if payoff is None else payoff[rows], best
    )
