"""A table in memory, with everything that was decided while reading it."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from workbench.base.read_options import Kind, ReadOptions
from workbench.sources.formats import ColumnFormat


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

    @property
    def kinds(self) -> dict[str, Kind]:
        return {name: column.kind for name, column in self.formats.items()}

    @property
    def measured(self) -> pd.DataFrame:
        """The columns that have a distribution: not ids, free text or empty ones."""
        skipped = ("id", "text", "empty")
        return self.frame[[name for name, kind in self.kinds.items() if kind not in skipped]]
