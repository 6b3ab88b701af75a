"""The nuisance models of an effect, out of fold: who gets which arm, and what follows in each.

Each is a penalised linear model and a quick booster, blended by how they do out of fold.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, special
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV

from workbench.base.columns import column_kind, sample_positions
from workbench.base.metrics import Weights, some
from workbench.base.splits import Fold
from workbench.estimators.boosting import booster_response, coded_matrix, grow_trees, learn_levels
from workbench.estimators.preparation import Preparation

PENALTIES = np.logspace(-1, 6, 15)
# The best penalty is noise over signal, whatever the number of rows, so a sample may choose it.
PENALTY_ROWS = 5_000
LOGISTIC_C = 0.1
MOST_ROUNDS = 300
# A penalised model understates the odds, so calibration may stretch its logits this far.
MOST_STRETCH = 2.0


@dataclass(frozen=True, eq=False)
class Covariates:
    """Columns as each kind of model reads them. No outcome has gone into either matrix."""

    scaled: np.ndarray
    coded: np.ndarray
    categorical: list[bool]

    @classmethod
    def of(cls, X: pd.DataFrame) -> "Covariates":
        X = X.set_axis([f"column {k}" for k in range(X.shape[1])], axis=1)
        scaled = Preparation("smooth").fit_transform(X)
        levels = learn_levels(X, [name for name in X if column_kind(X[name]) != "text"])
        if not levels:
            return cls(scaled, scaled, [False] * scaled.shape[1])
        categorical = [known is not None for known in levels.values()]
        return cls(scaled, coded_matrix(X, levels), categorical)


def arm_shares(arms: np.ndarray, weights: Weights = None) -> np.ndarray:
    sizes = np.bincount(arms, weights)
    return np.asarray(sizes / sizes.sum())


def fit_propensities(
    X: Covariates, arms: np.ndarray, folds: list[Fold], weights: Weights
) -> np.ndarray:
    """Each row's chance of each arm. Columns that tell nothing leave the arms' shares."""
    shares = arm_shares(arms, weights)
    linear, boosted = np.tile(shares, (2, len(arms), 1))
    rounds = 0
    for train, scored in folds:
        if len(np.unique(arms[train])) < len(shares):
            continue
        with warnings.catch_warnings(action="ignore"):  # the blend judges one that stops early
            model = LogisticRegression(C=LOGISTIC_C, tol=1e-3)
            model.fit(X.scaled[train], arms[train], some(weights, train))
        linear[scored] = model.predict_proba(X.scaled[scored])
        fold = (train, scored)
        trees = _boosted(X.coded, X.categorical, arms, len(shares), fold, weights, rounds)
        rounds = rounds or trees.current_iteration()
        boosted[scored] = booster_response(trees, X.coded[scored])
    evidence = np.log(np.maximum([linear, boosted], 1e-6) / shares)

    def pooled(stretches: np.ndarray) -> np.ndarray:
        logits = np.log(shares) + np.tensordot(stretches, evidence, 1)
        return np.asarray(special.log_softmax(logits, axis=1))

    def log_loss(stretches: np.ndarray) -> float:
        return -float(np.average(pooled(stretches)[np.arange(len(arms)), arms], weights=weights))

    best = optimize.minimize(log_loss, [0.5, 0.5], bounds=[(0, MOST_STRETCH)] * 2)
    return np.asarray(np.exp(pooled(best.x)))


def fit_outcomes(
    X: Covariates, arms: np.ndarray, y: np.ndarray, folds: list[Fold], weights: Weights
) -> np.ndarray:
    """Each row's expected outcome in each arm."""
    count, rows = arms.max() + 1, np.arange(len(y))
    centre, scale = y.mean(), y.std() or 1.0
    standard = (y - centre) / scale
    means, linear, boosted = np.zeros((3, len(y), count))
    with_arm = np.column_stack([X.coded, arms])
    categorical, rounds = [*X.categorical, count > 2], 0
    for train, scored in folds:
        in_arms = [train[arms[train] == arm] for arm in range(count)]
        centres = np.array([_mean(standard[each], some(weights, each)) for each in in_arms])
        means[scored] = centres
        lines = centres + _lines(X.scaled, standard - centres[arms], in_arms, weights)
        linear[scored] = lines[scored]
        # Trees start from half of the line: all of it would leave them its errors to undo.
        start = (lines + centres) / 2
        left = standard - start[rows, arms]
        trees = _boosted(with_arm, categorical, left, 0, (train, scored), weights, rounds)
        rounds = rounds or trees.current_iteration()
        for arm in range(count):
            given = np.column_stack([X.coded[scored], np.full(len(scored), arm)])
            boosted[scored, arm] = start[scored, arm] + booster_response(trees, given)
    steps = np.stack([linear - means, boosted - means], axis=-1)
    root = np.ones(len(y)) if weights is None else np.sqrt(weights)
    shares = optimize.nnls(
        steps[rows, arms] * root[:, None], (standard - means[rows, arms]) * root
    )[0]
    blended = means + steps @ (shares / max(shares.sum(), 1))
    return np.asarray(np.clip(centre + scale * blended, y.min(), y.max()))


def _mean(values: np.ndarray, weights: Weights) -> float:
    return float(np.average(values, weights=weights)) if len(values) else 0.0


def _lines(X: np.ndarray, y: np.ndarray, in_arms: list[np.ndarray], weights: Weights) -> np.ndarray:
    """For every row and arm: one ridge for all the arms, plus one for what is each arm's own."""

    def ridge(target: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if len(rows) < 3:
            return np.zeros(len(X))
        few = rows[sample_positions(len(rows), PENALTY_ROWS, 0)]
        penalty = RidgeCV(PENALTIES).fit(X[few], target[few], some(weights, few)).alpha_
        model = Ridge(penalty).fit(X[rows], target[rows], some(weights, rows))
        return np.asarray(X @ model.coef_ + model.intercept_)

    shared = ridge(y, np.concatenate(in_arms))
    return np.column_stack([shared + ridge(y - shared, rows) for rows in in_arms])


def _boosted(
    matrix: np.ndarray,
    categorical: list[bool],
    y: np.ndarray,
    classes: int,
    fold: Fold,
    weights: Weights,
    rounds: int,
) -> Any:
    """Without `rounds`, the fold's scored rows decide how many."""
    train, scored = fold
    # Random cuts give an outcome a smoother surface. A propensity is safer with few, large leaves.
    shape: dict[str, Any] = {"num_leaves": 16, "min_data_in_leaf": 10, "extra_trees": True}
    if classes:
        shape = {"num_leaves": 8, "min_data_in_leaf": int(np.clip(len(train) // 100, 5, 50))}
    return grow_trees(
        matrix[train],
        y[train],
        classes,
        categorical,
        rounds or MOST_ROUNDS,
        watch=None if rounds else (matrix[scored], y[scored]),
        weights=some(weights, train),
        **shape,
    )
