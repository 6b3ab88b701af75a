"""The checks of a race's model that need only its scored rows, on each audited model."""

from collections.abc import Iterator
from dataclasses import replace

from workbench.base.chart import Bars
from workbench.base.findings import Finding, Fix
from workbench.base.metrics import METRICS
from workbench.base.text import score
from workbench.checks.availability import suspected
from workbench.checks.biased_total import total_finding
from workbench.checks.capped_target import capped_target
from workbench.checks.class_imbalance import class_imbalance
from workbench.checks.miscalibrated import calibration_finding
from workbench.checks.no_skill import beats_baseline, doubt, standing
from workbench.checks.rare_class import rare_class
from workbench.checks.target_leak import target_leak
from workbench.checks.threshold import threshold_finding
from workbench.models.scoring import lead, training_loss
from workbench.tasks.audit.checks.context import AuditContext
from workbench.tasks.audit.checks.predictions import too_good, wrong_way
from workbench.tasks.audit.roles import PREDICTION_NAME


def no_skill(given: AuditContext) -> Iterator[Finding]:
    """Of classes it asks only for an order: poor probabilities are for `miscalibrated`."""
    for model, scored in given.models():
        if wrong_way(scored):
            continue
        if scored.classes:
            name = "balanced_accuracy" if scored.limited_to == "labels" else "roc_auc"
            scored = replace(scored, metric=METRICS[name])
        assert scored.baseline is not None
        metric, naive = scored.metric, replace(scored, predicted=scored.baseline)
        if scored.limited_to:
            found = lead(metric, scored, naive)
            is_better = found.low > 0
        else:
            is_better, found = beats_baseline(scored, naive, training_loss(given.problem))
        if is_better:
            continue
        ours, theirs = scored.overall(metric), naive.overall(metric)
        yield Finding(
            check="no-skill",
            severity="info" if found.value > 0 and not found.has_interval else "warning",
            stage="evaluate",
            columns=model.columns[:1],
            message=f"`{model.name}` ({metric.label} {score(ours)}) is {standing(found)} than "
            f"one answer for every row ({score(theirs)}). {doubt(found, len(scored.y))}",
            why="These rows give no reason to act on it. Check that each prediction is on the row "
            "that it was made for: a sort or a join can part them.",
            evidence={"score": ours, "baseline": theirs, "lead": found.value},
            figure=Bars(
                labels=[model.name, "baseline"], values=[ours, theirs], value_label=metric.label
            ),
        )


def miscalibrated(given: AuditContext) -> Iterator[Finding]:
    for model, scored in given.models():
        if not wrong_way(scored) and (found := calibration_finding(scored, model.name)):
            yield found.model_copy(update={"columns": model.columns[:1]})


def biased_total(given: AuditContext) -> Iterator[Finding]:
    for model, scored in given.models():
        if found := total_finding(scored, model.name, given.target):
            yield found.model_copy(update={"columns": model.columns[:1]})


def threshold(given: AuditContext) -> Iterator[Finding]:
    for model, scored in given.models():
        if len(scored.classes) != 2 or scored.limited_to:
            continue
        if found := threshold_finding(scored, model.name, given.target, scored.threshold, False):
            why = "It may rank the rows well, but few of its probabilities reach the threshold."
            yield found.model_copy(update={"columns": model.columns[:1], "why": why})


def leaks(given: AuditContext) -> Iterator[Finding]:
    """Dropping a column would not take it out of the predictions, so that fix is not offered."""
    yield from too_good(given)
    if given.features.columns.empty or given.rows[given.target].nunique() < 2:
        return
    for found in filter(None, [*target_leak(given), suspected(given)]):
        if not any(map(PREDICTION_NAME.search, found.columns)):
            message = f"{found.message} If the model reads that, its scores are too good."
            update = {"message": message, "fix": found.alternative, "alternative": None}
            yield found.model_copy(update={**update, "check": "target-leak"})


def imbalance(given: AuditContext) -> Iterator[Finding]:
    for found in class_imbalance(given):
        if given.audited.summary.models[0].limited_to == "labels":
            changes = {"goal.metric": "balanced_accuracy", "goal.success": None}
            fix = Fix(label="Judge models by balanced accuracy", changes=changes)
            found = found.model_copy(update={"fix": fix})
        yield found


def rare(given: AuditContext) -> Iterator[Finding]:
    if given.rows[given.target].nunique() == len(given.problem.classes):
        why = "So few rows say next to nothing about how a model does on that class."
        for found in rare_class(given):
            yield found.model_copy(update={"why": why, "fix": None, "alternative": None})


def capped(given: AuditContext) -> Iterator[Finding]:
    for found in capped_target(given):
        yield found.model_copy(update={"message": found.message.replace("training row", "row")})
