"""Ways of writing that no single cell gives away, and that only a whole column shows."""

import datetime as dt
import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from workbench.sources.dates import LAST_SHORT_YEAR, read_date
from workbench.sources.durations import DAY, HOUR, MINUTE, WITH_COLONS, duration_parts
from workbench.sources.numbers import CREDIT_OR_DEBIT, read_number

READABLE = 0.8  # the share of cells that must be numbers, or dates, for the column to be
ONE_UNIT = re.compile(r"-?[\d.,]+ ?[^\W\d]+\.?")
TIME_OF_DAY = re.compile(r"([01]?\d|2[0-4]):\d\d(?::(\d\d)[.\d]*)? ?([ap]m)?", re.I)
MOST_CLOCK_LEVELS = 48  # half-hourly times of day still make usable categories
FEWEST_ID_ROWS = 20  # in fewer rows, anything may be unique
DAWN = 6  # hours; if every time is earlier, they are durations
LONGEST_RACE = 3  # hours; 12:05 beside 1:02:03 is minutes, and beside 9:02:03 a time of day

CHOICES = re.compile(r"(?:[1-9]\d{0,2}|0)(?:[,;|] ?(?:[1-9]\d{0,2}|0))*")
# Decimals would have the smaller digits first this often in one column of 250, or fewer.
FEWEST_ORDERED_PAIRS = 8

BIRTH_NAME = re.compile(r"birth|born|(?<![a-z])dob(?![a-z])|geb(urt|oren)|naiss|nacim|出生", re.I)
FUTURE_NAME = re.compile(r"expir|matur|retire|(?<![a-z])(due|until)(?![a-z])", re.I)
DECADE = 10  # years; the future must fit better than the past by this much, and start this soon
MANY_YEARS = 20  # in fewer, a long stretch without a date may be chance


def duration_format(counts: Counter[str]) -> dict[str, Any]:
    """The settings of a `ColumnFormat` for these cells, if they are durations or times of day.

    Amounts of a single unit, as in `12 min`, are ordinary numbers with a unit.
    """
    parts = {text: found for text in counts if (found := duration_parts(text))}
    units = {unit for found in parts.values() for unit in found}
    if not parts or (len(units) == 1 and all(map(ONE_UNIT.fullmatch, parts))):
        return {}
    may_be_months = not units & {HOUR, 1} and any(re.search(r"\dm\b", text) for text in parts)
    if may_be_months and max(units) >= DAY:  # 3m beside 1y
        return {}
    laps = units == {MINUTE, 1} and all(":" in text for text in parts)  # 1:02.5, beside 59.8
    bare = [text for text in counts if (n := read_number(text)) == 0 or (laps and n > 0)]
    if sum(counts[text] for text in [*parts, *bare]) < READABLE * counts.total():
        return {}
    unit = "seconds" if laps else "days" if max(units) > DAY else ""
    return {"clock": True, "unit": unit, "minutes_first": laps or _has_minutes_first(parts)}


def _has_minutes_first(texts: Collection[str]) -> bool:
    """Whether the hours are left out below one hour, as in 59:30 and 1:02:03."""
    clocks = [found for text in texts if (found := WITH_COLONS.fullmatch(text))]
    short = [int(each["first"]) for each in clocks if not each["third"] and not each["days"]]
    hours = [int(each["first"]) for each in clocks if each["third"] and not each["days"]]
    if not short or not hours or max(short) <= 2 * max(hours):
        return False
    return max(short) > DAY / HOUR or max(hours) <= LONGEST_RACE


def are_time_slots(sample: pd.Series) -> bool:
    """Whether the cells are a few round times of day, which serve better as categories."""
    distinct = sample.unique()
    if len(distinct) > MOST_CLOCK_LEVELS or len(distinct) >= max(FEWEST_ID_ROWS, len(sample) / 2):
        return False
    times = [TIME_OF_DAY.fullmatch(text) for text in distinct if duration_parts(text)]
    if not all(time and not int(time[2] or 0) for time in times):
        return False
    return any(time and (time[3] or int(time[1]) >= DAWN) for time in times)


