"""As-of features: summaries of the events that were known before each row's time, as SQL.

Related tables, lags and forecasts all ask this one question. Rows and events are never paired up:
events are first merged into pieces that no window cuts through, and windows then slide over those.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.sources.duckdb_session import open_duckdb

How = Literal["count", "since", "last", "age", "sum", "mean", "min", "max", "share"]
Match = Literal["number", "text", "date", "day", "any case", "any spelling", "loose"]

POSITION = "(row)"
DAY = 86_400
ALL_OF_A_DAY = "INTERVAL '23:59:59.999999'"  # from its first moment to its last
HOUR = "INTERVAL '1 hour'"
TIME_UNITS = {"day": DAY, "hour": 3600, "minute": 60, "second": 1}
MATCHES = {
    "number": "{}::DOUBLE",
    "text": "{}::VARCHAR",
    "date": "{}::TIMESTAMP",
    "day": "{}::TIMESTAMP::DATE",
    "any case": "lower({}::VARCHAR)",
    # As a category's levels are read: also whatever the spacing, a last full stop or zeros.
    "any spelling": r"regexp_replace(regexp_replace(lower(nfc_normalize({}::VARCHAR)), "
    r"'[\s\pZ]+', ' ', 'g'), '(\pL\pL)\.$|^0*(\d+)(?:\.0+)?$', '\1\2')",
    "loose": r"regexp_replace(lower({}::VARCHAR), '^0*(\d+)(\.0)?$', '\1')",  # 007, 7 and 7.0
}


@dataclass(frozen=True)
class Summary:
    """`window` reaches so far back, in seconds if times are dates; without one, all the way.

    A `share` is of the events whose `column` is `level`, or with no level, is empty. `since` is
    the time from the last event, and `age` that from the date in its `column`.
    """

    name: str
    how: How
    column: str | None = None
    window: float | None = None
    level: float | str | None = None


@dataclass(frozen=True)
class Key:
    ours: str
    theirs: str
    match: Match = "number"


@dataclass(frozen=True)
class AsOf:
    """`time` is a column of the rows, and `known` one of the events. A row sees those strictly
    before its time less `delay`, and without `known` it sees them all. Without `keys`, every event
    is every row's.

    If `rounded`, sums have single precision, which the order of adding does not reach.
    """

    keys: tuple[Key, ...]
    summaries: tuple[Summary, ...]
    time: str | None = None
    known: str | None = None
    dated: bool = False
    delay: float = 0
    rounded: bool = True
    merges: bool = True  # worth it once events far outnumber rows
    whole_days: bool = False  # `known` is when a day began, and is seen once that has ended
    last_may_be_empty: bool = True  # or else `last` and `age` pass over empty cells
    period: str = ""  # with `whole_days`, the week, month or quarter that `known` begins
    zones: tuple[str, ...] = ()  # of the rows' clock and the events', if both have one

    @property
    def ours(self) -> list[str]:
        """The columns that it reads of the rows."""
        return _each_once([*(key.ours for key in self.keys), self.time])

    @property
    def theirs(self) -> list[str]:
        read = (summary.column for summary in self.summaries)
        return _each_once([*(key.theirs for key in self.keys), self.known, *read])

    def sql(self) -> str:
        """Over the tables `main_rows` and `events`, as `answer` gives them."""
        return _Query(self).text()


def _each_once(names: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(name for name in names if name))


def in_time_order(events: pd.DataFrame, time: str | None = None) -> pa.Table:
    """Numbered by time, and within one time as they stand."""
    order = np.arange(len(events)) if time is None else events[time].to_numpy().argsort(stable=True)
    positions = np.empty(len(events), int)
    positions[order] = np.arange(len(events))
    return pa.Table.from_pandas(events.assign(**{POSITION: positions}), preserve_index=False)


def answer(sql: str, rows: pd.DataFrame, events: pa.Table) -> pd.DataFrame:
    """The query's columns, for each of the rows."""
    with open_duckdb() as database:
        return answer_in(database, sql, rows, events)


def answer_in(database: Any, sql: str, rows: pd.DataFrame, events: pa.Table) -> pd.DataFrame:
    """The query's columns, for each of the rows, from this connection to DuckDB."""
    database.register("main_rows", in_time_order(rows))
    database.register("events", events)
    found = database.sql(sql).to_arrow_table().to_pandas().set_index(POSITION)
    return found.reindex(range(len(rows))).set_axis(rows.index)


