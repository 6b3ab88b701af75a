"""Dates in a graph: read from ISO text, and held as microseconds since 1970.

The calendar arithmetic is Howard Hinnant's, whose years start in March.
"""

import numpy as np
from onnx import TensorProto

from workbench.export.onnx.graph import Tensor

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND
ISO_DATE = r"\d{4}-\d\d-\d\d([T ]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,6})?)?)?"
ERA_DAYS, EPOCH_DAYS = 146_097, 719_468  # in 400 years; from 1 March of the year 0 to 1970


def read_dates(text: Tensor, name: str) -> Tensor:
    """NaN for "". Any other spelling stops the run, since guessing at it could mislead."""
    missing, is_iso = text.op("Equal", ""), text.op("RegexFullMatch", pattern=ISO_DATE)
    date, time = _split(is_iso.where(text, "1970-01-01").op("StringConcat", "T"), "T", 2)
    joined = date.op("StringConcat", " ").op("StringConcat", time).op("StringConcat", " 0:0")
    date, time = _split(joined, "", 2)
    year, month, day = (part.cast() for part in _split(date, "-", 3))
    hour, minute, second = (part.cast() for part in _split(time.op("StringConcat", ":0"), ":", 3))
    days = _days(year, month, day)
    at = days * DAY + (hour * HOUR + minute * MINUTE + (second * SECOND).op("Round"))
    _, its_month, its_day = _civil(days)
    exists = its_month.op("Equal", month) & its_day.op("Equal", day)
    unreadable = ~(missing | (is_iso & exists))
    # ONNX cannot raise, but a runtime names the node whose index is out of bounds.
    complaint = f"`{name}` must be a date such as 2024-01-31 or 2024-01-31T18:30:00, or empty"
    zero = text.graph.op("Gather", [0.0], unreadable.cast(TensorProto.INT64), name=complaint)
    return missing.where(np.nan, at + zero)


def _split(text: Tensor, delimiter: str, pieces: int) -> list[Tensor]:
    parts = text.op("Reshape", [-1]).op("StringSplit", delimiter=delimiter)
    return [parts.columns([k]) for k in range(pieces)]


def _days(year: Tensor, month: Tensor, day: Tensor) -> Tensor:
    early = (month <= 2).cast()
    year, from_march = year - early, month - 3 + 12 * early
    leap_days = year // 4 - year // 100 + year // 400
    return 365 * year + leap_days + (153 * from_march + 2) // 5 + day - 1 - EPOCH_DAYS


def _civil(days: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The year, the month and the day."""
    era = (days + EPOCH_DAYS) // ERA_DAYS
    of_era = days + EPOCH_DAYS - era * ERA_DAYS
    years = (of_era - of_era // 1460 + of_era // 36_524 - of_era // (ERA_DAYS - 1)) // 365
    of_year = of_era - (365 * years + years // 4 - years // 100)
    from_march = (5 * of_year + 2) // 153
    early = (from_march >= 10).cast()
    day = of_year - (153 * from_march + 2) // 5 + 1
    return 400 * era + years + early, from_march + 3 - 12 * early, day


def date_parts(at: Tensor) -> dict[str, Tensor]:
    """Under the names that the step `date_parts` has for them."""
    days, hours = at // DAY, at // HOUR
    year, month, day = _civil(days)
    one = at.graph.constant(1.0)
    return {
        "year": year,
        "quarter": (month + 2) // 3,
        "month": month,
        "day": day,
        "weekday": days + 3 - (days + 3) // 7 * 7,  # 1970 began on a Thursday
        "dayofyear": days - _days(year, one, one) + 1,
        "hour": hours - 24 * days,
        "minute": at // MINUTE - 60 * hours,
    }


def calendar(at: Tensor) -> list[Tensor]:
    """As `blocks.calendar`."""
    parts = date_parts(at)
    days = (at // SECOND - np.datetime64("2000-01-01", "s").astype(float)) / (DAY / SECOND)
    named = [parts[name] for name in ("month", "dayofyear", "day", "weekday")]
    return [days, *named, parts["hour"] + parts["minute"] / 60]
