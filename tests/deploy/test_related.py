"""Related tables, from the recipe to every way of predicting."""

import runpy
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from sklearn.base import clone

import workbench
from sample_data.generate import gym
from tests.conftest import QUICK
from workbench.base.errors import WorkbenchError
from workbench.base.project import Project
from workbench.base.recipe import parse_recipe, read_recipe
from workbench.checks.context import CheckContext
from workbench.checks.related_time import related_time
from workbench.deploy.endpoint import build_app
from workbench.deploy.predictor import Predictor
from workbench.models.fitting import FoldData
from workbench.problem.context import Context
from workbench.sources.read import read_table
from workbench.sources.summaries import proposal

TABLES = gym(50)
PEOPLE = pd.DataFrame({"ID": range(1, 49), "town": ["Oslo", "Bergen"] * 24, "born": "1990-05-01"})
VISITS = {"name": "visits", "path": "visits.csv", "on": {"member_id": "member_id"}, "time": "day"}
JOINED = {"name": "people", "path": "people.csv", "on": {"member_id": "ID"}}
GOAL = {"target": "stays_away", "time": "month"}


def write(folder, **changed):
    for name, frame in (TABLES | {"people": PEOPLE} | changed).items():
        frame.to_csv(folder / f"{name}.csv", index=False)


def context_with(*related, goal=GOAL, **changed):
    write(Path(), **changed)
    data = {"path": "members.csv", "related": related}
    return Context(parse_recipe({"format": 2, "data": data, "goal": goal}))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    write(folder := tmp_path_factory.mktemp("related"))
    data = {"path": "members.csv", "related": [VISITS, JOINED]}
    steps = [{"op": "derive", "name": "north", "expression": "`people: town` == 'Oslo'"}]
    recipe = parse_recipe({"format": 2, "data": data, "goal": GOAL, "steps": steps}).edit(QUICK)
    (folder / "recipe.toml").write_text(recipe.toml())
    assert read_recipe(folder / "recipe.toml") == recipe
    workbench.run(folder / "recipe.toml", folder / "p")
    TABLES["members"].tail(100).drop(columns="stays_away").to_csv(folder / "new.csv", index=False)
    return folder


@pytest.fixture
def moved(trained, tmp_path, cli):
    """A copy of it all in the working folder, and what `predict` gives there."""
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    assert cli("predict", "p", "new.csv", "--out", "out.csv").exit_code == 0
    return pd.read_csv("out.csv")


def test_one_row_is_joined_and_many_are_summarised_with_no_row_lost_or_added():
    table = context_with(VISITS, JOINED).table
    pd.testing.assert_frame_equal(table.as_read.frame, read_table(Path("members.csv")).frame)
    visits, people = table.links
    assert visits.is_many and not people.is_many and people.matched == pytest.approx(48 / 50)
    row, events = table.frame.iloc[-1], TABLES["visits"]
    window = min(each.window for each in visits.query.summaries if each.window) // 86_400
    seen = events[(events.member_id == row.member_id) & (events.day < row.month)]
    recent = seen[seen.day >= row.month - pd.Timedelta(days=window)]
    assert row[f"visits: count, last {window:.0f} days"] == len(recent)
    assert row["visits: mean minutes"] == pytest.approx(seen.minutes.mean())
    assert table.frame["people: town"][0] == "Oslo" and pd.isna(row["people: town"])


@pytest.mark.parametrize("spelt", ["{:03}", "{}.0"])
def test_a_key_matches_however_its_number_is_written(spelt):
    people = PEOPLE.assign(ID=[*map(spelt.format, PEOPLE.ID[:-1]), "none"])
    assert context_with(JOINED, people=people).table.links[0].matched == pytest.approx(47 / 50)


def test_the_key_and_the_time_are_proposed():
    main = context_with().table
    visits, people = (read_table(Path(f"{name}.csv")) for name in ("visits", "people"))
    assert proposal(main, "month", "stays_away", visits) == {"on": VISITS["on"], "time": "day"}
    assert proposal(main, "month", "stays_away", people) == {"on": JOINED["on"], "time": None}


@pytest.mark.parametrize(
    ("related", "goal", "message"),
    [
        (VISITS | {"time": "dya"}, GOAL, "`dya`.*`day`"),
        (VISITS | {"time": "minutes"}, GOAL, "must both hold dates, or both numbers"),
        (VISITS | {"delay": "soon"}, GOAL, "The delay of `visits` is `soon`"),
        (VISITS | {"delay": -1}, GOAL, "The delay of `visits` is `-1"),
        (VISITS | {"on": {"plan": "activity"}}, GOAL, "No row has a match in `visits`"),
        (VISITS | {"path": "gone.csv"}, GOAL, "`visits` is no longer at gone.csv"),
        (VISITS, {"target": "stays_away"}, "Set the time column"),
        (JOINED, {"target": "people: town"}, "must come from the main one"),
    ],
)
def test_a_mistake_is_one_message_with_its_cause(related, goal, message):
    with pytest.raises(WorkbenchError, match=message):
        context_with(related, goal=goal).problem  # noqa: B018


