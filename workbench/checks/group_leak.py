"""`group-leak`: rows of one person or thing fall on both sides of a split."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.base.chart import Bars
from workbench.base.columns import sample_positions
from workbench.base.errors import listed
from workbench.base.findings import Finding, Fix
from workbench.base.text import number, percent
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.evidence.groupings import PREFIX, Grouping, GroupSearch, between_groups
from workbench.checks.evidence.lookup import explained, looked_up
from workbench.estimators.permutation import standard_errors
from workbench.estimators.quick_booster import BOOSTER_ROWS, QuickBooster, outcome_columns
from workbench.sources.as_of import quoted

VERY_ALIKE, MANY_GROUPS = 0.3, 50  # worth a note even if it may be a plain category
MEASURED = 3  # candidates, the surest first
FLATTERY = 0.1  # of the baseline's loss
CLEAR_ERRORS = 3.0
# A file that is only sorted by its causes has runs too, but a model's errors do not follow them.
ERRORS_ALIKE = 0.25
RUNS_IN_A_BLOCK, FEWEST_BLOCKS = 20, 25

WHY = (
    "A model recognises whom a row belongs to and recalls their other rows, so the score says "
    "nothing about anyone new. If you will only predict for the same ones, dismiss this."
)


@dataclass(frozen=True)
class Gap:
    """A quick model's loss on the same rows, with their groups seen in training and not."""

    seen: float
    new: float
    clear: bool
    errors_alike: float  # within the new groups


def group_leak(given: CheckContext) -> Iterator[Finding]:
    goal = given.recipe.goal
    if goal.group or goal.time:
        return
    search = GroupSearch(given.problem, given.columns)
    named = search.named()
    dropped = [step.plain()["columns"] for step in given.recipe.steps if step.op == "drop_columns"]
    for grouping in named[:MEASURED]:
        # A column that no model sees matters only if the other columns give its groups away.
        is_dropped = any(grouping.name in each for each in dropped)
        if (gap := _gap(given, grouping)).clear or (grouping.sign and not is_dropped):
            yield _finding(given, grouping, gap)
            return
    runs = None if given.recipe.validation.block else search.runs()
    if runs and (gap := _gap(given, runs)).errors_alike >= ERRORS_ALIKE:
        yield _finding(given, runs, gap)
        return
    named = [each for each in named if each.name in given.features]
    if named and named[0].alike >= VERY_ALIKE and named[0].codes.max() >= MANY_GROUPS:
        yield _finding(given, named[0], None).model_copy(update={"severity": "info"})


def _gap(given: CheckContext, grouping: Grouping) -> Gap:
    """Unless it is named like an id, the column is left out: any useful category opens a gap."""
    problem, rng, codes = given.problem, np.random.default_rng(0), grouping.codes
    draw = rng.permutation(codes.max() + 1)[codes]
    shared = np.flatnonzero(np.bincount(codes)[codes] > 1)
    # Whole groups, and a part of each if they are so large that few would fit.
    some = shared[sample_positions(len(shared), max(BOOSTER_ROWS, 40 * (codes.max() + 1)), 0)]
    rows = some[np.argsort(draw[some], kind="stable")[:BOOSTER_ROWS]]
    left_out = [] if grouping.by_name else [grouping.name]
    X = given.features.iloc[rows].drop(columns=left_out, errors="ignore")
    booster = QuickBooster.for_check(X, problem.y[rows], problem.task)
    mixed = booster.out_of_fold(rng.permutation(len(rows)) % 3)
    apart = booster.out_of_fold(pd.factorize(draw[rows])[0] % 3)
    seen, new = booster.losses_of(mixed), booster.losses_of(apart)
    by_group = pd.Series(new - seen).groupby(draw[rows]).mean().to_numpy()
    clear = new.mean() - seen.mean() >= FLATTERY and standard_errors(by_group) >= CLEAR_ERRORS
    errors = pd.DataFrame(booster.errors_of(apart)).rank().to_numpy()
    return Gap(seen.mean(), new.mean(), bool(clear), between_groups(codes[rows], errors))


def _finding(given: CheckContext, grouping: Grouping, gap: Gap | None) -> Finding:
    name, codes, problem = grouping.name, grouping.codes, given.problem
    groups = problem.X[name].nunique() if name else int((np.bincount(codes) > 1).sum())
    if name and grouping.is_prefix:
        groups, new = int(codes.max()) + 1, f"{name} prefix"
        found = f"The ids in `{name}` begin in {groups:,} ways, each of which marks a group of rows"
        prefix = f"regexp_extract({quoted(name)}, '{PREFIX}', 1) AS {quoted(new)}"
        shape = [*given.recipe.data.shape, f"SELECT *, {prefix} FROM data"]
        label = f"Keep the rows of each prefix of `{name}` together"
        fix = Fix(label=label, changes={"data.shape": shape, "goal.group": new})
    elif name:
        size = problem.X[name].count() / groups
        found = f"`{name}` has {groups:,} groups of about {number(size, 2)} rows"
        fix = Fix(label=f"Keep the rows of each `{name}` together", changes={"goal.group": name})
    else:
        size = np.bincount(codes)[codes].mean() * len(problem.X_all) / len(problem.X)
        found = (
            f"The rows come in runs of about {size:.0f}, as {listed(grouping.columns, 3)} "
            f"{'shows' if len(grouping.columns) == 1 else 'show'}, though no column names them"
        )
        runs = np.clip(len(problem.X_all) / size // FEWEST_BLOCKS, 1, RUNS_IN_A_BLOCK)
        block = int(max(round(size), 2) * runs)
        label = f"Keep blocks of {block:,} neighbouring rows together"
        fix = Fix(label=label, changes={"validation.block": block})
    message = (
        f"{found}, and random folds split them. They account for {percent(grouping.alike)} of "
        f"`{given.target}`. {grouping.sign}"
    ).strip()
    measured = gap is not None and gap.clear
    if gap and measured:
        shares = [1 - gap.seen, 1 - gap.new]
        message += (
            f" A quick model explains {shares[0]:z.0%} for groups it has seen and "
            f"{max(shares[1], 0):.0%} for new ones."
        )
        if name and name not in given.features:
            message += f" It does not see `{name}`, and recognises them by the other columns."
    else:
        outcomes = outcome_columns(problem.y, problem.task)
        shares = [max(explained(outcomes, looked_up(codes, outcomes)), 0), 0.0]
    return Finding(
        check="group-leak",
        severity="warning",
        stage="models",
        columns=[name] if name else [],
        message=message,
        why=WHY,
        evidence={
            "groups": groups,
            "between_groups": grouping.alike,
            "seen": shares[0],
            "new": shares[1],
        },
        figure=Bars(
            labels=["groups seen in training", "new groups"],
            values=[100 * each for each in shares],
            value_label=f"% explained by {'a quick model' if measured else 'recalling the group'}",
        ),
        fix=fix,
    )


CHECK = Check(
    "group-leak", "Rows of one person or thing are on both sides of a split.", "problem", group_leak
)
