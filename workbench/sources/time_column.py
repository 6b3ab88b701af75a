"""The goal's time as one column of dates, where the file has several columns or a number for it."""

import re
from dataclasses import replace

import pandas as pd

from workbench.base.columns import with_columns
from workbench.base.errors import WorkbenchError, listed, require_columns
from workbench.base.recipe import Recipe
from workbench.sources.formats import ColumnFormat, cell_text, parse_column
from workbench.sources.infer import numbered_periods
from workbench.sources.naming import spelt
from workbench.sources.table import Table, Timed
from workbench.sources.times import PART_UNITS, joined_time, part_values

UNIT_NAMES = {
    "%Y": r"year|yr|yyyy|jahr|ann[eé]e|a[nñ]o|年",
    "%q": r"quarter|qtr|q|quartal|trimestre",
    "%m": r"month|mon|mo|mnth|mth|monat|mois|mes|月",
    "%V": r"week|wk|woche|kw|semaine|semana",
    "%d": r"day|dd|dom|tag|jour|d[ií]a|日",
    "%H": r"hour|hr|hh|time|stunde|zeit|uhrzeit|heure|hora",
    "%M": r"minute|min",
}
# The parts that make a time, and the period that it then names.
GRAINS = {
    ("year", "quarter"): "quarter",
    ("year", "month"): "month",
    ("year", "week"): "week",
    ("year", "month", "day"): "day",
    ("year", "month", "day", "hour"): "",
    ("year", "month", "day", "hour", "minute"): "",
    ("date", "hour"): "",
    ("date", "hour", "minute"): "",
}


def with_time(table: Table, recipe: Recipe) -> Table:
    """The table with this recipe's time, and with no other recipe's."""
    name, goal = recipe.goal.time, recipe.goal
    has_lengths = goal.forecasts or (goal.entity and not table.logged)  # a horizon, or a window
    if (timed := table.timed) and timed.name == name and (has_lengths or timed.numbers is None):
        return table
    table = table.without_time
    if name and name not in table.frame:
        parts = tuple(spelt(part.strip(), table.formats) for part in name.split(","))
        if len(parts) > 1 and any(part in table.frame for part in parts):
            require_columns(parts, table.frame, table.path.name)
            return _with_parts(table, name, parts)
    elif name and has_lengths and table.formats[name].holds_numbers:
        return _with_periods(table, name)  # any other task needs only their order
    return table


def _with_periods(table: Table, name: str) -> Table:
    numbers, old = table.frame[name], table.formats[name]
    dates = ColumnFormat("datetime", old.missing, zone=table.options.zone or "")
    if not (format := numbered_periods(numbers, dates)):
        return table
    times = parse_column(numbers, format)[0]
    first = times.first_valid_index()
    note = f"Read `{name}` as times, so {cell_text(numbers[first])} is {cell_text(times[first])}."
    return replace(
        table,
        frame=with_columns(table.frame, {name: times}),
        formats=table.formats | {name: format},
        timed=Timed(name, note, (numbers, old)),
    )


def _with_parts(table: Table, name: str, parts: tuple[str, ...]) -> Table:
    format = _format_of(table.frame, parts)
    times = joined_time(table.frame, parts, format.spelling)
    cells = table.frame[list(parts)]
    failed = cells[times.isna() & cells.notna().all(axis=1)]
    if len(failed):
        raise WorkbenchError(
            f"{listed(parts)} hold {listed(map(cell_text, failed.iloc[0].astype(object)))} in data "
            f"row {failed.index[0] + 1:,}, which is no time."
        )
    zone = next((table.formats[part].zone for part in parts if table.formats[part].zone), "")
    return replace(
        table,
        frame=with_columns(table.frame, {name: times}),
        formats=table.formats | {name: replace(format, zone=zone)},
        timed=Timed(name),
    )


def _format_of(frame: pd.DataFrame, parts: tuple[str, ...]) -> ColumnFormat:
    """A part is known by its name, or else by its place after the one before."""
    codes: list[str] = []
    for part in parts:
        following = {"": "%Y", "%Y": "%m", "%m": "%d", "%d": "%H", "%F": "%H", "%H": "%M"}
        codes.append(_named_code(frame[part]) or following.get("".join(codes[-1:]), "%d"))
    units = sorted(PART_UNITS[code] for code in codes)
    grain = next((grain for made, grain in GRAINS.items() if sorted(made) == units), None)
    if grain is None:
        raise WorkbenchError(
            f"{listed(parts)} do not make a time. Give a year with a quarter, a month or a week; "
            "a year, a month and a day; or a date and an hour."
        )
    if grain == "week":
        codes[codes.index("%Y")] = "%G"
    spelling = ",".join(_spelling(frame[p], code) for p, code in zip(parts, codes, strict=True))
    return ColumnFormat("datetime", grain=grain, spelling=spelling, parts=parts)


def _named_code(cells: pd.Series) -> str:
    if cells.dtype.kind == "M":
        return "%F"
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(cells.name)).lower())
    if "of" in words:  # `day of month`
        words = words[: words.index("of")]
    for word in reversed(words):
        for code, names in UNIT_NAMES.items():
            if re.fullmatch(names, word):
                return code
    first = cell_text(next(iter(cells.dropna()), ""))
    return {"Q": "%q", "W": "%V"}.get(first[:1].upper(), "") if first[1:].isdecimal() else ""


def _spelling(cells: pd.Series, code: str) -> str:
    if code == "%F" or cells.isna().all():
        return code
    if cells.dtype.kind in "iuf":
        if code != "%H":
            return code
        if cells.max() > 24:
            return "%K"
        if (cells.min(), cells.max()) == (1, 24):
            return "%k"
        return "%R" if (cells % 1 > 0).any() else code
    longest = max(map(str, cells.dropna().unique()), key=len)
    if code == "%m" and longest.rstrip(".").isalpha():
        return "%B" if len(longest) > 4 else "%b"
    if ":" in longest:
        return "%R"
    return re.sub(r"[^A-Za-z ].*", "", longest) + code


def likely_parts(frame: pd.DataFrame) -> str | None:
    """The columns whose names and values say that together they are a time, as `goal.time`."""
    found: dict[str, str] = {}
    for name, cells in frame.items():
        if (code := _named_code(cells)) and "," not in str(name) and cells.notna().any():
            some = cells.dropna().head(1000)
            if code == "%F":
                fits = (some == some.dt.normalize()).all()
            else:
                fits = part_values(some, _spelling(some, code)[-2:]).notna().all()
            if fits:
                found.setdefault(PART_UNITS[code], str(name))
    usable = [units for units in GRAINS if set(units) <= set(found)]
    if "date" in found:
        usable = [units for units in usable if "date" in units]
    return ",".join(found[unit] for unit in usable[-1]) if usable else None
