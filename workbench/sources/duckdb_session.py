"""The one way to open DuckDB: within Workbench's memory and threads, and shut off from files."""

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


@contextmanager
def open_duckdb(path: str | None = None) -> Iterator[Any]:
    """A database file, to read only, or else an empty database in memory."""
    import duckdb  # slow to import

    config: dict[str, Any] = {"memory_limit": f"{room()}B", "threads": own_threads()}
    with tempfile.TemporaryDirectory() as spill:
        if path is None:  # connections to one file must all have the same settings
            config["temp_directory"] = spill
        with duckdb.connect(path or ":memory:", bool(path), config | NO_EXTENSIONS) as database:
            database.execute("SET enable_external_access = false; SET enable_progress_bar = false")
            try:
                yield database
            except duckdb.OutOfMemoryException:
                raise WorkbenchError(
                    f"DuckDB needs more than {byte_size(memory_limit())} of memory for this. "
                    "Allow more with --memory, or use fewer threads with WORKBENCH_THREADS."
                ) from None
