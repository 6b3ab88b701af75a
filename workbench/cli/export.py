"""`workbench export`: the saved model as a script, and the project as a report."""

from itertools import combinations
from pathlib import Path

import click

from workbench.base.errors import WorkbenchError, require_columns
from workbench.cli.options import PATH, column_names, data_flag, json_flag
from workbench.cli.output import print_json, report_progress
from workbench.cli.predict import open_project


@click.command("export")
@click.argument("folder", metavar="PROJECT", type=PATH)
@click.option("--script", type=PATH, help="Write a Python script that trains the model again.")
@click.option("--report", type=PATH, help="Write a report as one HTML file.")
@click.option(
    "--by", multiple=True, metavar="COLUMNS", help="Compare these columns' groups in the report."
)
@click.option("--coefficients", type=PATH, help="Write the linear model as a CSV table.")
@data_flag
@json_flag
def command(
    folder: Path,
    script: Path | None,
    report: Path | None,
    by: tuple[str, ...],
    coefficients: Path | None,
    data: str | None,
    as_json: bool,
) -> None:
    """Export a stand-alone training script, a report, or the linear model's coefficients."""
    wanted = {"script": script, "report": report, "coefficients": coefficients}
    if not (paths := {name: path.resolve() for name, path in wanted.items() if path}):
        raise WorkbenchError(
            "Say what to export: --script FILE, --report FILE or --coefficients FILE."
        )
    for first, second in combinations(paths, 2):
        if paths[first] == paths[second]:
            raise WorkbenchError(f"The {first} and the {second} cannot both be {wanted[first]}.")
    if by and not report:
        raise WorkbenchError("--by is for the report, so it needs --report FILE.")
    project, recipe = open_project(folder, data)
    from workbench.deploy.card import load_card
    from workbench.deploy.results import COEFFICIENT_TABLE, REPORT, SCRIPT
    from workbench.training.context import Context

    card = load_card(project)
    if names := column_names(by, card.formats):
        require_columns(names, card.formats, "the training file")
        recipe = recipe.edit({"by_group": names})
    context = Context(recipe, project)
    for analysis, out in ((SCRIPT, script), (REPORT, report)):
        if out:
            report_progress(analysis.compute(context, out=str(out)).summary)
    if coefficients:
        table = COEFFICIENT_TABLE.compute(
            context, run=card.run, model=card.model, out=str(coefficients)
        )
        report_progress(table.summary)
    if as_json:
        print_json(
            {
                name: path and str(path)
                for name, path in wanted.items()
                if path or name != "coefficients"
            }
        )
