"""Editing one row and watching its prediction."""

from typing import Any

import pandas as pd
from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.deploy.saved import SavedModelView
from screens.dialogs.ask import Ask, parse_number
from screens.dialogs.choose import Choose, Option
from screens.style import ACCENT, OF_THE_MODEL, QUIET, STRONG, WARNING, line, styled
from screens.widgets.cells import Cell
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from screens.widgets.split import Split
from workbench.base.errors import WorkbenchError
from workbench.base.text import number, percent
from workbench.deploy.card import with_decisions
from workbench.deploy.whatif import (
    RowPrediction,
    WhatIf,
    load_for_what_if,
    nudged,
    read_cell,
    what_if,
)
from workbench.sources.formats import cell_text


class WhatIfView(SavedModelView):
    TITLE = "What if"
    HELP = """One row of the table, through the saved model. Change its cells and the prediction
    follows. The plot shows the prediction as the column under the cursor alone varies, with x at
    its present value.

    This shows what the model does, not what would happen in the world: columns that move together
    are changed one at a time here. The saved model has trained on this row. Nothing is kept."""

    DEFAULT_CSS = "WhatIfView Rows { height: 2fr; } WhatIfView Plot { height: 3fr; }"

    def build(self) -> list[Widget]:
        self.answer = Prose()
        self.rows = Rows()
        self.plot = Plot(classes="ruled")
        self.row = 0
        self.changes: dict[str, Any] = {}
        self._loaded: Any = None
        return [self.answer, Split(self.rows, self.plot), Prose(OF_THE_MODEL)]

    def show(self) -> None:
        card, frame = self.card, self.store.table.frame
        recipe = with_decisions(card.recorded_recipe(), self.store.recipe)
        recipe = recipe.edit({"data.path": self.store.recipe.data.path})
        try:
            self._loaded = self.derive(
                load_for_what_if, self.store.project, recipe, card.stamp, frame
            )
        except Waiting:
            raise Waiting("Loading the model…") from None
        self.row = min(self.row, len(frame) - 1)
        self.changes = {name: cell for name, cell in self.changes.items() if name in card.columns}
        original = self._loaded.rows.iloc[[self.row]].to_dict("records")[0]
        cells: list[list[Cell]] = [
            [
                name,
                styled(_written(self.changes[name]), ACCENT),
                styled(f"was {_written(original[name])}", QUIET),
            ]
            if name in self.changes
            else [name, _written(original[name]), ""]
            for name in card.columns
        ]
        self.rows.show(["", "", ""], cells, card.columns)
        self.heading, self.aside = f"What if: row {self.row + 1:,}", "← → change"
        moved = self.derive(what_if, self._loaded, self.row, dict(self.changes), self.rows.key)
        self.answer.show(self.caution(), *_answer(moved))
        self.plot.show(moved.figure, "Free text has no range to draw.")

    @property
    def column(self) -> str | None:
        return str(self.rows.key) if self.has_model and self.rows.key is not None else None

    @property
    def cell(self) -> Any:
        return self.changes.get(str(self.column), self._loaded.rows[self.column].iloc[self.row])

    def _put(self, cell: Any) -> None:
        name = str(self.column)
        self.changes[name] = None if pd.isna(cell) else cell
        if cell_text(cell) == cell_text(self._loaded.rows[name].iloc[self.row]):
            del self.changes[name]

    @action("right l", "the next value", when="column")
    def more(self) -> None:
        self._put(nudged(self.card, str(self.column), self.cell, 1))

    @action("left h", "the previous value", when="column")
    def less(self) -> None:
        self._put(nudged(self.card, str(self.column), self.cell, -1))

    @action("enter", "set this cell", footer="set", when="column")
    def edit(self) -> None:
        card, name = self.card, str(self.column)
        if levels := card.domain.levels.get(name):
            self.shell.open(Choose(name, [*levels, Option(None, "(empty)")], self._put, self.cell))
            return

        def accept(typed: str) -> None:
            self._put(read_cell(typed, name, card.formats[name]))

        self.shell.open(
            Ask(name, accept, cell_text(self.cell), "Leave it empty for a missing value.")
        )

    @action("x backspace", "put every cell back", footer="put back", when="changes")
    def reset(self) -> None:
        self.changes = {}

    @action("r", "start from another row", footer="row", when="column")
    def choose_row(self) -> None:
        rows = len(self.store.table.frame)

        def accept(typed: str) -> None:
            if (row := parse_number(typed)) not in range(1, rows + 1):
                raise WorkbenchError(f"The rows go from 1 to {rows:,}.")
            self.row, self.changes = int(row) - 1, {}

        self.shell.open(Ask("Row", accept, str((self.row + 1) % rows + 1), f"From 1 to {rows:,}."))


def _written(cell: Any) -> str:
    return cell_text(cell) or "(empty)"


def _answer(moved: WhatIf) -> list[Text]:
    def change(before: str, after: str) -> Text:
        return line(("" if before == after else f"{before} → ", QUIET), (after, STRONG))

    def value(prediction: RowPrediction) -> str:
        return percent(prediction.value or 0) if prediction.label else number(prediction.value)

    before, after = moved.before, moved.after
    if after.interval:
        reach = "  90%: {} to {}".format(*map(number, after.interval))
        first = line(change(value(before), value(after)), (reach, QUIET))
    else:
        first = change(str(before.label), str(after.label))
    if after.label and after.value is not None:
        first = line(first, (f"  {moved.measure} ", QUIET), change(value(before), value(after)))
    flag = line(("Out of domain: ", WARNING), moved.outside)
    return [first, flag if moved.outside else styled("Within the training data.", QUIET)]
