"""The frequency of a time column: which period each time falls in, and how long a season is."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats, column_kind
from workbench.base.errors import WorkbenchError
from workbench.base.recipe import Frequency
from workbench.base.text import count, number
from workbench.base.values import Result
from workbench.sources.as_of import DAY, span_of

Unit = Literal["number", "second", "weekday", "month", "yyyymm"]
WEEK, MONDAY = 7 * DAY, 4 * DAY
FREQUENCIES: dict[str, tuple[Unit, int]] = {
    "minute": ("second", 60),
    "hour": ("second", 3600),
    "day": ("second", DAY),
    "weekday": ("weekday", 1),
    "week": ("second", WEEK),
    "month": ("month", 1),
    "quarter": ("month", 3),
    "year": ("month", 12),
}
SLACK = 0.25  # a time may be this share of a period early, as a report is before a holiday
REGULAR_SHARE = 0.9
LAST_DAY = 31


class Calendar(Result):
    """Period 0 starts at `anchor`, in its unit, so that any file of the series counts alike.

    It is not `regular` if times were gathered into periods, and do not name them.
    """

    unit: Unit
    step: float
    anchor: float = 0
    day: int = 1  # of the month
    regular: bool = True

    @classmethod
    def of(cls, times: pd.Series, frequency: Frequency | None = None) -> "Calendar":
        distinct = pd.Series(times.dropna().unique()).sort_values()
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
            return _of_numbers(as_floats(distinct))
        found = _of_dates(distinct)
        if frequency is None and found.fits(distinct):
            return found
        days = np.ptp(as_floats(distinct))
        by_span = "day" if days > 30 else "hour" if days > 1 else "minute"
        unit, step = FREQUENCIES[frequency or by_span]
        if (unit, step) == (found.unit, found.step) and found.fits(distinct):
            return found
        return cls(unit=unit, step=step, anchor=MONDAY if step == WEEK else 0, regular=False)

    def _positions(self, times: pd.Series) -> np.ndarray:
        values = as_floats(times)
        if self.unit == "month":
            return np.asarray((times.dt.year - 1970) * 12 + times.dt.month - 1, float)
        if self.unit == "yyyymm":
            return np.asarray(values // 100 * 12 + values % 100 - 1)
        if self.unit == "weekday":
            weeks, day = np.divmod(np.floor(values) + 3, 7)  # from a Monday
            return np.asarray(weeks * 5 + np.minimum(day, 4))
        return np.round(values * DAY, 3) if self.unit == "second" else values

    def periods(self, times: pd.Series) -> np.ndarray:
        """Whole numbers, and NaN for a missing time."""
        slack = SLACK if self.regular else 0
        return np.floor((self._positions(times) - self.anchor) / self.step + slack)

    def fits(self, times: pd.Series) -> bool:
        """Whether these distinct times each name a period, and most periods have one."""
        periods = self.periods(times)
        off = (self._positions(times) - self.anchor) / self.step - periods
        named = np.mean(np.abs(off) <= SLACK) >= REGULAR_SHARE
        return bool(named and np.mean(np.diff(periods) == 1) >= 0.5)

    def times(self, periods: np.ndarray) -> Any:
        at = np.asarray(periods) * self.step + self.anchor
        if self.unit == "number":
            return at.astype(int) if (at % 1 == 0).all() else at.round(6)
        if self.unit == "yyyymm":
            return (at // 12 * 100 + at % 12 + 1).astype(int)
        if self.unit == "second":
            return pd.to_datetime(np.round(at * 1000), unit="ms")
        if self.unit == "weekday":
            return pd.to_datetime(at // 5 * 7 + at % 5 - 3, unit="D")
        months = pd.DatetimeIndex(at.astype(int).astype("datetime64[M]"))
        return months + pd.to_timedelta(np.minimum(self.day, months.days_in_month) - 1, "D")

    @property
    def is_dated(self) -> bool:
        return self.unit in ("second", "weekday", "month")

    @property
    def noun(self) -> str:
        """For one period, as in `14 days`."""
        if self.unit == "number":
            return {1 / 12: "month", 1 / 4: "quarter"}.get(self.step, "period")
        unit = "month" if self.unit == "yyyymm" else self.unit
        return next((n for n, each in FREQUENCIES.items() if each == (unit, self.step)), "period")

    @property
    def words(self) -> str:
        if self.noun != "period":
            return f"every {self.noun}"
        if self.unit == "second":
            return f"every {count(*span_of(self.step))}" if self.step >= 1 else "sub-second"
        steps = f"in steps of {number(self.step)}"
        return steps if self.unit == "number" else f"{steps} months"

    @property
    def seasons(self) -> list[int]:
        """In periods, the shortest first."""
        cycles = {"second": [DAY, WEEK, 52 * WEEK], "weekday": [5, 260], "number": [1]}
        lengths = np.array(cycles.get(self.unit, [12])) / self.step
        return [round(each) for each in lengths if each > 1.5 and abs(each - round(each)) < 0.2]


def _mode(values: np.ndarray) -> float:
    return float(pd.Series(values).mode().iloc[0])


def _of_numbers(values: np.ndarray) -> Calendar:
    values = values[np.isfinite(values)]
    is_month = (values % 1 == 0) & (values % 100 >= 1) & (values % 100 <= 12)
    if (is_month & (values > 180_000) & (values < 220_000)).all():
        return Calendar(unit="yyyymm", step=1)
    gaps = np.diff(values)
    step = max(_mode(gaps.round(9)), 1e-9)
    parts = round(1 / step)  # of a year, as in 2024.083
    step = 1 / parts if parts > 1 and abs(parts * step - 1) < 0.1 else step
    return Calendar(unit="number", step=step, anchor=float(values[-1] % step))


def _of_dates(times: pd.Series) -> Calendar:
    seconds = np.round(as_floats(times) * DAY, 3)
    step = max(_mode(np.diff(seconds)), 0.001)
    if np.median(np.diff(seconds)) > 28 * DAY:
        months = ((times.dt.year - 1970) * 12 + times.dt.month - 1).to_numpy()
        step = max(_mode(np.diff(months)), 1)
        day = LAST_DAY if times.dt.is_month_end.all() else int(_mode(times.dt.day.to_numpy()))
        return Calendar(unit="month", step=step, anchor=_mode(months % step), day=day)
    if step == DAY and len(times) > 10 and (times.dt.day_of_week < 5).all():
        return Calendar(unit="weekday", step=1)
    return Calendar(unit="second", step=step, anchor=_mode(seconds % step))
