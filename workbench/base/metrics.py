"""The catalog of metrics.

Predictions are numbers for regression, and for classification a column of probabilities for each
class. Of two classes, the positive one is class 1. The formulas are plain NumPy because intervals
and blends call them thousands of times. Each takes a weight for every row, or None.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from workbench.base.errors import WorkbenchError, listed, nearest
from workbench.base.task_type import TaskType

Weights = np.ndarray | None
Formula = Callable[[np.ndarray, np.ndarray, Weights], float]
RowLoss = Callable[[np.ndarray, np.ndarray], np.ndarray]
SMALLEST_PROBABILITY = 1e-15
SMALLEST_AMOUNT = 1e-12  # a deviance is infinite at a prediction of zero
DEFAULT_POWER, DEFAULT_QUANTILE = 1.5, 0.5
CLEAR_ERRORS = 3.0  # standard errors; two are too few for the best of many thresholds


@dataclass(frozen=True)
class Metric:
    """For a metric that judges `decisions`, `formula` gets all the weight on the chosen class.

    A deviance has the `power` of its Tweedie distribution, and the pinball loss a `quantile`.
    """

    name: str
    label: str
    task: TaskType
    greater_is_better: bool
    line: str
    formula: Formula | None = None
    decisions: bool = False
    bounds: tuple[float, float] = (0.0, 1.0)
    power: float | None = None
    quantile: float | None = None

    @property
    def row_loss(self) -> RowLoss | None:
        """For a loss that models must be told to optimise: its value for each row."""
        if self.power is not None:
            return partial(deviances, power=self.power)
        return None if self.quantile is None else partial(pinball_losses, quantile=self.quantile)

    @property
    def sign(self) -> int:
        """Multiply a score by this, and larger is better."""
        return 1 if self.greater_is_better else -1


def mean(values: np.ndarray, weights: Weights = None) -> float:
    return float(np.mean(values) if weights is None else values @ weights / weights.sum())


def quantile_of(values: np.ndarray, share: float, weights: Weights = None) -> float:
    method = "linear" if weights is None else "inverted_cdf"
    return float(np.quantile(values, share, weights=weights, method=method))  # type: ignore[call-overload]


def as_rows(weights: Weights) -> Weights:
    """Scaled so that they add up to the number of rows."""
    return None if weights is None else weights / weights.mean()


def some(weights: Weights, rows: np.ndarray | slice) -> Weights:
    return None if weights is None else weights[rows]


def rmse(y: np.ndarray, predicted: np.ndarray, weights: Weights = None) -> float:
    return float(np.sqrt(mean((y - predicted) ** 2, weights)))


def rmsle(y: np.ndarray, predicted: np.ndarray, weights: Weights = None) -> float:
    if y.min() < 0:
        return np.nan
    return rmse(np.log1p(y), np.log1p(np.maximum(predicted, 0)), weights)


def mae(y: np.ndarray, predicted: np.ndarray, weights: Weights = None) -> float:
    return mean(np.abs(y - predicted), weights)


def mape(y: np.ndarray, predicted: np.ndarray, weights: Weights = None) -> float:
    """Over the rows whose target is not zero, where a percentage exists."""
    rows = y != 0
    return (
        mean(np.abs(1 - predicted[rows] / y[rows]), some(weights, rows)) if rows.any() else np.nan
    )


def r2(y: np.ndarray, predicted: np.ndarray, weights: Weights = None) -> float:
    spread = mean((y - mean(y, weights)) ** 2, weights)
    return 1 - mean((y - predicted) ** 2, weights) / spread if np.ptp(y) and spread else np.nan


def deviances(y: np.ndarray, predicted: np.ndarray, power: float) -> np.ndarray:
    """Poisson's at the power 1, the gamma's at 2, and Tweedie's between; NaN outside its range."""
    if y.min() < 0 or (power == 2 and y.min() == 0):
        return np.full(len(y), np.nan)
    predicted = np.maximum(predicted, SMALLEST_AMOUNT)
    if power == 1:
        return 2 * (y * np.log(np.where(y > 0, y / predicted, 1)) - y + predicted)
    if power == 2:
        return 2 * (np.log(predicted / y) + y / predicted - 1)
    one, two = 1 - power, 2 - power
    return 2 * (y**two / (one * two) - y * predicted**one / one + predicted**two / two)


