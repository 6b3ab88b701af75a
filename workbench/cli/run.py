"""`workbench run`."""

import math
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from workbench.base.task_type import TaskType
from workbench.base.text import duration, score
from workbench.cli.json_output import fields, print_json, score_fields
from workbench.cli.options import (
    ADDRESS,
    PATH,
    availability_flags,
    column_names,
    data_flag,
    goal_flags,
    json_flag,
    reading_flags,
    refresh_flag,
    related_flag,
    scheduler_flag,
    with_answers,
)
from workbench.cli.output import print_findings, print_table, say, told_once

if TYPE_CHECKING:
    from workbench.base.uncertainty import Estimate
    from workbench.running import Ran

RECIPE_KEYS = {
    **{name: f"goal.{name}" for name in ("target", "task", "metric", "positive", "group", "time")},
    **{name: f"validation.{name}" for name in ("holdout", "folds", "seed")},
    "budget": "models.budget",
    "pretrained": "models.pretrained",
}
ENTRY_KEYS = (
    *("model", "status", "score", "low", "high", "no_interval"),
    *("seconds", "latency_ms", "tied", "error", "note"),
)


@click.command("run")
@click.argument("source", type=ADDRESS, metavar="FILE|RECIPE|PROJECT")
@click.option("--target", help="The column to predict, or a new one: 'late = delay > 15'.")
@click.option("--task", type=click.Choice([task.value for task in TaskType]))
@click.option("--metric", help="The score that drives the race, such as roc_auc or rmse.")
@click.option("--positive", help="Which of two classes is the positive one.")
@click.option("--budget", type=float, help="Seconds for all of it. Default: 30.")
@click.option("--models", help="The models to race, as A,B. Default: the portfolio.")
@click.option(
    "--pretrained", metavar="NAME|FOLDER|off", help="The weights of a pretrained model, or none."
)
@click.option("--holdout", type=float, help="The share of rows set aside. Default: 0.2.")
@click.option("--folds", type=int, help="Default: 5.")
@click.option("--drop", multiple=True, help="Columns to leave out, as A,B.")
@click.option("--group", help="Keep rows with the same value on one side of every split.")
@click.option("--time", help="Validate forward in this column, or in several: year,month.")
@click.option("--seed", type=int)
@scheduler_flag
@click.option("--refit", is_flag=True, help="Train a project's recorded model again.")
@click.option("--out", type=PATH, metavar="PROJECT", help="The project folder to write.")
@click.option("--name", help="What to call the run in Runs and in the report.")
@click.option("--note", help="What to remember about the run.")
@availability_flags
@goal_flags
@data_flag
@refresh_flag
@related_flag
@reading_flags
@json_flag
def command(
    source: str | Path,
    out: Path | None,
    models: str | None,
    drop: tuple[str, ...],
    available: tuple[str, ...],
    unavailable: tuple[str, ...],
    scheduler: str | None,
    refit: bool,
    name: str | None,
    note: str | None,
    data: str | None,
    refresh: bool,
    related: dict[str, str],
    more_goal: dict[str, Any],
    reading: dict[str, Any],
    as_json: bool,
    **keys: Any,
) -> None:
    """Race models, score the best on the holdout, and save it.

    Given a project, it resumes without refitting the models that had finished.
    """
    started = time.monotonic()
    from workbench.models.run import checked_label, label_run
    from workbench.opening import header_of
    from workbench.running import recipe_to_run, run_project

    checked_label(name, note)
    changes = {RECIPE_KEYS[key]: value for key, value in keys.items() if value is not None}
    if models:
        changes["models.names"] = column_names([models])
    project, recipe = recipe_to_run(
        source, out, changes | more_goal, data, reading, refresh, related
    )
    recipe = with_answers(recipe, available, unavailable)
    if drop:
        dropped = column_names(drop, header_of(recipe) + [each for each in drop if ": " in each])
        step = {"op": "drop_columns", "columns": dropped}
        if step not in recipe.plain().get("steps", []):
            recipe = recipe.edit({"steps": [*recipe.steps, step]})
    ran = run_project(project, recipe, refit, scheduler, told_once("Checking"), started)
    label_run(project, ran.trained.run.id, name, note)
    if as_json:
        print_json(_plain(ran))
    else:
        _print(ran)


def _plain(ran: "Ran") -> dict[str, Any]:
    trained, run = ran.trained, ran.trained.run
    return {
        "run": run.id,
        "task": run.task,
        "metric": run.metric,
        "best": run.best,
        "saved": trained.shipped.model,
        "leaderboard": [fields(entry, only=ENTRY_KEYS) for entry in run.leaderboard],
        **score_fields(trained.holdout, "holdout", "holdout_"),
        "goal": trained.holdout.verdict(ran.recipe.goal),
        "findings": ran.findings,
        "trials": trained.trials,
        "notes": run.notes,
        "seconds": run.seconds,
        "more_time": run.more_time,
        "suggested_metric": trained.suggested and trained.suggested[0],
        "rows_fitted": trained.shipped.rows,
        "rows_sampled": trained.sampled,
        "holdout_rows": trained.holdout.rows,
        "constraint_cost": run.constraint_cost,
        **trained.facts,
    }


def _span(found: "Estimate") -> str:
    return found.span if found.has_interval else "–"


def _print(ran: "Ran") -> None:
    from workbench.base.metrics import METRICS

    trained, run = ran.trained, ran.trained.run
    label = METRICS[run.metric].label
    rows = [
        (e.model, score(e.score), _span(e.estimate), duration(e.seconds), "")
        if e.status == "done"
        else (e.model, "" if math.isnan(e.score) else score(e.score), "", "", e.error or e.status)
        for e in run.leaderboard
    ]
    print_table(["model", label, "95% interval", "fit", ""], rows)
    say()
    for why in dict.fromkeys(e.no_interval for e in run.done if e.no_interval):
        say(f"No interval: {why}.")
    for note in run.notes:
        say(note)
    if trained.suggested:
        say("`--metric {}` may suit the target better: {}.".format(*trained.suggested))
    if run.more_time:
        budget = f"{ran.recipe.models.budget + run.more_time:.15g}"
        say(f"`workbench run {ran.project.folder} --budget {budget}` goes on from here.")
    if run.lost:
        say(f"`workbench run {ran.project.folder}` tries again where a worker or download failed.")
    if run.simplest_tied:
        say(f"{run.simplest_tied} is the simplest model that ties with the best.")
    if found := trained.holdout.scores.get(run.metric):
        model = trained.shipped.model
        when = ", before the refit" if trained.shipped.refitted else ""
        line = f"Holdout {label} of {model}{when}: {score(found.value)} ({found.span})."
        verdict = trained.holdout.verdict(ran.recipe.goal)
        say(f"{line} Goal {verdict}." if verdict else line)
    if conclusion := trained.conclusion:
        say()
        if conclusion.table:
            print_table(conclusion.table[0], conclusion.table[1:])
        for line in conclusion.text:
            say(line)
    say(trained.shipped.summary)
    print_findings(finding for finding in ran.findings if not finding.question)
