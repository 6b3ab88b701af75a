"""The next periods as a table: of every series, or of totals over series and over periods."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError, listed
from workbench.base.recipe import Output, Recipe, validated
from workbench.base.text import count
from workbench.deploy.writer import input_names
from workbench.sources.naming import spelt
from workbench.tasks.forecast.backtest import Backtest
from workbench.tasks.forecast.inputs import Inputs
from workbench.tasks.forecast.intervals import BOUNDS, Spread
from workbench.tasks.forecast.panel import Panel
from workbench.tasks.forecast.totals import Groups, TotalSpread, why_no_totals

MOST_QUANTILES = 99


@dataclass(frozen=True, eq=False)
class Outlook:
    """`predicted` is by series and step, and only its `due` cells are written or added up.

    The model forecast `tried` in the backtests of `test`, which may be of an older history.
    """

    inputs: Inputs
    predicted: np.ndarray
    due: np.ndarray
    test: Backtest
    tried: np.ndarray

    def table(self, time: str, output: Output) -> tuple[pd.DataFrame, list[str]]:
        """With what there is to say of it."""
        panel, levels = self.inputs.panel, [*BOUNDS, *output.quantiles]
        by = kept_apart(panel, output, self.test.mean)
        if output.per != "period" or len(by) < panel.keys.shape[1]:
            return self._totals(time, by, output)
        spread = Spread.of(self.test, self.tried)
        found = spread.quantiles(self.inputs, self.predicted, panel.origins, levels)
        return series_table(panel, time, self.due, self.predicted, found, output), []

    def totals(
        self, by: Sequence[str], spans: Sequence[range], levels: Sequence[float]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Over spans of the panel's `steps`: the forecasts by group and span, and by level."""
        groups = Groups.of(self.inputs, by, np.asarray(self.due.any(axis=1)))
        before = Groups.of(self.test.inputs, by)
        forecast = groups.sum(np.where(self.due, self.predicted, 0))[:, self.inputs.panel.steps]
        backtests, origin = before.backtests(self.test, self.tried), self.inputs.panel.periods
        by_length = {
            length: TotalSpread.of(before.summed, self.test.origins, *backtests, length).quantiles(
                groups.summed, origin, forecast, levels
            )
            for length in set(map(len, spans))
        }
        return (
            np.stack([forecast[:, span].sum(axis=1) for span in spans], axis=-1),
            np.stack([by_length[len(span)][:, :, span.start] for span in spans], axis=-1),
        )

    def _totals(self, time: str, by: list[str], output: Output) -> tuple[pd.DataFrame, list[str]]:
        panel, groups = self.inputs.panel, Groups.of(self.inputs, by)
        spans, is_partial = spans_of(panel, output.per)
        forecast, found = self.totals(by, spans, [*BOUNDS, *output.quantiles])
        due = groups.sum(self.due * 1.0)[:, panel.steps] > 0
        periods = np.stack([due[:, each].sum(axis=1) for each in spans], axis=-1)
        group, span = np.nonzero(periods)
        starts, stops = np.array([(each.start, each.stop) for each in spans])[span].T
        times = panel.coming(np.arange(len(panel.steps)))
        made = {"step": starts + 1}
        if output.per != "period":
            ends = panel.written(time, times[stops - 1])  # several, if the time has several columns
            made = {f"until_{name}" if len(ends) > 1 else "until": ends[name] for name in ends}
            made |= {"periods": periods[group, span], "partial": is_partial[span]}
        made |= _figures(forecast[group, span], found[:, group, span], output)
        rows = groups.keys.iloc[group].reset_index(drop=True)
        rows = rows.assign(**panel.written(time, times[starts]))
        notes = [
            f"The {output.per} with {panel.label(panel.periods + panel.steps[each.start])} in it "
            f"is partial: its figures are for {count(len(each), panel.calendar.noun)} of it."
            for each, is_part in zip(spans, is_partial, strict=True)
            if is_part
        ]
        if left_out := int((~self.due.any(axis=1)).sum()):
            notes.append(f"The totals leave out {count(left_out, 'series', 'series')}.")
        return _joined(rows, made), notes


