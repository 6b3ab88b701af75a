"""A leak in a column of few values: it is the target cut into bands, or it fixes a class."""

import numpy as np
import pandas as pd

from workbench.base.chart import Bars
from workbench.base.columns import as_levels, column_kind
from workbench.base.errors import listed
from workbench.base.findings import Severity
from workbench.base.metrics import Weights
from workbench.base.text import number, percent
from workbench.checks.evidence.missing_leaks import FEWEST_MARKED, PURE, PURE_BY_CHANCE, Leak
from workbench.data import plots

MOST_LEVELS = 50
IN_ITS_BAND = 0.95  # Cohen's kappa, between a row's level and the band that its target lies in
# A cause parts the target into heaps with a gap between; a cut goes through the thick of it.
GAP, NEAR_ROWS = 0.5, 0.1  # of the span of so large a share of the rows, on either side
COVERED = 0.5  # of a class's rows, by the levels that hold nothing else


def band_leak(column: pd.Series, y: np.ndarray, target: str) -> Leak | None:
    """`y` is the target as a number. An amount is tried as two bands: zero and the rest."""
    name, known = str(column.name), column.notna().to_numpy()
    column, y = column[known], y[known]
    if (is_amount := column.nunique() > MOST_LEVELS) and column_kind(column) == "number":
        column = pd.Series(np.where(column == 0, "0", "not 0"), name=name)
    codes, levels = pd.factorize(column)
    sizes = np.bincount(codes, minlength=1)
    if not 2 <= len(levels) <= min(MOST_LEVELS, len(y) / 5, len(np.unique(y)) - 1):
        return None
    if sizes.sum() - sizes.max() < FEWEST_MARKED:
        return None
    rank = pd.Series(y).groupby(codes).median().rank(method="first").to_numpy()[codes]
    # Equal targets in no order, or a file that is sorted by the column would settle every tie.
    order = np.lexsort((np.random.default_rng(0).random(len(y)), y))
    agree, chance = (rank[order] == np.sort(rank)).mean(), ((sizes / len(y)) ** 2).sum()
    if (kappa := (agree - chance) / (1 - chance)) < IN_ITS_BAND:
        return None
    cuts = np.flatnonzero(np.diff(np.sort(rank))) + 1
    severity: Severity = "error" if agree == 1 else "warning"
    if all(_is_gap(y[order], int(cut)) for cut in cuts):
        severity = "info"
    what = f"Whether `{name}` is 0" if is_amount else f"`{name}`"
    where = f"at {number(y[order][cuts[0]])}" if len(cuts) == 1 else f"into {len(levels)} bands"
    message = f"{what} is `{target}` cut {where}: that gives it for {percent(agree)} of the rows."
    figure = plots.box_plot(
        plots.as_levels(column, plots.MOST_BOXES), pd.Series(y, column.index, name=target)
    )
    return Leak([name], severity, message, {"agreement": agree, "kappa": kappa}, figure)


def _is_gap(ordered: np.ndarray, cut: int) -> bool:
    near = max(int(NEAR_ROWS * len(ordered)), FEWEST_MARKED)
    around = ordered[max(cut - near, 0) : cut + near]
    gap, steps = ordered[cut] - ordered[cut - 1], np.diff(np.unique(ordered))
    return bool(gap > GAP * np.ptp(around) and gap > 3 * np.median(steps))


def level_leak(
    column: pd.Series, y: np.ndarray, target: str, classes: list[str], weights: Weights = None
) -> Leak | None:
    """Levels that occur for one of the smaller classes only, and for much of it."""
    if not 2 <= column.nunique() <= (MOST_LEVELS if column_kind(column) == "category" else 10):
        return None
    levels = as_levels(column)
    counts = pd.crosstab(levels, y)
    totals = counts if weights is None else pd.crosstab(levels, y, weights, aggfunc="sum").fillna(0)
    shares = totals.div(totals.sum(axis=1), axis=0)
    for code in counts.columns:
        pure = counts.index[(shares[code] >= PURE) & (counts[code] >= FEWEST_MARKED)]
        rows, member = counts.loc[pure, code].sum(), y == code
        lucky = member.mean() ** rows * len(counts) > PURE_BY_CHANCE
        if member.mean() < 0.5 and rows >= COVERED * member.sum() and not lucky:
            covered = rows / member.sum()
            message = (
                f"Where `{column.name}` is {listed(pure, 3)}, `{target}` is always "
                f"`{classes[code]}`, and that is {percent(covered)} of such rows."
            )
            top = shares[code].nlargest(8)
            figure = Bars(
                labels=list(top.index),
                values=list(100 * top),
                value_label=f"% that are {classes[code]}",
            )
            return Leak([str(column.name)], "warning", message, {"covered": covered}, figure)
    return None
