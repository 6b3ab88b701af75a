"""`workbench check`: the checks without a terminal, and as a gate for CI."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from workbench.base.errors import WorkbenchError, listed, nearest, require_columns
from workbench.base.findings import SEVERITIES, Severity
from workbench.base.task import Task
from workbench.base.text import count
from workbench.cli.options import (
    PATH,
    availability_flags,
    column_names,
    data_flag,
    json_flag,
    money_flags,
    reading_flags,
    recipe_for,
    with_answers,
)
from workbench.cli.output import findings_json, print_findings, print_json, say

if TYPE_CHECKING:
    from workbench.base.recipe import Recipe
    from workbench.training.context import Context
    from workbench.training.run import Run


@click.command("check")
@click.argument("file", type=PATH)
@click.option("--target", help="The column to predict. Without one, fewer checks can run.")
@click.option("--test", type=PATH, help="A second file, such as the rows to predict.")
@click.option("--task", type=click.Choice([task.value for task in Task]))
@click.option("--metric", help="The metric that models would be judged by.")
@click.option("--drop", help="Columns to leave out, as A,B.")
@click.option("--group", help="The column whose rows validation keeps together.")
@click.option("--time", help="The column that validation moves forward along.")
@click.option("--dismiss", multiple=True, help="A check's id, to pass over it; repeatable.")
@click.option(
    "--fail-on",
    type=click.Choice(SEVERITIES),
    help="Exit with status 1 on a finding at least this grave, or if a check cannot run.",
)
@availability_flags
@money_flags
@data_flag
@reading_flags
@json_flag
def command(
    file: Path,
    test: Path | None,
    drop: str | None,
    dismiss: tuple[str, ...],
    available: tuple[str, ...],
    unavailable: tuple[str, ...],
    fail_on: Severity | None,
    data: str | None,
    money: dict[str, Any],
    reading: dict[str, Any],
    as_json: bool,
    **goal: str | None,
) -> None:
    """Look for the mistakes that fool data scientists.

    FILE is a table, a recipe or a project. Of a project, the latest run is checked too.
    """
    from workbench.checks.context import CheckContext
    from workbench.checks.inspect import inspect
    from workbench.checks.results import standing

    changes: dict[str, Any] = {f"goal.{key}": value for key, value in goal.items()} | money
    changes["data.test"] = test and str(test.absolute())
    context = _opened(file, data, reading, changes)
    context = context.with_recipe(with_answers(context.recipe, available, unavailable))
    run = _run_of(context)
    context = context.with_recipe(_with_flags(context, drop, dismiss))
    inspection = inspect(context, run)
    if "drift" in inspection.failed:
        CheckContext.of(context).test  # noqa: B018 - an unreadable file is a mistake, not a finding
    findings = standing(inspection.findings, context.recipe)
    if as_json:
        report = inspection.model_dump(include={"checked", "failed"})
        print_json({"findings": findings_json(findings), **report})
    else:
        print_findings(findings)
        tally = [
            count(found, severity.replace("info", "note"))
            for severity in reversed(SEVERITIES)
            if (found := sum(each.severity == severity and not each.question for each in findings))
        ]
        tally += ["1 question" for each in findings if each.question]
        if dismissed := len(inspection.findings) - len(findings):
            tally.append(f"{dismissed} dismissed")
        say(f"{count(len(inspection.checked), 'check')}: {', '.join(tally) or 'nothing found'}.")
        if inspection.failed:
            say(f"{listed(inspection.failed)} could not run.")
    if fail_on:
        grave = SEVERITIES[SEVERITIES.index(fail_on) :]
        if any(each.severity in grave or each.check in inspection.failed for each in findings):
            click.get_current_context().exit(1)


def _opened(
    file: Path, data: str | None, reading: dict[str, Any], changes: dict[str, Any]
) -> "Context":
    """What `file` names, with the flags applied."""
    from workbench.base.project import Project, load_recipe, with_table
    from workbench.training.context import Context

    if not (file.is_dir() or file.suffix == ".toml"):
        if data:
            raise WorkbenchError(f"--data is for a project or a recipe, not for {file.name}.")
        return Context(recipe_for(file, reading, changes))
    project = Project(file) if file.is_dir() else None
    changes = changes | {f"data.{key}": value for key, value in reading.items()}
    recipe = with_table(project.read_recipe() if project else load_recipe(file), data)
    Project(file).require_table(recipe)
    return Context(recipe.edit({k: v for k, v in changes.items() if v is not None}), project)


def _run_of(context: "Context") -> "Run | None":
    """A project's finished run of this recipe."""
    from workbench.training.run import RACE, load_runs

    runs = load_runs(context.project)[0] if context.project else []
    return next((run for run in runs if run.key == context.key(RACE)), None)


def _with_flags(context: "Context", drop: str | None, dismiss: tuple[str, ...]) -> "Recipe":
    from workbench.checks.catalog import checks

    for name in dismiss:
        if name.partition(":")[0] not in checks():
            raise WorkbenchError(f"There is no check `{name}`. {nearest(name, checks())}")
    recipe, steps = context.recipe, list[Any](context.recipe.steps)
    if drop:
        columns = context.table.frame
        names = column_names([drop], columns)
        require_columns(names, columns, context.table.path.name)
        steps.insert(0, {"op": "drop_columns", "columns": names})
    return recipe.edit({"steps": steps, "dismissed": [*recipe.dismissed, *dismiss]})
