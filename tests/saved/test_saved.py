"""Shipping, and what happens to a saved project afterwards."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import skops.io
from sklearn.preprocessing import FunctionTransformer

from workbench.base.errors import WorkbenchError
from workbench.deploy.card import card_path, load_card
from workbench.deploy.save_model import ship
from workbench.models.fitting import EarlyStopping, only_member
from workbench.models.replay import Replay
from workbench.saved import names
from workbench.saved.files import load_model


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edit_card(context, **changes):
    path = card_path(context.project)
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_saved_model_has_learnt_from_every_labelled_row(spend):
    card = load_card(spend.project)
    member = only_member(load_model(card.path(spend.project, "skops")))
    scaler = member["preparation"].parts["numbers"]["standardscaler"]
    assert card.refitted and card.rows == scaler.n_samples_seen_ == 300
    assert "customer_id" not in card.columns


def test_only_another_model_or_asking_again_trains(spend, copied):
    context = copied(spend)
    first = load_card(context.project).stamp
    ship(context, "1", "linear")
    assert load_card(context.project).stamp == first
    ship(context, "1", "linear", again=True)
    assert load_card(context.project).stamp != first
    assert ship(context, "1", "baseline").model == load_card(context.project).model == "baseline"
    assert len(list(context.project.folder.glob("model/*.skops"))) == 1


def test_without_a_holdout_the_evaluated_model_ships_untrained(make_run, generated, monkeypatch):
    changes = {"goal.target": "spend", "validation.holdout": 0, "models.names": ["linear"]}
    context, run = make_run(generated(100), changes)
    X = context.problem.X
    expected = Replay.open(context, run.id).evaluated(run.best).predict(X)
    monkeypatch.setattr(Replay, "_train", None)
    assert not ship(context, run.id, run.best).refitted
    saved = load_model(load_card(context.project).path(context.project, "skops"))
    np.testing.assert_array_equal(saved.predict(X), expected)


def test_a_failed_refit_leaves_the_model_before_it(spend, copied, monkeypatch, generated, predict):
    context = copied(spend)
    before = predict(context, generated(5))

    def full_disk(*_):
        raise WorkbenchError("No space left.")

    monkeypatch.setattr("workbench.deploy.save_model.save_reference", full_disk)
    with pytest.raises(WorkbenchError):
        ship(context, "1", "baseline")
    assert predict(context, generated(5)).equals(before)


def test_a_moved_project_works_without_its_table(churn, generated, cli, tmp_path):
    shutil.copytree(churn.project.folder, tmp_path / "far" / "away")
    generated(50, 1).to_csv("new.csv", index=False)
    moved = cli("predict", "far/away", "new.csv")
    assert moved.stdout == cli("predict", churn.project.folder, "new.csv").stdout != ""
    assert cli("drift", "far/away", "new.csv").exit_code == 0
    assert cli("export", "far/away", "--script", "m.py", "--report", "r.html").exit_code == 0
    assert "Part of this report is missing" in Path("r.html").read_text()
    assert str(churn.project.folder.parent) not in card_path(churn.project).read_text()


def test_changes_around_the_model_are_said_and_it_still_predicts(spend, copied, generated, predict):
    context = copied(spend)
    predict(context, generated(3))
    assert predict.said == ""
    edit_card(context, versions={"pandas": "0.1", "workbench": "0.0.1"})
    context.table.path.write_text(context.table.path.read_text().replace("Oslo", "Bonn"))
    context.project.save_recipe(context.recipe.edit({"validation.seed": 1}))
    assert len(predict(context, generated(3))) == 3
    for words in (
        "pandas 0.1 (now",
        "workbench 0.0.1 (now",
        "--refit",
        "table.csv has changed",
        "recipe has changed",
    ):
        assert words in predict.said


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda c: edit_card(c, format=3), "Upgrade"),
        (lambda c: edit_card(c, stamp="../../elsewhere"), "damaged"),
        (lambda c: edit_card(c, columns=["unheard of"]), "damaged"),
        (lambda c: card_path(c.project).write_text("{"), "damaged"),
        (lambda c: card_path(c.project).write_text("[" * 100_000), "damaged"),
        (lambda c: load_card(c.project).path(c.project, "skops").write_bytes(b"PK"), "damaged"),
        (lambda c: skops.io.dump([1], load_card(c.project).path(c.project, "skops")), "not run"),
        (lambda c: card_path(c.project).unlink(), "no saved model"),
    ],
)
def test_a_newer_or_damaged_model_is_explained_and_left_alone(damage, words, spend, copied, cli):
    context = copied(spend)
    damage(context)
    before = contents(context.project.folder)
    result = cli("predict", context.project.folder, context.table.path)
    assert result.exit_code == 2 and words in result.stderr
    assert contents(context.project.folder) == before
    if words == "Upgrade":
        with pytest.raises(WorkbenchError, match=words):
            ship(context, "1", "linear", again=True)
    else:
        ship(context, "1", "linear", again=True)
        assert load_card(context.project).path(context.project, "skops") not in before


class Foreign:
    loaded = False

    def __setstate__(self, state):
        Foreign.loaded = True


@pytest.mark.parametrize("foreign", [Foreign(), FunctionTransformer(print), EarlyStopping(0, True)])
def test_a_type_that_workbench_never_saves_is_refused_unloaded(foreign, tmp_path):
    skops.io.dump({"model": foreign}, tmp_path / "model.skops")
    with pytest.raises(WorkbenchError, match="no installed plug-in declares"):
        load_model(tmp_path / "model.skops")
    assert not Foreign.loaded


def test_a_project_holds_no_pickle(churn):
    files = [path for path in churn.project.folder.rglob("[!.]*.*") if path.is_file()]
    assert {path.suffix for path in files} <= {".toml", ".json", ".parquet", ".skops", ".txt"}
    with zipfile.ZipFile(load_card(churn.project).path(churn.project, "skops")) as archive:
        assert {Path(name).suffix for name in archive.namelist()} <= {".json", ".npy"}


def test_a_saved_model_names_workbench_only_by_its_stable_names(churn):
    found = skops.io.get_untrusted_types(file=load_card(churn.project).path(churn.project, "skops"))
    assert {name.rpartition(".")[0] for name in found if "workbench" in name} == {names.__name__}


def test_no_stable_name_is_ever_lost():
    released = Path(__file__).with_name("format2_names.txt").read_text().split()
    assert set(released) <= set(vars(names))


def test_the_quick_import_of_skops_trusts_the_same_types():
    listing = (
        "import skops.io._trusted_types as types\n"
        "print([sorted(names) for key, names in vars(types).items() if key.endswith('NAMES')])"
    )
    plain, quick = (
        subprocess.check_output([sys.executable, "-c", first + listing])
        for first in ("", "import workbench.saved.skops_io\n")
    )
    assert plain == quick and b"sklearn.linear_model" in plain
