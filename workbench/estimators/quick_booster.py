"""A table coded once for small boosted models, by which checks and searches measure things."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.columns import column_kind
from workbench.base.metrics import Weights, some
from workbench.base.task_type import TaskType
from workbench.estimators.boosting import (
    booster_response,
    coded_matrix,
    coded_target,
    few_classes,
    grow_trees,
    learn_levels,
)
from workbench.estimators.permutation import probe_columns, row_losses

BOOSTER_ROWS = 4_000
BOOSTER_COLUMNS = 100
BOOSTER_ROUNDS = 50

Rows = np.ndarray | slice
ALL_ROWS = slice(None)


@dataclass(frozen=True, eq=False)
class QuickBooster:
    """`y` is a standardised number and `classes` 0, or it has codes of the commonest classes."""

    matrix: np.ndarray
    categorical: np.ndarray
    y: np.ndarray
    classes: int
    weights: Weights = None

    @classmethod
    def of(
        cls, X: pd.DataFrame, y: np.ndarray, task: TaskType, weights: Weights = None
    ) -> "QuickBooster":
        levels = learn_levels(X, list(X))
        categorical = np.array([known is not None for known in levels.values()], dtype=bool)
        target, classes = coded_target(few_classes(y, task), task.has_classes)
        return cls(coded_matrix(X, levels), categorical, target, classes, weights)

    @classmethod
    def for_check(cls, X: pd.DataFrame, y: np.ndarray, task: TaskType) -> "QuickBooster":
        """Of the first columns that are not free text. With none, it predicts a constant."""
        names = [name for name in X if column_kind(X[name]) != "text"][:BOOSTER_COLUMNS]
        return cls.of(X[names] if names else pd.DataFrame({"constant": np.zeros(len(X))}), y, task)

    def only(self, columns: Sequence[int]) -> "QuickBooster":
        return replace(self, matrix=self.matrix[:, columns], categorical=self.categorical[columns])

    def with_probes(
        self, rng: np.random.Generator, noise: int = 0, copied: np.ndarray | Sequence[int] = ()
    ) -> "QuickBooster":
        """With `probe_columns` at the end, the first of them from the columns at `copied`."""
        copied = np.asarray(copied, dtype=int)
        probes = probe_columns(rng, len(self.y), self.matrix[:, copied].T, noise)
        return replace(
            self,
            matrix=np.column_stack([self.matrix, *probes]),
            categorical=np.r_[self.categorical, self.categorical[copied], np.zeros(noise, bool)],
        )

    def fit(self, rounds: int, rows: Rows = ALL_ROWS, **settings: Any) -> Any:
        """A LightGBM booster. `settings` replace those of `grow_trees`."""
        return grow_trees(
            self.matrix[rows],
            self.y[rows],
            self.classes,
            self.categorical.tolist(),
            rounds,
            weights=some(self.weights, rows),
            **settings,
        )

    def predicted(self, train: np.ndarray, scored: np.ndarray) -> np.ndarray:
        rounds = int(np.clip(len(train) // 15, 15, BOOSTER_ROUNDS))
        return booster_response(self.fit(rounds, train), self.matrix[scored])

    def out_of_fold(self, parts: np.ndarray | None = None) -> np.ndarray:
        """Each row's prediction from the rows of the other `parts`, by default random thirds."""
        if parts is None:
            parts = np.random.default_rng(0).permutation(len(self.y)) % 3
        predicted = np.empty((len(self.y), self.classes) if self.classes else len(self.y))
        for part in np.unique(parts):
            train, scored = np.flatnonzero(parts != part), np.flatnonzero(parts == part)
            predicted[scored] = self.predicted(train, scored)
        return predicted

    @property
    def baseline_loss(self) -> float:
        """The loss of always predicting the mean, or the classes' shares."""
        if not self.classes:
            return float(self.y.var()) or 1.0
        shares = np.unique(self.y, return_counts=True)[1] / len(self.y)
        return float(-(shares * np.log(shares)).sum()) or 1.0

    def losses(self, train: np.ndarray, scored: np.ndarray) -> np.ndarray:
        return self.losses_of(self.predicted(train, scored), scored)

    def losses_of(self, predicted: np.ndarray, rows: Rows = ALL_ROWS) -> np.ndarray:
        """Each row's loss, in units of the baseline's."""
        return row_losses(predicted, self.y[rows]) / self.baseline_loss

    def errors_of(self, predicted: np.ndarray) -> np.ndarray:
        """The residuals of the target, or of each class's flag."""
        if not self.classes:
            return (self.y - predicted)[:, None]
        return np.eye(self.classes)[self.y] - predicted


def outcome_columns(y: np.ndarray, task: TaskType) -> np.ndarray:
    """The target as columns of numbers: itself, or a flag for each of the main classes."""
    target, classes = coded_target(y, task.has_classes)
    if not classes:
        return target[:, None]
    flagged = [1] if classes == 2 else np.arange(classes)
    return (target[:, None] == flagged).astype(float)
