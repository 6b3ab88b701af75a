"""`sample-ratio`: the arms of an experiment do not have the sizes that were planned."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from workbench.base.chart import Bars
from workbench.base.columns import sample_positions
from workbench.base.errors import listed
from workbench.base.findings import Finding
from workbench.checks.catalog import Check
from workbench.data.compare.allocation import (
    MOST_ARMS,
    Allocation,
    allocation,
    are_arms,
    split_text,
)
from workbench.data.compare.comparison import p_text
from workbench.sources.infer import ID_NAME

if TYPE_CHECKING:  # `workbench compare` needs no model, and so no scikit-learn
    from workbench.checks.context import CheckContext

# Every experiment is tested and a mismatch voids it, so the bar is higher than the usual 5%.
MISMATCH, DOUBTFUL = 0.001, 0.01
GLANCE_ROWS = 1_000  # enough to pass over a column that cannot be arms
LOPSIDED = 1.8  # the largest arm over the smallest; 2:1 and beyond is far more often a plan
WHOLE = 0.9  # the share of ids that keep to one arm; a few people cross over in any experiment
REPEATED = 1.1  # rows for each id; fewer narrow an interval by under 5%

WHY = (
    "Chance does not split rows this unevenly. Something, such as a crash, a redirect or a filter, "
    "lost or added rows in one arm, and they are seldom typical ones. Then the arms differ in more "
    "than the treatment, and no difference between them can be trusted until the cause is known."
)


def sample_ratio(found: Allocation | None, asked: bool = True) -> list[Finding]:
    """Unless it was `asked` for, a split so uneven that it was probably planned is only a note."""
    if found is None or found.p_value >= DOUBTFUL:
        return []
    mismatch = found.p_value < MISMATCH
    plan = f"the planned {split_text(found.planned)}" if found.given else "an even split"
    planned = not asked and max(found.sizes) >= LOPSIDED * min(found.sizes)
    advice = " If another split was planned, give it (compare --split; s in Compare)."
    return [
        Finding(
            check="sample-ratio",
            severity="warning" if mismatch and not planned else "info",
            stage="data",
            columns=[found.by],
            message=(
                f"`{found.by}` splits {found.total} {split_text(found.shares)} between "
                f"{listed(found.arms, MOST_ARMS)}, which "
                f"{'does not fit' if mismatch else 'is unusual for'} {plan} "
                f"({p_text(found.p_value)}).{'' if found.given else advice}"
            ),
            why=WHY if mismatch else f"This may be chance. If it is not: {WHY.partition('. ')[2]}",
            evidence={"p_value": found.p_value, "units": sum(found.sizes)},
            figure=Bars(
                labels=[f"{arm}{part}" for arm in found.arms for part in ("", ", planned")],
                values=[
                    size
                    for actual, share in zip(found.sizes, found.planned, strict=True)
                    for size in (actual, share * sum(found.sizes))
                ],
                value_label=found.unit or "rows",
            ),
        )
    ]


def repeated_id(frame: pd.DataFrame, by: str) -> str | None:
    """A column named like an id, whose values repeat and each keep to one group of `by`."""
    for name in frame:
        if name != by and ID_NAME.search(name) and not frame[name].is_unique:
            arms = frame.groupby(name, observed=True)[by].agg(["nunique", "size"])
            whole = (arms["nunique"] <= 1).mean() > WHOLE and len(arms) > 2 * frame[by].nunique()
            if whole and arms["size"].mean() > REPEATED:
                return str(name)
    return None


def find(given: "CheckContext") -> Iterator[Finding]:
    frame, goal = given.table.frame, given.recipe.goal
    glance = frame.iloc[sample_positions(len(frame), GLANCE_ROWS, 0)]
    for name in frame:
        levels = glance[name].dropna().unique()[: MOST_ARMS + 1]
        if name == goal.target or not are_arms(name, dict.fromkeys(map(str, levels), 1)):
            continue
        found = allocation(frame, name, None, goal.group, goal.time)
        if sample_ratio(found) and not goal.group and (unit := repeated_id(frame, name)):
            found = allocation(frame, name, None, unit, goal.time)
        yield from sample_ratio(found, asked=False)


CHECK = Check("sample-ratio", "An experiment's arms do not fit the planned split.", "table", find)
