"""Estimators that Python passed in. The recipe holds each under `models.params`, by its name."""

import warnings
from collections.abc import Mapping
from typing import Any

from sklearn.base import clone

from workbench.base.errors import WorkbenchError
from workbench.base.recipe import Recipe
from workbench.estimators.models.catalog import check_new_name, models
from workbench.estimators.models.foreign import task_of
from workbench.models.candidates import candidate_for, given_names
from workbench.models.fitting import FoldData, fit_candidate, only_member
from workbench.problem.problem import Problem
from workbench.saved.estimators import record, types_in

TRIAL_ROWS = 300


def recipe_changes(estimators: Mapping[str, Any], before: Recipe | None) -> dict[str, Any]:
    """The dotted keys that put these in place of those that the recipe had."""
    if not isinstance(estimators, Mapping):
        raise WorkbenchError('`estimators` names each one, as in {"mine": estimator}.')
    had = {name: before.models.params[name] for name in given_names(before)} if before else {}
    changes: dict[str, Any] = {f"models.params.{name}": None for name in had}
    for name, estimator in estimators.items():
        alike = [
            each for each in estimators if each != name and str(each).lower() == str(name).lower()
        ]
        check_new_name(name, [*models(), *alike])  # some file systems ignore the letter case
        task_of(name, estimator)
        changes[f"models.params.{name}"] = record(name, clone(estimator), had.get(name, {}))
    return changes


def unfitted_types(estimators: Mapping[str, Any]) -> list[str]:
    return [kind for name, each in estimators.items() for kind in types_in(name, clone(each))]


def fitted_types(problem: Problem) -> list[str]:
    """The foreign types that they hold once fitted, going by a fit on a few rows."""
    few, types = FoldData.of(problem.sample(TRIAL_ROWS)), []
    for name in given_names(problem.recipe):
        candidate = candidate_for(few.problem, name)
        try:
            with warnings.catch_warnings(action="ignore"):
                fitted = fit_candidate(few, candidate, len(few.folds) - 1)
        except Exception:  # if it fails on all the rows too, its row of the leaderboard says why
            continue
        types += types_in(name, only_member(fitted).learner)
    return types
