"""What a new project shows while the other stages, and scikit-learn with them, are imported."""

from typing import get_args

from screens.goal.form import GoalView
from screens.goal.stage import GOAL
from screens.stages import Stage, TaskScreens
from workbench.base import findings
from workbench.store import Store


def _only_goal(goal: Stage) -> TaskScreens:
    later = [Stage(name, []) for name in get_args(findings.Stage) if name != "goal"]
    return TaskScreens([goal, *later])


FIRST_SCREENS = {
    "prediction": _only_goal(GOAL),
    "segments": _only_goal(Stage("goal", [GoalView])),
}


def opens_early(store: Store, lesson: str | None) -> bool:
    return store.is_new and not lesson and store.task.name in FIRST_SCREENS
