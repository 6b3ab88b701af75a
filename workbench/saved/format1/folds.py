"""The folds that a format 1 run was scored on, which its saved predictions still follow."""

import numpy as np
import pandas as pd

from workbench.base.splits import Fold, Scheme, group_codes, make_folds


def dealt_folds(rows: pd.DataFrame, y: np.ndarray, scheme: Scheme, folds: int) -> list[Fold]:
    if scheme.time:
        return make_folds(rows, y, scheme, folds)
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
