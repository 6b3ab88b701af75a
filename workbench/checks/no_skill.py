"""`no-skill`: the model does no better than one that ignores every column."""

from collections.abc import Iterator

import numpy as np

from workbench.base.chart import Bars
from workbench.base.columns import column_kind
from workbench.base.findings import Finding
from workbench.base.metrics import Metric
from workbench.base.text import score
from workbench.base.uncertainty import Estimate
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.evaluate.scored_rows import ScoredRows
from workbench.models.scoring import lead, training_loss

# The winner of a race is the luckiest of several, so a lead this small proves nothing.
LEAST_GAIN = 0.005
# However sure it is, a fall of 1% in the RMSE is an R² of 0.02, where Cohen's small effect begins.
LEAST_USEFUL_GAIN = 0.01
# Few groups or a long memory leave the size of a lead open, even where there plainly is one.
PLAIN_GAIN, PLAIN_FOLDS = 0.1, 3
PLAIN_ERRORS = 4.0  # a quick model so far ahead of a guess settles it, without ranking the columns

WHY = (
    "A race always has a winner, even on random labels. Do not act on these predictions: look for "
    "columns that bear on the target, or more rows, and check that it is the right target."
)


def no_skill(given: CheckContext) -> Iterator[Finding]:
    yield from _in_the_race(given) if given.replay else _in_the_columns(given)


def _in_the_race(given: CheckContext) -> Iterator[Finding]:
    chosen, run = given.chosen, given.run
    if (model := given.scored).baseline is None:
        return
    baseline, naive = run.entry("baseline"), given.scored_by(run.entry("baseline"))
    is_better, found = beats_baseline(model, naive, training_loss(given.problem))
    if is_better:
        return
    label = model.metric.label
    message = (
        f"{chosen.model} ({label} {score(chosen.score)}) is {standing(found)} than the baseline "
        f"({score(baseline.score)}), which ignores every column. {doubt(found, len(model.y))}"
    )
    if chosen == baseline:
        message = (
            f"No model beats the {label} of {score(baseline.score)} from ignoring every column."
        )
        if chosen.model != run.best:
            message = "The chosen model is the baseline, which ignores every column."
    yield Finding(
        check="no-skill",
        severity="warning",
        stage="models",
        columns=[given.target],
        message=message,
        why=WHY,
        evidence={"score": chosen.score, "baseline": baseline.score, "lead": found.value},
        figure=Bars(
            labels=[entry.model for entry in run.done],
            values=[entry.score for entry in run.done],
            value_label=label,
        ),
    )


def beats_baseline(model: ScoredRows, naive: ScoredRows, loss: Metric) -> tuple[bool, Estimate]:
    """Whether it clearly leads, and by how much, in the folds that had something to learn."""
    taught = [rows for train, rows in model.folds if np.ptp(model.y_train[train])]
    rows = np.sort(np.concatenate(taught or model.parts))
    ours, theirs, metric = model.take(rows), naive.take(rows), model.metric
    found = lead(metric, ours, theirs)
    gain = 1 - ours.overall(loss) / (theirs.overall(loss) or 1)
    # A rare class or a rare claim is ranked to good use with a smaller fall in its deviance.
    if not (model.classes or loss.power) and gain < LEAST_USEFUL_GAIN:
        return False, found
    if found.low > 0 and (gain > LEAST_GAIN or found.low > found.value / 2):
        return True, found
    leads = metric.sign * (ours.fold_scores(metric) - theirs.fold_scores(metric))
    leads = leads[np.isfinite(leads)]
    always = len(leads) >= PLAIN_FOLDS and bool((leads > 0).all())
    return gain > PLAIN_GAIN and (always or lead(loss, ours, theirs).low > 0), found


def standing(found: Estimate) -> str:
    if found.high < 0:
        return "worse"
    return "hardly better" if found.low > 0 else "not clearly better"


def doubt(found: Estimate, rows: int) -> str:
    if not found.has_interval:
        return f"Its lead is {score(found.value)}, with {found.span}."
    if found.low > 0:
        return f"Its lead, {found.span}, is too small to rely on."
    return f"On {rows:,} rows, its lead could be anywhere from {found.span}."


def _in_the_columns(given: CheckContext) -> Iterator[Finding]:
    """Only a note: a race may yet find what this quick look misses."""
    if any(column_kind(column) == "text" for _, column in given.features.items()):
        return
    # A gain that is unsure in a sample, as under a long tail, may be sure on all the rows.
    is_sample = len(given.quick.problem.y) < len(given.problem.y)
    if given.quick.has_gain(PLAIN_GAIN / 2, 0 if is_sample else PLAIN_ERRORS):
        return
    found = given.importances
    best = sorted(found.columns, key=lambda each: -each.importance)[:6]
    if not best or any(each.verdict == "keep" for each in found.columns):
        return
    yield Finding(
        check="no-skill",
        severity="info",
        stage="features",
        columns=[given.target],
        message=f"No column predicts `{given.target}` clearly better than random numbers do, "
        f"on {found.rows:,} rows.",
        why=WHY,
        evidence={"best_importance": best[0].importance, "probe": found.probe},
        figure=Bars(
            labels=[*(each.name for each in best), "random probe"],
            values=[*(each.importance for each in best), found.probe],
            value_label="importance on unseen rows",
        ),
    )


CHECK = Check(
    "no-skill",
    "The model does no better than one that ignores every column.",
    "problem",
    no_skill,
    again_with_run=True,
    costly=True,
)
