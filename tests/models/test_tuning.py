import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, learning_curve, validation_curve
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from workbench.base.errors import WorkbenchError
from workbench.base.recipe import Range, Tuning
from workbench.estimators.models.catalog import models
from workbench.models.candidates import candidate_for
from workbench.models.learning_curves import LEARNING, REGULARISATION
from workbench.models.replay import Replay
from workbench.models.run import load_run
from workbench.models.tuning.cost import COST, Cost
from workbench.models.tuning.proposals import proposals_for
from workbench.models.tuning.search import SEARCH, UNFINISHED_SEARCH
from workbench.models.tuning.space import grid_of, parse_values, space_of, trial_count, written
from workbench.models.tuning.trials import (
    Search,
    Trial,
    cross_fitted_score,
    edge_notes,
    parameter_chart,
    progress_chart,
)
from workbench.tasks.catalog import RACE

GOAL = {"goal.target": "y", "validation.folds": 3, "models.budget": 600, "models.names": ["knn"]}
ALPHAS = [0.1, 10.0, 1000.0]
GRID = GOAL | {"tuning": {"model": "linear", "space": {"alpha": ALPHAS}}}
RIDGE, MSE = make_pipeline(StandardScaler(), Ridge()), "neg_mean_squared_error"


def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(90, 25))).add_prefix("x")
    return frame.assign(y=frame.x0 + frame.x1 + rng.normal(size=90))


def search_of(space, *trials, metric="r2"):
    made = [
        Trial(number=n, params=params, status="done", score=np.mean(folds), fold_scores=folds)
        for n, (params, folds) in enumerate(trials, 1)
    ]
    sizes = {"folds": 2, "planned": len(made)}
    return Search(model="svm", method="grid", metric=metric, space=space, trials=made, **sizes)


def test_a_grid_scores_as_scikit_learn_does_and_reports_as_it_goes(make_context):
    partials = []
    context = replace(make_context(table(), GRID), report=lambda *each: partials.append(each[2]))
    search, problem = context.result(SEARCH), context.problem
    peer = GridSearchCV(RIDGE, {"ridge__alpha": ALPHAS}, scoring=MSE, cv=problem.folds)
    expected = np.sqrt(-peer.fit(problem.X, problem.y).cv_results_["mean_test_score"])
    assert [trial.score for trial in search.trials] == pytest.approx(expected)
    assert search.best.params == {"alpha": peer.best_params_["ridge__alpha"]}
    assert partials[0].ended == 0 and partials[-1].ended == 3


@pytest.mark.parametrize("method", ["grid", "random", "tpe"])
def test_a_search_goes_on_from_its_saved_trials(make_context, method):
    tuning = {"model": "linear", "method": method, "trials": 9}
    context = make_context(table(), GOAL | {"tuning": tuning})
    first = SEARCH.compute(context)
    marked = [trial.model_copy(update={"seconds": 99}) for trial in first.trials[:4]]
    cancelled = first.model_copy(update={"trials": [*marked, Trial(number=5, params={"alpha": 1})]})
    context.project.save_result(context.key(UNFINISHED_SEARCH), cancelled)
    again = SEARCH.compute(context)
    assert [trial.seconds == 99 for trial in again.trials] == [True] * 4 + [False] * 5
    assert len({trial.params["alpha"] for trial in again.scored}) == 9


def test_a_failed_trial_keeps_its_reason_and_the_rest_go_on(make_context, monkeypatch):
    def fit(self, X, y, fit=KNeighborsRegressor.fit):
        return fit(self, X, y) if self.weights == "uniform" else int("sideways")

    monkeypatch.setattr(KNeighborsRegressor, "fit", fit)
    tuning = {"model": "knn", "space": {"weights": ["uniform", "distance"]}}
    search = make_context(table(), GOAL | {"tuning": tuning}).result(SEARCH)
    assert search.best.number == 1 and "sideways" in search.trials[1].error
    with pytest.raises(WorkbenchError, match=r"No trial got a score.*sideways"):
        tuning["space"] = {"weights": ["distance"]}
        make_context(table(), GOAL | {"tuning": tuning}).result(SEARCH)


@pytest.mark.parametrize("searched", [False, True])
def test_the_race_has_the_best_trial_as_a_row_that_can_be_refitted(make_context, searched):
    context = make_context(table(), GRID | {"models.use": "linear_tuned"})
    if searched:
        context.result(SEARCH)
    run = load_run(context.project, context.result(RACE).run)
    entry, best = run.entry("linear_tuned"), context.saved(UNFINISHED_SEARCH).best
    assert entry.score == best.score and entry.candidate.params == best.params
    assert "selection score: the best of 3 trials" in entry.note
    replay, problem = Replay.open(context, run.id), context.problem
    peer = make_pipeline(StandardScaler(), Ridge(**best.params)).fit(problem.X_all, problem.y_all)
    assert replay.refitted("linear_tuned").predict(problem.X) == pytest.approx(
        peer.predict(problem.X)
    )
    rows = problem.folds[0][1]
    assert replay.fold_models("linear_tuned")[0].predict(problem.X.iloc[rows]) == pytest.approx(
        replay.out_of_fold("linear_tuned")[rows]
    )


