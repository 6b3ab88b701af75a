"""The SQL that the forms write. `source` is the table `data`, or a subquery of it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError, listed
from workbench.base.text import count
from workbench.sources.as_of import quoted
from workbench.sources.formats import cell_text, parse_column
from workbench.sources.table import Table

PERIODS = ("year", "quarter", "month", "week", "day")
FUNCTIONS = {
    "sum": "sum({})",
    "mean": "avg({})",
    "median": "median({})",
    "min": "min({})",
    "max": "max({})",
    "sd": "stddev_samp({})",
    "distinct": "count(DISTINCT {})",
    "mode": "mode({})",
}
MOST_NEW_COLUMNS = 500  # of a pivot
MOST_PARTS = 20  # of a split


@dataclass(frozen=True)
class Key:
    """A column to group by; of dates, their `period`."""

    column: str
    period: str = ""

    @property
    def name(self) -> str:
        return f"{self.column}_{self.period}" if self.period else self.column

    @property
    def sql(self) -> str:
        if not self.period:
            return quoted(self.column)
        return f"date_trunc('{self.period}', {quoted(self.column)}) AS {quoted(self.name)}"

    def values(self, frame: pd.DataFrame) -> pd.Series:
        column = frame[self.column]
        return column.dt.to_period(self.period[0].upper()).dt.start_time if self.period else column


@dataclass(frozen=True)
class Summary:
    """Without a `column`, the number of rows."""

    column: str = ""
    how: str = ""

    @property
    def name(self) -> str:
        return f"{self.column}_{self.how}" if self.column else "rows"

    @property
    def sql(self) -> str:
        return FUNCTIONS[self.how].format(quoted(self.column)) if self.column else "count(*)"


def keys_of(table: Table) -> list[Key]:
    return [
        Key(name, period)
        for name, kind in table.kinds.items()
        for period in ("", *(PERIODS if kind == "datetime" else ()))
    ]


def summaries_of(table: Table) -> list[Summary]:
    """Those that suit each column's kind."""
    found = [Summary()]
    for name, format in table.formats.items():
        hows: Sequence[str] = ("distinct", "mode")
        if format.holds_numbers and format.kind != "id":
            hows = ("sum", "mean", "median", "min", "max", "sd", "distinct")
        elif format.kind == "datetime":
            hows = ("min", "max", "distinct")
        found += [Summary(name, how) for how in hows]
    return found


def literal(value: Any) -> str:
    if pd.isna(value):
        return "NULL"
    if isinstance(value, int | float | np.number):
        return cell_text(value) if float(value).is_integer() else f"{float(value)!r}::DOUBLE"
    if isinstance(value, pd.Timestamp):
        return f"TIMESTAMP '{cell_text(value)}'"
    return "'" + str(value).replace("'", "''") + "'"


def unused(wanted: Iterable[str], taken: Iterable[str]) -> list[str]:
    """A name that is taken gets a number. SQL does not tell letter cases apart."""
    known, names = {name.lower() for name in taken}, []
    for name in wanted:
        free, copy = name, 1
        while free.lower() in known:
            copy += 1
            free = f"{name}_{copy}"
        known.add(free.lower())
        names.append(free)
    return names


def group(keys: Sequence[Key], summaries: Sequence[Summary], source: str = "data") -> str:
    names = unused((each.name for each in summaries), (key.name for key in keys))
    made = [f"{each.sql} AS {quoted(name)}" for each, name in zip(summaries, names, strict=True)]
    columns = ", ".join([*(key.sql for key in keys), *made])
    return f"SELECT {columns} FROM {source} GROUP BY ALL ORDER BY ALL"


def pivot(
    table: Table, keys: Sequence[Key], across: Key, summary: Summary, source: str = "data"
) -> str:
    """Its columns are spelt out, so that a newer file gives the same ones."""
    values = across.values(table.frame).drop_duplicates().sort_values().tolist()
    if len(values) > MOST_NEW_COLUMNS:
        raise WorkbenchError(
            f"`{across.name}` has {len(values):,} values, and a pivot makes at most "
            f"{MOST_NEW_COLUMNS} columns. Group by it instead."
        )
    width = {"year": 4, "quarter": 7, "month": 7}.get(across.period)
    wanted = (cell_text(value)[:width] or "missing" for value in values)
    names = unused(wanted, [*table.formats, *(key.name for key in keys)])
    columns = ", ".join(
        literal(value) if value == name else f"{literal(value)} AS {quoted(name)}"
        for value, name in zip(values, names, strict=True)
    )
    if periods := [key.sql for key in dict.fromkeys([*keys, across]) if key.period]:
        source = f"(SELECT *, {', '.join(periods)} FROM {source})"
    rows = ", ".join(quoted(key.name) for key in keys)
    return (
        f"PIVOT {source} ON {quoted(across.name)} IN ({columns}) USING {summary.sql} "
        f"GROUP BY {rows} ORDER BY ALL"
    )