def preceding(
    values: np.ndarray,
    start: np.ndarray,
    end: np.ndarray,
    hows: Sequence[tuple[How, int | None]],
) -> np.ndarray:
    """Summaries of the last so many of values[start[i]:end[i]], a row for each of `hows`.

    Values are in order, and those with one `start` are a series. A count of None takes them all.
    """
    events = pd.DataFrame({"series": start, "at": np.arange(len(values)), "value": values})
    summaries = (Summary(str(k), how, "value", count) for k, (how, count) in enumerate(hows))
    keys = (Key("series", "series"),)
    asked = AsOf(keys, tuple(summaries), time="at", known="at", rounded=False, merges=False)
    found = answer(asked.sql(), events[["series"]].assign(at=end), in_time_order(events))
    return found.to_numpy(float).T


def span_of(seconds: float) -> tuple[int, str]:
    """In the largest unit that it is a whole number of."""
    unit = next((name for name, size in TIME_UNITS.items() if seconds % size == 0), "second")
    return round(seconds / TIME_UNITS[unit]), unit


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _literal(value: float | str) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return str(int(value)) if float(value).is_integer() else repr(float(value))


def _in_utc(time: str, zone: str) -> str:
    return time if zone == "UTC" else f"timezone('UTC', timezone({_literal(zone)}, {time}))"


def _block(lines: Sequence[str]) -> str:
    return ",\n".join(f"        {line}" for line in lines)


class _Query:
    """Its own columns are named in brackets, apart from the user's."""

    def __init__(self, asked: AsOf) -> None:
        self.asked = asked
        self.keys = [f'"(key {number})"' for number in range(1, max(len(asked.keys), 1) + 1)]
        self.parts: dict[str, str] = {}  # what is worked out for each piece, and its name there
        self.windows = sorted({each.window or np.inf for each in asked.summaries})

    def length(self, amount: float) -> str:
        if not self.asked.dated:
            return _literal(amount)
        return "INTERVAL '{} {}'".format(*span_of(amount))

    def window(self, length: float | None) -> str:
        if (length or np.inf) == np.inf:
            return "ever"
        return quoted("last " + self.length(length or 0).removeprefix("INTERVAL ").strip("'"))

    def total(self, function: str, part: str, label: str, window: float | None = None) -> str:
        """`function` of the pieces in the window, each of which has worked out `part`."""
        while part not in self.parts and label.lower() in map(str.lower, self.parts.values()):
            label += "'"  # to SQL, names that differ in letter case are one
        name = quoted(self.parts.setdefault(part, label))
        if not self.asked.known:
            return name
        argument = f"{name} IGNORE NULLS" if function == "last" else name
        return f"{function}({argument}) OVER {self.window(window)}"

    def value(self, summary: Summary) -> str:
        how, name, window = summary.how, summary.column or "", summary.window
        column = f"events.{quoted(name)}"
        if how in ("count", "share"):
            rows = self.total("sum", "count(*)::DOUBLE", "all events", window)
            if how == "count":
                return f"coalesce({rows}, 0)"
            test = "IS NULL" if summary.level is None else f"= {_literal(summary.level)}"
            part = f"count(*) FILTER ({column} {test})::DOUBLE"
            return f"{self.total('sum', part, f'{name} {test}', window)} / {rows}"
        if how in ("min", "max"):
            return self.total(how, f"{how}({column})::DOUBLE", f"{how} {name}", window)
        if how in ("sum", "mean"):
            value = self.total("sum", f"sum({column}::DOUBLE)", f"sum {name}", window)
            if how == "mean":
                count = f"count({column})::DOUBLE"
                value += f" / {self.total('sum', count, f'count {name}', window)}"
            return f"TRY_CAST({value} AS FLOAT)" if self.asked.rounded else value
        if how == "since":
            last = self.total("max", 'max("(time)")', "latest event")
        elif self.asked.last_may_be_empty:  # in a list, which arg_max does not pass over
            part = f"arg_max([{column}], events.{quoted(POSITION)})"
            last = f"({self.total('last', part, f'last {name}', window)})[1]"
        else:
            part = f"arg_max({column}, events.{quoted(POSITION)})"
            last = self.total("last", part, f"last {name}", window)
        if how == "last":
            return last
        if how == "age" and self.asked.zones:
            last = _in_utc(last, self.asked.zones[1])
        return f'epoch("(now)" - {last}) / {DAY}' if self.asked.dated else f'"(now)" - {last}'

    def clock(self, name: str) -> str:
        return f"{quoted(name)}::{'TIMESTAMP' if self.asked.dated else 'DOUBLE'}"

    def now(self) -> str:
        """Of an hour that the clocks repeat, a row is taken to be in the first pass."""
        time = self.clock(str(self.asked.time))
        if not self.asked.zones or self.asked.zones[0] == "UTC":
            return time
        zone = self.asked.zones[0]
        return f"least({_in_utc(time, zone)}, {_in_utc(f'{time} - {HOUR}', zone)} + {HOUR})"

    def known(self) -> str:
        """And an event in the second, so that none is seen early. A period is its last day."""
        asked, time = self.asked, self.clock(str(self.asked.known))
        zone = asked.zones[1] if asked.zones else "UTC"
        if asked.whole_days and (asked.period or zone != "UTC"):
            end = f"{time} + INTERVAL '1 {asked.period or 'day'}'"
            return f"{_in_utc(end, zone)} - INTERVAL '1 day'"
        return _in_utc(time, zone)

    def matched(self, side: str) -> list[str]:
        if not self.asked.keys:
            return [f"0 AS {self.keys[0]}"]
        matched = []
        for key, alias in zip(self.asked.keys, self.keys, strict=True):
            value = MATCHES[key.match].format(quoted(getattr(key, side)))
            if key.match == "date" and self.asked.zones:
                value = _in_utc(value, self.asked.zones[side == "theirs"])
            matched.append(f"{value} AS {alias}")
        return matched

    def cutoff(self) -> str:
        """A row sees the events before this."""
        moment = f'"(now)" - {self.length(self.asked.delay)}' if self.asked.delay else '"(now)"'
        return f"{moment} - {ALL_OF_A_DAY}" if self.asked.whole_days else moment

    def text(self) -> str:
        asked, row, keys = self.asked, quoted(POSITION), ", ".join(self.keys)
        outputs = [f"{self.value(each)} AS {quoted(each.name)}" for each in asked.summaries]
        parts = [f"{part} AS {quoted(name)}" for part, name in self.parts.items()]
        ours = [row, *self.matched("ours")]
        ours += [f'{self.now()} AS "(now)"'] if asked.time else []
        theirs = ", ".join(self.matched("theirs"))
        select = "SELECT\n" + _block([row, *outputs]).replace("\n    ", "\n")[4:]
        if not asked.known:
            return UNTIMED.format(
                ours=_block(ours), theirs=theirs, parts=_block(parts), keys=keys, select=select
            )
        ours += [f'{self.cutoff()} AS "(time)"']
        frames = [
            f"{self.window(each)} AS (past RANGE BETWEEN "
            f"{'UNBOUNDED' if each == np.inf else self.length(each)} PRECEDING "
            "AND CURRENT ROW EXCLUDE GROUP)"
            for each in self.windows
        ]
        starts = [f'"(time)" - {self.length(each)}' for each in self.windows if each < np.inf]
        edges = EDGES.format(keys=keys, times=", ".join(['"(time)"', *starts]))
        own_keys = ", ".join(f"events.{key}" for key in self.keys)
        equal = " AND ".join(f"events.{key} = edges.{key}" for key in self.keys)
        pieces = MERGED if asked.merges else UNMERGED
        return TIMED.format(
            ours=_block(ours),
            edges=edges if asked.merges else "",
            theirs=f'{theirs}, {self.known()} AS "(time)"',
            parts=_block(parts),
            pieces=pieces.format(keys=keys, theirs=own_keys, equal=equal),
            own_keys=own_keys,
            keys=keys,
            select=select,
            frames=",\n    ".join(frames),
            row=row,
        )


