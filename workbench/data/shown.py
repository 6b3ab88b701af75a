"""Which rows and columns the Data stage describes, and the words that say so."""

from dataclasses import dataclass

import numpy as np

from workbench.base.errors import WorkbenchError
from workbench.base.recipe import Recipe
from workbench.base.text import count
from workbench.base.values import Setting
from workbench.base.weights import amount_columns, uniform_rows
from workbench.data.browse import Query, row_order
from workbench.data.prepared import after_steps, with_frame
from workbench.problem.problem import Problem
from workbench.sources.sampling import uniform_frame
from workbench.sources.table import Table


class Showing(Setting):
    """What the user has asked to see. With `every_row`, no target is chosen and none held out."""

    raw: bool = False
    where: str = ""
    search: str = ""
    every_row: bool = False


@dataclass(frozen=True, eq=False)
class Shown:
    """`notes` say how the `table` differs from the file."""

    table: Table
    notes: tuple[str, ...] = ()


def stepped(table: Table, recipe: Recipe, raw: bool = False) -> Shown:
    """The table as its queries and steps leave it, or else the file's own."""
    if raw:
        return Shown(table.unshaped, ("As the file has it.",))
    queries = len(table.queries)
    said = [f"{queries} {'query' if queries == 1 else 'queries'}"] if queries else []
    try:
        after, skipped = after_steps(table, recipe)
    except WorkbenchError as error:
        return Shown(table, (f"Before the steps, since one fails. {error}",))
    if done := len(recipe.steps) - len(skipped):
        said.append(count(done, "step"))
    notes = [f"After {' and '.join(said)}."] if said else []
    if skipped:
        which = ", ".join(map(str, skipped))
        notes.append(f"Not step{'s' if len(skipped) > 1 else ''} {which}, done in each fold.")
    return Shown(after, tuple(notes))


def narrowed(shown: Shown, where: str, search: str = "") -> Shown:
    if not (where or search):
        return shown
    frame = shown.table.frame
    rows = row_order(frame, Query(where, search))
    asked = " ".join(
        f"{word} {text}" for word, text in (("where", where), ("holding", search)) if text
    )
    if not len(rows):
        raise WorkbenchError(f"There is no row {asked}.\nEsc in Rows shows them all.")
    note = f"{len(rows):,} of {count(len(frame), 'row')}, {asked}."
    return Shown(with_frame(shown.table, frame.iloc[rows]), (note, *shown.notes))


def in_training(shown: Shown, source: Table, problem: Problem | None) -> Shown:
    """The rows on which columns are related to each other: with a target, never the holdout's.

    Of a sample, each class has only its share. `problem` is of the rows of `source`.
    """
    table = shown.table
    raw_is_aligned = not source.logged and all(each.outline.keeps_rows for each in source.shaping)
    is_aligned = raw_is_aligned or (table.shaped, table.logged) == (source.shaped, source.logged)
    if problem is None or not problem.task.supervised or not is_aligned:
        return Shown(with_frame(table, uniform_frame(table)), shown.notes)
    amounts = amount_columns(problem.training.source, problem.context)
    training = uniform_rows(amounts.iloc[problem.training.positions]).index
    kept = np.asarray(table.frame.index.isin(training))
    if kept.all():
        return shown
    if not kept.any():
        raise WorkbenchError("None of these rows is a training row.")
    which = "the" if len(training) == len(problem.y) else "a sample of"
    note = f"On {which} {kept.sum():,} training rows."
    return Shown(with_frame(table, table.frame[kept]), (*shown.notes, note))
