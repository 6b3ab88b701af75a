"""What a new project shows while the other stages, and scikit-learn with them, are imported."""

from typing import get_args

from screens.goal.events import EventsView
from screens.goal.form import GoalView
from screens.goal.known import KnownView
from screens.goal.log import LogGoalView
from screens.goal.money import MoneyView
from screens.stages import Stage, TaskScreens
from screens.view import View
from workbench.base import findings
from workbench.store import Store


def _only_goal(*views: type[View]) -> TaskScreens:
    later = [Stage(name, []) for name in get_args(findings.Stage) if name != "goal"]
    return TaskScreens([Stage("goal", views), *later])


FIRST_SCREENS = {
    "prediction": _only_goal(GoalView, LogGoalView, EventsView, KnownView, MoneyView),
    "segments": _only_goal(GoalView),
}


def opens_early(store: Store, lesson: str | None) -> bool:
    return store.is_new and not lesson and store.task.name in FIRST_SCREENS
