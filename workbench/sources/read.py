"""Reading a file into a typed table, with a note for everything that was decided."""

from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.base.address import is_collection
from workbench.base.errors import WorkbenchError, listed, require_columns
from workbench.base.read_options import ReadOptions
from workbench.base.text import count
from workbench.sources import containers
from workbench.sources.cells import Reading, typed_cells
from workbench.sources.delimited import delimited_cells
from workbench.sources.folder import folder_cells
from workbench.sources.formats import MISSING, ColumnFormat
from workbench.sources.infer import infer_column
from workbench.sources.labelled import labelled_cells
from workbench.sources.naming import spelt
from workbench.sources.notes import ColumnNotes, column_notes, guessed, sentences
from workbench.sources.numbers import Percentage
from workbench.sources.records import is_json, json_cells
from workbench.sources.table import Table
from workbench.sources.type_sniffing import (
    Evidence,
    as_text,
    compacted,
    examine,
    has_percentages,
    with_choices,
)
from workbench.sources.weka import arff_cells, is_arff
from workbench.sources.zones import table_zone

# Arrow and numpy let go of the interpreter, which pays once columns are long.
THREADS, THREADED_ROWS = 4, 50_000


def read_table(path: Path, options: ReadOptions | None = None) -> Table:
    """Read any supported file. Options left at None are worked out from it."""
    given = {name: getattr(options, name) for name in ReadOptions.model_fields} if options else {}
    reading = Reading(Path(path), ReadOptions(**given))
    with ThreadPoolExecutor(1) as background, containers.explained(reading.path):
        if not is_collection(reading.path):
            containers.container(reading.path)  # refuses what is no file, before anything waits
            containers.check_size(reading.path, reading.path.stat().st_size)
        hashing = background.submit(containers.file_digest, reading.path)
        columns = _columns(reading, next(iter([*file_cells(reading)]), pd.DataFrame()))
        digest = hashing.result()
    return _typed(reading, columns, digest)


def typed_table(reading: Reading, cells: pd.DataFrame, digest: str) -> Table:
    """From cells that this reading has given."""
    return _typed(reading, _columns(reading, cells), digest)


def _typed(reading: Reading, columns: dict[str, pd.Series], digest: str) -> Table:
    stored = _in_stored_units(columns) if reading.options.stored_units else {}
    kinds = {spelt(name, columns): kind for name, kind in reading.options.kinds.items()}
    require_columns(kinds, columns, reading.path.name)
    missing = reading.options.missing
    if missing is None:
        missing = _missing_spellings(columns)
    evidence = {name: examine(cells, missing, kinds.get(name)) for name, cells in columns.items()}
    evidence = with_choices(evidence, columns, kinds)
    zone = table_zone(reading, columns, evidence)
    base = replace(_conventions(reading, evidence, missing), zone=zone)

    def read_column(name: str) -> tuple[ColumnFormat, pd.Series, ColumnNotes]:
        # Popped, so that a column's text is freed as soon as it has been read.
        cells = compacted(columns.pop(name), evidence[name]) if large else columns.pop(name)
        format, values, failed = infer_column(name, cells, evidence[name], base, kinds.get(name))
        notes = column_notes(name, cells, evidence[name], format, values, failed)
        return replace(format, **stored.get(name, {})), values, notes

    large = len(next(iter(columns.values()))) >= THREADED_ROWS
    with ThreadPoolExecutor(THREADS if large else 1) as pool:
        read = dict(zip(evidence, pool.map(read_column, evidence), strict=True))
    notes = {name: said for name, (_, _, said) in read.items()}
    sheets = reading.decided.pop("sheets", ())
    return Table(
        path=reading.path,
        frame=pd.DataFrame({name: values for name, (_, values, _) in read.items()}, copy=False),
        formats={name: format for name, (format, _, _) in read.items()},
        options=reading.options.model_copy(update=reading.decided),
        notes=(*reading.notes, *sentences(notes)),
        guesses=tuple(guessed(notes)),
        digest=digest,
        sheets=sheets,
        in_stored_units=bool(stored),
        unparsed={name: said.unparsed for name, said in notes.items() if said.unparsed},
        first_unparsed={name: said.first_unparsed for name, said in notes.items() if said.unparsed},
    )


