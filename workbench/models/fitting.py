"""One model on one fold: the task that workers run."""

import pickle
import time
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from workbench.base import memory
from workbench.base.columns import sample_positions
from workbench.base.errors import WorkbenchError
from workbench.base.jobs.pool import Pool, open_pool
from workbench.base.metrics import Weights, some
from workbench.base.pretrained.process import processor_time
from workbench.base.splits import Fold
from workbench.base.weights import (
    SAMPLE_WEIGHT,
    amount_columns,
    as_rates,
    class_weights,
    standing_for,
    stratified_sample,
    times_exposure,
    uniform_positions,
    weights_in,
)
from workbench.estimators.blend import Member, blend_of, is_constant, response
from workbench.estimators.models.catalog import models
from workbench.estimators.models.spec import Iterations, Stop, checkpoints
from workbench.estimators.preparation import Preparation
from workbench.estimators.steps.pipeline import StepPipeline, build_steps
from workbench.models.allowance import allowance, fits_at_once, planned_bytes
from workbench.models.candidates import estimator_for, spec_for
from workbench.models.run import Candidate
from workbench.problem.problem import Problem

CACHE_BYTES, CACHE_SHARE = 500_000_000, 1 / 6  # of each worker, and of what its fits may take
PACKED_SHARE = 1 / 4  # of the cache's bytes; a larger fold model is trained again when it is wanted
TRAINING_ROWS_SCORED, TIMED_ROWS = 1000, 300
WATCHED_ROWS = 20_000
# Of more predictions than this, none are made before a fifth of the best iteration.
MOST_STAGED, EARLIEST_STAGE = 10_000, 5
FITTING_SHARE = 0.85  # of a fold's time; predicting and packing afterwards take the rest
OVERTIME = 2.5
# A model that cannot be stopped is timed on few rows first, and then on as many as it has time for.
FIRST_ROWS, ROW_GROWTH = 1000, 4


@dataclass(frozen=True)
class PreparedFold:
    """A fold after the steps and one style of preparation. With an exposure, `y` holds rates."""

    steps: StepPipeline
    preparation: Preparation
    X: Any
    y: np.ndarray
    X_scored: Any
    weights: Weights
    rows: np.ndarray  # the positions of those in `X`
    seconds: float
    has_sample_weights: bool

    def on_fewer(self, rows: int, seed: int) -> "PreparedFold":
        """With at most so many training rows; with 0, all."""
        if not 0 < rows < len(self.y):
            return self
        return self._take(sample_positions(len(self.y), rows, seed))

    def unweighted(self) -> "PreparedFold":
        """For a model that takes no weights: the rows that a uniform sample would hold."""
        kept = uniform_positions(len(self.y), self.weights)
        classes, firsts = np.unique(self.y, return_index=True)
        kept = np.union1d(kept, firsts[~np.isin(classes, self.y[kept])])  # and every class
        return replace(self._take(kept), weights=None)

    def _take(self, kept: np.ndarray) -> "PreparedFold":
        X, weights = _safe_indexing(self.X, kept), some(self.weights, kept)
        return replace(self, X=X, y=self.y[kept], weights=weights, rows=self.rows[kept])


