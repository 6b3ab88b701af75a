"""What released versions saved still opens, whole.

`format1/project` and the projects in `format1/every_class.tar.xz` were saved by commit 6692b95, and
`format2/project` by version 0.2, all from generated tables. Beside each is what it predicted then.
If a test fails, mend the code that reads them; do not write them again.
"""

import json
import re
import runpy
import shutil
import sys
import tarfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import workbench
from workbench.base.errors import WorkbenchError
from workbench.base.project import Project
from workbench.checks.due_checks import TABLE_CHECKS
from workbench.deploy.card import load_card
from workbench.estimators.blend import response
from workbench.models.replay import Replay
from workbench.models.run import load_run, run_ids
from workbench.models.scoring import out_of_fold
from workbench.models.tuning.search import UNFINISHED_SEARCH
from workbench.problem.context import Context
from workbench.saved.format1.stand_ins import NAMES
from workbench.saved.translation import OLD_RULES

HERE = Path(__file__).parent
ARCHIVE = HERE / "format1" / "every_class.tar.xz"
with tarfile.open(ARCHIVE) as archive:
    PROJECTS = sorted(n.split("/")[0] for n in archive.getnames() if n.endswith("recipe.toml"))

pytestmark = pytest.mark.filterwarnings("ignore:The model was saved with")


@pytest.fixture(autouse=True)
def unpacked(private_home):
    with tarfile.open(ARCHIVE) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # new in 3.11.4
        archive.extractall()


def opened(name):
    project = Project(Path(name).absolute())
    return Context(project.read_recipe(), project)


def alike(found, expected):
    columns = expected.filter(regex="^(prediction|proba_|lower|upper)").columns
    pd.testing.assert_frame_equal(
        found[columns], expected[columns], check_dtype=False, rtol=0, atol=1e-6
    )


@pytest.mark.parametrize("format", ["format1", "format2"])
def test_a_project_predicts_what_it_did_when_it_was_written(format, cli):
    shutil.copytree(HERE / format, "old")
    assert cli("predict", "old/project", "old/new.csv", "--out", "now.csv").exit_code == 0
    pd.testing.assert_frame_equal(pd.read_csv("now.csv"), pd.read_csv("old/then.csv"), atol=1e-6)
    assert cli("drift", "old/project", "old/new.csv").exit_code == 0
    assert cli("run", "old/project", "--refit", "--json").exit_code == 0


def test_a_blend_whose_members_read_each_others_columns_now_predicts_what_it_scored():
    """Version 0.2 saved it, with an RMSE of 5.1 on the leaderboard and of 12.9 on these rows."""
    shutil.copytree(HERE / "format2" / "lone_level", "old")
    new = pd.read_csv("old/new.csv")
    errors = workbench.load("old/project").predict(new).prediction - new.y
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(5.1, abs=0.5)


def test_the_projects_hold_every_class_that_format_1_could_save():
    found = set()
    for path in Path().glob("*/model/*.skops"):
        with zipfile.ZipFile(path) as saved:
            pairs = re.findall(
                r'"__class__": "(\w+)",\s+"__module__": "(workbench[\w.]+)"',
                saved.read("schema.json").decode(),
            )
        found |= {f"{module}.{name}" for name, module in pairs}
    assert found == set(NAMES)


@pytest.mark.parametrize("name", PROJECTS)
def test_a_format_1_model_predicts_exports_and_refits(name, cli, monkeypatch):
    with pytest.warns(UserWarning, match=r"workbench 0\.1\.0 \(now"):
        model = workbench.load(name)
    alike(model.predict("new.csv"), pd.read_csv(f"{name}.csv"))
    monkeypatch.setattr(sys, "argv", ["model.py", "table.csv", "new.csv", "out.csv"])

    def script_warns():
        said = cli("export", name, "--script", "model.py").stderr
        with warnings.catch_warnings(action="ignore"):
            runpy.run_path("model.py", run_name="__main__")
        written = " ".join(Path("model.py").read_text().split())
        assert ("An earlier Workbench" in said) == ("An earlier Workbench" in written)
        return "An earlier Workbench" in said

    assert script_warns()
    refitted = workbench.run(name, refit=True).predict("new.csv")
    assert not script_warns()
    alike(pd.read_csv("out.csv"), refitted)


def test_an_old_model_is_an_estimator_too():
    model, rows = workbench.load("blend_payoff"), pd.read_csv("table.csv")
    np.testing.assert_array_equal(model.estimator.predict(rows), model.predict(rows).prediction)
    assert clone(model.estimator).fit(rows, rows.left).score(rows, rows.left) > 0.7


