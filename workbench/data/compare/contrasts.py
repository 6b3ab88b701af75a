"""One sample against another: the difference and the lift, with their intervals and a test."""

import math
import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import optimize, stats

from workbench.base.uncertainty import share_interval
from workbench.data.compare import effect_size as effects
from workbench.data.compare.comparison import POWER, Scale
from workbench.data.compare.samples import Samples, Unsupported
from workbench.data.compare.standard_errors import (
    FEWEST_EXPECTED,
    Sampling,
    depends_on_time,
    sampling,
)

SIMULATED_TABLES = 9999
SPARSE_CELLS = 0.2  # Cochran's rule: the share of cells that may expect too few rows


@dataclass(frozen=True)
class Inference:
    """A test and its intervals. `ratio` bounds the other sample's mean over the reference's."""

    test: str = ""
    p_value: float = math.nan
    interval: tuple[float, float] = (math.nan, math.nan)
    ratio: tuple[float, float] = (math.nan, math.nan)
    detectable: float = math.nan
    independent: bool = False  # whether the rows were taken as such
    unsupported: str | None = None


def infer(samples: Samples, scale: Scale, alpha: float) -> Inference:
    """Intervals that miss a share `alpha` of the time. A mix's values are codes of its levels."""
    try:
        if scale != "mean" and samples.groups is None and not depends_on_time(samples):
            return _rates(samples, alpha) if scale == "rate" else _mixes(samples)
        return _each_level(samples, alpha) if scale == "mix" else _means(samples, scale, alpha)
    except Unsupported as error:
        plain = samples.groups is None and samples.periods is None
        return Inference(unsupported=str(error), independent=plain)


def textbook_tests(samples: Samples, scale: Scale) -> dict[str, float]:
    """The z, Welch and Kolmogorov–Smirnov tests, which take the rows as independent."""
    base, other = samples.sides
    with warnings.catch_warnings(action="ignore"):  # of constant samples, and of an inexact p
        welch, distance = stats.ttest_ind(other, base, equal_var=False), stats.ks_2samp(base, other)
    t, p_value = welch.statistic, welch.pvalue
    if not samples.residuals.any():
        t = math.copysign(math.inf, samples.difference) if samples.difference else 0.0
        p_value = float(not t)
    z = _pooled_z(samples) if scale == "rate" else t
    return {
        "z": z,
        "z_p": 2 * stats.norm.sf(abs(z)),
        "welch_t": t,
        "welch_p": p_value,
        "ks_p": distance.pvalue,
    }


def level_counts(samples: Samples) -> np.ndarray:
    """The rows of each sample in each level that occurs."""
    return samples.totals(pd.factorize(samples.values)[0]).T


def _means(samples: Samples, scale: Scale, alpha: float) -> Inference:
    # In units of the largest residual, so that no square overflows or vanishes.
    unit = float(np.abs(samples.residuals).max()) or 1.0
    found = sampling(replace(samples, values=samples.values / unit))
    return of_sampling(found, samples.means, unit, scale, alpha)


def of_sampling(
    found: Sampling, means: np.ndarray, unit: float, scale: Scale, alpha: float
) -> Inference:
    """For two means whose errors were `found` in multiples of `unit`."""
    down, up = found.reach(alpha)
    error, difference = found.error * unit, float(means[1] - means[0])
    interval = difference - down * error, difference + up * error
    if scale == "rate":
        interval = max(interval[0], -1), min(interval[1], 1)
    if found.allows_for:
        test = f"t, allowing for {' and '.join(found.allows_for)}"
    else:
        test = "Welch, allowing for skew" if any(found.skews) else "Welch"
    margins = [reach**2 * found.covariance for reach in (down, up)]
    return Inference(
        test=test,
        p_value=found.p_value(difference / unit),
        interval=interval,
        ratio=_fieller(means / unit, *margins),
        detectable=(max(down, up) + stats.t.ppf(POWER, found.freedom)) * error or math.nan,
        independent=not found.allows_for,
    )


