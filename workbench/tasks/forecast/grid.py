"""Each row's place among the series and the periods, and the rows that have none."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats, column_kind
from workbench.base.errors import WorkbenchError, listed, require_columns
from workbench.base.recipe import Recipe
from workbench.base.text import count
from workbench.problem.goal import non_number
from workbench.sources import times
from workbench.sources.as_of import DAY
from workbench.sources.formats import ColumnFormat, cell_text
from workbench.tasks.forecast.aggregation import (
    CELL,
    RARE,
    Aggregation,
    aggregation_of,
    are_readings,
    is_level,
    is_rate,
    unfinished,
)
from workbench.tasks.forecast.calendar import WEEK, Calendar
from workbench.tasks.forecast.frequency import calendar_of
from workbench.tasks.forecast.rows import stacked

MOST_CELLS = 5_000_000  # series × periods; older periods than fit are left out
MOST_SERIES, FEWEST_PERIODS = 50_000, 8
HOUR, MOST_SKIPPED = 3600, 3600  # seconds; periods that a change of the clocks skips
HABIT = 6  # weeks, or gaps, that must agree to show which periods a series has


@dataclass(frozen=True)
class Layout:
    """What was worked out from a table, and holds for its newer rows."""

    calendar: Calendar
    seasons: tuple[int, ...]
    aggregation: Aggregation
    every_period: bool = False  # whether closed and unfinished ones count as any other


@dataclass(frozen=True, eq=False)
class Grid:
    """`rows` has the `series`, `period`, `time` and `y` of each row of `frame`, oldest first."""

    frame: pd.DataFrame
    rows: pd.DataFrame
    keys: pd.DataFrame
    calendar: Calendar
    format: ColumnFormat | None
    aggregation: Aggregation
    first: int
    periods: int
    horizon: int
    notes: list[str]
    moments: pd.Series | None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.keys), self.periods + self.horizon

    @cached_property
    def cells(self) -> np.ndarray:
        return np.asarray(self.rows["series"] * self.shape[1] + self.rows["period"] - self.first)

    def _counted(self, cells: np.ndarray) -> np.ndarray:
        return np.bincount(cells, minlength=np.prod(self.shape)).reshape(self.shape)

    @cached_property
    def has_row(self) -> np.ndarray:
        return self._counted(self.cells) > 0

    @property
    def sizes(self) -> np.ndarray:
        """The rows with a value in each cell."""
        return self._counted(self.cells[self.rows["y"].notna()])

    def laid_out(self, values: np.ndarray, how: str) -> np.ndarray:
        matrix, known = np.full(self.shape, np.nan), ~np.isnan(values)
        matrix.flat[self.cells[known]] = values[known]
        shared = known & (self._counted(self.cells).flat[self.cells] > 1)
        found = pd.Series(values[shared]).groupby(self.cells[shared]).agg(how)
        matrix.flat[found.index.to_numpy()] = found.to_numpy()
        return matrix

    def varies(self, column: pd.Series) -> bool:
        """Whether it describes a row and not its period, as an order's customer does."""
        codes, one_of_each = pd.factorize(column)[0], np.empty(np.prod(self.shape), int)
        one_of_each[self.cells] = codes
        return bool((one_of_each[self.cells] != codes).mean() > RARE)

    def has_readings(self) -> bool:
        return are_readings(self.rows.dropna())

    def latest(self) -> pd.Series | None:
        return (
            self.rows.dropna().groupby("series")["time"].max() if self.calendar.staggered else None
        )

    @property
    def _times(self) -> pd.DatetimeIndex:
        return self.calendar.times(self.first + np.arange(self.shape[1]))

    def clock_changes(self) -> np.ndarray:
        """The periods that a change of the clocks skips, or has twice."""
        if not (self.format and self.format.zone and self.calendar.seconds < DAY):
            return np.zeros(self.shape[1], bool)
        return np.asarray(self._times.tz_localize(self.format.zone, "NaT", "NaT").isna())

    def closed(self, values: np.ndarray) -> np.ndarray:
        """By series and period, those that the calendar has and a series as a rule has not."""
        closed, calendar = np.zeros(self.shape, bool), self.calendar
        week = calendar.periods_in(WEEK) if calendar.is_dated else None
        if week and self.periods >= HABIT * week:
            lately = ~np.isnan(values[:, -HABIT * week :]).reshape(len(values), HABIT, week)
            weeks = lately.sum(axis=1)
            is_steady = weeks.sum(axis=1) > (1 - 2 * RARE) * HABIT * (weeks > 0).sum(axis=1)
            places = (np.arange(self.shape[1]) - self.periods) % week
            closed = ((weeks == 0) & is_steady[:, None])[:, places]
        if not self.aggregation.zeros:
            closed[is_slower(values) & ~closed.any(axis=1), self.periods :] = True
        if self.format and calendar.is_dated and calendar.seconds < DAY:
            closed |= ~times.exists(self._times, self.format)
        return closed


