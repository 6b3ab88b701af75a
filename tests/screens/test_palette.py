"""How many views there are to look at, and how the rest is found."""

import json

import pytest

from screens.actions import ACTIONS
from screens.place import FILE
from screens.stages import import_everything

MOST_VIEWS = 28
WORDS = {
    "edit": "press e to edit this value",
    "csv": "Separator",
    "scatter": "Plot a column",
    "pivot": "press P to pivot",
    "total": "Group by",
    "causal": "drawn by lot?",
    "holiday": "▸forecasting",
    "uplift": "▸uplift",
}
MERGED = {
    "Overview": "Duplicates",
    "Reading": "Separator",
    "Distribution": "Quartiles",
    "Q-Q plot": "Q-Q gap",
    "Target": "Against species",
    "Pairs": "Pearson: linear",
    "Imputation": "compares imputations",
    "Pairs, curves": "What would help",
    "Related": "to add a table",
    "Money, risk": "Exposure",
}


@pytest.fixture(scope="module")
def penguins(make_run):
    return make_run("penguins", {"goal.target": "species", "models.names": ["linear"]})[0]


async def ask(app, words):
    await app.press(":")
    await app.type(words)
    await app.press("enter")
    shown = app.text
    await app.press(*["escape"] * len(app.app.dialogs))
    return shown


async def test_a_plain_table_has_few_views_and_more_when_asked(open_app, penguins):
    async with open_app(penguins) as app:
        await app.press("6", "enter")
        stages = app.app.workspace.stages.values()
        assert sum(len(stage.listed(app.store)) for stage in stages) <= MOST_VIEWS
        await app.press("1")
        assert "Money, risk" not in app.text and ". for 1 more" in app.text
        await app.press(".", "enter", "tab")
        assert app.view.TITLE == "Goal" and "Money, risk" in app.text


async def test_everyday_words_and_the_names_of_merged_views_lead_somewhere(open_app, penguins):
    async with open_app(penguins) as app:
        await app.press("2", "j", "j")
        for words, expected in (WORDS | MERGED).items():
            await app.press("1")
            assert expected in await ask(app, words), words


@pytest.mark.parametrize("task", ["clustering", "audit"])
async def test_the_words_are_found_in_other_tasks_too(open_app, make_context, task):
    keys = {"goal.task": task}
    if task == "audit":
        keys = {"goal.target": "body_mass_g", "audit.predictions": ["flipper_length_mm"]}
    async with open_app(make_context("penguins", keys)) as app:
        await app.press(":")
        for word in WORDS:
            app.app.dialogs[-1].rows.set_filter(word)
            assert app.app.dialogs[-1].option, word
        await app.press("enter")
        assert ("open a table to learn from" if task == "audit" else "▸uplift") in app.text


@pytest.mark.parametrize(
    ("stage", "gone", "now"), [("data", "Pairs", "Correlations"), ("features", "?", "Suggestions")]
)
async def test_a_project_saved_on_a_view_that_is_gone_opens(
    open_app, make_context, stage, gone, now
):
    async with open_app(make_context("houses", {"goal.target": "price"})) as app:
        folder = app.store.project.folder
    (folder / FILE).write_text(json.dumps({"stage": stage, "views": {stage: gone}}))
    async with open_app(folder) as app:
        assert now == app.view.TITLE


def test_the_actions_of_merged_views_keep_their_names():
    names = """one_column.next_column one_column.to_list distribution.to_quantiles
    quantile.to_histogram overview.to_reading pairs_part.open_plot measured_pairs.switch_measure
    correlations.find fills.compare pairs.add_term"""
    import_everything()
    assert set(names.split()) <= set(ACTIONS)


async def test_a_raced_project_opens_wherever_an_older_version_left_it(open_app, penguins):
    async with open_app(penguins) as app:
        folder = app.store.project.folder
    left = {"models": "No such view", "evaluate": "Calibration", "deploy": "No such view"}
    (folder / FILE).write_text(json.dumps({"stage": "evaluate", "views": left}))
    async with open_app(folder) as app:
        for key, title in {"5": "Curves", "4": "Race", "6": "Ready"}.items():
            await app.press(key)
            assert title == app.view.TITLE
