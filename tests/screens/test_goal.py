from screens.background import Waiting
from screens.goal.form import GoalView


async def test_the_goal_opens_with_defaults_and_their_reasons(open_app, make_context):
    async with open_app(make_context("churn").table.path) as app:
        assert "suggested: its name says so" in app.text
        await app.snapshot("goal")


async def test_a_new_target_brings_its_own_task_and_metric_and_can_be_undone(
    open_app, make_context
):
    context = make_context("churn", {"goal.target": "churn", "goal.metric": "f1"})
    async with open_app(context) as app:
        await app.press("j", "enter")
        await app.type("bill")
        await app.press("enter")
        assert "regression" in app.text and "RMSE" in app.text
        assert app.store.project.read_recipe().goal.target == "monthly_bill"
        await app.press("u")
        assert app.store.recipe.goal.metric == "f1"


async def test_a_refused_answer_stays_in_its_dialog(open_app, make_context):
    async with open_app(make_context("houses", {"goal.target": "price"})) as app:
        await app.press("G", "enter")
        await app.type("soon")
        await app.press("enter")
        assert "soon is not a number" in app.text
        await app.press("ctrl+u")
        await app.type("2,5")
        await app.press("enter")
        assert app.store.recipe.goal.latency_ms == 2.5


async def test_a_log_scale_is_offered_for_numbers_only(open_app, make_context):
    async with open_app(make_context("houses", {"goal.target": "price"})) as app:
        await app.press("j", "j", "j", "j", "enter", "l", "enter")
        assert app.store.recipe.goal.transform == "log"
        await app.edit({"goal.transform": None, "goal.task": "classification"})
        assert "Target scale" not in app.text


async def test_the_payoff_says_that_leaving_keeps_it(open_app, make_context):
    async with open_app(make_context("churn", {"goal.target": "churn"})) as app:
        await app.press("j", "j", "j", "enter")
        await app.type("profit")
        await app.press("enter", "enter", "9", "enter")
        assert app.text.endswith("esc done")
        await app.press("escape")
        assert not app.app.dialogs and app.store.recipe.goal.payoff.tp == 9


async def test_known_when_asks_takes_answers_and_undoes_them(open_app, make_context):
    async with open_app(make_context("houses", {"goal.target": "price"})) as app:
        await app.go("goal", "Known when")
        await app.snapshot("goal-known")
        first = app.view.rows.key
        await app.press("x")
        assert app.store.project.read_recipe().goal.unavailable == (first,)
        await app.press("A")
        assert app.store.recipe.goal.available and "No question is open" in app.text
        await app.press("u", "u")
        assert app.store.recipe.goal.available == app.store.recipe.goal.unavailable == ()


async def test_a_claims_model_is_set_up_from_the_keyboard_and_undone(
    open_app, make_context, policies
):
    async with open_app(make_context(policies("claims"), {"goal.target": "claims"})) as app:
        assert "it is a count: try Poisson" in app.text
        await app.press("j", "j", "j", "enter")
        await app.type("poisson")
        await app.press("enter")
        assert (app.store.recipe.goal.metric, app.store.recipe.goal.task) == (
            "poisson",
            "regression",
        )
        await app.go("goal", "Money, risk")
        await app.press("j", "enter", "y", "enter", "j", "enter", "enter", "down", "enter")
        goal = app.store.recipe.goal
        assert goal.exposure == "years" and goal.monotone == {"age": "down"}
        await app.snapshot("goal-money")
        await app.press("u", "u")
        assert not app.store.recipe.goal.exposure and not app.store.recipe.goal.monotone


async def test_the_metric_does_not_change_once_the_rows_are_counted(
    open_app, make_context, monkeypatch
):
    def counting(_):
        raise Waiting("Counting…")

    monkeypatch.setattr(GoalView, "problem", property(counting))
    async with open_app(make_context("churn", {"goal.target": "churn"})) as app:
        assert "counting…" in app.text and "AUC" in app.text
