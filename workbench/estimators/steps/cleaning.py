"""Steps that remove columns, markup, codes for "missing" and outliers."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from workbench.base.columns import (
    as_floats,
    as_kind,
    as_levels,
    column_kind,
    is_measure,
    known_floats,
    level_text,
    with_columns,
)
from workbench.base.step import ColumnStep, Several
from workbench.estimators.codegen import Code, Script
from workbench.estimators.steps.transformer import StatelessTransformer, StepTransformer

# Each alternative stops at the end of the text or the next `<`, so matching stays linear.
HTML_UNSEEN = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1\s*>|\Z)", re.I | re.S)
HTML_INLINE_TAG = re.compile(r"</?(?:a|b|i|u|em|strong|span|font|sub|sup)(?:\s[^<>]*)?>", re.I)
HTML_TAG = re.compile(r"</?[A-Za-z!?][^<>]*>")


class ColumnDropper(StatelessTransformer):
    op = "drop_columns"
    in_place = True

    def removes(self) -> list[str]:
        return self.named()

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.drop(columns=self.columns_)

    def source(self, script: Script) -> list[str]:
        return script.replace_frames(f"rows.drop(columns={script(self.columns_)})")


class DropColumns(ColumnStep):
    transformer = ColumnDropper
    title = "Drop columns"
    family = "Cleaning"
    does = "Removes columns. New files need not have them."
    hurts = "a column with no correlation matters through a curve or an interaction."

    op: Literal["drop_columns"] = "drop_columns"
    columns: Several[str] = Field(min_length=1, description="The columns to remove.")


@dataclass(eq=False, repr=False, kw_only=True)
class ReplaceWithMissing(StatelessTransformer):
    op = "as_missing"
    in_place = True
    takes_target = True

    values: Sequence[Any] = ()

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        codes, changed = {kind: self.codes(kind) for kind in ("number", "date", "text")}, {}
        for name in self.columns_:
            column = X[name]
            if column_kind(column) == "category":
                levels = column.cat.categories
                changed[name] = column.cat.remove_categories(levels[levels.isin(codes["text"])])
            else:
                changed[name] = column.mask(column.isin(codes[column_kind(column)]))
        return with_columns(X, changed)

    def codes(self, kind: str) -> pd.Series:
        texts = pd.Series([level_text(value) for value in self.values], dtype="str")
        return as_kind(texts, kind).dropna()

    def source(self, script: Script) -> list[str]:
        lines, dates = [], self.codes("date").astype("str").tolist()
        for names, codes in (
            (self.of_kind("number"), self.codes("number").tolist()),
            (self.of_kind("category", "text"), self.codes("text").tolist()),
            (self.of_kind("date"), dates and Code(f"list(pd.to_datetime({script(dates)}))")),
        ):
            if names and codes:
                cells = f"rows[{script(names)}]"
                lines.append(f"{cells} = {cells}.mask({cells}.isin({script(codes)}))")
        return script.for_each_frame(*lines)


class AsMissing(ColumnStep):
    transformer = ReplaceWithMissing
    title = "Codes as missing"
    family = "Cleaning"
    does = "Turns codes such as -999 or ? into empty cells."
    hurts = "the code is also a real value in one of the columns, as 0 often is."

    op: Literal["as_missing"] = "as_missing"
    values: Several[int | float | str] = Field(min_length=1, description="Such as -999, ?")

    def summary(self) -> str:
        return f"{', '.join(map(level_text, self.values))} in {super().summary()}"


@dataclass(eq=False, repr=False, kw_only=True)
class LevelMerger(StatelessTransformer):
    op = "merge_levels"
    accepts = ("category", "text", "number")
    prefers = ("category",)
    in_place = True
    changes_kind = True
    takes_target = True

    values: Sequence[Any] = ()
    into: Any = "other"

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        merged, into = {level_text(value) for value in self.values}, level_text(self.into)
        changed = {}
        for name in self.columns_:
            values = as_levels(X[name])
            levels = [into if level in merged else level for level in values.categories]
            renamed = pd.Categorical(pd.array(levels, dtype="str"))
            changed[name] = renamed.take(values.codes, allow_fill=True)
        return with_columns(X, changed)

    def source(self, script: Script) -> list[str]:
        merged = dict.fromkeys(map(level_text, self.values), level_text(self.into))
        return script.for_each_column(
            self.columns_,
            f"rows[name] = {self.labels_source(script, 'rows[name]')}.replace({script(merged)})",
        )


class MergeLevels(ColumnStep):
    transformer = LevelMerger
    title = "Merge levels"
    family = "Cleaning"
    does = "Gives several levels one name: two spellings, or rare classes. Codes become levels."
    hurts = "the levels behave differently: no model can tell them apart afterwards."

    op: Literal["merge_levels"] = "merge_levels"
    values: Several[int | float | str] = Field(min_length=1, description="The levels to merge.")
    into: int | float | str = Field("other", description="Their name from here on.")

    def summary(self) -> str:
        return f"{', '.join(map(level_text, self.values))} → {self.into} in {super().summary()}"


class HtmlStripper(StatelessTransformer):
    op = "strip_html"
    accepts = ("text", "category")
    in_place = True
    takes_target = True

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        changed = {}
        for name in self.columns_:
            values = as_levels(X[name])
            plain = pd.array([text_of_html(level) for level in values.categories], dtype="str")
            kept = pd.Categorical(plain) if column_kind(X[name]) == "category" else plain
            changed[name] = kept.take(values.codes, allow_fill=True)
        return with_columns(X, changed)

    def source(self, script: Script) -> list[str]:
        stripped = f'rows[name].map({script(text_of_html)}, na_action="ignore").astype("str")'
        return script.for_each_column(self.columns_, f"rows[name] = {stripped}")


def text_of_html(markup: str) -> str | None:
    """The words that a browser would show, or None if there are none."""
    text = HTML_TAG.sub(" ", HTML_INLINE_TAG.sub("", HTML_UNSEEN.sub(" ", markup)))
    # Python refuses to read a number of thousands of digits, which no character has anyway.
    return " ".join(html.unescape(re.sub(r"&#[0-9]{12,};?", " ", text)).split()) or None


class StripHtml(ColumnStep):
    transformer = HtmlStripper
    title = "Strip HTML"
    family = "Cleaning"
    does = "Removes tags, scripts and styles from scraped text, and turns &amp; into &."
    hurts = "the markup carries meaning, such as links in spam, or the text is source code."

    op: Literal["strip_html"] = "strip_html"


@dataclass(eq=False, repr=False, kw_only=True)
class QuantileClipper(StepTransformer):
    op = "clip"
    accepts = ("number",)
    in_place = True

    low: float = 0.01
    high: float = 0.99

    def suits(self, column: pd.Series) -> bool:
        return is_measure(column)

    def _fit(self, X: pd.DataFrame, y: Any) -> None:
        self.limits_ = np.tile([-np.inf, np.inf], (len(self.columns_), 1))
        for limits, name in zip(self.limits_, self.columns_, strict=True):
            if len(values := known_floats(X[name])):
                found = np.quantile(values, [self.low, self.high])
                limits[:] = np.where([self.low > 0, self.high < 1], found, limits)

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        pairs = zip(self.columns_, self.limits_, strict=True)
        return with_columns(X, {name: np.clip(as_floats(X[name]), *ends) for name, ends in pairs})

    def source(self, script: Script) -> list[str]:
        if not self.columns_:
            return []
        names, ends = script(self.columns_), {"lower": self.low, "upper": self.high}
        used = {end: share for end, share in ends.items() if 0 < share < 1}
        return [
            *(f"{end} = train[{names}].quantile({share!r})" for end, share in used.items()),
            *script.for_each_frame(
                *(f"rows[{names}] = rows[{names}].clip({end}={end}, axis=1)" for end in used)
            ),
        ]


class Clip(ColumnStep):
    transformer = QuantileClipper
    title = "Clip outliers"
    family = "Cleaning"
    does = "Pulls values beyond two quantiles of the training rows in to those quantiles."
    hurts = "the extremes are real and are what you want to predict, as in fraud."

    op: Literal["clip"] = "clip"
    low: float = Field(0.01, ge=0, le=1, description="The lower quantile; 0 for no lower limit.")
    high: float = Field(0.99, ge=0, le=1, description="The upper quantile; 1 for no upper limit.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low >= self.high:
            raise ValueError("`low` must be below `high`.")
        return self

    def summary(self) -> str:
        return f"{self.low:g} to {self.high:g}: {super().summary()}"
