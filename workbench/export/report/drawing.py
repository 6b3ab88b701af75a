"""A `Chart` or `Bars` as inline SVG, drawn by matplotlib, which is imported on first use."""

import io
import math
import re
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
from unicodedata import east_asian_width

import numpy as np

from workbench.base.chart import Bars, Chart, Figure, Series
from workbench.base.text import number, safe

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Text

WIDTH, HEIGHT, BAR_HEIGHT = 420, 280, 22  # in points
LETTER_WIDTH = 6.5
MOST_BARS, MOST_NAMED_TICKS = 30, 8
# matplotlib takes no CSS variable for a colour, so a placeholder stands for each of report.css's.
VARIABLES = ("ink", "quiet", "rule", "bad", "c0", "c1", "c2", "c3", "c4", "c5")
PLACEHOLDERS = {name: f"#{k:06}" for k, name in enumerate(VARIABLES, 1)}
INK, QUIET, RULE, BAD, *PALETTE = PLACEHOLDERS.values()
STYLE = {
    "svg.fonttype": "none",  # text stays text, and the browser finds a font for it
    "text.parse_math": False,
    "text.color": INK,
    "font.size": 11,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.labelcolor": INK,
    "axes.edgecolor": QUIET,
    "axes.axisbelow": True,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "grid.color": RULE,
    "xtick.color": QUIET,
    "ytick.color": QUIET,
    "ytick.left": False,
    "legend.frameon": False,
    "legend.columnspacing": 1,
    "savefig.transparent": True,
}
SERIES_STYLES: dict[str, dict[str, Any]] = {
    "line": {"linewidth": 1.8},
    "guide": {"color": QUIET, "linewidth": 1, "linestyle": "--"},
    "band": {"color": QUIET, "alpha": 0.2, "linewidth": 1.5, "zorder": 1},
    "points": {"linestyle": "", "marker": "o", "markersize": 3.5, "mew": 0, "alpha": 0.6},
    "marked": {"color": BAD, "linestyle": "", "marker": "x", "mew": 1.8},
}


