"""The inputs of a model of a log: events come in, and each entity's row is made from them."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.export.folder.standalone.inputs import Inputs
from workbench.sources.log.history import Log
from workbench.sources.log.newer import identities, newer_events, rows_now
from workbench.sources.saved_reading import batches_as_trained
from workbench.sources.source import FrameSource

EVENT_BATCH = 500_000


class LogInputs(Inputs):
    log: Log

    def read_log(self, path: Path) -> None:
        self.log = Log.from_plain(json.loads(path.read_bytes()))

    def frame_cells(self, rows: pd.DataFrame, notes: list[str] | None = None) -> pd.DataFrame:
        batches = FrameSource(rows).batches(self._file_header)
        return self._entities(batches, "the log", [] if notes is None else notes)

    def file_cells(self, path: Path, notes: list[str], **options: Any) -> Iterator[pd.DataFrame]:
        header, required = self._file_header, [] if self.shaping else self.log.columns
        batches = batches_as_trained(
            path, self.layout, header, required, EVENT_BATCH, notes, **options
        )
        yield self._entities(batches, path.name, notes)

    def identities(self, cells: pd.DataFrame) -> pd.DataFrame:
        return identities(self.log, cells)

    @property
    def _file_header(self) -> list[str]:
        return list(self.shaping.formats) if self.shaping else self.log.columns

    def _entities(
        self, batches: Iterable[pd.DataFrame], where: str, notes: list[str]
    ) -> pd.DataFrame:
        if self.shaping:
            batches = self.shaping.batches(batches, where, self.log.columns, notes)
        return rows_now(newer_events(self.log, batches, where, notes))
