"""Rows as points, placed so that the distance between two says how unlike they are."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from workbench.base.columns import column_kind
from workbench.base.errors import WorkbenchError
from workbench.estimators.codegen import Script
from workbench.estimators.frames import FrameTransformer
from workbench.estimators.preparation import Preparation
from workbench.estimators.terms import terms_of

MOST_DIMENSIONS = 50  # beyond this, the leading principal components stand in for the columns


@dataclass(eq=False, repr=False)
class Placement(FrameTransformer):
    """With `scale`, long tails are compressed and numbers standardised, so no unit dominates.

    Another category is as far away as one standard deviation. A missing value counts as the
    median, a date as its place in time, and free text not at all.
    """

    scale: bool = True

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        frame = self._frame(X, reset=True)
        self.preparation_ = Preparation("smooth" if self.scale else "forest")
        matrix = self.preparation_.fit_transform(frame, None)
        terms = terms_of(self.preparation_)
        flags = Counter(column for column, _ in terms if column_kind(frame[column]) == "category")
        weights = np.array([self._weight(*term, flags[term[0]]) for term in terms])
        self.kept_ = np.flatnonzero(weights)
        self.weights_ = weights[self.kept_]
        self.medians_ = np.nanmedian(matrix[:, self.kept_], axis=0)
        self.components_ = None
        points = self._points(matrix)
        if not np.ptp(points, axis=0).any():
            raise WorkbenchError("No number, date or category differs between the rows.")
        if min(points.shape) > MOST_DIMENSIONS:
            self.components_ = reduction().fit(points).components_.T
        return self._points(matrix)

    def transform(self, X: Any) -> np.ndarray:
        frame = self._frame(X, reset=False)
        return self._points(self.preparation_.transform(frame))

    def _weight(self, column: str, part: str, flags: int) -> float:
        if column in self.preparation_.texts_:
            return 0.0
        if flags:
            # Two levels share one flag; with more, a change of level moves two flags.
            return 1.0 if flags == 1 else 0.5**0.5
        return float(part in ("", "days"))

    def _points(self, matrix: np.ndarray) -> np.ndarray:
        kept = matrix[:, self.kept_]
        points = np.where(np.isnan(kept), self.medians_, kept) * self.weights_
        return points if self.components_ is None else points @ self.components_

    def source(self, script: Script, preparation: str) -> list[str]:
        """Lines that make `points` of `train`, and `new_points` of `new`."""
        kept = script.constant("KEPT", self.kept_.tolist())
        weights = script.constant("WEIGHTS", self.weights_.tolist())
        lines = [
            f"points = {preparation}.fit_transform(train)[:, {kept}].astype(float)",
            f"new_points = {preparation}.transform(new)[:, {kept}].astype(float)",
            "medians = np.nanmedian(points, axis=0)",
            "for each in (points, new_points):",
            f"    each[:] = np.where(np.isnan(each), medians, each) * {weights}",
        ]
        if self.components_ is not None:
            lines += [f"components = {script(reduction())}.fit(points).components_.T"]
            lines += ["points, new_points = points @ components, new_points @ components"]
        return lines

    @property
    def columns(self) -> list[str]:
        """For each coordinate before any reduction, the column it comes from."""
        names = terms_of(self.preparation_)
        return [names[k][0] for k in self.kept_]


def reduction() -> PCA:
    return PCA(MOST_DIMENSIONS, svd_solver="randomized", random_state=0)