def output_asked(recipe: Recipe, **asked: Any) -> Output:
    """The recipe's, but for the keys that are given. A list may be written as `A,B`."""
    asked = {key: value for key, value in asked.items() if value is not None}
    for key in ("by", "quantiles"):
        if isinstance(value := asked.get(key), str) and value not in recipe.goal.series:
            asked[key] = [part.strip() for part in value.split(",") if part.strip()]
    output: Output = validated(Output, recipe.output.model_dump() | asked)
    if len(output.quantiles) > MOST_QUANTILES:
        raise WorkbenchError(f"Ask for {MOST_QUANTILES} quantiles at most.")
    return output


def kept_apart(panel: Panel, output: Output, mean: bool) -> list[str]:
    """The series columns that the rows keep. It refuses totals that cannot be had."""
    series = list(panel.keys)
    by = series if output.by is None else [spelt(name, series) for name in output.by]
    if [name.lower() for name in by] == ["none"] and by[0] not in series:
        by = []
    if strange := [name for name in by if name not in series]:
        offered = f"{listed(series)} or `none`" if series else "only `none`"
        raise WorkbenchError(
            f"There are no totals by {listed(strange)}: they are by the series columns, so by "
            f"{offered}. Add it to the series, and race again."
        )
    by = list(dict.fromkeys(by))
    if (len(by) < len(series) or output.per != "period") and (why := why_no_totals(panel, mean)):
        raise WorkbenchError(why)
    return by


def spans_of(panel: Panel, per: str) -> tuple[list[range], np.ndarray]:
    """The steps in each week, month and so on, and whether it has periods outside the horizon."""
    horizon = len(panel.steps)
    names: np.ndarray = np.arange(-1, horizon + 1)
    if per == "all":
        names = (names >= 0) & (names < horizon)
    elif per != "period":
        around = np.array([-1, *panel.steps, panel.steps[-1] + 1])
        names = np.asarray(panel.calendar.within(panel.first + panel.periods + around, per))
    changes = names[1:] != names[:-1]  # before each step, and after the last
    edges = np.union1d(np.flatnonzero(changes), [0, horizon])
    return list(map(range, edges[:-1], edges[1:])), ~(changes[edges[:-1]] & changes[edges[1:]])


def coarser_periods(panel: Panel) -> list[str]:
    """Those that its own periods add up to, the shortest first."""
    found = []
    for per in ("day", "week", "month", "quarter", "year"):
        with suppress(WorkbenchError):
            spans_of(panel, per)
            found.append(per)
    return [per for per in found if per != panel.calendar.noun]


def series_table(
    panel: Panel,
    time: str,
    due: np.ndarray,
    predicted: np.ndarray,
    quantiles: np.ndarray,
    output: Output,
) -> pd.DataFrame:
    """`quantiles` has the two bounds, and then those that were asked for."""
    series, places = np.nonzero(due[:, panel.steps])
    rows, steps = panel.keys.iloc[series].reset_index(drop=True), panel.steps[places]
    rows = rows.assign(**panel.written(time, panel.coming(places, series)))
    figures = _figures(predicted[series, steps], quantiles[:, series, steps], output)
    return _joined(rows, {"step": places + 1} | figures)


def _figures(predicted: np.ndarray, quantiles: np.ndarray, output: Output) -> dict[str, np.ndarray]:
    names = ["lower", "upper", *(f"q{level}" for level in output.quantiles)]
    return {"prediction": predicted, **dict(zip(names, quantiles, strict=True))}


def _joined(rows: pd.DataFrame, made: dict[str, np.ndarray]) -> pd.DataFrame:
    return rows.rename(columns=input_names(rows, made)).assign(**made)
