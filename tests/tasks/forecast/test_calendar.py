"""Which periods generated rows have, what the rows are, and what is proposed for them."""

import numpy as np
import pandas as pd
import pytest

from workbench.base.errors import WorkbenchError
from workbench.base.recipe import Goal, parse_recipe
from workbench.saved.translation import CALENDARS
from workbench.tasks.forecast.calendar import Calendar
from workbench.tasks.forecast.frequency import calendar_of
from workbench.tasks.forecast.panel import build_panel, panel_of
from workbench.tasks.forecast.race import check_forecast, race_series
from workbench.tasks.forecast.suggest import forecast_changes

GOAL = {"target": "sold", "time": "at", "horizon": 3}
RECIPE = parse_recipe({"format": 2, "data": {"path": "rows.csv"}, "goal": GOAL})
BY_SHOP = RECIPE.edit({"goal.series": ["shop"]})
DAYS = pd.date_range("2024-01-01", periods=140)
SLOTS = pd.date_range("2024-03-04", periods=48 * 42, freq="30min")
MONTHS = pd.date_range("2015-01-01", periods=96, freq="MS")
OPEN = SLOTS[(SLOTS.hour >= 9) & (SLOTS.hour < 17) & (SLOTS.day_of_week < 6)]
PAYDAYS = pd.date_range("2020-01-01", periods=80, freq="SME")


def fiscal(weeks, years):
    """Retailers' years, which end on the Saturday nearest to the end of January."""
    year = pd.offsets.FY5253(weekday=5, startingMonth=1, variation="nearest")
    starts = pd.date_range("2010-01-01", periods=years, freq=year) + pd.Timedelta(days=1)
    offsets = pd.to_timedelta(7 * np.cumsum([0, *weeks[:-1]]), "D")
    return pd.DatetimeIndex([start + offset for start in starts for offset in offsets])


def lines(days=DAYS, each=20, seed=0):
    """Order lines between 9 and 21 o'clock, at a few prices."""
    rng = np.random.default_rng(seed)
    at = days.repeat(rng.poisson(each, len(days)))
    at += pd.to_timedelta(rng.integers(9 * 3600, 21 * 3600, len(at)), "s")
    rows = pd.DataFrame({"at": at, "sold": rng.choice([4.5, 9.0, 20.0, 55.0], len(at))})
    return rows.sort_values("at", ignore_index=True)


def steady(times, **columns):
    sold = np.random.default_rng(0).normal(100, 5, len(times)).round(1)
    return pd.DataFrame({"at": times, "sold": sold, **columns})


@pytest.mark.parametrize(
    ("every", "seasons"),
    [
        (DAYS[DAYS.day_of_week != 6], [6, 312]),
        (DAYS[~DAYS.day_of_week.isin([4, 5])], [5, 260]),
        (DAYS[DAYS.day_of_week.isin([0, 2, 4])] + pd.Timedelta(hours=18), [3, 156]),
        (OPEN, [16, 96, 4992]),
        (OPEN[(OPEN.day_of_week < 5) | (OPEN.hour < 13)], [88, 4576]),
        (PAYDAYS, [2, 24]),
        (pd.date_range("2020-01-01", periods=80, freq="SMS"), [2, 24]),
        (MONTHS[MONTHS.month.isin(range(4, 11))], [7]),
        (pd.date_range("2020-01-01", periods=60, freq="BME"), [12]),
        (pd.date_range("2020-01-01", periods=60, freq="WOM-3FRI"), [12]),
        (fiscal([4, 4, 5] * 4, 7)[36:], [12]),
        (fiscal([4, 5, 4] * 4, 9), [12]),
        (fiscal([4] * 13, 9), [13]),
    ],
)
def test_the_next_periods_continue_those_that_there_are(every, seasons):
    known = len(every) - min(len(every) // 4, 20)
    times = pd.Series(every[:known]).drop([5, 17])
    calendar = calendar_of(times)
    assert list(calendar.times(calendar.periods(times)[0] + np.arange(len(every)))) == list(every)
    assert calendar.regular and calendar.seasons == seasons


def test_weeks_may_be_written_as_fractions_of_years():
    years = pd.Series(1991.1 + np.arange(900) * 7 / 365.25)
    calendar = calendar_of(years)
    assert set(np.diff(calendar.periods(years))) == {1} and calendar.seasons == [52]


def test_a_payday_that_moves_to_a_friday_is_the_same_period():
    paid = pd.Series(PAYDAYS.map(pd.offsets.BDay().rollback))
    assert set(np.diff(calendar_of(paid).periods(paid))) == {1}


def test_each_series_keeps_its_own_weekday():
    weeks = {
        day: pd.date_range("2023-01-02", periods=40, freq=f"W-{day}") for day in ("THU", "SUN")
    }
    panel = panel_of(pd.concat(steady(at[:-1], shop=day) for day, at in weeks.items()), BY_SHOP)
    assert panel.values.shape == (2, 39) and not panel.gaps
    following = panel.coming(np.array([0, 0]), np.array([0, 1]))
    assert list(following) == [weeks["SUN"][-1], weeks["THU"][-1]]


def test_a_series_is_not_forecast_when_it_is_closed_has_ended_or_has_longer_periods():
    times = {"a": DAYS, "b": DAYS[DAYS.day_of_week != 0], "c": DAYS[:60], "d": DAYS[9::10]}
    panel = panel_of(pd.concat(steady(at, shop=shop) for shop, at in times.items()), BY_SHOP)
    assert panel.due.tolist() == [[True] * 3, [False, True, True], [False] * 3, [False] * 3]


def test_lines_are_summed_with_none_dropped_and_an_empty_day_is_zero():
    rows = lines(DAYS.delete([30, 31]))
    rows["at"] = rows["at"].dt.normalize()
    panel = panel_of(rows, RECIPE)
    expected = rows.groupby("at").sold.sum().reindex(DAYS, fill_value=0)
    assert rows.duplicated().any() and panel.values[0].tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("values", "zeros"),
    [
        (lambda rng, n: 24 * rng.choice([1, 1, 1, 2], n), True),
        (lambda rng, n: rng.lognormal(3, 1, n).round(2), True),
        (lambda rng, n: rng.normal(100, 10, n).round(), False),
        (lambda rng, n: rng.poisson(1, n), False),
    ],
)
def test_a_day_with_no_row_is_zero_if_zeros_are_what_is_left_out(values, zeros):
    rng = np.random.default_rng(1)
    days = DAYS[rng.random(len(DAYS)) < 0.4]
    panel = panel_of(pd.DataFrame({"at": days, "sold": values(rng, len(days))}), RECIPE)
    assert panel.calendar.noun == "day" and np.isnan(panel.values).any() != zeros


