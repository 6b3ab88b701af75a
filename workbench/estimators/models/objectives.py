"""The losses that a boosted model may be told to minimise, and what each asks of the target."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import validate_data

from workbench.estimators.scalers import fitted_input


@dataclass(frozen=True)
class Objective:
    """With a `unit`, it goes by the target's ratios, so the target must keep its own zero."""

    unit: Literal["mean", "least"] | None = None
    log_link: bool = False
    takes_zero: bool = True

    def refusal(self, y: np.ndarray) -> str | None:
        if self.unit and (y.min() < 0 or (y.min() == 0 and not self.takes_zero)):
            wanted = "never negative" if self.takes_zero else "always above 0"
            return f"needs a target that is {wanted}, and this one goes down to {y.min():g}"
        return None


PLAIN = Objective()
COUNTS = Objective("mean", log_link=True)
AMOUNTS = Objective("mean", log_link=True, takes_zero=False)
RELATIVE = Objective("least", takes_zero=False)  # both libraries divide by no less than 1

LIGHTGBM_OBJECTIVES = {
    **dict.fromkeys(("l2", "l1", "huber", "fair", "quantile"), PLAIN),
    "poisson": COUNTS,
    "tweedie": COUNTS,
    "gamma": AMOUNTS,
    "mape": RELATIVE,
}
LIGHTGBM_SPELLINGS = {
    **dict.fromkeys(("regression", "regression_l2", "mse", "mean_squared_error"), "l2"),
    **dict.fromkeys(("rmse", "l2_root", "root_mean_squared_error"), "l2"),
    **dict.fromkeys(("regression_l1", "mae", "mean_absolute_error"), "l1"),
    "mean_absolute_percentage_error": "mape",
    "softmax": "multiclass",
}
CATBOOST_OBJECTIVES = {
    **dict.fromkeys(("RMSE", "MAE", "Quantile", "Expectile", "Huber", "LogCosh", "Lq"), PLAIN),
    "Poisson": COUNTS,
    "Tweedie": COUNTS,
    "MAPE": RELATIVE,
}


def lightgbm_name(objective: Any) -> str:
    name = str(objective or "l2").strip().lower()
    return LIGHTGBM_SPELLINGS.get(name, name)


def lightgbm_objective(params: dict[str, Any]) -> Objective:
    return LIGHTGBM_OBJECTIVES.get(lightgbm_name(params.get("objective")), PLAIN)


def catboost_objective(params: dict[str, Any]) -> Objective:
    """Its options follow a colon, as in `Quantile:alpha=0.9`."""
    return CATBOOST_OBJECTIVES.get(str(params.get("loss_function")).partition(":")[0], PLAIN)


@dataclass(eq=False, repr=False)
class UnitScale(TransformerMixin, BaseEstimator):
    """Divides by the mean size, or the least, so that a model's defaults suit any units."""

    unit: str = "mean"

    def fit(self, X: Any, y: Any = None) -> Self:
        sizes = np.abs(validate_data(self, X, dtype=float))
        self.scale_ = (sizes.mean() if self.unit == "mean" else sizes.min()) or 1.0
        return self

    def transform(self, X: Any) -> np.ndarray:
        return fitted_input(self, X) / self.scale_

    def inverse_transform(self, X: np.ndarray) -> np.ndarray:
        return X * self.scale_