def _fieller(means: np.ndarray, below: np.ndarray, above: np.ndarray) -> tuple[float, float]:
    """The ratios r for which `other - r * reference` is within its margin of zero.

    The margins toward a lower and a higher ratio are given squared, as covariances.
    """
    ends = []
    for side, squares in ((-1, below), (1, above)):
        (a, b), (_, c) = np.outer(means, means) - squares
        root = math.sqrt(max(b * b - a * c, 0))
        # Each form of the quadratic's root holds where the other divides by nothing.
        if side < 0 and b + root > 0:
            ends.append(c / (b + root))
        else:
            ends.append((b + side * root) / a if a > 0 else side * math.inf)
    return ends[0], ends[1]


def _pooled_z(samples: Samples) -> float:
    pooled = samples.values.mean()
    error = math.sqrt(pooled * (1 - pooled) * (1 / samples.rows).sum())
    return samples.difference / error if error else 0.0


def _rates(samples: Samples, alpha: float) -> Inference:
    """Newcombe's interval, from one for each rate, holds near 0 and 1 and for few rows."""
    rows, rates, pooled = samples.rows, samples.means, samples.values.mean()
    hits = np.rint(rows * rates).astype(int)
    exact = rows.min() * min(pooled, 1 - pooled) < FEWEST_EXPECTED
    if exact:
        p_value = stats.fisher_exact(np.column_stack([hits, rows - hits])).pvalue
        lows = np.nan_to_num(stats.beta.ppf(alpha / 2, hits, rows - hits + 1), nan=0)
        highs = np.nan_to_num(stats.beta.isf(alpha / 2, hits + 1, rows - hits), nan=1)
    else:
        p_value = 2 * stats.norm.sf(abs(_pooled_z(samples)))
        each = [share_interval(hits[k], rows[k], stats.norm.isf(alpha / 2)) for k in (0, 1)]
        lows, highs = np.array([(one.low, one.high) for one in each]).T
    below = np.array([highs[0] - rates[0], rates[1] - lows[1]])
    above = np.array([rates[0] - lows[0], highs[1] - rates[1]])
    return Inference(
        test="Fisher's exact test" if exact else "z",
        p_value=p_value,
        interval=(samples.difference - math.hypot(*below), samples.difference + math.hypot(*above)),
        ratio=_fieller(rates, np.diag(below**2), np.diag(above**2)),
        detectable=_detectable_rate(rates[0], rows, alpha, exact),
        independent=True,
    )


def _detectable_rate(rate: float, rows: np.ndarray, alpha: float, exact: bool) -> float:
    """By Fleiss's formula, for a move toward one half, which is the harder to see."""
    rate, critical, wanted = min(rate, 1 - rate), stats.norm.isf(alpha / 2), stats.norm.ppf(POWER)
    continuity = (1 / rows).sum() / 2 if exact else 0

    def spare(rise: float) -> float:
        rates = np.array([rate, min(rate + rise, 1)])
        pooled = np.average(rates, weights=rows)
        by_chance = math.sqrt(pooled * (1 - pooled) * (1 / rows).sum())
        error = math.sqrt((rates * (1 - rates) / rows).sum())
        return float(rise - continuity - critical * by_chance - wanted * error)

    return optimize.brentq(spare, 1e-12, 1 - rate) if spare(1 - rate) > 0 else math.nan


def _mixes(samples: Samples) -> Inference:
    counts = level_counts(samples)
    found = stats.chi2_contingency(counts, correction=False)
    if (found.expected_freq < FEWEST_EXPECTED).mean() <= SPARSE_CELLS:
        return Inference("Chi-squared", found.pvalue, independent=True)
    law = stats.random_table(counts.sum(axis=1), counts.sum(axis=0), seed=0)
    gaps = law.rvs(SIMULATED_TABLES) - found.expected_freq
    chance = (gaps**2 / found.expected_freq).sum(axis=(1, 2))
    p_value = (1 + (chance >= found.statistic - 1e-9).sum()) / (1 + len(chance))
    return Inference("Chi-squared by simulation", p_value, independent=True)


def _each_level(samples: Samples, alpha: float) -> Inference:
    """Chi-squared needs independent rows, so each level's share is tested, and corrected."""
    flags = [(samples.values == level).astype(float) for level in set(samples.values)]
    found = [infer(replace(samples, values=each), "rate", alpha) for each in flags]
    if not (tested := [each for each in found if not each.unsupported]):
        return found[0]
    corrected = effects.holm([each.p_value for each in tested])
    best = int(np.argmin(corrected))
    return Inference(f"Each level's {tested[best].test}", corrected[best])
