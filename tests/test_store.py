import time

import pytest

from workbench.base.errors import SourceMissingError, WorkbenchError
from workbench.base.jobs.job import JobLauncher
from workbench.features.reliance import RELIANCE
from workbench.opening import open_store
from workbench.tasks.catalog import RACE


@pytest.fixture
def raced(make_run):
    context, _ = make_run("penguins", {"goal.target": "species", "models.names": ["linear"]})
    store = open_store(context.project.folder, JobLauncher())
    yield store
    store.close()


def test_an_edit_makes_only_what_it_touches_stale_and_undo_brings_it_back(raced):
    raced.edit({"goal.question": "Which?", "goal.success": 0.1}, "ask")
    assert raced.slot(RACE).value is not None
    raced.edit({"steps": [{"op": "scale"}]}, "scale")
    assert raced.slot(RACE).value is None and raced.slot(RACE).stale is not None
    assert not raced.is_fresh(raced.run)
    assert raced.undo() == "scale"
    assert raced.is_fresh(raced.run)
    assert raced.redo() == "scale"
    assert len(raced.recipe.steps) == 1


def test_every_edit_and_its_undo_outlive_the_app(raced):
    raced.edit({"goal.question": "Which?"}, "ask")
    raced.close()
    again = open_store(raced.project.folder, JobLauncher())
    assert again.recipe.goal.question == "Which?"
    assert again.undo() == "ask" and again.recipe.goal.question is None
    again.close()


def test_subscribers_hear_only_of_their_slices(raced):
    heard = []
    raced.subscribe(["recipe"], lambda: heard.append("recipe"))
    raced.subscribe(["table"], lambda: heard.append("table"))
    raced.edit({"validation.seed": 3}, "seed")
    assert heard == ["recipe"]


def test_a_second_writer_is_told_who_holds_the_project(raced, cli):
    result = cli("run", raced.project.folder)
    assert result.exit_code == 2 and "the Workbench app" in result.stderr


def test_a_refused_edit_changes_nothing(raced):
    before = raced.recipe
    with pytest.raises(WorkbenchError, match="folds"):
        raced.edit({"validation.folds": 0}, "folds")
    assert raced.recipe == before == raced.project.read_recipe()


def test_a_project_whose_table_has_gone_says_where_it_was(raced):
    raced.close()
    raced.table.path.unlink()
    with pytest.raises(SourceMissingError, match=r"penguins\.csv"):
        open_store(raced.project.folder, JobLauncher())


def test_a_result_that_newer_code_made_is_an_error_and_is_not_asked_for_again(raced, monkeypatch):
    monkeypatch.setattr("workbench.base.project.code_version", lambda: "before the update")
    raced.start_automatic(RELIANCE)
    while not raced.poll():
        time.sleep(0.05)
    assert "was updated" in raced.slot(RELIANCE).error
