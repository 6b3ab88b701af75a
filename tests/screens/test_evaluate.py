"""The Evaluate stage, driven by keys."""

import re

import numpy as np
import pandas as pd
import pytest

from screens.widgets.whiskers import Whiskers
from workbench.base.errors import WorkbenchError
from workbench.base.uncertainty import Estimate
from workbench.evaluate import holdout_ledger, slices
from workbench.models.run import publish

MODELS = {"models.names": ["linear", "tree"], "models.use": "linear"}


@pytest.fixture(scope="module")
def churn(make_run):
    """With fixed times. Masking them is not enough, as their length sets the columns' widths."""
    context, run = make_run("churn", MODELS | {"goal.target": "churn", "goal.success": 0.7})
    fixed = [e.model_copy(update={"seconds": 1.5, "latency_ms": 2.5}) for e in run.leaderboard]
    publish(context.project, run.model_copy(update={"leaderboard": fixed}))
    return context


@pytest.fixture(scope="module")
def houses(make_run):
    return make_run("houses", MODELS | {"goal.target": "price", "goal.success": 10_000})[0]


@pytest.fixture(scope="module")
def kinds(make_run):
    """Thirty generated classes."""
    rng = np.random.default_rng(0)
    kind = np.arange(900) % 30
    frame = pd.DataFrame((rng.normal(size=(30, 3))[kind] * 3 + rng.normal(size=(900, 3))).round(2))
    frame = frame.add_prefix("x").assign(kind=[f"kind [{k:02}]" for k in kind])
    return make_run(frame, {"goal.target": "kind", "models.names": ["linear"]})[0]


def figures(app, label):
    """The numbers on the line that starts with `label`."""
    found = re.search(rf"│ +▸?{label} +([-+\d].*?) *│$", app.text, re.MULTILINE)
    assert found, app.text
    return [float(each.replace(",", "")) for each in re.findall(r"-?[\d,]*\.?\d+", found[1])]


def words(app):
    """What the view says, as one line."""
    return " ".join(" ".join(line[17:-1] for line in app.text.splitlines()[3:21]).split())


async def snapshots(app, task, titles):
    for title in titles:
        await app.go("evaluate", title)
        assert title in (app.view.TITLE, *app.view.COVERS)
        await app.snapshot(f"evaluate_{task}_{title.lower().replace(' ', '_')}")


async def test_the_views_of_two_classes(open_app, churn):
    async with open_app(churn) as app:
        titles = ["Scores", "Confusion", "Threshold", "ROC and PR", "Calibration", "Lift"]
        await snapshots(app, "classes", [*titles, "Importance", "Summary"])
        await app.go("evaluate", "Two models")
        await app.press("enter", *"tree", "enter")
        await snapshots(app, "classes", ["Two models"])


async def test_the_views_of_a_regression(open_app, houses):
    async with open_app(houses) as app:
        titles = ["Scores", "Predictions", "Residuals", "Intervals", "Coefficients", "Dependence"]
        await snapshots(app, "regression", ["Summary", *titles])
        await snapshots(app, "regression", ["Weak slices", "Worst rows", "Why this row"])


async def test_with_no_run_every_view_says_what_to_press(open_app, make_context):
    async with open_app(make_context("churn", {"goal.target": "churn"})) as app:
        await app.press("5")
        assert [entry.title for entry in app.app.workspace.listed] == ["Summary"]
        for view in app.app.workspace.stage.offered(app.store):
            await app.go("evaluate", view.TITLE)
            assert "Press 4 for Models" in app.text
            await app.press("m", "r", "t", "right", "enter", "escape")
        assert app.store.history.past == []


async def test_a_stale_run_is_marked_and_its_goal_is_not_another_targets(open_app, houses):
    async with open_app(houses) as app:
        await app.press("5")
        assert "It misses the goal of 10,000." in words(app)
        await app.press("tab")
        assert "✗ missed" in app.text
        await app.edit({"goal.target": "area_m2"})
        await app.press("shift+tab")
        assert "predictions of price were" in words(app) and "the goal" not in words(app)
        await app.press("tab")
        assert "Stale: from run 1" in app.text
        assert "missed" not in app.text
        await app.press("u")
        assert "Stale" not in app.text


