"""The columns that quick trees use, and the combinations of them that those trees miss."""

from itertools import combinations

import numpy as np
import pandas as pd

from workbench.base.columns import column_kind, sample_positions
from workbench.base.splits import Fold
from workbench.base.step_context import StepContext
from workbench.estimators.boosting import (
    BOOSTER_LEVELS,
    grow_trees,
)
from workbench.estimators.combinations import exact_keys, key_coder
from workbench.estimators.crosses import target_columns
from workbench.estimators.encoders import inner_folds, split_keys
from workbench.estimators.quick_booster import QuickBooster

SEARCHED_ROWS, FEWEST_ROWS = 50_000, 200
WIDEST, NARROWED, NARROWING_CELLS = 100, 60, 8_000_000  # of more columns, so many are kept
SEARCHED_CLASSES, SEARCH_FOLDS = 3, 5
QUICK_ROUNDS, QUICK_RATE = 40, 0.2
MOST_PARENTS, LONGEST, BEAM = 16, 4, 3  # columns in all, in one combination, and those extended
MOST_COMBINATIONS, FINALISTS = 5, 20
MOST_PAIRED = 8  # columns of a table of codes
FEWEST_CELLS = 30  # trees can cut out fewer by themselves
LEAST_REPEATS = 1.5  # rows for each value of a column
PRIOR_ROWS = 2
STRONG = 0.02  # such a share makes it worth racing early, and searching again
LABEL_WORTH = 10  # as a parent, a level counts for so many values of a number
CLIPPED_AT = 6  # standard deviations, at which a residual is clipped
# A combination must explain this share of the trees' residuals, at so many standard errors. One
# with a further column must explain so many times as much.
LEAST_SHARE, LEAST_ERRORS, WORTH_A_COLUMN = 0.002, 3.0, 1.05
LEAST_COUNT_SHARE = 0.01  # by how common its values are; less was not seen to help a blend

Combination = tuple[int, ...]


