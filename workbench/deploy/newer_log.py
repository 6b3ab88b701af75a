"""What a saved model answers for: a file's own rows or, of a log, a row for each entity."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.deploy.card import Card
from workbench.deploy.input_file import new_batches
from workbench.deploy.predictor import Predictor
from workbench.sources.log.history import Events
from workbench.sources.log.newer import newer_events, rows_now
from workbench.sources.source import FrameSource

# The reader's notes that are worth repeating: on skipped rows, not on encodings or separators.
ABOUT_ROWS = re.compile(r"\b(row|line|sheet)s?\b")


def log_events(
    predictor: Predictor, path: Path, reading: Mapping[str, Any], notes: list[str]
) -> Events:
    """A query that chose the events to learn from chooses these too."""
    assert predictor.card.log
    batches = new_batches(predictor, path, reading, notes, every_row=False)
    events = newer_events(predictor.card.log, batches, path.name, notes)
    notes[:] = filter(ABOUT_ROWS.search, notes)
    return events


def batches_to_predict(
    predictor: Predictor, path: Path, reading: Mapping[str, Any], notes: list[str]
) -> Iterator[pd.DataFrame]:
    if predictor.card.log:
        return iter([rows_now(log_events(predictor, path, reading, notes))])
    return new_batches(predictor, path, reading, notes)


def frame_to_predict(predictor: Predictor, rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    card, where = predictor.card, "the rows to predict"
    (cells,) = FrameSource(rows).batches(card.shaping.header(card.formats_read))
    cells = card.shaping.cells(cells, where, card.columns_read, notes, every_row=not card.log)
    return rows_now(newer_events(card.log, [cells], "the log", notes)) if card.log else cells


def require_no_log(card: Card, what: str) -> None:
    """For whatever answers one row at a time."""
    if card.log:
        raise WorkbenchError(
            f"{what} takes rows one at a time, and this model sums up each `{card.log.entity}` "
            "from a whole log. Use `workbench predict`, Python or the model folder (--model)."
        )
