"""What the checks compute, and the analyses that run them. Light to import."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

from workbench.evaluation import ledger
from workbench.findings import SEVERITIES, Finding, Stage
from workbench.jobs.analysis import PROBLEM, Analysis
from workbench.models.run import Run
from workbench.project import Project
from workbench.recipe import Recipe
from workbench.values import Result


class Inspection(Result):
    """`checked` lists the checks that ran. Each of those that `failed` has a finding to say so."""

    findings: list[Finding] = []
    checked: list[str] = []
    failed: list[str] = []


TABLE_CHECKS = Analysis(
    "checks",
    "Checking the table",
    Inspection,
    "workbench.checks.inspect:inspect_table",
    (*PROBLEM, "data.test"),
)
RUN_CHECKS = Analysis(
    "run-checks",
    "Checking the model",
    Inspection,
    "workbench.checks.inspect:inspect_run",
    ("data.test", "goal.latency_ms", "models"),
)


def inspections_for(
    recipe: Recipe, project: Project | None, run: Run | None
) -> list[tuple[Analysis[Inspection], dict[str, Any]]]:
    """The analyses to ask for. Their `version` follows what can change outside the recipe."""
    test = Path(recipe.data.test or "")
    version = [test.stat().st_mtime_ns] if test.is_file() else []
    wanted: list[tuple[Analysis[Inspection], dict[str, Any]]] = [
        (TABLE_CHECKS, {"version": version})
    ]
    if project and run and run.done and run.task != "clustering":
        progress = [len(run.done), run.rows_used, ledger.models_scored(project)]
        wanted.append((RUN_CHECKS, {"run": run.id, "version": [*version, *progress]}))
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


def _order(finding: Finding) -> tuple[int, int, str]:
    """Whatever order the checks finish in, so that a list of them holds still."""
    return -SEVERITIES.index(finding.severity), get_args(Stage).index(finding.stage), finding.check


def standing(findings: Iterable[Finding], recipe: Recipe) -> list[Finding]:
    """Those not dismissed, either by their key or by their check's id as a whole."""
    return [each for each in findings if not {each.key, each.check} & set(recipe.dismissed)]
