"""How the memory that a table leaves is shared by the checks, the race and its fits."""

import numpy as np
import pandas as pd

from workbench.base import memory
from workbench.base.columns import column_kind
from workbench.base.jobs.pool import usable_cores
from workbench.base.recipe import Models
from workbench.problem.problem import Problem

FIT_COPIES = 3.5  # that the leanest fit holds of its rows
WORKER_COST = 60 * 10**6  # of each after the first: the pages of its parent that it writes to
LEAST_FOR_A_FIT = 100 * 10**6  # for another to run beside it
LEAST_ALLOWANCE = 60 * 10**6
RESULTS_SHARE = 0.25  # of the spare memory, for the sample that is raced and its predictions
PREDICTION_COPIES = 20  # of a row: one for each model, fold's checkpoint, and try at a blend
REMEMBERED_TEXT = 6  # times its size, for the terms that are kept of a text once it is read
FEWEST_RACED = 2000
# A race on a small part of its table is short of time, and filling more would only take longer.
SAMPLED_ALLOWANCE, SAMPLED_COPIES = 400 * 10**6, 1.7  # of the table, under the default budget


def size_of(rows: pd.DataFrame) -> int:
    return int(rows.memory_usage().sum())


def text_per_row(rows: pd.DataFrame) -> float:
    """In bytes."""
    texts = [name for name in rows if column_kind(rows[name]) == "text"]
    return float(rows[texts].memory_usage(index=False).sum() / len(rows))


def has_room_for_checks(problem: Problem) -> bool:
    """Beside the race. Otherwise they wait until the model is saved."""
    return memory.spare(size_of(problem.X_all)) > 3 * _checks_cost(problem)


def _checks_cost(problem: Problem) -> float:
    size = size_of(problem.X_all)
    return 2 * WORKER_COST + memory.for_checks(len(problem.X_all), size) + size / 2


def spare_memory(problem: Problem) -> float:
    """The bytes that are left for a race."""
    spare = memory.spare(size_of(problem.X_all))
    return spare - _checks_cost(problem) if has_room_for_checks(problem) else spare


def most_raced_rows(problem: Problem) -> int:
    """Those whose predictions there is room for."""
    each = 2 * size_of(problem.X) / len(problem.X) + REMEMBERED_TEXT * text_per_row(problem.X)
    each += 8 * PREDICTION_COPIES * max(len(problem.classes), 1)
    rows = int(float(f"{RESULTS_SHARE * spare_memory(problem) / each:.2g}"))
    return min(max(rows, FEWEST_RACED), len(problem.X))


def fits_at_once(problem: Problem, X: pd.DataFrame) -> int:
    """One for each core, or as many on these rows as the memory holds."""
    each = WORKER_COST + max(FIT_COPIES * size_of(X), LEAST_FOR_A_FIT)
    fitting = ((1 - RESULTS_SHARE) * spare_memory(problem) + WORKER_COST) // each
    return int(np.clip(fitting, 1, usable_cores()))


def allowance(problem: Problem, workers: int) -> float:
    """The bytes past which each of so many workers is stopped."""
    shared = (1 - RESULTS_SHARE) * spare_memory(problem) - WORKER_COST * (workers - 1)
    return max(shared / workers, LEAST_ALLOWANCE)


def planned_bytes(problem: Problem, allowed: float) -> float:
    """What a fit aims to keep within, given its worker's allowance."""
    if 2 * len(problem.X) >= len(problem.X_all):
        return allowed
    usual = max(SAMPLED_ALLOWANCE, SAMPLED_COPIES * size_of(problem.X_all))
    return min(allowed, usual * max(problem.recipe.models.budget / Models().budget, 1))
