"""Where the lines, bars and labels of a figure go. A template writes them as SVG."""

import math
from dataclasses import dataclass, field

import numpy as np

from workbench.base.chart import Bars, Chart, Figure, Series
from workbench.base.text import number

WIDTH, HEIGHT = 420, 280
RIGHT, TOP, BOTTOM = 16, 26, 44
Y_TITLE = 30  # the strip left of the tick labels, which holds the y axis's title
BAR_HEIGHT, MOST_BARS = 22, 30
LETTER = 6.4  # about how wide one is at the size used here
COLOURS, MOST_NAMED_TICKS = 6, 8


@dataclass(frozen=True)
class Label:
    text: str
    x: float
    y: float
    anchor: str
    room: float = WIDTH
    css: str = ""

    @property
    def shown(self) -> str:
        # Scripts without spaces, such as Chinese, are twice as wide.
        widths = np.cumsum([LETTER * (1 + (ord(letter) > 0x2E7F)) for letter in self.text[:200]])
        fits = int((widths <= self.room).sum())
        return self.text if fits == len(self.text) else self.text[: max(fits - 1, 0)] + "…"


@dataclass
class Drawing:
    """A path is its SVG commands and its CSS classes; a bar is its x, y and width."""

    width: int
    height: int
    paths: list[tuple[str, str]] = field(default_factory=list)
    bars: list[tuple[float, float, float]] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)


