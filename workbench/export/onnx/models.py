"""Each fitted model, from its prepared matrix to a column of numbers or to probabilities."""

from collections.abc import Callable
from copy import copy
from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, tree
from sklearn.base import is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVR

from workbench.estimators.formula.equation import Node, is_constant
from workbench.estimators.formula.estimator import FormulaRegressor
from workbench.estimators.models import boosting, kernels, neural
from workbench.estimators.models.balance import UniformPriorClassifier
from workbench.estimators.models.objectives import UnitScale, catboost_objective, lightgbm_objective
from workbench.estimators.monotone import SignConstrainedClassifier, SignConstrainedRegressor
from workbench.estimators.scalers import LogScale, non_negative, squared
from workbench.export.onnx.graph import Tensor, UnconvertibleError, converter_for, side_by_side
from workbench.export.onnx.preparation import Prepared
from workbench.export.onnx.trees import catboost_scores, forest, lightgbm_scores

HOLD_ROWS = (SVR, kernels.CalibratedSVC, kernels.GaussianProcess)


def response(fitted: Any, given: Prepared) -> Tensor:
    return converter_for(CONVERTERS, fitted)(fitted, given)


def normalised(weights: Tensor) -> Tensor:
    return weights / weights.row_sums()


def _probabilities(scores: Tensor, classes: int) -> Tensor:
    """A single score is the log odds of the second class."""
    return (scores * [0, 1] if classes == 2 else scores).op("Softmax", axis=1)


def _linear(fitted: Any, given: Prepared) -> Tensor:
    x = given.matrix
    if given.flags:
        fitted, x = _with_flags_summed(fitted, given)
    return x.graph.sklearn(fitted, x, **({"zipmap": False} if is_classifier(fitted) else {}))


def _with_flags_summed(fitted: Any, given: Prepared) -> tuple[Any, Tensor]:
    """The same model of a narrower matrix, which has the sum of the flags' coefficients."""
    coefs, widths = np.atleast_2d(fitted.coef_).T, [width for _, width in given.flags]
    dense, *tables = np.split(coefs, len(coefs) - np.cumsum(widths[::-1])[::-1])
    each = zip(given.flags, tables, strict=True)
    effects = [codes.rows_of(np.vstack([table, 0 * coefs[0]])) for (codes, _), table in each]
    narrow, weights = copy(fitted), np.vstack([dense, np.eye(coefs.shape[1])]).T
    narrow.coef_ = weights if fitted.coef_.ndim == 2 else weights[0]
    narrow.n_features_in_ = weights.shape[1]
    return narrow, side_by_side([given.matrix, reduce(Tensor.__add__, effects)])


def _lightgbm(fitted: Any, given: Prepared) -> Tensor:
    scores = lightgbm_scores(fitted.booster_, given.matrix)
    if is_classifier(fitted):
        return _probabilities(scores, len(fitted.classes_))
    return scores.op("Exp") if lightgbm_objective(fitted.get_params()).log_link else scores


def _catboost(fitted: Any, given: Prepared) -> Tensor:
    scores = catboost_scores(fitted, given)
    if not hasattr(fitted, "predict_proba"):
        return scores.op("Exp") if catboost_objective(fitted.get_params()).log_link else scores
    if fitted.get_all_params()["loss_function"] == "MultiClass":  # even of two
        return scores.op("Softmax", axis=1)
    return _probabilities(scores, len(fitted.classes_))


def _linear_plus_trees(fitted: Any, given: Prepared) -> Tensor:
    x, linear = given.matrix, fitted.linear_
    trend = x @ np.atleast_2d(linear.coef_).T + linear.intercept_
    scores = trend + lightgbm_scores(fitted.trees_.booster_, x)
    return _probabilities(scores, len(fitted.classes_)) if is_classifier(fitted) else scores


def _network(fitted: Any, given: Prepared) -> Tensor:
    (*hidden, last), x = fitted._layers(fitted.coefs_), given.matrix - fitted.mean_

    def through(layer: np.ndarray) -> Tensor:
        return x @ x.graph.constant(layer[:-1]).cast() + layer[-1]  # the file keeps them as float32

    for layer in hidden:
        x = through(layer).op("Relu")
    scores = through(last)
    if is_classifier(fitted):
        return scores.op("Softmax", axis=1)
    if getattr(fitted, "power", None) is None:
        return scores
    return scores.clip(-neural.LARGEST_LOG, neural.LARGEST_LOG).op("Exp")


def _squared_distances(x: Tensor, rows: np.ndarray) -> Tensor:
    return (x @ (-2 * rows.T) + (x * x).row_sums() + (rows**2).sum(axis=1)).op("Relu")


def _process(fitted: Any, given: Prepared) -> Tensor:
    r = _squared_distances(given.matrix * fitted.scales_, fitted.rows_).op("Sqrt")
    posterior = ((r + 1) * r.op("Neg").op("Exp")) @ fitted.weights_
    if is_classifier(fitted):
        return _linear(fitted.link_, Prepared(posterior))
    return posterior * fitted.spread_ + fitted.mean_


def _kernel(machine: Any, x: Tensor) -> Tensor:
    """skl2onnx's support vector machines work only in float32."""
    if machine.kernel == "rbf":
        return (_squared_distances(x, machine.support_vectors_) * -machine._gamma).op("Exp")
    products = x @ machine.support_vectors_.T
    if machine.kernel == "linear":
        return products
    scaled = products * machine._gamma + machine.coef0
    return scaled**machine.degree if machine.kernel == "poly" else scaled.op("Tanh")


