"""Which columns were known before the treatment, and so may be learnt from."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from workbench.base.design_effect import Design
from workbench.base.errors import WorkbenchError, listed
from workbench.base.recipe import Goal
from workbench.base.weights import sample_weights, uniform_positions
from workbench.checks.sample_ratio import repeated_id
from workbench.data.effects.post_treatment import differing_columns, other_outcomes, treated_only
from workbench.estimators.steps.pipeline import required_columns
from workbench.problem.problem import Problem

FEWEST_FOR_NO_LOT = 3  # columns that differ; if they are also the majority, there was no lot


class PitfallError(WorkbenchError):
    """A refusal that the checks report under the id of its pitfall."""

    def __init__(self, message: str, check: str = "treatment") -> None:
        super().__init__(message)
        self.check = check


@dataclass(frozen=True)
class Columns:
    """`outcomes` and `changed` are left out. `differing` are used, and differ between the arms."""

    used: list[str]
    outcomes: list[str]
    changed: list[str]
    differing: list[str]

    @property
    def left_out(self) -> list[str]:
        return [*self.outcomes, *self.changed]

    def without(self, names: Collection[str]) -> "Columns":
        used, differing = ([n for n in x if n not in names] for x in (self.used, self.differing))
        return replace(self, used=used, differing=differing)


def sort_columns(problem: Problem, arms: np.ndarray) -> Columns:
    """On the training rows. The user's word stands, and where the table cannot tell, this asks."""
    goal, roles = problem.recipe.goal, problem.context
    _require_independent(problem.X, goal)
    names = [n for n in required_columns(problem.X, problem.recipe.steps, roles) if n in problem.X]
    rows = uniform_positions(len(arms), sample_weights(problem.X))
    X, arms = problem.X[names].iloc[rows], arms[rows]
    known = {*goal.available, goal.time, goal.group}
    outcomes = other_outcomes(X[[name for name in names if name not in known]], problem.y[rows])
    X = X.drop(columns=outcomes)
    differing = list(differing_columns(X, arms, Design.of(problem.X.iloc[rows], roles.scheme)))
    doubtful = [name for name in differing if name not in known]
    _require_answers(X, arms, doubtful, goal)
    changed = doubtful if goal.assigned == "random" else []
    return Columns(
        used=[name for name in X if name not in changed],
        outcomes=outcomes,
        changed=changed,
        differing=[name for name in differing if name not in changed],
    )


def _require_independent(X: pd.DataFrame, goal: Goal) -> None:
    """A model would recall each person's other rows, and the holdout would call that targeting."""
    if not goal.group and (name := repeated_id(X, str(goal.treatment))):
        raise PitfallError(
            f"The rows of each `{name}` share their arm, so they are one observation. Taken as "
            f"many, they would show effects that are not there. Make `{name}` the group: --group "
            "(`goal.group`).",
            "group-leak",
        )


def _require_answers(X: pd.DataFrame, arms: np.ndarray, doubtful: list[str], goal: Goal) -> None:
    """A cause of the arm must be adjusted for, and a result of it must not, yet both look alike."""
    differ = f"The arms of `{goal.treatment}` differ in {listed(doubtful)}."
    if doubtful and goal.assigned is None:
        raise PitfallError(
            f"{differ} Were they drawn by lot? With --assigned random (`goal.assigned`), the "
            "treatment changed such a column, and it is left out. With --assigned observed, it "
            "helped to decide the arm, and is adjusted for.",
            "confounded",
        )
    if goal.assigned == "random" and len(doubtful) >= max(FEWEST_FOR_NO_LOT, X.shape[1] / 2):
        raise PitfallError(
            f"{differ} That is too many for a lot. Use --assigned observed, or name those that "
            "came after the treatment with --unavailable.",
            "confounded",
        )
    if goal.assigned == "observed" and (names := treated_only(X[doubtful], arms)):
        raise PitfallError(
            f"The control never varies in {listed(names)}, and the treated do. Name a column with "
            "--unavailable if it came after the treatment, or --available if it was known before.",
            "post-treatment",
        )
