"""Folders as data platforms write them: held, streamed and read by the exported script."""

import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable, write_deltalake

from tests.base.test_processes import wait_for
from workbench.base.errors import WorkbenchError
from workbench.base.jobs.job import JobLauncher
from workbench.base.recipe import parse_recipe
from workbench.opening import open_store
from workbench.problem.loading import load_table
from workbench.sources.read import read_table
from workbench.tasks.catalog import STANDINGS

RUN = ["--target", "y", "--models", "linear", "--folds", 2, "--budget", 600]


def rows():
    random = np.random.default_rng(0)
    x, ok = random.normal(size=300).round(3), random.random(300) < 0.5
    y = (x + 3 * ok + random.normal(size=300)).round(3)
    return pd.DataFrame({"x": x, "ok": ok, "y": y})


def thirds():
    Path("t").mkdir()
    return enumerate(rows()[start : start + 100] for start in (0, 100, 200))


def delta():
    write_deltalake("t", rows().assign(y=0.0))
    write_deltalake(
        "t", pd.concat([rows(), rows().assign(x=99.0)], ignore_index=True), mode="overwrite"
    )
    DeltaTable("t").delete("x = 99")


def athena():
    for n, part in thirds():
        part.to_parquet(f"t/20240701_144951_00037_{n}", index=False)


def json_lines():
    for n, part in thirds():
        part.to_json(f"t/part-{n}.{['jsonl', 'json', 'json.gz'][n]}", orient="records", lines=True)
    Path("t/schema.json").write_text("{}")


def zipped():
    for n, part in thirds():
        part.to_csv(f"t/{n}.{['csv', 'csv.zip', 'csv.gz'][n]}", index=False)


def retyped():
    for n, part in thirds():
        part.astype({"ok": int if n == 2 else bool}).to_parquet(f"t/{n}.parquet", index=False)


def linked():
    for n, part in thirds():
        Path(f"t/{n}").mkdir()
        part.to_csv(f"t/{n}/part.csv", index=False)
    shutil.move("t/1", "elsewhere")
    Path("t/1").symlink_to("../elsewhere")
    Path("t/latest").symlink_to("2")
    Path("t/0/up").symlink_to("..")


LAYOUTS = [delta, athena, json_lines, zipped, retyped, linked]


@pytest.mark.parametrize("write", LAYOUTS)
@pytest.mark.parametrize("sample", [0, 1000])
def test_held_or_streamed_it_is_the_table_that_was_written(write, sample):
    write()
    table = load_table(parse_recipe({"format": 2, "data": {"path": "t", "sample": sample}}))
    assert table.kinds == {"x": "numeric", "ok": "boolean", "y": "numeric"}
    found = table.frame.sort_values(["x", "y"], ignore_index=True)
    expected = rows().sort_values(["x", "y"], ignore_index=True)
    assert found[["x", "y"]].equals(expected[["x", "y"]])
    assert found.ok.astype("str").tolist() == expected.ok.astype("str").tolist()


@pytest.mark.parametrize("write", [delta, athena, json_lines, retyped])
def test_the_script_reads_the_same_rows(write, cli):
    write()
    assert cli("run", "t", *RUN, "--out", "p").exit_code == 0
    cli("predict", "p", "t", "--out", "ours.csv")
    assert cli("export", "p", "--script", "train.py").exit_code == 0
    subprocess.run([sys.executable, "train.py", "t", "t", "theirs.csv"], check=True)
    ours, theirs = (pd.read_csv(name).prediction for name in ("ours.csv", "theirs.csv"))
    assert len(ours) == 300 and np.allclose(ours, theirs)


@pytest.mark.parametrize("named", ["lake", "lake/t", "lake/t/*/*.parquet", "lake/t/**"])
def test_deleted_rows_stay_deleted_however_a_delta_table_is_named(named):
    frame = rows().assign(town=["a b", "c/d", "e"] * 100)
    write_deltalake("lake/t", frame, partition_by="town")
    DeltaTable("lake/t").delete("x > 0")
    found = read_table(Path(named)).frame
    assert (
        found.town.value_counts().to_dict() == frame.query("x <= 0").town.value_counts().to_dict()
    )


