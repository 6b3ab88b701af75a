"""The plot that suits two columns: a scatter, boxes or counts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from workbench.base.chart import Bars, Figure
from workbench.base.errors import require_columns
from workbench.base.text import number
from workbench.base.values import Result
from workbench.data import plots
from workbench.data.shown import Shown

FEW_VALUES = 6  # a number with no more distinct values than this is plotted as a category
MOST_GROUPS = 30
MOST_BOXES = 14


class Box(Result):
    """`marks` are the low whisker, the three quartiles and the high whisker."""

    label: str
    rows: int
    marks: list[float]


class Boxes(Result):
    boxes: list[Box]
    ticks: list[tuple[float, str]]  # the axis: its low end, its middle and its high end
    value_label: str


class PairPlot(Result):
    """`sample` says how many rows are drawn, if not all are."""

    title: str
    figure: Figure | Boxes
    notes: list[str]
    sample: str = ""


def plot_pair(rows: Shown, first: str, second: str) -> PairPlot:
    frame = rows.table.frame
    require_columns([first, second], frame, "the table")
    return pair_plot(frame[first], frame[second], rows.notes)


def pair_plot(x: pd.Series, y: pd.Series, notes: Sequence[str] = ()) -> PairPlot:
    """A scatter for two quantities, boxes for a quantity by a category, and otherwise counts."""
    x_varies, y_varies = (plots.is_quantity(v) and v.nunique() > FEW_VALUES for v in (x, y))
    if x.name == y.name:
        alone = plots.histogram(x) if x_varies else plots.overlay({"all": x}, str(x.name))
        return PairPlot(title=str(x.name), figure=alone, notes=list(notes))
    if x_varies and (not y_varies or y.dtype.kind == "M"):
        x, y, x_varies, y_varies = y, x, y_varies, x_varies
    if x_varies:
        known = int((x.notna() & y.notna()).sum())
        drawn = f"a sample of {plots.MOST_POINTS:,} of {known:,} rows"
        return PairPlot(
            title=f"{y.name} against {x.name}",
            figure=plots.scatter(x, y),
            notes=list(notes),
            sample=drawn if known > plots.MOST_POINTS else "",
        )
    if y_varies:
        return PairPlot(
            title=f"{y.name} by {x.name}",
            figure=_boxes(x, y),
            notes=[*notes, "A box is the middle half, and its whiskers leave outliers out."],
        )
    return PairPlot(title=f"{y.name} within each {x.name}", figure=_shares(x, y), notes=list(notes))


def _boxes(x: pd.Series, y: pd.Series) -> Boxes:
    """Levels that are numbers stay in their order, and the others go by their median."""
    numbers = pd.Series(plots.as_floats(y))
    boxes = []
    for label, group in numbers.groupby(plots.as_levels(x, MOST_BOXES).array):
        if group.count():
            marks = plots.box_marks(group.dropna().to_numpy())
            boxes.append(Box(label=str(label), rows=group.count(), marks=marks))
    if not plots.is_quantity(x):
        boxes.sort(key=lambda box: -box.marks[2])
    low, high = min(box.marks[0] for box in boxes), max(box.marks[-1] for box in boxes)
    ticks = [(at, number(at, 3)) for at in np.linspace(low, high, 3).tolist()]
    dated = y.dtype.kind == "M"
    return Boxes(
        boxes=boxes,
        ticks=plots.date_ticks(low, high) if dated else ticks,
        value_label=f"{y.name} by {x.name} (rows)",
    )


def _shares(x: pd.Series, y: pd.Series) -> Bars:
    """The share of each level of `y` within each of `x`. Of two levels, the last says it all."""
    counts = pd.crosstab(plots.as_levels(x, MOST_GROUPS), plots.as_levels(y, plots.MOST_LEVELS))
    rows = counts.sum(axis=1)
    shares = 100 * counts.div(rows, axis=0)
    if shares.shape[1] == 2:
        return Bars(
            labels=[f"{group} ({size:,})" for group, size in rows.items()],
            values=shares.iloc[:, 1].tolist(),
            value_label=f"% with {y.name} = {shares.columns[1]}, by {x.name} (rows)",
        )
    return Bars(
        labels=[
            f"{g} · {level} ({n:,})" for g in counts.index for level, n in counts.loc[g].items()
        ],
        values=shares.to_numpy().ravel().tolist(),
        value_label=f"% of each {x.name}, by {y.name} (rows)",
    )
