"""A table with a cursor. It draws only the visible rows."""

import csv
import io
from collections.abc import Callable, Hashable, Sequence

from rich.text import Text
from textual.events import Key

from screens.actions import action
from screens.style import ACCENT, CURSOR, QUIET, fitted, line, message, spread, verbatim
from screens.widgets.cells import (
    GAP,
    Bar,
    Cell,
    Column,
    begin_alike,
    both_ends,
    column_widths,
    plain_value,
)
from screens.widgets.lines import Lines
from workbench.base.text import count


class Rows(Lines):
    """`on_move` is called when the cursor moves. See `index` and `key`.

    It fills its room; with the class `fit` it is as tall as its rows. Without a `cursor` it takes
    no movement keys. A `menu` is not data, so it cannot be saved or copied.
    """

    def __init__(
        self,
        on_move: Callable[[], None] | None = None,
        cursor: bool = True,
        markable: bool = False,
        menu: bool = False,
        classes: str = "",
    ) -> None:
        super().__init__(classes)
        self.moved = on_move
        self.has_cursor, self.markable, self.is_data = cursor, markable, not menu
        self.columns: Sequence[Column] = []
        self.rows: Sequence[Sequence[Cell]] = []
        self.keys: Sequence[Hashable] = []
        self.marked: list[Hashable] = []  # keys, in the order they were marked
        self.filter = ""
        self.typing = False
        self._empty = ""
        self._shown: Sequence[int] = []
        self._at = self._top = self._room = 0
        self._widths: tuple[int, list[int]] = (0, [])
        self._alike: list[bool] = []  # of each column

    def show(
        self,
        columns: Sequence[Column | str],
        rows: Sequence[Sequence[Cell]],
        keys: Sequence[Hashable] | None = None,
        empty: str = "",
    ) -> None:
        """With `keys` the cursor stays on its row when the order changes."""
        was = self.key
        self.columns = [Column(each) if isinstance(each, str) else each for each in columns]
        self.rows, self._empty, self._widths = rows, empty, (0, [])
        self.keys = range(len(rows)) if keys is None else keys
        self._narrow(was)

    @property
    def index(self) -> int | None:
        """The cursor's position in the rows given to `show`; None if there are none."""
        return self._shown[self._at] if self._shown else None

    @property
    def key(self) -> Hashable | None:
        return None if self.index is None else self.keys[self.index]

    def select(self, key: Hashable) -> None:
        """Put the cursor on a row, without calling `on_move`."""
        self._narrow(key)

    def _narrow(self, key: Hashable | None) -> None:
        self._shown = range(len(self.rows))
        if words := self.filter.lower().split():
            found = {k: self._words(k) for k in self._shown}
            matching = [k for k, text in found.items() if all(word in text for word in words)]
            first = [k for k in matching if found[k].startswith(words[0])]
            named = [k for k in matching if self._last_name(k) == " ".join(words)]
            self._shown = list(dict.fromkeys([*named, *first, *matching]))
        places = (at for at, k in enumerate(self._shown) if self.keys[k] == key)
        self._at = next(places, max(min(self._at, len(self._shown) - 1), 0))
        self.redraw()

    def _words(self, index: int) -> str:
        cells = self.rows[index]
        return " ".join(str(cell) for cell in cells if isinstance(cell, str | Text)).lower().strip()

    def _last_name(self, index: int) -> str:
        """Of a row such as "Data: Rows" it is "rows"."""
        return str(self.rows[index][0]).rpartition(": ")[2].lower()

    def set_filter(self, text: str) -> None:
        was, self.filter, self._at = self.key, text, 0
        self._narrow(None if text else was)
        if self.moved:
            self.moved()

    def capture(self, event: Key) -> bool:
        """While a filter is being typed, letters are for it."""
        if not self.typing:
            return False
        if event.key == "backspace" or event.is_printable:
            typed = self.filter + (event.character or "")
            self.set_filter(typed if event.is_printable else self.filter[:-1])
            return True
        if event.key == "enter" and self.is_data:
            self.typing = False
            self.redraw()
            return True
        return False

    @property
    def _has_header(self) -> bool:
        return any(column.title for column in self.columns)

    def natural_height(self, width: int) -> int:
        return max(len(self.rows), 1) + self._has_header + self.filtered

    def draw(self, width: int, height: int) -> list[Text]:
        gutter = len(self._gutter(current=False, marked=False))
        if self._widths[0] != width:
            self._widths = (width, column_widths(self.columns, self.rows, width - gutter))
            self._alike = [begin_alike(self.rows, *each) for each in enumerate(self._widths[1])]
        lines = []
        if self._has_header and self.rows:
            titles = self._line([column.title for column in self.columns])
            lines.append(line(" " * gutter, (titles, QUIET)))
        footed = self.filtered or len(self._shown) > height - len(lines)
        room = self._room = max(height - len(lines) - footed, 1)
        self._top = max(min(self._top, self._at, len(self._shown) - room), self._at - room + 1, 0)
        visible = range(self._top, min(self._top + room, len(self._shown)))
        lines += [self._row(at, width) for at in visible]
        if not self._shown:
            lines.append(message("Nothing matches." if self.rows else self._empty, QUIET))
        if footed:
            typed = line(("/ ", ACCENT), self.filter, (" " if self.typing else "", CURSOR))
            position = self._at + 1 if self._shown else 0
            place = Text(f"{position:,} of {len(self._shown):,}", QUIET)
            lines += [Text()] * (height - len(lines) - 1)
            lines.append(spread(typed if self.filtered else Text(), place, width))
        return lines

    def _line(self, cells: Sequence[Cell]) -> Text:
        parts = zip(self.columns, cells, self._widths[1], self._alike, strict=True)
        return Text(" " * GAP).join(
            fitted(column.text(both_ends(cell, room) if alike else cell, room), room, column.right)
            for column, cell, room, alike in parts
            if room
        )

    def cut_short(self) -> list[Text]:
        """The cells of the cursor's row, or without a cursor of every row."""
        cut = []
        for index in self._shown[self._at : self._at + 1] if self.has_cursor else self._shown:
            cells = zip(self.columns, self.rows[index], self._widths[1], strict=False)
            for column, cell, room in cells:
                if not isinstance(cell, Bar) and (text := column.text(cell)).cell_len > room:
                    cut.append(line((column.title and f"{column.title}: ", QUIET), verbatim(text)))
        return cut

    def _gutter(self, current: bool, marked: bool) -> str:
        gutter = ""
        if self.has_cursor:
            gutter += "▸" if current else " "
        if self.markable:
            gutter += "● " if marked else "○ "
        return gutter

    def _row(self, at: int, width: int) -> Text:
        index = self._shown[at]
        cells, current = list(self.rows[index]), self.has_cursor and at == self._at
        gutter = self._gutter(current, self.keys[index] in self.marked)
        text = line((gutter, ACCENT), self._line(cells))
        if current:
            # Only up to the first bar: in reverse video a bar would read as its opposite.
            bars = [k for k, cell in enumerate(cells) if isinstance(cell, Bar)]
            shown = [room + GAP for room in self._widths[1][: bars[0] if bars else None] if room]
            reach = len(gutter) + sum(shown) - GAP
            head = Text(text.plain)
            head.truncate(max(reach, 1))
            return Text.assemble((head.plain, CURSOR), text[len(head) :])
        return text

    def move(self, rows: int) -> None:
        self._at = max(min(self._at + rows, len(self._shown) - 1), 0)
        self.redraw()
        if self.moved:
            self.moved()

    def wheel(self, lines: int) -> None:
        if self.has_cursor:
            self.move(lines)

    def click_at(self, x: int, y: int) -> None:
        at = self._top + y - self._has_header
        if self.has_cursor and self._top <= at < min(self._top + self._room, len(self._shown)):
            self.move(at - self._at)

    @action("down j", "next row", when="has_cursor")
    def next_row(self) -> None:
        self.move(1)

    @action("up k", "previous row", when="has_cursor")
    def previous_row(self) -> None:
        self.move(-1)

    @action("pagedown", "a page down", when="has_cursor")
    def next_page(self) -> None:
        self.move(max(self.size.height - 2, 1))

    @action("pageup", "a page up", when="has_cursor")
    def previous_page(self) -> None:
        self.move(-max(self.size.height - 2, 1))

    @action("home g", "first row", when="has_cursor")
    def first_row(self) -> None:
        self.move(-len(self.rows))

    @action("end G", "last row", when="has_cursor")
    def last_row(self) -> None:
        self.move(len(self.rows))

    @action("space", "mark or unmark this row", footer="mark", when="markable")
    def mark(self) -> None:
        if self.key in self.marked:
            self.marked.remove(self.key)
        elif self.key is not None:
            self.marked.append(self.key)
        self.move(0)

    @action("/", "filter the rows", when="has_cursor")
    def start_filter(self) -> None:
        self.typing = True
        self.redraw()

    @property
    def filtered(self) -> bool:
        return bool(self.filter or self.typing)

    @action("escape", "clear the filter", footer="clear filter", when="filtered")
    def clear_filter(self) -> None:
        self.typing = False
        self.set_filter("")

    def as_text(self, separator: str) -> str:
        written = io.StringIO()
        rows = [[column.title for column in self.columns], *(self.rows[k] for k in self._shown)]
        cells = (map(plain_value, row) for row in rows)
        csv.writer(written, delimiter=separator, lineterminator="\n").writerows(cells)
        return written.getvalue()

    @action("y", "copy this table", when="is_data")
    def copy(self) -> None:
        self.app.copy_to_clipboard(self.as_text("\t"))
        self.shell.say(f"Copied {count(len(self._shown), 'row')} to the clipboard.")

    @action("w", "save this table as CSV", when="is_data")
    def save(self) -> None:
        self.shell.save_table(self.as_text(","), len(self._shown))