async def test_the_holdout_is_revealed_by_a_key_and_undo_does_not_hide_it(open_app, churn):
    async with open_app(churn) as app:
        project = app.store.project
        await app.press("5", "r", "escape")
        assert "out of fold, 960 rows" in app.text
        assert holdout_ledger.models_scored(project) == 0
        await app.press("r", "enter")
        assert words(app).startswith("On the 240 rows of the holdout")
        await app.press("tab")
        await app.snapshot("evaluate_classes_holdout")
        await app.go("evaluate", "Lift")
        assert "holdout, 240 rows" in app.text
        await app.press("r")
        assert "out of fold, 960 rows" in app.text
        await app.go("evaluate", "Scores")
        await app.press("m", *"tree", "enter")
        assert "r reveals the holdout: 240 rows; 1 model scored on it." in app.text
        await app.press("r", "enter", "u")
        assert "Scores: linear" in app.text
        assert "Holdout: 2 models scored on it." in app.text


async def test_the_matrix_and_the_money_follow_the_threshold(open_app, churn):
    async with open_app(churn) as app:
        await app.go("evaluate", "Threshold")
        await app.press("$", "enter", *"190", "enter", "enter", *"-10", "enter")
        await app.snapshot("evaluate_classes_payoff")
        await app.press("escape")
        assert figures(app, "this") == figures(app, "best")
        for keys in (["right"], ["up", "up"], ["left"], ["c", *"10%", "enter"]):
            before = figures(app, "this")
            await app.press(*keys)
            (tp, *_), (fp, *_) = figures(app, "yes"), figures(app, "no")
            assert figures(app, "this")[1:3] == [tp + fp, 190 * tp - 10 * fp] != before[1:3]
        assert figures(app, "this")[1] == 96
        assert app.store.recipe.goal.threshold is None
        await app.snapshot("evaluate_classes_capacity")
        await app.press("enter")
        await app.go("evaluate", "Summary")
        assert figures(app, "yes")[1] == tp
        assert f"{tp / (tp + fp):.0%} of its picks were right" in words(app)
        await app.go("evaluate", "Threshold")
        await app.press("u")
        assert "in use, as the best" in app.text


async def test_a_payoff_is_a_number_or_a_column_and_nothing_else(open_app, churn):
    async with open_app(churn) as app:
        await app.go("evaluate", "Threshold")
        await app.press("$", "enter", *"monthly_bil", "enter")
        assert "Did you mean monthly_bill?" in " ".join(app.text.split())
        await app.press("tab", "enter")
        assert app.store.recipe.goal.payoff.tp == "monthly_bill"
        await app.press("x", "escape", "=", "7", "enter")
        assert app.store.recipe.goal.payoff is None
        assert "from 0 to 1" in app.text


async def test_importance_turns_through_its_kinds_with_probes_drawn_in(open_app, churn):
    async with open_app(churn) as app:
        await app.edit({"models.use": "tree"})
        await app.go("evaluate", "Importance")
        for title in ("Permutation", "PredictionValues", "LossFunctionChange", "impurity", "Perm"):
            assert f"╭─ {title}" in app.text
            assert app.text.count("random probe") == 5
            await app.press("t")


async def test_importance_bars_are_in_proportion(open_app, houses):
    async with open_app(houses) as app:
        await app.go("evaluate", "Importance")
        (first, most), (second, less) = re.findall(r"(█+)\S? +([\d,]+)", app.text)[:2]
        share = int(less.replace(",", "")) / int(most.replace(",", ""))
        assert len(second) == pytest.approx(share * len(first), abs=1)


async def test_a_worst_row_opens_its_explanation_and_is_saved_whole(open_app, houses, tmp_path):
    async with open_app(houses) as app:
        await app.go("evaluate", "Worst rows")
        await app.press("w", "enter", "down")
        saved = pd.read_csv(tmp_path / "table.csv")
        assert (saved["rooms"] == app.store.table.frame["rooms"][saved["Row"] - 1].values).all()
        await app.press("enter")
        assert f"Why row {saved['Row'][1]}:" in app.text
        sealed = houses.problem.X_holdout.index[0] + 1
        await app.press("enter", *str(sealed), "enter")
        assert "is in the holdout" in app.text


