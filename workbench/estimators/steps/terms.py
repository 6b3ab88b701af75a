"""Steps that make new columns out of old ones by arithmetic."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, combinations_with_replacement, groupby
from math import comb
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from workbench.base.columns import (
    as_floats,
    as_kind,
    column_kind,
    common_levels,
    finite_or_missing,
    is_hidden,
    is_measure,
    known_floats,
    level_codes,
    require_room,
    with_columns,
)
from workbench.base.errors import WorkbenchError, listed
from workbench.base.step import ColumnStep, Several, Step
from workbench.estimators.codegen import Code, Script
from workbench.estimators.expressions.evaluation import evaluate, parse
from workbench.estimators.expressions.pandas_source import PandasWriter, days, finite
from workbench.estimators.expressions.syntax import columns_named, expression_nodes
from workbench.estimators.steps.transformer import StatelessTransformer, StepTransformer

CROSSED_LEVELS = 12  # levels that get a slope of their own; rarer ones have too few rows for one
MOST_TERMS_WRITTEN = 4
INTERACTION_SYMBOLS = {"sum": "+", "difference": "-", "product": "*", "ratio": "/"}
INTERACTION_FUNCTIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


def combined_columns(X: pd.DataFrame, names: Any, symbol: str) -> np.ndarray:
    with np.errstate(all="ignore"):
        values = reduce(INTERACTION_FUNCTIONS[symbol], (as_floats(X[name]) for name in names))
    return finite_or_missing(values)


def combined_source(script: Script, terms: dict[str, Any], symbol: str, dated: bool) -> list[str]:
    """`combined_columns` for each term: a line each, or for many a loop."""

    def read(name: str) -> str:
        return f"{script(days)}(rows[{name}])" if dated else f"rows[{name}]"

    if len(terms) > MOST_TERMS_WRITTEN:
        function = script(INTERACTION_FUNCTIONS[symbol])
        combined = f"{script(reduce)}({function}, [{read('name')} for name in names])"
        return script.for_each_frame(
            f"for term, names in {script.constant('TERMS', terms)}.items():",
            f"    rows[term] = {script(finite)}({combined})",
        )
    lines = []
    for term, names in terms.items():
        combined = f" {symbol} ".join(read(script(name)) for name in names)
        lines.append(f"rows[{script(term)}] = {script(finite)}({combined})")
    return script.for_each_frame(*lines)


@dataclass(eq=False, repr=False, kw_only=True)
class PowerTerms(StepTransformer):
    op = "transform"
    accepts = ("number",)

    method: str = "log"
    keep: bool = True

    def suits(self, column: pd.Series) -> bool:
        return is_measure(column) and (self.method == "square" or column.min() >= 0)

    def _fit(self, X: pd.DataFrame, y: Any) -> None:
        if self.keep:
            require_room(len(self.columns_), len(X))
        self.shifted_ = []
        for name in self.columns_ if self.method != "square" else ():
            values = known_floats(X[name])
            if negative := int((values < 0).sum()):
                raise WorkbenchError(
                    f"`{name}` is negative in {negative:,} of {len(X):,} rows (down to "
                    f"{values.min():g}), and a negative number has no {self.method}."
                )
            if self.method == "log" and (values == 0).any():
                self.shifted_.append(name)

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        added = {}
        for name, output, curve in self._curves():
            with np.errstate(all="ignore"):
                added[output] = finite_or_missing(curve(as_floats(X[name])))
        return with_columns(X, added=added, removed=() if self.keep else self.columns_)

    def learns(self, X: pd.DataFrame) -> bool:
        # Whether a log is shifted, and which columns suit, is read off the training rows.
        return self.method == "log" or self.columns is None

    def remark(self) -> str:
        return f"Zeros in {listed(self.shifted_)}: log(1 + x) is used." if self.shifted_ else ""

    def _curves(self) -> Iterator[tuple[str, str, Any]]:
        """Each column, the name of its output, and the function."""
        shifted = set(getattr(self, "shifted_", ()))
        for name in self.columns_:
            output = f"{name}^2" if self.method == "square" else f"{self.method}({name})"
            yield name, output, np.log1p if name in shifted else getattr(np, self.method)

    def source(self, script: Script) -> list[str]:
        lines = []
        for name, output, curve in self._curves():
            column = Code(f"rows[{script(name)}]" if self.keep else f"rows.pop({script(name)})")
            lines.append(f"rows[{script(output)}] = {script(finite)}({script.call(curve, column)})")
        return script.for_each_frame(*lines)


class Transform(ColumnStep):
    transformer = PowerTerms
    title = "Log, root or square"
    family = "Interaction"
    does = "Adds a curved copy of a number. Log and root tame a long right tail."
    hurts = "the effect was straight all along. Trees gain nothing from a log or a root."

    op: Literal["transform"] = "transform"
    method: Literal["log", "sqrt", "square"] = Field(
        "log", description="A column with zeros gets log(1 + x). Negatives have no log or root."
    )
    keep: bool = Field(True, title="Keep original", description="Off: the new column replaces it.")


@dataclass(eq=False, repr=False, kw_only=True)
class InteractionTerms(StepTransformer):
    op = "interact"
    fewest_columns = 2
    accepts = ("number", "category", "date")
    prefers = ("number",)

    method: str = "product"

    def learns(self, X: pd.DataFrame) -> bool:
        return any(column_kind(X[name]) == "category" for name in self.named() if name in X)

    def _fit(self, X: pd.DataFrame, y: Any) -> None:
        kinds = [column_kind(X[name]) for name in self.columns_]
        crossed = self.method == "product" and len(kinds) == 2 and "date" not in kinds
        dated = self.method == "difference" and set(kinds) == {"date"}
        if not (crossed or dated or set(kinds) <= {"number"}):
            odd = next(n for n, kind in zip(self.columns_, kinds, strict=True) if kind != "number")
            raise WorkbenchError(
                f"`{odd}` does not hold numbers. A category can only be in a product of two "
                "columns, and a date in a difference of dates."
            )
        if not self.as_one():
            require_room(comb(len(kinds), 2), len(X))
        self.levels_ = []
        if sorted(kinds) == ["category", "number"]:
            self.levels_ = common_levels(X[self.columns_[kinds.index("category")]], CROSSED_LEVELS)

    def as_one(self) -> bool:
        return self.columns is not None and self.method in ("sum", "product")

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        symbol = INTERACTION_SYMBOLS[self.method]
        if any(column_kind(X[name]) == "category" for name in self.columns_):
            return with_columns(X, added=self.crossed(X))
        added = {term: combined_columns(X, names, symbol) for term, names in self._terms().items()}
        return with_columns(X, added=added)

    def crossed(self, X: pd.DataFrame) -> dict[str, Any]:
        """Two categories make one; a number and a category, that number for each level."""
        first, second = sorted(self.columns_, key=lambda name: column_kind(X[name]) == "category")
        if column_kind(X[first]) == "category":
            a, b = (as_kind(X[name], "text").fillna("(missing)") for name in (first, second))
            return {f"{first}*{second}": (a + " & " + b).astype("category")}
        codes, values = level_codes(X[second], self.levels_), as_floats(X[first])
        return {
            f"{first}*{second}={level}": np.where(codes == code, values, 0.0)
            for code, level in enumerate(self.levels_)
        }

    def _terms(self) -> dict[str, tuple[str, ...]]:
        terms = [tuple(self.columns_)] if self.as_one() else combinations(self.columns_, 2)
        return {INTERACTION_SYMBOLS[self.method].join(names): names for names in terms if names}

    def source(self, script: Script) -> list[str]:
        categories = self.of_kind("category")
        if not categories:
            symbol = INTERACTION_SYMBOLS[self.method]
            return combined_source(script, self._terms(), symbol, bool(self.of_kind("date")))
        first, second = [*self.of_kind("number"), *categories]
        a, b, term = f"rows[{script(first)}]", f"rows[{script(second)}]", f"{first}*{second}"
        if first in categories:
            joined = f'{a}.fillna("(missing)") + " & " + {b}.fillna("(missing)")'
            return script.for_each_frame(f"rows[{script(term)}] = {joined}")
        return script.for_each_frame(
            f"for level in {script(self.levels_)}:",
            f"    rows[{script(term + '=')} + level] = {a}.where({b} == level, 0.0)",
        )


class Interact(ColumnStep):
    transformer = InteractionTerms
    title = "Combine columns"
    family = "Interaction"
    does = "Adds a sum, difference, product or ratio. A product also crosses categories."
    hurts = "you add many on spec: each is one more way to fit noise. A ratio blows up near zero."

    op: Literal["interact"] = "interact"
    columns: Several[str] | None = Field(
        None, min_length=2, description="Two or more, in order. Left out: every pair of numbers."
    )
    method: Literal["product", "ratio", "sum", "difference"] = Field(
        "product", description="A ratio or difference of three or more is taken pair by pair."
    )

    @field_validator("columns")
    @classmethod
    def _different(cls, columns: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if columns and len(set(columns)) < 2:
            raise ValueError("Name two different columns. For a square, use `transform`.")
        return columns


@dataclass(eq=False, repr=False, kw_only=True)
class PolynomialTerms(StepTransformer):
    """PolynomialFeatures refuses missing values."""

    op = "polynomial"
    accepts = ("number",)

    degree: int = 2

    def _fit(self, X: pd.DataFrame, y: Any) -> None:
        count = len(self.columns_)
        require_room(comb(count + self.degree, self.degree) - count - 1, len(X))
        # The square of a 0/1 column is the column again.
        self.flags_ = [name for name in self.columns_ if X[name].dropna().isin((0, 1)).all()]

    def _terms(self) -> dict[str, tuple[str, ...]]:
        flags, terms = set(self.flags_), {}
        for degree in range(2, self.degree + 1):
            for names in combinations_with_replacement(self.columns_, degree):
                powers = [(name, len(list(run))) for name, run in groupby(names)]
                if not any(power > 1 and name in flags for name, power in powers):
                    parts = [name if power == 1 else f"{name}^{power}" for name, power in powers]
                    terms["*".join(parts)] = names
        return terms

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        added = {term: combined_columns(X, names, "*") for term, names in self._terms().items()}
        return with_columns(X, added=added)

    def source(self, script: Script) -> list[str]:
        return combined_source(script, self._terms(), "*", dated=False)


class Polynomial(ColumnStep):
    transformer = PolynomialTerms
    title = "Polynomial terms"
    family = "Interaction"
    does = "Adds every power and product of these numbers, up to a degree."
    hurts = "there are many columns or few rows. Powers also swing wildly past the training range."

    op: Literal["polynomial"] = "polynomial"
    degree: int = Field(2, ge=2, le=10, description="2 adds squares and products of two.")

    def summary(self) -> str:
        return f"degree {self.degree}: {super().summary()}"


@dataclass(eq=False, repr=False, kw_only=True)
class DerivedColumn(StatelessTransformer):
    op = "derive"

    name: str = "derived"
    expression: str = "0"

    def named(self) -> list[str]:
        return columns_named(parse(self.expression))

    def sources(self, kinds: dict[str, str | None]) -> list[str]:
        return self.named()

    def spreads(self) -> bool:
        return self.name not in self.roles.ignored and not self.makes_target()

    def makes_target(self) -> bool:
        return self.roles.target_is_derived and self.name == self.roles.target

    def _needed_for_target(self) -> list[str]:
        """A row that lacks one has no label, unless the expression itself deals with that."""
        calls = {node[1] for node in expression_nodes(parse(self.expression)) if node[0] == "call"}
        return [] if calls & {"missing", "fill"} else self.named()

    def choose(self, X: pd.DataFrame) -> list[str]:
        return self.named()

    def _fit(self, X: pd.DataFrame, y: Any) -> None:
        taken = {self.roles.target, *self.roles.ignored} - {*self.roles.unavailable}
        if self.name in taken and not self.makes_target():
            role = "the target" if self.name == self.roles.target else "hidden from the models"
            raise WorkbenchError(f"`{self.name}` is {role}. Give the new column another name.")
        evaluate(parse(self.expression), X, strict=True)

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if self.makes_target() and self.name not in X:  # past the split, where it is set apart
            return X
        values = evaluate(parse(self.expression), X)
        values = values.astype(int) if values.dtype == bool else values
        if self.makes_target():
            values = values.where(X[self._needed_for_target()].notna().all(axis=1))
        return with_columns(X, {self.name: values})

    def source(self, script: Script) -> list[str]:
        values = PandasWriter(script, self.kinds_).column(parse(self.expression))
        lines = [f"rows[{script(self.name)}] = {values}"]
        if self.makes_target() and (needed := self._needed_for_target()):
            lines += [
                f"rows[TARGET] = rows[TARGET].where(rows[{script(needed)}].notna().all(axis=1))"
            ]
        return script.for_each_frame(*lines)


class Derive(Step):
    transformer = DerivedColumn
    title = "Derive a column"
    family = "Interaction"
    does = "Adds a column worked out by an expression, or replaces the one of that name."
    hurts = "it uses something that is only known after the outcome."

    op: Literal["derive"] = "derive"
    expression: str = Field(description="Such as weight / height^2 or where(Age < 18, 1, 0).")
    name: str = Field(min_length=1, description="The new column's name.")

    @field_validator("expression")
    @classmethod
    def _parses(cls, expression: str) -> str:
        parse(expression)
        return expression

    @field_validator("name")
    @classmethod
    def _not_reserved(cls, name: str) -> str:
        if is_hidden(name):
            raise ValueError(f"The name `{name}` is reserved.")
        return name

    def summary(self) -> str:
        return f"{self.name} = {self.expression}"
