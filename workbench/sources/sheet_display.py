"""What a sheet shows and its bare values do not: merged cells, percentages and errors.

python-calamine reads the values, fast. It has no number formats, and takes an error for an empty
cell, so those come from openpyxl and xlrd.
"""

import datetime as dt
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from typing import Any

from workbench.sources.layout import Merged
from workbench.sources.numbers import Percentage

Rows = list[list[Any]]
Position = tuple[int, int]  # row and column, from 0

STYLED_ROWS = 200  # how far a column's number format is followed past its first number
# openpyxl takes ten times as long as the values did to walk a sheet; these find a few cells.
ERROR_CELL = re.compile(
    rb'<c (?=[^>]*\bt="e")[^>]*?\br="(\w+)"[^>]*>\s*(?:<f[^>]*(?:/>|>[^<]*</f>)\s*)?<v>([^<]*)'
)
FORMULA_CELL = re.compile(
    rb"""<c ([^>]*?\br="(\w+)"[^>]*)>\s*<f[^>]*(?:/>|>[^<]*</f>)\s*(?:<v>([^<]*)|(<is>))?"""
)


def fill_merged(rows: Rows, start: int, merged: Merged) -> Counter[int]:
    """Repeat a cell that is merged down its rows. Returns how many were filled, by column."""
    filled: Counter[int] = Counter()
    # A row with nothing of its own is the lower half of the one above.
    spans = [(top, bottom, at) for (top, at), (bottom, _) in merged if start <= top < len(rows)]
    for top, bottom, at in spans:
        for row in rows[top + 1 : bottom + 1]:
            if at < len(row) and row[at] == "" != rows[top][at] and set(row) != {""}:
                row[at] = rows[top][at]
                filled[at] += 1
    return filled


def mend_durations(rows: Rows, start: int) -> None:
    """Under a format such as h:mm, a duration of over a day comes as a date in 1900."""
    for at in range(len(rows[0])):
        first_rows = rows[start : start + STYLED_ROWS]
        if not any(isinstance(row[at], dt.time | dt.datetime) for row in first_rows):
            continue
        dated = [row for row in rows[start:] if isinstance(row[at], dt.date)]
        days = {row[at].toordinal() for row in dated}
        has_times = any(isinstance(row[at], dt.time) for row in rows[start:])
        if all(row[at].year == 1900 for row in dated) and len(days) + has_times > 1:
            for row in dated:  # a spreadsheet believes in 29 February 1900
                zero = dt.datetime(1899, 12, 31 if row[at].month < 3 else 30)
                row[at] = dt.datetime.fromisoformat(str(row[at])) - zero


def mark_percentages(rows: Rows, start: int, data: bytes, sheet: str) -> None:
    """Make percentages of a column's numbers if most of them are shown so."""
    firsts = (
        next((n for n in range(start, len(rows)) if type(rows[n][at]) in (int, float)), start)
        for at in range(len(rows[0]))
    )
    last = min(max(firsts) + STYLED_ROWS, len(rows))
    votes: Counter[int] = Counter()
    for n, formats in enumerate(number_formats(data, sheet, last)):
        for at, format in enumerate(formats[: len(rows[n])] if n >= start else []):
            if type(rows[n][at]) in (int, float):
                votes[at] += 1 if "%" in re.sub(r'"[^"]*"|[\\_*].', "", format) else -1
    for at in +votes:
        for row in rows[start:]:
            row[at] = Percentage(row[at]) if type(row[at]) in (int, float) else row[at]


def number_formats(data: bytes, sheet: str, rows: int) -> Iterator[list[str]]:
    """Those of the first rows of an .xlsx or .xls sheet, unless it plainly has no percentages."""
    if not data.startswith(b"PK"):
        import xlrd

        book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())
        for cells in list(book.sheet_by_name(sheet).get_rows())[:rows]:
            keys = [book.xf_list[cell.xf_index].format_key for cell in cells]
            yield [book.format_map[key].format_str or "" for key in keys]
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        archive.getinfo("xl/workbook.xml")  # which .ods and .xlsb lack
        styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
    if re.search(rb'%|numFmtId="(9|10)"', styles):
        import openpyxl

        with warnings.catch_warnings(action="ignore"):  # of features that it would not save
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, keep_links=False)
            book[sheet].reset_dimensions()
            grid = list(book[sheet].iter_rows(max_row=rows))
        yield from ([cell.number_format or "" for cell in cells] for cells in grid)


def faulty_cells(data: bytes, sheet: str) -> dict[Position, str]:
    """Each error, such as #DIV/0!, and "" for each formula that was saved without its value."""
    if not data.startswith(b"PK"):
        import xlrd

        book = xlrd.open_workbook(file_contents=data, logfile=io.StringIO())
        return {
            (n, at): xlrd.error_text_from_code[cell.value]
            for n, cells in enumerate(book.sheet_by_name(sheet).get_rows())
            for at, cell in enumerate(cells)
            if cell.ctype == xlrd.XL_CELL_ERROR
        }
    from openpyxl.reader.workbook import WorkbookParser
    from openpyxl.utils import coordinate_to_tuple

    with zipfile.ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings(action="ignore"):
        parser = WorkbookParser(archive, "xl/workbook.xml", keep_links=False)
        parser.parse()
        part = next(to.target for each, to in parser.find_sheets() if each.name == sheet)
        xml, settings = archive.read(part), archive.read("xl/workbook.xml")
    xml = xml.replace(b"<x:", b"<").replace(b"</x:", b"</")  # as .NET's libraries write it
    formulas = FORMULA_CELL.findall(xml) if re.search(rb"<f[ >]", xml) else []
    # XlsxWriter saves 0 for every formula, and asks the spreadsheet to work them out on opening.
    are_zeros = all(value == b"0" for _, _, value, _ in formulas)
    is_stale = are_zeros and b'fullCalcOnLoad="1"' in settings
    found = {
        name: b""
        for attributes, name, value, text in formulas
        if is_stale or not (value or text or b't="str"' in attributes)
    }
    found |= dict(ERROR_CELL.findall(xml) if b't="e"' in xml else [])
    cells = {coordinate_to_tuple(name.decode()): text.decode() for name, text in found.items()}
    return {(row - 1, column - 1): text for (row, column), text in cells.items()}
