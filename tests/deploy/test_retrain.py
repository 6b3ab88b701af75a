import runpy
import shutil
import sys
from itertools import count
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_error

from workbench.base.project import Project
from workbench.deploy import versions
from workbench.deploy.card import load_card
from workbench.deploy.retraining import challenge, retrain
from workbench.deploy.save_model import ship
from workbench.models.replay import Replay
from workbench.models.run import current_run, load_runs
from workbench.problem.context import Context
from workbench.tasks.catalog import RACE


def later(generated, rows=200):
    """Generated: visits have come to count against spending."""
    new = generated(rows, 1).drop(columns="churn")
    return new.assign(spend=(new.spend - 2 * new.visits).round(2))


@pytest.fixture(autouse=True)
def unchecked(monkeypatch):
    monkeypatch.setattr(retrain, "BackgroundChecks", Mock())
    monkeypatch.setattr(retrain, "all_findings", lambda context: [])


@pytest.fixture
def command(cli):
    def run(context, rows, *flags):
        if isinstance(rows, pd.DataFrame):
            rows.to_csv("newer.csv", index=False)
            rows = "newer.csv"
        result = cli("retrain", context.project.folder, *filter(None, [rows]), *flags, "--json")
        return result.json if result.exit_code == 0 else result.stderr

    return run


@pytest.fixture(scope="module")
def waiting(spend, generated, tmp_path_factory):
    """A copy of `spend` in which a retrained model waits."""
    folder = tmp_path_factory.mktemp("waiting") / "copy"
    shutil.copytree(spend.project.folder.parent, folder)
    later(generated).to_csv(folder / "newer.csv", index=False)
    project = Project(folder / "project")
    context = Context(project.read_recipe(), project)
    retrain.retrain(context, str(folder / "newer.csv"))
    return context


def assert_consistent(project):
    """The recipe, its table and its chosen run are those of the saved model. Returns its card."""
    recipe, card = project.read_recipe(), load_card(project)
    context = Context(recipe, project)
    run = current_run(load_runs(project)[0], recipe, context.key(RACE))
    assert card.cautions(recipe) == [] and context.table.digest == card.digest
    assert run.key == context.key(RACE) and card.is_of(run, run.chosen(recipe))
    assert all(card.path(project, part).exists() for part in versions.PARTS)
    return card


def test_nothing_changes_until_the_user_says_and_the_old_model_comes_back(
    waiting, copied, command, predict, generated, cli
):
    context, rows = copied(waiting), later(generated)
    project, before = context.project, predict(context, rows)
    found = command(context, None)
    assert (found["done"], found["saved"]["rows"], found["previous"]) == (None, 300, None)
    assert found["retrained"]["comparison"]["verdict"] == "better"
    assert command(context, None, "--replace-if-better")["done"] == "replaced"
    assert assert_consistent(project).rows == 500
    after = predict(context, rows)
    assert not after.equals(before) and "Note" not in predict.said.replace("Note: Out of", "")
    assert cli("drift", project.folder, "new.csv", "--json").json["seen"] == 200
    ship(Context(project.read_recipe(), project), "2", "linear", again=True)
    assert predict(context, rows).equals(after)
    assert command(context, None, "--restore")["previous"]["rows"] == 500
    assert project.read_recipe() == context.recipe and assert_consistent(project).rows == 300
    assert predict(context, rows).equals(before)
    command(context, None, "--restore")
    assert predict(context, rows).equals(after)
    assert len(list(project.folder.glob("model/*.skops"))) == 2


class Crash(BaseException):
    pass


@pytest.mark.parametrize("restoring", [False, True])
def test_a_crash_before_any_write_leaves_one_model_whole_and_the_other_at_hand(
    waiting, tmp_path, monkeypatch, restoring
):
    change, outcomes = versions.restore_previous if restoring else versions.replace_saved, set()
    for writes in count():
        shutil.copytree(waiting.project.folder.parent, tmp_path / str(writes))
        project, left = Project(tmp_path / str(writes) / "project"), iter(range(writes))
        if restoring:
            versions.replace_saved(project, project.read_recipe())

        def dying(real, left=left):
            def write(path, *arguments, **keywords):
                removes_scratch = path.name.startswith(".") and not arguments
                if not removes_scratch and next(left, None) is None:
                    raise Crash
                return real(path, *arguments, **keywords)

            return write

        try:
            with monkeypatch.context() as patch:
                patch.setattr(Path, "replace", dying(Path.replace))
                patch.setattr(Path, "unlink", dying(Path.unlink))
                change(project, project.read_recipe())
            break
        except Crash:
            outcomes.add(rows := (card := assert_consistent(project)).rows)
        with project.lock("a test"):
            assert ("retrained" in project.recipe_path.read_text()) == (rows == 500)
            other = versions.restore_previous if card.previous else versions.replace_saved
            other(project, project.read_recipe())
        assert assert_consistent(project).rows == 800 - rows
    assert outcomes == {300, 500}


def test_old_rows_in_the_file_count_once_and_a_cancelled_race_is_not_run_again(
    waiting, copied, command, generated, monkeypatch
):
    context = copied(waiting)
    was = command(context, None)["retrained"]
    both = pd.concat([generated().drop(columns="churn"), later(generated)])
    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(retrain, "keep_candidate", Mock(side_effect=Crash))
        command(context, both, "--replace")
    assert command(context, None)["retrained"] == was and assert_consistent(context.project)
    found = command(context, both)["retrained"]
    assert (found["new_rows"], found["model"]["rows"], found["model"]["run"]) == (200, 500, "2")
    assert found["comparison"] == was["comparison"]
    assert command(context, None, "--discard")["retrained"] is None
    assert len(list(context.project.folder.glob("model/*.skops"))) == 1


