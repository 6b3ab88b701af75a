"""A recipe with a treatment, applied to its table: the arms, the columns and the problem."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from workbench.base.columns import HIDDEN, is_hidden
from workbench.base.design_effect import Design
from workbench.base.errors import WorkbenchError, listed
from workbench.base.metrics import METRICS
from workbench.base.recipe import Goal, Recipe
from workbench.base.task_type import TaskType
from workbench.base.text import count, percent
from workbench.base.weights import SAMPLE_WEIGHT, weights_in
from workbench.data.effects.cross_fitting import FOLDS, CrossFit, cross_fit
from workbench.deploy.policy import Arms
from workbench.models.candidates import given_names
from workbench.problem.problem import Problem, build_problem
from workbench.sources.numbers import read_number
from workbench.sources.table import Table
from workbench.tasks.uplift.columns import Columns, PitfallError, sort_columns
from workbench.tasks.uplift.roles import arm_labels, better_direction, ordered_arms

METRIC = "r_score"
FEWEST_IN_ARM = 20  # training rows
# Shares of the rows that have overlap. Above the first, all rows are taken as comparable, and
# below the second there is too little to learn from.
FULL_OVERLAP, TOO_LITTLE_OVERLAP = 0.95, 0.2
NOT_FOR_EFFECTS = ("exposure", "transform", "monotone", "threshold", "payoff", "entity")


@dataclass(frozen=True, eq=False)
class Study:
    """In its `problem`, no model sees the treatment or a column that is left out."""

    problem: Problem
    arms: Arms
    columns: Columns

    @property
    def goal(self) -> Goal:
        return self.problem.recipe.goal

    @property
    def outcome(self) -> str:
        """In words."""
        target, classes = self.goal.target, self.problem.classes
        if not classes:
            return f"`{target}`"
        return f"the rate of `{target}`" + ("" if classes[1] == "1" else f" = `{classes[1]}`")

    @property
    def regression(self) -> Problem:
        """An effect is a number, so the catalog's models are its regressors for any outcome."""
        return replace(self.problem, task=TaskType.REGRESSION, classes=[], metric=METRICS["rmse"])

    @property
    def covariates(self) -> list[str]:
        """The columns that are used, and the past values that lags and rolling means hold."""
        carried = (SAMPLE_WEIGHT, f"{HIDDEN}{self.goal.target}")
        past = [name for name in self.problem.X if is_hidden(name) and name not in carried]
        return [*self.columns.used, *past]

    @property
    def confounders(self) -> list[str]:
        """What the arm may depend on. The odds of a lot may change with time."""
        if self.goal.assigned != "random":
            return self.covariates
        return [n for n in self.columns.used if n in (self.goal.time, *self.columns.differing)]

    def codes(self, X: pd.DataFrame) -> np.ndarray:
        return arm_codes(X[self.arms.treatment], self.arms.names)

    def design(self, X: pd.DataFrame) -> Design:
        return Design.of(X, self.problem.context.scheme)

    def cross_fit(self, X: pd.DataFrame, y: np.ndarray, folds: int = FOLDS) -> CrossFit:
        weights, known = weights_in(X, self.problem.context), X[self.covariates]
        return cross_fit(known, self.codes(X), y, self.design(X), weights, self.confounders, folds)

    def require_overlap(self, overlaps: np.ndarray) -> None:
        if overlaps.mean() < TOO_LITTLE_OVERLAP:
            causes = f", by {listed(self.columns.differing, 3)}" if self.columns.differing else ""
            raise PitfallError(
                f"There is no overlap: the columns all but decide `{self.arms.treatment}`{causes}. "
                f"Only {percent(overlaps.mean())} of the rows have their like in every arm, so no "
                "effect can be told from the difference in who was treated.",
                "no-overlap",
            )

    def notes(self) -> list[str]:
        """What was taken for granted."""
        said = [
            f"Effects are on {self.outcome}, against `{self.arms.names[0]}`.",
            *self.problem.notes,
        ]
        if names := self.columns.outcomes:
            said.append(f"Left out as other outcomes: {listed(names, 20)}.")
        if names := self.columns.changed:
            said.append(f"Left out as changed by the treatment: {listed(names, 20)}.")
        return [*said, self.assumption]

    @property
    def assumption(self) -> str:
        if self.goal.assigned == "random":
            return "The arms were drawn by lot, as you said."
        return (
            f"Effects are adjusted for {count(len(self.columns.used), 'column')}, and assume that "
            "all came before the treatment and that nothing else decided both arm and outcome."
        )


