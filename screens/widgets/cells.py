"""The cells and columns of a table on screen, and how its width is shared out."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from rich.text import Text

from screens.style import ACCENT, WARNING, bar, fitted, styled
from workbench.base.text import number

GAP = 2
NARROWEST_TEXT, NARROWEST_BAR, WIDEST_BAR = 10, 8, 50
MEASURED_ROWS = 400


@dataclass(frozen=True)
class Bar:
    """A bar from zero to `value`, on a scale from `low` (0 or less) to `high`."""

    value: float
    high: float = 1.0
    low: float = 0.0
    style: str = ACCENT

    def drawn(self, width: int) -> Text:
        span = self.high - self.low
        if not (math.isfinite(self.value) and 0 < span < math.inf):
            return Text()
        zero = min(math.ceil(width * -self.low / span), width - 1)
        cells = abs(self.value) / span * (width - 1 if zero else width)
        if self.value < 0:
            return fitted(Text(("█" * round(cells) or "▐")[:zero], WARNING), zero, right=True)
        return Text.assemble(" " * zero, (bar(cells / (width - zero), width - zero), self.style))


Cell = str | Text | float | int | Bar | None


@dataclass(frozen=True)
class Column:
    """Numbers go through `format` on screen, and are saved in full. `optional` ones go first."""

    title: str = ""
    right: bool = False
    format: Callable[[Any], str] = number
    optional: bool = False

    def text(self, cell: Cell, width: int = NARROWEST_BAR) -> Text:
        if isinstance(cell, Bar):
            return cell.drawn(width)
        if isinstance(cell, Real) and not isinstance(cell, bool):
            return styled(self.format(cell))
        return styled("" if cell is None else cell)


def begin_alike(rows: Sequence[Sequence[Cell]], column: int, width: int) -> bool:
    """Whether two names in a column would look the same if they lost their ends."""
    names = {cell for row in rows[:MEASURED_ROWS] if isinstance(cell := row[column], str)}
    return len({name[: width - 1] for name in names}) < len(names)


def both_ends(cell: Cell, width: int) -> Cell:
    """A name that is too long, without its middle."""
    if not isinstance(cell, str) or " " in cell or not NARROWEST_TEXT <= width < len(cell):
        return cell
    end = width // 3
    return f"{cell[: width - end - 1]}…{cell[-end:]}"


def plain_value(cell: Cell) -> object:
    """A cell for a file. Text that a spreadsheet would run as a formula gets a leading quote."""
    if isinstance(cell, Bar | Real):
        value = cell.value if isinstance(cell, Bar) else cell
        return int(value) if isinstance(value, Integral) else float(value)
    text = "" if cell is None else str(cell)
    is_number = text.lstrip("+-").replace(",", "").replace(".", "").rstrip("%").isdecimal()
    return f"'{text}" if text.startswith(tuple("=+-@\t\r")) and not is_number else text


def column_widths(
    columns: Sequence[Column], rows: Sequence[Sequence[Cell]], room: int
) -> list[int]:
    """A width for each column, 0 for one left out. The first text names the row, so it gives way
    only after the optional columns have. Bars take the rest.
    """
    sample = rows[:: 1 + len(rows) // MEASURED_ROWS]
    bars = [k for k in range(len(columns)) if any(isinstance(row[k], Bar) for row in sample)]
    widths = [
        max([styled(column.title).cell_len, *(column.text(row[k]).cell_len for row in sample)])
        for k, column in enumerate(columns)
    ]
    for k in bars:
        widths[k] = max(widths[k], NARROWEST_BAR)
    widths = [min(width, room) for width in widths]
    texts = [k for k, column in enumerate(columns) if not column.right and k not in bars]

    def excess() -> int:
        return sum(width + GAP for width in widths if width) - GAP - room

    def squeeze(texts: list[int], floor: int) -> None:
        while texts and excess() > 0 and widths[k := max(texts, key=widths.__getitem__)] > floor:
            widths[k] -= 1

    squeeze(texts[1:], room // 2)
    for k in reversed(range(len(columns))):
        if columns[k].optional and excess() > 0:
            widths[k] = 0
    squeeze(texts, NARROWEST_TEXT)
    spare = max(-excess(), 0) // max(len(bars), 1)
    return [min(w + spare, WIDEST_BAR) if w and k in bars else w for k, w in enumerate(widths)]
