"""The recipe's steps as a Pipeline, refitted in every fold."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from workbench.base.columns import HIDDEN, as_kind, column_kind, dtype_kind, is_hidden, with_columns
from workbench.base.errors import WorkbenchError, require_columns
from workbench.base.step import Step
from workbench.base.step_context import StepContext
from workbench.base.weights import as_rates
from workbench.estimators.frames import FrameTransformer
from workbench.estimators.importance import idle_summaries
from workbench.estimators.steps.transformer import RowSelector, StepTransformer, step_failure


@dataclass(eq=False, repr=False)
class ColumnTypes(FrameTransformer):
    """Gives columns the kinds that they had in training, and with `fill` adds absent ones empty.

    It also copies the group, the time, the weight and the exposure to hidden columns, where no
    step can change them. And it drops the summaries of related tables that do not beat the probes.
    """

    context: StepContext | None = None
    fill: bool = True

    def fit_transform(self, X: Any, y: Any = None) -> pd.DataFrame:
        X = self._frame(X, reset=True)
        if self.roles.summaries and self.roles.task.supervised and y is not None:
            self.dropped_ = idle_summaries(X, np.asarray(y), self.roles)
        names = (name for name in X if not is_hidden(name) and name not in self.dropped)
        self.kinds_ = {name: column_kind(X[name]) for name in names}
        return self.transform(X)

    @property
    def dropped(self) -> list[str]:
        return getattr(self, "dropped_", [])

    def transform(self, X: Any) -> pd.DataFrame:
        X = self._frame(X, reset=False)
        X = X.drop(columns=self.dropped, errors="ignore") if self.dropped else X
        given = {name: dtype_kind(dtype) for name, dtype in zip(X, X.dtypes, strict=True)}
        keys = [name for name in (self.roles.scheme.group, self.roles.scheme.time) if name]
        keys += self.roles.amounts
        changed = {
            name: as_kind(X[name] if name in given else pd.Series(np.nan, X.index), kind)
            for name, kind in self.kinds_.items()
            if given.get(name, None if self.fill else kind) != kind
        }
        changed |= {HIDDEN + name: X.get(name, np.nan) for name in keys if HIDDEN + name not in X}
        return with_columns(X, changed) if changed else X


class StepPipeline(Pipeline):
    """`ColumnTypes`, the steps, and perhaps a model. A step may leave rows out of the fit.

    The frames that pass through it keep their hidden and ignored columns; see `visible`.
    """

    @property
    def context(self) -> StepContext:
        context: StepContext = self[0].roles
        return context

    @property
    def transformers(self) -> list[StepTransformer]:
        return [step for _, step in self.steps if isinstance(step, StepTransformer)]

    def with_model(self, model: Any) -> "StepPipeline":
        return StepPipeline([*self.steps, ("model", model)])

    def visible(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The columns that a model sees."""
        return frame[self.context.features(frame)]

    def read(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Those, and the exposure that its prediction is multiplied by."""
        exposure = [HIDDEN + name for name in [self.context.exposure] if name]
        return frame[[*self.context.features(frame), *exposure]]

    def fit(self, X: Any, y: Any = None) -> Self:
        frame, kept = self.fit_rows(X, y)
        if "model" in self.named_steps:
            rates, weights = as_rates(frame, np.asarray(y)[kept], self.context)
            self[-1].fit(frame, rates, **({} if weights is None else {"sample_weight": weights}))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> pd.DataFrame:
        return self.fit_rows(X, y)[0]

    def fit_rows(self, X: pd.DataFrame, y: Any = None) -> tuple[pd.DataFrame, np.ndarray]:
        """The training rows after the steps, and the positions in `X` of those that were kept."""
        (last,) = deque(self.stages(X, y), maxlen=1)
        if not self.context.features(last[0]):
            raise WorkbenchError("No column is left to learn from.")
        return last

    def stages(self, X: pd.DataFrame, y: Any) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
        """Fit one step at a time. Yields the frame and the kept positions, first and after each."""
        frame, kept = self[0].fit_transform(X, y), np.arange(len(X))
        gone: dict[str, int] = {}
        yield frame, kept
        for step in self.transformers:
            before, labels = frame.columns, None if y is None else np.asarray(y)[kept]
            try:
                if not isinstance(step, RowSelector):
                    if not step.adds_history:  # those were checked before the split
                        require_named(step, frame, gone)
                    frame = step.fit_transform(frame, labels)
                elif step.scope == "training":
                    require_named(step, frame, gone)
                    stays = rows_kept(step, self._with_target(frame, labels))
                    frame, kept = frame[stays], kept[stays]
                else:
                    step.select(frame)  # its rows were gone before the split
            except WorkbenchError as error:
                raise step_failure(step, error) from None
            gone |= dict.fromkeys(before.difference(frame.columns), step.position)
            yield frame, kept

    def transform_fitted_rows(self, X: pd.DataFrame, y: Any) -> tuple[pd.DataFrame, np.ndarray]:
        """More training rows after the fitted steps, and a mask of those that a fit would keep."""
        frame, kept = self[0].transform(X), np.ones(len(X), bool)
        for step in self.transformers:
            if isinstance(step, RowSelector) and step.scope == "training":
                kept &= step.keep(self._with_target(frame, y))
            frame = step.transform(frame)
        return frame, kept

    def _with_target(self, frame: pd.DataFrame, labels: np.ndarray | None) -> pd.DataFrame:
        target = self.context.target
        if target is None or labels is None:
            return frame
        return with_columns(frame, {target: frame.get(HIDDEN + target, labels)})


def transformers_of(steps: Sequence[Step], context: StepContext) -> list[StepTransformer]:
    """Unfitted, knowing the goal and their own position, and kept off unavailable columns.

    Those can still be cleaned and derived from, since a filter may read them.
    """
    unmade = set(context.unavailable) - set(context.ignored)
    transformers = []
    for position, step in enumerate(steps, 1):
        whole = step.build(context=context, position=position)
        transformers.append(whole.without(context.unavailable if whole.spreads() else unmade))
        if transformers[-1] is not whole and (derived := getattr(whole, "name", None)):
            unmade.add(derived)
    return transformers


def pipeline_of(transformers: Sequence[StepTransformer], context: StepContext) -> StepPipeline:
    named = [(f"{each.op}_{each.position}", each) for each in transformers]
    return StepPipeline([("columns", ColumnTypes(context, fill=bool(named))), *named])


def build_steps(steps: Sequence[Step], context: StepContext) -> StepPipeline:
    return pipeline_of(transformers_of(steps, context), context)


def require_named(step: StepTransformer, frame: pd.DataFrame, gone: dict[str, int]) -> None:
    """Refuse a step that names the target as a feature, or a column that is not there."""
    target, names = step.roles.target, step.named()
    if target in names and not step.takes_target:
        raise WorkbenchError(
            f"`{target}` is the target. It is unknown when predicting, so it is not a feature."
        )
    for name in names:
        if name in gone and name not in frame:
            raise WorkbenchError(f"`{name}` is gone: step {gone[name]} removed it.")
    present = [name for name in frame if not is_hidden(name)]
    require_columns(names, [*present, target] if target else present, "the table at this step")


def rows_kept(step: RowSelector, frame: pd.DataFrame) -> np.ndarray:
    stays: np.ndarray = step.fit(frame).keep(frame)
    if len(frame) and not stays.any():
        raise WorkbenchError(f"It leaves none of the {len(frame):,} rows. {step.remark()}".strip())
    return stays


def needs_history(steps: Sequence[Step]) -> bool:
    """Whether a row's prediction depends on the rows around it."""
    return any(step.build().looks_around() for step in steps)


def required_columns(
    columns: Iterable[str] | pd.DataFrame, steps: Sequence[Step], context: StepContext
) -> list[str]:
    """The source columns that reach a model, as themselves or through another column, and so
    must be in a new file. The target is one only if it is lagged.

    Given the frame and not just its names, it also knows which columns a step passes over.
    """
    frame = columns if isinstance(columns, pd.DataFrame) else None
    kinds = {
        name: None if frame is None else column_kind(frame[name])
        for name in columns
        if not is_hidden(name)
    }
    present, used, transformers = dict(kinds), set(), transformers_of(steps, context)
    for step in transformers:
        used |= present.keys() & step.sources(present)
        for name in step.removes():
            present.pop(name, None)
        if step.rescales() and step.changes_kind:
            present |= dict.fromkeys(present.keys() & (step.named() or present))
    used |= set(context.features(present))
    used = used - set(context.unavailable) | {context.exposure}
    if any(step.looks_around() for step in transformers):
        used |= set(filter(None, (context.scheme.group, context.scheme.time)))
    names, target = [name for name in kinds if name in used], context.target
    if target and target not in kinds and any(target in each.sources({}) for each in transformers):
        names.append(target)
    return names
