"""Rows as JSON has them, read so that a few cost less to read than to predict."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.columns import OUTSIDE_WHERE
from workbench.base.errors import WorkbenchError
from workbench.deploy.empty_inputs import Blanks
from workbench.deploy.predictor import Predictor
from workbench.sources.formats import ColumnFormat, cell_text, parse_column

Record = Mapping[str, Any]

NOUNS = {"datetime": "a date", "boolean": "yes or no"}


class UnreadableCellError(WorkbenchError):
    """Text where the model needs a number or a date."""

    def __init__(self, row: int, column: str, cell: Any, format: ColumnFormat) -> None:
        noun = NOUNS.get(format.kind, "a number")
        super().__init__(f"`{column}` must be {noun}, not `{cell_text(cell)[:40]}`.")
        self.row, self.column = row, column


@dataclass(eq=False)
class RecordReader:
    """Gives what `Predictor.typed` gives, but refuses text that cannot be read."""

    predictor: Predictor
    _levels: dict[str, tuple[pd.CategoricalDtype, dict[Any, int]]] = field(default_factory=dict)

    def typed(self, records: Sequence[Record]) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        names = {name for record in records for name in record}
        columns, unreadable = {}, {}
        for name, format in self.predictor.formats(names).items():
            cells = [record.get(name) for record in records]
            values = (
                self._numbers(cells, format) if format.holds_numbers else self._known(name, cells)
            )
            if values is None:
                values, unreadable[name] = self._parsed(name, cells, format)
            columns[name] = values
        if OUTSIDE_WHERE in names:
            unreadable[OUTSIDE_WHERE] = np.array([bool(r.get(OUTSIDE_WHERE)) for r in records])
        frame = pd.DataFrame(columns, index=pd.RangeIndex(len(records)), copy=False)
        return self.predictor.with_history(frame), unreadable

    def _numbers(self, cells: list[Any], format: ColumnFormat) -> np.ndarray | None:
        plain = all(c is None or (type(c) in (int, float) and abs(c) < 1e300) for c in cells)
        return np.array(cells, float) if plain and not format.missing_numbers else None

    def _known(self, name: str, cells: list[Any]) -> pd.Categorical | None:
        """The column, if every cell is empty or spelt as in training."""
        if name not in self._levels:
            levels = sorted(self.predictor.card.formats[name].levels)
            codes = {level: code for code, level in enumerate(levels)} | {"": -1} if levels else {}
            self._levels[name] = (pd.CategoricalDtype(pd.Index(levels, dtype="str")), codes)
        kind, codes = self._levels[name]
        found = [codes.get("" if cell is None else str(cell)) for cell in cells]
        if None in found or len(codes) > 10 * len(cells) + 100:  # each level costs the model time
            return None
        return pd.Categorical.from_codes(np.array(found, int), dtype=kind, validate=False)

    def _parsed(self, name: str, cells: list[Any], format: ColumnFormat) -> tuple[Any, np.ndarray]:
        if format.holds_numbers and format.kind != "boolean":  # Python would take true for 1
            for row in (row for row, cell in enumerate(cells) if isinstance(cell, bool)):
                raise UnreadableCellError(row, name, str(cells[row]).lower(), format)
        values, failed = parse_column(pd.Series(cells, dtype=object), format)
        mask = failed.to_numpy()
        for row in np.flatnonzero(mask).tolist():
            if not (format.holds_numbers and _is_number(cells[row])):
                raise UnreadableCellError(row, name, cells[row], format)
        return values.array, mask

    def shaped(self, records: Sequence[Record], notes: list[str]) -> Sequence[Record]:
        """After the model's queries, unless they make a row out of several."""
        card = self.predictor.card
        if not (records and card.shaping) or card.shaping.mixing:
            return records
        cells = pd.DataFrame(records, dtype=object)
        return as_records(card.shaping.cells(cells, "the rows", card.columns, notes, True))

    def reply(self, records: Sequence[Record]) -> dict[str, Any]:
        """The `predictions`, and `warnings` if there are any."""
        blanks, notes = self.predictor.blanks(), list[str]()
        reply: dict[str, Any] = {"predictions": self.answers(self.shaped(records, notes), blanks)}
        return reply | ({"warnings": found} if (found := notes + blanks.warnings()) else {})

    def answers(
        self, records: Sequence[Record], blanks: Blanks | None = None
    ) -> list[dict[str, Any]]:
        """An answer for each record, made of what JSON can hold."""
        frame, unreadable = self.typed(records)
        answers = self.predictor.answers(frame, unreadable)
        if blanks:
            blanks.add(frame)
        answers["prediction"] = self.predictor.as_written(answers["prediction"])
        rows = zip(*(values.tolist() for values in answers.values()), strict=True)
        return [dict(zip(answers, map(_finite, row), strict=True)) for row in rows]


def _is_number(cell: Any) -> bool:
    """An infinite one is flagged like any other number that is out of range."""
    try:
        float(str(cell))
    except ValueError:
        return False
    return True


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_records(rows: pd.DataFrame) -> list[dict[str, Any]]:
    """Typed rows as a client would send them."""

    def sent(cell: Any) -> Any:
        return None if pd.isna(cell) else cell if isinstance(cell, int | float) else cell_text(cell)

    return [{name: sent(cell) for name, cell in row.items()} for row in rows.to_dict("records")]