@dataclass(eq=False)
class FoldData:
    """The rows that workers share, with each worker's own cache of prepared folds."""

    problem: Problem
    X: pd.DataFrame
    y: np.ndarray
    folds: list[Fold]
    cache_bytes: float = CACHE_BYTES
    _stepped: dict[tuple[int, int], tuple[Any, ...]] = field(default_factory=dict)
    _prepared: dict[tuple[int, int, str], PreparedFold] = field(default_factory=dict)

    @classmethod
    def of(cls, problem: Problem) -> "FoldData":
        return cls(problem, problem.X, problem.y, problem.folds)

    def pool(self, scheduler: str | None, workers: int = 0) -> Pool:
        workers = workers or fits_at_once(self.problem, self.X)
        allowed = allowance(self.problem, workers)
        self.cache_bytes = min(CACHE_BYTES, CACHE_SHARE * planned_bytes(self.problem, allowed))
        return open_pool(self, scheduler, workers, allowed)

    def rows_for(self, fold: int, candidate: Candidate) -> int:
        """How many of the fold's training rows it takes."""
        every = len(self.folds[fold][0])
        return min(candidate.most_rows or every, every)

    def prepared(self, fold: int, candidate: Candidate) -> PreparedFold:
        spec = models()[candidate.model]
        ready = self._in_style(fold, self.rows_for(fold, candidate), spec.style)
        if ready.weights is None or spec.correct_prior:
            return ready
        if spec_for(self.problem, candidate).takes_weights:
            return ready
        return ready.unweighted()

    def _in_style(self, fold: int, most: int, style: str) -> PreparedFold:
        if (ready := self._prepared.get((fold, most, style))) is not None:
            return ready
        if self._cached_bytes() > self.cache_bytes:
            self._stepped, self._prepared = {}, {}
            memory.release()
        started = time.monotonic()
        steps, frame, rows, unseen = self.stepped(fold, most)
        if self.problem.recipe.models.class_weight:  # which evens the classes out, however drawn
            frame = frame.drop(columns=SAMPLE_WEIGHT, errors="ignore")
        y, weights = as_rates(frame, self.y[rows], self.problem.context)
        preparation = Preparation(style, self.problem.context)
        X = preparation.fit_transform(frame, y)
        X_scored = X[:0] if unseen is None else preparation.transform(unseen)
        seconds = time.monotonic() - started
        ready = PreparedFold(
            steps, preparation, X, y, X_scored, weights, rows, seconds, SAMPLE_WEIGHT in frame
        )
        self._prepared[fold, most, style] = ready
        return ready

    def _cached_bytes(self) -> int:
        cells = sum(each.X.size + each.X_scored.size for each in self._prepared.values())
        return int(8 * (cells + sum(frame.size for _, frame, _, _ in self._stepped.values())))

    def stepped(self, fold: int, most: int = 0) -> tuple[Any, ...]:
        """The fitted steps, the training rows after them, their positions, and the scored rows.

        The training rows are a sample of the fold's, if it has more than the `most`.
        """
        train, scored = self.folds[fold]
        if (key := (fold, most or len(train))) not in self._stepped:
            train, weights = self._sample(train, most or len(train))
            steps = build_steps(self.problem.recipe.steps, self.problem.context)
            frame, kept = steps.fit_rows(standing_for(self.X.iloc[train], weights), self.y[train])
            if len(kept) == 0:
                raise WorkbenchError("The steps leave no rows to train on.")
            unseen = steps.transform(self.X.iloc[scored]) if len(scored) else None
            self._stepped[key] = (steps, frame, train[kept], unseen)
        return self._stepped[key]

    def _sample(self, train: np.ndarray, most: int) -> tuple[np.ndarray, Weights]:
        seed = self.problem.context.scheme.seed
        if most >= len(train) or not self.problem.classes:
            return train[sample_positions(len(train), most, seed)], None
        kept, weights = stratified_sample(self.y[train], most, seed)
        return train[kept], weights


def fit_candidate(
    data: FoldData,
    candidate: Candidate,
    fold: int,
    iterations: int = 0,
    rows: int = 0,
    stop: Stop | None = None,
) -> StepPipeline:
    """The steps and a blend of this one model, fitted on a fold's training rows, or so many `rows`.

    It runs for so many `iterations`, or until `stop` has seen enough of its validation loss.
    """
    ready = data.prepared(fold, candidate).on_fewer(rows, candidate.seed)
    classes, spec = len(data.problem.classes), models()[candidate.model]
    model = estimator_for(data.problem, candidate, iterations, ready.has_sample_weights)
    present = np.unique(ready.y) if classes else None
    y = ready.y if present is None else np.searchsorted(present, ready.y)
    params = {}
    if stop and spec.iterations:
        X_val, y_val = _watched(data, fold, ready.X_scored)
        if present is not None:  # there is no loss for a class that the model never saw
            known = np.isin(y_val, present)
            X_val, y_val = _safe_indexing(X_val, known), np.searchsorted(present, y_val[known])
        if not len(y_val):
            X_val, y_val = ready.X, y
        if scaler := getattr(model, "transformer", None):
            y_val = clone(scaler).fit(y[:, None]).transform(y_val[:, None])[:, 0]
        params = spec.iterations.fit_params(X_val, y_val, stop)
    member = Member([("preparation", ready.preparation), ("model", model)])
    weights = ready.weights if spec.takes_weights else None
    member.fit_prepared(ready.X, y, weights, candidate.constrained, **params)
    if spec.correct_prior and ready.weights is not None and not is_constant(member.learner):
        spec.correct_prior(member.learner, class_weights(y, ready.weights))
    if (taken := data.rows_for(fold, candidate)) < len(data.folds[fold][0]):
        member.sampled_rows_ = taken
    return ready.steps.with_model(blend_of(candidate.name, member, ready.y, classes))


