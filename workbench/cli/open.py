"""`workbench [FILE or PROJECT]`."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from workbench.base.address import STANDARD_INPUT, database_kind, is_there
from workbench.base.errors import WorkbenchError
from workbench.cli.main import Launcher
from workbench.cli.options import ADDRESS, data_flag, reading_flags


@click.command("open")
@click.argument("path", type=ADDRESS, required=False)
@click.option("--ascii", "ascii_only", is_flag=True, help="Draw plots and frames in plain ASCII.")
@data_flag
@reading_flags
@click.pass_obj
def command(
    launch: Launcher,
    path: str | Path | None,
    ascii_only: bool,
    data: str | None,
    reading: dict[str, Any],
) -> None:
    """Open the app."""
    if str(path) == STANDARD_INPUT:
        path = _piped()
    if isinstance(path, Path) and not is_there(path):
        raise WorkbenchError(f"There is no file or project at {path}.")
    if isinstance(path, Path) and path.is_file() and path.stat().st_size == 0:
        raise WorkbenchError(f"{path} is empty.")
    if "table" in reading and not (path and database_kind(path)):
        raise WorkbenchError("--table needs a database. In a project, see Data, Source.")
    if "query" in reading and not path:
        raise WorkbenchError("--query needs a file or a database to read.")
    if data and not path:
        raise WorkbenchError("--data needs a project or a recipe to open.")
    launch(path=path, options=reading | ({"path": data} if data else {}), ascii_only=ascii_only)


def _piped() -> Path:
    """The table in the pipe. From then on, the keys come from the terminal."""
    from workbench.sources.snapshot import from_standard_input

    path = from_standard_input()
    with suppress(OSError), Path("/dev/tty").open("rb") as terminal:
        os.dup2(terminal.fileno(), 0)
    return path
