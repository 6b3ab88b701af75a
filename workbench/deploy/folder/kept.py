"""What a fitted model holds of its training rows."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from workbench.base.errors import listed
from workbench.base.text import count
from workbench.deploy.card import Card
from workbench.deploy.folder.parts import contents, named_parts
from workbench.estimators.combinations import CombinationMeans
from workbench.sources.formats import cell_texts

# Where estimators keep rows. Anything else that is as long as the table counts as well.
ROW_ATTRIBUTES = {"_fit_X", "support_vectors_", "rows_", "X_train_", "X_fit_", "X_", "_X"}
ROW_ATTRIBUTES |= {"component_indices_"}  # of Nystroem, beside those rows
FEWEST_IDENTIFYING = 20  # levels; fewer are categories even in a small table


def kept_of_rows(fitted: Any, card: Card, rows: pd.DataFrame) -> list[str]:
    """A sentence for each part that keeps rows, and each column whose cells are kept whole."""
    return [
        *_kept_rows(fitted, card),
        *_kept_combinations(fitted),
        *_kept_cells(fitted, card, rows),
    ]


def _kept_rows(fitted: Any, card: Card) -> Iterator[str]:
    for name, part in named_parts(fitted):
        lengths = [
            shape[0]
            for attribute, value in contents(part)
            if isinstance(shape := getattr(value, "shape", None), tuple)
            and shape
            and (attribute in ROW_ATTRIBUTES or shape[0] == card.rows)
        ]
        if most := max(lengths, default=0):
            yield f"`{name}` keeps {count(most, 'training row')}, as numbers that can be decoded."


def _kept_combinations(fitted: Any) -> Iterator[str]:
    for name, part in named_parts(fitted):
        found = (each for _, each in contents(part) if isinstance(each, CombinationMeans))
        if columns := {c: None for each in found for names in each.combinations for c in names}:
            yield (
                f"`{name}` keeps the values of {listed(columns)} that occur together, with their "
                "mean target, which may be a single row's."
            )


def _kept_cells(fitted: Any, card: Card, rows: pd.DataFrame) -> Iterator[str]:
    """Text or ids that act as categories, and categories in which most rows have their own."""
    held = {v for name, v in contents(fitted) if isinstance(v, str) and name != "vocabulary_"}
    held -= {*card.formats, *(level for each in card.formats.values() for level in each.levels)}
    for name in card.columns:
        format, cells = card.formats[name], set[str]()
        if format.kind in ("text", "id"):
            cells = held.intersection(cell_texts(rows[name]).dropna())
        elif len(format.levels) > max(card.rows / 2, FEWEST_IDENTIFYING):
            cells = set(format.levels)
        if cells:
            amount = "at least " * (len(rows) < card.rows) + count(len(cells), "different cell")
            yield f"It keeps {amount} of `{name}` word for word, as categories."
