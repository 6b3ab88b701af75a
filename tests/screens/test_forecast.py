import pandas as pd


async def test_a_table_becomes_a_forecast_and_goes_through_every_stage(open_app, make_context):
    async with open_app(make_context("sales", {"goal.target": "sold"})) as app:
        await app.press("j", "j", "enter")
        await app.type("forecasting")
        await app.press("enter")
        goal = app.store.recipe.goal
        assert (goal.time, goal.series, goal.horizon) == ("day", ("shop",), 14)
        await app.snapshot("forecast_goal")
        await app.press("tab", "tab")
        await app.snapshot("forecast_periods")
        await app.press("2")
        for _ in app.app.workspace.stage.listed(app.store):
            await app.press("tab")
        await app.press("3")
        await app.snapshot("forecast_inputs")
        await app.edit({"models.names": ["seasonal_mean", "seasonal_median"]})
        await app.press("4")
        await app.snapshot("forecast_plan")
        await app.press("enter")
        assert "MASE, from 16 origins" in app.text
        await app.press("5")
        await app.snapshot("forecast_scores")
        await app.press("h", "enter")
        assert "on the holdout" in app.text
        await app.press("tab")
        await app.snapshot("forecast_series")
        await app.press("6", "enter", "enter")
        await app.snapshot("forecast_written")
        assert len(pd.read_csv("sales-forecast.csv")) == 6 * 14
        await app.press("u", "u", "5")
        assert not app.store.recipe.goal.forecasts and "for another task" in app.text
