"""An expression as pandas code over a frame called `rows`, for an exported script."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.columns import DATE_FIELDS, column_kind, level_text
from workbench.estimators.codegen import Code, Script
from workbench.estimators.expressions.evaluation import (
    COMPARISON_OPERATORS,
    DATE_FUNCTIONS,
    NUMBER_FUNCTIONS,
    TRUTH_WORDS,
    evaluate,
)
from workbench.estimators.expressions.syntax import ExpressionTree, columns_named

MAY_BE_INFINITE = ("/", "//", "%", "**", "exp", "log", "log1p", "log2", "log10")
ONE_ROW = pd.DataFrame(index=[0])


def finite(values: pd.Series) -> pd.Series:
    return values.replace([np.inf, -np.inf], np.nan)


def days(dates: Any) -> Any:
    return (dates - pd.Timestamp(0).as_unit("s")) / np.timedelta64(1, "D")


@dataclass(frozen=True)
class Piece:
    """`kind` is "number", "truth", "date" or "text". Without columns it is a scalar, `constant`.

    Code with an operator at its top is in brackets, which the formatter drops where it can.
    """

    code: str
    kind: str
    constant: pd.Series | None = None


@dataclass
class PandasWriter:
    """`kinds` has the kind of each column. The tree must be one that evaluates on them."""

    script: Script
    kinds: dict[str, str]

    def column(self, tree: ExpressionTree) -> str:
        """A value for each row, with a condition as 0 or 1."""
        piece = self.write(tree)
        return self.series(self.number(piece) if piece.kind == "truth" else piece)

    def condition(self, tree: ExpressionTree) -> str:
        return self.series(self.truth(self.write(tree)))

    def write(self, tree: ExpressionTree) -> Piece:
        if not columns_named(tree):
            return self.scalar(evaluate(tree, ONE_ROW))
        if tree[0] == "column":
            kind = self.kinds[tree[1]].replace("category", "text")
            return Piece(f"rows[{self.script(tree[1])}]", kind)
        if tree[0] == "call":
            return self.call(tree[1], [self.write(each) for each in tree[2]])
        if tree[0] == "in":
            return self.membership(self.write(tree[1]), [self.write(each) for each in tree[2]])
        left, tests = self.write(tree[1]), []
        for symbol, operand in tree[2]:
            right = self.write(operand)
            if symbol in COMPARISON_OPERATORS:
                tests.append(self.compare(symbol, left, right))
                left = right
            else:
                left = self.combine(symbol, left, right)
        return Piece(_joined(" & ", tests), "truth") if tests else left

    def scalar(self, value: pd.Series) -> Piece:
        kind, cell = column_kind(value).replace("category", "text"), value.iloc[0]
        if kind == "date":
            return Piece("pd.NaT" if pd.isna(cell) else f'pd.Timestamp("{cell}")', kind, value)
        code = str(self.script(cell))
        kind = "truth" if value.dtype == bool else kind
        return Piece(f"({code})" if code.startswith("-") else code, kind, value)

    def series(self, piece: Piece) -> str:
        if piece.constant is None:
            return piece.code
        dtype = {"text": ', dtype="str"', "date": ', dtype="datetime64[us]"'}.get(piece.kind, "")
        return f"pd.Series({piece.code}, rows.index{dtype})"

    def number(self, piece: Piece) -> Piece:
        if piece.constant is not None and piece.kind != "date":
            return self.scalar(pd.to_numeric(piece.constant.astype(object), "coerce").astype(float))
        if piece.kind == "truth":
            return Piece(f"{piece.code}.astype(float)", "number")
        if piece.kind == "date":
            return Piece(self.script.call(days, Code(self.series(piece))), "number")
        if piece.kind == "text":
            return self.finite(f'pd.to_numeric({piece.code}, errors="coerce").astype(float)')
        return piece

    def truth(self, piece: Piece) -> Piece:
        if piece.kind == "truth":
            return piece
        return Piece(f"({self.series(piece)} == 1)", "truth")

    def date(self, piece: Piece) -> Piece:
        if piece.kind == "date":
            return piece
        if piece.constant is not None:
            cells = piece.constant.astype(object)
            return self.scalar(pd.to_datetime(cells, errors="coerce", format="ISO8601"))
        return Piece(f'pd.to_datetime({piece.code}, errors="coerce", format="ISO8601")', "date")

    def text(self, piece: Piece) -> Piece:
        if piece.kind == "text":
            return piece
        written = f'.map({self.script(level_text)}, na_action="ignore").astype("str")'
        return Piece(self.series(piece) + written, "text")

    def finite(self, code: str) -> Piece:
        return Piece(self.script.call(finite, Code(code)), "number")

    def operands(self, left: Piece, right: Piece) -> tuple[str, str]:
        """Of two scalars one is made a Series, so that every operation is pandas' own."""
        return left.code if right.constant is None else self.series(left), right.code

    def combine(self, symbol: str, left: Piece, right: Piece) -> Piece:
        if symbol in ("and", "or"):
            a, b = self.operands(self.truth(left), self.truth(right))
            return Piece(f"({a} {'&' if symbol == 'and' else '|'} {b})", "truth")
        if "date" in (left.kind, right.kind):
            left, right = self.date(left), self.date(right)
        left, right = self.number(left), self.number(right)
        a, b = self.operands(left, right)
        code = f"{a} {symbol} {b}"
        if symbol == "**" and (right.constant is None or not abs(right.constant.iloc[0]) > 0):
            code = f"({code}).mask(pd.isna({a}) | pd.isna({b}))"  # NumPy makes NaN ** 0 into 1
        return self.finite(code) if symbol in MAY_BE_INFINITE else Piece(f"({code})", "number")

    def compare(self, symbol: str, left: Piece, right: Piece) -> str:
        kinds = {left.kind, right.kind}
        if "date" in kinds:
            left, right = self.date(left), self.date(right)
        elif kinds == {"truth", "text"}:
            left, right = self.yes_or_no(left), self.yes_or_no(right)
        elif kinds != {"text"}:
            left, right = self.number(left), self.number(right)
        a, b = self.operands(left, right)
        return f"({a} {symbol} {b})"

    def yes_or_no(self, piece: Piece) -> Piece:
        if piece.kind == "truth":
            return self.number(piece)
        words = self.script.constant("TRUTH_WORDS", TRUTH_WORDS)
        return Piece(f"{self.series(piece)}.str.lower().map({words}).astype(float)", "number")

    def membership(self, value: Piece, options: list[Piece]) -> Piece:
        plain = (each.constant is not None and each.constant.notna().all() for each in options)
        if all(plain) and all(each.kind == value.kind for each in options):
            listed = ", ".join(each.code for each in options)
            return Piece(f"{self.series(value)}.isin([{listed}])", "truth")
        return Piece(_joined(" | ", [self.compare("==", value, each) for each in options]), "truth")

    def call(self, name: str, arguments: list[Piece]) -> Piece:
        first, *rest = arguments
        if name in NUMBER_FUNCTIONS:
            code = f"np.{name}({self.number(first).code})"
            return self.finite(code) if name in MAY_BE_INFINITE else Piece(code, "number")
        if name in DATE_FUNCTIONS:
            part = DATE_FIELDS.get(name, name)
            return Piece(f"{self.date(first).code}.dt.{part}.astype(float)", "number")
        if name in ("min", "max", "clip", "round"):
            return Piece(self.of_numbers(name, [self.number(e).code for e in arguments]), "number")
        if name == "where":
            return self.either(self.series(self.truth(first)), *rest)
        if name == "fill":
            return self.either(f"{self.series(first)}.notna()", first, *rest)
        if name == "not":
            return Piece(f"(~{self.truth(first).code})", "truth")
        if name == "missing":
            return Piece(f"{first.code}.isna()", "truth")
        if name == "number":
            return self.number(first)
        return self.of_text(name, self.text(first).code, arguments[-1].code)

    def of_numbers(self, name: str, numbers: list[str]) -> str:
        first, *rest = numbers
        if name == "clip":
            return f"np.minimum(np.maximum({first}, {rest[0]}), {rest[1]})"
        if name == "round":
            scale = f"10.0 ** np.round({rest[0]})" if rest else ""
            return f"(np.round({first} * {scale}) / {scale})" if rest else f"np.round({first})"
        columns = ", ".join(f"{k}: {each}" for k, each in enumerate(numbers))
        return f"pd.DataFrame({{{columns}}}).{name}(axis=1, skipna=False)"

    def of_text(self, name: str, text: str, sought: str) -> Piece:
        if name == "length":
            return Piece(f"{text}.str.len().astype(float)", "number")
        if name in ("lower", "upper", "strip"):
            return Piece(f"{text}.str.{name}()", "text")
        plain = ", regex=False" if name == "contains" else ""
        return Piece(f"{text}.str.{name}({sought}{plain}, na=False)", "truth")

    def either(self, condition: str, yes: Piece, no: Piece) -> Piece:
        kinds = {yes.kind, no.kind}
        convert = self.date if "date" in kinds else self.text if "text" in kinds else self.number
        yes, no = convert(yes), convert(no)
        return Piece(f"{self.series(yes)}.where({condition}, {no.code})", yes.kind)


def _joined(operator: str, tests: list[str]) -> str:
    return tests[0] if len(tests) == 1 else f"({operator.join(tests)})"
