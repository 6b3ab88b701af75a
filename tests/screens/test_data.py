import re

import numpy as np
import pandas as pd
import pytest

from screens.data.boxes import draw_boxes
from workbench.data.missing import along_rows
from workbench.data.pair_plot import Box, Boxes

TITLES = ["Columns", "Rows", "Missing", "Correlations", "Compare", "File"]
TOPICS = ["Distribution", "Q-Q plot", "Pairs", "heat map", "Reading", "Related"]


@pytest.fixture(scope="module")
def penguins(make_context):
    return make_context("penguins", {"goal.target": "body_mass_g"})


async def choose(app, key, typed):
    await app.press(key)
    await app.type(typed)
    await app.press("enter")


async def test_every_view(open_app, penguins):
    async with open_app(penguins) as app:
        await app.press("2", "j", "j")
        for title in TITLES:
            assert title == app.view.TITLE
            if title != "Compare":  # which has tests of its own
                await app.snapshot(f"data_{title.lower()}")
            await app.press("tab")
        for topic in TOPICS:
            await app.go("data", topic)
            await app.snapshot(f"data_{topic.lower().replace(' ', '_')}")
            await app.press("escape")


async def test_the_plot_follows_the_cursor_and_the_other_views_follow_the_column(
    open_app, penguins
):
    async with open_app(penguins) as app:
        await app.press("2")
        assert "Adelie" in app.text and "Mean" not in app.text
        await app.press("j", "j")
        assert "Mean 43.92, median 44.45" in app.text
        await app.press("enter", "right", "t")
        assert "Q-Q gap" in app.text and "bill_depth_mm" in app.text
        await app.press("escape")
        assert "▸bill_depth_mm" in app.text


async def test_a_kind_is_changed_saved_and_undone(open_app, penguins):
    async with open_app(penguins) as app:
        await app.press("2", "G")
        await choose(app, "t", "categ")
        assert app.store.table.frame["year"].dtype == "category"
        assert app.store.project.read_recipe().data.kinds == {"year": "categorical"}
        await app.press("u")
        assert app.store.table.kinds["year"] == "numeric"
        await app.press("g")
        await choose(app, "t", "numeric")
        assert "species cannot be numeric" in app.text
        assert app.store.recipe.data.kinds == {}


async def test_codes_are_pointed_out_and_accepted_together(open_app, make_context):
    rows = np.arange(200)
    frame = pd.DataFrame({"course": rows % 3 * 45, "region": rows % 4 + 1, "y": rows * 0.37 % 5})
    async with open_app(make_context(frame, {"goal.target": "y"})) as app:
        await app.press("2")
        assert app.text.count("numeric?") == 2
        await app.press("c", "ctrl+a", "enter")
        assert list(app.store.table.kinds.values()) == ["categorical", "categorical", "numeric"]


async def test_each_reading_option_can_be_overruled(open_app, tmp_path):
    path = tmp_path / "sales.csv"
    rows = [f'0{day}/02/2024,"1,20{day}",{-200 if day == 3 else day},Köln' for day in range(1, 10)]
    path.write_text("\n".join(["day,sum,temp,city", *rows]), encoding="cp1252")
    async with open_app(path) as app:
        await app.go("data", "Overview")
        assert "ambiguous" in app.text
        await app.press("enter")
        for label, answer in [
            ("Encoding", "1251"),
            ("Footer", "2"),
            ("Decimal", "comma"),
            ("Date", "day"),
            ("Missing", "NA, -200"),
        ]:
            await choose(app, "/", label)
            await app.type(answer)
            await app.press("enter")
        frame = app.store.table.frame
        assert frame.iloc[0].tolist() == [pd.Timestamp("2024-02-01"), 1.201, 1, "Kцln"]
        assert len(frame) == 7 and frame["temp"].isna().sum() == 1
        assert app.store.project.read_recipe().data.missing == ("NA", "-200")
        await app.press("backspace")
        assert app.store.table.frame["temp"].min() == -200
        await choose(app, "/", "Header")
        await app.type("99")
        await app.press("enter")
        assert "Row 99 is empty" in app.text and app.store.recipe.data.header_row == 1


async def test_a_header_of_several_rows_can_be_overruled(open_app, tmp_path):
    rows = "".join(f"{n},{n % 7},{n / 4}\n" for n in range(30))
    (tmp_path / "survey.csv").write_text(f"Q1,Q2,Q3\nAge?,Days?,Pay?\n{rows}")
    async with open_app(tmp_path / "survey.csv") as app:
        await app.go("data", "Reading")
        assert "Header row    1-2" in app.text
        for typed, first in [("2", "Age?"), ("1-2", "Q1 Age?")]:
            await choose(app, "/", "Header")
            await app.type(typed)
            await app.press("enter")
            assert (app.store.table.frame.columns[0], len(app.store.table.frame)) == (first, 30)
        await app.press("u")
        assert app.store.table.frame.columns[0] == "Age?"


