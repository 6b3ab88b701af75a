"""Whether each row has its like in the other group, and which rows can be compared if not."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import optimize

from workbench.base.chart import Chart, Series

if TYPE_CHECKING:
    from workbench.data.effects.cross_fitting import CrossFit

# A row is alone if its chance of a group is under this part of that group's share of the rows.
# benchmarks/compare_effects.py measures what these limits give.
ALONE = 0.02
MOST_ALONE = 0.15
BINS = 20


def are_alone(fit: "CrossFit") -> np.ndarray:
    """For each row and group, whether next to none of the rows most like it are in that group.

    It goes by the groups of rows with such propensities, which a penalised model understates.
    """
    _, codes, sizes = np.unique(fit.propensities[:, 1], return_inverse=True, return_counts=True)
    seen = optimize.isotonic_regression(np.bincount(codes, fit.arms) / sizes, weights=sizes).x[
        codes
    ]
    return np.asarray(np.column_stack([1 - seen, seen]) < ALONE * fit.received.mean(axis=0))


def lacks_overlap(fit: "CrossFit") -> bool:
    return bool(np.average(are_alone(fit).any(axis=1), weights=fit.weights) > MOST_ALONE)


def comparable_rows(fit: "CrossFit") -> np.ndarray:
    """A flag for the rows that stay well clear of those that are alone."""
    return np.asarray(fit.overlaps & ~are_alone(fit).any(axis=1))


def overlap_plot(fit: "CrossFit", names: tuple[str, str]) -> Chart:
    """Each group's rows by their propensity. The two can be compared where both lines are up."""
    chances = 100 * fit.propensities[:, 1]
    edges = np.linspace(0, min(2 * chances.max(), 100), BINS + 1)
    centres = ((edges[:-1] + edges[1:]) / 2).tolist()
    lines = []
    for arm, name in enumerate(names):
        counts = np.histogram(chances[fit.arms == arm], edges)[0]
        shares = (100 * counts / counts.sum()).tolist()
        lines.append(Series(kind="line", x=centres, y=shares, label=name))
    label = f"propensity: % chance of {names[1]}"
    return Chart(series=lines, x_label=label, y_label="% of group", x_range=(0, edges[-1]))
