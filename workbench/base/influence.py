"""How much each row moves a score: the influence functions from which intervals are made."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.base.metrics import (
    Metric,
    RowLoss,
    Weights,
    decide,
    earnings,
    log_losses,
    mean,
    measure,
)

Parts = tuple[np.ndarray, float]  # an influence's `rows` and `count`
Formula = Callable[[np.ndarray, np.ndarray, np.ndarray], Parts]  # the last is the weights


@dataclass(frozen=True, eq=False)
class Influence:
    """A `value`, and what each row adds to it. That sums to zero, and its spread is the error.

    `count` is the number of rows that the value rests on: for recall, the positive ones.
    """

    value: float
    rows: np.ndarray
    count: float

    @classmethod
    def of_mean(cls, values: np.ndarray, weights: Weights = None) -> "Influence":
        rows = _of_mean(values, _unit_weights(weights, len(values)))
        return cls(mean(values, weights), rows, len(values) * evenness(weights))

    @classmethod
    def mean_of(cls, parts: Sequence["Influence"]) -> "Influence":
        """The mean of the parts that are defined, with the rows of all in their order."""
        known = [each for each in parts if np.isfinite(each.value)]
        value = float(np.mean([each.value for each in known])) if known else np.nan
        # A part's rows also share its distance from the mean, which their own influence omits.
        rows = [e.rows + np.nan_to_num(e.value - value) / max(len(e.rows), 1) for e in parts]
        return cls(value, np.concatenate(rows) / max(len(known), 1), sum(e.count for e in known))

    def minus(self, other: "Influence") -> "Influence":
        count = min(self.count, other.count)
        return Influence(self.value - other.value, self.rows - other.rows, count)


def influence(
    metric: Metric,
    y: np.ndarray,
    predicted: np.ndarray,
    threshold: float | None = None,
    payoff: np.ndarray | None = None,
    weights: Weights = None,
) -> Influence:
    """The score that `measure` gives, with each row's influence on it."""
    value = measure(metric, y, predicted, threshold, payoff, weights)
    if not np.isfinite(value):
        return Influence(value, np.zeros(len(y)), 0)
    each = _unit_weights(weights, len(y))
    if metric.name == "profit" and payoff is not None:
        money = earnings(y, decide(predicted, threshold), payoff)
        rows, count = _of_mean(money, each), float(unusual_rows(y))
    else:
        if metric.decisions:
            predicted = np.eye(predicted.shape[1], dtype=bool)[decide(predicted, threshold)]
        formula = _mean_loss(metric.row_loss) if metric.row_loss else _FORMULAS[metric.name]
        rows, count = formula(y, predicted, each)
    return Influence(value, rows, count * evenness(weights))


def evenness(weights: Weights) -> float:
    """Kish's effective number of rows, as a share of them all."""
    return 1.0 if weights is None else float(weights.mean() ** 2 / np.mean(weights**2))


def _unit_weights(weights: Weights, rows: int) -> np.ndarray:
    return np.ones(rows) if weights is None else weights / weights.mean()


