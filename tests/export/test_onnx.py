"""The ONNX graph in onnxruntime against `predict`, on rows that the export did not see."""

import json
import shutil
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from workbench import Model
from workbench.base.errors import WorkbenchError
from workbench.base.project import Project
from workbench.deploy.card import load_card
from workbench.deploy.predictor import Predictor
from workbench.deploy.reference import training_rows
from workbench.deploy.save_model import ship
from workbench.estimators.blend import combined
from workbench.estimators.models import catalog
from workbench.export.onnx import comparison, export, models, trees
from workbench.export.onnx.export import ONNX
from workbench.models.candidates import candidate_for
from workbench.models.fitting import FoldData, fit_candidate
from workbench.problem.context import Context

SAVED = Path(__file__).parents[1] / "saved"
TARGETS = ["spend", "churn", "band"]
SHORT = {"iterations": 10, "n_estimators": 4, "steps": 3, "evolve": False, "size": 6}
NUMBERS = {"columns": ["size", "visits"]}
NO_CONVERTER = {"knn"}


@pytest.fixture(autouse=True)
def few_generated_rows(monkeypatch):
    monkeypatch.setattr(comparison, "GENERATED_ROWS", 100)


@pytest.fixture(scope="module")
def table(generated):
    def make(target, rows=140, seed=0):
        frame, rng = generated(rows, seed), np.random.default_rng(seed)
        frame["band"] = pd.qcut(frame.spend, 3, labels=["low", "mid", "high"])
        frame["joined"] = pd.to_datetime(frame.joined, dayfirst=True).dt.strftime("%Y-%m-%d")
        frame["shop"] = [f"shop {k}" for k in rng.integers(45, size=rows)]
        for name in ("size", "city"):
            frame[name] = frame[name].mask(rng.random(rows) < 0.1)
        if seed:
            frame.loc[1, ["city", "size", "visits"]] = ["Lima", 40.0, None]
            frame.loc[2, ["city", "joined"]] = [" OSLO ", None]
            frame.loc[3, ["city", "joined"]] = ["N/A", "1969-12-31T23:59:30"]
        return frame.drop(columns=[name for name in TARGETS if name != target or seed])

    return make


@pytest.fixture
def shipped(make_shipped):
    """A project that races these models and saves the first. The target is the last column."""

    def make(rows, changes, names=("linear",)):
        keys = {"goal.target": rows.columns[-1], "validation.folds": 2, "validation.holdout": 0}
        return make_shipped(rows, keys | {"models.names": names} | changes, names[0])

    return make


def blend(context, *names, **params):
    """The project's predictor with a blend of these models, cut short, in place of its own."""
    problem, fits = context.problem, {}
    data = FoldData(problem, problem.X, problem.y, [(np.arange(len(problem.y)), np.arange(0))])
    for name in names:
        short = {k: v for k, v in SHORT.items() if k in catalog.models()[name].parameters}
        fits[name] = fit_candidate(data, candidate_for(problem, name, short | params), 0)
    weights, shift = list(1 / np.arange(1, len(names) + 1)), 0 if problem.classes else 0.2
    members, power = {name: fit[-1] for name, fit in fits.items()}, 1 / len(names)
    model = combined(members, weights, scale=1.1, shift=shift, power=power)
    predictor = Predictor.open(context.project, context.recipe)
    return replace(predictor, estimator=fits[names[0]][:-1].with_model(model))


def checked(context, predictor):
    rows = training_rows(context.project, predictor.card)[predictor.card.columns]
    return comparison.checked_graph(predictor, comparison.trial_rows(rows))[0]


def ask(rows, graph="model.onnx"):
    """As docs/onnx.md does it."""
    session, feed = onnxruntime.InferenceSession(graph), {}
    for each in session.get_inputs():
        column = rows[[each.name]]
        is_number = each.type == "tensor(double)"
        feed[each.name] = (
            column.to_numpy(float) if is_number else column.to_numpy(object, na_value="")
        )
    return dict(zip((o.name for o in session.get_outputs()), session.run(None, feed), strict=True))