UNTIMED = """\
WITH asked AS (
    SELECT
{ours}
    FROM main_rows
),
-- One row for each key, so the join adds no rows.
by_key AS (
    SELECT
        {keys},
{parts}
    FROM (SELECT *, {theirs} FROM events) AS events
    GROUP BY {keys}
)
{select}
FROM asked LEFT JOIN by_key USING ({keys})
"""
EDGES = """
-- Where some row's window starts or ends.
edges AS (
    SELECT DISTINCT {keys}, unnest([{times}]) AS "(edge)" FROM asked
),"""
MERGED = """\
ASOF JOIN edges ON {equal} AND "(time)" < "(edge)"
    GROUP BY {theirs}, "(edge)\""""
UNMERGED = """\
SEMI JOIN asked USING ({keys})
    WHERE "(time)" IS NOT NULL
    GROUP BY {theirs}, events."(time)\""""
TIMED = """\
WITH asked AS (
    SELECT
{ours}
    FROM main_rows
    WHERE "(now)" IS NOT NULL
),{edges}
-- The events, in pieces that are wholly inside or wholly outside any window.
pieces AS (
    SELECT
        {own_keys},
        max("(time)") AS "(time)",
{parts}
    FROM (SELECT *, {theirs} FROM events) AS events
    {pieces}
)
{select}
FROM (FROM pieces UNION ALL BY NAME FROM asked)
-- EXCLUDE GROUP leaves out what happens at the row's very time.
WINDOW
    past AS (PARTITION BY {keys} ORDER BY "(time)"),
    {frames}
QUALIFY {row} IS NOT NULL
"""