async def test_swapping_two_models_changes_the_one_in_use(open_app, churn):
    async with open_app(churn) as app:
        await app.go("evaluate", "Two models")
        await app.press("enter", *"tree", "enter")
        lead = figures(app, "AUC")[3]
        await app.press("s")
        assert app.store.recipe.models.use == "tree"
        assert figures(app, "AUC")[2] == -lead


async def test_dozens_of_classes_stay_readable(open_app, kinds):
    async with open_app(kinds) as app:
        await snapshots(app, "many", ["Summary"])
        await app.go("evaluate", "Confusion")
        await app.snapshot("evaluate_many_classes")
        await app.press("t", "end")
        await app.snapshot("evaluate_many_matrix")
        await app.press("y")
        copied = [line.split("\t") for line in app.app.clipboard.splitlines()]
        assert sum(int(cell) for row in copied[1:] for cell in row[1:]) == 720
        await app.press("tab", "left")
        assert "kind [29] ▸ 30 of 30" in app.text


async def test_a_wide_terminal_has_every_curve_at_once(open_app, churn):
    async with open_app(churn) as app:
        await app.go("evaluate", "Curves")
        axes = ["false positive rate →", "recall →", "predicted probability →", "share acted on →"]
        for axis in axes:
            assert [each for each in axes if each in app.text] == [axis]
            await app.press("t")
        await app.resize(160, 48)
        assert all(axis in app.text for axis in axes)


async def test_the_summary_does_not_wait_for_its_slow_parts(open_app, churn, monkeypatch):
    def refuse(*_):
        raise WorkbenchError("No slices today.")

    monkeypatch.setattr(slices, "weakest", refuse)
    async with open_app(churn) as app:
        await app.edit({"goal.threshold": 0.41})
        await app.press("5")
        assert "clearly better" in words(app) and "No slices today." in words(app)


def test_whiskers_put_each_mark_where_its_value_is():
    whiskers = Whiskers()
    whiskers.show({"a": Estimate(value=0.25, low=0, high=0.5)}, goal=1)
    estimate, goal = (line.plain for line in whiskers.draw(54, 2))
    start = estimate.index("├")
    assert [estimate.index(mark) - start for mark in "●┤│"] == [10, 20, 40]
    assert goal.index("▲") == estimate.index("│")


async def test_groups_are_compared_and_put_in_the_report(open_app, churn):
    async with open_app(churn) as app:
        await app.go("evaluate", "By group")
        await app.press("j", "a")
        assert app.store.recipe.by_group == ("contract",)
        await app.snapshot("evaluate-by-group")
        await app.press("right", "a", "u", "u")
        assert "internet" in app.text and not app.store.recipe.by_group


async def test_the_coefficients_are_written_as_a_table(open_app, houses):
    async with open_app(houses) as app:
        await app.go("evaluate", "Coefficients")
        await app.press("x", "enter")
        assert "Wrote linear" in app.text
        assert pd.read_csv("houses-coefficients.csv").kind[0] == "intercept"


async def test_every_view_gives_the_same_figures(open_app, churn):
    async with open_app(churn) as app:
        await app.edit({"goal.payoff": {"tp": 80, "fp": -20}})  # so the threshold is tuned
        await app.go("evaluate", "Scores")
        scores = {name: figures(app, name) for name in ("AUC", "F1", "precision", "recall")}
        await app.go("evaluate", "Summary")
        (_, fp), (fn, tp) = figures(app, "no"), figures(app, "yes")
        assert round(tp / (tp + fp), 3) == scores["precision"][0]
        assert round(tp / (tp + fn), 3) == scores["recall"][0]
        for title in ("Curves", "Weak slices"):
            await app.go("evaluate", title)
            assert f"AUC {scores['AUC'][0]:.3f}" in words(app)
        await app.press("u")
        await app.go("evaluate", "Two models")
        await app.press("enter", *"baseline", "enter")
        for name, (*_, baseline) in scores.items():
            assert figures(app, name)[1] == baseline
