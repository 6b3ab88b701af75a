"""The clock of a race, and the fits that have to follow it within the same time."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from workbench.estimators.models.spec import Family
from workbench.models.candidates import family_of
from workbench.models.run import Entry
from workbench.problem.problem import Problem

MOST_EXTRA_ITERATIONS = 2.0  # the factor by which more rows may lengthen a fit
MOST_WHEN_SAMPLED = 4.0  # for a final fit on a sample, where iterations buy more than rows
SAVING_SECONDS = 0.08  # for each member of each final model


@dataclass(frozen=True)
class Budget:
    """All is to be done by the monotonic time `ends`, with a final fit on each of `final_rows`.

    `busy_cores` counts those that background work holds just now. Final fits that could not take
    every row in time have an `overtime` of their own, which follows a shorter race.
    """

    ends: float
    final_rows: tuple[int, ...] = ()
    busy_cores: Callable[[], int] = lambda: 0
    overtime: "Budget | None" = None

    @property
    def left(self) -> float:
        return self.ends - time.monotonic()

    def growths(self, rows: int) -> list[float]:
        """What each final fit costs, as a multiple of a fit on so many rows."""
        return [growth(final / rows) for final in self.final_rows]

    def final_fits(self, members: Iterable[Entry], problem: Problem) -> list[float]:
        """The seconds that each will take."""
        more = [final / len(problem.X) for final in self.final_rows]
        return [SAVING_SECONDS + _refit_seconds(entry, each) for entry in members for each in more]


def _refit_seconds(entry: Entry, more_rows: float) -> float:
    """A network's iteration is a few batches, however many rows there are to prepare."""
    if entry.candidate and family_of(entry.candidate) is Family.NETWORK:
        fitting = max(entry.refit_seconds - entry.preparing, 0)
        return entry.preparing * more_rows + fitting * more_iterations(more_rows)
    return entry.refit_seconds * growth(more_rows)


def more_iterations(more_rows: float, most: float = MOST_EXTRA_ITERATIONS) -> float:
    """More rows support a longer fit."""
    return float(min(more_rows**0.5, most))


def growth(more_rows: float) -> float:
    return more_rows * more_iterations(more_rows)


def elapsed(tasks: list[float], cores: int) -> float:
    """The time that these seconds of work take side by side."""
    return max([sum(tasks) / cores, *tasks])
