"""CSV and its relatives. Arrow splits the regular stretches, and `csv` the irregular ones."""

import csv
import io
import re
from array import array
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from workbench.base.errors import WorkbenchError
from workbench.base.text import count
from workbench.sources.cells import Reading
from workbench.sources.containers import LONGEST_LINE, check_width, open_text, whole_lines
from workbench.sources.grid import data_frames
from workbench.sources.header import Header, find_header, head_size
from workbench.sources.separator import (
    SEPARATORS,
    find_separator,
    given_separator,
    has_escapes,
    split_rows,
)
from workbench.sources.utf8_text import Utf8Text, utf8_blocks

HEAD_SIZE = 2**18
BLOCK_SIZE = 2**22
SMALLEST_PART = 2**20
THREADS = 4  # Arrow splits this many parts of a block at once


def delimited_cells(reading: Reading, encoding: str) -> Iterator[pd.DataFrame]:
    path, options = reading.path, reading.options
    csv.field_size_limit(LONGEST_LINE)
    with open_text(path, encoding) as text:
        start = whole_lines(path, text, HEAD_SIZE).lstrip("\ufeff")
        wanted = head_size(reading)
        while start.count("\n") < wanted and len(start) < LONGEST_LINE:
            if not (more := whole_lines(path, text, HEAD_SIZE)):
                break
            start += more
    if not start.strip():
        raise WorkbenchError(f"{path.name} is empty.")
    if re.match(r"\s*<(\?xml|!doctype|html|table)|%PDF-", start, re.I):
        raise WorkbenchError(f"{path.name} is a web page or a document. Save its table as CSV.")
    sep = given_separator(options.sep) if options.sep else find_separator(start)
    escaped = has_escapes(start, sep)
    head = list(islice(split_rows(io.StringIO(start), sep, True, bool(escaped)), wanted))
    check_width(path, max(map(len, head)))
    reading.decided["sep"] = sep
    if max(map(len, head)) == 1:
        reading.notes.append("There is one column only. If there are more, give the separator.")
    elif sep != ",":
        reading.notes.append(f"Cells are separated by {SEPARATORS.get(sep, f'`{sep}`')}.")
    header = _full_width(reading, find_header(reading, head), head)
    size = max(BLOCK_SIZE, len(header.names) * 2**13)
    with closing(utf8_blocks(path, encoding, size)) as blocks:
        splitter = _Splitter(reading, Utf8Text(blocks), sep, len(header.names), escaped)
        yield from data_frames(reading, header, splitter.blocks(header.start))
    reading.notes += splitter.notes(reading.decided.get("footer_rows", 0))


def _full_width(reading: Reading, header: Header, head: list[list[str]]) -> Header:
    """The header, as wide as the table."""
    body = [row for row in head[header.start :] if row]
    if not header.names:
        return replace(header, names=[""] * max(map(len, body), default=1))
    if len(body) > 1 and all(len(row) == len(header.names) + 1 for row in body):
        first = [row[0] for row in body]
        if any(row[-1].strip() for row in body) and len(set(first)) == len(first):
            reading.notes.append("The header is one name short, so the first column is row names.")
            return Header(["", *header.names], [["", *row] for row in header.rows], header.start)
    return header


