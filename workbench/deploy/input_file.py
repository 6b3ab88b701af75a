"""Reading a new file for a saved model, a batch at a time."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.address import is_collection
from workbench.base.columns import with_columns
from workbench.base.errors import WorkbenchError, require_columns
from workbench.base.read_options import ReadOptions
from workbench.base.recipe import validated
from workbench.base.text import count
from workbench.checks.seen_rows import id_column
from workbench.deploy.card import Card
from workbench.deploy.predictor import Predictor
from workbench.problem.derived_target import derived_values, deriving_steps
from workbench.sources import containers
from workbench.sources.batches import apply_formats, matched_names, read_batches

BATCH_CELLS = 1_000_000
LAYOUT = ("sheet", "encoding", "sep", "header_row", "header_rows", "footer_rows")
# These say what cells mean, which is saved with the model and never decided again.
MEANING = {
    "decimal": "--decimal",
    "dayfirst": "--dayfirst",
    "missing": "--missing",
    "kinds": "--kind",
}


def new_batches(
    predictor: Predictor, path: Path, reading: Mapping[str, Any], notes: list[str] | None = None
) -> Iterator[pd.DataFrame]:
    """The file's cells, verbatim. A model that looks at neighbours gets them all at once.

    After the last batch, `notes` holds what the reader has to say.
    """
    if flags := [MEANING[key] for key in reading if key in MEANING]:
        raise WorkbenchError(
            f"{flags[0]} does not apply here: a new file is read with the kinds, missing values "
            "and date formats that were saved with the model."
        )
    if "sample" in reading:
        raise WorkbenchError("--sample does not apply here: a new file is read a batch at a time.")
    failures, notes = [], [] if notes is None else notes
    for layout in _layouts(predictor, path):
        notes.clear()
        batches = _batches(predictor, path, validated(ReadOptions, layout | dict(reading)), notes)
        try:
            if (first := next(batches, None)) is None:
                raise WorkbenchError(f"{path.name} has no columns.")
            require_columns(predictor.card.columns, first.columns, path.name)
        except WorkbenchError as error:
            failures.append(error)
            continue
        every = chain([first], batches)
        return iter([pd.concat(every)]) if predictor.needs_history else every
    raise failures[0]


def _batches(
    predictor: Predictor, path: Path, options: ReadOptions, notes: list[str]
) -> Iterator[pd.DataFrame]:
    card = predictor.card
    expected = [name for name in card.formats if name != card.context.target]
    rows = int(np.clip(BATCH_CELLS // len(card.formats), 1000, 50_000))
    return read_batches(path, options, expected, rows, notes)


def with_target(card: Card, cells: pd.DataFrame) -> pd.DataFrame:
    """The cells with their target under the model's name for it, whatever its letter case."""
    return cells.set_axis(pd.Index(matched_names(list(cells), list(card.formats))), axis=1)


def typed_columns(card: Card, cells: pd.DataFrame) -> pd.DataFrame:
    """Every column of the training file that is among the cells, read as it was there."""
    typed = apply_formats(cells, {n: each for n, each in card.formats.items() if n in cells})[0]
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


def _layouts(predictor: Predictor, path: Path) -> list[dict[str, Any]]:
    """Ways to read the file, likeliest first: as it looks, then as the training file was read."""
    trained = {key: getattr(predictor.recipe.data, key) for key in LAYOUT}
    if path.resolve() == Path(predictor.recipe.data.path):
        return [trained, {}]
    as_it_looks: dict[str, Any] = {}
    # Older encodings cannot be told apart in a few rows, and the training file's is the best guess.
    if not ((trained["encoding"] or "utf").startswith("utf") or is_collection(path)):
        with containers.explained(path):
            is_text = containers.container(path) == "text"
            if is_text and not containers.text_encoding(path, None, False).startswith("utf"):
                as_it_looks = {"encoding": trained["encoding"]}
    trained |= {"footer_rows": None, "encoding": as_it_looks.get("encoding")}
    return [as_it_looks, trained, {}]
