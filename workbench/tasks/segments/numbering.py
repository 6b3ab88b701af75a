"""Segments keep their numbers from one clustering to the next, so that names follow them."""

from collections.abc import Collection
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from workbench.base.columns import HIDDEN, sample_positions
from workbench.base.errors import ReadOnlyError, WorkbenchError
from workbench.estimators.clustering.segmenter import Segmenter
from workbench.models.replay import entry_path
from workbench.models.run import Run, run_folder, run_ids
from workbench.problem.context import Context

EXAMPLES, EXAMPLE_ROWS = ".segments.parquet", 2_000
NUMBER = f"{HIDDEN}segment number"
SAME_ROWS = 0.6  # Jaccard similarity; above 0.5 no segment can match two others


def numbered(
    segmenter: Segmenter, context: Context, run: Run, model: str, X: pd.DataFrame
) -> Segmenter:
    """When a clustering is first looked at or saved, examples of each number are kept with it."""
    path = entry_path(context.home, run, model, EXAMPLES)
    named = [int(key) for key in context.recipe.clustering.names if key.isdecimal()]
    rows = X.iloc[sample_positions(len(X), EXAMPLE_ROWS, 0)]
    if path.exists():
        segmenter.numbers_ = _inherited(segmenter, path, rows, named)
        return segmenter
    earlier = _last_examples(context, run)
    is_first_run = run.id == run_ids(context.home)[-1]
    was_named_before = "names" in run.recipe.get("clustering", {}) and not is_first_run
    if named and (earlier or was_named_before):
        segmenter.numbers_ = _inherited(segmenter, earlier, rows, named)
    with suppress(ReadOnlyError), context.home.replacing(path) as scratch:
        numbers = np.take(segmenter.numbers, segmenter.predict(rows))
        rows.assign(**{NUMBER: numbers}).to_parquet(scratch)
    return segmenter


def _last_examples(context: Context, run: Run) -> Path | None:
    for run_id in run_ids(context.home):
        kept = list(run_folder(context.home, run_id).glob(f"*{EXAMPLES}"))
        if kept and int(run_id) <= int(run.id):
            return max(kept, key=lambda path: path.stat().st_mtime_ns)
    return None


def _inherited(
    segmenter: Segmenter, examples: Path | None, rows: pd.DataFrame, named: Collection[int]
) -> list[int]:
    """A segment that was there before keeps its number. The others get numbers with no name."""
    matches: dict[int, int] = {}
    if examples:
        # They may be damaged, or lack a column that is used now.
        with suppress(WorkbenchError, OSError, KeyError, ValueError):
            matches = _same_segments(segmenter, pd.read_parquet(examples), rows)
    free = (n for n in count(1) if n not in named and n not in matches.values())
    return [matches.get(position) or next(free) for position in range(segmenter.k)]


def _same_segments(segmenter: Segmenter, old: pd.DataFrame, new: pd.DataFrame) -> dict[int, int]:
    """The old number of each segment that takes much the same `old` rows, and lies where they do.

    The rows of a segment that has gone all join the nearest one, however far away that is.
    """
    numbers, matches = old.pop(NUMBER).to_numpy(), {}
    old_points, new_points = segmenter.points(old), segmenter.points(new)
    old_segments, new_segments = segmenter.predict(old), segmenter.predict(new)
    for number in np.unique(numbers):
        was = numbers == number
        position = int(np.bincount(old_segments[was]).argmax())
        joins, members = old_segments == position, new_points[new_segments == position]
        if (was & joins).sum() < SAME_ROWS * (was | joins).sum() or not len(members):
            continue
        radius = np.sqrt(old_points[was].var(axis=0).sum())
        moved = np.linalg.norm(members.mean(axis=0) - old_points[was].mean(axis=0))
        if moved <= radius or np.isclose(moved, 0):
            matches[position] = int(number)
    return matches
