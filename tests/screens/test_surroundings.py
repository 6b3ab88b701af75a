"""The app on a project that is read-only, moved, or at work on another host."""

import contextlib
import queue
import shutil

import pytest

from screens.background import Derived, Waiting
from tests.surroundings import OTHER_HOST, contents, job_on_another_host, read_only
from workbench.base.project import Project
from workbench.models.run import Entry, load_run, publish


@pytest.fixture(scope="module")
def raced(make_run):
    return make_run("houses", {"goal.target": "price", "models.names": ["linear", "tree"]})[0]


@pytest.fixture
def project(raced, tmp_path):
    shutil.copytree(raced.project.folder.parent, tmp_path / "copy")
    return Project(tmp_path / "copy" / "project")


def said(app):
    return " ".join(app.text.split())


@pytest.mark.parametrize("real_jobs", [False, True])
async def test_a_read_only_project_opens_for_viewing(open_app, project, real_jobs):
    before = contents(project.folder)
    with read_only(project.folder):
        async with open_app(project.folder, real_jobs=real_jobs) as app:
            assert "Open for viewing only" in app.text
            await app.press("5", "m", *"tree", "enter")
            assert "Summary: tree" in app.text and "out of fold" in app.text
            for keys in (["r", "enter"], ["escape", "4", "r"], ["6", "enter"]):
                await app.press(*keys)
                assert "✗ This project is read-only" in app.text
            assert "read-only" in app.text.splitlines()[1]
    assert contents(project.folder) == before


async def test_a_project_that_is_moved_while_open_says_so(open_app, project, tmp_path):
    async with open_app(project.folder) as app:
        project.folder.rename(tmp_path / "moved")
        await app.press("4")
        assert "The project was moved or deleted" in app.text
        await app.press("b", "7", "enter")
        assert "✗ The project was moved" in app.text
    assert not project.folder.exists()


async def test_the_table_is_asked_for_until_it_is_the_right_one(open_app, project, tmp_path):
    (tmp_path / "copy" / "houses.csv").rename(tmp_path / "houses.csv")
    (tmp_path / "wrong.csv").write_text("a,b\n1,2\n3,4\n")
    async with open_app(project.folder) as app:
        assert "▸houses.csv" in app.text
        await app.press(*"wrong", "enter")
        assert "Where is the table now?" in app.text and "no column price" in app.text
        await app.press(*"houses", "enter")
        assert app.store.is_fresh(app.store.run)
    assert project.read_recipe().data.path == str(tmp_path / "houses.csv")


async def test_a_job_of_another_host_is_shown_and_left_running(open_app, project):
    async with open_app() as app:
        with job_on_another_host(project):
            app.app.open_project(project.folder)
            await app.settle(jobs=False)
            assert f"on {OTHER_HOST}" in app.text
            await app.press("ctrl+c", settle=False)
            assert f"open the project on {OTHER_HOST}" in said(app)
            await app.press("q", settle=False)
            assert "Leave it running" in app.text and "Stop it" not in app.text


async def test_a_key_fits_the_models_whose_worker_was_lost(open_app, project):
    run = load_run(project, "1")
    lost = Entry(
        model="tree", status="failed", error="Its worker ran out of memory.", stop="worker_lost"
    )
    kept = [run.entry("linear"), run.entry("baseline")]
    publish(project, run.model_copy(update={"leaderboard": [*kept, lost]}))
    async with open_app(project.folder) as app:
        await app.press("4")
        assert "r fits what is missing" in app.text
        await app.press("r")
        assert app.store.run.entry("tree") and not app.store.run.lost
        assert app.store.run.entry("linear").seconds == kept[0].seconds


async def test_too_little_memory_is_said_and_survived(open_app, project, monkeypatch):
    monkeypatch.setattr("workbench.sources.read.examine", lambda *_: bytes(2**60))
    async with open_app(project.folder) as app:
        assert "not enough memory" in app.text and app.app.workspace is None


def test_a_thread_is_busy_until_it_has_woken_the_app():
    seen = queue.Queue()
    derived = Derived(lambda: seen.put(derived.busy))
    with contextlib.suppress(Waiting):
        derived.get(abs, (-1,))
    assert seen.get()
