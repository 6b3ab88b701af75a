"""A table of any size with a cell cursor. Only the cells on screen are ever turned into text."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from rich.text import Text

from screens.actions import action
from screens.style import ACCENT, CURSOR, QUIET, STRONG, fitted, line, styled
from screens.widgets.lines import Lines
from workbench.data.browse import shown_cell

GAP = 2
WIDEST = 28
MISSING = "·"


class Grid(Lines):
    """`row` and `column` are the cursor's place in what is shown."""

    def __init__(self, cursor: bool = True, classes: str = "") -> None:
        super().__init__(classes)
        self.has_cursor = cursor
        self.frame = pd.DataFrame()
        self.order: Sequence[int] | np.ndarray = range(0)
        self.row = self.column = 0
        self.kept: str | None = None  # the column that stays in view
        self._titles: Mapping[str, str] = {}
        self._numbers: pd.Index = pd.RangeIndex(0)
        self._top = self._left = 0
        self._widths: dict[int, int] = {}  # they only grow, so scrolling does not shake

    def show(
        self,
        frame: pd.DataFrame,
        order: np.ndarray | None = None,
        titles: Mapping[str, str] | None = None,
        by_index: bool = False,
    ) -> None:
        """`order` has the positions of the rows to show, and `titles` stand for columns' names.
        Rows are numbered by their position, or else `by_index`.
        """
        if frame is not self.frame:
            self._widths = {}
        self.frame, self._titles = frame, titles or {}
        self._numbers = frame.index if by_index else pd.RangeIndex(len(frame))
        self.order = range(len(frame)) if order is None else order
        self.move(0, 0)

    @property
    def column_name(self) -> str:
        return str(self.frame.columns[self.column])

    def move(self, rows: int, columns: int) -> None:
        self.row = max(min(self.row + rows, len(self.order) - 1), 0)
        self.column = max(min(self.column + columns, self.frame.shape[1] - 1), 0)
        self.redraw()

    def wheel(self, lines: int) -> None:
        if self.has_cursor:
            self.move(lines, 0)

    def click_at(self, x: int, y: int) -> None:
        if self.has_cursor and y > 0:
            self.move(self._top + y - 1 - self.row, 0)

    def draw(self, width: int, height: int) -> list[Text]:
        if not self.frame.shape[1]:
            return []
        room = max(height - 1, 1)
        self._top = max(min(self._top, self.row, len(self.order) - room), self.row - room + 1, 0)
        rows = [int(row) for row in self.order[self._top : self._top + room]]
        gutter = len(f"{self._numbers[-1] + 1 if len(self.frame) else 0:,}")
        columns = self._with_kept(rows, width - gutter)
        written = (f"{self._numbers[row] + 1:>{gutter},}" for row in rows)
        numbers = [Text(" " * gutter), *(Text(number, QUIET) for number in written)]
        lines = [line(*parts) for parts in zip(numbers, *columns, strict=True)]
        return lines if rows else [*lines, styled("No row matches. Esc shows them all.", QUIET)]

    def _with_kept(self, rows: list[int], width: int) -> list[list[Text]]:
        """Once the kept column is off the screen, it stands before the others."""
        columns = self._visible(rows, width)
        if self.kept not in self.frame:
            return columns
        at = list(self.frame.columns).index(str(self.kept))
        if self._left <= at < self._left + len(columns):
            return columns
        kept = [line(cell, (" │", QUIET)) for cell in self._cells(at, rows, width // 2)]
        return [kept, *self._visible(rows, width - kept[0].cell_len)]

    def _visible(self, rows: list[int], width: int) -> list[list[Text]]:
        """The columns that fit, scrolled as little as keeps the cursor's whole."""
        self._left = min(self._left, self.column)
        drawn: dict[int, list[Text]] = {}
        used = 0
        for at in range(self.column, self._left - 1, -1):
            drawn[at] = self._cells(at, rows, width)
            if used + drawn[at][0].cell_len > width and at < self.column:
                self._left = at + 1
                break
            used += drawn[at][0].cell_len
        columns = [drawn[at] for at in range(self._left, self.column + 1)]
        for at in range(self.column + 1, self.frame.shape[1]):
            cells = self._cells(at, rows, width)
            if used + cells[0].cell_len > width:
                # Part of a text is a hint of what follows; part of a number is another number.
                if self.frame.dtypes.iloc[at].kind not in "iufM" and width - used > 2 * GAP:
                    columns.append([fitted(cell, width - used) for cell in cells])
                break
            columns.append(cells)
            used += cells[0].cell_len
        return columns

    def _cells(self, at: int, rows: list[int], most: int) -> list[Text]:
        name = self.frame.columns[at]
        values = self.frame[name].array
        here = self.has_cursor and at == self.column
        title = styled(self._titles.get(name, name), f"{STRONG} {ACCENT}" if here else STRONG)
        texts = (shown_cell(values[row])[: 2 * WIDEST] for row in rows)
        cells = [title, *(styled(text) if text else Text(MISSING, QUIET) for text in texts)]
        self._widths[at] = max(self._widths.get(at, 0), *(cell.cell_len for cell in cells))
        width = min(self._widths[at], WIDEST, most - GAP)
        cells = [fitted(cell, width, right=values.dtype.kind in "iuf") for cell in cells]
        if here and rows:
            cells[self.row - self._top + 1].stylize(CURSOR)
        return [Text.assemble(" " * GAP, cell) for cell in cells]

    @action("down j", "next row", when="has_cursor")
    def next_row(self) -> None:
        self.move(1, 0)

    @action("up k", "previous row", when="has_cursor")
    def previous_row(self) -> None:
        self.move(-1, 0)

    @action("right l", "next column", when="has_cursor")
    def next_column(self) -> None:
        self.move(0, 1)

    @action("left h", "previous column", when="has_cursor")
    def previous_column(self) -> None:
        self.move(0, -1)

    @action("pagedown", "a page down", when="has_cursor")
    def next_page(self) -> None:
        self.move(max(self.size.height - 1, 1), 0)

    @action("pageup", "a page up", when="has_cursor")
    def previous_page(self) -> None:
        self.move(-max(self.size.height - 1, 1), 0)

    @action("home g", "first row", when="has_cursor")
    def first_row(self) -> None:
        self.move(-len(self.order), 0)

    @action("end G", "last row", when="has_cursor")
    def last_row(self) -> None:
        self.move(len(self.order), 0)

    @action("^ 0", "first column", when="has_cursor")
    def first_column(self) -> None:
        self.move(0, -self.frame.shape[1])

    @action("$", "last column", when="has_cursor")
    def last_column(self) -> None:
        self.move(0, self.frame.shape[1])
