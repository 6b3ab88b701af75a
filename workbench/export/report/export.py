"""The report of a saved estimator."""

from pathlib import Path

from workbench.estimators.steps.pipeline import needs_history
from workbench.evaluate.holdout_ledger import models_scored
from workbench.export.report import sections
from workbench.export.report.data import ReportData
from workbench.export.report.page import TEMPLATES, Page, Section
from workbench.export.report.redaction import Redaction


def model_page(
    report: ReportData,
    attempts: Section | None,
    evaluation: sections.Evaluation | None = None,
    segmentation: object = None,
) -> Page:
    card, recipe = report.card, report.context.recipe
    redaction = Redaction.of(report)
    page = TEMPLATES.get_template("report.html").render(
        card=card,
        audit=None,
        classes=card.classes,
        limited_to=None,
        recipe=recipe,
        run=report.run,
        metric=card.scored_by(),
        file_name=Path(recipe.data.path).name,
        evaluation=redaction.evaluation(evaluation) if evaluation else None,
        segmentation=segmentation,
        facts=sections.facts(report),
        data=sections.training_data(report),
        holdout=report.holdout,
        findings=redaction.findings(report.findings),
        models_scored=models_scored(report.context.home),
        needs_history=needs_history(recipe.steps),
        omissions=report.omissions,
        attempts=attempts,
    )
    return Page(redaction.page(page), card.stamp, report.omissions)
