"""A sample with more than its share of a rare class gives the figures of the table held whole."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import workbench
from tests.conftest import QUICK
from workbench.base.columns import HIDDEN
from workbench.base.errors import WorkbenchError
from workbench.base.metrics import break_even_threshold, mean
from workbench.base.project import Project
from workbench.base.weights import uniform_positions
from workbench.checks.due_checks import all_findings
from workbench.data.distribution import describe
from workbench.data.shown import Shown, in_training
from workbench.deploy.card import load_card
from workbench.estimators.blend import response
from workbench.evaluate.classification import confusion_matrix
from workbench.evaluate.run_rows import holdout_rows, out_of_fold_rows
from workbench.evaluate.scores import scorecard
from workbench.evaluate.threshold_sweep import sweep
from workbench.features.correlation import correlation
from workbench.features.transformed_rows import after_steps
from workbench.models.candidates import candidate_for
from workbench.models.fitting import FoldData, fit_candidate
from workbench.models.replay import Replay
from workbench.models.run import EVERY_ROW, Entry, Run, load_run
from workbench.problem.context import Context
from workbench.sources import sampling
from workbench.tasks.catalog import RACE

ROWS = 30_000
HELD = {"goal.target": "fraud", "goal.payoff": {"tp": 190, "fp": -10}}
SAMPLED = HELD | {"data.sample": 1500}
BREAK_EVEN = 10 / (10 + 190)


def payments(rows=ROWS, seed=0):
    """About 0.6% are fraud, and the sample has ten times that."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, rows))
    return pd.DataFrame(
        {
            "a": a,
            "b": b,
            "shop": [f"s{k}" for k in rng.integers(0, 60, rows)],
            "amount": rng.uniform(1, 3, rows),
            "fraud": (rng.random(rows) < expit(-6.3 + 1.5 * a + 0.5 * b)).astype(int),
        }
    )


@pytest.fixture(scope="module")
def frame():
    return payments()


