"""Scales for columns and targets that scikit-learn lacks.

`benchmarks/preparations.py` measures them against scikit-learn's nearest.
"""

import warnings
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data


class MedianImputer(SimpleImputer):
    """Fitted on two rows that stand for all, since its own median sorts a masked array."""

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan")
        with warnings.catch_warnings(action="ignore"):  # of an empty column
            medians = np.nanmedian(X, axis=0)
        return super().fit([medians, np.where(np.isnan(X).any(axis=0), np.nan, medians)])

    def as_source(self, script: Any) -> SimpleImputer:
        return SimpleImputer(**self.get_params())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags


class LongTailScaler(TransformerMixin, BaseEstimator):
    """Compresses a long right tail like a logarithm, then standardises all but flags."""

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, dtype=float)[:: max(1, len(np.asarray(X)) // 50_000)]
        centred = X - X.mean(axis=0)
        squares = centred**2  # any other power is twenty times as slow
        skewed = np.mean(squares * centred, axis=0) > np.mean(squares, axis=0) ** 1.5
        self.tails_ = np.zeros(X.shape[1])
        for k in np.flatnonzero(skewed & (X.min(axis=0) >= 0)):
            self.tails_[k] = np.quantile(X[X[:, k] > 0, k], 0.25) / 2
        self.mean_, self.scale_ = np.zeros(X.shape[1]), np.ones(X.shape[1])
        X = self.transform(X)
        # Standardising a rare flag would make its few rows look like outliers.
        is_flag = np.all((X.min(axis=0) == X) | (X.max(axis=0) == X), axis=0)
        spread = np.where(is_flag, np.ptp(X, axis=0), X.std(axis=0))
        self.mean_, self.scale_ = X.mean(axis=0), np.where(spread > 0, spread, 1)
        return self

    def transform(self, X: Any) -> np.ndarray:
        X, long = fitted_input(self, X).copy(), self.tails_ > 0
        X[:, long] = np.arcsinh(X[:, long] / self.tails_[long])
        X -= self.mean_
        return np.divide(X, self.scale_, out=X)


def soft_clip(z: np.ndarray) -> np.ndarray:
    return z / np.hypot(1, z / 5)  # levels off smoothly towards five standard deviations


@dataclass(eq=False, repr=False)
class PiecewiseLinearEncoder(TransformerMixin, BaseEstimator):
    """A ramp from 0 to 1 between each two knots of a column. A flag gets none."""

    pieces: int = 4

    def fit(self, X: Any, y: Any = None) -> Self:
        X, ramps = validate_data(self, X, dtype=float), []
        for k, values in enumerate(X[:: max(1, len(X) // 50_000)].T):
            knots = np.unique(values)
            if len(knots) > self.pieces + 1:
                # Half by rows and half by distinct values, or a spike at zero would take them all.
                pooled = np.r_[values, np.tile(knots, len(values) // len(knots))]
                shares = np.linspace(0, 1, self.pieces + 1)
                knots = np.unique(np.quantile(pooled, shares, method="nearest"))
            ramps += [(k, low, high) for low, high in pairwise(knots) if len(knots) > 2]
        self.columns_, self.lows_, self.highs_ = np.reshape(ramps, (-1, 3)).T
        return self

    def transform(self, X: Any) -> np.ndarray:
        ramps = fitted_input(self, X)[:, self.columns_.astype(int)]
        ramps -= self.lows_
        ramps /= self.highs_ - self.lows_
        return np.clip(ramps, 0, 1, out=ramps)


@dataclass(eq=False, repr=False)
class LogScale(TransformerMixin, BaseEstimator):
    """Undoing a log turns one odd row into an enormous error, so a prediction stops at `headroom`
    times the target's range, on the log scale, above the largest value seen.
    """

    headroom: float = 0.02

    def fit(self, X: Any, y: Any = None) -> Self:
        # log(1 + y) suits counts with zeros; a positive target is logged as it is, in any units.
        self.offset_ = float(validate_data(self, X).min() <= 0)
        self.ceiling_ = self.transform(X).max() + self.headroom * np.ptp(self.transform(X))
        return self

    def transform(self, X: Any) -> np.ndarray:
        return np.log(np.maximum(fitted_input(self, X) + self.offset_, np.finfo(float).tiny))

    def inverse_transform(self, X: np.ndarray) -> np.ndarray:
        return np.maximum(np.exp(np.minimum(X, self.ceiling_)) - self.offset_, 0)


def non_negative(values: np.ndarray) -> np.ndarray:
    return np.maximum(values, 0)


def squared(roots: np.ndarray) -> np.ndarray:
    return np.maximum(roots, 0) ** 2


def target_scaler(scale: str, standardise: bool, headroom: float) -> Any:
    """For a target that is learnt on the `scale` "none", "sqrt" or "log"; None if it needs none.

    "floored" is "none" for a target that is never negative, and then nor is a prediction.
    """
    steps: list[Any] = []
    if scale == "log":
        steps.append(LogScale(headroom))
    elif scale == "sqrt":
        steps.append(FunctionTransformer(np.sqrt, squared, check_inverse=False))
    elif scale == "floored":
        steps.append(FunctionTransformer(non_negative, non_negative, check_inverse=False))
    if standardise:
        steps.append(StandardScaler())
    return make_pipeline(*steps) if len(steps) > 1 else next(iter(steps), None)


def fitted_input(estimator: Any, X: Any) -> np.ndarray:
    check_is_fitted(estimator)
    return validate_data(estimator, X, dtype=float, reset=False)
