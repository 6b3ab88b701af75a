"""The two choices that shape a race: which models, and for how long."""

from screens.dialogs.ask import Ask, parse_number
from screens.dialogs.choose import ChooseMany, Option
from workbench.base.task_type import TaskType
from workbench.store import Store

BUDGET_HINT = "Seconds for the whole race. A model that cannot finish in time is stopped."


def pick_models(store: Store, task: TaskType) -> ChooseMany:
    default = Option(None, "default portfolio", hint="A varied set, sized to the table and budget.")
    lines = store.task.models(task)
    options = [Option(name, name, hint=line) for name, line in lines.items() if name != "baseline"]

    def accept(names: list[str | None]) -> None:
        store.edit({"models.names": None if None in names else names}, "choose the models")

    note = "Space marks a model. A baseline always runs, and a blend of two or more."
    return ChooseMany("Models", [default, *options], accept, store.recipe.models.names or (), note)


def ask_budget(store: Store) -> Ask:
    def accept(typed: str) -> None:
        seconds = parse_number(typed.removesuffix("s")) if typed else None
        store.edit({"models.budget": seconds}, "set the budget")

    return Ask("Budget", accept, f"{store.recipe.models.budget:g}", BUDGET_HINT)
