"""From what the user named (a table, a recipe or a project) to a store."""

import tempfile
from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.base.address import (
    STANDARD_INPUT,
    Origin,
    database_kind,
    is_project_path,
    is_there,
    is_url,
    root_of,
)
from workbench.base.errors import ReadOnlyError, WorkbenchError, require_columns
from workbench.base.files import discard_abandoned, scratch_in
from workbench.base.history import History
from workbench.base.jobs.job import JobLauncher
from workbench.base.project import SUFFIX, Project, load_recipe, project_at, project_for, with_table
from workbench.base.read_options import overriding
from workbench.base.recipe import FORMAT, Recipe, parse_recipe
from workbench.base.task_type import TaskType
from workbench.problem.context import Context
from workbench.problem.derived_target import DEFINITION, target_changes
from workbench.problem.goal import suggest_target
from workbench.problem.loading import file_reading, file_table, load_table, reading_of
from workbench.problem.shaping import with_shaping
from workbench.sources.batches import read_batches
from workbench.sources.naming import names_columns, with_spelling
from workbench.sources.origins import due_query, has_snapshots, keep_rows, with_rows
from workbench.sources.snapshot import is_fetched, kept
from workbench.sources.source import FrameSource
from workbench.sources.table import Table
from workbench.store import Store, with_reading
from workbench.tasks.catalog import task_named, task_of
from workbench.tasks.task import Task

FRAME = "the frame"  # what messages call a DataFrame, in place of a file's name


def locate(address: str | Path, table: str | None = None) -> tuple[Project, Recipe]:
    """The project that an address stands for, and its recipe, on another `table` if one is given.

    It is one to train, and no audit. Nothing is written, and no query is run.
    """
    project, recipe = _locate(address, table)
    if not task_of(recipe).races:
        raise WorkbenchError(
            f"{address} is an audit, and has no model to train. `workbench audit` scores it."
        )
    return project, recipe


def new_recipe(address: str | Path) -> Recipe:
    is_path = not is_url(address) and str(address) != STANDARD_INPUT
    path = Path(address).absolute() if is_path else address
    return parse_recipe({"format": FORMAT, "data": {"path": str(path)}})


def _locate(
    address: str | Path, table: str | None, task: Task | None = None
) -> tuple[Project, Recipe]:
    """With a `task`, a table stands for its project of that task."""
    if not is_there(path := Path(address)):
        raise WorkbenchError(f"There is no file or project at {address}.")
    path = path.resolve()
    if is_project_path(path):
        if path.is_dir() or (path.name == "recipe.toml" and (path.parent / "lock").exists()):
            project = Project(path if path.is_dir() else path.parent)
            return project, with_table(project.read_recipe(), table)
        recipe = with_table(load_recipe(path), table)
        rows = due_query(recipe) or Path(recipe.data.path)
        return _project_of(rows, task_of(recipe)), recipe
    if table:
        raise WorkbenchError(f"--data is for a project or a recipe, not for {path.name}.")
    project = _project_of(path, task)
    return project, project.read_recipe() if project.exists else new_recipe(path)


def settled(recipe: Recipe, may_query: bool, refresh: bool = False) -> Recipe:
    """The recipe on a file of its rows, with its columns spelt as there, and with a target such
    as `late = delay > 15` as a step.
    """
    recipe = with_rows(recipe, may_query, refresh)
    return _on_columns(recipe, header_of(recipe)) if names_columns(recipe) else recipe


def header_of(recipe: Recipe) -> list[str]:
    """The names in the table's header; none if it is no longer there."""
    if not is_there(path := Path(recipe.data.path)):
        return []
    if recipe.data.queries:
        return list(with_shaping(file_table(recipe), recipe).formats)
    return list(next(read_batches(path, reading_of(recipe), rows=1), ()))


def _on_columns(recipe: Recipe, columns: Collection[str]) -> Recipe:
    recipe = with_spelling(recipe, columns)
    target = recipe.goal.target or ""
    if target not in columns and DEFINITION.fullmatch(target):
        return recipe.edit(target_changes(recipe, target))
    return recipe


def _project_of(table: Path | Origin, task: Task | None) -> Project:
    project = project_for(table)
    if not (task and task.folder_suffix):
        return project
    source = root_of(table) if isinstance(table, Path) else table
    stem = source.name.split(".")[0] + task.folder_suffix
    names = chain([stem], (f"{stem}-{attempt}" for attempt in count(2)))
    projects = (Project(project.folder.with_name(name + SUFFIX)) for name in names)
    return next(
        each for each in projects if each.is_vacant or (each.exists and _is_of(each, table, task))
    )


def _is_of(project: Project, table: Path | Origin, task: Task) -> bool:
    recipe, rows = project.read_recipe(), table.resolve() if isinstance(table, Path) else table
    return task_of(recipe) is task and rows in (Path(recipe.data.path), recipe.data.origin)


def project_of_query(origin: Origin, task: str | None) -> Path | None:
    """The project here that already has a snapshot of these rows, if there is one."""
    project = _project_of(origin, task_named(task) if task else None)
    return project.folder if project.exists else None


