"""What stands beside a difference: its segments, and how far an adjustment can be trusted."""

import math

from workbench.base.chart import Figure
from workbench.base.values import Result


class Segment(Result):
    """The difference among the rows with one value of a column."""

    name: str
    rows: int
    difference: float
    low: float = math.nan
    high: float = math.nan
    unsupported: str | None = None


class Balance(Result):
    """A column's standardised mean difference between the groups, before and after weighting."""

    column: str
    before: float
    after: float


class Overlap(Result):
    """Of the two groups' `rows`, so many are `alone`: the other group has few like them."""

    rows: int
    alone: int
    lacking: bool
    apart_in: list[str]  # the columns in which the groups differ most
    # If it is lacking, or `trim` is asked for: the rows of the reference and of the group that can
    # be compared, and the effect among them.
    comparable: list[int] = []
    difference: float = math.nan
    low: float = math.nan
    high: float = math.nan
    figure: Figure


class Cause(Result):
    """The shares of the group and of the value that a column explains.

    `strength` is the share of both that would bias as much, to set beside a robustness value.
    """

    column: str
    of_group: float
    of_value: float
    strength: float


class Sensitivity(Result):
    of_interval: float  # the robustness value at which the interval reaches 0
    strongest: Cause | None
