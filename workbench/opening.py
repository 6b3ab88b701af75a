"""From what the user named (a table, a recipe or a project) to a store."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from workbench.base.errors import ReadOnlyError, WorkbenchError, require_columns
from workbench.base.files import discard_abandoned, scratch_in
from workbench.base.history import History
from workbench.base.jobs.job import JobLauncher
from workbench.base.project import Project, load_recipe, project_for, with_table
from workbench.base.read_options import overriding
from workbench.base.recipe import FORMAT, Recipe, parse_recipe
from workbench.base.task import Task
from workbench.sources.table import Table
from workbench.store import Store, with_reading
from workbench.training.context import load_table
from workbench.training.goal import suggest_target


def locate(path: Path, table: str | None = None) -> tuple[Project, Recipe]:
    """The project that a path stands for, and its recipe, on another `table` if one is given.

    Nothing is written.
    """
    if not path.exists():
        raise WorkbenchError(f"There is no file or project at {path}.")
    path = path.resolve()
    if path.is_dir() or (path.name == "recipe.toml" and (path.parent / "lock").exists()):
        project = Project(path if path.is_dir() else path.parent)
        return project, with_table(project.read_recipe(), table)
    if path.suffix.lower() == ".toml":
        recipe = with_table(load_recipe(path), table)
        return project_for(Path(recipe.data.path)), recipe
    if table:
        raise WorkbenchError(f"--data is for a project or a recipe, not for {path.name}.")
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


def relink(project: Project, recipe: Recipe, table: Table) -> None:
    """If the project's table has gone, it is now the one that `recipe` names. That is no edit."""
    saved = project.read_recipe() if project.exists else recipe
    if saved.data.path == recipe.data.path or Path(saved.data.path).exists():
        return
    if target := recipe.goal.target:
        require_columns([target], table.frame.columns, table.path.name)
    History.load(project).relinked(saved.data.path, recipe.data.path).save()
    project.save_recipe(saved.edit({"data.path": recipe.data.path}))


def open_store(
    path: Path, launcher: JobLauncher, reading: Mapping[str, Any] | None = None
) -> Store:
    """Read the table and take the project. `reading` overrides keys of the recipe's `[data]`."""
    project, recipe = locate(path, (reading or {}).get("path"))
    reading = {key: value for key, value in (reading or {}).items() if key != "path"}
    recipe = read_as(recipe, reading)
    project.require_table(recipe)
    table = load_table(recipe)
    asked, recipe = recipe, with_reading(recipe, table)
    if not project.exists and recipe.goal.target is None and recipe.goal.task is None:
        target = suggest_target(table)[0]
        recipe = recipe.edit({"goal.target": target} if target else {"goal.task": Task.CLUSTERING})
    try:
        lock = project.lock("the Workbench app")
    except ReadOnlyError as error:
        if not project.exists:
            raise
        viewed = Project(project.folder, _new_cache())
        return Store(viewed, recipe, table, None, launcher, read_only=str(error))
    try:
        relink(project, recipe, table)
        saved = project.read_recipe() if project.exists else recipe
        if not project.exists or (saved == asked != recipe and not reading):
            saved = recipe  # writing down what the reader decided is not an edit to undo
            project.save_recipe(recipe)
        store = Store(project, saved, table, lock, launcher)
        store.apply(recipe, f"open {path.name}")
    except BaseException:
        lock.release()
        raise
    return store


def _new_cache() -> Path:
    parent = Path(tempfile.gettempdir())
    discard_abandoned(parent)
    cache = scratch_in(parent)
    cache.mkdir(0o700)
    return cache
