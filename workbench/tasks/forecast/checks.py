"""The checks of a forecast: on its series, and on the backtests of its chosen model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from workbench.base.errors import listed
from workbench.base.findings import Finding, Fix, Severity, Stage
from workbench.base.recipe import Recipe
from workbench.base.text import count, number, percent, score
from workbench.checks.catalog import Check, Need
from workbench.checks.inspections import Inspection
from workbench.problem.context import Context
from workbench.sources.table import Table
from workbench.tasks.forecast.catalog import BASELINE
from workbench.tasks.forecast.evaluation import BACKTESTS, Raced
from workbench.tasks.forecast.inputs import Asked, Inputs
from workbench.tasks.forecast.intervals import backtest_bounds
from workbench.tasks.forecast.panel import Panel, build_panel
from workbench.tasks.forecast.suggest import suggest_series

COMMON_GAPS = 0.02
UNFINISHED = 0.6  # of the lowest share of the usual total that any recent period has reached
TOO_ALIKE = 0.98
LEAST_COVER = 0.8
MISSING_CODES = (-9999, -999, -99, 9999, 99999, 999999)


@dataclass(frozen=True)
class ForecastContext:
    """A newer history has no `table`."""

    panel: Panel
    recipe: Recipe
    table: Table | None = None
    raced: Raced | None = None


def _finding(
    check: str, severity: Severity, stage: Stage, message: str, why: str, **more: Any
) -> Finding:
    said = {"check": check, "severity": severity, "stage": stage, "message": message, "why": why}
    return Finding.model_validate({"columns": []} | said | more)


def repeated_periods(given: ForecastContext) -> Iterator[Finding]:
    panel, goal = given.panel, given.recipe.goal
    if not panel.repeated or given.recipe.forecast.repeats or not panel.calendar.regular:
        return
    if panel.zeros and panel.repeats == "sum":  # they are events
        return
    apart = list(goal.series)
    if given.table:
        apart = suggest_series(given.table, str(goal.time), goal.target, goal.series)
    added = [name for name in apart if name not in goal.series]
    fix = Fix(label=f"Forecast each {', '.join(added)}", changes={"goal.series": apart})
    periods = count(panel.repeated, panel.calendar.noun)
    merged = "added up" if panel.repeats == "sum" else "averaged"
    message = f"{periods} have several rows of one series, which are {merged}."
    if added:
        message += f" {listed(added)} would tell them apart."
    yield _finding(
        "repeated-periods",
        "warning",
        "goal",
        message,
        "Sales add up, prices do not, and a row that was entered twice does neither.",
        fix=fix if added else None,
        alternative=Fix(label="That is right", changes={"forecast.repeats": panel.repeats}),
    )


def missing_periods(given: ForecastContext) -> Iterator[Finding]:
    panel = given.panel
    known = panel.values[~np.isnan(panel.values)]
    nears_zero = 0 < known.min() <= max(np.median(known) / 5, 1)
    is_sparse = panel.rowless > COMMON_GAPS * len(known) and nears_zero
    if is_sparse and not panel.zeros and not given.recipe.forecast.gaps:
        yield _finding(
            "missing-periods",
            "warning",
            "goal",
            f"{count(panel.rowless, panel.calendar.noun)} have no row, and no row is zero. "
            "They are taken as unknown.",
            "If a period with nothing to record has no row, the forecasts are too high.",
            fix=Fix(label="Take them as zero", changes={"forecast.gaps": "zero"}),
        )


def unfinished_period(given: ForecastContext) -> Iterator[Finding]:
    panel, time = given.panel, given.recipe.goal.time
    season = panel.season
    if np.nanmin(panel.values) < 0 or panel.periods < season + 6:
        return
    now, before = panel.values[:, season:], panel.values[:, :-season]
    totals, earlier = (np.where(np.isnan(now + before), 0, x).sum(axis=0) for x in (now, before))
    shares = (totals / np.where(earlier > 0, earlier, np.nan))[-25:]
    if shares[-1] < UNFINISHED * np.nanmin([*shares[:-1], 1]):
        last = panel.label(panel.periods - 1)
        start = panel.calendar.label(panel.first + panel.periods - 1)
        edge = f"'{start}'" if panel.calendar.is_dated else start
        step = {"op": "filter_rows", "where": f"`{time}` < {edge}"}
        yield _finding(
            "unfinished-period",
            "warning",
            "goal",
            f"The last {panel.calendar.noun}, {last}, has {percent(shares[-1])} of the total of "
            f"{count(season, panel.calendar.noun)} before.",
            "A period that is not over yet looks like a collapse, and every forecast starts from "
            "it.",
            fix=Fix(label="Leave it out", first_steps=[step]),
        )


def coded_values(given: ForecastContext) -> Iterator[Finding]:
    values, target = given.panel.values, str(given.recipe.goal.target)
    real = values[~np.isnan(values) & ~np.isin(values, MISSING_CODES)]
    for code in (each for each in MISSING_CODES if len(real) and (values == each).any()):
        if (code < 0 <= real.min()) or abs(code) > 3 * np.abs(real).max():
            step = {"op": "as_missing", "columns": [target], "values": [code]}
            yield _finding(
                "disguised-missing",
                "warning",
                "data",
                f"`{target}` is {number(code)} in {count(int((values == code).sum()), 'period')}, "
                "far from all its other values.",
                "A code for a missing value would be taken for a real one, and repeated.",
                columns=[target],
                fix=Fix(label="Take it as missing", first_steps=[step]),
            )


def availability(given: ForecastContext) -> Iterator[Finding]:
    if asked := [name for name in given.panel.past if name not in given.recipe.goal.unavailable]:
        yield _finding(
            "availability",
            "info",
            "goal",
            f"{'Is' if len(asked) == 1 else 'Are'} {listed(asked)} known ahead, for the periods "
            "to forecast? Until you say so, only past values are used.",
            "A planned price or a holiday helps a forecast. The weather is known only afterwards.",
            columns=asked,
            question=True,
        )


def leaks(given: ForecastContext) -> Iterator[Finding]:
    panel = given.panel
    series, period = np.nonzero(~np.isnan(panel.values[:, 1:]))
    asked = Asked(series, period + 1, np.ones_like(series))
    for name in (name for name in panel.ahead if name not in panel.coded):
        changes = [
            matrix[series, period + 1] - Inputs(replace(panel, values=matrix)).naive(asked)
            for matrix in (panel.values, panel.ahead[name][:, : panel.periods])
        ]
        both = np.isfinite(changes).all(axis=0)
        if both.sum() < 20 or not all(np.ptp(each[both]) for each in changes):
            continue
        if (alike := abs(np.corrcoef(np.array(changes)[:, both])[0, 1])) > TOO_ALIKE:
            yield _finding(
                "target-leak",
                "warning",
                "goal",
                f"`{name}` is marked as known ahead, and its changes follow the target's at "
                f"{alike:.3f}.",
                "If it is measured together with the target, the backtests have read the answer.",
                columns=[name],
                fix=Fix(
                    label=f"Use only the past of {name}",
                    changes=given.recipe.goal.answered([], [name]),
                ),
            )


def no_skill(given: ForecastContext) -> Iterator[Finding]:
    assert given.raced
    run, model = given.raced.run, given.raced.run.chosen(given.recipe)
    gain = given.raced.test.estimate(given.raced.predicted(BASELINE), given.raced.predicted(model))
    if not gain.low > 0:
        yield _finding(
            "no-skill",
            "warning" if gain.value <= 0 else "info",
            "evaluate",
            f"{model} is not clearly better than repeating last season: "
            f"{score(run.entry(model).score)} "
            f"against {score(run.entry(BASELINE).score)}, over {count(run.folds, 'origin')}.",
            "The lead may be luck. More history, or columns that are known ahead, may show one.",
        )


def narrow_intervals(given: ForecastContext) -> Iterator[Finding]:
    assert given.raced
    run, model = given.raced.run, given.raced.run.chosen(given.recipe)
    test, predicted = given.raced.test, given.raced.predicted(model)
    held = given.raced.context.saved(BACKTESTS, run=run.id, model=model, holdout=True)
    latest = test.inside(backtest_bounds(test, predicted), (1, 2))[-1]
    cover, where = (
        (held.coverage.value, "holdout") if held and held.coverage else (latest, "latest backtest")
    )
    if cover < LEAST_COVER:
        yield _finding(
            "narrow-intervals",
            "warning" if test.actual[0].size >= 50 else "info",
            "evaluate",
            f"In the {where}, the 90% intervals hold {percent(cover)} of the values.",
            "The series have lately strayed more than before, and may go on doing so.",
        )


def _check(id: str, detects: str, needs: Need, find: Callable[[ForecastContext], Any]) -> Check:
    return Check(id, detects, needs, cast(Any, find))


FORECAST_CHECKS = [
    _check(
        "repeated-periods", "A series has several rows for one period.", "table", repeated_periods
    ),
    _check("missing-periods", "Periods with no row may be zeros.", "table", missing_periods),
    _check("unfinished-period", "The last period is not over yet.", "table", unfinished_period),
    _check(
        "disguised-missing",
        "A code such as -999 stands for a missing value.",
        "table",
        coded_values,
    ),
    _check("availability", "Other columns may be known ahead.", "table", availability),
    _check("target-leak", "A column known ahead gives the target away.", "table", leaks),
    _check("no-skill", "The model does no better than seasonal naive.", "run", no_skill),
    _check(
        "narrow-intervals", "The intervals have lately been too narrow.", "run", narrow_intervals
    ),
]


def inspect_forecast(context: Context, run: str | None) -> Inspection:
    raced = Raced.open(context, run) if run else None
    panel = raced.panel if raced else build_panel(context.table, context.recipe)
    return _inspect(ForecastContext(panel, context.recipe, context.table, raced))


def panel_findings(panel: Panel, recipe: Recipe) -> list[Finding]:
    """The checks of the series, on a newer history."""
    return list(_inspect(ForecastContext(panel, recipe)).findings)


def _inspect(given: ForecastContext) -> Inspection:
    wanted = [check for check in FORECAST_CHECKS if (check.needs == "run") == bool(given.raced)]
    found = [each for check in wanted for each in check.find(cast(Any, given))]
    return Inspection(findings=found, checked=[check.id for check in wanted])
