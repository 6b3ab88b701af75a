import pytest

from workbench.models.run import Entry, Run, load_run, publish


@pytest.fixture(scope="module")
def raced(make_run):
    context, run = make_run("churn", {"goal.target": "churn"})
    fixed = [e.model_copy(update={"seconds": 1.5, "latency_ms": 2.5}) for e in run.leaderboard]
    publish(
        context.project,
        run.model_copy(update={"leaderboard": fixed, "started": "2026-01-02T03:04"}),
    )
    return context


@pytest.mark.parametrize("view", ["Race", "Setup", "Validation", "Runs"])
async def test_snapshots(open_app, raced, view):
    async with open_app(raced) as app:
        await app.go("models", view)
        await app.snapshot(f"models_{view.lower()}")


async def test_models_are_picked_raced_and_one_chosen(open_app, make_context):
    async with open_app(
        make_context("houses", {"goal.target": "price", "models.budget": 600})
    ) as app:
        await app.press("4", "m")
        await app.type("lasso tree ")
        await app.press("enter")
        await app.snapshot("models_before_race")
        await app.press("enter")
        assert {entry.model for entry in app.store.run.done} == {
            "baseline",
            "lasso",
            "tree",
            "blend",
        }
        await app.press("/", "t", "r", "enter", "enter")
        assert app.store.run.chosen(app.store.recipe) == "tree" and "tree ●" in app.text


async def test_an_edit_marks_the_run_stale_and_restoring_brings_it_back(open_app, raced):
    async with open_app(raced) as app:
        await app.edit({"models.names": ["tree"]})
        await app.press("4")
        assert "Stale (models.names: linear, lightgbm → tree)" in app.text
        await app.press("enter")
        await app.go("models", "Runs")
        await app.press("j", "enter")
        assert app.store.run.id == "1" and app.store.is_fresh(app.store.run)
        await app.press("u")
        assert app.store.run.id == "2"


async def test_runs_has_the_headers_figure_and_marks_other_rows(open_app, raced):
    async with open_app(raced) as app:
        await app.edit({"models.use": "baseline"})
        await app.go("models", "Runs")
        assert app.text.count("0.500") == 2 and "comparable" not in app.text
        await app.edit({"validation.holdout": 0.5, "models.names": ["tree"]})
        await app.go("models", "Race")
        await app.press("enter")
        await app.go("models", "Runs")
        await app.press("k")
        assert "models → tree" in app.text
        assert app.text.count("not comparable") == 1 and "It differs from run 1" in app.text


async def test_runs_are_named_and_set_beside_the_best(open_app, raced):
    async with open_app(raced) as app:
        await app.edit({"models.names": ["baseline"]})
        await app.press("4", "enter")
        await app.go("models", "Runs")
        await app.press("a", *"[b]dull", "enter", "e", *"why", "enter")
        assert "[b]dull" in app.text and "Note: why" in app.text
        assert "Run 1 leads the other" in app.text and "best" in app.text
        assert load_run(app.store.project, "2").name == "[b]dull"


async def test_an_earlier_run_of_the_same_recipe_can_be_restored(open_app, raced):
    async with open_app(raced) as app:
        await app.press("4", "r")
        assert app.store.run.id == "2"
        await app.go("models", "Runs")
        await app.press("j", "enter")
        assert app.store.run.id == "1"


async def test_splitting_by_time_is_chosen_and_drawn(open_app, make_context):
    async with open_app(make_context("houses", {"goal.target": "price"})) as app:
        await app.go("models", "Validation")
        await app.press("j", "j", "enter", "t", "i", "m", "e", "enter", "b", "u", "enter")
        assert app.store.recipe.goal.time == "built"
        lines = [line for line in app.text.splitlines() if "█" in line and "Fold " in line]
        starts = [line.index("█") for line in lines]
        assert len(starts) == 5 and starts == sorted(set(starts))


async def test_parameters_are_checked_before_they_are_saved(open_app, raced):
    async with open_app(raced) as app:
        await app.go("models", "Setup")
        await app.press("j", "j", "j", "enter", "c", "a", "t", "enter")
        await app.type("dept = 3")
        await app.press("enter")
        assert "Did you mean depth?" in app.text
        await app.press("ctrl+u")
        await app.type("depth = 3")
        await app.press("enter")
        assert app.store.recipe.models.params == {"catboost": {"depth": 3}}


async def test_a_disabled_key_says_why(open_app, raced):
    async with open_app(raced) as app:
        await app.press("ctrl+c")
        assert "Nothing is running" in app.text
        await app.press("u")
        assert "nothing to undo" in app.text


@pytest.mark.parametrize(
    ("changes", "said", "shown"),
    [
        ({"goal.transform": "log"}, "learnt on a log scale", True),
        ({"goal.time": "built"}, "in order of built", True),
        ({"goal.group": "built"}, "dealt by built", True),
        ({"validation.holdout": 0}, "Holdout", False),
    ],
)
async def test_the_plan_says_what_will_be_raced(open_app, make_context, changes, said, shown):
    async with open_app(make_context("houses", {"goal.target": "price"} | changes)) as app:
        await app.press("4")
        assert "to race" in app.text and (said in app.text) == shown


async def test_models_that_ran_out_of_time_point_to_the_budget(open_app, raced):
    async with open_app(raced) as app:
        await app.press("4")
        run = app.store.run
        late = Entry(model="catboost", status="stopped", error="Stopped at the budget.")
        publish(app.store.project, run.model_copy(update={"leaderboard": [*run.leaderboard, late]}))
        folder = app.store.project.folder
    async with open_app(folder) as app:
        assert "1 model ran out of time. + gives the race more." in app.text
        await app.press("+")
        assert app.store.recipe.models.budget == 1200 and app.store.run.id != run.id
        assert app.store.run.entry("linear").seconds == run.entry("linear").seconds


async def test_a_caution_is_shown_whole(open_app, raced):
    caution = "Part of the score comes from " + "rows that agree, " * 12 + "to the end."
    async with open_app(raced) as app:
        await app.press("4")
        run, folder = app.store.run, app.store.project.folder
        rows = [each.model_copy(update={"caution": caution}) for each in run.leaderboard]
        publish(app.store.project, run.model_copy(update={"leaderboard": rows}))
    async with open_app(folder) as app:
        assert "Part of the score" in app.text and "end." in app.text


async def test_a_skewed_interval_is_given_by_its_ends(open_app, raced):
    async with open_app(raced) as app:
        project, run = app.store.project, app.store.run
    ends = {"score": 0.8, "low": 0.3, "high": 0.81}
    skewed = [entry.model_copy(update=ends) for entry in run.leaderboard]
    publish(project, run.model_copy(update={"leaderboard": skewed, "rows_used": 500}))
    async with open_app(project.folder) as app:
        await app.press("4")
        assert "AUC 0.800 (0.300 to 0.810)" in app.text and "±" not in app.text
        assert app.text.count("0.300 to 0.810") == len(skewed) + 1
        assert "on 500 of 960 rows" in app.text
        await app.edit({"goal.target": "monthly_bill"})
        await app.resize(70, 24)
        assert "predict monthly_bill" in app.text and "(0.300 to 0.810) stale" in app.text


async def test_only_a_blend_is_recommended_as_a_blend(open_app, raced, monkeypatch):
    monkeypatch.setattr(Run, "recommended", "lightgbm")  # as for a log that the baseline leads
    async with open_app(raced) as app:
        await app.press("4")
        assert "lightgbm ●" in app.text and "a blend usually" not in app.text
