from dataclasses import replace

import pytest

from screens.prediction import SCREENS
from workbench.lessons import biased_importance, extrapolation, hidden_signal
from workbench.lessons.catalog import LESSONS, load_lesson
from workbench.lessons.law import law_table
from workbench.lessons.students import student_table


@pytest.fixture(autouse=True)
def small_tables(monkeypatch):
    law = {"law.csv": law_table(1_500), "wide.csv": law_table(300, 3, 1)}
    students = {"students.csv": student_table().head(300)}
    for module, tables in (
        (hidden_signal, law),
        (extrapolation, law),
        (biased_importance, students),
    ):
        monkeypatch.setattr(module, "LESSON", replace(module.LESSON, tables=tables.copy))
    monkeypatch.setitem(biased_importance.MODEL["models.params"]["catboost"], "iterations", 15)


def guide(app):
    return app.app.workspace.overlays[0]


@pytest.mark.parametrize("name", LESSONS)
async def test_n_walks_through_a_lesson_on_the_real_screens(open_app, name):
    async with open_app(lesson=name) as app:
        for page in load_lesson(name).pages:
            assert (app.app.workspace.stage.name, app.view.TITLE) == (page.stage, page.view)
            assert app.view.display, app.text
            assert guide(app).figures and "✗" not in app.text
            assert " ".join(page.words(guide(app).figures).split()[-2:]) in " ".join(
                app.text.split()
            )
            if page.race:
                assert app.store.is_fresh(app.store.run) and app.store.run.best != "baseline"
            await app.press("n")
        assert "That was the lesson" in app.text and not guide(app).display


@pytest.mark.parametrize("name", LESSONS)
def test_pages_name_real_views_and_read_without_their_figures(name):
    for page in load_lesson(name).pages:
        (stage,) = [each for each in SCREENS.stages if each.name == page.stage]
        assert page.view in [name for view in stage.views for name in (view.TITLE, *view.COVERS)]
        assert "{" not in page.words(None)


async def test_making_the_mistake_and_fixing_it_by_hand_turns_the_pages(open_app):
    async with open_app(lesson="hidden-signal", checks=True) as app:
        await app.press("n")
        app.view.rows.marked = ["x2", "x3"]
        await app.press("x")
        assert guide(app).position == 2
        assert app.store.run.done[0].score == pytest.approx(guide(app).figures.r2_kept, abs=1e-6)
        await app.press("n", "!")
        await app.until("Restore")
        await app.press("f", "escape")
        assert guide(app).position == 4 and app.store.run.done[0].score > 0.999
        await app.press("p", "p", "p")
        assert guide(app).position == 1 and app.store.recipe.steps == ()


async def test_arrows_change_the_sample_and_p_but_not_d(open_app):
    async with open_app(lesson="small-effect") as app:
        await app.press("n", "n")
        await app.snapshot("lessons_small_effect")
        before = app.view.contrast
        await app.press("left", "left")
        after = app.view.contrast
        assert len(app.store.table.frame) == 10_000
        assert before.p_value < 0.01 < 0.1 < after.p_value
        assert after.effect_size == pytest.approx(before.effect_size, abs=0.001)