def test_a_delta_table_that_cannot_be_read_says_why(monkeypatch):
    write_deltalake("v", rows(), configuration={"delta.enableDeletionVectors": "true"})
    with pytest.raises(WorkbenchError, match=r"Delta table .*deletionVectors"):
        read_table(Path("v"))
    delta()
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(WorkbenchError, match="the `delta` extra"):
        read_table(Path("t"))


@pytest.mark.parametrize("named", ["t", "t/*"])
@pytest.mark.parametrize(
    ("mark", "format"), [("metadata/v1.metadata.json", "Iceberg"), (".hoodie/properties", "Hudi")]
)
def test_other_lake_tables_are_refused_by_name(named, mark, format):
    athena()
    Path("t", mark).parent.mkdir()
    Path("t", mark).write_text("{}")
    with pytest.raises(WorkbenchError, match=format):
        read_table(Path(named))


@pytest.mark.parametrize("named", ["t", "t/*/*.csv", "t/**/*.csv"])
def test_a_partition_that_cannot_be_read_is_refused_by_name(named, monkeypatch):
    linked()
    Path("t/0/up").unlink()
    assert len(read_table(Path(named)).frame) == 300
    with monkeypatch.context() as patch:  # root may read any folder
        access = os.access
        patch.setattr(os, "access", lambda path, mode: path != Path("t/0") and access(path, mode))
        with pytest.raises(WorkbenchError, match="t/0: permission is denied"):
            read_table(Path(named))
    shutil.rmtree("elsewhere")
    with pytest.raises(WorkbenchError, match="t/1: it is a link to nothing"):
        read_table(Path(named))


def test_no_file_is_passed_over_unnamed():
    zipped()
    Path("t/more.txt").write_text("x,ok,y\n1,True,2\n")
    assert "Left out `more.txt`" in read_table(Path("t")).notes[1]
    rows().to_excel("t/3.xlsx", index=False)
    with pytest.raises(WorkbenchError, match=r"both 0\.csv and 3\.xlsx"):
        read_table(Path("t"))


@pytest.mark.parametrize("named", ["lake", "lake/t", "lake/t/*.parquet"])
def test_the_exports_of_a_delta_table_pin_deltalake(named, cli):
    write_deltalake("lake/t", rows())
    assert cli("run", named, *RUN, "--out", "p").exit_code == 0
    assert cli("export", "p", "--model", "m", "--script", "train.py").exit_code == 0
    assert "deltalake==" in Path("m/requirements.txt").read_text()
    assert '"deltalake==' in Path("train.py").read_text()


def test_a_model_of_other_files_is_exported_without_deltalake(cli):
    athena()
    assert cli("run", "t", *RUN, "--out", "p").exit_code == 0
    assert cli("export", "p", "--model", "m", "--script", "train.py").exit_code == 0
    assert "deltalake" not in Path("m/requirements.txt").read_text()
    assert "deltalake==" not in Path("train.py").read_text()


def test_the_apps_jobs_read_a_delta_table():
    """Its library cannot be used in the fork of a process that has used it."""
    delta()
    with closing(JobLauncher()) as launcher, closing(open_store(Path("t"), launcher)) as store:
        job = store.start(STANDINGS, version=[])
        wait_for(store.poll)
        assert job.progress.error is None


def test_checks_in_two_processes_read_a_second_delta_table(cli, monkeypatch):
    monkeypatch.setattr("workbench.checks.runner.FEWEST_CELLS", 0)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)), columns=["a", "b", "y"])
    write_deltalake("train", frame[:300])
    write_deltalake("test", frame[300:])
    found = cli("check", "train", "--target", "y", "--test", "test", "--json").json
    assert "drift" in found["checked"] and not found["failed"]
