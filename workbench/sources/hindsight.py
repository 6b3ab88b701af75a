"""What a table's queries take from the file: which columns, and whether from later rows.

The second is put to the test. The queries run again on the file as it was at an earlier time, and
must give the same rows for the time before it.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats
from workbench.base.errors import WorkbenchError
from workbench.sources.queries import require_wanted
from workbench.sources.shaping import shaped_table
from workbench.sources.table import Shaped, Table

EARLY_SHARES = (0.5, 0.9, 0.99)  # of the file's rows; the first of which the queries leave any


@dataclass(frozen=True)
class Origins:
    """For each column of a shaped table, the file's that give its `values` and that it `rests_on`.
    The `choosers` decide which rows there are.
    """

    values: dict[str, set[str]]
    rests_on: dict[str, set[str]]
    choosers: set[str]
    copies: set[str]  # of the shaped table's columns, those that no query computes


def origins_of(table: Table) -> Origins:
    values = {name: {name} for name in table.unshaped.formats}
    rests_on, choosers, copies = dict(values), set[str](), set(values)
    for position, each in enumerate(table.shaping):
        columns = each.outline.columns
        choosers |= _traced(each.outline.choosers, rests_on, position)
        values = {n: _traced(made.values, values, position) for n, made in columns.items()}
        rests_on = {n: _traced(made.rests_on, rests_on, position) for n, made in columns.items()}
        copies = {n for n, made in columns.items() if made.copy and made.reads[0] in copies}
    return Origins(values, rests_on, choosers, copies)


def _traced(names: Collection[str], known: dict[str, set[str]], position: int) -> set[str]:
    """A column that a pivot makes is an origin of its own."""
    return set().union(*(known.get(name, {f"{position} {name}"}) for name in names))


@dataclass(frozen=True)
class Hindsight:
    """The `columns` whose cells later rows change, and whether they decide which `rows` stay."""

    columns: frozenset[str] = frozenset()
    rows: bool = False


_FOUND: WeakKeyDictionary[Shaped, dict[str, Hindsight]] = WeakKeyDictionary()


def hindsight_of(table: Table, time: str | None) -> Hindsight:
    """None is found if the time comes from no date or number of the file."""
    if not (time and table.shaped) or all(each.outline.is_local for each in table.shaping):
        return Hindsight()
    found = _FOUND.setdefault(table.shaped, {})
    if time not in found:
        parts = table.formats[time].parts or (time,)
        found[time] = _tested(table.as_read.without_time, _coarsest(table.frame, parts))
    return found[time]


def _coarsest(frame: pd.DataFrame, names: Collection[str]) -> str | None:
    """Of the columns that make a time, its date or its year."""
    varied = [name for name in sorted(names) if name in frame and frame[name].nunique() > 1]
    dates = [name for name in varied if frame[name].dtype.kind == "M"]
    numbers = [name for name in varied if frame[name].dtype.kind in "if"]
    return dates[0] if dates else max(numbers, key=lambda name: frame[name].max(), default=None)


def _tested(table: Table, time: str | None) -> Hindsight:
    file, origins = table.unshaped, origins_of(table)
    if not (time and (clock := _coarsest(file.frame, origins.values.get(time, ())))):
        return Hindsight()
    times = as_floats(file.frame[clock])
    for share in EARLY_SHARES:
        require_wanted()
        with suppress(WorkbenchError):
            early = _shaped_again(table, file.frame[~(times >= np.nanquantile(times, share))])
            # Of a streamed table, only the first rows are at hand.
            whole = _shaped_again(table, file.frame) if file.sample else table.frame
            last = np.nanmax(as_floats(early[time]))
            if time not in origins.copies:  # it may be a month, of which only a part has passed
                last = np.nextafter(last, -np.inf)
            whole, early = (rows[as_floats(rows[time]) <= last] for rows in (whole, early))
            return _compared(whole, early, time, origins.copies)
    return Hindsight()


def _shaped_again(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    again = replace(table.unshaped, frame=rows.reset_index(drop=True), sample=None)
    for query in table.queries:
        again = shaped_table(again, query, table.options.kinds)
    return again.frame


def _compared(whole: pd.DataFrame, early: pd.DataFrame, time: str, copies: set[str]) -> Hindsight:
    def is_changed(name: str) -> bool:
        now, then = (_counted(rows[time], rows[name]) for rows in (whole, early))
        return bool((now.sub(then, fill_value=0) > 0).any())

    changed = {name for name in whole if name in early and is_changed(name)}
    if time in changed:  # there are other rows, so every column seems changed
        return Hindsight(frozenset(changed - copies - {time}), rows=True)
    return Hindsight(frozenset(changed), rows=len(whole) != len(early))


def _counted(times: pd.Series, cells: pd.Series) -> pd.Series:
    """How often each time has each value. The order of adding does not reach single precision."""
    cells = cells.astype("float32" if cells.dtype.kind in "if" else "str")
    pairs = pd.DataFrame({"time": as_floats(times), "cell": cells.array})
    return pd.util.hash_pandas_object(pairs, index=False).value_counts()
