"""Whether a handful of far-out rows makes a difference of means, or hides one."""

from collections.abc import Callable

import numpy as np

from workbench.data.compare.comparison import FewRows
from workbench.data.compare.contrasts import infer
from workbench.data.compare.samples import Samples

HANDFUL, MOST, MOST_SHARE = 3, 20, 0.005  # a handful, or in a large table up to 20
FEWEST_LEFT = 10  # on each side, to know what an ordinary row is
FAR_OUT = 10  # times an ordinary row's distance; the tail of an exponential seldom gets there
MOST_OF = 0.5  # of the variance, and of the difference


def few_rows(
    samples: Samples, significant: bool, alpha: float, name: Callable[[int], str]
) -> FewRows | None:
    """`name` says whose a row is, by its position. With groups, whole groups are left out."""
    units = samples.units
    # Blind to the arms, so that the rows are not picked for the answer they give.
    distances = np.abs(np.bincount(units, samples.values - np.median(samples.values)))
    most = int(np.clip(MOST_SHARE * len(distances), HANDFUL, MOST))
    if len(distances) <= most or not distances.any():
        return None
    furthest = np.argpartition(-distances, most)[:most]
    furthest = furthest[np.argsort(-distances[furthest])]
    squares = (distances / distances.max()) ** 2
    # Of mostly zeros, an ordinary row is one of the others.
    ordinary = np.delete(squares, furthest).sum() / max(np.count_nonzero(squares) - most, 1)
    furthest = furthest[squares[furthest] > FAR_OUT**2 * ordinary]
    if not ordinary or squares[furthest].sum() < MOST_OF * squares.sum():
        return None
    for size in range(1, len(furthest) + 1):
        gone = np.isin(units, furthest[:size])
        if (samples.rows - np.bincount(samples.arm[gone], minlength=2)).min() < FEWEST_LEFT:
            return None
        kept = samples.only(~gone)
        remaining = np.sign(samples.difference) * kept.difference
        if makes := remaining < MOST_OF * abs(samples.difference):
            break
    p_value = infer(kept, "mean", alpha).p_value
    hides = not significant and p_value < alpha
    if not (makes or hides):
        return None
    values = samples.values[gone]
    return FewRows(
        names=[name(int(np.argmax(units == each))) for each in furthest[:size]],
        rows=len(values),
        furthest=values[np.abs(values - kept.values.mean()).argmax()],
        difference=kept.difference,
        p_value=p_value,
        hides=hides,
    )
