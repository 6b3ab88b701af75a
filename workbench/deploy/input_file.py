"""Reading a new file for a saved model, a batch at a time."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.columns import with_columns
from workbench.base.errors import WorkbenchError
from workbench.base.read_options import ReadOptions
from workbench.base.recipe import Data, validated
from workbench.base.text import count
from workbench.checks.evidence.seen_rows import id_column
from workbench.deploy.card import Card
from workbench.deploy.predictor import Predictor
from workbench.problem.derived_target import derived_values, deriving_steps
from workbench.sources.batches import apply_formats, formats_for, matched_names
from workbench.sources.saved_reading import batches_as_trained
from workbench.sources.shaping import queried_cells

BATCH_CELLS = 1_000_000
LAYOUT = ("sheet", "encoding", "sep", "header_row", "header_rows", "footer_rows")
# These say what cells mean, which is saved with the model and never decided again.
MEANING = {
    "decimal": "--decimal",
    "dayfirst": "--dayfirst",
    "zone": "--zone",
    "missing": "--missing",
    "kinds": "--kind",
}


def new_batches(
    predictor: Predictor,
    path: Path,
    reading: Mapping[str, Any],
    notes: list[str] | None = None,
    every_row: bool = True,
) -> Iterator[pd.DataFrame]:
    """The file's cells, verbatim but for what the model's queries make of them. Unless `every_row`
    is wanted, they also choose rows as they did in training.

    After the last batch, `notes` holds what the reader has to say.
    """
    batches = file_batches(predictor, path, reading, notes)
    card = predictor.card
    return card.shaping.batches(batches, path.name, card.columns_read, notes, every_row)


def file_batches(
    predictor: Predictor, path: Path, reading: Mapping[str, Any], notes: list[str] | None = None
) -> Iterator[pd.DataFrame]:
    """Before the model's queries. A model that looks at neighbours gets them all at once."""
    reading = dict(reading)
    query = reading.pop("query", None)
    if flags := [MEANING[key] for key in reading if key in MEANING]:
        raise WorkbenchError(
            f"{flags[0]} does not apply here: a new file is read with the kinds, missing values "
            "and date formats that were saved with the model."
        )
    if "sample" in reading:
        raise WorkbenchError("--sample does not apply here: a new file is read a batch at a time.")
    validated(ReadOptions, dict(reading))
    card, data, notes = predictor.card, predictor.recipe.data, [] if notes is None else notes
    formats = card.shaping.formats or card.formats_read
    header = [name for name in formats if name != card.context.target]
    query = None if query in data.queries else query  # the model's own is run in any case
    required = [] if query else card.shaping.needs(card.columns_read)
    if card.shaping:  # a file that is shaped already has other columns
        required = [name for name in required if name in card.columns_read]

    def read(options: Mapping[str, Any]) -> Iterator[pd.DataFrame]:
        layout, rows = saved_layout(data), batch_rows(card)
        batches = batches_as_trained(path, layout, header, required, rows, notes, **options)
        if query:
            return iter([queried_cells(pd.concat(batches), formats, query)])
        return iter([pd.concat(batches)]) if predictor.needs_history else batches

    if path.resolve() == Path(data.path):
        with suppress(WorkbenchError):  # it may have been overwritten in another layout
            return read({key: getattr(data, key) for key in LAYOUT} | dict(reading))
    return read(reading)


def saved_layout(data: Data) -> dict[str, Any]:
    """How the training file was laid out, as far as that can hold for another file."""
    return {key: getattr(data, key) for key in LAYOUT if key != "footer_rows"}


def batch_rows(card: Card) -> int:
    return int(np.clip(BATCH_CELLS // len(card.formats), 1000, 50_000))


def with_target(card: Card, cells: pd.DataFrame) -> pd.DataFrame:
    """The cells with their target under the model's name for it, whatever its letter case."""
    return cells.set_axis(pd.Index(matched_names(list(cells), list(card.formats))), axis=1)


def typed_columns(card: Card, cells: pd.DataFrame) -> pd.DataFrame:
    """Every column of the training file that is among the cells, read as it was there."""
    typed = apply_formats(cells, formats_for(card.formats, cells.columns))[0]
    if card.context.target_is_derived:
        steps, target = deriving_steps(card.recorded_recipe()), str(card.context.target)
        with suppress(WorkbenchError):  # a file to predict lacks what the target is made from
            return with_columns(typed, {target: derived_values(typed, steps, target)})
    return typed


def updated_rows(card: Card, learnt: pd.DataFrame, unseen: pd.DataFrame) -> list[str]:
    """A note if rows that count as new, by their keys, have the ids of rows that were `learnt`."""
    again = int(unseen["id"].isin(learnt["id"]).sum()) if "id" in unseen and "id" in learnt else 0
    note = (
        f"The `{id_column(card.formats)}` of {count(again, 'row')} was in training, with other "
        "values. They count as new; if they are the same cases, they flatter the scores."
    )
    return [note] if again else []
