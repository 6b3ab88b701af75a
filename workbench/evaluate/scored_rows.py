"""Actual values beside predictions, from a race or from anywhere else."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from workbench.base.applicability_domain import Domain
from workbench.base.metrics import (
    SMALLEST_PROBABILITY,
    Metric,
    mean,
    quantile_of,
)
from workbench.base.weights import Weights
from workbench.evaluate.prediction_intervals import Intervals
from workbench.models.scoring import Predictions

# In rows: added to each class's count, and counted for an absent class, to keep log loss finite.
SMOOTHING, ABSENT_CLASS = 0.01, 0.5

Limit = Literal["labels", "ranks"]  # all that predictions of classes say, short of probabilities
RANKING_METRICS = ("roc_auc", "average_precision")


def defines(limited_to: Limit | None, metric: Metric, has_threshold: bool) -> bool:
    """Whether such predictions have a score on this metric."""
    if limited_to == "ranks":
        return metric.name in RANKING_METRICS or (metric.decisions and has_threshold)
    return limited_to is None or metric.decisions


@dataclass(frozen=True, eq=False)
class ScoredRows(Predictions):
    """Rows with predictions from models that never saw them, and the `inputs` that those read.

    A fold pairs a model's rows of `X_train` with the rows of `X` that it predicted; there may be
    none on record. Predictions that are `limited_to` labels have all the probability on one class,
    and those limited to ranks have the share of rows with a lower score in its place.
    """

    classes: list[str]
    inputs: list[str]
    X_train: pd.DataFrame
    y_train: np.ndarray
    baseline: np.ndarray | None = None  # its predictions, if not those of `baseline_predictions`
    intervals: Intervals | None = None  # only if they were set on other rows
    on_trial: tuple[str, ...] = ()  # those of the `inputs` that the saved model may not keep
    limited_to: Limit | None = None
    raw_scores: np.ndarray | None = None  # that the ranks were made from
    domain: Domain | None = None  # of a model that has no folds on record

    def defines(self, metric: Metric) -> bool:
        return defines(self.limited_to, metric, self.threshold is not None)

    @property
    def loss_name(self) -> str:
        names = {"labels": "error rate", "ranks": "share of misranked pairs", None: "log loss"}
        return names[self.limited_to] if self.classes else "mean error"

    def losses(self) -> np.ndarray:
        """Each row's log loss, or the size of its error: on a log scale if the metric is.

        Of labels it is 1 where they are wrong, and of ranks the row's part in 1 - AUC.
        """
        if self.limited_to == "labels":
            return 1 - self.predicted[np.arange(len(self.y)), self.y]
        if self.limited_to == "ranks":
            return _misranked(self.y == 1, pd.Series(self.predicted[:, 1]))
        if self.classes:
            probability = self.predicted[np.arange(len(self.y)), self.y]
            return -np.log(np.maximum(probability, SMALLEST_PROBABILITY))
        if self.metric.name == "rmsle":
            return np.abs(np.log1p(self.y) - np.log1p(np.maximum(self.predicted, 0)))
        return np.abs(self.y - self.predicted)

    def outside(self) -> pd.DataFrame:
        """The cells beyond what the model that predicted each row was trained on, if known."""
        if self.domain:
            return self.domain.outside(self.X)
        flags = []
        for train, rows in self.folds:
            X = self.X_train.iloc[train]
            domain = Domain.of(X[self.inputs], X.get(self.scheme.time))
            flags.append(domain.outside(self.X.iloc[rows]))
        columns = list(dict.fromkeys(name for each in flags for name in each))
        aligned = [each.reindex(columns=columns, fill_value=False) for each in flags]
        return pd.concat(aligned).reindex(self.X.index) if flags else self.X[[]]


def _misranked(hit: np.ndarray, values: pd.Series) -> np.ndarray:
    """The share of the other class that is on the wrong side of each row. A tie counts half."""
    others_below = (values.rank() - values.groupby(hit).rank()).to_numpy()
    share = others_below / np.maximum(np.where(hit, (~hit).sum(), hit.sum()), 1)
    return np.where(hit, 1 - share, share)


def best_constant(metric: Metric, y: np.ndarray, weights: Weights, classes: int) -> np.ndarray:
    """For each row, the one answer that does best on these very rows. A number has 0 `classes`."""
    if classes:
        totals = np.bincount(y, weights, classes)
        return np.broadcast_to(totals / totals.sum(), (len(y), classes))
    if metric.quantile or metric.task.baseline_strategy(metric.name) == "median":
        return np.full(len(y), quantile_of(y, metric.quantile or 0.5, weights))
    return np.full(len(y), mean(y, weights))


def baseline_predictions(scored: ScoredRows) -> np.ndarray:
    """What ignoring every column predicts: from each fold's training targets, or else the rows'."""
    metric, predicted = scored.metric, np.empty_like(scored.predicted, dtype=float)
    strategy = metric.task.baseline_strategy(metric.name)
    for train, rows in scored.folds or [(scored.parts[0], scored.parts[0])]:
        y = scored.y_train[train]
        if strategy == "prior":
            counts = np.bincount(y, minlength=len(scored.classes))
            weights = np.where(counts > 0, counts + SMOOTHING, ABSENT_CLASS)
            predicted[rows] = weights / weights.sum()
        else:
            predicted[rows] = np.median(y) if strategy == "median" else np.mean(y)
    return predicted
