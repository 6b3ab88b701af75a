"""Choosing the weights of a pretrained model, in the race of a table and of a forecast."""

from pathlib import Path

import pytest

from workbench.base.pretrained.weights import VARIABLE


@pytest.mark.parametrize("goal", [{}, {"goal.time": "day", "goal.horizon": 3}])
async def test_it_takes_a_folder_and_refuses_one_that_is_not_there(
    goal, orders, make_context, open_app, monkeypatch
):
    context = make_context(orders(), {"goal.target": "delay", **goal})
    Path("own").mkdir()
    async with open_app(context) as app:
        await app.go("models")
        assert "Weights" not in app.text and "W weights" not in app.text
        monkeypatch.delenv(VARIABLE)
        monkeypatch.setattr("screens.models.leaderboard.is_installed", lambda name: True)
        await app.press("W")
        await app.type("ow")
        await app.press("enter")
        assert "There is no folder" in app.text
        await app.press("n", "enter")
        assert app.store.recipe.models.pretrained == str(Path("own").resolve())
        await app.press("u")
        assert "downloaded once if needed" in app.text
