"""A model with its preparation, and the weighted average of several."""

from collections.abc import Iterator
from copy import copy
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, column_or_1d, has_fit_parameter

from workbench.base.weights import times_exposure
from workbench.estimators.monotone import constrain
from workbench.estimators.tree_blocks import lightgbm_response

CATEGORY_PARAMETERS = ("categorical_feature", "cat_features")  # of LightGBM's and CatBoost's `fit`
# No class is impossible. Each gets this many rows' worth of probability, or if the training rows
# lacked it, the second.
SMOOTHING_ROWS, ABSENT_ROWS = 0.01, 0.5
BATCH_ROWS = 5_000


class Member(Pipeline):
    """A `preparation` and a `model`, which is told which columns hold categories."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self.fit_prepared(self[0].fit_transform(X, y), y, sample_weight)

    def fit_prepared(
        self, matrix: Any, y: Any, weights: Any = None, constrained: bool = True, **params: Any
    ) -> Self:
        """Fit the model on what the fitted preparation made of the training rows."""
        if len(np.unique(y)) == 1:  # most estimators refuse that, and there is nothing to learn
            constant = DummyClassifier() if is_classifier(self[1]) else DummyRegressor()
            self.steps[1], params = ("model", constant), {}
        learner = getattr(self[1], "regressor", self[1])
        for name in CATEGORY_PARAMETERS if self[0].categories_ else ():
            if has_fit_parameter(learner, name):
                params[name] = list(range(self[0].categories_))
        if constrained and self[0].roles.directions:
            constrain(learner, self[0])
        if weights is not None:
            params["sample_weight"] = weights
        self[1].fit(matrix, y, **params)
        return self

    @property
    def learner(self) -> Any:
        """The fitted model, without the scale of its target."""
        return self[1].regressor_ if isinstance(self[1], TransformedTargetRegressor) else self[1]


class BlendRegressor(VotingRegressor):
    """The members' weighted average, calibrated by `scale` and `shift`.

    With an `exposure` that is a rate, and the prediction is the rate times this column.
    """

    def __init__(
        self,
        estimators: Any,
        *,
        weights: Any = None,
        scale: float = 1.0,
        shift: float = 0.0,
        exposure: str | None = None,
    ) -> None:
        super().__init__(estimators, weights=weights)
        self.scale = scale
        self.shift = shift
        self.exposure = exposure

    def predict(self, X: Any) -> np.ndarray:
        return self.mix(_responses(self, X), X)

    def mix(self, each: list[np.ndarray], X: Any) -> np.ndarray:
        """The blend's predictions for `X`, from each member's."""
        rates = calibrate(np.average(each, axis=0, weights=self.weights), self.scale, self.shift)
        return times_exposure(rates, X, self.exposure)


class BlendClassifier(VotingClassifier):
    """The members' weighted probabilities, raised to the power `scale` to calibrate them.

    They are averaged by a `power` mean. `classes` may list more than the training rows hold.
    """

    def __init__(
        self,
        estimators: Any,
        *,
        weights: Any = None,
        scale: float = 1.0,
        classes: Any = None,
        power: float = 1.0,
    ) -> None:
        super().__init__(estimators, voting="soft", weights=weights)
        self.scale = scale
        self.classes = classes
        self.power = power

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        return self.adopt(super().fit(X, y, **params).estimators_, column_or_1d(y))

    def adopt(self, members: list[Any], y: np.ndarray) -> Self:
        """Take members that were fitted elsewhere, on the positions of `y` among its classes."""
        self.estimators_, self.rows_ = members, len(y)
        self.classes_ = np.unique(y if self.classes is None else self.classes)
        self.present_ = np.searchsorted(self.classes_, np.unique(y))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.mix(_responses(self, X), X)

    def mix(self, each: list[np.ndarray], X: Any) -> np.ndarray:
        """The blend's probabilities for `X`, from each member's."""
        each = [self.smoothed(proba) for proba in each]
        return calibrate(power_mean(each, self.weights, self.power), self.scale)

    def smoothed(self, proba: np.ndarray) -> np.ndarray:
        """A probability above zero for every class, from a member's for the classes that it saw."""
        every = np.full((len(proba), len(self.classes_)), ABSENT_ROWS / self.rows_)
        every[:, self.present_] = proba + SMOOTHING_ROWS / self.rows_
        return every / every.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


