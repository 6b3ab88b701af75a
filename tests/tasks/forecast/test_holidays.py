"""Holidays and events, on generated series whose true effects are known."""

import datetime as dt
import tomllib

import holidays
import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter

from workbench.base.errors import WorkbenchError
from workbench.base.event_dates import event_days
from workbench.base.recipe import Forecast, parse_recipe
from workbench.tasks.forecast.holiday_effects import holiday_effects
from workbench.tasks.forecast.holidays import Holidays, place_of

DAYS = pd.date_range("2019-01-01", "2024-12-31")
BAVARIAN = DAYS.isin(pd.to_datetime(list(holidays.Germany(subdiv="BY", years=range(2019, 2025)))))
EASTERS = pd.to_datetime([easter(year) for year in range(2010, 2026)])


def noisy(means, series=3):
    return np.asarray(means) * np.random.default_rng(0).normal(1, 0.02, (series, len(means)))


def effects(times, means, horizon, season, **asked):
    """The last `horizon` of the `means` are to come, and one more time ends them."""
    found = Holidays.of(Forecast(**asked), times)
    return holiday_effects(found, noisy(means)[:, : len(times) - 1 - horizon], horizon, season)


def test_a_closed_day_and_the_rush_before_it_are_learnt_and_taken_out_of_the_history():
    eve = np.roll(BAVARIAN, -1) & ~BAVARIAN & ~np.roll(BAVARIAN, 1)
    usual, true = 100 + 10.0 * DAYS.day_of_week.to_numpy(), 0.4 * eve - BAVARIAN
    found = effects(DAYS, usual * (1 + true), 90, 7, holidays="de-by")
    np.testing.assert_allclose(found.shares[0, -90:], true[-91:-1], atol=0.05)
    np.testing.assert_allclose(found.ordinary[0, -200:], usual[-291:-91], rtol=0.12)


def test_a_holiday_moves_each_hour_by_its_own_share():
    hours = pd.date_range("2023-01-01", "2024-07-06", freq="h")
    is_off = hours.normalize().isin(pd.to_datetime(list(holidays.US(years=(2023, 2024)))))
    true = is_off * np.where(hours.hour == 8, -0.7, np.where(hours.hour == 14, 0.5, 0))
    found = effects(hours, 50 * (1 + true), 72, 24, holidays="US")
    np.testing.assert_allclose(found.shares[0, -72:], true[-73:-1], atol=0.06)


@pytest.mark.parametrize("name_of", ["MS", "ME"])
def test_easter_moves_between_months(name_of):
    months = pd.date_range("2010-01-01", "2024-05-31", freq=name_of)
    has_easter = months.to_period("M").isin((EASTERS - pd.Timedelta(days=1)).to_period("M"))
    found = effects(months, 100 * (1 + 0.2 * has_easter), 2, 12, holidays="GB")
    march, april = found.shares[0, -2:]  # of 2024, when it was early
    assert march > 0.07 and april < -0.07


def test_an_event_of_ones_own_lifts_its_weeks():
    weeks = pd.date_range("2023-01-02", periods=90, freq="7D")
    sales = weeks[[10, 27, 41, 66, 86]]
    dates = [f"{day.date()}..{(day + pd.Timedelta(days=6)).date()}" for day in sales]
    found = effects(weeks, 100 + 80 * weeks.isin(sales), 4, 1, events={"sale": dates})
    np.testing.assert_allclose(found.shares[0, -4:], [0, 0.8, 0, 0], atol=0.15)


@pytest.mark.parametrize(("step", "season", "horizon"), [(1, 7, 30), (7, 52, 8), (7, 1, 8)])
def test_an_effect_rests_on_nothing_within_a_horizon_before_it(step, season, horizon):
    times = DAYS[::step]
    found = Holidays.of(Forecast(holidays="DE"), times)
    values = noisy(100 - 50.0 * BAVARIAN[::step])[:, : len(times) - 1 - horizon]
    origin = times.searchsorted(pd.Timestamp("2023-12-10"))
    changed = np.where(np.arange(values.shape[1]) < origin, values, 3 * values[::-1])
    first, second = (holiday_effects(found, v, horizon, season) for v in (values, changed))
    np.testing.assert_array_equal(*(e.shares[:, : origin + horizon] for e in (first, second)))
    np.testing.assert_array_equal(*(e.ordinary[:, :origin] for e in (first, second)))


def test_a_series_that_ignores_holidays_is_left_nearly_alone():
    found = effects(DAYS, np.full(len(DAYS), 100.0), 90, 7, holidays="US")
    assert np.abs(found.shares[:, -365:]).max() < 0.05


def test_an_event_with_no_past_is_said_to_change_nothing():
    found = Holidays.of(Forecast(holidays="US", events={"fair": "2024-12-28"}), DAYS)
    ahead, new = found.notes(len(DAYS) - 11)
    assert "`Christmas Day`" in ahead and "`fair`" in new and "no effect" in new


@pytest.mark.parametrize(
    ("code", "nearest"),
    [("UK", "GB"), ("USA", "US"), ("Germany", "DE"), ("GER", "DE"), ("DE-Bayern", "DE-BY")],
)
def test_a_bad_code_gets_the_nearest(code, nearest):
    with pytest.raises(WorkbenchError, match=f"`{code}`. Nearest: `{nearest}`"):
        place_of(code)


@pytest.mark.parametrize(
    ("written", "first", "days"),
    [
        ("2023-07-01..2023-07-14", "2023-07-01", 14),
        ("12-24", "2024-12-24", 1),
        ("12-30 .. 01-02", "2024-12-30", 4),
        ("easter-47", "2024-02-13", 1),
        ("Easter-2..easter+1", "2024-03-29", 4),
    ],
)
def test_the_dates_of_an_event(written, first, days):
    found = list(event_days(written, [2024]))
    assert (found[0], len(found)) == (dt.date.fromisoformat(first), days)


def test_a_recipe_keeps_events_and_refuses_a_date_that_is_none():
    text = 'format = 2\ndata.path = "t.csv"\nforecast.events.fair = [2024-05-01, "06-01"]'
    recipe = parse_recipe(tomllib.loads(text))
    assert recipe.forecast.events == {"fair": ("2024-05-01", "06-01")}
    assert parse_recipe(tomllib.loads(recipe.toml())) == recipe
    for wrong in ("1/5/2024", "2024-05-03..2024-05-01", "2024-05-01..06-01", "02-30", ""):
        with pytest.raises(WorkbenchError, match="Write 2024-11-29"):
            recipe.edit({"forecast.events": {"fair": [wrong]}})


def test_a_forecast_has_its_holidays_and_events(cli):
    days = DAYS[-1100:]
    sold = noisy(100 * ~BAVARIAN[-1100:] + 60 * ((days.month == 12) & (days.day == 12)), 1)[0]
    pd.DataFrame({"day": days, "sold": sold.round(1)})[:-28].to_csv("t.csv", index=False)
    goal = ["--target", "sold", "--time", "day", "--horizon", 28, "--models", "seasonal_mean"]
    asked = ["--holidays", "DE-BY", "--event", "fair=12-12"]
    assert "`Christmas Day`" in cli("run", "t.csv", *goal, *asked, "--out", "p").output
    cli("forecast", "p", "--out", "f.csv")
    np.testing.assert_allclose(pd.read_csv("f.csv").prediction, sold[-28:], atol=10)
    assert "`DE-BY`" in cli("run", "t.csv", *goal, "--holidays", "DE-Bayern", "--out", "q").stderr
