"""The table to retrain a model of a shaped table on: both files' rows, put through its queries."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.base.address import Origin
from workbench.base.errors import WorkbenchError, require_columns
from workbench.base.project import Project
from workbench.base.recipe import Recipe
from workbench.base.step_context import StepContext
from workbench.base.text import count
from workbench.checks.evidence.seen_rows import same_rows
from workbench.deploy.input_file import file_batches, typed_columns, updated_rows, with_target
from workbench.deploy.predictor import Predictor
from workbench.deploy.reference import keys_of, training_keys
from workbench.deploy.retraining.combined_table import NewerTable, require_in_memory, stored_table
from workbench.deploy.retraining.old_rows import old_cells
from workbench.problem.loading import load_table

MIXED = (
    "The query makes a row out of several, so some that count as new may hold what the saved model "
    "learnt from."
)


def newer_shaped_table(
    project: Project,
    predictor: Predictor,
    recipe: Recipe,
    path: Path,
    reading: Mapping[str, Any],
    file_only: bool,
    origin: Origin | None,
) -> NewerTable:
    require_in_memory(recipe)
    card, notes, source = predictor.card, list[str](), Path(recipe.data.path)
    formats, target = card.shaping.formats, str(card.context.target)
    cells = pd.concat(file_batches(predictor, path, reading))
    require_columns(card.shaping.needs([*card.columns, target]), cells, path.name)
    # The card as it would be of the file's own rows.
    columns = [name for name in formats if name in cells and formats[name].kind != "id"]
    raw = card.model_copy(update={"formats": formats, "columns": columns, "context": StepContext()})
    cells, old = with_target(raw, cells), cells.head(0)
    if not (file_only or path.resolve() == source):
        old = old_cells(raw, recipe, typed_columns(raw, cells), path.name, notes)
    link = origin if origin and not len(old) else recipe.data.origin
    newer = recipe.edit({"data.query": None, "data.shape": recipe.data.queries})
    newer = stored_table(project, raw, newer, [old, cells] if len(old) else [cells], link, path)
    table = load_table(newer)
    kinds = table.unshaped.kinds | table.kinds
    known = {name: each.kind for name, each in (formats | card.formats).items()}
    if other := {name: kind for name, kind in known.items() if kinds.get(name, kind) != kind}:
        table = load_table(newer := newer.edit({"data.kinds": newer.data.kinds | other}))
    learnt, keys = training_keys(project, card, recipe), keys_of(card, table.frame)
    same = same_rows(learnt, keys)
    if same.new[table.frame[target].notna()].all():
        raise WorkbenchError(f"The model has already learnt every labelled row of {path.name}.")
    if gone := int((~same.old).sum()):
        notes.append(f"Changed or gone in the new table: {count(gone, 'old row')}.")
    notes += updated_rows(card, learnt, keys[~same.new]) + ([MIXED] if card.shaping.mixing else [])
    decided = {f"data.{key}": value for key, value in table.options.model_dump().items()}
    return NewerTable(newer.edit(decided), table, table.frame.index[~same.new], notes)
