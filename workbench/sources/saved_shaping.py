"""A model's queries, run on new rows with the formats that its own table had."""

from collections.abc import Mapping

import pandas as pd

from workbench.base.columns import HIDDEN
from workbench.sources.as_of import quoted
from workbench.sources.formats import ColumnFormat
from workbench.sources.queries import arrow_rows, cells_from, session
from workbench.sources.query_outline import Outline


def computed_cells(
    found: Outline, typed: pd.DataFrame, formats: Mapping[str, ColumnFormat]
) -> pd.DataFrame:
    """The columns that are no copies, for each row of a query that mixes no rows."""
    names = [name for name, source in found.columns.items() if not source.copy]
    if not names:
        return pd.DataFrame(index=typed.index)
    # `*` must stand for something, even if the query leaves out all that it names.
    spare = {} if len(found.named) == len(formats) else {HIDDEN: 0}
    rows = typed[list(found.named)].assign(**spare)
    with session(arrow_rows(rows, {**formats, HIDDEN: ColumnFormat("id")}), formats) as database:
        sql = f"SELECT {', '.join(map(quoted, names))} FROM (\n{found.each_row}\n)"
        return cells_from(database, sql).set_axis(typed.index)
