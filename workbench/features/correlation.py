"""One figure for how a column goes with the target: what a correlation filter would look at."""

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats, as_levels, column_kind
from workbench.base.metrics import Weights, as_rows, some
from workbench.base.task_type import TaskType

COMPARED_CLASSES = 30


def correlation(
    column: pd.Series, y: np.ndarray, task: TaskType, weights: Weights = None
) -> float | None:
    """Pearson's r; where either side has levels, the unsigned correlation ratio.

    None for free text and for a column that never varies.
    """
    if column_kind(column) == "text":
        return None
    several = task.has_classes and y.max() > 1
    if column_kind(column) == "category":
        classes = np.argsort(-np.bincount(y), kind="stable")[:COMPARED_CLASSES] if several else None
        outcomes = y[:, None] if classes is None else y[:, None] == classes
        levels = as_levels(column).codes.astype(int) + 1
        return correlation_ratio(levels, outcomes.astype(float), weights)
    values = as_floats(column)
    known = ~np.isnan(values)
    values, y, weights = values[known], y[known], some(weights, known)
    if len(values) < 3 or np.ptp(values) == 0 or np.ptp(y) == 0:
        return None
    values = values / np.abs(values).max()  # or squaring might overflow
    if several:
        return correlation_ratio(y, values[:, None], weights)
    covariance = np.cov(values, y / np.abs(y).max(), aweights=weights)
    return float(np.clip(covariance[0, 1] / np.sqrt(covariance.diagonal()).prod(), -1, 1))


def correlation_ratio(
    groups: np.ndarray, values: np.ndarray, weights: Weights = None
) -> float | None:
    """The root of the share of variance between groups, less what chance gives (Kelley's ε)."""
    weights = as_rows(weights)
    sizes, centred = np.bincount(groups, weights), values - np.average(values, 0, weights)
    counted = centred if weights is None else centred * weights[:, None]
    rows, levels, total = len(groups), np.count_nonzero(sizes), (counted * centred).sum()
    if not 1 < levels < rows or not total:
        return None
    sizes = np.where(sizes > 0, sizes, 1)
    between = sum((np.bincount(groups, each) ** 2 / sizes).sum() for each in counted.T)
    # Rows of little weight that hold much of the variance leave less to chance.
    chance = (levels - 1) / (rows - 1) * (counted**2).sum() / total
    return float(np.sqrt(max((between / total - chance) / (1 - chance), 0)))
