import time

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from workbench.base.errors import WorkbenchError
from workbench.estimators.models.catalog import models
from workbench.estimators.models.spec import ModelSpec
from workbench.models import race as racing
from workbench.models.fitting import only_member
from workbench.models.replay import Replay
from workbench.models.run import load_run, publish
from workbench.tasks.catalog import RACE


@pytest.fixture(scope="module")
def churn(make_run):
    return make_run("churn", {"goal.target": "churn"})


def noise(rows, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 3)), columns=list("abc"))


def test_auc_is_the_mean_over_folds_and_lies_in_its_interval(churn):
    context, run = churn
    problem, predicted = context.problem, Replay.open(context, run.id).out_of_fold("lightgbm")
    scores = [roc_auc_score(problem.y[rows], predicted[rows, 1]) for _, rows in problem.folds]
    entry = run.entry("lightgbm")
    assert entry.score == pytest.approx(np.mean(scores))
    assert entry.score - 0.1 < entry.low < entry.score < entry.high < entry.score + 0.1


def test_the_board_has_a_baseline_a_blend_and_the_best_first(churn):
    _, run = churn
    assert {e.model for e in run.done} == {"baseline", "linear", "lightgbm", "blend"}
    assert [e.score for e in run.done] == sorted((e.score for e in run.done), reverse=True)
    assert run.entry("baseline").score == 0.5 and not run.entry("baseline").tied
    assert sum(run.entry("blend").weights.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("tied", "weights", "use", "chosen"),
    [
        (True, {"linear": 0.5, "lightgbm": 0.5}, None, "blend"),
        (True, {"linear": 0.5, "lightgbm": 0.5}, "linear", "linear"),
        (False, {"linear": 0.5, "lightgbm": 0.5}, None, "linear"),
        (True, {"linear": 1.0}, None, "linear"),
    ],
)
def test_a_narrow_lead_does_not_displace_the_blend(churn, tied, weights, use, chosen):
    context, run = churn
    blend = run.entry("blend").model_copy(update={"tied": tied, "weights": weights})
    run = run.model_copy(update={"leaderboard": [run.entry("linear"), blend]})
    assert run.chosen(context.recipe.edit({"models.use": use})) == chosen


def test_the_record_trains_the_same_models_again(churn):
    context, run = churn
    replay, X = Replay.open(context, run.id), context.problem.X_holdout
    raced = [each.predict_proba(X) for each in replay.fold_models(run.best)]
    for saved in context.project.folder.glob("runs/*/*.skops"):
        saved.unlink()
    again = [each.predict_proba(X) for each in replay.fold_models(run.best)]
    np.testing.assert_allclose(again, raced, atol=1e-7)


def test_an_interrupted_race_refits_only_what_had_not_finished(make_run):
    context, run = make_run("houses", {"goal.target": "price"})
    kept = [run.entry("linear"), run.entry("baseline")]
    publish(context.project, run.model_copy(update={"finished": False, "leaderboard": kept}))
    resumed = load_run(context.project, racing.race(context).run)
    assert resumed.id == run.id and resumed.finished
    assert resumed.entry("linear").seconds == run.entry("linear").seconds
    assert resumed.entry("lightgbm").seconds != run.entry("lightgbm").seconds
    assert resumed.entry("lightgbm").score == run.entry("lightgbm").score


@pytest.fixture
def troublemaker(monkeypatch):
    """Adds a model `trouble` whose fit does what the test says. Workers inherit it by forking."""

    def add(behaviour):
        spec = ModelSpec("trouble", "", "linear", 0.5, lambda params, shape: behaviour())
        monkeypatch.setitem(models(), "trouble", spec)
        return {"goal.target": "price", "models.names": ["trouble", "linear"]}

    return add


def entry_of(run, model):
    return next(entry for entry in run.leaderboard if entry.model == model)


def test_a_model_that_would_take_an_hour_is_stopped_and_the_others_finish(make_run, troublemaker):
    _, run = make_run("houses", troublemaker(lambda: time.sleep(3600)) | {"models.budget": 6})
    assert entry_of(run, "trouble").status == "stopped"
    assert run.best == "linear" and run.finished


@pytest.mark.parametrize(
    ("behaviour", "reason"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: np.empty(10**15), "out of memory"),
        (lambda: __import__("signal").raise_signal(9), "lack of memory"),
    ],
)
def test_a_failed_model_is_one_row_with_its_reason(make_run, troublemaker, behaviour, reason):
    _, run = make_run("houses", troublemaker(behaviour))
    assert entry_of(run, "trouble").status == "failed" and reason in entry_of(run, "trouble").error
    assert run.best == "linear"


def test_a_skipped_model_does_not_hold_up_the_rest(make_context, troublemaker):
    context = make_context(
        "houses", troublemaker(lambda: time.sleep(3600)) | {"models.budget": 600}
    )
    context.skipped = lambda: {"trouble"}
    run = load_run(context.project, context.result(RACE).run)
    assert entry_of(run, "trouble").status == "skipped" and run.best == "linear"


