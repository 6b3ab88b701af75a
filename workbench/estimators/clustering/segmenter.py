"""The clustering as it is shipped: the steps, the placement of rows, and the rule."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from threadpoolctl import threadpool_limits

from workbench.estimators.clustering.partition import Partition
from workbench.estimators.clustering.placement import Placement

MOST_SEGMENTED_ROWS = 20_000  # more would hardly move a centre
ASSIGNED_AT_ONCE = 100_000


@dataclass(eq=False, repr=False)
class Segmenter(BaseEstimator):
    """Fitting is deterministic, so the same table and parameters give the same segments."""

    steps: Any
    placement: Placement
    partition: Partition
    numbers_: list[int] = field(init=False)

    def place(self, X: pd.DataFrame) -> np.ndarray:
        """Fit the steps and the placement on a sample, and return its points in random order."""
        rng = np.random.default_rng(self.partition.random_state)
        sample = X.iloc[np.sort(rng.permutation(len(X))[:MOST_SEGMENTED_ROWS])]
        self.steps_, self.placement_ = clone(self.steps), clone(self.placement)
        with threadpool_limits(1):  # the order of a sum changes its last digits
            frame, _ = self.steps_.fit_rows(sample, np.zeros(len(sample)))
            self.features_ = self.steps_.context.features(frame)
            return rng.permutation(self.placement_.fit_transform(frame[self.features_]))

    def fit(self, X: pd.DataFrame, y: Any = None) -> "Segmenter":
        points = self.place(X)
        with threadpool_limits(1):
            self.partition_ = clone(self.partition).fit(points)
        return self

    @property
    def k(self) -> int:
        """The number of segments."""
        return int(self.partition_.k_)

    @property
    def numbers(self) -> list[int]:
        """What the recipe's names know each segment by: its rank, unless it inherited a number."""
        return getattr(self, "numbers_", list(range(1, self.k + 1)))

    def points(self, X: pd.DataFrame) -> np.ndarray:
        """The rows as points."""
        return self.placement_.transform(self.steps_.transform(X))

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """Each row's segment, from 0, as a position in `numbers`."""
        segments = np.zeros(len(X), dtype=int)
        for start in range(0, len(X), ASSIGNED_AT_ONCE):
            rows = slice(start, start + ASSIGNED_AT_ONCE)
            segments[rows] = self.partition_.predict(self.points(X.iloc[rows]))
        return segments
