"""The working half of a step: a scikit-learn transformer from a frame to a frame."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from workbench.base.columns import HIDDEN, KIND_NOUNS, column_kind, level_text
from workbench.base.errors import WorkbenchError, listed
from workbench.base.step_context import StepContext
from workbench.estimators.codegen import Script
from workbench.estimators.frames import FrameTransformer

NUMBERED = re.compile(r"(.*) \(\d+\)", re.S)


class StepError(WorkbenchError):
    """A step cannot run. `position` counts from 1, and `reason` is the message without it."""

    position: int
    reason: str


@dataclass(eq=False, repr=False, kw_only=True)
class StepTransformer(FrameTransformer):
    """One step. A subclass has `_fit`, `_transform` and `source`, and declares what it is below."""

    op: ClassVar[str]
    accepts: ClassVar[tuple[str, ...]] = tuple(KIND_NOUNS)  # kinds of column that may be named
    prefers: ClassVar[tuple[str, ...] | None] = None  # kinds taken when none is named, if fewer
    in_place: ClassVar[bool] = False  # it touches its own columns and makes no others
    changes_kind: ClassVar[bool] = False  # of the columns that it rewrites
    takes_target: ClassVar[bool] = False
    adds_history: ClassVar[bool] = False  # its output is made whole before the split
    fewest_columns: ClassVar[int] = 1

    columns: list[str] | None = None
    context: StepContext | None = None
    position: int = 1

    def named(self) -> list[str]:
        """The columns that the recipe spells out."""
        return list(self.columns or ())

    def without(self, barred: Collection[str]) -> "StepTransformer":
        """This step on those of its columns that are not `barred`; `Skipped`, if too few remain."""
        lost = [name for name in self.named() if name in barred]
        rest = [name for name in self.columns or () if name not in barred]
        if not lost:
            return self
        if len(rest) < self.fewest_columns:
            return Skipped(unavailable=lost, context=self.context, position=self.position)
        return replace(self, columns=rest)

    def spreads(self) -> bool:
        """Whether what it reads could reach a model through a column that the model does see."""
        return True

    def makes_target(self) -> bool:
        return False

    def suits(self, column: pd.Series) -> bool:
        """Whether to take this column when none is named."""
        return column_kind(column) in (self.prefers or self.accepts)

    def choose(self, X: pd.DataFrame) -> list[str]:
        """The columns of `X` to work on."""
        if self.columns is None:
            return [name for name in self.roles.features(X) if self.suits(X[name])]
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
        return self.named() or [name for name in self.roles.features(kinds) if kinds[name] in taken]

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

    def carried(self, name: str) -> str:
        """What a script calls that hidden column."""
        return f"{name} (step {self.position})"

    def fit_transform(self, X: Any, y: Any = None) -> pd.DataFrame:
        X = self.select(X)
        self._fit(X, y)
        return self._noted(X, self._transform_training(X, y))

    def apply(self, X: pd.DataFrame) -> pd.DataFrame:
        """For a step that learns nothing: transform, without the checks that fitting makes."""
        return self._noted(X, self._transform(self.select(X)))

    def _noted(self, X: pd.DataFrame, frame: pd.DataFrame) -> pd.DataFrame:
        """Note the new columns that got a number, since their name was taken."""
        numbered = (NUMBERED.fullmatch(name) for name in frame if name not in X)
        self.numbered_ = {found[1]: found[0] for found in numbered if found and found[1] in X}
        return frame

    def select(self, X: Any) -> pd.DataFrame:
        """Settle which columns to work on."""
        X = self._frame(X, reset=True)
        self.columns_ = self.choose(X)
        read = [*self.columns_, *self.named()]
        self.kinds_ = {name: column_kind(X[name]) for name in read if name in X}
        return X

    def transform(self, X: Any) -> pd.DataFrame:
        return self._transform(self._frame(X, reset=False))

    def _fit(self, X: pd.DataFrame, y: Any) -> None:
        """Check the training rows, and keep what `_transform` needs in attributes ending in `_`."""

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X

    def _transform_training(self, X: pd.DataFrame, y: Any) -> pd.DataFrame:
        return self._transform(X)

    def source(self, script: Script) -> list[str]:
        """The fitted step as lines of pandas and scikit-learn. `y` is the target of `train`."""
        raise WorkbenchError(f"A script cannot hold the step `{self.op}`, which has no `source`.")

    def history_source(self, script: Script) -> list[str]:
        """For a step that looks around: lines that do what `history` and `reveal` do."""
        raise NotImplementedError

    def of_kind(self, *kinds: str) -> list[str]:
        return [name for name in self.columns_ if self.kinds_[name] in kinds]

    def labels_source(self, script: Script, column: str) -> str:
        """The code for one of its columns, with numbers spelt as levels."""
        if not self.of_kind("number"):
            return column
        return f'{column}.map({script(level_text)}, na_action="ignore").astype("str")'

    def remark(self) -> str:
        """What a person should know about how the fit went, if anything."""
        return ""

    def labels_from(self, y: Any) -> np.ndarray:
        if y is None:
            raise WorkbenchError("It learns from the target, and clustering has none.")
        return np.asarray(y)


class StatelessTransformer(StepTransformer):
    """A step that treats a row the same whatever the training rows were."""

    def learns(self, X: pd.DataFrame) -> bool:
        return False

    def spreads(self) -> bool:
        return not self.in_place


@dataclass(eq=False, repr=False, kw_only=True)
class Skipped(StatelessTransformer):
    """Stands in for a step whose columns are not known when a prediction is made."""

    op = "skipped"
    in_place = True

    unavailable: Collection[str] = ()

    def choose(self, X: pd.DataFrame) -> list[str]:
        return []

    def source(self, script: Script) -> list[str]:
        return []

    def remark(self) -> str:
        return f"Skipped: Goal has {listed(self.unavailable)} as not known when predicting."


@dataclass(eq=False, repr=False, kw_only=True)
class RowSelector(StepTransformer):
    """A step that drops rows from the population or from a fit, but never when predicting."""

    in_place = True
    takes_target = True

    scope: str = "population"

    def spreads(self) -> bool:
        return False

    def keep(self, frame: pd.DataFrame) -> np.ndarray:
        """True for each row that stays."""
        raise NotImplementedError

    def condition(self, script: Script) -> str:
        """`keep` as pandas code over `rows`."""
        raise NotImplementedError

    def source(self, script: Script) -> list[str]:
        return [
            "rows = train",
            f"keep = {self.condition(script)}",
            "train, y = train[keep], y[keep]",
        ]

    def judges_new_rows(self, frame: pd.DataFrame) -> bool:
        """Whether `keep` means the same on these rows, whose target may be unknown."""
        named = self.named()
        return bool(named) and self.roles.target not in named and set(named) <= set(frame)


def step_failure(step: StepTransformer, cause: Exception) -> StepError:
    error = StepError(f"Step {step.position} ({step.op}) cannot run. {cause}")
    error.position, error.reason = step.position, str(cause)
    return error


def ordered_source(script: Script) -> list[str]:
    """A line that makes `ordered`: the rows that count as neighbours, by time within each group."""
    rows = f"rows[rows[{script(script.counted)}]]" if script.counted else "rows"
    if time := script.time and script(script.time):
        rows += f'.dropna(subset={time}).sort_values({time}, kind="stable")'
    return [f"ordered = {rows}" + (f".groupby({script(script.group)})" if script.group else "")]
