"""The recipe's steps as one estimator, refitted in every fold."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from workbench.base.columns import HIDDEN, as_kind, column_kind, is_hidden, with_columns
from workbench.base.errors import WorkbenchError, require_columns
from workbench.estimators.steps.transformer import (
    FrameTransformer,
    Operation,
    RowOperation,
    StepContext,
    placed_operations,
    step_failure,
)


@dataclass(eq=False, kw_only=True)
class Features(FrameTransformer):
    """Fits the operations in order. Its output holds neither hidden nor ignored columns."""

    operations: list[Operation] = field(default_factory=list)
    context: StepContext = field(default_factory=StepContext)

    def fit_rows(self, X: pd.DataFrame, y: Any = None) -> tuple[pd.DataFrame, np.ndarray]:
        """The training rows transformed, and the positions in `X` of those that were kept."""
        frame, kept = X, np.arange(len(X))
        for stage in self.stages(X, y):
            frame, kept = stage
        self.names_ = self.visible(frame)
        if not self.names_:
            raise WorkbenchError("No column is left to learn from.")
        return frame[self.names_], kept

    def stages(self, X: pd.DataFrame, y: Any) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
        """Fit one operation at a time, yielding the frame and the kept positions after each."""
        self.kinds_ = {name: column_kind(X[name]) for name in X if not is_hidden(name)}
        self.fitted_ = placed_operations(self.operations, self.context)
        self.required_ = columns_in_use(dict(self.kinds_), self.fitted_, self.context)
        keys = (self.context.scheme.group, self.context.scheme.time)
        frame = with_columns(X, {HIDDEN + name: X[name] for name in keys if name and name in X})
        kept = np.arange(len(X))
        labels = None if y is None else np.asarray(y)
        gone: dict[str, int] = {}
        for operation in self.fitted_:
            before = frame.columns
            try:
                if not isinstance(operation, RowOperation):
                    if not operation.adds_history:  # those were checked before the split
                        require_named(operation, frame, gone)
                    frame = operation.fit_transform(frame, labels)
                elif operation.scope == "training":
                    require_named(operation, frame, gone)
                    stays = rows_kept(operation, self._with_target(frame, labels))
                    frame, kept = frame[stays], kept[stays]
                    labels = None if labels is None else labels[stays]
            except WorkbenchError as error:
                raise step_failure(operation, error) from None
            gone |= dict.fromkeys(before.difference(frame.columns), operation.position)
            yield frame, kept

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.fit_rows(X, y)
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """One row for each row of `X`, which needs only the columns that are in use."""
        require_columns(self.required_, X.columns, "the rows to predict")
        given = dict(X.items())
        empty = pd.Series(np.nan, index=X.index)
        columns = {
            name: as_kind(given.get(name, empty), kind) for name, kind in self.kinds_.items()
        }
        columns |= {name: column for name, column in given.items() if is_hidden(str(name))}
        frame = pd.DataFrame(columns, index=X.index, copy=False)
        for operation in self.fitted_:
            try:
                frame = operation.transform(frame)
            except WorkbenchError as error:
                raise step_failure(operation, error) from None
        return frame[self.names_]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.asarray(self.names_, dtype=object)

    def visible(self, frame: pd.DataFrame) -> list[str]:
        """The columns of an intermediate frame that a model would see."""
        return Operation(context=self.context).offered(frame)

    def _with_target(self, frame: pd.DataFrame, labels: np.ndarray | None) -> pd.DataFrame:
        target = self.context.target
        if target is None or labels is None:
            return frame
        return with_columns(frame, {target: frame.get(HIDDEN + target, labels)})


def require_named(operation: Operation, frame: pd.DataFrame, gone: dict[str, int]) -> None:
    """Refuse a step that names the target as a feature, or a column that is not there."""
    target = operation.context.target
    names = operation.named()
    if target in names and not operation.takes_target:
        raise WorkbenchError(
            f"`{target}` is the target. It is unknown when predicting, so it is not a feature."
        )
    for name in names:
        if name in gone and name not in frame:
            raise WorkbenchError(f"`{name}` is gone: step {gone[name]} removed it.")
    present = [name for name in frame if not is_hidden(name)]
    require_columns(names, [*present, target] if target else present, "the table at this step")


def rows_kept(operation: RowOperation, frame: pd.DataFrame) -> np.ndarray:
    stays = operation.keep(frame)
    if len(frame) and not stays.any():
        raise WorkbenchError(
            f"It leaves none of the {len(frame):,} rows. {operation.remark()}".strip()
        )
    return stays


def columns_in_use(
    kinds: dict[str, str | None], operations: Iterable[Operation], context: StepContext
) -> list[str]:
    """Those of the columns that reach a model, as themselves or through another column."""
    present, used = dict(kinds), set()
    for operation in operations:
        used |= present.keys() & operation.sources(present)
        for name in operation.removes():
            present.pop(name, None)
        if operation.rescales() and operation.changes_kind:
            present |= dict.fromkeys(present.keys() & (operation.named() or present))
    used |= set(Operation(context=context).offered(present))
    return [name for name in kinds if name in used]
