"""A file's rows with their answers, a batch at a time: here, or by a cluster's workers."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.base.jobs.pool import in_order, open_pool
from workbench.base.read_options import ReadOptions
from workbench.deploy.input_file import new_batches
from workbench.deploy.predictor import Answers, Predictor
from workbench.sources.batches import matched_names
from workbench.sources.scan import Part, Scan


@dataclass(frozen=True, eq=False)
class Answered:
    """`frame` has the model's columns of the `cells`, typed."""

    cells: pd.DataFrame
    frame: pd.DataFrame
    unreadable: dict[str, pd.Series]
    answers: Answers


def can_spread(predictor: Predictor, file: Path) -> bool:
    """Workers each take a part, which Parquet has, and which lacks a lag's earlier rows."""
    scan, looks_around = (
        Scan(file, ReadOptions()),
        predictor.needs_history or predictor.card.related,
    )
    return not looks_around and scan.kind == "parquet" and bool(scan.parts)


def answered(
    predictor: Predictor,
    file: Path,
    reading: Mapping[str, Any],
    notes: list[str],
    scheduler: str | None = None,
) -> Iterator[Answered]:
    if scheduler is None:
        batches = new_batches(predictor, file, reading, notes)
        yield from (_answered(predictor, cells, file) for cells in batches)
        return
    if not can_spread(predictor, file):
        raise WorkbenchError(
            "A cluster predicts Parquet files that have rows, with a model that reads no "
            "neighbouring rows or related tables. Leave out --scheduler."
        )
    scan = Scan(file.resolve(), ReadOptions())
    scan.names  # noqa: B018 - found once, before the workers get it
    with closing(open_pool((predictor, scan), scheduler)) as pool:
        for part in in_order(pool, _of_part, [(part,) for part in scan.parts]):
            yield from part


def _answered(predictor: Predictor, cells: pd.DataFrame, file: Path) -> Answered:
    frame, unreadable = predictor.typed(cells, file.name)
    return Answered(cells, frame, unreadable, predictor.answers(frame, unreadable))


def _of_part(shared: tuple[Predictor, Scan], part: Part) -> list[Answered]:
    predictor, scan = shared
    names = pd.Index(matched_names(scan.names, list(predictor.card.formats)))
    batches = (cells.set_axis(names, axis=1) for cells in scan.batches_of(part))
    return [_answered(predictor, cells, scan.path) for cells in batches]
