"""The model's inputs as data: for `predict.py`, as a JSON Schema, and as generated rows."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from workbench.deploy.card import Card
from workbench.deploy.input_file import batch_rows, saved_layout
from workbench.deploy.predictor import Predictor
from workbench.estimators.steps.lineage import Lineage
from workbench.sources.formats import ColumnFormat

EXAMPLE_ROWS = 8
FIRST_DAY, LAST_DAY = np.array(["0001-01-01", "9999-12-31"], "datetime64[D]").astype(int)


def formats_read(predictor: Predictor) -> dict[str, ColumnFormat]:
    """Of the columns that are not required, only those that a step names can matter."""
    lineage = Lineage(predictor.card.formats, predictor.recipe.steps)
    joined = {name: each for name, each in predictor.card.formats.items() if each.parts}
    return predictor.formats(set().union(*map(lineage.of, lineage.named))) | joined


def saved_inputs(predictor: Predictor) -> dict[str, Any]:
    """The fields of `standalone.inputs.Inputs`."""
    card, formats = predictor.card, formats_read(predictor)
    layout = saved_layout(predictor.recipe.data)
    if (layout["encoding"] or "").startswith("utf"):
        layout["encoding"] = None  # which is told by the bytes
    return {
        "required": card.columns,
        "formats": {name: asdict(format) for name, format in formats.items()},
        "domain": {
            part: {name: each for name, each in known.items() if name in formats}
            for part, known in card.domain.model_dump().items()
        },
        "header": [n for n in card.formats if n != card.context.target or n in card.columns],
        "layout": layout,
        "batch_rows": None if predictor.needs_history else batch_rows(card),
        "exposure": card.context.exposure,
        "past_values": predictor.past_values,
    }


def row_schema(predictor: Predictor) -> dict[str, Any]:
    """Ranges and levels are annotations, since a row beyond them is flagged and not refused."""
    card, properties = predictor.card, {}
    for name, format in formats_read(predictor).items():
        cell: dict[str, Any] = {"type": ["number" if format.holds_numbers else "string", "null"]}
        cell["x-kind"] = format.kind
        if ends := card.domain.ranges.get(name):
            cell["x-range"] = [*map(_date, ends)] if format.kind == "datetime" else ends
        if name in card.domain.levels:
            cell["x-levels"] = card.domain.levels[name]
        if name in card.domain.empty:
            cell["x-share-empty"] = round(card.domain.empty[name], 4)
        properties[name] = cell | ({"x-unit": format.unit} if format.unit else {})
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A row to predict",
        "type": "object",
        "required": card.columns,
        "properties": properties,
        "x-outputs": predictor.outputs,
    }


def example_rows(card: Card) -> pd.DataFrame:
    """Drawn from each column's range or levels alone. One has a stray cell, one an empty cell."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({name: _example_cells(card, name, rng) for name in card.columns})
    if card.context.scheme.group in rows:  # so that rows have others before them
        rows[card.context.scheme.group] = rows[card.context.scheme.group][0]
    rows.loc[2, card.columns[0]], rows.loc[4, card.columns[-1]] = "never seen", ""
    return rows


def _example_cells(card: Card, name: str, rng: np.random.Generator) -> list[str]:
    format, shares = card.formats[name], rng.uniform(0.05, 0.5, EXAMPLE_ROWS)
    low, high = card.domain.ranges.get(name, (0, 1))
    values = low * (1 - shares) + high * shares
    if format.kind == "datetime":
        return [_date(np.ceil(value)) for value in values]
    if format.holds_numbers:
        cells = [str(round(value)) if format.whole else f"{value:.6g}" for value in values]
        return [cell.replace(".", format.decimal) for cell in cells]
    if levels := card.domain.levels.get(name, format.levels):
        return [levels[k] for k in rng.integers(len(levels), size=EXAMPLE_ROWS)]
    return [f"generated text {k}" for k in range(1, EXAMPLE_ROWS + 1)]


def _date(days: float) -> str:
    return str(np.datetime64(int(np.clip(np.floor(days), FIRST_DAY, LAST_DAY)), "D"))
