"""Parquet files."""

from collections.abc import Iterator, Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from workbench.base.errors import WorkbenchError
from workbench.sources import layout
from workbench.sources.cells import Reading, typed_cells
from workbench.sources.containers import MOST_BYTES, check_width, unpacked
from workbench.sources.formats import cell_text
from workbench.sources.numbers import EXACT

# Parquet packs a constant column into almost nothing, so its limit is on cells of 8 bytes each.
MOST_CELLS = MOST_BYTES // 8


def parquet_cells(
    reading: Reading, groups: Sequence[int] | None = None, columns: Sequence[str] | None = None
) -> Iterator[pd.DataFrame]:
    """In batches it may be of some row `groups`, and then has at least these `columns`."""
    path = reading.path
    with path.open("rb") as raw:
        source = path if raw.read(4) == b"PAR1" else pa.BufferReader(unpacked(path))
    try:
        with pyarrow.parquet.ParquetFile(source, pre_buffer=False, buffer_size=2**18) as file:
            rows, width = file.metadata.num_rows, file.metadata.num_columns
            check_width(path, width)
            if reading.batch_rows and rows:
                before = range(groups[0] if groups else 0)
                start = sum(file.metadata.row_group(at).num_rows for at in before)
                known = columns and set(columns) <= set(file.schema_arrow.names)
                for batch in file.iter_batches(
                    reading.batch_rows, groups, columns if known else None
                ):
                    yield _frame(reading, _with_index(pa.Table.from_batches([batch]), start, rows))
                    start += len(batch)
            elif rows * width > MOST_CELLS:
                raise WorkbenchError(
                    f"{path.name} has {rows:,} rows of {width:,} columns, and Workbench holds up "
                    f"to {MOST_CELLS:,} cells. With --sample ROWS it streams the rest."
                )
            else:
                yield _frame(reading, _with_index(file.read(), 0, rows))
    except pa.ArrowException as error:
        raise WorkbenchError(f"Cannot read {path.name} as Parquet: {error}") from error


def _with_index(table: pa.Table, start: int, rows: int) -> pa.Table:
    """pandas saves a named index of evenly spaced ids as a remark in the schema, not a column."""
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"] is not None:
            ids = range(index["start"], index["stop"], index["step"])
            if len(ids) == rows:  # or another program has dropped rows since
                column = pa.array(ids[start : start + len(table)], pa.int64())
                table = table.add_column(0, str(index["name"]), column)
    return table


def _frame(reading: Reading, table: pa.Table) -> pd.DataFrame:
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    # pandas saves an unnamed index as a column of its own.
    table = table.select(
        [at for at, name in enumerate(table.column_names) if not name.startswith("__index_level_")]
    )
    names, reading.unnamed = layout.column_names(table.column_names, table.shape[1], reading.notes)
    return pd.DataFrame(dict(zip(names, map(column_cells, table.columns), strict=True)), copy=False)


def column_cells(column: pa.ChunkedArray) -> pd.Series:
    kind = column.type
    if pa.types.is_decimal(kind):
        digits = column.cast(pa.string())
        numbers = digits.cast(pa.float64()).to_pandas()
        return digits.to_pandas() if (numbers.abs() >= EXACT).any() else numbers
    if pa.types.is_nested(kind) or pa.types.is_time(kind):
        return typed_cells([cell_text(cell) for cell in column.to_pylist()])
    if pa.types.is_integer(kind) and column.null_count:
        numbers = column.to_pandas().rename(None)
        return numbers if numbers.abs().max() < EXACT else typed_cells(column.to_pylist())
    return column.to_pandas(date_as_object=False).rename(None)
