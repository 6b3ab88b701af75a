"""The forecasting models and their intervals, on generated series whose truth is known."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import workbench
from workbench.base.metrics import METRICS
from workbench.base.recipe import Forecast, parse_recipe
from workbench.tasks.forecast.backtest import Backtest, _origins, backtest_origins, blend
from workbench.tasks.forecast.catalog import DECOMPOSED
from workbench.tasks.forecast.holidays import Holidays
from workbench.tasks.forecast.inputs import Inputs
from workbench.tasks.forecast.intervals import BOUNDS, Spread, backtest_bounds
from workbench.tasks.forecast.models import forecasts
from workbench.tasks.forecast.panel import panel_of

WEEK = np.array([1, 1.1, 1.2, 1.3, 1.4, 3, 0.2])
GOAL = {"target": "y", "time": "date", "series": ["series"], "horizon": 7}
RECIPE = parse_recipe({"format": 2, "data": {"path": "rows.csv"}, "goal": GOAL})


@pytest.fixture(autouse=True)
def few_examples(monkeypatch):
    monkeypatch.setattr("workbench.tasks.forecast.boosted.LEARNT_ROWS", 3000)


def rows_of(values, frequency="D"):
    dates = pd.date_range("2024-01-01", periods=values.shape[1], freq=frequency, name="date")
    wide = pd.DataFrame(values.T, dates).rename_axis(columns="series")
    return wide.stack().dropna().rename("y").reset_index()


def daily(values, **changes):
    """A panel with a weekly season, of any values at all."""
    panel = panel_of(rows_of(1 + np.random.default_rng(0).random(values.shape)), RECIPE)
    return replace(panel, values=values.astype(float), **({"seasons": (7,)} | changes))


def ahead(panel, model="smoothing", mean=True):
    origins = np.full((1, len(panel.values)), panel.periods)
    return forecasts(Inputs(panel), model, origins, slice(None), mean)[0]


def ran(rows, folder, **settings):
    rows.to_csv(folder / "rows.csv", index=False)
    goal = {f"goal.{key}": GOAL[key] for key in ("time", "series", "horizon")}
    return workbench.run(folder / "rows.csv", folder / "p", target="y", settings=goal | settings)


@pytest.mark.parametrize("model", DECOMPOSED)
def test_a_season_a_promotion_and_a_price_are_found(model):
    rng = np.random.default_rng(0)
    offer, price = rng.integers(2, size=(8, 147)) * 1.0, rng.uniform(1, 2, (8, 147))
    truth = rng.uniform(50, 500, (8, 1)) * np.tile(WEEK, 21) * (1 + offer) * np.exp(-price)
    seen = (truth * rng.normal(1, 0.05, truth.shape))[:, :140]
    found = ahead(daily(seen, ahead={"offer": offer, "price": price}), model)
    np.testing.assert_allclose(found, truth[:, 140:], rtol=0.06)


def test_a_trend_goes_on_and_noise_is_no_season():
    noise = np.random.default_rng(0).normal(0, 3, (5, 100))
    line = np.arange(107) * 2.0 - 120  # it crosses zero
    np.testing.assert_allclose(ahead(daily(line[:100] + noise)), np.tile(line[100:], (5, 1)), 0.06)
    np.testing.assert_allclose(ahead(daily(100 + noise)), 100, atol=1.5)


@pytest.mark.parametrize("model", DECOMPOSED)
def test_a_new_series_takes_the_season_of_the_others(model):
    values = np.array([[100], [200], [300]]) * np.tile(WEEK, 20)
    values *= np.random.default_rng(0).normal(1, 0.01, values.shape)
    values[2, :-3] = np.nan
    np.testing.assert_allclose(ahead(daily(values), model)[2], 300 * WEEK, rtol=0.05)


@pytest.mark.parametrize("mean", [True, False])
def test_a_blend_leaves_a_new_series_to_the_models_that_know_its_season(mean):
    values = np.ones((2, 70))
    values[1, :-3] = np.nan
    members, weights = (
        np.array([1.0, 3.0]).repeat(14).reshape(2, 2, 7),
        {"smoothing": 0.5, "linear": 0.5},
    )
    found = blend(Inputs(daily(values)), np.full(2, 70), members, weights, mean)
    assert found[:, 0].tolist() == [2, 1]


def test_series_fitted_in_chunks_keep_their_places(monkeypatch):
    monkeypatch.setattr("workbench.tasks.forecast.decomposition.CHUNK_CELLS", 500)
    truth = np.arange(10, 40)[:, None] * np.tile(WEEK, 9)
    for model in DECOMPOSED:
        np.testing.assert_allclose(ahead(daily(truth[:, :56]), model), truth[:, 56:], rtol=0.02)


@pytest.mark.parametrize("model", DECOMPOSED)
@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_a_forecast_is_the_same_in_any_unit(model, unit):
    values = np.random.default_rng(0).gamma(20, size=(4, 70)) * np.tile(WEEK, 10)
    plain = ahead(daily(values), model)
    np.testing.assert_allclose(ahead(daily(values * unit), model) / unit, plain, rtol=0.02)


@pytest.mark.parametrize("seed", range(12))
def test_any_mix_of_odd_series_gives_finite_ordered_quantiles_near_their_values(seed):
    rng = np.random.default_rng(seed)
    periods = int(rng.choice([24, 40, 90]))
    noise, time = rng.gamma(3, 10, periods), np.arange(periods)
    odd = np.array(
        [
            *(0 * noise, 0 * noise + 5, -noise, noise - 30, noise * (time > periods * 0.7)),
            *(
                noise * (time < periods / 2),
                noise * (rng.random(periods) < 0.1),
                noise * (time % 7 > 1),
            ),
            *(np.where(time < periods - 2, np.nan, noise), np.where(time % 3, noise, np.nan)),
        ]
    )
    values = np.vstack([noise, odd[rng.random(len(odd)) < 0.5]])
    column = rng.choice([np.nan, 1, rng.random()], (len(values), periods + 7))
    column = [column, column * np.nan, rng.normal(size=column.shape)][seed % 3]
    inputs = Inputs(daily(values, ahead={"x": column}))
    test = Backtest(inputs, _origins(inputs.panel, periods, 2), METRICS["rmsse"], bool(seed % 4))
    model = DECOMPOSED[seed % 2]
    tried = forecasts(inputs, model, test.for_every_series, slice(None), test.mean)
    found, origins = ahead(inputs.panel, model, test.mean), np.full(len(values), periods)
    with warnings.catch_warnings(action="error"):
        made = Spread.of(test, tried).quantiles(inputs, found, origins, [0.001, 0.3, 0.5, 0.95])
    assert (np.diff(made, axis=0) >= 0).all() and np.abs(made[1:]).max() < 10 * noise.max()
    assert (made[:, np.nanmin(values, axis=1) >= 0] >= 0).all()


def spread_around(truth, values, levels, **changes):
    """The quantiles of the last week, learnt from backtests that forecast the true means."""
    inputs = Inputs(daily(values[:, :-7], **changes))
    test = Backtest(inputs, backtest_origins(inputs.panel, RECIPE), METRICS["rmsse"])
    tried = np.array([truth[:, at : at + 7] for at in test.origins])
    origins = np.full(len(values), inputs.panel.periods)
    cover = test.inside(backtest_bounds(test, tried))
    return Spread.of(test, tried).quantiles(inputs, truth[:, -7:], origins, levels), cover


@pytest.mark.parametrize(
    "noise",
    [
        stats.norm(1, 0.1),
        stats.gamma(2, scale=0.5),
        stats.gumbel_l(1 + 0.05 * np.euler_gamma, 0.05),
    ],
)
def test_quantiles_follow_the_level_and_the_season_and_lean_as_the_errors_do(noise):
    truth, levels = np.geomspace(10, 1e4, 400)[:, None] * np.tile(WEEK, 20), [0.05, 0.5, 0.95]
    found, cover = spread_around(truth, truth * noise.rvs(truth.shape, random_state=0), levels)
    below = noise.cdf(found / truth[:, -7:]).mean(axis=1)  # by level and weekday
    np.testing.assert_allclose(below, np.tile(levels, (7, 1)).T, atol=0.06)
    assert 0.87 < cover < 0.93


def test_an_interval_is_wider_where_a_known_input_makes_errors_larger():
    rng, truth = np.random.default_rng(0), np.full((100, 140), 100.0)
    offer = rng.integers(2, size=truth.shape) * 1.0
    values = truth + rng.normal(size=truth.shape) * (2 + 6 * offer)
    (lower, upper), _ = spread_around(truth, values, BOUNDS, ahead={"offer": offer})
    widths, is_on = upper - lower, offer[:, -7:] == 1
    assert widths[is_on].mean() > 3 * widths[~is_on].mean()


def test_an_interval_is_wider_on_an_event_whose_days_are_less_sure():
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=141)
    is_on = np.arange(140) % 9 == 1
    fair = Holidays.of(Forecast(events={"fair": list(days[:-1][is_on].astype(str))}), days)
    truth = np.tile(100.0 - 40 * is_on, (100, 1))
    values = truth + rng.normal(size=truth.shape) * (2 + 6 * is_on)

    def widening(**changes):
        """Of the event's day, over that of the day a week after the one before."""
        (lower, upper), _ = spread_around(truth, values, BOUNDS, **changes)
        widths = (upper - lower).mean(axis=0)
        return widths[136 - 133] / widths[134 - 133]

    assert widening(holidays=fair) > max(2, 1.3 * widening())


