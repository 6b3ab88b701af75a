"""What the palette offers beyond the keys at hand: every view, its actions, and the other tasks."""

import re
from functools import partial
from typing import TYPE_CHECKING

from screens.actions import Action, Bound, actions_of
from screens.dialogs.choose import Option
from screens.goal.form import GoalView
from screens.view import View
from workbench.base.errors import WorkbenchError
from workbench.base.task_type import TaskType

if TYPE_CHECKING:
    from screens.workspace import Workspace

AT_THE_CURSOR = re.compile(r"\bthis\b")  # in a label, such as "drop this column"
TASKS = {
    TaskType.FORECASTING: "forecast a time series, with holidays and totals",
    TaskType.UPLIFT: "uplift, or whom a treatment helps",
    TaskType.CLUSTERING: "clustering, to find segments",
}


def elsewhere(workspace: "Workspace") -> list[Option]:
    places, actions = [], []
    for stage in workspace.stages.values():
        go = partial(workspace.go, stage.name)
        for view in stage.offered(workspace.store):
            where = f"{stage.title}: {view.TITLE}"
            places.append(Option(partial(go, view.TITLE), where, "go to"))
            places += [Option(partial(go, t), f"{where}: {t}", "go to") for t in view.COVERS]
            actions += [
                Option(partial(_act_in, workspace, view, each), f"{where}: {each.label}")
                for each in actions_of(view)
                if not isinstance(workspace.view, view) and not each.when
            ]
    tasks = [
        Option(
            partial(_ask_task, workspace, task),
            f"Task: {words}",
            hint=f"It needs the task {task}, which you can choose in Goal.",
        )
        for task, words in TASKS.items()
    ]
    return [*places, *actions, *tasks]


def _act_in(workspace: "Workspace", kind: type[View], action: Action) -> None:
    """An action on what is under the cursor waits for the user to put it somewhere."""
    view, shell = workspace.go_to(kind), workspace.shell

    def act() -> None:
        bound = next((b for b in shell.actions() if b.action.id == action.id), Bound(action, view))
        if bound.action.keys and AT_THE_CURSOR.search(action.label):
            shell.say(f"Move the cursor, then press {bound.action.key_names[0]} to {action.label}.")
        else:
            bound()

    workspace.once_shown = act


def _ask_task(workspace: "Workspace", task: TaskType) -> None:
    goal = workspace.stages["goal"].offered(workspace.store)[0]
    if not issubclass(goal, GoalView):
        raise WorkbenchError(f"For {task}, open a table to learn from with ctrl+o.")
    workspace.once_shown = partial(workspace.go_to(goal).ask_task, task)
