"""Flags that several commands share."""

import functools
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from workbench.base import memory
from workbench.base.address import address_of, database_kind, is_url
from workbench.base.costs import costs_in
from workbench.base.errors import WorkbenchError
from workbench.cli.output import report_progress

if TYPE_CHECKING:
    from workbench.base.project import Project
    from workbench.base.recipe import Recipe
    from workbench.problem.context import Context


class LocalPath(click.Path):
    def convert(self, value: Any, *context: Any) -> Any:
        if is_url(str(value)):
            raise WorkbenchError(f"{value} is a URL. Workbench writes only files: name one.")
        return super().convert(value, *context)


PATH = LocalPath(path_type=Path)


class Address(click.ParamType):
    """A path, a pattern, `-` or a database's URL, which loses its password here."""

    name = "file"

    def convert(self, value: Any, *context: Any) -> str | Path:
        return address_of(value)

    def shell_complete(self, *asked: Any) -> Any:
        return PATH.shell_complete(*asked)


ADDRESS = Address()


def _limit_memory(context: click.Context, parameter: Any, typed: str | None) -> None:
    if typed:
        context.with_resource(memory.limited_to(typed))


memory_flag = click.option(
    "--memory",
    metavar="SIZE",
    expose_value=False,
    callback=_limit_memory,
    help="The most to use, such as 4GB. Default: the container's or the machine's.",
)
refresh_flag = click.option(
    "--refresh", is_flag=True, help="Run a project's query again, for a new snapshot."
)


def _named_files(context: click.Context, parameter: Any, pairs: Sequence[str]) -> dict[str, Any]:
    if bare := [pair for pair in pairs if "=" not in pair]:
        raise WorkbenchError(f"--related takes NAME=FILE, not `{bare[0].split(':')[0]}`.")
    return {name: address_of(file) for name, file in (pair.split("=", 1) for pair in pairs)}


related_flag = click.option(
    "--related",
    multiple=True,
    metavar="NAME=FILE",
    callback=_named_files,
    help="Where a related table is now; repeatable.",
)
scheduler_flag = click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")

json_flag = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")

data_flag = click.option(
    "--data", metavar="FILE", help="Where the table of a project or a recipe is now."
)

