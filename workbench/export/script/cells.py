"""The few lines of pandas by which a script reads a file. It quotes those that it needs."""

import gzip
import io
import json
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.address import files_of, root_of
from workbench.base.table_files import file_kind
from workbench.sources.containers import table_members
from workbench.sources.durations import read_duration
from workbench.sources.folder import partitions_of, with_partitions
from workbench.sources.footer import TAIL_ROWS, footer_size
from workbench.sources.formats import TRUTH, ColumnFormat, cell_text, parse_column
from workbench.sources.header_rows import describes_only
from workbench.sources.labelled import load_labelled, with_labels
from workbench.sources.layout import HEAD_ROWS, UNIT, column_names, joined_names
from workbench.sources.numbers import read_number
from workbench.sources.separator import has_escapes, split_rows
from workbench.sources.sheet_display import fill_merged
from workbench.sources.weka import load_arff


def to_numbers(cells: pd.Series) -> pd.Series:
    return cells.where(np.isfinite(pd.to_numeric(cells, errors="coerce"))).astype(float)


def comma_numbers(cells: pd.Series) -> pd.Series:
    return to_numbers(cells.str.replace(",", "."))


def sheet_numbers(cells: pd.Series, percent: bool) -> pd.Series:
    """A cell that shows 30% is 30 if `percent`, and else 0.3."""
    return to_numbers(cells.str.replace("%", "" if percent else "e-2"))


def amounts(cells: pd.Series, decimal: str, percent: bool = True) -> pd.Series:
    numbers = cells.map(lambda cell: read_number(cell, decimal)).astype(float)
    return numbers if percent else numbers.mask(cells.str.contains("%"), numbers / 100)


def as_yes_or_no(cells: pd.Series, yes: str, no: str) -> pd.Series:
    """Any other word for one of them becomes the one that training had."""
    meanings = cells.str.casefold().map(TRUTH).fillna(pd.to_numeric(cells, errors="coerce"))
    return cells.mask(meanings == 1, yes).mask(meanings == 0, no)


def to_durations(cells: pd.Series, unit: float, minutes_first: bool) -> pd.Series:
    """In a unit of so many seconds, which a bare number is taken to be in."""
    seconds = cells.map(lambda cell: read_duration(cell, minutes_first)).astype(float)
    return to_numbers(cells).fillna(seconds / unit)


def to_dates(cells: pd.Series, format: str) -> pd.Series:
    iso = pd.to_datetime(cells, format="ISO8601", errors="coerce")
    return pd.to_datetime(cells, format=format, errors="coerce").fillna(iso)


def parsed(cells: pd.Series, format: ColumnFormat) -> pd.Series:
    values = parse_column(cells, format)[0]
    if format.kind == "datetime":
        return values
    return values.astype(float) if format.holds_numbers else values.astype("str").fillna("")


def unzipped(path: Path) -> Any:
    """The table in an archive that also holds other files."""
    if not zipfile.is_zipfile(path):
        return path
    with zipfile.ZipFile(path) as archive:
        return zipfile.Path(path, table_members(archive)[0])


def read_text(path: Path, **layout: Any) -> pd.DataFrame:
    """Every line, the header among them. Cells beyond the header's last are left out."""
    layout |= {"header": None, "dtype": str, "na_filter": False, "skipinitialspace": True}
    width = pd.read_csv(path, nrows=1, **layout).shape[1]
    return pd.read_csv(path, usecols=range(width), **layout)


def read_escaped(path: Path, sep: str, encoding: str, skiprows: int = 0) -> pd.DataFrame:
    """The same, where a backslash may escape a quote or a separator."""
    text = io.TextIOWrapper(io.BytesIO(path.read_bytes()), encoding).read().lstrip("\ufeff")
    rows = list(split_rows(io.StringIO(text), sep, True, bool(has_escapes(text, sep))))[skiprows:]
    return pd.DataFrame([row[: len(rows[0])] for row in rows if row]).fillna("")


def read_workbook(
    path: Path,
    sheet_name: str,
    skiprows: int = 0,
    header_rows: int = 1,
    durations: Callable[..., None] | None = None,
    percentages: Callable[..., None] | None = None,
) -> pd.DataFrame:
    """The cells as the sheet shows them."""
    from python_calamine import CalamineError, load_workbook

    data, start = path.read_bytes(), skiprows + header_rows
    try:
        sheet = load_workbook(io.BytesIO(data)).get_sheet_by_name(sheet_name)
    except CalamineError as error:
        raise ValueError(error) from error
    rows, merged = sheet.to_python(skip_empty_area=False), sheet.merged_cell_ranges or []
    fill_merged(rows, start, merged)
    if durations:
        durations(rows, start)
    if percentages:
        with suppress(Exception):  # formats that cannot be read leave the values as they are
            percentages(rows, start, data, sheet_name)
    lines = pd.DataFrame([[*map(cell_text, row)] for row in rows[skiprows:]])
    lines.attrs["merged"] = [((a - skiprows, b), (c - skiprows, d)) for (a, b), (c, d) in merged]
    return lines