def are_choices(texts: Collection[str], beside_points: bool) -> bool:
    """Whether distinct cells such as `2,4` list the answers ticked, and are no decimals.

    `beside_points` says that the file's other numbers have decimal points.
    """
    lists = {text: re.findall(r"\d+", text) for text in texts if CHOICES.fullmatch(text)}
    several = {text: picks for text, picks in lists.items() if len(picks) > 1}
    if len(lists) < READABLE * len(texts) or not several:
        return False
    no_numbers = sum(math.isnan(read_number(text)) for text in several)
    if no_numbers >= min(len(several), max(2, len(several) / 10)):
        return True
    pairs = [[int(pick) for pick in picks] for picks in several.values()]
    if any(len(set(picks)) < len(picks) or max(picks) >= 100 for picks in pairs):
        return False
    ordered = all(picks == sorted(picks) for picks in pairs)
    firsts, lasts = ({picks[at] for picks in pairs} for at in (0, -1))
    if beside_points:
        options = {int(text) for text in lists if text not in several}
        known = len((firsts | lasts) & options) >= len(firsts | lasts) / 2
        return known and lasts != {5}  # 3,5 and 4,5 are halves
    has_singles = len(lists) - len(several) > 2
    return ordered and has_singles and len(pairs) >= FEWEST_ORDERED_PAIRS and len(firsts) > 2


def minus_word(texts: Sequence[str]) -> str:
    """Debits are negative, as on a bank's statement, unless only the credits are marked."""
    sides = {found[1] if (found := CREDIT_OR_DEBIT.search(text)) else "" for text in texts}
    if len(sides) < 2:
        return ""
    numbers = sum(not math.isnan(read_number(CREDIT_OR_DEBIT.sub("", text))) for text in texts)
    if numbers < READABLE * len(texts):
        return ""
    return "DR" if "DR" in map(str.upper, sides) else "CR" if "CR" in sides else ""  # Cr: crore


def has_dash_for_zero(text: pd.Series) -> bool:
    """Whether amounts are laid out as in accounts, where zero is a dash and never a digit."""
    dashes = text[text.str.fullmatch(r"\s*[-–—]\s*")]
    if dashes.empty or text.str.fullmatch(r"\D*0[0.,]*\D*").any():
        return False
    padded = dashes.str.endswith("  ").all() and not text.str.contains(r"\d  $").any()
    return bool(padded or text.str.contains(r"\(.*\d.*\)").any())


def short_years(sample: pd.Series) -> set[int]:
    """The years, from 0 to 99, that are written with two digits."""
    texts = sample[~sample.str.contains(r"^\d{4}|\D\d{4}(?:$|[ ,T])")].unique()
    years = ([read_date(text, True, last)[:4] for last in (1999, 2099)] for text in texts)
    return {int(early) % 100 for early, late in years if early != late}


def last_year(name: str, short: Collection[int]) -> int:
    """The latest year that two digits mean: the one that keeps the `short` years closest together.

    In doubt they are in the past hundred years, and nobody is born in the future.
    """
    now = dt.date.today().year
    if FUTURE_NAME.search(name):
        return LAST_SHORT_YEAR
    if not short:
        return now

    def years(last: int) -> list[int]:
        return [last - (last - each) % 100 for each in short]

    def cost(last: int) -> int:
        if min(years(last)) > now + DECADE:
            return 100 + DECADE
        if now < min(years(last)) and last <= now + DECADE:
            return -1  # the coming years, rather than those of a century ago
        span = max(years(last)) - min(years(last))
        return span if last == now else span + DECADE

    may_be_old = BIRTH_NAME.search(name) or len(short) >= MANY_YEARS
    candidates = [now, *years(now)] if may_be_old else [now]
    if not BIRTH_NAME.search(name):
        candidates += [year for year in years(LAST_SHORT_YEAR) if year > now]
    return min(candidates, key=cost)


def widened_last_year(name: str, last: int, dates: pd.Series) -> int:
    """For new files, whose dates may be somewhat earlier or later than these."""
    if pd.isna(first := dates.min()):
        return last
    now = dt.date.today().year
    centred = (first.year + dates.max().year + 100) // 2
    latest = now if BIRTH_NAME.search(name) else LAST_SHORT_YEAR
    return max(last, min(latest, max(centred, min(now, first.year + 100 - DECADE))))
