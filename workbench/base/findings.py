"""What a check found, and the recipe edit that fixes it."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from workbench.base.chart import Figure
from workbench.base.recipe import Recipe
from workbench.base.text import count, score
from workbench.base.values import Result

Severity = Literal["info", "warning", "error"]
SEVERITIES: tuple[Severity, ...] = ("info", "warning", "error")
Stage = Literal["goal", "data", "features", "models", "evaluate", "deploy"]


class Effect(Result):
    """The score that `model` gets before a fix and after it.

    `share` is the change as a share of the model's gain over the baseline; above zero is better.
    """

    model: str
    metric: str  # its label
    before: float
    after: float
    share: float

    def __str__(self) -> str:
        return f"{self.metric} {score(self.before)} → {score(self.after)} for {self.model}"


class Fix(Result):
    """A recipe edit as data: dotted keys to set, and steps to put first or last."""

    label: str
    changes: dict[str, Any] = {}
    first_steps: list[dict[str, Any]] = []
    last_steps: list[dict[str, Any]] = []
    effect: Effect | None = None

    def apply(self, recipe: Recipe) -> Recipe:
        changed = recipe.edit(self.changes)
        return changed.edit({"steps": [*self.first_steps, *changed.steps, *self.last_steps]})


class Finding(Result):
    """One pitfall in this table or model: `message` has the numbers, `why` the consequence."""

    check: str
    severity: Severity
    stage: Stage
    columns: list[str]
    message: str
    why: str
    evidence: dict[str, float] = {}
    figure: Figure | None = Field(None, repr=False)
    fix: Fix | None = None
    alternative: Fix | None = None
    question: bool = False  # for the user to answer; it accuses nothing

    def __str__(self) -> str:
        return f"{'question' if self.question else self.severity} [{self.check}] {self.message}"

    @property
    def key(self) -> str:
        """What a dismissal remembers: it outlives changes in the numbers."""
        return self.check if self.question else ":".join([self.check, *sorted(self.columns)])

    @property
    def stake(self) -> float:
        """The size of its fix's effect, either way; 0 if not measured."""
        return abs(self.fix.effect.share) if self.fix and self.fix.effect else 0.0


def at_least(severity: Severity, findings: Sequence[Finding]) -> list[Finding]:
    """Those that are this grave, or graver."""
    return [each for each in findings if each.severity in SEVERITIES[SEVERITIES.index(severity) :]]


def tally(findings: Sequence[Finding], checks: int, dismissed: int = 0) -> str:
    """`24 checks: 1 error, 2 notes.`"""
    parts = [
        count(found, severity.replace("info", "note"))
        for severity in reversed(SEVERITIES)
        if (found := sum(each.severity == severity and not each.question for each in findings))
    ]
    parts += ["1 question" for each in findings if each.question]
    if dismissed:
        parts.append(f"{dismissed} dismissed")
    return f"{count(checks, 'check')}: {', '.join(parts) or 'nothing found'}."
