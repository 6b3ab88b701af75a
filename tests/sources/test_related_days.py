"""What a row sees of a related table's days, cleared fields and keys, worked out on paper."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from workbench.base.recipe import parse_recipe
from workbench.checks.context import CheckContext
from workbench.checks.related_time import related_time
from workbench.problem.context import Context
from workbench.sources.as_of import answer
from workbench.sources.read import read_table
from workbench.sources.related import RelatedTables
from workbench.sources.summaries import proposal

DAYS = pd.date_range("2024-03-01", periods=30)
WEATHER = pd.DataFrame({"date": DAYS, "rain": np.arange(30) + 0.5})
TRIPS = pd.DataFrame({"start": DAYS + pd.Timedelta(hours=10), "shop": "A", "y": np.arange(30) / 7})
TIMED = {"on": {"shop": "shop"}, "time": "date"}


def joined(rows, events, related, time="start"):
    rows.to_csv("rows.csv", index=False)
    events.to_csv("ev.csv", index=False)
    data = {"path": "rows.csv", "related": [{"name": "ev", "path": "ev.csv"} | related]}
    return Context(parse_recipe({"format": 2, "data": data, "goal": {"target": "y", "time": time}}))


@pytest.mark.parametrize(("delay", "hidden"), [(None, 0), ("10 hours", 0), ("11 hours", 1), (2, 2)])
def test_a_row_sees_only_the_days_that_have_ended(delay, hidden):
    related = TIMED | {"delay": delay, "windows": ["3 days"]}
    frame = joined(TRIPS, WEATHER.assign(shop="A"), related).table.frame
    ended = (np.arange(30) - hidden).clip(0)
    np.testing.assert_array_equal(frame["ev: count"], ended)
    np.testing.assert_array_equal(frame["ev: count, last 3 days"], ended.clip(0, 3))


@pytest.mark.parametrize("zone", [None, "Europe/Berlin", "America/New_York", "Asia/Kolkata"])
@pytest.mark.parametrize("stray", [False, True])
def test_days_are_whole_in_any_zone_and_beside_a_stray_hour(zone, stray):
    days, hours = DAYS.tz_localize(zone), pd.to_timedelta([9 * stray] + [0] * 29, "h")
    trips = TRIPS.assign(start=days + pd.Timedelta(hours=10))
    frame = joined(trips, WEATHER.assign(shop="A", date=days + hours), TIMED).table.frame
    np.testing.assert_array_equal(frame["ev: count"], np.arange(30))


def test_a_model_of_midnights_sees_no_more_of_a_day_when_rows_come_with_hours():
    context = joined(TRIPS.assign(start=DAYS), WEATHER.assign(shop="A"), TIMED)
    related = RelatedTables(context.table.links, context.recipe.data.related)
    np.testing.assert_array_equal(related.joined(TRIPS)["ev: count"], np.arange(30))


def test_a_moment_matches_its_day():
    table = joined(TRIPS, WEATHER, {"on": {"start": "date"}}, time=None).table
    np.testing.assert_array_equal(table.frame["ev: rain"], WEATHER.rain)
    found = proposal(table.as_read, None, "y", read_table(Path("ev.csv")))
    assert found == {"on": {"start": "date"}, "time": None}


def test_a_day_matches_all_of_its_moments():
    hourly = pd.concat(
        WEATHER.assign(date=DAYS + pd.Timedelta(hours=h), rain=WEATHER.rain + h) for h in (6, 8)
    )
    frame = joined(TRIPS.assign(start=DAYS), hourly, {"on": {"start": "date"}}).table.frame
    np.testing.assert_array_equal(frame["ev: mean rain"], WEATHER.rain + 7)


def test_a_table_may_have_a_time_and_no_key():
    table = joined(TRIPS, WEATHER, {"time": "date"}).table
    np.testing.assert_array_equal(table.frame["ev: last rain"], WEATHER.rain.shift())
    found = proposal(table.as_read, "start", "y", read_table(Path("ev.csv")))
    assert found == {"on": {}, "time": "date"}


def test_dates_in_digits_are_proposed_as_the_time_and_missed_without_one():
    events = pd.DataFrame({"shop": "A", "posted": DAYS.strftime("%Y%m%d"), "rain": WEATHER.rain})
    context = joined(TRIPS, events, {"on": {"shop": "shop"}})
    found = proposal(context.table.as_read, "start", "y", read_table(Path("ev.csv")))
    assert found == {"on": {"shop": "shop"}, "time": "posted"}
    (finding,) = related_time(CheckContext.of(context))
    fixed = context.with_recipe(finding.fix.apply(context.recipe))
    np.testing.assert_array_equal(fixed.table.frame["ev: count"], np.arange(30))


@pytest.mark.parametrize("every", [1, 15])  # with few rows, the events are first merged
def test_a_cleared_field_is_empty_but_not_in_an_earlier_query(every):
    plan = pd.Series(["gold", None, "blue", None, None] * 6)
    events = WEATHER.assign(shop="A", plan=plan, rain=WEATHER.rain.where(plan.notna()))
    rows = TRIPS.iloc[[2, 18]] if every > 1 else TRIPS
    context = joined(rows, events, TIMED)
    frame, (link,) = context.table.frame, context.table.links
    assert link.query.merges == (every > 1)
    assert (
        frame["ev: last plan"].astype(str).fillna("").tolist()
        == plan.shift().fillna("")[rows.index].tolist()
    )
    np.testing.assert_array_equal(frame["ev: last rain"], events.rain.shift()[rows.index])
    earlier = replace(link.query, whole_days=False, last_may_be_empty=False)
    read = RelatedTables([link], context.recipe.data.related).events(link).table
    found = answer(earlier.sql(), frame[earlier.ours], read)
    np.testing.assert_array_equal(found["ev: last rain"], events.rain.ffill()[rows.index])


def test_runs_stay_fresh_unless_todays_rules_change_their_summaries():
    weather, midnights = WEATHER.assign(shop="A"), TRIPS.assign(start=DAYS)
    cleared = weather.assign(rain=weather.rain.mask(weather.index == 3))
    tables = [(midnights, weather), (TRIPS, weather), (midnights, cleared)]
    assert [joined(*each, TIMED).table.links[0].is_revised for each in tables] == [
        False,
        True,
        True,
    ]


@pytest.mark.parametrize(("key", "respelt"), [("Acme {} Ltd", "ACME  {} ltd."), ("00{}", "{}")])
def test_a_key_matches_in_a_new_spelling_though_no_level_is_kept(key, respelt):
    rows = TRIPS.assign(shop=[key.format(k % 3) for k in range(30)])
    context = joined(rows, WEATHER.assign(shop=rows.shop), TIMED)
    (link,) = context.table.links
    link = replace(link, formats={n: replace(f, levels=()) for n, f in link.formats.items()})
    WEATHER.assign(shop=[respelt.format(k % 3) for k in range(30)]).to_csv("ev.csv", index=False)
    found = RelatedTables([link], context.recipe.data.related).joined(rows)
    np.testing.assert_array_equal(found["ev: count"], np.arange(30) // 3)


def test_a_table_stamped_at_one_hour_is_seen_from_that_hour():
    stamped = WEATHER.assign(shop="A", date=DAYS + pd.Timedelta(hours=6))
    frame = joined(TRIPS.assign(start=DAYS + pd.Timedelta(hours=10)), stamped, TIMED).table.frame
    np.testing.assert_array_equal(frame["ev: count"], np.arange(30) + 1)


def test_a_month_is_seen_once_it_has_ended():
    months = pd.DataFrame({"date": ["2023-12", "2024-01", "2024-02"], "rain": [1.5, 2.5, 3.5]})
    starts = pd.to_datetime(["2024-01-31 23:59", "2024-02-01 00:00", "2024-02-29 12:00"])
    trips = TRIPS[:3].assign(start=starts)
    assert list(joined(trips, months, {"time": "date"}).table.frame["ev: last rain"]) == [
        1.5,
        2.5,
        2.5,
    ]


@pytest.mark.parametrize("ours", [None, "UTC", "Europe/Berlin", "Asia/Tokyo"])
@pytest.mark.parametrize("theirs", [None, "Europe/Berlin", "America/New_York"])
def test_no_row_sees_its_future_across_zones_and_the_end_of_summer_time(ours, theirs):
    events = pd.date_range("2024-10-26 20:05", periods=60, freq="10min", tz="UTC")
    starts = events[::2] + pd.Timedelta(minutes=1)
    clock = "Asia/Tokyo" if ours == "Asia/Tokyo" else "UTC"  # with no hour twice
    if ours and theirs:
        starts, events = starts.tz_convert(ours), events.tz_convert(theirs)
    else:
        starts, events = starts.tz_convert(clock), events.tz_convert(clock)
        starts, events = (
            t if z else t.tz_localize(None) for t, z in ((starts, ours), (events, theirs))
        )
    related = pd.DataFrame({"date": events, "rain": np.arange(60.0)})
    seen = joined(TRIPS.assign(start=starts), related, {"time": "date"}).table.frame["ev: count"]
    due = 2 * np.arange(30) + 1
    repeated = (due > 24) & (due < 37) & ("Europe/Berlin" in (ours, theirs))
    assert (seen <= due).all() and (seen == due)[~repeated].all()


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Europe/London", "Asia/Tokyo", "America/Denver"])
@pytest.mark.parametrize("start", ["2024-01-05", "2024-03-05", "2024-06-05"])
def test_local_days_that_were_exported_in_utc_are_seen_once_they_have_ended(zone, start):
    days = pd.date_range(start, periods=30, tz=zone)
    trips = TRIPS.assign(start=days + pd.Timedelta(hours=10))
    exported = days.tz_convert("UTC")
    for stamps in (exported, exported.tz_localize(None))[: 2 if "Europe" in zone else 1]:
        frame = joined(trips, WEATHER.assign(shop="A", date=stamps), TIMED).table.frame
        np.testing.assert_array_equal(frame["ev: count"], np.arange(30))


@pytest.mark.parametrize("offset", ["", "Z"])
@pytest.mark.parametrize("hour", [0.5, 23.5])
def test_such_days_end_at_midnight_for_rows_with_no_zone(offset, hour):
    stamps = (DAYS - pd.Timedelta(hours=2)).strftime(f"%Y-%m-%dT%H:%M{offset}")
    trips = TRIPS.assign(start=DAYS + pd.Timedelta(hours=hour))
    frame = joined(trips, WEATHER.assign(shop="A", date=stamps), TIMED).table.frame
    np.testing.assert_array_equal(frame["ev: count"], np.arange(30))


def test_a_zone_that_is_set_says_that_one_hour_in_utc_is_a_moment():
    stamps = (DAYS + pd.Timedelta(hours=6)).tz_localize("UTC")
    events = WEATHER.assign(shop="A", date=stamps)
    assert "`zone`" in joined(TRIPS, events, TIMED).table.links[0].guesses[0]
    frame = joined(TRIPS, events, TIMED | {"zone": "UTC"}).table.frame
    np.testing.assert_array_equal(frame["ev: count"], np.arange(30) + 1)
