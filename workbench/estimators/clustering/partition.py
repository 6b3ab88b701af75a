"""One method's segments of some points, kept as a rule that any other point can be put to."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsClassifier

from workbench.base.errors import WorkbenchError

# The rows that each method is fitted on. The last two take time by the square of their number.
MOST_POINTS = {"kmeans": 20_000, "gaussian_mixture": 5000, "agglomerative": 3000, "hdbscan": 3000}
VOTING_NEIGHBOURS = 5
MOST_FULL_COVARIANCE = 12  # dimensions; with more, a mixture learns no correlations


class Partition(BaseEstimator):
    """Segments are numbered from 0, largest first. `params` has `k`, except for HDBSCAN.

    `points` must be in random order, because a method is fitted on the first of them.
    """

    def __init__(self, model: str = "kmeans", params: Any = None, seed: int = 0) -> None:
        self.model = model
        self.params = params
        self.seed = seed

    def fit(self, points: np.ndarray) -> "Partition":
        self.centre_ = points.mean(axis=0)
        # One factor for all columns: distances keep their proportions, and tolerances any units.
        self.spread_ = float(np.sqrt(points.var(axis=0).mean())) or 1.0
        points = (points[: MOST_POINTS[self.model]] - self.centre_) / self.spread_
        self.stray_share_ = 0.0
        self.rule_ = self._rule(points, dict(self.params))
        found = self.rule_.predict(points)
        sizes = np.bincount(found, minlength=self.params.get("k", 0))
        self.k_ = int(np.count_nonzero(sizes))
        # A component that won no row at all hands any later one to the smallest segment.
        self.numbers_ = np.minimum(np.argsort(np.argsort(-sizes, kind="stable")), self.k_ - 1)
        return self

    def predict(self, points: np.ndarray) -> np.ndarray:
        found = self.rule_.predict((points - self.centre_) / self.spread_)
        return self.numbers_[np.minimum(found, len(self.numbers_) - 1)]

    def _rule(self, points: np.ndarray, params: dict[str, Any]) -> Any:
        k = min(params.pop("k", 0), len(points))
        if self.model == "kmeans":
            starts = {"n_init": 10 if len(points) <= 2000 else 4}
            return KMeans(k, random_state=self.seed, **starts | params).fit(points)
        if self.model == "gaussian_mixture":
            shape = "full" if points.shape[1] <= MOST_FULL_COVARIANCE else "diag"
            # Without a floor under the variances, a component collapses onto one level of a flag.
            settings = {"covariance_type": shape, "reg_covar": 0.01, "n_init": 2, "tol": 0.005}
            return GaussianMixture(k, random_state=self.seed, **settings | params).fit(points)
        if self.model == "agglomerative":
            labels = AgglomerativeClustering(k, **params).fit_predict(points)
        else:
            labels = HDBSCAN(algorithm="brute", copy=True, **params).fit_predict(points)
        dense = labels >= 0
        if not dense.any():
            raise WorkbenchError("It found no dense regions that stand apart.")
        self.stray_share_ = float(1 - dense.mean())
        voters = min(VOTING_NEIGHBOURS, int(np.bincount(labels[dense]).min()))
        rule = KNeighborsClassifier(voters, weights="distance", algorithm="brute")
        return rule.fit(points[dense], labels[dense])
