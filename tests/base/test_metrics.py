import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sk

from workbench.base.design_effect import Design
from workbench.base.errors import WorkbenchError
from workbench.base.influence import Influence
from workbench.base.metrics import METRICS, best_threshold, measure, metric_for
from workbench.base.splits import Scheme
from workbench.base.task_type import TaskType
from workbench.base.uncertainty import estimate, over_folds, share_interval

SEEDS = st.integers(0, 10_000)


def probabilities(seed, classes, rows=120):
    """Rounded, so that there are ties."""
    rng = np.random.default_rng(seed)
    y = np.r_[np.arange(classes), rng.integers(classes, size=rows - classes)]
    weights = rng.integers(1, 6, size=(rows, classes)) + 2 * np.eye(classes)[y]
    return y, weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("rmse", sk.root_mean_squared_error),
        ("rmsle", sk.root_mean_squared_log_error),
        ("mae", sk.mean_absolute_error),
        ("mape", sk.mean_absolute_percentage_error),
        ("r2", sk.r2_score),
    ],
)
def test_regression_metrics_match_scikit_learn(name, reference):
    y, predicted = np.random.default_rng(0).uniform(1, 9, size=(2, 50))
    assert measure(METRICS[name], y, predicted) == pytest.approx(reference(y, predicted))


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("seed", range(3))
def test_classification_metrics_match_scikit_learn(seed, classes):
    y, proba = probabilities(seed, classes)
    labels, average = proba.argmax(axis=1), "binary" if classes == 2 else "macro"
    ranked = proba[:, 1] if classes == 2 else proba
    expected = {
        "roc_auc": sk.roc_auc_score(y, ranked, multi_class="ovr"),
        "average_precision": sk.average_precision_score(y, ranked),
        "log_loss": sk.log_loss(y, proba),
        "accuracy": sk.accuracy_score(y, labels),
        "balanced_accuracy": sk.balanced_accuracy_score(y, labels),
        "f1": sk.f1_score(y, labels, average=average),
        "precision": sk.precision_score(y, labels, average=average),
        "recall": sk.recall_score(y, labels, average=average),
    }
    assert {name: measure(METRICS[name], y, proba) for name in expected} == pytest.approx(expected)


def test_profit_pays_each_outcome_its_own_worth():
    y, proba = np.array([0, 0, 1, 1]), np.array([[0.9, 0.1], [0.2, 0.8], [0.9, 0.1], [0.2, 0.8]])
    payoff = np.tile([1, 10, 100, 1000], (4, 1))
    assert measure(METRICS["profit"], y, proba, 0.5, payoff) == 1111 / 4


def test_a_metric_that_the_rows_do_not_define_is_nan():
    assert np.isnan(measure(METRICS["roc_auc"], np.zeros(3, int), np.full((3, 2), 0.5)))
    assert np.isnan(measure(METRICS["r2"], np.ones(3), np.zeros(3)))
    assert np.isnan(measure(METRICS["rmsle"], -np.ones(3), np.ones(3)))


@given(SEEDS, st.sampled_from(["f1", "balanced_accuracy", "profit"]))
def test_no_threshold_beats_the_best(seed, name):
    y, proba = probabilities(seed, 2)
    payoff = np.random.default_rng(seed).normal(size=(len(y), 4))
    best = best_threshold(METRICS[name], y, proba, payoff)
    tried = [measure(METRICS[name], y, proba, cut, payoff) for cut in {*proba[:, 1], 1.0}]
    assert measure(METRICS[name], y, proba, best, payoff) == pytest.approx(max(tried))


def test_a_wrong_metric_is_refused_with_a_way_out():
    with pytest.raises(WorkbenchError, match="Did you mean `rmse`"):
        metric_for("rmes", TaskType.REGRESSION)
    with pytest.raises(WorkbenchError, match="is a metric for classification"):
        metric_for("f1", TaskType.REGRESSION)


def test_the_interval_over_folds_is_the_t_interval_widened_for_overlap():
    values, folds = [0.8, 0.82, 0.79, 0.85, 0.81], [(np.arange(80), np.arange(20))] * 5
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    widened = (high - low) / 2 * np.sqrt((1 / 5 + 20 / 80) / (1 / 5))
    assert over_folds(values, folds).margin == pytest.approx(widened)
    assert np.isnan(over_folds([0.8, np.nan], folds).low)


@pytest.mark.parametrize("copies", [1, 20])
def test_the_interval_of_a_mean_is_students_however_often_a_group_repeats_it(copies):
    values = np.random.default_rng(0).normal(size=2000)
    rows = pd.DataFrame({"group": np.arange(2000).repeat(copies)})
    design = Design.of(rows, Scheme(group="group" if copies > 1 else None))
    found = estimate(Influence.of_mean(values.repeat(copies)), design)
    assert found.margin == pytest.approx(1.96 * stats.sem(values), rel=0.1)


@pytest.mark.parametrize(("hits", "rows"), [(0, 7), (9, 10), (30, 30), (450, 500)])
def test_the_interval_of_a_share_is_wilsons(hits, rows):
    found = share_interval(hits, rows)
    expected = stats.binomtest(hits, rows).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=1e-6)
