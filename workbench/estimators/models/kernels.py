"""Models that predict from similar rows."""

from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.optimize import minimize
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR

from workbench.base.recipe import Range
from workbench.estimators.spec import ModelSpec, Params, Shape


class ProbableSVC(BaseEstimator):
    """A support vector classifier whose margins become probabilities on rows it did not see."""

    def __init__(self, params: Any = None, seed: int = 0) -> None:
        self.params = params
        self.seed = seed

    def fit(self, X: np.ndarray, y: np.ndarray) -> "ProbableSVC":
        self.machine_ = SVC(**self.params).fit(X, y)
        train, aside = next(KFold(3, shuffle=True, random_state=self.seed).split(X))
        trial = self.machine_
        if set(y[train]) == set(y[aside]) == set(y):
            trial = SVC(**self.params).fit(X[train], y[train])
        else:
            aside = np.arange(len(y))  # a class too rare to be on both sides
        margins = trial.decision_function(X[aside]).reshape(len(aside), -1)
        self.link_ = LogisticRegression().fit(margins, y[aside])
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.link_.predict_proba(self.machine_.decision_function(X).reshape(len(X), -1))


class GaussianProcess(BaseEstimator):
    """A Matérn 3/2 process that learns a length scale for each column.

    The scales are fitted on `scale_rows` rows and the process on at most `most_rows`, because the
    cost is cubic. Classes are regressed as indicators, and leave-one-out predictions, which a
    process gives for free, turn those into probabilities.
    """

    def __init__(
        self,
        classify: bool = False,
        scale_rows: int = 600,
        most_rows: int = 4000,
        steps: int = 20,
        stiffness: float = 1.0,
        seed: int = 0,
    ) -> None:
        self.classify = classify
        self.scale_rows = scale_rows
        self.most_rows = most_rows
        self.steps = steps
        self.stiffness = stiffness
        self.seed = seed

    def fit(self, X: np.ndarray, y: np.ndarray) -> "GaussianProcess":
        order = np.random.default_rng(self.seed).permutation(len(X))
        if self.classify:
            firsts = np.unique(y, return_index=True)[1]
            order = np.r_[firsts, order[~np.isin(order, firsts)]]
        X, y = X[order[: self.most_rows]], y[order[: self.most_rows]]
        targets = np.eye(y.max() + 1)[y][:, int(y.max() == 1) :] if self.classify else y[:, None]
        self.mean_, self.spread_ = targets.mean(axis=0), targets.std(axis=0).max() or 1.0
        targets = (targets - self.mean_) / self.spread_
        start = np.r_[np.full(X.shape[1], -0.5 * np.log(4 * X.var(axis=0).sum() + 1e-9)), 0.5, -2]
        few = slice(self.scale_rows)
        found = minimize(
            process_loss,
            start,
            (X[few], targets[few], start, self.stiffness),
            method="L-BFGS-B",
            jac=True,
            bounds=[(-9, 4)] * len(start),
            options={"maxfun": self.steps, "maxiter": self.steps},
        ).x
        self.scales_ = np.exp(found[:-2])
        self.rows_ = X * self.scales_
        kernel = matern(self.rows_, self.rows_)[0]
        kernel[np.diag_indices(len(X))] += np.exp(found[-1] - found[-2])
        factor = cho_factor(kernel, lower=True, overwrite_a=True, check_finite=False)
        self.weights_ = cho_solve(factor, targets, check_finite=False)
        if self.classify:
            precision = (np.tril(lapack.dtrtri(factor[0], lower=1)[0]) ** 2).sum(axis=0)
            left_out = targets - self.weights_ / precision[:, None]
            self.link_ = LogisticRegression(C=10, max_iter=200).fit(left_out, y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        chunks = np.array_split(X * self.scales_, 1 + len(X) // 1000)
        raw = np.vstack([matern(chunk, self.rows_)[0] @ self.weights_ for chunk in chunks])
        return self.link_.predict_proba(raw) if self.classify else raw * self.spread_ + self.mean_


def matern(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The kernel (1 + r)·exp(-r) between two sets of rows, and its factor exp(-r)."""
    r = a @ (-2 * b.T)
    r += (a**2).sum(axis=1)[:, None]
    r += (b**2).sum(axis=1)
    np.sqrt(np.maximum(r, 0, out=r), out=r)
    decay = np.exp(-r)
    r += 1
    r *= decay
    return r, decay


def process_loss(
    logs: np.ndarray, X: np.ndarray, targets: np.ndarray, prior: np.ndarray, stiffness: float
) -> tuple[float, np.ndarray]:
    """The negative log posterior of (column scales, signal, noise), and its gradient."""
    signal, noise = np.exp(logs[-2:])
    rows, outputs = X * np.exp(logs[:-2]), targets.shape[1]
    kernel, decay = matern(rows, rows)
    factor = cho_factor(signal * kernel + noise * np.eye(len(X)), lower=True, check_finite=False)
    weights = cho_solve(factor, targets, check_finite=False)
    inverse = np.tril(lapack.dpotri(factor[0], lower=1)[0])
    slope = 0.5 * (outputs * (inverse + np.tril(inverse, -1).T) - weights @ weights.T)
    pull = slope * decay
    by_scale = -2 * signal * (pull.sum(axis=1) @ rows**2 - (rows * (pull @ rows)).sum(axis=0))
    gradient = np.r_[by_scale, signal * np.vdot(slope, kernel), noise * np.trace(slope)]
    loss = 0.5 * np.vdot(targets, weights) + outputs * np.log(np.diag(factor[0])).sum()
    # The scales are pulled towards each other, which keeps many weak columns from overfitting.
    away = (logs - prior)[:-2] - (logs - prior)[:-2].mean()
    gradient[:-2] += stiffness * away
    return float(loss + 0.5 * stiffness * away @ away), gradient


def neighbours(params: Params, shape: Shape) -> Any:
    kind = KNeighborsClassifier if shape.classes else KNeighborsRegressor
    # A fold may hold as few as a third of the rows, and cannot give more neighbours than it has.
    count = max(1, min(params["n_neighbors"], shape.rows // 8))
    return kind(**params | {"n_neighbors": count}, algorithm="brute")


def machine(params: Params, shape: Shape) -> Any:
    return ProbableSVC(params, shape.seed) if shape.classes else SVR(**params)


SPECS = [
    ModelSpec(
        "knn",
        "Averages the most similar rows; suits a few columns that all matter.",
        style="smooth",
        complexity=6,
        make=neighbours,
        defaults=lambda shape: {"n_neighbors": 25 if shape.classes else 8, "weights": "distance"},
        optional=("p",),
        space={"n_neighbors": Range(low=1, high=100, log=True), "weights": ["uniform", "distance"]},
    ),
    ModelSpec(
        "svm",
        "Smooth boundaries; strong on small tables, slow past 20,000 rows.",
        style="smooth",
        complexity=13,
        make=machine,
        defaults=lambda shape: {"C": 1.0 if shape.classes else 3.0, "gamma": "scale"},
        optional=("kernel", "epsilon", "degree"),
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
        make=lambda params, shape: GaussianProcess(shape.classes > 0, **params, seed=shape.seed),
        defaults=lambda shape: {"stiffness": 1.0, "scale_rows": 600, "steps": 20},
        optional=("most_rows",),
        space={"stiffness": Range(low=0.1, high=30.0, log=True)},
    ),
]
