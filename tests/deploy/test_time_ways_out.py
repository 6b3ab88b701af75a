"""Every way out of a model reads a time as training did."""

import json
import runpy
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import workbench
from workbench.base.project import Project
from workbench.deploy.card import card_path
from workbench.deploy.endpoint import build_app
from workbench.deploy.predictor import Predictor

QUICK = {"models.names": ["linear"], "validation.folds": 2}


def every_answer(cli, new):
    new.to_csv("new.csv", index=False)
    project, model = Project(Path("p").absolute()), workbench.load("p")
    for arguments in (
        ("predict", "p", "new.csv", "--out", "command.csv"),
        ("export", "p", "--model", "folder", "--script", "model.py"),
    ):
        done = cli(*arguments)
        assert done.exit_code == 0 and "may not match" not in done.stderr, done.stderr
    subprocess.run([sys.executable, "folder/predict.py", "new.csv", "folder.csv"], check=True)
    with patch.object(sys, "argv", ["model.py", "t.csv", "new.csv", "script.csv"]):
        runpy.run_path("model.py", run_name="__main__")
    with TestClient(build_app(Predictor.open(project, project.read_recipe()))) as client:
        served = client.post("/predict", json={"rows": new.to_dict("records")}).json()
    frames = [pd.read_csv(f"{name}.csv") for name in ("command", "folder", "script")]
    frames += [model.predict(new), pd.DataFrame(served["predictions"])]
    return np.array([*(frame.prediction for frame in frames), model.estimator.predict(new)])


def by_the_hour():
    times = pd.date_range("2024-01-01", periods=400, freq="19h", tz="Europe/Berlin")
    pd.DataFrame({"at": times, "y": 10.0 * times.hour}).to_csv("t.csv", index=False)
    steps = [{"op": "date_parts", "parts": ["hour"]}]
    workbench.run("t.csv", "p", settings=QUICK | {"goal.target": "y", "steps": steps})


TEN = ["2024-07-01 10:00:00", "2024-07-01T10:00:00+02:00", "2024-01-05T09:00:00Z"]


def test_ten_o_clock_is_one_time_with_any_offset_or_none(cli):
    by_the_hour()
    np.testing.assert_allclose(every_answer(cli, pd.DataFrame({"at": TEN})), 100, atol=1)


def test_a_card_from_before_zones_were_kept_reads_in_utc():
    by_the_hour()
    path = card_path(Project(Path("p")))
    card = json.loads(path.read_text())
    del card["formats"]["at"]["zone"]
    path.write_text(json.dumps(card))
    answers = workbench.load("p").predict(pd.DataFrame({"at": TEN}))
    np.testing.assert_allclose(answers.prediction, [100, 80, 90], atol=1)


@pytest.mark.parametrize("looks_back", [False, True])
def test_a_time_in_two_columns_orders_folds_and_lags_everywhere(cli, looks_back):
    months, rng = pd.date_range("2005-01-01", periods=200, freq="MS"), np.random.default_rng(0)
    x = pd.Series(rng.normal(size=200).round(3))
    frame = pd.DataFrame({"year": months.year, "month": months.month_name(), "x": x})
    frame = frame.assign(y=10 * x.shift(int(looks_back)).fillna(0)).sample(frac=1, random_state=0)
    frame.to_csv("t.csv", index=False)
    steps = [{"op": "lag", "columns": ["x"]}] if looks_back else []
    goal = {"goal.target": "y", "goal.time": "year,month", "steps": steps}
    workbench.run("t.csv", "p", settings=QUICK | goal)
    new = frame[frame.year > 2019]
    known = (new.index > new.index.min()) | (not looks_back)
    answers = every_answer(cli, new.drop(columns="y"))
    np.testing.assert_allclose(answers, np.tile(answers[0], (6, 1)), atol=1e-4)
    np.testing.assert_allclose(answers[0][known], new.y[known], atol=1)
    for arguments in (
        ("drift", "p", "t.csv"),
        ("check", "p"),
        ("export", "p", "--report", "r.html"),
    ):
        assert cli(*arguments).exit_code == 0


def test_a_streamed_table_has_its_joined_time(cli):
    days = pd.date_range("2020-01-01", periods=600)
    frame = pd.DataFrame({"Year": days.year, "Month": days.month, "x": np.arange(600) % 7})
    frame.assign(y=1.5 * frame.x).to_csv("t.csv", index=False)
    flags = [
        "--time",
        "year,month",
        "--sample",
        300,
        "--models",
        "linear",
        "--folds",
        2,
        "--out",
        "p",
    ]
    done = cli("run", "t.csv", "--target", "y", *flags, "--json")
    assert done.exit_code == 0 and done.json["holdout"]["rmse"] < 0.1


@pytest.mark.parametrize("command", ["run", "check", "rank"])
def test_every_command_says_which_date_order_it_took(cli, command):
    months = pd.date_range("2015-01-01", periods=60, freq="MS").strftime("%d/%m/%Y")
    pd.DataFrame({"month": months, "y": np.arange(60) / 7}).to_csv("t.csv", index=False)
    quick = ["--models", "linear", "--folds", 2, "--out", "p"] if command == "run" else []
    assert "Took day first" in cli(command, "t.csv", "--target", "y", *quick).output
