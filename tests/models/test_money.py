"""Weights, exposure, losses and constraints, on generated policies."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import PoissonRegressor

from workbench.base.errors import WorkbenchError
from workbench.estimators.blend import response
from workbench.estimators.models.catalog import models
from workbench.evaluate.scores import HOLDOUT, SCORES
from workbench.models.candidates import candidate_for, why_unable
from workbench.models.fitting import FoldData, fit_candidate, only_member
from workbench.models.race import check_race
from workbench.models.replay import Replay
from workbench.problem.goal import suggest_loss

FEW_TREES = {"models.params": {"lightgbm": {"iterations": 40}}}
LOSSES = {
    "poisson": ("claims", {}, metrics.mean_poisson_deviance),
    "gamma": ("size", {}, metrics.mean_gamma_deviance),
    "tweedie": ("cost", {"goal.power": 1.3}, partial(metrics.mean_tweedie_deviance, power=1.3)),
    "pinball": ("size", {"goal.quantile": 0.9}, partial(metrics.mean_pinball_loss, alpha=0.9)),
}


def fitted(problem, model, iterations=60):
    return fit_candidate(FoldData.of(problem), candidate_for(problem, model), 0, iterations)


def able(problem):
    suited = [name for name, spec in models().items() if problem.task in spec.tasks]
    return [name for name in suited if not why_unable(problem, candidate_for(problem, name))]


@pytest.mark.parametrize("metric", LOSSES)
def test_every_score_of_a_loss_is_scikit_learns_with_the_weights(metric, policies, make_run):
    target, more, peer = LOSSES[metric]
    goal = {"goal.target": target, "goal.metric": metric, "goal.weight": "share"}
    context, run = make_run(policies(target), goal | more | FEW_TREES)
    problem, replay = context.problem, Replay.open(context, run.id)
    for entry in run.done:
        expected = peer(problem.y, replay.out_of_fold(entry.model), sample_weight=problem.X.share)
        assert entry.score == pytest.approx(expected) and entry.low < entry.score < entry.high
    assert run.entry("linear").score < run.entry("baseline").score
    assert (
        context.result(SCORES, run=run.id, model="blend").scores[metric]
        == run.entry("blend").estimate
    )
    held, rows = context.result(HOLDOUT, run=run.id, model="blend"), problem.X_holdout
    predicted = replay.evaluated("blend").predict(rows)
    for name, score in ((metric, peer), ("mae", metrics.mean_absolute_error)):
        expected = score(problem.y_holdout, predicted, sample_weight=rows.share)
        assert held.scores[name].value == pytest.approx(expected)
    naive = replay.evaluated("baseline").predict(rows)
    assert held.baseline[metric] == pytest.approx(
        peer(problem.y_holdout, naive, sample_weight=rows.share)
    )


@pytest.mark.parametrize("metric", LOSSES)
def test_each_model_that_claims_a_loss_aims_where_that_loss_does(metric, policies, make_context):
    target, more, _ = LOSSES[metric]
    goal = {"goal.target": target, "goal.metric": metric, "goal.task": "regression"}
    problem = make_context(policies(target), goal | more).problem
    train = problem.folds[0][0]
    assert {"linear", "lightgbm", "mlp"} <= set(able(problem)) and "knn" not in able(problem)
    for name in able(problem):
        model = fitted(problem, name, 30 if "mlp" in name else 100)
        predicted = model.predict(problem.X.iloc[train])
        if metric == "pinball":
            below = problem.y_holdout <= model.predict(problem.X_holdout)
            assert below.mean() == pytest.approx(0.9, abs=0.08), name
        else:
            assert predicted.min() > 0, name
            assert predicted.mean() == pytest.approx(problem.y[train].mean(), rel=0.15), name


def test_the_linear_model_is_the_glm_with_an_offset(policies, make_context):
    rows = policies("claims")[["age", "years", "claims"]]
    goal = {"goal.target": "claims", "goal.exposure": "years", "models.params.linear.alpha": 0}
    problem = make_context(rows, goal).problem
    X, y = problem.X.iloc[problem.folds[0][0]], problem.y[problem.folds[0][0]]
    peer = PoissonRegressor(alpha=0, solver="newton-cholesky").fit(X[["age"]], y / X.years, X.years)
    model = fitted(problem, "linear")
    assert problem.metric.name == "poisson"
    np.testing.assert_allclose(model.predict(X), peer.predict(X[["age"]]) * X.years, rtol=2e-3)
    np.testing.assert_allclose(model.predict(X.assign(years=3 * X.years)), 3 * model.predict(X))


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_each_model_follows_the_weights_or_is_left_out(task, make_context):
    """Every x has rows of both values, and the weights say which counts."""
    x, y = np.tile(np.linspace(-1, 1, 200), 2), np.repeat([0, 1], 200)
    rows = pd.DataFrame({"x": x, "w": np.where((x > 0) == y, 50, 1), "y": y})
    problem = make_context(
        rows, {"goal.target": "y", "goal.weight": "w", "goal.task": task}
    ).problem
    assert {"knn", "svm", "gaussian_process"}.isdisjoint(able(problem))
    for name in set(able(problem)) - {"baseline"}:
        predicted = response(fitted(problem, name), rows[:200]).reshape(200, -1)[:, -1]
        assert predicted[150:].mean() - predicted[:50].mean() > 0.4, name


@pytest.mark.parametrize("target", ["claimed", "size"])
def test_each_model_obeys_a_constraint_exactly_or_is_left_out(target, policies, make_context):
    """Age is held against its real effect, which is when a model wants to disobey."""
    goal = {"goal.target": target, "goal.monotone": {"age": "up", "power": "up"}}
    steps = [{"op": "scale", "columns": ["age", "years"]}]
    problem = make_context(policies(target), goal | {"steps": steps}).problem
    check_race(problem)
    assert {"linear", "splines", "lightgbm", "catboost"} <= set(able(problem))
    for name in set(able(problem)) - {"baseline"}:
        model = fitted(problem, name)
        for column in ("age", "power"):
            rows = problem.X.iloc[np.repeat(np.arange(30), 50)]
            rows = rows.assign(**{column: np.tile(np.linspace(0, 200, 50), 30)})
            curves = response(model, rows).reshape(30, 50, -1)[:, :, -1]
            assert np.diff(curves).min() >= -1e-12 * curves.max(), (name, column)
        assert np.ptp(curves, axis=1).min() > 0, name


def test_a_race_says_what_a_constraint_cost_and_never_offers_the_free_model(policies, make_run):
    goal = {"goal.target": "size", "goal.monotone": {"age": "up"}}
    _, run = make_run(policies("size"), goal | {"models.names": ["knn", "linear", "lightgbm"]})
    rows = {entry.model: entry for entry in run.leaderboard}
    free, bound = rows["lightgbm_unconstrained"], run.entry("lightgbm")
    assert {entry.model for entry in run.done} == {"baseline", "linear", "lightgbm", "blend"}
    assert "monotone" in rows["knn"].error and "show what they cost" in free.error
    assert run.constraint_cost.value == pytest.approx(bound.score - free.score)
    assert run.constraint_cost.low > 0 and "The constraints cost:" in run.notes[-1]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"goal.weight": "area"}, "must be a number, and `area`"),
        ({"goal.weight": "claims"}, "the target and the weight"),
        ({"goal.weight": "debt"}, "`debt` cannot be negative, and is -2 in row 4"),
        ({"goal.exposure": "yeers"}, "years"),
        ({"goal.exposure": "years", "goal.task": "classification"}, "for counts and amounts"),
        ({"goal.exposure": "years", "goal.unavailable": ["years"]}, "must be known"),
        ({"goal.metric": "gamma"}, "with zeros, use `tweedie`"),
        ({"goal.metric": "poisson", "goal.transform": "log"}, "log link of its own"),
        ({"goal.metric": "poisson", "goal.quantile": 0.9}, "is for the metric `pinball`"),
        ({"goal.metric": "poisson", "models.names": ["knn"]}, "cannot optimise the poisson"),
        ({"goal.monotone": {"age": "up"}, "goal.task": "classification"}, "at most two classes"),
        ({"goal.monotone": {"area": "up"}}, "`area` holds categories"),
        ({"goal.monotone": {"years": "up"}, "goal.exposure": "years"}, "no model sees it"),
        (
            {"goal.monotone": {"age": "up"}, "steps": [{"op": "polynomial", "columns": ["age"]}]},
            "from `age`",
        ),
        (
            {"goal.monotone": {"age": "up"}, "steps": [{"op": "impute", "method": "model"}]},
            "make `power` from `age`",
        ),
    ],
)
def test_a_goal_that_cannot_be_kept_is_refused_with_its_cause(
    changes, said, policies, make_context
):
    rows = policies("claims", 300).assign(debt=lambda rows: np.where(rows.index == 3, -2, rows.age))
    rows["power"] += rows.age
    with pytest.raises(WorkbenchError, match=said):
        goal = {"goal.target": "claims", "goal.task": "regression"}
        check_race(make_context(rows, goal | changes).problem)


def test_rows_that_count_for_nothing_are_left_out_and_the_weight_is_no_feature(
    policies, make_context
):
    rows = policies("size", 100)
    rows.loc[:2, "share"] = [0, np.nan, 0]
    problem = make_context(rows, {"goal.target": "size", "goal.weight": "share"}).problem
    assert len(problem.X_all) == 97 and "3 rows with an empty or zero `share`" in problem.notes[0]
    assert (
        "share"
        not in only_member(fitted(problem, "linear"))[0].parts["numbers"][0].transformers_[0][2]
    )


@pytest.mark.parametrize(
    ("target", "loss"), [("claims", "poisson"), ("cost", "tweedie"), ("size", None), ("age", None)]
)
def test_a_loss_is_suggested_for_counts_and_mostly_zero_amounts(
    target, loss, policies, make_context
):
    table = make_context(policies("claims" if target == "age" else target)).table
    assert (suggest_loss(table, target) or [None])[0] == loss