def test_an_old_run_keeps_its_folds_and_its_fold_models():
    replay = Replay.open(opened("blend_payoff"), "1")
    problem, entry = replay.problem, replay.run.entry("linear")
    rows = out_of_fold(problem, replay.out_of_fold("linear"))
    assert rows.fold_scores(problem.metric) == pytest.approx(entry.fold_scores)
    weights = replay.run.entry("blend").weights
    for model, (_, rows) in zip(replay.fold_models("blend"), problem.folds, strict=True):
        for name, member in zip(weights, model[-1].estimators_, strict=True):
            if name != "lightgbm":  # whose out-of-fold iterations are chosen on the other folds
                found = response(member, model[:-1].transform(problem.X.iloc[rows]))
                np.testing.assert_allclose(found, replay.out_of_fold(name)[rows], atol=1e-3)


@pytest.mark.parametrize("name", PROJECTS)
def test_an_old_runs_predictions_give_the_scores_that_it_recorded(name):
    context = opened(name)
    replay = Replay.open(context, "1")
    for entry in replay.run.done if replay.run.task.supervised else ():
        if replay.run.metric != "profit":  # whose thresholds were chosen in another way
            rows = out_of_fold(replay.problem, replay.out_of_fold(entry.model))
            assert rows.fold_scores(replay.problem.metric) == pytest.approx(entry.fold_scores)
    card = load_card(context.project)
    assert card.is_of(replay.run, card.model)


def rewrite_run(project, **changes):
    path = Path(project, "runs/1/manifest.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("finished", [True, False])
def test_no_race_goes_on_with_a_format_1_run_and_both_say_why(finished, cli):
    rewrite_run("steps_time", finished=finished)
    before = Path("steps_time/runs/1/manifest.json").read_bytes()
    assert OLD_RULES in cli("run", "steps_time", "--refit", "--json").json["notes"]
    notes = cli("run", "steps_time", "--json").json["notes"]
    assert ("today's rules" in " ".join(notes)) == finished  # else there are no scores to compare
    assert run_ids(project := Project(Path("steps_time"))) == ["2", "1"]
    assert not load_run(project, "2").migrated
    assert Path("steps_time/runs/1/manifest.json").read_bytes() == before


def test_a_format_2_run_stays_fresh(cli):
    shutil.copytree(HERE / "format2", "old")
    assert cli("run", "old/project").exit_code == 0
    assert run_ids(Project(Path("old/project"))) == ["1"]


@pytest.mark.parametrize(("label", "is_alphabetical"), [("W{:02}", True), ("W{}", False)])
def test_a_run_on_labels_in_another_order_needs_a_new_race(label, is_alphabetical, cli):
    weeks = [label.format(1 + row // 10) for row in range(200)]
    pd.read_csv("table.csv")[["visits", "spend"]].assign(week=weeks).to_csv("t.csv", index=False)
    options = ("--target", "spend", "--time", "week", "--models", "linear", "--out", "p")
    assert cli("run", "t.csv", *options).exit_code == 0
    rewrite_run("p", format=1)
    if is_alphabetical:
        assert len(Replay.open(opened("p"), "1").problem.folds) == 5
    else:
        with pytest.raises(WorkbenchError, match=r"`week` in alphabetical order.*Race again"):
            Replay.open(opened("p"), "1")
    assert cli("run", "p").exit_code == 0 and run_ids(Project(Path("p"))) == ["2", "1"]


@pytest.mark.parametrize("manifest", ["runs/1/manifest.json", "model/manifest.json"])
def test_a_newer_format_is_left_alone(manifest, cli):
    path = Path("catboost", manifest)
    path.write_text(newer := json.dumps(json.loads(path.read_text()) | {"format": 99}))
    assert "Upgrade Workbench" in cli("run", "catboost", "--refit").stderr
    assert path.read_text() == newer


def test_findings_of_other_code_are_not_served_but_trials_are_kept():
    context = opened("tuned")
    path = context.project.result_path(context.key(TABLE_CHECKS, version=[]))
    next(path.parent.glob("checks-*.json")).replace(path)
    assert context.saved(TABLE_CHECKS, version=[]) is None
    assert context.result(TABLE_CHECKS, version=[]) == context.saved(TABLE_CHECKS, version=[])
    path.write_text(json.dumps(json.loads(path.read_text()) | {"made_by": "0.2.0+other"}))
    assert context.saved(TABLE_CHECKS, version=[]) is None
    assert context.saved(UNFINISHED_SEARCH).trials
