"""A plot as plain data. The terminal and the HTML report each draw it their own way."""

from typing import Literal

from workbench.base.values import Result


class Series(Result):
    """One set of points.

    A `guide` is a quiet reference line, such as a diagonal or a threshold. `bars` rise from zero,
    as in a histogram. `marked` points stand out from `points` by shape as well as colour. A
    `band` is the outline of an interval, along one bound and back along the other.
    """

    kind: Literal["line", "points", "marked", "bars", "guide", "band"]
    x: list[float]
    y: list[float]
    label: str = ""


class Chart(Result):
    """Series on shared axes. `x_ticks` names positions on the x axis, for dates or categories."""

    series: list[Series]
    x_label: str = ""
    y_label: str = ""
    x_ticks: list[tuple[float, str]] = []
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None


class Bars(Result):
    """Named values, drawn as horizontal bars. There are `left_out` more, which are not given."""

    labels: list[str]
    values: list[float]
    value_label: str = ""
    left_out: int = 0


Figure = Chart | Bars
