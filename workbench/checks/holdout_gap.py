"""`holdout-gap`: the holdout's score is far outside what validation promised."""

import math
from collections.abc import Iterator

import numpy as np

from workbench.base.chart import Bars
from workbench.base.errors import listed
from workbench.base.findings import Finding
from workbench.base.text import count, percent, score
from workbench.base.uncertainty import Estimate
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.evaluate.run_rows import holdout_rows, out_of_fold_rows
from workbench.evaluate.scored_rows import ScoredRows
from workbench.evaluate.scores import scorecard

FAR = 2  # times the 95% margin of the difference, so about four standard errors
# Of the way from the validation score to the baseline's or to a perfect one, whichever is nearer.
MATERIAL = 0.2
MORE_ROWS = 1.5  # times the folds' training rows, from which a better score is to be expected
FEW_ROWS, MOST_OF_THE_LOSS = 0.01, 0.3
NOTABLY_MORE_OUTSIDE = 0.1  # of the rows

WHY = (
    "Both scores should describe new rows, so at least one of them is wrong. Trust the worse "
    "until you know why they differ. Likely causes: {}."
)


def holdout_gap(given: CheckContext) -> Iterator[Finding]:
    model, goal, metric = given.chosen.model, given.recipe.goal, given.problem.metric
    validation = out_of_fold_rows(given.raced, model, goal)
    holdout = holdout_rows(given.raced, model, goal)
    promised, found = validation.estimate(metric), holdout.estimate(metric)
    if not are_far_apart(promised, found):
        return
    baseline = scorecard(validation).baseline[metric.name]
    perfect = metric.bounds[1 if metric.greater_is_better else 0]
    nearer = min(abs(promised.value - baseline), abs(promised.value - perfect))
    if abs(found.value - promised.value) < MATERIAL * nearer:
        return
    is_worse = metric.sign * found.value < metric.sign * promised.value
    if not is_worse and _learnt_from_more(given, holdout):
        return
    causes = list(_likely_causes(validation, holdout, is_worse))
    yield Finding(
        check="holdout-gap",
        severity="error",
        stage="evaluate",
        columns=[],
        message=f"{model} has {metric.label} {score(found.value)} on the holdout, far "
        f"{'worse' if is_worse else 'better'} than validation's {promised.span}. "
        f"Most likely {causes[0]}.",
        why=WHY.format("; ".join(causes)),
        evidence={"validation": promised.value, "holdout": found.value, "baseline": baseline},
        figure=Bars(
            labels=["validation", "holdout", "baseline"],
            values=[promised.value, found.value, baseline],
            value_label=metric.label,
        ),
    )


def are_far_apart(first: Estimate, second: Estimate) -> bool:
    """Each interval counts on the side that faces the other. Without both, nothing is far."""
    lower, upper = sorted([first, second], key=lambda each: each.value)
    margin = math.hypot(lower.high - lower.value, upper.value - upper.low)
    gap = upper.value - lower.value
    return gap > FAR * margin and not math.isclose(upper.value, lower.value, abs_tol=1e-9)


def _learnt_from_more(given: CheckContext, holdout: ScoredRows) -> bool:
    in_folds = np.mean([len(train) for train, _ in given.problem.folds])
    was_short_of_rows = any(each.rows or each.stages for each in given.run.done)
    return was_short_of_rows or bool(len(holdout.y_train) >= MORE_ROWS * in_folds)


def _likely_causes(validation: ScoredRows, holdout: ScoredRows, is_worse: bool) -> Iterator[str]:
    """Those that these rows show come first, and then those that cannot be ruled out."""
    worse, where = (holdout, "holdout") if is_worse else (validation, "validation")
    losses = np.sort(worse.losses())[::-1]
    few = math.ceil(FEW_ROWS * len(losses))
    if (share := losses[:few].sum() / (losses.sum() or 1)) >= MOST_OF_THE_LOSS:
        yield f"extreme values: {count(few, where + ' row')} hold {percent(share)} of the loss"
    outside = holdout.outside()
    beyond = outside.any(axis=1).mean()
    if is_worse and beyond >= validation.outside().any(axis=1).mean() + NOTABLY_MORE_OUTSIDE:
        columns = outside.sum().loc[lambda rows: rows > 0].nlargest(3).index
        yield f"extrapolation: {percent(beyond)} of its rows have new values of {listed(columns)}"
    if time := holdout.scheme.time:
        yield f"drift: the last periods of `{time}` differ from the earlier ones"
    elif group := holdout.scheme.group:
        yield f"its groups of `{group}` differ from the others"
    if is_worse:
        yield "validation was overfitted, by many trials or by columns chosen on the same rows"
    else:
        yield "the holdout has copies of training rows"
    yield "the final fit came out unlike the folds' fits, which another model's score would show"


CHECK = Check(
    "holdout-gap", "The holdout's score is far from validation's.", "holdout", holdout_gap
)
