"""What a goal's weight, exposure, loss and constraints ask of a table, and its refusals."""

from typing import Any

import numpy as np
import pandas as pd

from workbench.base import text
from workbench.base.columns import as_floats, column_kind
from workbench.base.errors import WorkbenchError, require_columns
from workbench.base.metrics import Metric
from workbench.base.recipe import Goal
from workbench.base.task_type import TaskType
from workbench.estimators.steps.lineage import Lineage
from workbench.sources.table import Table


def money_roles(table: Table, goal: Goal, task: TaskType, lineage: Lineage) -> dict[str, Any]:
    """The fields of a `StepContext` that say so. Clustering has none."""
    if not task.supervised:
        return {}
    for role, name in _amounts(goal).items():
        require_columns([name], table.frame, table.path.name)
        if name == goal.target:
            raise WorkbenchError(f"`{name}` cannot be the target and the {role}.")
        if column_kind(table.frame[name]) != "number":
            example = next(iter(table.frame[name].dropna()), "")
            raise WorkbenchError(
                f"The {role} must be a number, and `{name}` holds values such as `{example}`."
            )
    if goal.exposure and not task.predicts_number:
        raise WorkbenchError(
            "An exposure (`goal.exposure`) is for counts and amounts, not classes."
        )
    if goal.exposure in goal.unavailable:
        raise WorkbenchError(f"The exposure `{goal.exposure}` must be known when predicting.")
    require_columns(goal.monotone, lineage.origins, table.path.name)
    return {
        "weight": goal.weight,
        "exposure": goal.exposure,
        "rising": tuple(name for name, way in goal.monotone.items() if way == "up"),
        "falling": tuple(name for name, way in goal.monotone.items() if way == "down"),
    }


def _amounts(goal: Goal) -> dict[str, str]:
    roles = {"weight": goal.weight, "exposure": goal.exposure}
    return {role: name for role, name in roles.items() if name}


def counted_rows(
    frame: pd.DataFrame, goal: Goal, usable: np.ndarray, notes: list[str]
) -> np.ndarray:
    """Of the `usable` rows, those whose weight and exposure are above zero."""
    for role, name in _amounts(goal).items():
        amounts = as_floats(frame[name])
        if len(negative := np.flatnonzero(usable & (amounts < 0))):
            raise WorkbenchError(
                f"The {role} `{name}` cannot be negative, and is {amounts[negative[0]]:g} in row "
                f"{frame.index[negative[0]] + 1:,}."
            )
        if left_out := int((usable & ~(amounts > 0)).sum()):
            notes.append(f"{text.count(left_out, 'row')} with an empty or zero `{name}` left out.")
        usable = usable & (amounts > 0)
    return usable


def check_loss(goal: Goal, metric: Metric, y: np.ndarray, classes: list[str]) -> None:
    if goal.monotone and len(classes) > 2:
        raise WorkbenchError(
            f"`goal.monotone` takes at most two classes, and `{goal.target}` has {len(classes)}."
        )
    if metric.power is None:
        return
    if y.min() < 0 or (y.min() == 0 and metric.power == 2):
        wanted = "above 0; with zeros, use `tweedie`" if y.min() == 0 else "that is never negative"
        raise WorkbenchError(
            f"`{goal.target}` goes down to {y.min():g}, and `{metric.name}` needs one {wanted}."
        )
    if goal.transform:
        raise WorkbenchError(
            f"`{metric.name}` has a log link of its own, so it takes no `goal.transform`."
        )
