"""A log's times as numbers, on which every window holds as many of its days, weeks or months."""

import math
import re
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.base.text import count, number
from workbench.sources.as_of import DAY, span_of

YEAR = 365.25 * DAY
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
SECONDS_IN = {"second": 1, "minute": 60, "hour": 3600, "day": DAY, "week": 7 * DAY}
LENGTH = re.compile(r"\s*(\d{1,9}(?:\.\d+)?)\s*([a-z]*?)s?\s*")
SHORT_UNITS = {"": "day", "d": "day", "h": "hour", "w": "week", "min": "minute", "y": "year"}
SHORTEST_MONTH = 28  # days
FINEST = 2.0**-20  # the tick of times that are fractions


@dataclass(frozen=True)
class Clock:
    """It counts seconds or months since 1970, or the time column's own numbers.

    A `tick` is the step between times that the log can tell apart.
    """

    unit: Literal["second", "month", "number"]
    tick: float

    @classmethod
    def of(cls, times: pd.Series, whole_days: bool) -> Self:
        if times.dtype.kind != "M":
            values = np.unique(times.to_numpy(float))
            return cls("number", _common_step(values) if (values % 1 == 0).all() else FINEST)
        if not whole_days:
            return cls("second", 1)
        days = np.unique(pd.unique(times.to_numpy()).astype("datetime64[D]"))
        if len(days) > 2 and np.diff(days).astype(int).min() >= SHORTEST_MONTH:
            return cls("month", _common_step(days.astype("datetime64[M]").astype(int)))
        return cls("second", DAY * _common_step(days.astype(int)))

    @property
    def day(self) -> float:
        """What lengths are divided by, to be in the `noun`."""
        return DAY if self.unit == "second" else 1

    @property
    def noun(self) -> str:
        return {"second": "days", "month": "months", "number": "time"}[self.unit]

    @property
    def year(self) -> float:
        return {"second": YEAR, "month": 12, "number": math.inf}[self.unit]

    def positions(self, times: pd.Series) -> np.ndarray:
        """Of times that are all known."""
        if self.unit == "number":
            return times.to_numpy(float)
        if self.unit == "month":
            return times.to_numpy().astype("datetime64[M]").astype(float)
        seconds = times.to_numpy().astype("datetime64[s]").astype(float)
        return seconds // DAY * DAY if self.tick >= DAY else seconds

    def times(self, positions: np.ndarray) -> np.ndarray:
        if self.unit == "number":
            return positions if self.tick == FINEST else positions.astype("int64")
        counted = "datetime64[M]" if self.unit == "month" else "datetime64[s]"
        return positions.astype("int64").astype(counted).astype("datetime64[us]")

    def label(self, position: float) -> str:
        (time,) = self.times(np.array([position]))
        if self.unit == "number":
            return f"{time:.15g}"
        return str(pd.Timestamp(time)).removesuffix(" 00:00:00")

    def length(self, text: str, what: str) -> float:
        """In whole ticks. Among dates a bare number is days, and a month a twelfth of a year."""
        found = LENGTH.fullmatch(text.lower())
        amount, unit = (float(found[1]), found[2]) if found else (0, "")
        if self.unit == "number":
            if unit or not amount:
                raise WorkbenchError(f"{what} is `{text}`. The times are numbers, so give one too.")
            return self.whole(amount)
        unit = SHORT_UNITS.get(unit, unit)
        if not amount or unit not in SECONDS_IN | MONTHS_IN:
            raise WorkbenchError(f"{what} is `{text}`. Give a length such as 90 days or 6 months.")
        if unit in MONTHS_IN:
            seconds = round(amount * MONTHS_IN[unit] * YEAR / 12 / DAY) * DAY
        else:
            seconds = math.ceil(amount * SECONDS_IN[unit])
        length = seconds if self.unit == "second" else 12 * seconds / YEAR
        if length < 0.9 * self.tick:
            raise WorkbenchError(
                f"{what} is `{text}`, and the log's times go in steps of {self.words(self.tick)}."
            )
        return self.whole(length)

    def whole(self, length: float) -> float:
        """The nearest length in whole ticks, and at least one."""
        return max(round(length / self.tick), 1) * self.tick

    def words(self, length: float) -> str:
        if self.unit == "number":
            return number(length, 6)
        return count(round(length), "month") if self.unit == "month" else count(*span_of(length))


def _common_step(values: np.ndarray) -> int:
    return int(np.gcd.reduce(np.diff(values).astype("int64"))) or 1
