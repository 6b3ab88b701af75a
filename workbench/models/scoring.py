"""Scores from out-of-fold predictions, which are NaN for rows that no fold scores."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import repeat
from typing import Self

import numpy as np
import pandas as pd

from workbench.base.design_effect import Design
from workbench.base.influence import Influence, influence
from workbench.base.metrics import (
    METRICS,
    Metric,
    Weights,
    best_threshold,
    break_even_threshold,
    decide,
    measure,
    some,
)
from workbench.base.recipe import Payoff
from workbench.base.splits import Fold, Scheme
from workbench.base.uncertainty import Estimate, estimate, overlap_of
from workbench.base.weights import SAMPLE_WEIGHT
from workbench.problem.problem import Problem, payoff_matrix


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictions:
    """Actual values beside predictions. A fold's second half is the positions that it predicted.

    For classes, `y` holds their positions and `predicted` a probability for each. `X` has at least
    the group and time columns of the `scheme`.
    """

    X: pd.DataFrame
    scheme: Scheme
    y: np.ndarray
    predicted: np.ndarray
    metric: Metric
    folds: list[Fold]
    threshold: float | None = None
    fold_thresholds: tuple[float | None, ...] = ()  # if the threshold was tuned
    payoff: np.ndarray | None = None  # for each row
    weights: Weights = None
    more: "Predictions | None" = None  # beside a holdout, the out-of-fold rows

    @property
    def parts(self) -> list[np.ndarray]:
        """The positions that each fold predicted; without folds, all of them together."""
        return [rows for _, rows in self.folds] or [np.arange(len(self.y))]

    @cached_property
    def design(self) -> Design:
        design = Design.of(self.X, self.scheme)
        if design.periods is None or not len(self.y):
            return design
        if self.predicted.ndim == 1:
            return replace(design, errors=self.y - self.predicted)
        commonest = np.bincount(self.y).argmax()
        return replace(design, errors=(self.y == commonest) - self.predicted[:, commonest])

    @property
    def overlap(self) -> bool:
        """Whether the folds' models learnt from each other's rows. By time they never do both."""
        return len(self.folds) > 1 and not self.scheme.time

    def overall(self, metric: Metric) -> float:
        """The one out-of-fold figure: on all rows together, as small folds bias most metrics."""
        if not self._by_fold(metric):
            return measure(metric, self.y, self._judged(metric), None, self.payoff, self.weights)
        each = self.fold_scores(metric)
        return float(np.nanmean(each)) if np.isfinite(each).any() else np.nan

    def influence(self, metric: Metric) -> Influence:
        """Of each row on the `overall` score."""
        if not self._by_fold(metric):
            return influence(metric, self.y, self._judged(metric), None, self.payoff, self.weights)
        found = Influence.mean_of(
            [
                influence(
                    metric, self.y[rows], self.predicted[rows], weights=some(self.weights, rows)
                )
                for rows in self.parts
            ]
        )
        return replace(found, rows=found.rows[np.argsort(np.concatenate(self.parts))])

    def estimate(self, metric: Metric) -> Estimate:
        more = (self.more.influence(metric), self.more.design) if self.more else None
        found = self.influence(metric)
        interval = partial(estimate, found, self.design, metric.bounds, more=more)
        if not self.overlap:
            return interval()
        # A ranking that may be a coin's is all the luck of the training rows, however many.
        if metric.name == "roc_auc" and (lucky := interval(overlap=1.0)).low <= 0.5:
            return lucky
        return interval(overlap=overlap_of(found, self.design))

    def _by_fold(self, metric: Metric) -> bool:
        """AUC would set one model's probabilities against another's, and over time R² would
        credit a model with the trend between folds. Unless no fold defines them.
        """
        within = metric.name == "roc_auc" or (metric.name == "r2" and bool(self.scheme.time))
        return within and any(np.ptp(self.y[rows]) for _, rows in self.folds if len(rows))

    def _judged(self, metric: Metric) -> np.ndarray:
        """For a metric of decisions, all the weight on the class that each row's fold chooses."""
        if not metric.decisions:
            return self.predicted
        return np.eye(self.predicted.shape[1], dtype=bool)[self.labels()]

    def labels(self) -> np.ndarray:
        """The class that is predicted for each row, at its fold's threshold."""
        labels = decide(self.predicted, self.threshold)
        for cut, rows in zip(self.fold_thresholds, self.parts, strict=False):
            labels[rows] = decide(self.predicted[rows], cut)
        return labels

    def take(self, rows: np.ndarray) -> "Predictions":
        """Some of the rows, given in order, each still in its fold."""
        return Predictions(
            X=self.X.iloc[rows],
            scheme=self.scheme,
            y=self.y[rows],
            predicted=self.predicted[rows],
            metric=self.metric,
            folds=[(train, np.flatnonzero(np.isin(rows, part))) for train, part in self.folds],
            threshold=self.threshold,
            fold_thresholds=self.fold_thresholds,
            payoff=None if self.payoff is None else self.payoff[rows],
            weights=some(self.weights, rows),
        )

    def score(self, metric: Metric, rows: np.ndarray) -> float:
        return self.score_at(self.threshold, metric, rows)

    def score_at(self, threshold: float | None, metric: Metric, rows: np.ndarray) -> float:
        payoff = self.payoff[rows] if self.payoff is not None and metric.name == "profit" else None
        return measure(
            metric, self.y[rows], self.predicted[rows], threshold, payoff, some(self.weights, rows)
        )

    def fold_scores(self, metric: Metric) -> np.ndarray:
        pairs = zip(self.fold_thresholds or repeat(self.threshold), self.parts, strict=False)
        return np.array([self.score_at(cut, metric, rows) for cut, rows in pairs])

    def best_threshold(self, rows: np.ndarray | slice = slice(None)) -> float | None:
        """For the payoff if there is one, or else for the metric."""
        y, proba, weights = self.y[rows], self.predicted[rows], some(self.weights, rows)
        if self.payoff is None:
            return best_threshold(self.metric, y, proba, None, weights)
        if SAMPLE_WEIGHT in self.X:
            return break_even_threshold(y, proba, self.payoff[rows], weights)
        return best_threshold(METRICS["profit"], y, proba, self.payoff[rows], weights)

    def tuned(self) -> Self:
        """At the best threshold, and each fold at the best for the other, or earlier, folds."""
        others = [self.design.known_for(rows) for rows in self.parts if len(rows) < len(self.y)]
        cuts = tuple(map(self.best_threshold, others))
        return replace(self, threshold=self.best_threshold(), fold_thresholds=cuts)


