"""Works out a calendar: of those that the times suggest, the one that gives them back best."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats, column_kind
from workbench.base.errors import WorkbenchError, listed
from workbench.base.recipe import Frequency
from workbench.base.text import count
from workbench.sources.as_of import DAY
from workbench.sources.formats import cell_text
from workbench.tasks.forecast.calendar import (
    LAST_DAY,
    MONDAY,
    NOUNS,
    SLACK,
    WEEK,
    YEAR_WEEKS,
    Calendar,
    day_of_month,
)

LATEST_TIMES = 50_000  # are enough to tell: five weeks of minutes
NAMED_SHARE = 0.9  # of the times must each name a period
DENSE, SPARSE = 0.5, 0.15  # shares of periods that have a row
RARELY_OPEN = 0.05
CHANCE = 0.005  # that a day with no rows in any week is open all the same
SHORTEST_SLOT = 900  # seconds; orders are stamped to the minute, and are not counts by the minute
EARLY_PAY = 0.4  # of half a month, as 26 February is for the month's last day
MOVING_DAYS = ("BME", "BMS")  # the last and the first working day of a month


def calendar_of(
    times: pd.Series, frequency: Frequency | None = None, series: np.ndarray | None = None
) -> Calendar:
    """`series` numbers the series of each time. No time is missing."""
    distinct = _distinct(times)
    if column_kind(times) not in ("date", "number"):
        raise WorkbenchError(
            f"A forecast needs dates or numbers in `{times.name}`, which holds labels such as "
            f"`{distinct.iloc[0]}`."
        )
    if len(distinct) < 3:
        raise WorkbenchError(f"`{times.name}` has only {count(len(distinct), 'time')}.")
    if column_kind(times) == "number":
        if frequency:
            raise WorkbenchError(f"A frequency needs dates, and `{times.name}` holds numbers.")
        if found := _best(distinct):
            return found
        raise WorkbenchError(
            f"`{times.name}` does not go in even steps, so there is no next period: it ends with "
            f"{listed([cell_text(each) for each in distinct.tail(4)])}."
        )
    series = np.zeros(len(times), int) if series is None else series
    found = _named_periods(times, distinct, series)
    if found and frequency in (None, found.noun):
        return found
    if not frequency:
        return _gathered_densely(distinct)
    asked = gathered(distinct, frequency)
    if found and asked.seconds < 0.9 * found.seconds:
        raise WorkbenchError(f"`{times.name}` comes {found.words}, and has no {frequency}s.")
    return asked


def gathered(distinct: pd.Series, frequency: str) -> Calendar:
    """Periods of this length, but for the days and hours in which nothing ever happens."""
    if frequency == "weekday":
        days = (0, 1, 2, 3, 4)
        return Calendar(unit="second", step=DAY, anchor=MONDAY, cycle=7, open=days, regular=False)
    unit, step = next(grid for grid, noun in NOUNS.items() if noun == frequency)
    plain = Calendar(unit=unit, step=step, anchor=MONDAY if step == WEEK else 0, regular=False)
    closed = list(_with_closed_times(plain, distinct)) if frequency in ("hour", "day") else []
    return max([plain, *closed], key=lambda each: _cover(each, distinct))


def _gathered_densely(distinct: pd.Series) -> Calendar:
    days = np.ptp(as_floats(distinct))
    finest = "day" if days > 14 else "hour" if days > 1 else "minute"
    nouns = list(NOUNS.values())
    for noun in nouns[nouns.index(finest) :]:
        if _cover(calendar := gathered(distinct, noun), distinct) >= SPARSE:
            break
    return calendar


def _distinct(times: pd.Series) -> pd.Series:
    return pd.Series(times.unique()).sort_values(ignore_index=True)


def _named_periods(times: pd.Series, distinct: pd.Series, series: np.ndarray) -> Calendar | None:
    """The calendar whose periods the times name, if there is one."""
    found = _best(distinct)
    longest = times[series == np.bincount(series).argmax()]
    rows = longest.value_counts()
    if len(rows) >= 3 and len(rows) < len(distinct) and (own := _best(_distinct(longest))):
        is_coarser = not found or found.seconds < 0.9 * own.seconds
        if is_coarser and own.cycle == 1 and (shared := _staggered(own, times, series)):
            return shared
    if found and found.seconds < SHORTEST_SLOT:
        is_tally = rows.value_counts(normalize=True).iloc[0] >= NAMED_SHARE
        return found if is_tally and _cover(found, _distinct(longest)) >= DENSE else None
    return found


def _staggered(own: Calendar, times: pd.Series, series: np.ndarray) -> Calendar | None:
    """One series' calendar for them all, if the others keep it too, each on a day of its own."""
    steps = own.steps(times)
    start = steps[steps > steps.max() - 1 + 1e-9].min()
    anchor = round((own.anchor + start * own.step) % own.step, 3)
    shared = own.model_copy(update={"anchor": anchor, "slack": 0, "staggered": True})
    places = pd.DataFrame({"series": series, "place": shared.places(times)}).drop_duplicates()
    gaps = places.sort_values("place").groupby("series")["place"].diff().dropna()
    return shared if np.isclose(gaps, 1).mean() >= NAMED_SHARE else None


