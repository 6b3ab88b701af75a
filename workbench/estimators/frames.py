"""The base of transformers that work on named columns."""

from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from workbench.base.step_context import StepContext


class FrameTransformer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Columns are found by name. An array is taken as a frame of numbers named x0, x1 and so on."""

    def fit(self, X: Any, y: Any = None) -> Any:
        self.fit_transform(X, y)
        return self

    @property
    def roles(self) -> StepContext:
        """The parameter `context`, of a subclass that has it."""
        return getattr(self, "context", None) or StepContext()

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        if not (reset or hasattr(self, "n_features_in_")):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet.")
        if not isinstance(X, pd.DataFrame):
            X = validate_data(self, X, reset=reset, dtype=float, ensure_all_finite=False)
            return pd.DataFrame(X).add_prefix("x")
        if reset:
            self.n_features_in_ = X.shape[1]
        return X

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags
