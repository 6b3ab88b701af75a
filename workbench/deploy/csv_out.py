"""Columns as lines of CSV, with an eye on what a spreadsheet or a terminal would make of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.base.text import safe
from workbench.sources.formats import cell_text

TEXT = pa.large_string()
# A spreadsheet runs a cell that starts like this, unless it is a signed amount or only dashes.
FORMULA = r"^\s*[=@+-]\s*\S"
AMOUNT = r"^\s*(-+|[+-][$€£¥]?[\d.,' ]+([eE][+-]?\d+)?[%€]?)\s*$"


def as_text(column: Any) -> pa.Array:
    """Text verbatim, numbers in full, and a missing value as empty text."""
    cells = pd.Series(column)
    if cells.dtype != "str" and cells.dtype.kind not in "if":
        texts = [cell if isinstance(cell, str) else cell_text(cell) for cell in cells.array]
        cells = pd.Series(texts, dtype="str")
    return pc.fill_null(pa.chunked_array(pa.array(cells)).combine_chunks().cast(TEXT), "")


@dataclass
class Sheet:
    """It counts `formulas`, and with `defuse` puts an apostrophe before each."""

    stream: IO[str]
    sep: str = ","
    defuse: bool = False
    formulas: int = 0

    def write(self, columns: Iterable[pa.Array]) -> None:
        cells = [self._quoted(self._defused(column)) for column in columns]
        lines = _joined(*cells, between=self.sep).to_pylist()
        shown = map(safe, lines) if self.stream.isatty() else lines
        self.stream.write("\n".join([*shown, ""]))

    def _defused(self, cells: pa.Array) -> pa.Array:
        formulas = pc.match_substring_regex(cells, FORMULA)
        if formulas.true_count:
            formulas = pc.and_not(formulas, pc.match_substring_regex(cells, AMOUNT))
        self.formulas += formulas.true_count
        return pc.if_else(formulas, _joined("'", cells), cells) if self.defuse else cells

    def _quoted(self, cells: pa.Array) -> pa.Array:
        needed = pc.match_substring_regex(cells, f'["\r\n{self.sep}]')
        if not needed.true_count:
            return cells
        return pc.if_else(needed, _joined('"', pc.replace_substring(cells, '"', '""'), '"'), cells)


def _joined(*parts: Any, between: str = "") -> pa.Array:
    texts = (pa.scalar(part, TEXT) if isinstance(part, str) else part for part in (*parts, between))
    return pc.binary_join_element_wise(*texts)
