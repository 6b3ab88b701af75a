"""Dates, in the spellings that people use."""

import datetime as dt
import re

import numpy as np

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
ISO_DATE = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(?:Z|[-+]\d\d:\d\d)?)?"
)
OFFSET = re.compile(r"(?<=.{16})(?:Z|[-+][\d:]+)$")  # after the minutes, in ISO 8601
BASIC_TIME = re.compile(r"(?<=^\d{8}T\d\d)(\d\d)(\d\d)")  # as in 20240131T183000
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
TIME = (
    r"(?:(?:T|,? (?:at )?)(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)"
    r"(?:[.,](?P<fraction>\d+))?)? ?(?P<half>[ap]m)? ?(?P<utc>Z|UTC|GMT)?"
    r"(?P<zone>[-+]\d\d(?::?\d\d)?)?)?"
)
DATES = [
    re.compile(WEEKDAY + date + TIME, re.I)
    for date in (
        r"(?P<year>\d{4})[-/.年](?P<month>\d\d?|[a-z]{3,9})[-/.月](?P<day>\d\d?)日?",
        r"(?P<first>\d\d?)[-/.] ?(?P<next>\d\d?)[-/.] ?(?P<year>\d{4}|\d\d)",
        r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<month>[a-z]{3,9})[-/., ]*(?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,9})[-/. ]+(?P<day>\d\d?)(?:st|nd|rd|th)?[-/, ]+(?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,9}|\d\d?)\.?[-/ ](?P<year>\d{4})",
        r"(?P<month>[a-z]{3})-(?P<year>\d\d)",  # a spreadsheet's way with months
        r"q(?P<quarter>[1-4])[-/ ]?(?P<year>\d{4})",
        r"(?P<year>\d{4})[-/ ]?q(?P<quarter>[1-4])",
        r"(?P<year>\d{4})[-/ ]?w(?P<week>\d\d?)(?:-(?P<weekday>[1-7]))?",
        r"w(?P<week>\d\d?)[-/ ](?P<year>\d{4})",
        r"(?P<year>\d{4})(?:[-/年]|[- ]?m)(?P<month>\d\d?)月?",
        r"(?P<year>\d{4})(?:(?P<month>\d\d)(?P<day>\d\d))?",
    )
]
SERIAL_OF_1970 = 25_569  # a spreadsheet counts days from 1900
# Numbers that may be dates: 20240131; and from 1970 or 2000 up to 2050, a spreadsheet's serial days
# and Unix seconds and milliseconds.
DIGIT_DATES = (18000101, 21001231)
COUNTED_DATES = ((25_569, 55_000), (9.4e8, 2.5e9), (9.4e11, 2.5e12))
# Periods that are written as one number: the digits after the year, and the same in plainer words.
NUMBERED = {
    "%Y%q": (r"([1-4])", r"\1-Q\2"),
    "%Y%m": (r"(0[1-9]|1[0-2])", r"\1-\2"),
    "%G%V": (r"([0-4]\d|5[0-3])", r"\1-W\2"),
    "%Y%m%d%H": (r"(\d\d)(\d\d)(\d\d)", r"\1-\2-\3 \4:00"),
    "%Y%m%d%H%M": (r"(\d\d)(\d\d)(\d\d)(\d\d)", r"\1-\2-\3 \4:\5"),
    "%Y%m%d%H%M%S": (r"(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)", r"\1-\2-\3 \4:\5:\6"),
}
LAST_SHORT_YEAR = 2068  # as in POSIX: 68 is 2068 and 69 is 1969


def read_date(text: str, dayfirst: bool | None, last_year: int = LAST_SHORT_YEAR) -> str:
    """A date in any usual spelling as ISO 8601, or "" if it is none or could be two."""
    if ISO_DATE.fullmatch(text):
        return text
    if not (part := date_fields(text)):
        return ""
    day, month = part.get("day") or "1", (part.get("month") or "1").lower()
    if "first" in part:
        day, month = part["first"], part["next"]
        if dayfirst is None and int(day) != int(month) and max(int(day), int(month)) <= 12:
            return ""
        if dayfirst is False or (dayfirst is None and int(month) > 12):
            day, month = month, day
    if "quarter" in part:
        month = str(3 * int(part["quarter"]) - 2)
    if not month.isdigit():
        month = next((str(n) for n, name in enumerate(MONTHS, 1) if name.startswith(month)), "")
    if not month:
        return ""
    year = int(part["year"])
    if len(part["year"]) == 2:
        year = last_year - (last_year - year) % 100
    if "week" in part:
        if not (year > 1 and int(part["week"]) <= 53):
            return ""
        # Counted on from the first, since some calendars have a week 0 or 53 where ISO has none.
        first = dt.date.fromisocalendar(year, 1, int(part.get("weekday") or 1))
        return str(np.datetime64(first) + np.timedelta64(int(part["week"]) - 1, "W"))
    return (
        f"{year:04}-{int(month):02}-{int(day):02}T{_hour(part['hour'] or '0', part['half']):02}:"
        f"{part['minute'] or '00'}:{part['second'] or '00'}.{(part['fraction'] or '0')[:6]}"
        f"{part['zone'] or ('Z' if part['utc'] else '')}"
    )


def date_fields(text: str) -> dict[str, str]:
    """What is written of a date, by name; nothing if it is none."""
    text = BASIC_TIME.sub(r":\1:\2", " ".join(text.split()))
    found = next(filter(None, (pattern.fullmatch(text) for pattern in DATES)), None)
    return found.groupdict() if found else {}


def numbered_date(text: str, spelling: str) -> str:
    """A period such as 202401 as ISO 8601, or "" if it is not written in this way."""
    digits, plainer = NUMBERED[spelling]
    found = re.fullmatch(r"((?:18|19|20|21)\d\d)" + digits, text)
    return read_date(found.expand(plainer), None) if found else ""


def counted_date(text: str) -> str:
    """A spreadsheet's serial day, or Unix seconds or milliseconds, as ISO 8601; else ""."""
    found = re.fullmatch(r"(\d{5}|\d{9,10}|\d{12,13})(?:[.,]\d+)?", text, re.ASCII)
    if not found:
        return ""
    amount, digits = float(text.replace(",", ".")), len(found[1])
    if digits == 5:
        return str(np.datetime64(round((amount - SERIAL_OF_1970) * 86_400), "s"))
    return f"{np.datetime64(round(amount * 1000 if digits <= 10 else amount), 'ms')}Z"


def _hour(hour: str, half: str | None) -> int:
    if not half:
        return int(hour)
    return int(hour) % 12 + (12 if half.lower() == "pm" else 0)
