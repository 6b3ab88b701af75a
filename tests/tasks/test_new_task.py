"""The task of docs/architecture.md gets the commands, Runs and Python with no more code."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from fastapi.testclient import TestClient

import workbench
from tests.tasks.typical_task import Typical
from workbench.base.jobs.job import JobLauncher
from workbench.base.project import Project
from workbench.base.recipe import FORMAT, parse_recipe
from workbench.checks.inspections import Inspection
from workbench.opening import open_store
from workbench.problem.analysis import analysis
from workbench.tasks import catalog

ROOT = Path(__file__).parents[2]
ROWS = pd.DataFrame({"size": [1, 2, 3, 4, 5], "price": [10, 20, 30, 40, 400]})


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(catalog, "TASKS", [Typical(), *catalog.TASKS])
    settings = {"goal.question": "What is typical?"}
    workbench.run(ROWS, tmp_path / "p", target="price", settings=settings)
    return Project(tmp_path / "p")


def test_it_runs_and_has_runs(project, cli):
    ran = cli("run", project.folder, "--json").json
    assert ran["saved"] == "median"
    assert [each["score"] for each in ran["leaderboard"]] == [82, 120]
    with closing(open_store(project.folder, JobLauncher())) as store:
        assert store.task.name == "typical" and len(store.runs) == 1 and store.is_fresh(store.run)


def test_it_has_a_report_and_refuses_other_exports(project, cli, tmp_path):
    assert cli("export", project.folder, "--report", tmp_path / "r.html").exit_code == 0
    assert "The median is 30." in (tmp_path / "r.html").read_text(encoding="utf-8")
    refused = cli("export", project.folder, "--onnx", tmp_path / "m.onnx")
    assert "`typical` has no --onnx. It has --report." in refused.stderr


def test_it_answers_in_python_and_over_http(project):
    assert workbench.load(project.folder).answer(rows=ROWS).prediction.tolist() == [30] * 5
    client = TestClient(Typical().service(project, project.read_recipe()).app)
    assert client.get("/health").json()["model"] == "median"
    reply = client.post("/predict", json={"rows": [{"size": 7}]})
    assert reply.json() == {"predictions": [{"prediction": 30}]}


def test_the_manual_shows_this_very_task():
    source = (ROOT / "tests/tasks/typical_task.py").read_text(encoding="utf-8")
    manual = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    assert source[source.index("class TypicalCard") :] in manual


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"goal.target": "y"}, "prediction"),
        ({"goal.task": "clustering"}, "segments"),
        ({"goal.target": "y", "goal.time": "t", "goal.horizon": 3}, "forecast"),
        ({"goal.target": "y", "audit.predictions": ["p"]}, "audit"),
    ],
)
def test_a_recipe_has_its_task(changes, name):
    recipe = parse_recipe({"format": FORMAT, "data": {"path": "t.csv"}}).edit(changes)
    assert catalog.task_of(recipe).name == name


def test_what_the_first_screen_asks_of_a_task_imports_no_slow_library():
    program = f"""
import sys
from workbench.base.recipe import parse_recipe
from workbench.tasks.catalog import RACE, TASKS
recipe = parse_recipe({{"format": {FORMAT}, "data": {{"path": "t.csv"}}}})
RACE.key(recipe, "", {{}})
for task in TASKS:
    task.applies(recipe), task.race_needs(recipe), task.inspections(recipe, None, None)
print([name for name in ("sklearn", "scipy") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


@pytest.mark.parametrize("task", catalog.TASKS, ids=lambda task: task.name)
def test_the_store_can_load_what_every_tasks_inspections_give(task):
    changes = {"goal.target": "y", "audit.predictions": ["p"]}
    recipe = parse_recipe({"format": FORMAT, "data": {"path": "t.csv"}}).edit(changes)
    assert [each.result for each, _ in task.inspections(recipe, None, None)] == [Inspection]


def test_an_analysis_may_postpone_its_annotations():
    def compute(context) -> "Inspection": ...

    assert analysis("named", "Naming")(compute).result is Inspection
