import numpy as np
import pandas as pd
import pytest

from workbench.base.recipe import Range
from workbench.models.tuning.cost import COST, Cost
from workbench.models.tuning.search import SEARCH, UNFINISHED_SEARCH

HOUSES = {"goal.target": "price", "validation.folds": 3}
HOUSES |= {"models.names": ["tree"], "models.budget": 600}
TUNING = {"model": "linear", "space": {"alpha": [0.1, 10.0, 1000.0]}}


@pytest.fixture(scope="module")
def searched(make_context):
    """A finished search whose timings do not depend on the machine."""
    context = make_context("houses", HOUSES | {"tuning": TUNING})
    search = SEARCH.compute(context)
    trials = [trial.model_copy(update={"seconds": 0.5}) for trial in search.trials]
    context.project.save_result(context.key(SEARCH), search.model_copy(update={"trials": trials}))
    return context


async def test_a_search_is_set_up_with_its_cost_and_can_be_removed(open_app, make_context):
    context = make_context("houses", HOUSES)
    planned = context.with_recipe(context.recipe.edit({"tuning.model": "knn"}))
    cost = Cost(seconds_per_fit=2, workers=2, at_least=False)
    context.project.save_result(planned.key(COST), cost)
    async with open_app(context) as app:
        await app.go("models", "Tuning")
        await app.press("enter")
        await app.type("knn")
        await app.press("enter", "j", "j")
        assert "10 trials × 3 folds = 30 fits" in app.text and "about 30 s on 2 cores" in app.text
        await app.snapshot("models-tuning")
        await app.press("enter")
        await app.type("9 to 3")
        await app.press("enter")
        assert "must rise" in app.text
        await app.press("ctrl+u")
        await app.type("3 to 9")
        await app.press("enter", "j", "x", "a", "p", "enter")
        await app.type("1, 2")
        await app.press("enter")
        assert app.store.recipe.tuning.space == {"n_neighbors": Range(low=3, high=9), "p": [1, 2]}
        await app.press("s")
        assert "10 of 10 trials" in app.text and "selection score" in app.text
        await app.go("models", "Tuning")
        await app.press("g", "backspace")
        assert app.store.recipe.tuning is None and "Trials" not in app.text


async def test_a_space_that_cannot_be_searched_says_why_and_can_be_mended(open_app, make_context):
    tuning = {"model": "linear", "space": {"alpha": [1.0], "alpah": [2.0]}}
    async with open_app(make_context("houses", HOUSES | {"tuning": tuning})) as app:
        await app.go("models", "Tuning")
        await app.press("s")
        assert "cannot start" in app.text and "Did you mean alpha" in app.text
        await app.press("G", "k", "x")
        assert "1 trial × 3 folds" in app.text


async def test_trials_show_their_plots_and_the_best_is_refitted(open_app, searched):
    async with open_app(searched) as app:
        await app.go("models", "Trials")
        await app.snapshot("models-trials")
        await app.press("t")
        assert "alpha →" in app.text
        await app.press("enter")
        assert app.store.run.chosen(app.store.recipe) == "linear_tuned"
        assert "linear_tuned ●" in app.text


async def test_a_trials_parameters_can_be_fixed_and_that_undone(open_app, searched):
    async with open_app(searched) as app:
        await app.go("models", "Trials")
        await app.press("G", "f")
        assert app.store.recipe.models.params == {"linear": {"alpha": 1000}}
        await app.press("u")
        await app.go("models", "Trials")
        assert "3 of 3 trials" in app.text


async def test_a_cancelled_search_keeps_its_trials_and_goes_on(open_app, make_context, searched):
    context, search = make_context("houses", HOUSES | {"tuning": TUNING}), searched.saved(SEARCH)
    cancelled = search.model_copy(update={"trials": search.trials[:1]})
    context.project.save_result(context.key(UNFINISHED_SEARCH), cancelled)
    async with open_app(context) as app:
        await app.go("models", "Trials")
        assert "1 of 3 trials" in app.text and "Stopped part-way" in app.text
        await app.press("enter")
        assert "3 of 3 trials" in app.text


async def test_both_curves_are_drawn_on_request(open_app, make_context):
    async with open_app(make_context("houses", HOUSES)) as app:
        await app.go("models", "Curves")
        assert "Press Enter to draw the regularisation curve" in app.text
        await app.press("enter")
        await app.snapshot("models-regularisation")
        await app.press("t", "enter")
        await app.snapshot("models-learning")
        await app.press("v")
        assert "Training  Validation" in app.text


async def test_formulas_are_listed_and_one_can_be_raced(open_app, make_context):
    frame = pd.DataFrame(
        np.random.default_rng(0).uniform(1, 5, (150, 3)), columns=["[/]", "b", "c"]
    )
    frame["y"] = frame["[/]"] * frame.b / frame.c**2
    changes = {"goal.target": "y", "validation.folds": 2, "models.budget": 600}
    async with open_app(make_context(frame, changes)) as app:
        await app.go("models", "Formula")
        await app.press("t")
        assert "y = `[/]`·b/c²" in app.text
        await app.snapshot("models-formula")
        await app.press("enter")
        assert app.store.run.best == "formula" and app.store.run.done[0].score < 1e-6
