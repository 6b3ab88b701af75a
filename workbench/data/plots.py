"""Plots of columns as plain data: histograms, overlays, scatters, boxes and counts."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import pandas as pd

from workbench.base import columns
from workbench.base.chart import Bars, Chart, Figure, Series

MOST_BINS = 40
MOST_POINTS = 3000
MOST_BOXES = 8
MOST_LEVELS = 10
TUKEY = 1.5  # interquartile ranges from the box to its fences
FAR_OUT = 6  # in those ranges; values past this would squeeze the rest into a bin or two
OTHER = "(other)"
MISSING_LEVEL = "(missing)"
DAY = 86_400e6  # microseconds


def is_quantity(values: pd.Series) -> bool:
    return values.dtype.kind in "iufM"


def as_floats(values: pd.Series) -> np.ndarray:
    """Numbers as they are, dates as days since 1970, levels as their position; NaN if missing."""
    if values.dtype.kind in "iufbM":
        return columns.as_floats(values)
    codes = pd.factorize(values, sort=True)[0]
    return np.where(codes < 0, np.nan, codes)


def known_floats(values: pd.Series) -> np.ndarray:
    numbers = as_floats(values)
    return numbers[~np.isnan(numbers)]


def as_levels(values: pd.Series, most: int | None = None) -> pd.Series:
    """Any column as text levels, the rarest pooled so that there are at most `most`."""
    codes, distinct = pd.factorize(values, sort=True)
    names = [_level_name(level) for level in distinct]
    codes = np.where(codes < 0, len(names), codes)
    labels = np.array([*names, MISSING_LEVEL], object)
    counts = np.bincount(codes, minlength=len(labels))
    if most and (counts > 0).sum() > most:
        labels[np.argsort(-counts, kind="stable")[most - 1 :]] = OTHER
    order = list(dict.fromkeys(sorted(labels[counts > 0], key=lambda label: label == OTHER)))
    recoded = pd.Index(order).get_indexer(labels)[codes]
    return pd.Series(pd.Categorical.from_codes(recoded, order), values.index, name=values.name)


def _level_name(level: object) -> str:
    if isinstance(level, pd.Timestamp):
        return str(level).removesuffix(" 00:00:00")
    return columns.level_text(level)


def bin_edges(numbers: np.ndarray, most: int = MOST_BINS) -> np.ndarray:
    """Equal bins over all but far outliers. Whole numbers get whole bins, so none looks empty."""
    low, q1, q3, high = np.quantile(numbers, [0, 0.25, 0.75, 1]).tolist()
    if q3 > q1:
        tails = np.quantile(numbers, [0.02, 0.98])
        low = max(low, min(tails[0], q1 - FAR_OUT * (q3 - q1)))
        high = min(high, max(tails[1], q3 + FAR_OUT * (q3 - q1)))
    bins = int(np.clip(2 * len(numbers) ** (1 / 3), 5, most))
    if (numbers % 1 == 0).all() and max(-low, high) < 1e15:
        low, high = np.floor(low), np.ceil(high)
        step = 1 if high - low < most else np.ceil((high - low + 1) / bins)
        return np.arange(low - 0.5, high + step, step)
    if high - low <= 1e-12 * abs(low):
        room = max(0.5, abs(low) * 1e-6)
        return np.array([low - room, high + room])
    return 2 * np.linspace(low / 2, high / 2, bins + 1)  # halved, or the span might overflow


def histogram(values: pd.Series) -> Chart:
    """Rows in each bin. The axis label counts the far outliers that lie off the plot."""
    numbers = known_floats(values)
    edges = bin_edges(numbers)
    counts = np.histogram(numbers, edges)[0]
    bars = Series(kind="bars", x=_centres(edges), y=counts.tolist())
    return _over(edges, [bars], values, len(numbers) - int(counts.sum()), "rows")


def overlay(groups: Mapping[str, pd.Series], label: str = "") -> Figure:
    """The groups' distributions on shared axes, each as shares of its own rows."""
    pooled = pd.concat(groups.values(), ignore_index=True).rename(label)
    if not is_quantity(pooled) or pooled.nunique() <= 2:
        group = np.repeat(list(groups), [len(values) for values in groups.values()])
        return count_plot(as_levels(pooled, MOST_LEVELS), pd.Categorical(group, list(groups)))
    edges, lines, outside = bin_edges(known_floats(pooled), 30), [], 0
    for name, values in groups.items():
        numbers = known_floats(values)
        counts = np.histogram(numbers, edges)[0]
        outside += len(numbers) - int(counts.sum())
        shares = 100 * counts / max(len(numbers), 1)
        lines.append(Series(kind="line", x=_centres(edges), y=shares.tolist(), label=name))
    return _over(edges, lines, pooled, outside, "% of group")


