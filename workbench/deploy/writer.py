"""Writing predictions and forecasts as CSV or Parquet, to a file or to standard output."""

import io
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.base.errors import WorkbenchError
from workbench.base.file_kinds import PARQUET_FILE
from workbench.base.files import scratch_folder
from workbench.base.text import safe
from workbench.deploy.destination import Destination
from workbench.sources.arrow_cells import arrow_column
from workbench.sources.batches import apply_formats
from workbench.sources.formats import ColumnFormat, cell_text
from workbench.sources.spool import write_batches

Batch: TypeAlias = Mapping[str, Any] | pd.DataFrame  # some rows, as columns by name

TEXT = pa.large_string()
# A spreadsheet runs a cell that starts like this, unless it is a signed amount or only dashes.
FORMULA = r"^\s*[=@+-]\s*\S"
AMOUNT = r"^\s*(-+|[+-][$€£¥]?[\d.,' ]+([eE][+-]?\d+)?[%€]?)\s*$"


def write_predictions(
    batches: Iterable[Batch],
    out: Destination | None,
    formats: Mapping[str, ColumnFormat],
    defuse: bool = False,
) -> int:
    """Without `out`, to standard output. Returns how many cells a spreadsheet would run.

    In Parquet, the columns that have `formats` are typed as they were in training.
    """
    if out is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        return write_csv(batches, sys.stdout, defuse=defuse)
    if defuse and is_parquet(out):
        raise WorkbenchError("--spreadsheet is for CSV. In Parquet no cell is a formula.")
    with out.writing() as path:
        if not is_parquet(out):
            return save_csv(batches, path, out.path.suffix, defuse)
        with scratch_folder(out.path.parent) as waiting:
            write_batches((_arrow_table(batch, formats) for batch in batches), path, waiting)
        return 0


def write_frame(rows: pd.DataFrame, out: Destination | None) -> int:
    """The same for rows that are all in memory and typed already, such as a forecast's."""
    if out is None or not is_parquet(out):
        return write_predictions([with_times_as_text(rows)], out, {})
    with out.writing() as path:
        rows.to_parquet(path, index=False)
    return 0


def is_parquet(out: Destination | None) -> bool:
    return out is not None and out.kind == PARQUET_FILE


def input_names(inputs: Iterable[str], outputs: Iterable[str]) -> dict[str, str]:
    """New names for the input columns that are named like an output."""
    taken, names = set(inputs), {}
    for output in outputs:
        name = output
        while name in taken:
            name = f"input_{name}"
        if name != output:
            names[output] = name
    return names


def save_csv(batches: Iterable[Batch], path: Path, suffix: str, defuse: bool) -> int:
    """`path` may be a scratch file, so the `suffix` of the final name sets the separator."""
    encoding = "utf-8-sig" if defuse else "utf-8"  # Excel knows UTF-8 only by its byte order mark
    with path.open("w", encoding=encoding, newline="") as stream:
        return write_csv(batches, stream, "\t" if suffix.lower() == ".tsv" else ",", defuse)


def write_csv(
    batches: Iterable[Batch], stream: IO[str], sep: str = ",", defuse: bool = False
) -> int:
    """Returns the number of formulas. With `defuse`, each gets an apostrophe before it."""
    formulas = 0
    for position, batch in enumerate(batches):
        if position == 0:
            formulas += _write_lines(([name] for name in batch), stream, sep, defuse)
        formulas += _write_lines((batch[name] for name in batch), stream, sep, defuse)
    return formulas


def as_text(column: Any) -> pa.Array:
    """Text verbatim, numbers in full, and a missing value as empty text."""
    cells = pd.Series(column)
    if cells.dtype != "str" and cells.dtype.kind not in "if":
        texts = [cell if isinstance(cell, str) else cell_text(cell) for cell in cells.array]
        cells = pd.Series(texts, dtype="str")
    return pc.fill_null(pa.chunked_array(pa.array(cells)).combine_chunks().cast(TEXT), "")


def with_times_as_text(rows: pd.DataFrame) -> pd.DataFrame:
    """One spelling for a whole column, in which midnight keeps its hour if others have one."""
    return rows.astype({name: "str" for name in rows if rows[name].dtype.kind == "M"})


def _write_lines(columns: Iterable[Any], stream: IO[str], sep: str, defuse: bool) -> int:
    fields, formulas = [], 0
    for cells in map(as_text, columns):
        is_formula = pc.match_substring_regex(cells, FORMULA)
        if is_formula.true_count:
            is_formula = pc.and_not(is_formula, pc.match_substring_regex(cells, AMOUNT))
        formulas += is_formula.true_count
        if defuse:
            cells = pc.if_else(is_formula, _joined("'", cells), cells)
        fields.append(_quoted(cells, sep))
    lines = _joined(*fields, between=sep).to_pylist()
    shown = map(safe, lines) if stream.isatty() else lines
    stream.write("\n".join([*shown, ""]))
    return formulas


def _quoted(cells: pa.Array, sep: str) -> pa.Array:
    needed = pc.match_substring_regex(cells, f'["\r\n{sep}]')
    if not needed.true_count:
        return cells
    return pc.if_else(needed, _joined('"', pc.replace_substring(cells, '"', '""'), '"'), cells)


def _joined(*parts: Any, between: str = "") -> pa.Array:
    texts = (pa.scalar(part, TEXT) if isinstance(part, str) else part for part in (*parts, between))
    return pc.binary_join_element_wise(*texts)


def _arrow_table(batch: Batch, formats: Mapping[str, ColumnFormat]) -> pa.Table:
    columns = [_typed_column(pd.Series(batch[name]), formats.get(name)) for name in batch]
    return pa.table(columns, names=list(batch))


def _typed_column(cells: pd.Series, format: ColumnFormat | None) -> pa.Array:
    """Numbers and dates are typed if every cell can be read. All else stays as it was."""
    if cells.dtype == "category":  # each batch would have levels of its own
        cells = pd.Series(cells.to_numpy())
    if cells.dtype == "str" and format:
        # A local time would lose its offset.
        if format.holds_numbers or (format.kind == "datetime" and format.zone in ("", "UTC")):
            typed, failed = apply_formats(cells.to_frame("cells"), {"cells": format})
            if not failed["cells"].any():
                return arrow_column(typed["cells"])
        cells = cells.mask(cells == "")
    return arrow_column(cells)
