"""Where a result may be written: never over something that the project or the command reads."""

from pathlib import Path

from workbench.base.address import DELIMITED, PARQUET, is_collection, is_pattern
from workbench.base.errors import WorkbenchError
from workbench.base.project import FOLDERS, Project
from workbench.base.recipe import Recipe

PROJECT_FILES = ("recipe.toml", "history.json", "place.json", "lock")
PROJECT_PARTS = (*PROJECT_FILES, *FOLDERS)
NOT_CSV = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".gz", ".zip")


def check_destination(out: Path, project: Project, recipe: Recipe, *inputs: Path) -> None:
    if out.is_dir():
        raise WorkbenchError(f"{out} is a folder. Name a file to write.")
    named = [path for each in recipe.data.tables.values() for path in (each.path, each.database)]
    read = [*inputs, *(Path(path) for path in (*named, recipe.data.test) if path)]
    if out.exists() and any(path.exists() and path.samefile(out) for path in read):
        raise WorkbenchError(f"{out} is a source file, and is never overwritten. Use another name.")
    if table := next((path for path in read if _would_join(out.resolve(), path.resolve())), None):
        raise WorkbenchError(f"{out} would become a part of the table {table}. Use another folder.")
    check_outside_project(out, project)


def _would_join(file: Path, table: Path) -> bool:
    if is_pattern(table):
        return file.match(str(table))
    is_table = PARQUET.search(file.name) or DELIMITED.search(file.name)
    return bool(is_table) and file.is_relative_to(table) and is_collection(table)


def check_outside_project(out: Path, project: Project) -> None:
    if any(out.resolve().is_relative_to(project.folder.resolve() / p) for p in PROJECT_PARTS):
        raise WorkbenchError(f"{out} belongs to the project's own files. Use another name.")


def check_predictions(out: Path, project: Project, recipe: Recipe, file: Path) -> None:
    check_destination(out, project, recipe, file)
    if out.suffix.lower() in NOT_CSV:
        raise WorkbenchError(
            f"Predictions are CSV or Parquet, so name such a file, not {out.name}."
        )
