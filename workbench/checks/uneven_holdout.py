"""`uneven-holdout`: whole groups or periods left the holdout far from the size asked for."""

from collections.abc import Iterator

from workbench.base.chart import Bars
from workbench.base.findings import Finding
from workbench.base.text import count, percent
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext

FAR = 3  # times too small or too large; groups of ordinary unevenness rarely get so far
SHOWN = 6

WHY = (
    "A group or a period is never split, so a very large one decides the sizes. A score on so few "
    "rows, or from so few, says little. Check that this is the right column, or use a finer one."
)


def uneven_holdout(given: CheckContext) -> Iterator[Finding]:
    problem, asked = given.problem, given.recipe.validation.holdout
    name = problem.context.scheme.time or problem.context.scheme.group
    held, rows = len(problem.X_holdout), len(problem.X_all)
    if name is None or not held or asked / FAR <= held / rows <= asked * FAR:
        return
    sizes = problem.X_all[name].value_counts(dropna=False)[:SHOWN]
    yield Finding(
        check="uneven-holdout",
        severity="warning",
        stage="goal",
        columns=[name],
        message=f"The holdout has {count(held, 'row')} of {rows:,}, and not the {percent(asked)} "
        f"asked for. The largest `{name}` has {count(sizes.iloc[0], 'row')}.",
        why=WHY,
        evidence={"holdout_rows": held, "largest": sizes.iloc[0]},
        figure=Bars(labels=list(map(str, sizes.index)), values=sizes.tolist(), value_label="rows"),
    )


CHECK = Check(
    "uneven-holdout", "The holdout is far from the size asked for.", "problem", uneven_holdout
)
