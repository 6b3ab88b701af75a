"""A table's rows as series on one calendar, with a count of all that had to be mended."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats, column_kind, common_levels, level_codes, level_text
from workbench.base.errors import WorkbenchError, listed
from workbench.base.recipe import Recipe
from workbench.base.text import count
from workbench.sources import times
from workbench.sources.formats import ColumnFormat
from workbench.sources.table import Table
from workbench.tasks.forecast.aggregation import RARE, Aggregation, is_rate
from workbench.tasks.forecast.calendar import Calendar
from workbench.tasks.forecast.grid import Grid, Layout, grid_of
from workbench.tasks.forecast.holidays import Holidays
from workbench.tasks.forecast.rows import require_a_forecast, series_rows, usable_columns
from workbench.tasks.forecast.shortfall import seen_shares

MOST_COLUMNS, MOST_LEVELS = 20, 60
CLEAR_SEASON = 0.35  # an autocorrelation, for times that are only numbers


@dataclass(frozen=True, eq=False)
class Panel:
    """`values` has a row for each series and a column for each period from `first`; NaN is unknown.

    Other columns are numbers, or codes if they are among the `coded`. Those known `ahead` reach a
    horizon further, and a `static` one has one value for each series.
    """

    keys: pd.DataFrame
    calendar: Calendar
    first: int
    values: np.ndarray
    horizon: int
    seasons: tuple[int, ...] = ()
    ahead: dict[str, np.ndarray] = field(default_factory=dict)
    past: dict[str, np.ndarray] = field(default_factory=dict)
    static: dict[str, np.ndarray] = field(default_factory=dict)
    holidays: Holidays | None = None
    coded: frozenset[str] = frozenset()
    format: ColumnFormat | None = None  # of the time, with its zone and spelling
    latest: pd.Series | None = None  # the last time of each series, if they are staggered
    closed: np.ndarray | None = None  # by series and step, the coming periods that it does not have
    moments: pd.Series | None = None  # the step of each coming one, if the clocks change
    repeated: int = 0  # periods of a series with several rows
    repeats: str = "mean"
    adds_up: bool = True  # which a value that is averaged over a period does not
    zeros: bool = False  # whether a period with no row is zero
    gaps: int = 0  # periods with no value, after a series began
    rowless: int = 0  # and those with no row at all, even if they are taken as zero
    notes: tuple[str, ...] = ()

    @property
    def season(self) -> int:
        return self.seasons[0] if self.seasons else 1

    @property
    def periods(self) -> int:
        return int(self.values.shape[1])

    @cached_property
    def names(self) -> list[str]:
        rows = self.keys.astype(object).to_numpy()
        return [
            ", ".join("(empty)" if pd.isna(v) else level_text(v) for v in r) or "all" for r in rows
        ]

    @cached_property
    def origins(self) -> np.ndarray:
        """The periods known when each series is forecast: all, unless it ended a while ago."""
        ends = self.periods - np.argmax(~np.isnan(self.values[:, ::-1]), axis=1)
        return np.where(self.periods - ends > max(self.horizon, self.season), ends, self.periods)

    @property
    def steps(self) -> np.ndarray:
        """The step from 0 of each period to write. The clocks may skip one, or repeat it."""
        return np.arange(self.horizon) if self.moments is None else self.moments.to_numpy()

    @cached_property
    def due(self) -> np.ndarray:
        """By series and step, whether there is a forecast: not once it ended, nor while closed."""
        going = np.repeat((self.origins == self.periods)[:, None], self.horizon, axis=1)
        going &= np.isin(np.arange(self.horizon), self.steps)
        return going if self.closed is None else going & ~self.closed

    def coming(self, places: np.ndarray, series: np.ndarray | None = None) -> Any:
        """The times of these places among the `steps`, as each of these series calls them."""
        if self.moments is not None:
            return self.moments.index[places]
        periods = self.first + self.periods + places
        found = self.calendar.times(periods)
        if self.latest is None or series is None:
            return found
        own = found.to_numpy().copy()
        latest = self.latest.iloc[series]
        for time, rows in latest.groupby(latest).indices.items():
            own[rows] = self.calendar.named_like(time).times(periods[rows])
        return pd.DatetimeIndex(own)

    def written(self, name: str, found: Any) -> dict[str, Any]:
        """The columns that hold these times, in the table's own zone and spelling."""
        return times.written(name, found, self.format) if self.format else {name: found}

    def label(self, period: int) -> str:
        return self.calendar.label(self.first + period, self.format)