@pytest.mark.parametrize(
    ("changes", "skipped", "status"),
    [({"models.budget": 1e-6}, set(), "stopped"), ({}, {"linear_tuned"}, "skipped")],
)
def test_a_search_without_time_or_skipped_stays_on_the_board(
    make_context, changes, skipped, status
):
    context = replace(make_context(table(), GRID | changes), skipped=lambda: skipped)
    run = load_run(context.project, context.result(RACE).run)
    assert {entry.model: entry.status for entry in run.leaderboard}["linear_tuned"] == status


def test_every_model_but_the_baseline_has_a_default_space_of_its_own_parameters(make_context):
    problem = make_context(table(), GOAL).problem
    for name in models().keys() - {"baseline"}:
        for key, values in grid_of(space_of(problem, Tuning(model=name))).items():
            assert len(values) > 1
            assert candidate_for(problem, name, {key: values[0]}).params[key] == values[0]


@pytest.mark.parametrize(
    ("model", "space", "cause"),
    [
        ("baseline", {}, "no parameter to tune"),
        ("catbost", {}, "Did you mean `catboost`"),
        ("catboost", {"dept": [1]}, "Did you mean `depth`"),
        ("catboost", {"depth": []}, "no values"),
        ("catboost", {"depth": [1], "max_depth": [2]}, "the same parameter"),
        ("linear", {"alpha": Range(low=2, high=1)}, "must rise"),
        ("linear", {"alpha": Range(low=0, high=1, log=True)}, "above 0"),
        ("svm", {key: list(range(1, 31)) for key in ("C", "gamma", "epsilon")}, "27,000 points"),
    ],
)
def test_a_space_that_cannot_be_searched_is_refused(make_context, model, space, cause):
    with pytest.raises(WorkbenchError, match=cause):
        space_of(make_context(table(), GOAL).problem, Tuning(model=model, space=space))


@pytest.mark.parametrize("method", ["random", "tpe"])
def test_a_small_space_is_used_up_without_repeats(method):
    space = {"n": Range(low=1, high=3), "layers": [[4], [4, 2]]}
    assert trial_count(Tuning(model="mlp", method=method), space) == 6
    proposals = proposals_for(space, method, 6, 0)
    assert len({repr(proposals.ask()) for _ in range(6)} - {"None"}) == 6


def test_random_search_spreads_a_log_range_by_ratio():
    proposals = proposals_for({"C": Range(low=0.001, high=10.0, log=True)}, "random", 400, 0)
    decades = np.floor(np.log10([proposals.ask()["C"] for _ in range(400)]))
    assert all(70 < (decades == each).sum() < 130 for each in (-3, -2, -1, 0))


def test_tpe_closes_in_where_random_search_does_not():
    def late_loss(method):
        space = dict.fromkeys("ab", Range(low=0.0, high=1.0))
        proposals, losses = proposals_for(space, method, 40, 0), []
        for _ in range(40):
            params = proposals.ask()
            losses.append((params["a"] - 0.2) ** 2 + (params["b"] - 0.7) ** 2)
            proposals.tell(params, losses[-1])
        return np.median(losses[20:])

    assert late_loss("tpe") < late_loss("random") / 3


finite = st.floats(-1e20, 1e20) | st.integers(-999, 999)
words = st.sampled_from(["sqrt", "Plain", "true", "inf", "a b", "3"])


@given(
    st.lists(finite | words | st.booleans() | st.lists(st.integers(1, 99)), min_size=1)
    | st.builds(Range, low=finite, high=finite, log=st.booleans())
)
def test_values_are_read_as_they_are_written(values):
    assert parse_values(written(values)) == values


def test_typed_ranges_are_forgiving_and_nonsense_is_refused():
    assert parse_values(".5..2, log") == Range(low=0.5, high=2.0, log=True)
    assert isinstance(parse_values("1 to 30", fractional=True).low, float)
    for typed in ["", "1 to", "a to b", "1, nan", "[1.5]", "2020-01-01", "{", "1 to inf"]:
        with pytest.raises(WorkbenchError, match="neither a list"):
            parse_values(typed)


