"""Counting every class alike, however many rows it has."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted, validate_data


def with_balanced_classes(classifier: Any) -> Any:
    """By its own class weights, if it has any."""
    params = classifier.get_params()
    if "auto_class_weights" in params:
        return classifier
    keys = [key for key in params if key.endswith("class_weight")]
    if not keys:
        return UniformPriorClassifier(classifier)
    return classifier.set_params(**dict.fromkeys(keys, "balanced"))


@dataclass(eq=False, repr=False)
class UniformPriorClassifier(ClassifierMixin, BaseEstimator):
    """The probabilities of `estimator`, as they would be if all classes were equally common."""

    estimator: Any

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        X, y = validate_data(self, X, y, ensure_all_finite=False)
        self.estimator_ = clone(self.estimator).fit(X, y, **params)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.counts_ = np.bincount(codes, params.get("sample_weight"))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        tilted = self.estimator_.predict_proba(X) / self.counts_
        return tilted / tilted.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        return likeliest(self, X)


def likeliest(classifier: Any, X: Any) -> np.ndarray:
    codes = classifier.predict_proba(X).argmax(axis=1)
    return classifier.classes_[codes]
