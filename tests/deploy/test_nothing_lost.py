"""No command overwrites or deletes a file of the user's, and a change of model is whole."""

import errno
import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from itertools import count
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest

import workbench
from tests.surroundings import contents
from workbench.base.errors import WorkbenchError
from workbench.base.jobs.job import JobLauncher
from workbench.base.project import Project
from workbench.deploy import versions
from workbench.deploy.card import load_card
from workbench.deploy.retraining import retrain
from workbench.deploy.save_model import ship
from workbench.opening import open_store
from workbench.problem.context import Context

QUICK = ("--models", "linear", "--folds", 2)
THEIRS = ["forecast/q1.parquet", "model/mine.skops", "model/mine.card.json", "model/a.recipe.toml"]
THEIRS += ["data/samples/mine.parquet", "data/related/mine.parquet", "notes.txt"]


@pytest.fixture(autouse=True)
def unchecked(monkeypatch):
    for module in ("workbench.deploy.retraining.retrain", "workbench.tasks.prediction.training"):
        monkeypatch.setattr(f"{module}.BackgroundChecks", lambda _: Mock(cores=lambda: 0))
    monkeypatch.setattr("workbench.checks.runner.checks", dict)


def plant(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine")


@pytest.fixture(scope="module")
def newer(generated):
    return generated(200, 1).drop(columns="churn")


@pytest.fixture(scope="module")
def waiting(spend, newer, tmp_path_factory):
    """A copy of `spend` in which a retrained model waits."""
    folder = tmp_path_factory.mktemp("waiting") / "copy"
    shutil.copytree(spend.project.folder.parent, folder)
    newer.to_csv(folder / "newer.csv", index=False)
    project = Project(folder / "project")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(retrain, "BackgroundChecks", Mock())
        patch.setattr(retrain, "all_findings", lambda context: [])
        retrain.retrain(Context(project.read_recipe(), project), str(folder / "newer.csv"))
    return Context(project.read_recipe(), project)


@pytest.mark.parametrize(
    "names", [THEIRS[:1], THEIRS[1:2], ["lock"], ["recipe.toml"], ["recipe.toml", *THEIRS]]
)
def test_a_folder_of_the_users_is_refused_through_every_door(names, orders, cli, tmp_path):
    orders().assign(p=1.0).to_csv("orders.csv", index=False)
    plant(folder := tmp_path / "mine", names)
    if "recipe.toml" in names:
        recipe = '# Mine.\nformat = 2\n[data]\npath = "../orders.csv"\n[goal]\ntarget = "delay"\n'
        (folder / "recipe.toml").write_text(recipe)
    before, table = contents(folder), ["orders.csv", "--target", "delay"]
    for command in (["run", *table], ["audit", *table, "--predictions", "p"]):
        assert "neither empty nor a Workbench project" in cli(*command, "--out", folder).stderr
    with pytest.raises(WorkbenchError, match="neither empty"):
        workbench.run(orders(), folder, target="delay")
    if len(names) > 1:
        assert "--out NEW_FOLDER" in cli("run", folder).stderr
        with closing(open_store(folder, JobLauncher())) as store:
            assert "neither empty" in store.read_only
    assert contents(folder) == before


def test_the_app_passes_over_a_folder_that_has_its_projects_name(orders, tmp_path):
    orders().to_csv("orders.csv", index=False)
    plant(tmp_path / "orders.workbench", THEIRS)
    with closing(open_store(Path("orders.csv"), JobLauncher())) as store:
        assert store.project.folder.name == "orders-2.workbench"


def test_the_users_files_in_a_project_outlast_its_models(waiting, copied, cli):
    context = copied(waiting)
    plant(folder := context.project.folder, THEIRS)
    for flag in ("--replace", "--restore"):
        assert cli("retrain", folder, flag).exit_code == 0
    ship(context, "1", "linear", again=True)
    for part in ("samples", "related"):
        context.project.keep_newest(folder / "data" / part, 0)
    assert all((folder / name).read_text() == "mine" for name in THEIRS)


def test_a_new_forecast_deletes_only_the_last_ones_history(cli, tmp_path):
    days = pd.date_range("2024-01-01", periods=60)
    pd.DataFrame({"day": days, "sold": days.day_of_week + days.day}).to_csv("s.csv", index=False)
    cli(
        "run",
        "s.csv",
        "--target",
        "sold",
        "--time",
        "day",
        "--horizon",
        3,
        "--budget",
        2,
        "--out",
        "p",
    )
    plant(tmp_path / "p", THEIRS)
    assert cli("run", "p", "--refit").exit_code == 0
    stamps = {path.name.split(".")[0] for path in Path("p/forecast").glob("*.parquet")}
    assert len(stamps - {"q1"}) == 1
    assert Path("p/forecast/q1.parquet").read_text() == "mine"
    shutil.copy("s.csv", "newer.csv")
    refused = cli("forecast", "p", "--history", "newer.csv", "--out", "newer.csv")
    assert "is a source file" in refused.stderr


def test_git_takes_only_the_recipe_and_a_clone_runs(spend, cli):
    def git(*arguments):
        return subprocess.run(
            ["git", *arguments], capture_output=True, text=True, check=True
        ).stdout

    git("init")
    command = ("run", spend.table.path, "--target", "spend", *QUICK, "--out")
    cli(*command, "p")
    git("add", "p")
    assert git("ls-files") == "p/recipe.toml\n"
    git("clean", "-fdx", "p")
    assert cli(*command, "p").exit_code == 0 and Path("p/.gitignore").exists()
    plant(Path("q"), [".gitignore"])
    assert cli(*command, "q").exit_code == 0 and Path("q/.gitignore").read_text() == "mine"


WRITERS = {
    "out.csv": ("predict", "new.csv", "--out"),
    "out.parquet": ("predict", "new.csv", "--out"),
    "coefficients": ("export", "--coefficients"),
    "script": ("export", "--script"),
    "report": ("export", "--report"),
    "graph": ("export", "--onnx"),
}


@pytest.mark.parametrize("own", WRITERS)
def test_every_writer_spares_inputs_projects_and_other_kinds(
    own, waiting, churn, copied, newer, shop_db, cli, tmp_path
):
    context, (command, *flags) = copied(waiting), WRITERS[own]
    folder = context.project.folder
    cli("retrain", folder, "--replace")
    shutil.copytree(churn.project.folder, "other")
    newer.to_csv("new.csv", index=False)
    Path("link.csv").symlink_to("copy/table.csv")
    Path("hard.csv").hardlink_to("copy/table.csv")
    Path("through").symlink_to("other")
    shutil.copy(shop_db, "database.csv")
    newer.to_parquet("typed.csv")
    Path("notes.md").write_text("# Notes\n\nFirst, ask.\n")
    Path("keys").write_text(json.dumps({"a": 1, "b": 2}))
    spared = {
        "source file": ["copy/table.csv", "copy/newer.csv", "link.csv", "hard.csv"],
        "own files": [folder / "recipe.toml", folder / "model" / "new.csv"],
        "the project": ["other/recipe.toml", "other/runs/1/x.csv", "through/model/manifest.json"],
        "is a database": [shop_db, "database.csv"],
        "is a Parquet table": ["typed.csv"],
        "is a text file": ["notes.md", "keys"],
    }
    before = contents(tmp_path)
    for words, paths in spared.items():
        for path in paths:
            assert words in cli(command, folder, *flags, path).stderr, path
    assert contents(tmp_path) == before
    assert [cli(command, folder, *flags, own).exit_code for _ in range(2)] == [0, 0]


def test_an_audit_spares_its_files(orders, shop_db, cli):
    orders().assign(p=lambda rows: rows.delay + 1).to_csv("scored.csv", index=False)
    orders(seed=1).to_csv("train.csv", index=False)
    found = workbench.audit("scored.csv", "delay", "p", train="train.csv")
    for path in ("scored.csv", "train.csv", shop_db):
        with pytest.raises(WorkbenchError, match="never overwritten"):
            found.report(path)
    assert found.report("audit.html") == found.report("audit.html")


@pytest.mark.parametrize("flag", ["--replace", "--restore"])
def test_a_full_disk_changes_all_or_nothing_and_the_message_says_which(
    flag, waiting, cli, tmp_path, monkeypatch
):
    outcomes = set()
    for allowed in count():
        shutil.copytree(waiting.project.folder.parent, tmp_path / str(allowed))
        project, calls = Project(tmp_path / str(allowed) / "project"), count()
        if flag == "--restore":
            cli("retrain", project.folder, "--replace")
        for lock in ("lock", "model/lock"):
            project.lock_file(project.folder / lock, "`workbench retrain`", "").release()
        before, rows = contents(project.folder), load_card(project).rows

        def filling(real, calls=calls, allowed=allowed):
            def call(*arguments, **keywords):
                if next(calls) >= allowed:
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                return real(*arguments, **keywords)

            return call

        with monkeypatch.context() as patch:
            for name in ("touch", "write_text", "replace"):
                patch.setattr(Path, name, filling(getattr(Path, name)))
            patch.setattr(os, "fsync", filling(os.fsync))
            result = cli("retrain", project.folder, flag)
        card = load_card(project)
        outcomes.add(result.exit_code)
        assert card.cautions(project.read_recipe()) == []
        if result.exit_code:
            assert "No space left on device. Nothing has changed" in result.stderr
            after = contents(project.folder)
            assert {n for n in {*before, *after} if before.get(n) != after.get(n)} <= {
                n for n in after if Path(n).name == "lock"
            }
        else:
            assert card.rows == 800 - rows and versions.find_previous(project, card).rows == rows
        if next(calls) <= allowed:
            break
    assert outcomes == {0, 2}


def test_one_call_exports_one_model_though_it_is_replaced_meanwhile(
    waiting, copied, cli, monkeypatch
):
    from workbench.export.folder import export

    project, real = copied(waiting).project, export.export_folder
    flags = ["--onnx", "m.onnx", "--script", "m.py", "--coefficients", "m.csv"]
    cli("export", project.folder, *flags)
    alone = [Path(name).read_bytes() for name in flags[1::2]]

    def then_replaced(*arguments):
        done = real(*arguments)
        versions.replace_saved(Project(project.folder), project.read_recipe())
        return done

    monkeypatch.setattr(export, "export_folder", then_replaced)
    assert (
        cli("export", project.folder, "--model", "m", *flags, "--report", "m.html").exit_code == 0
    )
    assert load_card(project).rows == 500
    assert [Path(name).read_bytes() for name in flags[1::2]] == alone
    assert "300 rows" in Path("m.html").read_text() and "500 rows" not in Path("m.html").read_text()


@pytest.mark.parametrize("in_place", [False, True])
def test_a_rolling_window_keeps_every_old_row(in_place, spend, copied, newer, cli):
    context = copied(spend)
    old = pd.read_csv(context.table.path, dtype=str, keep_default_na=False)
    window = context.table.path if in_place else "window.csv"
    pd.concat([old[20:], newer[:20]]).to_csv(window, index=False)
    assert cli("retrain", context.project.folder, window, "--replace").exit_code == 0
    table = Context(context.project.read_recipe()).table.frame
    assert len(table) == 320
    pd.testing.assert_frame_equal(table[:300], spend.table.frame)


def test_a_row_corrected_under_its_id_counts_once(spend, copied, newer, cli):
    context = copied(spend)
    old = pd.read_csv(context.table.path, dtype=str, keep_default_na=False)
    old.loc[50:54, "size"] = "7.5"
    pd.concat([old[10:], newer[:20]]).to_csv("fixed.csv", index=False)
    cli("retrain", context.project.folder, "fixed.csv", "--replace")
    table = Context(context.project.read_recipe()).table.frame
    assert len(table) == table.customer_id.nunique() == 320 and (table["size"] == 7.5).sum() == 5


@pytest.mark.parametrize("newer_rows", [["shop.db", "--table", "orders"], ["more.csv"]])
def test_a_retrained_project_still_refreshes_from_its_database(newer_rows, orders, shop_db, cli):
    def add(rows):
        with closing(sqlite3.connect(shop_db)) as file:
            rows.to_sql("orders", file, index=False, if_exists="append")

    cli("run", shop_db, "--table", "orders", "--target", "delay", *QUICK, "--out", "p")
    add(more := orders(30, 5))
    more.to_csv("more.csv", index=False)
    assert cli("retrain", "p", *newer_rows, "--replace", "--json").json["saved"]["rows"] == 330
    assert cli("run", "p").exit_code == 0 and load_card(Project(Path("p"))).rows == 330
    add(orders(15, 6))
    assert cli("run", "p", "--refresh").exit_code == 0
    assert load_card(Project(Path("p"))).rows == 345
