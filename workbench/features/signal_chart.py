"""The picture of a curve or a pair: the mean target along a column, in parts of the other."""

import numpy as np
import pandas as pd

from workbench.base.chart import Chart, Series
from workbench.base.columns import as_floats, column_kind, common_levels, level_codes
from workbench.base.weights import sample_weights
from workbench.features.signals import Signal
from workbench.problem.problem import Problem

PLOTTED_BINS = 12
PLOTTED_VALUES = 31  # hours and days of the month are plotted one by one
PLOTTED_LEVELS = 4
FEWEST_ROWS = 5  # behind a point


def signal_chart(signal: Signal, X: pd.DataFrame, y: np.ndarray, problem: Problem) -> Chart:
    """Of more than two classes, it shows the one whose share moves the most."""
    across, *other = sorted(signal.columns, key=lambda name: -places(X[name]).nunique())
    place = places(X[across])
    parts = parts_of(X[other[0]]) if other else {"": np.ones(len(y), dtype=bool)}
    outcomes = {f"mean {problem.context.target}": pd.Series(y, dtype=float)}
    if classes := problem.classes:
        codes = [1] if len(classes) == 2 else np.argsort(-np.bincount(y))[:PLOTTED_LEVELS]
        outcomes = {f"share {classes[code]}": pd.Series(y == code, dtype=float) for code in codes}
    drawn_with = sample_weights(problem.X.loc[X.index])
    weights = pd.Series(np.ones(len(y)) if drawn_with is None else drawn_with)

    def lines(outcome: pd.Series) -> list[Series]:
        found = []
        for label, members in parts.items():
            groups = weights[members].groupby(place[members])
            totals = (outcome * weights)[members].groupby(place[members]).sum()
            means = (totals / groups.sum())[groups.size() >= FEWEST_ROWS]
            found.append(Series(kind="line", x=list(means.index), y=list(means), label=label))
        return [each for each in found if each.x]

    drawn = {label: lines(outcome) for label, outcome in outcomes.items()}
    label = max(drawn, key=lambda each: sum(np.std(series.y) for series in drawn[each]))
    levels = common_levels(X[across], PLOTTED_BINS) if across in signal.categories else []
    return Chart(
        series=drawn[label], x_label=across, y_label=label, x_ticks=list(enumerate(levels))
    )


def places(column: pd.Series) -> pd.Series:
    """Where each row goes on the x axis: at its level, its value, or the middle of its bin."""
    if column_kind(column) == "category":
        codes = pd.Series(level_codes(column, common_levels(column, PLOTTED_BINS)))
        return codes.where(codes >= 0)
    values = pd.Series(as_floats(column))
    if values.nunique() <= PLOTTED_VALUES:
        return values
    return values.groupby(np.ceil(values.rank(pct=True) * PLOTTED_BINS)).transform("median")


def parts_of(column: pd.Series) -> dict[str, np.ndarray]:
    """A category's main levels, or a number's low and high halves, each as a mask of rows."""
    if column_kind(column) == "category":
        levels = common_levels(column, PLOTTED_LEVELS)
        codes = level_codes(column, levels)
        return {f"{column.name} = {level}": codes == code for code, level in enumerate(levels)}
    values = as_floats(column)
    high = (values > np.nanmedian(values)) | (values == np.nanmax(values))
    return {f"low {column.name}": ~high & ~np.isnan(values), f"high {column.name}": high}
