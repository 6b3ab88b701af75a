"""An audit as one HTML file."""

from pathlib import Path

from workbench.base import text
from workbench.base.files import write_text
from workbench.base.project import Project
from workbench.deploy.audit.outcome import AuditOutcome
from workbench.deploy.destination import check_destination
from workbench.deploy.report.export import TEMPLATES
from workbench.deploy.results import Exported
from workbench.training.context import Context


def check_report_path(out: str, context: Context) -> None:
    audit, path = context.recipe.audit, Path(out)
    train = [Path(audit.train)] if audit and audit.train else []
    check_destination(path, context.project or Project(path), context.recipe, *train)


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
    write_text(Path(out), report_html(outcome))
    size = text.byte_size(Path(out).stat().st_size)
    return Exported(stamp=outcome.model, out=out, summary=f"Wrote the report to {out} ({size}).")
