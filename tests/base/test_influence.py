"""Influence functions against scikit-learn's metrics, on generated rows."""

from functools import partial

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

from workbench.base.influence import Influence, influence, unusual_rows
from workbench.base.metrics import METRICS

ROWS = 160
OF_NUMBERS = {
    "rmse": metrics.root_mean_squared_error,
    "rmsle": metrics.root_mean_squared_log_error,
    "mae": metrics.mean_absolute_error,
    "mape": metrics.mean_absolute_percentage_error,
    "r2": metrics.r2_score,
    "poisson": metrics.mean_poisson_deviance,
    "gamma": metrics.mean_gamma_deviance,
    "tweedie": partial(metrics.mean_tweedie_deviance, power=1.5),
    "pinball": metrics.mean_pinball_loss,
}


def of_classes(name, y, proba, sample_weight=None):
    weighted, two = {"sample_weight": sample_weight}, proba.shape[1] == 2
    if name == "log_loss":
        return metrics.log_loss(y, proba, **weighted)
    score = getattr(metrics, f"{name}_score")
    if name in ("roc_auc", "average_precision"):
        classes = [1] if two else range(proba.shape[1])
        return np.mean([score(y == k, proba[:, k], **weighted) for k in classes])
    average = {} if two or "accuracy" in name else {"average": "macro"}
    return score(y, proba.argmax(axis=1), **average, **weighted)


def assert_is_the_derivative(name, score, y, predicted):
    """A row's influence is the rate at which the score moves with its weight."""
    rng, step = np.random.default_rng(0), 1e-5
    for weights in (None, rng.lognormal(3, 1, len(y))):
        found = influence(METRICS[name], y, predicted, weights=weights)
        value = score(y, predicted, sample_weight=weights)
        assert found.value == pytest.approx(value)
        assert found.rows.sum() == pytest.approx(0, abs=1e-12)
        for direction in rng.normal(size=(4, len(y))):
            nudged = (1 if weights is None else weights) * (1 + step * direction)
            slope = (score(y, predicted, sample_weight=nudged) - value) / step
            assert found.rows @ direction == pytest.approx(slope, rel=1e-3, abs=1e-7)


@pytest.mark.parametrize("name", OF_NUMBERS)
def test_influence_on_a_metric_of_numbers(name):
    rng = np.random.default_rng(1)
    y = rng.lognormal(1, 0.5, ROWS)
    assert_is_the_derivative(name, OF_NUMBERS[name], y, y * rng.lognormal(0, 0.3, ROWS))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "name",
    [name for name, metric in METRICS.items() if metric.task.has_classes and name != "profit"],
)
def test_influence_on_a_metric_of_classes_with_tied_probabilities(name, classes):
    rng = np.random.default_rng(2)
    y = rng.integers(classes, size=ROWS)
    logits = (
        np.round(np.eye(classes)[y] + rng.normal(size=(ROWS, classes))) + np.arange(classes) / 9
    )
    assert_is_the_derivative(name, partial(of_classes, name), y, softmax(logits, axis=1))


def test_the_error_of_a_paired_difference_is_the_jackknifes():
    rng = np.random.default_rng(3)
    y = rng.normal(size=ROWS)
    first, second = y + rng.normal(size=(2, ROWS))
    rmse = metrics.root_mean_squared_error
    left_out = [
        rmse(y[kept], first[kept]) - rmse(y[kept], second[kept])
        for kept in ~np.eye(ROWS, dtype=bool)
    ]
    found = influence(METRICS["rmse"], y, first).minus(influence(METRICS["rmse"], y, second))
    jackknife = np.std(left_out) * np.sqrt(ROWS - 1)
    assert np.linalg.norm(found.rows) == pytest.approx(jackknife, rel=0.03)


def test_the_mean_of_equal_parts_has_the_influence_of_the_whole():
    values = np.random.default_rng(4).exponential(size=30)
    found = Influence.mean_of([Influence.of_mean(part) for part in np.split(values, 3)])
    assert found.value == pytest.approx(values.mean())
    assert found.rows == pytest.approx((values - values.mean()) / 30)


def test_a_score_counts_only_the_rows_that_it_rests_on():
    y = np.repeat([0, 1], [93, 7])
    proba = softmax(np.random.default_rng(5).normal(size=(100, 2)), axis=1)
    assert influence(METRICS["recall"], y, proba).count == unusual_rows(y) == 7
    assert influence(METRICS["accuracy"], y, proba).count == unusual_rows(np.arange(100)) == 100
    assert influence(METRICS["roc_auc"], 0 * y, proba).count == 0
