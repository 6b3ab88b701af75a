"""The plot that suits two columns: a scatter, boxes or counts."""

from collections.abc import Sequence

import pandas as pd

from workbench.chart import Bars, Figure
from workbench.data import plots
from workbench.values import Result

FEW_VALUES = 6  # a number with no more distinct values than this is plotted as a category
MOST_GROUPS = 30


class PairPlot(Result):
    """`sample` says how many rows are drawn, if not all are."""

    title: str
    figure: Figure
    notes: list[str]
    sample: str = ""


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
            figure=plots.box_plot(plots.as_levels(x, plots.MOST_BOXES), y),
            notes=[*notes, "Boxes span the middle half; whiskers leave outliers out."],
        )
    return PairPlot(title=f"{y.name} within each {x.name}", figure=_shares(x, y), notes=list(notes))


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
