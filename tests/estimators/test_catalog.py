"""The contract that every model in the catalog keeps."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn.base import clone
from sklearn.gaussian_process.kernels import Matern
from sklearn.model_selection import KFold
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder

from workbench.base.columns import HIDDEN
from workbench.base.errors import WorkbenchError
from workbench.base.metrics import measure
from workbench.base.splits import Scheme
from workbench.base.step_context import StepContext
from workbench.estimators.blend import response
from workbench.estimators.crosses import best_crosses
from workbench.estimators.encoders import LevelLookup, TargetMeans
from workbench.estimators.models.catalog import models
from workbench.estimators.models.kernels import matern, process_loss
from workbench.estimators.preparation import POOLING, PREPARATIONS, Preparation
from workbench.estimators.terms import terms_of
from workbench.models.candidates import candidate_for
from workbench.models.fitting import FoldData, fit_candidate, fit_fold
from workbench.saved.files import load_model, save_model

TARGETS = {"regression": "amount", "two classes": "sign", "three classes": "band"}


def awkward_table(rows=240):
    rng = np.random.default_rng(0)
    signal, level = rng.normal(size=rows), rng.choice(["a", "None", ""], rows)
    frame = pd.DataFrame(
        {
            "a[0]": signal,
            "b:c": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows)),
            "rate [/h]": level,
            "年龄": rng.integers(0, 90, rows),
            "constant": 1,
            "once": [5.0] + [np.nan] * (rows - 1),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 400, rows), "D"),
        }
    )
    amount = 3 * signal + (level == "a") + rng.normal(0, 0.3, rows)
    band = pd.cut(amount, [-99, -1.5, 1.5, 99], labels=["low", "mid", "high"])
    return frame, {"amount": amount, "sign": np.where(amount > 0, "yes", "no"), "band": band}


@pytest.fixture(scope="module", params=TARGETS)
def data(request, make_context):
    (frame, targets), name = awkward_table(), TARGETS[request.param]
    metric = "rmse" if name == "amount" else "log_loss"
    changes = {"goal.target": name, "goal.metric": metric}
    return FoldData.of(make_context(frame.assign(**{name: targets[name]}), changes).problem)


@pytest.mark.parametrize("name", [name for name in models() if name != "baseline"])
def test_a_model_learns_replays_exactly_and_predicts_each_row_alone(name, data):
    problem = data.problem
    if problem.task not in models()[name].tasks:
        with pytest.raises(WorkbenchError, match=name):
            candidate_for(problem, name)
        return
    short = {"iterations": 60} if "iterations" in models()[name].parameters else {}
    candidate = candidate_for(problem, name, short)
    fit, scored = fit_fold(data, candidate, 0), problem.folds[0][1]
    X, y, count = problem.X.iloc[scored], problem.y[scored], max(fit.predictions)
    naive = fit_fold(data, candidate_for(problem, "baseline"), 0).predictions[0]
    loss = min(measure(problem.metric, y, each) for each in fit.predictions.values())
    assert loss < 0.97 * measure(problem.metric, y, naive)

    model = fit_candidate(data, candidate, 0, count)
    together = response(model, X)
    np.testing.assert_allclose(
        together, response(fit.model(candidate, count), X), rtol=1e-6, atol=1e-9
    )
    np.testing.assert_allclose(response(model, X.iloc[[3]])[0], together[3], rtol=1e-9, atol=1e-12)
    strange = X.iloc[:2].assign(**{"a[0]": [np.nan, np.inf], "rate [/h]": "new", "年龄": 1e300})
    assert np.isfinite(response(model, strange)).all()


@pytest.mark.parametrize("style", PREPARATIONS)
def test_a_preparation_names_each_of_its_columns(style):
    frame, targets = awkward_table()
    frame["many"] = pd.Categorical([f"level {row % 80}" for row in range(len(frame))])
    preparation = Preparation(style)
    matrix = preparation.fit_transform(frame, targets["amount"])
    assert matrix.shape[1] == len(terms_of(preparation)) == preparation.transform(frame).shape[1]
    assert {column for column, _ in terms_of(preparation)} == set(frame) - {"constant"}


@pytest.mark.parametrize("style", PREPARATIONS)
def test_a_preparation_gives_what_scikit_learns_own_transform_gives(style):
    frame, targets = awkward_table()
    frame["many"] = pd.Categorical([f"level {row % 80}" for row in range(len(frame))])
    frame["note"] = pd.Series([f"a {row % 3 * 'very '}good {row}" for row in range(len(frame))])
    preparation = Preparation(style).fit(frame[:200], targets["amount"][:200])
    expected = preparation.transformer_.transform(frame[200:])
    found = preparation.transform(frame[200:])
    if style == "sparse":
        found, expected = found.toarray(), expected.toarray()
    np.testing.assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.parametrize(
    "encoder",
    [
        OneHotEncoder(
            drop="if_binary",
            sparse_output=False,
            handle_unknown="infrequent_if_exist",
            max_categories=4,
        ),
        OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
        TargetEncoder(smooth=3.0, cv=KFold(3)),
    ],
)
@pytest.mark.filterwarnings("ignore:Found unknown categories")
@given(st.lists(st.sampled_from(["a", "B", "10", "9", "é", None]), min_size=9, max_size=40))
def test_a_lookup_gives_what_its_encoder_gives(encoder, cells):
    seen, new = (pd.DataFrame({"c": each}, dtype="str") for each in (cells, ["a", None, "new"]))
    y, lookup, peer = np.sin(np.arange(len(seen))), LevelLookup(encoder), clone(encoder)
    found = lookup.fit_transform(seen.astype("category"), y)
    np.testing.assert_array_equal(found, peer.fit_transform(seen.fillna(""), y))
    np.testing.assert_array_equal(lookup.transform(new), peer.transform(new.fillna("")))


def test_by_time_a_target_mean_comes_only_from_earlier_periods():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"c": rng.choice(list("abc"), 120), f"{HIDDEN}t": np.arange(120) // 20})
    y, encoder = rng.normal(size=120), TargetMeans(scheme=Scheme(time="t"))
    before, after = encoder.fit_transform(X, y), encoder.fit_transform(X, y + 9 * (X.index >= 80))
    np.testing.assert_array_equal(before[:100], after[:100])
    assert np.ptp(before[:20]) == 0 and (after[100:] > before[100:]).all()


def test_a_misspelt_parameter_names_the_right_one(data):
    with pytest.raises(WorkbenchError, match="Did you mean `depth`"):
        candidate_for(data.problem, "catboost", {"dept": 3})


def test_the_cross_that_matters_comes_first():
    numbers = np.random.default_rng(0).lognormal(size=(1000, 6))
    assert best_crosses(numbers, np.log(numbers[:, [1]] / numbers[:, [4]]))[0] in [
        (1, "/", 4),
        (4, "/", 1),
    ]


def test_the_process_has_scikit_learns_kernel_and_the_right_gradient():
    rng = np.random.default_rng(0)
    X, y, logs = rng.normal(size=(30, 3)), rng.normal(size=(30, 2)), rng.normal(0, 0.3, 5)
    np.testing.assert_allclose(matern(X, X)[0], Matern(3**0.5, nu=1.5)(X), atol=1e-9)
    numeric = approx_fprime(logs, lambda at: process_loss(at, X, y, np.zeros(5), 1.0)[0])
    np.testing.assert_allclose(process_loss(logs, X, y, np.zeros(5), 1.0)[1], numeric, rtol=1e-3)


def test_thousands_of_levels_are_saved_as_one_item_and_come_back_whole(tmp_path):
    frame = pd.DataFrame({"level": pd.Categorical([f"级 {row % 3000}" for row in range(6000)])})
    preparation = Preparation("spline")
    matrix = preparation.fit_transform(frame.assign(x=np.arange(6000.0)), None)
    save_model(preparation, tmp_path / "saved.skops")
    with zipfile.ZipFile(tmp_path / "saved.skops") as archive:
        assert archive.read("schema.json").count(b"__loader__") < 1000
    loaded = load_model(tmp_path / "saved.skops")
    assert terms_of(loaded) == terms_of(preparation)
    np.testing.assert_array_equal(loaded.transform(frame.assign(x=np.arange(6000.0))), matrix)


@pytest.mark.parametrize("style", ["linear", "forest", "smooth", "spline", "crossed"])
@pytest.mark.parametrize("common", [3, 60])
def test_a_new_level_is_taken_for_a_rare_one(style, common):
    """`usual` has as many levels as `kind`, and none that is rare."""
    kinds = [f"kind {k}" for k in range(common)] * 8 + ["lone", "lonely"]
    usual = [f"usual {k % (common + 2)}" for k in range(len(kinds))]
    X = pd.DataFrame({"kind": kinds, "usual": usual}, dtype="category")
    preparation = Preparation(style, StepContext()).fit(X, np.arange(len(X)) % 2)
    asked = pd.DataFrame({"kind": ["new", "lone"], "usual": "usual 0"}, dtype="category")
    matrix = pd.DataFrame(preparation.transform(asked), columns=terms_of(preparation))
    is_pooled = common == 60 or style in POOLING
    assert (("kind", "= (other)") in matrix) == is_pooled
    assert not is_pooled or matrix["kind", "= (other)"].tolist() == [1, 1]
    assert (("usual", "= (other)") in matrix) == (common == 60)
