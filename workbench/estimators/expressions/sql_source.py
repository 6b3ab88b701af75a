"""An expression as DuckDB's SQL, with the same answer for missing values and division by zero."""

from itertools import pairwise

import pandas as pd

from workbench.base.columns import column_kind
from workbench.base.errors import WorkbenchError
from workbench.estimators.expressions.evaluation import COMPARISON_OPERATORS, evaluate
from workbench.estimators.expressions.syntax import ExpressionTree
from workbench.sources.as_of import quoted
from workbench.sources.reshape_sql import literal

ARITHMETIC = {
    "+": "({0} + {1})",
    "-": "({0} - {1})",
    "*": "({0} * {1})",
    "/": "({0} / nullif({1}, 0))",
    "//": "floor({0} / nullif({1}, 0))",
    "%": "fmod({0}, nullif({1}, 0))",
}
OF_NUMBERS = {
    **{name: name + "({0})" for name in ("abs", "sign", "floor", "ceil", "sin", "cos", "tanh")},
    "sqrt": "(CASE WHEN {0} >= 0 THEN sqrt({0}) END)",
    "log": "(CASE WHEN {0} > 0 THEN ln({0}) END)",
    "log2": "(CASE WHEN {0} > 0 THEN log2({0}) END)",
    "log10": "(CASE WHEN {0} > 0 THEN log10({0}) END)",
    "log1p": "(CASE WHEN {0} > -1 THEN ln(1 + {0}) END)",
}
OF_DATES = {
    **{n: n + "({0})" for n in ("year", "quarter", "month", "day", "hour", "minute", "dayofyear")},
    "weekday": "(isodow({0}) - 1)",
}
OF_TEXT = {
    **{name: name + "({0})" for name in ("length", "lower", "upper")},
    "strip": "trim({0})",
    "contains": "contains({0}, {1})",
    "startswith": "starts_with({0}, {1})",
    "endswith": "ends_with({0}, {1})",
}
DAY = 86_400  # seconds


class SqlWriter:
    """`frame` has the columns' types, and no rows."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame

    def kind(self, tree: ExpressionTree) -> str:
        value = evaluate(tree, self.frame)
        kind = "truth" if value.dtype == bool else column_kind(value)
        return "text" if kind == "category" else kind

    def condition(self, tree: ExpressionTree) -> str:
        """It may be NULL where the expression is false, as a WHERE allows."""
        return self._written(tree) if self.kind(tree) == "truth" else f"{self._written(tree)} = 1"

    def value(self, tree: ExpressionTree) -> str:
        if self.kind(tree) == "truth":
            return f"coalesce({self._written(tree)}, false)::INTEGER"
        return self._written(tree)

    def _as(self, kind: str, tree: ExpressionTree) -> str:
        own = self.kind(tree).replace("truth", "number")
        if own == kind:
            return self.value(tree)
        if kind == "text" or own != "text":
            raise WorkbenchError(f"A query cannot take a {own} for a {kind}.")
        return f"TRY_CAST({self.value(tree)} AS {'DOUBLE' if kind == 'number' else 'TIMESTAMP'})"

    def _written(self, tree: ExpressionTree) -> str:
        if tree[0] == "column":
            return quoted(tree[1])
        if tree[0] == "truth":
            return str(tree[1]).lower()
        if tree[0] == "call":
            return self._call(tree[1], tree[2])
        if tree[0] == "in":
            tests = [self._compared("==", tree[1], option) for option in tree[2]]
            return f"({' OR '.join(tests) or 'false'})"
        if tree[0] != "chain":
            return literal(tree[1])
        symbols, operands = [s for s, _ in tree[2]], [tree[1], *(each for _, each in tree[2])]
        if symbols[0] in ("and", "or"):
            return "(" + f" {symbols[0].upper()} ".join(map(self.condition, operands)) + ")"
        if symbols[0] in COMPARISON_OPERATORS:
            pairs = zip(symbols, pairwise(operands), strict=True)
            return " AND ".join(self._compared(symbol, *pair) for symbol, pair in pairs)
        left = ("chain", tree[1], tree[2][:-1]) if len(symbols) > 1 else tree[1]
        return self._arithmetic(symbols[-1], left, operands[-1])

    def _arithmetic(self, symbol: str, left: ExpressionTree, right: ExpressionTree) -> str:
        if "date" in (self.kind(left), self.kind(right)):
            return f"(epoch({self._as('date', left)} - {self._as('date', right)}) / {DAY})"
        if symbol not in ARITHMETIC:
            raise WorkbenchError(f"`{symbol}` has no like in a query.")
        return ARITHMETIC[symbol].format(f"{self.value(left)}::DOUBLE", self.value(right))

    def _compared(self, symbol: str, left: ExpressionTree, right: ExpressionTree) -> str:
        kinds = {self.kind(left), self.kind(right)}
        if kinds == {"text", "truth"}:  # as in `member == true`, of a column of yes and no
            raise WorkbenchError("In a query, compare a word with a word, such as 'yes'.")
        kind = "date" if "date" in kinds else "text" if kinds == {"text"} else "number"
        test = f"{self._as(kind, left)} {symbol.replace('==', '=')} {self._as(kind, right)}"
        return f"coalesce({test}, true)" if symbol == "!=" else test

    def _call(self, name: str, arguments: tuple[ExpressionTree, ...]) -> str:
        for kind, functions in (("number", OF_NUMBERS), ("date", OF_DATES), ("text", OF_TEXT)):
            if name in functions:
                return functions[name].format(*(self._as(kind, each) for each in arguments))
        first = arguments[0]
        if name == "not":
            return f"(NOT coalesce({self.condition(first)}, false))"
        if name == "missing":
            return f"({self.value(first)} IS NULL)"
        if name == "number":
            return self._as("number", first)
        kind = self.kind(("call", name, arguments))
        if name == "fill":
            return f"coalesce({', '.join(self._as(kind, each) for each in arguments)})"
        if name == "where":
            yes, no = (self._as(kind, each) for each in arguments[1:])
            return f"(CASE WHEN {self.condition(first)} THEN {yes} ELSE {no} END)"
        raise WorkbenchError(f"`{name}` has no like in a query.")
