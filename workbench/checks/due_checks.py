"""Which checks are due on a table, a run and its holdout, as analyses.

The first screen asks for them, so the checks themselves are imported when they run.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from zlib import crc32

from workbench.base import plugins
from workbench.base.findings import Finding
from workbench.base.project import Project
from workbench.base.recipe import Recipe
from workbench.checks.inspections import Inspection, Wanted, merged, races_a_forest, standing
from workbench.evaluate import holdout_ledger as ledger
from workbench.models.run import Run
from workbench.problem.analysis import PROBLEM, analysis
from workbench.problem.context import Context

DECISIONS = ("goal.latency_ms", "goal.threshold", "goal.payoff")


def inspections_for(recipe: Recipe, project: Project | None, run: Run | None) -> Wanted:
    """A `version` only names the result. It follows what can change outside the recipe."""
    test = Path(recipe.data.test or "")
    version = [test.stat().st_mtime_ns] if test.is_file() else []
    version += [crc32(each.value.encode()) for each in plugins.declared("checks")]
    wanted: Wanted = [(TABLE_CHECKS, {"version": version})]
    if project and run and run.done:
        progress = [len(run.done), run.rows_used, ledger.models_scored(project)]
        wanted.append((RUN_CHECKS, {"run": run.id, "version": [*version, *progress]}))
        if run.holdout_rows and ledger.is_revealed(project, run, run.chosen(recipe)):
            wanted.append((HOLDOUT_CHECKS, {"run": run.id, "version": [*version, len(run.done)]}))
    return wanted


def inspect(
    context: Context,
    run: Run | None = None,
    due: Callable[[Recipe, Project | None, Run | None], Wanted] = inspections_for,
) -> Inspection:
    """The checks on rows, unless a task says which are `due`.

    Results saved in the project are reused, except where a check could not run.
    """
    found = []
    for each, arguments in due(context.recipe, context.project, run):
        saved = context.saved(each, **arguments)
        if saved and saved.failed:
            found.append(each.compute(context, **arguments))
        else:
            found.append(context.result(each, **arguments))
    return merged(found)


def all_findings(context: Context, run: Run | None = None) -> list[Finding]:
    """What has not been dismissed, gravest first."""
    return standing(inspect(context, run).findings, context.recipe)


def _table_needs(recipe: Recipe) -> tuple[str, ...]:
    needs = (*PROBLEM, "goal.available", "data.test")
    return (*needs, "models") if races_a_forest(recipe) else needs


@analysis("checks", "Checking the table", _table_needs)
def TABLE_CHECKS(context: Context, *, version: Sequence[int] = ()) -> Inspection:
    from workbench.checks.runner import inspect_table

    return inspect_table(context)


@analysis("run-checks", "Checking the model", ("data.test", *DECISIONS, "models"))
def RUN_CHECKS(context: Context, *, run: str, version: Sequence[int] = ()) -> Inspection:
    from workbench.checks.runner import inspect_run

    return inspect_run(context, run)


@analysis("holdout-checks", "Checking the holdout", (*DECISIONS, "models"))
def HOLDOUT_CHECKS(context: Context, *, run: str, version: Sequence[int] = ()) -> Inspection:
    from workbench.checks.runner import inspect_holdout

    return inspect_holdout(context, run)
