"""What the checks compute, and the analyses that run them. Light to import."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, get_args
from zlib import crc32

from workbench.base import plugins
from workbench.base.findings import SEVERITIES, Finding, Stage
from workbench.base.project import Project
from workbench.base.recipe import Recipe
from workbench.base.values import Result
from workbench.evaluate import ledger
from workbench.models.run import PANEL_NEEDS, Run
from workbench.problem.analysis import PROBLEM, Analysis, analysis
from workbench.problem.context import Context
from workbench.tasks.audit.roles import audit_id

FORESTS = ("random_forest", "extra_trees", "tree")
LEAKS = (
    "target-leak",
    "availability",
    "group-leak",
    "time-order",
    "duplicate-rows",
    "related-time",
)


class Inspection(Result):
    """`checked` lists the checks that ran. Each of those that `failed` has a finding to say so."""

    findings: list[Finding] = []
    checked: list[str] = []
    failed: list[str] = []


def inspections_for(
    recipe: Recipe, project: Project | None, run: Run | None
) -> list[tuple[Analysis[..., Inspection], dict[str, Any]]]:
    """The analyses to ask for. Their `version` follows what can change outside the recipe."""
    if recipe.audit:
        ready = recipe.goal.target and recipe.audit.predictions
        return [(AUDIT_CHECKS, {"version": audit_id(recipe)})] if ready else []
    if recipe.goal.forecasts:
        asked: list[dict[str, Any]] = [{}]
        if project and run and run.done and run.task.looks_ahead:
            asked.append({"run": run.id, "version": [ledger.models_scored(project)]})
        return list(zip((SERIES_CHECKS, BACKTEST_CHECKS), asked, strict=False))
    test = Path(recipe.data.test or "")
    version = [test.stat().st_mtime_ns] if test.is_file() else []
    version += [crc32(each.value.encode()) for each in plugins.declared("checks")]
    wanted: list[tuple[Analysis[..., Inspection], dict[str, Any]]] = [
        (TABLE_CHECKS, {"version": version})
    ]
    if project and run and run.done and run.task.supervised:
        progress = [len(run.done), run.rows_used, ledger.models_scored(project)]
        wanted.append((RUN_CHECKS, {"run": run.id, "version": [*version, *progress]}))
        if run.holdout_rows and ledger.is_revealed(project, run, run.chosen(recipe)):
            wanted.append((HOLDOUT_CHECKS, {"run": run.id, "version": [*version, len(run.done)]}))
    return wanted


def merged(inspections: Iterable[Inspection]) -> Inspection:
    """The gravest findings first. A check that ran again is known by its last result."""
    whole = Inspection()
    for each in inspections:
        findings = [old for old in whole.findings if old.check not in each.checked] + each.findings
        whole = Inspection(
            findings=sorted(findings, key=_order),
            checked=list(dict.fromkeys([*whole.checked, *each.checked])),
            failed=[*(old for old in whole.failed if old not in each.checked), *each.failed],
        )
    return whole


def _order(finding: Finding) -> tuple[Any, ...]:
    """By severity, then possible leaks, then by what the fix would change. It is the same whatever
    order the checks finish in.
    """
    leak, stage = finding.check in LEAKS, get_args(Stage).index(finding.stage)
    return -SEVERITIES.index(finding.severity), not leak, -finding.stake, stage, finding.check


def standing(findings: Iterable[Finding], recipe: Recipe) -> list[Finding]:
    """Those not dismissed, either by their key or by their check's id as a whole."""
    return [each for each in findings if not {each.key, each.check} & set(recipe.dismissed)]


def races_a_forest(recipe: Recipe) -> bool:
    return bool({*FORESTS} & {*(recipe.models.names or ()), recipe.models.use})


def _table_needs(recipe: Recipe) -> tuple[str, ...]:
    return (*PROBLEM, "goal.available", "data.test", *["models"] * races_a_forest(recipe))


@analysis("checks", "Checking the table", _table_needs)
def TABLE_CHECKS(context: Context, *, version: Sequence[int] = ()) -> Inspection:
    from workbench.checks.inspect import inspect_table

    return inspect_table(context, version)


_DECISIONS = ("goal.latency_ms", "goal.threshold", "goal.payoff")


@analysis("run-checks", "Checking the model", ("data.test", *_DECISIONS, "models"))
def RUN_CHECKS(context: Context, *, run: str, version: Sequence[int] = ()) -> Inspection:
    from workbench.checks.inspect import inspect_run

    return inspect_run(context, run, version)


@analysis("holdout-checks", "Checking the holdout", (*_DECISIONS, "models"))
def HOLDOUT_CHECKS(context: Context, *, run: str, version: Sequence[int] = ()) -> Inspection:
    from workbench.checks.inspect import inspect_holdout

    return inspect_holdout(context, run)


@analysis("audit-checks", "Checking the predictions", ("goal.available", "goal.threshold"))
def AUDIT_CHECKS(context: Context, *, version: str) -> Inspection:
    from workbench.tasks.audit.checks.catalog import inspect_audit

    return inspect_audit(context)


@analysis("series-checks", "Checking the series", (*PROBLEM, *PANEL_NEEDS))
def SERIES_CHECKS(context: Context) -> Inspection:
    from workbench.tasks.forecast.checks import inspect_forecast

    return inspect_forecast(context, None)


@analysis("backtest-checks", "Checking the backtests", ("models",))
def BACKTEST_CHECKS(context: Context, *, run: str, version: Sequence[int] = ()) -> Inspection:
    from workbench.tasks.forecast.checks import inspect_forecast

    return inspect_forecast(context, run)
