"""The dates of a user's own event, as a recipe has them."""

import datetime as dt
import re
from collections.abc import Iterable, Iterator

from dateutil.easter import easter

from workbench.base.errors import WorkbenchError

HOW = "2024-11-29, 12-24 for every year, easter-47, or a range such as 2024-07-01..2024-07-14"
LONGEST = 366  # days


def event_days(written: str, years: Iterable[int]) -> Iterator[dt.date]:
    """The days of one date or range. One without a year recurs in each of the `years`."""
    first, _, last = (part.strip().lower() for part in written.partition(".."))
    last = last or first
    dated = [bool(re.match(r"\d{4}-", end)) for end in (first, last)]
    for year in [2000] if all(dated) else years:
        try:
            start, end = _day(first, year), _day(last, year)
            if end < start and not any(dated):  # over the new year
                end = _day(last, year + 1)
        except (ValueError, OverflowError):
            raise WorkbenchError(f"`{written}` is no date. Write {HOW}.") from None
        if dated[0] != dated[1] or not 0 <= (end - start).days < LONGEST:
            raise WorkbenchError(f"`{written}` is no range of up to a year. Write {HOW}.")
        yield from (start + dt.timedelta(days) for days in range((end - start).days + 1))


def _day(text: str, year: int) -> dt.date:
    if moving := re.fullmatch(r"easter(?: ?([-+]) ?(\d+))?", text):
        return easter(year) + dt.timedelta(int("".join(moving.groups("")) or 0))
    if text == "02-29":  # the end of February
        return dt.date(year, 3, 1) - dt.timedelta(1)
    return dt.date.fromisoformat(f"{year}-{text}" if len(text) == 5 else text)
