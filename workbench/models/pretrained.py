"""Whether TabICL joins a race, and with how many views of the table."""

import time
from contextlib import suppress
from dataclasses import replace

from workbench.base import memory
from workbench.base.errors import WorkbenchError
from workbench.base.jobs.pool import usable_cores
from workbench.base.pretrained.speed import core_seconds
from workbench.base.pretrained.weights import OFF, fetch, is_installed
from workbench.base.text import byte_size, duration
from workbench.estimators.models.in_context import TABICL, published_for
from workbench.models.budget import Budget
from workbench.models.candidates import candidate_for, shape_of, why_unable
from workbench.models.fitting import FoldData
from workbench.models.fold_leaderboard import FoldLeaderboard
from workbench.models.portfolio import Slot
from workbench.models.run import Candidate, Entry
from workbench.problem.problem import Problem

# Operations for a row in one view, and start-up for each process; benchmarks/pretrained.py
# holds them against the time that is taken.
FOR_A_ROW, FOR_A_CELL, FOR_A_PAIR_OF_ROWS, STARTING = 65e6, 4e6, 30e3, 300e9
PROCESS_BYTES, VIEWED_ROW_BYTES = 500e6, 100e3
MOST_SHARE = 0.5  # of the cores' time that is left
PLACE = 2  # models go before it, so that there is a good one whatever it does


def with_pretrained(board: FoldLeaderboard, budget: Budget) -> tuple[list[Slot], Budget]:
    """The slots to race, and the budget, which a download does not count against."""
    chosen, problem = board.context.recipe.models, board.problem
    slots = [slot for slot in board.slots if slot.name != TABICL.name]
    is_named = len(slots) < len(board.slots)
    is_default = not chosen.names and chosen.pretrained != OFF and is_installed(TABICL.name)
    if TABICL.name in board.outcomes or not (is_named or is_default):
        return board.slots, budget
    candidate = candidate_for(problem, TABICL.name)
    if reason := why_unable(problem, candidate):
        board.leave_out(Slot(candidate), reason)
        return slots, budget
    cores = min(usable_cores(), len(problem.folds))
    left, starting = usable_cores() * budget.left, (cores + 1) * core_seconds(STARTING)
    each, views = _view_seconds(problem, candidate, budget), candidate.params["n_estimators"]
    if "n_estimators" not in chosen.params.get(TABICL.name, {}):
        while views > 1 and starting + views * each > MOST_SHARE * left:
            views //= 2
    need = starting + views * each
    if not is_named and (reason := _why_unaffordable(problem, views, need, left, cores)):
        board.leave_out(Slot(candidate), reason)
        return slots, budget
    budget, fault = _fetched(board, budget)
    if fault and not slots:
        raise WorkbenchError(fault)
    if fault:
        board.mark(Entry(model=TABICL.name, status="failed", error=fault))
        return slots, budget
    candidate = candidate_for(problem, TABICL.name, {"n_estimators": views})
    if is_named:
        return [*slots, Slot(candidate)], budget
    part = min(max(need / left, 0.2), MOST_SHARE)
    share = sum(slot.share for slot in slots[PLACE:]) * part / (1 - part)
    return [*slots[:PLACE], Slot(candidate, share or 1.0), *slots[PLACE:]], budget


def operations(rows: int, columns: int, predicted: int) -> float:
    """For one view of so many training `rows`, and so many more that are `predicted`."""
    return (rows + predicted) * (FOR_A_ROW + FOR_A_CELL * columns + FOR_A_PAIR_OF_ROWS * rows)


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


def _fetched(board: FoldLeaderboard, budget: Budget) -> tuple[Budget, str | None]:
    """With the reason, if the weights cannot be had."""
    context, started, fault = board.context, time.monotonic(), None
    try:
        published = published_for(shape_of(board.problem))
        fetch(published, context.recipe.models.pretrained, lambda said: context.progress(0, said))
    except WorkbenchError as error:
        fault = str(error)
    return replace(budget, ends=budget.ends + time.monotonic() - started), fault
