"""Target encoding of column combinations, on generated tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from workbench.base.columns import HIDDEN
from workbench.base.splits import Scheme, forward_folds
from workbench.base.step_context import StepContext
from workbench.base.task_type import TaskType
from workbench.estimators.combination_search import NARROWED, best_combinations
from workbench.estimators.combinations import CELL_SMOOTHING, CellMeans, CombinationMeans
from workbench.estimators.preparation import Preparation
from workbench.estimators.scalers import MedianImputer
from workbench.estimators.terms import columns_of, terms_of
from workbench.models.portfolio import default_slots


def found_in(problem):
    features = problem.context.features(problem.X)
    found = best_combinations(problem.X, problem.y, features, problem.context)
    return [set(names) for names in found]


@pytest.mark.parametrize("seed", range(4))
def test_the_means_are_scikit_learns_for_the_joined_columns(seed):
    rng, cv = np.random.default_rng(seed), KFold(4, shuffle=True, random_state=0)
    values = [np.nan, -1, 0, 0.1, 0.7, 2**40, 2**40 + 1]
    X, new, y = rng.choice(values[1:], (300, 3)), rng.choice(values, (99, 3)), rng.normal(size=300)
    X[::7, 2] = np.nan
    ours = CellMeans([[2, 0, 1]], cv=cv)
    peer = TargetEncoder(target_type="continuous", smooth=CELL_SMOOTHING, cv=cv)
    joined, asked = (np.array([[repr(row.tolist())] for row in each]) for each in (X, new))
    np.testing.assert_allclose(ours.fit_transform(X, y)[:, :1], peer.fit_transform(joined, y))
    np.testing.assert_allclose(ours.transform(new)[:, :1], peer.transform(asked))
    np.testing.assert_allclose(np.expm1(ours.transform(new)[:, 1]), (asked == joined.T).sum(axis=1))


def test_the_last_digit_of_a_fraction_does_not_make_another_cell():
    means = CellMeans(cv=2).fit([[0.1], [0.1], [0.3], [0.3]], [1, 1, 5, 5])
    np.testing.assert_array_equal(means.transform([[0.1 + 0.2]]), means.transform([[0.3]]))


def test_a_training_row_learns_nothing_from_its_own_group():
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(150), 4)
    X, y = pd.DataFrame({"a": who // 10, "b": who % 10, HIDDEN + "who": who}), rng.normal(size=150)
    means = CombinationMeans([["a", "b"]], scheme=Scheme(group="who"))
    assert not means.fit_transform(X, y[who])[:, 1].any()
    assert np.corrcoef(means.transform(X)[:, 0], y[who])[0, 1] > 0.99


def test_by_time_a_training_row_learns_only_from_earlier_ones():
    X, y = np.zeros((60, 1)), np.arange(60.0)
    folds = forward_folds(pd.Series(np.arange(60) // 10), 5, 0)
    means, counts = CellMeans(cv=folds).fit_transform(X, y).T
    np.testing.assert_allclose(np.expm1(counts), np.arange(60) // 10 * 10)
    assert (means[10:] < y[10:]).all()


@pytest.mark.parametrize("target", ["delay", "late", "band"])
def test_the_search_finds_what_was_planted(target, departures, make_context):
    found = found_in(make_context(departures(target, 3000), {"goal.target": target}).problem)
    assert found[0] == {"airport", "leaves"}
    assert {"gate", "fare"} in found


def test_the_search_offers_nothing_that_later_rows_cannot_share(departures, make_context):
    rows = departures("delay", 3000).assign(leaves=lambda frame: frame.leaves.dt.normalize())
    problem = make_context(rows, {"goal.target": "delay", "goal.time": "leaves"}).problem
    assert found_in(problem) == [{"gate", "fare"}]


def test_the_search_finds_a_column_whose_common_values_differ_from_its_rare_ones():
    rng = np.random.default_rng(0)
    is_rounded = rng.random(3000) < 0.75
    x = rng.normal(size=3000)
    X = pd.DataFrame({"x": np.where(is_rounded, x.round(2), x), "z": rng.normal(size=3000)})
    y = X.z - 0.4 * is_rounded + rng.normal(size=3000)
    assert list(best_combinations(X, y, list(X), StepContext(task=TaskType.REGRESSION))) == [("x",)]


@pytest.mark.parametrize(("numbers", "paired"), [(1, True), (4, False)])
def test_a_table_that_is_mostly_codes_gets_every_pair_of_them(numbers, paired):
    rng, context = np.random.default_rng(0), StepContext(task=TaskType.REGRESSION)
    codes = pd.DataFrame(rng.integers(400, size=(3000, 3)), columns=list("abc"))
    y = rng.normal(size=400)[codes].sum(axis=1) + rng.normal(size=3000)
    X = codes.join(pd.DataFrame(rng.normal(size=(3000, numbers))).add_prefix("x"))
    found = best_combinations(X, y, list(X), context)
    assert ({("a", "b"), ("a", "c"), ("b", "c")} <= set(found)) == paired
    (first,) = best_combinations(X, y, list(X), context, most=1).values()
    assert first > 0


def test_the_search_seldom_finds_anything_in_noise():
    finds = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.integers(12, size=(600, 6))).add_prefix("x")
        y, context = X.x0 + rng.standard_t(3, 600), StepContext(task=TaskType.REGRESSION)
        finds += bool(best_combinations(X, y, list(X), context))
    assert finds <= 1


@pytest.mark.parametrize(
    ("target", "changes", "first", "cautious"),
    [
        ("delay", {}, "lightgbm_combined", True),
        ("band", {}, "lightgbm", True),
        ("delay", {"models.params": {"lightgbm": {"num_leaves": 5}}}, "lightgbm", True),
        ("delay", {"goal.group": "gate"}, "lightgbm_combined", False),
    ],
)
def test_where_they_race(target, changes, first, cautious, departures, make_context):
    problem = make_context(departures(target), {"goal.target": target} | changes).problem
    slots = {slot.candidate.name: slot for slot in default_slots(problem)}
    assert [name for name, slot in slots.items() if slot.sure] == [first, "linear"]
    assert slots["lightgbm_combined"].candidate.params == slots["lightgbm"].candidate.params
    assert ("`airport`" in slots["mlp_combined"].caution) == cautious


@pytest.mark.parametrize(
    "changes",
    [
        {"goal.monotone": {"distance": "up"}},
        {"steps": [{"op": "drop_columns", "columns": ["airport", "fare"]}]},
    ],
)
def test_where_they_do_not_race(changes, departures, make_context):
    problem = make_context(departures(), {"goal.target": "delay"} | changes).problem
    assert not [slot for slot in default_slots(problem) if "combined" in slot.candidate.name]


def test_the_default_race_gains_by_them_and_says_on_what(departures, make_run):
    changes = {"goal.target": "delay", "models.names": None, "models.budget": 2}
    _, run = make_run(departures(), changes)
    assert run.entry("lightgbm_combined").score < 0.75 * run.entry("baseline").score
    caution = run.entry(run.recommended).caution
    assert "`airport`" in caution and caution in run.notes
    assert not any(each.caution for each in run.done if each.model in ("linear", "baseline"))


@pytest.mark.filterwarnings("ignore:Skipping features")
@pytest.mark.parametrize("rows", [1, 8, 701])
def test_the_quick_imputer_is_scikit_learns(rows):
    rng = np.random.default_rng(rows)
    X, new = rng.normal(size=(2, rows, 5))
    X[rng.random(X.shape) < [0, 0.3, 0.9, 1, 0]], new[rng.random(X.shape) < 0.5] = np.nan, np.nan
    ours, peer = (
        kind(strategy="median", add_indicator=True).fit(X)
        for kind in (MedianImputer, SimpleImputer)
    )
    np.testing.assert_array_equal(ours.transform(new), peer.transform(new))


def test_of_a_wide_table_they_take_the_columns_that_matter(departures, make_context):
    flags = np.random.default_rng(0).integers(2, size=(1200, 150))
    rows = departures().join(pd.DataFrame(flags).add_prefix("flag"))
    problem = make_context(
        rows.assign(delay=rows.delay + rows.flag77), {"goal.target": "delay"}
    ).problem
    preparation = Preparation("coded_combined", problem.context).fit(problem.X, problem.y)
    used = {name for term in terms_of(preparation) for name in columns_of(term)}
    assert {"airport", "leaves", "distance", "flag77"} <= used and len(used) <= NARROWED + 1
    names = [slot.candidate.name for slot in default_slots(problem)]
    assert names[:4] == ["lightgbm", "lightgbm_combined", "linear", "mlp_combined"]
