"""The job that writes an audit's report. It is light to import."""

from workbench.analyses.evaluation.audit.results import AUDIT
from workbench.deploy.results import Exported
from workbench.training.analysis import analysis
from workbench.training.context import Context


@analysis("audit-report", "Writing the report", (*AUDIT, "goal", "models", "by_group", "dismissed"))
def AUDIT_REPORT(context: Context, *, out: str) -> Exported:
    from workbench.deploy.audit.outcome import run_audit
    from workbench.deploy.audit.report import write_report

    return write_report(run_audit(context), out)
