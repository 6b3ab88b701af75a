"""Equations for the target, from the shortest to the closest."""

from textual.widget import Widget

from screens.actions import action
from screens.style import ACCENT, QUIET, STRONG, line, styled, verbatim
from screens.view import View
from screens.widgets.cells import Column
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError
from workbench.base.task_type import TaskType
from workbench.models.formula.equations import EQUATIONS, Equation, Equations
from workbench.store import Store
from workbench.tasks.catalog import RACE


class FormulaView(View):
    TITLE = "Formula"
    HELP = """Equations for the target in the columns' own units, each closer and longer than the
    last. Size counts the columns, numbers and operations to read. ● marks the one beyond which more
    size no longer pays.

    They are fitted on one fold's training rows, and R² is on that fold's other rows; the holdout
    takes no part. An equation that fits is not proof of a cause.

    Racing one searches again in every fold, up to its size, so the numbers can differ a little."""
    WATCHES = (*View.WATCHES, "jobs")
    DEFAULT_CSS = "FormulaView Prose { max-height: 55%; }"

    def build(self) -> list[Widget]:
        self.rows, self.plot, self.detail = Rows(), Plot(), Prose(classes="ruled")
        self.plot.display = False
        self._chosen: Equation | None = None
        return [self.rows, self.plot, self.detail]

    @classmethod
    def applies(cls, store: Store) -> bool:
        goal = store.recipe.goal
        is_number = store.table.kinds.get(goal.target or "") == "numeric"
        return goal.task is TaskType.REGRESSION or (goal.task is None and is_number)

    @classmethod
    def is_listed(cls, store: Store) -> bool:
        return "formula" in (store.recipe.models.names or ())

    @property
    def found(self) -> Equations | None:
        slot = self.store.slot(EQUATIONS)
        return slot.value or slot.partial

    def show(self) -> None:
        if (found := self.found) is None:
            found = self.need(EQUATIONS)
        searching = self.store.slot(EQUATIONS).value is None
        self.heading = f"Formulas for {found.target}"
        self.aside = "still searching…" if searching else f"R² on {found.scored_rows:,} unseen rows"
        self.rows.show(
            [Column("Size", True), Column("R²", True, "{:.4f}".format), "Formula"],
            [
                (
                    each.size,
                    each.r2,
                    line(("● " if each is found.chosen else "", ACCENT), each.text),
                )
                for each in found.equations
            ],
            [each.size for each in found.equations],
        )
        if found.chosen != self._chosen:
            self._chosen = found.chosen
            self.rows.select(found.chosen.size)
        at = found.choice if self.rows.index is None else self.rows.index
        self.plot.show(found.chart(at))
        self.detail.show(
            line((f"{found.target} = ", STRONG), verbatim(found.equations[at].text)),
            *(styled(note, QUIET) for note in found.notes),
        )

    def _equation(self) -> Equation:
        if (found := self.found) is None:
            raise WorkbenchError("There is no formula yet.")
        if self.rows.index is None:
            raise WorkbenchError("Put the cursor on a formula.")
        return found.equations[self.rows.index]

    @action("enter", "race a formula of up to this size, and use it", footer="race it")
    def race_it(self) -> None:
        names = dict.fromkeys([*(self.store.recipe.models.names or ["linear"]), "formula"])
        changes = {"models.names": list(names), "models.use": "formula"}
        size = {"models.params.formula.size": self._equation().size}
        self.store.edit(changes | size, "use a formula")
        self.store.start(RACE)
        self.workspace.go("models", "Race")
        self.shell.say(f"Racing {', '.join(names)}. u brings back your choice of models.")

    @action("c", "copy this formula, as SymPy reads it", footer="copy")
    def copy_formula(self) -> None:
        self.app.copy_to_clipboard(self._equation().formula)
        self.shell.say("Copied the formula to the clipboard.")

    @action("t", "show or hide the plot of error against size", footer="plot")
    def toggle_plot(self) -> None:
        self.plot.display = not self.plot.display
