"""The table that a query gives. New columns are typed as a file's are; the others stay so."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.base.read_options import Kind
from workbench.sources.conventions import FEWEST_ID_ROWS
from workbench.sources.formats import ColumnFormat, parse_column
from workbench.sources.infer import ID_NAME, infer_column
from workbench.sources.notes import ColumnNotes, column_notes, guessed, sentences
from workbench.sources.queries import arrow_rows, cells_from, session
from workbench.sources.query_outline import Outline, Source, outline
from workbench.sources.saved_shaping import Shaping, Stage, computed_cells, typed_rows
from workbench.sources.shaping_guards import clocks_of, signature
from workbench.sources.table import MOST_ANONYMOUS, Shaped, Table
from workbench.sources.type_sniffing import examine


def shaped_table(source: Table, query: str, kinds: Mapping[str, Kind]) -> Table:
    """Of a table that is all in memory."""
    found = outline_of(source, query)
    if found.keeps_rows:  # so the columns that it leaves alone are shared, and not copied
        cells = computed_cells(found, source.frame, source.formats)
    else:
        with session(arrow_rows(source.frame, source.formats), source.formats) as database:
            cells = cells_from(database, found.sql, found.sort)
    return typed_result(Shaped(source, query, found), cells, kinds)


def outline_of(source: Table, query: str) -> Outline:
    """It refuses a query that DuckDB cannot bind. A pivot may find its columns among the rows."""
    rows = source.frame if "pivot" in query.lower() else source.frame.head(1)
    with session(arrow_rows(rows, source.formats), source.formats) as database:
        return outline(database, query, source.formats)


def typed_result(shaped: Shaped, cells: pd.DataFrame, kinds: Mapping[str, Kind]) -> Table:
    source, found = shaped.source, shaped.outline
    if not len(cells):
        raise WorkbenchError("The query gives no rows.")
    columns, formats, notes = {}, {}, dict[str, ColumnNotes]()
    copies = {name: each.reads[0] for name, each in found.columns.items() if each.copy}
    for name in found.columns if found.keeps_rows else cells:
        kind = kinds.get(name)
        if name in copies and kind in (None, source.formats[copies[name]].kind):
            format = source.formats[copies[name]]
            if name not in cells:
                formats[name], columns[name] = format, source.frame[copies[name]]
            else:
                formats[name], columns[name] = _copied(cells[name], format, found, kind)
        else:
            made = cells[name] if name in cells else _as_cells(source.frame[copies[name]])
            formats[name], columns[name], notes[name] = _inferred(made, source, name, kind)
            formats[name] = _with_unit(formats[name], found.columns.get(name, Source()), source)
    kept = {new: old for new, old in copies.items() if old in source.unparsed and found.each_row}
    failed = {name: said for name, said in notes.items() if said.unparsed}
    return replace(
        source,
        frame=pd.DataFrame(columns, copy=False),
        formats=formats,
        notes=(*source.notes, *sentences(notes)),
        guesses=(*source.guesses, *guessed(notes)),
        unparsed={new: source.unparsed[old] for new, old in kept.items() if found.keeps_rows}
        | {name: said.unparsed for name, said in failed.items()},
        first_unparsed={new: source.first_unparsed[old] for new, old in kept.items()}
        | {name: said.first_unparsed for name, said in failed.items()},
        sample=None,
        shaped=shaped,
    )


def _as_cells(values: pd.Series) -> pd.Series:
    return values.astype("str") if values.dtype == "category" else values


def _copied(
    cells: pd.Series, format: ColumnFormat, found: Outline, kind: Kind | None
) -> tuple[ColumnFormat, pd.Series]:
    """In other rows an id may repeat, or a level may name its row. No label becomes a number."""
    is_free = not (found.each_row or kind or format.holds_numbers)
    if is_free and format.kind in ("id", "text"):
        evidence = replace(examine(cells, (), None), shape="label")
        base = ColumnFormat("text", format.missing)
        return infer_column(str(cells.name), cells, evidence, base, None)[:2]
    if (
        is_free
        and format.kind == "categorical"
        and len(cells) >= FEWEST_ID_ROWS
        and cells.is_unique
    ):
        return ColumnFormat("id", format.missing), cells.astype("str")
    values = parse_column(cells, format)[0]
    if format.kind == "categorical":
        format = replace(format, levels=tuple(values.cat.categories))
    return format, values


def _inferred(
    cells: pd.Series, source: Table, name: str, kind: Kind | None
) -> tuple[ColumnFormat, pd.Series, ColumnNotes]:
    """Only NULL is missing here: a sum of -200 is no code for it."""
    options = source.options
    decimal = options.decimal if cells.dtype == "str" else None
    base = ColumnFormat(
        "text", (), decimal=decimal or ".", dayfirst=options.dayfirst, zone=source.zone
    )
    evidence = examine(cells, (), kind)
    format, values, failed = infer_column(name, cells, evidence, base, kind)
    return format, values, column_notes(name, cells, evidence, format, values, failed)


def _with_unit(format: ColumnFormat, made: Source, source: Table) -> ColumnFormat:
    """A sum or a mean is in the unit of what it adds up."""
    old = source.formats.get(made.values[0]) if made.same_unit else None
    if format.kind != "numeric" or format.unit or not old:
        return format
    return replace(format, unit=old.unit, clock=old.clock)


def queried_cells(
    cells: pd.DataFrame, formats: Mapping[str, ColumnFormat], query: str
) -> pd.DataFrame:
    """A query of a new file, whose columns have a model's `formats` as far as it knows them."""
    typed, formats, _ = typed_rows(cells, formats)
    with session(arrow_rows(typed, formats), formats) as database:
        found = outline(database, query, formats)
        return cells_from(database, found.sql, found.sort)


def shaping_of(
    table: Table, targets: Collection[str] = (), group: str | None = None, time: str | None = None
) -> Shaping:
    """To keep with a model whose target is made from the shaped table's `targets`."""
    stages, ids = [], [name for name, kind in table.kinds.items() if kind == "id"]
    naming: Collection[str] = [group, *ids] if group else ids
    times = [time, *table.formats[time].parts] if time in table.formats else []
    for each in reversed(table.shaping):
        found = each.outline
        targets, naming, times = (
            [read for name in names if name in found.columns for read in found.columns[name].values]
            for names in (targets, naming, times)
        )
        computed = {read for made in found.columns.values() if not made.copy for read in made.reads}
        used = {*computed, *found.choosers} if found.each_row else set(found.named)
        formats = {
            name: _anonymous(name, format, name in naming, name in used)
            for name, format in each.source.formats.items()
        }
        clocks = clocks_of(found, each.source.frame, times)
        stages.append(Stage(found, formats, tuple(targets), clocks))
    shaping = Shaping(tuple(reversed(stages)), of_log=bool(table.logged and stages))
    rows = table.events.as_read.frame
    for name in shaping.changed_in_place(rows.columns.intersection(list(shaping.formats))):
        is_measured = shaping.formats[name].kind in ("numeric", "datetime")
        if is_measured and rows[name].dtype.kind in "Mif" and rows[name].notna().any():
            shaping.signatures[name] = signature(rows[name])
    return shaping


def _anonymous(name: str, format: ColumnFormat, names_rows: bool, is_read: bool) -> ColumnFormat:
    """Levels merge spellings. They stay only where a query reads them, and they name nobody."""
    is_identity = (names_rows or ID_NAME.search(name)) and len(format.levels) > MOST_ANONYMOUS
    is_kept = format.kind != "categorical" or (is_read and not is_identity)
    return format if is_kept else replace(format, levels=())
