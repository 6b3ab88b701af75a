"""TabICL, from the race to every way out of a saved model."""

import json
import shutil
import sys
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

import workbench
from tests.pretrained.tiny import tabicls_own, write_with_code
from workbench.base.errors import WorkbenchError
from workbench.base.pretrained.process import TORCH
from workbench.base.pretrained.weights import TABICL_CLASSIFIER, TABICL_REGRESSOR, at_hand
from workbench.base.project import Project
from workbench.deploy.readiness import Readiness
from workbench.estimators.models.in_context import InContextClassifier, InContextRegressor
from workbench.models.budget import Budget
from workbench.models.fold_leaderboard import starting_board
from workbench.models.pretrained import with_pretrained
from workbench.models.race import race
from workbench.models.run import load_run

KINDS = [(InContextClassifier, TABICL_CLASSIFIER), (InContextRegressor, TABICL_REGRESSOR)]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("kind", "published"), KINDS)
def test_it_answers_as_the_package_does_and_each_row_alone(kind, published, weights):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((80, 3)) < 0.1, np.nan, rng.normal(size=(80, 3)))
    has_classes = kind is InContextClassifier
    y = rng.choice(["c", "a", "b"], 60) if has_classes else rng.normal(size=60)
    model = kind(at_hand(published, str(weights)).model_dump(), 2).fit(X[:60], y)
    answer = model.predict_proba if has_classes else model.predict
    theirs = TORCH.call(tabicls_own, weights / published.files[0], X[:60], y, X[60:])
    assert theirs.std(axis=0).min() > 1e-3
    np.testing.assert_allclose(answer(X[60:]), theirs, atol=1e-5)
    alone = np.concatenate([answer(row[None]) for row in X[60:]])
    np.testing.assert_allclose(alone, theirs, atol=1e-5)
    assert np.isfinite(answer([[1e300, np.nan, -1e300]])).all()
    failed = {
        r["check_name"] for r in check_estimator(model, on_fail=None) if r["status"] == "failed"
    }
    assert failed == {f"check_{'classifiers' if has_classes else 'regressors'}_train"}  # of a score


def test_a_checkpoint_that_holds_code_is_not_run(extra, tmp_path):
    TORCH.call(write_with_code, tmp_path / TABICL_REGRESSOR.files[0], tmp_path / "ran")
    model = InContextRegressor(at_hand(TABICL_REGRESSOR, str(tmp_path)).model_dump())
    with pytest.raises(WorkbenchError, match="holds more than tensors"):
        model.fit(np.eye(3), np.arange(3)).predict(np.eye(3))
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def plan(weights, orders, make_context, monkeypatch):
    """The slots of a default race on a machine of 100 GFLOPS, and the row of one that is absent."""
    monkeypatch.setattr("workbench.models.pretrained.core_seconds", lambda count: count / 1e11)

    def make(seconds, rows=300, source=weights):
        changes = {"goal.target": "delay", "models.pretrained": str(source)}
        board = starting_board(make_context(orders(rows), changes), rows)
        monkeypatch.setattr(Budget, "left", seconds)
        slots = with_pretrained(board, Budget(0))[0]
        assert [slot for slot in slots if slot.name != "tabicl"] == board.slots
        found = [slot.candidate for slot in slots if slot.name == "tabicl"]
        return next(iter([*found, *(each.entry for each in board.outcomes.values())]), None)

    return make


def test_it_joins_with_the_views_that_there_is_time_for_or_says_why_not(plan, tmp_path):
    assert plan(600).params["n_estimators"] == 8 > plan(25).params["n_estimators"]
    assert plan(5).error.startswith("Left out: it needs a budget of about")
    assert plan(1e6, 13_000).error == "Left out: it takes at most 10,000 training rows."
    assert plan(600, source="off") is None
    assert plan(600, source=tmp_path).error.startswith(f"There is no folder {tmp_path} with")
    assert "maker/absent could not be downloaded" in plan(600, source="maker/absent").error


def test_only_a_failed_download_is_tried_again(plan, tmp_path):
    assert plan(600, source="maker/absent").stop == "not_downloaded"
    assert plan(600, source=tmp_path).stop is None


