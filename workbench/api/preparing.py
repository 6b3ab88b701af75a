"""`workbench.prepare`: a table as its queries and steps leave it."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.api.findings import Rows, as_source
from workbench.data.prepared import to_write
from workbench.deploy.table_file import save_table, table_file
from workbench.opening import context_of


def prepare(
    source: Rows,
    query: str | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """What `workbench prepare` gives for a frame, a table, a recipe or a project.

    `query` is SQL over the table `data`, and `out` a CSV, Parquet or Excel file to write as well.
    """
    context = context_of(as_source(source, "prepare"), {"data.query": query, **(settings or {})})
    destination = table_file(Path(out), context.project, context.recipe) if out else None
    table, notes = to_write(context)
    if destination:
        notes += save_table(table, destination)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return table.frame.reset_index(drop=True)
