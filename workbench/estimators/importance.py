"""How much each column matters on unseen rows, against random probes.

Boosted trees are fitted in each fold with the probes among the columns. A column's importance is
the rise in loss on the fold's scored rows when it is shuffled, as a share of the baseline's
loss; for regression that is the fall in R².
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from workbench.base.columns import column_kind, is_hidden, sample_positions
from workbench.base.errors import WorkbenchError
from workbench.base.splits import Fold
from workbench.base.step_context import StepContext
from workbench.base.task_type import TaskType
from workbench.base.weights import as_rates
from workbench.estimators.boosting import booster_response, grow_trees
from workbench.estimators.interaction_scan import CodedSample, PairScan, coarse_codes, coded_sample
from workbench.estimators.permutation import loss_rises
from workbench.estimators.quick_booster import QuickBooster

Verdict = Literal["keep", "unsure", "noise"]

IMPORTANCE_ROWS = 20_000
IMPORTANCE_PROBES = 6
IMPORTANCE_SHORTLIST = 120  # in wider tables, only the columns that first trees use are shuffled
IMPORTANCE_PAIRS = 6
ALL_FOLDS_CELLS = 100_000  # small tables need every fold; larger ones are settled by three
SHUFFLED_CELLS = 150_000  # scored rows × columns in a fold, which is what prediction time follows
# Standard errors above zero. The folds share their rows, which flatters chance patterns, so `keep`
# asks for more than the usual two.
KEEP_ERRORS = 3.5
UNSURE_ERRORS = 1.5
NEGLIGIBLE_IMPORTANCE = 1e-4
# For the summaries of related tables, which are too many to shuffle.
SUMMARY_ROWS, SUMMARY_PROBES, SUMMARY_ROUNDS = 10_000, 40, 60
BEATEN_SHARE = 0.95  # of the probes


@dataclass(frozen=True)
class ColumnImportance:
    """`twins` were shuffled together with it, and share its figure."""

    name: str
    importance: float
    error: float
    verdict: Verdict
    twins: tuple[str, ...] = ()


@dataclass(frozen=True)
class Importances:
    """`probe` is the importance of the luckiest random column. Free text is `unsure`: untested."""

    columns: list[ColumnImportance]
    probe: float
    rows: int


def measure_importance(
    X: pd.DataFrame,
    y: np.ndarray,
    task: TaskType,
    folds: list[Fold],
    seed: int = 0,
    progress: Callable[[float], None] | None = None,
) -> Importances:
    """Every column of `X`, in its order. Long tables are sampled down to `IMPORTANCE_ROWS`."""
    sample = coded_sample(X, y, task, folds, IMPORTANCE_ROWS, seed)
    found = {name: ColumnImportance(name, 0.0, 0.0, "unsure") for name in X if not is_hidden(name)}
    if not sample.names:
        return Importances(list(found.values()), 0.0, len(sample.y))
    if not sample.folds:
        raise WorkbenchError("There are too few rows to test columns on unseen ones.")
    used = sample.folds if sample.matrix.size <= ALL_FOLDS_CELLS else sample.folds[-3:]
    rises = []
    with threadpool_limits(1):  # so that the verdicts do not depend on the machine
        shuffler = ColumnShuffler(sample, seed)
        for done, fold in enumerate(used, 1):
            rises.append(shuffler.fold_rises(*fold))
            if progress:
                progress(done / len(used))
    by_row = np.hstack(rises) / sample.baseline_loss
    means, errors = by_row.mean(axis=1), by_row.std(axis=1) / np.sqrt(by_row.shape[1])
    probe = max(float(means[-IMPORTANCE_PROBES:].max()), 0.0)
    for group, mean, error in zip(
        shuffler.groups[:-IMPORTANCE_PROBES], means, errors, strict=False
    ):
        verdict: Verdict = "noise"
        if mean > max(2 * probe, KEEP_ERRORS * error, NEGLIGIBLE_IMPORTANCE):
            verdict = "keep"
        elif mean > max(probe, UNSURE_ERRORS * error, 5 * NEGLIGIBLE_IMPORTANCE):
            verdict = "unsure"
        names = [sample.names[index] for index in group]
        for name in names:
            twins = tuple(other for other in names if other != name)
            found[name] = ColumnImportance(name, float(mean), float(error), verdict, twins)
    return Importances(list(found.values()), probe, len(sample.y))


class ColumnShuffler:
    """Fits a fold, and shuffles each group of columns in its scored rows."""

    def __init__(self, sample: CodedSample, seed: int) -> None:
        self.sample = sample
        self.rng = np.random.default_rng(seed)
        self.scan = PairScan(sample)
        count = len(sample.names)
        copied = self.rng.integers(count, size=IMPORTANCE_PROBES // 2)
        self.probed = sample.with_probes(self.rng, IMPORTANCE_PROBES - len(copied), copied)
        self.probes = list(range(count, count + IMPORTANCE_PROBES))
        self.groups = [*sample.twins(), *([probe] for probe in self.probes)]

    def shortlist(self, train: np.ndarray) -> tuple[list[int], list[tuple[int, int]]]:
        """The columns worth testing, and the pairs that trees miss, from the training rows."""
        sample = self.sample
        y, matrix = sample.y[train], sample.matrix[train]
        wide = len(sample.names) > IMPORTANCE_SHORTLIST
        rounds, rate = (40, 0.2) if wide else (12, 0.4)
        first = sample.fit(rounds, train, num_leaves=8, learning_rate=rate, max_bin=15)
        guess = first.predict(matrix, num_threads=1)
        residuals = [(y == k) - guess[:, k] for k in range(3)] if guess.ndim > 1 else [y - guess]
        most = IMPORTANCE_PAIRS // len(residuals)
        pairs = sorted({p for each in residuals for p in self.scan.strongest(train, each, most)})
        gains = first.feature_importance("gain")
        best = np.argsort(-gains, kind="stable")[:IMPORTANCE_SHORTLIST]
        chosen = best[gains[best] > 0] if wide else best
        return sorted({*chosen.tolist(), *(i for pair in pairs for i in pair), *self.probes}), pairs

    def fold_rises(self, train: np.ndarray, scored: np.ndarray) -> np.ndarray:
        """For each group and scored row, how much the loss rises when the group is shuffled."""
        columns, pairs = self.shortlist(train)
        # A pure interaction gives a tree no first split, so each pair's cell is offered as well.
        paired = sorted({index for pair in pairs for index in pair})
        cells = [coarse_codes(self.probed.matrix[:, i], self.probed.categorical[i]) for i in paired]
        table = np.column_stack([self.probed.matrix[:, columns], *cells])
        owners = np.array([*columns, *paired])
        slots = [[len(columns) + paired.index(index) for index in pair] for pair in pairs]

        def design(rows: np.ndarray) -> np.ndarray:
            crossed = [5 * rows[:, a] + rows[:, b] for a, b in slots]
            return np.column_stack([rows[:, : len(columns)], *crossed])

        booster = grow_trees(
            design(table[train]),
            self.sample.y[train],
            self.sample.classes,
            [*self.probed.categorical[columns], *[True] * len(pairs)],
            int(np.clip(len(train) // 15, 30, 80)),
            learning_rate=0.1,
            num_leaves=int(np.clip(len(train) // 100, 4, 16)),
            seed=int(self.rng.integers(2**31)),
            feature_fraction=0.7,
        )
        most = max(SHUFFLED_CELLS // len(columns), 1_500)
        scored = self.rng.permutation(scored)[:most]
        # Few scored rows are each shuffled several times, to average out the luck of the draw.
        repeats = int(np.clip(1_000 // len(scored), 1, 5))
        rows, y = np.tile(table[scored], (repeats, 1)), np.tile(self.sample.y[scored], repeats)
        split_on = booster.feature_importance("split")[: len(columns)] > 0
        active = {*np.array(columns)[split_on].tolist(), *paired}
        rises = np.zeros((len(self.groups), len(scored)), dtype=np.float32)
        tested = [k for k, group in enumerate(self.groups) if active.intersection(group)]
        moved = [np.flatnonzero(np.isin(owners, self.groups[k])).tolist() for k in tested]
        found = loss_rises(
            lambda some: booster_response(booster, design(some)), rows, y, moved, self.rng
        )
        rises[tested] = found.reshape(len(tested), repeats, len(scored)).mean(axis=1)
        return rises


def idle_summaries(X: pd.DataFrame, y: np.ndarray, roles: StepContext) -> list[str]:
    """The summaries of related tables that trees gain no more from than from shuffled ones.

    Each tree sees few of the columns, so that summaries which say the same do not hide each other.
    The main table's columns compete too. Free text is not tested, and stays.
    """
    names = [name for name in roles.features(X) if column_kind(X[name]) != "text"]
    tried = [k for k, name in enumerate(names) if name in roles.summaries]
    if not tried:
        return []
    rows, rng = sample_positions(len(X), SUMMARY_ROWS, 0), np.random.default_rng(roles.scheme.seed)
    X = X.iloc[rows]
    rates, weights = as_rates(X, y[rows], roles)
    copied = np.resize(rng.permutation(tried), SUMMARY_PROBES)
    probed = QuickBooster.of(X[names], rates, roles.task, weights).with_probes(rng, copied=copied)
    booster = probed.fit(
        SUMMARY_ROUNDS,
        learning_rate=0.08,
        num_leaves=int(np.clip(len(X) // 100, 4, 12)),
        max_bin=31,
        feature_fraction=0.3,
    )
    gains = booster.feature_importance("gain")
    bar = np.quantile(gains[-SUMMARY_PROBES:], BEATEN_SHARE)
    return [names[k] for k in tried if gains[k] <= bar and k != gains[: len(names)].argmax()]
