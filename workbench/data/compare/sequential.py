"""Intervals and p-values that hold however often one looks as the rows come in.

They are Robbins's normal mixture, which Waudby-Smith and others (2024) show to hold for estimates
that are only nearly normal. Each is the usual one at a stricter level, so it keeps that one's
allowances for skew, groups and time.
"""

import math

from scipy import stats

# It must not depend on the data. Intervals are narrowest at about 8 times as many units, where
# they are 1.55 times the usual width, and under twice that width from 200 to 1,000,000 units.
MIXTURE_UNITS = 250
STRICTEST = 1e-15  # quantiles lose their digits beyond it


def stricter_alpha(alpha: float, units: int) -> float:
    """The level at which one look gives intervals of which any misses with chance `alpha`."""
    ratio = units / MIXTURE_UNITS
    errors = math.sqrt((1 + 1 / ratio) * (math.log1p(ratio) - 2 * math.log(alpha)))
    return max(float(2 * stats.norm.sf(errors)), STRICTEST)


def always_valid(p_value: float, units: int, freedom: int = 1) -> float:
    """From the p-value of one look at a test with so many degrees of freedom. NaN stays NaN."""
    ratio, statistic = units / MIXTURE_UNITS, stats.chi2.isf(p_value, freedom)
    evidence = (statistic * ratio / (1 + ratio) - freedom * math.log1p(ratio)) / 2
    return 1.0 if evidence < 0 else math.exp(-evidence)
