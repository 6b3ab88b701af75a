"""Running a user's SQL on one table, `data`. It can reach nothing else, and cannot run for ever."""

import re
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import pandas as pd
import pyarrow as pa

from workbench.base.columns import HIDDEN
from workbench.base.errors import WorkbenchError, nearest
from workbench.base.memory import room
from workbench.base.text import byte_size
from workbench.sources.arrow_cells import plain_column
from workbench.sources.duckdb_session import kept_duckdb, open_duckdb
from workbench.sources.formats import ColumnFormat
from workbench.sources.parquet import column_cells

SECONDS = 60  # that a query may take, and as long again for each of so many rows:
ROWS_IN_TIME = 10_000_000
COPIES = 5  # of a query's result, on its way to a typed table
BATCH_ROWS = 100_000
# With one thread and a seed, sums, ties and samples come out the same every time.
SETTINGS = "SET threads = 1; SET GLOBAL TimeZone = 'UTC'; SET lock_configuration = true"
SEED = "SELECT setseed(0)"
FEW_ROWS = 10_000  # a query of so many takes less time than DuckDB takes to start
UNKNOWN_COLUMN = re.compile(r'(?:Referenced column|Column) "(.+?)" (?:in \w+ list )?not found')

WATCH_SECONDS = 0.05
# Setting this event cancels the queries of the thread that has put it here.
CANCELLING: ContextVar[threading.Event | None] = ContextVar("cancelling", default=None)


def arrow_rows(frame: pd.DataFrame, formats: Mapping[str, ColumnFormat]) -> pa.Table:
    """Whole numbers are integers, whether or not some cell is empty."""
    columns = {}
    for name, values in frame.items():
        columns[name] = pa.array(values, from_pandas=True)
        if formats[name].whole and values.dtype.kind == "f":
            with suppress(pa.ArrowInvalid):
                columns[name] = columns[name].cast(pa.int64())
    return pa.table(columns)


@contextmanager
def session(rows: Any, columns: Mapping[str, Any]) -> Iterator[Any]:
    """DuckDB with Arrow's table or dataset as `data`. Its errors become one line each."""
    import duckdb  # slow to import

    size = len(rows) if isinstance(rows, pa.Table) else rows.count_rows()
    seconds = SECONDS * (1 + size // ROWS_IN_TIME)
    deadline, cancelled, done = time.monotonic() + seconds, CANCELLING.get(), threading.Event()

    def watch() -> None:
        while not done.wait(WATCH_SECONDS):
            if time.monotonic() > deadline or (cancelled and cancelled.is_set()):
                database.interrupt()

    with kept_duckdb(SETTINGS) if size <= FEW_ROWS else _own_duckdb() as database:
        database.register("data", rows).execute(SEED).fetchall()
        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield database
        except duckdb.OutOfMemoryException:
            raise
        except (duckdb.Error, OSError, pa.ArrowException) as error:
            require_wanted()
            if time.monotonic() > deadline:
                raise WorkbenchError(f"The query was stopped after {seconds} seconds.") from None
            raise WorkbenchError(_explained(error, columns)) from None
        finally:
            done.set()
            watcher.join()


@contextmanager
def _own_duckdb() -> Iterator[Any]:
    with open_duckdb() as database:
        yield database.execute(f"SET max_temp_directory_size = '{room()}B'; {SETTINGS}")


def require_wanted() -> None:
    if (cancelled := CANCELLING.get()) and cancelled.is_set():
        raise WorkbenchError("The query was cancelled.")


def _explained(error: Exception, columns: Mapping[str, Any]) -> str:
    said = str(error).split("\n")[0]
    if found := UNKNOWN_COLUMN.search(said):
        return f"The query names `{found[1]}`, which is no column. {nearest(found[1], columns)}"
    if said.startswith(("Permission Error", "Catalog Error: Table")):
        return f"A query can read only the table `data`. {said.split(': ', 1)[1]}"
    return f"The query failed. {said}"


def require_room_for(size: float) -> None:
    if size > (most := room() // COPIES):
        raise WorkbenchError(
            f"The query gives more than {byte_size(most)}, and its result is held in memory. "
            "Keep fewer rows or columns, or allow more with --memory."
        )


def cells_from(database: Any, sql: str, sort: bool = False) -> pd.DataFrame:
    """The query's result, as the cells of a Parquet file would be. `sort` is by every column."""
    size, batches = 0, []
    reader = database.sql(sql).to_arrow_reader(BATCH_ROWS)
    for batch in reader:
        size += batch.nbytes
        require_room_for(size)
        batches.append(batch)
    found = pa.Table.from_batches(batches, reader.schema)
    if sort:
        database.register(HIDDEN, found)
        found = database.sql(f"FROM {HIDDEN} ORDER BY ALL").to_arrow_table()
    plain = (pa.chunked_array([plain_column(each.combine_chunks())]) for each in found.columns)
    columns = dict(zip(found.column_names, map(column_cells, plain), strict=True))
    return pd.DataFrame(columns, copy=False)
