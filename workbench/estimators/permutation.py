"""Permutation importance: what a model predicts when a group of columns is shuffled.

scikit-learn's shuffles one column at a time, and gives no loss for each row to test.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.columns import with_columns

BATCH_ROWS, BATCH_CELLS = 10_000, 2_000_000
SMALLEST_PROBABILITY = 1e-6  # so that no one row decides a mean loss
# Columns this alike stand in for each other, so shuffling one alone would hide both.
TWIN_CORRELATION = 0.9


def twin_groups(ranks: np.ndarray) -> list[list[int]]:
    """Columns of centred ranks in groups, each of those that follow its first member closely."""
    ranks = ranks / np.maximum(np.linalg.norm(ranks, axis=0), 1e-12)
    return grouped(np.abs(ranks.T @ ranks) > TWIN_CORRELATION)


def grouped(alike: np.ndarray) -> list[list[int]]:
    """From whether each two columns are alike: each in the group of the first that it is like."""
    np.fill_diagonal(alike, True)
    free, groups = np.ones(len(alike), dtype=bool), []
    for index in range(len(free)):
        if free[index]:
            groups.append(np.flatnonzero(alike[index] & free).tolist())
            free[groups[-1]] = False
    return groups


def probe_columns(
    rng: np.random.Generator, rows: int, copied: Iterable[Any], noise: int
) -> list[Any]:
    """Random columns: a shuffled copy of each array in `copied`, which has as many places to split
    as a real column, and then `noise` Gaussian ones.
    """
    gaussian = rng.normal(size=(rows, noise))
    return [*(column.take(rng.permutation(rows)) for column in copied), *gaussian.T]


def scrambled(rows: pd.DataFrame, names: Iterable[Any]) -> pd.DataFrame:
    """Each of these columns in an order of its own, so that any equal rows are a coincidence."""
    rng, shuffled = np.random.default_rng(0), rows.copy(deep=False)
    for name in names:
        shuffled[name] = rows[name].array.take(rng.permutation(len(rows)))
    return shuffled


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


def loss_rises(
    predict: Callable[[np.ndarray], np.ndarray],
    X: np.ndarray,
    y: np.ndarray,
    groups: Sequence[Sequence[int]],
    rng: np.random.Generator,
) -> np.ndarray:
    """For each group and row, how much its loss rises when the group is shuffled."""
    losses = np.array([row_losses(p, y) for p in permuted_predictions(predict, X, groups, rng)])
    return losses[1:] - losses[0]


def row_losses(predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The squared error of a number, or the log loss of a probability for each class."""
    if predicted.ndim == 1:
        return (y - predicted) ** 2
    return -np.log(np.maximum(predicted[np.arange(len(y)), y], SMALLEST_PROBABILITY))


def standard_errors(differences: np.ndarray) -> float:
    """How far the mean of `differences` lies above zero."""
    error = differences.std() / np.sqrt(len(differences))
    return float(differences.mean() / error) if error else 0.0
