"""The few lines of pandas by which a script reads a file. It quotes those that it needs."""

import gzip
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.sources.footer import TAIL_ROWS, footer_size
from workbench.sources.formats import ColumnFormat, cell_text, parse_column, read_number
from workbench.sources.layout import UNIT, column_names


def to_numbers(cells: pd.Series) -> pd.Series:
    return cells.where(np.isfinite(pd.to_numeric(cells, errors="coerce"))).astype(float)


def comma_numbers(cells: pd.Series) -> pd.Series:
    return to_numbers(cells.str.replace(",", "."))


def amounts(cells: pd.Series, decimal: str) -> pd.Series:
    return cells.map(lambda cell: read_number(cell, decimal)).astype(float)


def to_dates(cells: pd.Series, format: str) -> pd.Series:
    iso = pd.to_datetime(cells, format="ISO8601", errors="coerce")
    return pd.to_datetime(cells, format=format, errors="coerce").fillna(iso)


def parsed(cells: pd.Series, format: ColumnFormat) -> pd.Series:
    values = parse_column(cells, format)[0]
    if format.kind == "datetime":
        return values
    return values.astype(float) if format.holds_numbers else values.astype("str").fillna("")


def read_text(path: Path, **layout: Any) -> pd.DataFrame:
    """Every line, the header among them. Cells beyond the header's last are left out."""
    layout |= {"header": None, "dtype": str, "na_filter": False, "skipinitialspace": True}
    width = pd.read_csv(path, nrows=1, **layout).shape[1]
    return pd.read_csv(path, usecols=range(width), **layout)


def read_workbook(path: Path, **layout: Any) -> pd.DataFrame:
    cells = pd.read_excel(
        path, header=None, dtype=object, na_filter=False, engine="calamine", **layout
    )
    return cells.map(cell_text)


def plain_parquet(path: Path) -> pd.DataFrame:
    return pd.read_parquet(path).convert_dtypes().astype(object).astype("str").fillna("")


def read_parquet(path: Path) -> pd.DataFrame:
    frame = pd.read_parquet(path)
    frame = frame.reset_index([name for name in frame.index.names if name])
    return pd.DataFrame([frame.columns, *frame.to_numpy(object)], dtype=object).map(cell_text)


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
    frame = pd.json_normalize(value)
    return pd.DataFrame([frame.columns, *frame.to_numpy(object)], dtype=object).map(cell_text)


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