def unpivot(
    table: Table,
    columns: Sequence[str],
    name: str = "name",
    value: str = "value",
    source: str = "data",
) -> str:
    """It names the columns that stay, so that a newer file's further ones become rows too. An
    empty cell keeps its row.
    """
    formats = [table.formats[each] for each in columns if table.kinds[each] != "empty"]
    kind = "VARCHAR"
    if all(each.holds_numbers for each in formats):
        kind = "DOUBLE"
    elif all(each.kind == "datetime" for each in formats):
        kind = "TIMESTAMP"
    staying = [each for each in table.formats if each not in columns]
    name, value = map(quoted, unused([name, value], staying))
    kept = ", ".join(map(quoted, staying))
    others = f"COLUMNS(* EXCLUDE ({kept}))" if kept else "COLUMNS(*)"
    typed = ", ".join(filter(None, [kept, f"{others}::{kind}"]))
    return (
        f"SELECT * FROM (SELECT {typed} FROM {source}) "
        f"UNPIVOT INCLUDE NULLS ({value} FOR {name} IN ({others}))"
    )


def rename(table: Table, old: str, new: str) -> str:
    if not new or new == old:
        raise WorkbenchError("Type a new name.")
    if unused([new], set(table.formats) - {old}) != [new]:
        raise WorkbenchError(f"There is a column `{new}`. Use another name.")
    return f"SELECT * RENAME ({quoted(old)} AS {quoted(new)}) FROM data"


def replace_value(table: Table, name: str, old: Any, typed: str) -> str:
    """Nothing `typed` makes the value missing."""
    format, column = table.formats[name], quoted(name)
    new: Any = typed or None
    if typed and (format.holds_numbers or format.kind == "datetime"):
        values, failed = parse_column(pd.Series([typed], dtype="str"), format)
        if failed.any():
            noun = "number" if format.holds_numbers else "date"
            raise WorkbenchError(f"`{name}` holds {noun}s, and `{typed}` is no {noun}.")
        new = values.iloc[0]
    test = f"{column} IS NULL" if pd.isna(old) else f"{column} = {literal(old)}"
    changed = f"CASE WHEN {test} THEN {literal(new)} ELSE {column} END"
    return f"SELECT * REPLACE ({changed} AS {column}) FROM data"


def suggested_pattern(cell: str) -> str:
    r"""The numbers in a cell, by the words after them: `(\d+)室(\d+)厅`. Or its separator."""
    number = r"(\d+(?:\.\d+)?)" if re.search(r"\d\.\d", cell) else r"(\d+)"
    found = re.findall(r"(\d+(?:\.\d+)?)( ?[^\W\d]*)([^\d]*)", cell)
    if found and (len(found) == 1 or all(word.strip() for _, word, _ in found)):
        return "".join(
            number + word + (".*?" if rest else "") for _, word, rest in found
        ).removesuffix(".*?")
    return next((mark for mark in ",;|/-_·:" if mark in cell), r"\s")


def extract(table: Table, name: str, pattern: str) -> str:
    """A column for each group in brackets. A pattern without any is a separator to split at."""
    text = quoted(name) + ("" if table.frame[name].dtype in ("str", "category") else "::VARCHAR")
    if len(pattern) == 1:
        pattern = re.escape(pattern)  # such as | or .
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise WorkbenchError(f"That is no regular expression: {error}.") from None
    if not pattern:
        raise WorkbenchError(r"Type a pattern, such as (\d+), or a separator.")
    if compiled.groups:
        endings = _group_names(compiled)
        made = [f"regexp_extract({text}, {literal(pattern)}, {k + 1})" for k in range(len(endings))]
    else:
        cells = pd.Series(table.frame[name].dropna().unique()).map(cell_text).astype("str")
        parts = 1 + int(cells.str.count(pattern).max()) if len(cells) else 1
        if not 1 < parts <= MOST_PARTS:
            raise WorkbenchError(
                f"That splits {listed([name])} into {count(parts, 'part')}, and 2 to {MOST_PARTS} "
                "are needed."
            )
        endings = [str(k + 1) for k in range(parts)]
        made = [f"trim(regexp_split_to_array({text}, {literal(pattern)})[{k}])" for k in endings]
    named = set(compiled.groupindex)
    names = unused((n if n in named else f"{name}_{n}" for n in endings), table.formats)
    columns = ", ".join(f"{sql} AS {quoted(new)}" for sql, new in zip(made, names, strict=True))
    return f"SELECT *, {columns} FROM data"


def _group_names(pattern: re.Pattern[str]) -> list[str]:
    """Each group's own name, or else the word after it, or else its number."""
    words = re.findall(r"\) ?([^\W\d]+)", pattern.pattern)
    if len(words) != pattern.groups:
        words = [str(k + 1) for k in range(pattern.groups)]
    own = {position - 1: name for name, position in pattern.groupindex.items()}
    return [own.get(position, word) for position, word in enumerate(words)]
