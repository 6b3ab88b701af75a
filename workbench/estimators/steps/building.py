"""From the recipe's steps to the plain objects that run them."""

from collections.abc import Iterable, Sequence

import pandas as pd

from workbench.base.columns import column_kind, is_hidden
from workbench.base.step import Step
from workbench.estimators.steps.pipeline import Features, columns_in_use
from workbench.estimators.steps.population import Population, add_history, select_population
from workbench.estimators.steps.transformer import (
    Operation,
    StepContext,
    StepError,
    placed_operations,
)

__all__ = [
    "Features",
    "Population",
    "StepContext",
    "StepError",
    "before_predict",
    "before_split",
    "build_features",
    "needs_history",
    "operations_of",
    "required_columns",
]


def operations_of(steps: Sequence[Step]) -> list[Operation]:
    """What `Features`, `select_population` and `add_history` run. Its `repr` is Python source."""
    return [step.operation() for step in steps]


def build_features(steps: Sequence[Step], context: StepContext) -> Features:
    return Features(operations=operations_of(steps), context=context)


def before_split(frame: pd.DataFrame, steps: Sequence[Step], context: StepContext) -> Population:
    """The source rows that the steps keep, with the hidden columns that ordered steps need."""
    return select_population(frame, operations_of(steps), context)


def before_predict(
    frame: pd.DataFrame, steps: Sequence[Step], context: StepContext
) -> pd.DataFrame:
    """Every row of a new file, in order, with the same hidden columns."""
    return add_history(frame, operations_of(steps), context)


def needs_history(steps: Sequence[Step]) -> bool:
    """Whether a row's prediction depends on the rows around it."""
    return any(operation.looks_around() for operation in operations_of(steps))


def required_columns(
    columns: Iterable[str] | pd.DataFrame, steps: Sequence[Step], context: StepContext
) -> list[str]:
    """The source columns that a new file must have. The target is one only if it is lagged.

    Given the frame and not just its names, it also knows which columns a step passes over.
    """
    frame = columns if isinstance(columns, pd.DataFrame) else None
    kinds = {
        name: None if frame is None else column_kind(frame[name])
        for name in columns
        if not is_hidden(name)
    }
    operations = placed_operations(operations_of(steps), context)
    used = set(columns_in_use(kinds, operations, context))
    if needs_history(steps):
        used |= set(filter(None, (context.scheme.group, context.scheme.time)))
    names = [name for name in kinds if name in used]
    target = context.target
    if target and target not in kinds and any(target in each.sources({}) for each in operations):
        names.append(target)
    return names
