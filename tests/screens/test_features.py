import re

import numpy as np
import pandas as pd
import pytest

from workbench.base.step_catalog import step_classes
from workbench.features.suggest import SUGGESTIONS


@pytest.fixture(scope="module")
def table():
    rng, rows = np.random.default_rng(0), 500
    x1, x2, x3, noise = rng.normal(size=(4, rows)).round(2)
    return pd.DataFrame(
        {
            "x1": x1,
            "x2": x2,
            "x3": x3,
            "noise": noise,
            "age [y]": np.where(rng.random(rows) < 0.2, np.nan, rng.integers(1, 60, rows)),
            "city": rng.choice(["Oslo", "Rome", "北京"], rows),
            "y": (x1 * x2 + x3**2 + x1).round(2),
        }
    )


@pytest.fixture
def opened(open_app, make_context, table):
    def open_with(*steps, **keys):
        keys = {"goal.target": "y", "goal.metric": "r2", "steps": list(steps)} | keys
        return open_app(make_context(table, keys))

    return open_with


def steps(app):
    return [step.plain() for step in app.store.project.read_recipe().steps]


async def add(app, name):
    await app.press("a")
    await app.type(name)
    await app.press("enter")


async def answer(app, text):
    await app.type(text)
    await app.press("enter")


async def test_with_no_steps_it_says_what_each_model_gets(opened):
    async with opened() as app:
        await app.go("features", "Steps")
        await app.snapshot("features_no_steps")
        await app.press("m")
        assert "catboost" in app.text and "median imputed" in app.text


async def test_steps_are_added_edited_moved_removed_and_undone(opened):
    async with opened() as app:
        await app.go("features", "Steps")
        await add(app, "bin")
        await app.press("enter")
        await answer(app, "age")
        await app.press("j", "enter")
        await answer(app, "edges")
        await app.press("j", "enter")
        await answer(app, "0, 18, old")
        assert "should be a valid number" in app.text
        await app.press("ctrl+u")
        await answer(app, "0, 18, 36, 48")
        await app.snapshot("features_form")
        await app.press("s")
        binned = {"op": "bin", "columns": ["age [y]"], "method": "edges", "edges": [0, 18, 36, 48]}
        assert steps(app) == [binned] and "19–36" in app.text

        await add(app, "scale")
        await app.press("s", "enter", "j", "enter")
        await answer(app, "robust")
        await app.press("s", "K")
        assert steps(app) == [{"op": "scale", "method": "robust"}, binned]
        await app.snapshot("features_steps")
        await app.press("right")
        assert "Before x2" in app.text
        await app.press("x")
        assert steps(app) == [binned]
        await app.press("u")
        assert len(steps(app)) == 2


async def test_every_step_has_a_form_that_can_be_left_without_a_change(opened):
    async with opened() as app:
        await app.go("features", "Steps")
        for position, kind in enumerate(step_classes().values()):
            await app.press("a")
            app.app.dialogs[-1].rows.select(position)
            await app.press("enter")
            assert app.app.dialogs[0].kind is kind
            await app.press(*["escape"] * len(app.app.dialogs))
        assert steps(app) == []


async def test_an_expression_completes_names_and_is_refused_where_it_was_typed(opened):
    async with opened() as app:
        await app.go("features", "Steps")
        await add(app, "derive")
        await answer(app, "y * 2")
        assert "is the target" in app.text
        await app.press("ctrl+u")
        await answer(app, "nose")
        assert "Did you mean noise?" in app.text
        await app.press("ctrl+u")
        await app.type("x1 * ag")
        await app.press("tab", "enter")
        await answer(app, "z")
        await app.press("enter")
        assert steps(app) == [{"op": "derive", "expression": "x1 * `age [y]`", "name": "z"}]


async def test_a_step_that_cannot_run_says_why_and_stays_until_it_is_moved(opened):
    broken = [{"op": "drop_columns", "columns": ["x1"]}, {"op": "scale", "columns": ["x1"]}]
    async with opened(*broken) as app:
        await app.go("features", "Steps")
        await app.press("j", "t")
        assert "step 1 removed it" in app.text and steps(app) == broken
        await app.snapshot("features_broken")
        await app.press("K")
        assert "cannot run" not in app.text


async def test_one_key_says_whether_a_step_helped(opened):
    async with opened({"op": "transform", "columns": ["x3"], "method": "square"}) as app:
        await app.go("features", "Steps")
        await app.press("t")
        assert "It helps linear" in app.text
        await app.snapshot("features_trial")
        await app.press("escape")
        assert "linear ▲" in app.text


async def test_one_key_compares_the_imputations_and_another_uses_one(opened):
    async with opened() as app:
        await app.go("data", "Imputation")
        await app.press("enter")
        await app.snapshot("features_fills")
        await app.press("j", "j", "enter")
        assert steps(app) == [{"op": "impute", "columns": ["age [y]"], "method": "mean"}]
        assert "Step 1 deals with age [y]: mean" in app.text


async def test_suggestions_are_accepted_with_a_key(opened):
    async with opened() as app:
        await app.press("3")
        assert re.search(r"Add x3² +\+0\.[4-6]\d\d ▲", app.text)  # it has half of the variance
        await app.snapshot("features_suggestions")
        await app.press("enter")
        assert "x3²  " not in app.text
        await app.press("A")
        assert [step["op"] for step in steps(app)] == ["transform", "interact"]
        await add(app, "scale")
        await app.press("s")
        assert app.view.TITLE == "Steps" and steps(app)[-1] == {"op": "scale"}


async def test_dropping_a_hidden_column_warns_at_once_and_going_back_computes_nothing(opened):
    async with opened() as app:
        await app.go("features", "Ranking")
        await app.snapshot("features_ranking")
        await app.press("j", "j")
        await app.press("x", settle=False)
        assert "x2 correlates at only" in app.text
        await app.settle()
        await app.press("u", "4", "3", settle=False)
        assert not app.store.jobs and "x2" in app.text

        await app.go("features", "Steps")
        await add(app, "drop_columns")
        await answer(app, "x3")
        assert "matters through x3²" in app.text and steps(app) == []


async def test_without_a_target_the_steps_and_suggestions_still_work(opened):
    keys = {"goal.target": None, "goal.metric": None, "goal.task": "clustering"}
    async with opened({"op": "scale"}, **keys) as app:
        await app.go("features", "Steps")
        assert "After x1" in app.text and "Ranking" not in app.text
        await app.press("t")
        assert "clustering has none" in app.text
        await app.press("escape", "tab")
        assert "Impute missing values in age [y]" in app.text


@pytest.mark.parametrize("level", ["Oslo", "北京"])
async def test_a_level_without_quotes_is_told_from_a_misspelt_column(opened, level):
    async with opened() as app:
        await app.go("features", "Steps")
        await add(app, "filter")
        await answer(app, f"city != {level}")
        assert f"is a value of city. Write it in quotes: '{level}'" in app.text


async def test_a_race_stops_the_search_of_a_stage_that_was_only_passed_through(
    open_app, make_context, table
):
    async with open_app(make_context(table, {"goal.target": "y"}), real_jobs=True) as app:
        await app.press("3", "4", settle=False)
        (search,) = app.store.jobs.values()
        await app.press("enter", settle=False)
        assert search not in app.store.jobs.values() and not search.alive
        assert app.store.slot(SUGGESTIONS).error is None
        await app.press("ctrl+c")
