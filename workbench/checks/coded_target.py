"""`coded-target`: a target of whole numbers is taken for an amount, and may be classes' codes."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from workbench.base.chart import Bars
from workbench.base.columns import column_kind
from workbench.base.findings import Finding, Fix
from workbench.base.task_type import TaskType
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.evidence.groupings import between_groups

MOST_CODES, ROWS_FOR_A_CODE = 200, 5
UNBROKEN = 0.9  # of the whole numbers between the lowest and the highest
MOST_COLUMNS = 100
TELLING = 0.05  # the share of a column's variation that lies between the target's values

WHY = (
    "Regression takes 10 to lie between 9 and 11, and may answer 10.6. If the numbers only name "
    "classes, that means nothing. If they count or measure something, dismiss this."
)


def coded_target(given: CheckContext) -> Iterator[Finding]:
    X, y = given.sample()
    values = np.unique(y)
    if given.recipe.goal.task or given.problem.classes or (values % 1 != 0).any():
        return
    if len(values) > min(MOST_CODES, len(y) / ROWS_FOR_A_CODE):
        return
    numbers = [name for name in X if column_kind(X[name]) == "number"][:MOST_COLUMNS]
    ranks = X[numbers].rank(pct=True).fillna(0.5)
    telling = [n for n in numbers if between_groups(y, ranks[[n]].to_numpy()) >= TELLING]
    # Along an amount the columns change little from one value to the next; along codes they jump.
    rows = pd.Series(y).value_counts().sort_index()
    means = ranks[telling].groupby(y).median().loc[rows >= 3]
    jumps = bool(telling and (means.diff() ** 2).mean().sum() > 1.3 * means.var().sum())
    counts_up = values[0] in (0, 1) and len(values) >= UNBROKEN * (np.ptp(values) + 1)
    if not (jumps or (counts_up and not (telling and _heaps(rows)))):
        return
    common = rows.head(12)
    message = (
        f"Regression is a guess: `{given.target}` holds {len(values)} whole numbers from "
        f"{values[0]:g} to {values[-1]:g}, which could be the codes of classes."
    )
    if jumps:
        message += " Rows with neighbouring numbers are no more alike than any others."
    yield Finding(
        check="coded-target",
        severity="warning" if jumps else "info",
        stage="goal",
        columns=[given.target],
        message=message,
        why=WHY,
        evidence={"values": len(values)},
        figure=Bars(labels=[f"{v:g}" for v in common.index], values=[*common], value_label="rows"),
        fix=Fix(
            label="Predict it by classification",
            changes={f"goal.{key}": None for key in ("metric", "success", "transform")}
            | {"goal.task": TaskType.CLASSIFICATION},
        ),
    )


def _heaps(rows: pd.Series) -> bool:
    """Whether the values thin out smoothly from a peak, as counts do and codes need not."""
    return bool(rows.autocorr() > 0.7)


CHECK = Check(
    "coded-target", "The target's whole numbers may be codes for classes.", "problem", coded_target
)
