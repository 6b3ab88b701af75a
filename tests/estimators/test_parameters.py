"""A parameter works, or is refused. The tables are generated."""

import runpy
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from workbench import Model
from workbench.base.errors import WorkbenchError
from workbench.base.recipe import Tuning
from workbench.deploy.save_model import ship
from workbench.estimators.blend import response
from workbench.estimators.models.boosting_parameters import CATBOOST_REQUIRED_OPTIONS
from workbench.estimators.models.catalog import models
from workbench.estimators.models.objectives import CATBOOST_OBJECTIVES, LIGHTGBM_OBJECTIVES
from workbench.export.script.export import SCRIPT
from workbench.models.candidates import candidate_for, check_parameters, shape_of
from workbench.models.fitting import EarlyStopping, FoldData, fit_candidate, fit_fold
from workbench.models.portfolio import default_slots
from workbench.models.race import check_race
from workbench.models.tuning.space import default_space, space_of

# For each parameter: another value than its default, and what else it needs to have an effect.
CHANGES = {
    "alpha": 0.7,
    "C": 0.01,
    "learning_rate": 0.3,
    "iterations": 4,
    "n_estimators": 2,
    "max_depth": 1,
    "min_samples_leaf": 40,
    "min_samples_split": 90,
    "max_features": 1,
    "max_leaf_nodes": 3,
    "ccp_alpha": 0.05,
    "max_samples": 0.3,
    "size": 1,
    "n_neighbors": 2,
    "weights": "uniform",
    "p": 1,
    "gamma": 2.0,
    "kernel": "linear",
    "epsilon": 0.5,
    "degree": 2,
    "stiffness": 30,
    "scale_rows": 30,
    "steps": 1,
    "most_rows": 50,
    "hidden_layer_sizes": [4],
    "dropout": 0.5,
    "input_dropout": 0.5,
    "scaling_rate": 0,
    "batch_size": 16,
    "num_leaves": 2,
    "min_child_samples": 60,
    "colsample_bytree": 0.2,
    "reg_lambda": 90,
    "max_bin": 3,
    "subsample": 0.5,
    "subsample_freq": 3,
    "reg_alpha": 9,
    "extra_trees": True,
    "min_split_gain": 9,
    "min_child_weight": 30,
    "path_smooth": 9,
    "max_delta_step": 0.1,
    "feature_fraction_bynode": 0.3,
    "objective": "l1",
    "fair_c": 0.1,
    "tweedie_variance_power": 1.1,
    "min_data_per_group": 200,
    "cat_smooth": 200,
    "cat_l2": 900,
    "max_cat_to_onehot": 30,
    "depth": 2,
    "l2_leaf_reg": 90,
    "border_count": 2,
    "random_strength": 50,
    "rsm": 0.2,
    "min_data_in_leaf": 90,
    "grow_policy": "Depthwise",
    "boosting_type": "Ordered",
    "bootstrap_type": "No",
    "bagging_temperature": 5,
    "leaf_estimation_iterations": 5,
    "loss_function": "MAE",
    "one_hot_max_size": 2,
    "max_ctr_complexity": 3,
}
NEEDS = {
    "degree": {"kernel": "poly"},
    "subsample_freq": {"subsample": 0.5},
    "fair_c": {"objective": "fair"},
    "tweedie_variance_power": {"objective": "tweedie"},
    "min_data_in_leaf": {"grow_policy": "Depthwise"},
    "max_ctr_complexity": {"one_hot_max_size": 2, "iterations": 200},
}
SHORT = {"iterations": 12, "n_estimators": 5, "steps": 4, "evolve": False, "size": 6}
OPTIONS = {name: f":{option}" for name, option in CATBOOST_REQUIRED_OPTIONS.items()}


def table(rows=400):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)).round(2), columns=["a", "b", "c"])
    shop, day = rng.integers(0, 8, rows), rng.integers(0, 3, rows)
    frame["shop"], frame["day"] = np.take(list("stuvwxyz"), shop), np.take(list("mno"), day)
    mean = np.exp(0.6 * frame.a + 0.2 * frame.b + 0.6 * (shop % 2) + 0.4 * (shop % 3 == day))
    return frame.assign(y=rng.gamma(30, mean / 30))


@pytest.fixture(scope="module")
def problems(make_context):
    frame, goal = table(), {"goal.target": "y", "validation.folds": 2}
    targets = {
        "amount": frame.y,
        "millions": frame.y * 1e6,
        "signed": frame.y - 1,
        "zeros": frame.y.round(),
        "two": np.where(frame.y > 1.5, "high", "low"),
        "three": pd.qcut(frame.y, 3, labels=["low", "mid", "high"]),
    }
    built = {name: make_context(frame.assign(y=y), goal).problem for name, y in targets.items()}
    return built | {"logged": make_context(frame, goal | {"goal.transform": "log"}).problem}


def predictions(data, model, params):
    check_parameters(data.problem, model, params)
    fitted = fit_candidate(data, candidate_for(data.problem, model, params), 0)
    return response(fitted, data.X.iloc[data.folds[0][1]])