def test_readings_at_odd_times_are_averaged():
    rows = lines(each=5)
    rows["sold"] = 80 + np.random.default_rng(0).normal(0, 0.1, len(rows)).cumsum()
    panel = panel_of(rows, RECIPE)
    assert 70 < np.nanmin(panel.values) < np.nanmax(panel.values) < 90 and not panel.adds_up


@pytest.mark.parametrize(
    ("rows", "frequency", "end", "last"),
    [
        (lines(), None, "2024-05-15 15:00", "2024-05-14"),
        (lines(), None, "2024-05-16", "2024-05-15"),
        (lines(), "week", "2024-05-16", "2024-05-06"),
        (steady(pd.date_range("2023-01-01", "2024-06-01")), "month", "2024-05-31", "2024-04-01"),
        (steady(pd.date_range("2023-01-01", "2024-06-01")), "month", "2024-06-01", "2024-05-01"),
        (steady(pd.bdate_range("2023-01-02", "2024-06-01")), "month", "2024-04-01", "2024-03-01"),
    ],
)
def test_only_an_unfinished_period_is_left_out(rows, frequency, end, last):
    panel = panel_of(rows[rows["at"] < end], RECIPE.edit({"forecast.frequency": frequency}))
    assert panel.label(panel.periods - 1) == last


def test_a_first_period_that_begins_late_is_left_out_and_said():
    rows = steady(pd.date_range("2023-01-20", "2024-05-31"))
    panel = panel_of(rows, RECIPE.edit({"forecast.frequency": "month"}))
    assert panel.label(0) == "2023-02-01" and "first month, 2023-01-01" in panel.notes[0]


def test_a_column_known_ahead_does_not_give_away_the_days_without_a_sale():
    days = DAYS[np.random.default_rng(0).random(len(DAYS)) < 0.4]
    rows = pd.DataFrame({"at": days, "sold": 1, "price": 9.0 + days.month})
    panel = panel_of(rows, RECIPE.edit({"goal.available": ["price"]}))
    assert not np.isnan(panel.ahead["price"][:, : panel.periods]).any()


@pytest.mark.parametrize(
    ("times", "frequency", "message"),
    [
        (DAYS[:70].append(DAYS[79::10]), None, "no rows for periods such as 2024-05-20"),
        (MONTHS, "day", "`at` comes every month, and has no days"),
        (np.random.default_rng(0).random(40).cumsum(), None, "`at` does not go in even steps"),
    ],
)
def test_what_has_no_next_period_is_refused(times, frequency, message):
    with pytest.raises(WorkbenchError, match=message):
        panel_of(steady(times), RECIPE.edit({"forecast.frequency": frequency}))


