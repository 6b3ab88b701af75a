"""`workbench export`: the saved model as a folder, a graph or a script, and a report."""

from itertools import permutations
from pathlib import Path
from typing import Any

import click

from workbench.base.errors import WorkbenchError, require_columns
from workbench.cli.json_output import fields, print_json
from workbench.cli.options import PATH, column_names, data_flag, json_flag, project_in
from workbench.cli.output import report_notes, report_progress, told_once

KINDS = ("model", "onnx", "script", "report", "coefficients")  # in the order of writing


@click.command("export")
@click.argument("folder", metavar="PROJECT", type=PATH)
@click.option(
    "--model", type=PATH, metavar="FOLDER", help="Write the fitted model, to run without Workbench."
)
@click.option("--onnx", type=PATH, help="Write the fitted model as one ONNX graph.")
@click.option("--script", type=PATH, help="Write a Python script that trains the model again.")
@click.option("--report", type=PATH, help="Write a report as one HTML file.")
@click.option(
    "--by", multiple=True, metavar="COLUMNS", help="Compare these columns' groups in the report."
)
@click.option("--coefficients", type=PATH, help="Write the linear model as a CSV table.")
@data_flag
@json_flag
def command(
    folder: Path, by: tuple[str, ...], data: str | None, as_json: bool, **paths: Path | None
) -> None:
    """Export the fitted model, a training script, a report, or the linear model's coefficients."""
    from workbench.base.project import with_table
    from workbench.problem.context import Context
    from workbench.tasks.catalog import saved_task

    wanted = {kind: path for kind in KINDS if (path := paths[kind])}
    _check_apart(wanted)
    if by and "report" not in wanted:
        raise WorkbenchError("--by is for the report, so it needs --report FILE.")
    project = project_in(folder)
    task = saved_task(project, project.read_recipe())
    task.require_saved(project)
    task.require_exports(wanted)
    project, recipe = task.pinned(project)
    recipe, card = with_table(recipe, data), task.require_saved(project)
    report_notes(card.cautions(recipe))
    if by and "by_group" not in task.report_needs:
        raise WorkbenchError(f"The report of the task `{task.name}` has no groups for --by.")
    if names := column_names(by, card.formats):
        require_columns(names, card.formats, "the training file")
        recipe = recipe.edit({"by_group": names})
    context = Context(recipe, project, told_once("Going", "Checking for"))
    written: dict[str, Any] = {"script": None, "report": None}
    for kind, path in wanted.items():
        exported = task.export(context, kind, str(path))
        report_progress(exported.summary)
        written |= {kind: str(path), **fields(exported, only=["kept", "difference"])}
    if as_json:
        print_json(written)


def _check_apart(paths: dict[str, Path]) -> None:
    if not paths:
        raise WorkbenchError(
            "Say what to export: --model FOLDER, --onnx FILE, --script FILE, --report FILE or "
            "--coefficients FILE."
        )
    for first, second in permutations(paths, 2):
        if paths[first].resolve() == paths[second].resolve():
            raise WorkbenchError(f"The {first} and the {second} cannot both be {paths[first]}.")
        if first == "model" and paths[second].resolve().is_relative_to(paths[first].resolve()):
            raise WorkbenchError(
                f"The {second} cannot go inside {paths[first]}, the model's folder."
            )