def file_cells(reading: Reading) -> Iterator[pd.DataFrame]:
    """The cells of any supported file, under their column names."""
    path = reading.path
    with containers.explained(path):
        if is_collection(path):
            yield from folder_cells(reading, file_cells)
            return
        container = containers.container(path)
        if reading.options.sheet and container != "workbook" and not reading.batch_rows:
            raise WorkbenchError(f"{path.name} is not a workbook, so it has no sheets.")
        reading.notes += containers.archive_notes(path)
        if container == "workbook":
            from workbench.sources.sheets import sheet_cells

            yield from sheet_cells(reading)
        elif container == "parquet":
            from workbench.sources.parquet import parquet_cells

            yield from parquet_cells(reading)
        elif container != "text":
            yield from labelled_cells(reading, container)
        else:
            encoding = containers.text_encoding(
                path, reading.options.encoding, not reading.batch_rows
            )
            reading.decided["encoding"] = encoding
            if encoding not in ("utf-8", "utf-8-sig", "ascii"):
                reading.notes.append(f"The text is encoded as {encoding}.")
            if is_json(path, encoding):
                yield from json_cells(reading, encoding)
            elif is_arff(path, encoding):
                yield from arff_cells(reading, encoding)
            else:
                yield from delimited_cells(reading, encoding)


def _columns(reading: Reading, cells: pd.DataFrame) -> dict[str, pd.Series]:
    if cells.empty:
        raise WorkbenchError(f"{reading.path.name} has no rows of data.")
    columns = dict(cells.items())
    blank = [
        name
        for name in columns
        if name in reading.unnamed and as_text(columns[name]).fillna("").eq("").all()
    ]
    if blank:
        reading.notes.append(f"Left out {count(len(blank), 'column')} with no name and no values.")
    named = [name for name in columns if name in reading.unnamed and name not in blank]
    if named and reading.decided.get("header_row"):
        reading.notes.append(f"Where the header has no name, the column is called {listed(named)}.")
    return {name: cells for name, cells in columns.items() if name not in blank}


def _in_stored_units(columns: dict[str, pd.Series]) -> dict[str, dict[str, Any]]:
    """Make percentages fractions, and durations seconds. Returns what their formats must say."""
    settings: dict[str, dict[str, Any]] = {}
    for name, cells in columns.items():
        if cells.dtype.kind == "m":
            columns[name], settings[name] = cells.dt.total_seconds(), {"unit": "seconds"}
        elif has_percentages(cells):
            plain = [float(cell) if isinstance(cell, Percentage) else cell for cell in cells]
            columns[name], settings[name] = typed_cells(plain), {"percent": False}
    return settings


def _missing_spellings(columns: Mapping[str, pd.Series]) -> tuple[str, ...]:
    """The usual spellings, less NA where it is only ever Namibia or North America."""
    as_code = False
    for cells in columns.values():
        if cells.dtype == "str" and pc.index(pa.array(cells.array)[:50_000], "NA").as_py() >= 0:
            others = set(cells.iloc[:50_000].dropna().unique()) - {"NA", ""}
            letters = all(len(code) == 2 and code.isalpha() and code.isupper() for code in others)
            if not (letters and len(others) > 1) and not others & {"EU", "EMEA", "APAC", "LATAM"}:
                return MISSING
            as_code = True
    return tuple(text for text in MISSING if text != "NA" or not as_code)


def _conventions(
    reading: Reading, evidence: Mapping[str, Evidence], missing: tuple[str, ...]
) -> ColumnFormat:
    """The decimal mark and date order for columns whose own cells leave them open."""
    decimal, dayfirst = reading.options.decimal, reading.options.dayfirst
    semicolons = reading.decided.get("sep") == ";"
    if decimal is None:
        marks = Counter(each.decimal for each in evidence.values())
        samples = (each.sample for each in evidence.values() if each.shape == "number")
        if marks[","] == marks["."]:
            # Semicolons are what a spreadsheet writes where the comma is the decimal mark.
            commas = semicolons and any(text.str.contains(",").any() for text in samples)
        else:
            commas = marks[","] > marks["."]
        decimal = "," if commas else "."
    if semicolons and decimal == "." and not any(each.decimal for each in evidence.values()):
        numbers = {name: each.sample for name, each in evidence.items() if each.shape == "number"}
        if doubted := [name for name in numbers if numbers[name].str.contains(r"\.\d{3}$").any()]:
            reading.notes.append(
                f"The `.` in {listed(doubted)} is ambiguous (1.234) and was read as a decimal "
                "mark. Set the decimal mark to change that."
            )
    if dayfirst is None and any(each.needs_order for each in evidence.values()):
        orders = Counter(each.dayfirst for each in evidence.values())
        if not (orders[True] or orders[False]):
            orders = Counter(each.likely_dayfirst for each in evidence.values())
        european = semicolons or decimal == "," or any(each.dotted for each in evidence.values())
        dayfirst = european if orders[True] == orders[False] else orders[True] > orders[False]
    reading.decided |= {"decimal": decimal, "dayfirst": dayfirst, "missing": missing}
    return ColumnFormat("text", missing, decimal=decimal, dayfirst=dayfirst)
