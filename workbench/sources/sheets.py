"""Excel and OpenDocument workbooks."""

import io
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from workbench.base.errors import WorkbenchError, listed, nearest
from workbench.base.text import count
from workbench.sources import layout, sheet_display
from workbench.sources.cells import Reading, typed_cells
from workbench.sources.containers import check_width, unpacked
from workbench.sources.formats import cell_text
from workbench.sources.grid import data_blocks
from workbench.sources.header import find_header, head_size

MOST_CELLS = 50_000_000  # each becomes a Python object


def sheet_cells(reading: Reading) -> Iterator[pd.DataFrame]:
    data = unpacked(reading.path)
    try:
        sheet = _chosen_sheet(reading, CalamineWorkbook.from_filelike(io.BytesIO(data)))
        rows, merged = sheet.to_python(skip_empty_area=False), sheet.merged_cell_ranges or []
    except CalamineError as error:
        raise WorkbenchError(f"Cannot read {reading.path.name} as a workbook: {error}.") from error
    faults = {}
    with _optional(reading, "errors and unsaved formulas, so any count as empty cells"):
        faults = sheet_display.faulty_cells(data, sheet.name)
    for (row, at), text in faults.items():
        if row < len(rows) and at < len(rows[row]):
            rows[row][at] = text
    head = [[cell_text(cell) for cell in row] for row in rows[: head_size(reading)]]
    header = find_header(reading, head, merged)
    header = replace(header, names=header.names or [""] * len(head[0]))
    names, reading.unnamed = layout.column_names(header.names, len(head[0]), reading.notes)
    unsaved = [at for (row, at), text in faults.items() if row >= header.start and not text]
    if unsaved:
        where = listed(
            names[at] if at < len(names) else f"column_{at + 1}" for at in Counter(unsaved)
        )
        reading.notes.append(
            f"The sheet has {count(len(unsaved), 'formula')} with no saved value, now missing, in "
            f"{where}. Open the workbook in a spreadsheet and save it again."
        )
    if len(rows) == header.start:
        yield pd.DataFrame(columns=names)
        return
    if filled := sheet_display.fill_merged(rows, header.start, merged):
        reading.notes.append(
            f"Repeated the merged cells of {listed(names[at] for at in sorted(filled))} down "
            f"their rows, which filled {count(filled.total(), 'cell')}."
        )
    sheet_display.mend_durations(rows, header.start)
    with _optional(reading, "number formats, so a cell that shows 30% is 0.3"):
        sheet_display.mark_percentages(rows, header.start, data, sheet.name)
    # The text decides which rows are data; the cells keep the types that the workbook gave them.
    by_column = zip(*rows[header.start :], strict=True)
    columns = [pa.array([*map(cell_text, cells)], pa.string()) for cells in by_column]
    block = pa.table([*columns, np.arange(header.start, len(rows))], [*names, ""])
    for table in data_blocks(reading, header, [block]):
        kept = [rows[position] for position in table[-1].to_pylist()]
        yield pd.DataFrame(
            {
                name: typed_cells([None if row[at] == "" else row[at] for row in kept])
                for at, name in enumerate(names)
            }
        )


@contextmanager
def _optional(reading: Reading, what: str) -> Iterator[None]:
    """openpyxl and xlrd know no .ods or .xlsb, and fail in many ways where the values are sound."""
    try:
        yield
    except MemoryError:
        raise
    except Exception:
        reading.notes.append(f"Could not read the sheet's {what}.")


def _chosen_sheet(reading: Reading, book: CalamineWorkbook) -> CalamineSheet:
    """The sheet asked for, or else the largest: covers and notes tend to come first."""
    file, name = reading.path.name, reading.options.sheet
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [each.name for each in sheets]
    if name is not None and name not in names:
        if not (name.isdecimal() and 1 <= int(name) <= len(names)):
            raise WorkbenchError(f"There is no sheet `{name}` in {file}. {nearest(name, names)}")
        name = names[int(name) - 1]
    visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    candidates = map(book.get_sheet_by_name, visible or names if name is None else [name])
    sheet = max(candidates, key=lambda each: each.height * each.width, default=None)
    if sheet is None or sheet.end is None:
        raise WorkbenchError(f"The sheet `{name}` is empty." if name else f"{file} is empty.")
    height, width = (last + 1 for last in sheet.end)
    check_width(reading.path, width)
    if height * width > MOST_CELLS:
        raise WorkbenchError(
            f"The sheet `{sheet.name}` spans {height:,} rows and {width:,} columns, and Workbench "
            f"reads up to {MOST_CELLS:,} cells of a workbook. Save it as CSV."
        )
    reading.decided |= {"sheet": sheet.name, "sheets": tuple(names)}
    if others := [other for other in names if other != sheet.name]:
        reading.notes.append(f"Read the sheet `{sheet.name}`. There is also {listed(others)}.")
    return sheet
