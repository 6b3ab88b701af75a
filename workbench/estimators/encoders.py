"""scikit-learn's encoders of categories, made quick, and cross-fitted by group or time."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.model_selection import check_cv
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from workbench.base.columns import HIDDEN, is_hidden, split_labels
from workbench.base.splits import (
    Fold,
    Scheme,
    forward_folds,
    group_folds,
    make_folds,
    shuffled_splitter,
)
from workbench.base.weights import sample_weights
from workbench.estimators.codegen import Code, Script
from workbench.estimators.frames import FrameTransformer

TARGET_ENCODING_FOLDS = 5
LEAST_SMOOTHING, MOST_SMOOTHING = 0.2, 10.0  # rows' worth of the overall mean in a level's own
FEWEST_REPEATS = 100  # rows that share a level with an earlier one, to tell how alike they are


@dataclass(eq=False, repr=False)
class LevelLookup(FrameTransformer):
    """Gives what `encoder` gives, from a table of its output for each level of each column.

    Asked directly, scikit-learn's encoders take ten times as long on one row
    (`benchmarks/preparations.py`). A missing value is the level "".
    """

    encoder: Any = None

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        X = self._frame(X, reset=True)
        unfitted = self._encoder(X, y)
        if isinstance(unfitted, OneHotEncoder):  # its flags are copied twice on their way
            unfitted = clone(unfitted).set_params(dtype=bool)
        self.codes_: dict[str, dict[str, int]] = {}
        self.tables_: list[np.ndarray] = []  # the last row of each is for an unseen level
        blocks, by_count = [], dict[int, np.ndarray]()
        for name in [name for name in X if not is_hidden(name)]:
            found, labels = split_labels(X[name])
            levels = sorted({labels[k] for k in np.flatnonzero(np.bincount(found))})
            self.codes_[name] = {level: code for code, level in enumerate(levels)}
            codes = self._codes(X[name], name)
            is_usual = _goes_by_count(unfitted, len(levels), np.bincount(codes).min())
            if is_usual and len(levels) in by_count:
                table = by_count[len(levels)]
                blocks.append(table[codes])
            else:
                encoder = clone(unfitted)
                with warnings.catch_warnings(action="ignore"):  # of that unseen level
                    blocks.append(encoder.fit_transform(codes[:, None], y))
                    table = encoder.transform(np.arange(len(levels) + 1)[:, None])
                if is_usual:
                    by_count[len(levels)] = table
            self.tables_.append(table.astype(bool) if np.isin(table, (0, 1)).all() else table)
        return np.hstack(blocks)

    def transform(self, X: Any) -> np.ndarray:
        X = self._frame(X, reset=False)
        tables = zip(self.codes_, self.tables_, strict=True)
        return np.hstack([table[self._codes(X[name], name)] for name, table in tables], dtype=float)

    def _encoder(self, X: pd.DataFrame, y: Any) -> Any:
        return self.encoder

    def _codes(self, column: pd.Series, name: str) -> np.ndarray:
        (found, labels), known = split_labels(column), self.codes_[name]
        return np.array([known.get(label, len(known)) for label in labels])[found]

    def as_source(self, script: Script) -> Any:
        """With its default output, which a script's ColumnTransformer makes dense."""
        is_dense = getattr(self.encoder, "sparse_output", None) is False
        return clone(self.encoder).set_params(sparse_output=True) if is_dense else self.encoder


def _goes_by_count(encoder: Any, levels: int, rarest: int) -> bool:
    """Whether it encodes alike all columns of so many levels, so that one fit serves them all."""
    if not isinstance(encoder, OneHotEncoder | OrdinalEncoder):
        return False
    if encoder.min_frequency and not rarest >= encoder.min_frequency >= 1:
        return False
    return encoder.max_categories is None or levels < encoder.max_categories