@dataclass(frozen=True)
class Axis:
    """Values from `low` to `high`, drawn from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    @classmethod
    def over(
        cls, values: np.ndarray, given: tuple[float, float] | None, start: float, end: float
    ) -> "Axis":
        low, high = given if given and np.isfinite(given).all() else (values.min(), values.max())
        margin = 0 if high - low > 1e-12 * abs(high) else abs(high) / 10 or 1
        return cls(float(low - margin), float(high + margin), start, end)

    def at(self, value: float) -> float:
        share = min(max((value - self.low) / (self.high - self.low), 0), 1)
        return round(self.start + share * (self.end - self.start), 1)

    def ticks(self) -> list[tuple[float, str]]:
        span = self.high - self.low
        unit = 10.0 ** math.floor(math.log10(span / 5))
        step = next(unit * times for times in (1, 2, 5, 10) if span / (unit * times) <= 5.5)
        steps = range(math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1)
        digits = max(4, 1 + math.ceil(math.log10(max(abs(self.low), abs(self.high)) / step)))
        return [(k * step, number(k * step, digits)) for k in steps]


def draw(figure: Figure | None, wide: bool = False) -> Drawing | None:
    """None if there is nothing to draw."""
    if isinstance(figure, Bars):
        return _bars(figure, 2 * WIDTH if wide else WIDTH)
    return _chart(figure) if figure else None


def _bars(bars: Bars, width: int) -> Drawing | None:
    pairs = [(k, v) for k, v in zip(bars.labels, bars.values, strict=True) if math.isfinite(v)]
    if not (shown := pairs[:MOST_BARS]):
        return None
    left = min(0.42 * width, LETTER * max(len(label) for label, _ in shown) + 24)
    axis = Axis.over(np.array([0, *(value for _, value in shown)]), None, left, width - 64)
    drawing = Drawing(width, (len(shown) + 1) * BAR_HEIGHT)
    for row, (label, value) in enumerate(shown):
        start, end = sorted([axis.at(0), axis.at(value)])
        y = row * BAR_HEIGHT
        drawing.bars.append((start, y + 4, max(end - start, 1)))
        drawing.labels.append(Label(label, left - 8, y + 15, "end", left - 8))
        drawing.labels.append(Label(number(value, 3), end + 6, y + 15, "start"))
    unit = bars.value_label
    if len(pairs) > len(shown):
        unit += f" (and {len(pairs) - len(shown):,} more)"
    drawing.labels.append(Label(unit, width - 4, drawing.height - 6, "end", css="quiet"))
    return drawing


def _chart(chart: Chart) -> Drawing | None:
    drawn = [(series, xy) for series in chart.series if len(xy := _finite(series))]
    if not drawn:
        return None
    xs, ys = np.vstack([xy for _, xy in drawn]).T
    for series, xy in drawn:
        if series.kind == "bars":
            xs, ys = np.r_[xs, xy[:, 0] - _half(xy), xy[:, 0] + _half(xy)], np.r_[ys, 0]
    y = Axis.over(ys, chart.y_range, HEIGHT - BOTTOM, TOP)
    left = Y_TITLE + round(LETTER * max(len(label) for _, label in y.ticks()))
    x = Axis.over(xs, chart.x_range, left, WIDTH - RIGHT)
    drawing, legend, colour = _frame(chart, x, y), [], 0
    for series, xy in drawn:
        css = str(series.kind)
        if series.kind not in ("guide", "marked"):
            css, colour = f"c{colour % COLOURS}", colour + 1
        drawing.paths.append(_path(series, xy, x, y, css))
        if series.label:
            legend.append((series.label, css))
    room = (WIDTH - left) // max(len(legend), 1)
    for label, css in legend:
        swatch = f"M{left + 3} 7l6 6m0 -6l-6 6" if css == "marked" else f"M{left} 10h12"
        drawing.paths.append((swatch, f"line {css}"))
        drawing.labels.append(Label(label, left + 16, 14, "start", room - 20))
        left += min(room, round(LETTER * len(label)) + 32)
    return drawing


def _frame(chart: Chart, x: Axis, y: Axis) -> Drawing:
    paths, labels = [], []
    for value, label in y.ticks():
        paths.append((f"M{x.start} {y.at(value)}H{x.end}", "grid"))
        labels.append(Label(label, x.start - 6, y.at(value) + 4, "end", css="quiet"))
    if chart.x_ticks:
        ticks = chart.x_ticks[:: math.ceil(len(chart.x_ticks) / MOST_NAMED_TICKS)]
    else:
        needed = sum(LETTER * (len(label) + 1) for _, label in x.ticks())
        ticks = x.ticks()[:: math.ceil(needed / (x.end - x.start))]
    for value, label in ticks:
        paths.append((f"M{x.at(value)} {y.start}v4", "axis"))
        centre = min(x.at(value), WIDTH - LETTER * min(len(label), 10) / 2)
        labels.append(Label(label, centre, y.start + 17, "middle", WIDTH / len(ticks), "quiet"))
    paths.append((f"M{x.start} {y.start}H{x.end}", "axis"))
    labels += [
        Label(chart.x_label, (x.start + x.end) / 2, HEIGHT - 6, "middle", WIDTH - x.start),
        Label(chart.y_label, -(y.start + y.end) / 2, 11, "middle", HEIGHT - 40, "upright"),
    ]
    return Drawing(WIDTH, HEIGHT, paths=paths, labels=labels)


def _finite(series: Series) -> np.ndarray:
    xy = np.column_stack([series.x, series.y]).astype(float)
    return xy[(np.abs(xy) < 1e300).all(axis=1)]


def _half(xy: np.ndarray) -> float:
    """Half the width of a histogram's bars."""
    centres = np.unique(xy[:, 0])
    return float(np.diff(centres).min() / 2) if len(centres) > 1 else 0.5


def _path(series: Series, xy: np.ndarray, x: Axis, y: Axis, css: str) -> tuple[str, str]:
    """One path for the whole series, so that thousands of points stay a few kilobytes."""
    if series.kind == "bars":
        half, floor = 0.94 * _half(xy), y.at(0)
        boxes = (f"M{x.at(a - half)} {floor}V{y.at(b)}H{x.at(a + half)}V{floor}z" for a, b in xy)
        return "".join(boxes), css
    places = [f"{x.at(a)} {y.at(b)}" for a, b in xy]
    if series.kind in ("line", "guide"):
        return "M" + "L".join(places), f"line {css}"
    mark, stroke = ("m-3 -3l6 6m0 -6l-6 6", "line") if series.kind == "marked" else ("h0", "dots")
    return "".join(f"M{place}{mark}" for place in dict.fromkeys(places)), f"{stroke} {css}"
