"""One model on one fold: the task that workers run."""

import pickle
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.base.splits import Fold
from workbench.estimators.ensemble import Part
from workbench.estimators.learner import Watch
from workbench.estimators.preparation import Preparation
from workbench.estimators.steps.building import build_features
from workbench.training.candidates import learner_for, preparation_for
from workbench.training.problem import Problem
from workbench.training.run import Candidate

CACHE_BYTES = 1_000_000_000
TRAINING_ROWS_SCORED = 1000


@dataclass(frozen=True)
class Prepared:
    """A fold after the steps and one style of preparation."""

    features: Any
    preparation: Preparation
    X: np.ndarray
    y: np.ndarray
    X_scored: np.ndarray


@dataclass(eq=False)
class FoldData:
    """The rows that workers share, with each worker's own cache of prepared folds."""

    problem: Problem
    X: pd.DataFrame
    y: np.ndarray
    folds: list[Fold]
    _stepped: dict[int, tuple[Any, ...]] = field(default_factory=dict)
    _prepared: dict[tuple[int, str], Prepared] = field(default_factory=dict)

    @classmethod
    def of(cls, problem: Problem) -> "FoldData":
        return cls(problem, problem.X, problem.y, problem.folds)

    def prepared(self, fold: int, candidate: Candidate) -> Prepared:
        preparation = preparation_for(self.problem, candidate)
        if (ready := self._prepared.get((fold, preparation.style))) is not None:
            return ready
        if sum(each.X.nbytes for each in list(self._prepared.values())) > CACHE_BYTES / 2:
            self._stepped, self._prepared = {}, {}
        features, frame, rows, unseen = self._stepped.get(fold) or self._run_steps(fold)
        X = preparation.fit_transform(frame, self.y[rows], self.X.iloc[rows])
        X_scored = X[:0] if unseen is None else preparation.transform(unseen)
        ready = Prepared(features, preparation, X, self.y[rows], X_scored)
        self._prepared[fold, preparation.style] = ready
        return ready

    def _run_steps(self, fold: int) -> tuple[Any, ...]:
        train, scored = self.folds[fold]
        features = build_features(self.problem.recipe.steps, self.problem.context)
        frame, kept = features.fit_rows(self.X.iloc[train], self.y[train])
        if len(kept) == 0:
            raise WorkbenchError("The steps leave no rows to train on.")
        unseen = features.transform(self.X.iloc[scored]) if len(scored) else None
        stepped = self._stepped[fold] = (features, frame, train[kept], unseen)
        return stepped


@dataclass(frozen=True)
class FoldFit:
    """Predictions for the scored rows, and for some training rows, at each iteration count.

    The fitted `Part` stays packed until it is wanted, as most never are. It only ever passes
    between this program's own processes.
    """

    predictions: dict[int, np.ndarray]
    on_training: dict[int, np.ndarray]
    y_training: np.ndarray
    seconds: float
    latency_ms: float
    cut_short: bool
    packed: bytes

    def part(self, iterations: int) -> Part:
        part: Part = pickle.loads(self.packed)
        for learner in part.learners.values():
            learner.cut(iterations)
        return part


class Patience:
    """Stops a growing model well past its best loss, or when its time is up.

    It lets the model run on generously: the count that is kept is chosen later, on other folds.
    """

    def __init__(self, seconds: float, stop_early: bool) -> None:
        self.deadline = time.monotonic() + seconds
        self.stop_early = stop_early
        self.best, self.best_at = np.inf, 0
        self.out_of_time = False

    def __call__(self, iteration: int, loss: float) -> bool:
        if loss < self.best * (1 - 1e-4) - 1e-7:
            self.best, self.best_at = loss, iteration
        if self.stop_early and iteration > 1.35 * self.best_at + 40:
            return True
        self.out_of_time = time.monotonic() > self.deadline
        return self.out_of_time


def fit_fold(data: FoldData, candidate: Candidate, fold: int, seconds: float = np.inf) -> FoldFit:
    """Fit on a fold's training rows and predict its scored rows. `seconds` limits iterations."""
    asked = time.monotonic()
    ready, scored = data.prepared(fold, candidate), data.folds[fold][1]
    started = time.monotonic()
    # Predicting and packing afterwards take about a tenth as long as growing.
    patience = Patience(0.9 * seconds - (started - asked), "iterations" not in candidate.params)
    learner = learner_for(data.problem, candidate)
    watch = Watch(ready.X_scored, data.y[scored], patience)
    learner.fit(ready.X, ready.y, ready.preparation.categorical, watch=watch)
    seen = np.arange(0, len(ready.y) if fold == 0 else 0, 1 + len(ready.y) // TRAINING_ROWS_SCORED)
    stages = learner.staged(np.vstack([ready.X_scored, ready.X[seen]]))
    if not all(np.isfinite(stage).all() for stage in stages.values()):
        raise WorkbenchError("Its predictions are not finite numbers.")
    latencies = []
    for _ in range(3 if fold == 0 else 0):
        row, before = data.X.iloc[scored[:1]], time.perf_counter()
        learner.predict(ready.preparation.transform(ready.features.transform(row)))
        latencies.append(1000 * (time.perf_counter() - before))
    part = Part(
        ready.features, {ready.preparation.style: ready.preparation}, {candidate.name: learner}
    )
    return FoldFit(
        packed=pickle.dumps(part),
        predictions={count: stage[: len(scored)] for count, stage in stages.items()},
        on_training={count: stage[len(scored) :] for count, stage in stages.items()},
        y_training=ready.y[seen],
        seconds=time.monotonic() - started,
        latency_ms=min(latencies, default=np.nan),
        cut_short=patience.out_of_time,
    )


def fit_recorded(data: FoldData, candidate: Candidate, fold: int, iterations: int) -> Part:
    """Fit on a fold's training rows for a known number of iterations, watching nothing."""
    ready = data.prepared(fold, candidate)
    learner = learner_for(data.problem, candidate)
    learner.fit(ready.X, ready.y, ready.preparation.categorical, iterations)
    style = ready.preparation.style
    return Part(ready.features, {style: ready.preparation}, {candidate.name: learner})
