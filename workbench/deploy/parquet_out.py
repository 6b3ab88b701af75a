"""Predictions as Parquet columns: numbers and dates typed, and everything else as it was."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from workbench.sources.arrow_cells import arrow_column
from workbench.sources.batches import apply_formats
from workbench.sources.formats import ColumnFormat


def parquet_batch(columns: Mapping[str, Any], formats: Mapping[str, ColumnFormat]) -> pa.Table:
    """`formats` has those of the columns that the training file had too."""
    arrays = [_column(pd.Series(cells), formats.get(name)) for name, cells in columns.items()]
    return pa.table(arrays, names=list(columns))


def _column(cells: pd.Series, format: ColumnFormat | None) -> pa.Array:
    if cells.dtype == "category":  # each batch would have levels of its own
        cells = pd.Series(cells.to_numpy())
    if cells.dtype == "str" and format:
        if format.holds_numbers or format.kind == "datetime":
            typed, failed = apply_formats(cells.to_frame("cells"), {"cells": format})
            if not failed["cells"].any():
                return arrow_column(typed["cells"])
        cells = cells.mask(cells == "")
    return arrow_column(cells)
