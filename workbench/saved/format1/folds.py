"""The folds that a format 1 run was scored on, which its saved predictions still follow."""

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.base.splits import Fold, Scheme, group_codes, period_codes


def recorded_folds(
    rows: pd.DataFrame, y: np.ndarray, scheme: Scheme, today: list[Fold]
) -> list[Fold]:
    """Folds by time and a single split are as they are `today`. Any others were dealt by hand."""
    folds = len(today)
    if scheme.time or folds < 2:
        return today
    rng = np.random.default_rng(scheme.seed)
    if scheme.group:  # whole groups, largest first, dealt back and forth
        codes = group_codes(rows[scheme.group])
        sizes = np.bincount(codes)
        order = rng.permutation(len(sizes))
        turn = np.argsort(order[np.argsort(-sizes[order], kind="stable")])[codes] % (2 * folds)
        part = np.minimum(turn, 2 * folds - 1 - turn)
    else:
        order = rng.permutation(len(rows))
        if scheme.stratify:
            order = order[np.argsort(np.asarray(y)[order], kind="stable")]
        part = np.argsort(order) % folds
    return [(np.flatnonzero(part != k), np.flatnonzero(part == k)) for k in np.unique(part)]


def require_same_periods(times: pd.Series, run_id: str) -> None:
    """In another order of periods, the run's predictions belong to other rows than today's."""
    alphabetical = pd.factorize(times.astype(object), sort=True)[0]
    if not np.array_equal(alphabetical, period_codes(times)):
        raise WorkbenchError(
            f"Run {run_id} took the labels of `{times.name}` in alphabetical order, which is not "
            "their order in time. Race again."
        )