def training_loss(problem: Problem) -> Metric:
    """The smooth loss that picks iterations and blend weights on the metric's behalf."""
    if problem.classes:
        return METRICS["log_loss"]
    return METRICS["rmse"] if problem.metric.name == "r2" else problem.metric


def design_of(problem: Problem) -> Design:
    """Of all the training rows."""
    return Design.of(problem.X, problem.context.scheme)


def empty_predictions(problem: Problem) -> np.ndarray:
    rows = len(problem.y)
    return np.full((rows, len(problem.classes)) if problem.classes else rows, np.nan)


def out_of_fold(problem: Problem, predicted: np.ndarray) -> Predictions:
    """The rows that some fold scored, as a race judges them."""
    payoff = problem.recipe.goal.payoff if problem.metric.name == "profit" else None
    rows = scored_part(problem, predicted, payoff)
    return rows.tuned() if problem.metric.decisions else rows


def scored_part(problem: Problem, predicted: np.ndarray, payoff: Payoff | None) -> Predictions:
    """The same rows under this payoff, before any threshold is chosen."""
    known, scheme = problem.scored, problem.context.scheme
    worth = payoff_matrix(payoff, problem.X)
    needed = [name for name in problem.X if name in (scheme.group, scheme.time, SAMPLE_WEIGHT)]
    return Predictions(
        X=problem.X[needed].iloc[known],
        scheme=scheme,
        y=problem.y[known],
        predicted=predicted[known],
        metric=problem.metric,
        folds=[(train, np.searchsorted(known, scored)) for train, scored in problem.folds],
        payoff=None if worth is None else worth[known],
        weights=some(problem.weights, known),
    )


def lead(metric: Metric, first: Predictions, second: Predictions) -> Estimate:
    """How much better the first is, paired row by row."""
    gap = first.influence(metric).minus(second.influence(metric))
    overlap = overlap_of(gap, first.design) if first.overlap else 0.0
    found = estimate(gap, first.design, overlap=overlap)
    return found if metric.greater_is_better else found.negated()
