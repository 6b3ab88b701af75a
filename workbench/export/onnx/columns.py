"""A table's columns in a graph, and the inputs that they are read from."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from onnx import TensorProto

from workbench.base.columns import as_floats, column_kind, level_text
from workbench.export.onnx.dates import DAY, read_dates
from workbench.export.onnx.graph import Graph, Tensor
from workbench.sources.formats import SHEET_ERRORS, TRUTH, ColumnFormat, parse_column

CONVENTIONS = {
    "number": "A double. NaN is missing.",
    "category": 'A string, spelt as in the training file. "" is missing. A new level is allowed.',
    "date": 'A string such as 2024-01-31 or 2024-01-31T18:30:00, with no zone. "" is missing.',
    "text": 'A string. "" is missing.',
}


@dataclass(frozen=True)
class Column:
    """Numbers and dates are doubles, with NaN for missing. The rest are strings, with ""."""

    kind: str
    values: Tensor

    @classmethod
    def of(cls, graph: Graph, kind: str, value: float | str | None) -> "Column":
        """The same value in every row; a date as text."""
        if kind in ("category", "text"):
            return cls(kind, graph.for_each_row(value or ""))
        if value is None:
            return cls(kind, graph.for_each_row(np.nan))
        return cls(
            kind, graph.for_each_row(microseconds_of(value) if kind == "date" else float(value))
        )

    @property
    def is_string(self) -> bool:
        return self.kind in ("category", "text")

    @property
    def missing(self) -> Tensor:
        return self.values.op("Equal", "") if self.is_string else self.values.op("IsNaN")

    @property
    def floats(self) -> Tensor:
        """As `as_floats`, which counts a date in days."""
        return self.values / DAY if self.kind == "date" else self.values

    def codes(self, levels: Sequence[str]) -> Tensor:
        """Each cell's position in `levels`, or else their number. A missing cell's level is ""."""
        if self.is_string:
            return self.values.positions_in(levels or [""], len(levels))
        codes = {np.inf: levels.index("") if "" in levels else len(levels)}  # of a missing cell
        for code, level in enumerate(levels):
            with suppress(ValueError):
                codes |= {float(level): code} if level_text(float(level)) == level else {}
        positions = self.values.filled(np.inf).positions_in(list(codes))
        return positions.rows_of([*codes.values(), len(levels)]).cast(TensorProto.INT64)

    def among(self, values: Sequence[float | str]) -> Tensor:
        """Whether each cell is one of these, which are of its own type."""
        return self.values.positions_in(list(dict.fromkeys(values))).cast() >= 0

    def masked(self, condition: Tensor) -> "Column":
        return Column(self.kind, condition.where("" if self.is_string else np.nan, self.values))


Frame = dict[str, Column]


def microseconds_of(date: object) -> float:
    return float(pd.Timestamp(date).as_unit("us").to_datetime64().astype(np.int64))


def kind_of(format: ColumnFormat) -> str:
    return column_kind(parse_column(pd.Series([""], dtype="str"), format)[0])


def replaced(text: Tensor, replacements: Mapping[str, str]) -> Tensor:
    positions = text.positions_in(list(replacements))
    return (positions.cast() < 0).where(text, positions.rows_of(list(replacements.values())))


def read_input(graph: Graph, name: str, format: ColumnFormat) -> Column:
    """A new input, with the training file's spellings of missing values and of levels."""
    kind = kind_of(format)
    if kind == "number":
        column = Column(kind, graph.input(name, TensorProto.DOUBLE, CONVENTIONS[kind]).finite())
        codes = format.missing_numbers
        return column.masked(column.among(codes)) if codes else column
    clock = f" It is the time in {format.zone}." if format.zone else ""
    text = _stripped(graph.input(name, TensorProto.STRING, CONVENTIONS[kind] + clock))
    if kind == "date":
        absent = dict.fromkeys([*format.missing, "NaT"], "")
        return Column(kind, read_dates(replaced(text, absent), name))
    return Column(kind, replaced(text, _respellings(format)))


def _stripped(text: Tensor) -> Tensor:
    blank = text.op("RegexFullMatch", pattern=r"\s*")  # which would split into nothing
    pieces = blank.where("?", text).op("StringSplit", maxsplit=0)
    return blank.where("", pieces.op("Reshape", [-1, 1]))


def _respellings(format: ColumnFormat) -> dict[str, str]:
    """The likely spellings that Workbench reads as something else, each with what that is."""
    words = [*format.levels, *(TRUTH if format.kind == "boolean" else ())]
    cased = [case(word) for word in words for case in (str.lower, str.upper, str.title)]
    numbered = [f"{level}.0" for level in format.levels if level.lstrip("-").isdecimal()]
    flags = ["0", "1"] if format.kind == "boolean" else []
    spelt = list(dict.fromkeys(["", *format.missing, *SHEET_ERRORS, *cased, *numbered, *flags]))
    read = parse_column(pd.Series(spelt, dtype="str"), format)[0].astype("str").fillna("")
    return {
        text: level for text, level in zip(spelt, read, strict=True) if text != level or not text
    }


def feed_of(rows: pd.DataFrame) -> dict[str, np.ndarray]:
    """Typed rows as the graph takes them."""
    feed = {}
    for name, column in rows.items():
        if (kind := column_kind(column)) == "number":
            feed[name] = as_floats(column)
        elif kind == "date":
            feed[name] = np.array(["" if pd.isna(at) else at.isoformat() for at in column], object)
        else:
            feed[name] = column.astype("str").fillna("").to_numpy(object)
    return {name: values[:, None] for name, values in feed.items()}
