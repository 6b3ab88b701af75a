"""`extreme-target`: a few rows lie so far out that they decide a metric of squared errors."""

import math
from collections.abc import Iterator

import numpy as np

from workbench.base.chart import Bars
from workbench.base.findings import Effect, Finding, Fix
from workbench.base.metrics import METRICS, measure, some
from workbench.base.text import count, number, percent
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.estimators.expressions.syntax import quote_column
from workbench.features.quick_model import QuickModel
from workbench.models.scoring import training_loss

FEWEST_ROWS = 100
FEW = 5
FAR = 10  # times as far from the median as the top hundredth of the rows begins
DECIDING = 0.5  # of the variance
LEAST_GAIN = 0.05  # in the RMSE of the other rows
NAMED = 3

WHY = (
    "Squared errors make the race a contest over these rows, so the winner is luck and every model "
    "bends toward them. A log target leaves the metric as it is. If they are mistakes, correct "
    "them or leave them out, and the model is then for the other rows only. If they are real, "
    "keep them, and judge by a metric that they cannot decide."
)


def extreme_target(given: CheckContext) -> Iterator[Finding]:
    problem, y = given.problem, given.problem.y
    if training_loss(problem).name != "rmse" or len(y) < FEWEST_ROWS or not np.ptp(y):
        return
    median = float(np.median(y))
    distances = np.abs(y - median)
    order = np.argsort(-distances, kind="stable")
    hundredth = len(y) // 100
    reach = FAR * distances[order[max(FEW, hundredth)]]
    far = order[: np.sum(distances > reach)] if reach else order[:0]
    squares = ((y - np.average(y, weights=problem.weights)) / distances.max()) ** 2
    shares = squares if problem.weights is None else squares * problem.weights
    shares = shares / shares.sum()
    are_far = shares[far].sum() > DECIDING
    rows = far if are_far else np.argsort(-shares, kind="stable")[: min(FEW, hundredth)]
    if (share := shares[rows].sum()) <= DECIDING:
        return
    leaving_out = _leaving_out(given, rows, median, reach) if are_far else None
    other_metric = _other_metric(y)
    labels = [f"row {problem.X.index[at] + 1:,}" for at in rows[:FEW]]
    named = [f"{number(y[at], 7)} in {label}" for at, label in zip(rows, labels, strict=False)]
    more = f", and {len(rows) - NAMED:,} more" if len(rows) > NAMED else ""
    yield Finding(
        check="extreme-target",
        severity="warning" if leaving_out else "info",
        stage="goal",
        columns=[given.target],
        message=f"{percent(share)} of the variance of `{given.target}`, and so of its "
        f"{problem.metric.label}, rests on {count(len(rows), 'training row')} of {len(y):,}: "
        f"{', '.join(named[:NAMED])}{more}. The median is {number(median)}.",
        why=WHY,
        evidence={"rows": len(rows), "share": share, "median": median},
        figure=Bars(
            labels=[*labels, "median"], values=[*y[rows[:FEW]], median], value_label=given.target
        ),
        fix=leaving_out or other_metric,
        alternative=other_metric if leaving_out else None,
    )


def _leaving_out(given: CheckContext, rows: np.ndarray, median: float, reach: float) -> Fix | None:
    """None if the other rows are predicted about as well with these as without."""
    y, column = given.problem.y[rows], quote_column(given.target)
    digits = 1 - math.floor(math.log10(reach))
    limits = []
    if y.min() < median:
        limits.append(f"{column} >= {round(median - reach, digits):.15g}")
    if y.max() > median:
        limits.append(f"{column} <= {round(median + reach, digits):.15g}")
    where = " and ".join(limits)
    fix = Fix(
        label=f"Keep the rows where {where}", first_steps=[{"op": "filter_rows", "where": where}]
    )
    extreme = given.problem.X.index[rows]
    if not extreme.isin(given.quick.problem.X.index).any():
        return fix  # its sample missed them, so it has nothing to compare
    without = QuickModel(given.context.with_recipe(fix.apply(given.recipe)).problem)
    before, after = (_error(model, median, reach) for model in (given.quick, without))
    if not after < (1 - LEAST_GAIN) * before:
        return None
    scores = {"before": before, "after": after, "share": 1 - after / before}
    effect = Effect(model="a quick model, on the other rows", metric="RMSE", **scores)
    return fix.model_copy(update={"effect": effect})


def _error(model: QuickModel, median: float, reach: float) -> float:
    """Its out-of-fold RMSE, on the rows within reach of the median."""
    problem = model.problem
    rows = problem.scored[np.abs(problem.y[problem.scored] - median) <= reach]
    predicted, weights = model.whole.predicted[rows], some(problem.weights, rows)
    return measure(METRICS["rmse"], problem.y[rows], predicted, None, None, weights)


def _other_metric(y: np.ndarray) -> Fix:
    """In either, a row counts by its size and not by its square."""
    changes = {"goal.success": None, "goal.transform": None}
    if y.min() < 0:
        return Fix(label="Judge models by MAE", changes=changes | {"goal.metric": "mae"})
    label = "Judge models by Tweedie deviance, which keeps the total"
    return Fix(label=label, changes=changes | {"goal.metric": "tweedie"})


CHECK = Check("extreme-target", "A few rows decide the metric.", "problem", extreme_target)
