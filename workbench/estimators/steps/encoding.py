"""Steps that turn categories into numbers."""

import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from workbench.base.columns import (
    common_levels,
    level_codes,
    level_text,
    require_room,
    with_columns,
)
from workbench.base.errors import WorkbenchError, listed
from workbench.base.step import ColumnStep, Several
from workbench.estimators.steps.transformer import Operation

TARGET_ENCODING_FOLDS = 5


@dataclass(eq=False, kw_only=True)
class OneHotCoder(Operation):
    op = "one_hot"
    accepts = ("category", "text", "number")
    prefers = ("category",)

    max_levels: int = 30

    def learn(self, X: pd.DataFrame, y: Any) -> None:
        self.levels_, self.outputs_ = [], []
        for name in self.columns_:
            found = common_levels(X[name], self.max_levels + 1)
            levels = sorted(found[: self.max_levels], key=natural_order)
            outputs = dict(enumerate(levels))
            if len(found) > len(levels):
                outputs[len(levels)] = "(other)"
            if X[name].hasnans:
                outputs[-1] = "(missing)"
            self.levels_.append(levels)
            self.outputs_.append([[code, f"{name}={text}"] for code, text in outputs.items()])
        require_room(sum(map(len, self.outputs_)), len(X), cell_bytes=1)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        added: dict[Any, np.ndarray] = {}
        for name, levels, outputs in zip(self.columns_, self.levels_, self.outputs_, strict=True):
            codes = level_codes(X[name], levels, unseen=len(levels))
            added |= {output: (codes == code).astype(np.int8) for code, output in outputs}
        return with_columns(X, added=added, removed=self.columns_)


def natural_order(level: str) -> tuple[float, list[Any]]:
    """A sort key that puts numbers by value, and `size 9` before `size 10`."""
    is_number = re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", level)
    parts = re.split(r"([0-9]{1,18})", level)
    return (
        float(level) if is_number else np.inf,
        [int(part) if index % 2 else part for index, part in enumerate(parts)],
    )


class OneHot(ColumnStep):
    worker = OneHotCoder
    title = "One-hot encode"
    family = "Processing"
    does = "Replaces a category with a 0/1 column for each level."
    hurts = "there are many levels: each gets few rows. Try target encoding there."

    op: Literal["one_hot"] = "one_hot"
    max_levels: int = Field(30, ge=1, le=5_000, description="Rarer levels share one column.")


@dataclass(eq=False, kw_only=True)
class OrdinalCoder(Operation):
    op = "ordinal"
    changes_kind = True
    accepts = ("category", "text", "number")
    prefers = ("category",)
    in_place = True

    order: list[str] | None = None

    def suits(self, column: pd.Series) -> bool:
        if not super().suits(column):
            return False
        return not self.order or set(common_levels(column)) <= set(self.order)

    def learn(self, X: pd.DataFrame, y: Any) -> None:
        self.levels_ = []
        for name in self.columns_:
            found = common_levels(X[name])
            self.levels_.append(self.order or sorted(found, key=natural_order))
            known = set(self.levels_[-1])
            if unlisted := [level for level in found if level not in known]:
                raise WorkbenchError(f"`order` leaves out {listed(unlisted)}, found in `{name}`.")

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        changed = {}
        for name, levels in zip(self.columns_, self.levels_, strict=True):
            codes = level_codes(X[name], levels)
            changed[name] = np.where(codes < 0, np.nan, codes)
        return with_columns(X, changed)


class Ordinal(ColumnStep):
    worker = OrdinalCoder
    title = "Ordinal encode"
    family = "Processing"
    does = "Numbers the levels 0, 1, 2… in your order. An unseen level becomes missing."
    hurts = "the levels have no order: a linear model takes the numbers at face value."

    op: Literal["ordinal"] = "ordinal"
    order: Several[str] | None = Field(
        None, min_length=1, description="Lowest first: low, medium, high. Left out: alphabetical."
    )

    @field_validator("order", mode="before")
    @classmethod
    def _levels_as_text(cls, order: Any) -> Any:
        if not isinstance(order, list | tuple):
            return order
        levels = [level_text(each) if isinstance(each, int | float) else each for each in order]
        if len(set(map(str, levels))) < len(levels):
            raise ValueError("`order` names a level twice.")
        return levels


