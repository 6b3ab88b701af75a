"""A sample of the training rows as numbers, and a scan of every pair of its columns at once."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtri

from workbench.base.columns import column_kind, is_hidden, sample_positions
from workbench.base.splits import Fold
from workbench.base.task_type import TaskType
from workbench.estimators.boosting import centred_ranks, coded_matrix, coded_target, learn_levels
from workbench.estimators.permutation import twin_groups
from workbench.estimators.quick_booster import QuickBooster

RARE_CLASS_ROWS = 500  # a sample keeps at least this many rows of each class that has them
TWIN_ROWS = 5_000
# The scan costs rows × shapes², so wide tables get fewer shapes for each column.
SCAN_SHAPES = 600
SCAN_COLUMNS = 2_000
SCAN_ALPHA = 0.01  # the probability that a whole scan of pure noise reports anything


@dataclass(frozen=True, eq=False, kw_only=True)
class CodedSample(QuickBooster):
    """Free text and hidden columns are left out."""

    names: list[str]
    kinds: list[str]
    ranks: np.ndarray
    lowest: list[float]  # of each number in all the rows, which decides if it has a log
    folds: list[Fold]

    def twins(self) -> list[list[int]]:
        return twin_groups(self.ranks[:: len(self.y) // TWIN_ROWS + 1])


def coded_sample(
    X: pd.DataFrame, y: np.ndarray, task: TaskType, folds: list[Fold], most: int, seed: int
) -> CodedSample:
    """About `most` rows, with the folds cut down to them."""
    target, classes = coded_target(np.asarray(y), task.has_classes)
    taken = np.zeros(len(X), dtype=bool)
    taken[sample_positions(len(X), most, seed)] = True
    for code in range(classes):
        members = np.flatnonzero(target == code)
        if taken[members].sum() < RARE_CLASS_ROWS:
            taken[members[sample_positions(len(members), RARE_CLASS_ROWS, seed)]] = True
    place = np.cumsum(taken) - 1
    cut = [(place[train[taken[train]]], place[scored[taken[scored]]]) for train, scored in folds]
    names = [name for name in X if not is_hidden(name) and column_kind(X[name]) != "text"]
    rows = X[names][taken]
    matrix = coded_matrix(rows, learn_levels(rows, names))
    kinds = [column_kind(rows[name]) for name in names]
    return CodedSample(
        names=names,
        kinds=kinds,
        categorical=np.array([kind == "category" for kind in kinds], dtype=bool),
        matrix=matrix,
        ranks=centred_ranks(matrix) * np.float32(np.sqrt(len(rows))),
        lowest=[X[name].min() if column_kind(X[name]) == "number" else np.nan for name in names],
        y=target[taken],
        classes=classes,
        folds=[fold for fold in cut if len(fold[0]) > 1 and len(fold[1])],
    )


def orthonormal_part(block: np.ndarray, known: np.ndarray | None = None) -> np.ndarray:
    """What `block` adds to a constant and `known`, as uncorrelated columns of variance 1."""
    basis = [np.ones(len(block))]
    given = 1
    for index, column in enumerate([*([] if known is None else [known]), *block.T]):
        rest = column.astype(float)
        size = rest.std()
        for axis in basis:
            rest -= axis * (axis @ rest / len(rest))
        if rest.std() > 1e-5 * size > 0:
            basis.append(rest / rest.std())
            if index == 0 and known is not None:
                given = 2
    return np.array(basis[given:]).reshape(-1, len(block)).T


def column_shapes(sample: CodedSample, index: int, most: int) -> np.ndarray:
    """The coarse shapes that a column's effect may take: a slope, a bend, or its main levels."""
    if sample.kinds[index] == "category":
        return orthonormal_part(sample.matrix[:, [index]] == np.arange(1, 2 * most + 1))
    return orthonormal_part(np.vander(sample.ranks[:, index], most + 1, increasing=True)[:, 1:])


class PairScan:
    """Score tests of residuals against the products of two columns' shapes.

    Their variance is taken from the residuals themselves, so uneven noise raises no alarm.
    """

    def __init__(self, sample: CodedSample) -> None:
        count = len(sample.names)
        most = int(np.clip(SCAN_SHAPES // max(count, 1), 1, 2))
        blocks = {
            index: column_shapes(sample, index, most).astype(np.float32)
            for index in range(min(count, SCAN_COLUMNS))
        }
        self.columns = np.array([index for index, block in blocks.items() if block.size], dtype=int)
        self.sizes = np.array([blocks[index].shape[1] for index in self.columns], dtype=int)
        self.shapes = np.hstack([np.zeros((len(sample.y), 0), np.float32), *blocks.values()])

    def strongest(self, rows: np.ndarray, residual: np.ndarray, most: int) -> list[tuple[int, int]]:
        """The pairs whose pattern in the residuals of `rows` is beyond chance, strongest first."""
        if len(self.columns) < 2 or not residual.any():
            return []
        shapes = self.shapes[rows]
        weighted = shapes * (residual / np.abs(residual).max()).astype(np.float32)[:, None]
        scores = (weighted.T @ shapes) ** 2 / np.maximum((weighted**2).T @ shapes**2, 1e-12)
        starts = np.cumsum(self.sizes) - self.sizes
        totals = np.add.reduceat(np.add.reduceat(scores, starts), starts, axis=1)
        alpha = SCAN_ALPHA / (len(starts) * (len(starts) - 1))
        freedom = np.outer(self.sizes, self.sizes)
        limits = chdtri(np.arange(1, freedom.max() + 1), alpha)
        # The product of the two slopes is tested alone too, as it is by far the commonest pattern.
        excess = np.maximum(
            totals / limits[freedom - 1], scores[np.ix_(starts, starts)] / limits[0]
        )
        first, second = np.nonzero(np.triu(excess, 1) > 1)
        order = np.argsort(-excess[first, second], kind="stable")[:most]
        return [(int(self.columns[first[k]]), int(self.columns[second[k]])) for k in order]


def coarse_codes(values: np.ndarray, categorical: bool, bins: int = 4) -> np.ndarray:
    """Codes from 0 to `bins`: quantile bins with 0 for missing, or the commonest levels."""
    if categorical:
        return np.where(values > bins, 0, values).astype(int)
    known = values[~np.isnan(values)]
    cuts = np.quantile(known, np.arange(1, bins) / bins) if len(known) else np.zeros(0)
    if len(known):
        cuts = np.where(cuts < known.max(), cuts, np.nextafter(known.max(), -np.inf))
    return np.where(np.isnan(values), 0, np.searchsorted(cuts, values) + 1)
