"""Every pair of columns as a heat map with a cursor."""

import math

from rich.text import Text

from screens.actions import action
from screens.dialogs.choose import Choose, Option
from screens.style import ACCENT, CURSOR, QUIET, STRONG, WARNING, fitted, line, styled
from screens.widgets.lines import Lines
from workbench.base.errors import WorkbenchError
from workbench.data.associations import Associations

SHADES = ((0.7, "█"), (0.5, "▓"), (0.3, "▒"), (0.1, "░"))
NARROW, WIDE = 4, 6  # cells across: one decimal, or two with a shade


class Correlations(Lines):
    def __init__(self) -> None:
        super().__init__()
        self.found: Associations | None = None
        self.row, self.column = 1, 0
        self._top = self._left = 0

    def show(self, found: Associations) -> None:
        before = self.found
        if before and before.columns != found.columns:  # the cursor stays on its pair if it can
            places = {name: at for at, name in enumerate(found.columns)}
            self.row = places.get(before.columns[self.row], 1)
            self.column = places.get(before.columns[self.column], 0)
        self.found = found
        self.redraw()

    def draw(self, width: int, height: int) -> list[Text]:
        if self.found is None:
            return []
        names, size = [styled(name) for name in self.found.columns], len(self.found.columns)
        digits = len(str(size))
        longest = max(name.cell_len for name in names)
        label = digits + 1 + min(longest, max(width // 4, width - size * WIDE - digits - 1))
        cell = WIDE if size * WIDE <= width - label else max(NARROW, digits + 1)
        across, down = max((width - label) // cell, 1), max(height - 1, 1)
        self._left = max(min(self._left, self.column, size - across), self.column - across + 1, 0)
        self._top = max(min(self._top, self.row, size - down), self.row - down + 1, 0)
        columns = range(self._left, min(self._left + across, size))
        over_shade = " " if cell == WIDE else ""
        heads = {at: f"{at + 1}{over_shade}".rjust(cell) for at in columns}
        numbers = ((head, STRONG if at == self.column else QUIET) for at, head in heads.items())
        place = f"of {size}" if size > min(across, down) else ""
        lines = [line(fitted(Text(place, QUIET), label), *numbers)]
        for row in range(self._top, min(self._top + down, size)):
            title = fitted(line((f"{row + 1:>{digits}} ", QUIET), names[row]), label)
            cells = (self._cell(self.found.matrix[row][at], row, at, cell) for at in columns)
            lines.append(line((title, STRONG if row == self.row else ""), *cells))
        return lines

    def _cell(self, value: float, row: int, column: int, width: int) -> Text:
        """A space always stands before the figure, so that a minus sign is plainly its own."""
        is_wide, size = width == WIDE, abs(value)
        shade = next((shade for low, shade in SHADES if size >= low), "")
        figure = f"{value:.2f}" if is_wide else f"{value:.1f}"
        figure = figure.replace("0.", ".").replace("1.00", "1").replace("1.0", "1")
        if row == column:
            figure, shade = "╲", ""
        elif math.isnan(value):
            figure = ""
        elif size < 0.05:
            figure = "·"
        colour = QUIET if not shade else ACCENT if value > 0 else WARNING
        style = CURSOR if (row, column) == (self.row, self.column) else colour
        end = shade.ljust(1) if is_wide else ""
        return Text(
            f"{figure}{end}".rjust(width),
            f"{style} {STRONG}" if size >= 0.5 and row != column else style,
        )

    def _move(self, rows: int, columns: int) -> None:
        if self.found is None:
            return
        last = len(self.found.columns) - 1
        self.row = max(min(self.row + rows, last), 0)
        self.column = max(min(self.column + columns, last), 0)

    @action("down j", "down")
    def next_row(self) -> None:
        self._move(1, 0)

    @action("up k", "up")
    def previous_row(self) -> None:
        self._move(-1, 0)

    @action("right l", "right")
    def next_column(self) -> None:
        self._move(0, 1)

    @action("left h", "left")
    def previous_column(self) -> None:
        self._move(0, -1)

    @action("pagedown", "a page along the diagonal")
    def next_page(self) -> None:
        page = max(self.size.height - 1, 1)
        self._move(page, page)

    @action("pageup", "a page back along the diagonal")
    def previous_page(self) -> None:
        page = max(self.size.height - 1, 1)
        self._move(-page, -page)

    @action("/ c", "go to a column's strongest link", footer="find")
    def find(self) -> None:
        if (found := self.found) is None:
            raise WorkbenchError("There is no map yet.")

        def go(row: int) -> None:
            others = (at for at, v in enumerate(found.matrix[row]) if at != row and abs(v) >= 0)
            self.row = row
            self.column = max(others, key=lambda at: abs(found.matrix[row][at]), default=row)

        options = [Option(at, name) for at, name in enumerate(found.columns)]
        self.shell.open(Choose("Go to column", options, go, self.row))
