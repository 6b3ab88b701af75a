"""Which days are public holidays or the user's own events, or lie next to one."""

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import Any

import holidays
import pandas as pd
from holidays.registry import COUNTRIES

from workbench.base.errors import WorkbenchError, listed
from workbench.base.event_dates import event_days
from workbench.base.recipe import Forecast

REACH = 3  # days before and after a holiday or an event
EASTER = "Easter Sunday"
PUBLIC = "(public)"
WEEKEND = (5, 6)


@cache
def countries() -> dict[str, str]:
    """Each code with its country's name."""
    by_name = sorted(COUNTRIES.items())
    return {code: name.replace("_", " ").title() for name, (_, code, *_) in by_name}


def regions(country: str) -> dict[str, str]:
    """Its subdivisions' codes, such as `DE-BY`, each with its name if it has one."""
    known = holidays.country_holidays(country)
    aliases = sorted(known.subdivisions_aliases.items(), key=lambda each: len(each[0]))
    names = {code: name for name, code in aliases}
    return {f"{country}-{code}": names.get(code, "") for code in known.subdivisions}


def place_of(code: str) -> tuple[str, str | None]:
    """The country and the subdivision that a code such as `DE-BY` names, in any letter case."""
    country, _, region = code.upper().partition("-")
    if country not in countries():
        raise _unknown(code, country, countries())
    spelt = {each.upper(): each.partition("-")[2] for each in regions(country)}
    if region and code.upper() not in spelt:
        raise _unknown(code, region, regions(country) or {country: countries()[country]})
    return country, spelt.get(code.upper())


def _unknown(code: str, typed: str, known: Mapping[str, str]) -> WorkbenchError:
    """What was typed may be a name, its start, or a longer code."""
    words = {name.upper(): each for each, name in known.items()}
    words |= {each.rpartition("-")[2].upper(): each for each in known}
    for _, own, *others in COUNTRIES.values():
        words |= dict.fromkeys(others if own in known else (), own)
    begun = [word for word in words if typed and word.startswith(typed)]
    close = [typed] if typed in words else [*begun, *get_close_matches(typed, words, 5, 0)]
    nearest = list(dict.fromkeys(words[word] for word in close))[:4]
    named = ", ".join(f"`{each}` ({known[each]})".removesuffix(" ()") for each in nearest)
    return WorkbenchError(f"There are no holidays for the code `{code}`. Nearest: {named}.")


@dataclass(frozen=True, eq=False)
class Holidays:
    """`starts` has each period of a panel and of its horizon, and one more. By day, `days` has the
    nearest holiday or event within reach: its `name`, the `offset` in days from it, and its `kind`,
    which is `PUBLIC` or else the name.
    """

    starts: pd.DatetimeIndex
    days: pd.DataFrame
    weekend: tuple[int, ...]

    @classmethod
    def of(cls, asked: Forecast, times: Any) -> "Holidays":
        """`times` name those periods."""
        if not isinstance(times, pd.DatetimeIndex):
            raise WorkbenchError("Holidays and events need dates, and the time column has numbers.")
        years = range(times[0].year - 1, times[-1].year + 2)
        # In English, or the names would follow the machine's language.
        public = [
            holidays.country_holidays(*place_of(code), years, language="en_US")
            for code in asked.holidays
        ]
        dates = pd.DataFrame(_dates(public, asked.events, years), columns=["day", "name", "kind"])
        offsets = pd.DataFrame({"offset": sorted(range(-REACH, REACH + 1), key=abs)})
        near = offsets.merge(dates, how="cross")
        near["day"] = pd.to_datetime(near["day"]) + pd.to_timedelta(near["offset"], "D")
        days = near.drop_duplicates("day").set_index("day").sort_index()
        if times.is_month_end.all():
            times = times + pd.Timedelta(days=1) - pd.DateOffset(months=_months_apart(times))
        return cls(times, days, tuple(public[0].weekend) if public else WEEKEND)

    @property
    def by_day(self) -> bool:
        """Whether a period is a day or less."""
        return bool((self.starts[1:] - self.starts[:-1]).min() <= pd.Timedelta(days=1))

    def notes(self, periods: int) -> Iterator[str]:
        """On those after the first `periods`, which are to be forecast."""
        days, edges = self.days[self.days["offset"] == 0], self.starts.normalize()
        past = days[(days.index >= edges[0]) & (days.index < edges[periods])]
        ahead = days[(days.index >= edges[periods]) & (days.index < self.starts[-1])]
        is_known = ahead["kind"].isin(past["kind"])
        if is_known.any():
            yield f"Holidays and events ahead: {listed(ahead['name'][is_known].unique())}."
        if not is_known.all():
            new = listed(ahead["name"][~is_known].unique())
            yield f"The history has nothing like {new} to learn from, so no effect is forecast."


def _months_apart(times: pd.DatetimeIndex) -> int:
    return round((times[1] - times[0]).days / 30.4)


def _dates(
    public: Sequence[Mapping[dt.date, str]], events: Mapping[str, Sequence[str]], years: range
) -> Iterator[tuple[dt.date, str, str]]:
    """A day that has several keeps the first."""
    named = sorted(each for country in public for each in country.items())
    yield from ((day, name, PUBLIC) for day, name in named)
    for name, dates in events.items():
        yield from ((day, name, name) for each in dates for day in event_days(each, years))
    if any("Christmas" in name for _, name in named):  # where it is no day off, it still tells
        yield from ((day, EASTER, EASTER) for day in event_days("easter", years))
