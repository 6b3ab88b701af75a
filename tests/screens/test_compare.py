import re

import numpy as np
import pandas as pd
import pytest

from screens.data.browser import RowsView
from screens.data.compare import CompareView
from screens.findings.overlay import Findings
from workbench.lessons.confounded import patient_table


@pytest.fixture(scope="module")
def trial(make_context):
    """Generated: `new` converts one point more often than `control`, which is real and small."""
    rows = np.arange(40_000)
    arm = np.where(rows % 2, "new", "control")
    bought = (rows // 2) % 100 < np.where(rows % 2, 21, 20)
    frame = pd.DataFrame({"arm": arm, "spend": rows % 37, "bought": np.where(bought, "yes", "no")})
    return make_context(frame, {"goal.target": "bought"})


@pytest.fixture(scope="module")
def game():
    """Generated: 5,400 players against 4,600, of whom one plays 30,000 rounds."""
    rng = np.random.default_rng(0)
    new = np.arange(10_000) >= 5_400
    frame = pd.DataFrame(
        {
            "variant": np.where(new, "new", "control"),
            "rounds": rng.poisson(20, 10_000),
            "paid": np.where(rng.random(10_000) < 0.1, "yes", "no"),
            "stayed": np.where(rng.random(10_000) < 0.3 - 0.04 * new, "yes", "no"),
        }
    )
    frame.loc[76, "rounds"] = 30_000
    return frame


async def choose(app, key, typed):
    await app.press(key)
    await app.type(typed)
    await app.press("enter")


async def opened(app):
    view = app.app.workspace.go_to(CompareView)
    await app.settle()
    return view


async def test_it_opens_on_the_target_between_two_even_groups(open_app, make_context):
    async with open_app(make_context("penguins", {"goal.target": "body_mass_g"})) as app:
        await app.go("data", "Compare")
        assert not re.search(r"\bp [=<]", app.text)
        await app.snapshot("compare")


async def test_compare_keeps_the_holdout_out_until_asked_and_raises_a_small_effect(open_app, trial):
    async with open_app(trial) as app:
        view = await opened(app)
        assert view.comparison.reference.name == "control"
        assert view.comparison.reference.rows + view.contrast.group.rows == 32_000
        await app.press("a")
        assert "1 point (95%" in app.text and "! small-effect" in app.text
        assert [finding.check for finding in view.findings] == ["small-effect"]
        await choose(app, "m", "5")
        assert "A rate cannot differ by 5" in app.text
        await app.press("ctrl+u")
        await app.type("0.1%")
        await app.press("enter")
        assert "small-effect" not in app.text and not view.findings
        await choose(app, "r", "new")
        assert "-1 point (" in app.text and view.comparison.matters == 0.001
        await choose(app, "v", "spend")
        assert "No clear difference" in app.text and view.comparison.matters is None
        view.choose("compare", values=["bought"], by="spend")
        await app.settle()
        await app.press("j", "d", "up", "enter")
        assert "Holm for 36 tests" in app.text and view.contrast.group.name == "2"


async def test_an_experiment_is_read_out_from_the_keyboard(open_app, make_context, game):
    async with open_app(make_context(game, {"goal.target": "stayed"})) as app:
        view = await opened(app)
        await app.press("a", "v")
        await app.type("rounds paid stayed ")
        await app.press("enter", "g")
        assert not re.search(r"\bp [=<] .*Holm|%  p [=<]|Holm", app.text)
        await app.press("d", "up", "enter")
        assert {each.check for each in view.findings} == {
            "sample-ratio",
            "few-rows",
            "small-effect",
        }
        assert "row 77 (at 30,000)" in app.text and "Holm for 3 tests" in app.text
        await app.snapshot("compare_experiment")
        await choose(app, "s", "54")
        assert "The split needs a share" in app.text
        await app.type(":46")
        await app.press("enter", "G")
        await choose(app, "m", "0.5%")
        assert [each.check for each in view.findings] == ["few-rows"]
        assert [each.matters for each in view.readout.comparisons] == [None, None, 0.005]
        await app.press("enter", "right")
        assert "for the planned 54:46, p = 1" in app.text and "KS " in app.text
        await app.press("escape", "s", "ctrl+u", "enter")
        assert "! sample-ratio" in app.text and view.comparison.value == "stayed"


async def test_the_users_plan_answers_the_background_checks(open_app, make_context, game):
    context = make_context(game[["variant", "stayed"]], {"goal.target": "stayed"})
    async with open_app(context, checks=True) as app:
        await app.press("!")
        await app.until("checks ran")
        assert "sample-ratio" in app.text and "small-effect" in app.text
        await app.press("escape")
        await opened(app)
        await choose(app, "s", "54:46")
        await choose(app, "m", "0.1%")
        await app.press("!")
        assert "sample-ratio" not in app.text and "small-effect" not in app.text


async def test_the_goals_group_and_time_are_allowed_for(open_app, make_context):
    rng, rows = np.random.default_rng(1), np.arange(600)
    who = rows // 15
    frame = pd.DataFrame({"patient_id": who, "arm": np.where(who % 2, "drug", "placebo")})
    frame = frame.assign(visit=rows, y=50 + 3 * rng.normal(size=40)[who] + rng.normal(size=600))
    context = make_context(frame, {"goal.target": "y", "validation.holdout": 0})
    async with open_app(context) as app:
        view = await opened(app)
        assert "Rows share their patient_id" in app.text
        narrow = view.contrast.high - view.contrast.low
        await app.edit(view.findings[0].fix.changes)
        assert "300 rows, 20 by patient_id" in app.text and "Rows share" not in app.text
        assert view.contrast.high - view.contrast.low > 3 * narrow
        await app.edit({"goal.time": "visit"})
        await app.press("enter", "right")
        assert "allowing for patient_id and visit" in app.text
        await app.press("escape", "u", "u")
        assert view.contrast.test == "Welch"


async def test_observed_groups_are_adjusted_from_the_keyboard_and_undone(open_app, make_context):
    asked = {"compare.values": ["days_ill"], "compare.by": "treated"}
    async with open_app(make_context(patient_table().head(1_000), asked)) as app:
        view = await opened(app)
        assert "drawn by lot?" in app.text and "! confounded" in app.text
        assert "effect" not in app.text.lower() and "lift" not in app.text.lower()
        await app.press("t")
        assert "Press d to say so" in app.text
        await app.press("d", "enter", "enter")
        await app.until("It assumes")
        assert view.contrast.high < 0 < view.contrast.unadjusted and "by lot? P" not in app.text
        assert "severity, comes to" in " ".join(app.text.replace("│", " ").split())
        await app.press("enter")
        assert "% chance of yes" in app.text
        await app.press("right")
        assert "Balance (2/4)" in app.text and "severity" in app.text
        await app.press("right", "right", "escape", "u")
        assert view.contrast.low > 0 and app.store.recipe.compare.assigned is None


async def test_segments_looks_and_filters_are_keys_of_the_recipe(open_app, make_context, game):
    frame = game.assign(side=np.resize(["left", "right"], len(game)))
    asked = {"compare.values": ["stayed"], "compare.by": "variant", "compare.split": "54:46"}
    async with open_app(make_context(frame, asked)) as app:
        view = await opened(app)
        await app.press("d", "up", "enter")
        await choose(app, "i", "side")
        await choose(app, "o", "every look")
        await choose(app, "f", "rounds > 15")
        said = app.store.recipe.compare
        assert (said.assigned, said.within, said.sequential) == ("random", "side", True)
        assert sum(each.rows for each in view.contrast.segments) == (game.rounds > 15).sum()
        await app.snapshot("compare_segments")
        await choose(app, "b", "paid")
        assert app.store.recipe.compare.assigned is None and "drawn by lot?" in app.text


async def test_it_has_every_row_of_a_guessed_target_and_follows_rows(open_app, make_context, game):
    async with open_app(make_context(game, {"goal.target": "stayed"})) as app:
        app.store.suggested = "stayed"
        view = await opened(app)
        assert view.comparison.reference.rows + view.contrast.group.rows == 10_000
        app.app.workspace.go_to(RowsView)
        await app.settle()
        await choose(app, "f", "rounds > 20")
        await opened(app)
        kept = (game.rounds > 20).sum()
        assert view.comparison.reference.rows + view.contrast.group.rows == kept
        assert f"{kept:,} of 10,000 rows, where rounds > 20" in app.text


async def test_the_fitting_can_be_cancelled(open_app, make_context):
    asked = {"compare.values": ["days_ill"], "compare.by": "treated"}
    async with open_app(make_context(patient_table(), asked), real_jobs=True) as app:
        view = await opened(app)
        await app.press("d", "enter", "enter", settle=False)
        assert "Fitting the models" in app.text
        await app.press("ctrl+c")
        assert "Cancelled" in app.text and view.readout is None
        await app.press("u")
        assert "drawn by lot?" in app.text


async def test_what_a_comparison_finds_stays_in_compare(open_app, trial, monkeypatch):
    monkeypatch.setattr(Findings, "_wanted", lambda _: [])
    async with open_app(trial, checks=True) as app:
        await opened(app)
        await app.press("a", "j")
        assert "! why" in app.text
        await app.press("shift+tab")
        assert "! why" not in app.text and "! 0" in app.text
