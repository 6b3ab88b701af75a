"""The parts of the table where the model does worst."""

import math

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.evaluate.base import ModelView, last_subject
from screens.style import ACCENT, QUIET, STRONG, line
from screens.widgets.cells import Bar, Cell, Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.metrics import METRICS
from workbench.base.text import count, number, percent, score
from workbench.evaluate.slices import SLICES, Slice, Slices
from workbench.tasks.audit.rows import AuditSummary


class SlicesView(ModelView):
    TITLE = "Weak slices"
    HELP = """A good score overall can hide a group of rows on which the model does badly. Every
    level and every fifth of each column is tried, and the weakest are narrowed by a second column.

    Error is the slice's mean loss as a multiple of that of the other rows. Among many slices some
    look weak by luck; those marked ? could be. Errors are also larger where the target is large or
    the classes are evenly mixed, which need not be the model's fault.

    Press t for the slices where predictions run too high or too low on average,
    which is the model's fault."""

    def build(self) -> list[Widget]:
        self.summary, self.rows, self.detail = Prose(), Rows(), Prose(classes="ruled")
        self.by_bias = False
        return [self.summary, self.rows, self.detail]

    @property
    def one_number(self) -> bool:
        """Whether a prediction can be too high or too low."""
        known = last_subject(self.store)
        if isinstance(known, AuditSummary):
            model = known.model(known.chosen(self.store.recipe))
            return len(known.classes) <= 2 and model.limited_to != "ranks"
        return known is not None and len(known.classes) <= 2

    def fill(self) -> None:
        by_bias = self.by_bias and self.one_number
        found = self.of_model(SLICES, by_bias=True) if by_bias else self.of_model(SLICES)
        self.aside = self.out_of_fold(found.rows)
        sure, label = sum(each.sure for each in found.slices), METRICS[found.metric].label
        tally = f"{sure or 'None'} of {count(found.tried, 'slice')} clearly "
        overall = "" if by_bias else f" All rows: {label} {score(found.score)}"
        self.summary.show(
            line((tally + ("biased." if by_bias else "weak."), STRONG), (overall, QUIET))
        )
        if by_bias:
            self.heading = f"Biased slices: {self.model}"
            written = percent if self.subject.classes else number
            figures = [Column(title, True, written) for title in ("Actual", "Predicted")]
        else:
            figures = [Column("Error", True, "{:,.1f}×".format), Column(label, True, score, True)]
        sizes = [abs(each.bias) if by_bias else each.ratio - 1 for each in found.slices]
        rows: list[list[Cell]] = [
            [
                line(("" if each.sure else "? ", QUIET), each.rule),
                each.rows,
                *((each.actual, each.predicted) if by_bias else (each.ratio, each.score)),
                Bar(size, max(sizes), style=ACCENT if each.sure else QUIET),
            ]
            for each, size in zip(found.slices, sizes, strict=True)
        ]
        empty = "No slice with enough rows does worse than the rest."
        columns = [Column("Rows", True, optional=True), *figures, Column(optional=True)]
        self.rows.show(["Slice", *columns], rows, empty=empty)
        self.detail.display = self.rows.index is not None
        if self.rows.index is not None:
            self.detail.show(*self._about(found, found.slices[self.rows.index]))

    @action("t", "switch between error size and bias", footer="size or bias", when="one_number")
    def turn(self) -> None:
        self.by_bias = not self.by_bias
        self.rows.first_row()

    def _about(self, found: Slices, weak: Slice) -> list[str | Text | None]:
        worse = f"Its {found.loss} is {number(weak.ratio, 2)} times that of the rest."
        means = None
        if not math.isnan(weak.actual):
            classes = self.subject.classes
            what, written = (f"Share of {classes[1]}", percent) if classes else ("Mean", number)
            means = f"{what}: actual {written(weak.actual)}, predicted {written(weak.predicted)}."
        luck = "" if weak.sure else "  could be luck"
        rows = f"{count(weak.rows, 'row')}. "
        return [line((weak.rule, STRONG), (luck, QUIET)), rows + worse, means]