@pytest.mark.parametrize("year", ["0202", "2202", "2025", "2023"])
def test_a_mistyped_year_is_named_with_its_line(make_context, year):
    rows = steady(DAYS.astype("str"))
    rows.loc[100, "at"] = year + rows["at"][100][4:]
    context = make_context(rows, {f"goal.{key}": value for key, value in GOAL.items()})
    with pytest.raises(WorkbenchError, match=f"{int(year)}-04-10.* line 102"):
        build_panel(context.table, context.recipe)


@pytest.mark.parametrize(
    ("times", "row"), [(MONTHS, 87), (pd.date_range("2023-01-01", "2023-12-31").repeat(3), 40)]
)
def test_next_year_is_refused_though_it_is_soon_after_the_end(make_context, times, row):
    rows = steady(times)
    rows.loc[row, "at"] += pd.DateOffset(years=1)
    context = make_context(rows, {f"goal.{key}": value for key, value in GOAL.items()})
    with pytest.raises(WorkbenchError, match=f"line {row + 2}"):
        build_panel(context.table, context.recipe)


def test_periods_fall_in_longer_ones_and_not_in_shorter():
    calendar = calendar_of(times := pd.Series(PAYDAYS))
    quarters = calendar.within(calendar.periods(times), "quarter")
    assert list(quarters) == list(PAYDAYS.to_period("Q").start_time)
    with pytest.raises(WorkbenchError, match="do not add up to a week"):
        calendar.within(np.arange(3), "week")


def test_calendars_of_version_0_2_keep_their_periods():
    weekdays, months = (Calendar(**{"step": 1} | CALENDARS[n]) for n in ("weekday", "yyyymm"))
    evenings = pd.Series(pd.to_datetime(["1970-01-02 19:00", "1970-01-05 19:00"]))
    assert weekdays.periods(evenings).tolist() == [4, 5] and weekdays.noun == "weekday"
    assert months.periods(pd.Series([202412])) == 2024 * 12 + 11
    assert months.times(np.array([2025 * 12])) == 202501 and months.seasons == [12]


@pytest.mark.parametrize(("column", "series"), [("Category", ["Category"]), ("Payment", [])])
def test_order_lines_are_proposed_in_total_or_by_one_short_category(make_context, column, series):
    rows, rng = lines(pd.date_range("2021-01-01", "2023-12-31"), each=2), np.random.default_rng(0)
    rows["at"] = rows["at"].dt.normalize()
    for name, levels in ((column, 3), ("Customer", 200), ("Article", 90)):
        rows[name] = [f"level {each}" for each in rng.integers(levels, size=len(rows))]
    changes = forecast_changes(make_context(rows).table, Goal(target="sold"))
    assert (changes["goal.series"], changes["forecast.frequency"]) == (series, "month")


def test_the_hours_that_the_clocks_skip_or_repeat_are_no_faults(make_context):
    hours = pd.date_range("2023-10-20", "2024-03-31 01:00", freq="h", tz="Europe/Berlin")
    context = make_context(steady(hours), {f"goal.{key}": value for key, value in GOAL.items()})
    panel = build_panel(context.table, context.recipe)
    assert (panel.gaps, panel.repeated, panel.repeats) == (0, 0, "mean")
    assert panel.label(panel.periods - 1).startswith("2024-03-31 01:00")


@pytest.mark.parametrize(
    ("name", "scale", "is_averaged"),
    [
        *((name, 1, True) for name in ("price", "UnitPrice", "Sales Price (EUR)", "tax_rate")),
        *((name, 1, True) for name in ("Margin %", "avg_sales", "unit cost")),
        *((name, 1, False) for name in ("total_price", "l_extendedprice", "full price sales")),
        *((name, 1, False) for name in ("Discount", "corporate", "units")),
        ("Discount", 0.01, True),
    ],
)
def test_a_price_or_a_rate_is_averaged_unless_a_sum_is_asked_for(name, scale, is_averaged):
    rows = lines(DAYS[:30].delete(20))
    rows[name] = rows.pop("sold") * scale
    days, recipe = rows.resample("D", on="at")[name], RECIPE.edit({"goal.target": name})
    panel = panel_of(rows, recipe)
    np.testing.assert_allclose(panel.values[0], days.mean() if is_averaged else days.sum())
    assert panel.adds_up != is_averaged
    assert panel_of(days.mean().reset_index(), recipe).adds_up != is_averaged
    summed = panel_of(rows, recipe.edit({"forecast.repeats": "sum"}))
    np.testing.assert_allclose(summed.values[0], days.sum())


