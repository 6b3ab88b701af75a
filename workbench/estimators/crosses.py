"""Ratios, differences, sums and products of two columns, which trees can only approximate."""

from itertools import combinations

import numpy as np

from workbench.estimators.columns import LARGEST_NUMBER

ARITHMETIC = {"/": np.divide, "-": np.subtract, "+": np.add, "*": np.multiply}
MOST_PARENTS, MOST_CROSSES = 14, 30
SCREENED_ROWS, SCREEN_BINS = 3000, 12

Cross = tuple[int, str, int]


def crossed(numbers: np.ndarray, crosses: list[Cross]) -> np.ndarray:
    """A column for each cross. One that is undefined, such as 1 / 0, is a gap."""
    columns = np.empty((len(numbers), len(crosses)))
    with np.errstate(all="ignore"):
        for position, (left, sign, right) in enumerate(crosses):
            columns[:, position] = ARITHMETIC[sign](numbers[:, left], numbers[:, right])
    return np.where(np.abs(columns) < LARGEST_NUMBER, columns, np.nan)


def best_crosses(numbers: np.ndarray, targets: np.ndarray) -> list[Cross]:
    """Those that explain the most beyond what the better of their two columns does."""
    step = 1 + len(numbers) // SCREENED_ROWS
    numbers, targets = numbers[::step], targets[::step] - targets[::step].mean(axis=0)
    alone = {k: explained(x, targets) for k, x in enumerate(numbers.T) if len(np.unique(x)) > 5}
    parents = sorted(alone, key=lambda k: -alone[k])[:MOST_PARENTS]
    gains = {}
    for left, right in combinations(parents, 2):
        pair = [(left, sign, right) for sign in ARITHMETIC]
        scores = [explained(column, targets) for column in crossed(numbers, pair).T]
        for kinds in (slice(0, 2), slice(2, 4)):  # one that contrasts them, one that joins them
            best = kinds.start + int(np.argmax(scores[kinds]))
            gains[pair[best]] = scores[best] - max(alone[left], alone[right])
    return sorted(gains, key=lambda cross: -gains[cross])[: min(MOST_CROSSES, 3 * len(parents))]


def explained(column: np.ndarray, targets: np.ndarray) -> float:
    """The sum of squares of centred targets that the column's quantile bins account for."""
    edges = np.sort(column)[len(column) * np.arange(1, SCREEN_BINS) // SCREEN_BINS]
    bins = np.where(np.isnan(column), SCREEN_BINS, np.searchsorted(edges, column))
    sizes = np.maximum(np.bincount(bins), 1)
    return float(sum((np.bincount(bins, target) ** 2 / sizes).sum() for target in targets.T))