def agrees(context, new, *names, **params):
    predictor = blend(context, *names, **params)
    onnx.checker.check_model(graph := checked(context, predictor), full_check=True)
    found, expected = ask(new, graph), pd.DataFrame(predictor.answers(*predictor.typed(new)))
    if "probabilities" in found:
        assert found["probabilities"] == pytest.approx(expected.filter(like="proba_"), abs=1e-6)
        assert found["prediction"].tolist() == expected["prediction"].tolist()
    for name in ("prediction", "lower", "upper") if "lower" in found else ():
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-6, atol=1e-6)
    assert found["out_of_domain"].tolist() == expected["out_of_domain"].tolist()
    return graph


def refusal(context):
    with pytest.raises(WorkbenchError) as raised:
        ONNX.compute(context, out="model.onnx")
    assert not Path("model.onnx").exists()
    return str(raised.value)


@pytest.mark.parametrize("target", TARGETS)
def test_a_blend_of_every_model(target, table, shipped):
    task = "regression" if target == "spend" else "classification"
    specs = catalog.models().items()
    names = [n for n, spec in specs if task in spec.tasks and n not in NO_CONVERTER]
    agrees(shipped(table(target), {"goal.target": target}), table(target, 40, 1), *names)


@pytest.mark.parametrize(
    ("target", "changes", "names"),
    [
        ("claims", {"goal.metric": "poisson", "goal.exposure": "years"}, "catboost extra_trees"),
        ("cost", {"goal.metric": "tweedie", "goal.weight": "share"}, "lightgbm mlp"),
        ("size", {"goal.metric": "gamma", "goal.monotone": {"age": "down"}}, "lightgbm"),
        ("size", {"goal.metric": "pinball", "goal.quantile": 0.8}, "mlp"),
        ("size", {"goal.transform": "log"}, "lightgbm"),
        ("claimed", {"goal.threshold": 0.3, "models.class_weight": "balanced"}, "gaussian_process"),
    ],
)
def test_each_goal(target, changes, names, policies, shipped):
    new = policies(target, 40, 1)
    new.loc[:2, "years"] = [np.nan, -1, 0]
    agrees(shipped(policies(target, 200), changes), new, "linear", *names.split())


CHAINS = [
    [
        {"op": "filter_rows", "where": "size > 0.2 or city != 'Oslo'"},
        {"op": "as_missing", "values": [0, "None", "2024-01-05"]},
        {"op": "drop_missing", "columns": ["visits"]},
        {"op": "interact", "columns": ["city", "postcode"]},
        {"op": "interact", "columns": ["city", "size"]},
        {"op": "drop_columns", "columns": ["postcode"]},
        {"op": "impute", "method": "mode", "columns": ["city", "joined"], "indicator": True},
        {"op": "impute", "method": "mean"},
        {"op": "clip", "low": 0.05, "high": 0.95},
        *({"op": "transform", "method": m, **NUMBERS} for m in ("square", "sqrt", "log", "log")),
        {"op": "bin", "columns": ["log(visits)"], "bins": 20},
        *({"op": "interact", "method": m, **NUMBERS} for m in ("ratio", "sum", "difference")),
        {"op": "polynomial", "degree": 2, **NUMBERS},
        *({"op": "scale", "method": m} for m in ("robust", "minmax", "standard")),
        {"op": "date_parts"},
    ],
    [
        {"op": "derive", "name": "odd", "expression": "visits % 2 * 0.1"},
        {"op": "bin", "method": "width", "columns": ["size"], "keep": True},
        {"op": "one_hot", "columns": ["odd"]},
        {"op": "bin", "method": "edges", "columns": ["visits"], "edges": [0, 5, 20]},
        {"op": "merge_levels", "columns": ["postcode"], "values": ["02116", "02139"], "into": "MA"},
        {"op": "ordinal", "columns": ["postcode"]},
        {"op": "target_encode", "columns": ["shop"]},
        {"op": "one_hot", "max_levels": 2},
        {"op": "select", "columns": ["postcode", "size"]},
    ],
]


