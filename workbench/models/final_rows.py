"""How many rows a final fit takes, if there is no time to fit every row."""

from dataclasses import replace

import numpy as np

from workbench.base import text
from workbench.estimators.models.catalog import models
from workbench.estimators.models.spec import Family
from workbench.models.allowance import fits_at_once
from workbench.models.budget import (
    MOST_EXTRA_ITERATIONS,
    MOST_WHEN_SAMPLED,
    elapsed,
    growth,
    more_iterations,
)
from workbench.models.fold_leaderboard import FoldLeaderboard
from workbench.models.replay import members_of, raced_rows
from workbench.models.run import Entry
from workbench.problem.problem import Problem

LEAST_SECONDS = 5  # that final fits get, however late it is
ROUND_ROWS = 40_000  # what a round of boosting costs whatever its rows, in rows; measured
GRID_POINTS = 200
WORTH_ALL = 0.85  # of the training rows; a fit with time for so many takes them all


def plan_final_fits(board: FoldLeaderboard, seconds: float, side_by_side: bool) -> None:
    """Give `final_rows` to each row of a race on a sample that would take over so many `seconds`.

    The evaluated and the saved model are fitted `side_by_side`, or else each in that time.
    """
    whole, raced, run = board.context.problem, board.problem, board.standings()
    if len(raced.X) == len(whole.X):
        return
    sizes = {len(whole.X), len(whole.X_all)} if side_by_side else {len(whole.X_all)}
    fits = len(sizes) if whole.context.scheme.time else 1
    cores, chosen = fits_at_once(raced, raced.X), run.chosen(board.context.recipe)
    for name in [entry.model for entry in run.done]:
        members = [entry for entry, _, _ in members_of(run, name)]
        tasks = [fit_seconds(e, raced, n, MOST_EXTRA_ITERATIONS) for e in members for n in sizes]
        needed = elapsed(tasks, cores)
        allowed = max(seconds if name == chosen else whole.recipe.models.budget, LEAST_SECONDS)
        planned = {}
        if needed > allowed:
            planned = final_rows(members, raced, len(whole.X), fits, allowed, cores)
        if set(planned.values()) == {len(whole.X_all)}:
            planned = {}
        outcome = board.outcomes[name]
        entry = outcome.entry.model_copy(update={"final_rows": planned})
        board.outcomes[name] = replace(outcome, entry=entry)
        if planned and name == chosen:
            board.note(
                f"Fitting {name} on all {len(whole.X_all):,} rows would take about "
                f"{text.duration(needed)}, so it learns from a sample. A larger budget gives more."
            )


def final_rows(
    members: list[Entry], raced: Problem, rows: int, fits: int, seconds: float, cores: int
) -> dict[str, int]:
    """For each member, how many of the `rows`, so that its `fits` and the others' end in time.

    Quick ones take all, and the rest share the time evenly. None takes fewer than it raced on.
    """
    grid = np.geomspace(len(raced.X), rows, GRID_POINTS)
    costs = {
        entry.model: np.array([fit_seconds(entry, raced, each) for each in grid])
        for entry in members
    }

    def is_in_time(longest: float) -> bool:
        tasks = [float(np.clip(longest, each[0], each[-1])) for each in costs.values()]
        return elapsed(tasks * fits, cores) <= seconds

    longest = max(filter(is_in_time, np.linspace(0, seconds, GRID_POINTS).tolist()), default=0)
    found = {name: grid[max(int(np.sum(each <= longest)) - 1, 0)] for name, each in costs.items()}
    return {
        name: rows if each >= WORTH_ALL * rows else max(int(round(each, -3)), len(raced.X))
        for name, each in found.items()
    }


def fit_seconds(
    entry: Entry, raced: Problem, rows: float, most: float = MOST_WHEN_SAMPLED
) -> float:
    """Of one fit on so many `rows`, with up to `most` times the iterations that it raced with."""
    spec = models()[entry.candidate.model if entry.candidate else "baseline"]
    fold, timed = raced_rows(raced, entry), len(raced.X)
    preparing = entry.preparing * rows / fold
    fitting = max(entry.refit_seconds - entry.preparing * timed / fold, 0)
    if not spec.iterations:
        more_rows = min(rows, spec.most_rows) / min(timed, spec.most_rows)
        return float(preparing + fitting * more_rows**spec.cost_exponent)
    # A network's iteration is a few batches, however many rows there are.
    each = 1 if spec.family is Family.NETWORK else (rows + ROUND_ROWS) / (fold + ROUND_ROWS)
    longer = more_iterations(rows / fold, most)
    return preparing + fitting / growth(timed / fold) * each * longer
