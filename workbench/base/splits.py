"""Which rows train and which are scored: folds, inner folds and the holdout."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.base.periods import sortable

Fold = tuple[np.ndarray, np.ndarray]  # positions of the training rows, and of the scored rows
BLOCK = "validation.block"  # what blocks of rows are called where they act as groups


@dataclass(frozen=True)
class Scheme:
    """How rows may be split. Time decides over groups, and groups over stratifying."""

    stratify: bool = False
    group: str | None = None
    time: str | None = None
    gap: int = 0
    seed: int = 0
    block: int = 0  # without a group or a time, so many neighbouring rows act as one group
    recurring: bool = False  # the groups are a log's entities, and the periods its cut-offs


def make_folds(rows: pd.DataFrame, y: np.ndarray, scheme: Scheme, folds: int) -> list[Fold]:
    """Up to `folds` folds: fewer when there are fewer rows, groups or periods."""
    if scheme.time:
        return forward_folds(sortable(rows[scheme.time]), folds, scheme.gap)
    if scheme.group:
        return group_folds(rows[scheme.group], folds, scheme.seed)
    with warnings.catch_warnings(action="ignore"):  # of a class with fewer rows than folds
        return list(shuffled_splitter(y, scheme, folds).split(y, y))


def shuffled_splitter(y: np.ndarray, scheme: Scheme, folds: int) -> Any:
    from sklearn.model_selection import KFold, StratifiedKFold  # slow to import

    if len(y) < 2:
        raise WorkbenchError("Validation needs at least 2 rows.")
    folds = min(folds, len(y))
    stratified = scheme.stratify and np.unique_counts(y).counts.max() >= folds
    return (StratifiedKFold if stratified else KFold)(folds, shuffle=True, random_state=scheme.seed)


def group_folds(groups: pd.Series, folds: int, seed: int) -> list[Fold]:
    """Whole groups, in folds of even size."""
    from sklearn.model_selection import GroupKFold

    codes = group_codes(groups)
    count = codes.max() + 1
    if count < 2:
        raise WorkbenchError(f"Validation needs at least 2 groups in `{groups.name}`.")
    # The seed renumbers the groups, since GroupKFold's own shuffle ignores their sizes.
    shuffled = np.random.default_rng(seed).permutation(count)[codes]
    return list(GroupKFold(min(folds, count)).split(codes, groups=shuffled))


def group_codes(groups: pd.Series) -> np.ndarray:
    """A number for each group. A row without a group is a group of its own."""
    codes = pd.factorize(groups)[0]
    alone = codes < 0
    codes[alone] = codes.max(initial=-1) + 1 + np.arange(alone.sum())
    return codes


def period_codes(times: pd.Series) -> np.ndarray:
    """Each row's period, from 0 in time order; -1 where the time is missing."""
    return pd.factorize(sortable(times), sort=True)[0]


def forward_folds(times: pd.Series, folds: int, gap: int) -> list[Fold]:
    """Folds that train on the past and score the next stretch of whole periods.

    TimeSeriesSplit would cut through a period, and of few periods score as little as half.
    """
    period = pd.factorize(times, sort=True)[0]
    periods = int(period.max(initial=-1)) + 1
    if periods < gap + 2:
        raise WorkbenchError(
            f"Validation by time needs at least {gap + 2} periods, "
            f"and `{times.name}` has {periods} here."
        )
    blocks = np.array_split(np.arange(gap, periods), min(folds + 1, periods - gap))[1:]
    return [
        (
            np.flatnonzero(period < block[0] - gap),
            np.flatnonzero((period >= block[0]) & (period <= block[-1])),
        )
        for block in blocks
    ]


def set_aside(rows: pd.DataFrame, y: np.ndarray, scheme: Scheme, share: float) -> Fold:
    """Split off about `share` of the rows. Rows in a time gap belong to neither side.

    Drawn by hand, because a project's holdout must keep its rows under any version of a library.
    """
    if share == 0:
        return np.arange(len(rows)), np.arange(0)
    if scheme.time:
        period = period_codes(rows[scheme.time])
        first = max(int(np.quantile(period, 1 - share, method="higher")), 1)
        return np.flatnonzero(period < first - scheme.gap), np.flatnonzero(period >= first)
    rng = np.random.default_rng([scheme.seed, 1])
    if scheme.group:
        codes = group_codes(rows[scheme.group])
        aside = spread_evenly(np.zeros(codes.max() + 1), share, rng)[codes]
    else:
        aside = spread_evenly(np.asarray(y) if scheme.stratify else np.zeros(len(rows)), share, rng)
    return np.flatnonzero(~aside), np.flatnonzero(aside)


def spread_evenly(strata: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Mark a random `share` of each stratum, rounded, and never the whole of one."""
    draws, marked = rng.random(len(strata)), np.zeros(len(strata), bool)
    for rows in pd.Series(draws).groupby(strata).indices.values():
        count = min(round(len(rows) * share), len(rows) - 1)
        marked[rows[np.argpartition(draws[rows], count)[:count]]] = True
    return marked


def single_split(rows: pd.DataFrame, y: np.ndarray, scheme: Scheme, split: float) -> list[Fold]:
    """One validation part of this share, in place of folds."""
    train, scored = set_aside(rows, y, scheme, split)
    if len(train) == 0 or len(scored) == 0:
        raise WorkbenchError(f"A split of {split:.0%} leaves one side of {len(rows)} rows empty.")
    return [(train, scored)]
