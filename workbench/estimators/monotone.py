"""Models whose prediction only ever rises, or only falls, with a column."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from workbench.estimators.preparation import Preparation
from workbench.estimators.terms import terms_of


def constrain(learner: Any, preparation: Preparation) -> None:
    """Tell an unfitted model the direction of each column of the preparation's matrix."""
    directions = preparation.roles.directions
    signs = [
        directions.get(column, 0) if part in ("", "piece") else 0
        for column, part in terms_of(preparation)
    ]
    if not any(signs):
        return
    if isinstance(learner, SignConstrained):
        learner.set_params(signs=signs)
    elif hasattr(learner, "get_cat_feature_indices"):  # CatBoost cannot be cloned with a list
        learner.set_params(monotone_constraints=f"({','.join(map(str, signs))})")
    elif hasattr(learner, "num_leaves"):
        learner.set_params(monotone_constraints=signs)


@dataclass(eq=False, repr=False)
class SignConstrained(BaseEstimator):
    """A linear model, fitted again without any term whose coefficient is against its sign."""

    estimator: Any
    signs: Any = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, dtype=float)
        kept = np.ones(X.shape[1], bool)
        while True:
            self.estimator_ = clone(self.estimator).fit(X * kept, y, sample_weight=sample_weight)
            self.estimator_.coef_ *= kept
            wrong = np.ravel(self.estimator_.coef_)[: len(kept)] * self.signs < 0
            if not wrong.any():
                return self
            kept &= ~wrong

    coef_ = property(lambda self: self.estimator_.coef_)
    intercept_ = property(lambda self: self.estimator_.intercept_)

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.estimator_.predict(X)


class SignConstrainedRegressor(RegressorMixin, SignConstrained):
    pass


class SignConstrainedClassifier(ClassifierMixin, SignConstrained):
    classes_ = property(lambda self: self.estimator_.classes_)

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)
