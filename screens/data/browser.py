"""The rows themselves, sorted and filtered."""

import io
from dataclasses import replace
from functools import partial
from typing import Any

from textual.widget import Widget

from screens.actions import action
from screens.data.focus import focus_of
from screens.data.frequencies import FrequenciesDialog
from screens.data.grid import Grid
from screens.data.pair_dialog import PairDialog
from screens.data.reshape import Reshaping
from screens.data.shown import unfiltered
from screens.data.working import Working
from screens.dialogs.ask import Ask, parse_number
from screens.dialogs.choose import Choose, Option, column_options
from screens.dialogs.dialog import Message
from screens.dialogs.files import SaveAs
from screens.style import ACCENT, QUIET, line, verbatim
from screens.widgets.prose import Prose
from workbench.base.errors import WorkbenchError
from workbench.base.text import count
from workbench.data.browse import Query, row_order, same_as, shown_cell, titled
from workbench.deploy.destination import Destination
from workbench.deploy.table_file import as_written, save_table, table_file
from workbench.deploy.writer import write_csv
from workbench.features.completion import complete_expression
from workbench.features.preview import ColumnNote
from workbench.sources.reshape_sql import Key, Summary

COMPLETED_LEVELS = 200
MOST_COPIED = 50_000  # cells; terminals drop a longer text for the clipboard
TRIAL_ROWS = 1000  # enough to refuse a wrong condition while its dialog is still open


class RowsView(Reshaping):
    TITLE = "Rows"
    HELP = """Every row, as the queries and the steps that learn nothing leave it. The number on the
    left counts the rows before any step, and · is a missing value.

    Sorting and filtering change only what Data shows. A condition is written as in a step, such as
    Age >= 18 and City != 'Oslo', with odd names in backticks. To train on the matching rows only,
    add the condition as a step.

    Grouping, pivoting, renaming and the like each add a query to the recipe, and u takes it back.
    They work on the rows that you see."""
    DEFAULT_CSS = "RowsView Prose { max-height: 2; }"

    def build(self) -> list[Widget]:
        self.grid = Grid()
        self.filters = Prose()
        return [self.grid, self.filters]

    @property
    def asked(self) -> Query:
        return focus_of(self.store).asked

    def show(self) -> None:
        whole = unfiltered(self)
        self.say_scope(whole)
        table, grid, asked = whole.table, self.grid, self.asked
        frame = table.frame
        order = self.derive(row_order, frame, asked) if asked != Query() else None
        titles = {name: titled(name, table) for name, each in table.formats.items() if each.unit}
        if asked.sort:
            titles[asked.sort] = ("↓" if asked.descending else "↑") + titled(asked.sort, table)
        grid.show(frame, order, titles, by_index=True)
        if self.wanted in frame:
            grid.column, self.wanted = list(frame).index(self.wanted), None
        rows = len(grid.order)
        self.heading = f"{rows:,} of {len(frame):,} rows" if self.narrowed else count(rows, "row")
        row = grid.row + 1 if rows else 0
        self.aside = f"row {row:,}, column {grid.column + 1:,} of {frame.shape[1]:,}"
        said = (("where ", asked.where), ("holding ", asked.search))
        parts = [line((word, QUIET), verbatim(text, ACCENT), " ") for word, text in said if text]
        self.filters.show(line(*parts) if parts else None)

    @property
    def narrowed(self) -> bool:
        return bool(self.asked.where or self.asked.search)

    @property
    def rearranged(self) -> bool:
        return self.asked != Query()

    def _ask_for(self, **changes: Any) -> None:
        asked = replace(self.asked, **changes)
        row_order(self.grid.frame.head(TRIAL_ROWS), Query(where=asked.where))
        focus_of(self.store).asked, self.grid.row = asked, 0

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
            for name, each in unfiltered(self).table.formats.items()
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
        self._narrow_to(self.grid.column_name, self.cell())

    def _narrow_to(self, name: str, value: Any) -> None:
        where, condition = self.asked.where, same_as(name, value)
        before = f"({where})" if " or " in where else where
        self._ask_for(where=f"{before} and {condition}" if where else condition)

    @action("escape", "show every row, in the file's order", footer="clear", when="rearranged")
    def clear(self) -> None:
        focus_of(self.store).asked, self.grid.row = Query(), 0

    @action("enter", "show this row whole", footer="whole row")
    def open_row(self) -> None:
        frame, row = self.grid.frame, self.position()
        cells = [verbatim(line((f"{n}: ", QUIET), shown_cell(frame[n].array[row]))) for n in frame]
        self.shell.open(Message(f"Row {frame.index[row] + 1:,}", *cells))

    @action("c", "go to a column")
    def to_column(self) -> None:
        kinds = unfiltered(self).table.kinds.items()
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
        steps, focus = self.store.recipe.steps, focus_of(self.store)
        if focus.raw and self.store.table.events.shaped:
            raise WorkbenchError("Steps come after the queries. Press r, and filter that table.")
        # The condition is on the columns as they are showing.
        self.store.edit({"steps": [step, *steps] if focus.raw else [*steps, step]}, "filter rows")
        focus.asked, focus.raw = replace(self.asked, where=""), False
        done = "Only these rows are scored."
        if "features" in self.workspace.stages:
            done = "Added as a step in Features."
        self.shell.say(f"{done} u takes it back.")

    @action("F", "count the rows with each value of this column")
    def count_values(self) -> None:
        name = self.grid.column_name
        narrow, group = (
            partial(self._narrow_to, name),
            partial(self.group_by, [Key(name)], [Summary()]),
        )
        self.shell.open(FrequenciesDialog(self, self.showing(), name, narrow, group))

    @action("v", "plot this column with another")
    def plot(self) -> None:
        name, table = self.grid.column_name, unfiltered(self).table

        def accept(other: str) -> None:
            self.shell.open(PairDialog(self, (other, name)))

        self.shell.open(Choose(f"Plot {name} with", column_options(table.kinds), accept, name))

    @action("K", "keep this column in view while scrolling, or stop")
    def keep_in_view(self) -> None:
        name = self.grid.column_name
        self.grid.kept = None if self.grid.kept == name else name
        self.shell.say(f"`{name}` {'stays in view' if self.grid.kept else 'scrolls again'}.")

    @action("y", "copy these rows")
    def copy(self) -> None:
        if len(self.grid.order) * self.grid.frame.shape[1] > MOST_COPIED:
            raise WorkbenchError(f"That is over {MOST_COPIED:,} cells. Filter, or save with w.")
        written = io.StringIO()
        write_csv([as_written(self.showing().frame)], written, "\t", defuse=True)
        self.app.copy_to_clipboard(written.getvalue())
        self.shell.say(f"Copied {count(len(self.grid.order), 'row')} to the clipboard.")

    @action("w", "save these rows as CSV, Parquet or Excel")
    def save(self) -> None:
        table = self.showing()
        rows = ("a sample of " if table.sample else "") + count(len(table.frame), "row")

        def write(out: Destination) -> None:
            def done(notes: list[str]) -> None:
                self.shell.say(" ".join([f"Saved {rows} to {out.path.name}.", *notes]))

            work = partial(save_table, table, out, False)
            self.shell.open(Working(self, f"Saving {out.path.name}", work, done))

        kind = partial(table_file, project=self.store.project, recipe=self.store.recipe)
        title = f"Save {rows} as .csv, .parquet or .xlsx"
        self.shell.open(SaveAs(title, self.file_name("rows.csv"), kind, write))