def build_panel(table: Table, recipe: Recipe) -> Panel:
    require_a_forecast(table, recipe)
    rows, time = series_rows(usable_columns(table, recipe), recipe), str(recipe.goal.time)
    if time in rows and column_kind(rows[time]) == "date":
        has_lines = table.options.sep and not recipe.data.queries
        first_line = (table.options.header_row or 0) + 1 if has_lines else None
        times.require_no_stray(rows[time], table.path.name, first_line)
    return panel_of(rows, recipe, format=table.formats.get(time))


def panel_of(
    frame: pd.DataFrame,
    recipe: Recipe,
    like: Layout | None = None,
    format: ColumnFormat | None = None,
    plans: pd.DataFrame | None = None,
) -> Panel:
    """With `like`, as a saved forecast has it. `plans` replace the rows of the periods to come."""
    grid = grid_of(frame, recipe, like, format, plans)
    periods, aggregation = grid.periods, grid.aggregation
    values = grid.laid_out(grid.rows["y"].to_numpy(), aggregation.repeats)[:, :periods]
    is_gathered = aggregation == Aggregation("sum", zeros=False) and not grid.calendar.regular
    if is_gathered and not (like and like.every_period):
        shares = seen_shares(grid)
        values /= shares
        if short := int((shares < 1).sum()):
            grid.notes.append(
                f"{count(short, grid.calendar.noun)} with readings missing: made up from the rest. "
                "If there was nothing to count, set `forecast.gaps` to `zero`."
            )
    has_begun = np.maximum.accumulate(~np.isnan(values), axis=1)
    closed = np.zeros(grid.shape, bool) if like and like.every_period else grid.closed(values)
    is_usual = ~grid.clock_changes()[:periods]
    rowless = has_begun & ~grid.has_row[:, :periods]
    sizes = grid.sizes[:, :periods]
    repeated = int(((sizes > 1) & is_usual).sum())
    adds_up = aggregation.repeats == "sum" or not (
        recipe.forecast.repeats
        or repeated >= RARE * np.count_nonzero(sizes)
        or is_rate(str(recipe.goal.target), grid.rows["y"])
    )
    if aggregation.zeros:
        values[rowless] = 0
    else:
        goes_on = np.maximum.accumulate(~np.isnan(values[:, ::-1]), axis=1)[:, ::-1]
        if closed.any() and adds_up and not grid.has_readings():
            values[rowless & closed[:, :periods]] = 0
        rowless &= goes_on
    panel = Panel(
        grid.keys,
        grid.calendar,
        grid.first,
        values,
        grid.horizon,
        format=format,
        latest=grid.latest(),
        closed=closed[:, periods:],
        moments=grid.moments,
        repeated=repeated,
        repeats=aggregation.repeats,
        adds_up=adds_up,
        zeros=aggregation.zeros,
        rowless=int((rowless & ~closed[:, :periods] & is_usual).sum()),
    )
    panel = replace(
        panel, seasons=like.seasons if like else _seasons(panel, recipe.forecast.season)
    )
    if not panel.due.any():
        raise WorkbenchError(
            f"`{recipe.goal.time}` has lately had no rows for periods such as "
            f"{panel.label(periods)}, so there is none to forecast. Choose a longer horizon, or "
            "longer periods (`forecast.frequency`)."
        )
    is_going = np.arange(periods) < panel.origins[:, None]
    gaps = np.isnan(values) & has_begun & is_going & is_usual & ~closed[:, :periods]
    panel = _with_columns(replace(panel, gaps=int(gaps.sum())), grid, recipe)
    if recipe.forecast.holidays or recipe.forecast.events:
        starts = grid.calendar.times(grid.first + np.arange(periods + grid.horizon + 1))
        holidays = Holidays.of(recipe.forecast, starts)
        panel = replace(panel, holidays=holidays, notes=(*panel.notes, *holidays.notes(periods)))
    return replace(panel, notes=(*grid.notes, *_counts(panel), *panel.notes))


