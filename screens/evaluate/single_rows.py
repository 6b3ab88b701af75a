"""The rows that the model gets most wrong, and why a row got its prediction."""

import math

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.dialogs.ask import Ask, parse_number
from screens.evaluate.base import ModelView, aligned
from screens.style import QUIET, STRONG, WARNING, fitted, line, styled
from screens.widgets.cells import Bar, Cell, Column
from screens.widgets.lines import Drawn
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from screens.widgets.split import Split
from workbench.base.errors import WorkbenchError, listed
from workbench.base.text import count, number, percent
from workbench.evaluate.row_explanation import WHY
from workbench.evaluate.worst_rows import WORST, Worst

CELL_WIDTH = 28  # a column's name and its value


class WorstView(ModelView):
    TITLE = "Worst rows"
    HELP = """The rows with the largest errors, out of fold. Row 1 is the first row of data. For
    classes, P(actual) is the probability that the model gave to the actual class.

    Read a few: they are often typing mistakes or wrong labels, or share something that no column
    records. An x marks a row beyond the training range. Enter explains a row's prediction."""

    def build(self) -> list[Widget]:
        self.summary, self.rows = Prose(), Rows()
        self.cells: list[tuple[str, str]] = []
        self.detail = Drawn(self._draw_cells, "ruled")
        self.rows.as_text = self._whole_rows  # type: ignore[method-assign]
        return [self.summary, Split(self.rows, self.detail)]

    def _table(self, worst: Worst) -> tuple[list[Column], list[list[Cell]]]:
        numbers, ranks = not self.subject.classes, self.limited_to == "ranks"
        share = Column("Misranked" if ranks else "P(actual)", True, percent)
        columns = [
            Column("Row", True),
            Column("Actual", numbers),
            Column("Score" if ranks else "Predicted", numbers or ranks),
            Column("Error", True) if numbers else share,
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
        self.cells = list(zip(worst.columns, cells, strict=False))
        lines = min(1 + math.ceil(len(worst.columns) / 2), 0.4 * self.size.height)
        self.detail.styles.height = "1fr" if self.wide else int(lines)
        self.detail.redraw()

    def _draw_cells(self, width: int, height: int) -> list[Text]:
        across = max(width // CELL_WIDTH, 1)
        room, fitting = width // across - 1, across * height
        texts = [
            line((fitted(styled(name), room // 2), QUIET), " ", cell) for name, cell in self.cells
        ]
        if len(texts) > fitting > 0:
            texts[fitting - 1 :] = [styled(f"{len(texts) - fitting + 1:,} more columns", QUIET)]
        lines = [texts[start : start + across] for start in range(0, len(texts), across)]
        return [Text(" ").join(fitted(each, room) for each in some) for some in lines]

    @action("enter", "explain this row's prediction", footer="why", when="has_run")
    def explain(self) -> None:
        misses = self.of_model(WORST).misses
        self.workspace.go_to(WhyView).row = misses[self.rows.index or 0].row


def _outside(columns: list[str]) -> str:
    return f"x {listed(columns, most=2).replace('`', '')}" if columns else ""


class WhyView(ModelView):
    TITLE = "Why this row"
    HELP = """The base value is the mean prediction for typical rows. A column's contribution is how
    far its value moves the prediction up or down from there. Together they add up to the prediction
    for this row, by a model that never saw it.

    The contributions are Shapley (SHAP) values, estimated by turning typical rows into this one a
    column at a time, so small ones are rough. They describe the model, not the world. A blend is
    explained with its final weights. The race scored this row with weights from the other folds,
    and "(this fold's weights)" is what that changed."""

    def build(self) -> list[Widget]:
        self.summary, self.rows = Prose(), Rows()
        self.row: int | None = None
        return [self.summary, self.rows]

    def fill(self) -> None:
        row = self.row or self.of_model(WORST).misses[0].row
        self.aside = ""
        try:
            why = self.of_model(WHY, row=row)
        except WorkbenchError as error:
            reason = str(error).replace("Press R to try again.", "Press Enter for another row.")
            raise WorkbenchError(reason) from None
        self.heading = f"Why row {row:,}: {self.model}"
        self.aside = "SHAP, in percentage points" if why.label else "SHAP values"
        written = percent if why.label else number
        what = f"P({why.label})" if why.label else "Predicted"
        actual = why.actual if isinstance(why.actual, str) else number(why.actual)
        self.summary.show(
            line(
                (f"{what} {written(why.predicted)}", STRONG),
                f". Base value: {written(why.usual)}. Actual: {actual}.",
            )
        )
        values = [each.value * (100 if why.label else 1) for each in why.contributions]
        high, low = max([0, *values]), min([0, *values])
        columns = [Column("Column"), Column("Value"), Column()]
        columns.append(Column("Contribution", True, aligned(high - low, "+")))
        rows: list[list[Cell]] = [
            [each.column, each.cell, Bar(value, high, low), value]
            for each, value in zip(why.contributions, values, strict=True)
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
