"""Target encoding of column combinations, such as one airport on one day.

Trees cannot cut out thousands of such cells, and a mean for each column alone misses them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder

from workbench.base.columns import column_kind
from workbench.base.splits import Scheme, shuffled_splitter
from workbench.estimators.blocks import finite_numbers
from workbench.estimators.codegen import Script
from workbench.estimators.crosses import target_columns
from workbench.estimators.encoders import LevelLookup, folds_source, inner_folds, inner_scheme
from workbench.estimators.frames import FrameTransformer

CELL_FOLDS = 10
CELL_SMOOTHING = 0.5  # rows' worth of the overall mean; light, since a model also gets the count


def whole_days(dates: pd.DataFrame) -> np.ndarray:
    return (dates.to_numpy("datetime64[D]") - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")


def exact_keys(X: Any) -> np.ndarray:
    """Missing is a value too. Readers differ in a fraction's last digit, which must not count."""
    X = np.asarray(X, float)
    return np.where(np.isnan(X), np.inf, np.where(np.round(X) == X, X, X.astype(np.float32)))


def place_in(known: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Among sorted values, counted from 1; 0 for one that is not there."""
    at = np.searchsorted(known, values).clip(max=len(known) - 1)
    return np.where(known[at] == values, at + 1, 0)


@dataclass(eq=False, repr=False)
class CellMeans(TransformerMixin, BaseEstimator):
    """For each combination of columns, the mean target and the log count of the rows that agree.

    A training row gets those of the other folds. `classes` is the most classes that get a column
    each, and 0 for a number.
    """

    combinations: Any = ((0,),)
    classes: int = 0
    cv: Any = CELL_FOLDS

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any) -> np.ndarray:
        X, targets = exact_keys(X), target_columns(y, self.classes)
        self.values_ = [np.unique(column) for column in X.T]
        self.cells_: list[list[np.ndarray]] = [[] for _ in self.combinations]
        self.tables_, blocks = [], []
        folds = list(check_cv(self.cv).split(targets, y))
        for cells in self._cells(X):
            self.tables_.append(self._table(cells, targets, slice(None)))
            # The earliest period has no past, and gets what an unseen cell would.
            block = self._table(cells, targets, folds[0][0])[np.zeros_like(cells)]
            for train, test in folds:
                block[test] = self._table(cells, targets, train)[cells[test]]
            blocks.append(block)
        return np.hstack(blocks)

    def transform(self, X: Any) -> np.ndarray:
        pairs = zip(self.tables_, self._cells(exact_keys(X)), strict=True)
        return np.hstack([table[cells] for table, cells in pairs])

    def _cells(self, X: np.ndarray) -> Iterator[np.ndarray]:
        """Numbered anew after each column, so that no number grows too large. 0 is unseen."""
        for columns, known in zip(self.combinations, self.cells_, strict=True):
            cells = np.ones(len(X), int)
            for depth, k in enumerate(columns):
                cells = cells * (len(self.values_[k]) + 1) + place_in(self.values_[k], X[:, k])
                if depth == len(known):  # while fitting
                    known.append(np.unique(cells))
                cells = place_in(known[depth], cells)
            yield cells

    def _table(self, cells: np.ndarray, targets: np.ndarray, rows: Any) -> np.ndarray:
        size, cells, targets = cells.max() + 1, cells[rows], targets[rows]
        counts = np.bincount(cells, minlength=size)
        sums = [np.bincount(cells, each, size) + CELL_SMOOTHING * each.mean() for each in targets.T]
        return np.column_stack([*(sums / (counts + CELL_SMOOTHING)), np.log1p(counts)])


def key_coder(X: pd.DataFrame) -> tuple[ColumnTransformer, list[str]]:
    """What makes a number of each cell, unfitted; and the columns in the order that it gives."""
    codes = LevelLookup(OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1))
    coders = {
        "numbers": (FunctionTransformer(finite_numbers), ("number",)),
        "days": (FunctionTransformer(whole_days), ("date",)),
        "codes": (codes, ("category", "text")),
    }
    branches = [
        (name, coder, names)
        for name, (coder, kinds) in coders.items()
        if (names := [each for each in X if column_kind(X[each]) in kinds])
    ]
    return ColumnTransformer(branches), [name for _, _, names in branches for name in names]


@dataclass(eq=False, repr=False)
class CombinationMeans(FrameTransformer):
    """`CellMeans` of named columns, on folds by the `scheme`, whose columns come hidden."""

    combinations: Any = ()
    classes: int = 0
    scheme: Scheme | None = None

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        X = self._frame(X, reset=True)
        self.scheme_ = inner_scheme(X, self.scheme or Scheme())
        keys = X[list(dict.fromkeys(name for names in self.combinations for name in names))]
        self.keys_, order = key_coder(keys)
        places = [[order.index(name) for name in names] for names in self.combinations]
        self.means_ = CellMeans(places, self.classes, inner_folds(X, y, self.scheme_, CELL_FOLDS))
        means = self.means_.fit_transform(self.keys_.fit_transform(keys), y)
        self.means_.cv = CELL_FOLDS
        self.splitter_ = shuffled_splitter(y, self.scheme_, CELL_FOLDS)
        return means

    def transform(self, X: Any) -> np.ndarray:
        keys = [coder.transform(X[names]) for _, coder, names in self.keys_.transformers_]
        return self.means_.transform(np.hstack(keys))

    def as_source(self, script: Script) -> Pipeline:
        by_key = self.scheme_.time or self.scheme_.group
        folds = folds_source(script, self.scheme_, CELL_FOLDS) if by_key else self.splitter_
        branches = [
            (name, "passthrough" if name == "numbers" else coder, names)
            for name, coder, names in self.keys_.transformers
        ]
        means = clone(self.means_)
        means.cv = folds
        return make_pipeline(ColumnTransformer(branches), means)
