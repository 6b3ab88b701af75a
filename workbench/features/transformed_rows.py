"""The training rows as the steps leave them, for the views that relate columns to the target."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.base.metrics import Weights
from workbench.base.splits import Fold
from workbench.base.step import closing_index
from workbench.base.task_type import TaskType
from workbench.base.weights import sample_weights
from workbench.estimators.steps.pipeline import build_steps
from workbench.problem.analysis import PROBLEM
from workbench.problem.problem import Problem

# Past these, correlations no longer move in their second decimal.
MOST_ROWS = 100_000
MOST_CELLS = 10_000_000
FEWEST_ROWS = 10_000

# The metric plays no part in these, so choosing another leaves them fresh.
STEPS = tuple(key for key in PROBLEM if key != "goal.metric")


@dataclass(frozen=True, eq=False)
class Stepped:
    """`X` holds only what a model would see; `source` is the same rows before the steps."""

    X: pd.DataFrame
    source: pd.DataFrame
    y: np.ndarray
    task: TaskType
    folds: list[Fold]
    seed: int

    @property
    def weights(self) -> Weights:
        """The sample's, for any figure that is stated of the table."""
        return sample_weights(self.source)


def affordable(problem: Problem) -> Problem:
    """The problem on as many rows as a view can go through in seconds."""
    return problem.sample(int(np.clip(MOST_CELLS // problem.X.shape[1], FEWEST_ROWS, MOST_ROWS)))


def after_steps(problem: Problem) -> Stepped:
    """Tree leaves and selection are not run: they have seen every row's target."""
    problem, steps = affordable(problem), problem.recipe.steps
    pipeline = build_steps(steps[: closing_index(steps)], problem.context)
    X, kept = pipeline.fit_rows(problem.X, problem.y if problem.folds else None)
    place = np.full(len(problem.X), -1)
    place[kept] = np.arange(len(kept))
    moved = ((place[train], place[scored]) for train, scored in problem.folds)
    folds = [(train[train >= 0], scored[scored >= 0]) for train, scored in moved]
    seed = problem.context.scheme.seed
    return Stepped(
        pipeline.visible(X), problem.X.iloc[kept], problem.y[kept], problem.task, folds, seed
    )


def require_target(problem: Problem) -> None:
    if not problem.task.supervised:
        raise WorkbenchError("This measures columns against a target, and clustering has none.")
