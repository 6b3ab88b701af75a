"""Steps that drop rows."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from workbench.base.columns import column_kind
from workbench.base.errors import nearest
from workbench.base.step import ColumnStep, Step
from workbench.estimators.expressions.evaluation import evaluate_condition, parse
from workbench.estimators.expressions.syntax import columns_named, expression_nodes
from workbench.estimators.steps.transformer import RowOperation

Scope = Annotated[
    Literal["population", "training"],
    Field(description="population: gone before the split. training: still scored, never fitted."),
]


@dataclass(eq=False, kw_only=True)
class RowFilter(RowOperation):
    op = "filter_rows"

    where: str

    def named(self) -> list[str]:
        return columns_named(parse(self.where))

    def keep(self, frame: pd.DataFrame) -> np.ndarray:
        self.misspelt_ = misspelt_level(self.where, frame)
        return evaluate_condition(parse(self.where), frame)

    def remark(self) -> str:
        return getattr(self, "misspelt_", "")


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
    worker = RowFilter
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


@dataclass(eq=False, kw_only=True)
class DuplicateDropper(RowOperation):
    op = "drop_duplicates"

    def keep(self, frame: pd.DataFrame) -> np.ndarray:
        also = filter(None, (self.context.target, self.context.scheme.group))
        names = self.columns or [*self.offered(frame), *(name for name in also if name in frame)]
        return ~frame.duplicated(names).to_numpy() if names else np.ones(len(frame), dtype=bool)

    def judges_new_rows(self, frame: pd.DataFrame) -> bool:
        return False  # a repeated row is predicted like its twin, so it needs the same history


class DropDuplicates(ColumnStep):
    worker = DuplicateDropper
    title = "Drop duplicates"
    family = "Rows"
    does = "Keeps the first of the rows that agree in these columns (or in all but ids)."
    hurts = "equal rows are separate events: dropping them changes how common each case looks."

    op: Literal["drop_duplicates"] = "drop_duplicates"
    scope: Scope = "population"


@dataclass(eq=False, kw_only=True)
class GapDropper(RowOperation):
    op = "drop_missing"

    scope: str = "training"

    def keep(self, frame: pd.DataFrame) -> np.ndarray:
        return frame[self.choose(frame)].notna().all(axis=1).to_numpy()


class DropMissing(ColumnStep):
    worker = GapDropper
    title = "Drop rows with gaps"
    family = "Missing"
    does = "Leaves out the rows that have an empty cell in these columns."
    hurts = "gaps are common or not random: the rows that remain are a biased sample."

    op: Literal["drop_missing"] = "drop_missing"
    scope: Scope = "training"
