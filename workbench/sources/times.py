"""A column of times: joined from several columns, checked for strays, and written back.

Its values are what the clock showed in its format's `zone`, with no zone attached.
"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.base.text import count
from workbench.sources.dates import MONTHS
from workbench.sources.formats import ColumnFormat, cell_text

# How the parts of a time are written. `%q` is the quarter, `%k` an hour from 1 to 24, which names
# its end, and `%K` the hours and minutes as one number.
PART_UNITS = {"%Y": "year", "%G": "year", "%q": "quarter", "%V": "week", "%d": "day", "%F": "date"}
PART_UNITS |= dict.fromkeys(["%m", "%b", "%B"], "month")
PART_UNITS |= dict.fromkeys(["%H", "%k", "%K", "%R"], "hour") | {"%M": "minute"}
PART_RANGES = {"year": (1000, 9999), "quarter": (1, 4), "month": (1, 12), "week": (0, 53)}
PART_RANGES |= {"day": (1, 31), "hour": (0, 24), "minute": (0, 59)}
STRAY_SHARE = 0.01  # of the rows; more of them beyond a gap are a stretch of history
STRAY_GAP = 5  # times the next longest gap
QUARTER_DAYS = 92  # with more slack, the end of last season would pass for a year before


def columns_of(name: str, format: ColumnFormat) -> list[str]:
    """The columns of a file that it is read from."""
    return list(format.parts or [name])


def with_joined_times(rows: pd.DataFrame, formats: Mapping[str, ColumnFormat]) -> pd.DataFrame:
    """Typed rows with each time whose parts they have."""
    for name, format in formats.items():
        if format.parts and all(part in rows for part in format.parts):
            rows = rows.assign(**{name: joined_time(rows, format.parts, format.spelling)})
    return rows


def joined_time(rows: pd.DataFrame, parts: tuple[str, ...], spelling: str) -> pd.Series:
    """The time that columns such as a year and a month give; missing where there is none."""
    given: dict[str, Any] = {}
    for name, written_as in zip(parts, spelling.split(","), strict=True):
        code = written_as[-2:]
        given[PART_UNITS[code]] = rows[name] if code == "%F" else part_values(rows[name], code)
    if "date" in given:
        days = given["date"].dt.normalize()
    elif "week" in given:  # ISO's first week is the one with 4 January
        fourth = _days(given["year"], 1, 4)
        days = fourth + pd.to_timedelta(7 * (given["week"] - 1) - fourth.dt.day_of_week, "D")
    else:
        month = given.get("month", 3 * given.get("quarter", 1) - 2)
        days = _days(given["year"], month, given.get("day", 1))
    seconds = np.round(3600 * given.get("hour", 0) + 60 * given.get("minute", 0))
    return (days + pd.to_timedelta(seconds, "s")).astype("datetime64[us]")


def _days(year: pd.Series, month: Any, day: Any) -> pd.Series:
    digits = (10_000 * year + 100 * month + day).astype("Int64").astype("str")
    return pd.to_datetime(digits, format="%Y%m%d", errors="coerce")


def part_values(cells: pd.Series, code: str) -> pd.Series:
    """As numbers, from numbers or labels such as `Mar`, `Q1` or `18:30`. NaN if out of range."""
    if cells.dtype.kind not in "iuf":
        labels = cells.astype(object)
        cells = labels.map({each: _part_number(str(each)) for each in labels.dropna().unique()})
    values, unit = cells.astype(float), PART_UNITS[code]
    if code == "%K":
        values = values // 100 + (values % 100).where(values % 100 < 60) / 60
    elif code == "%k":
        values = values - 1
    low, high = PART_RANGES[unit]
    return values.where(values.between(low, high) & ((values % 1 == 0) | (unit == "hour")))


def _part_number(label: str) -> float:
    label = label.strip().lower()
    if clock := re.fullmatch(r"(\d\d?)(?:[:.](\d\d))?(?::(\d\d))? ?([ap]m)?", label):
        hours, minutes, seconds = (int(each or 0) for each in clock.groups()[:3])
        hours = hours % 12 + (12 if clock[4] == "pm" else 0) if clock[4] else hours
        return hours + minutes / 60 + seconds / 3600
    if numbered := re.fullmatch(r"[a-z. ]*(\d{1,4})(?:\.0)?", label):
        return int(numbered[1])
    name = label.rstrip(".")
    months = [k for k, month in enumerate(MONTHS, 1) if len(name) > 2 and month.startswith(name)]
    return months[0] if months else np.nan


def exists(times: Any, format: ColumnFormat) -> np.ndarray:
    """False in the hour that the clocks skip in spring."""
    times = pd.DatetimeIndex(times)
    if not format.zone or format.grain:
        return np.ones(len(times), bool)
    return times.tz_localize(format.zone, np.ones(len(times), bool), "NaT").notna()


def moments(times: pd.DatetimeIndex, zone: str) -> pd.Series:
    """By each moment at which the clock shows one of these times, in order, that time's place.

    A time in the hour that the clocks skip has none, and one in the hour that they repeat has two.
    """
    passes = (times.tz_localize(zone, np.full(len(times), each), "NaT") for each in (True, False))
    places = pd.concat(pd.Series(range(len(times)), each) for each in passes)
    return places[places.index.notna() & ~places.index.duplicated()].sort_index()


def written(name: str, times: Any, format: ColumnFormat) -> dict[str, Any]:
    """The columns that hold these times as the user's table has them."""
    if format.kind != "datetime":
        return {name: times}
    times = pd.DatetimeIndex(times)
    if format.spelling:
        pairs = zip(columns_of(name, format), format.spelling.split(","), strict=True)
        return {column: _spelt(times, spelling) for column, spelling in pairs}
    if times.tz or format.zone in ("", "UTC"):
        return {name: times}
    return {name: times.tz_localize(format.zone, np.ones(len(times), bool), "shift_forward")}


