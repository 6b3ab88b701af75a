"""A difference within each segment of the rows, and one test of whether they differ at all."""

import math

import numpy as np
import pandas as pd
from scipy import optimize, stats

from workbench.base.errors import WorkbenchError
from workbench.base.text import number
from workbench.data import plots
from workbench.data.compare.evidence import Segment
from workbench.data.compare.measures import FEWEST_ROWS
from workbench.data.compare.pair import Pair
from workbench.data.compare.sequential import always_valid
from workbench.sources.formats import cell_text

MOST_SEGMENTS = 20
MOST_NUMBERS = 8  # a number with more values is cut at its quartiles


def segments_of(column: pd.Series) -> pd.Categorical:
    """Rows without a value are a segment too."""
    if plots.is_quantity(column) and column.nunique() > MOST_NUMBERS:
        column = _quartiles(column)
    elif (distinct := column.nunique()) > MOST_SEGMENTS:
        raise WorkbenchError(
            f"`{column.name}` has {distinct:,} values, and at most {MOST_SEGMENTS} segments can be "
            "compared. Choose a column with fewer."
        )
    levels: pd.Categorical = plots.as_levels(column).array
    if len(levels.categories) < 2:
        raise WorkbenchError(f"`{column.name}` has one value in these rows, and so no segments.")
    return levels


def _quartiles(column: pd.Series) -> pd.Series:
    """Each is named by its least and its greatest value."""
    edges = np.quantile(plots.known_floats(column), [0.25, 0.5, 0.75], method="lower")
    numbers = plots.as_floats(column)
    edges = np.where(edges < np.nanmax(numbers), edges, np.nextafter(edges, -np.inf))
    bins = pd.Series(np.searchsorted(edges, numbers), column.index).mask(np.isnan(numbers))
    ends = column.groupby(bins).agg(["min", "max"])
    written = ends.map(cell_text if column.dtype.kind == "M" else number)
    if written["min"].duplicated().any():
        written = ends.map(cell_text)
    names = [low if low == high else f"{low} to {high}" for low, high in written.to_numpy()]
    return pd.Series(pd.Categorical(bins).rename_categories(names), name=column.name)


def by_segment(pair: Pair, levels: pd.Categorical, alpha: float) -> tuple[list[Segment], float]:
    """The segments, with intervals that hold together, and the p-value that they are all alike."""
    present = np.unique(levels.codes)
    each_alpha, segments, tested = alpha / len(present), [], []
    for code in present:
        name, part = levels.categories[code], pair.only(levels.codes == code)
        rows = len(part.samples.arm)
        if part.samples.rows.min() < FEWEST_ROWS:
            why = f"a group has under {FEWEST_ROWS} rows"
            segments.append(Segment(name=name, rows=rows, difference=math.nan, unsupported=why))
            continue
        found = part.infer(each_alpha)
        low, high = found.interval
        segments.append(
            Segment(
                name=name,
                rows=rows,
                difference=part.difference,
                low=low,
                high=high,
                unsupported=found.unsupported,
            )
        )
        if high > low:
            at_one_look = part.one_look(each_alpha) if pair.sequential else found
            tested.append((part.difference, *at_one_look.interval))
    if len(tested) < 2:
        return segments, math.nan
    p_value = _all_alike(np.array(tested), each_alpha)
    if pair.sequential:
        p_value = always_valid(p_value, pair.units, len(tested) - 1)
    return segments, min(2 * p_value, 1.0)  # it is a second test, beside that of all the rows


def _all_alike(intervals: np.ndarray, alpha: float) -> float:
    """Cochran's Q. A segment's error is read off the side of its interval that faces the common
    difference, so the test keeps the interval's allowance for few rows and long tails.
    """
    differences, lows, highs = (intervals.T - intervals[:, 0].mean()) / np.ptp(intervals)
    critical = stats.norm.isf(alpha / 2)

    def statistic(common: float) -> float:
        reach = np.where(common > differences, highs - differences, differences - lows)
        return float((((common - differences) * critical / np.maximum(reach, 1e-12)) ** 2).sum())

    bounds = differences.min(), differences.max()
    least = optimize.minimize_scalar(statistic, bounds=bounds, options={"xatol": 1e-9}).fun
    return float(stats.chi2.sf(least, len(differences) - 1))
