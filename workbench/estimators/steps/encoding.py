"""Steps that turn categories into numbers."""

import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field, field_validator
from sklearn.preprocessing import OneHotEncoder

from workbench.base.columns import (
    HIDDEN,
    common_levels,
    level_codes,
    level_text,
    require_room,
    with_columns,
)
from workbench.base.errors import WorkbenchError, listed
from workbench.base.step import ColumnStep, Several
from workbench.estimators.codegen import Script
from workbench.estimators.encoders import TargetMeans, class_totals, split_keys
from workbench.estimators.steps.transformer import StepTransformer

OTHER, MISSING = "(other)", "(missing)"


@dataclass(eq=False, repr=False, kw_only=True)
class OneHotColumns(StepTransformer):
    op = "one_hot"
    accepts = ("category", "text", "number")
    prefers = ("category",)

    max_levels: int = 30

    def _fit(self, X: pd.DataFrame, y: Any) -> None:
        self.levels_ = []
        for name in self.columns_:
            found = common_levels(X[name], self.max_levels + 1)
            levels = sorted(found[: self.max_levels], key=natural_order)
            pools = {OTHER: len(found) > len(levels), MISSING: X[name].hasnans}
            self.levels_.append(
                levels + [pool for pool in pools if pools[pool] and pool not in levels]
            )
        require_room(sum(map(len, self.levels_)), len(X), cell_bytes=1)
        self.fit_encoder()

    def fit_encoder(self) -> None:
        codes = [list(range(len(levels))) for levels in self.levels_]
        encoder = OneHotEncoder(
            categories=codes, sparse_output=False, dtype=np.int8, handle_unknown="ignore"
        )
        self.encoder_ = encoder.fit([[0] * len(codes)]) if codes else encoder

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        names, codes = [], []
        for name, levels in zip(self.columns_, self.levels_, strict=True):
            other, missing = (levels.index(p) if p in levels else -2 for p in (OTHER, MISSING))
            found = level_codes(X[name], levels, unseen=other)
            codes.append(np.where(found == -1, missing, found))
            names += [f"{name}={level}" for level in levels]
        flags = np.zeros((len(X), len(names)), np.int8)
        if flags.size:
            flags = self.encoder_.transform(np.column_stack(codes))
        return with_columns(X, added=dict(zip(names, flags.T, strict=True)), removed=self.columns_)

    def source(self, script: Script) -> list[str]:
        levels = script.constant("LEVELS", dict(zip(self.columns_, self.levels_, strict=True)))
        return script.for_each_frame(
            f"for name, levels in {levels}.items():",
            f"    column = {self.labels_source(script, 'rows.pop(name)')}",
            f'    pooled = column.where(column.isin(levels), "{OTHER}")',
            f'    pooled = pooled.mask(column.isna(), "{MISSING}")',
            "    for level in levels:",
            '        rows[f"{name}={level}"] = (pooled == level).astype(float)',
        )


def natural_order(level: str) -> tuple[float, list[Any]]:
    """A sort key that puts numbers by value, and `size 9` before `size 10`."""
    is_number = re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", level)
    parts = re.split(r"([0-9]{1,18})", level)
    return (
        float(level) if is_number else np.inf,
        [int(part) if index % 2 else part for index, part in enumerate(parts)],
    )


class OneHot(ColumnStep):
    transformer = OneHotColumns
    title = "One-hot encode"
    family = "Processing"
    does = "Replaces a category with a 0/1 column for each level."
    hurts = "there are many levels: each gets few rows. Try target encoding there."

    op: Literal["one_hot"] = "one_hot"
    max_levels: int = Field(30, ge=1, le=5_000, description="Rarer levels share one column.")


