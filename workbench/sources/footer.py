"""Where the table ends in a grid of text: totals and remarks below it are not data."""

import math
import re
from collections.abc import Sequence

from workbench.base.text import count
from workbench.sources.layout import (
    FULL_ROW,
    Row,
    column_cells,
    filled_cells,
    is_label,
    quoted,
    value_columns,
)
from workbench.sources.numbers import read_number

TAIL_ROWS = 200  # searched for the footer
MOST_FOOTER_ROWS = 30
TOTAL = re.compile(
    r"((grand|overall) )?(totals?|totale|totaal|sum|summe|gesamt|average|mean|合计|总计|合計)\W*",
    re.I,
)
REMARK = re.compile(
    r"[#*©†\x1a]|-{3}|(data )?(sources?|notes?|quelle)\b|(generated|exported|printed|last updated"
    r"|copyright|end of)\b|\(?\d+ (rows?|records?)\b|(备注|注|数据来源)[:：]",
    re.I,
)


def footer_size(rows: Sequence[Row]) -> int:
    """How many of these last rows, none of them empty, are remarks or totals."""
    rows = [[cell.strip() for cell in row] for row in rows]
    usual = max(map(filled_cells, rows), default=0)
    body = [row for row in rows[:-1] if filled_cells(row) >= FULL_ROW * usual]
    values = value_columns(body)
    end = len(rows)
    while end > max(1, len(rows) - MOST_FOOTER_ROWS):
        row, above = rows[end - 1], rows[: end - 1]
        if _is_total(row, above, values):
            end -= 2 if _shares_aggregate_labels(row, above) else 1
        elif _is_remark(row, above, values, usual):
            end -= 1
        else:
            break
    return len(rows) - end


def footer_note(rows: Sequence[Row]) -> str:
    return f"Left out {count(len(rows), 'footer row')} below the table{quoted(rows)}."


def _is_remark(row: Row, above: Sequence[Row], values: Sequence[int], usual: int) -> bool:
    cells = [(at, cell) for at, cell in enumerate(row) if cell]
    if not cells or usual < 2 or len(cells) >= usual or len(cells) > 2:
        return False
    at, text = cells[0]
    if REMARK.match(text) and not re.fullmatch(r"#\w+", text):
        return True
    if len(cells) > 1 or not is_label(text):
        return False
    lengths = sorted(len(cell.split()) for cell in column_cells(above, at)) or [0]
    return at in values or len(text.split()) >= 3 + 2 * lengths[len(lengths) // 2]


def _is_total(row: Row, above: Sequence[Row], values: Sequence[int]) -> bool:
    at = next((at for at, cell in enumerate(row) if TOTAL.fullmatch(cell)), None)
    if at is None or row[at] in column_cells(above, at):
        return False
    others = [n for n in range(len(row)) if n != at and n not in values and column_cells(above, n)]
    if at in values or (others and not any(row[n] for n in others)):
        return True
    # "Total" is also a company and "Mean" a film, so the row must add up those above it.
    for position in values:
        amounts = [read_number(cell) for cell in column_cells(above, position)]
        total = sum(amount for amount in amounts if not math.isnan(amount))
        if len(amounts) > 1 and total and read_number(row[position]) / total > 0.999:
            return True
    return False


def _shares_aggregate_labels(total: Row, above: Sequence[Row]) -> bool:
    """Whether the row above a total is a remainder, filed under labels that only the two have."""
    shared = [
        at
        for at, cell in enumerate(total)
        if is_label(cell) and above[-1][at] == cell and cell not in column_cells(above[:-1], at)
    ]
    return len(shared) >= 2 and len(above) > 2
