import re
import shutil

import pandas as pd
import pytest

from tests.conftest import SAMPLES


@pytest.fixture
def table(tmp_path):
    return shutil.copyfile(SAMPLES / "houses.csv", tmp_path / "houses.csv")


async def test_the_start_screen_opens_a_sample_and_then_offers_it_again(open_app):
    async with open_app() as app:
        await app.snapshot("start")
        await app.press("j", "j", "j", "enter")
        assert app.store.recipe.goal.target == "price"
    async with open_app() as app:
        assert re.search(r"▸Recent +houses.workbench", app.text)


async def test_the_picker_follows_a_typed_path(open_app, table, tmp_path):
    async with open_app() as app:
        await app.press("enter")
        await app.type(f"{tmp_path}/hou")
        await app.press("enter")
        assert app.store.table.path == table


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"PAR1\x00\x01", "bad.parquet")])
async def test_a_bad_file_gets_one_message_on_the_start_screen(open_app, tmp_path, content, cause):
    (tmp_path / "bad.parquet").write_bytes(content)
    async with open_app(tmp_path / "bad.parquet") as app:
        assert app.app.workspace is None and cause in app.text.split("✗")[1].replace("\n ", "")
        assert not list(tmp_path.glob("*.workbench"))


async def test_reopening_restores_the_recipe_the_place_and_undo(open_app, table):
    async with open_app(table) as app:
        await app.press("4", "b", "7", "enter", "tab", "q")
    async with open_app(table) as app:
        assert (app.view.TITLE, app.store.recipe.models.budget) == ("Validation", 7)
        await app.press("u")
        assert app.store.recipe.models.budget == 30


async def test_a_table_that_has_moved_is_asked_for(open_app, table, tmp_path):
    async with open_app(table) as app:
        await app.edit({"goal.question": "How much?"})
    table.rename(tmp_path / "moved.csv")
    async with open_app(tmp_path / "houses.workbench") as app:
        assert "Where is the table now?" in app.text
        await app.press("m", "o", "v", "enter")
        assert (app.store.table.path.name, app.store.recipe.goal.question) == (
            "moved.csv",
            "How much?",
        )


async def test_the_palette_reaches_an_action_of_another_stage(open_app, table):
    async with open_app(table) as app:
        await app.press(":")
        await app.type("time budget")
        await app.press("enter", "9", "enter")
        assert (app.view.TITLE, app.store.recipe.models.budget) == ("Race", 9)


async def test_help_explains_the_view_and_lists_its_keys(open_app, table):
    async with open_app(table) as app:
        await app.press("?")
        await app.snapshot("help")
        await app.press("escape", "escape")
        assert app.app.is_running and not app.app.dialogs


async def test_a_table_on_screen_is_copied_and_saved_but_never_over_the_source(open_app, make_run):
    context, run = make_run("houses", {"goal.target": "price", "models.names": ["linear"]})
    async with open_app(context) as app:
        await app.press("4", "y", "w", "enter")
        assert app.app.clipboard.startswith("Model\tRMSE")
        assert pd.read_csv("table.csv").RMSE[0] == pytest.approx(run.done[0].score)
        await app.press("w")
        await app.type(str(context.table.path))
        await app.press("enter")
        assert "is the project's table" in app.text


async def test_ascii_mode_leaves_no_other_character(open_app, table):
    async with open_app(table, ascii_only=True) as app:
        for key in "12346":
            await app.press(key)
            assert app.text.isascii(), app.text


@pytest.mark.parametrize("size", [(20, 6), (1, 1), (250, 70)])
async def test_it_survives_resizing(open_app, table, size):
    async with open_app(table) as app:
        before = app.text
        await app.resize(*size)
        await app.press("2", "4", "tab", "tab", "?", "escape", "1")
        await app.resize(80, 24)
        assert app.text.splitlines()[1:] == before.splitlines()[1:]


async def test_the_palette_finds_where_a_setting_is(open_app, table):
    async with open_app(table) as app:
        for typed, title in [("seed", "Validation"), ("log scale", "Goal"), ("dask", "Setup")]:
            await app.press(":")
            await app.type(typed)
            await app.press("enter")
            assert title == app.view.TITLE


async def test_the_picker_leaves_out_what_python_keeps_beside_the_samples(open_app):
    async with open_app() as app:
        await app.press("o")
        await app.type(f"{SAMPLES}/")
        assert "houses.csv" in app.text and "__" not in app.text.split("houses.csv")[-1]