async def test_another_sheet_has_its_own_header_and_kinds(open_app, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        first = pd.DataFrame({"a": range(30), "b": [1, 2, 3] * 10})
        first.to_excel(book, sheet_name="Large", index=False, startrow=3)
        pd.DataFrame({"c": [4.5, 1, 7], "d": 2}).to_excel(book, sheet_name="Small", index=False)
    async with open_app(tmp_path / "book.xlsx") as app:
        await app.edit({"data.kinds": {"b": "categorical"}})
        await app.go("data", "Reading")
        await choose(app, "enter", "Small")
        assert app.store.table.frame.to_dict("list") == {"c": [4.5, 1, 7], "d": [2, 2, 2]}
        for _ in TITLES:  # the goal now names a column that is gone
            await app.press("tab")
        await app.press("u")
        assert app.store.table.kinds["b"] == "categorical"


async def test_rows_are_sorted_filtered_and_kept_as_a_step(open_app, penguins):
    async with open_app(penguins) as app:
        frame = app.store.table.frame
        await app.go("data", "Rows")
        grid = app.view.grid
        await choose(app, "c", "mass")
        await app.press("s", "s")
        assert grid.order[0] == frame["body_mass_g"].idxmax() and "↓body_mass_g" in app.text
        await choose(app, "f", "yeer > 2008")
        assert "Did you mean year?" in app.text
        await app.press("ctrl+u")
        await app.type("year > 2008")
        await app.press("enter", "0", "=")
        assert f"{((frame.year > 2008) & (frame.species == 'Gentoo')).sum()} of 344" in app.text
        await app.press("a")
        assert app.store.recipe.steps[0].where == "year > 2008 and species == 'Gentoo'"
        await choose(app, "/", "dream")
        assert "No row matches" in app.text
        await app.press("escape")
        assert len(grid.order) < 344 and "After 1 step." in app.text
        await app.press("r", "G", "enter")
        assert "Row 344" in app.text and "species: Chinstrap" in app.text


async def test_the_browser_turns_only_the_cells_on_screen_into_text(
    open_app, penguins, monkeypatch
):
    async with open_app(penguins) as app:
        await app.go("data", "Rows")
        grid, asked = app.view.grid, []
        monkeypatch.setattr("screens.data.grid.shown_cell", lambda v: asked.append(v) or str(v))
        huge = np.broadcast_to(np.arange(1_000_000)[:, None], (1_000_000, 500))
        grid.show(pd.DataFrame(huge, columns=[f"c{n}" for n in range(500)], copy=False))
        grid.last_row()
        asked.clear()
        grid.last_column()
        assert 0 < len(asked) < 500
        lines = [text.plain for text in grid.draw(60, 18)]
        assert lines[0].endswith("c499") and lines[-1].split()[:2] == ["1,000,000", "999999"]
        assert max(map(len, lines)) <= 60


async def test_the_heat_map_has_three_measures_and_opens_the_plot_that_suits_a_pair(
    open_app, penguins
):
    async with open_app(penguins) as app:
        await app.go("data", "heat map")
        training = app.store.table.frame.loc[app.view.problem.X.index]
        for method in ("pearson", "spearman"):
            value = training["bill_length_mm"].corr(training["bill_depth_mm"], method)
            assert f"{value:.2f}  bill_depth_mm × bill_length_mm" in app.text
            await app.press("t")
        assert "Dependence" in app.text and "bill_depth_mm × bill_length_mm" in app.text
        for name, key in [("scatter", "h"), ("boxes", "k"), ("counts", "l")]:
            await app.press("enter")
            await app.snapshot(f"data_pair_{name}")
            await app.press("escape", key, key)


def test_missing_values_are_placed_along_the_rows():
    (bars,) = along_rows(pd.DataFrame({"late": [np.nan] * 22 + [1] * 78}), "late").series
    assert bars.y == [100] * 5 + [50] + [0] * 19


def test_a_box_is_drawn_to_scale():
    box = Box(label="a", rows=9, marks=[0, 5, 10, 12, 20])
    figure = Boxes(boxes=[box], ticks=[(0, "0"), (10, "10"), (20, "20")], value_label="")
    assert draw_boxes(figure, 27, 5)[1].plain == "a (9) ├────▒▒▒▒▒█▒▒───────┤"


@pytest.mark.parametrize(
    "table",
    [
        {"only": [1.5]},
        {"same": [7] * 12, "none": [None] * 12, "gap": [1, None, 2] * 4, "y": [1e100, -1e100] * 6},
        {
            "[/]": ["\x1b[2J", "年\n龄", "x" * 999] * 4,
            "day": ["2024-01-31", None] * 6,
            "y": range(12),
        },
    ],
    ids=["one cell", "degenerate", "awkward text"],
)
async def test_no_table_breaks_a_view(open_app, tmp_path, table):
    pd.DataFrame(table).to_csv(tmp_path / "odd.csv", index=False, encoding="utf-8")
    async with open_app(tmp_path / "odd.csv") as app:
        await app.press("2")
        for title in [*TITLES, *TOPICS]:
            await app.go("data", title)
            for keys in ["j"], ["l"], ["j", "enter"]:
                await app.press(*keys)
                assert "\x1b" not in app.text
            await app.press(*["escape"] * len(app.app.dialogs))


async def test_the_bars_of_many_levels_add_up_to_their_number(open_app, make_context):
    frame = pd.DataFrame({"order": [f"o{k % 700}" for k in range(2100)], "y": range(2100)})
    keys = {"goal.target": "order"}
    async with open_app(make_context(frame, keys)) as app:
        await app.press("2")
        drawn = len(re.findall(r"o\d+ +█", app.text))
        assert f"and {700 - drawn} more" in app.text