def _support_vector_classifier(fitted: Any, given: Prepared) -> Tensor:
    """Each two classes have a margin, and more than two are scored by their votes and margins."""
    machine, classes = fitted.svc_, np.arange(len(fitted.classes_))
    first, second = np.array(list(combinations(classes, 2))).T
    own, duals = np.repeat(classes, machine.n_support_)[:, None], machine.dual_coef_.T
    weights = (own == first) * duals[:, second - 1] + (own == second) * duals[:, first]
    margins = _kernel(machine, given.matrix) @ weights + machine.intercept_
    if len(classes) > 2:
        as_first, as_second = (1.0 * (each[:, None] == classes) for each in (first, second))
        votes = (margins >= 0).cast() @ as_first + (margins < 0).cast() @ as_second
        sums = margins @ (as_first - as_second)
        margins = votes + sums / (3 * (sums.op("Abs") + 1))
    return _linear(fitted.link_, Prepared(margins))


def _formula(fitted: FormulaRegressor, given: Prepared) -> Tensor:
    x, equation = given.matrix.filled(fitted.medians_), fitted.equations_[-1]
    at_edge = _equation(equation, x.clip(fitted.lows_, fitted.highs_)).finite()
    return _equation(equation, x).finite().filled(at_edge).filled(fitted.mean_)


def _equation(node: Node, x: Tensor) -> Tensor:
    if is_constant(node):
        return x.graph.for_each_row(float(node))
    if node[0] == "x":
        return x.columns([node[1]])
    parts = [_equation(part, x) for part in node[1:]]
    if operator := {"+": "Add", "*": "Mul", "^": "Pow"}.get(node[0]):
        return reduce(lambda a, b: a.op(operator, b), parts)
    return parts[0].op(node[0].title())


def _unscaled(scaler: Any, y: Tensor) -> Tensor:
    """The inverse of a scale that the target was learnt on."""
    return converter_for(INVERSES, scaler)(scaler, y)


def _inverse_function(scaler: FunctionTransformer, y: Tensor) -> Tensor:
    if scaler.inverse_func not in (non_negative, squared):
        raise UnconvertibleError(f"there is no converter for `{scaler.inverse_func.__name__}`")
    floored = y.clip(0.0)
    return floored * floored if scaler.inverse_func is squared else floored


INVERSES: dict[type, Callable[[Any, Tensor], Tensor]] = {
    Pipeline: lambda scaler, y: reduce(
        lambda y, step: _unscaled(step[1], y), scaler.steps[::-1], y
    ),
    StandardScaler: lambda scaler, y: y * scaler.scale_ + scaler.mean_,
    UnitScale: lambda scaler, y: y * scaler.scale_,
    LogScale: lambda scaler, y: (y.clip(high=scaler.ceiling_).op("Exp") - scaler.offset_).clip(0.0),
    FunctionTransformer: _inverse_function,
}
LINEAR_MODELS = (
    *(linear_model.Ridge, linear_model.Lasso, linear_model.LogisticRegression),
    *(linear_model.PoissonRegressor, linear_model.GammaRegressor, linear_model.TweedieRegressor),
    linear_model.QuantileRegressor,
)
FORESTS = (
    *(tree.DecisionTreeClassifier, ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier),
    *(tree.DecisionTreeRegressor, ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor),
)
CONVERTERS: dict[type | str, Callable[[Any, Prepared], Tensor]] = {
    **dict.fromkeys(LINEAR_MODELS, _linear),
    **dict.fromkeys(FORESTS, forest),
    # By name, since a library that does not load must not stop the others.
    **{f"lightgbm.sklearn.LGBM{kind}": _lightgbm for kind in ("Classifier", "Regressor")},
    **{f"catboost.core.CatBoost{kind}": _catboost for kind in ("Classifier", "Regressor")},
    **dict.fromkeys(
        (boosting.LinearPlusTreesClassifier, boosting.LinearPlusTreesRegressor), _linear_plus_trees
    ),
    **dict.fromkeys(
        (neural.NetworkClassifier, neural.NetworkRegressor, neural.LossNetworkRegressor), _network
    ),
    **dict.fromkeys((kernels.ProcessClassifier, kernels.ProcessRegressor), _process),
    kernels.CalibratedSVC: _support_vector_classifier,
    SVR: lambda fitted, given: (
        _kernel(fitted, given.matrix) @ fitted.dual_coef_.T + fitted.intercept_
    ),
    FormulaRegressor: _formula,
    DummyClassifier: lambda fitted, given: given.matrix.graph.for_each_row(fitted.class_prior_),
    DummyRegressor: lambda fitted, given: given.matrix.graph.for_each_row(1.0 * fitted.constant_),
    **dict.fromkeys(
        (SignConstrainedClassifier, SignConstrainedRegressor),
        lambda fitted, given: response(fitted.estimator_, given),
    ),
    UniformPriorClassifier: lambda fitted, given: normalised(
        response(fitted.estimator_, given) / fitted.counts_
    ),
    TransformedTargetRegressor: lambda fitted, given: _unscaled(
        fitted.transformer_, response(fitted.regressor_, given)
    ),
}
