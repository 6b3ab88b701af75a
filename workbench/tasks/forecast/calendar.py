"""The sequence of periods that a table has: which one each time falls in, and which come next."""

from calendar import day_name
from typing import Any, Literal

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats
from workbench.base.errors import WorkbenchError
from workbench.base.text import count, number
from workbench.base.values import Result
from workbench.sources.as_of import DAY, span_of
from workbench.sources.formats import ColumnFormat, cell_text
from workbench.sources.times import label

Unit = Literal["number", "second", "month", "day of month", "fiscal week"]
WEEK, MONDAY, YEAR = 7 * DAY, -3 * DAY, 365.25 * DAY
LAST_DAY, YEAR_WEEKS = 31, 52
SLACK = 0.25  # a time may be this share of a period early, as a report is before a holiday
NOUNS: dict[tuple[Unit, float], str] = {
    ("second", 60): "minute",
    ("second", 3600): "hour",
    ("second", DAY): "day",
    ("second", WEEK): "week",
    ("month", 1): "month",
    ("month", 3): "quarter",
    ("month", 12): "year",
}
SECONDS: dict[Unit, float] = {
    "second": 1,
    "month": YEAR / 12,
    "day of month": YEAR / 12 / LAST_DAY,
    "fiscal week": YEAR / YEAR_WEEKS,
}
SEASONS: dict[Unit, list[float]] = {
    "second": [DAY, WEEK, YEAR_WEEKS * WEEK],
    "day of month": [YEAR / 12, YEAR],
}
PANDAS_PERIODS = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}


