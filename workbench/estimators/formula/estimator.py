"""An equation as a model. Once fitted it is plain data, and predicts with NumPy alone."""

from collections.abc import Iterator

import numpy as np

from workbench.base.errors import WorkbenchError
from workbench.estimators.formula.discovery import Discovery
from workbench.estimators.formula.equation import Node, node_values
from workbench.estimators.learner import Growing, Watch

MOST_FORMULA_ROWS = 20_000


class Formula(Growing):
    """An iteration is a stage of the search, so that a race can stop it between two.

    A gap counts as the column's median. Where the equation is not defined for a row, such as for
    the root of a negative number, the row is moved to the edge of the training range.
    """

    def grow(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray | None,
        categorical: list[int],
        watch: Watch | None,
    ) -> int:
        self.equations_: list[Node] = []
        for choice in self.discovery(X, y).stages(bool(self.params["evolve"])):
            self.equations_.append(choice.equation)
            done = len(self.equations_)
            if done >= self.iterations or (watch and watch.enough(done, choice.error)):
                break
        return len(self.equations_)

    def discovery(self, X: np.ndarray, y: np.ndarray) -> Discovery:
        """Learn the columns' medians and ranges, and set up the search."""
        size = self.params["size"]
        if not isinstance(size, int) or size < 1:
            raise WorkbenchError(f"The formula's `size` must be a whole number from 1, not {size}.")
        order = np.random.default_rng(self.seed).permutation(len(X))[:MOST_FORMULA_ROWS]
        X, y = X[order], y[order]
        self.medians_ = np.ma.median(np.ma.masked_invalid(X), axis=0).filled(0)
        X = np.where(np.isnan(X), self.medians_, X)
        self.lows_, self.highs_, self.mean_ = X.min(axis=0), X.max(axis=0), float(y.mean())
        return Discovery(X, y, size, self.seed)

    def compute(self, equation: Node, X: np.ndarray) -> np.ndarray:
        """A finite number for each row."""
        X = np.where(np.isnan(X), self.medians_, X)
        with np.errstate(all="ignore"):
            values = node_values(equation, X) + np.zeros(len(X))
            lost = ~np.isfinite(values)
            values[lost] = node_values(equation, np.clip(X[lost], self.lows_, self.highs_))
        return np.where(np.isfinite(values), values, self.mean_)

    def staged(self, X: np.ndarray, stages: list[int]) -> Iterator[np.ndarray]:
        return (self.compute(self.equations_[:stage][-1], X) for stage in stages)

    def cut(self, iterations: int) -> None:
        self.equations_ = self.equations_[:iterations]
