"""An audit as one HTML file."""

from pathlib import Path

from workbench.base import text
from workbench.base.file_kinds import HTML_FILE
from workbench.deploy.audit.outcome import AuditOutcome
from workbench.deploy.destination import Destination
from workbench.deploy.report.export import TEMPLATES
from workbench.deploy.results import Exported


def report_html(outcome: AuditOutcome) -> str:
    recipe, summary = outcome.context.recipe, outcome.summary
    return TEMPLATES.get_template("audit.html").render(
        audit=outcome,
        recipe=recipe,
        table_read=outcome.context.table,
        model=outcome.model,
        classes=summary.classes,
        limited_to=summary.model(outcome.model).limited_to,
        evaluation=outcome.evaluation,
        findings=outcome.findings,
        holdout=None,
    )


def write_report(outcome: AuditOutcome, out: str) -> Exported:
    context = outcome.context
    destination = Destination(Path(out), HTML_FILE, context.project, context.recipe)
    destination.write_text(report_html(outcome))
    size = text.byte_size(Path(out).stat().st_size)
    return Exported(stamp=outcome.model, out=out, summary=f"Wrote the report to {out} ({size}).")
