"""`workbench check`: the checks without a terminal, and as a gate for CI."""

from pathlib import Path
from typing import Any

import click

from workbench.base.findings import Severity
from workbench.base.task_type import TaskType
from workbench.cli.json_output import print_json
from workbench.cli.options import (
    ADDRESS,
    availability_flags,
    column_names,
    data_flag,
    fetched,
    gate_flags,
    goal_flags,
    json_flag,
    loaded,
    reading_flags,
    refresh_flag,
    with_answers,
)
from workbench.cli.output import exit_on, print_inspection, report_notes


@click.command("check")
@click.argument("file", type=ADDRESS)
@click.option("--target", help="The column to predict. Without one, fewer checks can run.")
@click.option("--test", type=ADDRESS, help="A second table, such as the rows to predict.")
@click.option("--task", type=click.Choice([task.value for task in TaskType]))
@click.option("--metric", help="The metric that models would be judged by.")
@click.option("--drop", help="Columns to leave out, as A,B.")
@click.option("--group", help="The column whose rows validation keeps together.")
@click.option("--time", help="The column that validation moves forward along.")
@gate_flags
@availability_flags
@goal_flags
@data_flag
@refresh_flag
@reading_flags
@json_flag
def command(
    file: str | Path,
    test: str | Path | None,
    drop: str | None,
    dismiss: tuple[str, ...],
    available: tuple[str, ...],
    unavailable: tuple[str, ...],
    fail_on: Severity | None,
    data: str | None,
    refresh: bool,
    more_goal: dict[str, Any],
    reading: dict[str, Any],
    as_json: bool,
    **goal: str | None,
) -> None:
    """Look for the mistakes that fool data scientists.

    FILE is a table, a recipe or a project. Of a project, the latest run is checked too.
    """
    from workbench.checks.inspections import standing
    from workbench.opening import context_of
    from workbench.tasks.catalog import task_of

    changes: dict[str, Any] = {f"goal.{key}": value for key, value in goal.items()} | more_goal
    changes["data.test"] = test and str(fetched(test, {}).absolute())
    changes |= {f"data.{key}": value for key, value in reading.items()}
    context = loaded(context_of(file, changes, data, refresh))
    context = context.with_recipe(with_answers(context.recipe, available, unavailable))
    report_notes(context.table.assumptions)
    dropped = column_names([drop], context.table.frame) if drop else []
    inspection, recipe = task_of(context.recipe).check(context, dropped, dismiss)
    findings = standing(inspection.findings, recipe)
    if as_json:
        print_json(inspection, findings=findings)
    else:
        print_inspection(inspection, findings)
    exit_on(fail_on, findings, inspection.failed)
