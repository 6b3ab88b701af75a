import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import QuantileRegressor

from workbench.base.design_effect import Design
from workbench.base.splits import Scheme
from workbench.evaluate.prediction_intervals import Intervals
from workbench.evaluate.regression import FIT
from workbench.evaluate.run_rows import prediction_intervals
from workbench.models.replay import Replay

LAWS = {
    "even": lambda mean, rng: mean + rng.normal(size=len(mean)),
    "growing": lambda mean, rng: mean * rng.lognormal(-0.08, 0.4, len(mean)),
    "counts": lambda mean, rng: rng.poisson(mean).astype(float),
    "skewed when small": lambda mean, rng: mean + rng.gamma(mean / 20) - mean / 20,
    "long tails": lambda mean, rng: mean + rng.standard_t(2.5, len(mean)),
}


def draw(law, rows, seed):
    rng = np.random.default_rng(seed)
    predicted = rng.uniform(5, 100, rows)
    return LAWS[law](predicted, rng), predicted


@pytest.mark.parametrize("law", LAWS)
def test_new_rows_are_covered_nine_times_in_ten_at_every_size(law):
    y, predicted = draw(law, 30_000, 1)
    covered = Intervals.of(*draw(law, 5000, 0)).covers(y, predicted)
    assert by_fifth(covered, predicted) == pytest.approx([0.9] * 5, abs=0.03)


def by_fifth(covered, predicted):
    return [covered[rows].mean() for rows in np.array_split(np.argsort(predicted), 5)]


def spending(rows, seed):
    """Most customers spend nothing, and even the best often do not."""
    rng = np.random.default_rng(seed)
    size = rng.lognormal(3, 1, rows)
    chance = 0.8 * size / (size + 100)
    return (rng.random(rows) < chance) * size * rng.exponential(size=rows), chance * size


@pytest.mark.parametrize("unit", [1e-9, 1, 1e12])
def test_the_best_customers_are_covered_and_so_is_a_spend_of_nothing(unit):
    y, predicted = unit * np.array(spending(30_000, 1))
    covered = Intervals.of(*unit * np.array(spending(4000, 0))).covers(y, predicted)
    assert covered[y == 0].all()
    assert covered[predicted > np.quantile(predicted, 7 / 8)].mean() == pytest.approx(
        0.95, abs=0.02
    )


def test_the_ends_are_those_of_scikit_learns_quantile_regression():
    rng = np.random.default_rng(0)
    predicted, weights = rng.choice([10.0, 30.0], 300), rng.uniform(0.5, 2, 300)
    y = predicted * rng.lognormal(0, 0.5, 300)
    tail = 0.05 - (weights @ weights) / weights.sum() ** 2
    found = Intervals.of(y, predicted, weights=weights).bounds(np.array([10, 30]))
    for end, level in zip(found, (tail, 1 - tail), strict=True):
        line = QuantileRegressor(quantile=level, alpha=0).fit(predicted[:, None], y, weights)
        assert end == pytest.approx(line.predict([[10], [30]]), rel=1e-4)


@pytest.mark.parametrize("wild", [(1e30, 50), (50, 1e30), (50, -1e30)])
def test_one_wild_row_hardly_moves_the_ends(wild):
    rows, asked = np.array(draw("growing", 3000, 0)), np.array([10, 50, 95])
    found = Intervals.of(*np.c_[rows, wild]).bounds(asked)
    assert np.array(found) == pytest.approx(np.array(Intervals.of(*rows).bounds(asked)), rel=0.05)


def test_predictions_that_differ_only_by_rounding_give_one_width():
    rng = np.random.default_rng(0)
    intervals = Intervals.of(rng.normal(size=2000), 0.1 + 1e-16 * rng.integers(3, size=2000))
    assert np.ravel(intervals.bounds(np.array([1.0]))) == pytest.approx([-0.75, 2.55], abs=0.15)


def test_a_slow_drift_in_a_small_part_of_the_errors_does_not_double_the_width():
    rng = np.random.default_rng(0)
    y = np.linspace(-0.4, 0.4, 5000) + rng.normal(size=5000)
    design = Design(Scheme(time="day"), 5000, periods=np.arange(5000))
    assert 0.9 < Intervals.of(y, np.zeros(5000), design).covers(y, np.zeros(5000)).mean() < 0.97


def test_few_rows_give_intervals_that_are_not_too_narrow():
    fresh = draw("even", 2000, 999)
    shares = [Intervals.of(*draw("even", 25, seed)).covers(*fresh).mean() for seed in range(100)]
    assert np.mean(shares) > 0.89


def test_width_follows_the_prediction_only_where_errors_do():
    def widths(law):
        lower, upper = Intervals.of(*draw(law, 5000, 0)).bounds(np.array([10, 90, 300]))
        return upper - lower

    small, large, beyond = widths("growing")
    assert large / small == pytest.approx(9, rel=0.25)
    assert beyond > 2.5 * large
    assert widths("even")[1] == pytest.approx(widths("even")[0], rel=0.15)


