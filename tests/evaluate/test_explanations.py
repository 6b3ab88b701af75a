import numpy as np
import pandas as pd
import pytest
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression

from workbench.base.errors import WorkbenchError
from workbench.evaluate.built_in_importance import BUILT_IN
from workbench.evaluate.classification import CONFUSION, CURVES
from workbench.evaluate.coefficients import COEFFICIENTS
from workbench.evaluate.dependence import DEPENDENCE
from workbench.evaluate.permutation_importance import PERMUTATION
from workbench.evaluate.regression import FIT
from workbench.evaluate.row_explanation import MOST_PLAYERS, OF_FOLD, WHY, shapley_values
from workbench.evaluate.scores import HOLDOUT, SCORES
from workbench.evaluate.side_by_side import SIDE_BY_SIDE
from workbench.evaluate.slices import SLICES
from workbench.evaluate.worst_rows import WORST

LINEAR = {"goal.target": "y", "models.names": ["linear"]}


def normal(rows, columns):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, len(columns))), columns=columns)


def values(weights):
    return {" + ".join(each.columns): each.value for each in weights}


def test_permutation_importance_matches_scikit_learn(numbers):
    problem = numbers.replay.problem
    X = problem.X[["a", "b"]].assign(region=problem.X.region == "north").astype(float)
    fitted = LinearRegression().fit(X, problem.y)
    rises = permutation_importance(
        fitted, X, problem.y, scoring="neg_root_mean_squared_error", random_state=0
    ).importances_mean
    found = numbers.ask(PERMUTATION, probes=True)
    expected = dict(zip(X, rises, strict=True)) | {"noise": 0}
    assert values(found.weights) == pytest.approx(expected, rel=0.1, abs=0.02)
    assert len(found.probes) == 5
    assert found.luck < 0.02
    assert "(random probe)" in found.bars().labels


def test_copies_are_shuffled_together_and_steps_are_seen(race):
    frame = normal(200, ["a", "b", "c"])
    frame = frame.assign(copy=2 * frame.a, y=frame.a + 3 * frame.b * frame.c)
    steps = [{"op": "derive", "name": "product", "expression": "b * c"}]
    found = race(frame, LINEAR | {"steps": steps}).ask(PERMUTATION)
    assert list(values(found.weights))[:2] == ["product", "a + copy"]


def test_built_in_importance_rewards_noise_that_unseen_rows_do_not(race):
    frame = normal(600, ["strong", "noise", "error"])
    frame["flag"] = (np.arange(600) % 2).astype(float)
    frame["y"] = frame.strong + 0.6 * frame.flag + frame.pop("error")
    raced = race(frame, LINEAR)
    builtin, loss = raced.ask(BUILT_IN, None, family="catboost").rankings
    assert (builtin.measure, loss.measure) == ("PredictionValuesChange", "LossFunctionChange")
    assert sum(each.value for each in builtin.weights + builtin.probes) == pytest.approx(100)
    assert "flag" not in values(builtin.above_probes)
    assert list(values(loss.above_probes))[:2] == ["strong", "flag"]


@pytest.mark.parametrize("family", ["lightgbm", "tree"])
def test_other_trees_have_a_built_in_importance_too(numbers, family):
    (found,) = numbers.ask(BUILT_IN, None, family=family).rankings
    assert list(values(found.weights))[:2] == ["a", "region"]


def test_coefficients_are_those_of_the_law(numbers):
    problem, (equation,) = numbers.replay.problem, numbers.ask(COEFFICIENTS).equations
    terms = {each.term: each for each in equation.terms}
    assert [terms[name].per_unit for name in "ab"] == pytest.approx([3, -2], abs=0.15)
    assert terms["region = north"].per_unit - terms["region = south"].per_unit == pytest.approx(
        4, abs=0.15
    )
    for name in "ab":
        expected = terms[name].per_unit * problem.X[name].std() / problem.y.std()
        assert terms[name].standardised == pytest.approx(expected, rel=0.01)


def test_class_coefficients_are_log_odds(two_classes, three_classes):
    (equation,) = two_classes.ask(COEFFICIENTS).equations
    assert equation.label == "yes"
    assert [each.per_unit for each in equation.terms[:2]] == pytest.approx([2, -1], abs=0.35)
    labels = [each.label for each in three_classes.ask(COEFFICIENTS).equations]
    assert labels == three_classes.run.classes


def test_trees_have_no_coefficients_and_lines_no_built_in_importance(numbers):
    with pytest.raises(WorkbenchError, match="not a linear model"):
        numbers.ask(COEFFICIENTS, "lightgbm")
    with pytest.raises(WorkbenchError, match="no built-in importance"):
        numbers.ask(BUILT_IN, None, family="linear")


def test_partial_dependence_follows_the_law(numbers):
    curves = {curve.column: curve for curve in numbers.ask(DEPENDENCE).curves}
    assert list(curves) == ["a", "b", "region", "noise"]
    line, bars = curves["a"].figure.series[0], curves["region"].figure
    assert np.polyfit(line.x, line.y, 1)[0] == pytest.approx(3, abs=0.1)
    assert bars.labels[0] == "north"
    assert bars.values[0] - bars.values[1] == pytest.approx(4, abs=0.25)
    assert not any(curve.uneven for curve in curves.values())


def test_a_flat_curve_that_hides_an_interaction_says_so(race):
    frame = normal(300, ["a", "b"])
    steps = [{"op": "polynomial", "degree": 2}]
    raced = race(frame.assign(y=frame.a * frame.b), LINEAR | {"steps": steps})
    assert raced.ask(DEPENDENCE, column="a").curves[0].uneven