@pytest.mark.parametrize("model", [name for name in models() if name != "baseline"])
def test_every_parameter_changes_the_model(problems, model):
    data, spec = FoldData.of(problems["amount"]), models()[model]
    short, idle = {key: SHORT[key] for key in SHORT if key in spec.parameters}, []
    usual = predictions(data, model, short)
    for key in spec.parameters.keys() - {"evolve"}:
        needs = NEEDS.get(key, {})
        if key == "alpha" and "objective" in spec.parameters:
            needs = {"objective": "quantile"}
        if (model, key) == ("lasso", "C") or ("plus" in model and key.startswith("tweedie")):
            continue  # refused, below
        before = predictions(data, model, short | needs) if needs else usual
        if np.allclose(predictions(data, model, short | needs | {key: CHANGES[key]}), before):
            idle.append(key)
    assert not idle


@pytest.mark.parametrize(
    "model", [n for n, spec in models().items() if "classification" in spec.tasks]
)
def test_a_training_row_gets_the_same_answer_alone_as_among_others(problems, model):
    data = FoldData.of(problems["three"])
    short = {key: SHORT[key] for key in SHORT if key in models()[model].parameters}
    fitted = fit_candidate(data, candidate_for(data.problem, model, short), 0)
    rows = data.X.iloc[data.folds[0][0]]
    alone = np.vstack([response(fitted, rows.iloc[[k]]) for k in range(20)])
    # Relatively, since a blend's power mean magnifies the gap between 0 and nearly 0.
    np.testing.assert_allclose(alone, response(fitted, rows)[:20], rtol=1e-4)


@pytest.mark.parametrize("model", ["lightgbm", "catboost"])
@pytest.mark.parametrize("target", ["two", "three"])
def test_subsample_works_for_classes_too(problems, model, target):
    data, short = FoldData.of(problems[target]), {"iterations": 5}
    sampled = predictions(data, model, short | {"subsample": 0.4})
    assert not np.allclose(sampled, predictions(data, model, short))


def test_defaults_spaces_and_aliases_keep_to_the_parameters(problems):
    for spec in models().values():
        assert {*spec.aliases.values(), *spec.space} <= {*spec.parameters}
        defaults = spec.defaults(shape_of(problems["amount"]))
        usual = {key: defaults[key] for key in spec.parameters if key in defaults}
        check_parameters(problems["amount"], spec.name, usual)


@pytest.mark.parametrize(
    ("model", "params"),
    [
        *(("lightgbm", {"objective": name}) for name in [*LIGHTGBM_OBJECTIVES, "Poisson", "mae"]),
        *(("catboost", {"loss_function": n + OPTIONS.get(n, "")}) for n in CATBOOST_OBJECTIVES),
        ("linear_plus_trees", {"objective": "mape"}),
    ],
    ids=lambda each: each if isinstance(each, str) else next(iter(each.values())),
)
def test_every_objective_learns_in_any_units_and_scores_what_it_ships(problems, model, params):
    params = params | {"iterations": 60, "learning_rate": 0.2}
    params |= {"alpha": 0.5} if params.get("objective") == "quantile" else {}
    data = FoldData.of(problems["amount"])
    predicted, y = predictions(data, model, params), data.y[data.folds[0][1]]
    assert np.mean(np.abs(predicted - y)) < 0.7 * np.mean(np.abs(y - y.mean()))
    raced = fit_fold(data, candidate_for(data.problem, model, params), 0).predictions
    np.testing.assert_allclose(raced[max(raced)], predicted, rtol=1e-6)
    in_millions = predictions(FoldData.of(problems["millions"]), model, params)
    assert np.median(np.abs(in_millions / 1e6 / predicted - 1)) < 0.03


@pytest.mark.parametrize(
    "params",
    [
        {"lightgbm": {"objective": "poisson", "bagging_fraction": 0.6, "n_estimators": 80}},
        {"catboost": {"loss_function": "Poisson", "iterations": 150}},
    ],
    ids=lambda params: next(iter(params)),
)
def test_counts_are_raced_saved_and_exported_alike(make_run, params, monkeypatch):
    frame, (model,) = table(), params
    frame["y"] = np.random.default_rng(1).poisson(3 * frame.y)
    changes = {"goal.target": "y", "models.names": [model], "models.params": params}
    context, run = make_run(frame, changes)
    assert run.entry(model).score < 0.75 * run.entry("baseline").score
    ship(context, run.id, model)
    saved = Model(context.project.folder).predict(frame).prediction
    assert saved.min() > 0 and saved.sum() == pytest.approx(frame.y.sum(), rel=0.05)
    SCRIPT.compute(context, out="script.py")
    table_path = str(context.table.path)
    monkeypatch.setattr(sys, "argv", ["script.py", table_path, table_path, "out.csv"])
    runpy.run_path("script.py", run_name="__main__")
    np.testing.assert_allclose(pd.read_csv("out.csv").prediction, saved, rtol=1e-6)


