"""Filling the report's templates."""

import math
import re
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from workbench.base import text
from workbench.base.file_kinds import HTML_FILE
from workbench.base.metrics import METRICS
from workbench.deploy.card import DECISIONS
from workbench.deploy.destination import Destination
from workbench.estimators.preparation import EVERY_MODEL_GETS
from workbench.estimators.steps.pipeline import needs_history
from workbench.evaluate.ledger import models_scored
from workbench.export.exported import Exported
from workbench.export.report import sections
from workbench.export.report.data import ReportData
from workbench.export.report.drawing import draw
from workbench.export.report.redaction import Redaction
from workbench.problem.analysis import analysis
from workbench.problem.context import Context


@analysis("report", "Writing the report", (*DECISIONS, "by_group"))
def REPORT(context: Context, *, out: str) -> Exported:

    return export_report(context, out)


def _visible(value: object) -> object:
    """What a macro returns is markup already; anything else may hold control characters."""
    return value if hasattr(value, "__html__") else text.safe(value)


TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_visible,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals.update(draw=draw, METRICS=METRICS, EVERY_MODEL_GETS=EVERY_MODEL_GETS)
TEMPLATES.tests.update(finite=math.isfinite)
TEMPLATES.filters.update(
    counted=text.count,
    duration=text.duration,
    number=text.number,
    percent=text.percent,
    score=text.score,
    split_at_backticks=re.compile("`([^`]+)`").split,
)


def export_report(context: Context, out: str) -> Exported:
    path = Path(out)
    destination = Destination(path, HTML_FILE, context.home, context.recipe)
    report = ReportData.of(context)
    destination.write_text(report_html(report))
    summary = f"Wrote the report to {out} ({text.byte_size(path.stat().st_size)})."
    if report.omissions:
        summary += f" Part of it is missing: {report.omissions[0]}"
    return Exported(stamp=report.card.stamp, out=out, summary=summary)


def report_html(report: ReportData) -> str:
    card, recipe = report.card, report.context.recipe
    redaction = Redaction.of(report)
    evaluation = sections.evaluation(report) if card.task.supervised else None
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
        segmentation=None if card.task.supervised else sections.segmentation(report),
        facts=sections.facts(report),
        data=sections.training_data(report),
        holdout=report.holdout,
        findings=redaction.findings(report.findings),
        models_scored=models_scored(report.context.home),
        needs_history=needs_history(recipe.steps),
        omissions=report.omissions,
    )
    return redaction.page(page)
