"""Models that predict from similar rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack
from scipy.optimize import minimize
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR
from sklearn.utils import gen_batches
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import validate_data

from workbench.base.recipe import Range
from workbench.estimators.contributions import Asked, by_gradients
from workbench.estimators.models.balance import likeliest
from workbench.estimators.models.spec import ModelSpec, Params, Refusal, Shape
from workbench.estimators.models.values import COUNT, NOT_NEGATIVE, POSITIVE, one_of, whole
from workbench.estimators.scalers import fitted_input

CACHED_ROWS = 128  # of a kernel at a time, which then stay in the processor's cache


@dataclass(eq=False, repr=False)
class CalibratedSVC(ClassifierMixin, BaseEstimator):
    """A support vector classifier whose margins become probabilities on rows it did not see.

    CalibratedClassifierCV refuses a class with fewer rows than folds.
    """

    svc: Any
    random_state: int = 0
    predict = likeliest

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float)
        self.svc_ = partial = clone(self.svc).fit(X, y)
        self.classes_ = self.svc_.classes_
        splitter = KFold(min(3, len(y)), shuffle=True, random_state=self.random_state)
        train, aside = next(splitter.split(X))
        if set(y[train]) == set(y[aside]) == set(y):
            partial = clone(self.svc).fit(X[train], y[train])
        else:
            aside = np.arange(len(y))  # a class too rare to be on both sides
        margins = partial.decision_function(X[aside]).reshape(len(aside), -1)
        self.link_ = LogisticRegression().fit(margins, y[aside])
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        X = fitted_input(self, X)
        return self.link_.predict_proba(self.svc_.decision_function(X).reshape(len(X), -1))


# scikit-learn's process takes the gradient for each column's scale as a matrix of its own, which
# `benchmarks/preparations.py` times.
@dataclass(eq=False, repr=False)
class GaussianProcess(BaseEstimator):
    """A Matérn 3/2 process with a length scale for each column. Its cost is cubic in the rows."""

    stiffness: float = 1.0
    scale_rows: int = 600
    most_rows: int = 4000
    steps: int = 20
    random_state: int = 0

    def _solve(self, X: np.ndarray, targets: np.ndarray) -> np.ndarray:
        self.mean_, self.spread_ = targets.mean(axis=0), targets.std(axis=0).max() or 1.0
        targets = (targets - self.mean_) / self.spread_
        start = np.r_[np.full(X.shape[1], -0.5 * np.log(4 * X.var(axis=0).sum() + 1e-9)), 0.5, -2]
        given = (X[: self.scale_rows], targets[: self.scale_rows], start, self.stiffness)
        bounds, options = [(-9, 4)] * len(start), {"maxfun": self.steps, "maxiter": self.steps}
        logs = minimize(process_loss, start, given, jac=True, bounds=bounds, options=options).x
        self.scales_ = np.exp(logs[:-2])
        self.rows_ = X * self.scales_
        kernel = np.zeros((len(X), len(X)))
        for rows in gen_batches(len(X), CACHED_ROWS):  # only the half that is read
            kernel[rows, rows.start :] = matern(self.rows_[rows], self.rows_[rows.start :])[0]
        kernel[np.diag_indices(len(X))] += np.exp(logs[-1] - logs[-2])
        factor = lower_factor(kernel)
        self.weights_ = cho_solve((factor, True), targets, check_finite=False)
        return factor

    def _posterior(self, X: Any) -> np.ndarray:
        X = fitted_input(self, X) * self.scales_
        chunks = np.array_split(X, 1 + len(X) // CACHED_ROWS)
        return np.vstack([matern(chunk, self.rows_)[0] @ self.weights_ for chunk in chunks])


class ProcessRegressor(RegressorMixin, GaussianProcess):
    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True)
        rows = np.random.default_rng(self.random_state).permutation(len(X))[: self.most_rows]
        self._solve(X[rows], y[rows, None])
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._posterior(X)[:, 0] * self.spread_ + self.mean_


class ProcessClassifier(ClassifierMixin, GaussianProcess):
    """Regresses an indicator for each class. Leave-one-out errors turn those into probabilities."""

    predict = likeliest

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float)
        self.classes_, firsts = unique_labels(y), np.unique(y, return_index=True)[1]
        order = np.random.default_rng(self.random_state).permutation(len(X))
        rows = np.r_[firsts, order[~np.isin(order, firsts)]][: self.most_rows]
        targets = (y[rows, None] == self.classes_[int(len(firsts) == 2) :]).astype(float)
        inverse = lapack.dtrtri(self._solve(X[rows], targets), lower=1, overwrite_c=1)[0]
        errors = self.weights_ / np.einsum("ij,ij->j", inverse, inverse)[:, None]
        left_out = (targets - self.mean_) / self.spread_ - errors
        self.link_ = LogisticRegression(C=10, max_iter=200).fit(left_out, y[rows])
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        posterior = self._posterior(X)
        return self.link_.predict_proba(posterior)


def correct_link(fitted: Any, weights: np.ndarray) -> None:
    """King and Zeng's prior correction: each class's log weight goes into the link's intercept."""
    logs = np.log(weights)
    fitted.link_.intercept_ += logs[1] - logs[0] if len(logs) == 2 else logs