@pytest.mark.parametrize(
    ("key", "values", "best", "side"),
    [
        ("depth", [8, 4, 6], 8, "upper"),
        ("depth", [8, 4, 6], 4, "lower"),
        ("depth", [8, 4, 6], 6, None),
        ("C", Range(low=0.001, high=1000.0, log=True), 0.0015, "lower"),
        ("C", Range(low=0.001, high=1000.0, log=True), 0.1, None),
        ("C", [1, 10], 1, "lower"),
        ("min_samples_leaf", [1, 10], 1, None),
        ("max_features", [0.5, 1.0, "sqrt"], 1.0, None),
        ("weights", ["uniform", "distance"], "uniform", None),
    ],
)
def test_a_best_value_at_an_edge_that_can_be_moved_is_noted(key, values, best, side):
    notes = edge_notes(search_of({key: values}, ({key: best}, [1, 1])))
    assert [f"{side} edge" in note for note in notes] == [True] * bool(side)


def test_the_cross_fitted_score_takes_out_the_luck():
    search = search_of({"C": [1, 2]}, ({"C": 1}, [0.9, 0.5]), ({"C": 2}, [0.4, 0.8]))
    assert search.best.score == 0.7 and cross_fitted_score(search) == pytest.approx(0.45)
    assert math.isnan(cross_fitted_score(search_of({"C": [1]}, ({"C": 1}, [0.9, 0.5]))))


def test_the_plots_follow_the_metrics_direction():
    trials = [
        ({"C": c, "p": p}, [s, s]) for c, p, s in [(9, 1, 3), (1, 1, 4), (1, 2, 2), (9, 2, 5)]
    ]
    search = search_of({"C": [9, 1], "p": [1, 2]}, *trials, metric="rmse")
    assert progress_chart(search).series[0].y[::2] == [3, 3, 2, 2]
    ridge, _, best = parameter_chart(search, "C").series
    assert (ridge.x, ridge.y, best.x, best.y) == ([0, 1], [2, 3], [0], [2])


def test_the_cost_spreads_the_fits_over_the_workers(make_context):
    cost = make_context(table(), GRID).result(COST)
    assert cost.workers == 2 and cost.seconds_per_fit > 0
    assert Cost(seconds_per_fit=2, workers=4, at_least=False).seconds(15) == 8


def test_the_regularisation_curve_matches_scikit_learn(make_context):
    context = make_context(table(), GOAL)
    curve, problem = context.result(REGULARISATION, model="linear"), context.problem
    alphas = {"param_name": "ridge__alpha", "param_range": [float(p.label) for p in curve.points]}
    peer = validation_curve(RIDGE, problem.X, problem.y, cv=problem.folds, scoring=MSE, **alphas)
    assert [point.training for point in curve.points] == pytest.approx(np.sqrt(-peer[0]).mean(1))
    assert [point.validation for point in curve.points] == pytest.approx(np.sqrt(-peer[1].mean(1)))


def test_the_learning_curve_ends_where_scikit_learns_does(make_context):
    context = make_context(table(), GOAL)
    curve, problem = context.result(LEARNING, model="linear"), context.problem
    _, training, validation = learning_curve(
        RIDGE, problem.X, problem.y, cv=problem.folds, scoring=MSE, train_sizes=[1.0]
    )
    first, last = curve.points[0], curve.points[-1]
    assert last.training == pytest.approx(np.sqrt(-training).mean())
    assert last.validation == pytest.approx(np.sqrt(-validation.mean()))
    assert first.training < last.training and first.validation > last.validation


def test_curves_name_overfitting_and_underfitting(make_context):
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 20, 1500)
    frame = pd.DataFrame({"x": x, "y": np.sin(x) + rng.normal(0, 0.5, 1500)})
    context = make_context(frame, GOAL | {"models.params.tree.min_samples_leaf": 1})
    verdict = context.result(REGULARISATION, model="tree").verdict
    assert "At 16 it overfits" in verdict and "At 2 it underfits" in verdict


def test_a_point_that_cannot_be_fitted_is_left_out_with_its_reason(make_context):
    changes = {"goal.target": "churn", "validation.folds": 2, "models.params.knn.n_neighbors": 90}
    curve = make_context("churn", changes).result(LEARNING, model="knn")
    assert curve.points[0].error and curve.scored and "n_neighbors" in curve.notes[-1]


def test_trials_and_clusterings_score_the_same_on_a_cluster(make_context):
    def scores(scheduler):
        search = replace(make_context(table(), GRID), scheduler=scheduler).result(SEARCH)
        changes = {"goal.task": "clustering", "models.names": ["kmeans"], "models.budget": 600}
        context = replace(make_context(table(), changes), scheduler=scheduler)
        run = load_run(context.project, context.result(RACE).run)
        return [each.score for each in (*search.trials, *run.done)]

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        assert scores(cluster.scheduler_address) == pytest.approx(scores(None))
