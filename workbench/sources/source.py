"""Where rows come from. A row's key is its position in its source, from 0."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from workbench.base.errors import WorkbenchError, listed
from workbench.base.project import Project
from workbench.base.read_options import ReadOptions
from workbench.sources.arrow_cells import arrow_column
from workbench.sources.batches import matched_names, read_batches
from workbench.sources.layout import clean_name, column_names
from workbench.sources.read import read_table
from workbench.sources.table import Table


@dataclass(frozen=True)
class FileSource:
    path: Path

    def load(self, options: ReadOptions | None = None) -> Table:
        return read_table(self.path, options)

    def batches(self, expected: Sequence[str]) -> Iterator[pd.DataFrame]:
        return read_batches(self.path, ReadOptions(), expected)


@dataclass(frozen=True, eq=False)
class FrameSource:
    """Typed as the Parquet file that a project keeps of it. Its index is left out."""

    frame: pd.DataFrame

    def fingerprint(self) -> str:
        return hashlib.sha256(self._parquet).hexdigest()

    def load(self, options: ReadOptions | None = None) -> Table:
        with TemporaryDirectory() as folder:
            return self.stored(Project(Path(folder))).load(options)

    def batches(self, expected: Sequence[str]) -> Iterator[pd.DataFrame]:
        names = pd.Index(matched_names([clean_name(str(n)) for n in self.frame.columns], expected))
        cells = self.frame.set_axis(names, axis=1).reset_index(drop=True)
        if names.has_duplicates:
            if twice := [name for name in names[names.duplicated()] if name in expected]:
                raise WorkbenchError(f"The frame has more than one column called {listed(twice)}.")
            cells = cells.loc[:, ~names.duplicated()]
        yield cells

    def stored(self, project: Project) -> FileSource:
        """As a file of its own in the project, so that it replaces no frame kept before."""
        path = project.folder / "data" / self.fingerprint()[:12] / "table.parquet"
        with project.replacing(path) as scratch:
            scratch.write_bytes(self._parquet)
        return FileSource(path)

    @cached_property
    def _parquet(self) -> bytes:
        if self.frame.empty:
            raise WorkbenchError("The frame has no rows or no columns.")
        names = [" ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in self.frame]
        names, _ = column_names(names, len(names), [])
        columns = [arrow_column(column) for _, column in self.frame.items()]
        buffer = pa.BufferOutputStream()
        pyarrow.parquet.write_table(pa.table(columns, names=names), buffer)
        return bytes(buffer.getvalue())