def test_dates_without_a_time_get_a_finding_whose_fix_clears_it():
    members = TABLES["members"].assign(month=lambda rows: rows.month + pd.Timedelta(hours=9))
    context = context_with(VISITS | {"time": None}, members=members)
    (finding,) = related_time(CheckContext.of(context))
    assert finding.severity == "warning" and "its future too" in finding.message
    context = context.with_recipe(finding.fix.apply(context.recipe))
    assert not list(related_time(CheckContext.of(context)))


def test_each_fold_keeps_what_beats_the_probes_on_its_own_rows():
    noise = np.random.default_rng(0).normal(size=(len(TABLES["visits"]), 4))
    problem = context_with(
        VISITS, visits=TABLES["visits"].join(pd.DataFrame(noise).add_prefix("noise"))
    ).problem
    kept = FoldData.of(problem).stepped(4)[1].columns
    idle = [name for name in problem.X if "noise" in name]
    assert any("count" in name for name in kept) and len(kept.intersection(idle)) < len(idle) / 4
    problem.y[problem.folds[4][1]] ^= 1
    assert FoldData.of(problem).stepped(4)[1].columns.equals(kept)


def test_predict_reads_the_tables_afresh_and_warns_of_old_ones(moved, cli):
    visits = TABLES["visits"]
    visits[visits.day < "2024-06-01"].to_csv("old.csv", index=False, sep=";")
    visits[visits.day < "2024-12-01"].sample(frac=1).to_csv("visits.csv", index=False)
    assert cli("predict", "p", "new.csv", "--out", "same.csv").stderr.count("WARNING") == 0
    pd.testing.assert_frame_equal(pd.read_csv("same.csv"), moved)
    old = cli("predict", "p", "new.csv", "--out", "other.csv", "--related", "visits=old.csv")
    assert "`visits` ends at 2024-05" in old.stderr
    assert not np.allclose(pd.read_csv("other.csv").proba_yes, moved.proba_yes)
    assert (
        "Did you mean `visits`"
        in cli("predict", "p", "new.csv", "--related", "visit=old.csv").stderr
    )
    assert "never overwritten" in cli("predict", "p", "new.csv", "--out", "visits.csv").stderr


def test_python_the_server_and_drift_agree_with_predict(moved, cli):
    model, new = workbench.load("p"), pd.read_csv("new.csv")
    assert set(model.columns) == {"member_id", "month", "plan"}
    np.testing.assert_allclose(model.predict(new, reasons=2).proba_yes, moved.proba_yes)
    np.testing.assert_allclose(model.estimator.predict_proba(new)[:, 1], moved.proba_yes)
    members = TABLES["members"]
    assert (
        clone(model.estimator).fit(members, members.stays_away).score(members, members.stays_away)
        > 0.6
    )
    client = TestClient(
        build_app(Predictor.open(project := Project(Path("p")), project.read_recipe()))
    )
    assert cli("drift", "p", "new.csv").exit_code == 0
    Path("visits.csv").unlink()
    (reply,) = client.post("/predict", json={"rows": new.head(1).to_dict("records")}).json()[
        "predictions"
    ]
    assert reply["proba_yes"] == pytest.approx(moved.proba_yes[0])
    assert "as read at the start" in client.get("/health").json()["related"]


def test_the_script_and_the_folder_hold_the_sql_and_predict_the_same(moved, cli, monkeypatch):
    assert cli("export", "p", "--script", "train.py", "--model", "folder").exit_code == 0
    assert "EXCLUDE GROUP" in Path("train.py").read_text()
    assert '"visits: count"' in Path("folder/model/1_visits.sql").read_text()
    monkeypatch.setattr(sys, "path", [str(Path("folder").absolute()), *sys.path])
    for command in (["train.py", "members.csv"], ["folder/predict.py"]):
        monkeypatch.setattr(sys, "argv", [*command, "new.csv", "theirs.csv"])
        runpy.run_path(command[0], run_name="__main__")
        np.testing.assert_allclose(pd.read_csv("theirs.csv").proba_yes, moved.proba_yes, atol=1e-6)
    Path("visits.csv").unlink()
    runpy.run_path("folder/check.py", run_name="__main__")
    del sys.modules["predict"]
    assert "it reads related tables" in cli("export", "p", "--onnx", "m.onnx").stderr


