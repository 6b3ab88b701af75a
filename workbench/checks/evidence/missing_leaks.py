"""A leak in which cells of a column are empty, whatever the filled ones hold."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.base.chart import Bars, Figure
from workbench.base.columns import column_kind, level_text
from workbench.base.findings import Severity
from workbench.base.metrics import Weights, mean, roc_area, some
from workbench.base.text import percent
from workbench.checks.evidence.lookup import explained

FEWEST_MARKED = 10  # rows of the rarer of empty and filled
TELLING_AUC = 0.95
# Shares of a class flag's variation. A copy with one row in twenty wrong explains 81%.
TELLING_SHARE, CERTAIN_SHARE = 0.7, 0.98
# A column that is filled for one class only leaks even if most of that class lack it too.
PURE, COVERED, PURE_BY_CHANCE = 0.99, 0.1, 1e-9
TESTED_CLASSES = 20
AMOUNTS = 20  # distinct values


@dataclass(frozen=True)
class Leak:
    """What a finding says of a leak, short of its reason and its fix."""

    columns: list[str]
    severity: Severity
    message: str
    evidence: dict[str, float]
    figure: Figure


def missing_leak(
    column: pd.Series, y: np.ndarray, target: str, classes: list[str], weights: Weights = None
) -> Leak | None:
    """For classes, an amount's commonest value is tried too: a refund of 0 is no refund, and a
    follow-up that ran its whole length saw no event.
    """
    name = str(column.name)
    found = _leak_in(name, "empty", column.isna().to_numpy(), y, target, classes, weights)
    if not found and classes and column_kind(column) == "number" and column.nunique() > AMOUNTS:
        for value in dict.fromkeys([0, column.mode()[0]]):
            held = (column == value).to_numpy()
            found = found or _leak_in(name, level_text(value), held, y, target, classes, weights)
    return found


def _leak_in(
    name: str,
    state: str,
    empty: np.ndarray,
    y: np.ndarray,
    target: str,
    classes: list[str],
    weights: Weights,
) -> Leak | None:
    if min(empty.sum(), (~empty).sum()) < FEWEST_MARKED:
        return None
    labels = [f"{name} {state}", f"{name} not {state}"]
    if not classes:
        auc = roc_area(empty, y)
        end, auc = "high" if auc > 0.5 else "low", max(auc, 1 - auc)
        message = (
            f"`{name}` is empty just where `{target}` is {end}: the target alone tells its empty "
            f"cells from the rest (AUC {auc:.2f})."
        )
        means = [y[empty].mean(), y[~empty].mean()]
        figure = Bars(labels=labels, values=means, value_label=f"mean {target}")
        return (
            Leak([name], "warning", message, {"auc": auc}, figure) if auc >= TELLING_AUC else None
        )
    for code in np.argsort(np.bincount(y), kind="stable")[-TESTED_CLASSES:]:
        member = y == code
        rates = [mean(member[rows], some(weights, rows)) for rows in (empty, ~empty)]
        share = explained(member, np.where(empty, *rates), weights)
        # That a zero settles the outcome is common: nobody graduates with no exam passed.
        side = empty if rates[0] > rates[1] and state == "empty" else ~empty
        if share >= TELLING_SHARE or (state in ("empty", "0") and _only_for(member, side, weights)):
            message = (
                f"Whether `{name}` is {state} gives `{target}` away: it is `{classes[code]}` in "
                f"{percent(rates[0])} of those rows and {percent(rates[1])} of the others."
            )
            values = [100 * rate for rate in rates]
            figure = Bars(labels=labels, values=values, value_label=f"% that are {classes[code]}")
            severity: Severity = "error" if share >= CERTAIN_SHARE else "warning"
            return Leak([name], severity, message, {"explained": share}, figure)
    return None


def _only_for(member: np.ndarray, side: np.ndarray, weights: Weights) -> bool:
    """Whether these rows are all of one class, in a way that its being common cannot explain."""
    pure = mean(member[side], some(weights, side)) >= PURE and side.sum() >= COVERED * member.sum()
    return bool(pure and member.mean() < 0.7 and member.mean() ** side.sum() < PURE_BY_CHANCE)
