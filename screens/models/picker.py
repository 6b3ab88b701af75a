"""The choices that shape a race: which models, with which weights, and for how long."""

from pathlib import Path

from screens.dialogs.ask import Ask, parse_number
from screens.dialogs.choose import ChooseMany, Option
from workbench.base.errors import WorkbenchError
from workbench.base.project import anchored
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


def ask_weights(store: Store) -> Ask:
    def accept(typed: str) -> None:
        recipe = anchored(store.recipe.edit({"models.pretrained": typed or None}), Path.cwd())
        place = Path(recipe.models.pretrained or "")
        if place.is_absolute() and not place.is_dir():
            raise WorkbenchError(f"There is no folder {place}.")
        store.edit({"models.pretrained": recipe.models.pretrained}, "choose the weights")

    note = "A folder, a name on the Hugging Face Hub such as owner/name, or off. Empty means the "
    note += "makers' own, which the first race downloads."
    return Ask("Pretrained weights", accept, store.recipe.models.pretrained or "", note)
