"""`capped-target`: many targets sit on a ceiling or a floor, where the true value was cut off."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from workbench.base.findings import Finding, Fix
from workbench.base.text import count, number, percent
from workbench.checks.catalog import Check
from workbench.checks.coded_target import coded_target
from workbench.checks.context import CheckContext
from workbench.data import plots
from workbench.data.missing_codes import number_codes
from workbench.estimators.expressions.syntax import quote_column

FEWEST_VALUES = 15  # on a short scale, as a rating has, the top mark is a value like any other
FEWEST_ROWS, NOTED_SHARE, WARNED_SHARE = 10, 0.01, 0.02
NEIGHBOURS = 0.2  # of the distinct values; among them are the round numbers that heap anyway
PILE = 3  # times the rows of any neighbour

WHY = (
    "If larger or smaller values were recorded as the limit, no model can predict past it, and the "
    "scores hide how wrong it is there. Leaving those rows out makes a model only for cases known "
    "to lie within the limit. If the limit is real, dismiss this."
)


def capped_target(given: CheckContext) -> Iterator[Finding]:
    y = given.problem.y
    values, counts = np.unique(y, return_counts=True)
    if not given.problem.task.predicts_number or len(values) < FEWEST_VALUES:
        return
    near, codes = max(int(NEIGHBOURS * len(values)), 3), number_codes(y)
    for end, sign, order in (("ceiling", "<", -1), ("floor", ">", 1)):
        limit, (pile, *others) = float(values[::order][0]), counts[::order][: near + 1]
        share = pile / len(y)
        enough = pile >= max(FEWEST_ROWS, PILE * max(others)) and share >= NOTED_SHARE
        if not enough or limit == 0 or limit in codes:
            continue
        if any(each.severity == "warning" for each in coded_target(given)):
            return  # codes have no ceiling
        step = {"op": "filter_rows", "where": f"{quote_column(given.target)} {sign} {limit!r}"}
        yield Finding(
            check="capped-target",
            severity="warning" if share >= WARNED_SHARE else "info",
            stage="goal",
            columns=[given.target],
            message=f"`{given.target}` piles up at a {end} of {number(limit, 7)}: "
            f"{count(int(pile), 'training row')} ({percent(share)}), where no value near it has "
            f"more than {max(others):,}.",
            why=WHY,
            evidence={"limit": limit, "rows": pile, "share": share},
            figure=plots.histogram(pd.Series(y, name=given.target)),
            fix=Fix(label=f"Leave out the rows at the {end}", first_steps=[step]),
        )


CHECK = Check(
    "capped-target", "Many targets sit on a ceiling or a floor.", "problem", capped_target
)
