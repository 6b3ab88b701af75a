import re

import numpy as np
import pandas as pd
import pytest

from workbench.checks.catalog import Check, checks
from workbench.checks.due_checks import inspect
from workbench.evaluate.scores import HOLDOUT

ODD = "[/] 年\x1b[31m"


@pytest.fixture(scope="module")
def checked(make_context):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 3)).round(2), columns=["a", "b", "y"])
    frame["y"] = (frame.y + frame.a + frame.b).round(2)
    frame = frame.assign(after=2 * frame.y, **{ODD: -frame.b}, row_id=range(300))
    context = make_context(frame, {"goal.target": "y"})
    inspect(context)
    return context


def kinds(app):
    return [each.check for each in app.app.workspace.overlays[-1].standing]


async def test_findings_appear_by_themselves_at_their_stage(open_app, checked):
    async with open_app(checked, checks=True) as app:
        await app.until("! 4 new")
        assert "✗ after alone explains" in app.text
        await app.press("!")
        await app.snapshot("findings")
        await app.press("enter")
        await app.snapshot("findings_enlarged")
        await app.press("escape", "x", "g", "x", "escape")
        assert "new" not in app.text.splitlines()[0] and "! why" not in app.text
        await app.press("!", "g", "j")
        assert "say the same thing" in app.text and "\x1b" not in app.text


async def test_fixes_apply_one_after_another_and_can_be_undone(open_app, checked):
    async with open_app(checked, checks=True) as app:
        await app.until("! 4 new")
        await app.press("!", "f", "G", "f", settle=False)
        assert [step.columns for step in app.store.recipe.steps] == [(ODD,), ("after",)]
        await app.until("checks ran")
        assert kinds(app) == ["availability", "id-column"]
        await app.press("G", "f")
        assert "No edit can fix this one" in app.text
        await app.press("u", "u")
        assert app.store.recipe.steps == () and kinds(app)[0] == "target-leak"


async def test_a_dismissal_is_saved_and_can_be_taken_back(open_app, checked):
    async with open_app(checked, checks=True) as app:
        await app.until("! 4 new")
        await app.press("!", "x", "G")
        assert app.store.project.read_recipe().dismissed == ("target-leak:after",)
        assert "target-leak" not in kinds(app) and re.search("dismissed +target-leak", app.text)
        await app.press("x")
        assert app.store.recipe.dismissed == () and "Findings: target-leak" in app.text


async def test_a_check_that_failed_is_listed_and_can_be_run_again(open_app, checked, monkeypatch):
    context = checked.with_recipe(checked.recipe.edit({"validation.seed": 1}))
    working = checks()["collinear"]
    monkeypatch.setitem(checks(), "collinear", Check("collinear", "", "table", lambda _: 1 / 0))
    async with open_app(context, checks=True) as app:
        await app.press("!")
        await app.until("checks ran")
        await app.press("g", "j")
        assert "could not run" in app.text
        checks()["collinear"] = working
        await app.press("R")
        await app.until("note +collinear")


async def test_a_second_file_is_picked_from_the_list(open_app, checked, tmp_path):
    frame = checked.table.frame
    frame.assign(a=frame.a + 3).to_csv(tmp_path / "new.csv", index=False)
    async with open_app(checked, checks=True) as app:
        await app.press("!", "t")
        await app.type(str(tmp_path / "new.csv"))
        await app.press("enter")
        await app.until("checks ran")
        assert {"drift", "extrapolation"} <= set(kinds(app))


async def test_a_race_brings_the_checks_of_its_model(open_app, make_run):
    changes = {"goal.target": "price", "goal.latency_ms": 1e-6, "models.names": ["linear"]}
    async with open_app(make_run("houses", changes)[0], checks=True) as app:
        await app.go("models", "Race")
        await app.until(r"! linear takes")
        assert "too-slow" in kinds(app)


async def test_the_badge_says_when_more_findings_may_come(open_app, checked):
    async with open_app(checked, checks=True) as app:
        await app.until("! 4 new ?\n")
        findings = app.app.workspace.overlays[-1]
        findings.checking = True
        assert findings.badge().plain == "! 4 new… "


async def test_the_question_leads_to_the_view_that_answers_it(open_app, checked):
    async with open_app(checked, checks=True) as app:
        await app.until("! 4 new")
        await app.press("!", "j", "f")
        assert app.view.TITLE == "Known when"


async def test_known_when_marks_a_leak_and_says_why(open_app, checked):
    async with open_app(checked, checks=True) as app:
        await app.until("! 4 new")
        await app.go("goal", "Known when")
        assert re.search(r"after +\? leak", app.text) and app.text.count("? leak") == 1
        assert "││ after alone explains" in app.text
        await app.press("A")
        assert "after" not in app.store.recipe.goal.available and "? leak" in app.text
        await app.press("x")
        assert "? leak" not in app.text
        await app.press("u")


async def test_known_when_does_not_call_a_hidden_column_unimportant(open_app, make_context):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["a", "b", "sales"])
    query = "SELECT a, sales AS y, 2 * sales AS twice FROM data"
    async with open_app(make_context(rows, {"goal.target": "y", "data.shape": [query]})) as app:
        await app.go("goal", "Known when")
        await app.press("G")
        await app.until("No model sees twice")


async def test_a_holdout_gap_leaves_room_for_its_three_bars(open_app, make_run):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.uniform(-1, 1, size=(800, 2)), columns=["temperature", "b"])
    rows["order_date"] = pd.date_range("2024-01-01", periods=800)
    rows = rows.assign(y=5 * rows.temperature + rng.normal(size=800), twin=-rows.b, id=range(800))
    rows.loc[640::3, "temperature"] += 3
    changes = {"goal.target": "y", "goal.time": "order_date", "models.names": ["linear"]}
    context, run = make_run(rows, changes)
    context.result(HOLDOUT, run=run.id, model="linear")
    inspect(context, run)
    async with open_app(context, checks=True) as app:
        await app.press("!", "g")
        assert "Findings: holdout-gap" in app.text and len(kinds(app)) >= 4
        for label in ("validation", "holdout", "baseline"):
            assert re.search(f"│ {label} +█", app.text), app.text