def _watched(data: FoldData, fold: int, X: Any) -> tuple[Any, np.ndarray]:
    """The scored rows that early stopping looks at, drawn in proportion to their weights."""
    scored, roles = data.folds[fold][1], data.problem.context
    y, weights = as_rates(amount_columns(data.X, roles).iloc[scored], data.y[scored], roles)
    if weights is None and len(y) <= WATCHED_ROWS:
        return X, y
    ends = np.cumsum(np.ones(len(y)) if weights is None else weights)
    draws = min(2 * len(y), WATCHED_ROWS)
    rows = np.searchsorted(ends, (np.arange(draws) + 0.5) / draws * ends[-1])
    return _safe_indexing(X, rows), y[rows]


def only_member(model: StepPipeline) -> Member:
    (member,) = model[-1].estimators_
    return member


@dataclass(frozen=True)
class FoldFit:
    """Predictions for the scored rows, and for some training rows, at each iteration count.

    The fitted model stays packed until it is wanted, as most never are, and a large one is not
    kept at all. It only ever passes between this program's own processes.
    """

    predictions: dict[int, np.ndarray]
    on_training: dict[int, np.ndarray]
    y_training: np.ndarray
    w_training: Weights
    rows: int  # that it learnt from
    shrunk: bool  # those are fewer than the fold has, for lack of time
    seconds: float
    preparing: float  # seconds, before those
    fitting: float  # of those seconds, the ones in the fit itself
    latency_ms: float
    row_seconds: float  # to predict each row of a prepared batch, with every iteration that it ran
    cut_short: bool
    packed: bytes

    def model(self, candidate: Candidate, iterations: int) -> StepPipeline:
        model: StepPipeline = pickle.loads(self.packed)
        if iterations and (iterative := models()[candidate.model].iterations):
            iterative.truncate(only_member(model).learner, iterations)
        return model


class EarlyStopping:
    """Stops a model well past its best loss, or when its time is up.

    It lets the model run on generously: the count that is kept is chosen later, on other folds.
    Short of `fewest` iterations it would be useless, and its time is up only at `last`.
    """

    def __init__(self, deadline: float, by_loss: bool, fewest: int = 0, last: float = 0) -> None:
        self.deadline, self.fewest, self.last = deadline, fewest, max(last, deadline)
        self.by_loss = by_loss
        self.best, self.best_at = np.inf, 0
        self.out_of_time = False

    def __call__(self, iteration: int, loss: float) -> bool:
        if loss + 1e-4 * abs(loss) + 1e-7 < self.best:  # a likelihood may be negative
            self.best, self.best_at = loss, iteration
        if self.by_loss and iteration > 1.35 * self.best_at + 40:
            return True
        deadline = self.last if iteration < self.fewest else self.deadline
        self.out_of_time = time.monotonic() > deadline
        return self.out_of_time


def fit_fold(
    data: FoldData,
    candidate: Candidate,
    fold: int,
    seconds: float = np.inf,
    rows: int = 0,
    fewest: int = 0,
) -> FoldFit:
    """Fit on a fold's training rows and predict its scored rows, in about so many `seconds`.

    Those limit a model's iterations. One with none gets fewer rows, unless `rows` says how many.
    To reach `fewest` iterations it may take several times as long.
    """
    spec, every = models()[candidate.model], len(data.prepared(fold, candidate).y)
    is_small = min(every, spec.most_rows) <= ROW_GROWTH * FIRST_ROWS
    if spec.iterations or rows or seconds == np.inf or is_small:
        return _fit_once(data, candidate, fold, seconds, rows, fewest)
    started = time.monotonic()
    fit = _fit_once(data, candidate, fold, seconds, FIRST_ROWS)
    while fit.shrunk:
        left = seconds - (time.monotonic() - started) - (fit.seconds - fit.fitting)
        growth = (max(left, 0) / fit.fitting) ** (1 / spec.cost_exponent)
        if growth < 2 and growth * fit.rows < every:
            break
        rows = every if growth * fit.rows >= every else int(fit.rows * min(growth, ROW_GROWTH))
        fit = _fit_once(data, candidate, fold, seconds, rows)
    return fit