_READING = {
    "table": click.option("--table", help="The database's table to read."),
    "query": click.option(
        "--query", metavar="SQL", help="The query that gives the rows. A file is the table `data`."
    ),
    "sheet": click.option("--sheet", help="The Excel sheet to read."),
    "encoding": click.option("--encoding", help="The text encoding, such as cp1252."),
    "sep": click.option("--sep", help="The separator, such as ';' or 'tab'."),
    "header_row": click.option(
        "--header-row", type=int, help="The header's line, from 1; 0: none."
    ),
    "header_rows": click.option("--header-rows", type=int, help="How many rows the header has."),
    "footer_rows": click.option("--footer-rows", type=int, help="Rows to ignore at the end."),
    "decimal": click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    "dayfirst": click.option("--dayfirst/--monthfirst", default=None, help="How to read 01/02."),
    "zone": click.option("--zone", help="The times' zone, such as Europe/Berlin or UTC."),
    "missing": click.option("--missing", multiple=True, help="A spelling of missing; repeatable."),
    "kinds": click.option(
        "--kind", "kinds", multiple=True, metavar="COLUMN=KIND", help="Set a kind; repeatable."
    ),
    "sample": click.option(
        "--sample", type=click.IntRange(0), metavar="ROWS", help="Hold so many; stream the rest."
    ),
}
SET_BY_ENTITY = ("target", "task", "group")
# By recipe key, whose last part is the flag's name.
_GOAL = {
    "goal.series": click.option(
        "--series", multiple=True, metavar="COLUMNS", help="Forecast each of these, as A,B."
    ),
    "goal.horizon": click.option(
        "--horizon", type=int, help="Forecast so many periods of --time ahead."
    ),
    "forecast.frequency": click.option(
        "--frequency",
        type=click.Choice(["minute", "hour", "day", "weekday", "week", "month", "quarter", "year"]),
        help="Gather the rows into periods of this length. Default: those that --time has.",
    ),
    "forecast.point": click.option(
        "--point",
        type=click.Choice(["mean", "median"]),
        help="Forecast the mean, which adds up, or the median. Default: as suits the metric.",
    ),
    "forecast.holidays": click.option(
        "--holidays", multiple=True, metavar="CODE", help="A country's holidays: US, or DE-BY."
    ),
    "forecast.events": click.option(
        "--event",
        "events",
        multiple=True,
        metavar="NAME=DATES",
        help="An event of your own: sale=2024-07-01..2024-07-14,11-11; repeatable.",
    ),
    "goal.entity": click.option(
        "--entity", metavar="COLUMN", help="The table is a log of events: whose each one is."
    ),
    "goal.window": click.option(
        "--window", metavar="LENGTH", help="With --entity: how far ahead, such as '90 days'."
    ),
    "goal.outcome": click.option(
        "--outcome", metavar="EXPR", help="With --entity: any, none, count or sum(COLUMN)."
    ),
    "goal.active": click.option(
        "--active", metavar="LENGTH", help="With --entity: only those with an event so lately."
    ),
    "goal.treatment": click.option(
        "--treatment", metavar="COLUMN", help="Predict each row's effect of this on the target."
    ),
    "goal.control": click.option(
        "--control", metavar="ARM", help="The untreated arm, if its name does not say so."
    ),
    "goal.assigned": click.option(
        "--assigned",
        type=click.Choice(["random", "observed"]),
        help="Whether the treatment was drawn by lot.",
    ),
    "goal.better": click.option(
        "--better",
        type=click.Choice(["higher", "lower"]),
        help="Which way the treatment should move the target. Default: as its name suggests.",
    ),
    "goal.cost": click.option(
        "--cost",
        multiple=True,
        metavar="N|ARM=N",
        help="Of treating a row, in the target's units; or of each arm, repeated.",
    ),
    "goal.weight": click.option(
        "--weight", help="A column of row weights, for fitting and scoring."
    ),
    "goal.exposure": click.option("--exposure", help="The prediction is a rate times this column."),
    "goal.monotone": click.option(
        "--monotone",
        multiple=True,
        metavar="COLUMN=up|down",
        help="The only way it may move the prediction; repeatable.",
    ),
    "goal.power": click.option("--power", type=float, help="Of the metric tweedie. Default: 1.5."),
    "goal.quantile": click.option(
        "--quantile", type=float, help="Of the metric pinball. Default: 0.5."
    ),
}

reasons_flag = click.option(
    "--reasons",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="Name the N columns that contributed most to each prediction.",
)


def reading_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags on how to read a file. The command gets those given as a `reading` dict."""

    @functools.wraps(command)
    def with_reading(**arguments: Any) -> Any:
        given = {name: arguments.pop(name) for name in _READING}
        reading = {name: value for name, value in given.items() if value not in (None, ())}
        if reading.get("sep") in ("tab", "\\t"):
            reading["sep"] = "\t"
        if "kinds" in reading:
            reading["kinds"] = dict(_kind(pair) for pair in reading["kinds"])
        return command(reading=reading, **arguments)

    for flag in (memory_flag, *reversed(_READING.values())):
        flag(with_reading)
    return with_reading


def availability_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags that answer the check `availability`."""
    for name, which in (("unavailable", "are not"), ("available", "are")):
        about = f"Columns that {which} known when the prediction is made, as A,B."
        click.option(f"--{name}", multiple=True, metavar="COLUMNS", help=about)(command)
    return command


def gate_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags that make a command's findings a gate for CI."""
    fails = "Exit with status 1 on a finding at least this grave, or if a check cannot run."
    click.option("--fail-on", type=click.Choice(["info", "warning", "error"]), help=fails)(command)
    dismisses = "A check's id, to pass over it; repeatable."
    return click.option("--dismiss", multiple=True, help=dismisses)(command)


