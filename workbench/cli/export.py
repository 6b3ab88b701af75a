"""`workbench export`: the saved model as a folder, a graph or a script, and a report."""

from itertools import permutations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from workbench.base.errors import WorkbenchError, require_columns
from workbench.cli.options import PATH, column_names, data_flag, json_flag
from workbench.cli.output import print_json, report_progress, told_once

if TYPE_CHECKING:
    from workbench.base.recipe import Recipe
    from workbench.deploy.card import PinnedProject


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
    folder: Path,
    model: Path | None,
    onnx: Path | None,
    script: Path | None,
    report: Path | None,
    by: tuple[str, ...],
    coefficients: Path | None,
    data: str | None,
    as_json: bool,
) -> None:
    """Export the fitted model, a training script, a report, or the linear model's coefficients."""
    wanted = {"script": script, "report": report, "coefficients": coefficients}
    wanted |= {"model": model, "onnx": onnx}
    _check_apart({name: path for name, path in wanted.items() if path})
    if by and not report:
        raise WorkbenchError("--by is for the report, so it needs --report FILE.")
    project, recipe = _pinned(folder, data)
    from workbench.export.coefficients import COEFFICIENT_TABLE
    from workbench.export.onnx.export import ONNX
    from workbench.export.report.export import REPORT
    from workbench.export.script.export import SCRIPT
    from workbench.problem.context import Context

    card = project.card
    if names := column_names(by, card.formats):
        require_columns(names, card.formats, "the training file")
        recipe = recipe.edit({"by_group": names})
    context = Context(recipe, project, told_once("Going", "Refitting", "Checking for"))
    written: dict[str, Any] = {"script": None, "report": None}
    written |= {name: str(path) for name, path in wanted.items() if path}
    if model:
        from workbench.export.folder.export import export_folder

        exported = export_folder(
            context, str(model), True, lambda line: report_progress(f"WARNING: {line}")
        )
        report_progress(exported.summary)
        written["kept"] = exported.kept
    if onnx:
        graph = ONNX.compute(context, out=str(onnx))
        report_progress(graph.summary)
        written["difference"] = graph.difference
    for analysis, out in ((SCRIPT, script), (REPORT, report)):
        if out:
            report_progress(analysis.compute(context, out=str(out)).summary)
    if coefficients:
        table = COEFFICIENT_TABLE.compute(
            context, run=card.run, model=card.model, out=str(coefficients)
        )
        report_progress(table.summary)
    if as_json:
        print_json(written)


def _pinned(folder: Path, data: str | None) -> tuple["PinnedProject", "Recipe"]:
    """One model and its recipe for all the exports, though `retrain --replace` may be at work."""
    from workbench.base.project import Project, with_table
    from workbench.deploy.card import PinnedProject, load_card

    project = Project(folder.parent if folder.name == "recipe.toml" else folder)
    project.read_recipe()  # which says if it is no project
    while True:
        card, recipe = load_card(project), project.read_recipe()
        if load_card(project).stamp == card.stamp:
            break
    recipe = with_table(recipe, data)
    for caution in card.cautions(recipe):
        report_progress(f"Note: {caution}")
    return PinnedProject(project.folder, card=card), recipe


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
