"""From what the user named (a table, a recipe or a project) to a store."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from workbench.base.errors import SourceMissingError, WorkbenchError
from workbench.base.jobs.job import JobLauncher
from workbench.base.project import Project, load_recipe, project_for
from workbench.base.read_options import overriding
from workbench.base.recipe import FORMAT, Recipe, parse_recipe
from workbench.base.task import Task
from workbench.store import Store, with_reading
from workbench.training.context import load_table
from workbench.training.goal import suggest_target


def locate(path: Path) -> tuple[Project, Recipe]:
    """The project that a path stands for, and its recipe. Nothing is written."""
    if not path.exists():
        raise WorkbenchError(f"There is no file or project at {path}.")
    path = path.resolve()
    if path.is_dir() or (path.name == "recipe.toml" and (path.parent / "lock").exists()):
        project = Project(path if path.is_dir() else path.parent)
        return project, project.read_recipe()
    if path.suffix.lower() == ".toml":
        recipe = load_recipe(path)
        return project_for(Path(recipe.data.path)), recipe
    project = project_for(path)
    if project.exists:
        return project, project.read_recipe()
    return project, parse_recipe({"format": FORMAT, "data": {"path": str(path)}})


def read_as(recipe: Recipe, reading: Mapping[str, Any]) -> Recipe:
    """The recipe with these `[data]` keys, less what the reader decided from their old values."""
    changes: dict[str, Any] = {}
    for key, value in reading.items():
        if getattr(recipe.data, key) not in (None, value):
            changes |= overriding(key, value)
    return recipe.edit({f"data.{key}": value for key, value in {**changes, **reading}.items()})


def open_store(
    path: Path, launcher: JobLauncher, reading: Mapping[str, Any] | None = None
) -> Store:
    """Read the table and take the project. `reading` overrides keys of the recipe's `[data]`."""
    project, recipe = locate(path)
    recipe = read_as(recipe, reading or {})
    source = Path(recipe.data.path)
    if project.exists and not source.exists():
        raise SourceMissingError(f"The table of this project is no longer at {source}.")
    table = load_table(recipe)
    asked, recipe = recipe, with_reading(recipe, table)
    if not project.exists and recipe.goal.target is None and recipe.goal.task is None:
        target = suggest_target(table)[0]
        recipe = recipe.edit({"goal.target": target} if target else {"goal.task": Task.CLUSTERING})
    lock = project.lock("the Workbench app")
    try:
        saved = project.read_recipe() if project.exists else recipe
        if not project.exists or (saved == asked != recipe and not reading):
            saved = recipe  # writing down what the reader decided is not an edit to undo
            project.save_recipe(recipe)
        store = Store(project, saved, table, lock, launcher)
        store.apply(recipe, f"open {path.name}")
    except WorkbenchError:
        lock.release()
        raise
    return store
