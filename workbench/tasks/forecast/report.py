"""A forecast's part of the report: its backtests, by step and by series, and plots of series."""

from workbench.base.metrics import METRICS
from workbench.base.text import count, number, percent, score
from workbench.export.report.page import Section
from workbench.models.run import Run
from workbench.problem.context import Context
from workbench.tasks.forecast.evaluation import AHEAD, BACKTESTS, Part, Raced, series_chart

MOST_LISTED, MOST_PLOTTED = 20, 6  # series


def sections(context: Context, run: Run, model: str) -> list[Section]:
    raced = Raced.open(context, run.id)
    found = context.result(BACKTESTS, run=run.id, model=model)
    ahead = context.result(AHEAD, run=run.id, model=model)
    panel, label = raced.panel, METRICS[found.metric].label
    scores = [["", model, "95% interval", "seasonal naive"]]
    for name, each in found.scores.items():
        span = each.span if each.has_interval else "–"
        scores.append([METRICS[name].label, score(each.value), span, score(found.baseline[name])])
    backtests = [
        f"{count(len(panel.names), 'series', 'series')}, forecast "
        f"{count(panel.horizon, 'period')} ahead from {count(len(found.origins), 'origin')}. "
        "Each backtest saw only what came before its origin.",
        *run.notes,
    ]
    if found.coverage:
        backtests.append(f"The 90% intervals held {percent(found.coverage.value)} of the values.")
    ranked = ["The worst against seasonal naive comes first."]
    if len(found.series) > MOST_LISTED:
        ranked.append(f"These are {MOST_LISTED} of the {len(found.series):,} series.")
    plots = [
        (each.name, series_chart(raced, model, each.name, ahead, whole=False))
        for each in found.series[:MOST_PLOTTED]
    ]
    return [
        Section("The backtests", backtests, scores),
        Section("By step ahead", table=_table("Step", label, found.steps)),
        Section("By series", ranked, _table("Series", label, found.series[:MOST_LISTED])),
        Section("The series", [ahead.why_not] if ahead.why_not else [], figures=plots),
    ]


def _table(name: str, label: str, parts: list[Part]) -> list[list[str]]:
    rows = [[name, label, "seasonal naive", "90% interval, ±", "values within it"]]
    for part in parts:
        scores = [score(part.score), score(part.naive)]
        rows.append([part.name, *scores, number(part.reach), percent(part.cover)])
    return rows
