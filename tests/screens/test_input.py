"""Other ways in than the default keys: the user's own, the mouse, and the palette's words."""

import subprocess
import sys

import pytest
from textual import events

from screens.actions import ACTIONS
from screens.keymap import keymap_path
from workbench.tasks.catalog import RACE


@pytest.fixture(scope="module")
def churn(make_context):
    return make_context("churn", {"goal.target": "churn"})


def configure(text):
    keymap_path().parent.mkdir(parents=True)
    keymap_path().write_text(text)


async def test_keys_are_remapped_by_name_and_the_footer_follows(open_app, churn):
    configure(
        'next_stage = ["j", "f5"]\nnumbered_stage = ["a", "s", "d"]\n[navigation]\nundo = "z"'
    )
    async with open_app(churn) as app:
        assert "j next" in app.text and "z undo" in app.text
        await app.press("n", "j")
        assert app.app.workspace.stage.name == "data"
        await app.press("d")
        assert app.app.workspace.stage.name == "features"
        await app.press("z")
        assert "nothing to undo" in app.text and not app.app.workspace.zoomed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("udno = 'z'", "no udno. Did you mean undo"),
        ("undo = 'zz'", "zz is not a key"),
        ("undo", "keys.toml"),
    ],
)
async def test_a_fault_in_the_keys_is_named_and_the_defaults_stay(open_app, churn, text, message):
    configure(text)
    async with open_app(churn) as app:
        assert message in " ".join(app.text.split()) and "u undo" in app.text


async def point(app, words, kind=events.MouseDown):
    y, row = next((y, row) for y, row in enumerate(app.text.splitlines()) if words in row)
    x = row.index(words)
    app.app.post_message(kind(None, x, y, 0, 0, 1, False, False, False, x, y))
    await app.settle()


async def test_the_mouse_chooses_a_stage_a_view_and_a_row_and_scrolls(open_app, churn):
    async with open_app(churn) as app:
        await point(app, "2 Data")
        await point(app, "monthly_bill")
        assert "▸monthly_bill" in app.text
        await point(app, "contract", events.MouseScrollDown)
        assert "▸support_calls" in app.text
        await point(app, "Missing  ")
        await point(app, "File")
        assert app.view.TITLE == "File"
        await app.press("?")
        await point(app, "1 Goal")
        assert app.view.TITLE == "File"


async def test_the_palette_knows_the_words_that_users_bring(open_app, churn):
    words = {"join": "Related", "weight": "Money", "forecast": "Task", "sql": "database"}
    words |= {"shap": "Predict", "fairness": "By group", "retrain": "Retrain"}
    async with open_app(churn) as app:
        for word, place in words.items():
            await app.press(":")
            await app.type(word)
            rows = app.app.dialogs[-1].rows
            assert any(place in str(rows.rows[k][0]) for k in rows._shown[:3]), word
            await app.press("escape")
        assert "race.start" in ACTIONS


async def test_ctrl_c_ends_a_real_race_and_its_workers(open_app, make_context):
    import psutil

    context = make_context("churn", {"goal.target": "churn", "models.budget": 600})
    async with open_app(context, real_jobs=True) as app:
        await app.press("4")
        await app.press("enter", settle=False)
        await app.until("baseline")
        job = psutil.Process(app.store.slot(RACE).job.progress.pid)
        processes = [job, *job.children(recursive=True)]
        await app.press("ctrl+c")
        assert "Stopped" in app.text and not app.store.jobs
        alive = psutil.wait_procs(processes, 10)[1]
        assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)


def test_goal_needs_none_of_the_slow_libraries():
    code = "import sys, screens.app, screens.workspace, workbench.opening;"
    code += "print({'sklearn', 'scipy', 'plotext', 'duckdb'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
