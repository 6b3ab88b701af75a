"""Anyone's scikit-learn estimator, passed to `workbench.run`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, PolynomialFeatures
from sklearn.svm import LinearSVC

import workbench
from workbench.base.project import Project
from workbench.models.replay import Replay
from workbench.models.run import load_runs
from workbench.problem.context import Context

QUICK = {"models.names": ["linear"], "models.budget": 600, "validation.folds": 2}


class Middle(RegressorMixin, BaseEstimator):
    def __init__(self, shift=0.0):
        self.shift = shift

    def fit(self, X, y):
        self.line_ = Ridge().fit(PolynomialFeatures().fit_transform(X), y)
        return self

    def predict(self, X):
        return self.line_.predict(PolynomialFeatures().fit_transform(X)) + self.shift


@pytest.fixture(autouse=True)
def no_checks(monkeypatch):
    """They take most of a small run's time, and know nothing of where a model came from."""
    monkeypatch.setattr("workbench.checks.runner.checks", dict)


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"a": rng.normal(size=150), "b": rng.normal(size=150)})
    rows["city"] = rng.choice(["Oslo", "Lima", "Pune"], 150)
    return rows.assign(y=3 * rows.a * rows.b + (rows.city == "Lima") + rng.normal(0, 0.1, 150))


def run(rows, estimators, **settings):
    return workbench.run(rows, "p", target="y", settings=QUICK | settings, estimators=estimators)


def test_a_pipeline_gets_the_named_columns_and_the_same_folds(rows):
    columns = make_column_transformer(
        (PolynomialFeatures(), ["a", "b"]), (OneHotEncoder(), ["city"])
    )
    mine = make_pipeline(columns, LinearRegression())
    model, project = run(rows, {"mine": mine}), Project(Path("p").absolute())
    replay = Replay.open(Context(project.read_recipe(), project), "1")
    X, y = rows.loc[replay.problem.X.index], replay.problem.y
    expected = cross_val_predict(mine, X, y, cv=replay.problem.folds)
    assert replay.out_of_fold("mine") == pytest.approx(expected, abs=0.05)
    assert "mine" in replay.run.entry("blend").weights and not hasattr(mine[-1], "coef_")

    answers = workbench.load("p").predict(rows, reasons=1)
    assert np.corrcoef(answers.prediction, rows.y)[0, 1] > 0.99
    assert answers.reason_1.isin(["a", "b"]).mean() > 0.5
    again = clone(model.estimator).fit(rows.drop(columns="y"), rows.y).predict(rows)
    assert again == pytest.approx(answers.prediction, abs=1e-6)


def test_classifiers_of_any_kind_race_and_load_without_trust(rows):
    rows = rows.assign(y=np.where(rows.y > 0, "up", "down"), a=rows.a.mask(rows.index < 9))
    given = {
        "margins": LinearSVC(),
        "hist": HistGradientBoostingClassifier(max_iter=10, min_samples_leaf=3),
        "searched": GridSearchCV(GradientBoostingClassifier(n_estimators=9), {"max_depth": [3]}),
    }
    for name in given:
        board = run(rows, given, **{"models.use": name}).leaderboard.set_index("model")
        assert (board.status[list(given)] == "done").all()
        loaded = workbench.load("p")
        assert loaded.name == name and loaded.predict(rows, 1).proba_up.between(0, 1).all()
    assert len(load_runs(Project(Path("p")))[0]) == 1


def test_a_foreign_type_loads_only_when_named(rows, monkeypatch):
    expected = run(rows, {"mine": Middle()}).predict(rows).prediction
    name = f"{Middle.__module__}.Middle"
    with pytest.raises(workbench.WorkbenchError, match=f"set WORKBENCH_TRUSTED to {name} "):
        workbench.load("p")
    with pytest.raises(workbench.WorkbenchError, match="estimator `mine` holds"):
        workbench.run("p", settings={"validation.seed": 5})
    assert workbench.load("p", trusted=[Middle]).predict(rows).prediction.equals(expected)
    monkeypatch.setenv("WORKBENCH_TRUSTED", name)
    assert workbench.run("p", refit=True).predict(rows).prediction.equals(expected)


def test_a_class_that_cannot_be_imported_is_named(rows, monkeypatch):
    run(rows, {"mine": Middle()})
    monkeypatch.setenv("WORKBENCH_TRUSTED", f"{Middle.__module__}.Middle")
    monkeypatch.delattr(sys.modules[Middle.__module__], "Middle")
    with pytest.raises(workbench.WorkbenchError, match="`Middle`, which cannot be imported"):
        workbench.load("p")
    with pytest.raises(workbench.WorkbenchError, match="`Middle`, which cannot be imported"):
        workbench.run("p", settings={"validation.seed": 5})


def test_the_project_keeps_them_until_others_are_given(rows):
    forest = RandomForestRegressor(5)
    first = run(rows, {"mine": forest}, **{"models.use": "mine"}).predict(rows).prediction
    assert workbench.run("p", refit=True).predict(rows).prediction.equals(first)
    assert set(workbench.run("p", estimators={}).leaderboard.model) == {"linear", "baseline"}


def test_one_that_fails_or_cannot_weigh_says_so_in_its_row(rows):
    given = {"broken": Ridge(alpha=-1), "near": KNeighborsRegressor()}
    board = run(rows.assign(w=1.0 + rows.index % 3), given, **{"goal.weight": "w"}).leaderboard
    errors = board.set_index("model").error
    assert "'alpha'" in errors["broken"] and "cannot weight" in errors["near"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"mine": Ridge}, r"Give an instance: Ridge\(\)"),
        ({"mine": KMeans()}, "not a scikit-learn classifier or regressor"),
        ({"mine": print}, "not a scikit-learn classifier or regressor"),
        ({"mine": LogisticRegression()}, "is for classification, and `y` calls for regression"),
        ({"../mine": Ridge()}, "cannot name a model"),
        ({"linear_2": Ridge()}, "Try `my_linear_2`"),
        ({"blend": Ridge()}, "is taken"),
        ({"mine": Ridge(), "Mine": Ridge()}, "is taken"),
        ({"mine": make_pipeline(FunctionTransformer(lambda X: X), Ridge())}, "with `def`"),
        ({"mine": make_pipeline(Ridge(), memory="cache")}, "has a `memory`"),
        ({"mine": GridSearchCV(make_pipeline(Ridge()), {"memory": ["cache"]})}, "has a `memory`"),
        ([Ridge()], "names each one"),
    ],
)
def test_what_cannot_race_is_refused_before_anything_is_written(rows, given, message, tmp_path):
    with pytest.raises(workbench.WorkbenchError, match=message):
        run(rows, given)
    assert not (tmp_path / "p").exists()


def test_a_notebook_shows_names_as_text(rows):
    page = run(rows.rename(columns={"a": "<script>"}), None)._repr_html_()
    assert "&lt;script&gt;" in page and "<script>" not in page and "<td>linear</td>" in page