@pytest.fixture(scope="module")
def path(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("payments") / "payments.parquet"
    frame.to_parquet(path)
    return path


@pytest.fixture(scope="module")
def raced(path, make_run):
    return make_run(path, SAMPLED | {"models.names": ["linear", "lightgbm", "svm", "mlp"]})


def rate_of(model, frame):
    return response(model, frame.drop(columns="fraud").astype({"shop": "category"}))[:, 1].mean()


@pytest.mark.parametrize(
    "goal", [{}, {"goal.group": "buyer"}, {"validation.block": 4}, {"goal.time": "buyer"}]
)
def test_the_weights_add_up_to_each_class_of_the_table(frame, make_context, goal):
    kind = frame.fraud.map({0: "fine", 1: "fraud"}).mask(frame.index % 1500 == 0, "void")
    rows = frame.assign(fraud=kind.mask(frame.index % 7 == 1), buyer=frame.index // 5)
    table = make_context(rows, {"goal.target": "fraud", "data.sample": 1500} | goal).table
    totals = pd.Series(table.sample.weights).groupby(table.frame.fraud).sum()
    assert table.sample.weights.sum() == pytest.approx(ROWS)
    for label in ("fraud", "void"):
        assert totals[label] == pytest.approx((rows.fraud == label).sum())


def test_a_uniform_sample_has_no_weights(path, make_context):
    assert make_context(path, {"goal.target": "a", "data.sample": 1500}).problem.weights is None


def test_uniform_positions_give_each_weight_its_share():
    weights = np.tile([20.0, 20.0, 2.0, 5.0], 100)
    assert pd.Series(weights[uniform_positions(400, weights)]).value_counts().to_dict() == {
        20: 200,
        5: 25,
        2: 10,
    }


@pytest.mark.parametrize(
    "model", ["baseline", "linear", "lightgbm", "svm", "mlp", "blend", EVERY_ROW]
)
def test_every_raced_model_predicts_the_true_rate(raced, frame, model):
    context, run = raced
    replay = Replay.open(context, run.id)
    assert context.problem.y.mean() > 8 * frame.fraud.mean()
    for fitted in (*replay.fold_models(model), replay.refitted(model)):
        assert rate_of(fitted, frame[:5000]) == pytest.approx(frame.fraud.mean(), rel=0.35)


@pytest.mark.parametrize(
    "model", ["knn", "gaussian_process", "tree", "extra_trees", "random_forest", "splines"]
)
def test_so_do_the_other_models(raced, frame, model):
    problem = raced[0].problem
    fitted = fit_candidate(FoldData.of(problem), candidate_for(problem, model), 0)
    most = 1.25 if model in ("extra_trees", "random_forest") else 1.6
    assert 0.5 < rate_of(fitted, frame[:3000]) / frame.fraud.mean() < most


def test_so_does_an_estimator_that_takes_no_weights(path, frame):
    own = make_pipeline(StandardScaler(), LogisticRegression(C=0.1))
    settings = {"data.sample": 1500, "models.names": ["linear"], "models.use": "own"}
    model = workbench.run(path, "p", target="fraud", settings=settings, estimators={"own": own})
    assert load_card(Project(Path("p"))).model == "own"
    rate = model.predict(frame[:5000]).proba_1.mean()
    assert rate == pytest.approx(frame.fraud.mean(), rel=0.35)


def test_the_goals_weight_multiplies_the_samples_and_counts_once(path, frame, make_run):
    heavy = frame.assign(amount=frame.amount * np.where(frame.fraud, 3, 1))
    goal = {"goal.weight": "amount", "models.names": ["linear", "lightgbm"]}
    context, run = make_run(heavy, SAMPLED | goal)
    replay, rate = Replay.open(context, run.id), np.average(heavy.fraud, weights=heavy.amount)
    assert mean(context.problem.y, context.problem.weights) == pytest.approx(rate, rel=0.1)
    for model in ("linear", EVERY_ROW):
        assert rate_of(replay.refitted(model), frame) == pytest.approx(rate, rel=0.25)


@pytest.mark.parametrize("model", ["linear", "lightgbm"])
def test_balanced_classes_are_not_weighted_twice(path, make_context, model):
    problem = make_context(path, SAMPLED | {"models.class_weight": "balanced"}).problem
    fitted = fit_candidate(FoldData.of(problem), candidate_for(problem, model), 0, iterations=1)
    by_class = pd.Series(response(fitted, problem.X)[:, 1]).groupby(problem.y).mean()
    assert by_class.mean() == pytest.approx(0.5, abs=0.05)


def test_target_means_are_the_tables(path, frame, make_context):
    steps = [{"op": "target_encode", "columns": ["shop"]}]
    rows = after_steps(make_context(path, SAMPLED | {"steps": steps}).problem)
    assert rows.X["shop target mean"].mean() == pytest.approx(frame.fraud.mean(), rel=0.2)


def test_scores_and_counts_are_those_of_the_table_held_whole(raced, path, frame, make_run):
    context, run = raced
    held_context, held_run = make_run(path, HELD | {"models.names": ["linear"]})
    held = out_of_fold_rows(Replay.open(held_context, held_run.id), "linear", context.recipe.goal)
    truth, replay = scorecard(held), Replay.open(context, run.id)
    for find in (out_of_fold_rows, holdout_rows):
        rows = find(replay, "linear", context.recipe.goal)
        found = scorecard(rows)
        for name in ("log_loss", "roc_auc", "average_precision", "profit"):
            assert found.scores[name].low < truth.scores[name].value < found.scores[name].high
        assert found.baseline["log_loss"] == pytest.approx(truth.baseline["log_loss"], rel=0.1)
        assert found.threshold == pytest.approx(BREAK_EVEN)
        everyone, counts = sweep(rows).everyone, np.array(confusion_matrix(rows).counts)
        assert everyone.precision == pytest.approx(frame.fraud.mean(), rel=0.1)
        assert everyone.profit == pytest.approx(190 * everyone.tp - 10 * everyone.fp, abs=100)
        assert counts.sum(axis=1) == pytest.approx([everyone.fp, everyone.tp], abs=1)


def test_the_threshold_leaves_break_even_only_if_that_clearly_earns_more():
    rng = np.random.default_rng(0)
    chance = expit(rng.normal(-4, 2, 20_000))
    y, payoff = (rng.random(20_000) < chance).astype(int), np.tile([0, -10, 0, 190], (20_000, 1))
    for said, right in ((chance, BREAK_EVEN), (chance**0.25, BREAK_EVEN**0.25)):
        found = break_even_threshold(y, np.column_stack([1 - said, said]), payoff, None)
        assert found == pytest.approx(right, rel=0.1)


def test_findings_state_the_tables_rates(frame, make_context):
    refunded = (frame.fraud == 1) | (frame.index % 1000 == 0)
    rows = frame.assign(refund=frame.amount.where(refunded))
    found = all_findings(make_context(rows, SAMPLED))
    findings = {each.check: each for each in found if not each.question}
    shares = findings["class-imbalance"].evidence
    assert shares["majority_share"] == pytest.approx(1 - frame.fraud.mean(), abs=0.0005)
    assert shares["other_rows"] == pytest.approx(0.8 * frame.fraud.sum(), rel=0.05)
    assert findings["availability"].columns == ["refund"] and "target-leak" not in findings
    # In the sample nearly every refund is fraud, and in the table only six in seven are.
    assert findings["availability"].evidence["explained"] < 0.95
    assert not [each for each in findings.values() if "could not run" in each.message]


def test_exploring_states_the_tables_rates(raced, frame):
    table, problem = raced[0].table, raced[0].problem
    levels = {each.name: each.rows for each in describe(table, "fraud").levels}
    assert sorted(levels.values()) == sorted(frame.fraud.value_counts())
    assert describe(table, "a").numbers.mean == pytest.approx(frame.a.mean(), abs=0.05)
    for known in (problem, None):
        rate = in_training(Shown(table), table, known).table.frame.fraud.mean()
        assert rate == pytest.approx(frame.fraud.mean(), rel=0.1)
    rows = after_steps(problem)
    found = correlation(rows.X.a, rows.y, rows.task, rows.weights)
    assert found == pytest.approx(frame.a.corr(frame.fraud), rel=0.2)


def test_a_saved_model_keeps_the_weights_and_needs_no_column_for_them(path, frame, cli):
    how = ["--target", "fraud", "--sample", 1500, "--models", "linear", "--budget", 600]
    said = [cli("run", path, *how, "--out", "p")]
    payments(20_000, seed=1).to_parquet("new.parquet")
    said += [cli("drift", "p", "new.parquet", "--json"), cli("export", "p", "--report", "r.html")]
    drift = said[1].json
    assert not [
        each["name"] for each in (*drift["columns"], drift["prediction"]) if each["drifted"]
    ]
    assert drift["expected"]["log_loss"] == pytest.approx(drift["scores"]["log_loss"], rel=0.3)
    with Path("p/recipe.toml").open("a") as recipe:
        recipe.write("\n[goal.payoff]\ntp = 190\nfp = -10\n")
    said.append(cli("predict", "p", "new.parquet", "--out", "out.parquet"))
    assert [each.exit_code for each in said] == [0] * 4
    out = pd.read_parquet("out.parquet")
    chance = out.proba_1
    assert chance.mean() == pytest.approx(frame.fraud.mean(), rel=0.25)
    assert (out.prediction.astype(int) == (chance >= BREAK_EVEN)).all()
    assert HIDDEN not in Path("r.html").read_text() + "".join(each.output for each in said)


def test_an_audit_of_a_streamed_table_is_weighted(frame, cli):
    chance = expit(-6.3 + 1.5 * frame.a + 0.5 * frame.b)
    frame.assign(p=chance).to_parquet("scored.parquet")
    how = ["audit", "scored.parquet", "--target", "fraud", "--predictions", "p", "--json"]
    held, sampled = cli(*how).json, cli(*how, "--sample", 1500).json
    assert sampled["scores"]["log_loss"] == pytest.approx(held["scores"]["log_loss"], rel=0.15)
    assert {each["check"] for each in sampled["findings"]} <= {
        each["check"] for each in held["findings"]
    }


def test_a_run_and_a_sample_from_before_weights_are_not_taken_for_weighted(
    path, frame, make_context, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(sampling, "_if_uneven", lambda weights: None)
        patch.setattr(sampling, "DRAWN", b"workbench.sample")
        before = make_context(path, QUICK | SAMPLED | {"models.names": ["linear"]})
        old = load_run(before.project, before.result(RACE).run)
    (kept,) = before.project.folder.glob("data/samples/*.parquet")
    assert json.loads(pyarrow.parquet.read_schema(kept).metadata[b"workbench.sample"])[0] == ROWS
    now = Context(before.recipe, before.project)
    assert now.problem.weights is not None and now.key(RACE) != old.key
    with pytest.raises(WorkbenchError, match="did not weight its sample"):
        Replay.open(now, old.id).refitted("linear", again=True)


def leaderboard(**rows):
    """By AUC, beside a baseline at 0.5."""
    entries = [Entry(model=name, status="done", **row) for name, row in rows.items()]
    entries.append(Entry(model="baseline", status="done", score=0.5))
    return Run.model_construct(leaderboard=sorted(entries, key=lambda each: -each.score))


@pytest.mark.parametrize(
    ("name", "row", "is_default"),
    [
        (EVERY_ROW, {"score": 0.7}, True),
        (EVERY_ROW, {"score": 0.56, "tied": True}, True),
        (EVERY_ROW, {"score": 0.6}, False),
        (EVERY_ROW, {"score": 0.6, "no_interval": "few rows"}, True),
        (EVERY_ROW, {"score": 0.537, "no_interval": "few rows"}, False),
        ("blend", {"score": 0.6, "tied": True}, True),
        ("blend", {"score": 0.6, "no_interval": "few rows"}, True),
        ("blend", {"score": 0.6}, False),
        ("blend", {"score": 0.537, "tied": True}, False),
        ("blend", {"score": 0.537, "no_interval": "few rows"}, False),
    ],
)
def test_the_default_is_never_clearly_worse_than_the_best(name, row, is_default):
    kind = {"stages": [1, 2, 3]} if name == EVERY_ROW else {"weights": {"a": 0.5, "b": 0.5}}
    run = leaderboard(linear={"score": 0.612}, **{name: row | kind})
    assert run.recommended == (name if is_default else "linear")


def test_a_model_of_the_sample_that_beats_that_of_every_row_is_saved(cli):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(6000, 6))).add_prefix("x")
    X.assign(y=X.sum(axis=1) + rng.normal(0, 0.05, 6000)).to_parquet("line.parquet")
    how = ["--target", "y", "--sample", 600, "--models", "linear,lightgbm", "--budget", 30]
    ran = cli("run", "line.parquet", *how, "--out", "p", "--json").json
    assert ran["saved"] != EVERY_ROW and ran["holdout"]["rmse"] < 0.07
    assert "worse by" in " ".join(ran["notes"])
    predicted = workbench.load("p").predict(X).prediction
    assert np.abs(predicted - X.sum(axis=1)).mean() < 0.02
