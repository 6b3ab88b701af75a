"""`no-skill`: the model does no better than one that ignores every column."""

from collections.abc import Iterator

from workbench.analyses.evaluation.scored import ScoredRows
from workbench.analyses.evaluation.side_by_side import contrast
from workbench.base.chart import Bars
from workbench.base.columns import column_kind
from workbench.base.findings import Finding
from workbench.base.text import score
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.estimators.permutation import row_losses, standard_errors
from workbench.training.scoring import training_loss

# The winner of a race is the luckiest of several, so a lead this small proves nothing.
LEAST_GAIN = 0.005
# Two or three folds give an interval too wide to show any lead, so then the rows are asked.
PLAIN_GAIN, PLAIN_ERRORS = 0.1, 4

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
    lead = contrast(model.metric, model, naive).lead
    loss = contrast(training_loss(given.problem), model, naive)
    gain = 1 - loss.first / (loss.second or 1)
    if lead.low > 0 and (gain > LEAST_GAIN or lead.low > lead.margin):
        return
    if gain > PLAIN_GAIN and _leads_row_by_row(model, naive):
        return
    label = model.metric.label
    message = (
        f"{chosen.model} ({label} {score(chosen.score)}) is not clearly better than the baseline "
        f"({score(baseline.score)}), which ignores every column. On {len(model.y):,} rows, its "
        f"lead could be anywhere from {score(lead.low)} to {score(lead.high)}."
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
        evidence={"score": chosen.score, "baseline": baseline.score, "lead": lead.value},
        figure=Bars(
            labels=[entry.model for entry in run.done],
            values=[entry.score for entry in run.done],
            value_label=label,
        ),
    )


def _leads_row_by_row(model: ScoredRows, naive: ScoredRows) -> bool:
    """Whether it wins every fold, and the rows beyond doubt. They have to be independent."""
    metric, scheme = model.metric, model.scheme
    leads = metric.sign * (model.fold_scores(metric) - naive.fold_scores(metric))
    if scheme.group or scheme.time or not (leads > 0).all():
        return False
    own, plain = (row_losses(each.predicted, each.y) for each in (model, naive))
    return standard_errors(plain - own) > PLAIN_ERRORS


def _in_the_columns(given: CheckContext) -> Iterator[Finding]:
    """Only a note: a race may yet find what this quick look misses."""
    if any(column_kind(column) == "text" for _, column in given.features.items()):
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
