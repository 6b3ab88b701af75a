"""What every file reader hands over: cells in batches, and what it decided on the way."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.base.read_options import ReadOptions


@dataclass
class Reading:
    """One pass over a file. The reader fills in the last three fields as it goes."""

    path: Path
    options: ReadOptions
    expected: Sequence[str] = ()
    batch_rows: int | None = None  # None: the whole table is wanted, to learn from
    keeps_empty_rows: bool = True  # in batches, so that predictions line up with a file's rows
    decided: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    unnamed: set[str] = field(default_factory=set)


def typed_cells(values: Sequence[Any]) -> pd.Series:
    """Python values as a column: numbers or text where they agree, and otherwise as they are."""
    types = set(map(type, values)) - {type(None)}
    if types <= {str}:
        try:
            return pd.Series(values, dtype="str")
        except UnicodeError:  # JSON can spell half of a surrogate pair
            mended = [value and value.encode(errors="replace").decode() for value in values]
            return pd.Series(mended, dtype="str")
    if types == {float} or (
        types <= {int, float} and all(value is None or abs(value) < 2**53 for value in values)
    ):
        return pd.Series(values, dtype="int64" if types == {int} and None not in values else float)
    return pd.Series(values, dtype=object)