def draw(content: Figure | None, wide: bool = False, key: str = "") -> str:
    """Empty if there is nothing to draw. Equal plots on one page need different keys."""
    import matplotlib.figure
    import matplotlib.style

    if content is None:
        return ""
    width = 2 * WIDTH if wide else WIDTH
    id_salt = {"svg.hashsalt": key + repr(content)}
    with matplotlib.style.context(["default", STYLE, id_salt]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = matplotlib.figure.Figure((width / 72, HEIGHT / 72), dpi=72, layout="constrained")
        axes = figure.subplots()
        if isinstance(content, Bars):
            bars = _draw_bars(axes, content, width)
            figure.set_figheight((bars + 1.5) * BAR_HEIGHT / 72)
        else:
            _draw_chart(axes, content)
        if not axes.has_data():
            return ""
        svg = io.StringIO()
        figure.savefig(svg, format="svg")
    return _inline(svg.getvalue())


def _draw_bars(axes: "Axes", bars: Bars, width: int) -> int:
    """Returns how many there are."""
    pairs = [(k, v) for k, v in zip(bars.labels, bars.values, strict=True) if math.isfinite(v)]
    if not pairs:
        return 0
    labels, values = zip(*pairs[:MOST_BARS], strict=True)
    rows = range(len(values))
    axes.barh(rows, values, height=0.7, color=PALETTE[0], clip_on=False)
    for row, value in enumerate(values):
        end = (max(value, 0), row)
        axes.annotate(number(value, 3), end, (6, 0), textcoords="offset points", va="center")
    axes.set(xticks=[], ylim=(len(rows) - 0.5, -0.5), frame_on=False)
    axes.set_yticks(rows, [_shortened(label, 0.42 * width) for label in labels], color=INK)
    _add_tooltips(axes.get_yticklabels(), labels)
    more = f" (and {len(pairs) - MOST_BARS:,} more)" if len(pairs) > MOST_BARS else ""
    axes.set_xlabel(_shortened(bars.value_label + more, width - 60), loc="right", color=QUIET)
    return len(rows)


def _draw_chart(axes: "Axes", chart: Chart) -> None:
    handles, labels, coloured = [], [], 0
    for series in chart.series:
        x, y = _finite(series)
        if not len(x):
            continue
        style = dict(SERIES_STYLES.get(series.kind, {}))
        if "color" not in style:
            style["color"] = PALETTE[coloured % len(PALETTE)]
            coloured += 1
        if series.kind == "line" and style["color"] == PALETTE[1]:
            style["dashes"] = (4, 1)  # so that colour alone does not tell two lines apart
        if series.kind == "bars":
            spacing = np.diff(np.unique(x)).min() if len(set(x)) > 1 else 1
            drawn: Any = axes.bar(x, y, width=0.94 * spacing, **style)
        elif series.kind == "band":
            (drawn,) = axes.fill(x, y, **style)
        else:
            (drawn,) = axes.plot(x, y, **style)
        if series.label:
            handles.append(drawn)
            labels.append(series.label)
    _draw_axes(axes, chart)
    if labels:
        columns = min(len(labels), 3 if len("".join(labels)) > 30 else 4)
        room = (WIDTH - 20) / columns - 42 if len("".join(labels)) > 40 else WIDTH
        shown = [_shortened(label, room) for label in labels]
        legend = axes.figure.legend(handles, shown, loc="outside upper right", ncols=columns)
        _add_tooltips(legend.get_texts(), labels)


def _draw_axes(axes: "Axes", chart: Chart) -> None:
    for limits, set_limits in ((chart.x_range, axes.set_xlim), (chart.y_range, axes.set_ylim)):
        if limits and np.isfinite(limits).all() and limits[0] < limits[1]:
            margin = 0.02 * (limits[1] - limits[0])  # or a line along the edge is half cut off
            set_limits(limits[0] - margin, limits[1] + margin)
    axes.grid(axis="y")
    axes.set_xlabel(_shortened(chart.x_label, WIDTH - 80))
    axes.set_ylabel(_shortened(chart.y_label, HEIGHT - 60))
    _add_tooltips([axes.xaxis.label, axes.yaxis.label], [chart.x_label, chart.y_label])
    longest = max(len(number(limit)) for limit in axes.get_xlim())
    axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
    axes.locator_params("x", nbins=min(50 // (longest + 2), 6))
    axes.xaxis.set_major_formatter(lambda value, _: _tick_label(value, *axes.get_xlim()))
    axes.yaxis.set_major_formatter(lambda value, _: _tick_label(value, *axes.get_ylim()))
    if chart.x_ticks:
        every = math.ceil(len(chart.x_ticks) / MOST_NAMED_TICKS)
        positions, names = zip(*chart.x_ticks[::every], strict=True)
        axes.set_xticks(positions, [_shortened(name, (WIDTH - 60) / len(names)) for name in names])
        _add_tooltips(axes.get_xticklabels(), names)


def _finite(series: Series) -> np.ndarray:
    """Its x and its y. Larger values would overflow when the axes are scaled."""
    xy = np.array([series.x, series.y], dtype=float)
    return xy[:, (np.abs(xy) < 1e300).all(axis=0)]


def _tick_label(value: float, low: float, high: float) -> str:
    """With as many digits as it takes to tell the ticks between `low` and `high` apart."""
    span = high - low
    if abs(value) < 1e-9 * span:  # zero, but for a rounding error
        return "0"
    return number(value, max(4, 2 + math.ceil(math.log10(max(abs(low), abs(high)) / span))))


def _shortened(label: str, room: float) -> str:
    label = safe(label)
    letters = np.cumsum([2 if east_asian_width(letter) in "WF" else 1 for letter in label])
    fitting = int(np.sum(letters * LETTER_WIDTH <= room))
    return label if fitting == len(label) else label[: max(fitting - 1, 0)] + "…"


def _add_tooltips(texts: "list[Text]", labels: Sequence[str]) -> None:
    """A shortened text carries its whole label as its id, which `_inline` makes a title."""
    for text, label in zip(texts, map(safe, labels), strict=True):
        if text.get_text() != label:
            text.set_gid(f"title:{label}")


def _inline(document: str) -> str:
    """The drawing alone, in the page's colours and font, and without the ids of its groups."""
    svg = document[document.index("<svg") :]
    svg = re.sub(r"<(metadata|style)\b.*?</\1>", "", svg, flags=re.S)
    svg = re.sub(r'<svg .*?(viewBox="[^"]*").*?>', r"<svg \1>", svg)
    svg = re.sub(r'<g id="title:([^"]*)">', r"<g><title>\1</title>", svg)
    svg = re.sub(r'<g id="[^"]*">', "<g>", svg)
    svg = re.sub(r">\s+<", "><", svg)
    return re.sub(r"<[^>]+>", _restyled, svg)  # in text, matplotlib has escaped every `<`


def _restyled(match: re.Match[str]) -> str:
    tag = match[0].replace("'DejaVu Sans'", "system-ui")
    for name, placeholder in PLACEHOLDERS.items():
        tag = tag.replace(placeholder, f"var(--{name})")
    return re.sub(r"(\.\d\d)\d+", r"\1", " ".join(tag.split()))  # to a hundredth of a point
