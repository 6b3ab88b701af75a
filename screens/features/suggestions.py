"""Steps that the data asks for, each with what it would gain, and accepted with a key."""

from rich.text import Text
from textual.containers import Vertical
from textual.widget import Widget

from screens.actions import action
from screens.features.ablations import MARKS, AblationDialog, change_text
from screens.features.base import FeaturesView
from screens.features.steps import StepsView
from screens.style import QUIET, line, press, styled
from screens.widgets.cells import Cell, Column
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from screens.widgets.split import Split
from workbench.base.errors import WorkbenchError
from workbench.base.step_catalog import steps_from
from workbench.base.text import count
from workbench.features.ablation import ADDITION_ABLATION, MODELS, Ablation
from workbench.features.suggest import SUGGESTIONS, Suggestion

NOTHING = "No curve or pair adds to a linear model, and no column needs cleaning."


class SuggestionsView(FeaturesView):
    TITLE = "Suggestions"
    COVERS = ("Pairs, curves", "interactions, non-linear effects")
    HELP = """What might help, with the change in your metric when a linear model and trees are
    cross-validated with it: ▲ helps, ▼ hurts, ? within the noise, = no change. Each is tested
    alone, while this view is open. No step is needed: every model gets the preparation that suits
    it, and trees often find these patterns unaided.

    Curves and pairs (interactions) are found by screening what a linear model gets wrong on these
    same training rows, so their gain is a little flattered. Their plot is the mean target along one
    column. In a pair there is a line for each part of the other, and lines that are not parallel
    are the interaction. The other suggestions come from the look of a column."""

    def build(self) -> list[Widget]:
        self.rows = Rows(classes="fit")
        self.detail, self.plot = Prose(), Plot()
        self.items: list[Suggestion] = []
        return [Split(self.rows, Vertical(self.detail, self.plot, classes="ruled"))]

    def show(self) -> None:
        self.items = []
        found, taken = self.newest(SUGGESTIONS), set(self.store.recipe.steps)
        is_fresh = not self.aside
        self.aside = self.aside or found.note
        self.items = [each for each in found.items if not taken.issuperset(steps_from(each.steps))]
        columns = [Column("Suggestion")]
        rows: list[list[Cell]] = [[each.label] for each in self.items]
        if self.store.task.has_target:
            self.heading = f"What would help: change in {self.problem.metric.label}"
            self.aside = f"▲ helps, ? unclear. {self.aside}"
            columns += [Column(model, True) for model in MODELS]
            for row, item in zip(rows, self.items, strict=True):
                row += self._gains(item, may_start=is_fresh)
        self.rows.show(columns, rows, [each.label for each in self.items], "Nothing to suggest.")
        if self.rows.index is None:
            onwards = press("n", "for Models, which need no steps.")
            self.detail.show(NOTHING, "", onwards, press("a", "to add a step of your own."))
            self.plot.show(None)
            return
        steps = (f"{step.title} ({step.summary()})" for step in steps_from(self.item.steps))
        self.detail.show(self.item.reason, styled("; ".join(steps), QUIET) if self.wide else None)
        self.plot.show(self.item.figure)

    def _gains(self, item: Suggestion, may_start: bool) -> list[Text]:
        """One test runs at a time, and none beside a job that the user asked for."""
        slot = self.store.slot(ADDITION_ABLATION, steps=item.steps, first=item.first)
        if slot.value:
            return gains(slot.value)
        jobs = [job.request for job in self.store.jobs.values()]
        is_busy = any(not job.automatic or job.title == ADDITION_ABLATION.title for job in jobs)
        if may_start and not (slot.error or is_busy or self.shell.dialogs):
            self.store.start_automatic(ADDITION_ABLATION, steps=item.steps, first=item.first)
        self.workspace.awaited = slot.job or self.workspace.awaited
        return [styled("✗" if slot.error else "…", QUIET)] * len(MODELS)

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

    @action("", "add this curve or pair to the steps", when="terms", owner="pairs")
    def add_term(self) -> None:
        self.accept()

    @action("t", "show this suggestion's test in full", footer="test", when="items")
    def test(self) -> None:
        item = self.item
        arguments = {"steps": item.steps, "first": item.first}
        self.shell.open(
            AblationDialog(f"{item.label}?", self.store, ADDITION_ABLATION, **arguments)
        )

    @action("A", "accept every curve and pair", footer="all terms", when="terms")
    def accept_terms(self) -> None:
        steps = [step for each in self.terms for step in each.steps]
        self.add_steps(steps, f"Add {count(len(self.terms), 'term')}")

    @action("a", "add a step", footer="add", owner="steps")
    def add(self) -> None:
        self.shell.afterwards.append(self.workspace.go_to(StepsView).add)


def gains(ablation: Ablation) -> list[Text]:
    outcomes = ablation.variants[-1].outcomes
    changes = [change_text(each).partition(" ")[0] for each in outcomes]
    return [line(text, " ", MARKS[o.verdict]) for text, o in zip(changes, outcomes, strict=True)]