def test_quantiles_of_rare_counts_are_counts_near_those_of_their_distribution():
    rates = np.tile(np.geomspace(0.1, 5, 300)[:, None], 140)
    found, _ = spread_around(rates, np.random.default_rng(0).poisson(rates), [0.05, 0.5, 0.95])
    exact = stats.poisson(rates[:, -7:]).ppf(np.array([0.05, 0.5, 0.95])[:, None, None])
    assert not (found % 1).any() and np.abs(found - exact).mean() < 0.3


def test_rmsse_divides_by_the_naive_error_so_far():
    panel = daily(np.random.default_rng(0).gamma(5, size=(3, 70)))
    test = Backtest(Inputs(panel), np.array([60]), METRICS["rmsse"])
    naive = ((panel.values[:, 7:60] - panel.values[:, :53]) ** 2).mean(axis=1)
    squares = ((panel.values[:, 60:67] - 5) ** 2).mean(axis=1)
    assert test.score(np.full((1, 3, 7), 5.0)) == pytest.approx(np.sqrt((squares / naive).mean()))


def test_intermittent_demand_adds_up_unless_the_median_is_asked_for(tmp_path):
    rng = np.random.default_rng(0)
    rows = rows_of(rng.poisson(8, (60, 48)) * (rng.random((60, 48)) < 0.15), "MS")
    demand = 60 * 7 * 8 * 0.15
    assert ran(rows, tmp_path).forecast().prediction.sum() == pytest.approx(demand, rel=0.15)
    (tmp_path / "median").mkdir()
    median = ran(rows, tmp_path / "median", **{"forecast.point": "median"}).forecast()
    assert median.prediction.sum() < 0.1 * demand and median.upper.mean() > 3


