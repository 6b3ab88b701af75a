"""A second file beside the table: the rows to predict, or those that a model learnt from."""

from pathlib import Path

import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.sources.batches import apply_formats, formats_for
from workbench.sources.shaping import shaping_of
from workbench.sources.source import FileSource
from workbench.sources.table import Table


def read_like(path: Path, table: Table) -> pd.DataFrame:
    """The columns that another file shares with the table, read as the table's are."""
    if table.logged:
        raise WorkbenchError("A log has no test file. `workbench drift` compares a newer log.")
    typed, shaping = [], shaping_of(table)
    batches = FileSource(path).batches(shaping.header(table.formats))
    for cells in shaping.batches(batches, path.name):
        formats = formats_for(table.formats, cells.columns)
        if not formats:
            raise WorkbenchError(f"{path.name} has none of the columns of {table.path.name}.")
        typed.append(apply_formats(cells, formats)[0])
    if not sum(map(len, typed)):
        raise WorkbenchError(f"{path.name} has no rows of data.")
    rows = pd.concat(typed)
    # Batches with different levels are joined as text.
    labels = [name for name in rows if table.frame[name].dtype == "category"]
    return rows.astype(dict.fromkeys(labels, "category"))
