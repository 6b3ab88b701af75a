"""An equation as a model. Once fitted it is plain data, and predicts with NumPy alone."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from workbench.base.errors import WorkbenchError
from workbench.estimators.formula.discovery import DISCOVERY_STAGES, LARGEST_SIZE, Discovery
from workbench.estimators.formula.equation import Node, node_values

MOST_FORMULA_ROWS = 20_000


class BaseEquation(RegressorMixin, BaseEstimator):
    """A missing value counts as the column's median. Where the equation is not defined for a row,
    such as for the root of a negative number, the row is moved to the edge of the training range.
    """

    def _learn_ranges(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True, ensure_all_finite=False)
        self.medians_ = np.ma.median(np.ma.masked_invalid(X), axis=0).filled(0)
        X = np.where(np.isnan(X), self.medians_, X)
        self.lows_, self.highs_, self.mean_ = X.min(axis=0), X.max(axis=0), float(y.mean())
        return X, y.astype(float)

    def _finite(self, function: Any, X: Any) -> np.ndarray:
        X = validate_data(self, X, dtype=float, ensure_all_finite=False, reset=False)
        X = np.where(np.isnan(X), self.medians_, X)
        with np.errstate(all="ignore"):
            values = function(X) + np.zeros(len(X))
            lost = ~np.isfinite(values)
            values[lost] = function(np.clip(X[lost], self.lows_, self.highs_))
        return np.where(np.isfinite(values), values, self.mean_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@dataclass(eq=False, repr=False)
class EquationRegressor(BaseEquation):
    """Predicts by a given `function` of the matrix, whose constants are not fitted again."""

    function: Any

    def fit(self, X: Any, y: Any) -> Self:
        self._learn_ranges(X, y)
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._finite(self.function, X)


@dataclass(eq=False, repr=False)
class FormulaRegressor(BaseEquation):
    """Searches for the equation. `equations_` has the one chosen after each stage."""

    size: int = LARGEST_SIZE
    evolve: bool = False
    stages: int = DISCOVERY_STAGES
    random_state: int = 0

    def fit(self, X: Any, y: Any, monitor: Any = None) -> Self:
        self.equations_: list[Node] = []
        for done, choice in enumerate(self.discovery(X, y).stages(self.evolve), 1):
            self.equations_.append(choice.equation)
            if done >= self.stages or (monitor and monitor(done, choice.error)):
                break
        return self

    def discovery(self, X: Any, y: Any) -> Discovery:
        """Learn the columns' medians and ranges, and set up the search."""
        if not isinstance(size := self.size, int) or size < 1:
            raise WorkbenchError(f"The formula's `size` must be a whole number from 1, not {size}.")
        X, y = self._learn_ranges(X, y)
        rows = np.random.default_rng(self.random_state).permutation(len(X))[:MOST_FORMULA_ROWS]
        return Discovery(X[rows], y[rows], size, self.random_state)

    def compute(self, equation: Node, X: Any) -> np.ndarray:
        """A finite number for each row."""
        return self._finite(partial(node_values, equation), X)

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.compute(self.equations_[-1], X)
