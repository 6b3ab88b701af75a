"""Databases, folders, derived targets and tables that are streamed, from the keyboard."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.postgres import PASSWORD
from workbench.base import address
from workbench.models.every_row import fit
from workbench.models.run import EVERY_ROW

TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d"


async def test_a_query_is_picked_refreshed_and_undone(open_app, shop_db):
    async with open_app(shop_db) as app:
        await app.snapshot("source_tables")
        await app.press("end", "enter")
        await app.type("select * from orders where items > 3")
        await app.press("enter")
        rows, project = len(app.store.table.frame), app.store.project.folder
        await app.go("data", "Source")
        await app.snapshot("source_query", [TIME])
        await app.press("r")
        assert "as they were" in app.text and not app.store.history.past
        with closing(sqlite3.connect(shop_db)) as file, file:
            file.execute("delete from orders where shop = 'east'")
        await app.press("r")
        assert len(app.store.table.frame) < rows
        await app.press("u")
        assert len(app.store.table.frame) == rows
        assert Path(app.store.recipe.data.path).is_relative_to(project)
    shutil.rmtree(project / "data")
    async with open_app(project) as app:
        assert "No snapshot holds" in app.text and "items > 3" in app.text and not app.app.workspace
        await app.press("down", "enter")
        assert 0 < len(app.store.table.frame) < rows


async def test_a_query_that_never_ends_is_cancelled(open_app, shop_db):
    endless = "with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) from n"
    async with open_app(shop_db) as app:
        app.app.open_project(shop_db, {"query": endless})
        while (
            not getattr(dialog := app.app.dialogs[-1], "_fetch", None)
            or not dialog._fetch._connection
        ):
            await app.pilot.pause(0.02)
        outcome = dialog._outcome
        await app.press("escape")
        assert "interrupt" in str(outcome.exception(60)) and not app.app.workspace


async def test_a_servers_password_is_asked_for_and_never_shown(open_app, postgres, monkeypatch):
    bare = address.without_secrets(postgres)
    monkeypatch.setattr(address, "_secrets", {})
    async with open_app() as app:
        await app.press("o", "end", "enter")
        await app.type(bare.replace("ana@", "ana:wrong@"))
        assert "ana:•••••@127" in app.text
        await app.press("enter")
        await app.type(PASSWORD)
        assert "Password" in app.text and "s3cr" not in app.text
        await app.press("enter", "enter")
        assert app.store.recipe.data.origin == address.Origin(bare, "orders")


async def test_the_picker_takes_a_folder_and_a_pattern(open_app, orders):
    for k in range(3):
        orders(50, k).to_csv(f"{'ab'[k > 0]}{k}.csv", index=False)
    async with open_app() as app:
        await app.press("o")
        await app.type("this folder")
        await app.press("enter")
        assert len(app.store.table.frame) == 150
        await app.press("ctrl+o")
        await app.type("b*.csv")
        await app.press("enter")
        assert len(app.store.table.frame) == 100


async def test_a_target_is_derived_changed_and_undone(open_app, make_context, orders):
    async with open_app(make_context(orders(), {"goal.target": "delay"})) as app:
        await app.press("down", "enter")
        await app.type("a new")
        await app.press("enter")
        await app.type("late = dealy > 12")
        await app.press("enter")
        assert "mean delay" in app.text and not app.store.recipe.steps
        await app.press("escape", "enter")
        await app.type("a new")
        await app.press("enter")
        await app.type("late = delay > 12")
        await app.press("enter")
        await app.snapshot("goal_derived")
        await app.press("enter", "home", "down", "down", "enter")
        assert not app.store.recipe.steps and "late" not in app.store.table.frame
        await app.press("u")
        assert "late" in app.store.table.frame


async def test_a_streamed_table_goes_from_goal_to_every_row(open_app, orders, monkeypatch):
    monkeypatch.setattr(fit, "MOST_ROUNDS", 2)
    monkeypatch.setenv("WORKBENCH_MEMORY", "4GB")
    orders(6000).to_parquet("orders.parquet")
    async with open_app(Path("orders.parquet"), options={"sample": 600}) as app:
        await app.snapshot("goal_sampled")
        first = app.store.table.sample.positions
        await app.edit({"validation.seed": 1, "models.names": ["lightgbm"], "models.budget": 600})
        assert app.store.table_is_current and list(app.store.table.sample.positions) != list(first)
        await app.go("data", "Columns")
        assert "6,000 rows" in app.text and "figures of all rows" in app.text
        await app.go("models", "Race")
        await app.press("enter")
        assert f"{EVERY_ROW} ●" in app.text and "rows against lightgbm's" in app.text
