"""How large the difference between two samples is, whatever their number of rows."""

import math
from typing import Literal

import numpy as np
import pandas as pd

from workbench.data import plots

Magnitude = Literal["negligible", "small", "medium", "large"]

SMALL, MEDIUM, LARGE = 0.2, 0.5, 0.8  # Cohen's conventions for d and h
W_CONVENTIONS = (0, 0.1, 0.3, 0.5)  # where w is as large as a d of 0, 0.2, 0.5 and 0.8
PSI_BINS = 10
PSI_MOST_LEVELS = 30
PSI_MODERATE, PSI_MAJOR = 0.1, 0.25  # the customary thresholds of credit scoring


def cohens_d(reference: np.ndarray, other: np.ndarray) -> float:
    """The rise in the mean from `reference` to `other`, in pooled standard deviations."""
    squares = sum(np.var(sample) * len(sample) for sample in (reference, other))
    pooled = math.sqrt(squares / max(len(reference) + len(other) - 2, 1))
    rise = float(np.mean(other) - np.mean(reference))
    return rise / pooled if pooled else math.copysign(math.inf, rise) if rise else 0.0


def cohens_h(reference: float, other: float) -> float:
    """The rise from one proportion to another, on the scale of Cohen's d."""
    return 2 * (math.asin(math.sqrt(other)) - math.asin(math.sqrt(reference)))


def mix_distances(counts: np.ndarray) -> tuple[float, float]:
    """From two rows of counts: the share of rows that would have to change level, and Cohen's w."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    gaps = shares[1] - shares[0]
    # As if the groups were of one size, so that a small group's difference is not diluted.
    return np.abs(gaps).sum() / 2, math.sqrt((gaps**2 / shares.sum(axis=0)).sum() / 2)


def w_as_d(w: float) -> float:
    return float(np.interp(w, W_CONVENTIONS, (0, SMALL, MEDIUM, LARGE)))


def magnitude(effect_size: float) -> Magnitude:
    size = abs(effect_size)
    if size < MEDIUM:
        return "negligible" if size < SMALL else "small"
    return "medium" if size < LARGE else "large"


def ks(reference: pd.Series | np.ndarray, other: pd.Series | np.ndarray) -> float:
    """Kolmogorov–Smirnov: the widest gap between two cumulative distributions of known values."""
    first, second = (np.sort(plots.known_floats(pd.Series(each))) for each in (reference, other))
    if not len(first) or not len(second):
        return math.nan
    points = np.concatenate([first, second])
    below = [np.searchsorted(each, points, side="right") / len(each) for each in (first, second)]
    return float(np.abs(below[0] - below[1]).max())


def psi(reference: pd.Series | np.ndarray, other: pd.Series | np.ndarray) -> float:
    """The population stability index, over the reference's deciles or levels and missing."""
    return psi_of_counts(*shared_counts(pd.Series(reference), pd.Series(other)))


def psi_of_counts(reference: np.ndarray, other: np.ndarray) -> float:
    """The population stability index from the rows of two samples in the same bins."""
    used = (reference + other) > 0
    if not reference.sum() or not other.sum():
        return math.nan
    # An empty bin counts as half a row, which keeps the logarithm finite.
    expected, seen = (np.maximum(each[used], 0.5) / each.sum() for each in (reference, other))
    return float(((seen - expected) * np.log(seen / expected)).sum())


def shared_counts(reference: pd.Series, other: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Rows of each sample in the same bins."""
    pooled = pd.concat([reference, other], ignore_index=True)
    if plots.is_quantity(pooled) and pooled.nunique() > PSI_BINS and reference.count():
        numbers, known = plots.as_floats(pooled), plots.known_floats(reference)
        edges = np.quantile(known, np.linspace(0, 1, PSI_BINS + 1)[1:-1])
        tied = edges[1:][edges[1:] == edges[:-1]]  # a spike, such as at zero, is a bin of its own
        edges = np.union1d(edges, np.nextafter(tied, -np.inf))
        bins = np.where(np.isnan(numbers), len(edges) + 1, np.searchsorted(edges, numbers))
    else:
        bins = plots.as_levels(pooled, PSI_MOST_LEVELS).cat.codes.to_numpy()
    size, cut = int(bins.max(initial=0)) + 1, len(reference)
    return np.bincount(bins[:cut], minlength=size), np.bincount(bins[cut:], minlength=size)


def holm(p_values: list[float]) -> list[float]:
    """P-values corrected for being one of several tests (Holm, 1979). NaN stays NaN."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return list(np.minimum(stepped, 1)[np.argsort(order)].tolist())
