"""A table that is read a batch at a time, since it may not fit in memory."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from workbench.base.address import is_collection, root_of
from workbench.base.errors import WorkbenchError
from workbench.base.read_options import ReadOptions
from workbench.sources import containers
from workbench.sources.cells import Reading
from workbench.sources.fingerprint import known_digest, whole_digest
from workbench.sources.folder import (
    aligned,
    column_union,
    folder_notes,
    joined,
    partitions_of,
    table_files,
    with_partitions,
)
from workbench.sources.parquet import parquet_cells
from workbench.sources.read import file_cells

BATCH_CELLS = 2_000_000
PART_ROWS = 250_000  # that a cluster's worker takes at a time, unless one row group has more
LOOKED_AT, LOOKED_AT_PARTS = 20_000, 16  # rows for a first look, and the places they come from
PACKING = 6  # what compressed text is taken to unpack to
TEXT_TYPES = ("BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY")


@dataclass(frozen=True)
class Part:
    """Some row groups of a Parquet file. `first` is the source row that they start at."""

    file: Path
    groups: tuple[int, ...]
    first: int
    rows: int
    text_bytes: int
    columns: int


@dataclass(frozen=True, eq=False)
class Scan:
    path: Path
    options: ReadOptions

    @cached_property
    def files(self) -> list[Path]:
        with containers.explained(self.path):
            return table_files(self.path) if is_collection(self.path) else [self.path]

    @cached_property
    def kind(self) -> str | None:
        """`parquet` or `text`; None for a kind of file that can only be read whole."""
        with containers.explained(self.files[0]):
            if (found := containers.container(self.files[0])) == "text":
                return found
            with self.files[0].open("rb") as file:
                return "parquet" if file.read(4) == b"PAR1" else None

    @cached_property
    def parts(self) -> list[Part]:
        """Of Parquet, from the files' footers alone."""
        parts = [part for file in self.files for part in _parts_of(file)]
        firsts = accumulate((part.rows for part in parts), initial=0)
        return [replace(part, first=first) for part, first in zip(parts, firsts, strict=False)]

    @cached_property
    def size(self) -> tuple[int, int]:
        """About how many rows it has, exactly for Parquet, and about their bytes in memory."""
        if self.kind == "parquet":
            cells = sum(8 * part.rows * part.columns + part.text_bytes for part in self.parts)
            return sum(part.rows for part in self.parts), cells
        with containers.explained(self.files[0]), containers.open_bytes(self.files[0]) as file:
            start = file.read(2**20)
        with self.files[0].open("rb") as file:
            packing = 1 if file.read(len(start)) == start else PACKING
        text = packing * sum(file.stat().st_size for file in self.files)
        rows = math.ceil(text * (start.count(b"\n") + 1) / max(len(start), 1))
        separators = max(map(start.count, (b",", b";", b"\t", b"|"))) / max(len(start), 1)
        return rows, int(max(text, 8 * (text * separators + rows)))

    def fingerprint(self, at_once: bool = False) -> str:
        """Of all its bytes. `at_once`, it is empty if they would have to be read for it."""
        return (known_digest if at_once else whole_digest)(self.path, self.files)

    def reading(self) -> Reading:
        """For one pass, in which it gathers what is decided and noted."""
        return Reading(self.path, self.options, batch_rows=LOOKED_AT, keeps_empty_rows=False)

    @cached_property
    def _columns(self) -> tuple[list[str], list[str]]:
        """Of Parquet: the names, and the notes on them."""
        reading = self.reading()
        names = column_union(reading, self.files, parquet_cells)
        return names, [*folder_notes(self.path, self.files), *reading.notes]

    @property
    def names(self) -> list[str]:
        return self._columns[0]

    def first_look(self, reading: Reading) -> pd.DataFrame:
        """Some rows, at once: of Parquet from all over, and of text the first."""
        if self.kind == "text":
            return next(file_cells(reading), pd.DataFrame()).head(LOOKED_AT)
        reading.notes += self._columns[1]
        places = np.unique(np.linspace(0, len(self.parts) - 1, LOOKED_AT_PARTS, dtype=int))
        rows = LOOKED_AT // len(places)
        looks = [next(self.batches_of(self.parts[at], None, rows)) for at in places]
        return joined(looks, self.names)

    def batches(
        self, columns: Sequence[str] | None = None, reading: Reading | None = None
    ) -> Iterator[pd.DataFrame]:
        """The cells of these columns, or of all, indexed by source row."""
        reading = reading or self.reading()
        if self.kind == "parquet":
            reading.notes += self._columns[1]
            yield from (batch for part in self.parts for batch in self.batches_of(part, columns))
            return
        done = 0
        for frame in file_cells(reading):
            frame.index = pd.RangeIndex(done, done := done + len(frame))
            yield frame if columns is None else frame[list(columns)]

    def batches_of(
        self, part: Part, columns: Sequence[str] | None = None, rows: int | None = None
    ) -> Iterator[pd.DataFrame]:
        names, done = list(self.names if columns is None else columns), part.first
        partitions = partitions_of(part.file, root_of(self.path))
        rows = rows or max(min(BATCH_CELLS // max(len(names), 1), PART_ROWS), 1000)
        stored = None if columns is None else [name for name in columns if name not in partitions]
        reading = Reading(part.file, self.options, batch_rows=rows)
        with containers.explained(part.file):
            for frame in parquet_cells(reading, part.groups, stored):
                frame.index = pd.RangeIndex(done, done := done + len(frame))
                yield aligned(with_partitions(frame, partitions), names)


def _parts_of(file: Path) -> Iterator[Part]:
    try:
        with containers.explained(file):
            footer = pyarrow.parquet.read_metadata(file)
    except pa.ArrowException as error:
        raise WorkbenchError(f"Cannot read {file.name} as Parquet: {error}") from error
    width = footer.num_columns
    texts = [at for at in range(width) if footer.schema.column(at).physical_type in TEXT_TYPES]
    groups, rows, text = list[int](), 0, 0
    for at in range(footer.num_row_groups):
        group = footer.row_group(at)
        groups, rows = [*groups, at], rows + group.num_rows
        text += sum(group.column(column).total_uncompressed_size for column in texts)
        if rows >= PART_ROWS or (rows and at == footer.num_row_groups - 1):
            yield Part(file, tuple(groups), 0, rows, text, width)
            groups, rows, text = [], 0, 0
