"""Expressions over a table's columns: arithmetic, comparisons and a fixed list of functions.

A comparison with a missing value is false, except `!=`. A result that is not a finite number,
such as a division by zero, is missing.
"""

import operator
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.columns import (
    KIND_NOUNS,
    as_floats,
    as_kind,
    column_kind,
    date_part,
    finite_or_missing,
)
from workbench.base.errors import WorkbenchError, nearest, require_columns
from workbench.estimators.expressions.syntax import (
    ExpressionParser,
    ExpressionTree,
    columns_named,
    expression_nodes,
)

ARITHMETIC_OPERATORS = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "//": np.floor_divide,
    "%": np.mod,
    "**": np.power,
}
COMPARISON_OPERATORS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
NUMBER_FUNCTIONS = {
    "abs": np.abs,
    "sign": np.sign,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "log1p": np.log1p,
    "log2": np.log2,
    "log10": np.log10,
    "floor": np.floor,
    "ceil": np.ceil,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "tanh": np.tanh,
}
TRUTH_WORDS = {"true": 1, "yes": 1, "false": 0, "no": 0}
DATE_FUNCTIONS = ("year", "quarter", "month", "day", "weekday", "hour", "minute", "dayofyear")
# The fewest and the most arguments of each function.
FUNCTION_ARGUMENTS = {
    **dict.fromkeys([*NUMBER_FUNCTIONS, *DATE_FUNCTIONS], (1, 1)),
    **dict.fromkeys(["not", "missing", "number", "length", "lower", "upper", "strip"], (1, 1)),
    **dict.fromkeys(["fill", "contains", "startswith", "endswith"], (2, 2)),
    "round": (1, 2),
    "min": (2, 1000),
    "max": (2, 1000),
    "clip": (3, 3),
    "where": (3, 3),
}


def parse(text: str) -> ExpressionTree:
    """The expression as a tree, or a message that says where it goes wrong."""
    tree = ExpressionParser(text).whole()
    for node in expression_nodes(tree):
        if node[0] != "call":
            continue
        name, given = node[1], len(node[2])
        if name not in FUNCTION_ARGUMENTS:
            hint = nearest(name, FUNCTION_ARGUMENTS)
            raise WorkbenchError(f"There is no function `{name}`. {hint}")
        fewest, most = FUNCTION_ARGUMENTS[name]
        if not fewest <= given <= most:
            wanted = fewest if fewest == most else f"{fewest} to {most:,}"
            noun = "argument" if most == 1 else "arguments"
            raise WorkbenchError(f"`{name}` takes {wanted} {noun}, not {given}.")
    return tree


def evaluate(tree: ExpressionTree, frame: pd.DataFrame, strict: bool = False) -> pd.Series:
    """A value for each row; of dtype bool for a condition.

    With `strict`, a logarithm or root that has no value is an error instead of missing.
    """
    require_columns(columns_named(tree), frame.columns, "the table")
    with np.errstate(all="ignore"):
        return ExpressionEvaluator(frame, strict).value(tree)


def evaluate_condition(tree: ExpressionTree, frame: pd.DataFrame) -> np.ndarray:
    """True for each row that meets the condition."""
    return truth_of(evaluate(tree, frame))


def describe_operand(value: pd.Series) -> str:
    noun = KIND_NOUNS[column_kind(value)]
    return f"`{value.name}` holds {noun}" if value.name is not None else f"this is {noun}"


def numbers_of(value: pd.Series) -> np.ndarray:
    if column_kind(value) != "number":
        raise WorkbenchError(
            f"A number is needed, and {describe_operand(value)}. `number(…)` converts."
        )
    return as_floats(value)


def truth_of(value: pd.Series) -> np.ndarray:
    if value.dtype == bool:
        return value.to_numpy()
    if column_kind(value) == "number" and value.dropna().isin((0, 1)).all():
        return as_floats(value) == 1
    raise WorkbenchError(
        f"A condition such as `Age > 18` is needed, and {describe_operand(value)}."
    )


