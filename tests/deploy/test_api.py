import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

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
        "give its path": lambda: workbench.run(generated(3), "out"),
    }.items():
        with pytest.raises(workbench.WorkbenchError, match=words):
            mistake()
