"""From rows to series, and what a model may know of them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

from sample_data.generate import sales
from workbench.base.errors import WorkbenchError
from workbench.base.metrics import METRICS
from workbench.base.recipe import parse_recipe
from workbench.tasks.forecast.backtest import Backtest, backtest_origins, middle_half
from workbench.tasks.forecast.catalog import FORECASTERS, PRETRAINED
from workbench.tasks.forecast.frequency import calendar_of
from workbench.tasks.forecast.inputs import Asked, Inputs
from workbench.tasks.forecast.intervals import backtest_bounds
from workbench.tasks.forecast.models import forecasts
from workbench.tasks.forecast.panel import panel_of

GOAL = {"target": "sold", "time": "day", "series": ["shop"], "horizon": 7}
RECIPE = parse_recipe({"format": 2, "data": {"path": "sales.csv"}, "goal": GOAL})
SALES = sales().astype({"shop": "category"}).reset_index(drop=True)


@pytest.mark.parametrize(
    ("frequency", "seasons"),
    [
        *[("15min", [96, 672, 34944]), ("h", [24, 168, 8736]), ("D", [7, 364]), ("B", [5, 260])],
        *[("W-SUN", [52]), ("2W-FRI", [26]), ("MS", [12]), ("ME", [12]), ("QE", [4]), ("YS", [])],
    ],
)
def test_a_calendar_is_worked_out_despite_gaps_and_goes_on(frequency, seasons):
    every = pd.date_range("1965-03-01", periods=70, freq=frequency)
    times = pd.Series(every[:60]).drop([7, 20, 21])
    calendar = calendar_of(times)
    first = calendar.periods(times)[0]
    assert calendar.regular and calendar.seasons == seasons
    assert list(calendar.times(first + np.arange(70))) == list(every)


@pytest.mark.parametrize(
    ("times", "following", "seasons"),
    [
        (np.arange(1990, 2020), 2020, []),
        (np.arange(0, 100, 5), 100, []),
        ((1990 + np.arange(36) / 12).round(3), 1993, [12]),
        ([100 * year + month for year in (2022, 2023) for month in range(1, 13)], 202401, [12]),
    ],
)
def test_times_may_be_numbers(times, following, seasons):
    calendar = calendar_of(times := pd.Series(times))
    periods = calendar.periods(times)
    assert set(np.diff(periods)) == {1} and calendar.seasons == seasons
    assert calendar.times(periods[-1:] + 1)[0] == pytest.approx(following, abs=0.002)


def test_a_season_of_numbered_periods_is_found_and_none_is_made_up():
    rng, rows = np.random.default_rng(0), pd.DataFrame({"day": range(120), "shop": 1})
    noise = rng.normal(size=120)
    assert panel_of(
        rows.assign(sold=noise + np.resize(5 * rng.normal(size=9), 120)), RECIPE
    ).seasons == (9,)
    assert panel_of(rows.assign(sold=noise.cumsum()), RECIPE).seasons == ()


def test_single_sales_are_added_up_by_day():
    some = SALES[SALES.shop == "shop E"].head(60)
    rows = some.loc[some.index.repeat(some.sold)].assign(sold=1.0)
    rows["day"] += pd.to_timedelta(np.random.default_rng(0).integers(86_400, size=len(rows)), "s")
    panel = panel_of(rows, RECIPE)
    assert panel.values[0].tolist() == some.sold.tolist() and "gathered by day" in panel.notes[0]


def test_gaps_repeats_and_series_that_begin_or_end_are_counted():
    rows = SALES[(SALES.shop != "shop A") | (SALES.day < "2024-09-01")]
    new = rows.tail(3).assign(shop="shop G", day=pd.date_range(end="2024-10-27", periods=3))
    panel = panel_of(pd.concat([rows, rows.tail(1), rows.head(1).assign(sold=0), new]), RECIPE)
    said = " ".join(panel.notes)
    for count in (
        "1 exact copy",
        "10 missing days",
        "in one day: averaged (1 time)",
        "1 short",
        "1 series ended",
    ):
        assert count in said
    assert panel.values[0, 0] == rows.sold[0] / 2 and panel.label(panel.origins[0]) == "2024-09-01"
    inputs = Inputs(panel)
    for model in ("baseline", "linear", "theta"):
        assert np.isfinite(forecasts(inputs, model, panel.origins[None], slice(None), False)).all()


@pytest.mark.parametrize(
    ("rows", "changes", "message"),
    [
        (SALES.head(20), {}, "has 4 days"),
        (SALES.assign(sold="many"), {}, "`sold` holds `many`"),
        (SALES.assign(day="spring"), {}, "labels such as `spring`"),
        (SALES, {"goal.horizon": 299}, "cannot be tested on 301 days"),
        (SALES, {"forecast.season": 400}, "A season of 400"),
    ],
)
def test_what_cannot_be_forecast_is_named(rows, changes, message):
    with pytest.raises(WorkbenchError, match=message):
        backtest_origins(panel_of(rows, recipe := RECIPE.edit(changes)), recipe)


@settings(max_examples=8)
@given(st.integers(20, 290), st.integers(0, 100))
def test_changing_any_later_value_changes_no_earlier_input(origin, seed):
    rows = SALES.assign(visitors=SALES.sold * 2.0)
    later, rng = rows.day >= rows.day[0] + pd.Timedelta(days=origin), np.random.default_rng(seed)
    others = {
        name: rows[name].mask(later, rng.integers(999, size=len(rows)))
        for name in ("sold", "visitors")
    }
    asked = Asked.ahead_of(np.full(6, origin), 7)
    before, after = (
        Inputs(panel_of(each, RECIPE)).matrix(asked) for each in (rows, rows.assign(**others))
    )
    pd.testing.assert_frame_equal(before, after)


@pytest.mark.parametrize("model", [name for name in FORECASTERS if name != PRETRAINED])
def test_no_model_reads_what_follows_its_origin(model, monkeypatch):
    monkeypatch.setattr("workbench.tasks.forecast.models.LEARNT_ROWS", 2000)
    panel, origins = panel_of(SALES, RECIPE), np.full((1, 6), 200)
    changed = replace(panel, values=np.where(np.arange(panel.periods) < 200, panel.values, 7.0))
    before, after = (
        forecasts(Inputs(p), model, origins, slice(0, 2), False) for p in (panel, changed)
    )
    np.testing.assert_array_equal(before, after)
    assert np.abs(before[0] / panel.values[:2, 200:207] - 1).mean() < 0.2


def test_scores_are_scikit_learns_and_mase_divides_by_the_naive_error_so_far():
    panel = panel_of(SALES[SALES.day > "2024-07-01"], RECIPE)
    test = Backtest(Inputs(panel), backtest_origins(panel, RECIPE), METRICS["mase"])
    assert test.origins[-1] == panel.periods - 14  # before the holdout
    predicted = forecasts(test.inputs, "seasonal_mean", test.for_every_series, slice(None), False)
    for name, theirs in (("mae", mean_absolute_error), ("rmse", root_mean_squared_error)):
        found = replace(test, metric=METRICS[name]).score(predicted)
        assert found == pytest.approx(theirs(test.actual.ravel(), predicted.ravel()))
    past = panel.values[:, : test.origins[0]]
    naive = np.abs(past[:, 7:] - past[:, :-7]).mean(axis=1, keepdims=True)
    assert test.score(predicted, (1, 2))[0] == pytest.approx(
        (np.abs(predicted - test.actual)[0] / naive).mean()
    )
    assert 0.85 < test.inside(backtest_bounds(test, predicted)) < 0.95


def test_a_blend_is_the_interquartile_mean():
    from scipy.stats import trim_mean

    members = np.random.default_rng(0).normal(size=(8, 5))
    np.testing.assert_allclose(middle_half(members, np.full(8, 1 / 8)), trim_mean(members, 0.25))
