"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from workbench.base.errors import WorkbenchError, listed, nearest
from workbench.sources import layout
from workbench.sources.cells import Reading, typed_cells
from workbench.sources.containers import check_size, check_width
from workbench.sources.formats import cell_text
from workbench.sources.grid import data_blocks

MOST_CELLS = 50_000_000  # each becomes a Python object


def sheet_cells(reading: Reading) -> Iterator[pd.DataFrame]:
    path, options = reading.path, reading.options
    check_size(path, path.stat().st_size)
    try:
        with path.open("rb") as file:
            rows = _chosen_sheet(reading, CalamineWorkbook.from_filelike(file))
    except CalamineError as error:
        raise WorkbenchError(f"Cannot read {path.name} as a workbook: {error}.") from error
    texts = [[cell_text(cell) for cell in row] for row in rows]
    head = texts[: layout.HEAD_ROWS + (options.header_row or 0)]
    header = layout.find_header(head, options.header_row, reading.expected)
    reading.decided["header_row"] = header.row
    reading.notes += layout.header_notes(header, head)
    labels = head[header.row - 1] if header.row else [""] * len(head[0])
    names, reading.unnamed = layout.column_names(labels, len(labels), reading.notes)
    if len(rows) == header.start:
        yield pd.DataFrame(columns=names)
        return
    # The text decides which rows are data; the cells keep the types that the workbook gave them.
    columns = [pa.array(cells, pa.string()) for cells in zip(*texts[header.start :], strict=True)]
    del texts
    block = pa.table([*columns, np.arange(header.start, len(rows))], [*names, ""])
    for table in data_blocks(reading, labels, [block]):
        kept = [rows[position] for position in table[-1].to_pylist()]
        yield pd.DataFrame(
            {
                name: typed_cells([None if row[at] == "" else row[at] for row in kept])
                for at, name in enumerate(names)
            }
        )


def _chosen_sheet(reading: Reading, book: CalamineWorkbook) -> list[list[Any]]:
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
    return sheet.to_python(skip_empty_area=False)
