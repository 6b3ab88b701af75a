"""A project among links, moves, other hosts, read-only disks and too little memory."""

import os
import shutil
import stat
from pathlib import Path

import pytest

from tests.surroundings import OTHER_HOST, contents, job_on_another_host, read_only
from workbench.base.errors import ReadOnlyError, WorkbenchError
from workbench.base.files import scratch_in
from workbench.base.jobs.job import Job, JobLauncher, Progress, Request
from workbench.base.project import FOLDERS, Project
from workbench.deploy.save_model import ship
from workbench.models.run import load_runs
from workbench.opening import open_store
from workbench.running import run_project
from workbench.tasks.catalog import RACE


@pytest.fixture
def context(spend, copied):
    return copied(spend)


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "precious.skops").write_text("precious")
    return tmp_path / "outside"


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_no_file_is_written_through_a_link_in_the_project(context, outside, link):
    folder = context.project.folder
    for name in ("lock", "model/lock", "history.json"):
        (folder / name).unlink(missing_ok=True)
        link(folder / name, outside / "precious.skops")
    before, store = contents(outside), open_store(folder, JobLauncher())
    store.edit({"goal.question": "How much?"}, "ask")
    with pytest.raises(WorkbenchError, match="in use"):
        context.project.lock("another")
    store.close()
    ship(context, "1", "linear", again=True)
    assert contents(outside) == before


def test_a_lock_that_is_a_dangling_link_creates_nothing_outside(context, outside):
    (context.project.folder / "lock").unlink(missing_ok=True)
    (context.project.folder / "lock").symlink_to(outside / "new")
    context.project.lock("a test").release()
    assert not (outside / "new").exists()


@pytest.mark.parametrize("name", [*FOLDERS, "runs/1"])
def test_a_folder_that_is_a_link_is_named_and_left_alone(context, outside, name, cli):
    linked = context.project.folder / name
    if linked.exists():
        shutil.copytree(linked, outside, dirs_exist_ok=True)
        shutil.rmtree(linked)
    linked.symlink_to(outside)
    before = contents(outside)
    with pytest.raises(ReadOnlyError, match=f"`{linked.name}` in the project is a link"):
        context.project.write_text(linked / "deeper" / "file", "")
    if name in FOLDERS:
        assert "is a link" in cli("run", context.project.folder, "--refit").stderr
        store = open_store(context.project.folder, JobLauncher())
        assert "is a link" in store.read_only and store.run.best
        store.close()
    assert contents(outside) == before


def test_a_jobs_record_cannot_name_files_elsewhere():
    with pytest.raises(ValueError, match="key"):
        Request(key="../../x", title="", function="", arguments={}, recipe={}, digest="")


@pytest.mark.parametrize("progress_names_host", [True, False])
def test_a_job_of_another_host_is_named_and_never_signalled(context, progress_names_host, cli):
    with job_on_another_host(context.project, progress_names_host) as bystander:
        where = f"process {bystander.pid} on {OTHER_HOST}"
        assert where in cli("run", context.project.folder).stderr
        store = open_store(context.project.folder, JobLauncher())
        (job,) = store.jobs.values()
        with pytest.raises(WorkbenchError, match=where):
            store.cancel(job)
        assert store.jobs
        store.close()
        assert job.file("request").exists()


def test_a_job_that_had_just_ended_when_the_project_opened_is_let_go(context):
    with job_on_another_host(context.project):
        (progress,) = context.project.folder.glob("jobs/*.progress")
        progress.write_text(Progress(finished=True).model_dump_json())
        store = open_store(context.project.folder, JobLauncher())
        assert store.poll() and not store.jobs
        store.close()


def test_a_cancelled_job_leaves_no_part_of_its_output(context, tmp_path):
    arguments = {"out": str(tmp_path / "out.csv")}
    request = Request(key="k", title="", function="", arguments=arguments, recipe={}, digest="")
    (partial := scratch_in(tmp_path)).touch()
    Job(context.project, request, progress=Progress(pid=os.getpid())).kill()
    assert not partial.exists()


@pytest.mark.parametrize("replaced", [False, True])
def test_a_project_that_is_moved_while_open_refuses_edits(context, tmp_path, replaced):
    folder = context.project.folder
    store = open_store(folder, JobLauncher())
    folder.rename(tmp_path / "moved")
    if replaced:
        folder.mkdir()
    with pytest.raises(WorkbenchError, match="moved or deleted while in use"):
        store.edit({"goal.question": "Where?"}, "ask")
    store.close()
    assert folder.exists() == replaced and not contents(folder)


