import shutil
from pathlib import Path

import pandas as pd

from tests.conftest import SAMPLES


async def test_a_table_is_added_changed_tested_and_undone(open_app, make_context):
    shutil.copy(SAMPLES / "visits.csv", "visits.csv")
    context = make_context("members", {"goal.target": "stays_away", "goal.time": "month"})
    async with open_app(context) as app:
        await app.go("data", "Related")
        await app.press("a")
        await app.type(str(Path("visits.csv").absolute()))
        await app.press("enter")
        await app.snapshot("related_proposed")
        await app.press("enter")
        await app.snapshot("related")
        assert app.store.table.rows == 1500 and "visits: count" in app.store.table.frame
        await app.press("enter", "j", "j", "j", "j", "enter")
        await app.type("a while")
        await app.press("enter", "s")
        assert "is a while" in app.text and not app.store.recipe.data.related[0].delay
        await app.press("enter")
        await app.type("2 days")
        await app.press("enter", "s", "c")
        assert "beat the random probes" in app.text and app.store.table.links[0].query.delay
        await app.press("escape")
        Path("visits.csv").unlink()
        await app.press("j")
        assert "no longer at" in app.text
        await app.press("x")
        assert not app.store.table.links and app.store.table_is_current


async def test_the_form_changes_a_kind_and_takes_a_time_without_a_key(open_app, make_context):
    visits = pd.read_csv(SAMPLES / "visits.csv", parse_dates=["day"])
    serial = (visits.day - pd.Timestamp("1899-12-30")).dt.days
    pd.DataFrame({"posted": serial, "amount": visits.minutes + 0.5}).to_csv("all.csv", index=False)
    context = make_context("members", {"goal.target": "stays_away", "goal.time": "month"})
    async with open_app(context) as app:
        await app.go("data", "Related")
        await app.press("a")
        await app.type(str(Path("all.csv").absolute()))
        await app.press("enter")
        assert "Choose a key or a time" in app.text
        await app.press(*"jjjjj", "enter")
        for choice in ("posted", "datetime"):
            await app.type(choice)
            await app.press("enter")
        assert "posted: datetime" in app.text
        await app.press("k", "k", "enter")
        await app.type("posted")
        await app.press("enter", "s")
        (link,) = app.store.table.links
        assert (link.query.keys, link.query.known, link.query.dated) == ((), "posted", True)
