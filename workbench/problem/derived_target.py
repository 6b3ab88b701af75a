"""A target that the table lacks, and that a step derives: `late = arr_delay > 15`."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.columns import as_levels, column_kind, with_columns
from workbench.base.errors import WorkbenchError
from workbench.base.recipe import Recipe
from workbench.base.step import Step
from workbench.base.step_context import StepContext
from workbench.problem.leaking_columns import doubted_columns
from workbench.sources.formats import ColumnFormat
from workbench.sources.table import Table
from workbench.sources.time_column import with_time

DEFINITION = re.compile(r"(?s)\s*([^=<>!]*[^=<>!\s])\s*=(?!=)\s*(\S.*?)\s*")


def deriving_steps(recipe: Recipe) -> tuple[Step, ...]:
    """The steps up to the one that derives a column with the target's name, if one does."""
    names = [getattr(step, "name", None) if step.op == "derive" else None for step in recipe.steps]
    target = recipe.goal.target
    return recipe.steps[: names.index(target) + 1] if target and target in names else ()


def target_changes(recipe: Recipe, definition: str) -> dict[str, Any]:
    """The recipe changes that make `name = expression` the target."""
    if not (found := DEFINITION.fullmatch(definition)):
        raise WorkbenchError("Write a name, `=` and an expression, as in late = arr_delay > 15.")
    name = found[1].strip("`")
    others = [step for step in recipe.steps if getattr(step, "name", None) != name]
    step = {"op": "derive", "name": name, "expression": found[2]}
    return {"goal.target": name, "steps": [step, *others]}


def with_target(table: Table, recipe: Recipe) -> Table:
    """The table with this recipe's time, derived target and answers, and no other recipe's."""
    table, goal = _with_derived(with_time(table, recipe), recipe), recipe.goal
    doubted = doubted_columns(table, goal)
    vouched = tuple(name for name in goal.available if name in doubted)
    return table if vouched == table.vouched else replace(table, vouched=vouched)


def _with_derived(table: Table, recipe: Recipe) -> Table:
    steps, target = deriving_steps(recipe), str(recipe.goal.target)
    if table.derived and table.derived == (target, steps):
        return table
    table = table.without_target
    if not steps or target in table.frame:
        return table
    values = derived_values(table.frame, steps, target)
    missing = next(iter(table.formats.values())).missing
    if column_kind(values) == "date":
        raise WorkbenchError(f"`{target}` would be a date. A target is a number or a class.")
    if column_kind(values) == "number":
        is_flag = bool(values.dropna().isin((0, 1)).all())
        format = ColumnFormat("boolean" if is_flag else "numeric", missing, as_number=is_flag)
    else:
        values = pd.Series(as_levels(values), values.index)
        format = ColumnFormat("categorical", missing, tuple(values.cat.categories))
    frame, formats = with_columns(table.frame, {target: values}), table.formats | {target: format}
    return replace(table, frame=frame, formats=formats, derived=(target, steps))


def derived_values(frame: pd.DataFrame, steps: tuple[Step, ...], target: str) -> pd.Series:
    """From `deriving_steps`, of which those that learn nothing take effect."""
    from workbench.estimators.steps.pipeline import transformers_of  # slow to import
    from workbench.estimators.steps.population import UnlearntView
    from workbench.estimators.steps.transformer import step_failure

    *before, last = transformers_of(steps, StepContext(target, target_is_derived=True))
    view = UnlearntView(with_columns(frame, {target: np.nan}), strict=False)
    for step in before:
        view.follow(step)
    try:
        return last.apply(view.frame)[target]
    except WorkbenchError as error:
        raise step_failure(last, error) from None