def test_a_project_that_is_moved_during_a_race_is_an_error(context, tmp_path):
    folder, recipe = context.project.folder, context.recipe.edit({"validation.seed": 5})

    def move(*_):
        if folder.exists():
            folder.rename(tmp_path / "moved")

    with pytest.raises(WorkbenchError, match="moved or deleted while in use"):
        run_project(Project(folder), recipe, report=move)
    assert not folder.exists() and load_runs(Project(tmp_path / "moved"))[0]


def test_the_old_model_is_deleted_only_once_the_new_one_is_on_the_disk(context, monkeypatch):
    events, sync, rename, unlink = [], os.fsync, Path.replace, Path.unlink

    def synced(file):
        events.append("folder" if stat.S_ISDIR(os.fstat(file).st_mode) else "file")
        sync(file)

    def deleted(path):
        unlink(path)
        events.append("delete")

    monkeypatch.setattr(os, "fsync", synced)
    monkeypatch.setattr(Path, "replace", lambda old, new: events.append(rename(old, new).suffix))
    monkeypatch.setattr(Path, "unlink", deleted)
    ship(context, "1", "linear", again=True)
    parts = [".skops", *[".parquet"] * 3]
    written = [["file", part, "folder"] for part in (*parts, ".json")]
    assert events == [event for each in written for event in each] + ["delete"] * len(parts)


def test_predictions_keep_the_mode_of_the_file_they_replace(spend, tmp_path, cli):
    (out := tmp_path / "out.csv").touch(0o600)
    assert cli("predict", spend.project.folder, spend.table.path, "--out", out).exit_code == 0
    assert out.stat().st_size and out.stat().st_mode & 0o777 == 0o600


def test_every_command_but_run_works_on_a_read_only_project(context, cli):
    folder, table = context.project.folder, context.table.path
    shutil.rmtree(folder / "results")
    for kept in folder.glob("runs/1/*.skops"):
        kept.unlink()
    with read_only(folder):
        exported = cli("export", folder, "--report", "r.html", "--script", "s.py")
        assert exported.exit_code == 0 and "missing" not in exported.stderr
        checked = cli("check", folder, "--json").json
        assert "no-skill" in checked["checked"] and not checked["failed"]
        assert cli("predict", folder, table).exit_code == cli("drift", folder, table).exit_code == 0
        refused = cli("run", folder)
        assert refused.exit_code == 2 and "is read-only" in refused.stderr


def test_a_read_only_store_shows_another_model_but_changes_nothing(context):
    with read_only(context.project.folder):
        store = open_store(context.project.folder, JobLauncher())
        store.edit({"models.use": "baseline"}, "use")
        assert store.undo() == "use"
        for change in (lambda: store.edit({"validation.seed": 1}, ""), lambda: store.start(RACE)):
            with pytest.raises(ReadOnlyError, match="read-only"):
                change()
        store.close()
    assert store.recipe == context.recipe and not store.project.cache.exists()


@pytest.fixture
def table_left_behind(context, tmp_path):
    store = open_store(context.project.folder, JobLauncher())
    store.edit({"goal.question": "How much?"}, "ask")
    store.close()
    return context.project.folder.rename(tmp_path / "alone"), store.table.path


def test_commands_say_how_to_point_at_the_table_and_run_remembers(table_left_behind, cli):
    folder, table = table_left_behind
    for command in (["check"], ["export", "--report", "r.html"], ["run"]):
        assert "--data FILE" in cli(*command, folder).stderr
        pointed = cli(*command, folder, "--data", table)
        assert pointed.exit_code == 0 and "missing" not in pointed.stderr
    store = open_store(folder, JobLauncher())
    assert [run.id for run in store.runs] == ["1"] and store.is_fresh(store.run)
    assert store.undo() == "ask" and store.table_is_current
    store.close()


def test_pointing_at_the_wrong_table_changes_nothing(table_left_behind, cli):
    folder, table = table_left_behind
    Path("other.csv").write_text("a,b\n1,2\n3,4\n")
    before = contents(folder)
    assert "`spend`" in cli("run", folder, "--data", "other.csv").stderr
    assert "no file nowhere.csv" in cli("run", folder, "--data", "nowhere.csv").stderr
    assert "for a project or a recipe" in cli("run", table, "--data", table).stderr
    assert contents(folder) == before


@pytest.mark.parametrize("command", ["profile", "check", "rank"])
def test_too_little_memory_is_one_message(spend, command, cli, monkeypatch):
    monkeypatch.setattr("workbench.sources.read.examine", lambda *_: bytes(2**60))
    result = cli(command, spend.table.path, *["--target", "spend"] * (command != "profile"))
    assert result.exit_code == 2 and "not enough memory" in result.stderr
