"""Steps that the data asks for, each accepted with a key."""

from textual.widget import Widget

from screens.actions import action
from screens.features.ablations import AblationDialog, marks
from screens.features.base import FeaturesView
from screens.style import QUIET, styled
from screens.widgets.cells import Cell, Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError
from workbench.base.step_catalog import steps_from
from workbench.base.text import count
from workbench.features.ablation import ADDITION_ABLATION
from workbench.features.suggest import SUGGESTIONS, Suggestion


class SuggestionsView(FeaturesView):
    TITLE = "Suggestions"
    HELP = """Curves and pairs are found by screening what a linear model gets wrong, and are listed
    only if they then help on rows that it did not train on. Gain is the share of the target's
    variation that the term explains, beyond the terms above it: for a number, the rise in R².

    The others come from the look of a column, and have no gain until you test them with t.
    Trees often find the same patterns unaided."""

    def build(self) -> list[Widget]:
        self.rows = Rows()
        self.detail = Prose(classes="ruled detail")
        self.items: list[Suggestion] = []
        return [self.rows, self.detail]

    def show(self) -> None:
        self.items = []
        found, taken = self.newest(SUGGESTIONS), set(self.store.recipe.steps)
        self.aside = self.aside or found.note
        self.items = [each for each in found.items if not taken.issuperset(steps_from(each.steps))]
        rows: list[list[Cell]] = []
        for each in self.items:
            ablation = self.store.slot(ADDITION_ABLATION, steps=each.steps, first=each.first).value
            rows.append([each.label, each.gain, marks(ablation) if ablation else ""])
        columns = [Column("Suggestion"), Column("Gain", True, "{:.3f}".format), Column("", True)]
        labels = [each.label for each in self.items]
        self.rows.show(columns, rows, labels, "Nothing to suggest. Press n for Models.")
        if self.rows.index is None:
            self.detail.show()
            return
        steps = (f"{step.title} ({step.summary()})" for step in steps_from(self.item.steps))
        self.detail.show(self.item.reason, styled("; ".join(steps), QUIET))

    @property
    def item(self) -> Suggestion:
        if self.rows.index is None or not self.items:
            raise WorkbenchError("There is no suggestion to act on.")
        return self.items[self.rows.index]

    @property
    def terms(self) -> list[Suggestion]:
        return [each for each in self.items if each.gain]

    @action("enter", "accept this suggestion", footer="accept", when="items")
    def accept(self) -> None:
        self.add_steps(self.item.steps, self.item.label, self.item.first)

    @action("t", "test this suggestion: would it help?", footer="test", when="items")
    def test(self) -> None:
        item = self.item
        arguments = {"steps": item.steps, "first": item.first}
        self.shell.open(
            AblationDialog(f"{item.label}?", self.store, ADDITION_ABLATION, **arguments)
        )

    @action("A", "accept every suggestion that has a gain", footer="all gains", when="terms")
    def accept_terms(self) -> None:
        steps = [step for each in self.terms for step in each.steps]
        self.add_steps(steps, f"Add {count(len(self.terms), 'term')}")
