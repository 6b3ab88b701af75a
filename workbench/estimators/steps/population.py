"""What happens before the split: rows leave the population, and ordered steps look back.

Nothing may be learnt here, so these steps see the columns as the non-learning steps before them
left them: a filter placed after a scaling still reads the file's own units.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.columns import HIDDEN, with_columns
from workbench.base.errors import WorkbenchError, require_columns
from workbench.base.splits import group_codes, period_codes
from workbench.estimators.steps.pipeline import require_named, rows_kept
from workbench.estimators.steps.transformer import (
    Operation,
    RowOperation,
    StepContext,
    placed_operations,
    step_failure,
)


@dataclass(frozen=True, eq=False)
class Population:
    """The source rows that count, and how many each step dropped: (position from 1, rows)."""

    frame: pd.DataFrame
    dropped: list[tuple[int, int]]


def select_population(
    frame: pd.DataFrame, operations: list[Operation], context: StepContext
) -> Population:
    """Apply the population's row steps, clean the target, and add the hidden history columns."""
    placed = placed_operations(operations, context)
    last = max((each.position for each in placed if acts_before_split(each)), default=0)
    view = UnlearntView(frame)
    dropped = []
    for operation in placed[:last]:
        try:
            if drops_from_population(operation) and isinstance(operation, RowOperation):
                view.require(operation)
                stays = rows_kept(operation, view.frame)
                frame, view.frame = frame[stays], view.frame[stays]
                dropped.append((operation.position, int((~stays).sum())))
            elif operation.looks_around():
                view.require(operation)
                frame = with_columns(frame, view.look_around(operation, frame))
            else:
                view.follow(operation)
        except WorkbenchError as error:
            raise step_failure(operation, error) from None
    target = context.target
    if target and target in frame and placed:
        changed = {target: view.frame[target]}
        # Row steps inside a fold compare with the target as written, not with its codes.
        if any(target in each.named() and is_training_filter(each) for each in placed):
            changed[HIDDEN + target] = view.frame[target]
        frame = with_columns(frame, changed)
    return Population(frame, dropped)


def add_history(
    frame: pd.DataFrame, operations: list[Operation], context: StepContext
) -> pd.DataFrame:
    """The hidden history columns for new rows, which all stay, in their order."""
    placed = placed_operations(operations, context)
    last = max((each.position for each in placed if each.looks_around()), default=0)
    view = UnlearntView(frame, strict=False)
    # Rows that training never saw are predicted, but are no more a neighbour than they were then.
    counts = np.ones(len(frame), dtype=bool)
    for operation in placed[:last]:
        try:
            if operation.looks_around():
                frame = with_columns(frame, view.look_around(operation, frame, counts))
            elif drops_from_population(operation) and isinstance(operation, RowOperation):
                if operation.judges_new_rows(view.frame):
                    counts &= operation.keep(view.frame)
            else:
                view.follow(operation)
        except WorkbenchError as error:
            raise step_failure(operation, error) from None
    return frame


def drops_from_population(operation: Operation) -> bool:
    return isinstance(operation, RowOperation) and operation.scope == "population"


def is_training_filter(operation: Operation) -> bool:
    return isinstance(operation, RowOperation) and operation.scope == "training"


def acts_before_split(operation: Operation) -> bool:
    cleans_target = operation.takes_target and operation.context.target in operation.named()
    return drops_from_population(operation) or operation.looks_around() or cleans_target


class UnlearntView:
    """The table as it stands after only the steps that learn nothing."""

    def __init__(self, frame: pd.DataFrame, strict: bool = True) -> None:
        self.frame = frame
        self.strict = strict
        self.gone: dict[str, int] = {}
        self.rescaled: dict[str, int] = {}
        self.learnt_at: int | None = None

    def follow(self, operation: Operation) -> None:
        """Run a step that learns nothing; of any other, note what it would have changed."""
        if isinstance(operation, RowOperation):
            return
        if operation.learns(self.frame):
            self.learnt_at = self.learnt_at or operation.position
            if operation.rescales():
                names = operation.named() or operation.choose(self.frame)
                self.rescaled |= dict.fromkeys(names, operation.position)
            return
        before = self.frame.columns
        try:
            if self.strict:
                require_named(operation, self.frame, self.gone)
                operation.fit(self.frame)
            else:
                operation.columns_ = operation.choose(self.frame)
            self.frame = operation.transform(self.frame)
        except WorkbenchError:
            # It may rest on a learnt column. If it is really at fault, fitting will say so.
            if self.strict and self.learnt_at is None:
                raise
        self.gone |= dict.fromkeys(before.difference(self.frame.columns), operation.position)
        inherited = [self.rescaled[name] for name in operation.named() if name in self.rescaled]
        if inherited:
            self.rescaled |= dict.fromkeys(self.frame.columns.difference(before), inherited[0])

    def require(self, operation: Operation) -> None:
        try:
            require_named(operation, self.frame, self.gone)
        except WorkbenchError as error:
            if self.learnt_at is None or not set(operation.named()) - {*self.frame, *self.gone}:
                raise
            raise WorkbenchError(
                f"{error} This step runs before the split, so it cannot see columns that are "
                f"learnt from step {self.learnt_at} on."
            ) from None

    def look_around(
        self, operation: Operation, source: pd.DataFrame, counts: np.ndarray | None = None
    ) -> dict[str, Any]:
        """The step's hidden columns. Its visible ones join the view, for later steps."""
        if not operation.adds_history:
            for name in operation.choose(self.frame):
                if name in self.rescaled:
                    raise WorkbenchError(
                        f"Neighbours are read before the split, and step {self.rescaled[name]} "
                        f"changes `{name}` after it. Move this step above that one."
                    )
        history = operation.history(self.frame, row_order(source, operation.context, counts))
        self.frame = operation.reveal(with_columns(self.frame, history))
        return history


def row_order(frame: pd.DataFrame, context: StepContext, counts: np.ndarray | None) -> pd.DataFrame:
    """Row positions by group, then time, then file order. A row with no time stands alone."""
    group, time = context.scheme.group, context.scheme.time
    require_columns(filter(None, (group, time)), frame.columns, "the table")
    rows = np.arange(len(frame))
    groups = group_codes(frame[group]) if group else np.zeros(len(frame), dtype=int)
    periods = period_codes(frame[time]) if time else rows
    alone = (periods < 0) if counts is None else (periods < 0) | ~counts
    groups = np.where(alone, -1 - rows, groups)
    order = np.lexsort((periods, groups))
    return pd.DataFrame({"row": order, "group": groups[order], "period": periods[order]})
