import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from workbench.base.recipe import Goal
from workbench.base.uncertainty import Estimate
from workbench.evaluate import holdout_ledger
from workbench.evaluate.run_rows import holdout_rows
from workbench.evaluate.scores import HOLDOUT, SCORES, Scores
from workbench.evaluate.side_by_side import SIDE_BY_SIDE
from workbench.models.replay import Replay
from workbench.models.run import load_run
from workbench.tasks.catalog import RACE

LINEAR = {"goal.target": "y", "models.names": ["linear"]}


def line(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=rows)
    return pd.DataFrame({"x": x, "y": 10 + 5 * x + rng.normal(size=rows)})


@pytest.mark.parametrize("fixture", ["numbers", "two_classes", "three_classes"])
def test_out_of_fold_scores_are_the_leaderboards(request, fixture):
    raced = request.getfixturevalue(fixture)
    found, entry = raced.ask(SCORES), raced.run.entry("linear")
    name, first = next(iter(found.scores.items()))
    assert name == raced.run.metric
    assert (first.value, first.low, first.high) == pytest.approx(
        (entry.score, entry.low, entry.high)
    )
    assert found.baseline[name] == pytest.approx(raced.run.entry("baseline").score)


def test_the_holdout_is_scored_by_the_model_that_never_saw_it(two_classes):
    found, problem = two_classes.ask(HOLDOUT), two_classes.context.problem
    y, proba = (
        problem.y_holdout,
        two_classes.replay.evaluated("linear").predict_proba(problem.X_holdout),
    )
    assert found.rows == len(y) == 200
    assert found.scores["roc_auc"].value == pytest.approx(sk.roc_auc_score(y, proba[:, 1]))
    assert found.scores["f1"].value == pytest.approx(sk.f1_score(y, proba.argmax(axis=1)))
    assert found.baseline["accuracy"] == pytest.approx(1 - y.mean())
    assert all(each.low < each.value < each.high for each in found.scores.values())
    assert "profit" not in found.scores


@pytest.mark.parametrize("metric", ["roc_auc", "f1", "recall", "accuracy"])
def test_the_baselines_f1_is_made_of_its_precision_and_recall(race, metric):
    raced = race("churn", {"goal.target": "churn", "goal.metric": metric, "models.names": ["tree"]})
    found = raced.ask(SCORES, "tree").baseline
    precision, recall = found["precision"], found["recall"]
    assert found["f1"] == pytest.approx(2 * precision * recall / (precision + recall or 1))
    assert found[metric] == pytest.approx(raced.run.entry("baseline").score)


def test_a_regression_holdout_has_coverage_and_leaves_out_what_is_undefined(numbers):
    found = numbers.ask(HOLDOUT)
    assert found.coverage.value == pytest.approx(0.9, abs=0.07)
    assert list(found.scores) == ["rmse", "mae", "mape", "r2"]


@pytest.mark.parametrize(
    ("metric", "success", "verdict"),
    [
        *(("r2", 0.6, "met"), ("r2", 0.75, "inconclusive"), ("r2", 0.85, "inconclusive")),
        *(("r2", 0.95, "missed"), ("mae", 0.6, "missed"), ("mae", 0.85, "inconclusive")),
        *(("mae", 0.95, "met"), ("mae", None, None)),
    ],
)
def test_the_goal_is_judged_by_the_interval(metric, success, verdict):
    scores = Scores(metric=metric, scores={metric: Estimate(value=0.8, low=0.7, high=0.9)})
    assert scores.verdict(Goal(success=success)) == verdict


def test_a_few_rows_without_a_mistake_do_not_prove_perfection(race):
    frame = pd.DataFrame({"x": np.r_[0:30, 100:130] / 7, "y": ["a"] * 30 + ["b"] * 30})
    found = race(frame, LINEAR | {"goal.metric": "accuracy"}).ask(HOLDOUT)
    assert found.scores["accuracy"].value == 1
    assert found.verdict(Goal(success=0.95)) == "inconclusive"


def test_mape_is_unreliable_only_near_zero(race, numbers):
    assert "near zero" in numbers.ask(SCORES).unreliable["mape"]
    assert race(line(), LINEAR).ask(SCORES).unreliable == {}


def test_no_holdout_gives_no_scores_and_no_count(race):
    raced = race(line(), LINEAR | {"validation.holdout": 0})
    assert raced.ask(HOLDOUT).scores == {}
    assert holdout_ledger.models_scored(raced.context.project) == 0


def test_the_ledger_counts_each_distinct_model_once(race):
    raced = race(line(), LINEAR | {"models.names": ["linear", "tree"]})
    context, project = raced.context, raced.context.project
    raced.ask(SCORES)
    assert holdout_ledger.models_scored(project) == 0
    raced.ask(HOLDOUT)
    raced.ask(HOLDOUT, changes={"goal.threshold": 0.3})
    assert holdout_ledger.models_scored(project) == 1
    assert not holdout_ledger.is_revealed(project, raced.run, "tree")

    def again(changes):
        other = context.with_recipe(context.recipe.edit(changes))
        return load_run(project, other.result(RACE).run)

    assert holdout_ledger.is_revealed(project, again({"models.budget": 500}), "linear")
    changed = again({"steps": [{"op": "polynomial", "degree": 2}]})
    assert not holdout_ledger.is_revealed(project, changed, "linear")
    context.result(HOLDOUT, run=changed.id, model="linear")
    assert holdout_ledger.models_scored(project) == 2


def test_seen_and_new_groups_are_scored_apart(race):
    rng, rows = np.random.default_rng(0), 600
    day, new = np.arange(rows) // 10, (np.arange(rows) >= 480) & (rng.random(rows) < 0.5)
    frame = line(rows).assign(day=day, shop=np.where(new, "n", "s") + rng.choice(list("abc"), rows))
    frame["y"] += 10 * new
    found = race(frame, LINEAR | {"goal.group": "shop", "goal.time": "day"}).ask(HOLDOUT)
    seen, unseen = found.groups
    assert (seen.rows, unseen.rows) == (120 - new.sum(), new.sum())
    assert seen.score.value < 2 < 8 < unseen.score.value


def test_two_models_are_compared_on_paired_folds(numbers):
    found = numbers.ask(SIDE_BY_SIDE, other="baseline")
    linear, baseline = (numbers.run.entry(name) for name in ("linear", "baseline"))
    assert found.contrasts[0].lead.value == pytest.approx(baseline.score - linear.score)
    assert (found.contrasts[0].winner, found.folds_won) == ("first", 3)
    assert numbers.ask(SIDE_BY_SIDE, "baseline", other="linear").contrasts[0].winner == "second"
    assert numbers.ask(SIDE_BY_SIDE, other="linear").contrasts[0].winner is None


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("metric", ["rmse", "rmsle"])
def test_the_holdouts_baseline_on_a_log_scale_is_the_one_that_raced(make_run, weight, metric):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"a": rng.normal(size=200), "w": 2.0, "y": rng.lognormal(size=200)})
    goal = {"target": "y", "transform": "log", "metric": metric, "weight": weight}
    changes = {f"goal.{key}": value for key, value in goal.items()}
    context, run = make_run(rows, changes | {"models.names": ["linear"]})
    found = holdout_rows(Replay.open(context, run.id), "linear")
    mean = found.y_train.mean() if metric == "rmse" else np.exp(np.log(found.y_train).mean())
    assert found.baseline == pytest.approx(mean)
