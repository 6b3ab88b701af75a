"""The model's columns: how they are found in a file or a frame, read, and judged."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from workbench.base.applicability_domain import Domain
from workbench.base.errors import require_columns
from workbench.deploy.inference import CHUNK_ROWS, domain_flags, outside_where
from workbench.sources.batches import apply_formats, formats_for
from workbench.sources.formats import ColumnFormat
from workbench.sources.saved_reading import batches_as_trained
from workbench.sources.source import FrameSource


@dataclass
class Inputs:
    required: list[str]
    formats: dict[str, ColumnFormat]  # of those, and of any that a filter reads if they are there
    domain: Domain
    header: list[str]  # of the training file, by which a new file's is found
    layout: dict[str, Any]  # of the training file
    batch_rows: int | None  # None if a row's answer depends on the rows around it
    exposure: str | None
    past_values: dict[str, str]  # the hidden columns of lags, each with its source
    related: Any = None  # the related tables, if the model has any
    shaping: Any = None  # its queries, if it has any

    @classmethod
    def from_json(cls, path: Path, related: Any = None, shaping: Any = None) -> Self:
        saved = json.loads(path.read_bytes())
        formats = {name: ColumnFormat(**each) for name, each in saved["formats"].items()}
        typed = {"formats": formats, "domain": Domain(**saved["domain"])}
        return cls(**saved | typed, related=related, shaping=shaping)

    def frame_cells(self, rows: pd.DataFrame, notes: list[str] | None = None) -> pd.DataFrame:
        (cells,) = FrameSource(rows).batches(self.header)
        if self.shaping:
            cells = self.shaping.cells(cells, "the rows to predict", self.required, notes, True)
        require_columns(self.required, cells.columns, "the rows to predict")
        return cells

    def file_cells(self, path: Path, notes: list[str], **options: Any) -> Iterator[pd.DataFrame]:
        """In batches, from the file as it looks or else laid out as the training file was."""
        rows = self.batch_rows or CHUNK_ROWS
        header, required = self.header, self.required
        if self.shaping:
            header = list(self.shaping.formats)
            required = [name for name in self.shaping.needs(required) if name in required]
        every = batches_as_trained(path, self.layout, header, required, rows, notes, **options)
        if self.shaping:
            every = self.shaping.batches(every, path.name, self.required, notes, True)
        return every if self.batch_rows else iter([pd.concat(every)])

    def identities(self, cells: pd.DataFrame) -> pd.DataFrame | None:
        """What names each answer, unless the answers are for the very rows that were given."""
        return None

    def typed(self, cells: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
        """The columns read as in training and joined, and for each which cells were unreadable."""
        frame, unreadable = apply_formats(cells, formats_for(self.formats, cells.columns))
        unreadable |= outside_where(cells)
        return self.related.joined(frame) if self.related else frame, unreadable

    def flags(self, frame: pd.DataFrame, unreadable: Mapping[str, Any]) -> dict[str, np.ndarray]:
        related = self.related.flags(frame) if self.related else {}
        flagged, columns = domain_flags(
            frame, unreadable, self.required, self.domain, self.exposure, self.past_values, related
        )
        return {"out_of_domain": flagged, "out_of_domain_columns": columns}
