"""A whole recipe without a terminal: race, reveal the holdout, save the model, check."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from workbench.base.address import STANDARD_INPUT, is_project_path, is_there, is_url
from workbench.base.errors import WorkbenchError
from workbench.base.findings import Finding
from workbench.base.history import History
from workbench.base.jobs.job import running_jobs
from workbench.base.project import Project, anchored, project_at
from workbench.base.recipe import Recipe
from workbench.models.run import Run, current_run, load_runs
from workbench.opening import (
    asks_for_rows,
    context_of,
    locate,
    new_recipe,
    one_of_rows,
    read_as,
    relink,
    settled,
)
from workbench.problem.context import Context, Report
from workbench.problem.loading import load_table
from workbench.sources.origins import has_snapshots, keep_rows, pointed_at
from workbench.sources.source import FrameSource
from workbench.store import with_reading
from workbench.tasks.catalog import RACE, task_of
from workbench.tasks.task import Trained


@dataclass(frozen=True)
class Ran:
    project: Project
    recipe: Recipe
    trained: Trained
    findings: list[Finding]


def recipe_to_run(
    source: str | Path,
    out: Path | None,
    changes: Mapping[str, Any],
    table: str | None = None,
    reading: Mapping[str, Any] | None = None,
    refresh: bool = False,
    related: Mapping[str, str] | None = None,
) -> tuple[Project, Recipe]:
    """The project to write and its recipe, from a table, a recipe or a project.

    A query is run only if it is new: a project's snapshot stands until it is to be `refresh`ed.
    """
    is_rows = is_url(source) or str(source) == STANDARD_INPUT or is_there(Path(source))
    if is_rows and not (is_project_path(source) or table):
        project, recipe = None, new_recipe(source)
    else:
        project, recipe = locate(source, table)
        is_own = Path(source).resolve() in (project.folder, project.recipe_path)
        project = project if is_own else None
    if out and not (project and project.folder == out.resolve() == Path(source).resolve()):
        project = project_at(out)
    if project is None:
        raise WorkbenchError("Name the project folder to write, with --out.")
    keys = {f"data.{key}": value for key, value in (reading or {}).items()}
    asked = not has_snapshots(recipe) or asks_for_rows({**changes, **keys}, table)
    recipe = pointed_at(recipe, related or {})
    recipe = settled(read_as(recipe.edit(one_of_rows(changes)), reading or {}), asked, refresh)
    return project, anchored(recipe, Path.cwd())


def keep_frame(source: FrameSource, out: Path, changes: Mapping[str, Any]) -> Path:
    """Keep a frame in the project, and return its file. A refused recipe writes nothing."""
    context = context_of(source.frame, changes)
    task = task_of(context.recipe)
    if reshaping := task.reshaping(context.table, context.recipe):
        context = context_of(source.frame, {**changes, **reshaping})
    task.validate(context)
    return source.stored(project_at(out)).path


def run_project(
    project: Project,
    recipe: Recipe,
    refit: bool = False,
    scheduler: str | None = None,
    report: Report = lambda share, message, partial: None,
    started: float | None = None,
) -> Ran:
    """Work that the project already holds is not done again. `refit` retrains the saved model.

    The budget is for all of it, and counts from the monotonic time `started`, or else from here.
    """
    started = started or time.monotonic()
    # Before the context's clock starts, or the budget would take this for a table slow to read.
    import_module("workbench.models.race")
    project.require_table(recipe)
    table = load_table(recipe, project, lambda plan: report(0, plan, None))
    if reshaping := task_of(recipe).reshaping(table, recipe):
        recipe = recipe.edit(reshaping)
        table = load_table(recipe, project)
    recipe = with_reading(recipe, table)
    context = Context(recipe, project, report, scheduler=scheduler, known_table=table)
    task = task_of(recipe)
    if not any(run.key == context.key(RACE) and run.finished for run in load_runs(project)[0]):
        task.validate(context)  # before anything is written
    lock = project.lock("`workbench run`")
    try:
        if jobs := [job for job in running_jobs(project) if not job.request.automatic]:
            title, where = jobs[0].request.title, jobs[0].whereabouts
            raise WorkbenchError(
                f"The project {project.folder} is held by the job “{title}” ({where}). "
                "Open the project to watch or stop it."
            )
        if (kept := keep_rows(project, recipe, table))[0] != recipe:
            recipe, table = kept
            context = replace(context, recipe=recipe, known_table=table)
        relink(project, recipe, table)
        _adopt(project, recipe)
        trained = task.train(context, _finished_run(context, refit), refit, started)
        return Ran(project, recipe, trained, task.findings(context, trained.run))
    except WorkbenchError:
        project.require_in_place()  # which would be the cause of a file that has gone
        raise
    finally:
        lock.release()


def _adopt(project: Project, recipe: Recipe) -> None:
    """Save the recipe. The one it replaces stays within reach of undo."""
    if project.exists and (old := project.read_recipe()) != recipe:
        history = History.load(project)
        History(project, [*history.past, history.entry("workbench run", old)], []).save()
    project.save_recipe(recipe)


def _finished_run(context: Context, refit: bool) -> Run | None:
    runs, faults = load_runs(context.home)
    if faults:
        raise WorkbenchError(faults[0])
    key = context.key(RACE)
    run = current_run(runs, context.recipe, key)
    if refit and not (run and run.best):
        raise WorkbenchError(f"{context.home.folder} has no recorded model to refit. Run it first.")
    restored = run and run.id == context.recipe.models.run
    if run and (refit or (run.key == key and run.finished and (restored or not run.lost))):
        return run
    return None
