import re
from pathlib import Path
from unittest.mock import Mock

import httpx
import pandas as pd
import pytest

import screens.deploy.ready  # noqa: F401 (before `Speed` is replaced)
from screens.deploy.saved import card_in_use
from workbench.deploy import card, speed
from workbench.deploy.card import load_card
from workbench.deploy.retraining import retrain
from workbench.deploy.save_model import ship
from workbench.deploy.speed import Speed
from workbench.models.run import publish

LINEAR = {"models.names": ["linear"], "goal.target": "churn", "goal.success": 0.7}
# Sizes and times vary in length too, so the whole of their cell is masked.
VARYING = [r"(?<=On disk)[^│]+", r"(?<=Retraining)[^│]+"]


@pytest.fixture(scope="module")
def raced(make_run):
    context, run = make_run("churn", LINEAR | {"goal.metric": "roc_auc"})
    timed = [entry.model_copy(update={"latency_ms": 2.0}) for entry in run.leaderboard]
    publish(context.project, run.model_copy(update={"leaderboard": timed}))
    return context


@pytest.fixture(scope="module")
def saved(make_run):
    context, run = make_run("churn", LINEAR | {"goal.latency_ms": 10})
    ship(context, run.id, "linear")
    return context


@pytest.fixture(autouse=True)
def steady_speed(monkeypatch):
    monkeypatch.setattr(speed, "MOST_TRIALS", 1)
    monkeypatch.setattr(speed, "Speed", lambda **_: Speed(row_ms=4, rows_per_second=9e4))


async def test_enter_saves_and_three_more_write_predictions(open_app, raced):
    async with open_app(raced) as app:
        await app.press("6")
        await app.snapshot("deploy-unsaved")
        await app.press("enter")
        assert "Saved: linear of run 1, refitted on all" in app.text
        await app.press("enter", "enter", "enter")
        written = pd.read_csv("churn-predictions.csv")
        assert len(written) == len(raced.table.frame) and "prediction" in written
        await app.snapshot("deploy-predict")
        await app.press("1")
        assert "6 Deploy✓" in app.text


async def test_ready_sets_the_goal_beside_the_facts(open_app, saved, monkeypatch):
    async with open_app(saved) as app:
        await app.press("6")
        assert re.search(r"✓ +Latency +4 ms +≤ 10 ms", app.text)
        await app.snapshot("deploy-ready", hide=VARYING)
        monkeypatch.setattr(card, "installed_versions", lambda: {"pandas": "99"})
        before = load_card(app.store.project).stamp
        await app.press("j")
        assert "(now 99)" in app.text
        await app.press("r")
        assert load_card(app.store.project).stamp != before


async def test_too_slow_offers_the_best_model_that_is_fast_enough(open_app, make_run):
    changes = LINEAR | {"models.names": ["linear", "tree"], "models.use": "tree"}
    context, run = make_run("churn", changes | {"goal.latency_ms": 5})
    times = {"linear": 3.0, "baseline": 1.0}
    timed = [e.model_copy(update={"latency_ms": times.get(e.model, 9.0)}) for e in run.leaderboard]
    publish(context.project, run.model_copy(update={"leaderboard": timed}))
    async with open_app(context) as app:
        await app.press("6")
        assert "Too slow. f uses linear" in app.text
        await app.press("f")
        assert "Too slow" not in app.text and app.store.recipe.models.use == "linear"
        await app.press("u")
        assert "Too slow" in app.text


async def test_every_view_offers_to_save_a_model_first(open_app, raced):
    async with open_app(raced) as app:
        await app.press("6")
        assert [entry.title for entry in app.app.workspace.listed] == ["Ready"]
        for view in ("Predict", "What if", "Drift", "Decay", "Retrain", "Export", "Serve"):
            await app.go("deploy", view)
            assert "Press Enter to refit linear and save it." in app.text
        await app.press("enter")
        await app.snapshot("deploy-serve")


async def test_a_submission_and_a_refused_name(open_app, saved):
    async with open_app(saved) as app:
        await app.go("deploy", "Predict")
        await app.press("s", "enter", "enter")
        await app.type("out.xlsx")
        await app.press("enter")
        assert "CSV or Parquet" in app.text
        await app.press("ctrl+u")
        await app.type("out.csv")
        await app.press("enter")
        assert list(pd.read_csv("out.csv")) == [saved.table.frame.columns[0], "churn"]


async def test_a_kept_threshold_is_named_with_the_rows_above_it(open_app, saved):
    async with open_app(saved) as app:
        await app.edit({"goal.threshold": 0.1})
        await app.press("6")
        assert re.search(r"Threshold +yes from 0\.1", app.text)
        await app.press("enter", "enter", "enter")
        above = (pd.read_csv("churn-predictions.csv").proba_yes >= 0.1).sum()
        assert f"at a probability of 0.1 or more: {above:,} of" in app.text


