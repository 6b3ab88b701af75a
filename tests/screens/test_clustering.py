import pytest

from workbench.tasks.segments.describe import SEGMENTS


@pytest.fixture(scope="module")
def segmented(make_run):
    changes = {"goal.task": "clustering", "models.names": ["kmeans", "agglomerative"]}
    context, run = make_run("penguins", changes | {"clustering.k": 3})
    context.result(SEGMENTS, run=run.id, model=run.best)
    return context


async def test_every_view_of_the_segments(open_app, segmented):
    async with open_app(segmented) as app:
        for title in ["Segments", "How many", "Profiles", "PCA map", "Rule"]:
            await app.go("evaluate", title)
            await app.snapshot(f"clustering-{title.lower().replace(' ', '-')}")
        await app.go("evaluate", "PCA map")
        await app.press("t", "t")
        assert "the rest" in app.text and "x Segment 2" in app.text


async def test_a_segment_is_named_once_and_keeps_its_name_in_every_view(open_app, segmented):
    async with open_app(segmented) as app:
        await app.go("evaluate", "Segments")
        await app.press("j")
        for _ in range(2):  # naming one moves on to the next
            await app.press("enter")
            await app.type("[/] big")
            await app.press("enter")
        assert "Another segment is called" in app.text
        await app.press("escape")
        assert app.store.recipe.clustering.names == {"2": "[/] big"}
        for title in ["Profiles", "PCA map", "Rule"]:
            await app.go("evaluate", title)
            assert "[/] big" in app.text


async def test_choosing_k_races_again_clears_the_names_and_can_be_undone(open_app, segmented):
    async with open_app(segmented) as app:
        await app.edit({"clustering.names.1": "Small"})
        await app.go("evaluate", "How many")
        await app.press("j", "j", "j", "enter")
        assert "k = 6, your choice" in app.text and not app.store.recipe.clustering.names
        await app.go("evaluate", "Profiles")
        await app.press("l", "l", "l", "l")
        assert "segments 4–6 of 6" in app.text
        await app.press("u")
        assert "Small" in app.text and "of 6" not in app.text


async def test_another_method_can_be_chosen(open_app, segmented):
    async with open_app(segmented) as app:
        await app.go("evaluate", "Segments")
        other = app.store.run.done[1].model
        await app.press("m", "down", "enter")
        assert f"3 segments by {other}" in app.text
