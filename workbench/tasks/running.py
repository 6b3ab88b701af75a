"""A whole recipe without a terminal: race, reveal the holdout, save the model, check."""

import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from workbench.base.address import STANDARD_INPUT, is_project_path, is_there, is_url
from workbench.base.errors import WorkbenchError
from workbench.base.findings import Finding
from workbench.base.history import History
from workbench.base.jobs.job import running_jobs
from workbench.base.project import Project, anchored, project_at
from workbench.base.recipe import Recipe
from workbench.base.text import duration
from workbench.checks.beside import ChecksBeside
from workbench.checks.inspect import all_findings
from workbench.deploy.card import Shipped
from workbench.deploy.ship import ship
from workbench.evaluate import ledger
from workbench.evaluate.scores import HOLDOUT, Scores
from workbench.models.budget import Budget
from workbench.models.every_row.fit import every_row_candidate
from workbench.models.race import check_race, race
from workbench.models.replay import Replay
from workbench.models.run import RACE, Run, current_run, load_run, load_runs
from workbench.models.tuning.search import SEARCH, UNFINISHED_SEARCH
from workbench.models.tuning.trials import Trial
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
from workbench.problem.goal import suggest_loss
from workbench.problem.loading import load_table
from workbench.sources.origins import has_snapshots, keep_rows, pointed_at
from workbench.sources.source import FrameSource
from workbench.store import with_reading
from workbench.tasks.forecast.evaluation import BACKTESTS
from workbench.tasks.forecast.forecaster import save_forecast
from workbench.tasks.forecast.race import check_forecast, race_forecasts

# Kept back for saving and for the checks on the model: these seconds, and so many times what
# starting took, and what reading and splitting the table did. So it follows the machine's speed.
CLOSING_SECONDS, CLOSING_STARTS, CLOSING_READS = 0.5, 0.3, 1.0
CHECKING_SECONDS, CHECKING_A_COLUMN = 6, 0.03  # usual for the checks, which run beside the race
LEAST_RACE_SHARE, LEAST_RACE_SECONDS = 0.5, 5  # of a budget that cannot be kept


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
    suggested: tuple[str, str] | None = None  # a metric in place of the default, and why
    sampled: int | None = None  # the rows that were held, if not all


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
    _check(context_of(source.frame, changes))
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
    project.require_table(recipe)
    table = load_table(recipe, project, lambda plan: report(0, plan, None))
    recipe = with_reading(recipe, table)
    context = Context(recipe, project, report, scheduler=scheduler, known_table=table)
    if not any(run.key == context.key(RACE) and run.finished for run in load_runs(project)[0]):
        _check(context)  # before anything is written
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
        if recipe.goal.forecasts:
            return _run_forecast(context, refit, started)
        with closing(ChecksBeside(context)) as checking:
            if (run := _finished_run(context, refit)) is None:
                checking.start()
                run = load_run(project, race(context, _budget(context, started, checking)).run)
                _train_final(context, run, checking)
            model = run.chosen(recipe)
            holdout = context.result(HOLDOUT, run=run.id, model=model)
            shipped = ship(context, run.id, model, again=refit)
            if (
                checking.cores()
                and not table.sample
                and time.monotonic() > started + recipe.models.budget
            ):
                report(0.99, "The model is saved. The checks go on, past the budget.", None)
            checking.finish()
        findings, search = (
            all_findings(context, run),
            context.saved(SEARCH) or context.saved(UNFINISHED_SEARCH),
        )
        is_default = run.task.supervised and not (recipe.goal.metric or recipe.goal.exposure)
        suggested = suggest_loss(table, recipe.goal.target) if is_default else None
        trials = search.trials if search else []
        sampled = len(table.frame) if table.sample else None
        return Ran(
            project, recipe, run, model, holdout, shipped, findings, trials, suggested, sampled
        )
    except WorkbenchError:
        project.require_in_place()  # which would be the cause of a file that has gone
        raise
    finally:
        lock.release()


def _check(context: Context) -> None:
    if context.recipe.goal.forecasts:
        check_forecast(context)
    else:
        check_race(context.problem)


def _run_forecast(context: Context, refit: bool, started: float) -> Ran:
    project, recipe = context.home, context.recipe
    if (run := _finished_run(context, refit)) is None:
        ends = max(started + recipe.models.budget - CLOSING_SECONDS, time.monotonic() + 1)
        run = load_run(project, race_forecasts(context, ends).run)
    model = run.chosen(recipe)
    holdout = context.result(BACKTESTS, run=run.id, model=model, holdout=True)
    card = save_forecast(context, run.id, model, refit)
    return Ran(project, recipe, run, model, holdout, card, all_findings(context, run), [])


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


def _budget(context: Context, started: float, checking: ChecksBeside) -> Budget:
    """What is left for the race and the final fits. It says so at once if that is too little."""
    problem, seconds = context.problem, context.recipe.models.budget
    spent = time.monotonic() - started
    reading = time.monotonic() - context.started
    closing_work = CLOSING_SECONDS + CLOSING_STARTS * (spent - reading) + CLOSING_READS * reading
    checks = CHECKING_SECONDS + CHECKING_A_COLUMN * problem.X.shape[1]
    left = seconds - spent - closing_work
    if every_row_candidate(context):
        rows = context.table.rows
        context.progress(0, f"Learning from all {rows:,} rows takes longer, on top of the budget.")
    elif left < max(LEAST_RACE_SHARE * seconds, checks):
        context.progress(
            0,
            f"This may take longer than the budget of {duration(seconds)}: starting and reading "
            f"took {duration(spent)}, and the checks and saving take about "
            f"{duration(checks + closing_work)} whatever the race does.",
        )
    ends = time.monotonic() + max(
        left, LEAST_RACE_SHARE * seconds, min(seconds, LEAST_RACE_SECONDS)
    )
    return Budget(ends, tuple({len(problem.X), len(problem.X_all)}), checking.cores)


def _train_final(context: Context, run: Run, checking: ChecksBeside) -> None:
    """Both final fits and the checks at once, so that a blend of few models leaves no core idle."""
    model = run.chosen(context.recipe)
    if run.holdout_rows:
        ledger.record(context.home, run, model)  # which the checks count
    checking.start(run)
    if run.holdout_rows:
        Replay.open(context, run.id).train_final(model, [True, False])
