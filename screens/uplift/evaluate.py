"""What an uplift model is worth on the holdout: its policy, its Qini curve, and for whom."""

from collections.abc import Sequence

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.dialogs.choose import Choose, Option
from screens.style import GOOD, QUIET, WARNING, line, press, styled
from screens.view import View
from screens.widgets.cells import Bar, Cell, Column
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError
from workbench.base.text import count, percent
from workbench.base.uncertainty import Estimate
from workbench.evaluate import holdout_ledger
from workbench.tasks.uplift.evaluation import EFFECTS, Effects, Targeting
from workbench.tasks.uplift.value import Part, written_like


class EffectsView(View):
    @property
    def model(self) -> str:
        return self.run.chosen(self.store.recipe)

    @property
    def is_hidden(self) -> bool:
        """Whether there is a holdout that this model has not been scored on."""
        run = self.store.run
        if not (run and run.best and run.holdout_rows):
            return False
        return not holdout_ledger.is_revealed(
            self.store.project, run, run.chosen(self.store.recipe)
        )

    @property
    def effects(self) -> Effects:
        return self.need(EFFECTS, run=self.run.id, model=self.model, holdout=not self.is_hidden)

    @property
    def targeting(self) -> Targeting:
        if self.run and self.is_hidden:
            raise Waiting(
                "This needs rows that did not choose the model.\nPress h for the holdout."
            )
        if (found := self.effects).targeting is None:
            raise Waiting(found.why_not)
        self.aside = count(found.targeting.rows, "holdout row")
        return found.targeting

    @property
    def caution(self) -> Text | None:
        if not self.store.is_fresh(self.run):
            return line(("Stale.", WARNING), " Race again under Models.")
        if not self.is_hidden and (scored := holdout_ledger.models_scored(self.store.project)) > 1:
            return styled(f"{scored} models have been scored on the holdout.", WARNING)
        return None

    @action("h", "value the policy on the holdout", footer="holdout", when="is_hidden")
    def reveal(self) -> None:
        run, model = self.run, self.model

        def answer(is_wanted: bool) -> None:
            if is_wanted:
                holdout_ledger.record(self.store.project, run, model)

        options = [Option(True, f"Value the policy of {model} on it"), Option(False, "Not yet")]
        note = "Choose the model first: the holdout is fair to one, and undo cannot hide it again."
        self.shell.open(Choose("Reveal the holdout?", options, answer, note=note))


class ValueView(EffectsView):
    TITLE = "Policy"
    HELP = """The policy gives each row the arm whose predicted effect, less its cost, is best, or
    else the control. A value is the mean outcome under a rule, with the cost counted against it,
    and the gain is over treating no one. ± reaches the farther end of the 95% interval.

    All are doubly robust estimates on the holdout, which had no part in training or choosing the
    model. The policy and the best rule for everyone are compared row by row, which is sharper than
    their two intervals suggest. Set the cost under Goal."""

    def build(self) -> list[Widget]:
        self.verdict, self.rows = Prose(), Rows(classes="ruled")
        self.averages = Prose(classes="ruled")
        return [self.verdict, self.rows, self.averages]

    def show(self) -> None:
        found = self.effects
        self.heading, self.rows.display = f"The policy of {self.model}", bool(found.targeting)
        self.averages.show(*found.average_lines, styled(found.terms, QUIET))
        if (targeting := found.targeting) is None:
            self.aside = ""
            asked = found.why_not or press("h", "to value the policy on the holdout.")
            self.verdict.show(self.caution, self.run.notes[-1], "", asked, "")
            return
        self.aside = count(targeting.rows, "holdout row")
        self.verdict.show(
            self.caution, styled(targeting.verdict, GOOD if targeting.lead.low > 0 else "")
        )
        written = written_like([rule.gain for rule in targeting.rules])
        columns = [Column("Treat"), Column("Share", True, percent, optional=True)]
        columns += [Column(title, True, written) for title in ("Value", "±", "Gain", "±")]
        rows = [
            [rule.name, rule.treated, *_cells(rule.value), *_cells(rule.gain)]
            for rule in targeting.rules
        ]
        self.rows.show(columns, rows)


class QiniView(EffectsView):
    TITLE = "Qini curve"
    HELP = """Treat the rows in the order of their predicted gain, each with its best arm. The curve
    is how much the mean outcome of all rows has then improved, before any cost. A random order
    gives the straight line, and the area between them is what the order is worth."""

    def build(self) -> list[Widget]:
        self.area, self.plot = Prose(), Plot()
        return [self.area, self.plot]

    def show(self) -> None:
        found = self.targeting
        self.heading = f"Qini curve of {self.model}"
        self.area.show(self.caution, found.area)
        self.plot.show(found.curve)


class DecilesView(EffectsView):
    TITLE = "Deciles"
    HELP = """The holdout in tenths, the greatest gain first. Predicted is the model's mean
    effect there, and Measured the doubly robust one, with ± to the farther end of its 95% interval.
    In a good model the two fall together. Rows with equal predictions stay in one part."""

    def build(self) -> list[Widget]:
        self.note, self.rows = Prose(), Rows()
        return [self.note, self.rows]

    def show(self) -> None:
        self.note.show(self.caution)
        _show_parts(self.rows, "Decile", self.targeting.deciles)
        self.heading = f"Effects by decile of {self.model}"


class ByColumnView(EffectsView):
    TITLE = "For whom"
    HELP = """The columns that the predicted effect varies most with, and the effect at their
    levels: as the model predicts it, and as measured on the holdout. ± reaches the farther end of
    the 95% interval. A column that marks whom the treatment helps need not be the reason."""

    def build(self) -> list[Widget]:
        self.note, self.rows, self.turns = Prose(), Rows(), 0
        return [self.note, self.rows]

    def show(self) -> None:
        if not (parts := self.targeting.by_column):
            raise Waiting(f"{self.model} gives every row the same effect.")
        arms = list(dict.fromkeys(part.arm for part in parts))
        arm = arms[self.turns % len(arms)]
        self.heading = f"The effect of {arm}"
        self.note.show(self.caution)
        _show_parts(self.rows, "Rows with", [part for part in parts if part.arm == arm])

    @action("a", "show the next arm", footer="next arm")
    def next_arm(self) -> None:
        if self.is_hidden:
            raise WorkbenchError("Press h for the holdout first.")
        self.turns += 1


def _cells(found: Estimate) -> list[Cell]:
    return [found.value, found.margin if found.has_interval else None]


def _show_parts(rows: Rows, title: str, parts: Sequence[Part]) -> None:
    written, effects = written_like([p.measured for p in parts]), [p.measured.value for p in parts]
    columns = [Column(title), Column("Count", True, optional=True)]
    columns += [Column(each, True, written) for each in ("Predicted", "Measured", "±")]
    ends = max(0, *effects), min(0, *effects)
    cells: list[list[Cell]] = [
        [each.name, each.rows, each.predicted, *_cells(each.measured), Bar(effect, *ends)]
        for each, effect in zip(parts, effects, strict=True)
    ]
    rows.show([*columns, Column(optional=True)], cells)
