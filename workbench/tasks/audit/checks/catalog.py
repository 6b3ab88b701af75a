"""The checks that an audit runs."""

from collections.abc import Callable, Iterable
from typing import cast

from workbench.base.findings import Finding
from workbench.checks.catalog import Check, Need
from workbench.checks.coded_target import coded_target
from workbench.checks.context import CheckContext
from workbench.checks.inspections import Inspection
from workbench.checks.runner import run_checks
from workbench.problem.context import Context
from workbench.tasks.audit.checks import overlap, predictions, scores
from workbench.tasks.audit.checks.context import AuditContext


def _check(
    id: str,
    detects: str,
    find: Callable[[AuditContext], Iterable[Finding]],
    needs: Need = "problem",
) -> Check:
    return Check(id, detects, needs, cast(Callable[[CheckContext], Iterable[Finding]], find))


# Here `test` is the need for a second file, which is the training file.
# fmt: off
AUDIT_CHECKS = [
    _check("reversed-predictions", "The predictions are for the other class.",
           predictions.reversed_predictions),
    _check("prediction-scale", "The predictions are on another scale, or an unknown one.",
           predictions.prediction_scale),
    _check("missing-predictions", "Some rows have no prediction.", predictions.missing_predictions),
    _check("unknown-label", "A predicted label is no class of the target.",
           predictions.unknown_labels),
    _check("disguised-missing", "A code such as -999 stands for a missing value.",
           predictions.coded_missing),
    _check("no-skill", "The model does no better than one answer for every row.", scores.no_skill),
    _check("miscalibrated", "Probabilities differ from the observed rates.", scores.miscalibrated),
    _check("biased-total", "The predictions do not add up to the total.", scores.biased_total),
    _check("threshold", "Almost no row is predicted positive.", scores.threshold),
    _check("class-imbalance", "One class dominates, and the metric hides it.", scores.imbalance),
    _check("rare-class", "A class has too few rows to score.", scores.rare),
    _check("capped-target", "Many targets sit on a ceiling or a floor.", scores.capped),
    _check("coded-target", "The target's whole numbers may be codes for classes.", coded_target),
    _check("duplicate-rows", "Rows repeat, or were trained on.", overlap.repeated_rows),
    _check("group-leak", "Rows come in groups, which training may share.", overlap.shared_groups),
    _check("time-order", "The rows are no later than training's.", overlap.shared_times, "test"),
    _check("drift", "The rows are distributed unlike the training rows.", overlap.drift, "test"),
    _check("target-leak", "The predictions, or a column, give the target away.", scores.leaks),
]
# fmt: on


def inspect_audit(context: Context) -> Inspection:
    given = AuditContext.of(context)
    return run_checks([c for c in AUDIT_CHECKS if given.audit.train or c.needs != "test"], given)