def is_slower(values: np.ndarray) -> np.ndarray:
    """The series that have longer periods than the calendar, as a monthly one among daily ones."""
    series, periods = np.nonzero(~np.isnan(values))
    counts = np.bincount(series, minlength=len(values))
    last = np.maximum(counts.cumsum()[:, None] - np.arange(HABIT + 1, 0, -1), 0)
    gaps = np.diff(periods[last])
    return np.asarray((counts > HABIT) & (gaps.min(axis=1) > np.maximum(0.8 * gaps.max(axis=1), 2)))


def grid_of(
    frame: pd.DataFrame,
    recipe: Recipe,
    like: Layout | None,
    format: ColumnFormat | None,
    plans: pd.DataFrame | None,
) -> Grid:
    goal, horizon, notes = recipe.goal, recipe.goal.horizon or 1, list[str]()
    own_rows = len(frame)
    frame = (frame if plans is None else stacked(frame, plans)).reset_index(drop=True)
    rows = _numbered(frame, recipe, notes)
    known = rows[rows["y"].notna()]
    dated = known["time"].rename(goal.time)
    frequency, series = recipe.forecast.frequency, known["series"].to_numpy()
    calendar = like.calendar if like else calendar_of(dated, frequency, series)
    rows = rows.assign(period=calendar.periods(rows["time"]).astype(int))
    aggregation = like.aggregation if like else _aggregation(rows.dropna(), calendar, recipe)
    rows = _while_open(rows, calendar, aggregation, notes)
    rows = _without_copies(rows, frame, aggregation, notes)
    known = rows.dropna()
    is_gathered = aggregation.repeats == "sum" or not calendar.regular
    cut = unfinished(known, calendar) if is_gathered and not (like and like.every_period) else []
    notes += [_not_whole(known, each, calendar, format) for each in cut]
    first, last = _span(known, cut, calendar, aggregation.zeros, notes)
    rows = rows.assign(y=rows["y"].where(rows["period"] <= last))
    if plans is not None:
        rows = rows[(rows["period"] > last) == (rows.index >= own_rows)]
    if (moments := _coming_moments(calendar, format, last, horizon)) is not None:
        horizon = max(horizon, int(moments.max()) + 1)
    rows = rows[rows["period"].between(first, last + horizon)]
    periods = last + 1 - first if aggregation.zeros else rows.dropna()["period"].nunique()
    if periods < FEWEST_PERIODS:
        raise WorkbenchError(
            f"`{goal.time}` has {count(periods, calendar.noun)}; a forecast needs {FEWEST_PERIODS}."
        )
    has_values = np.bincount(rows["series"], rows["y"].notna()) > 0
    if unknown := rows["series"].nunique() - int(has_values.sum()):
        notes.append(f"{count(unknown, 'series', 'series')} with no value yet cannot be forecast.")
        rows = rows[has_values[rows["series"]]]
    rows = rows.assign(series=has_values.cumsum()[rows["series"]] - 1)
    rows = rows.sort_values("time", kind="stable")
    one_of_each = rows["series"].drop_duplicates().sort_values().index
    keys = frame.loc[one_of_each, list(goal.series)].reset_index(drop=True)
    frame, periods = frame.take(rows.index), last + 1 - first
    return Grid(
        frame, rows, keys, calendar, format, aggregation, first, periods, horizon, notes, moments
    )


def _coming_moments(
    calendar: Calendar, format: ColumnFormat | None, last: int, horizon: int
) -> pd.Series | None:
    """The step of each moment to forecast, if the clocks change among them."""
    if not (format and format.zone) or format.spelling or calendar.seconds > HOUR:
        return None
    shown = calendar.times(last + 1 + np.arange(horizon + MOST_SKIPPED))
    found = times.moments(shown, format.zone).head(horizon)
    return None if np.array_equal(found, range(horizon)) else found


