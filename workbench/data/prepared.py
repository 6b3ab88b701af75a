"""A table after those of its steps that learn nothing."""

from dataclasses import replace

import numpy as np
import pandas as pd

from workbench.base.columns import column_kind, is_hidden, with_columns
from workbench.base.errors import WorkbenchError, listed
from workbench.base.read_options import Kind
from workbench.base.recipe import Recipe
from workbench.base.step_context import StepContext
from workbench.base.text import count
from workbench.problem.context import Context
from workbench.problem.problem import step_context
from workbench.sources.formats import ColumnFormat
from workbench.sources.table import Table

KINDS: dict[str, Kind] = {
    "number": "numeric",
    "category": "categorical",
    "date": "datetime",
    "text": "text",
}


def prepared(table: Table, recipe: Recipe) -> Table:
    """Its rows keep their numbers in the source."""
    return after_steps(table, recipe)[0]


def after_steps(table: Table, recipe: Recipe) -> tuple[Table, list[int]]:
    """Also the steps, from 1, that are not in it: they learn, or act inside each fold."""
    if not recipe.steps:
        return table, []
    from workbench.estimators.steps import population  # Data opens without scikit-learn
    from workbench.estimators.steps.pipeline import transformers_of

    recipe = recipe.row_by_row()
    try:
        context = replace(step_context(table, recipe), unavailable=())
    except WorkbenchError:  # the goal is still to be settled
        context = StepContext(recipe.goal.target, target_is_derived=bool(table.derived))
    rows = population.before_split(table.frame, recipe.steps, context).frame
    if (target := context.target) and target in rows:  # as it was, for the steps to clean below
        rows = with_columns(rows, {target: table.frame[target].loc[rows.index]})
    view, skipped = population.UnlearntView(rows), []
    for step in transformers_of(recipe.steps, context):
        before = view.frame
        if step.adds_history:
            view.frame = step.reveal(view.frame)
        else:
            view.follow(step)
        if view.frame is before and not population.drops_from_population(step):
            skipped.append(step.position)
    after = with_frame(table, view.frame[[n for n in view.frame if not is_hidden(n)]])
    for name, format in after.formats.items():
        if format.unit and (after.frame[name] - rows[name]).abs().max() > 0:  # as a root has none
            after.formats[name] = replace(format, unit="")
    return after, skipped


def with_frame(table: Table, frame: pd.DataFrame) -> Table:
    """With some of its rows, and any columns."""
    formats, sample = {}, table.sample
    for name, column in frame.items():
        kind, old = column_kind(column), table.formats.get(name)
        is_same = old and column_kind(table.frame[name]) == kind
        formats[name] = old if old and is_same else ColumnFormat(KINDS[kind])
        if kind == "category" and len(frame) < len(table.frame):
            frame = with_columns(frame, {name: column.cat.remove_unused_categories()})
    if sample and len(frame) < len(table.frame):
        weights = np.ones(len(table.frame)) if sample.weights is None else sample.weights
        kept = weights[table.frame.index.get_indexer(frame.index)]
        rows = round(sample.rows * kept.sum() / weights.sum())
        sample = replace(sample, rows=rows, weights=None if sample.weights is None else kept)
    return replace(table, frame=frame, formats=formats, sample=sample)


def to_write(context: Context) -> tuple[Table, list[str]]:
    """The prepared table of a recipe, with a note on each step that it lacks."""
    if context.table.sample:
        raise WorkbenchError(
            f"{context.table.path.name} is too large to hold, and only a sample would be written. "
            "Narrow it with --query, or hold all the rows: --sample 0."
        )
    table, skipped = after_steps(context.table, context.recipe)
    notes = [
        f"Step {position} ({context.recipe.steps[position - 1].op}) is done inside each fold, "
        "so it is left out."
        for position in skipped
    ]
    if dropped := len(context.table.frame) - len(table.frame):
        notes.append(f"The steps leave out {count(dropped, 'row')}.")
    if unparsed := context.table.unparsed:
        cells = count(sum(unparsed.values()), "cell")
        notes.append(
            f"Written as missing, since they are unreadable: {cells} of {listed(unparsed)}."
        )
    return table, [*context.table.assumptions, *notes]
