"""New rows that a model's queries would answer wrongly: past a limit in time, or shaped already."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats
from workbench.base.errors import WorkbenchError, listed
from workbench.sources.as_of import quoted
from workbench.sources.formats import ColumnFormat, parse_column
from workbench.sources.queries import arrow_rows, session
from workbench.sources.query_outline import Outline

SAME_CALENDAR = pd.Timedelta(days=10_227)  # 28 years
MOVES_WITH_TIME = 0.9  # a rank correlation
BIRTH = re.compile(r"birth|born|dob", re.I)
LIMIT = re.compile(r"\blimit\s+\d", re.I)
FIRST_ROWS, LOOKED_AT = 20, 10_000
TOO_OLD = (
    "The model's query leaves out the newest rows of {}, by {}, so the answer would be as of an "
    "old date. Write the rows to learn from with `workbench prepare`, and train on that file."
)


def clocks_of(found: Outline, rows: pd.DataFrame, times: Collection[str]) -> dict[str, float]:
    """The columns by which a query could leave out newer rows, each with its last value.

    They are the `times` and whatever rises with those, such as a year. Without any, they are dates.
    """
    read = [*(found.choosers if found.each_row else found.named), *_limited(found, times)]
    names = [name for name in read if rows[name].dtype.kind in "Mif" and rows[name].notna().any()]
    if times := [name for name in times if name in rows and rows[name].dtype.kind in "Mif"]:
        some = rows.iloc[:: len(rows) // LOOKED_AT + 1]
        ranks = pd.DataFrame({name: as_floats(some[name]) for name in {*names, *times}})
        ranks = ranks.sort_values(times)
        alike = ranks.corr("spearman")[times].max(axis=1)
        least = {n: 0 if ranks[n].is_monotonic_increasing else MOVES_WITH_TIME for n in names}
        names = [name for name in names if alike[name] > least[name]]
    else:
        names = [name for name in names if rows[name].dtype.kind == "M" and not BIRTH.search(name)]
    return {name: float(np.nanmax(as_floats(rows[name]))) for name in names}


def require_newest_rows(
    found: Outline,
    rows: pd.DataFrame,
    formats: Mapping[str, ColumnFormat],
    clocks: Collection[str],
    where: str,
) -> None:
    """It refuses if no row would stay at the newest time, nor at any later one."""
    for name in _limited(found, clocks):
        last = f"SELECT max({quoted(name)}) FROM"
        sql = f"SELECT ({last} (\n{found.sql}\n)) < ({last} (\n{found.chosen or found.each_row}\n))"
        with session(arrow_rows(rows, formats), formats) as database:
            if database.sql(sql).fetchall()[0][0]:
                raise WorkbenchError(TOO_OLD.format(where, "its LIMIT"))
    newest = {name: pd.Series(rows[name].max(), rows.index) for name in clocks}
    for times in (newest, {name: _past_its_end(rows[name]) for name in clocks}):
        moved = pd.DataFrame(dict(rows.items()) | times, copy=False)
        with session(arrow_rows(moved, formats), formats) as database:
            if len(database.sql(found.sql).limit(1).to_arrow_table()):
                return
    cause = f"its condition on {listed(found.choosers or clocks)}"
    raise WorkbenchError(TOO_OLD.format(where, cause))


def _limited(found: Outline, times: Collection[str]) -> list[str]:
    """Those that a LIMIT could cut short."""
    is_limited = found.each_row and LIMIT.search(found.sql)
    return [n for n in times if is_limited and n in found.columns and n in found.columns[n].reads]


def _past_its_end(times: pd.Series) -> pd.Series:
    step = SAME_CALENDAR if times.dtype.kind == "M" else 1
    return times + step * int((times.max() - times.min()) // step + 1)


def signature(values: pd.Series) -> list[float]:
    """Of a shaped column: the mean of its first cells, and its 5th, 25th, 75th and 95th centile."""
    known = as_floats(values.dropna())
    found = [known[:FIRST_ROWS].mean(), *np.quantile(known, [0.05, 0.25, 0.75, 0.95])]
    return np.nan_to_num(found).tolist()


def is_shaped_twice(
    given: pd.Series, shaped: pd.Series, format: ColumnFormat, trained: Sequence[float]
) -> bool:
    """Whether these cells were as the shaped table had them, and the query made them otherwise."""
    first, lowest, low, high, highest = trained
    before, after = (
        as_floats(parse_column(cells.head(LOOKED_AT), format)[0].dropna())
        for cells in (given, shaped)
    )
    if min(len(before), len(after)) < FIRST_ROWS:
        return False
    starts_alike = [
        np.isclose(each[:FIRST_ROWS].mean(), first, 1e-9, 0) for each in (before, after)
    ]
    has_left = low <= np.median(before) <= high and not lowest <= np.median(after) <= highest
    return bool(has_left or starts_alike == [True, False])
