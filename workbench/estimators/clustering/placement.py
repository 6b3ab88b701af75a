"""Rows as points, placed so that the distance between two says how unlike they are."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA

from workbench.base.errors import WorkbenchError
from workbench.estimators.preparation import Preparation

MOST_DIMENSIONS = 50  # beyond this, the leading principal components stand in for the columns


class Placement(BaseEstimator):
    """With `scale`, long tails are compressed and numbers standardised, so no unit dominates.

    Another category is as far away as one standard deviation. A gap counts as the median, a date
    as its place in time, and free text not at all.
    """

    def __init__(self, scale: bool = True) -> None:
        self.scale = scale

    def fit_transform(self, frame: pd.DataFrame) -> np.ndarray:
        self.preparation_ = Preparation("smooth" if self.scale else "forest")
        matrix = self.preparation_.fit_transform(frame, None)
        weights = np.array([self._weight(*name) for name in self.preparation_.names()])
        self.kept_ = np.flatnonzero(weights)
        self.weights_ = weights[self.kept_]
        self.medians_ = np.nanmedian(matrix[:, self.kept_], axis=0)
        self.components_ = None
        points = self._points(matrix)
        if not np.ptp(points, axis=0).any():
            raise WorkbenchError("No number, date or category differs between the rows.")
        if min(points.shape) > MOST_DIMENSIONS:
            components = PCA(MOST_DIMENSIONS, svd_solver="randomized", random_state=0).fit(points)
            self.components_ = components.components_.T
        return self._points(matrix)

    def transform(self, frame: pd.DataFrame) -> np.ndarray:
        return self._points(self.preparation_.transform(frame))

    def _weight(self, column: str, part: str) -> float:
        encoder = self.preparation_.encoder_
        if column in encoder.words_:
            return 0.0
        if column in encoder.levels_:
            # Two levels share one flag; with more, a change of level moves two flags.
            return 1.0 if len(encoder.levels_[column]) == 2 else 0.5**0.5
        return float(part in ("", "days"))

    def _points(self, matrix: np.ndarray) -> np.ndarray:
        kept = matrix[:, self.kept_]
        points = np.where(np.isnan(kept), self.medians_, kept) * self.weights_
        return points if self.components_ is None else points @ self.components_

    @property
    def columns(self) -> list[str]:
        """For each coordinate before any reduction, the column it comes from."""
        names = self.preparation_.names()
        return [names[k][0] for k in self.kept_]
