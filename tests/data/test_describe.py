"""Profiles, distributions, missing values and the rows of the browser."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from workbench.data import missing, plots
from workbench.data.browse import Query, row_order, same_as, shown_cell
from workbench.data.distribution import describe, describe_numbers
from workbench.data.profile import count_duplicates, looks_like_codes, profile_table

TEXT = "n,town,day\n3,Oslo,2024-01-31\n,Rome,2024-03-01\n1.5,Oslo,\n3,Oslo,2024-01-31\n"


def test_a_profile_has_each_columns_figures(read):
    profile = profile_table(read(TEXT))
    figures = [(c.missing, c.distinct, c.min, c.max, c.mean, c.top) for c in profile.columns]
    assert (profile.rows, profile.duplicate_rows) == (4, 1)
    assert figures == [
        (1, 2, 1.5, 3, 2.5, None),
        (0, 2, None, None, None, "Oslo"),
        (1, 2, "2024-01-31", "2024-03-01", "2024-02-10", None),
    ]


NUMBERS = st.sampled_from([0.0, 1.0, np.pi, np.nan, 1e308])


@given(st.lists(st.tuples(NUMBERS, NUMBERS, st.sampled_from(["a", "b", None])), min_size=1))
def test_duplicates_are_counted_as_pandas_counts_them(rows):
    frame = pd.DataFrame(rows)
    for part in (frame, frame[[2]]):
        assert count_duplicates(part) == part.duplicated().sum()


@pytest.mark.parametrize(
    ("name", "draw", "codes"),
    [
        ("region", lambda rng: rng.integers(1, 5, 2000), True),
        ("course", lambda rng: rng.choice(rng.integers(1, 9999, 40), 2000), True),
        ("job", lambda rng: rng.choice([*range(30), *[2, 9, 17, 25] * 30], 2000), True),
        ("x", lambda rng: rng.poisson(30, 2000), False),
        ("x", lambda rng: rng.geometric(0.6, 2000) - 1, False),
        ("num_rooms", lambda rng: rng.integers(1, 5, 2000), False),
    ],
)
def test_codes_are_told_from_counts(name, draw, codes):
    values = np.sort(draw(np.random.default_rng(0)))
    assert looks_like_codes(name, values, np.unique(values)) == codes


def test_the_figures_of_numbers_agree_with_scipy():
    x = np.random.default_rng(0).gamma(20, size=500)
    found, (q1, q3) = describe_numbers(x), np.quantile(x, [0.25, 0.75])
    expected = x.mean(), stats.tstd(x), stats.skew(x), stats.kurtosis(x)
    assert (found.mean, found.sd, found.skew, found.kurtosis) == pytest.approx(expected)
    assert dict(found.quantiles)[0.75] == pytest.approx(q3)
    assert found.high_outliers == (x > q3 + 1.5 * (q3 - q1)).sum() > 0
    assert found.normality.p_value == pytest.approx(stats.jarque_bera(x).pvalue)
    correlation = stats.probplot(x)[1][2]
    assert found.normality.gap == pytest.approx(np.sqrt(2 * (1 - correlation)), abs=0.005)


@pytest.mark.parametrize(
    ("law", "verdict"),
    [
        (stats.norm(), "near Gaussian"),
        (stats.t(40), "near Gaussian"),  # which a test of this many rows rejects
        (stats.uniform(), "not quite Gaussian: flat"),
        (stats.expon(), "far from Gaussian: long right tail"),
        (stats.laplace(), "not quite Gaussian: heavy tails"),
    ],
)
def test_the_verdict_on_shape_goes_by_distance_and_not_by_p_value(law, verdict):
    assert describe_numbers(law.rvs(100_000, random_state=0)).normality.verdict.startswith(verdict)


@given(st.lists(st.floats(-1e300, 1e300) | st.integers(-50, 50), min_size=1, max_size=60))
def test_a_histogram_draws_or_counts_every_value(numbers):
    chart = plots.histogram(pd.Series([*numbers, None], dtype=float, name="x"))
    left = len(numbers) - int(sum(chart.series[0].y))
    assert chart.x_label == (f"x ({left} far out, not drawn)" if left else "x")


def test_categories_have_shares_and_dates_have_counts_over_time(read):
    table = read(TEXT)
    levels = describe(table, "town").levels
    assert [(each.name, each.share) for each in levels] == [("Oslo", 0.75), ("Rome", 0.25)]
    days = describe(table, "day")
    assert days.dates == ("2024-01-31", "2024-03-01") and days.figure.y_label == "rows per day"
    assert days.figure.series[0].y == [2, *[0] * 29, 1]


def test_columns_that_go_missing_together_are_found_and_a_sample_is_declared(monkeypatch):
    draws = np.random.default_rng(0).random((2, 3000))
    absent = {"a": draws[0] < 0.3, "b": draws[0] < 0.2, "c": draws[1] < 0.1, "d": draws[1] < 0}
    frame = pd.DataFrame(absent).map(lambda empty: np.nan if empty else 1)
    found = missing.missingness(frame)
    a, b, c = found.columns
    assert (found.complete_rows, found.sampled) == (len(frame.dropna()), None)
    assert [(each.name, each.share) for each in b.partners] == [("a", pytest.approx(1))]
    expected = stats.pearsonr(1.0 * absent["a"], 1.0 * absent["b"])[0]
    assert a.partners[0].correlation == pytest.approx(expected)
    assert (c.rows, c.partners) == (absent["c"].sum(), [])
    monkeypatch.setattr(missing, "MOST_CELLS", 1)
    assert missing.missingness(frame).sampled == 1000


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        (Query(sort="n"), [2, 0, 3, 1]),
        (Query(sort="n", descending=True), [0, 3, 2, 1]),
        (Query(sort="town", descending=True), [1, 0, 2, 3]),
        (Query(where="town == 'Oslo'", sort="day"), [0, 3, 2]),
        (Query(search="ROM"), [1]),
        (Query(search="1.5"), [2]),
        (Query(search="2024-01"), [0, 3]),
    ],
)
def test_rows_are_filtered_and_sorted_with_missing_values_last(read, query, rows):
    assert row_order(read(TEXT).frame, query).tolist() == rows


def test_any_cell_can_be_made_a_condition_that_finds_it(read):
    frame = read(TEXT.replace("town", "odd `name`") + "-1e-7,O'Neil,2024-01-31 10:30\n").frame
    for name, values in frame.items():
        for value in values.array:
            same = values.isna() if pd.isna(value) else values == value
            found = row_order(frame, Query(where=same_as(name, value)))
            assert found.tolist() == np.flatnonzero(same).tolist()


def test_a_cell_is_shown_without_rounding_noise():
    assert [*map(shown_cell, [0.1 + 0.2, 2.0, np.nan, np.int64(7)])] == ["0.3", "2", "", "7"]


@pytest.mark.parametrize("extremes", [[-1.79e308], [1e308, -1e308], [1.79e308] * 3])
def test_the_largest_floats_which_some_programs_write_for_no_value_still_draw(extremes):
    (bars,) = plots.histogram(pd.Series([*extremes, 0.5])).series
    assert sum(bars.y) == len(extremes) + 1
