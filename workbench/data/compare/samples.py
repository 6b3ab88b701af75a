"""Two samples whose rows may be tied together by a group or by time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.base.design_effect import Design
from workbench.base.errors import WorkbenchError
from workbench.base.splits import Scheme


class Unsupported(WorkbenchError):
    """The data cannot support an interval or a test. The message says why."""


@dataclass(frozen=True)
class Samples:
    """`arm` is 0 for a row of the reference, and 1 for a row of the other sample.

    `groups` and `periods` are codes, the periods in time order; `group` and `time` name them.
    """

    values: np.ndarray
    arm: np.ndarray
    groups: np.ndarray | None = None
    periods: np.ndarray | None = None
    group: str | None = None
    time: str | None = None

    @cached_property
    def rows(self) -> np.ndarray:
        return np.bincount(self.arm, minlength=2)

    @cached_property
    def sides(self) -> list[np.ndarray]:
        return [self.values[self.arm == k] for k in (0, 1)]

    @cached_property
    def means(self) -> np.ndarray:
        # The sum of many equal values is not exact, and its error would pass for a spread.
        return np.array([each.mean() if np.ptp(each) else each[0] for each in self.sides])

    @property
    def difference(self) -> float:
        return float(self.means[1] - self.means[0])

    @cached_property
    def residuals(self) -> np.ndarray:
        return np.asarray(self.values - self.means[self.arm])

    @cached_property
    def units(self) -> np.ndarray:
        """For each row, a code from 0 of what was sampled: its group, or else the row itself."""
        if self.groups is None:
            return np.arange(len(self.arm))
        return np.unique(self.groups, return_inverse=True)[1]

    @property
    def design(self) -> Design:
        scheme = Scheme(group=self.group, time=self.time)
        return Design(scheme, len(self.arm), self.groups, self.periods)

    def only(self, kept: np.ndarray) -> "Samples":
        groups, periods = (None if x is None else x[kept] for x in (self.groups, self.periods))
        return Samples(self.values[kept], self.arm[kept], groups, periods, self.group, self.time)

    def totals(self, units: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        """The sum of `values`, or else the rows, of each unit in each of the two samples."""
        return np.bincount(2 * units + self.arm, values, 2 * (units.max() + 1)).reshape(-1, 2)

    def influences(self, units: np.ndarray) -> np.ndarray:
        """What each unit adds to the error of each mean, with Bell and McCaffrey's correction."""
        leverage = self.totals(units) / self.rows
        return np.asarray(self.totals(units, self.residuals) / self.rows / np.sqrt(1 - leverage))
