"""A model that learns a root or a log predicts less than the mean. One factor gives that back."""

import numpy as np

from workbench.base.metrics import mean, some
from workbench.models.candidates import aims_at_the_mean
from workbench.models.run import Candidate
from workbench.problem.problem import Problem

SMALLEST_FACTOR, LARGEST_FACTOR = 0.8, 20.0


def restored_total(
    problem: Problem, candidate: Candidate | None, predicted: np.ndarray
) -> tuple[float, np.ndarray]:
    """The factor, and out-of-fold predictions that each have it from rows their fold trained on.

    A single split, or the first by time, trained on none that were scored, and goes by its own.
    """
    if not (candidate and candidate.target in ("sqrt", "log") and aims_at_the_mean(problem)):
        return 1.0, predicted

    def factor(rows: np.ndarray) -> float:
        weights = some(problem.weights, rows)
        total = mean(predicted[rows], weights)
        ratio = mean(problem.y[rows], weights) / total if total else 1
        return float(np.clip(ratio, SMALLEST_FACTOR, LARGEST_FACTOR))

    restored = predicted.copy()
    for train, rows in problem.folds:
        others = np.intersect1d(train, problem.scored)
        restored[rows] *= factor(others if len(others) else rows)
    return factor(problem.scored), restored
