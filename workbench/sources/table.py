"""A table in memory, with everything that was decided while reading it."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.read_options import Kind, ReadOptions
from workbench.sources.formats import ColumnFormat


@dataclass(frozen=True, eq=False)
class Sample:
    """The source rows that a table holds, of so many `rows`. A first look has no `key`, nor
    `positions`, and of text it only estimates the `rows`.
    """

    rows: int
    positions: np.ndarray = field(default_factory=lambda: np.arange(0))
    key: str | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Table:
    """`frame` is indexed by source row, from 0, and its column names are unique strings.

    Numbers are int64 or float64, categories are `category` with text levels spelt as in the file,
    dates are naive datetime64, and free text is `str`. A boolean written 0 and 1 stays a number;
    one written in words is a category. An id is a number or text, as written.
    """

    path: Path
    frame: pd.DataFrame
    formats: dict[str, ColumnFormat]
    options: ReadOptions  # as resolved: reading with them again decides nothing anew
    notes: tuple[str, ...]
    digest: str  # of the file's bytes
    sheets: tuple[str, ...] = ()  # of a workbook
    unparsed: dict[str, int] = field(default_factory=dict)  # cells that failed, by column
    sample: Sample | None = None  # if the source is too large; `frame` then counts its own rows
    derived: tuple[str, tuple[Any, ...]] | None = None  # a target, and the steps that added it

    @property
    def rows(self) -> int:
        """Of the source."""
        return self.sample.rows if self.sample else len(self.frame)

    @property
    def as_read(self) -> "Table":
        """Without a derived target."""
        if not self.derived:
            return self
        formats = {name: each for name, each in self.formats.items() if name != self.derived[0]}
        return replace(self, frame=self.frame[list(formats)], formats=formats, derived=None)

    @property
    def kinds(self) -> dict[str, Kind]:
        return {name: column.kind for name, column in self.formats.items()}

    @property
    def measured(self) -> pd.DataFrame:
        """The columns that have a distribution: not ids, free text or empty ones."""
        skipped = ("id", "text", "empty")
        return self.frame[[name for name, kind in self.kinds.items() if kind not in skipped]]