def _numbered(frame: pd.DataFrame, recipe: Recipe, notes: list[str]) -> pd.DataFrame:
    """The `series`, `time` and `y` of the rows that have a time."""
    goal, series = recipe.goal, list(recipe.goal.series)
    target, time = str(goal.target), str(goal.time)
    require_columns([target, time, *series, *goal.available], frame, "the table")
    if column_kind(frame[target]) != "number":
        example = non_number(frame[target])
        raise WorkbenchError(f"A forecast needs numbers, and `{target}` holds `{example}`.")
    numbers = frame.groupby(series, dropna=False).ngroup() if series else 0
    rows = pd.DataFrame({"series": numbers, "time": frame[time], "y": as_floats(frame[target])})
    if (total := rows["series"].max() + 1) > MOST_SERIES:
        raise WorkbenchError(
            f"{listed(series)} give {total:,} series; the most is {MOST_SERIES:,}."
        )
    is_dated = rows["time"].notna() & ~rows["time"].isin([np.inf, -np.inf])
    if undated := int((~is_dated).sum()):
        notes.append(f"{count(undated, 'row')} with no `{time}` left out.")
    if rows["y"][is_dated].isna().all():
        raise WorkbenchError(f"No row has a value in `{target}`.")
    return rows[is_dated]


def _aggregation(known: pd.DataFrame, calendar: Calendar, recipe: Recipe) -> Aggregation:
    """As the recipe says, and where it does not, as the rows suggest."""
    found, asked = aggregation_of(known, calendar), recipe.forecast
    name, is_gathered = str(recipe.goal.target), not (calendar.regular or found.zeros)
    if not asked.repeats and (is_rate(name, known["y"]) or (is_gathered and is_level(name, known))):
        found = Aggregation("mean", False)
    if asked.repeats:
        found = Aggregation(asked.repeats, found.zeros and asked.repeats == "sum")
    return replace(found, zeros=asked.gaps == "zero") if asked.gaps else found


def _while_open(
    rows: pd.DataFrame, calendar: Calendar, aggregation: Aggregation, notes: list[str]
) -> pd.DataFrame:
    """A rare sale at a closed time counts with the period before it. No other row does."""
    is_closed = calendar.is_closed(rows["time"])
    is_known, is_summed = rows["y"].notna(), aggregation.repeats == "sum"
    if closed := int((is_closed & is_known).sum()):
        became = f"added to the {calendar.noun} before" if is_summed else "left out"
        notes.append(f"{count(closed, 'row')} at a time that is usually closed: {became}.")
    return rows[~is_closed | (is_known & is_summed)]


def _without_copies(
    rows: pd.DataFrame, frame: pd.DataFrame, aggregation: Aggregation, notes: list[str]
) -> pd.DataFrame:
    """Two equal events both happened. Where each period has so many rows, one more is a copy."""
    if aggregation.zeros and aggregation.repeats == "sum":
        return rows
    sizes = rows.groupby(CELL, sort=False)["y"].transform("size")
    usual = sizes.mode().iloc[0]
    if aggregation.repeats == "sum" and (usual == 1 or (sizes > usual).mean() > RARE):
        return rows
    is_copy = frame.loc[rows.index[sizes > usual]].duplicated()
    if copies := int(is_copy.sum()):
        notes.append(f"{count(copies, 'exact copy', 'exact copies')} of a row left out.")
    return rows.drop(is_copy.index[is_copy]) if copies else rows


def _not_whole(
    known: pd.DataFrame, period: int, calendar: Calendar, format: ColumnFormat | None
) -> str:
    own = known["time"][known["period"] == period]
    which, cause = "first", f"begin at {cell_text(own.min())}"
    if period == known["period"].max():
        which, cause = "last", f"end at {cell_text(own.max())}"
    return (
        f"The {which} {calendar.noun}, {calendar.label(period, format)}, is not whole and is left "
        f"out: its rows {'are far fewer than usual' if calendar.regular else cause}."
    )


def _span(
    known: pd.DataFrame, cut: list[int], calendar: Calendar, zeros: bool, notes: list[str]
) -> tuple[int, int]:
    """The first and the last period that are not `cut`, and that there is room for."""
    periods = known["period"]
    first, last = int(periods.min()), int(periods.max())
    if first in cut:
        first += 1
    if last in cut:
        last = last - 1 if zeros else int(periods[periods < last].max())
    room = MOST_CELLS // (known["series"].max() + 1)
    if old := int(periods.between(first, last - room).sum()):
        notes.append(
            f"Only the last {count(room, calendar.noun)} fit: {count(old, 'older row')} left out."
        )
    return int(periods[periods >= max(first, last + 1 - room)].min()), last
