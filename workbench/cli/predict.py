"""`workbench predict`: a saved model's predictions for a file."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from workbench.base.errors import WorkbenchError
from workbench.base.text import count
from workbench.cli.json_output import fields, print_json
from workbench.cli.options import (
    ADDRESS,
    PATH,
    fetched,
    project_in,
    reading_flags,
    reasons_flag,
    refresh_flag,
    related_flag,
    scheduler_flag,
)
from workbench.cli.output import report_notes, report_progress

if TYPE_CHECKING:
    from workbench.base.project import Project
    from workbench.base.recipe import Recipe

QUIET_SECONDS = 2  # before the first line of progress, and between two


def open_project(folder: Path, data: str | None = None) -> tuple["Project", "Recipe"]:
    """A project that has a saved model, after saying what has changed since that was saved."""
    from workbench.base.project import with_table
    from workbench.deploy.card import load_card

    project = project_in(folder)
    recipe = with_table(project.read_recipe(), data)
    report_notes(load_card(project).cautions(recipe))
    return project, recipe


def with_related(recipe: "Recipe", places: dict[str, str], refresh: bool) -> "Recipe":
    """The recipe on its related tables as they are now."""
    from workbench.sources.origins import afresh, pointed_at

    if refresh and not any(each.origin for each in recipe.data.related):
        raise WorkbenchError("--refresh is for related tables in a database, and there are none.")
    return afresh(pointed_at(recipe, places), refresh)


def _counting() -> Callable[[int], None]:
    last = time.monotonic()

    def progress(rows: int) -> None:
        nonlocal last
        if time.monotonic() - last >= QUIET_SECONDS:
            last = time.monotonic()
            report_progress(f"{count(rows, 'row')} so far")

    return progress


@click.command("predict")
@click.argument("folder", metavar="PROJECT", type=PATH)
@click.argument("file", type=ADDRESS)
@click.option(
    "--out", type=PATH, help="The CSV or Parquet file to write. Default: standard output."
)
@click.option("--submission", metavar="ID_COLUMN", help="Write only this id and the target.")
@click.option("--spreadsheet", is_flag=True, help="Keep cells that look like formulas as text.")
@click.option(
    "--top",
    type=click.IntRange(1),
    metavar="N",
    help="Write only the N highest, in order, with a rank and by default 3 reasons.",
)
@reasons_flag
@related_flag
@refresh_flag
@scheduler_flag
@reading_flags
@click.option("--json", "as_json", is_flag=True, help="With --out: print a summary as JSON.")
def command(
    folder: Path,
    file: str | Path,
    out: Path | None,
    submission: str | None,
    spreadsheet: bool,
    top: int | None,
    reasons: int,
    related: dict[str, str],
    refresh: bool,
    scheduler: str | None,
    reading: dict[str, Any],
    as_json: bool,
) -> None:
    """Predict every row of a file, or each entity of a log, with a project's saved model."""
    if as_json and not out:
        raise WorkbenchError("--json prints a summary, so the predictions need --out FILE.")
    project, recipe = open_project(folder)
    recipe = with_related(recipe, related, refresh)
    from workbench.deploy.card import load_card
    from workbench.deploy.destination import predictions_file
    from workbench.deploy.predict import Writing
    from workbench.deploy.predictor import Predictor
    from workbench.deploy.top_rows import Top, usual_reasons

    is_unsaid = (
        click.get_current_context().get_parameter_source("reasons") is ParameterSource.DEFAULT
    )
    if top and is_unsaid and not submission:
        reasons = usual_reasons(load_card(project))
    named = [Path(place) for place in (file, *related.values())]
    predictor, file = Predictor.open(project, recipe, reasons), fetched(file, reading)
    writing = Writing(predictor, file, reading, submission, spreadsheet, _counting(), scheduler)
    writing.top = Top.of(project, predictor, top) if top else None
    if out:
        predicted = writing.save(predictions_file(out, project, recipe, *named))
        report_progress(f"Wrote {count(predicted.rows, 'prediction')} to {out}.")
    else:
        predicted = writing.save(None)
    if predicted.decision and (out or top):
        report_progress(predicted.decision)
    report_notes(predicted.notes)
    for warning in predicted.warnings:
        report_progress(f"WARNING: {warning}")
    if as_json:
        print_json(fields(predicted, without=["stamp", "header", "outputs", "first"]))
