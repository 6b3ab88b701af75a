"""What time does to the error of a difference: neighbouring rows rise and fall together."""

import numpy as np
from scipy import stats

from workbench.base.design_effect import BLOCKS, CORRELATIONS, ar1_fits, time_blocks
from workbench.data.compare.samples import Samples

COARSE_BLOCKS = 10
FEWEST_BLOCKS = 20  # of two series side by side, for a slow drift between them to be seen at all
IN_RUNS = 0.3  # the correlation of a row's arm with the next row's; 0 if arms are randomised
SPLIT_MOVES = 0.001  # the p-value from which the arms' shares have changed over time
TIME_SHOWS = 0.25  # a lenient p-value: overlooking time costs more than allowing for it


def blocks_of(samples: Samples, most: int = BLOCKS) -> np.ndarray:
    """For each row its block: a run of whole periods, with about as many rows as the others."""
    assert samples.periods is not None
    return time_blocks(samples.periods, most)


def side_by_side(samples: Samples) -> bool:
    """Whether the arms are evenly mixed through time, so that what moves both cancels out."""
    assert samples.periods is not None
    ties = np.random.default_rng(0).random(len(samples.arm))
    arm = samples.arm[np.lexsort((ties, samples.periods))] - samples.arm.mean()
    sizes = samples.totals(blocks_of(samples, COARSE_BLOCKS))
    steady = stats.chi2_contingency(sizes).pvalue >= SPLIT_MOVES
    return bool(steady and arm[1:] @ arm[:-1] < IN_RUNS * (arm @ arm))


def two_series(samples: Samples) -> bool:
    """Whether most periods have one row of each arm, as the daily sales of two shops do."""
    assert samples.periods is not None
    sizes = samples.totals(samples.periods)
    return bool(2 * (sizes == 1).all(axis=1).sum() > len(samples.arm) / 2)


def wanders(samples: Samples) -> bool:
    """Whether the difference changes over time: the interaction in an analysis of variance."""
    blocks = blocks_of(samples, COARSE_BLOCKS)
    sizes = samples.totals(blocks)
    both = sizes.all(axis=1)
    if both.sum() < 3 or not samples.residuals.any():
        return False
    cells = samples.totals(blocks, samples.residuals) / np.maximum(sizes, 1)
    within = np.bincount(samples.arm, (samples.residuals - cells[blocks, samples.arm]) ** 2)
    spare = samples.rows - (sizes > 0).sum(axis=0)
    if not spare.all() or not within.any():
        return True
    weights, gaps = 1 / (within / spare / sizes[both]).sum(axis=1), np.diff(cells[both])[:, 0]
    ratio = weights @ (gaps - np.average(gaps, weights=weights)) ** 2 / (len(gaps) - 1)
    return bool(stats.f.sf(ratio, len(gaps) - 1, spare.sum()) < TIME_SHOWS)


def added_variance(samples: Samples, blocks: np.ndarray, together: bool) -> float:
    """What the variance of the difference gains if each block follows the last, as in AR(1).

    A short series cannot tell how strongly, so each correlation counts by its likelihood.
    """
    sizes, sums = samples.totals(blocks), samples.totals(blocks, samples.residuals)
    if together:
        series = np.diff(sums / samples.rows)[:, 0]
        design, weights = np.ones((len(series), 1)), np.ones(len(series))
    else:
        series = sums.sum(axis=1) / sizes.sum(axis=1)
        design = sizes / sizes.sum(axis=1, keepdims=True)
        weights = np.diff(sizes / samples.rows)[:, 0]
    if np.linalg.matrix_rank(design) < design.shape[1] or not series.any():
        return 0.0
    likelihoods, variances = ar1_fits(series, design, weights)
    if together and len(series) < FEWEST_BLOCKS:
        likelihoods *= (1 - CORRELATIONS) ** 2  # or a week's experiment would never show anything
    return max(float(np.average(variances, weights=likelihoods) - variances[0]), 0.0)
