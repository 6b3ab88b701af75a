"""`workbench [FILE or PROJECT]`."""

from pathlib import Path
from typing import Any

import click

from workbench.base.errors import WorkbenchError
from workbench.cli.main import Launcher
from workbench.cli.options import PATH, data_flag, reading_flags


@click.command("open")
@click.argument("path", type=PATH, required=False)
@click.option("--ascii", "ascii_only", is_flag=True, help="Draw plots and frames in plain ASCII.")
@data_flag
@reading_flags
@click.pass_obj
def command(
    launch: Launcher, path: Path | None, ascii_only: bool, data: str | None, reading: dict[str, Any]
) -> None:
    """Open the app."""
    if path and not path.exists():
        raise WorkbenchError(f"There is no file or project at {path}.")
    if path and path.is_file() and path.stat().st_size == 0:
        raise WorkbenchError(f"{path} is empty.")
    if data and not path:
        raise WorkbenchError("--data needs a project or a recipe to open.")
    launch(path=path, options=reading | ({"path": data} if data else {}), ascii_only=ascii_only)
