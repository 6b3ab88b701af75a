"""Which summaries of related tables are worth keeping, judged on one fit's training rows."""

import numpy as np
import pandas as pd

from workbench.base.columns import column_kind, sample_positions
from workbench.base.step_context import StepContext
from workbench.base.weights import as_rates
from workbench.estimators.boosting import (
    booster_target,
    coded_matrix,
    few_classes,
    grow_trees,
    learn_levels,
)

PROBED_ROWS, PROBES, PROBING_ROUNDS = 10_000, 40, 60
BEATEN_SHARE = 0.95  # of the probes


def idle_summaries(X: pd.DataFrame, y: np.ndarray, roles: StepContext) -> list[str]:
    """Those that boosted trees gain no more from than from probes: summaries with shuffled rows.

    Each tree sees few of the columns, so that summaries which say the same do not hide each other.
    The main table's columns compete too. Free text is not tested, and stays.
    """
    names = [name for name in roles.features(X) if column_kind(X[name]) != "text"]
    tried = [k for k, name in enumerate(names) if name in roles.summaries]
    if not tried:
        return []
    rows, rng = sample_positions(len(X), PROBED_ROWS, 0), np.random.default_rng(roles.scheme.seed)
    X, y = X.iloc[rows], y[rows]
    y, weights = as_rates(X, y, roles)
    levels = learn_levels(X, names)
    matrix, copied = coded_matrix(X, levels), np.resize(rng.permutation(tried), PROBES)
    categorical = np.array([each is not None for each in levels.values()])
    booster = grow_trees(
        np.hstack([matrix, rng.permuted(matrix[:, copied], axis=0)]),
        *booster_target(few_classes(y, roles.task), roles.task),
        [*categorical, *categorical[copied]],
        PROBING_ROUNDS,
        weights=weights,
        learning_rate=0.08,
        num_leaves=int(np.clip(len(y) // 100, 4, 12)),
        max_bin=31,
        feature_fraction=0.3,
    )
    gains = booster.feature_importance("gain")
    bar = np.quantile(gains[-PROBES:], BEATEN_SHARE)
    return [names[k] for k in tried if gains[k] <= bar and k != gains[: len(names)].argmax()]