@pytest.mark.parametrize(("steps", "target"), list(zip(CHAINS, cycle(["spend", "band"]))))
def test_steps(steps, target, table, shipped):
    changes = {"goal.target": target, "steps": steps}
    agrees(shipped(table(target), changes), table(target, 40, 1), "linear")


def test_thresholds_that_float32_cannot_tell_apart(shipped):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": 2**25 + rng.integers(64, size=300) / 4})
    rows["y"] = np.sin(rows.x) * 100
    new = pd.DataFrame({"x": [*(2**25 + np.arange(128) / 8), np.nan]})
    agrees(shipped(rows, {}), new, "lightgbm", "random_forest", "catboost")


def test_values_on_the_knots_of_a_long_tailed_column(shipped):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.geometric(0.2, (400, 6)), columns=[*"abcdef"])
    rows["y"] = (rows % 2).sum(axis=1) + rng.normal(0, 0.1, 400)
    agrees(shipped(rows, {}), rows, "splines_plus_trees", iterations=60)


def test_boosters_that_split_on_many_levels(shipped):
    rng = np.random.default_rng(0)
    few, many = rng.integers(30, size=900), rng.integers(90, size=900)
    rows = pd.DataFrame({"few": [f"a{k}" for k in few], "many": [f"b{k}" for k in many]})
    rows["y"] = few % 3 + many % 4 + rng.normal(0, 0.1, 900)
    new = pd.concat([rows, pd.DataFrame({"few": ["new", None], "many": [None, "new"]})])
    agrees(shipped(rows, {}), new, "lightgbm", "catboost")


@pytest.mark.parametrize("target", ["delay", "band"])
def test_means_of_combinations(target, departures, shipped):
    context, new = shipped(departures(target), {}), departures(target, 60, 1).drop(columns=target)
    new["leaves"] = new.leaves.dt.strftime("%Y-%m-%dT%H:%M:%S")
    new.loc[0, ["airport", "leaves", "gate"]] = ["port Z", None, 99]
    new.loc[1:9, "gate"], new["fare"] = 0, np.nextafter(new.fare, 9)
    new["gate"] = new.gate.astype(float).replace(0.0, -0.0)
    plain = agrees(context, new, "lightgbm", "mlp_smooth")
    assert len(agrees(context, new, "lightgbm_combined", "mlp_combined")) > len(plain)


def test_short_text_gives_its_length_and_its_words(shipped):
    rng = np.random.default_rng(0)
    words = ["Good", "good's", "goodness", "bad_2", "很好", "ÉTÉ", "été.", "½bad", "x\nlate"]
    rows = pd.DataFrame({"note": [" ".join(rng.choice(words, 6)) for _ in range(150)]})
    rows["y"] = rows.note.str.len() + 5 * rows.note.str.count("ÉTÉ|很") + rng.normal(size=150)
    context = shipped(rows, {"data.kinds": {"note": "text"}})
    new = pd.DataFrame({"note": [*words, " late ", "", None, "好good", "😀"]})
    graph = agrees(context, new, "linear")
    assert len(ask(pd.DataFrame({"note": [""]}), graph)["prediction"]) == 1


def test_columns_keep_any_name_and_numbered_classes_stay_numbers(shipped):
    names = ["prediction", "_0", "__1", "weight [kg]/2", "年龄", "x"]
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 6)), columns=names)
    context = shipped(rows.assign(y=np.where(rows.x > 0, 7, 3)), {})
    ONNX.compute(context, out="model.onnx")
    assert [each.name for each in onnx.load("model.onnx").graph.input] == names
    expected = Model(context.project.folder).predict(rows)["prediction"]
    assert ask(rows)["prediction_"].tolist() == expected.tolist()
    assert ask(rows[:0])["probabilities"].shape == (0, 2)


