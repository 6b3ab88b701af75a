"""TabICL: a pretrained transformer that predicts a row from the training rows, given as context."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from workbench.base.errors import WorkbenchError
from workbench.base.jobs.pool import own_threads
from workbench.base.pretrained.networks import tabicl_answers
from workbench.base.pretrained.process import TORCH
from workbench.base.pretrained.weights import (
    PARAMETER,
    TABICL_CLASSIFIER,
    TABICL_REGRESSOR,
    Published,
    Weights,
    at_hand,
    is_installed,
)
from workbench.estimators.models.balance import likeliest
from workbench.estimators.models.spec import ModelSpec, Params, Shape
from workbench.estimators.models.values import whole

MOST_ROWS, MOST_COLUMNS, MOST_CLASSES = 10_000, 500, 10
MOST_VIEWS = 8  # of the table, with its columns shuffled and rescaled; the makers' default
MOST_VIEWED_ROWS = 20_000  # rows times views; each takes 49 kB while the model is in use
LARGEST = 1e30  # the network works in single precision
CHUNK_ROWS = 1000
TOLERATES_NAN: dict[str, Any] = {"dtype": float, "ensure_all_finite": "allow-nan"}


@dataclass(eq=False, repr=False)
class InContext(BaseEstimator):
    """It keeps its training rows, and only names its weights."""

    pretrained: dict[str, Any]
    n_estimators: int = MOST_VIEWS
    random_state: int = 0

    def _answers(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **TOLERATES_NAN).clip(-LARGEST, LARGEST)
        weights = Weights(**self.pretrained)
        settings = {"n_estimators": self.n_estimators, "random_state": self.random_state}
        checkpoint = weights.folder() / weights.files[0]
        given = (checkpoint, weights.digest, settings, self.rows_, self.y_)
        chunks = (X[at : at + CHUNK_ROWS] for at in range(0, len(X), CHUNK_ROWS))
        return np.concatenate(
            [TORCH.call(tabicl_answers, *given, chunk, own_threads()) for chunk in chunks]
        )

    def _keep(self, X: Any, y: np.ndarray) -> Self:
        self.rows_: np.ndarray = np.ascontiguousarray(X.clip(-LARGEST, LARGEST))
        self.y_ = y
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class InContextClassifier(ClassifierMixin, InContext):
    predict = likeliest

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, **TOLERATES_NAN)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return self._keep(X, codes)

    def predict_proba(self, X: Any) -> np.ndarray:
        probabilities = self._answers(X)
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


class InContextRegressor(RegressorMixin, InContext):
    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True, **TOLERATES_NAN)
        return self._keep(X, y.astype(float))

    def predict(self, X: Any) -> np.ndarray:
        return self._answers(X)


def published_for(shape: Shape) -> Published:
    return TABICL_CLASSIFIER if shape.classes else TABICL_REGRESSOR


def most_views(shape: Shape) -> int:
    return int(np.clip(MOST_VIEWED_ROWS // shape.rows, 1, MOST_VIEWS))


def _pinned(params: Params, shape: Shape) -> Params:
    """A run records its weights, so that no refit takes others."""
    with suppress(WorkbenchError):  # `_make` says why there are none
        return {PARAMETER: at_hand(published_for(shape), shape.pretrained).model_dump()}
    return {}


def _make(params: Params, shape: Shape) -> Any:
    weights = params.get(PARAMETER) or at_hand(published_for(shape), shape.pretrained).model_dump()
    kind = InContextClassifier if shape.classes else InContextRegressor
    return kind(weights, params["n_estimators"], shape.seed)


def _limit(shape: Shape) -> str | None:
    for found, most, noun in (
        (shape.rows, MOST_ROWS, "training rows"),
        (shape.columns, MOST_COLUMNS, "columns"),
        (shape.classes, MOST_CLASSES, "classes"),
    ):
        if found > most:
            return f"it takes at most {most:,} {noun}"
    return None


TABICL = ModelSpec(
    "tabicl",
    "A pretrained transformer for small tables; keeps the rows, and is slow without a GPU.",
    style="coded",
    complexity=30,
    make=_make,
    defaults=lambda shape: {"n_estimators": most_views(shape)},
    parameters={"n_estimators": whole(1, 32)},
    implied=_pinned,
    limit=_limit,
    takes_weights=False,
    is_lazy=True,
    cost_exponent=1.3,
)
SPECS = [TABICL] if is_installed(TABICL.name) else []