class Calendar(Result):
    """A grid of `step` units from `anchor`. Of each `cycle` of steps, the `open` ones are periods.

    Weekdays are 5 of 7 days, paydays 2 of a month's 31, and 4-4-5 periods 3 of 13 weeks. Periods
    are counted from the anchor, so any file of the series counts alike. A calendar is not
    `regular` if times were gathered into periods, and do not name them.
    """

    unit: Unit
    step: float
    anchor: float = 0
    cycle: int = 1
    open: tuple[int, ...] = (0,)
    day: int = 1  # of the month; or of the year, the earliest on which a fiscal year begins
    weekday: int = 0  # on which a fiscal year begins
    rule: str = ""  # pandas' name for a day that moves within the month, as `BME`
    regular: bool = True
    slack: float = SLACK
    staggered: bool = False  # each series names the period by a day of its own

    def steps(self, times: pd.Series) -> np.ndarray:
        """Where each time is on the grid, open or not."""
        return (self._units(times) - self.anchor) / self.step

    def _units(self, times: pd.Series) -> np.ndarray:
        values = as_floats(times)
        if self.unit == "number":
            return values
        if self.unit == "second":
            return np.round(values * DAY, 3)
        if self.unit == "fiscal week":
            years = _since_1970(times, "Y") + 1
            for _ in range(2):
                years -= values < self._year_starts(years)
            weeks = (np.floor(values) - self._year_starts(years)) / 7
            return np.asarray(years * YEAR_WEEKS + np.minimum(weeks, YEAR_WEEKS - 0.5))
        if self.unit == "month":
            return _since_1970(times, "M")
        return np.asarray(_since_1970(times, "M") * LAST_DAY + day_of_month(times) - 1)

    def _year_starts(self, years: np.ndarray) -> np.ndarray:
        """In days. A year of whole weeks has 52, and now and then 53."""
        january = np.nan_to_num(years).astype(int).astype("datetime64[Y]").astype("datetime64[D]")
        earliest = january.astype(int) + self.day - 1
        return np.asarray(earliest + (self.weekday - 3 - earliest) % 7)

    def places(self, times: pd.Series) -> np.ndarray:
        """In periods: a time that is between two of them has a fraction."""
        turns, steps = np.divmod(self.steps(times) - self.open[0], self.cycle)
        starts = np.append(np.subtract(self.open, self.open[0]), self.cycle)
        return np.asarray(turns * len(self.open) + np.interp(steps, starts, range(len(starts))))

    def periods(self, times: pd.Series) -> np.ndarray:
        """Whole numbers, and NaN for a missing time."""
        return np.floor(self.places(times) + (self.slack if self.regular else 0))

    def is_closed(self, times: pd.Series) -> np.ndarray:
        """Whether each time is on a day, or at an hour, that the calendar passes over."""
        if not self.has_closed_times:
            return np.zeros(len(times), bool)
        steps = np.floor(self.steps(times) + (self.slack if self.regular else 0))
        return np.asarray(~np.isin(steps % self.cycle, self.open) & ~np.isnan(steps))

    def times(self, periods: np.ndarray) -> Any:
        turns, place = np.divmod(np.asarray(periods).astype(int), len(self.open))
        at = (turns * self.cycle + np.take(self.open, place)) * self.step + self.anchor
        if self.unit == "number":
            return at.astype(int) if (at % 1 == 0).all() else at.round(6)
        if self.unit == "second":
            return pd.DatetimeIndex(np.round(at * 1000).astype(int).astype("datetime64[ms]"))
        if self.unit == "fiscal week":
            days = self._year_starts(at // YEAR_WEEKS) + at % YEAR_WEEKS * 7
            return pd.DatetimeIndex(days.astype(int).astype("datetime64[D]"))
        day = self.day if self.unit == "month" else at % LAST_DAY + 1
        at = at if self.unit == "month" else at // LAST_DAY
        months = pd.DatetimeIndex(at.astype(int).astype("datetime64[M]"))
        if self.rule:
            return months.map(pd.tseries.frequencies.to_offset(self.rule).rollforward)
        return months + pd.to_timedelta(np.minimum(day, months.days_in_month) - 1, "D")

    def label(self, period: int, format: ColumnFormat | None = None) -> str:
        time = self.times(np.array([period]))[0]
        if not self.is_dated:
            return f"{time:.12g}"
        return label(time, format) if format else cell_text(time)

    def named_like(self, time: pd.Timestamp) -> "Calendar":
        """The same periods, each named by the day that stands in it as `time` does in its own."""
        times = pd.Series([time])
        later = self.places(times)[0] % 1 * self.step
        return self.model_copy(
            update={"anchor": self.anchor + round(later), "day": int(day_of_month(times)[0])}
        )

    def within(self, periods: np.ndarray, per: str) -> pd.DatetimeIndex:
        """The start of the day, week, month, quarter or year that each period's time falls in."""
        unit, step = next(grid for grid, noun in NOUNS.items() if noun == per)
        if not self.is_dated or (per != self.noun and self.seconds > 0.9 * step * SECONDS[unit]):
            raise WorkbenchError(f"Periods that come {self.words} do not add up to a {per}.")
        return pd.DatetimeIndex(self.times(periods).to_period(PANDAS_PERIODS[per]).start_time)

    @property
    def is_dated(self) -> bool:
        return self.unit != "number"

    @property
    def has_closed_times(self) -> bool:
        """In other cycles, a period lasts until the next."""
        return self.cycle > 1 and self.unit in ("second", "month") and self.step != WEEK

    @property
    def seconds(self) -> float:
        """The usual length of a period."""
        steps = 1 if self.has_closed_times else self.cycle / len(self.open)
        return steps * self.step * SECONDS[self.unit]

    @property
    def noun(self) -> str:
        """For one period, as in `14 days`."""
        if self.unit == "number":
            parts = len(self.open) if self.cycle > 1 else 1 / self.step
            return {12: "month", 4: "quarter"}.get(round(parts), "period")
        if self.cycle > 1 and not self.has_closed_times:
            return "period"
        noun = NOUNS.get((self.unit, self.step), "period")
        return "weekday" if noun == "day" and self._closed_days == ["Saturday", "Sunday"] else noun

    @property
    def _one_cycle(self) -> Any:
        return self.times(np.arange(len(self.open)))

    @property
    def _closed_days(self) -> list[str]:
        if self.unit != "second" or self.cycle * self.step != WEEK:
            return []
        return [day_name[day] for day in range(7) if day not in self._one_cycle.day_of_week]

    @property
    def words(self) -> str:
        if self.unit == "day of month":
            return f"{count(len(self.open), 'time')} a month"
        if self.is_dated and self.cycle > 1 and not self.has_closed_times:
            weeks = np.diff([*self.open, self.open[0] + self.cycle])
            return f"every {' or '.join(map(str, np.unique(weeks)))} weeks"
        if self.noun != "period":
            every = f"every {self.noun}"
        elif self.unit == "second":
            every = f"every {count(*span_of(self.step))}" if self.step >= 1 else "sub-second"
        else:
            every = f"in steps of {number(self.step)}{' months' if self.is_dated else ''}"
        if self.noun == "day" and self._closed_days:
            return f"{every} but {', '.join(self._closed_days)}"
        return f"{every} while open" if self.has_closed_times and self.noun != "weekday" else every

    def periods_in(self, seconds: float) -> int | None:
        """How many periods so long a time holds, if that is always the same and more than one."""
        steps = seconds / SECONDS[self.unit] / self.step
        if steps < self.cycle - 0.2:
            if seconds != DAY or self.step >= DAY:
                return None
            each_day = self._one_cycle.day_of_week.value_counts()
            return int(each_day.iloc[0]) if each_day.min() == each_day.max() > 1 else None
        periods = steps / self.cycle * len(self.open)
        return round(periods) if periods > 1.5 and abs(periods - round(periods)) < 0.2 else None

    @property
    def seasons(self) -> list[int]:
        """In periods, the shortest first."""
        if self.unit == "number":
            parts = len(self.open) if self.cycle > 1 else 1 / self.step
            return [round(parts)] if parts > 1.5 and abs(parts - round(parts)) < 0.2 else []
        found = (self.periods_in(each) for each in SEASONS.get(self.unit, [YEAR]))
        return sorted({each for each in found if each})


def _since_1970(times: pd.Series, unit: str) -> np.ndarray:
    whole = times.to_numpy().astype(f"datetime64[{unit}]")
    return np.where(np.isnat(whole), np.nan, whole.astype(int))


def day_of_month(times: pd.Series) -> np.ndarray:
    """The last day of any month is the 31st."""
    return np.where(times.dt.is_month_end, LAST_DAY, times.dt.day)
