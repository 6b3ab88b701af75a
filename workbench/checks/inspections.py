"""What a round of checks found, and how several are merged."""

from collections.abc import Iterable
from typing import Any, get_args

from workbench.base.findings import SEVERITIES, Finding, Stage
from workbench.base.recipe import Recipe
from workbench.base.values import Result
from workbench.problem.analysis import Analysis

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


# The analyses that run some checks, each with its arguments.
Wanted = list[tuple[Analysis[..., Inspection], dict[str, Any]]]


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
    """Those not dismissed. A bare id dismisses a whole check, but that of `availability` is also
    the key of its question, and to wave a question off must not hide a leak.
    """
    whole = set(recipe.dismissed) - {"availability"}
    return [e for e in findings if e.key not in recipe.dismissed and e.check not in whole]


def unconfirmed(findings: Iterable[Finding]) -> list[str]:
    """The columns that `availability` warns of or asks about."""
    return [name for each in findings if each.check == "availability" for name in each.columns]


def accused(findings: Iterable[Finding]) -> dict[str, Finding]:
    """The columns that are proven or suspected to leak, each with the finding that says so."""
    leaks = [each for each in findings if each.check in ("target-leak", "availability")]
    return {name: each for each in leaks if not each.question for name in each.columns}


def races_a_forest(recipe: Recipe) -> bool:
    return bool({*FORESTS} & {*(recipe.models.names or ()), recipe.models.use})
