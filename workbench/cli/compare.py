"""`workbench compare`: how much a column differs between groups."""

from pathlib import Path
from typing import Any

import click

from workbench.base.text import count
from workbench.cli.options import PATH, json_flag, read_options, reading_flags
from workbench.cli.output import findings_json, print_findings, print_json, print_table, say

HEADLINE = {"difference", "low", "high", "p_value", "effect_size", "magnitude", "ks", "psi"}


@click.command("compare")
@click.argument("file", type=PATH)
@click.option("--value", required=True, help="The column to compare.")
@click.option("--by", required=True, help="The column that names the groups.")
@click.option("--reference", help="The group that the others are compared with.")
@click.option("--matters", help="The smallest difference that matters, such as 5 or 1%.")
@reading_flags
@json_flag
def command(
    file: Path,
    value: str,
    by: str,
    reference: str | None,
    matters: str | None,
    reading: dict[str, Any],
    as_json: bool,
) -> None:
    """Compare groups: is a difference real, and does it matter?"""
    from workbench.analyses.exploring.compare import compare_groups
    from workbench.analyses.exploring.comparison import contrast_facts
    from workbench.checks.small_effect import small_effect
    from workbench.sources.read import read_table

    table = read_table(file, read_options(reading))
    comparison = compare_groups(table.frame, value, by, reference, matters, table.notes)
    findings = small_effect(comparison)
    if as_json:
        headline = comparison.headline
        contrasts = [
            each.model_dump(exclude={"figure"}) | {"verdict": comparison.verdict(each)}
            for each in comparison.contrasts
        ]
        print_json(
            comparison.model_dump(exclude={"contrasts"})
            | headline.model_dump(include=HEADLINE)
            | {"group": headline.group.name, "verdict": comparison.verdict(headline)}
            | {"contrasts": contrasts, "findings": findings_json(findings)}
        )
        return
    groups = [comparison.reference, *(each.group for each in comparison.contrasts)]
    print_table(
        [by, "", comparison.measure],
        [(each.name, count(each.rows, "row"), comparison.amount(each.mean)) for each in groups],
    )
    for contrast in comparison.contrasts:
        say()
        title = f"{contrast.group.name} against {comparison.reference.name}"
        print_table(["Comparison", title], contrast_facts(comparison, contrast))
        say(comparison.verdict(contrast))
    for line in ["", *comparison.notes] if comparison.notes or findings else []:
        say(line)
    print_findings(findings)
