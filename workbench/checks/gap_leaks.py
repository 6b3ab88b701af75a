"""A leak in which cells of a column are empty, whatever the filled ones hold."""

from dataclasses import dataclass

import numpy as np

from workbench.chart import Bars, Figure
from workbench.checks.lookup import explained, ranked_share
from workbench.findings import Severity
from workbench.text import percent

FEWEST_MARKED = 10  # rows of the rarer of empty and filled
TELLING_AUC = 0.95
# Shares of a class flag's variation. A copy with one row in twenty wrong explains 81%.
TELLING_SHARE, CERTAIN_SHARE = 0.7, 0.98
# A column that is filled for one class only leaks even if most of that class lack it too.
PURE, COVERED, PURE_BY_CHANCE = 0.99, 0.1, 1e-9
TESTED_CLASSES = 20


@dataclass(frozen=True)
class Leak:
    """What a finding says of a leak, short of its reason and its fix."""

    columns: list[str]
    severity: Severity
    message: str
    evidence: dict[str, float]
    figure: Figure


def gap_leak(
    name: str, empty: np.ndarray, y: np.ndarray, target: str, classes: list[str]
) -> Leak | None:
    if min(empty.sum(), (~empty).sum()) < FEWEST_MARKED:
        return None
    labels = [f"{name} empty", f"{name} filled"]
    if not classes:
        auc = ranked_share(empty, y)
        side, auc = "high" if auc > 0.5 else "low", max(auc, 1 - auc)
        message = (
            f"`{name}` is empty just where `{target}` is {side}: the target alone tells its empty "
            f"cells from the rest (AUC {auc:.2f})."
        )
        means = [y[empty].mean(), y[~empty].mean()]
        figure = Bars(labels=labels, values=means, value_label=f"mean {target}")
        return (
            Leak([name], "warning", message, {"auc": auc}, figure) if auc >= TELLING_AUC else None
        )
    for code in np.argsort(np.bincount(y), kind="stable")[-TESTED_CLASSES:]:
        member = y == code
        rates = [member[empty].mean(), member[~empty].mean()]
        share = explained(member, np.where(empty, *rates))
        if share >= TELLING_SHARE or _only_for(member, empty if rates[0] > rates[1] else ~empty):
            message = (
                f"Whether `{name}` is empty gives `{target}` away: it is `{classes[code]}` in "
                f"{percent(rates[0])} of the empty rows and {percent(rates[1])} of the others."
            )
            values = [100 * rate for rate in rates]
            figure = Bars(labels=labels, values=values, value_label=f"% that are {classes[code]}")
            severity: Severity = "error" if share >= CERTAIN_SHARE else "warning"
            return Leak([name], severity, message, {"explained": share}, figure)
    return None


def _only_for(member: np.ndarray, side: np.ndarray) -> bool:
    """Whether these rows are all of one class, in a way that its being common cannot explain."""
    pure = member[side].mean() >= PURE and side.sum() >= COVERED * member.sum()
    return bool(pure and member.mean() < 0.7 and member.mean() ** side.sum() < PURE_BY_CHANCE)
