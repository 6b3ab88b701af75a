"""Whether TabICL joins a race, and with how many views of the table."""

import time
from contextlib import suppress
from dataclasses import replace

import numpy as np

from workbench.base import memory
from workbench.base.errors import WorkbenchError
from workbench.base.jobs.pool import usable_cores
from workbench.base.pretrained.speed import core_seconds
from workbench.base.pretrained.weights import fetch, races_by_default
from workbench.base.text import byte_size, duration
from workbench.estimators.models.in_context import TABICL, published_for
from workbench.models.budget import Budget
from workbench.models.candidates import candidate_for, shape_of, why_unable
from workbench.models.fitting import FoldData
from workbench.models.fold_leaderboard import FoldLeaderboard
from workbench.models.portfolio import Slot
from workbench.models.run import Candidate, Entry
from workbench.problem.problem import Problem

# What it takes, in operations at the speed of a matrix product; benchmarks/pretrained.py times it.
FOR_A_ROW, FOR_A_CELL, FOR_A_PAIR_OF_ROWS = 90e6, 5e6, 35e3  # in one view
FOR_A_FIT, STARTING = 35e9, 280e9  # to read the weights, and to start a process
PROCESS_BYTES, VIEWED_ROW_BYTES = 500e6, 100e3
LEAST_SHARE, MOST_SHARE = 0.2, 0.5  # of the cores' time that is left
PLACE = 2  # models go before it, so that there is a good one whatever it does


def with_pretrained(board: FoldLeaderboard, budget: Budget) -> tuple[list[Slot], Budget]:
    """The slots to race, and the budget, which a download does not count against."""
    context, chosen = board.context, board.context.recipe.models
    others = [slot for slot in board.slots if slot.name != TABICL.name]
    is_default = not chosen.names and races_by_default(TABICL.name, chosen.pretrained)
    if TABICL.name in board.outcomes or not (is_default or TABICL.name in (chosen.names or ())):
        return board.slots, budget
    started = None
    try:
        if (planned := _planned(board, budget)) is None:
            return others, budget
        started, published = time.monotonic(), published_for(shape_of(board.problem))
        fetch(published, chosen.pretrained, lambda said: context.progress(0, said))
    except WorkbenchError as error:
        if not others:
            raise
        board.mark(Entry.failed(TABICL.name, error))
        slots = others
    else:
        views, part = planned
        candidate = candidate_for(board.problem, TABICL.name, {"n_estimators": views})
        share = sum(slot.share for slot in others[PLACE:]) * part / (1 - part)
        slots = [*others[:PLACE], Slot(candidate, max(share, 1)), *others[PLACE:]]
    waited = time.monotonic() - started if started else 0
    return slots, replace(budget, ends=budget.ends + waited)


def _planned(board: FoldLeaderboard, budget: Budget) -> tuple[int, float] | None:
    """Its views, and its part of the time left; None if it is left out. A named one is tried."""
    problem, chosen = board.problem, board.context.recipe.models
    candidate = candidate_for(problem, TABICL.name)
    if reason := why_unable(problem, candidate):
        board.leave_out(Slot(candidate), reason)
        return None
    cores = min(usable_cores(), len(problem.folds))
    left, starting = usable_cores() * budget.left, (cores + 1) * core_seconds(STARTING)
    each, views = _view_seconds(problem, candidate, budget), candidate.params["n_estimators"]
    if "n_estimators" not in chosen.params.get(TABICL.name, {}):
        while views > 1 and starting + views * each > MOST_SHARE * left:
            views //= 2
    need = starting + views * each
    if not chosen.names and (reason := _why_unaffordable(problem, views, need, left, cores)):
        board.leave_out(Slot(candidate), reason)
        return None
    return views, float(np.clip(need / max(left, 1), LEAST_SHARE, MOST_SHARE))


def operations(rows: int, columns: int, predicted: int) -> float:
    """For one view of so many training `rows`, and so many more that are `predicted`."""
    each = FOR_A_ROW + FOR_A_CELL * columns + FOR_A_PAIR_OF_ROWS * rows
    return FOR_A_FIT + (rows + predicted) * each


def _view_seconds(problem: Problem, candidate: Candidate, budget: Budget) -> float:
    """Of the folds, and of the final models with their holdout."""
    columns = problem.X.shape[1]
    with suppress(Exception):  # a preparation that fails says so in its own row
        columns = FoldData.of(problem).prepared(len(problem.folds) - 1, candidate).X.shape[1]
    sizes = [(len(train), len(scored)) for train, scored in problem.folds]
    sizes += [(rows, len(problem.X_holdout)) for rows in budget.final_rows]
    return core_seconds(sum(operations(rows, columns, scored) for rows, scored in sizes))


def _why_unaffordable(
    problem: Problem, views: int, need: float, left: float, cores: int
) -> str | None:
    if need > MOST_SHARE * left:
        more = (need / MOST_SHARE - left) / usable_cores()
        return f"it needs a budget of about {duration(problem.recipe.models.budget + 1.2 * more)}"
    held = round(cores * (PROCESS_BYTES + views * len(problem.X_all) * VIEWED_ROW_BYTES))
    return f"it needs about {byte_size(held)} of memory" if held > memory.room() else None