def pinball_losses(y: np.ndarray, predicted: np.ndarray, quantile: float) -> np.ndarray:
    return np.maximum(quantile * (y - predicted), (1 - quantile) * (predicted - y))


def log_losses(y: np.ndarray, proba: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(proba[np.arange(len(y)), y], SMALLEST_PROBABILITY))


def log_loss(y: np.ndarray, proba: np.ndarray, weights: Weights = None) -> float:
    return mean(log_losses(y, proba), weights)


def ranked_counts(
    hit: np.ndarray, probability: np.ndarray, weights: Weights = None
) -> tuple[np.ndarray, ...]:
    """Each distinct probability, highest first, with the hits and misses at or above it."""
    order = np.argsort(-probability)
    last = np.r_[np.flatnonzero(np.diff(probability[order])), len(order) - 1]
    each = 1 if weights is None else weights[order]
    hits, misses = (np.cumsum(side * each)[last] for side in (hit[order], 1 - hit[order]))
    return probability[order][last], hits, misses


def _over_classes(one: Formula, y: np.ndarray, proba: np.ndarray, weights: Weights) -> float:
    """For the positive class; with more classes, the mean of each against the rest."""
    present = np.unique(y)
    if len(present) < 2:
        return np.nan
    classes = present if proba.shape[1] > 2 else [1]
    return float(np.mean([one(y == k, proba[:, k], weights) for k in classes]))


def roc_area(hit: np.ndarray, values: np.ndarray, weights: Weights = None) -> float:
    """How often a hit has a higher value than a miss. There must be some of each."""
    _, hits, misses = ranked_counts(hit, values, weights)
    return float(np.trapezoid(np.r_[0, hits / hits[-1]], np.r_[0, misses / misses[-1]]))


def roc_auc(y: np.ndarray, proba: np.ndarray, weights: Weights = None) -> float:
    return _over_classes(roc_area, y, proba, weights)


def average_precision(y: np.ndarray, proba: np.ndarray, weights: Weights = None) -> float:
    def area(hit: np.ndarray, probability: np.ndarray, weights: Weights) -> float:
        _, hits, misses = ranked_counts(hit, probability, weights)
        return float(np.sum(np.diff(hits, prepend=0) * hits / (hits + misses)) / hits[-1])

    return _over_classes(area, y, proba, weights)


def confusion(
    y: np.ndarray, labels: np.ndarray, classes: int, weights: Weights = None
) -> np.ndarray:
    """Counts with a row for each actual class and a column for each predicted one."""
    return np.bincount(y * classes + labels, weights, classes**2).reshape(classes, classes)


def _of_counts(weight_actual: float, weight_predicted: float, every_class: bool = False) -> Formula:
    """Right answers over a mix of actual and predicted counts: recall, precision or F1."""

    def formula(y: np.ndarray, chosen: np.ndarray, weights: Weights) -> float:
        matrix = confusion(y, chosen.argmax(axis=1), chosen.shape[1], weights)
        actual, predicted = matrix.sum(axis=1), matrix.sum(axis=0)
        below = weight_actual * actual + weight_predicted * predicted
        each = np.divide(np.diag(matrix), below, out=np.zeros(len(matrix)), where=below > 0)
        if every_class:
            return float(each[actual > 0].mean())
        return float(each[1] if len(matrix) == 2 else each[actual + predicted > 0].mean())

    return formula


def accuracy(y: np.ndarray, chosen: np.ndarray, weights: Weights = None) -> float:
    return mean(y == chosen.argmax(axis=1), weights)