def goal_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags for money, risk and forecasts. The command gets them as `more_goal`."""

    @functools.wraps(command)
    def with_goal(**arguments: Any) -> Any:
        given = {key: arguments.pop(key.rpartition(".")[2]) for key in _GOAL}
        for key in SET_BY_ENTITY if given["goal.entity"] else ():
            if arguments.get(key):
                raise WorkbenchError(f"--entity and --outcome set the {key}, so leave out --{key}.")
        given["goal.monotone"] = _directions(given["goal.monotone"]) or None
        given["goal.cost"] = costs_in(given["goal.cost"])
        given["goal.series"] = column_names(given["goal.series"]) or None
        given["forecast.holidays"] = column_names(given["forecast.holidays"]) or None
        given["forecast.events"] = _events(given["forecast.events"]) or None
        keys = {key: value for key, value in given.items() if value not in (None, ())}
        return command(more_goal=keys, **arguments)

    for flag in reversed(_GOAL.values()):
        flag(with_goal)
    return with_goal


def _events(flags: Iterable[str]) -> dict[str, list[str]]:
    events: dict[str, list[str]] = {}
    for flag in flags:
        name, _, dates = flag.rpartition("=")
        if not name:
            raise WorkbenchError(f"--event takes NAME=DATES, not `{flag}`.")
        events.setdefault(name, []).extend(dates.split(","))
    return events


def _directions(flags: Iterable[str]) -> dict[str, str]:
    pairs = (pair for flag in flags for pair in re.split(r"(?:(?<==up)|(?<==down))\s*,\s*", flag))
    directions = {}
    for pair in pairs:
        column, _, way = pair.rpartition("=")
        if not column or way not in ("up", "down"):
            raise WorkbenchError(f"--monotone takes COLUMN=up or COLUMN=down, not `{pair}`.")
        directions[column] = way
    return directions


def column_names(flags: Iterable[str], columns: Iterable[str] = ()) -> list[str]:
    """The names in flags such as `A,B`, spelt as the `columns` are, which may hold a comma."""
    from workbench.sources.naming import spelt

    known, names = list(columns), []
    for flag in flags:
        parts = [flag] if spelt(flag, known) in known else flag.split(",")
        names += [spelt(part.strip(), known) for part in parts if part.strip()]
    return names


def with_answers(recipe: "Recipe", known: Sequence[str], unknown: Sequence[str]) -> "Recipe":
    """The recipe with what `availability_flags` said."""
    from workbench.opening import header_of
    from workbench.problem.loading import load_table

    if not (known or unknown):
        return recipe
    # The name of a related table's summary may hold a comma, and only joining it can tell.
    joins = recipe.data.related and any(", " in flag for flag in (*known, *unknown))
    columns = load_table(recipe).formats if joins else header_of(recipe)
    return recipe.edit(recipe.goal.answered(*(column_names(f, columns) for f in (known, unknown))))


def _kind(pair: str) -> tuple[str, str]:
    column, equals, kind = pair.rpartition("=")
    if not equals:
        raise WorkbenchError(f"--kind takes COLUMN=KIND, not `{pair}`.")
    return column, kind


def fetched(address: str | Path, reading: dict[str, Any]) -> Path:
    """A file of the address's rows. It takes a database's `table` or `query` out of `reading`."""
    from workbench.sources.origins import as_file

    query = reading.pop("query", None) if database_kind(address) else None
    return as_file(address, reading.pop("table", None), query)


def recipe_for(address: str | Path, reading: dict[str, Any], changes: dict[str, Any]) -> "Recipe":
    """A recipe for a table named on the command line, with the dotted keys that were given."""
    from workbench.opening import new_recipe, settled

    changes = {f"data.{key}": value for key, value in reading.items()} | changes
    given = {key: value for key, value in changes.items() if value is not None}
    return settled(new_recipe(address).edit(given), may_query=True)


def loaded(context: "Context") -> "Context":
    """With its table read. If that takes a sample, it says so first."""
    context.load(announce=report_progress)
    return context


def project_in(path: Path) -> "Project":
    """A project is named by its folder or by its recipe."""
    from workbench.base.project import Project

    return Project(path.parent if path.name == "recipe.toml" else path)


def dropping(context: "Context", flag: str | None) -> "Context":
    """With a last step that drops the columns of `--drop`."""
    if not flag:
        return context
    step = {"op": "drop_columns", "columns": column_names([flag], context.table.frame)}
    return context.with_recipe(context.recipe.edit({"steps": [*context.recipe.steps, step]}))
