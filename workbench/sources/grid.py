"""From blocks of text cells to rows of data: no empty rows, repeated headers or footer."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.base.text import count
from workbench.sources import footer, layout
from workbench.sources.cells import Reading
from workbench.sources.header import Header


def data_frames(
    reading: Reading, header: Header, blocks: Iterable[pa.Table]
) -> Iterator[pd.DataFrame]:
    """The data rows under their column names: in one frame, or in batches of a bounded size."""
    names, reading.unnamed = layout.column_names(header.names, len(header.names), reading.notes)
    for table in data_blocks(reading, header, blocks):
        columns = [pd.array(column, dtype="str") for column in table.columns[: len(names)]]
        del table
        yield pd.DataFrame(dict(zip(names, columns, strict=True)), copy=False)


def data_blocks(reading: Reading, header: Header, blocks: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Columns past the header's width are carried along and not looked at."""
    held: list[pa.Table] = []
    empty_rows = headers = 0
    width = len(header.names)
    written = [[*row, *[""] * width][:width] for row in header.rows if any(row) and width > 1]
    reserve = footer.TAIL_ROWS + (reading.options.footer_rows or 0)
    for block in blocks:
        for row in written:
            if len(repeats := _rows_equal(block, row)):
                headers += len(repeats)
                block = _without(block, repeats)
        keeps_empty = reading.batch_rows and reading.keeps_empty_rows
        if not keeps_empty and len(empty := _rows_equal(block, [""] * width)):
            empty_rows += len(empty)
            block = _without(block, empty)
        held.append(block)
        if reading.batch_rows and sum(map(len, held)) >= reading.batch_rows + reserve:
            table = pa.concat_tables(held)
            empty = _rows_equal(table, [""] * width)
            filled = np.delete(np.arange(len(table)), empty)
            ready = int(filled[-reserve:][0]) if len(filled) else 0
            ready -= ready % reading.batch_rows
            if ready:
                yield table.slice(0, ready)
            held = [table.slice(ready)]
    if empty_rows:
        reading.notes.append(f"Left out {count(empty_rows, 'empty row')}.")
    if headers:
        reading.notes.append(f"Left out {count(headers, 'repeat')} of the header among the rows.")
    if held:
        held = [pa.concat_tables(held)]
        yield _without_footer(reading, held.pop(), width)


def _without_footer(reading: Reading, table: pa.Table, width: int) -> pa.Table:
    filled = np.arange(len(table))
    if reading.batch_rows:
        filled = np.delete(filled, _rows_equal(table, [""] * width))
    size = reading.options.footer_rows
    last = filled[-max(footer.TAIL_ROWS, size or 0) :]
    tail = table.slice(last[0]).take(last - last[0]) if len(last) else table.slice(0, 0)
    rows = list(zip(*(column.to_pylist() for column in tail.columns[:width]), strict=True))
    size = min(footer.footer_size(rows) if size is None else size, len(rows))
    reading.decided["footer_rows"] = size
    if size:
        reading.notes.append(footer.footer_note(rows[-size:]))
    end = int(filled[-size - 1]) + 1 if len(filled) > size else 0
    # One last row of empty cells is a row; a run of them is a spreadsheet's unused range.
    return table if not size and len(table) - end == 1 else table.slice(0, end)


def _rows_equal(table: pa.Table, cells: Sequence[str]) -> np.ndarray:
    """The positions of the rows that hold just these cells, padding aside."""
    positions = None
    for column, cell in zip(table.columns, cells, strict=False):
        candidates = column if positions is None else column.take(positions)
        same = pc.equal(pc.utf8_trim_whitespace(candidates), cell.strip()).to_numpy()
        positions = np.flatnonzero(same) if positions is None else positions[same]
        if not len(positions):
            break
    return np.arange(0) if positions is None else positions


def _without(table: pa.Table, positions: np.ndarray) -> pa.Table:
    keep = np.ones(len(table), bool)
    keep[positions] = False
    return table.filter(keep)
