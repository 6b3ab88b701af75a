"""The six stages, and an audit's four. A package has its `VIEWS`, and may say if it is `done`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import get_args

from screens import audit, forecast
from screens.view import View
from workbench.base import findings
from workbench.store import Store


@dataclass(frozen=True)
class Stage:
    name: str
    views: Sequence[type[View]]
    done: Callable[[Store], bool]  # a stage gets its tick once this holds and it has been visited
    label: str = ""

    @property
    def title(self) -> str:
        return self.label or self.name.capitalize()

    def listed(self, store: Store) -> list[type[View]]:
        return [view for view in self.views if view.applies(store)] or [self.views[0]]


def _stage(name: str) -> Stage:
    package = import_module(f"screens.{name}")
    return Stage(name, package.VIEWS, getattr(package, "done", lambda store: True))


STAGES = {name: _stage(name) for name in get_args(findings.Stage)}
FORECAST_STAGES = {
    name: replace(stage, views=forecast.VIEWS.get(name, stage.views))
    for name, stage in STAGES.items()
}
AUDIT_STAGES = {
    "goal": Stage("goal", audit.GOAL_VIEWS, audit.is_read),
    "data": STAGES["data"],
    "evaluate": Stage("evaluate", audit.EVALUATE_VIEWS, audit.is_read),
    "deploy": Stage("deploy", [audit.ReportView], audit.is_read, "Report"),
}
