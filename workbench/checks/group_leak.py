"""`group-leak`: rows of one person or thing fall on both sides of a split."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from workbench.base.chart import Bars
from workbench.base.columns import column_kind, known_floats, sample_positions
from workbench.base.findings import Finding, Fix
from workbench.base.splits import group_codes
from workbench.base.text import number, percent
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.lookup import explained, looked_up
from workbench.checks.quick_booster import (
    BOOSTER_ROWS,
    QuickBooster,
    outcome_columns,
    standard_errors,
)
from workbench.sources.infer import ID_NAME

ENTITY = re.compile(
    r"(^|[\W_])(patient|subject|participant|user|customer|client|member|person|student|employee"
    r"|household|account|device|session|speaker|author|player|animal|machine|batch"
    r"|store|shop|site|clinic|hospital|school|family|sensor|entity|^group)s?"
    r"([\W_]?(name|no|nr|number|code))?$",
    re.I,
)
FEWEST_NAMED_GROUPS, FEWEST_GROUPS = 10, 25  # fewer are the levels of a category
SHARED_ROWS = 0.4  # the share of rows that have another row of their group
ALIKE = 0.1  # the share of the target's variation that lies between groups
VERY_ALIKE, MANY_GROUPS = 0.3, 50  # worth a note even if it may be a plain category
MEASURED = 3  # candidates, the most alike first
FLATTERY = 0.1  # of the loss of knowing nothing
CLEAR_ERRORS = 3.0

WHY = (
    "A model recognises whom a row belongs to and recalls their other rows, so the score says "
    "nothing about anyone new. If you will only predict for the same ones, dismiss this."
)


def group_leak(given: CheckContext) -> Iterator[Finding]:
    problem, goal = given.problem, given.recipe.goal
    if goal.group or goal.time:
        return
    outcomes = outcome_columns(problem.y, problem.task)
    alike = {}
    for name in problem.X:
        if name in given.table.formats and _could_group(problem.X[name]):
            codes = group_codes(problem.X[name])
            sizes = np.bincount(codes)
            repeats = (sizes[codes] > 1).mean() >= SHARED_ROWS and sizes.max() < len(codes) / 4
            share = between_groups(codes, outcomes) if repeats else 0
            if share >= ALIKE and (_named(name) or not _is_amount(problem.X[name], outcomes)):
                alike[name] = share
    for name in sorted(alike, key=lambda name: (not _named(name), -alike[name]))[:MEASURED]:
        seen, new, errors = _losses(given, name)
        clear = new - seen >= FLATTERY and errors >= CLEAR_ERRORS
        if clear or _named(name):
            yield _finding(given, name, alike[name], (seen, new) if clear else None)
            return
    for name in sorted(alike, key=lambda name: -alike[name])[:1]:
        if alike[name] >= VERY_ALIKE and problem.X[name].nunique() >= MANY_GROUPS:
            yield _finding(given, name, alike[name], None).model_copy(update={"severity": "info"})


def _named(name: str) -> bool:
    return bool(ID_NAME.search(name) or ENTITY.search(name))


def _could_group(column: pd.Series) -> bool:
    kind, named = column_kind(column), _named(str(column.name))
    if kind == "date" or (kind == "number" and (known_floats(column.head(1_000)) % 1 != 0).any()):
        return False
    groups = column.nunique()
    if groups < (FEWEST_NAMED_GROUPS if named else FEWEST_GROUPS):
        return False
    # Unless its name says so, a number is a code only if it counts up without gaps from the start.
    counts_up = kind == "number" and column.min() in (0, 1) and column.max() <= 1.1 * groups
    return named or kind != "number" or counts_up


def _is_amount(column: pd.Series, outcomes: np.ndarray) -> bool:
    """Neighbouring values of an amount have similar targets; neighbouring codes do not."""
    if column_kind(column) != "number":
        return False
    means = pd.DataFrame(outcomes).groupby(column.to_numpy()).mean()
    return bool((means.diff().var() < means.var()).any())


def between_groups(codes: np.ndarray, outcomes: np.ndarray) -> float:
    """The intraclass correlation, or 0 where it could be chance."""
    sizes, centred = np.bincount(codes), outcomes - outcomes.mean(axis=0)
    between = sum((np.bincount(codes, each) ** 2 / sizes).sum() for each in centred.T)
    within = max((centred**2).sum() - between, 1e-12)
    freedom = (len(sizes) - 1, len(codes) - len(sizes))
    ratio = between / freedom[0] / (within / freedom[1])
    return float((ratio - 1) / (ratio - 1 + sizes.mean())) if fdtrc(*freedom, ratio) < 1e-4 else 0.0


def _losses(given: CheckContext, name: str) -> tuple[float, float, float]:
    """The loss on the same rows with their groups seen and unseen, and the gap in standard errors.

    The column itself is left out, since any useful category would open a gap.
    """
    problem, rng = given.problem, np.random.default_rng(0)
    codes = group_codes(problem.X[name])
    draw = rng.permutation(codes.max() + 1)[codes]
    # Whole groups, and a part of each if they are so large that few would fit.
    some = sample_positions(len(codes), max(BOOSTER_ROWS, 40 * (codes.max() + 1)), 0)
    rows = some[np.argsort(draw[some], kind="stable")[:BOOSTER_ROWS]]
    X = given.features.iloc[rows].drop(columns=name, errors="ignore")
    booster = QuickBooster.of(X, problem.y[rows], problem.task)
    parts = (rng.permutation(len(rows)) % 3, draw[rows] % 3)
    seen, new = np.empty((2, len(rows)))
    for losses, part in zip((seen, new), parts, strict=True):
        for fold in np.unique(part):
            losses[part == fold] = booster.losses(
                np.flatnonzero(part != fold), np.flatnonzero(part == fold)
            )
    by_group = pd.Series(new - seen).groupby(draw[rows]).mean().to_numpy()
    return float(seen.mean()), float(new.mean()), standard_errors(by_group)


def _finding(
    given: CheckContext, name: str, alike: float, losses: tuple[float, float] | None
) -> Finding:
    column, outcomes = (
        given.problem.X[name],
        outcome_columns(given.problem.y, given.problem.task),
    )
    groups = column.nunique()
    message = (
        f"`{name}` has {groups:,} groups of about {number(column.count() / groups, 2)} rows, and "
        f"random folds split them. They account for {percent(alike)} of `{given.target}`."
    )
    recalled = explained(outcomes, looked_up(group_codes(column), outcomes))
    skill = [max(recalled, 0), 0.0] if losses is None else [1 - loss for loss in losses]
    if losses:
        message += (
            f" A quick model explains {skill[0]:z.0%} for groups it has seen and "
            f"{max(skill[1], 0):.0%} for new ones."
        )
    return Finding(
        check="group-leak",
        severity="warning",
        stage="models",
        columns=[name],
        message=message,
        why=WHY,
        evidence={"groups": groups, "between_groups": alike, "seen": skill[0], "new": skill[1]},
        figure=Bars(
            labels=["groups seen in training", "new groups"],
            values=[100 * each for each in skill],
            value_label=f"% explained by {'a quick model' if losses else 'recalling the group'}",
        ),
        fix=Fix(label=f"Keep the rows of each `{name}` together", changes={"goal.group": name}),
    )


CHECK = Check(
    "group-leak", "Rows of one person or thing are on both sides of a split.", "problem", group_leak
)