@dataclass(eq=False, repr=False)
class TargetMeans(LevelLookup):
    """Each level's mean target; for a training row, from other rows as `scheme` splits them.

    `classes` is the most classes that get a column each, and 0 for a number. If the classes
    were drawn with unequal chances, `class_totals` has the sum of each one's sample weights.
    """

    smooth: float = MOST_SMOOTHING
    classes: int = 0
    scheme: Scheme | None = None
    class_totals: list[float] | None = None

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        means = super().fit_transform(X, y)
        if self.class_totals is None or len(np.unique(y)) < 2:
            return means
        # Prior correction: a class's odds in the table, over its odds among these rows.
        drawn = np.bincount(y)[self.labels_] / len(y)
        actual = np.array(self.class_totals)[self.labels_] / sum(self.class_totals)
        ratios = actual / (1 - actual) * (1 - drawn) / drawn
        self.tables_ = [_with_odds_times(table, ratios) for table in self.tables_]
        return _with_odds_times(means, np.tile(ratios, len(self.tables_)))

    def _encoder(self, X: pd.DataFrame, y: Any) -> Any:
        y = column_or_1d(y)
        self.scheme_ = inner_scheme(X, self.scheme or Scheme())
        present, counts = np.unique(y, return_counts=True) if self.classes else (y[:0], y[:0])
        self.too_many_ = len(present) > self.classes
        commonest = np.sort(np.argsort(-counts, kind="stable")[: self.classes])
        self.labels_ = present[1:] if len(present) == 2 else present[commonest]
        self.splitter_ = shuffled_splitter(y, self.scheme_, TARGET_ENCODING_FOLDS)
        if self.scheme_.time or self.scheme_.group:
            return self._on(inner_folds(X, y, self.scheme_, TARGET_ENCODING_FOLDS))
        return self._on(self.splitter_)

    def _on(self, cv: Any) -> Any:
        if self.scheme_.time or self.too_many_:
            return CrossFittedTargetEncoder(self.smooth, cv, self.labels_.tolist() or None)
        kind = "auto" if self.classes else "continuous"
        return TargetEncoder(target_type=kind, smooth=self.smooth, cv=cv)

    def as_source(self, script: Script) -> Any:
        by_key = self.scheme_.time or self.scheme_.group
        return self._on(
            folds_source(script, self.scheme_, TARGET_ENCODING_FOLDS) if by_key else self.splitter_
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def class_totals(X: pd.DataFrame, y: Any) -> list[float] | None:
    """For `TargetMeans`, if the rows have sample weights."""
    weights = sample_weights(X)
    return None if weights is None else np.bincount(y, weights).tolist()


def _with_odds_times(shares: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    return np.asarray(shares * ratios / (shares * ratios + 1 - shares))


@dataclass(eq=False, repr=False)
class CrossFittedTargetEncoder(TransformerMixin, BaseEstimator):
    """TargetEncoder where it cannot go alone: on folds in time order, or for only some `labels`."""

    smooth: float = 10.0
    cv: Any = 5
    labels: Any = None

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=None)
        encoder = TargetEncoder(target_type="continuous", smooth=self.smooth)
        targets = [y == label for label in self.labels] if self.labels else [y]
        self.encoders_ = [clone(encoder).fit(X, each.astype(float)) for each in targets]
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=None, reset=False)
        return np.dstack([each.transform(X) for each in self.encoders_]).reshape(len(X), -1)

    def fit_transform(self, X: Any, y: Any) -> np.ndarray:
        X, y = np.asarray(X), np.asarray(y)
        encoded = self.fit(X, y).transform(X)
        for fold, (train, test) in enumerate(check_cv(self.cv).split(X, y)):
            part = CrossFittedTargetEncoder(self.smooth, labels=self.labels).fit(X[train], y[train])
            if fold == 0:  # the earliest period has no past, and gets what an unseen level would
                encoded[:] = np.tile([each.target_mean_ for each in part.encoders_], X.shape[1])
            encoded[test] = part.transform(X[test])
        return encoded


def smoothing_for(X: pd.DataFrame, targets: np.ndarray) -> float:
    """For the most telling column, the variance within its levels over that between them.

    That is the best shrinkage of a level's mean, known as Bühlmann's credibility.
    """
    centred, least = targets - targets.mean(axis=0), MOST_SMOOTHING
    for _, column in X.items():
        codes = np.unique(split_labels(column)[0], return_inverse=True)[1]
        sizes, rows = np.bincount(codes), len(codes)
        if len(sizes) > 1 and rows - len(sizes) >= FEWEST_REPEATS:
            between = sum((np.bincount(codes, each) ** 2 / sizes).sum() for each in centred.T)
            within = ((centred**2).sum() - between) / (rows - len(sizes))
            spread = (between - (len(sizes) - 1) * within) / (rows - sizes @ sizes / rows)
            least = min(least, within / spread) if spread > 0 else least
    return float(f"{max(least, LEAST_SMOOTHING):.1g}")


def split_keys(X: pd.DataFrame, scheme: Scheme) -> pd.DataFrame:
    """The group and time columns, as they were before any step."""
    names = [name for name in (scheme.group, scheme.time) if name]
    return pd.DataFrame({n: X[HIDDEN + n] if HIDDEN + n in X else X[n] for n in names}, X.index)


def inner_scheme(X: pd.DataFrame, scheme: Scheme) -> Scheme:
    """The first outer fold may hold a single period or group, within which rows are all alike."""
    keys = split_keys(X, scheme)
    if scheme.time and keys[scheme.time].nunique() < scheme.gap + 2:
        scheme = replace(scheme, time=None)
    if scheme.group and keys[scheme.group].nunique() < 2:
        scheme = replace(scheme, group=None)
    return scheme


def inner_folds(X: pd.DataFrame, y: np.ndarray, scheme: Scheme, folds: int) -> list[Fold]:
    """Folds within the training rows, by the same groups or times as the outer ones."""
    return make_folds(split_keys(X, scheme), y, inner_scheme(X, scheme), folds)


def folds_source(script: Script, scheme: Scheme, folds: int) -> Code:
    """The folds of `train` by group or time."""
    column = Code(f"train[{script(script.time if scheme.time else script.group)}]")
    if scheme.time:
        return script.call(forward_folds, column, folds, scheme.gap)
    return script.call(group_folds, column, folds, scheme.seed)
