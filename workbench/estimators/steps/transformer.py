"""The working half of a step: a scikit-learn transformer over data frames, made of plain data.

An exported script copies these classes by source and a saved model holds their instances, so they
know nothing of the recipe, and their `repr` is the Python that builds them. They follow
scikit-learn's protocol without importing it, which keeps the catalog quick to load.
"""

from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from workbench.base.columns import HIDDEN, KIND_NOUNS, column_kind, is_hidden
from workbench.base.errors import WorkbenchError
from workbench.base.splits import Fold, Scheme, make_folds
from workbench.base.task import Task


@dataclass(frozen=True)
class StepContext:
    """What steps know of the goal. `ignored` columns can be named, but no model sees them."""

    target: str | None = None
    task: Task = Task.REGRESSION
    scheme: Scheme = field(default_factory=Scheme)
    ignored: tuple[str, ...] = ()


class StepError(WorkbenchError):
    """A step cannot run. `position` counts from 1, and `reason` is the message without it."""

    position: int
    reason: str


@dataclass(eq=False, kw_only=True)
class FrameTransformer:
    """scikit-learn's estimator protocol for a dataclass whose fields are its parameters."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def set_params(self, **params: Any) -> Self:
        vars(self).update(replace(self, **params).get_params())
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=[]),
            input_tags=InputTags(allow_nan=True, categorical=True, string=True),
        )


@dataclass(eq=False, kw_only=True)
class Operation(FrameTransformer):
    """One step. A subclass overrides `learn` and `transform`, and declares what it is below."""

    op: ClassVar[str]
    accepts: ClassVar[tuple[str, ...]] = tuple(KIND_NOUNS)  # kinds of column that may be named
    prefers: ClassVar[tuple[str, ...] | None] = None  # kinds taken when none is named, if fewer
    in_place: ClassVar[bool] = False  # it touches its own columns and makes no others
    changes_kind: ClassVar[bool] = False  # of the columns that it rewrites
    takes_target: ClassVar[bool] = False
    adds_history: ClassVar[bool] = False  # its output is made whole before the split

    columns: list[str] | None = None
    context: StepContext = field(default_factory=StepContext, repr=False)
    position: int = field(default=1, repr=False)

    def named(self) -> list[str]:
        """The columns that the recipe spells out."""
        return list(self.columns or ())

    def suits(self, column: pd.Series) -> bool:
        """Whether to take this column when none is named."""
        return column_kind(column) in (self.prefers or self.accepts)

    def offered(self, names: Any) -> list[str]:
        """Those of `names` that count as features."""
        barred = {self.context.target, *self.context.ignored}
        return [name for name in names if name not in barred and not is_hidden(name)]

    def choose(self, X: pd.DataFrame) -> list[str]:
        """The columns of `X` to work on."""
        if self.columns is None:
            return [name for name in self.offered(X) if self.suits(X[name])]
        chosen = [name for name in self.columns if name in X]
        for name in chosen:
            if (kind := column_kind(X[name])) not in self.accepts:
                needed = " or ".join(KIND_NOUNS[each] for each in self.accepts)
                raise WorkbenchError(f"`{name}` holds {KIND_NOUNS[kind]}, and it needs {needed}.")
        return chosen

    def sources(self, kinds: dict[str, str | None]) -> list[str]:
        """The columns that live on in other columns, given each one's kind where it is known."""
        if self.in_place:
            return []
        taken = (None, *(self.prefers or self.accepts))
        return self.named() or [name for name in self.offered(kinds) if kinds[name] in taken]

    def learns(self, X: pd.DataFrame) -> bool:
        """If it does not, it also runs before the split, where filters and lags can see it."""
        return True

    def rescales(self) -> bool:
        """Whether it rewrites its columns on a scale that it learnt."""
        return self.in_place

    def removes(self) -> list[str]:
        """The columns that are known, without fitting, to be gone afterwards."""
        return []

    def looks_around(self) -> bool:
        """Whether a row's output depends on its neighbours, through `history`."""
        return self.adds_history

    def history(self, frame: pd.DataFrame, order: pd.DataFrame) -> dict[str, Any]:
        """The hidden columns that the step needs, worked out on all rows before the split."""
        return {}

    def reveal(self, X: pd.DataFrame) -> pd.DataFrame:
        """The frame with the step's history put to use, which needs no fitting."""
        return X

    def hidden(self, name: str) -> str:
        return f"{HIDDEN}{self.position} {name}"

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.columns_ = self.choose(X)
        self.learn(X, y)
        return self

    def learn(self, X: pd.DataFrame, y: Any) -> None:
        """Check the training rows, and keep what `transform` needs in attributes ending in `_`."""

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        return self.fit(X, y).transform(X)

    def remark(self) -> str:
        """What a person should know about how the fit went, if anything."""
        return ""

    def labels_from(self, y: Any) -> np.ndarray:
        if y is None:
            raise WorkbenchError("It learns from the target, and clustering has none.")
        return np.asarray(y)

    def inner_folds(self, X: pd.DataFrame, y: np.ndarray, folds: int) -> list[Fold]:
        """Folds within the training rows, by the same groups or times as the outer ones."""
        scheme = self.context.scheme
        keys = {
            name: X[HIDDEN + name] if HIDDEN + name in X else X[name]
            for name in (scheme.group, scheme.time)
            if name
        }
        # The first outer fold may hold a single period or group, within which rows are all alike.
        if scheme.time and keys[scheme.time].nunique() < scheme.gap + 2:
            scheme = replace(scheme, time=None)
        if scheme.group and keys[scheme.group].nunique() < 2:
            scheme = replace(scheme, group=None)
        return make_folds(pd.DataFrame(keys, index=X.index), y, scheme, folds)


@dataclass(eq=False, kw_only=True)
class FixedOperation(Operation):
    """A step that treats a row the same whatever the training rows were."""

    def learns(self, X: pd.DataFrame) -> bool:
        return False


@dataclass(eq=False, kw_only=True)
class RowOperation(Operation):
    """A step that drops rows from the population or from a fit, but never when predicting."""

    in_place = True
    takes_target = True

    scope: str = "population"

    def keep(self, frame: pd.DataFrame) -> np.ndarray:
        """True for each row that stays."""
        raise NotImplementedError

    def judges_new_rows(self, frame: pd.DataFrame) -> bool:
        """Whether `keep` means the same on these rows, whose target may be unknown."""
        named = self.named()
        return bool(named) and self.context.target not in named and set(named) <= set(frame)


def placed_operations(operations: list[Operation], context: StepContext) -> list[Operation]:
    """Unfitted copies that know the goal and their own position."""
    return [
        replace(operation, context=context, position=position)
        for position, operation in enumerate(operations, 1)
    ]


def step_failure(operation: Operation, cause: Exception) -> StepError:
    error = StepError(f"Step {operation.position} ({operation.op}) cannot run. {cause}")
    error.position, error.reason = operation.position, str(cause)
    return error
