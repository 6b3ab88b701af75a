"""The one way to open DuckDB: within Workbench's memory and threads, and shut off from files."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from workbench.base.errors import WorkbenchError
from workbench.base.jobs.pool import own_threads
from workbench.base.memory import memory_limit, room
from workbench.base.text import byte_size

# Without these a query could fetch an extension.
NO_EXTENSIONS = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}

# By process and settings. A fork must neither use its parent's database nor close it.
_KEPT: dict[tuple[int, int, str], Any] = {}


@contextmanager
def open_duckdb(path: str | None = None) -> Iterator[Any]:
    """A database file, to read only, or else an empty database in memory."""
    with tempfile.TemporaryDirectory() as spill, _within_memory():
        # Connections to one file must all have the same settings.
        config = {"threads": own_threads()} | ({} if path else {"temp_directory": spill})
        with _connect(path, config) as database:
            yield database


@contextmanager
def kept_duckdb(settings: str) -> Iterator[Any]:
    """A new connection to an empty database that stays open, since starting one takes longer than
    a query of a few rows. It has one thread, and never spills to disk.
    """
    key = os.getpid(), room(), settings
    if (kept := _KEPT.get(key)) is None:
        kept = _KEPT[key] = _connect(None, {"threads": 1, "temp_directory": ""}).execute(settings)
    try:
        with _within_memory(), kept.cursor() as database:
            yield database
    except BaseException:
        _KEPT.pop(key, None)  # an internal error leaves a database unusable
        raise


def _connect(path: str | None, config: dict[str, Any]) -> Any:
    import duckdb  # slow to import

    config = config | {"memory_limit": f"{room()}B"} | NO_EXTENSIONS
    database = duckdb.connect(path or ":memory:", bool(path), config)
    return database.execute("SET enable_external_access = false; SET enable_progress_bar = false")


@contextmanager
def _within_memory() -> Iterator[None]:
    import duckdb

    try:
        yield
    except duckdb.OutOfMemoryException:
        raise WorkbenchError(
            f"DuckDB needs more than {byte_size(memory_limit())} of memory for this. "
            "Allow more with --memory, or use fewer threads with WORKBENCH_THREADS."
        ) from None
