"""What a check found, and the recipe edit that fixes it."""

from typing import Any, Literal

from workbench.base.chart import Figure
from workbench.base.recipe import Recipe
from workbench.base.values import Result

Severity = Literal["info", "warning", "error"]
SEVERITIES: tuple[Severity, ...] = ("info", "warning", "error")
Stage = Literal["goal", "data", "features", "models", "evaluate", "deploy"]


class Fix(Result):
    """A recipe edit as data: dotted keys to set, and steps to put first or last."""

    label: str
    changes: dict[str, Any] = {}
    first_steps: list[dict[str, Any]] = []
    last_steps: list[dict[str, Any]] = []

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
    figure: Figure | None = None
    fix: Fix | None = None
    alternative: Fix | None = None

    @property
    def key(self) -> str:
        """What a dismissal remembers: it outlives changes in the numbers."""
        return ":".join([self.check, *sorted(self.columns)])
