"""The model's columns: how they are found in a file or a frame, read, and judged."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from workbench.analyses.evaluation.domain import Domain
from workbench.base.errors import WorkbenchError, require_columns
from workbench.base.read_options import ReadOptions
from workbench.deploy.answers import CHUNK_ROWS, domain_flags
from workbench.sources import containers
from workbench.sources.batches import apply_formats, read_batches
from workbench.sources.formats import ColumnFormat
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

    @classmethod
    def from_json(cls, path: Path) -> Self:
        saved = json.loads(path.read_bytes())
        formats = {name: ColumnFormat(**each) for name, each in saved["formats"].items()}
        return cls(**saved | {"formats": formats, "domain": Domain(**saved["domain"])})

    def frame_cells(self, rows: pd.DataFrame) -> pd.DataFrame:
        (cells,) = FrameSource(rows).batches(self.header)
        require_columns(self.required, cells.columns, "the rows to predict")
        return cells

    def file_cells(self, path: Path, notes: list[str], **options: Any) -> Iterator[pd.DataFrame]:
        """In batches, from the file as it looks or else laid out as the training file was."""
        with containers.explained(path):
            is_text = containers.container(path) == "text"
            is_legacy = is_text and not containers.text_encoding(path, None, False).startswith(
                "utf"
            )
        # Older encodings cannot be told apart in a few rows, so the training file's is tried first.
        usual = {"encoding": self.layout["encoding"] if is_legacy else None}
        failures = []
        for layout in (usual, self.layout | usual, {}):
            notes.clear()
            how = ReadOptions(**layout | options)
            batches = read_batches(path, how, self.header, self.batch_rows or CHUNK_ROWS, notes)
            try:
                first = next(batches, pd.DataFrame())
                require_columns(self.required, first.columns, path.name)
            except WorkbenchError as error:
                failures.append(error)
            else:
                every = chain([first], batches)
                return every if self.batch_rows else iter([pd.concat(every)])
        raise failures[0]

    def typed(self, cells: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
        """The columns read as in training, and for each which cells were unreadable."""
        return apply_formats(cells, {n: f for n, f in self.formats.items() if n in cells})

    def flags(self, frame: pd.DataFrame, unreadable: Mapping[str, Any]) -> dict[str, np.ndarray]:
        flagged, columns = domain_flags(
            frame, unreadable, self.required, self.domain, self.exposure, self.past_values
        )
        return {"out_of_domain": flagged, "out_of_domain_columns": columns}