def unusual_rows(y: np.ndarray) -> int:
    """If one value fills half of the rows, as zero may, the others are what a mean rests on."""
    usual = int((y == np.partition(y, len(y) // 2)[len(y) // 2]).sum())
    return len(y) - usual if 2 * usual >= len(y) else len(y)


def _of_mean(values: np.ndarray, w: np.ndarray) -> np.ndarray:
    return w * (values - np.average(values, weights=w)) / w.sum()


def _mean_loss(loss: RowLoss) -> Formula:
    return lambda y, predicted, w: (_of_mean(loss(y, predicted), w), unusual_rows(y))


def _rmse(y: np.ndarray, predicted: np.ndarray, w: np.ndarray) -> Parts:
    squares = (y - predicted) ** 2
    return _of_mean(squares, w) / (2 * np.sqrt(mean(squares, w)) or 1), unusual_rows(y)


def _mape(y: np.ndarray, predicted: np.ndarray, w: np.ndarray) -> Parts:
    some, rows = y != 0, np.zeros(len(y))
    rows[some] = _of_mean(np.abs(1 - predicted[some] / y[some]), w[some])
    return rows, int(some.sum())


def _r2(y: np.ndarray, predicted: np.ndarray, w: np.ndarray) -> Parts:
    errors, spreads = w * (y - predicted) ** 2, w * (y - mean(y, w)) ** 2
    return (errors.sum() / spreads.sum() * spreads - errors) / spreads.sum(), unusual_rows(y)


def _over_classes(each: list[Parts]) -> Parts:
    """A mean over classes is as shaky as its smallest class, less so the more there are."""
    fewest = min(count for _, count in each)
    return np.mean([rows for rows, _ in each], axis=0), len(each) * (fewest + 1) - 1


def _ranking(one: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]) -> Formula:
    """`one` gets the hits and misses at each distinct probability, highest first, and gives the
    influence of a hit and of a miss there.
    """

    def of_class(hit: np.ndarray, probability: np.ndarray, w: np.ndarray) -> Parts:
        level = np.unique(-probability, return_inverse=True)[1]
        hits, misses = np.bincount(level, w * hit), np.bincount(level, w * ~hit)
        of_hit, of_miss = one(hits, misses)
        return w * np.where(hit, of_hit[level], of_miss[level]), min(hit.sum(), (~hit).sum())

    def formula(y: np.ndarray, proba: np.ndarray, w: np.ndarray) -> Parts:
        classes = np.unique(y) if proba.shape[1] > 2 else [1]
        return _over_classes([of_class(y == k, proba[:, k], w) for k in classes])

    return formula


def _roc_area(hits: np.ndarray, misses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """DeLong's placements: the share of the other class that a row is ranked rightly against."""
    of_hit = 1 - (np.cumsum(misses) - misses / 2) / misses.sum()
    of_miss = (np.cumsum(hits) - hits / 2) / hits.sum()
    area = hits @ of_hit / hits.sum()
    return (of_hit - area) / hits.sum(), (of_miss - area) / misses.sum()


def _precision_area(hits: np.ndarray, misses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row moves the precision at each hit below it, and a hit adds a precision of its own."""
    taken = np.cumsum(hits + misses)
    precision = np.cumsum(hits) / taken
    gain, loss = (np.cumsum((hits * x / taken)[::-1])[::-1] for x in (1 - precision, precision))
    return (precision - hits @ precision / hits.sum() + gain) / hits.sum(), -loss / hits.sum()


def _of_counts(weight_actual: float, weight_predicted: float, every_class: bool = False) -> Formula:
    def of_class(actual: np.ndarray, predicted: np.ndarray, w: np.ndarray) -> Parts:
        right, below = actual & predicted, weight_actual * actual + weight_predicted * predicted
        total = w @ below or 1
        return w * (right - w @ right / total * below) / total, below.sum()

    def formula(y: np.ndarray, chosen: np.ndarray, w: np.ndarray) -> Parts:
        classes = np.unique(y) if every_class else np.union1d(y, chosen.argmax(axis=1))
        only_positive = chosen.shape[1] == 2 and not every_class
        each = [of_class(y == k, chosen[:, k], w) for k in ([1] if only_positive else classes)]
        return _over_classes(each)

    return formula


_FORMULAS: dict[str, Formula] = {
    "rmse": _rmse,
    "rmsle": lambda y, predicted, w: _rmse(np.log1p(y), np.log1p(np.maximum(predicted, 0)), w),
    "mae": _mean_loss(lambda y, predicted: np.abs(y - predicted)),
    "mape": _mape,
    "r2": _r2,
    "roc_auc": _ranking(_roc_area),
    "log_loss": _mean_loss(log_losses),
    "average_precision": _ranking(_precision_area),
    "accuracy": lambda y, chosen, w: (_of_mean(1.0 * chosen[np.arange(len(y)), y], w), len(y)),
    "balanced_accuracy": _of_counts(1, 0, every_class=True),
    "f1": _of_counts(0.5, 0.5),
    "precision": _of_counts(0, 1),
    "recall": _of_counts(1, 0),
}
