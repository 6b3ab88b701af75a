"""A whole recipe without a terminal: race, reveal the holdout, save the model, check."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.analyses.evaluation.results import HOLDOUT, Scores
from workbench.base.errors import WorkbenchError
from workbench.base.findings import Finding
from workbench.base.history import History
from workbench.base.jobs.job import running_jobs
from workbench.base.project import Project, anchored
from workbench.base.recipe import FORMAT, Recipe, parse_recipe
from workbench.checks.inspect import all_findings
from workbench.deploy.card import Shipped
from workbench.deploy.ship import ship
from workbench.opening import locate, relink
from workbench.sources.source import FrameSource
from workbench.store import with_reading
from workbench.training.context import Context, Report, load_table, reading_of
from workbench.training.race import check_race, race
from workbench.training.run import RACE, Run, current_run, load_run, load_runs
from workbench.training.tuning.results import SEARCH, UNFINISHED_SEARCH, Trial


@dataclass(frozen=True)
class Ran:
    project: Project
    recipe: Recipe
    run: Run
    model: str
    holdout: Scores
    shipped: Shipped
    findings: list[Finding]
    trials: list[Trial]


def recipe_to_run(
    source: Path, out: Path | None, changes: Mapping[str, Any], table: str | None = None
) -> tuple[Project, Recipe]:
    """The project to write and its recipe, from a table, a recipe or a project."""
    if source.is_file() and source.suffix.lower() != ".toml" and not table:
        project, recipe = None, parse_recipe({"format": FORMAT, "data": {"path": str(source)}})
    else:
        project, recipe = locate(source, table)
        project = project if source.resolve() in (project.folder, project.recipe_path) else None
    if (project := Project(out.absolute()) if out else project) is None:
        raise WorkbenchError("Name the project folder to write, with --out.")
    return project, anchored(recipe.edit(changes), Path.cwd())


def keep_frame(source: FrameSource, out: Path, changes: Mapping[str, Any]) -> Path:
    """Keep a frame in the project, and return its file. A refused recipe writes nothing."""
    recipe = parse_recipe({"format": FORMAT, "data": {"path": "frame"}}).edit(changes)
    check_race(Context(recipe, known_table=source.load(reading_of(recipe))).problem)
    return source.stored(Project(out)).path


def run_project(
    project: Project,
    recipe: Recipe,
    refit: bool = False,
    scheduler: str | None = None,
    report: Report = lambda share, message, partial: None,
) -> Ran:
    """Work that the project already holds is not done again. `refit` retrains the saved model."""
    project.require_table(recipe)
    table = load_table(recipe)
    recipe = with_reading(recipe, table)
    context = Context(recipe, project, report, scheduler=scheduler, known_table=table)
    if not any(run.key == context.key(RACE) and run.finished for run in load_runs(project)[0]):
        check_race(context.problem)  # before anything is written
    lock = project.lock("`workbench run`")
    try:
        if jobs := [job for job in running_jobs(project) if not job.request.automatic]:
            title, where = jobs[0].request.title, jobs[0].whereabouts
            raise WorkbenchError(
                f"The project {project.folder} is held by the job “{title}” ({where}). "
                "Open the project to watch or stop it."
            )
        relink(project, recipe, table)
        _adopt(project, recipe)
        run = _finished_run(context, refit)
        model = run.chosen(recipe)
        holdout = context.result(HOLDOUT, run=run.id, model=model)
        shipped = ship(context, run.id, model, again=refit)
        findings, search = (
            all_findings(context, run),
            context.saved(SEARCH) or context.saved(UNFINISHED_SEARCH),
        )
        return Ran(
            project, recipe, run, model, holdout, shipped, findings, search.trials if search else []
        )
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


def _finished_run(context: Context, refit: bool) -> Run:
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
    return load_run(context.home, race(context).run)