def _responses(blend: Any, X: Any) -> list[np.ndarray]:
    """Each member's. Prepared rows can be many times as wide, so they are made in batches."""
    if not isinstance(X, pd.DataFrame) or len(X) <= BATCH_ROWS:
        return [response(model, matrix) for model, matrix in _prepared(blend, X)]
    batches = [_responses(blend, X.iloc[rows]) for rows in gen_batches(len(X), BATCH_ROWS)]
    return [np.concatenate(each) for each in zip(*batches, strict=True)]


def _prepared(blend: Any, X: Any) -> Iterator[tuple[Any, Any]]:
    """Each member's model with its input. Members that share a preparation share its matrix."""
    check_is_fitted(blend, "estimators_")
    matrices: dict[int, Any] = {}
    for member in blend.estimators_:
        if not isinstance(member, Member):
            yield member, X
            continue
        (_, preparation), (_, model) = member.steps
        if id(preparation) not in matrices:
            matrices[id(preparation)] = preparation.transform(X)
        yield model, matrices[id(preparation)]


def blend_of(name: str, member: Member, y: Any, classes: int) -> Any:
    """A fitted blend of one fitted member. `classes` is 0 for a number."""
    unfitted = [(name, clone(member))]
    if classes:
        return BlendClassifier(unfitted, classes=list(range(classes))).adopt([member], y)
    blend = BlendRegressor(unfitted, exposure=member[0].roles.exposure)
    blend.estimators_ = [member]
    return blend


def combined(blends: dict[str, Any], weights: list[float], **settings: float) -> Any:
    """One fitted blend, from blends of one member that were fitted on the same rows.

    It takes those of the `settings` that its kind has.
    """
    blend, preparations = copy(next(iter(blends.values()))), dict[str, Any]()
    blend.estimators = [(name, each.estimators[0][1]) for name, each in blends.items()]
    blend.estimators_ = [each.estimators_[0] for each in blends.values()]
    for member in blend.estimators_:  # equal preparations are saved once, and run once
        member.steps[0] = preparations.setdefault(joblib.hash(member[0]), member.steps[0])
    known = {key: value for key, value in settings.items() if hasattr(blend, key)}
    return blend.set_params(weights=weights, **known)


def power_mean(each: Any, weights: Any, power: float) -> np.ndarray:
    """Below a power of 1, a class is likely only if every member finds it possible."""
    return np.asarray(np.average(np.power(each, power), axis=0, weights=weights) ** (1 / power))


def calibrate(predicted: np.ndarray, scale: float, shift: float = 0.0) -> np.ndarray:
    """A line for numbers, and a temperature for probabilities."""
    if predicted.ndim == 1:
        return predicted * scale + shift
    sharpened = predicted**scale
    return sharpened / sharpened.sum(axis=1, keepdims=True)


def response(model: Any, X: Any) -> np.ndarray:
    """What scores are made from: a number, or a probability for each class."""
    learner = model.regressor_ if isinstance(model, TransformedTargetRegressor) else model
    if (found := lightgbm_response(learner, X)) is not None:
        if learner is model:
            return found
        return np.ravel(model.transformer_.inverse_transform(found[:, None]))
    predict = model.predict_proba if hasattr(model, "predict_proba") else model.predict
    # CatBoost alone forgets, when it predicts, how many threads it was given.
    is_catboost = hasattr(learner, "tree_count_")
    return np.asarray(predict(X, thread_count=1) if is_catboost else predict(X))


def is_constant(learner: Any) -> bool:
    """Whether it stands in for a model whose training rows all had the same target."""
    return isinstance(learner, DummyClassifier | DummyRegressor)
