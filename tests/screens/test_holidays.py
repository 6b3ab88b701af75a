import pandas as pd

FORECAST = {"goal.target": "sold", "goal.time": "day", "goal.series": ["shop"], "goal.horizon": 7}


async def choose(app, typed):
    await app.press("enter")
    await app.type(typed)
    await app.press("enter")


async def test_holidays_and_an_event_are_set_and_taken_back(open_app, make_context):
    async with open_app(make_context("sales", FORECAST)) as app:
        await app.press("1")
        while app.view.TITLE != "Holidays":
            await app.press("tab")
        await choose(app, "germany")
        await app.press("j")
        await choose(app, "bayern")
        await app.press("j")
        await choose(app, "fair")
        await app.type("soon")
        await app.press("enter")
        assert "`soon` is no date" in app.text or "soon is no date" in app.text
        await app.press(*["backspace"] * 4)
        await app.type("01-01..12-31, easter-47")
        await app.press("enter")
        asked = app.store.recipe.forecast
        assert (asked.holidays, asked.events) == (
            ("DE-BY",),
            {"fair": ("01-01..12-31", "easter-47")},
        )
        await app.snapshot("forecast_holidays")
        await app.press("u", "u")
        asked = app.store.recipe.forecast
        assert (asked.holidays, asked.events) == (("DE",), {})


async def test_a_time_is_chosen_as_several_columns(open_app, make_context):
    months = pd.date_range("2019-01-01", periods=60, freq="MS")
    frame = pd.DataFrame({"year": months.year, "month": months.month, "y": months.month * 1.5})
    async with open_app(make_context(frame, {"goal.target": "y"})) as app:
        await app.press("1")
        while app.view.form.field.label != "Time column":
            await app.press("j")
        await choose(app, "several")
        await app.press("space", "down", "space", "enter")
        assert app.store.recipe.goal.time == "year,month"
        assert list(app.store.table.frame["year,month"]) == list(months)
        await app.press("u")
        assert list(app.store.table.frame) == ["year", "month", "y"]
