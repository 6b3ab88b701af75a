"""`holdout-gap`: the holdout's score is far outside what validation promised."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy.stats import rankdata

from workbench.base.chart import Bars
from workbench.base.findings import Finding
from workbench.base.text import count, score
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
FEW_ROWS = 0.01  # the share with the largest losses, which are the extreme ones
MOST_LEFT = 1 / 3  # of the gap, once the rows that account for it are left out
FEWEST_LEFT = 20  # rows; a score on fewer tests nothing

WHY = "At least one of the two does not describe new rows, so trust the worse. Not tested: {}."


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
    tests = {
        cause: _closes_the_gap(validation, holdout, rows_of) for cause, rows_of in SUSPECTS.items()
    }
    untested = [cause for cause, closes in tests.items() if closes is None]
    untested += _other_causes(holdout, is_worse)
    yield Finding(
        check="holdout-gap",
        severity="error",
        stage="evaluate",
        columns=[],
        message=f"{model} has {metric.label} {score(found.value)} on the holdout, far "
        f"{'worse' if is_worse else 'better'} than validation's {promised.span}."
        f"{_verdict(tests, holdout if is_worse else validation)}",
        why=WHY.format("; ".join(untested)),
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


def _extreme(rows: ScoredRows) -> np.ndarray:
    return rankdata(-rows.losses(), "ordinal") <= math.ceil(FEW_ROWS * len(rows.y))


def _beyond_the_range(rows: ScoredRows) -> np.ndarray:
    return rows.outside().any(axis=1).to_numpy()


# The causes that show in some of the rows, and so can be tested by leaving those out.
SUSPECTS = {"extreme values": _extreme, "extrapolation": _beyond_the_range}


def _closes_the_gap(
    validation: ScoredRows, holdout: ScoredRows, suspect: Callable[[ScoredRows], np.ndarray]
) -> bool | None:
    """Whether most of it goes when both leave out their suspect rows. None if too few remain."""
    metric, sides = validation.metric, (validation, holdout)
    rest = [each.take(np.flatnonzero(~suspect(each))) for each in sides]
    if min(len(each.y) for each in rest) < FEWEST_LEFT:
        return None
    gap, left = (second.overall(metric) - first.overall(metric) for first, second in (sides, rest))
    return None if math.isnan(left) else left / gap <= MOST_LEFT


def _verdict(tests: dict[str, bool | None], worse: ScoredRows) -> str:
    """It says only what was measured."""
    if cause := next((cause for cause, closes in tests.items() if closes), None):
        rows = count(int(SUSPECTS[cause](worse).sum()), "row")
        if cause == "extrapolation" and (beyond := worse.outside().sum()).any():
            rows += f" beyond the training range, chiefly of `{beyond.idxmax()}`"
        return f" Most of the gap is from {cause}: it goes without {rows}."
    cleared = [cause for cause, closes in tests.items() if closes is not None]
    return f" It is not mainly from {' or '.join(cleared)}." if cleared else ""


def _other_causes(holdout: ScoredRows, is_worse: bool) -> Iterator[str]:
    if time := holdout.scheme.time:
        yield f"drift along `{time}`"
    elif group := holdout.scheme.group:
        yield f"unlike groups of `{group}`"
    yield "overfitted validation" if is_worse else "copies of training rows"
    yield "a final fit unlike the folds'"


CHECK = Check(
    "holdout-gap", "The holdout's score is far from validation's.", "holdout", holdout_gap
)