def _fit_once(
    data: FoldData, candidate: Candidate, fold: int, seconds: float, rows: int, fewest: int = 0
) -> FoldFit:
    whole, scored = data.prepared(fold, candidate), data.folds[fold][1]
    ready, started = whole.on_fewer(rows, candidate.seed), time.monotonic()
    by_loss = "iterations" not in candidate.params
    stop = EarlyStopping(
        started + FITTING_SHARE * seconds, by_loss, fewest, started + OVERTIME * seconds
    )
    model = fit_candidate(data, candidate, fold, rows=rows, stop=stop)
    fitting = time.monotonic() - started
    iterative = models()[candidate.model].iterations if np.ptp(ready.y) else None

    is_large = len(scored) * max(len(data.problem.classes), 1) > MOST_STAGED
    earliest = stop.best_at // EARLIEST_STAGE if is_large else 0

    def staged(X: Any, positions: np.ndarray) -> dict[int, np.ndarray]:
        roles = data.problem.context
        amounts = data.X[roles.amounts].iloc[positions]
        stages = _staged(model, iterative, X, earliest).items()
        return {n: times_exposure(each, amounts, roles.exposure) for n, each in stages}

    predictions = staged(ready.X_scored, scored)
    if not all(np.isfinite(stage).all() for stage in predictions.values()):
        raise WorkbenchError("Its predictions are not finite numbers.")
    seen = slice(0, len(ready.y) if fold == 0 else 0, 1 + len(ready.y) // TRAINING_ROWS_SCORED)
    latencies = []
    for _ in range(2 if fold == 0 else 0):
        row, before = data.X.iloc[scored[:1]], time.perf_counter()
        response(model, row)
        latencies.append(1000 * (time.perf_counter() - before))
    positions, row_seconds = ready.rows[seen], _row_seconds(model, ready) if fold == 0 else np.nan
    packed = pickle.dumps(model)
    return FoldFit(
        packed=packed if len(packed) < PACKED_SHARE * data.cache_bytes else b"",
        predictions=predictions,
        on_training=staged(ready.X[seen], positions) if fold == 0 else {},
        y_training=data.y[positions],
        w_training=weights_in(data.X.iloc[positions], data.problem.context),
        rows=len(ready.y),
        shrunk=ready is not whole,
        seconds=time.monotonic() - started,
        preparing=whole.seconds,
        fitting=fitting,
        latency_ms=min(latencies, default=np.nan),
        row_seconds=row_seconds,
        cut_short=stop.out_of_time,
    )


def _row_seconds(model: StepPipeline, ready: PreparedFold) -> float:
    """In processor time. A call on one row shows what is set-up, and not for each row."""
    times = []
    for rows in (1, TIMED_ROWS):
        X, before = _safe_indexing(ready.X, np.arange(rows) % len(ready.y)), processor_time()
        response(only_member(model)[1], X)
        times.append(processor_time() - before)
    return max(times[1] - times[0], 0) / TIMED_ROWS


def _staged(
    model: StepPipeline, iterative: Iterations | None, X: Any, earliest: int
) -> dict[int, np.ndarray]:
    """Predictions from a prepared matrix at each checkpoint; without iterations, at the stage 0."""
    blend, member = model[-1], only_member(model)
    if iterative is None:
        staged = {0: response(member[1], X)}
    else:
        done = iterative.done(member.learner)
        stages = [stage for stage in checkpoints(done) if stage >= min(earliest, done)]
        staged = dict(zip(stages, iterative.staged(member.learner, X, stages), strict=True))
        if scaler := getattr(member[1], "transformer_", None):
            staged = {n: scaler.inverse_transform(raw[:, None])[:, 0] for n, raw in staged.items()}
    return {n: blend.smoothed(each) if each.ndim == 2 else each for n, each in staged.items()}
