"""`workbench lesson`: a classic mistake, walked through in the app or printed as figures."""

import tempfile
from pathlib import Path

import click

from workbench.base.errors import WorkbenchError
from workbench.cli.json_output import print_json
from workbench.cli.main import Launcher
from workbench.cli.options import PATH, json_flag
from workbench.cli.output import print_table
from workbench.lessons.catalog import LESSONS, listing_for, load_lesson


@click.command("lesson")
@click.argument("name", required=False)
@click.option("--data", type=PATH, help="Your own table, for biased-importance.")
@click.option("--ascii", "ascii_only", is_flag=True, help="Draw plots and frames in plain ASCII.")
@json_flag
@click.pass_obj
def command(
    launch: Launcher, name: str | None, data: Path | None, ascii_only: bool, as_json: bool
) -> None:
    """Make a classic mistake, see the damage, and fix it.

    Without a NAME, lists the lessons. With --json, prints a lesson's figures.
    """
    if name is None:
        if data:
            raise WorkbenchError("Name the lesson too: workbench lesson biased-importance --data …")
        if as_json:
            print_json(lessons=list(LESSONS.values()))
        else:
            print_table(["NAME", ""], [(each.name, each.title) for each in LESSONS.values()])
            click.echo("\nOpen one with `workbench lesson NAME`.")
        return
    listing = listing_for(name)
    if data and not data.is_file():
        raise WorkbenchError(f"There is no file at {data}.")
    if not as_json:
        launch(path=data, options={}, lesson=name, ascii_only=ascii_only)
        return
    from workbench.lessons.lesson import set_up
    from workbench.problem.context import Context

    lesson = load_lesson(name)
    with tempfile.TemporaryDirectory() as folder:
        figures = lesson.figures.compute(Context(set_up(lesson, Path(folder), data)))
    source = data.name if data else "generated"
    print_json({"lesson": name, "title": listing.title, "data": source}, figures)
