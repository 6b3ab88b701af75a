"""Steps that drop rows."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from workbench.base.columns import column_kind
from workbench.base.errors import nearest
from workbench.base.step import ColumnStep, Step
from workbench.estimators.codegen import Script
from workbench.estimators.expressions.evaluation import evaluate_condition, parse
from workbench.estimators.expressions.pandas_source import PandasWriter
from workbench.estimators.expressions.syntax import columns_named, expression_nodes
from workbench.estimators.steps.transformer import RowSelector

Scope = Annotated[
    Literal["population", "training"],
    Field(description="population: gone before the split. training: still scored, never fitted."),
]


@dataclass(eq=False, repr=False, kw_only=True)
class RowFilter(RowSelector):
    op = "filter_rows"

    where: str = "true"

    def named(self) -> list[str]:
        return columns_named(parse(self.where))

    def keep(self, frame: pd.DataFrame) -> np.ndarray:
        self.misspelt_ = misspelt_level(self.where, frame)
        return evaluate_condition(parse(self.where), frame)

    def remark(self) -> str:
        return getattr(self, "misspelt_", "")

    def condition(self, script: Script) -> str:
        return PandasWriter(script, self.kinds_).condition(parse(self.where))


def misspelt_level(where: str, frame: pd.DataFrame) -> str:
    """A sentence on the first text that is tested against a category which never has it."""
    for node in expression_nodes(parse(where)):
        if node[0] not in ("chain", "in") or node[1][0] != "column":
            continue
        column = frame[node[1][1]]
        options = node[2] if node[0] == "in" else [b for a, b in node[2] if a in ("==", "!=")]
        for option in options if column_kind(column) == "category" else ():
            if option[0] == "text" and option[1] not in column.cat.categories:
                hint = nearest(option[1], column.cat.categories[:1000])
                return f"`{column.name}` is never '{option[1]}'. {hint}"
    return ""


class FilterRows(Step):
    transformer = RowFilter
    title = "Filter rows"
    family = "Rows"
    does = "Keeps the rows that meet a condition."
    hurts = "the model will meet such rows anyway: its score says nothing about them."

    op: Literal["filter_rows"] = "filter_rows"
    where: str = Field(title="Keep where", description="Such as Age >= 18 and City != 'Oslo'.")
    scope: Scope = "population"

    @field_validator("where")
    @classmethod
    def _parses(cls, where: str) -> str:
        parse(where)
        return where

    def summary(self) -> str:
        return self.where


class DuplicateDropper(RowSelector):
    op = "drop_duplicates"

    def choose(self, X: pd.DataFrame) -> list[str]:
        also = filter(None, (self.roles.target, self.roles.scheme.group))
        return self.columns or [*self.roles.features(X), *(name for name in also if name in X)]

    def keep(self, frame: pd.DataFrame) -> np.ndarray:
        names = self.choose(frame)
        return ~frame.duplicated(names).to_numpy() if names else np.ones(len(frame), dtype=bool)

    def judges_new_rows(self, frame: pd.DataFrame) -> bool:
        return False  # a repeated row is predicted like its twin, so it needs the same history

    def condition(self, script: Script) -> str:
        return f"~rows.duplicated({script(self.columns_)})"


class DropDuplicates(ColumnStep):
    transformer = DuplicateDropper
    title = "Drop duplicates"
    family = "Rows"
    does = "Keeps the first of the rows that agree in these columns (or in all but ids)."
    hurts = "equal rows are separate events: dropping them changes how common each case looks."

    op: Literal["drop_duplicates"] = "drop_duplicates"
    scope: Scope = "population"


@dataclass(eq=False, repr=False, kw_only=True)
class IncompleteRowDropper(RowSelector):
    op = "drop_missing"

    scope: str = "training"

    def keep(self, frame: pd.DataFrame) -> np.ndarray:
        return frame[self.choose(frame)].notna().all(axis=1).to_numpy()

    def condition(self, script: Script) -> str:
        return f"rows[{script(self.columns_)}].notna().all(axis=1)"


class DropMissing(ColumnStep):
    transformer = IncompleteRowDropper
    title = "Drop incomplete rows"
    family = "Missing"
    does = "Leaves out the rows that have a missing value in these columns."
    hurts = "they are common or not random: the rows that remain are a biased sample."

    op: Literal["drop_missing"] = "drop_missing"
    scope: Scope = "training"
