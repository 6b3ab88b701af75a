"""An audit as a task. Its predictions were made elsewhere, so it races and saves nothing."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from workbench.base.errors import WorkbenchError
from workbench.base.project import Project
from workbench.base.recipe import Goal, Recipe
from workbench.checks.inspections import Inspection, Wanted
from workbench.models.run import Run
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.sources.table import Table
from workbench.tasks.audit.roles import AUDIT, audit_id, suggested_audit
from workbench.tasks.task import Task

if TYPE_CHECKING:
    from workbench.checks.catalog import Check
    from workbench.evaluate.run_rows import RowsAsked
    from workbench.evaluate.scored_rows import ScoredRows
    from workbench.export.report.page import Page
    from workbench.tasks.audit.outcome import AuditOutcome


class Auditing(Task):
    name = "audit"
    verb = "audit"
    races = False
    report_needs = (*AUDIT, "goal", "models", "by_group", "dismissed")
    second_table_key = "audit.train"
    folder_suffix = "-audit"

    def applies(self, recipe: Recipe) -> bool:
        return recipe.audit is not None

    def proposal(self, table: Table, goal: Goal) -> dict[str, Any]:
        return suggested_audit(table)

    def validate(self, context: Context) -> None:
        raise WorkbenchError("An audit has no model to train. `workbench audit` scores it.")

    def scored_rows(self, context: Context, asked: "RowsAsked") -> "ScoredRows":
        from workbench.tasks.audit.rows import audited_rows

        return audited_rows(context, asked.model, asked.with_domain)

    def checks(self) -> Sequence["Check"]:
        from workbench.tasks.audit.checks.catalog import AUDIT_CHECKS

        return AUDIT_CHECKS

    def inspections(self, recipe: Recipe, project: Project | None, run: Run | None) -> Wanted:
        if recipe.goal.target and recipe.audit and recipe.audit.predictions:
            return [(PREDICTION_CHECKS, {"version": audit_id(recipe)})]
        return []

    def inspect(self, context: Context, run: Run | None = None) -> Inspection:
        from workbench.tasks.audit.rows import audited

        audited(context)  # or an audit with no predictions would pass as clean
        return super().inspect(context, run)

    def outcome(self, context: Context, dismiss: Sequence[str] = ()) -> "AuditOutcome":
        """All of `workbench audit`."""
        from workbench.tasks.audit.outcome import AuditOutcome
        from workbench.tasks.audit.rows import audited

        summary = audited(context).summary
        inspection, recipe = self.check(context, dismiss=dismiss)
        context = replace(context.with_recipe(recipe), scored_rows=self.scored_rows)
        return AuditOutcome(context, summary, inspection)

    def report(self, context: Context) -> "Page":
        return self.outcome(context).page()


@analysis("audit-checks", "Checking the predictions", ("goal.available", "goal.threshold"))
def PREDICTION_CHECKS(context: Context, *, version: str) -> Inspection:
    from workbench.tasks.audit.checks.catalog import inspect_audit

    return inspect_audit(context)
