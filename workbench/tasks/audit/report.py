"""An audit as one HTML file."""

from pathlib import Path

from workbench.base import text
from workbench.base.file_kinds import HTML_FILE
from workbench.deploy.destination import Destination
from workbench.export.exported import Exported
from workbench.export.report.export import TEMPLATES
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.tasks.audit.outcome import AuditOutcome, run_audit
from workbench.tasks.audit.roles import AUDIT


@analysis("audit-report", "Writing the report", (*AUDIT, "goal", "models", "by_group", "dismissed"))
def AUDIT_REPORT(context: Context, *, out: str) -> Exported:

    return write_report(run_audit(context), out)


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
