"""Where the table starts in a grid of text: its header, and the titles above that."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from workbench.base.errors import WorkbenchError
from workbench.base.text import count
from workbench.sources.cells import Reading
from workbench.sources.formats import folded
from workbench.sources.header_rows import (
    MOST_HEADER_ROWS,
    describes_only,
    first_header_row,
    last_header_row,
    past_keys,
    past_metadata,
)
from workbench.sources.layout import (
    FULL_ROW,
    GENERATED_NAME,
    HEAD_ROWS,
    SAMPLED_COLUMNS,
    UNIT,
    Merged,
    Row,
    column_cells,
    filled_cells,
    has_levels,
    is_label,
    is_period,
    is_value,
    joined_names,
    quoted,
    value_columns,
)
from workbench.sources.numbers import read_number

LONGEST_PREAMBLE = 30  # rows


@dataclass(frozen=True)
class Header:
    names: list[str]  # none if there is no header
    rows: Sequence[Row]  # as written, to know them if they come again
    start: int  # rows before the first row of data


def head_size(reading: Reading) -> int:
    """How many rows `find_header` needs."""
    return HEAD_ROWS + (reading.options.header_row or 0) + (reading.options.header_rows or 0)


def find_header(reading: Reading, head: Sequence[Row], merged: Merged = ()) -> Header:
    """The header among the first rows. `reading` is told what was decided."""
    rows, options = [[cell.strip() for cell in row] for row in head], reading.options
    top, end = _known_rows(reading, rows, merged) or _guessed_rows(reading, rows, merged)
    start, notes = end, []
    if top:
        where = f"the header, which is row {top + 1:,}" if end > top else "the table"
        notes.append(f"Skipped {count(top, 'row')} above {where}{quoted(rows[:top])}.")
    if end == top:
        notes.insert(0, "There is no header row, so the columns are numbered.")
    else:
        # A file to predict loses no row to a guess: an odd first row is flagged instead.
        if reading.expected and (start := _past_certain_rows(rows, top, end)) > end:
            notes.append(f"Skipped {count(start - end, 'more row')} of the header.")
        elif not options.header_rows and (more := last_header_row(rows, top, end, merged)) > end:
            notes.append(
                f"Row {end + 1:,} is read as data, though it looks like more of the header"
                f"{quoted(rows[end:more])}. If it is, give the header's rows (--header-rows)."
            )
        if _starts_with_units(rows[start:]):
            notes.append(f"Skipped a row of units below the header{quoted([rows[start]])}.")
            start += 1
        elif end - top == 1 and not reading.expected and _may_be_data(rows[top], rows[end:]):
            notes.append(
                f"Row {end:,} is taken as the header, though it is text like the rows below"
                f"{quoted([rows[top]])}. If it is data, set the header row to 0."
            )
    reading.decided["header_row"] = top + 1 if end > top else 0
    if end - top > 1:
        reading.decided["header_rows"] = end - top
    if end - top > 1 and describes_only(rows, top, end, merged):
        skipped = count(end - top - 1, "row")
        notes.append(
            f"Skipped {skipped} of metadata below the header{quoted(rows[top + 1 : end])}."
        )
        end = top + 1
    elif end - top > 1:
        notes.append(f"Rows {top + 1:,} to {end:,} are the header, and the names join them.")
    reading.notes += notes
    return Header(joined_names(head, top, end, merged), head[top:start], start)


def _past_certain_rows(rows: Sequence[Row], top: int, end: int) -> int:
    """One odd row may be data, but not a survey tool's keys, nor several rows of metadata."""
    metadata = past_metadata(rows, top)
    return max(past_keys(rows, top, end), metadata if metadata > top + 2 else end)


def _known_rows(reading: Reading, rows: Sequence[Row], merged: Merged) -> tuple[int, int] | None:
    """The header's first row and the one after its last, from 0, if options or a model tell."""
    given, height = reading.options.header_row, reading.options.header_rows
    if given and (given > len(rows) or not filled_cells(rows[given - 1])):
        raise WorkbenchError(f"Row {given:,} is empty, so it cannot be the header.")
    if given and (height or not reading.expected):
        return given - 1, min(given - 1 + (height or 1), len(rows))
    if given == 0 or not reading.expected:
        return None
    wanted = {folded(name) for name in reading.expected}
    tops = [given - 1] if given else range(len(rows))
    spans = [(top, top + 1) for top in tops]
    for size in range(2, MOST_HEADER_ROWS + 1):
        spans += [(top, top + size) for top in tops[:LONGEST_PREAMBLE] if top + size <= len(rows)]
    best, most = spans[0], 0
    for span in spans:
        found = len(wanted & set(map(folded, joined_names(rows, *span, merged))))
        if found > most:
            best, most = span, found
        if most == len(wanted):
            break
    return best if given or 2 * most >= len(wanted) else None


def _guessed_rows(reading: Reading, rows: Sequence[Row], merged: Merged) -> tuple[int, int]:
    """The same, by the look of the rows. With no header, both are the first row of data."""
    first, height = _first_full_row(rows), reading.options.header_rows
    numbered = reading.expected and all(map(GENERATED_NAME.fullmatch, reading.expected))
    if reading.options.header_row == 0 or numbered:
        return first, first
    later = _skip_preamble(rows, first)
    is_table = all(filled_cells(row) >= filled_cells(rows[later]) > 2 for row in rows[first:][:3])
    if not (is_table and past_metadata(rows, first) > later):  # which may have an empty row in it
        first = later
    body = [row for row in rows[first + 1 :] if filled_cells(row)]
    if _is_header(rows[first], body):
        end = last_header_row(rows, first, first + 1, merged)
        top = first if height == 1 else first_header_row(rows, first, end, merged)
        if height:
            return top, min(top + height, len(rows))
        if top < first:
            return top, last_header_row(rows, top, end, merged)
        metadata = past_metadata(rows, top)
        only_units = metadata == end + 1 and _starts_with_units(rows[end:])
        return top, end if only_units else max(end, metadata)
    # A lower row may repeat its years under each heading, or be too sparse to count as full.
    for end in (first + 1, first):
        top = first_header_row(rows, end - 1, end, merged) if end > 1 else end
        if end - top > 1 and last_header_row(rows, top, end - 1, merged) >= end:
            return top, end
    return first, first


def _starts_with_units(rows: Sequence[Row]) -> bool:
    """Whether the first row is such as `,kg,m/s`, above numbers."""
    if len(rows) < 3 or not all(UNIT.fullmatch(cell.strip()) for cell in rows[0]):
        return False
    values = value_columns([[cell.strip() for cell in row] for row in rows[1:]])
    return any(at < len(rows[0]) and rows[0][at].strip() for at in values)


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
    for position in range(first + 1, min(first + LONGEST_PREAMBLE, len(rows) - 1)):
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


def _may_be_data(row: Row, below: Sequence[Row]) -> bool:
    """Whether nothing sets a header apart: no numbers below it, and no short list of levels."""
    body = [[cell.strip() for cell in each] for each in below if filled_cells(each)]
    if not body or value_columns(body):
        return False
    columns = [
        (cell.strip(), column_cells(body, at)) for at, cell in enumerate(row[:SAMPLED_COLUMNS])
    ]
    return any(name in cells for name, cells in columns) or not any(
        has_levels(cells) for _, cells in columns
    )