def _spelt(times: pd.DatetimeIndex, spelling: str) -> Any:
    if spelling == "%F":
        return times.normalize()
    if spelling == "%k":
        return times.hour + 1
    spelling = spelling.replace("%K", "%H%M").replace("%R", "%H:%M")
    texts = {
        # A name in the standard library's words would follow the machine's language.
        time: time.strftime(
            spelling.replace("%q", str(time.quarter))
            .replace("%B", time.month_name())
            .replace("%b", time.month_name()[:3])
        )
        for time in times.unique()
    }
    spelt = times.map(texts)
    return spelt.astype("int64") if all(map(str.isdecimal, texts.values())) else spelt


def label(time: Any, format: ColumnFormat) -> str:
    """One time, for a message."""
    if not format.spelling:
        return cell_text(time)
    return " ".join(cell_text(each[0]) for each in written("", [time], format).values())


def require_no_stray(times: pd.Series, where: str, first_line: int | None = 2) -> None:
    """Refuse a few dates far from all the others, as a mistyped year is.

    `times` is indexed by data row from 0, which is on the `first_line` if the file has lines.
    """
    known = times.dropna()
    days, rows = np.unique(known.to_numpy("datetime64[D]"), return_counts=True)
    if len(days) < 8:
        return
    gaps, before = np.diff(days).astype(int), np.cumsum(rows)[:-1]
    few = max(STRAY_SHARE * len(known), 2)
    # A mistyped year leaves few rows beyond the gap, on few days.
    is_early = (before <= few) & (np.arange(1, len(days)) <= 3)
    is_late = (len(known) - before <= few) & (np.arange(len(days) - 1, 0, -1) <= 3)
    usual = gaps[~(is_early | is_late)].max()
    span = gaps[~(is_early | is_late)].sum()
    # An early row does no harm unless it stretches the history, and a late one moves its end.
    far = np.where(is_late, gaps > max(STRAY_GAP * usual, 30), is_early & (gaps > max(span, 300)))
    for gap in np.flatnonzero((is_late | is_early) & (gaps > 1.5 * np.median(gaps))):
        day, off = (days[gap + 1], 365) if is_late[gap] else (days[gap], -365)
        far[gap] |= _is_out_of_place(known, day, off, min(usual, QUARTER_DAYS))
    if not far.any():
        return
    at = int(np.flatnonzero(far & is_late)[0] if (far & is_late).any() else np.flatnonzero(far)[-1])
    edge = days[at + 1]
    strays = known[known >= edge] if is_late[at] else known[known < edge]
    row = int(strays.index[0])
    place = f"line {row + first_line:,}" if first_line else f"row {row + 1:,}"
    side = f"end at {days[at]}" if is_late[at] else f"start at {edge}"
    more = f" So are {count(len(strays) - 1, 'more row')}." if len(strays) > 1 else ""
    raise WorkbenchError(
        f"`{times.name}` is {cell_text(strays.iloc[0])} in {place} of {where}, far from the other "
        f"dates, which {side}.{more} Correct the date, or leave the row out."
    )


def _is_out_of_place(times: pd.Series, day: np.datetime64, off: int, longest_gap: int) -> bool:
    """Whether the row of this day is so many days `off` from the rows on both sides of it."""
    days = times.to_numpy("datetime64[D]")
    row = int(np.argmax(days == day))
    beside = days[[row - 1, (row + 1) % len(days)]]
    return bool((np.abs((day - beside).astype(int) - off) <= longest_gap + 1).all())
