"""The baseline, and models that add up their columns."""

from collections.abc import Iterator
from typing import Any

from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import (
    GammaRegressor,
    Lasso,
    LogisticRegression,
    PoissonRegressor,
    QuantileRegressor,
    Ridge,
    TweedieRegressor,
)

from workbench.base.recipe import Range
from workbench.base.task_type import TaskType
from workbench.estimators.contributions import of_linear
from workbench.estimators.models.spec import EVERY_LOSS, ModelSpec, Params, Refusal, Shape
from workbench.estimators.models.values import NOT_NEGATIVE, POSITIVE
from workbench.estimators.monotone import SignConstrainedClassifier, SignConstrainedRegressor

RARE = 0.01  # of the rows
QUANTILE_PENALTY = 0.1


def baseline(params: Params, shape: Shape) -> Any:
    if shape.classes:
        return DummyClassifier()
    if shape.quantile:
        return DummyRegressor(strategy="quantile", quantile=shape.quantile)
    return DummyRegressor(strategy=TaskType.REGRESSION.baseline_strategy(shape.metric))


def ridge(params: Params, shape: Shape) -> Any:
    model = _ridge(1 / params["C"] if "C" in params else params["alpha"], shape)
    if not shape.monotone:
        return model
    return (SignConstrainedClassifier if shape.classes else SignConstrainedRegressor)(model)


def _ridge(alpha: float, shape: Shape) -> Any:
    """For a deviance the matching GLM, whose loss is a mean over the rows and not a sum."""
    if shape.classes:
        # The tolerance bounds the error in a class's rate, so a rare class needs a smaller one.
        is_rare = shape.has_sample_weights or (shape.classes == 2 and shape.rarest < RARE)
        tolerance = 1e-6 if is_rare else 3e-4
        return LogisticRegression(C=1 / max(alpha, 1e-9), max_iter=300, tol=tolerance)
    if shape.quantile:  # whose penalty is on the sizes of the coefficients, and not their squares
        penalty = QUANTILE_PENALTY * alpha / shape.rows
        return QuantileRegressor(quantile=shape.quantile, alpha=penalty, solver="highs-ipm")
    if shape.power is None:
        return Ridge(alpha=alpha)
    settings = {"alpha": alpha / shape.rows, "max_iter": 300}
    if shape.power in (1, 2):
        return (PoissonRegressor if shape.power == 1 else GammaRegressor)(**settings)
    return TweedieRegressor(power=shape.power, link="log", **settings)


def sparse_linear(params: Params, shape: Shape) -> Any:
    model = _ridge(params["alpha"], shape)
    return model.set_params(solver="lsqr", tol=1e-3) if isinstance(model, Ridge) else model


def lasso(params: Params, shape: Shape) -> Any:
    if shape.classes:
        # The same penalty for each row as in regression, where the loss is a mean and not a sum.
        strength = params.get("C") or 1 / (params["alpha"] * shape.rows)
        return LogisticRegression(
            C=strength, l1_ratio=1, solver="saga", tol=2e-3, random_state=shape.seed
        )
    return Lasso(alpha=params["alpha"], precompute=shape.rows > 10 * shape.columns)


def lasso_refusals(params: Params, shape: Shape) -> Iterator[Refusal]:
    if not shape.classes:
        yield "C", "is for classes. For a number, set `alpha`"


SPECS = [
    ModelSpec(
        "baseline",
        "Ignores every column. A model that cannot beat it has learnt nothing.",
        style="coded",
        complexity=0,
        make=baseline,
        losses=EVERY_LOSS,
        takes_monotone=lambda params: True,
        standardise_target=False,
    ),
    ModelSpec(
        "linear",
        "Fast and easy to explain; suits effects that add up, and few rows.",
        style="linear",
        complexity=1,
        make=ridge,
        contributions=of_linear,
        standardise_target=False,
        defaults=lambda shape: {"alpha": 3.0 if shape.classes else 1.0},
        parameters={"alpha": NOT_NEGATIVE, "C": POSITIVE},
        rivals=("alpha", "C"),
        space={"alpha": Range(low=0.001, high=1000.0, log=True)},
        has_coefficients=True,
        losses=EVERY_LOSS,
        takes_monotone=lambda params: True,
        extrapolates=True,
    ),
    ModelSpec(
        "lasso",
        "A linear model that drops weak columns; suits many columns, few of them useful.",
        style="linear",
        complexity=2,
        make=lasso,
        contributions=of_linear,
        defaults=lambda shape: {"alpha": round(0.15 / shape.rows**0.5, 6)},
        parameters={"alpha": POSITIVE, "C": POSITIVE},
        rivals=("alpha", "C"),
        refusals=lasso_refusals,
        space={"alpha": Range(low=0.0001, high=0.3, log=True)},
        has_coefficients=True,
        extrapolates=True,
    ),
    ModelSpec(
        "splines",
        "A curve for each column, added up; suits smooth effects without interactions.",
        style="spline",
        complexity=4,
        make=ridge,
        contributions=of_linear,
        standardise_target=False,
        defaults=lambda shape: {"alpha": 10.0},
        parameters={"alpha": NOT_NEGATIVE},
        space={"alpha": Range(low=0.1, high=1000.0, log=True)},
        losses=EVERY_LOSS[:3],
        takes_monotone=lambda params: True,
    ),
    ModelSpec(
        "sparse_linear",
        "A linear model of every word and every level; suits text, and thousands of levels.",
        style="sparse",
        complexity=5,
        make=sparse_linear,
        contributions=of_linear,
        standardise_target=False,
        defaults=lambda shape: {"alpha": 1.0 if shape.classes else 8.0},
        parameters={"alpha": POSITIVE},
        space={"alpha": Range(low=0.1, high=100.0, log=True)},
        losses=EVERY_LOSS[:3],
    ),
]