class CellMeans:
    """Out-of-fold means of cells: a row's comes only from the rows that its fold trains on."""

    def __init__(self, folds: list[Fold], rows: int) -> None:
        trains = np.zeros((rows, len(folds) + 1))  # the last is for rows that no fold scores
        self.fold = np.full(rows, len(folds))
        for k, (train, test) in enumerate(folds):
            trains[train, k], self.fold[test] = 1, k
        # Rows that the same folds train on are alike, and there are few such kinds.
        _, first, self.kind = np.unique(
            trains @ 2.0 ** np.arange(trains.shape[1]), return_index=True, return_inverse=True
        )
        self.trained_on = trains[first]
        self.known: list[np.ndarray] = []  # orthonormal: means that are already accounted for

    def means(self, cells: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Shrunk towards 0."""
        counts, *sums = self._totals(cells, [None, *values])
        return np.array(sums) / (counts + PRIOR_ROWS)

    def _totals(self, cells: np.ndarray, values: list[np.ndarray | None]) -> list[np.ndarray]:
        """The sums of each; for None, the counts."""
        (kinds, folds), size = self.trained_on.shape, cells.max() + 1
        by_kind, by_fold = cells * kinds + self.kind, cells * folds + self.fold
        return [
            (np.bincount(by_kind, each, size * kinds).reshape(size, -1) @ self.trained_on).take(
                by_fold
            )
            for each in values
        ]

    def new_part(self, cells: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        means = self.means(cells, residuals)
        for each in self.known:
            means -= each * np.vdot(each, means)
        return means

    def take_out(self, cells: np.ndarray, residuals: np.ndarray) -> None:
        new_part = self.new_part(cells, residuals)
        self.known.append(new_part / (np.linalg.norm(new_part) or 1))

    def share(self, cells: np.ndarray, residuals: np.ndarray) -> float:
        return _explained(self.new_part(cells, residuals), residuals)

    def share_by_count(self, cells: np.ndarray, residuals: np.ndarray) -> float:
        """What it tells that a value is common, as a rounded or an imputed one is."""
        logs = np.log1p(self._totals(cells, [None])[0])
        logs -= logs.mean()
        return _explained(np.outer(residuals @ logs, logs), residuals)


def _explained(guesses: np.ndarray, residuals: np.ndarray) -> float:
    """The share of the sum of squares that a multiple of them explains; 0 if that may be luck."""
    agreement = (guesses * residuals).sum(axis=0)
    # Each pair of rows is counted from both of its ends.
    if agreement.sum() <= LEAST_ERRORS * np.sqrt(2 * agreement @ agreement):
        return 0.0
    return float(agreement.sum() ** 2 / np.vdot(guesses, guesses) / np.vdot(residuals, residuals))


def most_used(X: pd.DataFrame, y: np.ndarray, names: list[str], context: StepContext) -> list[str]:
    """Of a wide table's columns, those that quick trees gain most by. Text and dates all stay."""
    if len(names) <= WIDEST or not np.ptp(y):
        return names
    rows = sample_positions(len(X), min(SEARCHED_ROWS, NARROWING_CELLS // len(names)), 0)
    booster = QuickBooster.of(X.iloc[rows][names], np.asarray(y)[rows], context.task)
    trees = booster.fit(QUICK_ROUNDS, feature_fraction=0.5)
    best = set(np.argsort(-trees.feature_importance("gain"), kind="stable")[:NARROWED])
    return [n for k, n in enumerate(names) if k in best or column_kind(X[n]) in ("text", "date")]


def best_combinations(
    X: pd.DataFrame,
    y: np.ndarray,
    names: list[str],
    context: StepContext,
    most: int | None = None,
) -> dict[tuple[str, ...], float]:
    """Of the columns `names`, each with the share of the trees' squared error that it explains.

    They come best first. Pairs that are taken without a test have a share of 0.
    """
    if len(X) < FEWEST_ROWS or not names:
        return {}
    rows, scheme = sample_positions(len(X), SEARCHED_ROWS, 0), context.scheme
    X, y = X.iloc[rows], np.asarray(y)[rows]
    coder, names = key_coder(X[names])
    matrix = coder.fit_transform(X[names])
    codes = [pd.factorize(column)[0] for column in exact_keys(matrix).T]
    is_label = np.array([column_kind(X[name]) in ("category", "text") for name in names])
    levels = np.array([each.max() + 1 for each in codes])
    repeating = np.flatnonzero((levels > 1) & (levels * LEAST_REPEATS <= len(X))).tolist()
    if not repeating or not np.ptp(y):
        return {}
    cell_means = CellMeans(inner_folds(split_keys(X, scheme), y, scheme, SEARCH_FOLDS), len(X))
    averaged = {int(k): codes[k] for k in np.flatnonzero(is_label & (levels > BOOSTER_LEVELS))}
    targets = target_columns(y, SEARCHED_CLASSES if context.task.has_classes else 0).T
    residuals = np.array(
        [_residuals(matrix, each, is_label, averaged, cell_means) for each in targets]
    )
    parents = sorted(repeating, key=lambda k: -levels[k] * (LABEL_WORTH if is_label[k] else 1))
    parents = parents[:MOST_PARENTS]
    # Having its mean makes a level's errors cancel, which would hide how alike its parts are.
    for k in [k for k in parents if k in averaged]:
        cell_means.take_out(codes[k], residuals)
    many_valued = [k for k in parents if levels[k] > FEWEST_CELLS]
    coding = [k for k in many_valued if k in averaged or cell_means.share(codes[k], residuals)]
    found = _best_by_means(cell_means, codes, parents, residuals, most or MOST_COMBINATIONS)
    for k in many_valued:
        if (share := cell_means.share_by_count(codes[k], residuals)) >= LEAST_COUNT_SHARE:
            found[(k,)] = max(share, found.get((k,), 0))
    if found and len(coding) > len(names) / 2:  # of a table of codes, every pair tells a little
        coding = sorted(coding[:MOST_PAIRED])
        for columns in [*combinations(coding, 1), *combinations(coding, 2)]:
            found.setdefault(columns, 0.0)
    best = sorted(found, key=lambda columns: -found[columns])[:most]
    return {tuple(names[k] for k in columns): found[columns] for columns in best}


def _best_by_means(
    cell_means: CellMeans,
    codes: list[np.ndarray],
    parents: list[int],
    residuals: np.ndarray,
    most: int,
) -> dict[Combination, float]:
    """Greedily: each for what it adds to those before it."""
    found: dict[Combination, float] = {}
    finalists = _finalists(cell_means, codes, parents, residuals)
    while finalists and len(found) < most:
        shares = {key: cell_means.share(cells, residuals) for key, cells in finalists.items()}
        if shares[best := max(shares, key=shares.__getitem__)] < LEAST_SHARE:
            break
        found[best] = shares[best]
        cell_means.take_out(finalists.pop(best), residuals)
        if len(found) == 1 < most and shares[best] >= STRONG:  # it overshadowed the others
            finalists = _finalists(cell_means, codes, parents, residuals)
    return found


def _residuals(
    matrix: np.ndarray,
    target: np.ndarray,
    is_label: np.ndarray,
    averaged: dict[int, np.ndarray],
    cell_means: CellMeans,
) -> np.ndarray:
    """Of quick trees, which get the `averaged` categories, those of many levels, as means."""
    target = (target - target.mean()) / target.std()
    for k, codes in averaged.items():
        matrix[:, k] = cell_means.means(codes, target[None])[0]
    coded = [bool(each) and k not in averaged for k, each in enumerate(is_label)]
    trees = grow_trees(matrix, target, 0, coded, QUICK_ROUNDS, learning_rate=QUICK_RATE)
    errors = target - trees.predict(matrix, num_threads=1)
    errors = errors.clip(-CLIPPED_AT * errors.std(), CLIPPED_AT * errors.std())
    return np.asarray(errors - errors.mean())


def _finalists(
    cell_means: CellMeans, codes: list[np.ndarray], parents: list[int], residuals: np.ndarray
) -> dict[Combination, np.ndarray]:
    """The cells of the best: of all single columns and pairs, and then of the best made longer."""
    shares: dict[Combination, float] = {}
    kept: dict[Combination, np.ndarray] = {}
    beam: dict[Combination, np.ndarray] = {(): np.zeros(residuals.shape[1], int)}
    for length in range(1, LONGEST + 1):
        longer = {}
        for columns, cells in beam.items():
            for k in parents:
                if (key := tuple(sorted({*columns, k}))) in shares:
                    continue
                joined = pd.factorize(cells * (codes[k].max() + 1) + codes[k])[0]
                shares[key] = (
                    cell_means.share(joined, residuals) if joined.max() >= FEWEST_CELLS else 0
                )
                parts = [tuple(each for each in key if each != gone) for gone in key]
                if shares[key] > WORTH_A_COLUMN * max(shares.get(part, 0) for part in parts):
                    kept[key] = joined
                if length == 1 or key in kept:
                    longer[key] = joined
        best = sorted(longer, key=lambda key: -shares[key])[: BEAM if length > 1 else None]
        beam = {key: longer[key] for key in best}
    return {key: kept[key] for key in sorted(kept, key=lambda key: -shares[key])[:FINALISTS]}
