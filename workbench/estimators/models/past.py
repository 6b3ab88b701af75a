"""The baselines of a log, as a marketer would make them. They race only there."""

from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, KBinsDiscretizer, StandardScaler

from workbench.estimators.models.linear import ridge
from workbench.estimators.models.spec import EVERY_LOSS, ModelSpec, Params, Shape

LAST_WINDOW, RFM = "last_window", "rfm"
QUINTILES = 5
PENALTY = {"alpha": 3.0}


def last_window(params: Params, shape: Shape) -> Any:
    """A number is repeated. A class gets its rate among those with, and without, an event."""
    picked = ColumnTransformer([("last", "passthrough", params["columns"])])
    if shape.classes:
        return make_pipeline(picked, Binarizer(), ridge(PENALTY, shape))
    same = LinearRegression(fit_intercept=False).fit([[1.0]], [1.0])
    return make_pipeline(picked, FrozenEstimator(same))


def rfm(params: Params, shape: Shape) -> Any:
    """The quintiles are the usual scores. The values themselves tell the top fifth apart."""
    scores = KBinsDiscretizer(QUINTILES, encode="onehot-dense", random_state=shape.seed)
    columns = params["columns"]
    picked = ColumnTransformer([("scores", scores, columns), ("values", StandardScaler(), columns)])
    return make_pipeline(picked, ridge(PENALTY, shape))


_SPECS = [
    ModelSpec(
        LAST_WINDOW,
        "Each entity does in the next window what it did in the last.",
        style="raw",
        complexity=0,
        make=last_window,
        standardise_target=False,
        takes_weights=False,
    ),
    ModelSpec(
        RFM,
        "Recency, frequency and spend, scored by quintile and added up.",
        style="raw",
        complexity=0,
        make=rfm,
        standardise_target=False,
        takes_weights=False,
        losses=EVERY_LOSS,
    ),
]
UNLISTED = {spec.name: spec for spec in _SPECS}  # since no other table has their columns
