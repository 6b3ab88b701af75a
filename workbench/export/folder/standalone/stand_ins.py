"""In place of what would need a library that this model does not."""

from typing import Any, NoReturn

from workbench.base.errors import WorkbenchError


def default_of(default: Any, **checks: Any) -> Any:
    return default


def refuse_file(reading: Any, *details: Any) -> NoReturn:
    raise WorkbenchError(
        f"This folder has no reader for {reading.path.name}. Save it as CSV, JSON or Parquet."
    )


def refuse_delta(folder: Any) -> NoReturn:
    raise WorkbenchError(
        f"This folder has no reader for the Delta table {folder}. Save its rows as Parquet."
    )
