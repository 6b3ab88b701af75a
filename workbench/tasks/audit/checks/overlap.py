"""What the audited rows share with the training rows: whole rows, groups and times."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from workbench.base.chart import Bars
from workbench.base.columns import column_kind, sample_positions
from workbench.base.errors import listed
from workbench.base.findings import Finding, Fix, Severity
from workbench.base.periods import require_an_order
from workbench.base.splits import period_codes
from workbench.base.text import count, number, percent
from workbench.checks.drift import DRIFT_ROWS, Clustering, column_drift, drift_findings
from workbench.checks.duplicate_rows import WARNING_SHARE, duplicate_rows
from workbench.checks.evidence.groupings import ENTITY, FEWEST_SURE_GROUPS
from workbench.data import plots
from workbench.estimators.expressions.syntax import quote_column
from workbench.sources.formats import cell_text
from workbench.sources.infer import ID_NAME
from workbench.tasks.audit.checks.context import AuditContext
from workbench.tasks.audit.checks.trained_on import equal_rows, numbers_its_rows

BLIND_SHARE = 0.25  # with so many matches by chance, real copies would not stand out
TRAINING_PART = re.compile(r"train(ing)?([ _-]?(set|data))?", re.I)
OTHER_PART = re.compile(r"test|val|dev|hold|oo[st]", re.I)
SPLIT_FLAG = re.compile(r"(is|in)[\W_]?train(ing)?([\W_]?set)?", re.I)

WHY_ROWS = (
    "A model that is marked on rows it learnt from recalls them, and the score is too good. Score "
    "only rows that it has not seen."
)
WHY_COPIES = (
    "Each copy counts as fresh evidence, so the intervals are too narrow, and the repeated rows "
    "weigh more in every score. If equal rows are separate events, dismiss this."
)
WHY_GROUPS = (
    "A model recognises whom a row belongs to and recalls their other rows, so the score says "
    "little about anyone new. If it will only predict for the same ones, dismiss this."
)
WHY_TIMES = (
    "A model that has seen the same days, or later ones, knows things that it will not know in "
    "use. If it is not meant to predict the future, dismiss this."
)


def repeated_rows(given: AuditContext) -> Iterator[Finding]:
    """Rows that the model learnt from, and rows that the audited file itself has twice."""
    yield from _marked_as_training(given)
    if given.audit.train:
        yield from _in_training(given)
    if len(given.features.columns) > 1:  # or equal rows are no sign of anything
        for found in duplicate_rows(given):
            yield found.model_copy(update={"why": WHY_COPIES})


def _marked_as_training(given: AuditContext) -> Iterator[Finding]:
    for name, column in given.rows.drop(columns=given.target).items():
        levels = column.dropna().unique() if given.table.kinds[name] != "text" else []
        if not 1 < len(levels) <= FEWEST_SURE_GROUPS:
            continue
        if SPLIT_FLAG.fullmatch(name) and given.table.kinds[name] == "boolean":
            marks: Sequence[object] = given.table.formats[name].levels[1:] or [1]
        elif any(OTHER_PART.match(str(each)) for each in levels):
            marks = [each for each in levels if TRAINING_PART.fullmatch(str(each))]
        else:
            continue
        for mark in marks[:1]:
            seen, spelt = (column == mark).to_numpy(), repr(mark)
            step = {"op": "filter_rows", "where": f"{quote_column(name)} != {spelt}"}
            message = f"`{name}` is `{mark}` in {_rows(seen)}, so the model has learnt from them."
            found = _seen(given, "duplicate-rows", "error", [name], seen, message, WHY_ROWS)
            fix = Fix(label=f"Score only the rows where {step['where']}", first_steps=[step])
            yield found.model_copy(update={"fix": fix})


def _in_training(given: AuditContext) -> Iterator[Finding]:
    found = given.shared
    by = listed(found.columns, 3) if len(found.columns) <= 4 else f"{len(found.columns)} columns"
    if found.shared.any():
        message = f"The training file also has {_rows(found.shared)}, equal in {by}."
        if found.by_chance:
            message += f" Coincidence would explain about {found.by_chance:,}."
        few: Severity = "info" if found.by_chance else "warning"
        severity: Severity = "error" if found.shared.mean() >= WARNING_SHARE else few
        columns = [given.target]
        yield _seen(given, "duplicate-rows", severity, columns, found.shared, message, WHY_ROWS)
    elif found.by_chance >= BLIND_SHARE * len(given.rows):
        yield _unchecked(
            "duplicate-rows",
            given.target,
            f"Rows that the two files share cannot be told from coincidence by {by or 'anything'}"
            ". Give both an id column, or more of the model's inputs.",
        )


def shared_groups(given: AuditContext) -> Iterator[Finding]:
    group = given.recipe.goal.group
    if given.audit.train and group and group not in given.training:
        yield _unchecked("group-leak", group, f"The training file has no column `{group}`.")
        return
    for name in _group_columns(given) if given.audit.train else []:
        column = given.rows[name]
        seen = equal_rows(given.rows, given.training, [], name)
        if (seen & ~given.shared.shared).any():
            message = (
                f"The training file has {column[seen].nunique():,} of the {column.nunique():,} "
                f"values of `{name}`, which hold {_rows(seen)}."
            )
            # A model of the future is meant to meet the same customers again.
            expected = given.recipe.goal.time in given.training and not _not_later(given).any()
            grave = seen.mean() >= WARNING_SHARE and not expected
            severity: Severity = "warning" if grave else "info"
            found = _seen(given, "group-leak", severity, [name], seen, message, WHY_GROUPS)
            repeats = not group and not column.is_unique
            yield found.model_copy(update={"fix": _grouping_by(name) if repeats else None})
            return
    for each in [] if group or given.recipe.goal.time else given.groupings[:1]:
        name = str(each.name)
        groups = given.rows[name].nunique()
        yield Finding(
            check="group-leak",
            severity="warning",
            stage="goal",
            columns=[name],
            message=f"`{name}` has {groups:,} groups of about {number(len(given.rows) / groups, 2)}"
            f" rows, which account for {percent(each.alike)} of `{given.target}`. {each.sign}",
            why="The intervals take every row for fresh evidence, and are too narrow when rows "
            "come in groups.",
            evidence={"groups": groups, "between_groups": each.alike},
            fix=_grouping_by(name),
        )


def _grouping_by(name: str) -> Fix:
    return Fix(label=f"Make `{name}` the group column", changes={"goal.group": name})


def _group_columns(given: AuditContext) -> list[str]:
    """The user's; or else those that look like people or things, by name or by their rows."""
    if group := given.recipe.goal.group:
        return [group]
    named = [name for name in given.columns if ID_NAME.search(name) or ENTITY.search(name)]
    names = dict.fromkeys([*(str(each.name) for each in given.groupings), *named])
    return [
        name
        for name in names
        if name in given.training
        and given.rows[name].nunique() >= FEWEST_SURE_GROUPS
        and not numbers_its_rows(given.rows[name])
    ]


