"""`biased-total`: the predictions do not add up to the actual total."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import t as student

from workbench.base.chart import Bars
from workbench.base.design_effect import time_blocks
from workbench.base.findings import Finding, Fix
from workbench.base.splits import group_codes, period_codes
from workbench.base.text import number, percent
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.fixes import using
from workbench.evaluate.scored_rows import ScoredRows

WORTH_WARNING = 0.05  # of the total
ALPHA = 0.01
STRETCHES = 10  # of time, where no folds cut it
MEDIAN_METRICS = ("mae", "mape", "rmsle")  # what is best for them lies below a skewed mean

WHY = (
    "Each prediction may look close, yet a budget, a reserve or a stock order adds them up. A "
    "metric such as MAE or RMSLE aims at the typical row and not at the mean, and trees lag behind "
    "a trend. If you never add the predictions up, dismiss this."
)


def biased_total(given: CheckContext) -> Iterator[Finding]:
    if found := total_finding(given.scored, given.chosen.model, given.target):
        yield found.model_copy(update={"fix": _fix(given)})


def total_finding(scored: ScoredRows, model: str, target: str) -> Finding | None:
    # A total of values of both signs can be near zero, and is then no yardstick.
    if scored.classes or scored.y.min() < 0 or scored.metric.quantile or not is_biased(scored):
        return None
    weights = _weights(scored)
    actual, predicted = float(scored.y @ weights), float(scored.predicted @ weights)
    return Finding(
        check="biased-total",
        severity="warning",
        stage="evaluate",
        columns=[target],
        message=f"The predictions of {model} add up to {percent(predicted / actual)} "
        f"of the actual total of `{target}`: {number(predicted)} against {number(actual)}, "
        f"on {len(scored.y):,} {'unseen rows' if scored.folds else 'rows'}.",
        why=WHY,
        evidence={"predicted": predicted, "actual": actual, "ratio": predicted / actual},
        figure=Bars(
            labels=["actual", "predicted"], values=[actual, predicted], value_label="total"
        ),
    )


def _weights(scored: ScoredRows) -> np.ndarray:
    return np.ones(len(scored.y)) if scored.weights is None else scored.weights


def is_biased(scored: ScoredRows) -> bool:
    """By a t-test on the errors of whole stretches of time, whole groups, or else rows."""
    errors, scheme = (scored.predicted - scored.y) * _weights(scored), scored.scheme
    if abs(errors.sum()) <= WORTH_WARNING * (scored.y @ _weights(scored)):
        return False
    if scheme.time and len(scored.parts) > 1:
        errors = np.array([errors[rows].sum() for rows in scored.parts])
    elif scheme.time and not scored.folds:
        errors = np.bincount(time_blocks(period_codes(scored.X[scheme.time]), STRETCHES), errors)
    elif scheme.group:
        errors = np.bincount(group_codes(scored.X[scheme.group]), errors)
    if len(errors) < 2:
        return False
    margin = student.isf(ALPHA / 2, len(errors) - 1) * errors.std(ddof=1) / np.sqrt(len(errors))
    return bool(abs(errors.mean()) > margin)


def _fix(given: CheckContext) -> Fix | None:
    if given.recipe.goal.metric in MEDIAN_METRICS:
        changes = {"goal.metric": "rmse", "goal.success": None}
        return Fix(label="Judge models by RMSE, which aims at the mean", changes=changes)
    sound = (e for e in given.run.done if e.tied and not is_biased(given.scored_by(e)))
    return next(map(using, sound), None)


CHECK = Check(
    "biased-total", "The predictions do not add up to the actual total.", "run", biased_total
)
