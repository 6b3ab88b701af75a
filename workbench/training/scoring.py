"""Scores from out-of-fold predictions, which are NaN for rows that no fold scores."""

from dataclasses import dataclass, replace
from itertools import repeat
from typing import Self

import numpy as np

from workbench.base.metrics import METRICS, Metric, best_threshold, measure
from workbench.base.splits import Fold
from workbench.base.uncertainty import Estimate, bootstrap, over_folds
from workbench.training.problem import Problem, payoff_matrix


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictions:
    """Actual values beside predictions. A fold's second half is the positions that it predicted.

    For classes, `y` holds their positions and `predicted` a probability for each.
    """

    y: np.ndarray
    predicted: np.ndarray
    metric: Metric
    folds: list[Fold]
    threshold: float | None = None
    fold_thresholds: tuple[float | None, ...] = ()  # if the threshold was tuned
    payoff: np.ndarray | None = None  # for each row

    @property
    def parts(self) -> list[np.ndarray]:
        """The positions that each fold predicted; without folds, all of them together."""
        return [rows for _, rows in self.folds] or [np.arange(len(self.y))]

    def score(self, metric: Metric, rows: np.ndarray) -> float:
        return self.score_at(self.threshold, metric, rows)

    def score_at(self, threshold: float | None, metric: Metric, rows: np.ndarray) -> float:
        payoff = self.payoff[rows] if self.payoff is not None and metric.name == "profit" else None
        return measure(metric, self.y[rows], self.predicted[rows], threshold, payoff)

    def fold_scores(self, metric: Metric) -> np.ndarray:
        pairs = zip(self.fold_thresholds or repeat(self.threshold), self.parts, strict=False)
        return np.array([self.score_at(cut, metric, rows) for cut, rows in pairs])

    def best_threshold(self, rows: np.ndarray | slice = slice(None)) -> float | None:
        """For the payoff if there is one, or else for the metric."""
        y, proba = self.y[rows], self.predicted[rows]
        if self.payoff is None:
            return best_threshold(self.metric, y, proba)
        return best_threshold(METRICS["profit"], y, proba, self.payoff[rows])

    def tuned(self) -> Self:
        """At the best threshold, and each fold at the best for the other folds."""
        everyone = np.arange(len(self.y))
        others = [np.delete(everyone, rows) for rows in self.parts if len(rows) < len(everyone)]
        cuts = tuple(map(self.best_threshold, others))
        return replace(self, threshold=self.best_threshold(), fold_thresholds=cuts)


def training_loss(problem: Problem) -> Metric:
    """The smooth loss that picks iterations and blend weights on the metric's behalf."""
    if problem.classes:
        return METRICS["log_loss"]
    return METRICS["rmse"] if problem.metric.name == "r2" else problem.metric


def empty_predictions(problem: Problem) -> np.ndarray:
    rows = len(problem.y)
    return np.full((rows, len(problem.classes)) if problem.classes else rows, np.nan)


def out_of_fold(problem: Problem, predicted: np.ndarray) -> Predictions:
    """The rows that some fold scored, as a race judges them."""
    known, metric = problem.scored, problem.metric
    payoff = problem.recipe.goal.payoff if metric.name == "profit" else None
    worth = payoff_matrix(payoff, problem.X)
    rows = Predictions(
        y=problem.y[known],
        predicted=predicted[known],
        metric=metric,
        folds=[(train, np.searchsorted(known, scored)) for train, scored in problem.folds],
        payoff=None if worth is None else worth[known],
    )
    return rows.tuned() if metric.decisions else rows


def paired(
    metric: Metric, first: Predictions, second: Predictions, clusters: np.ndarray | None = None
) -> tuple[float, float, Estimate]:
    """Both scores, and how much better the first is: over folds, or where too few of them define
    the score, by resampling rows or their `clusters`.
    """
    ours, theirs = first.fold_scores(metric), second.fold_scores(metric)
    if np.isfinite(ours - theirs).sum() >= 2:
        lead = over_folds(metric.sign * (ours - theirs), first.folds)
        return np.nanmean(ours), np.nanmean(theirs), lead
    everyone = np.arange(len(first.y))
    lead = bootstrap(
        lambda rows: metric.sign * (first.score(metric, rows) - second.score(metric, rows)),
        len(everyone),
        clusters,
    )
    return first.score(metric, everyone), second.score(metric, everyone), lead
