"""A target that a step derives."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from workbench.base.errors import WorkbenchError

LATE = {"op": "derive", "name": "late", "expression": "delay > 12"}


def test_no_model_sees_what_the_target_is_made_from(make_context, orders):
    frame = orders().assign(delay=lambda rows: rows.delay.mask(rows.index < 10))
    twice = {"op": "derive", "name": "twice", "expression": "delay * 2"}
    problem = make_context(frame, {"goal.target": "late", "steps": [LATE, twice]}).problem
    assert np.array_equal(
        problem.y_all, frame.delay[10:] > 12
    )  # a row with no delay is not on time
    assert {"delay", "twice"} <= set(problem.context.ignored) and "late" not in problem.X
    assert "10 rows with no usable `late`" in " ".join(problem.notes)


def test_it_follows_the_steps_before_it(make_context, orders):
    frame = orders().assign(delay=lambda rows: rows.delay.mask(rows.index < 10, 999))
    known = {"op": "derive", "name": "known", "expression": "where(delay == 999, 0, delay)"}
    steps = [known, LATE | {"expression": "where(known > 12, 'late', 'fine')"}]
    problem = make_context(frame, {"goal.target": "late", "steps": steps}).problem
    assert problem.classes == ["fine", "late"] and not problem.y_all[:10].any()
    assert {"delay", "known"} <= set(problem.context.ignored)


def test_a_column_whose_name_looks_like_a_definition_is_a_column(make_context, orders):
    context = make_context(orders().rename(columns={"delay": "km=1"}), {"goal.target": "km=1"})
    assert not context.recipe.steps and context.problem.task.predicts_number
    with pytest.raises(WorkbenchError, match="Did you mean `delay`"):
        make_context(orders(), {"goal.target": "late = dealy > 12"})


def test_it_reaches_predict_drift_retraining_and_the_script(orders, cli):
    orders().to_csv("old.csv", index=False)
    orders(200, 1).to_csv("newer.csv", index=False)
    orders(20, 2).drop(columns="delay").to_csv("new.csv", index=False)
    how = ["--models", "linear", "--folds", 2, "--budget", 600, "--json"]
    ran = cli("run", "old.csv", "--target", "late = delay > 12", *how, "--out", "p").json
    assert 0.7 < ran["holdout"]["roc_auc"] < 0.97
    assert cli("predict", "p", "new.csv", "--out", "out.csv").exit_code == 0
    assert cli("drift", "p", "newer.csv", "--json").json["labelled"] == 200
    cli("export", "p", "--script", "train.py")
    subprocess.run([sys.executable, "train.py", "old.csv", "new.csv", "again.csv"], check=True)
    assert np.allclose(pd.read_csv("again.csv").proba_1, pd.read_csv("out.csv").proba_1)
    assert cli("retrain", "p", "newer.csv", "--replace").exit_code == 0
