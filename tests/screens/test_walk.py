"""The whole product by keyboard, and every view on tables that break naive screens."""

import shutil

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len

from tests.conftest import SAMPLES

AWKWARD = ["[/]", "\x1b[31mred\x07", "two\nlines", "年龄 [kg]", "long " * 60]


async def test_accepting_the_defaults_leads_from_a_file_to_saved_predictions(open_app, tmp_path):
    table = shutil.copyfile(SAMPLES / "penguins.csv", tmp_path / "penguins.csv")
    async with open_app(table, real_jobs=True, checks=True) as app:
        await app.edit({"goal.target": "species", "models.budget": 6})
        keys = ["n", "n", "n", "enter", "n", "r", "enter", "n", "enter", "enter", "enter", "enter"]
        await app.press(*keys)
        assert len(keys) <= 12 and "Saved 344 predictions" in app.text
    predicted = pd.read_csv(tmp_path / "penguins-predictions.csv")
    assert (predicted.prediction == predicted.species).mean() > 0.95


def awkward_table(rows=150):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=rows)
    columns = [
        signal,
        np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows)),
        rng.choice(AWKWARD, rows),
        np.where(signal + rng.normal(size=rows) > 0, AWKWARD[0], AWKWARD[1]),
        signal + rng.normal(size=rows),
    ]
    return pd.DataFrame(dict(zip(AWKWARD, columns, strict=True)))


@pytest.mark.parametrize("target", [2, 3, 4, None], ids=["many", "two", "number", "segments"])
async def test_every_view_shows_awkward_text_as_text(open_app, make_context, make_run, target):
    names = list(make_context(awkward_table()).table.frame)
    goal = {"goal.target": names[target]} if target else {"goal.task": "clustering"}
    context, _ = make_run(
        awkward_table(), goal | {"models.names": ["linear" if target else "kmeans"]}
    )
    async with open_app(context, checks=True) as app:

        async def look(*keys):
            await app.press(*keys)
            lines = app.text.split("\n")
            assert len(lines) == 24 and max(map(cell_len, lines)) <= 80
            assert all(line.isprintable() for line in lines), app.text
            assert "`" not in app.text or app.view.TITLE == "Formula"  # an expression's own

        await app.press("6", "enter")
        for stage in app.app.workspace.stages.values():
            for view in stage.offered(app.store):
                await app.go(stage.name, view.TITLE)
                await look()
                await look("j", "j")
        await look("!")
        await look("escape", "1", "tab", "g", "j", "enter")
        assert "[/]" in app.text and "␛[31mred" in app.text and "年龄 [kg]" in app.text
