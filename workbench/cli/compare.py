"""`workbench compare`: how much some columns differ between groups."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from workbench.base.address import is_project_path
from workbench.cli.json_output import fields, print_json
from workbench.cli.options import (
    ADDRESS,
    column_names,
    json_flag,
    loaded,
    reading_flags,
    recipe_for,
)
from workbench.cli.output import print_findings, print_table, report_notes, say, told_once

if TYPE_CHECKING:
    from workbench.checks.readout import Readout
    from workbench.data.compare.comparison import Comparison, Contrast

HEADLINE = {
    *("difference", "low", "high", "p_value", "effect_size", "magnitude", "ks", "psi"),
    *("lift", "lift_low", "lift_high", "detectable", "detectable_lift", "unsupported", "few_rows"),
    *("unadjusted", "unadjusted_low", "unadjusted_high", "rows_gained", "segments", "segments_p"),
    *("overlap", "balance", "robustness", "sensitivity"),
}
MOST_NAMED, MOST_BALANCED = 30, 5  # columns


@click.command("compare")
@click.argument("file", type=ADDRESS)
@click.option("--value", multiple=True, help="The columns to compare, as A,B.")
@click.option("--by", help="The column that names the groups.")
@click.option("--reference", help="The group that the others are compared with.")
@click.option(
    "--matters",
    multiple=True,
    help="The smallest difference that matters, such as 5, 1% or COLUMN=1%; repeatable.",
)
@click.option("--split", help="The planned split, such as old=90,new=10. Default: even.")
@click.option("--where", metavar="EXPR", help="Only the rows that meet this, such as 'age > 30'.")
@click.option("--within", metavar="COLUMN", help="Also for each segment of this column.")
@click.option(
    "--assigned",
    type=click.Choice(["random", "observed"]),
    help="Whether the groups were drawn by lot. Without it, this is only a difference.",
)
@click.option(
    "--adjust",
    multiple=True,
    metavar="COLUMNS",
    help="Columns that were fixed before the groups, as A,B. Default for observed: all.",
)
@click.option(
    "--trim/--no-trim", default=None, help="Only the rows that have their like in the other group."
)
@click.option(
    "--sequential/--no-sequential",
    default=None,
    help="Intervals and tests that hold however often you look.",
)
@click.option("--group", help="Rows that share this column, such as a user, are one observation.")
@click.option("--time", help="The column along which rows may drift together.")
@click.option("--weight", help="A column of row weights.")
@reading_flags
@json_flag
def command(
    file: str | Path,
    value: tuple[str, ...],
    adjust: tuple[str, ...],
    group: str | None,
    time: str | None,
    weight: str | None,
    reading: dict[str, Any],
    as_json: bool,
    **asked: Any,
) -> None:
    """Compare groups: is a difference real, does it matter, and is it an effect?

    FILE is a table, or a recipe or project, which then gives whatever the flags do not.
    """
    from workbench.checks.readout import READOUT
    from workbench.data.compare.question import asking
    from workbench.opening import locate, read_as, settled
    from workbench.problem.context import Context

    roles = {"goal.group": group, "goal.time": time, "goal.weight": weight}
    roles = {key: name for key, name in roles.items() if name}
    if is_project_path(file):
        recipe = settled(
            read_as(locate(file)[1], reading), bool(reading.keys() & {"table", "query"})
        ).edit(roles)
    else:
        recipe = recipe_for(file, reading, roles)
    context = loaded(Context(recipe, report=told_once()))
    report_notes(context.table.assumptions)
    columns = context.table.formats
    asked |= {"values": column_names(value, columns), "adjust": column_names(adjust, columns)}
    given = {key: each for key, each in asked.items() if each not in (None, (), [])}
    found = context.with_recipe(asking(recipe, given)).result(READOUT)
    if as_json:
        print_json(
            _as_json(found.headline),
            values=[_as_json(each) for each in found.comparisons],
            scope=found.scope,
            allocation=found.allocation,
            findings=found.findings,
        )
    else:
        _print(found)


def _as_json(comparison: "Comparison") -> dict[str, Any]:
    from workbench.data.compare.facts import grounds

    def in_words(contrast: "Contrast") -> dict[str, Any]:
        assumed = grounds(comparison, contrast, MOST_NAMED)
        return {"verdict": comparison.verdict(contrast), "grounds": assumed}

    headline = comparison.headline
    return {
        **fields(comparison, without=["contrasts"]),
        **fields(headline, only=HEADLINE),
        "group": headline.group.name,
        **in_words(headline),
        "contrasts": [fields(each) | in_words(each) for each in comparison.contrasts],
    }


def _print(found: "Readout") -> None:
    from workbench.data.compare.facts import size_text

    for line in found.scope:
        say(line)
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
            _print_contrast(each, contrast)
        say()
    if found.allocation:
        say(found.allocation.summary)
    for note in dict.fromkeys(note for each in found.comparisons for note in each.notes):
        say(note)
    if not found.headline.assigned:
        say("A difference is not a cause. Were the groups drawn by lot? --assigned random|observed")
    print_findings(found.findings)


def _print_contrast(comparison: "Comparison", contrast: "Contrast") -> None:
    from workbench.checks.no_overlap import overlap_text
    from workbench.data.compare import facts

    title = f"{contrast.group.name} against {comparison.reference.name}"
    print_table(["Comparison", title], facts.contrast_facts(comparison, contrast))
    for line in (comparison.verdict(contrast), *facts.grounds(comparison, contrast, MOST_NAMED)):
        say(line)
    if contrast.overlap and contrast.overlap.lacking and contrast.unsupported:
        say(overlap_text(comparison, contrast))
    if contrast.balance and contrast.adjusted:
        say()
        print_table(facts.BALANCE_HEADER, facts.balance_rows(contrast)[:MOST_BALANCED])
    if contrast.segments:
        say()
        header = [str(comparison.within), "", comparison.noun, "95% joint"]
        print_table(header, facts.segment_rows(comparison, contrast))
        say(facts.segments_verdict(comparison, contrast))
