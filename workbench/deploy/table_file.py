"""Writing a typed table as CSV, Parquet or Excel."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from workbench.base.address import PARQUET
from workbench.base.errors import WorkbenchError
from workbench.base.file_kinds import CSV_FILE, EXCEL_FILE, PARQUET_FILE
from workbench.base.project import Project
from workbench.base.recipe import Recipe
from workbench.base.text import count
from workbench.deploy.destination import NOT_CSV, Destination
from workbench.deploy.writer import with_times_as_text, write_predictions
from workbench.sources.formats import cell_text
from workbench.sources.queries import arrow_rows
from workbench.sources.table import Table

Progress = Callable[[float], None]

BATCH_CELLS = 100_000
SHEET_ROWS, SHEET_COLUMNS, CELL_LETTERS = 1_048_575, 16_384, 32_767  # Excel's limits
FIRST_SHEET_DAY = pd.Timestamp("1900-03-01")  # before it, Excel's calendar is a day out
EXACT_IN_SHEET = 10**15
# XML has no control characters. Excel writes them, and text that looks like one, as _x001B_.
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def table_file(out: Path, project: Project | None, recipe: Recipe) -> Destination:
    """Its kind goes by its name."""
    kind = PARQUET_FILE if PARQUET.search(out.name) else CSV_FILE
    if out.suffix.lower() == ".xlsx":
        kind = EXCEL_FILE
    elif out.suffix.lower() in NOT_CSV:
        raise WorkbenchError(f"Name a file that ends in .csv, .parquet or .xlsx, not {out.name}.")
    return Destination(out, kind, project, recipe)


def save_table(
    table: Table,
    out: Destination | None,
    defuse: bool = False,
    progress: Progress = lambda share: None,
) -> list[str]:
    """Without `out`, as CSV to standard output. Returns what there is to say of the file."""
    units = {name: each.unit for name, each in table.formats.items() if each.unit}
    notes = [f"`{name}` is in {unit}." for name, unit in units.items()]
    if out and out.kind != CSV_FILE:
        with out.writing() as path:
            if out.kind == EXCEL_FILE:
                _write_workbook(table.frame, units, path, progress)
            else:
                pyarrow.parquet.write_table(_with_units(table, units), path)
        return notes
    formulas = write_predictions(_batches(as_written(table.frame), progress), out, {}, defuse)
    if formulas and not defuse:
        notes.append(
            f"A spreadsheet would run {count(formulas, 'cell')} as a formula. To keep such cells "
            "text, write .xlsx, or use --spreadsheet."
        )
    return notes


def as_written(frame: pd.DataFrame) -> pd.DataFrame:
    """With its labels and times as text."""
    return with_times_as_text(frame.astype(dict.fromkeys(frame.select_dtypes("category"), "str")))


def _batches(frame: pd.DataFrame, progress: Progress) -> Iterator[pd.DataFrame]:
    rows = max(BATCH_CELLS // frame.shape[1], 1)
    for start in range(0, max(len(frame), 1), rows):
        progress(start / max(len(frame), 1))
        yield frame.iloc[start : start + rows]


def _with_units(table: Table, units: dict[str, str]) -> pa.Table:
    rows = arrow_rows(table.frame, table.formats)
    fields = (
        f.with_metadata({"unit": units[f.name]}) if f.name in units else f for f in rows.schema
    )
    return pa.table(rows.columns, schema=pa.schema(fields))


def _write_workbook(
    frame: pd.DataFrame, units: dict[str, str], path: Path, progress: Progress
) -> None:
    from openpyxl import Workbook  # slow to import
    from openpyxl.cell import WriteOnlyCell

    if len(frame) > SHEET_ROWS or frame.shape[1] > SHEET_COLUMNS:
        raise WorkbenchError(
            f"A sheet holds {SHEET_ROWS:,} rows of {SHEET_COLUMNS:,} columns, and this table has "
            f"{len(frame):,} of {frame.shape[1]:,}. Write CSV or Parquet."
        )
    book = Workbook(write_only=True)
    sheet = book.create_sheet("data")

    def cell(name: str, value: Any) -> Any:
        value = _for_a_sheet(name, value)
        if not (isinstance(value, str) or name in units):
            return value
        made = WriteOnlyCell(sheet, value)
        if isinstance(value, str):
            made.data_type = "s"  # or `=A1` would be a formula, and `#N/A` an error
        else:
            made.number_format = 'General" ' + units[name].replace('"', "") + '"'
        return made

    try:
        sheet.append([cell(name, name) for name in frame])
        for batch in _batches(frame, progress):
            for row in batch.itertuples(index=False, name=None):
                sheet.append(list(map(cell, frame.columns, row)))
    finally:
        book.save(path)  # which also removes the sheet's own scratch file


def _for_a_sheet(name: str, value: Any) -> Any:
    """What Excel would change, such as a long id or an early date, is text."""
    if pd.isna(value):
        return None
    is_early = isinstance(value, pd.Timestamp) and value < FIRST_SHEET_DAY
    if is_early or (isinstance(value, int) and abs(value) >= EXACT_IN_SHEET):
        return cell_text(value)
    if not isinstance(value, str):
        return value
    if len(value) > CELL_LETTERS:
        raise WorkbenchError(
            f"A cell of `{name}` has {len(value):,} characters, and Excel holds {CELL_LETTERS:,}. "
            "Write CSV or Parquet."
        )
    return NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