class ExpressionEvaluator:
    """Works out a tree on one frame. Every value is a Series; only a column's has a name."""

    def __init__(self, frame: pd.DataFrame, strict: bool) -> None:
        self.frame = frame
        self.strict = strict

    def series(self, values: Any) -> pd.Series:
        if isinstance(values, np.ndarray) and values.dtype.kind == "f":
            values = finite_or_missing(values)
        return pd.Series(values, index=self.frame.index).rename(None)

    def value(self, tree: ExpressionTree) -> pd.Series:
        if tree[0] == "column":
            return self.frame[tree[1]]
        if tree[0] == "call":
            return self.series(self.call(tree[1], tree[2]))
        if tree[0] == "chain":
            return self.chain(tree[1], tree[2])
        if tree[0] == "in":
            value, found = self.value(tree[1]), np.zeros(len(self.frame), dtype=bool)
            for option in tree[2]:
                found |= self.compare("==", value, self.value(option))
            return self.series(found)
        if tree[0] == "text":
            # One level and a code per row, so that long text is not repeated for every row.
            codes = np.zeros(len(self.frame), dtype=np.int8)
            return self.series(pd.Categorical.from_codes(codes, pd.Index([tree[1]], dtype="str")))
        return self.series(np.full(len(self.frame), tree[1]))

    def chain(self, first: ExpressionTree, rest: tuple[Any, ...]) -> pd.Series:
        left = self.value(first)
        holds = np.ones(len(self.frame), dtype=bool)
        for symbol, operand in rest:
            right = self.value(operand)
            if symbol in COMPARISON_OPERATORS:
                holds &= self.compare(symbol, left, right)
                left = right
            elif symbol in ("and", "or"):
                join = np.logical_and if symbol == "and" else np.logical_or
                left = self.series(join(truth_of(left), truth_of(right)))
            else:
                left = self.series(self.arithmetic(symbol, left, right))
        return self.series(holds) if rest[0][0] in COMPARISON_OPERATORS else left

    def arithmetic(self, symbol: str, left: pd.Series, right: pd.Series) -> np.ndarray:
        if symbol == "-" and "date" in (column_kind(left), column_kind(right)):
            return as_floats(self.dates(left)) - as_floats(self.dates(right))
        a, b = numbers_of(left), numbers_of(right)
        # NumPy would make a missing value to the power of 0 into 1.
        return np.where(np.isnan(a) | np.isnan(b), np.nan, ARITHMETIC_OPERATORS[symbol](a, b))

    def dates(self, value: pd.Series) -> pd.Series:
        dates = None if column_kind(value) == "number" else self.converted(value, "date")
        if dates is None or (value.name is None and (dates.isna() & value.notna()).any()):
            raise WorkbenchError(
                f"A date such as '2024-01-31' is needed, and {describe_operand(value)}."
            )
        return dates

    def converted(self, value: pd.Series, kind: str) -> pd.Series:
        """The value as another kind, converting each level of a category only once."""
        if column_kind(value) != "category":
            return as_kind(value, kind)
        levels = as_kind(pd.Series(value.cat.categories, dtype="str"), kind)
        return self.series(levels.array.take(value.cat.codes.to_numpy(), allow_fill=True))

    def compare(self, symbol: str, left: pd.Series, right: pd.Series) -> np.ndarray:
        test = COMPARISON_OPERATORS[symbol]
        kinds = {column_kind(left), column_kind(right)}
        if "date" in kinds:
            return test(as_floats(self.dates(left)), as_floats(self.dates(right)))
        if "number" in kinds:
            return test(self.comparable(left, right), self.comparable(right, left))
        if kinds == {"category"} and len(right.cat.categories) == 1 and not right.hasnans:
            by_level = test(left.cat.categories.astype("str"), right.cat.categories[0])
            return np.append(by_level, symbol == "!=")[left.cat.codes.to_numpy()]
        return test(self.converted(left, "text"), self.converted(right, "text")).to_numpy(bool)

    def comparable(self, value: pd.Series, other: pd.Series) -> np.ndarray:
        """One side of a comparison with a number. Codes and yes/no words count as numbers."""
        if column_kind(value) == "number":
            return as_floats(value)
        if other.dtype == bool:
            words = self.converted(value, "text").str.lower()
            return as_floats(words.map(TRUTH_WORDS))
        numbers = as_floats(self.converted(value, "number"))
        if value.name is None and (np.isnan(numbers) & value.notna()).any():
            raise WorkbenchError(
                f"'{value.dropna().iloc[0]}' is not a number, and {describe_operand(other)}."
            )
        return numbers

    def call(self, name: str, arguments: tuple[ExpressionTree, ...]) -> Any:
        first = self.value(arguments[0])
        rest = (self.value(argument) for argument in arguments[1:])
        if name in NUMBER_FUNCTIONS:
            return self.function_of_number(name, first)
        if name in DATE_FUNCTIONS:
            return date_part(self.dates(first), name)
        if name in ("min", "max"):
            result = numbers_of(first)
            for value in rest:
                result = (np.minimum if name == "min" else np.maximum)(result, numbers_of(value))
            return result
        if name == "clip":
            return np.clip(numbers_of(first), *map(numbers_of, rest))
        if name == "round":
            scale = 10.0 ** np.round(next(map(numbers_of, rest), np.zeros(1)))
            return np.round(numbers_of(first) * scale) / scale
        if name == "where":
            return self.either(truth_of(first), *rest)
        if name == "fill":
            return self.either(first.notna().to_numpy(), first, *rest)
        if name in ("not", "missing"):
            return ~truth_of(first) if name == "not" else first.isna()
        if name == "number":
            return as_floats(first if first.dtype.kind == "M" else self.converted(first, "number"))
        return self.function_of_text(name, first, arguments[-1])

    def function_of_number(self, name: str, value: pd.Series) -> np.ndarray:
        numbers = numbers_of(value)
        result = NUMBER_FUNCTIONS[name](numbers)
        failed = numbers[~np.isfinite(result) & ~np.isnan(numbers)]
        if self.strict and len(failed) and name.startswith(("log", "sqrt")):
            source = "its argument" if value.name is None else f"`{value.name}`"
            raise WorkbenchError(
                f"`{name}` has no value for {failed.min():g}, and {source} is that low or near it "
                f"in {len(failed):,} of {len(numbers):,} rows. Shift it, or use `clip` or `log1p`."
            )
        return result

    def function_of_text(self, name: str, value: pd.Series, last: ExpressionTree) -> pd.Series:
        text = self.converted(value, "text").str
        if name == "length":
            return text.len().astype(float)
        if name in ("lower", "upper", "strip"):
            changed = getattr(text, name)()
            return changed.astype("category") if column_kind(value) == "category" else changed
        if last[0] != "text":
            raise WorkbenchError(f"The second argument of `{name}` must be quoted text.")
        if name == "contains":
            return text.contains(last[1], regex=False, na=False)
        return getattr(text, name)(last[1], na=False)

    def either(self, condition: np.ndarray, yes: pd.Series, no: pd.Series) -> Any:
        kinds = {column_kind(yes), column_kind(no)}
        if kinds == {"number"}:
            return np.where(condition, as_floats(yes), as_floats(no))
        if "date" in kinds:
            return np.where(condition, self.dates(yes).to_numpy(), self.dates(no).to_numpy())
        mixed = self.converted(yes, "text").where(condition, self.converted(no, "text").array)
        return mixed if "text" in kinds else mixed.astype("category")