def test_a_price_is_not_zero_while_its_shop_is_closed():
    rows = pd.concat([steady(DAYS, shop="a"), steady(DAYS[DAYS.day_of_week != 0], shop="b")])
    rows["price"] = np.random.default_rng(0).uniform(1, 9, len(rows))
    assert np.nanmin(panel_of(rows, BY_SHOP.edit({"goal.target": "price"})).values) > 1


@pytest.mark.parametrize(
    ("every", "frequency", "rule"),
    [("D", "month", "MS"), ("D", "week", "W"), ("B", "month", "MS"), ("h", "day", "D")],
)
def test_missing_readings_do_not_leave_a_sum_short(every, frequency, rule):
    at = pd.date_range("2024-01-01", "2024-09-29 23:00", freq=every)
    at = at[at < "2024-09"] if frequency == "month" else at
    whole = pd.Series(100.0 + 50 * at.day_of_week + at.hour, at)
    rows = whole.rename_axis("at").reset_index(name="sold")
    holed = rows.assign(sold=rows.sold.mask(rows.index == 20)).drop([40, 41, 100, len(at) - 1])
    shut = rows[at.day_of_week != 2]
    shops = pd.concat([holed.assign(shop="a"), shut.assign(shop="b"), rows.assign(shop="c")])
    recipe = BY_SHOP.edit({"forecast.frequency": frequency})
    panel, expected = panel_of(shops, recipe), whole.resample(rule).sum()
    np.testing.assert_allclose(panel.values[[0, 2]], [expected, expected])
    np.testing.assert_allclose(np.nansum(panel.values[1]), shut.sold.sum())
    assert "readings missing" in " ".join(panel.notes)
    as_zero = panel_of(shops, recipe.edit({"forecast.gaps": "zero"}))
    assert as_zero.values[0].sum() == holed.sold.sum()


def test_a_holiday_is_no_missing_reading_and_a_month_of_few_readings_is_unknown():
    at = pd.date_range("2021-01-01", "2023-12-31")
    thanksgiving = pd.to_datetime(["2021-11-25", "2022-11-24", "2023-11-23"])
    at = at[at.strftime("%m-%d") != "12-25"].drop(thanksgiving)
    rows = steady(at.drop(pd.date_range("2022-03-05", "2022-03-31")))
    expected = rows.resample("MS", on="at").sold.sum()
    expected["2022-03-01"] = np.nan
    panel = panel_of(rows, RECIPE.edit({"forecast.frequency": "month"}))
    np.testing.assert_allclose(panel.values[0], expected)


@pytest.mark.parametrize(
    ("values", "repeats"),
    [
        (lambda noise, day: 5000 + 40 * noise.cumsum(), "mean"),  # a balance
        (lambda noise, day: 80 + (noise > 1.7).cumsum(), "mean"),  # a headcount
        (lambda noise, day: 500 - 15 * (day % 30) + noise, "mean"),  # a stock
        (lambda noise, day: 5000 + noise, "sum"),
        (lambda noise, day: 500 + day + 200 * np.sin(day / 58) + 20 * noise, "sum"),
        (lambda noise, day: 500 + 5 * noise.cumsum() + 100 * (day % 7 > 4), "sum"),
    ],
)
def test_a_level_is_averaged_over_a_month_and_a_steady_amount_is_summed(values, repeats):
    at = pd.date_range("2023-01-01", "2023-12-31")
    rows = pd.DataFrame(
        {"at": at, "n": values(np.random.default_rng(0).normal(size=365), at.day_of_year)}
    )
    panel = panel_of(rows, RECIPE.edit({"goal.target": "n", "forecast.frequency": "month"}))
    np.testing.assert_allclose(panel.values[0], rows.resample("MS", on="at").n.agg(repeats))


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Asia/Tokyo", "Asia/Kolkata", "America/Bogota"])
def test_days_that_may_be_a_day_early_in_utc_need_their_zone(make_context, zone):
    rows = steady(DAYS[:60].tz_localize(zone).tz_convert("UTC"))
    goal = {f"goal.{key}": value for key, value in GOAL.items()}
    if zone.startswith("America"):
        check_forecast(make_context(rows, goal))
    else:
        for start in (check_forecast, lambda context: race_series(context, 0)):
            with pytest.raises(WorkbenchError, match=r"`at` is at \d\d:\d0 in UTC.*--zone"):
                start(make_context(rows, goal))
    check_forecast(make_context(rows, goal | {"data.zone": "UTC"}))
    check_forecast(context := make_context(rows, goal | {"data.zone": zone}))
    assert build_panel(context.table, context.recipe).label(0).startswith("2024-01-01")
