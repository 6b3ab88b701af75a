"""A forecast's part of the report: the total, the largest and the worst series, the backtests."""

from collections.abc import Iterator

import numpy as np

from workbench.base.metrics import METRICS
from workbench.base.recipe import Output
from workbench.base.text import count, number, percent, score
from workbench.export.report.page import Section
from workbench.models.run import Run
from workbench.problem.context import Context
from workbench.tasks.forecast.charts import series_chart
from workbench.tasks.forecast.evaluation import AHEAD, BACKTESTS, Ahead, Backtests, Part, Raced
from workbench.tasks.forecast.intervals import BOUNDS
from workbench.tasks.forecast.outlook import coarser_periods, spans_of
from workbench.tasks.forecast.panel import Panel
from workbench.tasks.forecast.total_scores import Totals, signed

MOST_LISTED, MOST_PLOTTED = 12, 6
MOST_SPANS = 26
COMING = ["Forecast", "90% from", "to"]


def sections(context: Context, run: Run, model: str) -> list[Section]:
    raced = Raced.open(context, run.id)
    found = context.result(BACKTESTS, run=run.id, model=model)
    ahead = context.result(AHEAD, run=run.id, model=model)
    total, made = Totals(raced, model, ahead, []), list[Section]()
    if raced.panel.adds_up:
        made += [_total(total, context.recipe.output), *_largest(raced, model, ahead)]
    if len(found.series) > 1 or not raced.panel.adds_up:
        plotted = {name for section in made for name, _ in section.figures}
        made.append(_worst(raced, model, ahead, found, plotted))
    made.append(_backtests(raced, model, found))
    if raced.panel.adds_up:
        made.append(_total_by_origin(total))
    return [*made, Section("By step ahead", table=_parts("Step", found, found.steps))]


def _total(total: Totals, output: Output) -> Section:
    panel, (row,) = total.raced.panel, total.rows
    text = [
        total.why_not,
        f"{total.bias_in_words} The total of one {panel.calendar.noun} was off by "
        f"{percent(row.error)} on average, which the tables call the error. Both are shares of the "
        "actual values.",
    ]
    table = []
    if total.outlook:
        spans, is_partial = _readable_spans(panel, output)
        (forecast,), bounds = total.outlook.totals([], spans, BOUNDS)
        table = [["Period", *COMING]]
        for k, span in enumerate(spans):
            ends = dict.fromkeys(panel.label(panel.periods + step) for step in (span[0], span[-1]))
            name = " to ".join(ends) + (" (in part)" if is_partial[k] else "")
            table.append([name, *map(number, (forecast[k], *bounds[:, 0, k]))])
        if len(spans) > 1:
            table.append(["All", *map(number, row.coming)])
            text.append("Forecasts add up. Intervals do not: each is from that total's own errors.")
    figures = [("The total", total.chart(0, whole=False))]
    return Section("The total", list(filter(None, text)), table, figures, total.headline)


def _readable_spans(panel: Panel, output: Output) -> tuple[list[range], np.ndarray]:
    """Those that the recipe asks for, or else the shortest that make a short table."""
    offered = ["period", *coarser_periods(panel)]
    for per in [output.per, *offered] if output.per in offered else offered:
        spans, is_partial = spans_of(panel, per)
        if 1 < len(spans) <= MOST_SPANS:
            return spans, is_partial
    return spans_of(panel, "all")


def _largest(raced: Raced, model: str, ahead: Ahead) -> Iterator[Section]:
    """By each series column that gathers series, and then the series themselves."""
    keys, panel = raced.panel.keys, raced.panel
    horizon = count(len(panel.steps), panel.calendar.noun)
    gathering = [name for name in keys if 1 < keys[name].nunique(dropna=False) < len(keys)]
    for name in gathering:
        totals = Totals(raced, model, ahead, [name])
        text = [f"Over all {horizon}. {_some(len(totals.rows))}"]
        yield Section(f"By {name}", text, _totals_table(name, totals))
    if len(keys) > 1:
        totals = Totals(raced, model, ahead, list(keys))
        text = [f"Over all {horizon}. {_some(len(keys))}"]
        plots = [
            (each.name, series_chart(raced, model, each.name, ahead, whole=False))
            for each in totals.rows[:MOST_PLOTTED]
        ]
        yield Section("The largest series", text, _totals_table("Series", totals), plots)


def _some(rows: int) -> str:
    return f"These are {MOST_LISTED} of {rows:,}." if rows > MOST_LISTED else ""


def _totals_table(name: str, totals: Totals) -> list[list[str]]:
    table = [[name, *(COMING if totals.outlook else []), "Bias", "Error (WAPE)"]]
    for each in totals.rows[:MOST_LISTED]:
        coming = map(number, each.coming if totals.outlook else [])
        table.append([each.name, *coming, signed(each.bias), percent(each.error)])
    return table


def _worst(raced: Raced, model: str, ahead: Ahead, found: Backtests, plotted: set[str]) -> Section:
    text = [f"The worst against seasonal naive comes first. {_some(len(found.series))}"]
    plots = [
        (each.name, series_chart(raced, model, each.name, ahead, whole=False))
        for each in found.series[:MOST_PLOTTED]
        if each.name not in plotted
    ]
    if ahead.why_not and not raced.panel.adds_up:
        text.append(ahead.why_not)
    table = _parts("Series", found, found.series[:MOST_LISTED])
    return Section("The worst series", text, table, plots)


def _backtests(raced: Raced, model: str, found: Backtests) -> Section:
    panel, scores = raced.panel, [["", model, "95% interval", "Seasonal naive"]]
    for name, each in found.scores.items():
        span = each.span if each.has_interval else "–"
        scores.append([METRICS[name].label, score(each.value), span, score(found.baseline[name])])
    text = [
        f"{count(len(panel.names), 'series', 'series')}, forecast "
        f"{count(panel.horizon, panel.calendar.noun)} ahead from "
        f"{count(len(found.origins), 'origin')}. Each backtest saw only what came before its "
        "origin. Seasonal naive repeats the last season.",
        *raced.run.notes,
    ]
    if found.coverage:
        text.append(f"The 90% intervals held {percent(found.coverage.value)} of the values.")
    return Section("The backtests", text, scores)


def _total_by_origin(total: Totals) -> Section:
    panel, table = total.raced.panel, [["From", "Forecast", "Actual", "Off by"]]
    sums = (np.nansum(each, axis=(1, 2)) for each in total.backtests)
    for origin, forecast, actual in zip(total.raced.test.origins.tolist(), *sums, strict=True):
        off = signed((forecast - actual) / abs(actual)) if actual else "–"
        table.append([panel.label(origin), number(forecast), number(actual), off])
    text = [f"Each is of all series, over {count(panel.horizon, panel.calendar.noun)}."]
    return Section("The total in each backtest", text, table)


def _parts(name: str, found: Backtests, parts: list[Part]) -> list[list[str]]:
    rows = [[name, METRICS[found.metric].label, "Seasonal naive", "90% interval, ±", "Coverage"]]
    for part in parts:
        scores = [score(part.score), score(part.naive)]
        rows.append([part.name, *scores, number(part.reach), percent(part.cover)])
    return rows