@dataclass(eq=False, repr=False, kw_only=True)
class OrdinalColumns(StepTransformer):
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

    def _fit(self, X: pd.DataFrame, y: Any) -> None:
        self.levels_ = []
        for name in self.columns_:
            found = common_levels(X[name])
            self.levels_.append(self.order or sorted(found, key=natural_order))
            known = set(self.levels_[-1])
            if unlisted := [level for level in found if level not in known]:
                raise WorkbenchError(f"`order` leaves out {listed(unlisted)}, found in `{name}`.")

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        changed = {}
        for name, levels in zip(self.columns_, self.levels_, strict=True):
            codes = level_codes(X[name], levels)  # pandas' own lookup, on the distinct levels
            changed[name] = np.where(codes < 0, np.nan, codes)
        return with_columns(X, changed)

    def source(self, script: Script) -> list[str]:
        order = script.constant("ORDER", dict(zip(self.columns_, self.levels_, strict=True)))
        column = self.labels_source(script, "rows[name]")
        return script.for_each_frame(
            f"for name, levels in {order}.items():",
            f"    rows[name] = {column}.map({{level: k for k, level in enumerate(levels)}})",
            "    rows[name] = rows[name].astype(float)",
        )


class Ordinal(ColumnStep):
    transformer = OrdinalColumns
    title = "Ordinal encode"
    family = "Processing"
    does = "Numbers the levels 0, 1, 2… in your order. An unseen level becomes missing."
    hurts = "the levels have no order: a linear model takes the numbers at face value."

    op: Literal["ordinal"] = "ordinal"
    order: Several[str] | None = Field(
        None, min_length=1, description="Lowest first: low, medium, high. Left out: alphabetical."
    )

    @field_validator("order", mode="before", json_schema_input_type=list[str | float] | None)
    @classmethod
    def _levels_as_text(cls, order: Any) -> Any:
        if not isinstance(order, list | tuple):
            return order
        levels = [level_text(each) if isinstance(each, int | float) else each for each in order]
        if len(set(map(str, levels))) < len(levels):
            raise ValueError("`order` names a level twice.")
        return levels


@dataclass(eq=False, repr=False, kw_only=True)
class TargetMeanColumns(StepTransformer):
    op = "target_encode"
    accepts = ("category", "text", "number")
    prefers = ("category",)

    smoothing: float = 10.0

    def _transform_training(self, X: pd.DataFrame, y: Any) -> pd.DataFrame:
        """Cross-fitted: a training row is encoded from other rows' targets, never its own."""
        y, scheme = self.labels_from(y), self.roles.scheme
        classes = np.unique(y).tolist() if self.roles.task.has_classes else []
        self.suffixes_ = [f" {code}" for code in classes] if len(classes) > 2 else [""]
        require_room(len(self.columns_) * len(self.suffixes_), len(X))
        self.encoder_ = TargetMeans(
            smooth=self.smoothing,
            classes=len(classes),
            scheme=scheme,
            class_totals=class_totals(X, y),
        )
        if not self.columns_:
            return X
        levels = pd.concat([X[self.columns_], split_keys(X, scheme).add_prefix(HIDDEN)], axis=1)
        return self._replaced(X, self.encoder_.fit_transform(levels, y))

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self._replaced(X, self.encoder_.transform(X)) if self.columns_ else X

    def _outputs(self) -> list[str]:
        return [f"{name} target mean{end}" for name in self.columns_ for end in self.suffixes_]

    def _replaced(self, X: pd.DataFrame, means: np.ndarray) -> pd.DataFrame:
        added = dict(zip(self._outputs(), means.T, strict=True))
        return with_columns(X, added=added, removed=self.columns_)

    def source(self, script: Script) -> list[str]:
        if not self.columns_:
            return []
        names, outputs = script(self.columns_), script(self._outputs())
        levels = f"rows[name] = {self.labels_source(script, 'rows[name]')}.fillna('')"
        return [
            *script.for_each_column(self.columns_, levels),
            f"encoder = {script(self.encoder_)}",
            f"train[{outputs}] = encoder.fit_transform(train[{names}], y)",
            f"new[{outputs}] = encoder.transform(new[{names}])",
            *script.replace_frames(f"rows.drop(columns={names})"),
        ]


class TargetEncode(ColumnStep):
    transformer = TargetMeanColumns
    title = "Target encode"
    family = "Processing"
    does = "Replaces each level with its mean target, taken from other rows than the one encoded."
    hurts = "levels have only a row or two each, or matter only together with another column."

    op: Literal["target_encode"] = "target_encode"
    smoothing: float = Field(
        10, ge=0, description="A level with this many rows is drawn halfway to the overall mean."
    )
