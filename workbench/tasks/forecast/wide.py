"""A table with a column for each period, which a forecast first turns into rows."""

from typing import Any

from workbench.base.recipe import Goal
from workbench.sources.dates import NUMBERED, date_fields, numbered_date
from workbench.sources.reshape_sql import unpivot, unused
from workbench.sources.table import Table

FEWEST_COLUMNS = 8
YEARS = range(1500, 2200)


def _is_period(name: str) -> bool:
    spellings = [name, *(numbered_date(name, spelling) for spelling in NUMBERED)]
    years = (date_fields(each).get("year") for each in spellings)
    return any(year and (len(year) == 2 or int(year) in YEARS) for year in years)


def wide_changes(table: Table, goal: Goal, shape: tuple[str, ...] = ()) -> dict[str, Any]:
    """The recipe changes that unpivot it after the queries in `shape`; none if it is not wide.

    A target or a time that is no column is the name of the new one.
    """
    periods = [
        name
        for name, format in table.formats.items()
        if _is_period(name) and (format.holds_numbers or format.kind == "empty")
    ]
    staying = [name for name in table.formats if name not in periods]
    if len(periods) < FEWEST_COLUMNS or goal.target in staying:
        return {}
    time, target = (
        usual if given is None or given in table.formats else given
        for given, usual in ((goal.time, "period"), (goal.target, "value"))
    )
    time, target = unused([time, target], staying)
    return {
        "data.shape": [*shape, unpivot(table, periods, time, target)],
        "goal.time": time,
        "goal.target": target,
        "goal.series": list(goal.series) or _naming(table, staying),
    }


def _naming(table: Table, staying: list[str]) -> list[str]:
    """The first labels that tell the rows apart."""
    frame, chosen = table.frame, list[str]()
    for name in sorted(staying, key=lambda name: table.kinds[name] == "numeric"):
        if chosen and not frame.duplicated(chosen).any():
            break
        if frame[name].nunique() > 1:
            chosen.append(name)
    return chosen
