"""Durations and times of day, in the spellings that people and programs use."""

import math
import re

MINUTE, HOUR, DAY, YEAR = 60, 3600, 86_400, 31_557_600  # in seconds; a year has 365.25 days
UNIT_SECONDS: dict[str, float] = {
    word: seconds
    for words, seconds in {
        "y yr year": YEAR,
        "mo mon mth month": YEAR / 12,
        "w wk week": 7 * DAY,
        "d day 天": DAY,
        "h hr hour std 小时": HOUR,
        "m min minute 分 分钟": MINUTE,
        "s sec second sek 秒": 1,
        "ms msec millisecond": 1e-3,
        "us µs μs microsecond": 1e-6,
        "ns nanosecond": 1e-9,
    }.items()
    for word in words.split()
}
AM_OR_PM = re.compile(r"(\d\d?)(:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?) ?([ap])m", re.I)
# The days are as Python and pandas write them, or .NET (1.02:03:04), or Slurm (1-02:03:04).
WITH_COLONS = re.compile(
    r"(?P<sign>[-+]?)(?:(?P<days>\d+)(?:(?P<word> ?d(?:ays?)?,? ?\+?)|[-.:](?=[0-2]?\d:\d\d:)))?"
    r"(?P<first>\d+):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?(?:[.,](?P<fraction>\d+))?"
)
ISO_DURATION = re.compile(
    r"-?P(?:(?P<y>[\d.]+)Y)?(?:(?P<mo>[\d.]+)M)?(?:(?P<w>[\d.]+)W)?(?:(?P<d>[\d.]+)D)?"
    r"(?:T(?:(?P<h>[\d.]+)H)?(?:(?P<m>[\d.]+)M)?(?:(?P<s>[\d.]+)S)?)?"
)
AMOUNT_OF_TIME = re.compile(r"(\d+(?:[.,]\d\d?|\.\d+)?) ?([^\W\d]+)\.?(?:,? and |[,:]? ?)")


def unit_seconds(word: str) -> float | None:
    """How long a unit such as `hrs` is. A lone capital is none: 5M is millions, and 12D a seat."""
    word = word.lower() if len(word) > 1 else word
    return UNIT_SECONDS.get(word) or UNIT_SECONDS.get(word.removesuffix("s"))


def duration_parts(text: str, minutes_first: bool = False) -> dict[float, float]:
    """The amount of each unit, under the unit's length in seconds. Empty if it is no duration."""
    if found := AM_OR_PM.fullmatch(text):
        hour = int(found[1]) % 12 + (12 if found[3] in "pP" else 0)
        text = f"{hour}{found[2]}"
    sign = -1 if text.startswith("-") else 1
    if found := WITH_COLONS.fullmatch(text):
        amounts = [float(n) for n in found.group("first", "second", "third") if n]
        amounts[-1] += float(f"0.{found['fraction'] or 0}")
        is_short = len(amounts) == 2 and not found["days"] and (minutes_first or found["fraction"])
        units = [MINUTE, 1] if is_short else [HOUR, MINUTE, 1]
        clock_sign = 1 if found["word"] else sign  # -1 days +23:00:00 is an hour short of nothing
        parts: dict[float, float] = {DAY: sign * float(found["days"])} if found["days"] else {}
        return parts | {unit: clock_sign * n for unit, n in zip(units, amounts, strict=False)}
    if found := ISO_DURATION.fullmatch(text):
        text = " ".join(n + unit for unit, n in found.groupdict().items() if n)
    text = re.sub(r"(?<=\dh)([0-5]\d)$", r"\1m", text.removeprefix("-"))  # 1h30
    pairs = AMOUNT_OF_TIME.findall(text) if text[:1].isdecimal() and len(text) < 80 else []
    lengths = [unit_seconds(word.lower() if pairs[1:] else word) or 0 for _, word in pairs]
    if not all(lengths) or lengths != sorted({*lengths})[::-1] or AMOUNT_OF_TIME.sub("", text):
        return {}
    amounts = [sign * float(amount.replace(",", ".")) for amount, _ in pairs]
    return dict(zip(lengths, amounts, strict=True))


def read_duration(text: str, minutes_first: bool = False) -> float:
    """`26:30:00`, `1 day, 2:30:00`, `1d 2h 30m` or `P1DT2H30M` in seconds; else NaN.

    A time of day is the time since midnight. `minutes_first` makes 26:30 minutes and seconds.
    """
    parts = duration_parts(text, minutes_first)
    return round(sum(unit * n for unit, n in parts.items()), 9) if parts else math.nan
