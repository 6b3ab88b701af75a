"""Totals, the order of time, gaps, and what must never matter. All tables are generated."""

import calendar

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench import Model
from workbench.base.errors import WorkbenchError
from workbench.deploy.save_model import ship
from workbench.models.replay import load_predictions


def claims(rows, zeros, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    claimed = frame.a + rng.normal(size=rows) > np.sqrt(2) * np.quantile(frame.a, zeros)
    return frame.assign(y=claimed * rng.gamma(1, 100 * np.exp(frame.b / 2)))


@pytest.mark.parametrize("zeros", [0.0, 0.2, 0.75])
@pytest.mark.parametrize("model", ["linear", "splines", "lightgbm", "mlp"])
def test_predictions_keep_the_total_and_are_never_negative(make_run, model, zeros):
    table = claims(1000, zeros, 0)
    context, run = make_run(table, {"goal.target": "y", "models.names": [model]})
    ship(context, run.id, model)
    predicted = Model(context.project.folder).predict(claims(5000, zeros, 1)).prediction
    assert predicted.min() >= 0
    assert abs(predicted.mean() - table.y.mean()) < 2.5 * table.y.sem()


@pytest.mark.parametrize(
    "labels",
    [
        calendar.month_abbr[1:],
        [name.upper() for name in calendar.month_name[1:]],
        [f"W{k}" for k in range(1, 13)],
        [f"Q{q} {year}" for year in (2019, 2020, 2021) for q in range(1, 5)],
        [f"FY{year} Q{q}" for year in (9, 10, 11) for q in range(1, 5)],
    ],
    ids=lambda labels: labels[0],
)
def test_periods_come_in_their_real_order(make_context, labels):
    table = claims(240, 0.5, 0).assign(k=np.arange(240) % 12)
    table["when"] = [labels[k] for k in table.k]
    problem = make_context(table, {"goal.target": "y", "goal.time": "when"}).problem
    k = problem.X.k.to_numpy()
    assert k.max() < problem.X_holdout.k.min()
    assert all(k[train].max() < k[scored].min() for train, scored in problem.folds)


def test_labels_with_no_clear_order_are_refused(make_context):
    table = claims(240, 0.5, 0).assign(when=["before", "during", "after"] * 80)
    with pytest.raises(WorkbenchError, match="`when` holds labels"):
        _ = make_context(table, {"goal.target": "y", "goal.time": "when"}).problem


@pytest.mark.parametrize("step", [{"op": "lag", "periods": [1]}, {"op": "rolling", "periods": [3]}])
def test_nothing_is_read_from_inside_the_gap(make_run, step):
    noise = np.random.default_rng(0).normal(size=909)
    table = pd.DataFrame({"day": range(900), "y": np.convolve(noise, np.ones(10), "valid")})
    changes = {"goal.target": "y", "goal.time": "day", "goal.metric": "r2"}
    changes |= {"steps": [step | {"columns": ["y"]}], "models.names": ["linear"]}
    near, far = (make_run(table, changes | {"validation.gap": gap})[1] for gap in (0, 14))
    assert near.entry("linear").score > 0.5 > 0.05 > far.entry("linear").score


def test_with_a_time_column_the_group_stays_a_feature(make_run):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"city": list("abcdef") * 80, "day": np.arange(480) // 6})
    table["y"] = np.tile(rng.normal(0, 50, 6), 80) + rng.normal(size=480)
    changes = {"goal.target": "y", "goal.time": "day", "goal.group": "city"}
    assert make_run(table, changes)[1].done[0].score < 3


def mixed():
    table = claims(200, 0.0, 0).assign(kind=list("pqrs") * 50)
    return table.assign(y=3 * table.a + table.b**2 + (table.kind == "p") + table.y / 300)


@pytest.fixture(scope="module")
def out_of_fold(make_run):
    def race(table, target="y"):
        names = ["linear", "tree", "lightgbm", "knn"]
        context, run = make_run(table, {"goal.target": target, "models.names": names})
        return run.recommended, [load_predictions(context.project, run, name) for name in names]

    race.plain = race(mixed())
    return race


@settings(max_examples=6)
@given(powers=st.lists(st.sampled_from([-44, -30, -3, 10, 40]), min_size=3, max_size=3))
def test_units_do_not_matter(out_of_fold, powers):
    table, (a, b, y) = mixed(), 2.0 ** np.array(powers)  # powers of two change no digit
    best, found = out_of_fold(table.assign(a=table.a * a, b=table.b * b, y=table.y * y))
    assert best == out_of_fold.plain[0]
    np.testing.assert_allclose(np.array(found) / y, out_of_fold.plain[1], atol=1e-4)


NAMES = ["class", "a b", "x*y", "größe", "体重", "[0]", "a:b", "1", "it's", "aid 0", "z,z", "{k}"]


@settings(max_examples=5)
@given(names=st.permutations(NAMES))
def test_the_names_of_columns_do_not_matter(out_of_fold, names):
    table = mixed()
    new = dict(zip(table, names, strict=False))
    best, found = out_of_fold(table.rename(columns=new), new["y"])
    assert best == out_of_fold.plain[0]
    np.testing.assert_allclose(found, out_of_fold.plain[1], atol=1e-6)
