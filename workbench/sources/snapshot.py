"""Rows that would not be there to read twice, from a database or a pipe, kept as a file."""

import atexit
import json
import shutil
import sys
import tempfile
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from workbench.base.address import Origin
from workbench.base.errors import WorkbenchError
from workbench.base.files import discard_abandoned, scratch_in, write_failure
from workbench.base.project import Project
from workbench.sources import layout
from workbench.sources.containers import file_digest
from workbench.sources.database import Connection, connect, statement
from workbench.sources.spool import write_batches

ASKED = b"workbench.asked"  # in a snapshot's metadata: its table and its query


@dataclass
class Fetch:
    """One query's rows on their way to a file. Another thread may watch `rows`, and `cancel`."""

    origin: Origin
    rows: int = 0
    _connection: Connection | None = None
    _cancelled: bool = False

    def tables(self) -> list[str]:
        with connect(self.origin) as self._connection:
            return list(self._connection.tables())

    def run(self, project: Project | None = None, may_be_empty: bool = False) -> Path:
        """A Parquet file that lasts as long as this process, unless a `project` keeps it."""
        folder = _new_folder()
        path = folder / f"{self.origin.name}.parquet"
        try:
            with closing(self._batches()) as batches:
                write_batches(batches, path, folder, {ASKED: _asked(self.origin)})
            if not (self.rows or may_be_empty):
                what = f"`{self.origin.table}` has" if self.origin.table else "The query gives"
                raise WorkbenchError(f"{what} no rows in {self.origin.label}.")
        except BaseException as error:
            shutil.rmtree(folder, ignore_errors=True)
            if isinstance(error, OSError):
                raise write_failure(path, error) from error
            raise
        return kept(path, project) if project else path

    def cancel(self) -> None:
        self._cancelled = True
        with suppress(Exception):  # it may have closed just now
            if self._connection:
                self._connection.interrupt()

    def _counted(self, batch: pa.Table) -> pa.Table:
        if self._cancelled:
            raise WorkbenchError("Cancelled.")
        self.rows += len(batch)
        return batch.rename_columns(layout.column_names(batch.column_names, batch.shape[1], [])[0])

    def _batches(self) -> Generator[pa.Table, None, None]:
        with connect(self.origin) as self._connection:
            sql = statement(self._connection, self.origin)
            yield from map(self._counted, self._connection.batches(sql))


def _asked(origin: Origin) -> bytes:
    return json.dumps([origin.table, origin.query]).encode()


def is_snapshot_of(path: Path, origin: Origin) -> bool:
    try:
        return (pyarrow.parquet.read_schema(path).metadata or {}).get(ASKED) == _asked(origin)
    except (OSError, pa.ArrowException):
        return False


def from_standard_input() -> Path:
    if sys.stdin.isatty():
        raise WorkbenchError("`-` reads a table from a pipe, and nothing is piped in.")
    with (path := _new_folder() / "stdin").open("wb") as file:
        shutil.copyfileobj(sys.stdin.buffer, file)
    return path


@cache
def _scratch() -> Path:
    parent = Path(tempfile.gettempdir()).resolve()
    discard_abandoned(parent)
    atexit.register(discard_fetched)
    return scratch_in(parent)


def _new_folder() -> Path:
    _scratch().mkdir(0o700, exist_ok=True)
    return Path(tempfile.mkdtemp(dir=_scratch()))


def is_fetched(path: Path) -> bool:
    """Whether it will go when this process ends."""
    return path.is_relative_to(_scratch())


def discard_fetched() -> None:
    shutil.rmtree(_scratch(), ignore_errors=True)


def kept(path: Path, project: Project) -> Path:
    """A copy in the project, named by its contents so that it replaces no earlier one."""
    copy = project.folder / "data" / file_digest(path)[:12] / path.name
    with project.replacing(copy) as scratch:
        shutil.copy2(path, scratch)  # its time says when the rows were taken
    return copy.resolve()
