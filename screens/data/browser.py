"""The rows themselves, sorted and filtered."""

from dataclasses import replace
from functools import partial
from typing import Any

from textual.widget import Widget

from screens.actions import action
from screens.data.grid import Grid
from screens.dialogs.ask import Ask, parse_number
from screens.dialogs.choose import Choose, Option
from screens.dialogs.dialog import Message
from screens.style import ACCENT, QUIET, line
from screens.view import View
from screens.widgets.prose import Prose
from workbench.base.errors import WorkbenchError
from workbench.base.text import count
from workbench.data.browse import Query, row_order, same_as, shown_cell
from workbench.features.completion import complete_expression
from workbench.features.preview import ColumnNote

COMPLETED_LEVELS = 200
TRIAL_ROWS = 1000  # enough to refuse a wrong condition while its dialog is still open


class RowsView(View):
    TITLE = "Rows"
    HELP = """Every row as it was read, before any step. The number on the left counts the file's
    rows of data, and · is a missing value.

    Sorting and filtering change only what you see here. A condition is written as in a step, such
    as Age >= 18 and City != 'Oslo', with odd names in backticks. To train on the matching rows
    only, add the condition as a step."""
    DEFAULT_CSS = "RowsView Prose { max-height: 2; }"

    def build(self) -> list[Widget]:
        self.grid = Grid()
        self.filters = Prose()
        self.asked = Query()
        return [self.grid, self.filters]

    def show(self) -> None:
        frame, grid = self.store.table.frame, self.grid
        if self.asked.sort not in frame:
            self.asked = replace(self.asked, sort=None)
        asked = self.asked
        try:
            row_order(frame.head(0), Query(where=asked.where))
        except WorkbenchError:  # the table was read again, and the condition no longer suits it
            asked = self.asked = replace(asked, where="")
        order = self.derive(row_order, frame, asked) if asked != Query() else None
        grid.show(
            frame, order, {asked.sort: "↓" if asked.descending else "↑"} if asked.sort else {}
        )
        rows = len(grid.order)
        self.heading = f"{rows:,} of {len(frame):,} rows" if self.narrowed else count(rows, "row")
        row = grid.row + 1 if rows else 0
        self.aside = f"row {row:,}, column {grid.column + 1:,} of {frame.shape[1]:,}"
        said = (("where ", asked.where), ("holding ", asked.search))
        parts = [line((word, QUIET), (text, ACCENT), " ") for word, text in said if text]
        self.filters.show(line(*parts) if parts else None)

    @property
    def narrowed(self) -> bool:
        return bool(self.asked.where or self.asked.search)

    @property
    def rearranged(self) -> bool:
        return self.asked != Query()

    def _ask_for(self, **changes: Any) -> None:
        asked = replace(self.asked, **changes)
        row_order(self.store.table.frame.head(TRIAL_ROWS), Query(where=asked.where))
        self.asked, self.grid.row = asked, 0

    def _source_row(self) -> int:
        if not len(self.grid.order):
            raise WorkbenchError("No row is showing.")
        return int(self.grid.order[self.grid.row])

    @action("s", "sort by this column: up, down, then not at all", footer="sort")
    def sort(self) -> None:
        name = self.grid.column_name
        if self.asked.sort != name:
            self._ask_for(sort=name, descending=False)
        else:
            descending = not self.asked.descending
            self._ask_for(sort=name if descending else None, descending=descending)

    @action("f", "filter by a condition", footer="filter")
    def filter_rows(self) -> None:
        note = "Such as Age >= 18 and City != 'Oslo'. Tab completes a column's name."
        columns = [
            ColumnNote(name=name, kind=each.kind, levels=list(each.levels[:COMPLETED_LEVELS]))
            for name, each in self.store.table.formats.items()
        ]
        complete = partial(complete_expression, columns=columns)

        def accept(where: str) -> None:
            self._ask_for(where=where)

        self.shell.open(Ask("Show rows where", accept, self.asked.where, note, complete))

    @action("/", "show the rows that hold a text or a number", footer="find")
    def search(self) -> None:
        note = "Part of a text or a date, or a whole number, in any column."

        def accept(text: str) -> None:
            self._ask_for(search=text)

        self.shell.open(Ask("Show rows that hold", accept, self.asked.search, note))

    @action("=", "show the rows with this cell's value", footer="same")
    def same(self) -> None:
        name, where = self.grid.column_name, self.asked.where
        condition = same_as(name, self.grid.frame[name].array[self._source_row()])
        before = f"({where})" if " or " in where else where
        self._ask_for(where=f"{before} and {condition}" if where else condition)

    @action("escape", "show every row, in the file's order", footer="clear", when="rearranged")
    def clear(self) -> None:
        self.asked, self.grid.row = Query(), 0

    @action("enter", "show this row whole", footer="whole row")
    def open_row(self) -> None:
        frame, row = self.grid.frame, self._source_row()
        cells = [line((f"{n}: ", QUIET), shown_cell(frame[n].array[row])) for n in frame]
        self.shell.open(Message(f"Row {row + 1:,}", *cells))

    @action("c", "go to a column")
    def to_column(self) -> None:
        kinds = self.store.table.kinds.items()
        options = [Option(at, name, kind) for at, (name, kind) in enumerate(kinds)]

        def go(at: int) -> None:
            self.grid.move(0, at - self.grid.column)

        self.shell.open(Choose("Go to column", options, go, self.grid.column))

    @action("#", "go to a row")
    def to_row(self) -> None:
        def go(typed: str) -> None:
            self.grid.move(int(parse_number(typed)) - 1 - self.grid.row, 0)

        self.shell.open(Ask("Go to row", go, note=f"From 1 to {len(self.grid.order):,}."))

    @action("a", "add the condition as a step, so that models use only these rows")
    def add_step(self) -> None:
        if not self.asked.where:
            raise WorkbenchError("Press f and give a condition first.")
        step = {"op": "filter_rows", "where": self.asked.where}
        self.store.edit({"steps": [step, *self.store.recipe.steps]}, "filter rows")
        done = "Only these rows are scored."
        if "features" in self.workspace.stages:
            done = "Added as the first step in Features."
        self.shell.say(f"{done} u takes it back.")
