"""LightGBM's predictions for a batch, asked for a block of trees at a time.

It walks every tree for one row before the next row. A block stays in the processor's cache, and
so a thousand trees take half as long.
"""

from typing import Any

import numpy as np
from scipy.special import softmax

BLOCK_TREES = 128  # or one for each column, since every call reads the rows again
FEWEST_ROWS, COMPARED_ROWS = 64, 3


def probabilities(raw: np.ndarray) -> np.ndarray:
    """From raw scores. A single one is the log odds of the second class."""
    return softmax(np.column_stack([0 * raw, raw]) if raw.ndim == 1 else raw, axis=1)


def raw_scores(booster: Any, X: np.ndarray) -> Any:
    rounds = booster.best_iteration if booster.best_iteration > 0 else booster.current_iteration()
    step = max(max(BLOCK_TREES, X.shape[1]) // booster.num_model_per_iteration(), 1)
    return sum(
        booster.predict(X, first, min(step, rounds - first), True, num_threads=1)
        for first in range(0, max(rounds, 1), step)
    )


def lightgbm_response(learner: Any, X: Any) -> np.ndarray | None:
    """By whichever link gives the learner's own answers on a few rows. None if it has to be asked
    itself: it is of another kind or has another link, or the rows are few.
    """
    booster = getattr(getattr(learner, "trees_", learner), "booster_", None)
    is_batch = isinstance(X, np.ndarray) and len(X) >= FEWEST_ROWS
    if not (is_batch and hasattr(booster, "num_model_per_iteration")):
        return None
    has_classes = hasattr(learner, "predict_proba")
    own = (learner.predict_proba if has_classes else learner.predict)(X[:COMPARED_ROWS])
    raw = raw_scores(booster, X) + (learner.init_score(X) if hasattr(learner, "init_score") else 0)
    links: list[Any] = [probabilities] if has_classes else [np.asarray, np.exp]
    for link in links:
        with np.errstate(over="ignore"):
            found = link(raw[:COMPARED_ROWS])
        if found.shape == own.shape and np.allclose(found, own, rtol=1e-9, atol=1e-12):
            return np.asarray(link(raw))
    return None
