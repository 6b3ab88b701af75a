"""The clock of a race, and the fits that have to follow it within the same time."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from workbench.training.problem import Problem
from workbench.training.run import Entry

MOST_EXTRA_ITERATIONS = 2.0  # the factor by which more rows may lengthen a fit
SAVING_SECONDS = 0.08  # for each member of each final model


@dataclass(frozen=True)
class Budget:
    """All is to be done by the monotonic time `ends`, with a final fit on each of `final_rows`.

    `beside` counts the cores that other work holds just now.
    """

    ends: float
    final_rows: tuple[int, ...] = ()
    beside: Callable[[], int] = int

    @property
    def left(self) -> float:
        return self.ends - time.monotonic()

    def growths(self, rows: int) -> list[float]:
        """What each final fit costs, as a multiple of a fit on so many rows."""
        return [growth(final / rows) for final in self.final_rows]

    def final_fits(self, members: Iterable[Entry], problem: Problem) -> list[float]:
        """The seconds that each will take."""
        growths = self.growths(len(problem.X))
        return [SAVING_SECONDS + e.refit_seconds * each for e in members for each in growths]


def more_iterations(more_rows: float) -> float:
    """More rows support a longer fit."""
    return float(min(more_rows**0.5, MOST_EXTRA_ITERATIONS))


def growth(more_rows: float) -> float:
    return more_rows * more_iterations(more_rows)


def elapsed(tasks: list[float], cores: int) -> float:
    """The time that these seconds of work take side by side."""
    return max([sum(tasks) / cores, *tasks])
