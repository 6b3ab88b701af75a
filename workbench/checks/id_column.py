"""`id-column`: a column that names rows and says nothing about new ones."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from workbench.base.chart import Bars
from workbench.base.columns import column_kind, known_floats
from workbench.base.errors import listed
from workbench.base.findings import Finding
from workbench.base.text import percent
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.evidence.structure import in_order, looks_like_time
from workbench.checks.fixes import dropping
from workbench.sources.infer import ID_NAME

FEWEST_ROWS = 50  # in fewer, a measurement may well be different on every row
UNIQUE_SHARE = 0.98  # leaves room for a few repeated rows
DENSE_RANGE = 1.5  # so many distinct whole numbers in so short a range are no coincidence
CODE = r"\S*\d\S*"

WHY = (
    "An id lets a model memorise rows, and where ids follow the order of collection it can give "
    "the target away. Neither helps with new rows."
)


def id_columns(given: CheckContext) -> Iterator[Finding]:
    X, goal = given.features, given.recipe.goal
    used = [name for name in given.sources if name in X and name != goal.time]
    frame = given.table.frame
    clocks = [name for name in used if looks_like_time(frame[name]) and in_order(frame[name])]
    if found := [name for name in used if name not in clocks and identifies(frame[name])]:
        yield Finding(
            check="id-column",
            severity="warning",
            stage="data",
            columns=found,
            message=f"The models learn from {listed(found)}, which {_looks(found)}: "
            f"{percent(frame[found[0]].nunique() / len(frame))} of the rows have their own value.",
            why=WHY,
            evidence={"distinct": frame[found[0]].nunique(), "rows": len(frame)},
            figure=_uniqueness(frame, found, used),
            fix=dropping(found, given.recipe),
        )
    roles = (goal.target, goal.group, goal.time, *goal.unavailable)
    dropped = [step.plain()["columns"] for step in given.recipe.steps if step.op == "drop_columns"]
    ids = [name for name, kind in given.table.kinds.items() if kind == "id" and name not in roles]
    if ids := [name for name in ids if not any(name in each for each in dropped)]:
        yield Finding(
            check="id-column",
            severity="info",
            stage="data",
            columns=ids,
            message=f"{listed(ids)} {_looks(ids)}. Ids are kept from the models.",
            why=f"{WHY} If it is a measurement after all, change its kind under Data.",
            evidence={"distinct": frame[ids[0]].nunique(), "rows": len(frame)},
            figure=_uniqueness(frame, ids, used),
        )


def identifies(column: pd.Series) -> bool:
    """Whether nearly every row has its own value, and the values are codes, not amounts."""
    kind, filled = column_kind(column), column.dropna()
    start = filled.head(2_000)
    if kind == "date" or len(filled) < max(FEWEST_ROWS, len(column) / 2):
        return False
    if kind == "number" and (known_floats(start) % 1 != 0).any():
        return False
    if any(each.nunique() < UNIQUE_SHARE * len(each) for each in (start, filled)):
        return False
    if ID_NAME.search(str(column.name)):
        return True
    if kind != "number":
        return bool(start.astype("str").str.fullmatch(CODE).mean() > UNIQUE_SHARE)
    values = known_floats(filled)
    steps = np.diff(np.unique(values))
    return bool(np.ptp(values) < DENSE_RANGE * len(values) * steps.min())


def _looks(names: list[str]) -> str:
    return "looks like an id" if len(names) == 1 else "look like ids"


def _uniqueness(frame: pd.DataFrame, ids: list[str], others: list[str]) -> Bars:
    names = list(dict.fromkeys([*ids, *others]))[:8]
    return Bars(
        labels=names,
        values=[100 * frame[name].nunique() / len(frame) for name in names],
        value_label="distinct values for 100 rows",
    )


CHECK = Check(
    "id-column", "A column names the rows instead of describing them.", "table", id_columns
)