_POSITIVE = (0.0, np.inf)
# fmt: off
METRICS = {metric.name: metric for metric in (
    Metric("rmse", "RMSE", TaskType.REGRESSION, False,
           "Typical error in the target's units; large misses count extra.", rmse,
           bounds=_POSITIVE),
    Metric("rmsle", "RMSLE", TaskType.REGRESSION, False,
           "Typical error on a log scale: 0.1 is about 10% off.", rmsle, bounds=_POSITIVE),
    Metric("mae", "MAE", TaskType.REGRESSION, False,
           "Average error in the target's units; calm about outliers.", mae, bounds=_POSITIVE),
    Metric("mape", "MAPE", TaskType.REGRESSION, False,
           "Average error as a share of the target; unreliable near zero.", mape, bounds=_POSITIVE),
    Metric("r2", "R²", TaskType.REGRESSION, True,
           "Share of the variation explained: 1 is perfect, 0 is the mean.", r2,
           bounds=(-np.inf, 1)),
    Metric("poisson", "Poisson dev.", TaskType.REGRESSION, False,
           "The deviance for counts, such as claims; predictions add up to the total.",
           bounds=_POSITIVE, power=1),
    Metric("gamma", "gamma dev.", TaskType.REGRESSION, False,
           "The deviance for amounts above zero, whose errors grow with their size.",
           bounds=_POSITIVE, power=2),
    Metric("tweedie", "Tweedie dev.", TaskType.REGRESSION, False,
           "The deviance for amounts that are often zero, such as the cost of claims.",
           bounds=_POSITIVE, power=DEFAULT_POWER),
    Metric("pinball", "pinball loss", TaskType.REGRESSION, False,
           "For a quantile, such as the amount that nine rows in ten stay below.",
           bounds=_POSITIVE, quantile=DEFAULT_QUANTILE),
    Metric("roc_auc", "AUC", TaskType.CLASSIFICATION, True,
           "How often a positive row outranks a negative one; 0.5 is a coin.", roc_auc),
    Metric("log_loss", "log loss", TaskType.CLASSIFICATION, False,
           "How good the probabilities are; punishes confident mistakes.", log_loss,
           bounds=_POSITIVE),
    Metric("average_precision", "avg precision", TaskType.CLASSIFICATION, True,
           "Precision over all thresholds; suits a rare positive class.", average_precision),
    Metric("accuracy", "accuracy", TaskType.CLASSIFICATION, True,
           "Share of rows labelled right; flatters when one class dominates.", accuracy, True),
    Metric("balanced_accuracy", "bal. accuracy", TaskType.CLASSIFICATION, True,
           "Accuracy with every class counted equally.", _of_counts(1, 0, every_class=True), True),
    Metric("f1", "F1", TaskType.CLASSIFICATION, True,
           "One number that balances precision and recall.", _of_counts(0.5, 0.5), True),
    Metric("precision", "precision", TaskType.CLASSIFICATION, True,
           "Of the rows predicted positive, the share that are.", _of_counts(0, 1), True),
    Metric("recall", "recall", TaskType.CLASSIFICATION, True,
           "Of the positive rows, the share that are found.", _of_counts(1, 0), True),
    Metric("profit", "profit", TaskType.CLASSIFICATION, True,
           "Money per row, from the payoff of each outcome.", None, True, (-np.inf, np.inf)),
    Metric("rmsse", "RMSSE", TaskType.FORECASTING, False,
           "RMSE over that of repeating last season; every series counts alike. Suits the mean.",
           bounds=_POSITIVE),
    Metric("mase", "MASE", TaskType.FORECASTING, False,
           "Average error over that of repeating last season; every series counts alike.",
           bounds=_POSITIVE),
    Metric("r_score", "R-score", TaskType.UPLIFT, True,
           "The share of the R-loss removed, against the same effect for everyone. Often tiny.",
           bounds=(-np.inf, 1)),
    Metric("silhouette", "silhouette", TaskType.CLUSTERING, True,
           "How far apart the segments are: near 1 distinct, near 0 blurred.", bounds=(-1, 1)),
)}
# fmt: on


def metrics_of(task: TaskType) -> list[Metric]:
    own = [each for each in METRICS.values() if each.task == task]
    return own + [METRICS[name] for name in ("mae", "rmse", "mape") if task.looks_ahead]


def metric_for(
    name: str, task: TaskType, power: float | None = None, quantile: float | None = None
) -> Metric:
    """`power` is for `tweedie` and `quantile` for `pinball`, and no other metric takes them."""
    suited = [each.name for each in metrics_of(task)]
    if name not in METRICS:
        raise WorkbenchError(f"There is no metric `{name}`. {nearest(name, suited)}")
    if name not in suited:
        raise WorkbenchError(
            f"`{name}` is a metric for {METRICS[name].task}. "
            f"For {task}, choose from {listed(suited, most=12)}."
        )
    for key, value, owner in (("power", power, "tweedie"), ("quantile", quantile, "pinball")):
        if value is not None and name != owner:
            raise WorkbenchError(f"`goal.{key}` is for the metric `{owner}`, and not for `{name}`.")
    metric = METRICS[name]
    if power or quantile:
        return replace(metric, power=power, quantile=quantile)
    return metric


