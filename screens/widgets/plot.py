"""The one plot widget: a `Chart` through plotext, `Bars` as rows of text."""

import math
from typing import Any

import numpy as np
import plotext
from rich.text import Text

from screens.style import ACCENT, GOOD, QUIET, WARNING, fitted, line, spread, styled
from screens.widgets.cells import NARROWEST_BAR, Bar
from screens.widgets.lines import Lines
from workbench.base.chart import Bars, Chart, Figure, Series
from workbench.base.text import number

# Each series differs from the others in shape as well as in colour.
LOOKS = [("braille", ACCENT), ("+", WARNING), ("o", GOOD), ("*", "blue"), ("#", "red")]
LOOKS += [(letter, colour) for letter, (_, colour) in zip("avsez", LOOKS, strict=True)]
FIXED_LOOKS = {"guide": ("·", None), "band": ("·", None), "marked": ("x", WARNING)}
QUIET_KINDS = ("guide", "band")
LEGEND_MARKS = {"braille": "⠶", "hd": "█"}

Limits = tuple[float, float]


class Plot(Lines):
    def __init__(self, classes: str = "") -> None:
        super().__init__(classes)
        self.figure: Figure | None = None
        self._empty = ""

    def show(self, figure: Figure | None, empty: str = "") -> None:
        if (figure, empty) != (self.figure, self._empty):
            self.figure, self._empty = figure, empty
            self.redraw()

    def draw(self, width: int, height: int) -> list[Text]:
        if isinstance(self.figure, Bars):
            return draw_bars(self.figure, width, height)
        lines = draw_chart(self.figure, width, height) if self.figure else []
        return lines or [styled(self._empty, QUIET)]


