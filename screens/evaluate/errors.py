"""Where the model fails: in which slices, on which rows, and why."""

import math
from typing import TYPE_CHECKING

from rich.text import Text

from screens.actions import action
from screens.dialogs.ask import Ask, parse_number
from screens.evaluate.base import ModelView
from screens.style import QUIET, STRONG, WARNING, line, styled
from screens.widgets.cells import Bar, Cell, Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.errors import WorkbenchError, listed
from workbench.evaluation.explanations import WHY
from workbench.evaluation.metrics import METRICS
from workbench.evaluation.results import SLICES, WORST, Slice, Slices, Worst
from workbench.text import count, number, percent, score

if TYPE_CHECKING:
    from screens.workspace import Workspace


class SlicesView(ModelView):
    TITLE = "Weak slices"
    HELP = """A good score overall can hide a group of rows on which the model does badly. Every
    level and every fifth of each column is tried, and the weakest are narrowed by a second column.

    Error is the slice's mean loss as a multiple of that of the other rows. Among many slices some
    look weak by luck; those marked ? could be. Errors are also larger where the target is large or
    the classes are evenly mixed, which need not be the model's fault. A gap between actual and
    predicted is."""

    def __init__(self, workspace: "Workspace") -> None:
        super().__init__(workspace)
        self.summary, self.rows, self.detail = Prose(), Rows(), Prose(classes="ruled")
        self.widgets = [self.summary, self.rows, self.detail]

    def fill(self) -> None:
        found = self.of_model(SLICES)
        self.aside = self.out_of_fold(found.rows)
        sure, label = sum(each.sure for each in found.slices), METRICS[found.metric].label
        overall = f"  All rows: {label} {score(found.score)}"
        tally = f"{sure or 'None'} of {count(found.tried, 'slice')} clearly weak."
        self.summary.show(line((tally, STRONG), (overall, QUIET)))
        columns = [
            Column("Slice"),
            Column("Rows", True),
            Column("Error", True, lambda ratio: f"{number(ratio, 2)}×"),
            Column(),
            Column(label, True, score, optional=True),
        ]
        rows: list[list[Cell]] = [
            [each.rule, each.rows, each.ratio, "?" * (not each.sure), each.score]
            for each in found.slices
        ]
        self.rows.show(columns, rows, empty="No slice with enough rows does worse than the rest.")
        self.detail.display = self.rows.index is not None
        if self.rows.index is not None:
            self.detail.show(*self._about(found, found.slices[self.rows.index]))

    def _about(self, found: Slices, weak: Slice) -> list[str | Text | None]:
        luck = "" if weak.sure else ", perhaps by luck"
        worse = f"Its {found.loss} is {number(weak.ratio, 2)} times that of the rest{luck}."
        means = None
        if not math.isnan(weak.actual):
            classes = self.run.classes
            what, written = (f"Share of {classes[1]}", percent) if classes else ("Mean", number)
            means = f"{what}: actual {written(weak.actual)}, predicted {written(weak.predicted)}."
        return [styled(weak.rule, STRONG), worse, means]


