"""`time-order`: rows follow one another in time, and validation shuffles them."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from workbench.analyses.exploring.plots import date_ticks
from workbench.base.chart import Chart, Series
from workbench.base.columns import as_floats, column_kind, sample_positions
from workbench.base.findings import Finding, Fix, Severity
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.quick_booster import BOOSTER_ROWS, QuickBooster, standard_errors

CLOCK = re.compile(
    r"(^|[\W_])(t|time|timestamp|ts|date|day|week|month|quarter|year|yr|period|step)$", re.I
)
SURE_CLOCKS = ("year", "period", "timestamp")
NOT_AN_EVENT = re.compile(r"birth|born|dob|expir", re.I)
FEWEST_ROWS, FEWEST_PERIODS = 60, 6
LATE_SHARE = 0.3
FLATTERY = 0.1  # how much larger the loss is when only the past is known
CLEAR_ERRORS = 3.0
MEASURED = 2
PLOTTED_PERIODS = 40

WHY = (
    "Random folds let a model learn from the future of the rows it is scored on. In use it will "
    "know only the past. If you will not be predicting later rows, dismiss this."
)


def time_order(given: CheckContext) -> Iterator[Finding]:
    problem = given.problem
    if given.recipe.goal.time or len(problem.y) < FEWEST_ROWS:
        return
    clocks = [
        name for name in problem.X if name in given.table.formats and _is_clock(problem.X[name])
    ]
    clocks.sort(
        key=lambda name: (not _in_order(problem.X[name]), column_kind(problem.X[name]) != "date")
    )
    for name in clocks[:MEASURED]:
        shuffled, forward, errors = _losses(given, name)
        if forward > (1 + FLATTERY) * shuffled and errors >= CLEAR_ERRORS:
            message = (
                f"The folds ignore `{name}`. On the latest rows, a quick model's loss is "
                f"{forward / max(shuffled, 1e-9):,.1f} times as large when it may learn only from "
                "earlier ones."
            )
            evidence = {"loss_shuffled": shuffled, "loss_forward": forward}
            # An unsorted `year` may as well be that of a car or a wine.
            sure = column_kind(problem.X[name]) == "date" or _in_order(problem.X[name])
            yield _finding(given, name, "warning" if sure else "info", message, evidence)
            return
    if clocks and column_kind(problem.X[clocks[0]]) == "date" and _in_order(problem.X[clocks[0]]):
        message = (
            f"The rows are in the order of `{clocks[0]}`, and the folds ignore it. A quick model "
            "shows no clear gain from that."
        )
        yield _finding(given, clocks[0], "info", message, {})


def _in_order(column: pd.Series) -> bool:
    known = column.dropna()
    return bool(known.is_monotonic_increasing or known.is_monotonic_decreasing)


def _is_clock(column: pd.Series) -> bool:
    """A date, or a number that is named like a time."""
    name, kind = str(column.name), column_kind(column)
    named = name.lower() in SURE_CLOCKS or (CLOCK.search(name) and _in_order(column))
    if kind != "date" and not (kind == "number" and named):
        return False
    whole = column.notna().mean() > 0.9
    return whole and not NOT_AN_EVENT.search(name) and column.nunique() >= FEWEST_PERIODS


def _losses(given: CheckContext, name: str) -> tuple[float, float, float]:
    """The loss on the same late rows, learning from as many rows of any time or of the past."""
    problem, rng = given.problem, np.random.default_rng(0)
    dated = np.flatnonzero(problem.X[name].notna())
    rows = dated[sample_positions(len(dated), BOOSTER_ROWS, 0)]
    times = as_floats(problem.X[name].iloc[rows])
    booster = QuickBooster.of(given.features.iloc[rows], problem.y[rows], problem.task)
    is_late = times > min(np.nanquantile(times, 1 - LATE_SHARE), np.unique(times)[-2])
    early, late = np.flatnonzero(~is_late), rng.permutation(np.flatnonzero(is_late))
    if min(len(early), len(late)) < FEWEST_ROWS / 6:
        return 1.0, 1.0, 0.0
    forward, parts = booster.losses(early, late), np.array_split(late, 3)
    mixed = [
        rng.permutation(np.setdiff1d(np.arange(len(rows)), part))[: len(early)] for part in parts
    ]
    shuffled = np.concatenate([booster.losses(*fold) for fold in zip(mixed, parts, strict=True)])
    return float(shuffled.mean()), float(forward.mean()), standard_errors(forward - shuffled)


def _finding(
    given: CheckContext, name: str, severity: Severity, message: str, evidence: dict[str, float]
) -> Finding:
    problem = given.problem
    times = pd.Series(as_floats(problem.X[name]))
    code = 1 if len(problem.classes) == 2 else 0
    outcome = pd.Series(problem.y == code if problem.classes else problem.y, dtype=float)
    period = times.rank(pct=True) // (1.001 / min(PLOTTED_PERIODS, len(times) // 20))
    x, y = (each.groupby(period).mean().tolist() for each in (times, outcome))
    return Finding(
        check="time-order",
        severity=severity,
        stage="models",
        columns=[name],
        message=message,
        why=WHY,
        evidence=evidence,
        figure=Chart(
            series=[Series(kind="line", x=x, y=y)],
            x_label=name,
            y_label=f"share {problem.classes[code]}" if problem.classes else f"mean {given.target}",
            x_ticks=date_ticks(x[0], x[-1]) if column_kind(problem.X[name]) == "date" else [],
        ),
        fix=Fix(label=f"Validate forward along `{name}`", changes={"goal.time": name}),
    )


CHECK = Check(
    "time-order",
    "Rows follow each other in time, and the folds shuffle them.",
    "problem",
    time_order,
)