def test_weights_that_cannot_be_had_cost_only_that_model(extra, orders, make_run, make_context):
    changes = {"goal.target": "delay", "models.pretrained": "maker/absent"}
    run = make_run(orders(), changes | {"models.names": ["tabicl", "linear"]})[1]
    assert run.best == "linear" and "could not be downloaded" in run.leaderboard[-1].error
    assert run.lost == run.leaderboard[-1:]
    with pytest.raises(WorkbenchError, match="could not be downloaded"):
        race(make_context(orders(), changes | {"models.names": ["tabicl"]}))


@pytest.fixture(scope="module")
def trained(weights, orders, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tabicl")
    orders(150).to_csv(folder / "t.csv", index=False)
    orders(20, 1).to_csv(folder / "new.csv", index=False)
    settings = {"models.names": ["tabicl", "linear"], "models.use": "tabicl"}
    settings |= {"models.pretrained": str(weights), "models.budget": 600, "validation.folds": 2}
    settings |= {"models.params.tabicl.n_estimators": 1}
    workbench.run(folder / "t.csv", folder / "p", target="delay", settings=settings)
    return folder


@pytest.fixture
def project(trained, tmp_path):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    return Project(tmp_path / "p")


def test_the_saved_model_names_its_weights_and_says_that_it_keeps_rows(project, weights):
    card = json.loads(Path("p/model/manifest.json").read_text())
    recorded, run = at_hand(TABICL_REGRESSOR, str(weights)), load_run(project, "1")
    assert card["pretrained"] == recorded.model_dump() and card["keeps_rows"]
    assert f"150 rows, which it keeps, with the weights {recorded}" in repr(workbench.load("p"))
    with ZipFile(f"p/model/{card['stamp']}.skops") as archive:
        assert {Path(name).suffix for name in archive.namelist()} == {".json", ".npy"}
    facts = Readiness(project.read_recipe().goal, run, "tabicl").facts()
    assert {"the training rows, for tabicl", str(recorded)} < {fact.found for fact in facts}
    assert run.best == "linear"
    assert "torch" not in sys.modules


def test_predict_python_and_the_server_agree_and_the_rest_work_or_refuse(project, cli):
    from fastapi.testclient import TestClient

    from workbench.tasks.catalog import task_of

    assert cli("predict", "p", "new.csv", "--reasons", 2, "--out", "out.csv").exit_code == 0
    written, new = pd.read_csv("out.csv"), pd.read_csv("new.csv")
    assert written.prediction.std() > 0 and set(written.reason_1) <= set(new)
    np.testing.assert_allclose(
        workbench.load("p").predict(new).prediction, written.prediction, 1e-5
    )
    recipe = project.read_recipe()
    client = TestClient(task_of(recipe).service(project, recipe).app)
    served = client.post("/predict", json={"rows": json.loads(new[:1].to_json(orient="records"))})
    assert served.json()["predictions"][0]["prediction"] == pytest.approx(
        written.prediction[0], 1e-5
    )
    assert cli("drift", "p", "new.csv").exit_code == 0
    for flag, out in (("--script", "s.py"), ("--model", "folder"), ("--onnx", "m.onnx")):
        said = cli("export", "p", flag, out).stderr
        assert "cannot hold `tabicl`, which keeps the training rows" in said
        assert not Path(out).exists()


def test_retraining_keeps_to_the_weights_and_the_report_names_them(project, weights, orders, cli):
    orders(120, 2).to_csv("later.csv", index=False)
    assert cli("retrain", "p", "later.csv").stdout.count(f"with the weights {weights} (") == 2
    assert cli("export", "p", "--report", "r.html").exit_code == 0
    assert f"which it keeps, with the weights {weights} (" in Path("r.html").read_text()


def test_it_refuses_other_weights_and_a_missing_extra(project, weights, cli, monkeypatch):
    checkpoint = weights / TABICL_REGRESSOR.files[0]
    content = checkpoint.read_bytes()
    try:
        shutil.copy(weights / TABICL_CLASSIFIER.files[0], checkpoint)
        assert f"{weights} has others" in cli("predict", "p", "new.csv").stderr
        assert f"{weights} has others" in cli("run", "p", "--refit").stderr
    finally:
        checkpoint.write_bytes(content)
    assert cli("predict", "p", "new.csv").exit_code == 0
    monkeypatch.setattr("workbench.base.pretrained.weights.find_spec", lambda name: None)
    assert "needs PyTorch, from the `pretrained` extra" in cli("predict", "p", "new.csv").stderr
