"""`target-leak`: columns from which the target can be read, by an identity, a cut or a lookup."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from workbench.base.chart import Figure
from workbench.base.columns import column_kind
from workbench.base.errors import listed
from workbench.base.findings import Finding, Fix
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.evidence.clues import Clues
from workbench.checks.evidence.lookup import telling_word
from workbench.checks.fixes import dropping
from workbench.data import plots
from workbench.estimators.steps.lineage import Lineage

WHY = (
    "A column that is filled in after the outcome, or worked out from it, makes validation look "
    "superb and will not be there when a prediction is needed. If you really know it in advance, "
    "mark it as known."
)


def target_leak(given: CheckContext) -> Iterator[Finding]:
    for proof in given.proofs:
        if not vouched_for(given).issuperset(proof.columns):
            yield Finding(
                check="target-leak",
                severity="error",
                stage="data",
                columns=proof.columns,
                message=proof.message,
                why=WHY,
                evidence={"explained": proof.share},
                figure=against_target(proof.shown, given.clues),
                fix=dropping(proof.columns, given.recipe),
                alternative=vouching(proof.columns, given),
            )


def vouched_for(given: CheckContext, also: Collection[str] = ()) -> set[str]:
    """The features made only of what is known in time, which the target's own past is."""
    lineage, table = Lineage(given.table.frame, given.recipe.steps), set(given.table.frame)
    known = {*given.recipe.goal.available, given.target, *also}
    return {name for name in given.features if name in known or lineage.of(name) & table <= known}


def vouching(columns: list[str], given: CheckContext) -> Fix | None:
    """Only the table's own columns can be marked, and not what a step makes."""
    if not set(columns) <= set(given.table.frame):
        return None
    label = f"Mark {listed(columns)} as known in time"
    return Fix(label=label, changes=given.recipe.goal.answered(columns))


def against_target(column: pd.Series, clues: Clues) -> Figure:
    y, column = clues.y, column.reset_index(drop=True)
    if column_kind(column) == "text":
        word, has = telling_word(column, clues.outcomes)
        column = pd.Series(np.where(has, f"has “{word}”", "lacks it"), name=column.name)
    if clues.classes:
        common = np.argsort(-np.bincount(y), kind="stable")[:4]
        return plots.overlay({clues.classes[k]: column[y == k] for k in common}, str(column.name))
    target = pd.Series(y, name=clues.target)
    if plots.is_quantity(column):
        return plots.scatter(column, target)
    return plots.box_plot(plots.as_levels(column, plots.MOST_BOXES), target)


CHECK = Check("target-leak", "The target can be read from other columns.", "problem", target_leak)