@dataclass(eq=False, kw_only=True)
class TargetCoder(Operation):
    op = "target_encode"
    accepts = ("category", "text", "number")
    prefers = ("category",)

    smoothing: float = 10.0

    def outcomes(self, y: np.ndarray) -> np.ndarray:
        """What is averaged, a column each: the target, or whether it is each of the classes."""
        return y[:, None] == self.classes_ if len(self.classes_) else y[:, None].astype(float)

    def learn(self, X: pd.DataFrame, y: Any) -> None:
        y = self.labels_from(y)
        self.classes_ = np.zeros(0, dtype=int)
        if self.context.task.has_classes:
            self.classes_ = np.arange(int(y.max()) + 1) if y.max() > 1 else np.ones(1, dtype=int)
        require_room(len(self.columns_) * max(len(self.classes_), 1), len(X))
        self.levels_ = [common_levels(X[name]) for name in self.columns_]
        outcomes = self.outcomes(y)
        self.means_ = [
            self.level_means(self.codes(X, index), outcomes, len(levels))
            for index, levels in enumerate(self.levels_)
        ]

    def codes(self, X: pd.DataFrame, index: int) -> np.ndarray:
        """0 for missing, which is a level of its own; the last code for an unseen level."""
        levels = self.levels_[index]
        return level_codes(X[self.columns_[index]], levels, unseen=len(levels)) + 1

    def level_means(self, codes: np.ndarray, outcomes: np.ndarray, levels: int) -> np.ndarray:
        """Each level's mean outcome, drawn towards the overall mean the fewer rows it has."""
        overall = outcomes.mean(axis=0)
        rows = np.bincount(codes, minlength=levels + 2)[:, None]
        sums = np.column_stack([np.bincount(codes, each, levels + 2) for each in outcomes.T])
        return overall + (sums - rows * overall) / np.maximum(rows + self.smoothing, 1)

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        """Cross-fitted: a training row is encoded from other rows' targets, never its own."""
        self.fit(X, y)
        outcomes = self.outcomes(np.asarray(y))
        folds = self.inner_folds(X, y, TARGET_ENCODING_FOLDS) if self.columns_ else []
        encoded = []
        for index, levels in enumerate(self.levels_):
            codes = self.codes(X, index)
            # The earliest period has no past, and gets what an unseen level would.
            values = np.tile(outcomes[folds[0][0]].mean(axis=0), (len(X), 1))
            for train, scored in folds:
                means = self.level_means(codes[train], outcomes[train], len(levels))
                values[scored] = means[codes[scored]]
            encoded.append(values)
        return self.replaced(X, encoded)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self.replaced(X, [means[self.codes(X, i)] for i, means in enumerate(self.means_)])

    def replaced(self, X: pd.DataFrame, encoded: list[np.ndarray]) -> pd.DataFrame:
        suffixes = [f" {code}" for code in self.classes_] if len(self.classes_) > 1 else [""]
        added = {
            f"{name} target mean{suffix}": column
            for name, values in zip(self.columns_, encoded, strict=True)
            for suffix, column in zip(suffixes, values.T, strict=True)
        }
        return with_columns(X, added=added, removed=self.columns_)


class TargetEncode(ColumnStep):
    worker = TargetCoder
    title = "Target encode"
    family = "Processing"
    does = "Replaces each level with its mean target, taken from other rows than the one encoded."
    hurts = "levels have only a row or two each, or matter only together with another column."

    op: Literal["target_encode"] = "target_encode"
    smoothing: float = Field(
        10, ge=0, description="A level with this many rows is drawn halfway to the overall mean."
    )
