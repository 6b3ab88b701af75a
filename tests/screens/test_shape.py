import numpy as np
import pandas as pd
import pytest
from textual import events

from screens.data.shown import shown_training


@pytest.fixture
def flats(tmp_path):
    """Generated."""
    rng, path = np.random.default_rng(0), tmp_path / "flats.csv"
    rooms = rng.integers(1, 5, 120)
    frame = pd.DataFrame(
        {
            "city": rng.choice(["east", "west", "north"], 120),
            "layout": [f"{n}室{n // 2}厅" for n in rooms],
            "area": rng.uniform(20, 140, 120).round(1),
            "listed": pd.date_range("2024-01-01", periods=120),
            "price": [f"{n}万" for n in 100 * rooms + rng.integers(0, 50, 120)],
        }
    )
    frame.to_csv(path, index=False)
    return path


async def answer(app, key, *typed):
    await app.press(key)
    for text in typed:
        await app.type(text)
        await app.press("enter")


async def test_a_filtered_table_is_grouped_and_undone(open_app, flats):
    async with open_app(flats) as app:
        await app.go("data", "Rows")
        before, frame = app.store.recipe, app.store.table.frame
        await answer(app, "f", "area > 50")
        await app.press("a")
        await answer(app, "f", "city != 'east'")
        await answer(app, "b", "city", "price_mean")
        expected = frame.query("area > 50 and city != 'east'").groupby("city")["price"].mean()
        np.testing.assert_allclose(app.view.grid.frame["price_mean"], expected)
        assert "price_mean (万)" in app.text and not app.store.recipe.steps
        await app.press("r")
        assert len(app.view.grid.frame) == 120 and "As the file has it" in app.text
        await app.press("r", "u", "u")
        assert app.store.recipe == before and len(app.view.grid.order) == 120
        await app.press("U", "U")
        assert app.view.grid.frame.shape == (2, 2)
        await app.go("data", "Queries")
        await app.press("x")
        assert len(app.store.table.frame) == 120


async def test_columns_are_extracted_renamed_and_mended_and_then_saved(open_app, flats):
    async with open_app(flats) as app:
        await app.go("data", "Rows")
        first = app.view.cell()
        await answer(app, "e", "south")
        await app.press("K", "l", "x", "enter")
        assert "Made layout_室 and layout_厅" in app.text and "city  │" in app.text
        await answer(app, "c", "price")
        await answer(app, "N", "asked")
        assert app.store.recipe.goal.target == "asked"
        await app.press("0", "F")
        assert "south" in app.text and first not in app.text
        await app.press("enter", "y")
        city, rows = app.view.cell(), len(app.view.grid.order)
        assert app.app.clipboard.count("\n") == rows + 1 < 120
        await answer(app, "w", str(out := flats.with_name("out.parquet")))
        saved = pd.read_parquet(out)
        assert len(saved) == rows and set(saved["city"]) == {city}
        assert (saved["asked"] // 100 == saved["layout_室"]).all()


async def test_a_pivot_an_unpivot_and_sql_that_is_refused(open_app, flats):
    async with open_app(flats) as app:
        await app.go("data", "Rows")
        await answer(app, "c", "listed")
        await answer(app, "P", "month", "city", "rows")
        assert list(app.view.grid.frame)[:3] == ["city", "2024-01", "2024-02"]
        await app.press("l", "M", "enter")
        assert app.view.grid.frame["value"].sum() == 120
        await answer(app, "f", "city == 'east'")
        await answer(app, "S", "SELECT sum(valu) AS n FROM data")
        assert "Did you mean value?" in app.text and "sum(valu)" in app.text
        await app.type("SELECT count(*) AS n FROM data")
        await app.press("enter")
        assert app.view.grid.frame["n"].tolist() == [4] and len(app.store.recipe.data.shape) == 4


async def test_a_query_is_cancelled_and_leaves_no_trace(open_app, flats):
    async with open_app(flats) as app:
        await app.go("data", "Rows")
        await app.press("S")
        await app.type("SELECT sum(a.range * b.range) FROM range(999999) a, range(999999) b")
        app.app.post_message(events.Key("enter", None))  # `press` would wait for the query
        await app.press("escape")
        assert "Cancelled" in app.text and not app.store.history.past


async def test_plots_follow_the_filter_and_only_a_chosen_target_holds_rows_out(open_app, flats):
    async with open_app(flats) as app:
        await app.go("data", "Rows")
        await answer(app, "f", "area > 50")
        rows = len(app.view.grid.order)
        for view in ("Columns", "Distribution", "Pairs", "Target"):
            await app.go("data", view)
            assert f"{rows} of 120 rows, where" in " ".join(app.text.replace("│", "").split())
            await app.press("escape")
        assert "training" not in app.text
        folder = app.store.project.folder
    async with open_app(folder) as app:
        await app.go("data", "Target")
        assert len(shown_training(app.view).table.frame) == 120
        await app.go("goal", "Goal")
        app.view.form.rows.select("Target")
        await app.press("enter", "enter")
        await app.go("data", "Target")
        assert len(shown_training(app.view).table.frame) == 96
