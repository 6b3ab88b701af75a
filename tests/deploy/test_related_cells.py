"""A related table's cells get what the main table's do, in every way of predicting."""

import runpy
import shutil
import sqlite3
import sys
import warnings
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import workbench
from tests.conftest import QUICK
from workbench.base.project import Project
from workbench.base.recipe import parse_recipe
from workbench.deploy.endpoint import build_app
from workbench.deploy.predictor import Predictor
from workbench.deploy.whatif import load_for_what_if, what_if
from workbench.export.folder.export import export_folder
from workbench.export.script.export import SCRIPT
from workbench.problem.context import Context
from workbench.sources.read import read_table

EV = {"name": "ev", "path": "ev.csv", "on": {"customer": "customer"}, "time": "at"}
START = pd.Timestamp("2024-01-01")


def shop():
    """Generated: `y` follows a customer's mean amount and last channel before the row's time."""
    rng = np.random.default_rng(0)
    customers, size = np.array([f"C{k:02}" for k in range(40)]), rng.uniform(20, 100, 40)
    who = rng.integers(0, 40, 1200)
    events = pd.DataFrame(
        {
            "customer": customers[who],
            "at": START + pd.to_timedelta(np.sort(rng.choice(2400, 1200, replace=False)), "h"),
            "amount": (size[who] + rng.normal(0, 3, 1200)).round(2),
            "channel": rng.choice(["phone", "store"], 1200),
        }
    )
    asked = START + pd.to_timedelta(np.sort(rng.integers(1200, 2400, 300)), "h")
    rows = pd.DataFrame({"customer": customers[(who := rng.integers(0, 40, 300))], "asked": asked})
    last = pd.merge_asof(
        rows, events, left_on="asked", right_on="at", by="customer", allow_exact_matches=False
    )
    y = size[who] + 40 * (last.channel == "phone") + rng.normal(0, 1, 300)
    return rows.assign(y=y.round(2)), events


ROWS, EVENTS = shop()


def train(folder, related):
    data = {"path": "rows.csv", "related": [related]}
    recipe = parse_recipe({"format": 2, "data": data, "goal": {"target": "y", "time": "asked"}})
    (folder / "recipe.toml").write_text(recipe.edit(QUICK | {"models.names": ["linear"]}).toml())
    ROWS.to_csv(folder / "rows.csv", index=False)
    workbench.run(folder / "recipe.toml", folder / "p")


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    EVENTS.to_csv(folder / "ev.csv", index=False)
    train(folder, EV)
    project = Project(folder / "p")
    context = Context(project.read_recipe(), project)
    export_folder(context, str(folder / "folder"), with_rows=False)
    SCRIPT.compute(context, out=str(folder / "train.py"))
    return folder


@pytest.fixture
def program(monkeypatch, capsys):
    """Runs an export on the rows. Gives its answers and what it said."""

    def run(*command):
        monkeypatch.setattr(sys, "path", sys.path[:])
        monkeypatch.setattr(sys, "argv", [*command])
        capsys.readouterr()
        runpy.run_path(command[0], run_name="__main__")
        return read_answers("theirs.csv"), capsys.readouterr().err

    return run


def read_answers(path):
    return pd.read_csv(path, dtype={"out_of_domain_columns": str}).fillna("")


def with_cell(column, cell):
    """In C07's first event, which all of its rows see."""
    events = EVENTS.astype({column: str})
    events.loc[(events.customer == "C07").idxmax(), column] = cell
    return events


C07, NOBODY, EVERYONE = (ROWS.customer == "C07"), np.zeros(300, bool), np.ones(300, bool)
UNREADABLE = "Not readable as in training, and flagged: 1 cell in `ev: {}`"
ARRIVALS = {
    "respelt": (EVENTS.assign(channel=EVENTS.channel.str.upper()), "ev: amount", NOBODY, None),
    "amount": (with_cell("amount", "about 12"), "ev: amount", C07, UNREADABLE.format("amount")),
    "time": (with_cell("at", "soon"), "ev: at", C07, UNREADABLE.format("at")),
    "larger": (EVENTS.assign(amount=EVENTS.amount * 60), "ev: amount", EVERYONE, None),
    "new levels": (EVENTS.assign(channel="app"), "ev: channel", EVERYONE, None),
    "blank": (EVENTS.assign(amount=None), "ev: amount", EVERYONE, "`ev: amount` is empty in every"),
    "no levels": (EVENTS.assign(channel=None), "ev: channel", EVERYONE, "`ev: channel` is empty"),
    "no rows": (EVENTS.head(0), "ev: count", EVERYONE, "`ev` has no rows, so every count"),
}