def test_a_big_table_starts_on_a_sample_and_grows_it(make_context, monkeypatch):
    monkeypatch.setattr(racing, "FIRST_SAMPLE", 100)
    changes = {"goal.target": "price", "models.names": ["linear"], "models.budget": 600}
    context, said = make_context("houses", changes), []
    context.report = lambda share, message, partial: said.append(message)
    run = load_run(context.project, context.result(RACE).run)
    assert any("sample of 100 rows" in message for message in said)
    assert run.rows_used == run.rows == 640 and not any("sample" in note for note in run.notes)


def test_a_race_that_ends_on_a_sample_says_so_and_ships_from_every_row(make_run, monkeypatch):
    monkeypatch.setattr(racing, "FIRST_SAMPLE", 100)
    monkeypatch.setattr(racing, "MOST_GROWTH", 1)
    context, run = make_run("houses", {"goal.target": "price"})
    assert run.rows_used == 100 and "sample of 100 of the 640" in run.notes[-1]
    member = only_member(Replay.open(context, run.id).evaluated("linear"))
    assert np.max(member["preparation"].parts["numbers"]["standardscaler"].n_samples_seen_) == 640


def test_rows_without_a_usable_target_are_left_out_and_counted(make_run):
    frame = noise(60).assign(
        y=lambda rows: rows.a.mask(rows.index < 3).mask(rows.index == 9, np.inf)
    )
    _, run = make_run(frame, {"goal.target": "y", "models.names": ["linear"]})
    assert run.rows + run.holdout_rows == 56 and "4 rows with no usable" in run.notes[0]


def test_few_rows_get_fewer_folds_with_a_note_or_a_refusal(make_run):
    changes = {"goal.target": "c", "validation.folds": 10, "validation.holdout": 0}
    _, run = make_run(noise(8), changes)
    assert run.folds == 4 and "4 folds, not 10" in run.notes[0] and len(run.done) == 4
    with pytest.raises(WorkbenchError, match="at least 6"):
        make_run(noise(4), changes)


def test_a_class_of_one_row_is_kept(make_run):
    frame = noise(7).assign(y=list("aaabbbc"))
    context, run = make_run(frame, {"goal.target": "y"})
    assert run.classes == ["a", "b", "c"] and all(e.status == "done" for e in run.leaderboard)
    assert Replay.open(context, run.id).refitted("linear").predict_proba(frame).shape == (7, 3)


def test_random_labels_score_near_a_coin(make_run):
    rng = np.random.default_rng(1)
    frame = noise(900).assign(level=[f"L{k}" for k in rng.integers(0, 200, 900)])
    _, run = make_run(frame.assign(y=rng.choice(["yes", "no"], 900)), {"goal.target": "y"})
    assert all(abs(entry.score - 0.5) < 0.07 for entry in run.done)


def test_the_default_portfolio_copes_with_many_classes_and_levels(make_run):
    rng = np.random.default_rng(2)
    frame = noise(400).assign(level=[f"L{k}" for k in rng.integers(0, 150, 400)])
    frame["y"] = "class " + pd.qcut(frame.a, 24, labels=False).astype(str)
    _, run = make_run(frame, {"goal.target": "y", "models.names": None, "models.budget": 8})
    assert not [entry for entry in run.leaderboard if entry.status == "failed"]
    assert run.done[0].score < run.entry("baseline").score


@pytest.mark.parametrize("metric", ["f1", "accuracy", "average_precision"])
def test_any_metric_can_drive_the_race(make_run, metric):
    changes = {"goal.metric": metric, "models.names": ["linear"], "models.class_weight": "balanced"}
    _, run = make_run("churn", {"goal.target": "churn", **changes})
    assert run.metric == metric and run.best == "linear"


def test_a_log_target_is_scored_in_the_targets_own_units(make_run):
    frame = noise(200).assign(y=lambda rows: np.exp(2 * rows.a))
    _, run = make_run(frame, {"goal.target": "y", "goal.transform": "log", "goal.metric": "r2"})
    assert run.entry("linear").score > 0.99


@pytest.mark.parametrize("model", ["lightgbm", "linear"])
def test_one_wild_row_cannot_blow_up_a_log_target(make_run, model):
    frame = noise(200).assign(y=lambda rows: np.exp(rows.a))
    changes = {"goal.target": "y", "goal.transform": "log", "models.names": [model]}
    context, run = make_run(frame, changes)
    predicted = Replay.open(context, run.id).refitted(model).predict(frame[:1].assign(a=1e6))
    assert frame.y.median() < predicted[0] <= frame.y.max() ** 2 / frame.y.min() * 1.1


def test_a_disastrous_fold_does_not_make_a_tie(make_run):
    frame = noise(300).assign(y=lambda rows: rows.a + rows.b / 10)
    frame.loc[0, "a"] = 1e4
    _, run = make_run(frame, {"goal.target": "y", "validation.holdout": 0})
    linear, best = run.entry("linear"), run.done[0]
    assert best.score < linear.score < linear.estimate.margin and not linear.tied


def test_catboost_races_in_a_process_that_has_used_its_threads(make_run):
    import catboost

    rows = pd.DataFrame({"x": np.arange(60.0), "y": np.arange(60.0) ** 2})
    catboost.Pool(rows, thread_count=4)
    params = {"catboost": {"iterations": 5}}
    _, run = make_run(
        rows, {"goal.target": "y", "models.names": ["catboost"], "models.params": params}
    )
    assert run.entry("catboost").status == "done"
