"""Numbers such as -999 that stand for a missing value."""

import re
from itertools import takewhile

import numpy as np

from workbench.base.columns import level_text

CODE = re.compile(r"-?(9+(\.9+)?|9+[678]|7{2,}|8{2,}|9+0+)|-(1+|\d0*|32768|2147483648)|32767|65535")
FEWEST_CELLS = 3  # fewer are outliers, which `clip` is for
MOST_CODES = 3  # in one column, as with 97, 98 and 99 in surveys
APART = 0.5  # the gap to the nearest real value, as a share of the real values' range
SPIKE = 3  # times as common as any value near it
# Zero is usually real. It is a code only far below the other values: by so many of their standard
# deviations, or with a gap of this share of their range.
ZERO_DEVIATIONS, ZERO_APART = 3.5, 0.2
ZERO_SHARE = 0.3
# A few zeros need not lie as far, if they make a spike beyond a thin tail, as ages of 0 do.
FEW_ZEROS, FEW_ZEROS_DEVIATIONS, SHORT_SCALE = 0.03, 2.5, 250


def number_codes(values: np.ndarray) -> list[float]:
    """The lowest and highest values, where they look like codes and stand apart from the rest."""
    distinct, counts = np.unique(values, return_counts=True)
    spelt = [
        (low, high)
        for low in range(_codes_at_start(distinct) + 1)
        for high in range(_codes_at_start(distinct[::-1]) + 1)
        if low + high and len(distinct) - low - high >= 2
    ]
    for low, high in sorted(spelt, key=sum, reverse=True):
        last = len(distinct) - high
        real, weights = distinct[low:last], counts[low:last]
        below = not low or _is_code(distinct[low - 1], counts[:low].sum(), real, weights)
        above = not high or _is_code(distinct[last], counts[last:].sum(), real, weights)
        if below and above:
            return [*distinct[:low].tolist(), *distinct[last:].tolist()]
    return []


def _codes_at_start(distinct: np.ndarray) -> int:
    def could_be_code(value: float) -> bool:
        return value == 0 or bool(CODE.fullmatch(level_text(value)))

    return len(list(takewhile(could_be_code, distinct[:MOST_CODES].tolist())))


def _is_code(code: float, cells: int, real: np.ndarray, counts: np.ndarray) -> bool:
    gap, span = min(abs(real[[0, -1]] - code)), real[-1] - real[0]
    near = counts[:5] if code < real[0] else counts[-5:]
    if cells < FEWEST_CELLS:
        return False
    if code == 0:
        mean = np.average(real, weights=counts)
        spread = np.sqrt(np.average((real - mean) ** 2, weights=counts))
        bell = mean > ZERO_DEVIATIONS * spread and gap > spread / 2
        few = cells < FEW_ZEROS * counts.sum() and cells > SPIKE * near.max()
        few &= bool((real % 1 == 0).all() and real[-1] <= SHORT_SCALE)
        bell |= few and mean > FEW_ZEROS_DEVIATIONS * spread
        apart = len(real) > 10 and (bell or gap > ZERO_APART * span)
        counted = np.exp(np.minimum(real[:5], 20))  # if these are whole, 0 is the log of 1
        apart &= not np.allclose(counted, counted.round(), atol=0.002, rtol=0)
        return bool(apart and cells < ZERO_SHARE * (cells + counts.sum()))
    if code < 0 <= real[0] and len(real) > 5:  # the only negative values of a count or an amount
        return bool(gap > APART * span or gap > 5 or cells > SPIKE * near.max() or real[0] > 0)
    if len(real) < 4 or abs(code) < 90:
        return bool(gap > max(span, 3))
    spike = cells > SPIKE * near.max() and gap > 3 * np.abs(np.diff(real)).max()
    return bool(gap > APART * span or spike)