@pytest.mark.parametrize("arrival", ARRIVALS)
def test_every_way_out_flags_and_warns_alike(exported, tmp_path, cli, program, arrival):
    events, column, flagged, warning = ARRIVALS[arrival]
    shutil.copytree(exported, tmp_path, dirs_exist_ok=True)
    events.to_csv("newer.csv", index=False)
    newer = ["--related", "ev=newer.csv"]
    said = {"predict": cli("predict", "p", "rows.csv", "--out", "out.csv", *newer).stderr}
    expected, answers = read_answers("out.csv"), {}
    named = expected.out_of_domain_columns.map(lambda names: column in names)
    assert named.tolist() == list(flagged) == expected.out_of_domain.tolist()

    answers["folder"], said["folder"] = program(
        "folder/predict.py", "rows.csv", "theirs.csv", *newer
    )
    script, printed = program("train.py", "rows.csv", "rows.csv", "theirs.csv", *newer)
    np.testing.assert_allclose(script.prediction, expected.prediction, atol=1e-6)
    assert ("newer.csv" in printed) == bool(warning)
    with warnings.catch_warnings(record=True, action="always") as caught:
        answers["Python"] = workbench.load("p", related={"ev": "newer.csv"}).predict("rows.csv")
    said["Python"] = " ".join(str(each.message) for each in caught)
    said["drift"] = " ".join(cli("drift", "p", "rows.csv", *newer, "--json").json["notes"])

    shutil.copy("newer.csv", "ev.csv")
    recipe = (project := Project(Path("p"))).read_recipe()
    client = TestClient(build_app(Predictor.open(project, recipe)))
    reply = client.post("/predict", json={"rows": ROWS.astype(str).to_dict("records")}).json()
    answers["serve"], said["serve"] = pd.DataFrame(reply["predictions"]), str(reply.get("warnings"))
    loaded = load_for_what_if(project, recipe, "", read_table(Path("rows.csv")).frame)
    assert (
        what_if(loaded, C07.idxmax(), {}, None).outside
        == expected.out_of_domain_columns[C07.idxmax()]
    )

    for way, found in answers.items():
        np.testing.assert_allclose(found.prediction, expected.prediction, err_msg=way)
        assert found.out_of_domain_columns.tolist() == expected.out_of_domain_columns.tolist(), way
    for way, words in said.items():
        assert warning in words if warning else "`ev` " not in words, way


def test_only_the_rows_that_see_a_cell_are_flagged(exported, tmp_path):
    shutil.copytree(exported, tmp_path, dirs_exist_ok=True)
    events, late = EVENTS.copy(), EVENTS[EVENTS.customer == "C07"].index[-5]
    events.loc[late, "amount"] = 1e6
    events.to_csv("ev.csv", index=False)
    sees = C07 & (ROWS.asked > events["at"][late])
    assert 0 < sees.sum() < C07.sum()
    assert workbench.load("p").predict(ROWS).out_of_domain.tolist() == sees.tolist()


def test_drift_compares_the_summaries(exported, tmp_path, cli):
    shutil.copytree(exported, tmp_path, dirs_exist_ok=True)
    EVENTS.assign(amount=EVENTS.amount * 60).to_csv("larger.csv", index=False)
    assert not any(c["drifted"] for c in cli("drift", "p", "rows.csv", "--json").json["columns"])
    found = cli("drift", "p", "rows.csv", "--related", "ev=larger.csv", "--json").json
    drifted = [each["name"] for each in found["columns"] if each["drifted"]]
    assert drifted and all("amount" in name for name in drifted) and found["out_of_domain"] == 1


def test_no_export_writes_over_a_related_table(exported, tmp_path, program):
    shutil.copytree(exported, tmp_path, dirs_exist_ok=True)
    for command in (["folder/predict.py"], ["train.py", "rows.csv"]):
        with pytest.raises(SystemExit):
            program(*command, "rows.csv", "ev.csv")
    assert Path("ev.csv").read_bytes() == (exported / "ev.csv").read_bytes()


@pytest.mark.parametrize("rows", [{"table": "ev"}, {"query": "SELECT * FROM ev"}])
def test_a_database_is_never_a_snapshot_in_silence(tmp_path, cli, program, capsys, rows):
    def change(sql):
        with closing(sqlite3.connect("shop.db")) as file:
            file.executescript(sql)

    with closing(sqlite3.connect("shop.db")) as file:
        EVENTS.to_sql("ev", file, index=False)
    train(tmp_path, EV | {"path": "shop.db"} | rows)
    assert cli("export", "p", "--model", "folder", "--script", "train.py").exit_code == 0
    model = workbench.load("p", refresh="query" in rows)
    before = model.predict(ROWS).prediction
    change("UPDATE ev SET amount = 120 - amount")
    EVENTS.assign(amount=120 - EVENTS.amount).to_csv("now.csv", index=False)
    cli("predict", "p", "rows.csv", "--out", "out.csv", *(["--refresh"] if "query" in rows else []))
    now = read_answers("out.csv").prediction
    assert np.abs(now - before).mean() > 10
    np.testing.assert_allclose(model.predict(ROWS).prediction, now)
    if "query" in rows:  # which is not run unasked
        with pytest.warns(UserWarning, match="snapshot stands in for `ev`"):
            np.testing.assert_allclose(workbench.load("p").predict(ROWS).prediction, before)
    for command in (["folder/predict.py"], ["train.py", "rows.csv"]):
        with pytest.raises(SystemExit) as refusal:
            program(*command, "rows.csv", "theirs.csv")
        assert "is in a database" in f"{refusal.value}{capsys.readouterr().err}"
        found, _ = program(*command, "rows.csv", "theirs.csv", "--related", "ev=now.csv")
        np.testing.assert_allclose(found.prediction, now, atol=1e-5)
    change("DELETE FROM ev")
    with pytest.warns(UserWarning, match="`ev` has no rows"):
        assert model.predict(ROWS).out_of_domain.all()
