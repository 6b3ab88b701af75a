"""How well a lookup table on one column predicts the target, on rows that it was not made from."""

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats, column_kind, common_levels, level_codes
from workbench.base.metrics import Weights
from workbench.features.signals import standardised

MOST_BINS, MOST_LEVELS = 200, 50
TEXT_LENGTH = 500


def lookup_codes(column: pd.Series, y: np.ndarray | None = None) -> np.ndarray:
    """A code for each level, value or quantile bin, with 0 for empty cells.

    Given class codes `y`, a number is also cut where a class begins or ends.
    """
    if column_kind(column) in ("category", "text"):
        # Rarer levels share a code: recalling the twins of a row is another pitfall than a leak.
        return level_codes(column, common_levels(column, MOST_LEVELS), MOST_LEVELS) + 1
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


def looked_up(codes: np.ndarray, outcomes: np.ndarray, weights: Weights = None) -> np.ndarray:
    """Each row's outcomes as the mean of the other rows with its code, or else of all rows."""
    own = np.ones(len(codes)) if weights is None else weights
    others, counted = (np.bincount(codes, own)[codes] - own)[:, None], outcomes * own[:, None]
    sums = np.column_stack([np.bincount(codes, each) for each in counted.T])[codes] - counted
    alone = others == 0
    return np.where(alone, np.average(outcomes, 0, weights), sums / np.where(alone, 1, others))


def along(values: np.ndarray, outcomes: np.ndarray) -> list[np.ndarray]:
    """Predictions of a number from a straight line, and from each row's two neighbours."""
    x, y = standardised(values), outcomes[:, 0]
    line = y.mean() + x * (x @ y) / (x @ x or 1)
    order = np.argsort(x, kind="stable")
    between = np.empty(len(y))
    between[order] = (np.r_[y[order][1], y[order][:-1]] + np.r_[y[order][1:], y[order][-2]]) / 2
    # Among equal values, a row's neighbours would be its neighbours in the file.
    distinct = len(np.unique(x)) > 0.9 * len(x)
    return [line[:, None], between[:, None]] if distinct else [line[:, None]]


def telling_word(column: pd.Series, outcomes: np.ndarray) -> tuple[str, np.ndarray]:
    """The word whose presence in a text says most about the outcomes, and 1 for rows with it."""
    texts = column.fillna("").str[:TEXT_LENGTH].str.lower().reset_index(drop=True)
    words = texts.str.findall(r"[^\W\d]+").explode().dropna()
    found = words.rename("word").reset_index().drop_duplicates()
    centred = pd.DataFrame((outcomes - outcomes.mean(axis=0))[found["index"]])
    groups = centred.groupby(found["word"].to_numpy())
    room = groups.size() * (len(texts) - groups.size())
    best = ((groups.sum() ** 2).sum(axis=1) / room.clip(1)).idxmax() if len(found) else ""
    return best, texts.index.isin(found["index"][found["word"] == best]).astype(int)


def explained(outcomes: np.ndarray, predicted: np.ndarray, weights: Weights = None) -> float:
    """R², which for class flags is the Brier skill score."""
    spread = np.average((outcomes - np.average(outcomes, 0, weights)) ** 2, 0, weights).sum()
    missed = np.average((outcomes - predicted) ** 2, 0, weights).sum()
    return float(1 - missed / spread) if spread else 0.0