def context_of(
    source: str | Path | pd.DataFrame,
    changes: Mapping[str, Any],
    table: str | None = None,
    refresh: bool = False,
) -> Context:
    """A frame, table, recipe or project with these dotted keys changed, to look at.

    Of a project the saved results are used. No other is made, and no recipe is saved.
    """
    changes = {key: value for key, value in changes.items() if value is not None}
    if isinstance(source, pd.DataFrame):
        recipe = parse_recipe({"format": FORMAT, "data": {"path": FRAME}}).edit(changes)
        loaded = FrameSource(source).load(file_reading(recipe, list(map(str, source))))
        loaded = with_shaping(loaded, recipe)
        recipe = _on_columns(with_rows(recipe, may_query=True), loaded.formats)
        return Context(recipe, known_table=replace(loaded, path=Path(FRAME)))
    if not is_project_path(source):
        if table:
            raise WorkbenchError(
                f"--data is for a project or a recipe, not for {Path(source).name}."
            )
        return Context(settled(new_recipe(source).edit(changes), True, refresh))
    project = Project(path) if (path := Path(source)).is_dir() else None
    recipe = with_table(project.read_recipe() if project else load_recipe(path), table)
    is_own_recipe = not (project or has_snapshots(recipe) or path.with_name("lock").exists())
    asked = is_own_recipe or asks_for_rows(changes, table)
    recipe = settled(recipe.edit(one_of_rows(changes)), asked, refresh)
    Project(path).require_table(recipe)
    return Context(recipe, project)


def asks_for_rows(changes: Mapping[str, Any], table: str | None) -> bool:
    """Whether the user has just said which rows of a database to read."""
    return bool(
        changes.get("data.table") or changes.get("data.query") or database_kind(table or "")
    )


def one_of_rows(changes: Mapping[str, Any]) -> dict[str, Any]:
    """A new table takes the place of a query, and a new query that of a table."""
    unset = dict.fromkeys(["data.table", "data.query"]) if asks_for_rows(changes, None) else {}
    return unset | dict(changes)


def keep_project(context: Context, folder: Path) -> None:
    """Save a recipe as a project. One that it replaces stays within reach of undo."""
    project, task = project_at(folder), task_of(context.recipe)
    if project.exists and task_of(project.read_recipe()) is not task:
        raise WorkbenchError(f"{folder} is a project of models. Name another folder.")
    recipe = with_reading(context.recipe, context.table)
    lock = project.lock(f"`workbench {task.name}`")
    recipe, table = keep_rows(project, recipe, context.table)
    if (second := task.second_table(recipe)) and is_fetched(Path(second)):
        recipe = recipe.edit({task.second_table_key: str(kept(Path(second), project))})
    saved = project.read_recipe() if project.exists else recipe
    with closing(Store(project, saved, table, lock, JobLauncher())) as store:
        store.apply(recipe, f"workbench {task.name}")
        project.save_recipe(recipe)


def read_as(recipe: Recipe, reading: Mapping[str, Any]) -> Recipe:
    """The recipe with these `[data]` keys, less what the reader decided from their old values."""
    changes: dict[str, Any] = {}
    for key, value in reading.items():
        if getattr(recipe.data, key, None) not in (None, value):
            changes |= overriding(key, value)
    keys = {f"data.{key}": value for key, value in {**changes, **reading}.items()}
    return recipe.edit(one_of_rows(keys))


def relink(project: Project, recipe: Recipe, table: Table) -> None:
    """If the project's table has gone, it is now the one that `recipe` names. That is no edit."""
    saved = project.read_recipe() if project.exists else recipe
    if saved.data.path == recipe.data.path or is_there(Path(saved.data.path)) or recipe.data.origin:
        return
    if target := recipe.goal.target:
        require_columns([target], table.frame.columns, table.path.name)
    History.load(project).relinked(saved.data.path, recipe.data.path).save()
    project.save_recipe(saved.edit({"data.path": recipe.data.path}))


def open_store(
    path: Path,
    launcher: JobLauncher,
    reading: Mapping[str, Any] | None = None,
    task: str | None = None,
) -> Store:
    """Read the table and take the project. `reading` overrides keys of the recipe's `[data]`.

    A table becomes a project of the `task` of that name, if one is given. No query is run.
    """
    wanted = task_named(task) if task else None
    project, recipe = _locate(path, (reading or {}).get("path"), wanted)
    if wanted is task_of(recipe):
        wanted = None
    if wanted and (project.exists or path.suffix.lower() == ".toml"):
        raise WorkbenchError(f"{path.name} has another task. Pick a table to {wanted.verb}.")
    reading = {key: value for key, value in (reading or {}).items() if key != "path"}
    recipe = with_rows(read_as(recipe, reading), may_query=False)
    project.require_table(recipe)
    table = load_table(recipe, project, at_once=True)
    recipe = with_spelling(recipe, table.formats)
    asked, recipe, is_new = recipe, with_reading(recipe, table), not project.exists
    if wanted:
        recipe = recipe.edit(wanted.proposal(table, recipe.goal))
    elif not project.exists and recipe.goal.target is None and recipe.goal.task is None:
        target = suggest_target(table)[0]
        recipe = recipe.edit(
            {"goal.target": target} if target else {"goal.task": TaskType.CLUSTERING}
        )
    try:
        lock = project.lock("the Workbench app")
    except ReadOnlyError as error:
        if not project.exists:
            raise
        viewed = Project(project.folder, _new_cache())
        return Store(viewed, recipe, table, None, launcher, read_only=str(error))
    try:
        recipe, table = keep_rows(project, recipe, table)
        relink(project, recipe, table)
        saved = project.read_recipe() if project.exists else recipe
        if not project.exists or (saved == asked != recipe and not reading):
            saved = recipe  # writing down what the reader decided is not an edit to undo
            project.save_recipe(recipe)
        store = Store(project, saved, table, lock, launcher)
        store.apply(recipe, f"open {path.name}")
        store.is_new, store.suggested = is_new, None if asked.goal.target else recipe.goal.target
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
