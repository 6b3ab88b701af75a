"""Headers of several rows: headings over groups of columns, and a survey's codes and questions."""

import re
from collections.abc import Sequence
from itertools import takewhile

from workbench.sources.layout import (
    NO_NAME,
    SAMPLED_COLUMNS,
    UNIT,
    Merged,
    Row,
    column_cells,
    filled_cells,
    has_levels,
    is_known,
    is_label,
    is_period,
    is_value,
    joined_names,
    value_columns,
)

MOST_HEADER_ROWS = 4
MOST_METADATA_ROWS = 12
# A row of data may have a word among the numbers, or a rare level, but hardly three at once.
ENOUGH_SIGNS = 3
SURVEY_MONKEY = re.compile(r"(Open-Ended )?Response")


def first_header_row(rows: Sequence[Row], top: int, end: int, merged: Merged) -> int:
    """Where the header starts, given that the rows from `top` up to `end` belong to it."""
    while top and end - top < MOST_HEADER_ROWS and _has_headings(rows, top - 1, end, merged):
        top -= 1
    return top


def last_header_row(rows: Sequence[Row], top: int, end: int, merged: Merged) -> int:
    """The same for where it ends. Rows count from 0, and the end is the row after the last."""
    if (certain := past_keys(rows, top, end)) > end:
        return certain
    while end < min(top + MOST_HEADER_ROWS, len(rows)) and _continues(rows, top, end, merged):
        end += 1
    return end


def past_keys(rows: Sequence[Row], top: int, end: int) -> int:
    """The row after one of a survey tool's own keys, which is never data; else `end`."""
    for at in range(end, min(top + MOST_HEADER_ROWS, len(rows))):
        if filled_cells(rows[at]) and all(map(NO_NAME.fullmatch, filter(None, rows[at]))):
            return at + 1
    return end


def past_metadata(rows: Sequence[Row], top: int) -> int:
    """The row after those that describe the columns, as `Units` and `Source` do below a header.

    They have words where the rows further down have numbers, and share no cell with those rows.
    """
    below = [row for row in rows[top + 1 :] if row != rows[top]]
    body = [row for row in below[min(MOST_METADATA_ROWS, len(below) // 2) :] if filled_cells(row)]
    if len(body) < 3 or not (values := value_columns(body)):
        return top + 1
    end, described, titled = top + 1, 0, 0
    for position, row in enumerate(rows[end : end + MOST_METADATA_ROWS], end):
        cells = {at: cell for at, cell in enumerate(row[:SAMPLED_COLUMNS]) if is_known(cell)}
        words = {at: column_cells(body, at) for at, cell in cells.items() if is_label(cell)}
        if not cells:
            continue
        if any(cells[at] in column for at, column in words.items()):
            break
        in_numbers = [at for at in cells if at in values]
        is_titled = 0 in values and 0 in words  # as in `Multiplier,1,1`
        has_only_words = len(in_numbers) > 1 and all(at in words for at in in_numbers)
        if has_only_words or (is_titled and cells[0].endswith(":")):
            described += 1
        elif is_titled:
            titled += 1
        elif not all(at in words and has_levels(words[at]) for at in cells):
            break
        end = position + 1
    return end if described and titled <= 2 * described else top + 1


def describes_only(rows: Sequence[Row], top: int, end: int, merged: Merged) -> bool:
    """Whether the header's rows below its first are metadata, and no part of its names."""
    return past_metadata(rows, top) == end > last_header_row(rows, top, top + 1, merged)


def _groups(upper: Row, lower: Row) -> list[int]:
    """Where a cell of the upper row stands over two or more of the lower."""
    upper = [*upper, *[""] * (len(lower) - len(upper))]
    return [
        at
        for at in range(len(lower) - 1)
        if upper[at] and upper[at + 1] in ("", upper[at]) and lower[at] and lower[at + 1]
    ]


def _has_headings(rows: Sequence[Row], top: int, end: int, merged: Merged) -> bool:
    """Whether the row at `top` groups the columns, and is no title."""
    upper, lower = rows[top], joined_names(rows, top + 1, end, merged)
    filled = [at for at, cell in enumerate(upper) if cell]
    groups = _groups(upper, lower)
    if not groups or upper[filled[0]].startswith("#") or len(upper) > len(lower):
        return False
    left = min(at for row in rows[top : end + 1] for at, cell in enumerate(row) if cell)
    names = [name for name in lower if name]
    joined = [name for name in joined_names(rows, top, end, merged) if name]
    if len(joined) - len(set(joined)) < len(names) - len(set(names)) and filled != [left]:
        return True
    if any(row == top and left < first < last for (row, first), (_, last) in merged):
        return True
    texts = [upper[at] for at in filled]
    if any(":" in text or (is_value(text) and not text.isdecimal()) for text in texts):
        return False  # such as `Exported,2024-01-05`
    names_others = any(not lower[at] for at in filled) and len(filled) > 1
    grouped = {upper[at] for at in groups}
    return names_others or (len(grouped) > 1 and grouped == set(texts))


def _continues(rows: Sequence[Row], top: int, end: int, merged: Merged) -> bool:
    """Whether the row at `end` is more of the header: nothing in it is like the rows below."""
    row, above = rows[end], joined_names(rows, top, end, merged)
    if any(top <= first < end <= last for (first, _), (last, _) in merged):
        return True
    unnamed = next((at for at, name in enumerate(above) if name), 0)
    if end - top > 1 and unnamed and row and not any(row[unnamed:]):
        return True  # where pandas names the index
    until_repeat = takewhile(lambda each: each != rows[top], rows[end + 1 :])
    body = [each for each in until_repeat if filled_cells(each)]
    grouped = bool(_groups(above, row))
    cells = {at: cell for at, cell in enumerate(row[:SAMPLED_COLUMNS]) if is_known(cell)}
    names_gaps = grouped and not all(rows[end - 1][: len(row)])
    if len(body) < 2 or (all(map(UNIT.fullmatch, row)) and not names_gaps):
        return False
    values, signs, repeats = value_columns(body), set(), False
    for at, cell in cells.items():
        below = column_cells(body, at)
        if not is_label(cell):
            is_name = grouped and is_period(cell) and 2 * sum(map(is_period, below)) < len(below)
            if not is_name:
                return False
        is_question = cell.endswith("?") and not any(text.endswith("?") for text in below)
        if cell in below:
            repeats = True
        elif at in values or has_levels(below) or is_question:
            signs.add(cell)
    if any(map(SURVEY_MONKEY.fullmatch, signs)):  # which repeats an option where it was ticked
        return len(signs) > 1 or not row[0]
    only_levels = not any(at in values or cell.endswith("?") for at, cell in cells.items())
    all_signs = signs == set(cells.values()) and not only_levels
    fewest = 2 if grouped or all_signs else ENOUGH_SIGNS
    return not repeats and len(signs) >= fewest
