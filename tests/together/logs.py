"""A draw of a log with its source, times, goal and steps, and what must hold of its model."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

import workbench
from tests.orders_log import ASKED, START, orders_log
from tests.together.properties import _require_none, assert_same
from tests.together.stores import save
from tests.together.trial import command, read_answers
from workbench.base.project import Project
from workbench.cli.main import commands
from workbench.deploy.newer_log import frame_to_predict
from workbench.deploy.predictor import Predictor
from workbench.deploy.whatif import load_for_what_if, what_if

TRAINING_DAYS = 440
TIMES = {
    "days": lambda dates: dates,
    "moments": lambda dates: dates + pd.to_timedelta(dates.dt.day * 41, "min"),
    "zoned": lambda dates: (dates + pd.Timedelta("23:30:00")).dt.tz_localize("Europe/Berlin"),
    "months": lambda dates: dates.dt.to_period("M").dt.start_time,
    "numbers": lambda dates: (dates - START).dt.days,
}
CHOICES = {
    "times": list(TIMES),
    "source": ["csv", "parquet", "jsonl", "sqlite", "csv folder"],
    "outcome": ["any", "none", "count", "sum(amount)"],
    "model": ["linear", "lightgbm", "rfm", "last_window"],
    "numbered": [False, True],
    "active": [None, "180"],
    "available": [None, ["channel"]],
    "query": [None, "SELECT *, 2 * amount AS total FROM data WHERE channel <> 'phone'"],
    "step": [None, {"op": "derive", "name": "per visit", "expression": "events / visits"}],
    "related": [False, True],
}


def draw_log(seed):
    rng = np.random.default_rng(seed)
    return {name: options[rng.integers(len(options))] for name, options in CHOICES.items()}


def hold_for_a_log(seed):
    """Raises AssertionError if a way out disagrees, or neither agrees nor refuses."""
    drawn, newer = draw_log(seed), orders_log(seed, customers=90)
    is_old = newer.date < START + pd.Timedelta(days=TRAINING_DAYS)
    emails = list(newer.customer.unique())
    newer = newer.drop(columns="shipped").assign(date=TIMES[drawn["times"]](newer.date))
    if drawn["numbered"]:
        newer["customer"] = 1000 + pd.factorize(newer.customer)[0] * 7
    newer = newer.assign(channel=newer.groupby(["customer", "date"]).channel.transform("first"))
    model = _run(drawn, newer[is_old], newer)
    newer.to_csv("new.csv", index=False)
    command("predict", "project", "new.csv", "--out", "out.csv")
    named = pd.read_csv("out.csv")[["customer", "as_of"]]
    answers = read_answers("out.csv")
    _python_agrees(model, newer, named, answers)
    _folder_agrees(named, answers)
    for path in [Path("project/model/manifest.json"), *Path("folder").rglob("*")]:
        _require_none(emails, path)
    for arguments in (["export", "--script", "a.py"], ["export", "--onnx", "a.onnx"], ["serve"]):
        done = CliRunner().invoke(commands, [arguments[0], "project", *arguments[1:]])
        assert done.exit_code == 2 and "log" in done.stderr, done.stderr
    return ["a log's ways out agreed"]


def _run(drawn, old, newer):
    place = save(old, "train", drawn["source"], None)
    settings = ASKED | {f"goal.{key}": drawn[key] for key in ("outcome", "active", "available")}
    settings |= {"goal.window": "60", "validation.folds": 2}
    settings |= {
        "models.use": drawn["model"],
        "models.names": [drawn["model"]],
    }
    settings |= {"data.table": place.get("table"), "data.shape": drawn["query"]}
    if drawn["query"]:  # which reads it
        settings["goal.available"] = ["channel"]
    settings["steps"] = drawn["step"] and [drawn["step"]]
    if drawn["related"]:
        calls = newer[["customer", "date"]][::5].assign(minutes=newer.amount[::5])
        on = {"name": "calls", "on": {"customer": "customer"}, "time": "date"}
        settings["data.related"] = [save(calls, "calls", "parquet", None) | on]
    model = workbench.run(place["path"], "project", settings=settings)
    assert model.name == drawn["model"] and "failed" not in {*model.leaderboard.status}
    return model


def _python_agrees(model, newer, named, answers):
    """Whatever the order of the events and of their columns."""
    shuffled = newer.sample(frac=1, random_state=0)[newer.columns[::-1]]
    found = model.predict(shuffled, reasons=1).set_index("customer").loc[named.customer]
    assert_same(found[answers.columns], answers, "Python")
    project = Project(Path("project").absolute())
    rows = frame_to_predict(Predictor.open(project, project.read_recipe()), newer, [])
    assert_same(pd.DataFrame({"prediction": model.estimator.predict(rows)}), answers, "estimator")
    loaded = load_for_what_if(project, project.read_recipe(), "", rows)
    shown = what_if(loaded, 3, {}, "visits").before.value
    assert np.isclose(shown, float(answers.get("proba_yes", answers.prediction)[3])), "What if"


def _folder_agrees(named, answers):
    command("export", "project", "--model", "folder")
    program = "import check, predict, runpy; predict.main(['../new.csv', '../folder.csv']); "
    program += "runpy.run_path('check.py', run_name='__main__')"
    done = subprocess.run(
        [sys.executable, "-B", "-c", program], cwd="folder", capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr.decode()
    pd.testing.assert_frame_equal(pd.read_csv("folder.csv")[named.columns], named)
    assert_same(read_answers("folder.csv"), answers, "folder")
