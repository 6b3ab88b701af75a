"""Charts and bars as inline SVG."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from workbench.base.chart import Bars, Chart, Figure, Series
from workbench.base.text import number
from workbench.deploy.report.markup import Html, tag

WIDTH, HEIGHT = 420, 280
LEFT, RIGHT, TOP, BOTTOM = 62, 16, 26, 44
BAR_HEIGHT, MOST_BARS = 22, 30
LETTER = 6.4  # about how wide one is at the size used here
COLOURS = 6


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


def figure(drawn: Figure | None, title: str, caption: str = "", wide: bool = False) -> Html | None:
    if drawn is None:
        return None
    width = 2 * WIDTH if wide else WIDTH
    picture = _bars(drawn, title, width) if isinstance(drawn, Bars) else _chart(drawn, title)
    if picture is None:
        return None
    words = tag("figcaption", tag("b", title), " ", caption)
    return tag("figure", words, picture, kind="wide" * wide)


def _svg(title: str, width: int, height: float, *shapes: Html) -> Html:
    return tag("svg", *shapes, viewBox=f"0 0 {width} {height}", role="img", aria_label=title)


def _text(words: str, x: float, y: float, anchor: str, room: float = WIDTH, **more: object) -> Html:
    # Scripts without spaces, such as Chinese, are twice as wide.
    widths = np.cumsum([LETTER * (1 + (ord(letter) > 0x2E7F)) for letter in words[:200]])
    fits = int((widths <= room).sum())
    shown = words if fits == len(words) else words[: max(fits - 1, 0)] + "…"
    whole = tag("title", words) if shown != words else None
    return tag("text", shown, whole, x=x, y=y, text_anchor=anchor, **more)


def _bars(bars: Bars, title: str, width: int) -> Html | None:
    pairs = [(k, v) for k, v in zip(bars.labels, bars.values, strict=True) if math.isfinite(v)]
    if not (shown := pairs[:MOST_BARS]):
        return None
    left = min(0.42 * width, LETTER * max(len(label) for label, _ in shown) + 24)
    axis = Axis.over(np.array([0, *(value for _, value in shown)]), None, left, width - 64)
    shapes = []
    for row, (label, value) in enumerate(shown):
        start, end = sorted([axis.at(0), axis.at(value)])
        y = row * BAR_HEIGHT
        shapes += [
            _text(label, left - 8, y + 15, "end", left - 8),
            tag(
                "rect", x=start, y=y + 4, width=round(max(end - start, 1), 1), height=15, kind="c0"
            ),
            _text(number(value, 3), end + 6, y + 15, "start"),
        ]
    more = f" (and {len(pairs) - len(shown):,} more)" * (len(pairs) > len(shown))
    bottom = len(shown) * BAR_HEIGHT + 16
    shapes.append(_text(bars.value_label + more, width - 4, bottom, "end", kind="quiet"))
    return _svg(title, width, bottom + 6, *shapes)


def _chart(chart: Chart, title: str) -> Html | None:
    drawn = [(series, xy) for series in chart.series if len(xy := _finite(series))]
    if not drawn:
        return None
    xs, ys = np.vstack([xy for _, xy in drawn]).T
    for series, xy in drawn:
        if series.kind == "bars":
            xs, ys = np.r_[xs, xy[:, 0] - _half(xy), xy[:, 0] + _half(xy)], np.r_[ys, 0]
    x = Axis.over(xs, chart.x_range, LEFT, WIDTH - RIGHT)
    y = Axis.over(ys, chart.y_range, HEIGHT - BOTTOM, TOP)
    shapes, legend, colour = list(_frame(chart, x, y)), [], 0
    for series, xy in drawn:
        look = series.kind if series.kind in ("guide", "marked") else f"c{colour % COLOURS}"
        colour += series.kind not in ("guide", "marked")
        shapes.append(_series(series, xy, x, y, look))
        legend += [(series.label, look)] if series.label else []
    room, left = (WIDTH - LEFT) / max(len(legend), 1), float(LEFT)
    for label, look in legend:
        swatch = f"M{left + 3} 7l6 6m0 -6l-6 6" if look == "marked" else f"M{left} 10h12"
        mark = tag("path", d=swatch, kind=f"line {look}")
        shapes += [mark, _text(label, left + 16, 14, "start", room - 20)]
        left += min(room, round(LETTER * len(label)) + 32)
    return _svg(title, WIDTH, HEIGHT, *shapes)


def _frame(chart: Chart, x: Axis, y: Axis) -> Iterator[Html]:
    for value, label in y.ticks():
        yield tag("path", d=f"M{x.start} {y.at(value)}H{x.end}", kind="grid")
        yield _text(label, LEFT - 6, y.at(value) + 4, "end", kind="quiet")
    ticks = chart.x_ticks[:: math.ceil(len(chart.x_ticks) / 8)] if chart.x_ticks else x.ticks()
    for value, label in ticks:
        yield tag("path", d=f"M{x.at(value)} {y.start}v4", kind="axis")
        centre = min(x.at(value), WIDTH - LETTER * min(len(label), 10) / 2)
        yield _text(label, centre, y.start + 17, "middle", WIDTH / len(ticks), kind="quiet")
    yield tag("path", d=f"M{x.start} {y.start}H{x.end}", kind="axis")
    yield _text(chart.x_label, (x.start + x.end) / 2, HEIGHT - 6, "middle", WIDTH - LEFT)
    yield _text(
        chart.y_label, -(y.start + y.end) / 2, 10, "middle", HEIGHT - 40, transform="rotate(-90)"
    )


def _finite(series: Series) -> np.ndarray:
    xy = np.column_stack([series.x, series.y]).astype(float)
    return xy[(np.abs(xy) < 1e300).all(axis=1)]


def _half(xy: np.ndarray) -> float:
    """Half the width of a histogram's bars."""
    centres = np.unique(xy[:, 0])
    return float(np.diff(centres).min() / 2) if len(centres) > 1 else 0.5


def _series(series: Series, xy: np.ndarray, x: Axis, y: Axis, look: str) -> Html:
    """One path for the whole series, so that thousands of points stay a few kilobytes."""
    if series.kind == "bars":
        half = 0.94 * _half(xy)
        boxes = (
            f"M{x.at(a - half)} {y.at(0)}V{y.at(b)}H{x.at(a + half)}V{y.at(0)}z" for a, b in xy
        )
        return tag("path", d="".join(boxes), kind=look)
    places = [f"{x.at(a)} {y.at(b)}" for a, b in xy]
    if series.kind in ("line", "guide"):
        return tag("path", d="M" + "L".join(places), kind=f"line {look}")
    mark = "m-3 -3l6 6m0 -6l-6 6" if series.kind == "marked" else "h0"
    dots = "".join(f"M{place}{mark}" for place in dict.fromkeys(places))
    return tag("path", d=dots, kind=f"{'line' if series.kind == 'marked' else 'dots'} {look}")


def gallery(*figures: Html | None) -> Html | None:
    return tag("div", *figures, kind="gallery") if any(figures) else None
