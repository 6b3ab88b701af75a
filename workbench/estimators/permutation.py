"""Permutation importance: what a model predicts when a group of columns is shuffled.

scikit-learn's shuffles one column at a time, and gives no loss for each row to test.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.columns import with_columns

BATCH_ROWS, BATCH_CELLS = 10_000, 2_000_000
SMALLEST_PROBABILITY = 1e-6  # so that no one row decides a mean loss


def permuted_predictions(
    predict: Callable[[Any], np.ndarray],
    X: Any,
    groups: Sequence[Sequence[Any]],
    rng: np.random.Generator,
) -> Iterator[np.ndarray]:
    """For the rows as they are, then with each group shuffled: of names in a frame, or of
    positions in a matrix. Many copies are predicted at once, since each call has its own cost.
    """
    shuffled, rows = [(), *groups], np.arange(len(X))
    size = max(min(BATCH_CELLS // X.shape[1], BATCH_ROWS) // len(X), 1)
    for start in range(0, len(shuffled), size):
        batch = shuffled[start : start + size]
        copies = np.tile(rows, (len(batch), 1))
        orders: dict[Any, np.ndarray] = {}
        for k, group in enumerate(batch):
            order = copies.copy()
            order[k] = rng.permutation(rows) if len(group) else rows
            orders |= dict.fromkeys(group, order.ravel())
        yield from np.split(predict(_stacked(X, copies.ravel(), orders)), len(batch))


def _stacked(X: Any, rows: np.ndarray, orders: dict[Any, np.ndarray]) -> Any:
    if isinstance(X, pd.DataFrame):
        moved = {name: X[name].array.take(order) for name, order in orders.items() if name in X}
        return with_columns(X.iloc[rows].reset_index(drop=True), moved)
    stacked = X[rows]
    for column, order in orders.items():
        stacked[:, column] = X[order, column]
    return stacked


def row_losses(predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The squared error of a number, or the log loss of a probability for each class."""
    if predicted.ndim == 1:
        return (y - predicted) ** 2
    return -np.log(np.maximum(predicted[np.arange(len(y)), y], SMALLEST_PROBABILITY))


def standard_errors(differences: np.ndarray) -> float:
    """How far the mean of `differences` lies above zero."""
    error = differences.std() / np.sqrt(len(differences))
    return float(differences.mean() / error) if error else 0.0
