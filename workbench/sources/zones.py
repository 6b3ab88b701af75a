"""The time zone that a table's times are in, worked out from their offsets from UTC."""

import datetime as dt
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from zoneinfo import ZoneInfo, available_timezones

import pandas as pd

from workbench.base.errors import WorkbenchError, nearest
from workbench.sources.cells import Reading
from workbench.sources.dates import OFFSET, read_date
from workbench.sources.type_sniffing import Evidence, as_text

UTC = "UTC"
# Offsets fit many zones, and those of one season fit more. The first of these that fits is taken.
COMMON_ZONES = (
    *("Europe/Berlin", "Europe/London", "Europe/Athens", "Europe/Moscow"),
    *("America/New_York", "America/Chicago", "America/Los_Angeles", "America/Denver"),
    *("America/Sao_Paulo", "America/Mexico_City", "America/Bogota", "America/Phoenix"),
    *("Asia/Shanghai", "Asia/Tokyo", "Asia/Kolkata", "Asia/Dubai", "Asia/Karachi", "Asia/Dhaka"),
    *("Asia/Bangkok", "Australia/Sydney", "Australia/Brisbane", "Pacific/Auckland"),
    *("Africa/Lagos", "Africa/Johannesburg"),
)
FEWEST_MIDNIGHTS = 3
LATE_HOUR = 21  # Europe's days begin from then on in UTC
WRITTEN_OFFSET = re.compile(r"(?i)(?::|T\d{4})\d\d(?:[.,]\d+)? ?(?:[ap]m ?)?(?:Z|UTC|GMT|[-+]\d\d)")


def table_zone(
    reading: Reading, columns: Mapping[str, pd.Series], evidence: Mapping[str, Evidence]
) -> str:
    """One zone for all of a table's times, so that they compare; "" if none has an offset."""
    if reading.options.zone:
        reading.decided["zone"] = zone = _known_zone(reading.options.zone)
        return zone
    zoned = [name for name in columns if has_offsets(columns[name], evidence[name])]
    zones = [_zone_of(columns[name], evidence[name]) for name in zoned]
    if local := [zone for zone in zones if zone not in ("", UTC)]:
        reading.decided["zone"] = local[0]
        return local[0]
    return UTC if UTC in zones else ""


def _known_zone(name: str) -> str:
    """The zone as the IANA database spells it."""
    zones = {each.lower(): each for each in available_timezones()}
    if name.lower() not in zones:
        cities = [each for each in zones.values() if each.lower().endswith(f"/{name.lower()}")]
        advice = f"Did you mean `{min(cities)}`?" if cities else nearest(name, COMMON_ZONES)
        raise WorkbenchError(f"`{name}` is no time zone, as Europe/Berlin and UTC are. {advice}")
    return zones[name.lower()]


def has_offsets(cells: pd.Series, evidence: Evidence) -> bool:
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        return True
    return evidence.shape == "date" and any(map(WRITTEN_OFFSET.search, evidence.sample))


def _zone_of(cells: pd.Series, evidence: Evidence) -> str:
    """Of a column that `has_offsets`. UTC if no one zone has them all, and "" for the plain days
    of several zones.
    """
    moments = _some_moments(cells, evidence)
    shown, in_utc = {each.time() for each in moments}, not any(m.utcoffset() for m in moments)
    are_days = shown == {dt.time()}
    if not are_days and (in_utc or len(shown) > 1) and (zone := _zone_of_midnights(moments)):
        return zone
    named = getattr(getattr(cells.dtype, "tz", None), "key", UTC)
    if not named.endswith(UTC) or in_utc:
        return UTC if named.endswith(UTC) else str(named)
    for zones in (COMMON_ZONES, sorted(available_timezones())):
        for zone in zones:
            if all(m.astimezone(ZoneInfo(zone)).utcoffset() == m.utcoffset() for m in moments):
                return zone
    return "" if are_days else UTC


def _some_moments(cells: pd.Series, evidence: Evidence) -> list[dt.datetime]:
    """A sample, and one for each day and offset."""
    if cells.dtype.kind == "M":
        known = cells.dropna()
        cells = pd.concat([known.head(100), known[~known.dt.normalize().duplicated()]])
    texts = as_text(cells).dropna()
    firsts = texts[~texts.str.replace(r"[T ]\d\d?:[\d:.,]+", "", regex=True).duplicated()]
    moments = []
    for text in {*evidence.sample, *texts.head(100), *firsts}:
        iso = read_date(text, bool(evidence.dayfirst))
        with suppress(ValueError):
            if OFFSET.search(iso) and 1900 < (moment := dt.datetime.fromisoformat(iso)).year < 9000:
                moments.append(moment)
    return moments


def may_be_midnights(times: pd.Series, zone: str) -> bool:
    """Whether times on this zone's clock may be another zone's days, given in UTC.

    With no zone they are taken as local, unless they are late in the evening or move by an hour.
    """
    times = pd.DatetimeIndex(times.dropna().unique())
    hours = (times - times.normalize()).unique()
    is_local = zone != UTC if zone else len(hours) == 1 and times[0].hour < LATE_HOUR
    if is_local or len(times) < FEWEST_MIDNIGHTS or len(hours) > 2:
        return False
    clocks = (times.tz_localize(UTC).tz_convert(each).tz_localize(None) for each in COMMON_ZONES)
    return any(each.is_normalized for each in clocks)


def _zone_of_midnights(moments: Sequence[dt.datetime]) -> str:
    """A database gives local days as 23:00 or 22:00 in UTC. One fixed hour proves nothing, unless
    it starts a month every time.
    """
    for zone in map(ZoneInfo, COMMON_ZONES if len(moments) >= FEWEST_MIDNIGHTS else ()):
        if all(moment.astimezone(zone).time() == dt.time() for moment in moments):
            local = [moment.astimezone(zone) for moment in moments]
            if len({each.utcoffset() for each in local}) > 1 or {each.day for each in local} == {1}:
                return zone.key
    return ""
