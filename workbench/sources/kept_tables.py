"""Tables that a project keeps only because they are slow to make again."""

from contextlib import suppress

import pandas as pd

from workbench.base.errors import ReadOnlyError
from workbench.base.project import Project

MOST_KEPT = 6  # in each part of the project


def kept_table(project: Project | None, part: str, name: str) -> pd.DataFrame | None:
    """None if it is absent or damaged."""
    for folder in {project.folder, project.working_folder} if project else ():
        with suppress(OSError, ValueError):
            return pd.read_parquet(folder / "data" / part / f"{name}.parquet")
    return None


def keep_table(project: Project | None, part: str, name: str, rows: pd.DataFrame) -> None:
    if project:
        path = project.working_folder / "data" / part / f"{name}.parquet"
        with suppress(ReadOnlyError):
            with project.replacing(path, durable=False) as scratch:
                rows.to_parquet(scratch, compression="lz4")
            project.keep_newest(path.parent, MOST_KEPT)
