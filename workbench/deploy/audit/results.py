"""The job that writes an audit's report. It is light to import."""

from pathlib import Path

from workbench.analyses.evaluation.audit.results import AUDIT
from workbench.base.project import Project
from workbench.base.recipe import Recipe
from workbench.deploy.destination import check_destination
from workbench.deploy.results import Exported
from workbench.training.analysis import analysis
from workbench.training.context import Context


def check_report_path(out: str, project: Project | None, recipe: Recipe) -> None:
    train = [Path(recipe.audit.train)] if recipe.audit and recipe.audit.train else []
    check_destination(Path(out), project or Project(Path(out)), recipe, *train)


@analysis("audit-report", "Writing the report", (*AUDIT, "goal", "models", "by_group", "dismissed"))
def AUDIT_REPORT(context: Context, *, out: str) -> Exported:
    from workbench.deploy.audit.outcome import run_audit
    from workbench.deploy.audit.report import write_report

    return write_report(run_audit(context), out)