def matern(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The kernel (1 + r)·exp(-r) between two sets of rows, and its factor exp(-r)."""
    r = (-2 * a) @ b.T
    r += (a**2).sum(axis=1)[:, None]
    r += (b**2).sum(axis=1)
    np.sqrt(np.maximum(r, 0, out=r), out=r)
    decay = np.exp(-r)
    r += 1
    return np.multiply(r, decay, out=r), decay


def lower_factor(kernel: np.ndarray) -> np.ndarray:
    """Cholesky's, from the upper half and in its place: transposed, that is LAPACK's order."""
    return np.asarray(cholesky(kernel.T, lower=True, overwrite_a=True, check_finite=False))


def process_loss(logs: Any, X: Any, targets: Any, prior: Any, stiffness: float) -> Any:
    """The negative log posterior of (column scales, signal, noise), and its gradient."""
    signal, noise = np.exp(logs[-2:])
    rows, outputs = X * np.exp(logs[:-2]), targets.shape[1]
    kernel, decay = matern(rows, rows)
    covariance = signal * kernel
    covariance[np.diag_indices(len(X))] += noise
    factor = lower_factor(covariance)
    weights = cho_solve((factor, True), targets, check_finite=False)
    loss = 0.5 * np.vdot(targets, weights) + outputs * np.log(np.diag(factor)).sum()
    # Twice one half of the inverse stands for all of it, since every sum below is symmetric.
    slope = lapack.dpotri(factor, lower=1, overwrite_c=1)[0].T
    slope[np.diag_indices(len(X))] /= 2
    slope *= outputs
    slope -= (0.5 * weights) @ weights.T
    pull = np.multiply(slope, decay, out=decay)
    totals = pull.sum(axis=0) + pull.sum(axis=1)
    by_scale = -signal * (totals @ rows**2 - 2 * (rows * (pull @ rows)).sum(axis=0))
    gradient = np.r_[by_scale, signal * np.vdot(slope, kernel), noise * np.trace(slope)]
    # The scales are pulled towards each other, which keeps many weak columns from overfitting.
    away = (logs - prior)[:-2] - (logs - prior)[:-2].mean()
    gradient[:-2] += stiffness * away
    return float(loss + 0.5 * stiffness * away @ away), gradient


def process_gradient(fitted: Any, X: np.ndarray, asked: Asked) -> np.ndarray:
    link = getattr(fitted, "link_", None)
    outputs = (
        asked.contrast(len(link.coef_)) @ link.coef_ if link else asked.contrast(1) * fitted.spread_
    )
    rows = X * fitted.scales_
    pull = matern(rows, fitted.rows_)[1] * (outputs @ fitted.weights_.T)
    return (pull @ fitted.rows_ - rows * pull.sum(axis=1, keepdims=True)) * fitted.scales_


def by_distance(distances: np.ndarray) -> np.ndarray:
    # Equal rows alone count, if there are any. Rounding puts them 0 or about 1e-7 apart,
    # depending on which other rows are predicted with them.
    equal = distances < 1e-5
    return np.where(equal.any(axis=1, keepdims=True), equal, 1 / distances.clip(min=1e-5))


def neighbours(params: Params, shape: Shape) -> Any:
    kind = KNeighborsClassifier if shape.classes else KNeighborsRegressor
    count = min(params["n_neighbors"], most_neighbours(shape))
    weights = by_distance if params["weights"] == "distance" else "uniform"
    return kind(**params | {"n_neighbors": count, "weights": weights}, algorithm="brute")


def most_neighbours(shape: Shape) -> int:
    """The first fold by time holds few of the rows, and cannot give more neighbours than it has."""
    return max(1, shape.rows // 8)


def neighbour_refusals(params: Params, shape: Shape) -> Iterator[Refusal]:
    if params["n_neighbors"] > (most := most_neighbours(shape)):
        yield "n_neighbors", f"must be at most {most:,}, an eighth of the training rows"


def machine(params: Params, shape: Shape) -> Any:
    return CalibratedSVC(SVC(**params), shape.seed) if shape.classes else SVR(**params)


def machine_refusals(params: Params, shape: Shape) -> Iterator[Refusal]:
    if shape.classes:
        yield "epsilon", "is for predicting a number"
    if params.get("kernel") != "poly":
        yield "degree", "has an effect only with the `kernel` poly"
    if params.get("kernel") == "linear":
        yield "gamma", "has no effect with the `kernel` linear"


def process(params: Params, shape: Shape) -> Any:
    kind = ProcessClassifier if shape.classes else ProcessRegressor
    return kind(**params, random_state=shape.seed)


SPECS = [
    ModelSpec(
        "knn",
        "Averages the most similar rows; suits a few columns that all matter.",
        style="smooth",
        complexity=6,
        takes_weights=False,
        make=neighbours,
        defaults=lambda shape: {"n_neighbors": 25 if shape.classes else 8, "weights": "distance"},
        parameters={"n_neighbors": COUNT, "weights": one_of("uniform", "distance"), "p": POSITIVE},
        refusals=neighbour_refusals,
        space={"n_neighbors": Range(low=1, high=100, log=True), "weights": ["uniform", "distance"]},
    ),
    ModelSpec(
        "svm",
        "Smooth boundaries; strong on small tables, slow past 20,000 rows.",
        style="smooth",
        complexity=13,
        takes_weights=False,
        correct_prior=correct_link,
        cost_exponent=2.0,
        make=machine,
        defaults=lambda shape: {"C": 1.0 if shape.classes else 3.0, "gamma": "scale"},
        parameters={
            "C": POSITIVE,
            "gamma": POSITIVE | one_of("scale", "auto"),
            "kernel": one_of("rbf", "linear", "poly", "sigmoid"),
            "epsilon": NOT_NEGATIVE,
            "degree": COUNT,
        },
        refusals=machine_refusals,
        space={
            "C": Range(low=0.03, high=100.0, log=True),
            "gamma": Range(low=0.001, high=1.0, log=True),
        },
    ),
    ModelSpec(
        "gaussian_process",
        "A smooth surface that learns which columns matter; best under 5,000 rows.",
        style="smooth",
        complexity=12,
        takes_weights=False,
        correct_prior=correct_link,
        cost_exponent=2.0,
        make=process,
        most_rows=GaussianProcess.most_rows,
        contributions=by_gradients(process_gradient),
        defaults=lambda shape: {"stiffness": 1.0, "scale_rows": 600, "steps": 20},
        parameters={
            "stiffness": NOT_NEGATIVE,
            "scale_rows": whole(2),
            "steps": COUNT,
            "most_rows": whole(2),
        },
        space={"stiffness": Range(low=0.1, high=30.0, log=True)},
    ),
]
