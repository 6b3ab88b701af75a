"""The expressions of the step `derive`, as `ExpressionEvaluator` works them out."""

from functools import cache, reduce
from operator import and_, methodcaller, or_
from typing import Any

import numpy as np
import pandas as pd

from workbench.estimators.expressions.evaluation import (
    COMPARISON_OPERATORS,
    DATE_FUNCTIONS,
    evaluate,
)
from workbench.estimators.expressions.syntax import ExpressionTree, columns_named
from workbench.export.onnx.columns import Column, Frame
from workbench.export.onnx.dates import date_parts
from workbench.export.onnx.graph import Graph, Tensor, UnconvertibleError

OPERATORS = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "**": "Pow"}
COMPARISONS = {"<": "Less", "<=": "LessOrEqual", ">": "Greater", ">=": "GreaterOrEqual"}
FUNCTIONS: dict[str, Any] = {
    **{
        name: methodcaller("op", name.title())
        for name in ("abs", "sqrt", "exp", "log", "sin", "cos", "tanh")
    },
    "sign": lambda x: x.op("IsNaN").where(x, x.op("Sign")),
    "log1p": lambda x: (x + 1).op("Equal", 1.0).where(x, (x + 1).op("Log") * (x / (x + 1 - 1))),
    "log2": lambda x: _logarithm(x, 2),
    "log10": lambda x: _logarithm(x, 10),
    "tan": lambda x: x.op("Sin") / x.op("Cos"),
    "floor": lambda x: x.floor(),
    "ceil": lambda x: 0 - (0 - x).floor(),
    "min": lambda *each: reduce(lambda a, b: ((a < b) | a.op("IsNaN")).where(a, b), each),
    "max": lambda *each: reduce(lambda a, b: ((a > b) | a.op("IsNaN")).where(a, b), each),
    "clip": lambda x, low, high: FUNCTIONS["min"](FUNCTIONS["max"](x, low), high),
    "not": lambda x: 1 - x.filled(0.0),
}
SEARCHES = {"contains": ".*{}.*", "startswith": "{}.*", "endswith": ".*{}"}


def _logarithm(x: Tensor, base: int) -> Tensor:
    """Whole for a whole power, or `floor(log10(1000))` would be 2."""
    logs = x.op("Log") / np.log(base)
    whole = logs.op("Round")
    return ((logs - whole).op("Abs") <= whole.op("Abs") * np.spacing(2.0)).where(whole, logs)


def literal(text: str) -> str:
    """A pattern for exactly this text, in the RE2 syntax that ONNX uses."""
    return "".join(each if each.isalnum() else f"\\x{{{ord(each):x}}}" for each in text)


class ExpressionConverter:
    """A condition is a number, 0 or 1."""

    def __init__(self, graph: Graph, frame: Frame) -> None:
        self.graph = graph
        self.frame = frame
        self.value = cache(self._value)  # an operand is often asked for twice

    def _value(self, tree: ExpressionTree, beside: Column | None = None) -> Column:
        """Quoted text is a date `beside` a date."""
        match tree:
            case ("column", name):
                return self.frame[name]
            case ("text", text):
                is_date = beside and beside.kind == "date"
                return Column.of(self.graph, "date" if is_date else "category", text)
            case ("call", name, arguments):
                return self.call(name, arguments)
            case ("in", value, options):
                found = [_compared("==", *self.pair(value, option)) for option in options]
                return _condition(reduce(or_, found))
            case ("chain", first, rest) if rest[0][0] in COMPARISON_OPERATORS:
                lefts = [first, *(operand for _, operand in rest)]
                links = zip(lefts, rest, strict=False)
                holds = [_compared(symbol, *self.pair(a, b)) for a, (symbol, b) in links]
                return _condition(reduce(and_, holds))
            case ("chain", first, rest):
                left = self.pair(first, rest[0][1])[0]
                for symbol, operand in rest:
                    left = _combined(symbol, left, self.value(operand, left))
                return left
        return Column.of(self.graph, "number", tree[1])

    def pair(self, left: ExpressionTree, right: ExpressionTree) -> tuple[Column, Column]:
        if left[0] == "text" and right[0] != "text":
            return self.value(left, second := self.value(right)), second
        return (first := self.value(left)), self.value(right, first)

    def call(self, name: str, arguments: tuple[ExpressionTree, ...]) -> Column:
        first = self.value(arguments[0])
        if name == "missing":
            return _condition(first.missing)
        if name in ("where", "fill"):
            condition = ~first.missing if name == "fill" else first.values.op("Equal", 1.0)
            yes, no = self.pair(*arguments[-2:])
            _require_alike(name, yes, no)
            kind = "text" if no.kind == "text" else yes.kind
            return Column(kind, condition.where(yes.values, no.values))
        if name in SEARCHES and first.is_string:
            pattern = "(?s)" + SEARCHES[name].format(literal(arguments[1][1]))
            return _condition(first.values.op("RegexFullMatch", pattern=pattern) & ~first.missing)
        if name in DATE_FUNCTIONS and first.kind == "date":
            return Column("number", date_parts(first.values)[name])
        if name == "number" and not first.is_string:
            return Column("number", first.floats)
        numbers = [first.values, *(self.value(each).values for each in arguments[1:])]
        if name == "round" and not any(map(columns_named, arguments[1:])):
            digits = [evaluate(each, pd.DataFrame(index=[0]))[0] for each in arguments[1:]]
            scale = 10.0 ** np.round(sum(digits))
            return Column("number", ((first.values * scale).op("Round") / scale).finite())
        if name not in FUNCTIONS:
            raise UnconvertibleError(f"there is no converter for this use of `{name}`")
        return Column("number", FUNCTIONS[name](*numbers).finite())


def _condition(holds: Tensor) -> Column:
    return Column("number", holds.cast())


def _require_alike(symbol: str, left: Column, right: Column) -> None:
    if left.kind != right.kind and not (left.is_string and right.is_string):
        raise UnconvertibleError(f"`{symbol}` takes a {left.kind} together with a {right.kind}")


def _compared(symbol: str, left: Column, right: Column) -> Tensor:
    _require_alike(symbol, left, right)
    if symbol not in COMPARISONS:
        same = left.values.op("Equal", right.values) & ~left.missing
        return same if symbol == "==" else ~same
    if left.is_string:
        raise UnconvertibleError(f"`{symbol}` puts text in order")
    return left.values.op(COMPARISONS[symbol], right.values)


def _combined(symbol: str, left: Column, right: Column) -> Column:
    _require_alike(symbol, left, right)
    a, b = left.floats, right.floats
    if symbol in ("and", "or"):
        return _condition(a.op("Equal", 1.0).op(symbol.title(), b.op("Equal", 1.0)))
    if symbol in OPERATORS:
        result = a.op(OPERATORS[symbol], b)
    else:  # as NumPy has them: the remainder takes the divisor's sign
        rest = a.op("Mod", b, fmod=1)
        rest = (rest * b < 0).where(rest + b, rest)
        result = rest if symbol == "%" else ((a - rest) / b).op("Round")
    return Column("number", result.finite()).masked(left.missing | right.missing)
