"""Defaults for a forecast: its time column, its series and its horizon."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.base.recipe import FORMAT, Data, Goal, Recipe
from workbench.base.task_type import TaskType
from workbench.sources.table import Table
from workbench.sources.time_column import likely_parts, with_time
from workbench.tasks.forecast.calendar import Calendar
from workbench.tasks.forecast.frequency import calendar_of, gathered
from workbench.tasks.forecast.wide import wide_changes

TIME_NAMES = ("date", "year", "time", "period", "week", "month", "day", "t")
MOST_KEYS, MOST_TRIED, FEWEST_ROWS = 3, 30, 8
# Order lines are forecast by a short category that is named so, or else in total.
PLANNED_BY = ("categ", "department", "product", "item", "store", "shop", "region", "channel")
MOST_LEVELS, LONGEST_HORIZON = 12, 48
LEAST_COVER = 0.05  # of the times have a row of a series
LINES = 0.2  # of the rows share their period with an earlier one
STEADY_LINES, FEWEST_PERIODS = 20, 30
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
    # Order lines are told apart too, by a customer and a product, but have no history each.
    fewest = max(FEWEST_ROWS, LEAST_COVER * frame[time].nunique())
    are_series = not chosen or frame.groupby(chosen).ngroups * fewest <= len(frame)
    return chosen if are_series and repeats(chosen) <= 0.01 else list(given)


def forecast_changes(table: Table, goal: Goal) -> dict[str, Any]:
    """The recipe changes that turn a goal into a forecast, with all that it needs."""
    if not (goal.time or table.queries) and (wide := wide_changes(table, Goal())):
        return wide | {"goal.task": TaskType.FORECASTING, "goal.horizon": 3}
    dates = [name for name, kind in table.kinds.items() if kind == "datetime"]
    named = [name for name in table.kinds if name.lower() in TIME_NAMES]
    named.sort(key=lambda name: -table.frame[name].nunique())
    single = next((name for name in (*dates, *named) if name != goal.target), None)
    time = goal.time or likely_parts(table.frame) or single
    changes: dict[str, Any] = {
        "goal.task": TaskType.FORECASTING,
        "goal.time": time,
        "goal.horizon": 3,
    }
    if time:
        with suppress(WorkbenchError):  # which Goal will show
            changes |= _series_and_periods(table, goal, time)
    return changes | dict.fromkeys(["goal.group", "goal.weight"])


def _series_and_periods(table: Table, goal: Goal, time: str) -> dict[str, Any]:
    timed = Goal(target=goal.target, time=time, task=TaskType.FORECASTING)
    table = with_time(table, Recipe(format=FORMAT, data=Data(path=table.path.name), goal=timed))
    series = suggest_series(table, time, goal.target, [goal.group] if goal.group else [])
    frame = table.frame.dropna(subset=time)

    def calendar_by(names: list[str]) -> Calendar:
        numbers = frame.groupby(names, dropna=False).ngroup().to_numpy() if names else None
        return calendar_of(frame[time], None, numbers)

    short = _short_categories(table, goal.target)
    if not series and not frame[time].duplicated().any():  # each may have days of its own
        series = [name for name in short[:MOST_KEYS] if calendar_by([name]).staggered][:1]
    calendar, frequency = calendar_by(series), None
    cells = frame[series].assign(**{time: calendar.periods(frame[time])})
    if calendar.is_dated and cells.duplicated().mean() > LINES:
        series = series or [n for word in PLANNED_BY for n in short if word in n.lower()][:1]
        groups = frame.groupby(series, dropna=False).ngroups if series else 1
        calendar, frequency = _full_periods(frame[time], calendar, groups)
    room = max(len(set(calendar.periods(frame[time].drop_duplicates()))) // 5, 1)
    season = [each for each in calendar.seasons[:1] if each <= LONGEST_HORIZON]
    horizon = HORIZONS.get(calendar.noun, max([3, *season]))
    while horizon > room:
        horizon //= 2
    return {"goal.series": series, "goal.horizon": horizon, "forecast.frequency": frequency}


def _short_categories(table: Table, target: str | None) -> list[str]:
    return [
        name
        for name, format in table.formats.items()
        if format.kind == "categorical" and name != target and 1 < len(format.levels) <= MOST_LEVELS
    ]


def _full_periods(times: pd.Series, own: Calendar, series: int) -> tuple[Calendar, str | None]:
    """The shortest periods that hold enough lines to be steady, while there are enough periods."""
    distinct = times.drop_duplicates().sort_values()
    calendar, frequency = own, None
    for noun in ("day", "week", "month"):
        longer = gathered(distinct, noun)
        lines = len(times) / series / (np.ptp(calendar.periods(distinct)) + 1)
        if lines >= STEADY_LINES or np.ptp(longer.periods(distinct)) < FEWEST_PERIODS:
            break
        if longer.seconds > calendar.seconds:
            calendar, frequency = longer, noun
    return calendar, frequency
