"""Scores from out-of-fold predictions, which are NaN for rows that no fold scores."""

import numpy as np

from workbench.base.metrics import METRICS, Metric, best_threshold, measure
from workbench.base.uncertainty import Estimate, bootstrap, over_folds
from workbench.training.problem import Problem


def training_loss(problem: Problem) -> Metric:
    """The smooth loss that picks iterations and blend weights on the metric's behalf."""
    if problem.classes:
        return METRICS["log_loss"]
    return METRICS["rmse"] if problem.metric.name == "r2" else problem.metric


def empty_predictions(problem: Problem) -> np.ndarray:
    rows = len(problem.y)
    return np.full((rows, len(problem.classes)) if problem.classes else rows, np.nan)


def fold_scores(
    problem: Problem, predicted: np.ndarray, metric: Metric | None = None
) -> list[float]:
    """A score for each fold. A threshold, if the metric wants one, comes from the other folds."""
    metric = metric or problem.metric
    payoff = problem.payoff(problem.X) if metric.name == "profit" else None
    scored, scores = problem.scored, []
    for _, rows in problem.folds:
        threshold = None
        if metric.decisions:
            rest = np.setdiff1d(scored, rows) if len(problem.folds) > 1 else rows
            threshold = best_threshold(metric, problem.y[rest], predicted[rest], _of(payoff, rest))
        scores.append(
            measure(metric, problem.y[rows], predicted[rows], threshold, _of(payoff, rows))
        )
    return scores


def _of(payoff: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    return None if payoff is None else payoff[rows]


def estimate(problem: Problem, predicted: np.ndarray, metric: Metric | None = None) -> Estimate:
    """The cross-validated score with its interval."""
    metric = metric or problem.metric
    return _estimate(problem, metric, [predicted], [1]).within(metric.bounds)


def advantage(problem: Problem, first: np.ndarray, second: np.ndarray) -> Estimate:
    """How much better `first` is than `second`, paired on the same folds. Above 0 is better."""
    sign = problem.metric.sign
    return _estimate(problem, problem.metric, [first, second], [sign, -sign])


def _estimate(
    problem: Problem, metric: Metric, predictions: list[np.ndarray], signs: list[int]
) -> Estimate:
    """Over folds; by resampling rows where there is one fold, or too few define the score."""
    scores = np.dot(signs, [fold_scores(problem, each, metric) for each in predictions])
    if np.isfinite(scores).sum() >= 2:
        return over_folds(scores, problem.folds)
    rows = problem.scored
    y, payoff = problem.y[rows], _of(problem.payoff(problem.X), rows)
    known = [each[rows] for each in predictions]
    cuts = [best_threshold(metric, y, each, payoff) if metric.decisions else None for each in known]

    def score(some: np.ndarray) -> float:
        pairs = zip(known, cuts, strict=True)
        each = [measure(metric, y[some], p[some], cut, _of(payoff, some)) for p, cut in pairs]
        return float(np.dot(signs, each))

    return bootstrap(score, len(rows))
