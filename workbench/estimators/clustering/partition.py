"""One method's segments of some points, kept as a rule that any other point can be put to."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.validation import validate_data

from workbench.base.errors import WorkbenchError
from workbench.estimators.clustering.catalog import CLUSTERERS
from workbench.estimators.codegen import Script
from workbench.estimators.scalers import fitted_input

VOTING_NEIGHBOURS = 5


@dataclass(eq=False, repr=False)
class Partition(ClusterMixin, BaseEstimator):
    """Segments are numbered from 0, largest first. `params` has `k`, except for HDBSCAN.

    The points must be in random order, because a method is fitted on the first of them.
    """

    model: str = "kmeans"
    params: Any = None
    random_state: int = 0

    def unfitted(self, shape: tuple[int, ...]) -> Any:
        params = dict({"k": 3} if self.params is None else self.params)
        if "k" in params:
            params["k"] = min(params["k"], shape[0])
        return CLUSTERERS[self.model].make(params, shape, self.random_state)

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, dtype=float)
        self.centre_ = X.mean(axis=0)
        # One factor for all columns: distances keep their proportions, and tolerances any units.
        self.spread_ = float(np.sqrt(X.var(axis=0).mean())) or 1.0
        points = (X[: CLUSTERERS[self.model].most_points] - self.centre_) / self.spread_
        self.clusterer_, self.stray_share_ = self.unfitted(points.shape), 0.0
        if hasattr(self.clusterer_, "predict"):
            self.rule_ = clone(self.clusterer_).fit(points)
        else:
            self.rule_ = self._neighbours(points, clone(self.clusterer_).fit_predict(points))
        found = self.rule_.predict(points)
        sizes = np.bincount(found, minlength=(self.params or {}).get("k", 0))
        self.k_ = int(np.count_nonzero(sizes))
        # A component that won no row at all hands any later one to the smallest segment.
        self.numbers_ = np.minimum(np.argsort(np.argsort(-sizes, kind="stable")), self.k_ - 1)
        self.labels_ = self.numbers_[found]
        return self

    def _neighbours(self, points: np.ndarray, labels: np.ndarray) -> KNeighborsClassifier:
        dense = labels >= 0
        if not dense.any():
            raise WorkbenchError("It found no dense regions that stand apart.")
        self.stray_share_ = float(1 - dense.mean())
        voters = min(VOTING_NEIGHBOURS, int(np.bincount(labels[dense]).min()))
        rule = KNeighborsClassifier(voters, weights="distance", algorithm="brute")
        return rule.fit(points[dense], labels[dense])

    def predict(self, X: Any) -> np.ndarray:
        points = (fitted_input(self, X) - self.centre_) / self.spread_
        return self.numbers_[np.minimum(self.rule_.predict(points), len(self.numbers_) - 1)]

    def source(self, script: Script) -> list[str]:
        """Lines that fit on `points`, and put the `segments` of `new_points` in `predicted`."""
        lines = [
            "centre, spread = points.mean(axis=0), np.sqrt(points.var(axis=0).mean())",
            f"points = (points[:{CLUSTERERS[self.model].most_points}] - centre) / spread",
        ]
        if hasattr(self.clusterer_, "predict"):
            lines += [f"model = {script(self.clusterer_)}.fit(points)"]
        else:
            lines += [
                f"labels = {script(self.clusterer_)}.fit_predict(points)",
                "# A new row joins the segment of its nearest neighbours.",
                f"model = {script(self.rule_)}.fit(points[labels >= 0], labels[labels >= 0])",
            ]
        found = "model.predict((new_points - centre) / spread)"
        return [*lines, f'predicted = np.take({script(self.numbers_)}, {found}, mode="clip")']
