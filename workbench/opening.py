"""From what the user named (a table, a recipe or a project) to a store."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.analyses.evaluation.audit.roles import matching, suggest_roles
from workbench.base.errors import ReadOnlyError, WorkbenchError, require_columns
from workbench.base.files import discard_abandoned, scratch_in
from workbench.base.history import History
from workbench.base.jobs.job import JobLauncher
from workbench.base.project import SUFFIX, Project, load_recipe, project_for, with_table
from workbench.base.read_options import overriding
from workbench.base.recipe import FORMAT, Audit, Recipe, parse_recipe
from workbench.base.task import Task
from workbench.sources.source import FrameSource
from workbench.sources.table import Table
from workbench.store import Store, with_reading
from workbench.training.context import Context, load_table, reading_of
from workbench.training.goal import suggest_target

FRAME = "the frame"  # what messages call a DataFrame, in place of a file's name
WHOLE = {"validation.holdout": 0}  # an audit sets no rows aside, so Data shows them all


def locate(path: Path, table: str | None = None) -> tuple[Project, Recipe]:
    """The project that a path stands for, and its recipe, on another `table` if one is given.

    It is one to train, and no audit. Nothing is written.
    """
    project, recipe = _locate(path, table)
    if recipe.audit:
        raise WorkbenchError(
            f"{path} is an audit, and has no model to train. `workbench audit` scores it."
        )
    return project, recipe


def _locate(path: Path, table: str | None, audit: bool = False) -> tuple[Project, Recipe]:
    """With `audit`, a table stands for the audit of its predictions."""
    if not path.exists():
        raise WorkbenchError(f"There is no file or project at {path}.")
    path = path.resolve()
    if path.is_dir() or (path.name == "recipe.toml" and (path.parent / "lock").exists()):
        project = Project(path if path.is_dir() else path.parent)
        return project, with_table(project.read_recipe(), table)
    if path.suffix.lower() == ".toml":
        recipe = with_table(load_recipe(path), table)
        return _project_of(Path(recipe.data.path), bool(recipe.audit)), recipe
    if table:
        raise WorkbenchError(f"--data is for a project or a recipe, not for {path.name}.")
    project = _project_of(path, audit)
    if project.exists:
        return project, project.read_recipe()
    return project, parse_recipe({"format": FORMAT, "data": {"path": str(path)}})


def _project_of(table: Path, audit: bool) -> Project:
    """An audit has a folder of its own, beside the one for models of the same file."""
    project = project_for(table)
    if not audit:
        return project
    stem = f"{table.name.split('.')[0]}-audit"
    names = chain([stem], (f"{stem}-{attempt}" for attempt in count(2)))
    projects = (Project(project.folder.with_name(name + SUFFIX)) for name in names)
    return next(each for each in projects if not each.exists or _audits(each, table))


def _audits(project: Project, table: Path) -> bool:
    recipe = project.read_recipe()
    return bool(recipe.audit) and Path(recipe.data.path) == table.resolve()


def context_of(
    source: Path | pd.DataFrame, changes: Mapping[str, Any], table: str | None = None
) -> Context:
    """A frame, table, recipe or project with these dotted keys changed, to look at.

    Of a project the saved results are used. No other is made, and no recipe is saved.
    """
    changes = {key: value for key, value in changes.items() if value is not None}
    if isinstance(source, Path) and (source.is_dir() or source.suffix == ".toml"):
        project = Project(source) if source.is_dir() else None
        recipe = with_table(project.read_recipe() if project else load_recipe(source), table)
        Project(source).require_table(recipe)
        return Context(recipe.edit(changes), project)
    path = source.absolute() if isinstance(source, Path) else Path(FRAME)
    if table:
        raise WorkbenchError(f"--data is for a project or a recipe, not for {path.name}.")
    recipe = parse_recipe({"format": FORMAT, "data": {"path": str(path)}}).edit(changes)
    if isinstance(source, Path):
        return Context(recipe)
    loaded = FrameSource(source).load(reading_of(recipe))
    return Context(recipe, known_table=replace(loaded, path=path))


def with_predictions(
    context: Context, names: Sequence[str], train: Path | None, where: str | None = None
) -> Context:
    """As an audit of these columns, or of those that its recipe names already."""
    recipe, changes = context.recipe, dict[str, Any]()
    if context.project and not recipe.audit:
        raise WorkbenchError(
            f"{context.project.folder} is a project of models. Audit a file of predictions."
        )
    if names or not recipe.audit:
        columns = matching(names, list(context.table.frame))
        changes = (recipe.audit or Audit(predictions=())).only(columns) | WHOLE
    if train:
        changes["audit.train"] = str(train.resolve())
    if where:
        changes["steps"] = [*recipe.steps, {"op": "filter_rows", "where": where}]
    return context.with_recipe(recipe.edit(changes))


def keep_audit(context: Context, folder: Path) -> None:
    """Save an audit's recipe as a project. One that it replaces stays within reach of undo."""
    project = Project(folder.absolute())
    if project.exists and not project.read_recipe().audit:
        raise WorkbenchError(f"{folder} is a project of models. Name another folder.")
    recipe = with_reading(context.recipe, context.table)
    lock = project.lock("`workbench audit`")
    saved = project.read_recipe() if project.exists else recipe
    with closing(Store(project, saved, context.table, lock, JobLauncher())) as store:
        store.apply(recipe, "workbench audit")
        project.save_recipe(recipe)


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
    path: Path,
    launcher: JobLauncher,
    reading: Mapping[str, Any] | None = None,
    audit: bool = False,
) -> Store:
    """Read the table and take the project. `reading` overrides keys of the recipe's `[data]`.

    With `audit`, the table holds predictions made elsewhere.
    """
    project, recipe = _locate(path, (reading or {}).get("path"), audit)
    if audit and not recipe.audit and (project.exists or path.suffix.lower() == ".toml"):
        raise WorkbenchError(f"{path.name} is not an audit. Pick a file of predictions.")
    reading = {key: value for key, value in (reading or {}).items() if key != "path"}
    recipe = read_as(recipe, reading)
    project.require_table(recipe)
    table = load_table(recipe)
    asked, recipe = recipe, with_reading(recipe, table)
    if audit and not recipe.audit:
        target, predictions = suggest_roles(table)
        recipe = recipe.edit({"goal.target": target, "audit.predictions": predictions} | WHOLE)
    elif not project.exists and recipe.goal.target is None and recipe.goal.task is None:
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
