import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.inspection import permutation_importance
from sklearn.metrics import accuracy_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline

import workbench


def test_importing_the_package_loads_no_library():
    code = "import sys, workbench; assert not {'numpy', 'pydantic', 'click'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_notebook_runs_a_recipe_and_picks_it_up_again(generated):
    rows = generated(100)[["size", "visits"]].assign(y=lambda rows: (rows.visits > 14).astype(int))
    rows.to_csv("table.csv", index=False)
    settings = {"models.names": ["linear"], "validation.folds": 2}
    model = workbench.run("table.csv", "project", target="y", settings=settings)
    assert model.name == model.leaderboard.model[0] and model.columns == ["size", "visits"]
    assert model.table.shape == rows.shape
    predicted = workbench.load("project").predict(rows)
    assert predicted.prediction.dtype.kind == "i" and (predicted.prediction == rows.y).mean() > 0.9


def test_a_frame_is_predicted_on_its_own_index_as_its_file_is(spend, generated, predict):
    new = generated(30, 1)
    expected = predict(spend, new).prediction.astype(float)
    typed = new.assign(joined=pd.to_datetime(new.joined, dayfirst=True))
    typed = typed.astype({"visits": "Int64", "city": "category"}).rename(columns={"size": " Size"})
    typed.index = ["same"] * len(typed)
    before = typed.copy()
    predicted = workbench.load(spend.project.folder).predict(typed)
    assert predicted.index.equals(typed.index) and typed.equals(before)
    np.testing.assert_allclose(predicted.prediction, expected)


def test_mistakes_are_one_kind_of_error_and_changes_a_warning(spend, copied, generated):
    context = copied(spend)
    context.table.path.write_text("changed")
    with pytest.warns(UserWarning, match="has changed"):
        model = workbench.load(context.project.folder)
    for words, mistake in {
        "`city`": lambda: model.predict(generated(3).drop(columns="city")),
        "more than one": lambda: model.predict(pd.concat([generated(3)] * 2, axis=1)),
        "not list": lambda: model.predict([1]),
        "not a Workbench project": lambda: workbench.load("nowhere"),
        "or a path, not dict": lambda: workbench.run({}, "out"),
        "with `out`": lambda: workbench.run(generated(30), target="spend"),
        "Did you mean `spend`": lambda: workbench.run(generated(30), "out", target="spent"),
    }.items():
        with pytest.raises(workbench.WorkbenchError, match=words):
            mistake()
    assert not Path("out").exists()


QUICK = {"models.names": ["linear"], "validation.folds": 2}


def test_a_frame_is_kept_in_the_project_and_gives_the_model_that_its_file_gives(generated, cli):
    rows = generated(120).drop(columns="churn").assign(mixed=[1, "one", None] * 40)
    rows.to_csv("table.csv", index=False)
    rows.index = rows.index[::-1]
    model = workbench.run(rows, "project", target="spend", settings=QUICK)
    from_file = workbench.run("table.csv", "other", target="spend", settings=QUICK)
    pd.testing.assert_frame_equal(model.predict(rows), from_file.predict(rows))
    workbench.run(rows, "project", target="spend", settings=QUICK)
    assert [path.name for path in Path("project/runs").iterdir()] == ["1"]
    Path("project").rename("moved")
    assert len(workbench.load("moved").table) == 120
    assert cli("run", "moved", "--refit").exit_code == 0


def test_the_estimator_of_a_number_works_with_scikit_learns_tools(spend, generated):
    model, rows = workbench.load(spend.project.folder), generated()
    estimator, X, y = model.estimator, rows.drop(columns=["spend", "churn"]), rows.spend
    assert is_regressor(estimator) and isinstance(estimator.pipeline_, Pipeline)
    np.testing.assert_array_equal(estimator.predict(X), model.predict(X).prediction)
    np.testing.assert_allclose(clone(estimator).fit(X, y).predict(X), estimator.predict(X))
    with pytest.raises(NotFittedError):
        clone(estimator).predict(X)
    assert np.median(cross_val_score(estimator, X, y, cv=3)) > 0.5
    found = permutation_importance(estimator, X, y, n_repeats=2, random_state=0).importances_mean
    assert found[0] == 0 and found[1] > 0.3  # the id, and the size


@pytest.mark.parametrize("labels", [("no", "yes"), ("stays", "leaves"), (1, 0), (False, True)])
def test_the_estimator_of_classes_has_them_sorted_whichever_is_positive(labels, generated):
    rows = generated().drop(columns="spend")
    X, y = rows.drop(columns="churn"), rows.churn.map(dict(zip(["no", "yes"], labels, strict=True)))
    settings = QUICK | {"goal.positive": str(labels[1]), "goal.threshold": 0.3}
    model = workbench.run(X.assign(y=y), "project", target="y", settings=settings)
    estimator, answers = model.estimator, model.predict(X)
    assert is_classifier(estimator) and list(map(str, estimator.classes_)) == sorted(
        map(str, labels)
    )
    np.testing.assert_array_equal(estimator.predict(X), answers.prediction)
    expected = answers[[f"proba_{label}" for label in estimator.classes_]]
    np.testing.assert_array_equal(estimator.predict_proba(X), expected)
    again = clone(estimator).fit(X, y)
    assert list(again.classes_) == sorted(labels)
    np.testing.assert_allclose(again.predict_proba(X), expected)
    assert estimator.score(X, y) == accuracy_score(y, again.predict(X)) > 0.7
    assert cross_val_score(estimator, X, y, cv=3, scoring="roc_auc").min() > 0.8


def test_a_clone_takes_the_recipes_steps_on_the_raw_rows(generated):
    rows = generated().drop(columns="churn")
    steps = [
        {"op": "filter_rows", "where": "visits > 2"},
        {"op": "lag", "columns": "spend"},
        {"op": "filter_rows", "where": "spend < 85", "scope": "training"},
        {"op": "target_encode", "columns": "city"},
    ]
    settings = {"models.names": ["catboost", "lightgbm"], "steps": steps, "goal.time": "joined"}
    settings |= {"models.params": {name: {"iterations": 9} for name in settings["models.names"]}}
    model = workbench.run(
        rows, "project", target="spend", settings=settings | {"models.use": "blend"}
    )
    refitted = clone(model.estimator).fit(rows.drop(columns="spend"), rows.spend)
    np.testing.assert_allclose(refitted.predict(rows), model.predict(rows).prediction)


def test_the_estimator_of_segments(segments, generated):
    model, rows = workbench.load(segments.project.folder), generated(150)
    numbers = model.estimator.predict(rows)
    assert [f"Segment {number + 1}" for number in numbers] == list(model.predict(rows).prediction)
    np.testing.assert_array_equal(clone(model.estimator).fit_predict(rows), numbers)
