"""Defaults for a forecast: its time column, its series and its horizon."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from workbench.base.errors import WorkbenchError
from workbench.base.recipe import Goal
from workbench.base.task_type import TaskType
from workbench.sources.table import Table
from workbench.tasks.forecast.calendar import Calendar

TIME_NAMES = ("date", "year", "time", "period", "week", "month", "day", "t")
MOST_KEYS, MOST_TRIED, FEWEST_ROWS = 3, 30, 8
HORIZONS = {
    "minute": 60,
    "hour": 24,
    "day": 14,
    "weekday": 10,
    "week": 8,
    "month": 12,
    "quarter": 4,
}


def suggest_series(
    table: Table, time: str, target: str | None, given: Sequence[str] = ()
) -> list[str]:
    """The `given` columns, and the few more that leave about one row for each time, if any do."""
    frame, chosen = table.frame, list(given)
    kinds = sorted(table.formats.items(), key=lambda each: each[1].kind == "numeric")
    keys = [n for n, f in kinds if f.kind in ("categorical", "text", "boolean") or f.whole]
    keys = [
        n
        for n in keys
        if n not in (time, target) and frame[n].nunique() * FEWEST_ROWS <= len(frame)
    ]

    def repeats(names: list[str]) -> float:
        return round(float(frame.duplicated([time, *names]).mean()), 2)

    while repeats(chosen) and len(chosen) < len(given) + MOST_KEYS and keys:
        chosen.append(min(keys[:MOST_TRIED], key=lambda name: repeats([*chosen, name])))
        keys.remove(chosen[-1])
    return list(given) if repeats(chosen) > 0.01 else chosen


def forecast_changes(table: Table, goal: Goal) -> dict[str, Any]:
    """The recipe changes that turn a goal into a forecast, with all that it needs."""
    dates = [name for name, kind in table.kinds.items() if kind == "datetime"]
    named = [name for name in table.kinds if name.lower() in TIME_NAMES]
    named.sort(key=lambda name: -table.frame[name].nunique())
    time = goal.time or next((name for name in (*dates, *named) if name != goal.target), None)
    changes: dict[str, Any] = {
        "goal.task": TaskType.FORECASTING,
        "goal.time": time,
        "goal.horizon": 3,
    }
    if time:
        given = [goal.group] if goal.group else []
        changes["goal.series"] = suggest_series(table, time, goal.target, given)
        with suppress(WorkbenchError):  # which Goal will show
            calendar = Calendar.of(table.frame[time])
            room = max(
                len(set(calendar.periods(table.frame[time].dropna().drop_duplicates()))) // 5, 1
            )
            changes["goal.horizon"] = min(HORIZONS.get(calendar.noun, 3), room)
    return changes | dict.fromkeys(["goal.group", "goal.weight"])