def _best(distinct: pd.Series) -> Calendar | None:
    """The simpler calendars come first, and win a tie."""
    latest = distinct.tail(LATEST_TIMES)
    suggested = _of_dates(latest) if column_kind(latest) == "date" else _of_numbers(latest)
    fit, best = max(((_fit(each, latest), each) for each in suggested), key=lambda pair: pair[0])
    return best if fit else None


def _fit(calendar: Calendar, distinct: pd.Series) -> float:
    """0 unless the times each name a period. Then higher, the more it gives back and no others."""
    places, periods = calendar.places(distinct), calendar.periods(distinct)
    is_named = (np.abs(places - periods) <= SLACK) & (np.diff(periods, prepend=np.nan) != 0)
    if is_named.mean() < NAMED_SHARE:
        return 0
    given_back = as_floats(pd.Series(calendar.times(periods)))
    exact = np.isclose(given_back, as_floats(distinct), rtol=0, atol=1e-6).mean()
    cover = _cover(calendar, distinct)
    is_dense = np.mean(np.diff(periods) == 1) >= DENSE
    is_long = not calendar.is_dated or calendar.seconds >= DAY
    if not is_dense and not (exact > 0.99 and cover >= SPARSE and is_long):
        return 0
    return round(float(is_named.mean() * cover * (1 + exact / 4)), 6)


def _cover(calendar: Calendar, distinct: pd.Series) -> float:
    periods = calendar.periods(distinct)
    return float((np.count_nonzero(np.diff(periods)) + 1) / (np.ptp(periods) + 1))


def _mode(values: np.ndarray) -> float:
    return float(pd.Series(values).mode().iloc[0])


def _usual_steps(values: np.ndarray) -> list[float]:
    """The commonest gap, and the longest step that all the common gaps are made of."""
    gaps = pd.Series(np.diff(values).round(6))
    shares = gaps[gaps > 0].value_counts(normalize=True).sort_index()
    if shares.empty:
        return []
    common = shares.index[(shares >= RARELY_OPEN) & (shares.index % 1 == 0)]
    divisor = np.gcd.reduce(common.astype(int)) if len(common) else shares.idxmax()
    return list(dict.fromkeys([float(shares.idxmax()), float(divisor)]))


def _of_numbers(distinct: pd.Series) -> Iterator[Calendar]:
    values = as_floats(distinct)
    for step in _usual_steps(values) or [1e-9]:
        parts = round(1 / step)  # of a year, as in 2024.083
        even = 1 / parts if parts > 1 and abs(parts * step - 1) < 0.1 else step
        measured = float(np.ptp(values) / max(np.round(np.diff(values) / step).sum(), 1))
        for each in (even, measured):  # a week is not quite a 52nd
            yield Calendar(unit="number", step=each, anchor=float(values[-1] % each))
    if 180_000 < values[0] < values[-1] < 220_000:  # a year and its period, as 202413
        first, last = int((values % 100).min()), int((values % 100).max())
        yield Calendar(unit="number", step=1, cycle=100, open=range(first, last + 1))


