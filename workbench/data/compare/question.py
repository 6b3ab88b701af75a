"""What a comparison is asked, from the recipe's `compare` and its goal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from workbench.base.errors import WorkbenchError, nearest, require_columns
from workbench.base.recipe import EMPTY_ARM, Recipe
from workbench.data.compare.comparison import Assigned
from workbench.estimators.steps.lineage import Lineage
from workbench.problem.leaking_columns import queried_from
from workbench.sources.naming import spelt
from workbench.sources.table import Table

# The smallest difference worth acting on, by value; under None, for every other number or rate.
# It is an amount, or such as "2%", which is points of a rate or a share of the reference's mean.
Thresholds = Mapping[str | None, str]


@dataclass(frozen=True)
class Method:
    """How a difference is estimated. `named` is false if the user left `adjust` to its default."""

    assigned: Assigned | None = None
    adjust: Sequence[str] = ()
    named: bool = True
    within: str | None = None
    trim: bool = False
    sequential: bool = False
    weight: str | None = None


@dataclass(frozen=True)
class Question:
    """The arguments of `compare_values`, and the `split` of `allocation`.

    `others` are the columns in which the groups might differ besides.
    """

    values: Sequence[str]
    by: str
    reference: str | None = None
    matters: Thresholds | None = None
    split: str | None = None
    group: str | None = None
    time: str | None = None
    method: Method = field(default_factory=Method)
    where: str | None = None
    others: Sequence[str] = ()


def asking(recipe: Recipe, changes: Mapping[str, Any]) -> Recipe:
    """With these keys of `compare` changed, less what was said of columns no longer compared."""
    old, stale = recipe.compare, dict[str, Any]()
    values, by = changes.get("values", old.values), changes.get("by", old.by)
    if tuple(values) != old.values:
        stale["matters"] = [x for x in old.matters if x.rpartition("=")[0] in (*values, "")]
        stale["adjust"] = [name for name in old.adjust if name not in values]
    if old.by and by != old.by:
        stale |= dict.fromkeys(["reference", "split", "assigned", "adjust", "trim"])
    if by != old.by and by == recipe.goal.treatment:
        stale |= _said_in_goal(recipe)
    if old.within in (*values, by):
        stale["within"] = None
    if changes.get("assigned") == "random":
        stale["trim"] = None
    return recipe.edit({f"compare.{key}": value for key, value in (stale | dict(changes)).items()})


def _said_in_goal(recipe: Recipe) -> dict[str, str]:
    """What the user has said of the treatment is not asked again."""
    goal = recipe.goal
    control = None if goal.control == EMPTY_ARM else goal.control
    return {key: x for key, x in (("assigned", goal.assigned), ("reference", control)) if x}


def question_of(recipe: Recipe, table: Table, dropped: Sequence[str] = ()) -> Question:
    """Adjusting without a word on the assignment takes the groups as observed, the safer way.

    The columns that steps have `dropped` count only where they are named.
    """
    asked, goal, columns = recipe.compare, recipe.goal, table.formats
    if not (asked.values and asked.by):
        raise WorkbenchError("Name the columns to compare (--value) and that of the groups (--by).")
    values, adjust = ([spelt(x, columns) for x in names] for names in (asked.values, asked.adjust))
    by = spelt(asked.by, columns)
    within, group, time, weight = (
        name and spelt(name, columns) for name in (asked.within, goal.group, goal.time, goal.weight)
    )
    roles = filter(None, (within, group, time, weight))
    require_columns([*values, by, *adjust, *roles], columns, "the table")
    _require_usable([*adjust, *filter(None, [within])], [*values, by], table)
    assigned = asked.assigned or ("observed" if adjust else None)
    if asked.trim and assigned != "observed":
        raise WorkbenchError("--trim is only for observed groups (--assigned observed).")
    if asked.sequential and table.sample:
        raise WorkbenchError(
            "--sequential needs each look to hold the rows of the last, and this table is "
            f"sampled to {len(table.frame):,} of its {table.rows:,} rows. Raise --sample."
        )
    others = other_columns(recipe, table, values, by, [group, weight, *dropped])
    if assigned == "observed":
        adjust = list(dict.fromkeys([*(adjust or others), *filter(None, [within])]))
        if not adjust:
            raise WorkbenchError(f"No column is left to adjust for, to tell what `{by}` does.")
    method = Method(
        assigned=assigned,
        adjust=adjust,
        named=bool(asked.adjust),
        within=within,
        trim=asked.trim,
        sequential=asked.sequential,
        weight=None if weight in (*values, by) else weight,
    )
    matters = read_thresholds(asked.matters, values)
    return Question(
        values, by, asked.reference, matters, asked.split, group, time, method, asked.where, others
    )


def other_columns(
    recipe: Recipe, table: Table, values: Sequence[str], by: str, taken: Sequence[str | None]
) -> list[str]:
    """Not ids or free text, nor what comes later: the unavailable columns, a treatment's outcome,
    and all that steps and queries make from those, the `values` or `by`.
    """
    goal = recipe.goal
    later = {*values, by, *goal.unavailable}
    if goal.treats and goal.target:
        later.add(goal.target)
    later |= queried_from(table, later) - set(goal.available)
    barred = {*taken, *Lineage([*table.formats, *later], recipe.steps).made_from(later)}
    return [name for name in table.measured if name not in barred]


def _require_usable(names: Sequence[str], compared: Sequence[str], table: Table) -> None:
    for name in names:
        if name in compared:
            raise WorkbenchError(
                f"`{name}` is itself compared, so it cannot also adjust or segment the comparison."
            )
        if name not in table.measured:
            raise WorkbenchError(
                f"`{name}` is of the kind {table.kinds[name]}. To adjust or segment, choose "
                "numbers, dates or categories."
            )


def read_thresholds(given: Sequence[str], values: Sequence[str]) -> dict[str | None, str]:
    """Each is an amount or `COLUMN=amount`. One that names no column is for all the others."""
    split = (each.rpartition("=") for each in given)
    parts = {spelt(name, values) if name else None: amount for name, _, amount in split}
    if unknown := [name for name in parts if name and name not in values]:
        hint = nearest(unknown[0], values)
        raise WorkbenchError(f"--matters names `{unknown[0]}`, which is not compared. {hint}")
    return parts
