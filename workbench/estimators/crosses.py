"""Ratios, differences, sums and products of two columns, which trees can only approximate."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import check_is_fitted, validate_data

from workbench.estimators.codegen import Script

MOST_PARENTS, MOST_CROSSES = 14, 30
MOST_CLASSES = 10
SCREENED_ROWS, SCREEN_BINS = 3000, 12

Cross = tuple[int, str, int]


@dataclass(eq=False, repr=False)
class Crosses(TransformerMixin, BaseEstimator):
    """Adds the crosses that explain the most beyond what the better of their two columns does."""

    has_classes: bool = False

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float, ensure_all_finite="allow-nan")
        classes = MOST_CLASSES if self.has_classes else 0
        self.crosses_ = best_crosses(X, target_columns(y, classes))
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan", reset=False)
        return with_crosses(X, self.crosses_)

    def as_source(self, script: Script) -> FunctionTransformer:
        crosses = script.constant("CROSSES", self.crosses_)
        return FunctionTransformer(with_crosses, kw_args={"crosses": crosses})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags


def target_columns(y: Any, classes: int) -> np.ndarray:
    """A number as one column; or a flag for each of so many `classes`, the commonest first."""
    column = np.asarray(y)[:, None]
    if not classes:
        return column.astype(float)
    labels, counts = np.unique(column, return_counts=True)
    common = labels[np.argsort(-counts, kind="stable")]
    flagged = common[:1] if len(common) == 2 else common[:classes]
    return (column == flagged).astype(float)


def with_crosses(X: np.ndarray, crosses: list[tuple[int, str, int]]) -> np.ndarray:
    """Adds a column for each cross. One that is undefined, such as 1 / 0, is missing."""
    arithmetic = {"/": np.divide, "-": np.subtract, "+": np.add, "*": np.multiply}
    with np.errstate(all="ignore"):
        X = np.column_stack([X, *(arithmetic[sign](X[:, a], X[:, b]) for a, sign, b in crosses)])
    return np.where(np.abs(X) <= 1e30, X, np.nan)


def best_crosses(numbers: np.ndarray, targets: np.ndarray) -> list[Cross]:
    step = 1 + len(numbers) // SCREENED_ROWS
    numbers, targets = numbers[::step], targets[::step] - targets[::step].mean(axis=0)
    alone = {k: explained(x, targets) for k, x in enumerate(numbers.T) if len(np.unique(x)) > 5}
    parents = sorted(alone, key=lambda k: -alone[k])[:MOST_PARENTS]
    gains = {}
    for left, right in combinations(parents, 2):
        crossed = with_crosses(numbers[:, [left, right]], [(0, sign, 1) for sign in "/-+*"])
        scores = dict(zip("/-+*", (explained(x, targets) for x in crossed.T[2:]), strict=True))
        for signs in ("/-", "+*"):  # one that contrasts them, one that joins them
            best = max(signs, key=scores.__getitem__)
            gains[left, best, right] = scores[best] - max(alone[left], alone[right])
    return sorted(gains, key=lambda cross: -gains[cross])[: min(MOST_CROSSES, 3 * len(parents))]


def explained(column: np.ndarray, targets: np.ndarray) -> float:
    """The sum of squares of centred targets that the column's quantile bins account for."""
    edges = np.sort(column)[len(column) * np.arange(1, SCREEN_BINS) // SCREEN_BINS]
    bins = np.where(np.isnan(column), SCREEN_BINS, np.searchsorted(edges, column))
    sizes = np.maximum(np.bincount(bins), 1)
    return float(sum((np.bincount(bins, target) ** 2 / sizes).sum() for target in targets.T))