class _Splitter:
    """Cuts text into blocks of `width` columns, keeping count of lines for its messages."""

    def __init__(
        self, reading: Reading, text: Utf8Text, sep: str, width: int, escaped: bool | None
    ) -> None:
        self.reading, self.text, self.sep, self.width = reading, text, sep, width
        self.escaped = escaped  # None until a backslash shows it
        self.names = [str(position) for position in range(width)]
        self.line = self.rows = 0
        self.comments = self.nuls = 0
        self.short_rows = array("q")  # their positions
        self.first_short_line = 0

    def blocks(self, skip: int) -> Iterator[pa.Table]:
        if skip:
            first = self.text.line().lstrip("\ufeff")
            for _ in islice(self._records(chain([first], self.text), padded=True), skip):
                pass
        yield self._table([])  # so that a header alone still has its columns
        while block := self.text.block():
            if block.startswith(BOM_UTF8):
                block = block.decode().lstrip("\ufeff").encode()
            if b"\0" in block:
                block = self._without_nuls(block.decode()).encode()
            if not block.endswith(b"\n"):
                block += b"\n"
            padded = b'"' in block and f'{self.sep} "'.encode() in block
            if self.escaped is None and b"\\" in block:
                self.escaped = has_escapes(block.decode(), self.sep)
            regular = None if padded or self.escaped else self._regular(block)
            yield self._irregular(block.decode(), padded) if regular is None else regular

    def notes(self, footer_rows: int) -> list[str]:
        notes = []
        if self.escaped:
            notes.append("A backslash before a quote or a separator makes it part of the cell.")
        if self.nuls:
            notes.append(f"Dropped {count(self.nuls, 'NUL byte')} of padding.")
        if self.comments:
            notes.append(f"Skipped {count(self.comments, 'comment line')}.")
        if short := sum(row < self.rows - footer_rows for row in self.short_rows):
            notes.append(
                f"Found {count(short, 'row')} with fewer than {self.width:,} cells, first on "
                f"line {self.first_short_line:,}. The cells at the end count as missing."
            )
        return notes

    def _without_nuls(self, block: str) -> str:
        """Fixed-width exports pad cells with NUL bytes. Inside a cell, one means damage."""
        if inside := re.search(rf'\0[^\0\n "{re.escape(self.sep)}]', block):
            line = self.line + block.count("\n", 0, inside.start()) + 1
            raise self._fault(line, "holds a NUL byte, so the file is damaged or not text")
        self.nuls += block.count("\0")
        return block.replace("\0", "")

    def _regular(self, block: bytes) -> pa.Table | None:
        """The block, if each of its lines is one full row."""
        if self.width == 1 or self.sep == " " or not self.sep.isascii():
            return None
        part = max(len(block) // THREADS + 1, SMALLEST_PART)
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(column_names=self.names, block_size=part),
                pyarrow.csv.ParseOptions(delimiter=self.sep),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(self.names, pa.large_string()), check_utf8=False
                ),
            )
        except pa.ArrowInvalid:
            return None
        lines = np.count_nonzero(np.frombuffer(block, "uint8") == ord("\n"))
        if len(table) != lines or table[-1][-1].as_py().endswith("\n"):
            return None
        self.line += len(table)
        self.rows += len(table)
        return table

    def _irregular(self, block: str, padded: bool) -> pa.Table:
        last, rows = self.line + block.count("\n"), []
        # A quoted cell may run on past the end of the block.
        for row in self._records(chain(io.StringIO(block), self.text), padded):
            if len(row) == self.width or (row := self._fitted(row)):
                rows.append(row)
                self.rows += 1
            if self.line >= last:
                break
        return self._table(rows)

    def _table(self, rows: list[list[str]]) -> pa.Table:
        columns = zip(*rows, strict=True) if rows else [()] * self.width
        return pa.table([pa.array(cells, pa.large_string()) for cells in columns], self.names)

    def _fitted(self, row: list[str]) -> list[str]:
        """A ragged row at the table's width, or nothing if it is no row at all."""
        if len(row) > self.width:
            if any(cell.strip() for cell in row[self.width :]):
                raise self._fault(
                    self.line,
                    f"has {len(row):,} cells where the header has {self.width:,}. Put quotes "
                    "round cells that hold the separator, or give the separator (--sep) or the "
                    "header's row (--header-row)",
                )
            return row[: self.width]
        if not any(cell.strip() for cell in row):
            return [""] if self.width == 1 else []
        if row[0].startswith("# "):
            self.comments += 1
            return []
        self.short_rows.append(self.rows)
        self.first_short_line = self.first_short_line or self.line
        return row + [""] * (self.width - len(row))

    def _records(self, lines: Iterable[str], padded: bool) -> Iterator[list[str]]:
        taken: list[str] = []

        def watched() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield line

        try:
            for row in split_rows(watched(), self.sep, padded, bool(self.escaped)):
                # A stray quote swallows the rows after it, so a cell with a line break in it
                # must be quoted by the book.
                if len(taken) > 1 or (row and row[-1].endswith("\n")):
                    list(split_rows(taken, self.sep, padded, bool(self.escaped), strict=True))
                self.line += len(taken)
                taken.clear()
                yield row
        except csv.Error:
            raise self._fault(self.line + 1, "opens a quote that is never closed") from None

    def _fault(self, line: int, what: str) -> WorkbenchError:
        return WorkbenchError(f"Line {line:,} of {self.reading.path.name} {what}.")
