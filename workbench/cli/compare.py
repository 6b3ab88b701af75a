"""`workbench compare`: how much some columns differ between groups."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from workbench.base.address import is_project_path
from workbench.base.errors import WorkbenchError, nearest
from workbench.cli.json_output import fields, print_json
from workbench.cli.options import (
    ADDRESS,
    column_names,
    json_flag,
    loaded,
    reading_flags,
    recipe_for,
)
from workbench.cli.output import print_findings, print_table, report_notes, say

if TYPE_CHECKING:
    from workbench.checks.readout import Readout
    from workbench.data.compare.comparison import Comparison

HEADLINE = {
    *("difference", "low", "high", "p_value", "effect_size", "magnitude", "ks", "psi"),
    *("lift", "lift_low", "lift_high", "detectable", "detectable_lift", "unsupported", "few_rows"),
}


@click.command("compare")
@click.argument("file", type=ADDRESS)
@click.option("--value", required=True, multiple=True, help="The columns to compare, as A,B.")
@click.option("--by", required=True, help="The column that names the groups.")
@click.option("--reference", help="The group that the others are compared with.")
@click.option(
    "--matters",
    multiple=True,
    help="The smallest difference that matters, such as 5, 1% or COLUMN=1%; repeatable.",
)
@click.option("--split", help="The planned split, such as old=90,new=10. Default: even.")
@click.option("--group", help="Rows that share this column, such as a user, are one observation.")
@click.option("--time", help="The column along which rows may drift together.")
@reading_flags
@json_flag
def command(
    file: str | Path,
    value: tuple[str, ...],
    by: str,
    reference: str | None,
    matters: tuple[str, ...],
    split: str | None,
    group: str | None,
    time: str | None,
    reading: dict[str, Any],
    as_json: bool,
) -> None:
    """Compare groups: is a difference real, and does it matter?

    FILE is a table, or a recipe or project, whose goal gives --group and --time.
    """
    from workbench.checks.readout import Question, read_out
    from workbench.opening import locate, read_as, settled
    from workbench.problem.context import Context
    from workbench.sources.naming import spelt
    from workbench.sources.sampling import uniform_frame

    if is_project_path(file):
        recipe = settled(
            read_as(locate(file)[1], reading), bool(reading.keys() & {"table", "query"})
        )
        group, time = group or recipe.goal.group, time or recipe.goal.time
    else:
        recipe = recipe_for(file, reading, {})
    table = loaded(Context(recipe)).table
    report_notes(table.assumptions)
    values, by = column_names(value, table.formats), spelt(by, table.formats)
    group, time = (name and spelt(name, table.formats) for name in (group, time))
    asked = Question(values, by, reference, _thresholds(matters, values), split, group, time)
    found = read_out(uniform_frame(table), asked, table.notes)
    if as_json:
        print_json(
            _as_json(found.headline),
            values=[_as_json(each) for each in found.comparisons],
            allocation=found.allocation,
            findings=found.findings,
        )
    else:
        _print(found)


def _thresholds(given: Sequence[str], values: list[str]) -> dict[str | None, str]:
    """One that names no column is for all the others."""
    from workbench.sources.naming import spelt

    split = (each.rpartition("=") for each in given)
    parts = {spelt(name, values) if name else None: amount for name, _, amount in split}
    if unknown := [name for name in parts if name and name not in values]:
        hint = nearest(unknown[0], values)
        raise WorkbenchError(f"--matters names `{unknown[0]}`, which is not compared. {hint}")
    return parts


def _as_json(comparison: "Comparison") -> dict[str, Any]:
    headline, verdict = comparison.headline, comparison.verdict
    return {
        **fields(comparison, without=["contrasts"]),
        **fields(headline, only=HEADLINE),
        "group": headline.group.name,
        "verdict": verdict(headline),
        "contrasts": [fields(each) | {"verdict": verdict(each)} for each in comparison.contrasts],
    }


def _print(found: "Readout") -> None:
    from workbench.data.compare.comparison import contrast_facts, size_text

    for each in found.comparisons:
        groups = [each.reference, *(contrast.group for contrast in each.contrasts)]
        print_table(
            [each.by, "", each.measure],
            [
                (one.name, size_text(one, each.group_column), each.amount(one.mean))
                for one in groups
            ],
        )
        for contrast in each.contrasts:
            say()
            title = f"{contrast.group.name} against {each.reference.name}"
            print_table(["Comparison", title], contrast_facts(each, contrast))
            say(each.verdict(contrast))
        say()
    if found.allocation:
        say(found.allocation.summary)
    for note in dict.fromkeys(note for each in found.comparisons for note in each.notes):
        say(note)
    print_findings(found.findings)
