"""A grid of text: which of its cells are values, and what its columns are called."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from workbench.base.errors import listed
from workbench.sources.dates import read_date
from workbench.sources.formats import PLACEHOLDER, SHEET_ERRORS
from workbench.sources.numbers import read_number

Row = Sequence[str]
Merged = Sequence[tuple[tuple[int, int], tuple[int, int]]]  # first and last (row, column), from 0

HEAD_ROWS = 200  # searched for the header
SAMPLED_COLUMNS = 60  # enough to tell a header from data in a table of any width
FULL_ROW = 0.6  # a title fills less of the table's width than this
ROWS_PER_LEVEL = 5  # with this many, a first row of data would hardly bring a level of its own
FIRST_YEAR, LAST_YEAR = 1800, 2100
# Qualtrics puts its own keys below the questions, and pandas names a header's empty cells.
NO_NAME = re.compile(r'\{"ImportId":.*|Unnamed: \d+_level_\d+')
GENERATED_NAME = re.compile(r"column_\d+")
UNIT = re.compile(
    r"[-–—]*|\(.+\)|\[.+\]|[$€£¥%‰]|°\w?|units?|count|usd|eur|gbp|pcs|deg ?\w?|pp[mb]|[rb]pm|mph"
    r"|(years?|yrs?|months?|days?|hours?|hr?|min|sec|[kcmµun]?(m|g|l|s|mol)|[hkm]?(pa|wh?|hz|j|n|v)"
    r"|in|ft|lbs?|psi|bar|mmhg|kcal)[23²³]?(/\S{1,6})?",
    re.I,
)


@lru_cache(4096)  # the search for the header asks about the same cells many times
def is_value(cell: str) -> bool:
    """Whether a cell is a number or a date, as opposed to a label."""
    return not math.isnan(read_number(cell)) or bool(read_date(cell, True))


def is_known(cell: str) -> bool:
    return not PLACEHOLDER.fullmatch(cell) and cell not in SHEET_ERRORS


def is_period(cell: str) -> bool:
    """Whether a cell is a date or a year, which may name a column of amounts."""
    number = read_number(cell)
    if math.isnan(number):
        return is_value(cell)
    return cell.isdecimal() and FIRST_YEAR <= number <= LAST_YEAR


def has_levels(cells: Sequence[str]) -> bool:
    return 0 < ROWS_PER_LEVEL * len(set(cells)) <= len(cells)


def filled_cells(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def column_cells(rows: Sequence[Row], position: int) -> list[str]:
    cells = (row[position] for row in rows if position < len(row))
    return [cell for cell in cells if is_known(cell)]


def value_columns(rows: Sequence[Row]) -> list[int]:
    width = max(map(len, rows), default=0)
    sampled = sorted({*range(width)[:SAMPLED_COLUMNS], *range(width)[-5:]})
    columns = {position: column_cells(rows[:40], position) for position in sampled}
    return [at for at, cells in columns.items() if sum(map(is_value, cells)) > 0.7 * len(cells)]


def is_label(cell: str) -> bool:
    return is_known(cell) and not is_value(cell)


def clean_name(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", re.sub("[\ufeff\u200b]", "", cell)).split())


def joined_names(rows: Sequence[Row], start: int, end: int, merged: Merged = ()) -> list[str]:
    """A name for each column from a header's rows, as in `Sales Spring`.

    A heading covers the cells merged with it, or where none are, the empty ones to its right.
    """
    if end - start < 2:
        return list(rows[start]) if end > start else []
    width = max(map(len, rows[start:end]))
    grid = [[*map(clean_name, row), *[""] * (width - len(row))] for row in rows[start:end]]
    grid = [["" if NO_NAME.fullmatch(cell) else cell for cell in row] for row in grid]
    spans = [(top - start, a, b) for (top, a), (_, b) in merged if start <= top < end and a < b]
    for level, left, right in spans:
        grid[level][left : right + 1] = [grid[level][left] for _ in grid[level][left : right + 1]]
    for level, row in enumerate([] if spans else grid[:-1]):
        for at in range(1, width):
            is_split = all(any(below[n] for below in grid[level + 1 :]) for n in (at - 1, at))
            if not row[at] and is_split and all(up[at] == up[at - 1] for up in grid[:level]):
                row[at] = row[at - 1]
    names = []
    for cells in zip(*grid, strict=True):
        parts = {cell.casefold().replace(" ", ""): cell for cell in cells if cell}
        names.append(" ".join(parts.values()))
    return names


def column_names(cells: Row, width: int, notes: list[str]) -> tuple[list[str], set[str]]:
    """Unique names for `width` columns, and those of them that were made up."""
    written = [clean_name(cell) for cell in cells[:width]] + [""] * (width - len(cells))
    taken, names = set(written), []
    seen: Counter[str] = Counter()
    for position, name in enumerate(written, 1):
        stem = unique = name or f"column_{position}"
        if seen[name] or not name:
            while unique in taken:
                seen[stem] = max(seen[stem], 1) + 1
                unique = f"{stem}_{seen[stem]}"
            taken.add(unique)
        seen[name] = max(seen[name], 1)
        names.append(unique)
    pairs = list(zip(written, names, strict=True))
    if renamed := [name for cell, name in pairs if cell and cell != name]:
        notes.append(f"The header repeats names, so the duplicates are renamed {listed(renamed)}.")
    return names, {name for cell, name in pairs if not cell}


def quoted(rows: Sequence[Row]) -> str:
    texts = [" ".join(filter(None, map(str.strip, row))) for row in rows]
    shown = [text if len(text) <= 40 else text[:39] + "…" for text in texts if text]
    return f": {listed(shown, most=2)}" if shown else ""