def _with_columns(panel: Panel, grid: Grid, recipe: Recipe) -> Panel:
    """The table's other columns, each as static, known ahead, or known only for the past."""
    goal, frame, notes = recipe.goal, grid.frame, []
    skipped = (goal.target, goal.time, *(panel.format.parts if panel.format else ()))
    others = [n for n in frame if n not in skipped and column_kind(frame[n]) != "date"]
    others = [n for n in others if column_kind(frame[n]) != "text"]
    others.sort(key=lambda name: name not in (*goal.available, *goal.series))
    coded = {n for n in others if column_kind(frame[n]) == "category" or n in goal.series}
    if panel.zeros and panel.repeated:
        answered = (*goal.available, *goal.unavailable, *goal.series)
        if of_lines := [n for n in others if n not in answered and grid.varies(frame[n])]:
            notes.append(f"Not used, as they differ within a period: {listed(of_lines)}.")
            others = [name for name in others if name not in of_lines]
    if len(others) > (most := MOST_COLUMNS + len(goal.series)):
        notes.append(f"No room for {listed(others[most:])}.")
    for name in others[:most]:
        is_coded = name in coded
        matrix = grid.laid_out(_numbers(frame[name], is_coded), "last" if is_coded else "mean")
        lowest, highest = np.fmin.reduce(matrix, axis=1), np.fmax.reduce(matrix, axis=1)
        if not (lowest < highest).any() and name not in (*goal.available, *goal.unavailable):
            panel.static[name] = lowest
        elif name in goal.available:
            if panel.zeros:  # that it is empty would tell a backtest that nothing was sold
                is_zero = ~grid.has_row & (np.arange(matrix.shape[1]) < panel.periods)
                matrix = np.where(is_zero, pd.DataFrame(matrix.T).ffill().to_numpy().T, matrix)
            panel.ahead[name] = matrix
        else:
            panel.past[name] = matrix[:, : panel.periods]
    return replace(panel, coded=frozenset(coded), notes=tuple(notes))


def _numbers(column: pd.Series, is_coded: bool) -> np.ndarray:
    if not is_coded:
        return as_floats(column)
    codes = level_codes(column, common_levels(column, MOST_LEVELS), MOST_LEVELS)
    return np.where(codes < 0, np.nan, codes)


def _seasons(panel: Panel, asked: int | None) -> tuple[int, ...]:
    """Those shorter than the history. The first is the one to repeat."""
    seasons = [each for each in panel.calendar.seasons if each + panel.horizon < panel.periods]
    if asked:
        if asked >= panel.periods:
            raise WorkbenchError(f"A season of {asked} is longer than the {panel.periods} periods.")
        return (asked, *(each for each in seasons if each > asked)) if asked > 1 else ()
    if not panel.calendar.is_dated and not seasons and (found := _strongest_cycle(panel.values)):
        return (found,)
    return tuple(each for each in seasons if each > 2 * 52 or 1.5 * each <= panel.periods)


def _strongest_cycle(values: np.ndarray) -> int | None:
    """The shortest lag at which the changes of the series clearly repeat."""
    changes = pd.DataFrame(np.diff(values[:500, -1000:]).T)
    z = ((changes - changes.mean()) / changes.std()).fillna(0).to_numpy()
    lags = np.arange(2, min(len(z) // 3, 170) + 1)
    alike = np.array([(z[lag:] * z[:-lag]).sum() for lag in lags]) / max((z**2).sum(), 1e-12)
    bar = max(CLEAR_SEASON, 3.5 / np.sqrt(np.count_nonzero(z) + 1), 0.85 * alike.max(initial=0))
    return int(lags[alike >= bar][0]) if (alike >= bar).any() else None


def _counts(panel: Panel) -> Iterator[str]:
    noun, known = panel.calendar.noun, (~np.isnan(panel.values)).sum(axis=1)
    merged = {"sum": "added up", "mean": "averaged", "last": "the last one taken"}[panel.repeats]
    short = int((known < 2 * max(panel.season, 4)).sum())
    if not panel.calendar.regular:
        yield f"The times are gathered by {noun}."
    if panel.gaps:
        yield f"{count(panel.gaps, f'missing {noun}')}: imputed, and not scored."
    if panel.rowless and panel.zeros:
        yield f"{count(panel.rowless, noun)} with no row: taken as zero."
    if panel.repeated:
        yield f"Several rows of a series in one {noun}: {merged} ({count(panel.repeated, 'time')})."
    if 0 < short < len(known):
        few = count(short, "short or new series", "short or new series")
        yield f"{few}, forecast mostly from what the others do."
    has_ended = panel.origins < panel.periods
    is_closed = ~has_ended & ~panel.due[:, panel.steps].all(axis=1)
    for series, said in (
        (has_ended, "ended early, and will not be forecast"),
        (is_closed, "not forecast for periods that are usually empty"),
    ):
        if series.any():
            names = listed([panel.names[each] for each in np.flatnonzero(series)])
            yield f"{count(int(series.sum()), 'series', 'series')} {said}: {names}."