def draw_bars(bars: Bars, width: int, height: int) -> list[Text]:
    room = height - 1 if bars.value_label else height
    total = len(bars.labels) + bars.left_out
    shown = total if total <= room else max(room - 1, 0)
    labels = [styled(label) for label in bars.labels[:shown]]
    values = [number(value, 3) for value in bars.values[:shown]]
    right = max(map(len, values), default=0)
    longest = max((label.cell_len for label in labels), default=0)
    left = min(longest, max(width - right - 2 - NARROWEST_BAR, width // 2))
    middle = max(width - left - right - 2, 1)
    finite = [0.0, *filter(math.isfinite, bars.values)]
    lines = [fitted(styled(bars.value_label, QUIET), width, True)] if bars.value_label else []
    for label, value, written in zip(labels, bars.values, values, strict=False):
        drawn = fitted(Bar(value, max(finite), min(finite)).drawn(middle), middle)
        lines.append(line(fitted(label, left), " ", drawn, " ", written.rjust(right)))
    if len(labels) < total:
        lines.append(Text(f"and {total - len(labels):,} more", QUIET))
    return lines


def draw_chart(chart: Chart, width: int, height: int) -> list[Text]:
    points = [(series, _finite(series)) for series in chart.series]
    points = [(series, xy) for series, xy in points if len(xy)]
    if not points or width < 16 or height < 4:
        return []
    everything = np.vstack([xy for _, xy in points])
    has_bars = any(series.kind == "bars" for series, _ in points)
    edges = [_edges(xy[:, 0]) for series, xy in points if series.kind == "bars"]
    x_range = _limits(chart.x_range, np.concatenate([everything[:, 0], *edges]))
    y_range = _limits(chart.y_range, np.r_[everything[:, 1], 0] if has_bars else everything[:, 1])
    looks = _looks([series for series, _ in points])
    top = _legend(chart, [series for series, _ in points], looks, width)
    bottom = [fitted(styled(f"{chart.x_label} →", QUIET), width, True)] if chart.x_label else []
    bottom = bottom if height > 6 else []
    rows = height - len(top) - len(bottom)
    figure = _blank(width, rows)
    # Guides go first, so that the data is drawn over them.
    for (series, xy), (marker, colour) in sorted(
        zip(points, looks, strict=True), key=lambda each: each[0][0].kind not in QUIET_KINDS
    ):
        xy = _on_grid(series, xy, (x_range, y_range), width, rows)
        pixel = plotext.pixel(foreground=colour) if colour else plotext.pixel()
        if len(xy):
            signal = figure.signal(*xy.T.tolist(), marker=plotext.marker(marker, pixel=pixel))
            joined = signal.lines() if series.kind in ("line", *QUIET_KINDS) else signal
            figure.draw(signal.fillx() if marker == "hd" else joined)
    figure.ruler("x").lim(*x_range).ticks(*_x_ticks(chart, x_range, width))
    figure.ruler("y").lim(*y_range).ticks(*_ticks(y_range, max(2, min((rows + 1) // 3, 6))))
    drawn = Text.from_ansi(figure.build().string()).split()
    return [*top, *list(drawn)[:rows], *bottom]


def _blank(width: int, height: int) -> Any:
    plotext.terminal.limit(False, False)
    figure = plotext.figure
    figure.clear()
    figure.theme("colorless")
    figure.plot_size(width, height)
    figure.axes(False, axis="x", side=1)
    figure.axes(False, axis="y", side=1)
    return figure


def _finite(series: Series) -> np.ndarray:
    xy = np.column_stack([series.x, series.y]).astype(float)
    return xy[(np.abs(xy) < 1e300).all(axis=1)]


def _limits(given: Limits | None, values: np.ndarray) -> Limits:
    low, high = given if given and np.isfinite(given).all() else (values.min(), values.max())
    margin = 0 if high - low > 1e-12 * abs(high) else abs(high) / 10 or 1
    return float(low - margin), float(high + margin)


def _edges(centres: np.ndarray) -> np.ndarray:
    """Where bars begin and end: halfway to their neighbours."""
    centres = np.unique(centres)
    half = np.diff(centres).min() / 2 if len(centres) > 1 else 0.5
    return np.r_[centres - half, centres + half]


def _on_grid(
    series: Series, xy: np.ndarray, ranges: tuple[Limits, Limits], width: int, height: int
) -> np.ndarray:
    """No more points than the plot has dots; bars become one point for each column of dots."""
    if series.kind == "bars":
        xy, across = xy[np.argsort(xy[:, 0])], np.linspace(*ranges[0], 4 * width)
        nearest = np.abs(across[:, None] - xy[:, 0]).argmin(axis=1)
        reach = xy[0, 0] - _edges(xy[:, 0])[0]
        within = (np.abs(across - xy[nearest, 0]) <= reach * 1.001) & (xy[nearest, 1] != 0)
        return np.vstack([np.c_[across, xy[nearest, 1]][within], xy[xy[:, 1] != 0]])
    low, high = np.transpose(ranges)
    dots = np.round((xy - low) / (high - low) * [2 * width, 4 * height])
    if series.kind in ("line", *QUIET_KINDS):
        return xy[np.r_[True, np.diff(dots, axis=0).any(axis=1)]]
    return xy[np.unique(dots, axis=0, return_index=True)[1]]


def _looks(series: list[Series]) -> list[tuple[str, str | None]]:
    looks: list[tuple[str, str | None]] = []
    free = 0
    for each in series:
        if each.kind in FIXED_LOOKS:
            looks.append(FIXED_LOOKS[each.kind])
        else:
            marker, colour = LOOKS[free % len(LOOKS)]
            looks.append(("hd" if each.kind == "bars" and not free else marker, colour))
            free += 1
    return looks


def _legend(
    chart: Chart, series: list[Series], looks: list[tuple[str, str | None]], width: int
) -> list[Text]:
    named = [(each.label, *look) for each, look in zip(series, looks, strict=True) if each.label]
    room = max(width // max(len(named), 1) - 4, 6)
    legend = Text("  ").join(
        line(
            (LEGEND_MARKS.get(marker, marker), colour or ""),
            " ",
            fitted(styled(label), min(styled(label).cell_len, room)),
        )
        for label, marker, colour in named
    )
    label = styled(f"↑ {chart.y_label}" if chart.y_label else "", QUIET)
    if label and label.cell_len + legend.cell_len >= width:
        return [fitted(legend, width, True), label] if legend else [fitted(label, width)]
    return [spread(label, legend, width)] if label or legend else []


def _ticks(limits: Limits, most: int) -> tuple[list[float], list[str]]:
    """Round values inside the limits."""
    low, high = limits
    unit = 10 ** math.floor(math.log10((high - low) / most))
    ladder = [
        (step, [k * step for k in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)])
        for step in (unit / 2, unit, unit * 2, unit * 5, unit * 10)
    ]
    ladder = [rung for rung in ladder if len(rung[1]) > 1]
    step, places = next((rung for rung in ladder if len(rung[1]) <= most + 1), ladder[-1])
    if len(places) > most + 1:  # and any rounder step would leave a single tick
        places = [places[0], places[-1]]
    if not 1e-6 < step < 1e9:
        return places, [number(place, 3) for place in places]
    decimals = max(0, -math.floor(math.log10(step) + 1e-9))
    return places, [f"{place:,.{decimals}f}" for place in places]


def _x_ticks(chart: Chart, limits: Limits, width: int) -> tuple[list[float], list[str]]:
    if not chart.x_ticks:
        return _ticks(limits, max(2, width // 12))
    longest = min(max(styled(label).cell_len for _, label in chart.x_ticks), 12)
    ticks = chart.x_ticks[:: math.ceil(len(chart.x_ticks) * (longest + 2) / (width - 8))]
    labels = [fitted(styled(label), longest).plain.rstrip() or " " for _, label in ticks]
    return [place for place, _ in ticks], labels
