"""Where the table starts in a grid of text: its header and its column names."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from workbench.base.errors import WorkbenchError, listed
from workbench.base.text import count
from workbench.sources.dates import read_date
from workbench.sources.formats import PLACEHOLDER, folded, read_number

Row = Sequence[str]

HEAD_ROWS = 200  # searched for the header
SAMPLED_COLUMNS = 60  # enough to tell a header from data in a table of any width
FULL_ROW = 0.6  # a title fills less of the table's width than this
ROWS_PER_LEVEL = 5  # with this many, a first row of data would hardly bring a level of its own
YEARS = range(1800, 2101)
GENERATED_NAME = re.compile(r"column_\d+")
UNIT = re.compile(
    r"[-–—]*|\(.+\)|\[.+\]|[$€£¥%‰]|°\w?|units?|count|usd|eur|gbp|pcs|deg ?\w?|pp[mb]|[rb]pm|mph"
    r"|(years?|yrs?|months?|days?|hours?|hr?|min|sec|[kcmµun]?(m|g|l|s|mol)|[hkm]?(pa|wh?|hz|j|n|v)"
    r"|in|ft|lbs?|psi|bar|mmhg|kcal)[23²³]?(/\S{1,6})?",
    re.I,
)


@dataclass(frozen=True)
class Header:
    row: int  # from 1; 0 if there is none
    start: int  # rows before the first row of data
    doubtful: bool = False  # it could as well be data


def is_value(cell: str) -> bool:
    """Whether a cell is a number or a date, as opposed to a label."""
    return not math.isnan(read_number(cell)) or bool(read_date(cell, True))


def find_header(rows: Sequence[Row], given: int | None, expected: Sequence[str] = ()) -> Header:
    """The header among the first rows. `expected` names, if there are any, point it out."""
    header = _names_row(rows, given, expected)
    has_units = header.row and _starts_with_units(rows[header.start :])
    if has_units:
        return Header(header.row, header.start + 1)
    doubtful = (
        header.row and not expected and _may_be_data(rows[header.row - 1], rows[header.row :])
    )
    return Header(header.row, header.start, bool(doubtful))


def _starts_with_units(rows: Sequence[Row]) -> bool:
    """Whether the first row is such as `,kg,m/s`, above numbers."""
    if len(rows) < 3 or not all(UNIT.fullmatch(cell.strip()) for cell in rows[0]):
        return False
    values = value_columns([[cell.strip() for cell in row] for row in rows[1:]])
    return any(at < len(rows[0]) and rows[0][at].strip() for at in values)


def _names_row(rows: Sequence[Row], given: int | None, expected: Sequence[str]) -> Header:
    if given:
        if given > len(rows) or not filled_cells(rows[given - 1]):
            raise WorkbenchError(f"Row {given:,} is empty, so it cannot be the header.")
        return Header(given, given)
    rows = [[cell.strip() for cell in row] for row in rows]
    if given is None and expected:
        wanted = {folded(name) for name in expected}
        matches = [len(wanted & {folded(cell) for cell in row}) for row in rows]
        if 2 * max(matches) >= len(wanted):
            best = matches.index(max(matches)) + 1
            return Header(best, best)
        if all(GENERATED_NAME.fullmatch(name) for name in expected):
            given = 0
    first = _first_full_row(rows)
    if given == 0:
        return Header(0, first)
    first = _skip_preamble(rows, first)
    body = [row for row in rows[first + 1 :] if filled_cells(row)]
    return Header(first + 1, first + 1) if _is_header(rows[first], body) else Header(0, first)


def filled_cells(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def column_cells(rows: Sequence[Row], position: int) -> list[str]:
    cells = (row[position] for row in rows if position < len(row))
    return [cell for cell in cells if not PLACEHOLDER.fullmatch(cell)]


def value_columns(rows: Sequence[Row]) -> list[int]:
    width = max(map(len, rows), default=0)
    sampled = sorted({*range(width)[:SAMPLED_COLUMNS], *range(width)[-5:]})
    columns = {position: column_cells(rows[:40], position) for position in sampled}
    return [at for at, cells in columns.items() if sum(map(is_value, cells)) > 0.7 * len(cells)]


def is_label(cell: str) -> bool:
    return not PLACEHOLDER.fullmatch(cell) and not is_value(cell)


def _first_full_row(rows: Sequence[Row]) -> int:
    sizes = sorted(size for size in map(filled_cells, rows) if size)
    usual = sizes[len(sizes) * 3 // 4] if sizes else 0
    width = Counter(len(row) for row in reversed(rows) if filled_cells(row)).most_common(1)
    for position, row in enumerate(rows):
        size = filled_cells(row)
        is_comment = size and row[0].startswith("# ") and len(row) != width[0][0]
        unnamed_index = size == 1 and usual == 2 and len(row) == 2 and not row[0]
        if size and not is_comment and (size >= FULL_ROW * usual or unnamed_index):
            return position
    return 0


def _skip_preamble(rows: Sequence[Row], first: int) -> int:
    """Pass lines such as `Exported,2024-01-05` when a better header follows them."""
    later = [row for row in rows[first + 1 :] if filled_cells(row)]
    values = value_columns(later[len(later) // 2 :])
    widest_above = 0
    for position in range(first + 1, min(first + 30, len(rows) - 1)):
        row, above = rows[position], rows[position - 1]
        cells = [cell for cell in row if cell]
        after_blank = not filled_cells(above)
        widest_above = max(widest_above, filled_cells(above))
        fewest = widest_above if after_blank and values else widest_above + 1
        if len(cells) < fewest or len(set(cells)) < len(cells):
            continue
        if values:
            heads_values = all(at < len(row) and is_label(row[at]) for at in values)
            if heads_values and not any(map(is_value, cells)) and row != rows[first]:
                return position
        elif after_blank:
            return position
    return first


def _is_header(row: Row, body: Sequence[Row]) -> bool:
    if not body:
        return not all(is_value(cell) for cell in row if cell)
    values = [at for at in value_columns(body) if at < len(row)]
    if any(is_label(row[at]) for at in values):
        return True
    if values:
        return _names_periods(row, body, [at for at in values if is_value(row[at])])
    recurring = sum(cell in column_cells(body, at) for at, cell in enumerate(row[:SAMPLED_COLUMNS]))
    repeated_header = any(list(other) == list(row) for other in body) and len(set(row)) == len(row)
    return repeated_header or 2 * recurring <= min(len(row), SAMPLED_COLUMNS)


def _names_periods(row: Row, body: Sequence[Row], values: Sequence[int]) -> bool:
    """Whether numbers in a row are names: years, dates above amounts, or 0, 1, 2…"""
    if not values:
        return any(map(is_label, row))

    def is_period(cell: str) -> bool:
        number = read_number(cell)
        return is_value(cell) if math.isnan(number) else cell.isdecimal() and int(number) in YEARS

    cells = [row[at] for at in values]
    below = [cell for at in values for cell in column_cells(body[:20], at)]
    if all(map(is_period, cells)) and len(set(cells)) == len(cells):
        return sum(map(is_period, below)) < len(below) / 2
    numbers = [read_number(cell) for cell in cells[:SAMPLED_COLUMNS] if cell.isdecimal()]
    counts_up = len(numbers) >= 3 and all(b - a == 1 for a, b in pairwise(numbers))
    if not counts_up or not all(map(str.isdecimal, cells)):
        return False
    # 1, 2, 3 is also a likely row of whole numbers, so it counts only above fractions.
    return numbers[0] == 0 or (numbers[0] == 1 and 2 * sum(map(str.isdecimal, below)) < len(below))


def clean_name(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", re.sub("[\ufeff\u200b]", "", cell)).split())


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


def header_notes(header: Header, rows: Sequence[Row]) -> list[str]:
    above = header.row - 1 if header.row else header.start
    notes = []
    if not header.row:
        notes.append("There is no header row, so the columns are numbered.")
    elif header.doubtful:
        notes.append(
            f"Row {header.row:,} is taken as the header, though it is text like the rows below"
            f"{quoted([rows[header.row - 1]])}. If it is data, set the header row to 0."
        )
    if above:
        where = f"the header, which is row {header.row:,}" if header.row else "the table"
        notes.append(f"Skipped {count(above, 'row')} above {where}{quoted(rows[:above])}.")
    if header.start > header.row > 0:
        notes.append(f"Skipped a row of units below the header{quoted([rows[header.row]])}.")
    return notes


def _may_be_data(row: Row, below: Sequence[Row]) -> bool:
    """Whether nothing sets a header apart: no numbers below it, and no short list of levels."""
    body = [[cell.strip() for cell in each] for each in below if filled_cells(each)]
    if not body or value_columns(body):
        return False
    columns = [
        (cell.strip(), column_cells(body, at)) for at, cell in enumerate(row[:SAMPLED_COLUMNS])
    ]
    return any(name in cells for name, cells in columns) or not any(
        0 < ROWS_PER_LEVEL * len(set(cells)) <= len(cells) for _, cells in columns
    )


def quoted(rows: Sequence[Row]) -> str:
    texts = [" ".join(filter(None, map(str.strip, row))) for row in rows]
    shown = [text if len(text) <= 40 else text[:39] + "…" for text in texts if text]
    return f": {listed(shown, most=2)}" if shown else ""
