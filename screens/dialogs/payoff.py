"""Saying what each outcome of acting on a prediction is worth."""

from functools import partial

from screens.actions import action
from screens.dialogs.ask import Ask, parse_number
from screens.dialogs.dialog import Dialog
from screens.widgets.form import Field, Form
from screens.widgets.prose import Prose
from workbench.base.errors import WorkbenchError, nearest
from workbench.base.recipe import Payoff
from workbench.base.text import number
from workbench.store import Store

EXAMPLE = (
    "If acting costs 10 and a success brings 200, enter 190 for the first and -10 for the second."
)
HINTS = {
    "tp": "The gain from a success, less the cost of acting.",
    "fp": "The cost of acting for nothing, as a negative number.",
    "fn": "What a miss costs, unless you counted that as the gain from acting.",
    "tn": "Usually 0.",
}


class PayoffDialog(Dialog):
    """Each answer is an edit of its own, so the money behind the dialog follows."""

    def __init__(self, store: Store, classes: list[str]) -> None:
        super().__init__("What is each outcome worth?")
        negative, positive = (label[:24] for label in classes)
        self.store, self.form = store, Form()
        self.widgets = [Prose(EXAMPLE, ""), self.form]
        self.labels = {
            "tp": f"TP: act, actual {positive}",
            "fp": f"FP: act, actual {negative}",
            "fn": f"FN: leave, actual {positive}",
            "tn": f"TN: leave, actual {negative}",
        }

    @property
    def numbers(self) -> list[str]:
        kinds, target = self.store.table.kinds, self.store.recipe.goal.target
        return [name for name, kind in kinds.items() if kind == "numeric" and name != target]

    def show(self) -> None:
        payoff, fields = self.store.recipe.goal.payoff or Payoff(), []
        for key, label in self.labels.items():
            worth = getattr(payoff, key)
            ask, reset = partial(self._ask, key, worth), partial(self._put, key, "0")
            written, aside = (worth, "column") if isinstance(worth, str) else (number(worth, 6), "")
            fields.append(Field(label, written, ask, HINTS[key], aside, reset))
        self.form.show(fields)

    def _ask(self, key: str, worth: float | str) -> None:
        def complete(typed: str) -> list[str]:
            return [name for name in self.numbers if name.lower().startswith(typed.lower())]

        def accept(typed: str) -> None:
            self._put(key, typed)
            self.form.rows.move(1)

        typed = worth if isinstance(worth, str) else f"{worth:.10g}"
        note = f"A number, or the name of a column with each row's own. {HINTS[key]}"
        self.shell.open(Ask(self.labels[key], accept, typed, note, complete))

    def _put(self, key: str, typed: str) -> None:
        try:
            worth = typed if typed in self.numbers else float(parse_number(typed or "0"))
        except WorkbenchError:
            hint = nearest(typed, self.numbers)
            raise WorkbenchError(f"`{typed}` is no number or column of numbers. {hint}") from None
        payoff = (self.store.recipe.goal.payoff or Payoff()).model_copy(update={key: worth})
        if payoff == Payoff():
            self.clear()
        else:
            self.store.edit({"goal.payoff": payoff.model_dump()}, "change the payoff")

    @action("escape", "close, keeping these amounts", footer="done")
    def back(self) -> None:
        super().back()

    @action("x", "remove the payoff", footer="remove payoff")
    def clear(self) -> None:
        if self.store.recipe.goal.metric == "profit":
            raise WorkbenchError("The metric is profit, which needs a payoff. Change it in Goal.")
        self.store.edit({"goal.payoff": None}, "remove the payoff")
