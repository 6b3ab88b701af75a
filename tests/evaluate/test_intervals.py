import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.evaluate.prediction_intervals import Intervals

LAWS = {
    "even": lambda mean, rng: mean + rng.normal(size=len(mean)),
    "growing": lambda mean, rng: mean * rng.lognormal(-0.08, 0.4, len(mean)),
    "counts": lambda mean, rng: rng.poisson(mean).astype(float),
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
    for part in (predicted < 30, predicted > 75):
        assert covered[part].mean() == pytest.approx(0.9, abs=0.03)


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