def test_a_target_that_is_never_negative_has_no_negative_bound():
    rng = np.random.default_rng(0)
    y = rng.exponential(size=500)
    intervals = Intervals.of(y, np.full(500, 1.0))
    assert intervals.bounds(np.array([0.0, 0.2]))[0].tolist() == [0, 0]


def test_rows_that_no_fold_scored_are_passed_over():
    y, predicted = draw("even", 200, 0)
    partly_missing = np.r_[np.full(50, np.nan), predicted]
    assert Intervals.of(np.r_[y[:50], y], partly_missing) == Intervals.of(y, predicted)


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(-9, 9)), min_size=1, max_size=200))
def test_the_bounds_are_finite_and_hold_the_prediction(pairs):
    y, predicted = np.array(pairs, dtype=float).T
    asked = np.array([-1e6, -1, 0, 3, 1e6])
    lower, upper = Intervals.of(y, predicted).bounds(asked)
    assert np.isfinite([lower, upper]).all()
    assert (lower <= asked).all()
    assert (asked <= upper).all()


def orders(rows, seed):
    """Generated: the noise grows with `size` and is largest for one `kind`, whatever the mean."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"size": rng.uniform(0, 2, rows), "idle": rng.normal(size=rows)})
    X["kind"] = pd.Categorical(rng.choice(["calm", "wild", None], rows))
    noise = np.exp(X["size"]) * np.where(X["kind"] == "wild", 4, 1)
    X.loc[X["size"] > 1.8, "size"] = np.nan
    predicted = rng.normal(size=rows)
    return predicted + noise.to_numpy() * rng.normal(size=rows), predicted, X


def test_the_width_reads_the_columns_that_the_errors_follow():
    y, predicted, X = orders(4000, 0)
    intervals = Intervals.of(y, predicted, X=X)
    assert sorted(intervals.columns) == ["kind", "size"]
    y, predicted, X = orders(20_000, 1)
    covered = intervals.covers(y, predicted, X)
    for rows in (X["kind"] == "wild", X["kind"].isna(), X["size"] < 0.3, X["size"].isna()):
        assert covered[rows].mean() == pytest.approx(0.9, abs=0.03)


def test_columns_that_say_nothing_leave_the_intervals_as_they_were():
    y, predicted, X = orders(4000, 0)
    assert Intervals.of(y, predicted, X=X[["idle"]]) == Intervals.of(y, predicted)


def test_an_end_that_must_reach_a_common_extreme_is_not_scaled():
    y, predicted, X = orders(4000, 0)
    assert Intervals.of(y.clip(min=0), abs(predicted), X=X).scaled == ["above"]
    assert Intervals.of(y.clip(max=0), -abs(predicted), X=X).scaled == ["below"]


def test_a_column_that_stands_for_the_time_is_not_read():
    y, predicted, X = orders(4000, 0)
    order = np.argsort(X["size"].to_numpy())
    design = Design(Scheme(time="day"), 4000, periods=np.argsort(order))
    assert Intervals.of(y, predicted, design, X=X).columns == ["kind"]


@pytest.mark.parametrize("count", [3, 10])
def test_few_groups_that_differ_a_lot_are_covered_on_average(count):
    rng, groups, shares = np.random.default_rng(0), np.arange(150) % count, []
    design = Design(Scheme(group="site"), 150, groups)
    for _ in range(80):
        y = 0.95 * rng.normal(size=count)[groups] + 0.31 * rng.normal(size=150)
        others = (y.sum() - np.bincount(groups, y))[groups] / (150 - 150 / count)
        intervals = Intervals.of(y, others, design)
        shares.append(intervals.covers(rng.normal(size=500), np.full(500, y.mean())).mean())
    assert np.mean(shares) > 0.88  # with a standard error of a point


def test_evaluate_shows_the_width_that_is_saved_beside_a_related_table(make_run, tmp_path):
    rng = np.random.default_rng(0)
    shops = pd.DataFrame({"shop": range(100), "tier": ["gold", "tin"] * 50})
    shops.to_csv(path := tmp_path / "shops.csv", index=False)
    rows = pd.DataFrame({"shop": np.arange(1500) % 100, "x": rng.normal(size=1500)})
    rows["y"] = 9 * rows.x + np.where(rows.shop % 2, 1, 6) * rng.normal(size=1500)
    related = [{"name": "shops", "path": str(path), "on": {"shop": "shop"}}]
    settings = {"goal.target": "y", "models.names": ["linear"], "data.related": related}
    context, run = make_run(rows, settings)
    saved = prediction_intervals(Replay.open(context, run.id), "linear")
    assert context.result(FIT, run=run.id, model="linear").width_columns == saved.columns