async def test_what_if_moves_the_prediction_flags_a_far_value_and_goes_back(open_app, saved):
    async with open_app(saved) as app:
        await app.go("deploy", "What if")
        start = app.text
        app.view.rows.select("monthly_bill")
        await app.press("right", "right", "right")
        assert re.search(r"\d% → \d", app.text) and "was " in app.text
        assert "describes the model" in app.text
        await app.snapshot("deploy-what-if")
        await app.press("enter")
        await app.type("lots")
        await app.press("enter")
        assert "needs a number" in app.text
        await app.press("ctrl+u")
        await app.type("1e308")
        await app.press("enter")
        assert "Out of domain: monthly_bill" in app.text
        await app.press("x", "g")
        assert app.text == start


async def test_drift_names_the_column_that_moved(open_app, saved):
    rows = pd.read_csv(saved.table.path)
    rows.assign(monthly_bill=rows.monthly_bill + 30).to_csv("later.csv", index=False)
    async with open_app(saved) as app:
        await app.edit({"data.test": str(Path("later.csv").resolve())})
        await app.press("6", "d", "enter", "j")
        assert re.search(r"▸monthly_bill .* drifted", app.text)
        await app.snapshot("deploy-drift")


async def test_a_decayed_model_is_retrained_replaced_and_brought_back(open_app, saved, monkeypatch):
    monkeypatch.setattr(retrain, "BackgroundChecks", Mock())
    monkeypatch.setattr(retrain, "all_findings", lambda context: [])
    rows = pd.read_csv(saved.table.path).head(600)
    turned = rows.churn.mask(rows.index >= 200, rows.churn.map({"yes": "no", "no": "yes"}))
    rows.assign(customer_id=rows.customer_id + "b", months=rows.months + 0.5, churn=turned).to_csv(
        "later.csv", index=False
    )
    async with open_app(saved) as app:
        await app.edit({"data.test": str(Path("later.csv").resolve())})
        await app.go("deploy", "Decay")
        await app.press("enter", "enter")
        await app.snapshot("deploy-decay")
        before, recipe = load_card(app.store.project), app.store.recipe
        await app.press("r")
        await app.snapshot("deploy-retrain")
        assert load_card(app.store.project) == before
        await app.press("a")
        assert "1,800 × 8" in app.text and load_card(app.store.project).rows == 1800
        assert card_in_use(app.store) and app.store.is_fresh(app.store.run)
        await app.press("b")
        assert "1,200 × 8" in app.text and card_in_use(app.store).stamp == before.stamp
        assert app.store.recipe == app.store.project.read_recipe() == recipe


async def test_the_script_is_written_from_the_screen(open_app, saved):
    async with open_app(saved) as app:
        await app.go("deploy", "Export")
        await app.press("j", "enter", "enter")
        assert "ColumnTransformer(" in Path("churn-model.py").read_text(encoding="utf-8")
        assert "python churn-model.py" in app.text
        await app.press("k")
        await app.snapshot("deploy-export")


async def test_a_folder_that_would_hold_rows_waits_for_a_yes(open_app, make_run):
    rows = pd.DataFrame({"x": [k % 17 for k in range(60)], "y": [k % 17 / 3 for k in range(60)]})
    context, run = make_run(rows, {"goal.target": "y", "models.names": ["knn"]})
    ship(context, run.id, "knn")
    async with open_app(context) as app:
        await app.go("deploy", "Export")
        await app.press("j", "j", "enter", "enter")
        assert "keeps 60 training rows" in app.text
        assert not Path("table-model").exists()
        await app.press("y")
        assert Path("table-model/predict.py").exists() and "It holds training data" in app.text
        await app.press("j", "enter", "enter")
        assert "cannot be converted to ONNX" in app.text


async def test_the_server_starts_answers_and_stops(open_app, saved):
    async with open_app(saved, real_jobs=True) as app:
        await app.go("deploy", "Serve")
        await app.press("o", "0", "enter", "enter", settle=False)
        await app.until("Serving at")
        serving = app.view.serving
        async with httpx.AsyncClient(base_url=serving.url, timeout=120, trust_env=False) as client:
            json = {"Content-Type": "application/json"}
            reply = await client.post("/predict", content=serving.example, headers=json)
        assert reply.status_code == 200
        assert "Serving: http://127.0.0.1" in app.text
        await app.press("enter")
        assert not app.store.jobs and "stopped" in app.text


async def test_a_submission_of_numbers_is_shown_rounded_and_saved_whole(open_app, make_run):
    context, run = make_run("houses", {"goal.target": "price", "models.names": ["linear"]})
    ship(context, run.id, "linear")
    async with open_app(context) as app:
        await app.go("deploy", "Predict")
        await app.press("s", "enter", "enter", "enter")
        first = pd.read_csv("houses-submission.csv").price[0]
        assert f"{first:,.0f}" in app.text and first != round(first, 3)
        await app.press("l", "enter", "enter", "enter")
        top = pd.read_csv("houses-list.csv").iloc[0]
        assert all(f"{top[end]:,.0f}" in app.text for end in ("prediction", "lower", "upper"))
        assert f"Reasons: {top.reason_1} {top.push_1:+,.0f}; {top.reason_2}" in app.text
