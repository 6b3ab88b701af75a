"""`workbench export`: the saved model as a script, and the project as a report."""

from pathlib import Path

import click

from workbench.base.errors import WorkbenchError
from workbench.cli.options import PATH, data_flag, json_flag
from workbench.cli.output import print_json, report_progress
from workbench.cli.predict import open_project


@click.command("export")
@click.argument("folder", metavar="PROJECT", type=PATH)
@click.option("--script", type=PATH, help="Write a Python script that trains the model again.")
@click.option("--report", type=PATH, help="Write a report as one HTML file.")
@data_flag
@json_flag
def command(
    folder: Path, script: Path | None, report: Path | None, data: str | None, as_json: bool
) -> None:
    """Export a stand-alone training script, a report, or both."""
    if not (script or report):
        raise WorkbenchError("Say what to export: --script FILE, --report FILE or both.")
    if script and report and script.resolve() == report.resolve():
        raise WorkbenchError(f"The script and the report cannot both be {script}.")
    project, recipe = open_project(folder, data)
    from workbench.deploy.results import REPORT, SCRIPT
    from workbench.training.context import Context

    context = Context(recipe, project)
    for analysis, out in ((SCRIPT, script), (REPORT, report)):
        if out:
            report_progress(analysis.compute(context, out=str(out)).summary)
    if as_json:
        print_json({"script": script and str(script), "report": report and str(report)})