class WorstView(ModelView):
    TITLE = "Worst rows"
    HELP = """The rows with the largest errors, out of fold. Row 1 is the first row of data. For
    classes, Chance is what the model gave to the actual class.

    Read a few: they are often typing mistakes or wrong labels, or share something that no column
    records. An x marks a row beyond the training range. Enter explains a row's prediction."""

    def __init__(self, workspace: "Workspace") -> None:
        super().__init__(workspace)
        self.summary, self.rows, self.detail = Prose(), Rows(), Prose(classes="ruled")
        self.detail.styles.height = "35%"
        self.widgets = [self.summary, self.rows, self.detail]
        self.rows.as_text = self._whole_rows  # type: ignore[method-assign]

    def _table(self, worst: Worst) -> tuple[list[Column], list[list[Cell]]]:
        numbers = not self.run.classes
        columns = [
            Column("Row", True),
            *(Column(title, numbers) for title in ("Actual", "Predicted")),
            Column("Error", True) if numbers else Column("Chance", True, percent),
            Column("Out of range"),
        ]
        return columns, [
            [m.row, m.actual, m.predicted, m.error, styled(_outside(m.outside), WARNING)]
            for m in worst.misses
        ]

    def _whole_rows(self, separator: str) -> str:
        """Copied or saved, each row brings its cells along."""
        worst, whole = self.of_model(WORST), Rows()
        columns, rows = self._table(worst)
        pairs = zip(rows, worst.misses, strict=True)
        whole.filter = self.rows.filter
        whole.show([*columns, *worst.columns], [[*row, *miss.cells] for row, miss in pairs])
        return whole.as_text(separator)

    def fill(self) -> None:
        worst = self.of_model(WORST)
        self.aside = self.out_of_fold(worst.rows)
        shown = len(worst.misses)
        self.summary.show(
            f"The worst {count(shown, 'row')} ({percent(shown / worst.rows)}) carry "
            f"{percent(worst.share)} of the error."
        )
        self.rows.show(*self._table(worst), [miss.row for miss in worst.misses])
        cells = [] if self.rows.index is None else worst.misses[self.rows.index].cells
        pairs = zip(worst.columns, cells, strict=False)
        self.detail.show(Text("  ").join(line((f"{name} ", QUIET), cell) for name, cell in pairs))

    @action("enter", "explain this row's prediction", footer="why")
    def explain(self) -> None:
        misses = self.of_model(WORST).misses
        self.workspace.go_to(WhyView).row = misses[self.rows.index or 0].row


def _outside(columns: list[str]) -> str:
    return f"x {listed(columns, most=2).replace('`', '')}" if columns else ""


class WhyView(ModelView):
    TITLE = "Why this row"
    HELP = """Start from the usual prediction. Each of the row's cells pushes it up or down, and
    together they arrive at the prediction for this row, by a model that never saw it.

    The pushes are Shapley values, estimated by turning typical rows into this one a column at a
    time, so small ones are rough. They describe the model, not the world. It opens on the worst
    row; Enter asks for any other."""

    def __init__(self, workspace: "Workspace") -> None:
        super().__init__(workspace)
        self.summary, self.rows = Prose(), Rows()
        self.widgets = [self.summary, self.rows]
        self.row: int | None = None

    def fill(self) -> None:
        row = self.row or self.of_model(WORST).misses[0].row
        self.aside = ""
        try:
            why = self.of_model(WHY, row=row)
        except WorkbenchError as error:
            reason = str(error).replace("Press R to try again.", "Press Enter for another row.")
            raise WorkbenchError(reason) from None
        self.heading = f"Why row {row:,}: {self.model}"
        self.aside = "pushes in points of chance" if why.label else ""
        written = percent if why.label else number
        what = f"Chance of {why.label}" if why.label else "Predicted"
        actual = why.actual if isinstance(why.actual, str) else number(why.actual)
        self.summary.show(
            line(
                (f"{what} {written(why.predicted)}", STRONG),
                f", from a usual {written(why.usual)}. Actual: {actual}.",
            )
        )
        values = [push.value * (100 if why.label else 1) for push in why.pushes]
        high, low = max([0, *values]), min([0, *values])
        decimals = max(0, min(2 - math.floor(math.log10(high - low or 1)), 8))
        columns = ["Column", "Cell", "", Column("Push", True, f"{{:+z,.{decimals}f}}".format)]
        rows: list[list[Cell]] = [
            [push.column, push.cell, Bar(value, high, low), value]
            for push, value in zip(why.pushes, values, strict=True)
        ]
        self.rows.show(columns, rows)

    @action("enter", "explain another row", footer="another row")
    def choose_row(self) -> None:
        rows = len(self.store.table.frame)

        def accept(typed: str) -> None:
            row = parse_number(typed)
            if not (isinstance(row, int) and 1 <= row <= rows):
                raise WorkbenchError(f"The table has rows 1 to {rows:,}.")
            self.row = row

        self.shell.open(Ask("Which row?", accept, note=f"From 1 to {rows:,}, as in Data."))

    @action("escape", "back to the worst rows", footer="worst rows")
    def to_worst(self) -> None:
        self.workspace.go_to(WorstView)