def count_plot(levels: pd.Series, groups: pd.Categorical) -> Bars:
    """Each level's share of each group, with a level's bars side by side."""
    width = len(groups.categories)
    cells = levels.cat.codes.to_numpy("int64") * width + groups.codes
    counts = np.bincount(cells, minlength=len(levels.cat.categories) * width).reshape(-1, width)
    return Bars(
        labels=[
            f"{level} · {name}" for level in levels.cat.categories for name in groups.categories
        ],
        values=(100 * counts / np.maximum(counts.sum(axis=0), 1)).ravel().tolist(),
        value_label="% of group",
    )


def scatter(x: pd.Series, y: pd.Series) -> Chart:
    """Both columns' known rows, or a random MOST_POINTS of them."""
    xs, ys = as_floats(x), as_floats(y)
    rows = np.flatnonzero(~np.isnan(xs) & ~np.isnan(ys))
    rows = rows[columns.sample_positions(len(rows), MOST_POINTS, 0)]
    dated = x.dtype.kind == "M" and len(rows) > 0
    return Chart(
        series=[Series(kind="points", x=xs[rows].tolist(), y=ys[rows].tolist())],
        x_label=str(x.name),
        y_label=_axis_name(y),
        x_ticks=date_ticks(xs[rows].min(), xs[rows].max()) if dated else [],
    )


def box_marks(numbers: np.ndarray) -> list[float]:
    """The quartiles, between whiskers that reach the last values inside the fences."""
    q1, median, q3 = np.quantile(numbers, [0.25, 0.5, 0.75])
    inside = numbers[(numbers >= q1 - TUKEY * (q3 - q1)) & (numbers <= q3 + TUKEY * (q3 - q1))]
    return [inside.min(initial=q1), q1, median, q3, inside.max(initial=q3)]


def box_plot(levels: pd.Series, values: pd.Series) -> Chart:
    """An upright box for each level."""
    numbers, series, ticks = as_floats(values), [], []
    for code, level in enumerate(levels.cat.categories):
        group = numbers[(levels.cat.codes == code).to_numpy() & ~np.isnan(numbers)]
        ticks.append((float(code), str(level)))
        if not len(group):
            continue
        low, q1, median, q3, high = box_marks(group)
        left, right = code - 0.3, code + 0.3
        outline = [
            *((code, low), (code, q1), (left, q1), (left, median), (right, median)),
            *((right, q1), (code, q1), (right, q1), (right, q3), (code, q3), (code, high)),
            *((code, q3), (left, q3), (left, median)),
        ]
        series.append(Series(kind="line", x=[x for x, _ in outline], y=[y for _, y in outline]))
    return Chart(
        series=series,
        x_label=str(levels.name),
        y_label=_axis_name(values),
        x_ticks=ticks,
        x_range=(-0.6, len(ticks) - 0.4),
    )


def date_ticks(first: float, last: float) -> list[tuple[float, str]]:
    """Three labels on an axis of days since 1970."""
    span = last - first
    unit: Literal["m", "D", "M"] = "m" if span < 3 else "D" if span < 730 else "M"
    days = np.unique(np.linspace(first, last, 3))
    labels = np.datetime_as_string((days * DAY).astype("int64").astype("datetime64[us]"), unit)
    return list(zip(days.tolist(), np.strings.replace(labels, "T", " ").tolist(), strict=True))


def _axis_name(values: pd.Series) -> str:
    return f"{values.name}, days since 1970" if values.dtype.kind == "M" else str(values.name)


def _centres(edges: np.ndarray) -> list[float]:
    return list((edges[:-1] / 2 + edges[1:] / 2).tolist())


def _over(
    edges: np.ndarray, series: list[Series], values: pd.Series, outside: int, y_label: str
) -> Chart:
    beyond = f" ({outside:,} far out, not drawn)" if outside else ""
    centres = _centres(edges)
    return Chart(
        series=series,
        x_label=f"{values.name or ''}{beyond}",
        y_label=y_label,
        x_ticks=date_ticks(centres[0], centres[-1]) if values.dtype.kind == "M" else [],
        x_range=(edges[0], edges[-1]),
    )
