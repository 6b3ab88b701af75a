"""What a model will cost, from what one has cost; and so how many rows and folds can race."""

import math
from contextlib import suppress
from dataclasses import dataclass

from workbench.base import memory
from workbench.base.text import byte_size
from workbench.estimators.models.catalog import models
from workbench.estimators.models.spec import Family, Shape
from workbench.models.allowance import most_raced_rows
from workbench.models.budget import Budget, growth
from workbench.models.candidates import family_of, shape_of
from workbench.models.fit_sizes import within_memory
from workbench.models.fitting import FoldData
from workbench.models.run import Candidate, Entry, StopReason
from workbench.problem.problem import Problem

UNFINISHED = 2.0  # what a model that was cut short is taken to need, over what it had
# Halving a learning rate less than doubles the time, since the wait before a stop is the same.
RATE_EXPONENT = 0.8
PORTFOLIO_PILOTS = 10  # what the default portfolio costs, in fits of a plain LightGBM
FEWEST_SCORED_ROWS = 2000  # to choose iterations and a blend on
LEAST_PART = 0.1  # of a fold, that a model must have memory for to be worth its turn
LARGE_CELLS, TIMED_SHARE, FEWEST_TIMED_ROWS = 400_000, 25, 1000  # a style is timed on 1 row in 25
PILOT_GROWTH_SHARE = 0.3  # of the time left: what the pilot may cost on the rows that are raced


@dataclass(frozen=True)
class Pilot:
    """What the pilot showed. All but its own `seconds` are for the rows that go on to race."""

    seconds: float
    cut_short: bool
    relative_loss: float  # over the baseline's
    fold_cost: float  # of a plain LightGBM
    least_seconds: float  # that are worth giving to a fold

    @classmethod
    def of(cls, entry: Entry, relative_loss: float, shape: Shape, rows: int) -> "Pilot":
        """From its entry on a table of this `shape`, for a race on so many `rows`."""
        more_rows = rows / shape.rows
        return cls(
            seconds=entry.seconds,
            cut_short=entry.stop is StopReason.CUT_SHORT,
            relative_loss=relative_loss,
            fold_cost=fold_cost(shape, entry) * growth(more_rows),
            least_seconds=entry.seconds * more_rows / 3,
        )


def seconds_to_finish(entry: Entry) -> float:
    """For one fold, if it were left to finish."""
    seconds = entry.seconds / entry.folds_done
    return UNFINISHED * seconds if entry.stop is StopReason.CUT_SHORT else seconds


def fold_cost(shape: Shape, entry: Entry) -> float:
    """The same, at its model's usual learning rate."""
    return seconds_to_finish(entry) * (speed_up(shape, entry.candidate) if entry.candidate else 1)


def speed_up(shape: Shape, candidate: Candidate) -> float:
    """How many times as quickly it finishes as at its model's usual learning rate."""
    if family_of(candidate) is not Family.BOOSTING:
        return 1.0
    usual = models()[candidate.model].defaults(shape)["learning_rate"]
    return float((candidate.params["learning_rate"] / usual) ** RATE_EXPONENT)


def rows_and_folds(
    whole: Problem, piloted: Problem, pilot: Entry, budget: Budget, cores: int
) -> tuple[int, int]:
    """How many of the rows to race on, and how many of the folds to score."""
    spent = pilot.seconds + pilot.preparing
    more = max(PILOT_GROWTH_SHARE * budget.left / spent, 1)
    rows = int(round(more * len(piloted.X), -2))
    rows = len(whole.X) if rows > 0.5 * len(whole.X) else max(rows, len(piloted.X))
    rows = min(rows, max(most_raced_rows(whole), len(piloted.X)))
    more, train, scored = rows / len(piloted.X), *map(len, piloted.folds[-1])
    fit = fold_cost(shape_of(piloted), pilot) * growth(more) + pilot.preparing * more
    affordable = cores * budget.left / (PORTFOLIO_PILOTS * fit)
    affordable -= sum(budget.growths(round(train * more))) / 2  # about half join the blend
    return rows, min(
        max(int(affordable), math.ceil(FEWEST_SCORED_ROWS / (scored * more))), len(whole.folds)
    )


def is_slow_to_prepare(problem: Problem) -> bool:
    return problem.X.size >= LARGE_CELLS and len(problem.X) >= TIMED_SHARE * FEWEST_TIMED_ROWS


def preparing_seconds(problem: Problem, candidate: Candidate) -> float:
    """For one fold in the candidate's style, from a few of the rows."""
    with suppress(Exception):  # a preparation that fails says so in its own row
        few = FoldData.of(problem.sample(len(problem.X) // TIMED_SHARE))
        return few.prepared(len(few.folds) - 1, candidate).seconds * TIMED_SHARE
    return 0.0


def why_too_large(problem: Problem, candidate: Candidate, allowed: float) -> str | None:
    """If a worker with so many bytes could take only a small part of a fold."""
    most = within_memory(problem, candidate, allowed).most_rows
    if not most or most > LEAST_PART * len(problem.folds[-1][0]):
        return None
    return f"only {most:,} of its rows would fit in {byte_size(memory.memory_limit())} of memory"
