"""Where a result may be written: never over something that the project or the command reads."""

from pathlib import Path

from workbench.base.errors import WorkbenchError
from workbench.base.project import FOLDERS, Project
from workbench.base.recipe import Recipe

PROJECT_FILES = ("recipe.toml", "history.json", "place.json", "lock")
PROJECT_PARTS = (*PROJECT_FILES, *FOLDERS)
NOT_CSV = (".xlsx", ".xls", ".ods", ".parquet", ".json", ".jsonl", ".gz", ".zip")


def check_destination(out: Path, project: Project, recipe: Recipe, *inputs: Path) -> None:
    if out.is_dir():
        raise WorkbenchError(f"{out} is a folder. Name a file to write.")
    read = [*inputs, *(Path(path) for path in (recipe.data.path, recipe.data.test) if path)]
    if out.exists() and any(path.exists() and path.samefile(out) for path in read):
        raise WorkbenchError(f"{out} is a source file, and is never overwritten. Use another name.")
    check_outside_project(out, project)


def check_outside_project(out: Path, project: Project) -> None:
    if any(out.resolve().is_relative_to(project.folder.resolve() / p) for p in PROJECT_PARTS):
        raise WorkbenchError(f"{out} belongs to the project's own files. Use another name.")


def check_predictions(out: Path, project: Project, recipe: Recipe, file: Path) -> None:
    check_destination(out, project, recipe, file)
    if out.suffix.lower() in NOT_CSV:
        raise WorkbenchError(f"Predictions are CSV, so name a .csv file, not {out.name}.")
