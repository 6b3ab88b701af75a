"""The six stages, and an audit's four. A package has its `VIEWS`, and may say if it is `done`.

Only Goal is needed for the first screen, so the others are imported when they are asked for.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pkgutil import resolve_name
from typing import get_args

from screens.view import View
from workbench.base import findings
from workbench.store import Store


@dataclass(frozen=True)
class Stage:
    """`listing` names its views, and `ticked_by` the package that says when it is done."""

    name: str
    listing: str
    ticked_by: str
    label: str = ""

    @property
    def title(self) -> str:
        return self.label or self.name.capitalize()

    @cached_property
    def views(self) -> Sequence[type[View]]:
        return list(resolve_name(f"screens.{self.listing}"))

    def done(self, store: Store) -> bool:
        """A stage gets its tick once this holds and it has been visited."""
        done = getattr(import_module(f"screens.{self.ticked_by}"), "done", None)
        return done is None or bool(done(store))

    def listed(self, store: Store) -> list[type[View]]:
        return [view for view in self.views if view.applies(store)] or [self.views[0]]


STAGES = {name: Stage(name, f"{name}:VIEWS", name) for name in get_args(findings.Stage)}
FORECAST_STAGES = {
    name: stage if name == "data" else Stage(name, f"forecast:{name.upper()}_VIEWS", name)
    for name, stage in STAGES.items()
}
AUDIT_STAGES = {
    "goal": Stage("goal", "audit:GOAL_VIEWS", "audit"),
    "data": STAGES["data"],
    "evaluate": Stage("evaluate", "audit:EVALUATE_VIEWS", "audit"),
    "deploy": Stage("deploy", "audit:REPORT_VIEWS", "audit", "Report"),
}


def import_everything() -> None:
    """On one thread, since libraries that two threads import at once can be left half made."""
    import_module("workbench.estimators.steps.population")
    import_module("screens.findings.listing")
    for stages in (STAGES, FORECAST_STAGES, AUDIT_STAGES):
        for stage in stages.values():
            stage.views  # noqa: B018
