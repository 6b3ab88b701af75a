"""`duplicate-rows`: copies of a row, which end up on both sides of a split."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from workbench.chart import Bars
from workbench.checks.catalog import Check
from workbench.checks.subject import Subject
from workbench.data.profile import count_duplicates
from workbench.findings import Finding, Fix
from workbench.text import count, percent

WARNING_SHARE = 0.01  # fewer copies move a score by less than its interval
NOTED_SHARE = 0.002
ABOVE_CHANCE = 5
# Rows that agree by coincidence often differ in the target. Copies never do.
AGREEING_SHARE = 0.8

WHY = (
    "When one copy trains the model and the other scores it, the model is marked on a row it has "
    "seen, and the score is too good. If equal rows are separate events, dismiss this."
)


def duplicate_rows(subject: Subject) -> Iterator[Finding]:
    problem, goal = subject.problem, subject.recipe.goal
    if any(step.op == "drop_duplicates" for step in subject.recipe.steps):
        return
    features = subject.as_features(problem.X_all)
    keys = features.assign(**{goal.group: problem.X_all[goal.group]} if goal.group else {})
    varied_first = keys.head(1_000).nunique().sort_values(ascending=False).index
    keys = keys[varied_first].set_axis(range(keys.shape[1]), axis=1)
    alike = count_duplicates(keys)
    if alike < NOTED_SHARE * len(keys):
        return
    rows = keys.assign(target=problem.y_all)
    copies, share = (found := count_duplicates(rows)), found / len(rows)
    chance = count_duplicates(_scrambled(rows))
    if copies <= ABOVE_CHANCE * chance or copies < AGREEING_SHARE * alike or share < NOTED_SHARE:
        return
    # Equal rows share a group and a period, so validation by either keeps them together.
    leaks = subject.has_target and not (goal.group or goal.time)
    ids = [name for name, kind in subject.table.kinds.items() if kind == "id"]
    whole = not ids or count_duplicates(problem.X_all[ids]) >= copies / 2
    message = (
        f"{count(copies, 'row')} ({percent(share)}) {'repeats' if copies == 1 else 'repeat'} an "
        f"earlier row{'' if whole else ' in everything but the id'}. "
        f"Coincidence would explain about {chance:,}."
    )
    yield Finding(
        check="duplicate-rows",
        severity="warning" if leaks and share >= WARNING_SHARE and copies > 2 else "info",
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
        fix=Fix(label="Keep the first of each", last_steps=[{"op": "drop_duplicates"}]),
    )


def _scrambled(rows: pd.DataFrame) -> pd.DataFrame:
    """Each column in an order of its own, so that any equal rows are a coincidence."""
    rng = np.random.default_rng(0)
    return pd.DataFrame({name: rng.permutation(pd.factorize(rows[name])[0]) for name in rows})


CHECK = Check(
    "duplicate-rows", "Rows repeat more often than coincidence explains.", "table", duplicate_rows
)
