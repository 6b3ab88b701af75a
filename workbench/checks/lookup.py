"""How well a lookup table on one column predicts the target, on rows that it was not made from."""

import numpy as np
import pandas as pd

from workbench.features.columns import as_floats, as_levels, column_kind

MOST_BINS = 200


def lookup_codes(column: pd.Series, y: np.ndarray | None = None) -> np.ndarray:
    """A code for each level, value or quantile bin, with 0 for empty cells.

    Given class codes `y`, a number is also cut where a class begins or ends.
    """
    if column_kind(column) in ("category", "text"):
        return as_levels(column).codes.astype(np.int64) + 1
    values = as_floats(column)
    known = ~np.isnan(values)
    ordered = np.sort(values[known])
    cuts = np.unique(ordered)
    bins = int(np.clip(len(ordered) // 12, 4, MOST_BINS))
    if len(cuts) > bins:
        cuts = ordered[np.arange(bins) * len(ordered) // bins]
        # A spike, such as at zero, ends where the next value begins.
        spikes = np.nextafter(cuts[1:][cuts[1:] == cuts[:-1]], np.inf)
        starts = [] if y is None else pd.Series(values[known]).groupby(y[known]).min()
        cuts = np.unique(np.concatenate([cuts, spikes, starts]))
    return np.where(known, np.searchsorted(cuts, values, side="right"), 0)


def looked_up(codes: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """Each row's outcomes as the mean of the other rows with its code, or else of all rows."""
    others = np.bincount(codes)[codes, None] - 1
    sums = np.column_stack([np.bincount(codes, each) for each in outcomes.T])[codes] - outcomes
    return np.where(others > 0, sums / np.maximum(others, 1), outcomes.mean(axis=0))


def explained(outcomes: np.ndarray, predicted: np.ndarray) -> float:
    """R², which for class flags is the Brier skill score."""
    spread = ((outcomes - outcomes.mean(axis=0)) ** 2).sum()
    return float(1 - ((outcomes - predicted) ** 2).sum() / spread) if spread else 0.0


def ranked_share(flag: np.ndarray, values: np.ndarray) -> float:
    """The AUC of `values` for telling the flagged rows from the rest."""
    ranks, flagged = pd.Series(values).rank().to_numpy(), flag.sum()
    pairs = flagged * (len(flag) - flagged)
    return float((ranks[flag].sum() - flagged * (flagged + 1) / 2) / pairs) if pairs else 0.5
