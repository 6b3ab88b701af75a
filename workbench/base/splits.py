"""Which rows train and which are scored: folds, inner folds and the holdout."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError

Fold = tuple[np.ndarray, np.ndarray]  # positions of the training rows, and of the scored rows


@dataclass(frozen=True)
class Scheme:
    """How rows may be split. Time decides over groups, and groups over stratifying."""

    stratify: bool = False
    group: str | None = None
    time: str | None = None
    gap: int = 0
    seed: int = 0


def make_folds(rows: pd.DataFrame, y: np.ndarray, scheme: Scheme, folds: int) -> list[Fold]:
    """Up to `folds` folds: fewer when there are fewer rows, groups or periods."""
    if scheme.time:
        return forward_folds(rows[scheme.time], folds, scheme.gap)
    rng = np.random.default_rng(scheme.seed)
    if scheme.group:
        part = deal_groups(group_codes(rows[scheme.group]), folds, rng)
    else:
        order = rng.permutation(len(rows))
        if scheme.stratify:
            order = order[np.argsort(np.asarray(y)[order], kind="stable")]
        # Dealing the sorted rows like cards stratifies, and copes with a class of one row.
        part = np.empty(len(rows), dtype=int)
        part[order] = np.arange(len(rows)) % folds
    if len(np.unique(part)) < 2:
        what = f"groups in `{scheme.group}`" if scheme.group else "rows"
        raise WorkbenchError(f"Validation needs at least 2 {what}.")
    return [(np.flatnonzero(part != k), np.flatnonzero(part == k)) for k in np.unique(part)]


def group_codes(groups: pd.Series) -> np.ndarray:
    """A number for each group. A row without a group is a group of its own."""
    codes = pd.factorize(groups)[0]
    alone = codes < 0
    codes[alone] = codes.max(initial=-1) + 1 + np.arange(alone.sum())
    return codes


def deal_groups(codes: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold: whole groups, largest first, dealt back and forth to even the sizes."""
    sizes = np.bincount(codes)
    order = rng.permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    turn = np.arange(len(sizes)) % (2 * folds)
    fold_of_group = np.empty(len(sizes), dtype=int)
    fold_of_group[order] = np.minimum(turn, 2 * folds - 1 - turn)
    return fold_of_group[codes]


def period_codes(times: pd.Series) -> np.ndarray:
    """Each row's period, from 0 in time order; -1 where the time is missing."""
    if isinstance(times.dtype, pd.CategoricalDtype):
        times = times.astype(object)
    return pd.factorize(times, sort=True)[0]


def forward_folds(times: pd.Series, folds: int, gap: int) -> list[Fold]:
    """Folds that train on the past and score the next stretch of whole periods."""
    period = period_codes(times)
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
    """Split off about `share` of the rows. Rows in a time gap belong to neither side."""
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
    draws = pd.Series(rng.random(len(strata))).groupby(strata)
    size = draws.transform("size").to_numpy()
    return draws.rank(method="first").to_numpy() <= np.minimum(np.round(size * share), size - 1)


def training_folds(
    rows: pd.DataFrame, y: np.ndarray, scheme: Scheme, folds: int, split: float | None
) -> list[Fold]:
    """S folds, or with `split` a single validation part of that share."""
    if not split:
        return make_folds(rows, y, scheme, folds)
    train, scored = set_aside(rows, y, scheme, split)
    if len(train) == 0 or len(scored) == 0:
        raise WorkbenchError(f"A split of {split:.0%} leaves one side of {len(rows)} rows empty.")
    return [(train, scored)]
