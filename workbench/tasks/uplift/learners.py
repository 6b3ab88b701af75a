"""The meta-learners, each over any regressor of the catalog: the tasks that workers run."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from workbench.base.columns import sample_positions
from workbench.base.metrics import as_rows, some
from workbench.base.splits import Fold, set_aside
from workbench.data.effects.cross_fitting import CrossFit
from workbench.estimators.blend import Member, response
from workbench.estimators.effect_blend import EffectBlend
from workbench.estimators.models.catalog import models
from workbench.models.candidates import estimator_for
from workbench.models.fitting import EarlyStopping, FoldData, PreparedFold
from workbench.models.run import Candidate
from workbench.tasks.uplift.study import Study, comparable

WATCHED_SHARE = 0.2  # of a regression's rows, which decide how many iterations it gets
CENTRING_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Regression:
    """One of a learner's. `rows` is a mask, and `loading` what it adds to each output."""

    rows: np.ndarray
    target: np.ndarray
    weights: np.ndarray
    loading: np.ndarray


def t_learner(fit: CrossFit) -> Iterator[Regression]:
    """The outcome in each arm. An effect is the difference of two."""
    count = fit.outcomes.shape[1]
    for arm in range(count):
        loading = np.eye(count)[arm - 1] if arm else np.r_[-np.ones(count - 1), 0]
        yield Regression(fit.arms == arm, fit.y, np.ones(len(fit.y)), loading)


def x_learner(fit: CrossFit) -> Iterator[Regression]:
    """Each row's outcome against the one imputed for the other arm. A row counts by the chance of
    that other arm, which is how well the imputation is known.
    """
    count, is_control = fit.outcomes.shape[1], fit.arms == 0
    for arm in range(1, count):
        imputed = np.where(is_control, fit.outcomes[:, arm] - fit.y, fit.y - fit.outcomes[:, 0])
        chances = np.where(is_control, fit.propensities[:, arm], fit.propensities[:, 0])
        yield Regression(is_control | (fit.arms == arm), imputed, chances, np.eye(count)[arm - 1])


def dr_learner(fit: CrossFit) -> Iterator[Regression]:
    """The doubly robust scores, each weighted by one over its variance."""
    count, control = fit.outcomes.shape[1], fit.propensities[:, 0]
    for arm in range(1, count):
        treated = fit.propensities[:, arm]
        precision = control * treated / (control + treated)
        rows = np.ones(len(fit.y), bool)
        yield Regression(rows, fit.effects[:, arm - 1], precision, np.eye(count)[arm - 1])


LEARNERS = {"t": t_learner, "x": x_learner, "dr": dr_learner}


@dataclass(frozen=True, eq=False)
class Rows:
    """What workers share."""

    study: Study
    data: FoldData

    @classmethod
    def of(cls, study: Study, X: Any, y: np.ndarray, folds: list[Fold]) -> "Rows":
        return cls(study, FoldData(study.problem, X, y, folds))


@dataclass(frozen=True, eq=False)
class Learnt:
    """`effects` are of the fold's scored rows, and `iterations` of each regression."""

    model: EffectBlend | None
    effects: np.ndarray
    iterations: list[int]
    seconds: float


def cross_fit_fold(rows: Rows, fold: int, inner_folds: int) -> CrossFit:
    """Of a fold's training rows, so nothing that a learner is given has seen the scored ones."""
    train = rows.data.folds[fold][0]
    return rows.study.cross_fit(rows.data.X.iloc[train], rows.data.y[train], inner_folds)


def average_effects(fit: CrossFit) -> np.ndarray:
    kept = fit.take(comparable(fit))
    return np.asarray(np.average(kept.effects, axis=0, weights=kept.weights))


def fit_learner(
    rows: Rows, candidate: Candidate, fold: int, fit: CrossFit, iterations: list[int]
) -> Learnt:
    """Without `iterations`, early stopping finds them. The model is returned only by a fold that
    scores no rows.

    A learner gives how effects differ. Their level is the doubly robust average, which its
    regularisation cannot bias.
    """
    started, (train, scored) = time.monotonic(), rows.data.folds[fold]
    ready = rows.data.prepared(fold, candidate)
    if not models()[candidate.model].takes_weights:
        ready = ready.unweighted()
    learner = LEARNERS[candidate.name.partition("_")[0]]
    regressions = list(learner(fit.take(np.searchsorted(train, ready.rows))))
    iterations = iterations or [_iterations(rows, candidate, ready, each) for each in regressions]
    members = [
        (candidate.name, fit_member(rows.study, candidate, ready, each, count))
        for each, count in zip(regressions, iterations, strict=True)
    ]
    loadings = np.array([each.loading for each in regressions])

    def outputs(matrix: Any) -> np.ndarray:
        predicted = np.column_stack([response(member[1], matrix) for _, member in members])
        return np.asarray(predicted @ loadings)

    centring = np.flatnonzero(np.isin(ready.rows, train[comparable(fit)]))
    centring = centring[sample_positions(len(centring), CENTRING_ROWS, 0)]
    own = outputs(_safe_indexing(ready.X, centring))
    shifts = np.r_[average_effects(fit), 0] - np.average(own, 0, some(ready.weights, centring))
    if not len(scored):
        model = EffectBlend(members, loadings, shifts)
        return Learnt(model, np.empty(0), iterations, time.monotonic() - started)
    effects = (outputs(ready.X_scored) + shifts)[:, :-1]
    return Learnt(None, effects, iterations, time.monotonic() - started)


def fit_member(
    study: Study,
    candidate: Candidate,
    ready: PreparedFold,
    regression: Regression,
    iterations: int,
    **params: Any,
) -> Member:
    kept = np.flatnonzero(regression.rows)
    weights = regression.weights * (1 if ready.weights is None else ready.weights)
    takes_weights = models()[candidate.model].takes_weights
    model = estimator_for(study.regression, candidate, iterations)
    return Member([("preparation", ready.preparation), ("model", model)]).fit_prepared(
        _safe_indexing(ready.X, kept),
        regression.target[kept].astype(float),
        as_rows(weights[kept]) if takes_weights else None,
        **params,
    )


def _iterations(rows: Rows, candidate: Candidate, ready: PreparedFold, whole: Regression) -> int:
    iterative = models()[candidate.model].iterations
    if iterative is None or "iterations" in candidate.params:
        return 0
    scheme = replace(rows.study.problem.context.scheme, stratify=False, time=None)
    own = np.flatnonzero(whole.rows)
    frame = rows.data.X.iloc[ready.rows[own]]
    train, watched = (own[each] for each in set_aside(frame, own, scheme, WATCHED_SHARE))
    if not len(watched):
        watched = train
    # A booster watches an unweighted loss, so the rows are drawn in proportion to their weights.
    ends = np.cumsum(whole.weights[watched])
    draws = 2 * len(watched)
    watched = watched[np.searchsorted(ends, (np.arange(draws) + 0.5) / draws * ends[-1])]
    target, stop = whole.target[watched], EarlyStopping(np.inf, by_loss=True)
    if scaler := getattr(estimator_for(rows.study.regression, candidate), "transformer", None):
        target = clone(scaler).fit(whole.target[train, None]).transform(target[:, None])[:, 0]
    params = iterative.fit_params(_safe_indexing(ready.X, watched), target, stop)
    part = replace(whole, rows=np.isin(np.arange(len(whole.rows)), train))
    fit_member(rows.study, candidate, ready, part, 0, **params)
    return max(stop.best_at, 1)
