"""`duplicate-rows`: copies of a row, which end up on both sides of a split."""

from collections.abc import Iterator
from typing import Any

from workbench.base.chart import Bars
from workbench.base.findings import Finding, Fix
from workbench.base.task_type import TaskType
from workbench.base.text import count, percent
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.id_column import identifies
from workbench.data.profile import count_duplicates
from workbench.estimators.permutation import scrambled

WARNING_SHARE = 0.01  # fewer copies move a score by less than its interval
NOTED_SHARE = 0.002
ABOVE_CHANCE = 5
FEWEST_COPIES = 5
# Rows that agree by coincidence often differ in the target; copies never do.
AGREEING_SHARE = {TaskType.CLASSIFICATION: 0.9, TaskType.REGRESSION: 0.5, TaskType.CLUSTERING: 0}

WHY = (
    "When one copy trains the model and the other scores it, the model is marked on a row it has "
    "seen, and the score is too good. If equal rows are separate events, dismiss this."
)


def duplicate_rows(given: CheckContext) -> Iterator[Finding]:
    problem, goal = given.problem, given.recipe.goal
    if any(step.op == "drop_duplicates" for step in given.recipe.steps):
        return
    X, kinds = problem.X_all, given.table.kinds
    ids = [name for name in X if kinds.get(name) == "id" and name != goal.group]
    unmarked = [name for name in X if name in kinds and name not in ids and identifies(X[name])]
    names = [name for name in X if name in kinds and name not in (*ids, *unmarked)]
    keys = X[X[names].head(1_000).nunique().sort_values(ascending=False).index]
    if not names or (alike := count_duplicates(keys)) < NOTED_SHARE * len(X):
        return
    rows = keys.set_axis(range(len(names)), axis=1).copy().assign(target=problem.y_all)
    copies, chance = count_duplicates(rows), count_duplicates(scrambled(rows, rows.columns))
    # Rows that agree in their id as well are no coincidence.
    sure = count_duplicates(rows.assign(id=X[ids[0]])) if ids else 0
    if copies <= ABOVE_CHANCE * chance or copies < AGREEING_SHARE[problem.task] * alike:
        copies, chance, names = sure, 0, [*ids, *names]
    if (share := copies / len(X)) < NOTED_SHARE:
        return
    # Equal rows share a group and a period, so validation by either keeps them together.
    leaks = given.has_target and not (goal.group or goal.time)
    many = copies >= max(WARNING_SHARE * len(X), FEWEST_COPIES)
    whole = not (ids or unmarked) or sure >= copies / 2
    step: dict[str, Any] = {"op": "drop_duplicates"}
    if unmarked or set(ids).intersection(names):
        step["columns"] = [*names, *filter(None, [goal.target])]
    message = (
        f"{count(copies, 'row')} ({percent(share)}) {'repeats' if copies == 1 else 'repeat'} an "
        f"earlier row{'' if whole else ' in everything but the id'}. "
        f"Coincidence would explain about {chance:,}."
    )
    yield Finding(
        check="duplicate-rows",
        severity="warning" if leaks and many else "info",
        stage="data",
        columns=[],
        message=message,
        why=WHY,
        evidence={"duplicates": copies, "share": share, "by_chance": chance},
        figure=Bars(
            labels=["distinct rows", "copies", "copies by coincidence"],
            values=[len(rows) - copies, copies, chance],
            value_label="rows",
        ),
        fix=Fix(label="Keep the first of each", first_steps=[step]),
    )


CHECK = Check(
    "duplicate-rows", "Rows repeat more often than coincidence explains.", "table", duplicate_rows
)
