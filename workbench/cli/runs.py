"""`workbench runs`."""

from pathlib import Path

import click

from workbench.base.errors import WorkbenchError
from workbench.cli.json_output import fields, print_json
from workbench.cli.options import PATH, data_flag, json_flag, project_in
from workbench.cli.output import print_table, report_notes, say


@click.command("runs")
@click.argument("folder", metavar="PROJECT", type=PATH)
@click.option("--run", "number", metavar="N", help="The run to give a --name or a --note.")
@click.option("--name", help="What to call the run in Runs and in the report.")
@click.option("--note", help="What to remember about the run.")
@data_flag
@json_flag
def command(
    folder: Path,
    number: str | None,
    name: str | None,
    note: str | None,
    data: str | None,
    as_json: bool,
) -> None:
    """Set a project's runs side by side, on the same rows and in today's metric."""
    from workbench.evaluate.attempts import attempts_notes, attempts_table
    from workbench.models.run import label_run, load_runs
    from workbench.tasks.catalog import attempts_in

    project = project_in(folder)
    if (number is None) != (name is None and note is None):
        raise WorkbenchError("--run N goes with --name or --note, to say which run gets it.")
    if number:
        label_run(project, number, name, note)
    report_notes(load_runs(project)[1])
    listed, found = attempts_in(project, data)
    if as_json:
        print_json(fields(found, without=["by_run"]), runs=listed)
    elif not listed:
        say(f"{folder} has no run yet.")
    else:
        header, *rows = attempts_table(listed, found.best)
        print_table(header, rows)
        for line in attempts_notes(listed, found):
            say(line)
