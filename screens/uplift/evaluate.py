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
from screens.widgets.pages import Figure, Pages, Pane
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError
from workbench.base.text import count, percent
from workbench.base.uncertainty import Estimate
from workbench.evaluate import holdout_ledger
from workbench.store import Store
from workbench.tasks.uplift.evaluation import EFFECTS, Effects, Targeting
from workbench.tasks.uplift.value import Part, written_like


class EffectsView(View):
    @property
    def model(self) -> str:
        return self.run.chosen(self.store.recipe)

    @property
    def is_hidden(self) -> bool:
        return _is_hidden(self.store)

    @property
    def targeting(self) -> Targeting:
        if self.run and self.is_hidden:
            raise Waiting(
                "This needs rows that did not choose the model.\nPress r for the holdout."
            )
        if (found := effects_in(self)).targeting is None:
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

    @action("r h", "value the policy on the holdout", footer="holdout", when="is_hidden")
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
    their two intervals suggest. Set the cost under Goal. The plot is the Qini curve."""

    def build(self) -> list[Widget]:
        self.verdict, self.averages = Prose(), Prose()
        self.rows, self.plot = Rows(cursor=False, classes="fit ruled"), Plot()
        return [self.verdict, self.rows, self.averages, self.plot]

    def show(self) -> None:
        found = effects_in(self)
        self.heading, self.rows.display = f"The policy of {self.model}", bool(found.targeting)
        self.averages.show(*found.average_lines, styled(found.terms, QUIET))
        self.plot.show(found.targeting.curve if found.targeting else None)
        if (targeting := found.targeting) is None:
            self.aside = ""
            asked = found.why_not or press("r", "to value the policy on the holdout.")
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


class TargetingView(EffectsView):
    TITLE = "For whom"
    COVERS = ("Deciles", "Qini curve")
    HELP = """Whom the treatment helps: the effect as the model predicts it, and as measured on the
    holdout by doubly robust scores. ± reaches the farther end of the 95% interval.

    Columns has the levels of those that the predicted effect varies most with. A column that marks
    whom the treatment helps need not be the reason. Deciles has the holdout in tenths, the greatest
    gain first; in a good model the two effects fall together.

    For the Qini curve, treat the rows in the order of their predicted gain, each with its best arm.
    It is how much the mean outcome of all rows has then improved, before any cost. A random order
    gives the straight line, and the area between them is what the order is worth."""

    @classmethod
    def is_listed(cls, store: Store) -> bool:
        return bool(store.run and store.run.holdout_rows) and not _is_hidden(store)

    def build(self) -> list[Widget]:
        self.note, self.levels, self.deciles, self.qini = Prose(), Rows(), Rows(), Figure()
        self.arm, self.turns = Prose(), 0
        columns, deciles = Pane(self.arm, self.levels), Pane(self.deciles)
        self.pages = Pages({"Columns": columns, "Deciles": deciles, "Qini curve": self.qini})
        return [self.note, self.pages]

    def turn_to(self, topic: str) -> None:
        self.pages.current = topic

    def show(self) -> None:
        found = self.targeting
        titles = self.pages.show(*([] if found.by_column else ["Columns"]))
        self.heading = line(titles or "Effects", f" of {self.model}")
        self.note.show(self.caution)
        if arms := list(dict.fromkeys(part.arm for part in found.by_column)):
            arm = arms[self.turns % len(arms)]
            self.arm.show(f"The effect of `{arm}`")
            _show_parts(self.levels, "Rows with", [p for p in found.by_column if p.arm == arm])
        _show_parts(self.deciles, "Decile", found.deciles)
        self.qini.note.show(found.area)
        self.qini.plot.show(found.curve)

    @action("v t", "next: columns, deciles, Qini curve", footer="more")
    def turn(self) -> None:
        self.pages.turn()

    @action("a", "show the next arm", footer="next arm", owner="by_column")
    def next_arm(self) -> None:
        if self.is_hidden:
            raise WorkbenchError("Press r for the holdout first.")
        self.turns += 1


def effects_in(view: View) -> Effects:
    """Of the chosen model, and on the holdout once that is revealed."""
    run, store = view.run, view.store
    model = run.chosen(store.recipe)
    return view.need(EFFECTS, run=run.id, model=model, holdout=not _is_hidden(store))


def _is_hidden(store: Store) -> bool:
    """Whether there is a holdout that the chosen model has not been scored on."""
    run = store.run
    if not (run and run.best and run.holdout_rows):
        return False
    return not holdout_ledger.is_revealed(store.project, run, run.chosen(store.recipe))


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
