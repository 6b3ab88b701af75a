"""Finding a model's columns in a file, given how its training file was laid out."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.base.address import is_collection
from workbench.base.errors import WorkbenchError, require_columns
from workbench.base.read_options import ReadOptions
from workbench.sources import containers
from workbench.sources.batches import read_batches


def batches_as_trained(
    path: Path,
    layout: Mapping[str, Any],
    header: Sequence[str],
    required: Sequence[str],
    rows: int,
    notes: list[str],
    **options: Any,
) -> Iterator[pd.DataFrame]:
    """The cells, from the file as it looks or else with the training file's `layout`."""
    # Older encodings cannot be told apart in a few rows, so the training file's is tried first.
    trained = layout.get("encoding") or "utf"
    may_be_trained = not trained.startswith("utf") and _has_older_encoding(path)
    usual = {"encoding": trained if may_be_trained else None}
    failures = []
    for tried in (usual, {**layout, **usual}, {}):
        notes.clear()
        batches = read_batches(path, ReadOptions(**tried | options), header, rows, notes)
        try:
            first = next(batches, pd.DataFrame())
            require_columns(required, first.columns, path.name)
        except WorkbenchError as error:
            failures.append(error)
        else:
            return chain([first], batches)
    raise failures[0]


def _has_older_encoding(path: Path) -> bool:
    with containers.explained(path):
        if is_collection(path) or containers.container(path) != "text":
            return False
        return not containers.text_encoding(path, None, False).startswith("utf")