def test_the_graph_describes_itself_and_follows_todays_threshold(churn, table):
    context = replace(churn, recipe=churn.recipe.edit({"goal.threshold": 0.9}))
    ONNX.compute(context, out="model.onnx")
    facts = {each.key: json.loads(each.value) for each in onnx.load("model.onnx").metadata_props}
    assert (facts["classes"], facts["threshold"]) == (["no", "yes"], 0.9)
    assert (facts["inputs"]["city"], facts["inputs"]["joined"]) == ("category", "date")
    assert set(facts["conventions"]) == set(facts["inputs"].values())
    found = ask(table("churn", 60, 1))
    assert ((found["prediction"] == "yes") == (found["probabilities"][:, 1] >= 0.9)).all()


@pytest.mark.parametrize("format", ["format1", "format2"])
def test_a_project_of_an_earlier_version(format):
    project = Project(Path(shutil.copytree(SAVED / format, "old")).absolute() / "project")
    assert ONNX.compute(Context(project.read_recipe(), project), out="model.onnx").difference < 1e-5


def test_a_refusal_names_the_member_and_a_model_that_then_converts(table, shipped):
    context = shipped(table("spend"), {"goal.target": "spend"}, ["knn", "linear"])
    message = refusal(context)
    assert "in the model `knn`, there is no converter for `KNeighborsRegressor`" in message
    assert "The best model that can is `linear`" in message
    assert 'use = "linear"' in message
    ship(context, load_card(context.project).run, "linear")
    assert "of linear" in ONNX.compute(context, out="model.onnx").summary


def test_a_refusal_names_the_column_of_long_text(reviews, shipped):
    message = refusal(shipped(reviews(100).assign(shop="one"), {}, ["sparse_linear"]))
    assert "the text of `review`" in message
    assert "--models linear,lightgbm" in message


def test_a_refusal_names_the_step(table, shipped):
    changes = {"goal.target": "spend", "steps": [{"op": "lag", "columns": ["size"]}]}
    cause = "in step 1 (lag), a row depends on the rows around it. Every model has that step"
    assert cause in refusal(shipped(table("spend"), changes))


def test_a_graph_that_differs_is_refused_with_its_member(spend, monkeypatch):
    predictor = blend(spend, "tree", "linear")
    predictor.estimator[-1].shift = 10_000  # beside which the fault is a millionth
    right = models.CONVERTERS[Ridge]
    monkeypatch.setitem(models.CONVERTERS, Ridge, lambda *given: right(*given) + 0.02)
    with pytest.raises(WorkbenchError, match=r"in the model `linear`, the graph answers .* by up"):
        checked(spend, predictor)


def test_a_subclass_is_not_taken_for_its_parent(spend):
    predictor = blend(spend, "linear")
    predictor.estimator[-1].estimators_[0].learner.__class__ = type("Mine", (Ridge,), {})
    with pytest.raises(WorkbenchError, match="no converter for `Mine`"):
        checked(spend, predictor)


@pytest.mark.parametrize(
    ("params", "cause"), [({"grow_policy": "Lossguide"}, "`grow_policy`"), ({}, "the most is 99")]
)
def test_trees_that_a_graph_cannot_hold(params, cause, spend, monkeypatch):
    monkeypatch.setattr(trees, "MOST_NODES", 99)
    with pytest.raises(WorkbenchError, match=cause):
        checked(spend, blend(spend, "catboost", **params))


def test_the_summary_gives_the_difference_and_says_that_rows_are_held(spend, monkeypatch):
    predictor = blend(spend, "tree", "svm")
    monkeypatch.setattr(Predictor, "open", lambda *given: predictor)
    result = ONNX.compute(spend, out="model.onnx")
    assert 0 < result.difference < 1e-5
    assert (
        f"is {result.difference:.1e}. It holds training rows, scaled, for `svm`" in result.summary
    )


def test_segments_a_missing_extra_and_a_source_file_are_refused(segments, spend, monkeypatch):
    assert "nor can any clustering" in refusal(segments)
    with pytest.raises(WorkbenchError, match="is a source file"):
        ONNX.compute(spend, out=spend.recipe.data.path)
    monkeypatch.setattr(export, "find_spec", lambda name: name != "skl2onnx")
    assert "uv sync --extra onnx" in refusal(spend)
