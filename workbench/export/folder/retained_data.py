"""What a fitted model holds of its training rows."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from workbench.base.errors import listed
from workbench.base.text import count
from workbench.deploy.card import Card
from workbench.deploy.identities import naming_columns
from workbench.estimators.combinations import CombinationMeans
from workbench.export.folder.parts import contents, named_parts
from workbench.sources.formats import cell_texts
from workbench.sources.infer import ID_NAME
from workbench.sources.table import MOST_ANONYMOUS

# Where estimators keep rows. Anything else that is as long as the table counts as well.
ROW_ATTRIBUTES = {"_fit_X", "support_vectors_", "rows_", "X_train_", "X_fit_", "X_", "_X"}
ROW_ATTRIBUTES |= {"component_indices_"}  # of Nystroem, beside those rows


def kept_of_rows(fitted: Any, card: Card, rows: pd.DataFrame) -> list[str]:
    """A sentence for each part that keeps rows, and each column whose cells are kept whole."""
    return [
        *_kept_rows(fitted, card),
        *_kept_combinations(fitted),
        *kept_cells(fitted, card, rows),
        *_kept_related_cells(card, rows),
    ]


def _kept_rows(fitted: Any, card: Card) -> Iterator[str]:
    for name, part in named_parts(fitted):
        learnt = getattr(part, "sampled_rows_", card.rows)
        lengths = [
            shape[0]
            for attribute, value in contents(part)
            if isinstance(shape := getattr(value, "shape", None), tuple)
            and shape
            and (attribute in ROW_ATTRIBUTES or shape[0] == learnt)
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


def kept_cells(fitted: Any, card: Card, rows: pd.DataFrame) -> Iterator[str]:
    """Text that acts as categories, and levels that name someone or are nearly one to a row."""
    held = {v for name, v in contents(fitted) if isinstance(v, str) and name != "vocabulary_"}
    held -= {*card.formats, *(level for each in card.formats.values() for level in each.levels)}
    naming = naming_columns(card)
    for name in card.columns:
        format, cells = card.formats[name], set[str]()
        if format.kind in ("text", "id"):
            cells = held.intersection(cell_texts(rows[name]).dropna())
        elif _identify(len(format.levels), card.rows, name in naming):
            cells = set(format.levels)
        elif name in naming and format.kind == "categorical":  # which an earlier run learnt from
            found = held.intersection(cell_texts(rows[name]).dropna())
            cells = found if len(found) > MOST_ANONYMOUS else set()
        if cells:
            amount = count(len(cells), "different cell")
            if len(rows) < card.known_rows:
                amount = f"at least {amount}"
            yield f"It keeps {amount} of `{name}` word for word, as categories."


def _kept_related_cells(card: Card, rows: pd.DataFrame) -> Iterator[str]:
    for link in card.related:
        for each in link.query.summaries:
            if (format := link.outputs[each.name]).kind != "categorical":
                continue
            levels = len(format.levels) or rows[each.name].nunique()
            if _identify(levels, link.rows, bool(ID_NAME.search(str(each.column)))):
                cells = count(levels, "different cell")
                yield f"It keeps {cells} of `{each.name}` word for word, as categories."


def _identify(levels: int, rows: int, name_someone: bool) -> bool:
    return levels > MOST_ANONYMOUS and (name_someone or levels > rows / 2)