def shared_times(given: AuditContext) -> Iterator[Finding]:
    """Without a time column the first date is tried, which may be a birthday, and so only noted."""
    chosen = given.recipe.goal.time
    if chosen and (chosen not in given.training or given.training[chosen].isna().all()):
        yield _unchecked("time-order", chosen, f"The training file has no times in `{chosen}`.")
        return
    dates = (n for n, c in given.training.items() if column_kind(c) == "date" and c.notna().any())
    if not (name := chosen or next(dates, None)) or not (early := _not_later(given, name)).any():
        return
    ours, theirs = given.rows[name], given.training[name]
    last = theirs.iloc[period_codes(theirs).argmax()]
    message = (
        f"The training file goes up to {cell_text(last)} in `{name}`, and {_rows(early)} "
        f"{'is' if early.sum() == 1 else 'are'} no later."
    )
    grave = chosen and early.mean() >= WARNING_SHARE
    found = _seen(
        given, "time-order", "warning" if grave else "info", [name], early, message, WHY_TIMES
    )
    fix = Fix(label=f"Make `{name}` the time column", changes={"goal.time": name})
    figure = found.figure
    if column_kind(ours) in ("date", "number"):
        figure = plots.overlay({"training": theirs, "audited": ours}, name)
    yield found.model_copy(update={"fix": None if chosen else fix, "figure": figure})


def _not_later(given: AuditContext, name: str | None = None) -> np.ndarray:
    name = name or given.recipe.goal.time
    both = pd.concat([given.rows[name], given.training[name]], ignore_index=True)
    require_an_order(both)
    ours, theirs = np.split(period_codes(both), [len(given.rows)])
    return (ours >= 0) & (ours <= theirs.max())


def drift(given: AuditContext) -> Iterator[Finding]:
    scheme = given.problem.context.scheme
    names = [n for n in (*given.features, given.target) if n in given.training and n != scheme.time]
    before, after = (
        rows.iloc[sample_positions(len(rows), DRIFT_ROWS, 0)].reset_index(drop=True)
        for rows in (given.training, given.rows)
    )
    # The audited rows are the reference here, as only they are sure to have the group and time.
    columns = column_drift(after[names], before[names], Clustering.of(after, before, scheme))
    yield from drift_findings(columns, before, after, given.table.path.name, "data")


def _rows(among: np.ndarray) -> str:
    return f"{among.sum():,} of the {count(len(among), 'row')} ({percent(among.mean())})"


def _seen(
    given: AuditContext,
    check: str,
    severity: Severity,
    columns: list[str],
    seen: np.ndarray,
    message: str,
    why: str,
) -> Finding:
    return Finding(
        check=check,
        severity=severity,
        stage="data",
        columns=columns,
        message=message + given.split_scores(seen),
        why=why,
        evidence={"rows": seen.sum(), "share": seen.mean()},
        figure=Bars(
            labels=["shared", "new"], values=[seen.sum(), (~seen).sum()], value_label="rows"
        ),
    )


def _unchecked(check: str, column: str, message: str) -> Finding:
    return Finding(
        check=check,
        severity="warning",
        stage="data",
        columns=[column],
        message=message,
        why="So it has not been ruled out that the model has seen what it is scored on.",
    )
