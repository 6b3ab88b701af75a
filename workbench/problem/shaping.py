"""The one place where a table that has been read is shaped by its recipe's queries."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa

from workbench.base.errors import WorkbenchError, listed, require_columns
from workbench.base.project import Project, code_version
from workbench.base.recipe import Recipe, digest
from workbench.base.text import count
from workbench.sources.batches import apply_formats
from workbench.sources.kept_tables import keep_table, kept_table
from workbench.sources.naming import spelt
from workbench.sources.queries import (
    arrow_rows,
    cells_from,
    require_room_for,
    require_wanted,
    session,
)
from workbench.sources.query_outline import Outline
from workbench.sources.sampling import first_look
from workbench.sources.scan import Scan
from workbench.sources.shaping import outline_of, shaped_table, typed_result
from workbench.sources.spool import write_batches
from workbench.sources.table import Shaped, Table


def with_shaping(table: Table, recipe: Recipe, project: Project | None = None) -> Table:
    """The table as this recipe's queries leave it. Those that it has been through are not run
    again. A `project` keeps what a query made of a streamed table.
    """
    if table.queries == recipe.data.queries:
        return table
    table, kinds = after_queries(table, recipe, project), recipe.data.kinds
    known = every_column(table)
    require_columns((spelt(name, known) for name in kinds), known, table.path.name)
    return replace(table, options=table.options.model_copy(update={"kinds": kinds}))


def every_column(table: Table) -> set[str]:
    """Of the file, and of each query's result. The recipe may give any of them a kind."""
    return {*table.formats}.union(*(each.source.formats for each in table.shaping))


def after_queries(table: Table, recipe: Recipe, project: Project | None) -> Table:
    queries, kinds = recipe.data.queries, recipe.data.kinds
    table = table.as_read.without_time
    while table.shaped and table.queries != queries[: len(table.queries)]:
        table = table.shaped.source
    for position in range(len(table.queries), len(queries)):
        try:
            if table.sample:
                table = _of_every_row(table, queries[position], recipe, project)
            else:
                table = shaped_table(table, queries[position], kinds)
        except WorkbenchError as error:
            which = f"Query {position + 1}: " if len(queries) > 1 else ""
            raise WorkbenchError(f"{which}{error}") from None
    return table


def _of_every_row(sampled: Table, query: str, recipe: Recipe, project: Project | None) -> Table:
    """The query reads all of a table that is too large to hold, and its result is held."""
    kinds = {
        n: k
        for n, k in sampled.options.kinds.items()
        if spelt(n, sampled.formats) in sampled.formats
    }
    scan = Scan(sampled.path, sampled.options.model_copy(update={"kinds": kinds}))
    look = replace(first_look(scan), digest=scan.fingerprint())
    found = outline_of(look, query)
    if found.keeps_rows:  # so its size is known before any row is read
        require_room_for(scan.size[1] * len(found.columns) / len(look.formats))
    name = digest([look.digest, look.options.model_dump(mode="json"), query, code_version()])
    if (cells := kept_table(project, "shaped", name)) is None:
        cells = _streamed(scan, look, found)
        keep_table(project, "shaped", name, cells)
    look = replace(look, notes=(*look.notes, *cells.attrs["notes"]))
    found = replace(found, keeps_rows=False)  # no column can be shared with a first look
    return typed_result(Shaped(look, query, found), cells, recipe.data.kinds)


def _streamed(scan: Scan, look: Table, found: Outline) -> pd.DataFrame:
    import pyarrow.dataset  # slow to import

    unreadable = Counter[str]()

    def batches() -> Iterator[pa.Table]:
        for cells in scan.batches():
            require_wanted()
            typed, failed = apply_formats(cells, look.formats)
            unreadable.update(+Counter({name: int(mask.sum()) for name, mask in failed.items()}))
            texts = dict.fromkeys(typed.select_dtypes("category"), "str")
            yield arrow_rows(typed.astype(texts), look.formats)

    with TemporaryDirectory() as folder:
        write_batches(batches(), path := Path(folder) / "rows.parquet", Path(folder))
        with session(pyarrow.dataset.dataset(path), look.formats) as database:
            cells = cells_from(database, found.sql, found.sort)
    failed = f"{count(unreadable.total(), 'cell')} of {listed(unreadable)}"
    said = f"In all the rows, {failed} could not be read."
    cells.attrs["notes"] = [said] if unreadable else []
    return cells
