"""From opening a log to a ranked list, by keys."""

import asyncio
import re
import threading

import pandas as pd
import pytest
from textual import events

from tests.orders_log import orders_log
from workbench.sources.log.history import Events
from workbench.sources.queries import CANCELLING


@pytest.fixture
def orders_csv(tmp_path):
    orders_log().to_csv(path := tmp_path / "orders.csv", index=False)
    return path


async def test_a_log_goes_from_opening_to_a_list(open_app, orders_csv):
    async with open_app(orders_csv) as app:
        assert "e predicts sum(amount) for each customer in the next" in app.text
        await app.press("e")
        await app.snapshot("log_goal")
        await app.edit({"models.names": ["linear"], "validation.folds": 2, "validation.gap": 1})
        said = re.search(r"([\d,]+) to learn from, ([\d,]+) left as a gap, and ([\d,]+)", app.text)
        assert sum(int(n.replace(",", "")) for n in said.groups()) == len(app.store.table.frame)
        await app.press("4", "enter", "6")
        rows = f"on all {len(app.store.table.frame):,}"
        assert f"refit {rows}" in app.text
        await app.press("enter")
        assert f"refitted {rows}" in app.text
        await app.press("l", "3", "0", *["enter"] * 3)
        assert "Saved the top 30 in" in app.text
        assert "In backtests, the top 30 of 150 (20%) held" in app.text
        listed = pd.read_csv(orders_csv.with_name("orders-list.csv"))
        assert listed["rank"].tolist() == list(range(1, 31)) and listed.reason_1.notna().all()
        assert listed.customer[0][:10] in app.text


async def test_making_the_rows_shows_progress_and_is_cancelled(open_app, orders_csv, monkeypatch):
    started = threading.Event()

    def slow(*given):
        started.set()
        assert CANCELLING.get().wait(60)

    monkeypatch.setattr(Events, "rows", slow)
    async with open_app(orders_csv) as app:
        recipe, table = app.store.recipe, app.store.table
        app.app.post_message(events.Key("e", "e"))
        while not (started.is_set() and "ctrl+c cancels" in app.text):
            await asyncio.sleep(0.02)
        await app.press("ctrl+c")
        assert "taken back" in app.text and app.store.recipe == recipe
        assert app.store.table.frame.equals(table.frame)


async def test_each_choice_is_undone_and_a_bad_one_taken_back(open_app, orders_csv):
    async with open_app(orders_csv) as app:
        events = len(app.store.table.frame)
        await app.press("e", "tab", "down", "a")
        assert "last channel" in app.store.table.frame
        await app.press("u")
        assert "last channel" not in app.store.table.frame
        await app.edit({"goal.window": "5 years"})
        assert "too short" in app.text and app.store.recipe.goal.window == "30 days"
        await app.edit({"goal.window": "10 days"})
        await app.go("goal", "Goal")
        assert "are idle for 40 days" in app.text
        await app.press("down", "backspace")
        assert app.store.recipe.goal.entity is None and len(app.store.table.frame) == events


async def test_a_column_that_only_the_query_reads_is_asked_about(open_app, orders_csv):
    async with open_app(orders_csv) as app:
        query = "SELECT customer, date, amount FROM data WHERE status = 'delivered'"
        await app.edit({"data.query": query})
        await app.press("e")
        assert "The query reads status" in app.text
        await app.press("tab", "down", "a")
        assert app.store.recipe.goal.available == ("status",)
        await app.go("goal", "Goal")
        assert "to learn from" in app.text


async def test_a_plain_table_shows_none_of_it_until_asked(open_app, tmp_path):
    orders_log().rename(columns={"customer": "x"}).to_csv(path := tmp_path / "x.csv", index=False)
    async with open_app(path) as app:
        assert not {"Log", "log", "Events"} & set(app.text.split())
        await app.press(":")
        await app.type("log of events")
        await app.press("enter", "enter", "enter")
        assert (app.store.recipe.goal.entity, app.store.recipe.goal.time) == ("x", "date")
        assert "Events" in app.text