def reported_metrics(own: Metric) -> list[Metric]:
    """It, and the others of its task but those losses that the model was not told to optimise."""
    others = (each for each in METRICS.values() if each.task == own.task and not each.row_loss)
    return [own, *(each for each in others if each.name != own.name)]


def decide(proba: np.ndarray, threshold: float | None = None) -> np.ndarray:
    """Class codes: positive from `threshold` up, or without one the likeliest class."""
    if threshold is None or proba.shape[1] != 2:
        return proba.argmax(axis=1)
    return (proba[:, 1] >= threshold).astype(int)


def earnings(y: np.ndarray, labels: np.ndarray, payoff: np.ndarray) -> np.ndarray:
    """Each row's money. `payoff` has a row for each row, and the columns tn, fp, fn, tp."""
    return payoff[np.arange(len(y)), 2 * y + labels]


def measure(
    metric: Metric,
    y: np.ndarray,
    predicted: np.ndarray,
    threshold: float | None = None,
    payoff: np.ndarray | None = None,
    weights: Weights = None,
) -> float:
    """The score, in its natural sign; NaN where these rows do not define it."""
    if len(y) == 0:
        return np.nan
    if loss := metric.row_loss:
        return mean(loss(y, predicted), weights)
    if metric.decisions:
        labels = decide(predicted, threshold)
        if metric.formula is None:
            return np.nan if payoff is None else mean(earnings(y, labels, payoff), weights)
        predicted = np.eye(predicted.shape[1], dtype=bool)[labels]
    return np.nan if metric.formula is None else metric.formula(y, predicted, weights)


def break_even_threshold(
    y: np.ndarray, proba: np.ndarray, payoff: np.ndarray, weights: Weights
) -> float | None:
    """The probability at which acting pays on average, unless another clearly earns more.

    It is for a sample of a table with a rare class. So few of the other rows lie near the
    threshold that the best one on them is mostly luck.
    """
    if (best := best_threshold(METRICS["profit"], y, proba, payoff, weights)) is None:
        return None
    acting = earnings(y, np.ones_like(y), payoff) - earnings(y, np.zeros_like(y), payoff)
    gain = mean(acting[y == 1], some(weights, y == 1))
    cost = -mean(acting[y == 0], some(weights, y == 0))
    if gain <= 0 or cost <= 0:
        return best
    even = float(f"{cost / (cost + gain):.12g}")  # without the rounding error of the means
    extra = acting * (decide(proba, best) - decide(proba, even))
    if weights is not None:
        extra = extra * weights
    return best if extra.sum() > CLEAR_ERRORS * np.sqrt(extra @ extra) else even


def best_threshold(
    metric: Metric,
    y: np.ndarray,
    proba: np.ndarray,
    payoff: np.ndarray | None = None,
    weights: Weights = None,
) -> float | None:
    """The threshold that does best on these rows, or None if the metric does not pick one.

    Precision or recall alone would pick an extreme, and accuracy is best served by 0.5.
    """
    if proba.ndim != 2 or proba.shape[1] != 2 or len(np.unique(y)) < 2:
        return None
    probabilities, hits, misses = ranked_counts(y == 1, proba[:, 1], weights)
    if metric.name == "f1":
        gain = hits / (hits + misses + hits[-1])
    elif metric.name == "balanced_accuracy":
        gain = hits / hits[-1] - misses / misses[-1]
    elif metric.name == "profit" and payoff is not None:
        acting = earnings(y, np.ones_like(y), payoff) - earnings(y, np.zeros_like(y), payoff)
        gain = ranked_counts(acting, proba[:, 1], weights)[1]
        if gain.max() <= 0:
            return 1.0
    else:
        return None
    best = int(gain.argmax())
    # Halfway to the next probability down, so that rounding cannot move a row across the line.
    return float((probabilities[best] + np.r_[probabilities, 0][best + 1]) / 2)