def test_a_launch_after_years_of_zeros_has_a_forecast_and_an_interval_near_its_sales(tmp_path):
    sold = np.r_[np.zeros(48), 44, 38, 47, 48, 51, 55, 54, 61, 62, 74, 70, 72]
    found = ran(rows_of(sold[None], "MS"), tmp_path, **{"goal.horizon": 3}).forecast()
    assert found.prediction.between(55, 95).all() and found.upper.between(75, 200).all()


def test_two_years_of_weeks_have_many_backtests_and_a_holdout(tmp_path):
    rows = rows_of(np.random.default_rng(0).normal(200, 8, (1, 104)), "W-MON")
    test = Backtest.of(Inputs(panel_of(rows, recipe := RECIPE.edit({"goal.horizon": 3}))), recipe)
    assert len(test.origins) == 20 and test.origins[-1] == 104 - 2 * 3
    found = ran(rows, tmp_path, **{"goal.horizon": 3}).forecast()
    assert found.lower.between(180, 192).all() and found.upper.between(208, 220).all()


def test_a_yearly_season_is_found_under_much_daily_noise_and_none_is_made_up():
    truth = 100 + 45 * np.cos((np.arange(1550) - 1410) * 2 * np.pi / 364)
    truth[np.arange(1550) % 364 < 94] = 55
    noise = np.random.default_rng(0).gamma(0.8, 1 / 0.8, (1, 1460))
    for level in (truth, np.full(1550, 100)):
        found = ahead(daily(level[:1460] * noise, seasons=(7, 364), horizon=90))
        assert found.mean() == pytest.approx(level[1460:].mean(), rel=0.3)