def test_shapley_values_match_those_worked_out_on_paper():
    this, zeros = pd.DataFrame({"a": [2.0], "b": [3.0], "c": [5.0]}), normal(4, list("abc")) * 0
    predict = lambda X: (X.a * X.b + X.c + 1).to_numpy()  # noqa: E731
    usual, found = shapley_values(predict, this, zeros, [["a"], ["b"], ["c"]])
    assert (usual, *found) == pytest.approx((1, 3, 3, 5))


@pytest.mark.parametrize("fixture", ["numbers", "two_classes", "three_classes"])
def test_the_contributions_add_up_to_the_out_of_fold_prediction(request, fixture):
    raced = request.getfixturevalue(fixture)
    why = raced.ask(WHY, row=int(raced.replay.problem.X.index[7]) + 1)
    predicted = raced.replay.out_of_fold("linear")[7]
    expected = predicted[raced.run.classes.index(why.label)] if why.label else predicted
    assert why.usual + sum(each.value for each in why.contributions) == pytest.approx(expected)


@pytest.mark.parametrize("fixture", ["numbers", "two_classes"])
@pytest.mark.parametrize("model", ["linear", "blend"])
def test_a_worst_row_is_explained_at_the_figure_that_it_is_listed_with(request, fixture, model):
    raced = request.getfixturevalue(fixture)
    miss = raced.ask(WORST, model).misses[0]
    why = raced.ask(WHY, model, row=miss.row)
    listed = miss.predicted
    if why.label:
        listed = miss.error if miss.actual == why.label else 1 - miss.error
    total = why.usual + sum(each.value for each in why.contributions)
    assert (why.predicted, total) == pytest.approx((listed, listed), abs=1e-3)
    assert (OF_FOLD in [each.column for each in why.contributions]) == (model == "blend")


def test_a_wide_row_keeps_its_strongest_columns_and_still_adds_up(race):
    frame = normal(200, [f"x{k}" for k in range(60)])
    frame["x59"] = np.sign(frame.x59) + frame.x59 / 10
    raced = race(frame.assign(y=10 * frame.x59), LINEAR)
    why = raced.ask(WHY, row=int(raced.replay.problem.X.index[0]) + 1)
    assert (why.contributions[0].column, len(why.contributions)) == ("x59", MOST_PLAYERS)
    assert why.usual + sum(each.value for each in why.contributions) == pytest.approx(why.predicted)
    assert raced.ask(DEPENDENCE).curves[0].column == "x59"


def test_of_very_many_columns_those_in_use_are_tested_and_the_rest_counted(race):
    frame = normal(400, [f"x{k}" for k in range(130)])
    found = race(frame.assign(y=frame.x129 + 2 * frame.x77), LINEAR).ask(PERMUTATION)
    assert list(values(found.weights))[:2] == ["x77", "x129"]
    assert (len(found.weights), found.untested) == (100, 30)


def test_a_holdout_row_is_explained_only_once_it_is_revealed(race):
    frame = normal(60, ["a", "y"])
    raced = race(frame, LINEAR)
    row = int(raced.context.problem.X_holdout.index[0]) + 1
    with pytest.raises(WorkbenchError, match="has not been revealed"):
        raced.ask(WHY, row=row)
    with pytest.raises(WorkbenchError, match="rows 1 to 60"):
        raced.ask(WHY, row=61)
    raced.ask(HOLDOUT)
    assert raced.ask(WHY, row=row).actual == pytest.approx(frame.y[row - 1])


def test_a_lag_is_credited_by_name(race):
    frame = normal(150, ["x"]).assign(day=np.arange(150))
    steps = [{"op": "lag", "columns": ["x"], "periods": [1]}]
    changes = LINEAR | {"goal.time": "day", "steps": steps}
    raced = race(frame.assign(y=5 * frame.x.shift().fillna(0)), changes)
    assert "lag" in raced.ask(WHY, row=100).contributions[0].column
    with pytest.raises(WorkbenchError, match="only ever trained on"):
        raced.ask(WHY, row=2)


def awkward(rows):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "x [/]": np.where(np.arange(rows) == 3, np.inf, rng.normal(size=rows)),
            "random probe 1": np.where(np.arange(rows) % 7, np.nan, 1.5),
            "same": 1,
            "kind": rng.choice(["a", "b", None], rows),
            "day": pd.date_range("2020-01-01", periods=rows).astype(str),
            "note": [f"a long remark about item number {k} and {k * k}" for k in range(rows)],
        }
    )


@pytest.mark.parametrize(
    ("rows", "target", "changes"),
    [
        (8, lambda k: k * 1.5, {"goal.task": "regression"}),
        (40, lambda k: k * 1.5, {"validation.split": 0.3, "goal.time": "day"}),
        (40, lambda k: np.where(k == 5, "rare", "usual"), {"goal.metric": "f1"}),
        (30, lambda k: np.where(k == 5, "c", np.where(k % 2, "a", "b")), {}),
    ],
    ids=["eight rows", "one split by time", "one positive row", "a class of one row"],
)
def test_every_analysis_copes_with_an_awkward_table(race, rows, target, changes):
    raced = race(awkward(rows).assign(y=target(np.arange(rows))), LINEAR | changes)
    of_task = [CURVES, CONFUSION] if raced.run.classes else [FIT]
    found = [
        *(raced.ask(each) for each in (SCORES, HOLDOUT, SLICES, COEFFICIENTS, DEPENDENCE)),
        *(raced.ask(each, holdout=holdout) for each in of_task for holdout in (False, True)),
        raced.ask(PERMUTATION, probes=True),
        raced.ask(BUILT_IN, None, family="catboost"),
        raced.ask(SIDE_BY_SIDE, other="baseline"),
        raced.ask(WHY, row=raced.ask(WORST).misses[0].row),
    ]
    for each in found:
        written = each.model_dump_json()
        assert type(each).model_validate_json(written).model_dump_json() == written
