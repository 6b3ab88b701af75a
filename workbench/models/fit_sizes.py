"""How many rows of a model fit in a worker's memory."""

from contextlib import suppress
from weakref import WeakKeyDictionary

from workbench.estimators.models.catalog import models
from workbench.estimators.preparation import MOST_CELLS, MOST_COLUMNS
from workbench.models.allowance import REMEMBERED_TEXT, planned_bytes, size_of, text_per_row
from workbench.models.fitting import CACHE_SHARE, FoldData
from workbench.models.run import Candidate
from workbench.problem.problem import Problem

FEWEST_ROWS = 500
SIZED_ROWS, SIZED_BYTES = 4000, 10**6  # of the table, on which a matrix's width is found
# What a fit holds: of each training row and of each scored one, and besides.
MATRIX_COPIES, SCORED_COPIES, FRAME_COPIES = 3, 2, 2
TEXT_COPIES = 50  # times its size, while the terms of a text are weighed
CLASS_BYTES, SCORED_CLASS_BYTES, SETUP_BYTES = 60, 200, 25 * 10**6

_widths: WeakKeyDictionary[Problem, dict[str, float]] = WeakKeyDictionary()


def rows_that_fit(
    problem: Problem, candidate: Candidate, allowed: float, rows: int, scored: int = 0
) -> int:
    """Of so many training `rows`, beside the `scored` ones. An estimate, which workers enforce."""
    free = (1 - CACHE_SHARE) * planned_bytes(problem, allowed) - SETUP_BYTES
    frame, classes = FRAME_COPIES * size_of(problem.X) / len(problem.X), len(problem.classes)
    text = text_per_row(problem.X)

    def fitting(width: float) -> float:
        each_scored = frame + 8 * SCORED_COPIES * width + SCORED_CLASS_BYTES * max(classes, 1)
        each = frame + 8 * MATRIX_COPIES * width + CLASS_BYTES * max(classes, 1)
        each, each_scored = each + TEXT_COPIES * text, each_scored + REMEMBERED_TEXT * text
        return (free - scored * each_scored) / each

    if fitting(MOST_COLUMNS + problem.X.shape[1]) >= rows:
        return rows
    width = _width(problem, candidate)
    if fitting(min(width, max(MOST_CELLS / rows, problem.X.shape[1]))) >= rows:
        return rows
    return min(int(float(f"{max(fitting(width), FEWEST_ROWS):.2g}")), rows)


def within_memory(problem: Problem, candidate: Candidate, allowed: float) -> Candidate:
    """With `most_rows`, if those of a fold would not fit."""
    rows, scored = (max(map(len, side)) for side in zip(*problem.folds, strict=True))
    most = rows_that_fit(problem, candidate, allowed, rows, scored)
    most = min(most, candidate.most_rows or most)
    return candidate.model_copy(update={"most_rows": most}) if most < rows else candidate


def on_half(candidate: Candidate, rows: int) -> Candidate | None:
    """After it ran out of memory on so many `rows`. None if those were few already."""
    half = min(candidate.most_rows or rows, rows) // 2
    return candidate.model_copy(update={"most_rows": half}) if half >= FEWEST_ROWS else None


def _width(problem: Problem, candidate: Candidate) -> float:
    """The stored cells of a row, in the candidate's style of preparation."""
    known, style = _widths.setdefault(problem, {}), models()[candidate.model].style
    if style not in known:
        known[style] = problem.X.shape[1]
        with suppress(Exception):  # a preparation that fails says so in its own row
            affordable = SIZED_BYTES * len(problem.X) // size_of(problem.X)
            rows = min(max(affordable, FEWEST_ROWS), SIZED_ROWS)
            few = FoldData.of(problem.sample(rows))
            matrix = few.prepared(len(few.folds) - 1, candidate).X
            known[style] = matrix.size / matrix.shape[0]
    return known[style]