@pytest.mark.parametrize("role", ["goal.time", "goal.group"])
def test_the_rows_that_decide_are_kept_from_the_race_and_from_both_models(
    make_shipped, command, predict, generated, monkeypatch, role
):
    old = generated().drop(columns="churn").assign(week=np.arange(300) // 5)
    new = later(generated, 100).assign(week=100 + np.arange(100) // 5)
    context = make_shipped(old, {"goal.target": "spend", role: "week"})
    judged, fitted = Mock(wraps=challenge.scorable), []
    monkeypatch.setattr(challenge, "scorable", judged)
    refitted = Replay.refitted
    monkeypatch.setattr(Replay, "refitted", lambda r, *m: fitted.append(r) or refitted(r, *m))
    found = command(context, new)["retrained"]["comparison"]
    test, trial = judged.call_args.args[0], fitted[0]
    learnt = trial.context.problem.X_all
    assert len(test) == found["rows"] == 50 and test.index.min() >= 300 and len(learnt) == 350
    assert not set(test.week) & set(learnt.week)
    if role == "goal.time":  # the holdout has them all
        assert learnt.week.max() < test.week.min() and trial.run.rows <= 350
    else:
        assert trial.run.rows + trial.run.holdout_rows == 350
    rows = new.iloc[test.index - 300]
    error = root_mean_squared_error(rows.spend, predict(context, rows).prediction.astype(float))
    assert found["saved"]["value"] == pytest.approx(error)
    assert found["gain"]["value"] == pytest.approx(error - found["new"]["value"])


def test_a_retrained_model_reads_cells_as_the_old_one_did(
    make_shipped, command, predict, generated, cli, tmp_path, monkeypatch
):
    def written(rows):
        rows = rows.drop(columns="churn").assign(visits=lambda r: r.visits.astype(str) + " kg")
        return rows.assign(city=rows.city.replace("北京", "Malmö"), row=range(1, len(rows) + 1))

    layout = {"sep": ";", "decimal": ",", "encoding": "cp1252", "index": False}
    written(generated(150)).to_csv(tmp_path / "old.csv", **layout)
    context = make_shipped(tmp_path / "old.csv", {"goal.target": "spend"})
    new = written(generated(30, 1)).assign(extra=1)
    typed = new.assign(joined=pd.to_datetime(new.joined, dayfirst=True), city=new.city.str.upper())
    typed.iloc[:, ::-1].to_parquet("typed.parquet")
    formats, found = (
        load_card(context.project).formats,
        command(context, "typed.parquet", "--replace"),
    )
    assert found["retrained"]["comparison"]["rows"] == 0 and found["saved"]["rows"] == 180
    assert assert_consistent(context.project).formats == formats
    new.to_csv("text.csv", **layout)
    assert cli("drift", context.project.folder, "text.csv", "--json").json["seen"] == 30
    cli("export", context.project.folder, "--script", "model.py")
    table = context.project.read_recipe().data.path
    monkeypatch.setattr(sys, "argv", ["model.py", table, "text.csv", "out.csv"])
    runpy.run_path("model.py")
    expected = predict(context, Path("text.csv")).prediction.astype(float)
    assert np.allclose(pd.read_csv("out.csv").prediction, expected, rtol=0, atol=1e-6)


def test_the_positive_class_stays_when_it_becomes_the_commoner(make_shipped, command, generated):
    def rows(seed, cut):
        made = generated(100 + 100 * seed, seed)[["size", "visits", "spend"]]
        return made.assign(spend=np.where(made.spend > cut, "gold", "plain"))

    context = make_shipped(rows(0, 70), {"goal.target": "spend"})
    assert command(context, rows(1, 50), "--replace")["done"] == "replaced"
    assert assert_consistent(context.project).classes == ["plain", "gold"]


def test_a_table_that_grew_in_place_stays_the_projects(spend, copied, command, generated):
    context = copied(spend)
    later(generated, 30).to_csv(context.recipe.data.path, mode="a", header=False, index=False)
    assert "--file-only" in command(context, later(generated, 30))
    found = command(context, context.recipe.data.path, "--replace")
    assert found["retrained"]["new_rows"] == 30 and assert_consistent(context.project).rows == 330
    assert context.project.read_recipe() == context.recipe
    alone = command(context, generated(30, 2), "--file-only", "--replace-if-better")
    assert (alone["done"], alone["retrained"]["model"]["rows"]) == (None, 30)


def test_each_refusal_names_its_cause_and_changes_nothing(
    waiting, spend, segments, copied, command, generated
):
    context, new = copied(waiting), later(generated)
    before = command(context, None)
    for words, *arguments in [
        ("no column `spend`", new.drop(columns="spend")),
        ("has a value in `spend`", new.assign(spend=None)),
        ("no rows of data", new.head(0)),
        ("already learnt", generated().head(100)),
        ("`size` is not written as", new.assign(size="big")),
        ("none to bring back", None, "--restore"),
        ("takes no file", new, "--restore"),
        ("only one of", None, "--replace", "--discard"),
        ("Name the newer file", None, "--file-only"),
    ]:
        assert words in command(context, *arguments)
    with context.project.lock("the Workbench app"):
        assert "in use by the Workbench app" in command(context, None, "--replace")
    assert command(context, None) == before
    ship(context, "1", "baseline")
    assert "compared with another model" in command(context, None, "--replace")
    assert "No retrained model" in command(spend, None, "--replace")
    assert "no right answer" in command(segments, new)
