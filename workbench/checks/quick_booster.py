"""A small boosted model, quick enough for a check to measure what a pitfall costs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.base.columns import column_kind
from workbench.base.task_type import TaskType
from workbench.estimators.boosting import (
    booster_response,
    booster_target,
    coded_matrix,
    few_classes,
    grow_trees,
    learn_levels,
)
from workbench.estimators.importance import naive_loss
from workbench.estimators.permutation import row_losses

BOOSTER_ROWS = 4_000
BOOSTER_COLUMNS = 100
BOOSTER_ROUNDS = 50


@dataclass(frozen=True, eq=False)
class QuickBooster:
    """`classes` is 0 for regression."""

    matrix: np.ndarray
    categorical: list[bool]
    y: np.ndarray
    classes: int

    @classmethod
    def of(cls, X: pd.DataFrame, y: np.ndarray, task: TaskType) -> "QuickBooster":
        names = [name for name in X if column_kind(X[name]) != "text"][:BOOSTER_COLUMNS]
        levels = learn_levels(X, names)
        matrix = coded_matrix(X, levels) if names else np.zeros((len(X), 1))
        categorical = [known is not None for known in levels.values()] or [False]
        return cls(matrix, categorical, *booster_target(few_classes(y, task), task))

    def predicted(self, train: np.ndarray, scored: np.ndarray) -> np.ndarray:
        booster = grow_trees(
            *(self.matrix[train], self.y[train], self.classes, self.categorical),
            int(np.clip(len(train) // 15, 15, BOOSTER_ROUNDS)),
        )
        return booster_response(booster, self.matrix[scored])

    def out_of_fold(self, parts: np.ndarray | None = None) -> np.ndarray:
        """Each row's prediction from the rows of the other `parts`, by default random thirds."""
        if parts is None:
            parts = np.random.default_rng(0).permutation(len(self.y)) % 3
        predicted = np.empty((len(self.y), self.classes) if self.classes else len(self.y))
        for part in np.unique(parts):
            train, scored = np.flatnonzero(parts != part), np.flatnonzero(parts == part)
            predicted[scored] = self.predicted(train, scored)
        return predicted

    def losses(self, train: np.ndarray, scored: np.ndarray) -> np.ndarray:
        return self.losses_of(self.predicted(train, scored), scored)

    def losses_of(
        self, predicted: np.ndarray, rows: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """Each row's loss, in units of the average loss of knowing nothing."""
        return row_losses(predicted, self.y[rows]) / naive_loss(self.y, self.classes)

    def errors_of(self, predicted: np.ndarray) -> np.ndarray:
        """What is left of the target, or of each class's flag."""
        if not self.classes:
            return (self.y - predicted)[:, None]
        return np.eye(self.classes)[self.y] - predicted


def outcome_columns(y: np.ndarray, task: TaskType) -> np.ndarray:
    """The target as columns of numbers: itself, or a flag for each of the main classes."""
    target, classes = booster_target(y, task)
    if not classes:
        return target[:, None]
    return (target[:, None] == np.arange(classes == 2, classes)).astype(float)