def comparable(fit: CrossFit) -> np.ndarray:
    """The positions of the rows that effects are averaged over."""
    if fit.overlaps.mean() >= FULL_OVERLAP or not fit.received[fit.overlaps].any(axis=0).all():
        return np.arange(len(fit.y))
    return np.flatnonzero(fit.overlaps)


def arm_codes(column: pd.Series, names: list[str]) -> np.ndarray:
    return np.asarray(pd.Index(names).get_indexer(arm_labels(column)))


def build_study(table: Table, recipe: Recipe) -> Study:
    goal = recipe.goal
    _check_recipe(recipe)
    problem = build_problem(table, recipe)
    arms = arms_of(table, problem)
    arms.policy(goal)  # which refuses a cost that cannot be meant
    codes = arm_codes(problem.X[arms.treatment], arms.names)
    sizes = np.bincount(codes, minlength=len(arms.names))
    if sizes.min() < FEWEST_IN_ARM:
        raise WorkbenchError(
            f"The arm `{arms.names[sizes.argmin()]}` of `{arms.treatment}` has "
            f"{count(sizes.min(), 'training row')}, and an effect takes {FEWEST_IN_ARM}."
        )
    columns = sort_columns(problem, codes)
    if not columns.used:
        raise WorkbenchError(
            f"No column is left to tell rows apart: {listed(columns.left_out)} came after the "
            "treatment. `workbench compare` gives the average effect."
        )
    if columns.left_out:
        problem = build_problem(table, recipe.edit(goal.answered(unknown=columns.left_out)))
    return Study(problem, arms, columns.without(problem.context.unavailable))


def arms_of(table: Table, problem: Problem) -> Arms:
    goal = problem.recipe.goal
    if len(problem.classes) > 2:
        raise WorkbenchError(
            f"An effect is on a number or a yes or no, and `{goal.target}` has "
            f"{len(problem.classes)} classes. Derive one, as in --target "
            f"\"won = {goal.target} == '{problem.classes[0]}'\"."
        )
    treatment = str(goal.treatment)
    names = ordered_arms(problem.X_all[treatment], goal)
    numbers = [read_number(name) for name in names]
    values: list[int | float | str] = list(names)
    if table.formats[treatment].holds_numbers and np.isfinite(numbers).all():
        values = [int(each) if each.is_integer() else each for each in numbers]
    return Arms(
        treatment=treatment,
        names=names,
        values=values,
        is_rate=bool(problem.classes),
        better=better_direction(goal, problem.classes),
    )


def _check_recipe(recipe: Recipe) -> None:
    goal = recipe.goal
    if goal.treatment is None:
        raise WorkbenchError("Choose the column of the treatment: --treatment (`goal.treatment`).")
    if goal.metric not in (None, METRIC):
        raise WorkbenchError(f"Effects are scored by `{METRIC}`, and not by `{goal.metric}`.")
    unsuited = {f"`goal.{key}`": getattr(goal, key) for key in NOT_FOR_EFFECTS} | {
        "`tuning`": recipe.tuning,
        "`models.class_weight`": recipe.models.class_weight,
        "estimators of your own": given_names(recipe),
    }
    for what, value in unsuited.items():
        if value:
            raise WorkbenchError(f"The task `uplift` takes no {what}.")
