"""What a model will cost, from what one has cost; and so how many rows and folds can race."""

import math
from contextlib import suppress

from workbench.base import memory
from workbench.base.text import byte_size
from workbench.estimators.models.catalog import models
from workbench.estimators.preparation import MOST_CELLS, MOST_COLUMNS
from workbench.models.budget import Budget, growth
from workbench.models.candidates import shape_of
from workbench.models.fitting import FoldData, spare_memory
from workbench.models.portfolio import family_of
from workbench.models.run import Candidate, Entry
from workbench.models.scheduler import CUT_SHORT
from workbench.problem.problem import Problem

UNFINISHED = 2.0  # what a model that was cut short is taken to need, over what it had
# Halving a learning rate less than doubles the time, since the wait before a stop is the same.
RATE_EXPONENT = 0.8
PORTFOLIO_PILOTS = 10  # what the default portfolio costs, in fits of a plain LightGBM
FEWEST_SCORED_ROWS = 2000  # to choose iterations and a blend on
MATRIX_COPIES = 3  # that a fit holds of its matrix
SIZED_ROWS = 4000  # a matrix's width is found on so many
PILOT_GROWTH_SHARE = 0.3  # of the time left: what the pilot may cost on the rows that are raced


def fold_cost(problem: Problem, entry: Entry) -> float:
    """Seconds for one fold, if it were left to finish at its model's usual learning rate."""
    assert entry.candidate
    cost = entry.seconds / entry.folds_done * (UNFINISHED if entry.note == CUT_SHORT else 1)
    return cost * _pace(problem, entry.candidate) ** RATE_EXPONENT


def _pace(problem: Problem, candidate: Candidate) -> float:
    if family_of(candidate) != "boosting":
        return 1.0
    usual = models()[candidate.model].defaults(shape_of(problem))["learning_rate"]
    return float(candidate.params["learning_rate"] / usual)


def rows_and_folds(
    whole: Problem, piloted: Problem, pilot: Entry, budget: Budget, cores: int
) -> tuple[int, int]:
    """How many of the rows to race on, and how many of the folds to score."""
    spent = pilot.seconds + pilot.preparing
    more = max(PILOT_GROWTH_SHARE * budget.left / spent, 1)
    rows = int(round(more * len(piloted.X), -2))
    rows = len(whole.X) if rows > 0.5 * len(whole.X) else max(rows, len(piloted.X))
    more, train, scored = rows / len(piloted.X), *map(len, piloted.folds[-1])
    fit = fold_cost(piloted, pilot) * growth(more) + pilot.preparing * more
    affordable = cores * budget.left / (PORTFOLIO_PILOTS * fit)
    affordable -= sum(budget.growths(round(train * more))) / 2  # about half join the blend
    return rows, min(
        max(int(affordable), math.ceil(FEWEST_SCORED_ROWS / (scored * more))), len(whole.folds)
    )


def why_too_large(problem: Problem, candidate: Candidate, cores: int) -> str | None:
    """If its prepared rows, on every core at once, would not fit in the memory that is left."""
    X, copies = problem.X, cores * MATRIX_COPIES
    spare = spare_memory(problem) - cores * problem.X_all.memory_usage().sum()
    if copies * 8 * len(problem.X_all) * MOST_COLUMNS < spare or len(X) < SIZED_ROWS:
        return None
    with suppress(Exception):  # a preparation that fails says so in its own row
        few = FoldData.of(problem.sample(SIZED_ROWS))
        matrix = few.prepared(len(few.folds) - 1, candidate).X
        cells = min(matrix.size / matrix.shape[0] * len(problem.X_all), max(MOST_CELLS, X.size))
        if (need := round(copies * 8 * cells)) > spare:
            left, limit = byte_size(max(round(spare), 0)), byte_size(memory.memory_limit())
            return f"it would need about {byte_size(need)}, and {left} of the {limit} is left"
    return None