def _of_dates(distinct: pd.Series) -> Iterator[Calendar]:
    seconds = np.round(as_floats(distinct) * DAY, 3)
    usual = float(np.median(np.diff(seconds)))
    if usual > 27 * DAY:
        yield from _of_months(distinct)
    rounded = [round(usual / unit) * unit for unit in (1, 60, 3600) if usual > 0.9 * unit]
    for step in dict.fromkeys([*_usual_steps(seconds), *rounded[::-1]] or [0.001]):
        plain = Calendar(unit="second", step=step, anchor=_mode(seconds[-200:] % step))
        yield plain
        yield from _with_closed_times(plain, distinct)
    if 6 * DAY < usual < 20 * DAY:
        days = pd.Series(day_of_month(distinct)).value_counts()
        months = np.ptp(Calendar(unit="month", step=1).steps(distinct)) + 1
        if len(usual_days := sorted(days.index[days > DENSE * months] - 1)) > 1:
            yield Calendar(
                unit="day of month", step=1, cycle=LAST_DAY, open=usual_days, slack=EARLY_PAY
            )
    if usual > 20 * DAY and not (np.diff(seconds) % WEEK).any():
        weeks = Calendar(unit="second", step=WEEK, anchor=seconds[-1] % WEEK)
        yield from _with_cycles(weeks, distinct, [YEAR_WEEKS // 4])
        yield from _of_fiscal_years(distinct)


def _of_months(distinct: pd.Series) -> Iterator[Calendar]:
    months = Calendar(unit="month", step=1).steps(distinct)
    last = distinct.iloc[-1]
    weekday = last.day_name()[:3].upper()
    rules = [*MOVING_DAYS, f"LWOM-{weekday}", f"WOM-{min((last.day + 6) // 7, 4)}{weekday}"]
    for step in _usual_steps(months):
        day = int(_mode(day_of_month(distinct)))
        plain = Calendar(unit="month", step=step, anchor=_mode(months % step), day=day)
        yield plain
        yield from _with_closed_times(plain, distinct)
        yield from (plain.model_copy(update={"rule": rule}) for rule in rules)


def _of_fiscal_years(distinct: pd.Series) -> Iterator[Calendar]:
    """Years of 52 or 53 weeks. One begins after a period that is a week longer than a year ago."""
    weeks = np.diff(as_floats(distinct)) / 7
    parts = round(YEAR_WEEKS / weeks.mean())
    if not 0 < parts < len(weeks):
        return
    for at in range(len(weeks)):
        if weeks[at] != weeks[at % parts :: parts].min() + 1:
            continue
        start = distinct.iloc[at + 1]  # as late as a year can begin, or a day before that
        # By custom it ends on the last such weekday of a month, or on the one nearest to its end.
        is_sooner = any((start - pd.Timedelta(days=back)).day == 1 for back in (0, 3))
        for day in start.day_of_year - np.array([6, 5] if is_sooner else [5, 6]):
            years = Calendar(unit="fiscal week", step=1, day=day, weekday=start.day_of_week)
            begins = np.unique(years.steps(distinct) % YEAR_WEEKS)
            if len(begins) == parts:
                cycle = {"cycle": YEAR_WEEKS, "open": tuple(begins.astype(int).tolist())}
                yield years.model_copy(update=cycle)


def _with_closed_times(plain: Calendar, distinct: pd.Series) -> Iterator[Calendar]:
    lengths = [12] if plain.unit == "month" else [DAY, WEEK]
    cycles = [int(each // plain.step) for each in lengths if each % plain.step == 0]
    return _with_cycles(plain, distinct, cycles if plain.seconds >= 60 else [])


def _with_cycles(plain: Calendar, distinct: pd.Series, cycles: list[int]) -> Iterator[Calendar]:
    """Without the places of each cycle that are empty too often for it to be chance."""
    steps = np.unique(plain.periods(distinct)).astype(int)
    for cycle in cycles:
        places = np.arange(cycle)
        turns = (steps[-1] - places) // cycle - (steps[0] - 1 - places) // cycle
        seen = np.bincount(steps % cycle, minlength=cycle)
        is_open = seen > (RARELY_OPEN * turns if plain.regular else 0)
        lately = np.bincount(steps[steps > steps[-1] - 2 * cycle] % cycle, minlength=cycle)
        is_open |= lately == 2
        if is_open.all() or not is_open.any() or turns.min() < 2:
            continue
        missed = 1 - seen[is_open].sum() / (turns[is_open].sum() + 1)
        # Among the many hours of a week, some quiet ones are empty by chance.
        is_telling = missed < 1 - NAMED_SHARE or cycle * plain.step <= DAY or plain.step >= DAY
        if is_telling and missed ** turns[~is_open].min() < CHANCE:
            open_places = tuple(places[is_open].tolist())
            yield plain.model_copy(update={"cycle": cycle, "open": open_places})
