"""One estimator with what all of them need around it: target scale, classes and weights."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import has_fit_parameter


@dataclass(frozen=True)
class Watch:
    """Rows to measure the loss on while a model grows, and who decides when it is enough."""

    X: np.ndarray
    y: np.ndarray
    enough: Callable[[int, float], bool]


class Growing(BaseEstimator):
    """An estimator that improves in iterations, and can be cut back to fewer afterwards.

    `classes` is 0 for regression. With classes, `predict` returns probabilities.
    """

    def __init__(
        self, classes: int = 0, iterations: int = 100, params: Any = None, seed: int = 0
    ) -> None:
        self.classes = classes
        self.iterations = iterations
        self.params = params
        self.seed = seed

    def grow(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray | None,
        categorical: list[int],
        watch: Watch | None,
    ) -> int:
        """Fit, and return the number of iterations done."""
        raise NotImplementedError

    def staged(self, X: np.ndarray, stages: list[int]) -> Iterator[np.ndarray]:
        """The predictions after each of these numbers of iterations."""
        raise NotImplementedError

    def cut(self, iterations: int) -> None:
        raise NotImplementedError

    def predict(self, X: np.ndarray) -> np.ndarray:
        return next(self.staged(X, [self.iterations]))


def checkpoints(iterations: int) -> list[int]:
    """The iteration counts worth comparing: each about a quarter above the last."""
    ladder = {round(1.25**step) for step in range(60)}
    return sorted({iterations, *(stage for stage in ladder if stage < iterations)})


def to_probabilities(raw: np.ndarray) -> np.ndarray:
    """Softmax; a single column is the log odds of the second class."""
    raw = raw.reshape(len(raw), -1)
    if raw.shape[1] == 1:
        raw = np.hstack([np.zeros_like(raw), raw])
    odds = np.exp(raw - raw.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


class Learner(BaseEstimator):
    """Predicts in the target's own units, or a probability for every one of `classes`.

    `target` is the scale a number is learnt on: "none", "sqrt" or "log". With `standardise` it is
    also centred and scaled, so that an estimator's defaults suit any units. Undoing a log turns
    one odd row into an enormous error, so a prediction stops at `headroom` times the target's
    range, on that scale, above the largest value seen.
    """

    def __init__(
        self,
        estimator: Any,
        classes: int = 0,
        target: str = "none",
        standardise: bool = True,
        balanced: bool = False,
        headroom: float = 1.0,
    ) -> None:
        self.estimator = estimator
        self.classes = classes
        self.target = target
        self.standardise = standardise
        self.balanced = balanced
        self.headroom = headroom

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        categorical: list[int],
        iterations: int | None = None,
        watch: Watch | None = None,
    ) -> "Learner":
        weight = self._learn_target(y)
        self.iterations_: int | None = None
        self.estimator_: Any = None
        if np.ptp(y) == 0:
            return self  # most estimators refuse a constant target, and there is nothing to learn
        self.estimator_ = clone(self.estimator)
        if isinstance(self.estimator_, Growing):
            self.estimator_.classes = len(self.present_) if self.classes else 0
            self.estimator_.iterations = iterations or self.estimator_.iterations
            if watch:
                known = np.isin(watch.y, self.present_) if self.classes else slice(None)
                seen = self._encode(watch.y[known])
                watch = Watch(watch.X[known], seen, watch.enough) if len(seen) else None
            self.iterations_ = self.estimator_.grow(X, self._encode(y), weight, categorical, watch)
            self.estimator_.iterations = self.iterations_
        elif weight is not None and has_fit_parameter(self.estimator_, "sample_weight"):
            self.estimator_.fit(X, self._encode(y), sample_weight=weight)
        else:
            self.estimator_.fit(X, self._encode(y))
            if weight is not None:
                self.tilt_ = 1 / np.bincount(self._encode(y))
        return self

    def _learn_target(self, y: np.ndarray) -> np.ndarray | None:
        """Remember how the target is encoded, and return the rows' weights."""
        self.rows_ = len(y)
        if self.classes:
            self.present_, counts = np.unique(y, return_counts=True)
            self.tilt_ = np.ones(len(counts))
            return (len(y) / len(counts) / counts)[self._encode(y)] if self.balanced else None
        # log(1 + y) suits counts with zeros; a positive target is logged as it is, in any units.
        self.offset_ = 0.0 if y.min() > 0 else 1.0
        self.centre_, self.spread_ = 0.0, 1.0
        scaled = self._encode(y)
        if self.standardise or np.ptp(y) == 0:
            self.centre_, self.spread_ = float(scaled.mean()), float(scaled.std()) or 1.0
        self.ceiling_ = float(scaled.max() + self.headroom * np.ptp(scaled))
        return None

    def _encode(self, y: np.ndarray) -> np.ndarray:
        if self.classes:
            return np.searchsorted(self.present_, y)
        if self.target != "none":
            y = np.log(np.maximum(y + self.offset_, 1e-9)) if self.target == "log" else np.sqrt(y)
        return (y - self.centre_) / self.spread_

    def _decode(self, raw: np.ndarray) -> np.ndarray:
        if self.classes:
            # No class is impossible, not even one that these training rows lacked.
            proba = np.full((len(raw), self.classes), 0.5 / self.rows_)
            tilted = raw * self.tilt_
            proba[:, self.present_] = tilted / tilted.sum(axis=1, keepdims=True) + 0.01 / self.rows_
            return proba / proba.sum(axis=1, keepdims=True)
        value = np.ravel(raw) * self.spread_ + self.centre_
        if self.target == "log":
            return np.maximum(np.exp(np.minimum(value, self.ceiling_)) - self.offset_, 0)
        return np.maximum(value, 0) ** 2 if self.target == "sqrt" else value

    def predict(self, X: np.ndarray) -> np.ndarray:
        if self.estimator_ is None:
            return self._decode(np.ones((len(X), 1)) if self.classes else np.zeros(len(X)))
        if self.classes and hasattr(self.estimator_, "predict_proba"):
            return self._decode(self.estimator_.predict_proba(X))
        return self._decode(self.estimator_.predict(X))

    def staged(self, X: np.ndarray) -> dict[int, np.ndarray]:
        """Predictions at each checkpoint; a model without iterations has the one stage 0."""
        if self.iterations_ is None:
            return {0: self.predict(X)}
        stages = checkpoints(self.iterations_)
        return dict(zip(stages, map(self._decode, self.estimator_.staged(X, stages)), strict=True))

    def cut(self, iterations: int) -> None:
        if self.iterations_ is not None:
            self.estimator_.cut(iterations)
            self.estimator_.iterations = self.iterations_ = iterations
