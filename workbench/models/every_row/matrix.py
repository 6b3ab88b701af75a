"""From batches of rows to what LightGBM learns, through steps that were fitted on the sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.base.metrics import Metric, Weights, mean, measure
from workbench.base.weights import amounts_in, sample_weights
from workbench.estimators.blend import Member, blend_of
from workbench.estimators.models.objectives import lightgbm_objective
from workbench.estimators.steps.pipeline import StepPipeline
from workbench.estimators.tree_blocks import probabilities
from workbench.models.candidates import estimator_for
from workbench.models.every_row.rows import STAGES, Batch
from workbench.models.fitting import PreparedFold
from workbench.models.run import Candidate
from workbench.problem.money_and_risk import check_loss
from workbench.problem.problem import Problem

LOOK_EVERY = 10  # rounds
LEAST_GAIN = 0.0005  # of the loss, in so many rounds


@dataclass(frozen=True, eq=False)
class Learnt:
    """Rows as LightGBM takes them. A row that a step leaves out of the fit has no weight."""

    matrix: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    roles: np.ndarray


@dataclass(frozen=True, eq=False)
class Encoder:
    """`model` is whole but for its trees. The rows that fitted it keep their cross-fitted matrix,
    since their own targets are in the means that it holds.
    """

    model: StepPipeline
    fitted_rows: pd.Index
    fitted_matrix: np.ndarray
    class_weights: np.ndarray | None
    first_weights: np.ndarray | None  # of each class, in the first stage
    mean_weight: float
    goal: Any
    metric: Metric

    @classmethod
    def of(
        cls,
        problem: Problem,
        candidate: Candidate,
        ready: PreparedFold,
        positions: np.ndarray,
        watched: np.ndarray,
    ) -> "Encoder":
        """`positions` has the source row of each row of the sample."""
        classes = len(problem.classes)
        # Fitted for one round, on every class: that settles the target's scale and the objective.
        y = np.resize(np.arange(classes), len(ready.y)) if classes else ready.y
        learner = estimator_for(problem, candidate, 1)
        member = Member([("preparation", ready.preparation), ("model", learner)])
        member.fit_prepared(ready.X, y, ready.weights)
        if not hasattr(member.learner, "booster_"):
            raise WorkbenchError("The sample's training rows all have the same target.")
        model = ready.steps.with_model(blend_of(candidate.name, member, y, classes))
        balanced = None
        if classes and problem.recipe.models.class_weight:
            counts = np.maximum(np.bincount(problem.y, problem.weights, classes), 1e-9)
            balanced = counts.sum() / counts / classes
        rows = pd.Index(positions[problem.X.index[ready.rows]])
        weight = mean(_weights(problem.X, model), sample_weights(problem.X))
        matrix = np.ascontiguousarray(ready.X, np.float32)
        first = _first_weights(problem, watched)
        return cls(
            model, rows, matrix, balanced, first, weight, problem.recipe.goal, problem.metric
        )

    @property
    def member(self) -> Member:
        member: Member = self.model[-1].estimators_[0]
        return member

    @property
    def params(self) -> dict[str, Any]:
        own = {"num_iterations", "num_threads", "n_jobs", "metric", "categorical_column"}
        return {k: v for k, v in self.member.learner.booster_.params.items() if k not in own}

    @property
    def categories(self) -> list[int]:
        return list(range(self.member[0].categories_))

    def matrix_of(self, X: pd.DataFrame) -> np.ndarray:
        return self._prepared(self.model[:-1].transform(X))

    def _prepared(self, frame: pd.DataFrame) -> np.ndarray:
        return np.ascontiguousarray(self.member[0].transform(frame), np.float32)

    def learnt(self, batch: Batch) -> Learnt:
        X, y, roles = batch.X, batch.y, self.model.context
        frame, kept = self.model[:-1].transform_fitted_rows(X, y)
        matrix, at = self._prepared(frame), self.fitted_rows.get_indexer(X.index)
        matrix[at >= 0] = self.fitted_matrix[at[at >= 0]]
        weights = _weights(X, self.model) / self.mean_weight * kept
        if self.class_weights is not None:
            weights = weights * self.class_weights[y]
        if (exposure := amounts_in(X, roles.exposure)) is not None:
            y = y / exposure
        if scaler := getattr(self.member[1], "transformer_", None):
            check_loss(self.goal, self.metric, y, [])
            if (self.goal.transform or self.metric.name == "rmsle") and y.min() < 0:
                raise WorkbenchError(
                    f"A log scale needs `{roles.target}` ≥ 0, and it holds {y.min():g}."
                )
            with np.errstate(all="ignore"):
                scaled = scaler.transform(y[:, None])[:, 0]
            if len(unfit := np.flatnonzero(~np.isfinite(scaled))):
                raise WorkbenchError(
                    f"`{roles.target}` is {y[unfit[0]]:g} in row {X.index[unfit[0]] + 1:,}, which "
                    "the scale that suits the sample cannot take. Filter such rows, or use RMSE."
                )
            y = scaled
        return Learnt(matrix, y.astype(np.float32), weights.astype(np.float32), batch.roles)

    def response(self, raw: np.ndarray) -> np.ndarray:
        """From the trees' sum to probabilities, or to a rate in the target's own units."""
        if self.model.context.task.has_classes:
            return np.asarray(self.model[-1].smoothed(probabilities(raw)))
        logged = lightgbm_objective(self.member.learner.get_params()).log_link
        raw, scaler = np.exp(raw) if logged else raw, getattr(self.member[1], "transformer_", None)
        return np.asarray(scaler.inverse_transform(raw[:, None])[:, 0] if scaler else raw)

    def with_trees(self, booster: Any, rows: int) -> StepPipeline:
        self.member.learner._Booster = booster
        if self.model.context.task.has_classes:
            self.model[-1].rows_ = rows
        return self.model


def _first_weights(problem: Problem, watched: np.ndarray) -> np.ndarray | None:
    """The watched rows are the sample's, so they take more than its share of a rare class from the
    first stage. The rest of the class makes up for them. By time, whole periods are watched.
    """
    if (drawn := sample_weights(problem.X)) is None or problem.context.scheme.time:
        return None
    sizes = np.bincount(problem.y, drawn, len(problem.classes))
    left = sizes - np.bincount(problem.y[watched], minlength=len(sizes))
    return np.asarray(sizes / np.maximum(left, 1))


def stage_weights(rows: Learnt, stage: int, first_weights: np.ndarray | None) -> np.ndarray:
    """The rows of later stages have no weight."""
    weights = np.where(rows.roles <= STAGES[stage], rows.weights, 0)
    if stage == 0 and first_weights is not None:
        weights *= first_weights[rows.labels.astype(int)]
    return weights


def _weights(X: pd.DataFrame, model: StepPipeline) -> np.ndarray:
    """The goal's alone: among all the rows, one of the sample stands only for itself."""
    amounts = [amounts_in(X, name) for name in (model.context.weight, model.context.exposure)]
    return np.prod([np.ones(len(X)), *(each for each in amounts if each is not None)], axis=0)


@dataclass(eq=False)
class Plateau:
    """Says when boosting has stopped gaining on the watched rows. It is the same on any machine,
    so a cluster's workers all stop at one round.
    """

    encoder: Encoder
    matrix: np.ndarray
    y: np.ndarray
    exposure: Weights
    weights: Weights
    loss: Metric
    _raw: Any = 0
    _last: float = np.inf

    def __call__(self, booster: Any) -> bool:
        if (done := booster.current_iteration()) % LOOK_EVERY:
            return False
        self._raw = self._raw + booster.predict(self.matrix, done - LOOK_EVERY, LOOK_EVERY, True)
        predicted = self.encoder.response(self._raw)
        if self.exposure is not None:
            predicted = predicted * self.exposure
        before, self._last = self._last, measure(self.loss, self.y, predicted, weights=self.weights)
        return not before - self._last > LEAST_GAIN * abs(self._last)
