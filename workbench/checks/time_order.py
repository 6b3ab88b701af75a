"""`time-order`: rows follow one another in time, and validation shuffles them."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from workbench.base.chart import Chart, Series
from workbench.base.columns import as_floats, column_kind, sample_positions
from workbench.base.findings import Finding, Fix, Severity
from workbench.base.periods import has_an_order
from workbench.base.splits import period_codes
from workbench.base.text import number
from workbench.base.weights import sample_weights
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.evidence.groupings import ENTITY
from workbench.checks.evidence.structure import (
    FEWEST_PAIRS,
    in_order,
    is_counter,
    is_sorted_by,
    looks_like_time,
    pair_correlation,
)
from workbench.data.plots import date_ticks
from workbench.estimators.permutation import standard_errors
from workbench.estimators.quick_booster import BOOSTER_ROWS, QuickBooster, outcome_columns
from workbench.sources.infer import ID_NAME

SURE_CLOCKS = ("year", "period", "timestamp")
NOT_AN_EVENT = re.compile(r"birth|born|dob|expir", re.I)
FEWEST_ROWS, FEWEST_PERIODS, FEWEST_SORTED_PERIODS = 30, 6, 4
FEWEST_TO_COMPARE = 10  # rows, before and after the cut
# Rank correlations between one period's last row and the next's first: of the target, and under a
# name that says nothing, also of a quick model's errors.
FOLLOWS, ERRORS_FOLLOW = 0.4, 0.25
FIRST_ROWS = 20_000
LATE_SHARE = 0.3
# How much larger the loss is when only the past is known, and by how many standard errors.
FLATTERY = ((0.1, 3.0), (0.05, 6.0))
# A sparse sample has few rows of any one day, and so hides what they give away about each other.
MOST_ROWS, MOST_CELLS = 20_000, 400_000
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
    clocks = [name for name in given.columns if _is_clock(problem.X[name])]
    clocks.sort(
        key=lambda name: (not _in_order(problem.X[name]), column_kind(problem.X[name]) != "date")
    )
    for name in clocks[:MEASURED]:
        shuffled, forward, errors = _losses(given, name)
        if any(forward > (1 + more) * shuffled and errors >= clear for more, clear in FLATTERY):
            message = (
                f"The folds ignore `{name}`. On the latest rows, a quick model's loss is "
                f"{number(forward / max(shuffled, 1e-9), 3)} times as large when it may learn only "
                "from earlier ones."
            )
            evidence = {"loss_shuffled": shuffled, "loss_forward": forward}
            # An unsorted `year` may as well be that of a car or a wine.
            sure = column_kind(problem.X[name]) == "date" or _in_order(problem.X[name])
            yield _finding(given, name, "warning" if sure else "info", message, evidence)
            return
    counters = [n for n in given.columns if n not in clocks and _could_count(problem.X_all[n])]
    for name in [*clocks[:MEASURED], *counters[:MEASURED]]:
        if (follows := _autocorrelation(given, name, named=name in clocks)) >= FOLLOWS:
            message = (
                f"The folds ignore `{name}`, along which `{given.target}` moves smoothly: each row "
                f"resembles the one before it (rank correlation {follows:.2f})."
            )
            yield _finding(given, name, "warning", message, {"autocorrelation": follows})
            return
    if clocks and column_kind(problem.X[clocks[0]]) == "date" and _in_order(problem.X[clocks[0]]):
        message = (
            f"The rows are in the order of `{clocks[0]}`, and the folds ignore it. A quick model "
            "shows no clear gain from that."
        )
        yield _finding(given, clocks[0], "info", message, {})


def _could_count(column: pd.Series) -> bool:
    name = str(column.name)
    barred = ID_NAME.search(name) or ENTITY.search(name) or NOT_AN_EVENT.search(name)
    return not barred and is_counter(column) and column.nunique() >= FEWEST_PERIODS


def _autocorrelation(given: CheckContext, name: str, named: bool) -> float:
    """How closely each row's target follows the row before it; 0 if that is not time's doing."""
    problem, column = given.problem, given.problem.X[name].head(FIRST_ROWS)
    periods, y = period_codes(column), problem.y[:FIRST_ROWS]
    is_series = column.nunique() > 0.9 * len(column)
    if not (_in_order(column) or is_series) or (not named and is_sorted_by(y)):
        return 0.0
    order = np.arange(len(y)) if _in_order(column) else np.argsort(periods, kind="stable")
    outcomes = outcome_columns(y, problem.task)
    # Rows of one period are alike if it is really a group, so only steps to the next one count.
    steps = np.flatnonzero(np.diff(periods[order]))
    few_steps = len(steps) < FEWEST_PAIRS and named
    first = np.arange(len(y) - 1) if few_steps else steps
    follows = pair_correlation(outcomes, order[first], order[first + 1])
    if (named and not few_steps) or follows < FOLLOWS:
        return follows
    # Within a period, or under another name, the file may be sorted by a cause, which a model
    # explains away.
    X = given.features.head(BOOSTER_ROWS)
    if is_series or few_steps:
        X = X.drop(columns=[n for n in X if n == name or (named and looks_like_time(X[n]))])
    booster = QuickBooster.for_check(X, y[:BOOSTER_ROWS], problem.task)
    errors, first = booster.errors_of(booster.out_of_fold()), first[first + 1 < len(X)]
    return follows if pair_correlation(errors, first, first + 1) >= ERRORS_FOLLOW else 0.0


def _is_clock(column: pd.Series) -> bool:
    """A date; or numbers or labels, such as `2020 Q1`, that look like a time and are in order."""
    name, kind = str(column.name), column_kind(column)
    if not looks_like_time(column) or NOT_AN_EVENT.search(name) or column.notna().mean() <= 0.9:
        return False
    if kind not in ("date", "number") and not has_an_order(column):
        return False
    if in_order(pd.Series(period_codes(column.dropna()))):
        return column.nunique() >= FEWEST_SORTED_PERIODS
    return (kind == "date" or name.lower() in SURE_CLOCKS) and column.nunique() >= FEWEST_PERIODS


def _times(column: pd.Series) -> np.ndarray:
    if column_kind(column) in ("date", "number"):
        return as_floats(column)
    return np.where(column.isna(), np.nan, period_codes(column))


def _in_order(column: pd.Series) -> bool:
    return in_order(pd.Series(_times(column)))


def _losses(given: CheckContext, name: str) -> tuple[float, float, float]:
    """The loss on the same late rows, learning from as many rows of any time or of the past."""
    problem, rng = given.problem, np.random.default_rng(0)
    dated = np.flatnonzero(problem.X[name].notna())
    most = int(np.clip(MOST_CELLS // max(given.features.shape[1], 1), BOOSTER_ROWS, MOST_ROWS))
    rows = dated[sample_positions(len(dated), most, 0)]
    times = _times(problem.X[name].iloc[rows])
    booster = QuickBooster.for_check(given.features.iloc[rows], problem.y[rows], problem.task)
    is_late = times > min(np.nanquantile(times, 1 - LATE_SHARE), np.unique(times)[-2])
    early, late = np.flatnonzero(~is_late), rng.permutation(np.flatnonzero(is_late))
    if min(len(early), len(late)) < FEWEST_TO_COMPARE:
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
    times = pd.Series(_times(problem.X[name]))
    code = 1 if len(problem.classes) == 2 else 0
    outcome = pd.Series(problem.y == code if problem.classes else problem.y, dtype=float)
    period = times.rank(pct=True) // (1.001 / min(PLOTTED_PERIODS, len(times) // 5))
    drawn = sample_weights(problem.X)
    weights = pd.Series(np.ones(len(outcome)) if drawn is None else drawn)
    x = times.groupby(period).mean().tolist()
    y = ((outcome * weights).groupby(period).sum() / weights.groupby(period).sum()).tolist()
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