def test_the_scripts_steps_work_on_summaries_in_double_precision(cli, monkeypatch):
    spent = TABLES["visits"].assign(spent=lambda rows: 1e4 + np.arange(len(rows)) % 97 / 7)
    members = TABLES["members"].assign(y=lambda rows: rows.member_id * 1e3)
    context = context_with(
        VISITS, goal={"target": "y", "time": "month"}, visits=spent, members=members
    )
    steps = [{"op": "derive", "name": "third", "expression": "`visits: mean spent` / 3"}]
    changes = QUICK | {"models.names": ["linear"], "models.use": "linear", "steps": steps}
    Path("recipe.toml").write_text(context.recipe.edit(changes).toml())
    expected = workbench.run("recipe.toml", "p").predict("members.csv").prediction
    assert cli("export", "p", "--script", "train.py").exit_code == 0
    monkeypatch.setattr(sys, "argv", ["train.py", "members.csv", "members.csv", "theirs.csv"])
    runpy.run_path("train.py", run_name="__main__")
    np.testing.assert_allclose(pd.read_csv("theirs.csv").prediction, expected, rtol=1e-9)


def test_a_changed_table_makes_the_run_stale_and_retraining_reads_it(moved, cli):
    later = (
        TABLES["members"].tail(100).assign(month=lambda rows: rows.month + pd.DateOffset(months=2))
    )
    later.to_csv("later.csv", index=False)
    TABLES["visits"].iloc[1:].to_csv("visits.csv", index=False)
    assert "A related table has changed since run 1" in cli("run", "p", "--refit").stderr
    assert cli("retrain", "p", "later.csv", "--replace").exit_code == 0
    assert cli("predict", "p", "new.csv").exit_code == 0


def test_drift_says_when_retraining_would_read_another_related_table(moved, cli):
    members = TABLES["members"]
    later = members.assign(month=members.month + pd.DateOffset(days=1))
    swapped = dict(zip(labels := members.stays_away.unique(), labels[::-1], strict=True))
    later.assign(stays_away=later.stays_away.map(swapped)).to_csv("later.csv", index=False)
    shutil.copy("visits.csv", "newer.csv")
    for table, warns in (("visits.csv", False), ("newer.csv", True)):
        said = " ".join(
            cli("drift", "p", "later.csv", "--sep=,", f"--related=visits={table}").stdout.split()
        )
        assert "workbench retrain p later.csv --sep=," in said
        assert ("Retraining reads the project's own `visits`, not" in said) == warns


def test_tables_of_the_main_database_are_kept_as_snapshots_and_read_again_to_predict(cli):
    with closing(sqlite3.connect("gym.db")) as file:
        for name, frame in TABLES.items():
            frame.to_sql(name, file, index=False)
        data = {
            "path": "gym.db",
            "table": "members",
            "related": [VISITS | {"path": "", "table": "visits"}],
        }
        recipe = parse_recipe({"format": 2, "data": data, "goal": GOAL}).edit(QUICK)
        Path("gym.toml").write_text(recipe.edit({"models.names": ["linear"]}).toml())
        assert cli("run", "gym.toml", "--out", "p").exit_code == 0
        assert len(list(Path("p/data").glob("*/visits.parquet"))) == 1
        before = cli("predict", "p", "gym.db", "--table", "members").stdout
        file.executescript("DELETE FROM visits WHERE member_id = 1")
    assert cli("predict", "p", "gym.db", "--table", "members").stdout != before
    shutil.copytree("p", "again")
    members = TABLES["members"].tail(100)
    members.assign(month=members.month + pd.DateOffset(months=2)).to_csv("later.csv", index=False)
    assert cli("retrain", "again", "later.csv", "--replace").exit_code == 0
    again = workbench.load("again")
    assert (again.table["visits: count"][again.table.member_id == 1] == 0).all()
    assert "has changed" not in cli("run", "again", "--refit").stderr
    Path("gym.db").unlink()
    assert "run 1" in cli("run", "p").stdout
    TABLES["members"].to_csv("new.csv", index=False)
    assert "snapshot stands in for `visits`" in cli("predict", "p", "new.csv").stderr


def test_a_label_is_a_likelier_key_than_a_day_that_both_tables_have():
    both = pd.DataFrame(
        {"day": np.arange(90) % 30, "airport": [*"ABC"] * 30, "x": np.arange(90) / 7}
    )
    both.to_csv("both.csv", index=False)
    table = read_table(Path("both.csv"))
    assert proposal(table, None, "x", table)["on"] == {"airport": "airport"}


def test_a_frame_may_have_a_related_table_in_a_database():
    with closing(sqlite3.connect("gym.db")) as file:
        PEOPLE.to_sql("people", file, index=False)
    people = JOINED | {"path": "gym.db", "table": "people"}
    settings = QUICK | {"data.related": [people], "models.names": ["linear"]}
    model = workbench.run(TABLES["members"], "p", target="stays_away", settings=settings)
    assert model.table["people: town"].notna().mean() == pytest.approx(48 / 50, abs=0.03)
