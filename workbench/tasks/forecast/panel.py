"""A table's rows as series on one calendar, with a count of all that had to be mended."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats, column_kind, common_levels, level_codes, level_text
from workbench.base.errors import WorkbenchError, listed, require_columns
from workbench.base.recipe import Recipe
from workbench.base.step_context import StepContext
from workbench.base.text import count
from workbench.estimators.steps.pipeline import transformers_of
from workbench.estimators.steps.population import UnlearntView
from workbench.estimators.steps.transformer import RowSelector, step_failure
from workbench.problem.goal import non_number
from workbench.sources.formats import cell_text
from workbench.sources.table import Table
from workbench.tasks.forecast.calendar import Calendar

MOST_CELLS = 5_000_000  # series × periods; older periods than fit are left out
MOST_SERIES, FEWEST_PERIODS, MOST_COLUMNS, MOST_LEVELS = 50_000, 8, 20, 60
RARE_REPEATS = 0.05  # below this share of periods, repeated rows are averaged and not summed
CLEAR_SEASON = 0.35  # an autocorrelation, for times that are only numbers
UNSUITED = ("group", "weight", "exposure", "monotone", "transform")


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
    coded: frozenset[str] = frozenset()
    repeated: int = 0  # periods of a series with several rows
    repeats: str = "mean"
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

    def label(self, period: int) -> str:
        time = self.calendar.times(np.array([self.first + period]))[0]
        return cell_text(time) if self.calendar.is_dated else f"{time:.12g}"


def series_rows(frame: pd.DataFrame, recipe: Recipe, strict: bool = True) -> pd.DataFrame:
    """The rows after the steps, of which a forecast takes those that learn nothing."""
    if not recipe.steps:
        return frame

    view = UnlearntView(frame, strict)
    for step in transformers_of(recipe.steps, StepContext(recipe.goal.target)):
        try:
            if isinstance(step, RowSelector):
                if strict or step.judges_new_rows(view.frame):
                    view.require(step)
                    view.frame = view.frame[step.fit(view.frame).keep(view.frame)]
            elif step.looks_around() or step.learns(view.frame):
                raise WorkbenchError("A forecast makes its own lags and scales. Remove the step.")
            else:
                view.follow(step)
        except WorkbenchError as error:
            raise step_failure(step, error) from None
    return view.frame


def require_a_forecast(table: Table, recipe: Recipe) -> None:
    goal = recipe.goal
    for key, what in (
        ("target", "column to forecast"),
        ("time", "time column"),
        ("horizon", "horizon, in periods"),
    ):
        if not getattr(goal, key):
            raise WorkbenchError(f"A forecast needs a {what} (`goal.{key}`, or --{key}).")
    roles = [str(goal.target), str(goal.time), *goal.series]
    require_columns([*roles, *goal.unavailable], table.frame, table.path.name)
    if len(set(roles)) < len(roles):
        raise WorkbenchError("The target, the time and the series must be different columns.")
    if unsuited := [f"goal.{key}" for key in UNSUITED if getattr(goal, key)]:
        raise WorkbenchError(f"A forecast takes no {listed(unsuited)}.")
    if recipe.data.related or recipe.tuning or recipe.models.params:
        raise WorkbenchError("A forecast takes no related tables, tuning or parameters.")
    if table.sample:
        raise WorkbenchError(
            "A forecast needs every row in memory. Add them up in a query, or use --sample 0."
        )


def build_panel(table: Table, recipe: Recipe) -> Panel:
    require_a_forecast(table, recipe)
    return panel_of(series_rows(usable_columns(table, recipe), recipe), recipe)


def usable_columns(table: Table, recipe: Recipe) -> pd.DataFrame:
    goal = recipe.goal
    named = {
        goal.target,
        goal.time,
        *goal.series,
        *(n for s in recipe.steps for n in s.build().named()),
    }
    unused = [n for n, kind in table.kinds.items() if kind in ("id", "empty", "text")]
    return table.as_read.frame.drop(columns=[name for name in unused if name not in named])


def panel_of(
    frame: pd.DataFrame, recipe: Recipe, like: tuple[Calendar, list[int]] | None = None
) -> Panel:
    """With `like`, on the calendar and the seasons that a saved model has."""
    goal, horizon, notes = recipe.goal, recipe.goal.horizon or 1, list[str]()
    require_columns(
        [str(goal.target), str(goal.time), *goal.series, *goal.available], frame, "the table"
    )
    if column_kind(frame[goal.target]) != "number":
        example = non_number(frame[goal.target])
        raise WorkbenchError(f"A forecast needs numbers, and `{goal.target}` holds `{example}`.")
    if undated := int(frame[goal.time].isna().sum()):
        notes.append(f"{count(undated, 'row')} with no `{goal.time}` left out.")
        frame = frame[frame[goal.time].notna()]
    y = as_floats(frame[goal.target])
    if np.isnan(y).all():
        raise WorkbenchError(f"No row has a value in `{goal.target}`.")
    calendar = like[0] if like else Calendar.of(frame[goal.time], recipe.forecast.frequency)
    frame = frame.assign(**{"(period)": calendar.periods(frame[goal.time]), "(y)": y})
    frame, keys, first, last = _on_the_grid(frame, recipe, calendar, notes)
    shape = len(keys), last + 1 - first
    cells = frame["(series)"] * (shape[1] + horizon) + frame["(period)"] - first
    sizes = cells[frame["(y)"].notna()].value_counts()
    repeated = int((sizes > 1).sum())
    is_rare = calendar.regular and repeated < RARE_REPEATS * len(sizes)
    repeats = recipe.forecast.repeats or ("mean" if is_rare else "sum")

    def laid_out(values: np.ndarray, how: str) -> np.ndarray:
        matrix, known = np.full((shape[0], shape[1] + horizon), np.nan), ~np.isnan(values)
        found = pd.Series(values[known]).groupby(cells.to_numpy(int)[known]).agg(how)
        matrix.flat[found.index.to_numpy()] = found.to_numpy()
        return matrix

    values = laid_out(frame["(y)"].to_numpy(), repeats)[:, : shape[1]]
    absent = np.isnan(values) & np.maximum.accumulate(~np.isnan(values), axis=1)
    panel = Panel(keys, calendar, first, values, horizon, repeated=repeated, repeats=repeats)
    no_row = absent & np.isnan(laid_out(np.zeros(len(frame)), "last")[:, : shape[1]])
    panel = replace(panel, rowless=int(no_row.sum()))
    if recipe.forecast.gaps == "zero":
        panel, absent = replace(panel, values=np.where(no_row, 0, values)), absent & ~no_row
    seasons = tuple(like[1]) if like else _seasons(panel, recipe.forecast.season)
    panel = replace(panel, seasons=seasons)
    panel = replace(
        panel, gaps=int((absent & (np.arange(shape[1]) < panel.origins[:, None])).sum())
    )
    others = [n for n in frame if n not in (goal.target, goal.time, "(period)", "(y)", "(series)")]
    others = [n for n in others if column_kind(frame[n]) in ("number", "category")]
    others.sort(key=lambda name: name not in (*goal.available, *goal.series))
    if len(others) > MOST_COLUMNS + len(goal.series):
        notes.append(f"No room for {listed(others[MOST_COLUMNS + len(goal.series) :])}.")
    coded = {n for n in others if column_kind(frame[n]) == "category" or n in goal.series}
    for name in others[: MOST_COLUMNS + len(goal.series)]:
        matrix = laid_out(_numbers(frame[name], name in coded), "last" if name in coded else "mean")
        lowest, highest = np.fmin.reduce(matrix, axis=1), np.fmax.reduce(matrix, axis=1)
        if not (lowest < highest).any() and name not in (*goal.available, *goal.unavailable):
            panel.static[name] = lowest
        elif name in goal.available:
            panel.ahead[name] = matrix
        else:
            panel.past[name] = matrix[:, : shape[1]]
    return replace(panel, coded=frozenset(coded), notes=(*notes, *_counts(panel, recipe)))


def _numbers(column: pd.Series, is_coded: bool) -> np.ndarray:
    if not is_coded:
        return as_floats(column)
    codes = level_codes(column, common_levels(column, MOST_LEVELS), MOST_LEVELS)
    return np.where(codes < 0, np.nan, codes)


def _on_the_grid(
    frame: pd.DataFrame, recipe: Recipe, calendar: Calendar, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame, int, int]:
    """The rows with their series' numbers, the series, and the first and last known periods."""
    series, horizon = list(recipe.goal.series), recipe.goal.horizon or 1
    known = frame["(period)"][frame["(y)"].notna()]
    total = frame.groupby(series, dropna=False).ngroups if series else 1
    if total > MOST_SERIES:
        raise WorkbenchError(
            f"{listed(series)} give {total:,} series; the most is {MOST_SERIES:,}."
        )
    last = int(known.max())
    first = int(known[known > last - MOST_CELLS // total].min())
    if old := int((known < first).sum()):
        notes.append(
            f"Only the last {count(last + 1 - first, calendar.noun)} fit: "
            f"{count(old, 'older row')} left out."
        )
    if (periods := known[known >= first].nunique()) < FEWEST_PERIODS:
        raise WorkbenchError(
            f"`{recipe.goal.time}` has {count(periods, calendar.noun)}; a forecast needs "
            f"{FEWEST_PERIODS}."
        )
    frame = frame[frame["(period)"].between(first, last + horizon)]
    if calendar.regular and (copies := frame.duplicated()).any() and copies.mean() < RARE_REPEATS:
        notes.append(f"{count(int(copies.sum()), 'exact copy', 'exact copies')} of a row left out.")
        frame = frame[~copies]
    numbers = frame.groupby(series, dropna=False).ngroup() if series else pd.Series(0, frame.index)
    has_values = frame["(y)"].notna().groupby(numbers).transform("any")
    if unknown := numbers[~has_values].nunique():
        notes.append(f"{count(unknown, 'series', 'series')} with no value yet cannot be forecast.")
    frame = frame[has_values].assign(
        **{"(series)": pd.factorize(numbers[has_values], sort=True)[0]}
    )
    keys = frame.drop_duplicates("(series)").sort_values("(series)")[series]
    return frame, keys.reset_index(drop=True), first, last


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


def _counts(panel: Panel, recipe: Recipe) -> Iterator[str]:
    noun, known = panel.calendar.noun, (~np.isnan(panel.values)).sum(axis=1)
    merged = {"sum": "added up", "mean": "averaged", "last": "the last one taken"}[panel.repeats]
    short = int((known < 2 * max(panel.season, 4)).sum())
    ended = int((panel.origins < panel.periods).sum())
    if not panel.calendar.regular:
        yield f"The times are gathered by {noun}."
    if panel.gaps:
        yield f"{count(panel.gaps, f'missing {noun}')}: imputed, and not scored."
    if panel.rowless and recipe.forecast.gaps == "zero":
        yield f"{count(panel.rowless, noun)} with no row: taken as zero."
    if panel.repeated:
        yield f"{count(panel.repeated, noun)} with several rows of a series: {merged}."
    if 0 < short < len(known):
        few = count(short, "short or new series", "short or new series")
        yield f"{few}, forecast mostly from what the others do."
    if ended:
        yield f"{count(ended, 'series', 'series')} ended early, and will be forecast from there."
