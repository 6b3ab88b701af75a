"""Predictions from plain scikit-learn models, evaluated with no project, race or recipe."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score

from workbench.base.errors import WorkbenchError
from workbench.base.metrics import metric_for
from workbench.base.recipe import Payoff
from workbench.base.splits import Scheme
from workbench.base.task_type import TaskType
from workbench.evaluate.classification import confusion_matrix, curves
from workbench.evaluate.regression import fit
from workbench.evaluate.scored_rows import ScoredRows, baseline_predictions
from workbench.evaluate.scores import scorecard
from workbench.evaluate.side_by_side import compare
from workbench.evaluate.slices import weakest
from workbench.evaluate.threshold_sweep import sweep
from workbench.evaluate.thresholds import with_threshold
from workbench.evaluate.worst_rows import worst_rows

ROWS, INPUTS = 600, ["a", "b"]


@pytest.fixture(scope="module")
def table():
    """y = 30 + 3a − 2b, with noise that is five times as wide in the east."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(ROWS, 2)), columns=INPUTS)
    X["region"] = pd.Categorical(rng.choice(["north", "south", "east"], ROWS))
    noise = np.where(X.region == "east", 2.5, 0.5) * rng.normal(size=ROWS)
    return X, 30 + 3 * X.a - 2 * X.b + noise


def scored_rows(X, actual, predicted, classes=(), metric=None, folds=()):
    task = TaskType.CLASSIFICATION if len(classes) else TaskType.REGRESSION
    y = pd.Index(classes).get_indexer(actual) if len(classes) else np.asarray(actual)
    return ScoredRows(
        X=X,
        y=y,
        predicted=np.asarray(predicted),
        classes=[str(label) for label in classes],
        metric=metric_for(metric or task.default_metric(len(classes)), task),
        scheme=Scheme(),
        inputs=list(X),
        X_train=X,
        y_train=y,
        folds=list(folds),
    )


def second_half(model, X, y):
    """The second half of the rows, scored by a model that learnt from the first."""
    half = ROWS // 2
    model.fit(X[INPUTS][:half], y[:half])
    classes = getattr(model, "classes_", ())
    predicted = (model.predict_proba if len(classes) else model.predict)(X[INPUTS][half:])
    return scored_rows(X[half:], y[half:], predicted, classes), np.asarray(y[half:]), predicted


def test_a_regression_is_scored_as_scikit_learn_scores_it(table):
    scored, y, predicted = second_half(LinearRegression(), *table)
    found = scorecard(scored)
    assert {name: each.value for name, each in found.scores.items()} == pytest.approx(
        {
            "rmse": sk.root_mean_squared_error(y, predicted),
            "rmsle": sk.root_mean_squared_log_error(y, predicted),
            "mae": sk.mean_absolute_error(y, predicted),
            "mape": sk.mean_absolute_percentage_error(y, predicted),
            "r2": sk.r2_score(y, predicted),
        }
    )
    assert all(each.low < each.value < each.high for each in found.scores.values())
    assert found.baseline["rmse"] == pytest.approx(y.std())


def test_errors_are_traced_to_their_rows_and_slices(table):
    scored, y, predicted = second_half(LinearRegression(), *table)
    errors, worst = fit(scored), worst_rows(scored).misses[0]
    assert errors.bias.value == pytest.approx((y - predicted).mean())
    assert errors.coverage.value == pytest.approx(0.9, abs=0.05)
    assert errors.outside == 0  # the training rows are unknown
    assert abs(worst.error) == pytest.approx(sk.max_error(y, predicted))
    assert worst.row == ROWS // 2 + np.abs(y - predicted).argmax() + 1
    east, weak = scored.X.region == "east", weakest(scored).slices[0]
    assert (weak.rule, weak.sure) == ("region = east", True)
    assert weak.score == pytest.approx(sk.root_mean_squared_error(y[east], predicted[east]))


@pytest.mark.parametrize("cuts", [[31], [28, 32]])
def test_a_classifier_is_scored_as_scikit_learn_scores_it(table, cuts):
    labels = np.array(["low", "mid", "top"])[np.searchsorted(cuts, table[1])]
    scored, y, proba = second_half(LogisticRegression(), table[0], labels)
    called, found = np.take(scored.classes, proba.argmax(axis=1)), scorecard(scored)
    auc = sk.roc_auc_score(y, proba if len(cuts) > 1 else proba[:, 1], multi_class="ovr")
    assert found.scores["roc_auc"].value == pytest.approx(auc)
    assert np.mean([each.auc for each in curves(scored).classes]) == pytest.approx(auc)
    assert found.scores["log_loss"].value == pytest.approx(sk.log_loss(y, proba))
    assert found.scores["accuracy"].value == pytest.approx(sk.accuracy_score(y, called))
    assert confusion_matrix(scored).counts == sk.confusion_matrix(y, called).tolist()
    prior = DummyClassifier().fit(proba, y).predict_proba(proba)
    assert found.baseline["log_loss"] == pytest.approx(sk.log_loss(y, prior))


def test_a_threshold_and_a_payoff_apply_to_the_probabilities(table):
    rows, y, proba = second_half(LogisticRegression(), table[0], table[1] > 31)
    plain = scored_rows(rows.X, y, proba, [False, True])
    scored = with_threshold(plain, 0.3, Payoff(tp=80, fp=-20))
    counts = sk.confusion_matrix(y, proba[:, 1] >= 0.3)
    profit = 80 * counts[1, 1] - 20 * counts[0, 1]
    assert confusion_matrix(scored).counts == counts.tolist()
    assert sweep(scored).at(0.3).profit == profit
    assert scorecard(scored).scores["profit"].value == pytest.approx(profit / len(y))
    assert with_threshold(plain, payoff=Payoff(tp=80, fp=-20)).threshold == sweep(scored).best


def test_folds_give_the_scores_of_cross_validation(table):
    X, y, folds = table[0][INPUTS], table[1], list(KFold(4).split(table[0]))
    models = LinearRegression(), DummyRegressor(strategy="median")
    first, second = (
        scored_rows(X, y, cross_val_predict(model, X, y, cv=folds), metric="mae", folds=folds)
        for model in models
    )
    ours, naive = (
        -cross_val_score(model, X, y, cv=folds, scoring="neg_mean_absolute_error").mean()
        for model in models
    )
    found, both = scorecard(first), compare(first, second, "linear", "median")
    assert (found.scores["mae"].value, found.baseline["mae"]) == pytest.approx((ours, naive))
    assert (both.contrasts[0].lead.value, both.folds_won) == (pytest.approx(naive - ours), 4)
    assert fit(first).outside > 0
    with pytest.raises(WorkbenchError, match="same rows"):
        compare(first, scored_rows(X, -y, y), "linear", "other")


def test_the_baseline_rules_out_no_class():
    scored = scored_rows(pd.DataFrame(index=range(4)), list("aaab"), np.eye(4, 3), list("abc"))
    assert baseline_predictions(scored)[0] == pytest.approx(np.array([3.01, 1.01, 0.5]) / 4.52)
