"""`workbench profile`: what is in a file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from workbench.base import text
from workbench.base.errors import listed, require_columns
from workbench.cli.json_output import fields, print_json
from workbench.cli.options import (
    ADDRESS,
    fetched,
    json_flag,
    reading_flags,
)
from workbench.cli.output import print_table, report_progress, say

if TYPE_CHECKING:
    from workbench.data.distribution import Distribution
    from workbench.data.missing import Missingness
    from workbench.data.profile import Profile

SHOWN = 10


@click.command("profile")
@click.argument("file", type=ADDRESS)
@click.option("--column", "columns", multiple=True, help="Describe a column in depth; repeatable.")
@click.option("--correlations", is_flag=True, help="List the strongest pairs by each measure.")
@reading_flags
@json_flag
def command(
    file: str | Path,
    columns: tuple[str, ...],
    correlations: bool,
    reading: dict[str, Any],
    as_json: bool,
) -> None:
    """Describe a table and how it was read."""
    from workbench.base.recipe import FORMAT, parse_recipe
    from workbench.data.associations import MEASURES, associations
    from workbench.data.distribution import describe
    from workbench.data.missing import missingness
    from workbench.data.profile import whole_profile
    from workbench.problem.loading import load_table
    from workbench.sources.naming import spelt

    file = fetched(file, reading)
    recipe = parse_recipe({"format": FORMAT, "data": {"path": str(file), **reading}})
    table = load_table(recipe, announce=report_progress)
    columns = tuple(spelt(name, table.formats) for name in columns)
    require_columns(columns, table.frame, file.name)
    profile = whole_profile(table)
    missing = missingness(table.frame[[each.name for each in profile.columns if each.missing]])
    details = [describe(table, name) for name in columns]
    links = [associations(table.measured, measure) for measure in MEASURES if correlations]
    if as_json:
        extras: dict[str, Any] = {"options": table.options, "missing": missing}
        if details:
            extras["details"] = details
        if links:
            extras["correlations"] = [fields(each, without=["matrix", "columns"]) for each in links]
        print_json(profile, extras)
        return
    _print_profile(file, profile)
    _print_missing(missing)
    for detail in details:
        _print_detail(detail)
    for each in links:
        say()
        rows = [(pair.first, pair.second, f"{pair.value:.2f}") for pair in each.pairs[:SHOWN]]
        print_table(["Strongest pairs", "", each.measure], rows)
        for note in each.notes:
            say(note)


def _print_profile(file: Path, profile: "Profile") -> None:
    say(f"{file.name}: {profile.scale}")
    say()
    print_table(
        ["Column", "Kind", "Missing", "Distinct", "Min", "Mean", "Max", "Commonest"],
        (
            [
                each.name,
                f"{each.kind}, {each.unit}" if each.unit else each.kind,
                f"{each.missing:,} ({text.percent(each.missing / profile.rows)})"
                if each.missing
                else "",
                f"{each.distinct:,}",
                *(_shown(figure) for figure in (each.min, each.mean, each.max)),
                (each.top or "")[:30],
            ]
            for each in profile.columns
        ),
    )
    notes = list(profile.notes)
    if codes := [each.name for each in profile.columns if each.looks_categorical]:
        notes.append(
            f"Few whole numbers, which may be codes for categories, fill {listed(codes)}. "
            "If so, add --kind COLUMN=categorical."
        )
    for line in ["", *notes] if notes else []:
        say(line)


def _shown(figure: float | str | None) -> str:
    return figure if isinstance(figure, str) else "" if figure is None else text.number(figure)


def _print_missing(missing: "Missingness") -> None:
    told: set[str] = set()
    for column in missing.columns:
        if column.partners and column.name not in told:
            partners = [partner.name for partner in column.partners]
            told.update(partners)
            sample = f" (in a sample of {missing.sampled:,} rows)" if missing.sampled else ""
            say(f"`{column.name}` tends to be missing together with {listed(partners)}{sample}.")


def _print_detail(detail: "Distribution") -> None:
    say()
    levels = [(each.name, f"{each.rows:,} ({text.percent(each.share)})") for each in detail.levels]
    shape = detail.numbers.shape_facts()[1:] if detail.numbers else []
    print_table([detail.name, ""], [*levels, *detail.facts(), *shape])
