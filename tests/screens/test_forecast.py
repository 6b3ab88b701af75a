import json
import re
from pathlib import Path
from urllib.request import Request, urlopen

import pandas as pd

from sample_data.generate import sales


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
        assert "RMSSE, from 16 origins" in app.text
        await app.press("5")
        await app.snapshot("forecast_total")
        await app.press("tab")
        await app.snapshot("forecast_scores")
        await app.press("r", "enter")
        assert "on the holdout" in app.text
        await app.press("tab")
        await app.snapshot("forecast_series")
        await app.press("6", "enter", "enter")
        await app.snapshot("forecast_written")
        assert len(pd.read_csv("sales-forecast.csv")) == 6 * 14
        await app.press("u", "u", "5")
        assert not app.store.recipe.goal.forecasts and "for another task" in app.text


FORECAST = {"goal.target": "sold", "goal.time": "day", "goal.series": ["shop"], "goal.horizon": 7}
FORECAST["models.names"] = ["seasonal_mean"]


async def test_the_plan_draws_the_first_and_the_last_origin(open_app, make_context):
    async with open_app(make_context("sales", FORECAST)) as app:
        await app.press("4")
        first, last = re.search(r"Origins \d+, from (\S+) to (\S+)", app.text).groups()
        drawn = re.findall(r"│ (\d\S+) (░+)(█+)( *)(×+) +(\d+) +7 │", app.text)
        assert (drawn[0][0], drawn[-1][0]) == (first, last)
        assert not drawn[-1][3]  # the last horizon ends where the holdout begins
        for origin, *_, trained in drawn:
            assert int(trained) == (pd.Timestamp(origin) - sales().day.min()).days


async def test_an_earlier_forecast_is_restored_from_runs(open_app, make_context):
    async with open_app(make_context("sales", FORECAST)) as app:
        await app.press("4", "enter")
        await app.edit({"goal.horizon": 3})
        await app.press("enter", "tab")
        assert app.view.TITLE == "Runs" and "horizon" in app.text and "first run" in app.text
        await app.press("j", "enter")
        assert app.store.recipe.goal.horizon == 7 and app.store.is_fresh(app.store.run)


async def test_totals_are_chosen_written_and_undone_and_a_newer_history_is_judged(
    open_app, make_context
):
    async with open_app(make_context("sales", FORECAST)) as app:
        await app.press("4", "enter", "6", "b", "down", "enter", "t", "up", "end", "enter", "s")
        await app.type("0.95")
        await app.press("enter")
        await app.snapshot("forecast_choices")
        await app.press("enter", "enter")
        (total,) = pd.read_csv("sales-forecast.csv").to_dict("records")
        assert total["periods"] == 7 and total["prediction"] < total["q0.95"]
        await app.press("u", "u", "u")
        assert "each series" in app.text and "each period" in app.text
        last = sales().query("day == day.max()")
        last.assign(day=last.day + pd.Timedelta(days=1), sold=last.sold * 10).to_csv("newer.csv")
        await app.press("h")
        await app.type(str(Path("newer.csv").absolute()))
        await app.press("enter", "enter")
        await app.type("next.csv")
        await app.press("enter")
        assert "Retrain. The forecast from" in app.text


async def test_a_forecast_is_saved_and_reported_from_export(open_app, make_context):
    async with open_app(make_context("sales", FORECAST)) as app:
        await app.press("4", "enter", "6")
        await app.go("deploy", "Export")
        assert "No model is saved yet" in app.text
        await app.press("enter")
        assert app.view.rows.keys == ["Report", "Server"]
        await app.press("enter", "enter")
        assert "✓ sales-report.html" in app.text
        assert "RMSSE" in Path("sales-report.html").read_text(encoding="utf-8")
        await app.press("4")
        assert "6 Deploy✓" in app.text


async def test_a_forecast_is_served(open_app, make_context):
    async with open_app(make_context("sales", FORECAST), real_jobs=True) as app:
        await app.press("4", "enter", "6")
        await app.go("deploy", "Serve")
        await app.press("enter", "o", "0", "enter")
        assert "reasons" not in app.text
        await app.press("enter", settle=False)
        await app.until("Serving at")
        serving = app.view.serving
        request = Request(
            f"{serving.url}/predict", serving.example.encode(), {"Content-Type": "application/json"}
        )
        with urlopen(request) as answer:
            assert len(json.load(answer)["predictions"]) == 6 * 7
        await app.press("x")
        assert "The server has stopped" in app.text