def read_labelled(path: Path, kind: str, labelled: tuple[str, ...]) -> pd.DataFrame:
    """From Stata, SPSS or SAS, with labels for the codes of the `labelled` columns."""
    from pyreadstat import PyreadstatError, ReadstatError

    try:
        frame, labels = load_labelled(path.read_bytes(), kind)
    except (PyreadstatError, ReadstatError) as error:
        raise ValueError(error) from error
    for name in labels.keys() & labelled:
        frame[name] = with_labels(frame[name], labels[name])
    return as_lines(frame)


def read_arff(path: Path, encoding: str) -> pd.DataFrame:
    from arff import ArffException

    try:
        found = load_arff(path.read_bytes().decode(encoding).split("\n"))
    except ArffException as error:
        raise ValueError("It is no ARFF file.") from error
    return pd.DataFrame([[name for name, _ in found["attributes"]], *found["data"]]).fillna("")


def as_lines(frame: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame([frame.columns, *frame.to_numpy(object)], dtype=object).map(cell_text)


def plain_parquet(path: Path) -> pd.DataFrame:
    return pd.read_parquet(path).convert_dtypes().astype(object).astype("str").fillna("")


def read_parquet(path: Path) -> pd.DataFrame:
    frame = pd.read_parquet(io.BytesIO(path.read_bytes()))
    return as_lines(frame.reset_index([name for name in frame.index.names if name]))


def read_files(path: Path, **layout: Any) -> pd.DataFrame:
    """One file, or those of a folder or a pattern, where `year=2024/` in a path is a column."""
    parts = []
    for file in files_of(path):
        if not file.stat().st_size:
            continue
        if file_kind(file) == "Parquet":
            lines = read_parquet(file)
        elif file_kind(file) == "JSON":
            lines = read_json(file, layout.get("encoding", "utf-8"))
        else:
            lines = read_text(file, **layout)
        parts.append(with_partitions(under_header(lines), partitions_of(file, root_of(path))))
    return pd.concat(parts, ignore_index=True).fillna("")


def read_json(path: Path, encoding: str) -> pd.DataFrame:
    """From records, lines, rows or columns."""
    data = path.read_bytes()
    text = (gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data).decode(encoding)
    try:
        value = json.loads(text)
    except ValueError:
        value = [json.loads(line) for line in text.split("\n") if line.strip()]
    if isinstance(value, dict) and {"columns", "data"} <= value.keys():
        value = [dict(zip(value["columns"], row, strict=False)) for row in value["data"]]
    if isinstance(value, dict):
        tables = [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        by_row = [list(value.values())] if all(map(str.isdecimal, value)) else []
        value = max(tables or by_row or [pd.DataFrame(value).to_dict("records")], key=len)
    return as_lines(pd.json_normalize(value))


def joined_header(lines: pd.DataFrame, rows: int) -> pd.DataFrame:
    """The lines with one header in place of these first rows, and without their repeats."""
    header, body = lines[:rows].to_numpy().tolist(), lines[rows:].to_numpy().tolist()
    merged = lines.attrs.get("merged", ())
    head = lines[:HEAD_ROWS].map(str.strip).to_numpy().tolist()
    names = joined_names(header, 0, 1 if describes_only(head, 0, rows, merged) else rows, merged)
    return pd.DataFrame([names, *(row for row in body if row not in header or not any(row))])


def under_header(lines: pd.DataFrame, has_header: bool = True) -> pd.DataFrame:
    """The rows of data, without the header where joined files repeat it, or an empty end."""
    names, _ = column_names(lines.iloc[0].tolist() if has_header else [], lines.shape[1], [])
    if has_header:
        lines = lines[1:][(lines[1:] != lines.iloc[0]).any(axis=1) | (lines.shape[1] == 1)]
    end = np.flatnonzero(is_filled(lines)).max(initial=-1) + 1
    lines = lines[:end] if len(lines) - end > 1 else lines  # one last empty row is a row
    return lines.set_axis(names, axis=1).reset_index(drop=True).astype("str")


def is_filled(cells: pd.DataFrame) -> pd.Series:
    return cells.map(str.strip).ne("").any(axis=1)


def without_units(cells: pd.DataFrame) -> pd.DataFrame:
    """The rows below a first one such as `kg,m/s`."""
    first = cells.iloc[0].str.strip() if len(cells) > 2 else []
    return cells[1:] if any(first) and all(map(UNIT.fullmatch, first)) else cells


def without_footer(cells: pd.DataFrame) -> pd.DataFrame:
    """The rows above any totals and remarks at the end."""
    last = np.flatnonzero(is_filled(cells))[-TAIL_ROWS:]
    size = footer_size(cells.iloc[last].to_numpy().tolist())
    return cells[: last[-size - 1] + 1] if size else cells
