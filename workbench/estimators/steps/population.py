"""What happens before the split: rows leave the population, and ordered steps look back.

Nothing may be learnt here, so these steps see the columns as the non-learning steps before them
left them: a filter placed after a scaling still reads the file's own units.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.columns import HIDDEN, with_columns
from workbench.base.errors import WorkbenchError, require_columns
from workbench.base.splits import group_codes, period_codes
from workbench.base.step import Step
from workbench.base.step_context import StepContext
from workbench.estimators.steps.pipeline import require_named, rows_kept, transformers_of
from workbench.estimators.steps.transformer import RowSelector, StepTransformer, step_failure


@dataclass(frozen=True, eq=False)
class Population:
    """The source rows that count, and how many each step dropped: (position from 1, rows)."""

    frame: pd.DataFrame
    dropped: list[tuple[int, int]]


def before_split(
    frame: pd.DataFrame, steps: Sequence[Step], context: StepContext, whole: bool = True
) -> Population:
    """Apply the population's row steps, clean the target, and add the hidden history columns.

    A frame that is not the `whole` table may be left with no rows.
    """
    placed = transformers_of(steps, context)
    last = max((each.position for each in placed if acts_before_split(each)), default=0)
    view = UnlearntView(frame, strict=whole)
    dropped = []
    for step in placed[:last]:
        try:
            if drops_from_population(step) and isinstance(step, RowSelector):
                view.require(step)
                stays = (
                    rows_kept(step, view.frame) if whole else step.fit(view.frame).keep(view.frame)
                )
                frame, view.frame = frame[stays], view.frame[stays]
                dropped.append((step.position, int((~stays).sum())))
            elif step.looks_around():
                view.require(step)
                frame = with_columns(frame, view.look_around(step, frame))
            else:
                view.follow(step)
        except WorkbenchError as error:
            raise step_failure(step, error) from None
    target = context.target
    if target and target in frame and placed:
        changed = {target: view.frame[target]}
        # Row steps inside a fold compare with the target as written, not with its codes.
        selectors = (each for each in placed if isinstance(each, RowSelector))
        if any(each.scope == "training" and target in each.named() for each in selectors):
            changed[HIDDEN + target] = view.frame[target]
        frame = with_columns(frame, changed)
    return Population(frame, dropped)


def before_predict(
    frame: pd.DataFrame, steps: Sequence[Step], context: StepContext
) -> pd.DataFrame:
    """The hidden history columns for new rows, which all stay, in their order."""
    return with_history(frame, history_steps(steps, context))


def history_steps(steps: Sequence[Step], context: StepContext) -> list[StepTransformer]:
    """Unfitted, up to the last that looks at other rows."""
    placed = transformers_of(steps, context)
    return placed[: max((each.position for each in placed if each.looks_around()), default=0)]


def with_history(frame: pd.DataFrame, placed: Sequence[StepTransformer]) -> pd.DataFrame:
    """The frame with the hidden columns in which steps such as a lag find the rows around."""
    view = UnlearntView(frame, strict=False)
    # Rows that training never saw are predicted, but are no more a neighbour than they were then.
    counts = np.ones(len(frame), dtype=bool)
    for step in placed:
        try:
            if step.looks_around():
                frame = with_columns(frame, view.look_around(step, frame, counts))
            elif drops_from_population(step) and isinstance(step, RowSelector):
                if step.judges_new_rows(view.frame):
                    counts &= step.keep(view.frame)
            else:
                view.follow(step)
        except WorkbenchError as error:
            raise step_failure(step, error) from None
    return frame


def unlearnt_features(
    rows: pd.DataFrame, steps: Sequence[Step], context: StepContext
) -> pd.DataFrame:
    """The columns that reach a model, after only the steps that learn nothing, so that each keeps
    its name and its units.
    """
    view = UnlearntView(rows)
    for step in transformers_of(steps, context):
        if step.adds_history:
            view.frame = step.reveal(view.frame)
        else:
            view.follow(step)
    return view.frame[context.features(view.frame)]


def drops_from_population(step: StepTransformer) -> bool:
    return isinstance(step, RowSelector) and step.scope == "population"


def acts_before_split(step: StepTransformer) -> bool:
    cleans_target = step.takes_target and step.roles.target in step.named()
    return (
        drops_from_population(step) or step.looks_around() or cleans_target or step.makes_target()
    )


class UnlearntView:
    """The table as it stands after only the steps that learn nothing."""

    def __init__(self, frame: pd.DataFrame, strict: bool = True) -> None:
        self.frame = frame
        self.strict = strict
        self.gone: dict[str, int] = {}
        self.rescaled: dict[str, int] = {}
        self.learnt_at: int | None = None

    def follow(self, step: StepTransformer) -> None:
        """Run a step that learns nothing; of any other, note what it would have changed."""
        if isinstance(step, RowSelector):
            return
        if step.learns(self.frame):
            self.learnt_at = self.learnt_at or step.position
            if step.rescales():
                names = step.named() or step.choose(self.frame)
                self.rescaled |= dict.fromkeys(names, step.position)
            return
        before = self.frame.columns
        try:
            if self.strict:
                require_named(step, self.frame, self.gone)
                self.frame = step.fit_transform(self.frame)
            else:
                self.frame = step.apply(self.frame)
        except WorkbenchError:
            # It may rest on a learnt column. If it is really at fault, fitting will say so.
            if self.strict and self.learnt_at is None:
                raise
        self.gone |= dict.fromkeys(before.difference(self.frame.columns), step.position)
        inherited = [self.rescaled[name] for name in step.named() if name in self.rescaled]
        if inherited:
            self.rescaled |= dict.fromkeys(self.frame.columns.difference(before), inherited[0])

    def require(self, step: StepTransformer) -> None:
        try:
            require_named(step, self.frame, self.gone)
        except WorkbenchError as error:
            if self.learnt_at is None or not set(step.named()) - {*self.frame, *self.gone}:
                raise
            raise WorkbenchError(
                f"{error} This step runs before the split, so it cannot see columns that are "
                f"learnt from step {self.learnt_at} on."
            ) from None

    def look_around(
        self, step: StepTransformer, source: pd.DataFrame, counts: np.ndarray | None = None
    ) -> dict[str, Any]:
        """The step's hidden columns. Its visible ones join the view, for later steps."""
        if not step.adds_history:
            for name in step.choose(self.frame):
                if name in self.rescaled:
                    raise WorkbenchError(
                        f"Neighbours are read before the split, and step {self.rescaled[name]} "
                        f"changes `{name}` after it. Move this step above that one."
                    )
        history = step.history(self.frame, row_order(source, step.roles, counts))
        self.frame = step.reveal(with_columns(self.frame, history))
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