@pytest.mark.parametrize(
    ("target", "model", "params", "message"),
    [
        ("signed", "lightgbm", {"objective": "poisson"}, "never negative"),
        ("signed", "catboost", {"objective": "Tweedie:variance_power=1.2"}, "never negative"),
        ("zeros", "lightgbm", {"objective": "gamma"}, "always above 0"),
        ("zeros", "catboost", {"loss_function": "MAPE"}, "always above 0"),
        ("logged", "lightgbm", {"objective": "poisson"}, "takes its log"),
        ("amount", "linear_plus_trees", {"objective": "tweedie"}, "log link"),
        ("amount", "lightgbm", {"objective": "posson"}, "one of l2"),
        ("amount", "catboost", {"loss_function": "RMSEWithUncertainty"}, "one of RMSE"),
        ("amount", "catboost", {"loss_function": "Tweedie"}, "variance_power"),
        ("two", "lightgbm", {"objective": "poisson"}, "binary"),
        ("three", "catboost", {"loss_function": "Logloss"}, "MultiClass"),
        ("amount", "lightgbm", {"subsample_freq": 2}, "only with `subsample`"),
        ("amount", "lightgbm", {"subsample": 0.5, "bagging_freq": 0}, "no effect"),
        ("amount", "lightgbm", {"alpha": 0.5}, "quantile or huber"),
        ("amount", "lightgbm", {"baging_fraction": 0.5}, "Did you mean `bagging_fraction`"),
        ("amount", "lightgbm", {"lambda_l2": 1, "reg_lambda": 2}, "same parameter"),
        ("amount", "lightgbm", {"subsample": 80}, "a share"),
        ("amount", "lightgbm", {"iterations": 0}, "from 1"),
        ("amount", "lightgbm_crossed", {"cat_smooth": 5}, "no parameter"),
        ("amount", "catboost", {"min_data_in_leaf": 9}, "grow_policy"),
        ("amount", "catboost", {"subsample": 0.5, "bagging_temperature": 1}, "Bayesian"),
        ("amount", "lasso", {"C": 1}, "for classes"),
        ("two", "linear", {"C": 1, "alpha": 1}, "same parameter"),
        ("two", "svm", {"epsilon": 0.1}, "a number"),
        ("two", "svm", {"degree": 2}, "poly"),
        ("two", "svm", {"kernel": "linear", "gamma": 1}, "no effect"),
        ("two", "knn", {"n_neighbors": 200}, "at most 40"),
        ("amount", "formula", {"evolve": "no"}, "true or false"),
        ("amount", "mlp", {"hidden_layer_sizes": 64}, "a list"),
        ("amount", "blend", {"depth": 2}, "no model `blend`"),
    ],
)
def test_what_cannot_work_is_refused_before_the_race(problems, target, model, params, message):
    with pytest.raises(WorkbenchError, match=message):
        check_race(with_params(problems[target], {model: params}))


def with_params(problem, params):
    return replace(problem, recipe=problem.recipe.edit({"models.params": params}))


def test_the_portfolios_own_choices_give_way_to_the_users(problems):
    params = {"catboost": {"max_depth": 7, "objective": "Poisson"}}
    slots = default_slots(with_params(problems["amount"], params))
    shallow = next(slot.candidate for slot in slots if slot.name == "catboost_shallow")
    assert (shallow.params["depth"], shallow.target) == (7, "none")
    assert shallow.params["one_hot_max_size"] == 4


def test_a_search_varies_only_what_has_an_effect(problems):
    problem = with_params(problems["two"], {"linear": {"C": 2}, "svm": {"kernel": "linear"}})
    assert "C" not in candidate_for(problem, "linear", {"alpha": 9}).params
    assert list(default_space(problem, "svm")) == ["C"]
    assert space_of(problem, Tuning(model="svm", space={"kernel": ["rbf", "poly"], "degree": [2]}))
    with pytest.raises(WorkbenchError, match="poly"):
        space_of(problem, Tuning(model="svm", space={"degree": [2, 3]}))
    with pytest.raises(WorkbenchError, match="never negative"):
        tuning = Tuning(model="lightgbm", space={"objective": ["l2", "poisson"]})
        space_of(problems["signed"], tuning)


def test_parameters_of_a_model_that_is_not_raced_get_a_note(make_run):
    changes = {"goal.target": "y", "models.names": ["linear"], "models.params.tree.max_depth": 2}
    assert "`tree` had no effect" in make_run(table(60), changes)[1].notes[-1]


def test_a_negative_loss_that_creeps_up_is_no_improvement():
    stop = EarlyStopping(np.inf, by_loss=True)
    assert any(stop(iteration, -2 + 1e-5 * iteration) for iteration in range(1, 100))


@pytest.mark.parametrize("policy", ["SymmetricTree", "Depthwise", "Lossguide"])
@pytest.mark.parametrize("target", ["amount", "three"])
def test_catboost_is_cut_back_to_what_was_scored_however_it_grows(problems, target, policy):
    data = FoldData.of(problems[target])
    candidate = candidate_for(data.problem, "catboost", {"grow_policy": policy, "iterations": 12})
    fit = fit_fold(data, candidate, 0)
    predicted = response(fit.model(candidate, 5), data.X.iloc[data.folds[0][1]])
    np.testing.assert_allclose(predicted, fit.predictions[5])
