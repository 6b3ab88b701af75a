"""A column of times keeps its zone, its grain and its spelling."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from workbench.base.errors import WorkbenchError
from workbench.base.read_options import ReadOptions
from workbench.opening import context_of
from workbench.sources.batches import apply_formats
from workbench.sources.read import read_table
from workbench.sources.time_column import likely_parts
from workbench.sources.times import exists, require_no_stray, written

DAYS = pd.date_range("2023-02-01", "2023-12-01")
HOURS = pd.date_range("2023-03-01", "2023-11-30", freq="7h")
MONTHS = pd.date_range("2019-01-01", periods=30, freq="MS")
WEEKS = pd.date_range("2020-11-02", periods=70, freq="7D")
ZONES = ["Europe/Berlin", "Europe/London", "America/New_York", "Asia/Kathmandu", "Pacific/Auckland"]


def read(columns, suffix="csv", **options):
    frame, path = pd.DataFrame(columns).assign(y=1.5), Path(f"t.{suffix}")
    getattr(frame, f"to_{suffix}")(path, index=False)
    return read_table(path, ReadOptions(**options))


def forecast_table(columns, time):
    read(columns)
    return context_of("t.csv", {"goal.time": time, "goal.horizon": 3}).table


def as_trained(cells, table):
    typed, failed = apply_formats(pd.DataFrame({"t": cells}), {"t": table.formats["t"]})
    assert not failed["t"].any()
    return list(typed["t"].astype("str"))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("zone", ZONES)
def test_local_times_stay_local_and_are_written_back_with_their_offsets(zone, suffix):
    for times, grain in ((DAYS, "day"), (HOURS, "")):
        zoned = times.tz_localize(zone, np.ones(len(times), bool), "shift_forward")
        table = read({"t": zoned}, suffix)
        assert list(table.frame.t) == list(zoned.tz_localize(None))
        assert table.formats["t"].grain == grain
        assert list(map(str, written("t", table.frame.t, table.formats["t"])["t"])) == list(
            map(str, zoned)
        )


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Europe/London", "Asia/Tokyo"])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_local_months_that_a_database_gives_in_utc_are_months(zone, suffix):
    assert list(read({"t": MONTHS.tz_localize(zone).tz_convert("UTC")}, suffix).frame.t) == [
        *MONTHS
    ]


def test_months_of_one_zone_are_found_in_another_but_a_local_hour_is_kept():
    months = MONTHS.tz_localize("Europe/Berlin").tz_convert("America/Los_Angeles")
    assert list(read({"t": months}, "parquet").frame.t) == list(MONTHS)
    nights = DAYS + pd.Timedelta(hours=23)  # midnight in Berlin
    assert list(read({"t": nights.tz_localize("Europe/London")}).frame.t) == list(nights)


def test_one_fixed_hour_in_utc_is_no_midnight_elsewhere_unless_the_zone_is_set():
    stamps = {"t": (DAYS + pd.Timedelta(hours=15)).tz_localize("UTC")}
    table = read(stamps)
    assert (table.zone, table.formats["t"].grain, table.frame.t[0].hour) == ("UTC", "", 15)
    assert list(read(stamps, zone="asia/tokyo").frame.t) == list(DAYS + pd.Timedelta(days=1))
    with pytest.raises(WorkbenchError, match="Did you mean `Europe/Berlin`"):
        read(stamps, zone="Berlin")


def test_a_new_time_is_read_on_the_training_clock():
    table = read({"t": ["2024-01-10T10:00:00+01:00", "2024-01-11T12:30:00+01:00"]})
    same = ["2024-07-01 10:00", "2024-07-01T10:00+02:00", "2024-07-01T08:00Z", "1719820800"]
    same += ["1 July 2024 4:00 am -04:00", "1 July 2024 08:00 GMT"]
    assert set(as_trained(same, table)) == {"2024-07-01 10:00:00"}
    unzoned = read({"t": ["2024-01-10 10:00", "2024-01-11 12:30"]})
    assert as_trained(["2024-07-01T10:00+09:00"], unzoned) == ["2024-07-01 10:00:00"]


def test_a_day_stays_itself_whatever_its_offset():
    table = read({"t": DAYS[150:160].tz_localize("Africa/Johannesburg")})  # which fits Berlin too
    assert as_trained(["2023-12-01 00:00:00+02:00"], table) == ["2023-12-01"]
    several = [f"2023-06-0{k} 00:00:00{o}" for k in (1, 2) for o in ("+09:00", "-04:00")]
    assert list(read({"t": several}).frame.t.dt.day) == [1, 1, 2, 2]


def test_the_columns_of_a_table_share_one_clock():
    left = HOURS[:20].tz_localize("Asia/Tokyo")
    frame = read({"end": (left + pd.Timedelta(hours=2)).tz_convert("UTC"), "start": left}).frame
    assert set(frame.end - frame.start) == {pd.Timedelta(hours=2)}


def test_the_skipped_hour_of_spring_does_not_exist():
    format = read({"t": HOURS[:9].tz_localize("Europe/Berlin")}).formats["t"]
    hours = pd.to_datetime(["2024-03-31 01:00", "2024-03-31 02:00", "2024-10-27 02:00"])
    assert list(exists(hours, format)) == [True, False, True]


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y", "%m.%d.%Y", "%d/%m/%y"])
def test_the_first_of_each_month_is_months_in_either_order(spelling):
    table = read({"t": MONTHS.strftime(spelling)})
    assert list(table.frame.t) == list(MONTHS) and "ambiguous" in table.assumptions[0]


@pytest.mark.parametrize(
    ("times", "spelt"),
    [
        (WEEKS, WEEKS.strftime("%G%V").astype(int)),
        (WEEKS, WEEKS.strftime("%G-W%V")),
        (WEEKS, WEEKS.strftime("W%V %G")),
        (MONTHS, MONTHS.strftime("%Y%m").astype(int)),
        (MONTHS[::3], 10 * MONTHS[::3].year + MONTHS[::3].quarter),
        (HOURS, HOURS.strftime("%Y%m%d%H").astype(int)),
        (HOURS, HOURS.strftime("%Y%m%d%H%M").astype(int)),
    ],
)
def test_a_period_is_read_and_written_back_in_its_own_spelling(times, spelt):
    table = forecast_table({"t": spelt}, "t")
    assert list(table.frame.t) == list(times)
    assert list(written("t", times, table.formats["t"])["t"]) == list(spelt)
    assert as_trained(spelt.astype(str), table) == list(pd.Series(times).astype("str"))


def test_numbers_become_dates_only_where_they_are_known_to_be_times():
    hours = HOURS[:60].strftime("%Y%m%d%H")
    columns = {"code": WEEKS[:60].strftime("%G%V"), "batch": hours, "timestamp": hours}
    columns |= {"n": 45_292 + np.arange(60), "year": 1960 + np.arange(60), "k": range(20121, 20181)}
    kinds = read(columns).kinds
    assert [name for name in kinds if kinds[name] == "datetime"] == ["timestamp"]
    assert read(columns).frame.timestamp[1] == HOURS[1]
    assert read(columns, kinds={"code": "datetime"}).frame.code[0] == WEEKS[0]
    assert forecast_table(columns, "n").frame.n[0] == pd.Timestamp("2024-01-01")
    assert [forecast_table(columns, n).kinds[n] for n in ("year", "k")] == ["numeric"] * 2


@pytest.mark.parametrize(
    ("times", "columns"),
    [
        (MONTHS, {"year": MONTHS.year, "month": MONTHS.month}),
        (MONTHS, {"Month": MONTHS.month_name(), "Year": MONTHS.year}),
        (MONTHS, {"Jahr": MONTHS.year, "Monat": MONTHS.month_name().str[:3]}),
        (MONTHS[::3], {"year": MONTHS[::3].year, "qtr": [f"Q{n}" for n in MONTHS[::3].quarter]}),
        (WEEKS, {"year": WEEKS.isocalendar().year.array, "week": WEEKS.isocalendar().week.array}),
        (DAYS, {"year": DAYS.year, "month": DAYS.month, "day_of_month": DAYS.day}),
        (HOURS, {"date": HOURS.normalize(), "hr": HOURS.hour}),
        (HOURS, {"date": HOURS.normalize(), "hour": HOURS.hour + 1}),
        (HOURS, {"date": HOURS.normalize(), "time": HOURS.strftime("%H:%M")}),
        (HOURS, {"date": HOURS.normalize(), "dep_time": 100 * HOURS.hour}),
    ],
)
def test_a_time_is_joined_from_its_parts_and_split_into_them(times, columns):
    table = forecast_table(columns, name := ",".join(columns))
    assert list(table.frame[name]) == list(times)
    back = written(name, times, table.formats[name])
    assert {n: list(each) for n, each in back.items()} == {n: list(c) for n, c in columns.items()}
    assert set(likely_parts(table.without_time.frame).split(",")) == set(columns)


def test_parts_that_make_no_time_are_named():
    with pytest.raises(WorkbenchError, match=r"`2020`.*`13` in data row 2"):
        forecast_table({"year": [2020, 2020], "month": [12, 13]}, "year,month")
    with pytest.raises(WorkbenchError, match="do not make a time"):
        forecast_table({"month": [1, 2], "day": [12, 13]}, "month,day")


@pytest.mark.parametrize("year", ["0202", "2202", "2024", "2003"])
def test_a_mistyped_year_is_named_with_its_line(year):
    cells = list(DAYS.strftime("%Y-%m-%d"))
    require_no_stray(read({"t": cells}).frame.t, "t.csv")
    cells[70] = year + cells[70][4:]
    with pytest.raises(WorkbenchError, match=f"`t` is {year}-04-12 in line 72 of t.csv"):
        require_no_stray(read({"t": cells}).frame.t, "t.csv")


def test_a_long_pause_or_a_slow_start_is_no_mistyped_year():
    for times in (DAYS.delete(range(60, 250)), DAYS.delete(range(1, 100)), MONTHS.delete([27, 28])):
        require_no_stray(pd.Series(times), "t.csv")
