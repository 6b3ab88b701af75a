"""One figure for how a column goes with the target: what a correlation filter would look at."""

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats, as_levels, column_kind
from workbench.base.task import Task

COMPARED_CLASSES = 30


def correlation(column: pd.Series, y: np.ndarray, task: Task) -> float | None:
    """Pearson's r; where either side has levels, the unsigned correlation ratio.

    None for free text and for a column that never varies.
    """
    if column_kind(column) == "text":
        return None
    several = task.has_classes and y.max() > 1
    if column_kind(column) == "category":
        classes = np.argsort(-np.bincount(y), kind="stable")[:COMPARED_CLASSES] if several else None
        outcomes = y[:, None] if classes is None else y[:, None] == classes
        return correlation_ratio(as_levels(column).codes.astype(int) + 1, outcomes.astype(float))
    values = as_floats(column)
    known = ~np.isnan(values)
    values, y = values[known], y[known]
    if len(values) < 3 or np.ptp(values) == 0 or np.ptp(y) == 0:
        return None
    values = values / np.abs(values).max()  # or squaring might overflow
    if several:
        return correlation_ratio(y, values[:, None])
    return float(np.corrcoef(values, y / np.abs(y).max())[0, 1])


def correlation_ratio(groups: np.ndarray, values: np.ndarray) -> float | None:
    """The root of the share of variance between groups, less what chance gives (Kelley's ε)."""
    sizes, centred = np.bincount(groups), values - values.mean(axis=0)
    rows, levels, total = len(groups), np.count_nonzero(sizes), (centred**2).sum()
    if not 1 < levels < rows or not total:
        return None
    between = sum((np.bincount(groups, each) ** 2 / sizes.clip(1)).sum() for each in centred.T)
    return float(np.sqrt(max(1 - (1 - between / total) * (rows - 1) / (rows - levels), 0)))
