"""Reading a table with pandas alone, and typing its columns as they were typed for training."""

import gzip
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from workbench.sources.footer import TAIL_ROWS, footer_size
from workbench.sources.formats import ColumnFormat, cell_text, folded, parse_column, with_date_order
from workbench.sources.layout import UNIT, column_names


def read_cells(path: Path, layouts: list[dict[str, Any]], needed: list[str]) -> pd.DataFrame:
    """The file's cells as written, in the first of `layouts` that shows the `needed` columns."""
    absent = needed
    for layout in layouts:
        try:
            cells = read_grid(path, **layout)
        except ValueError:
            continue
        known = {folded(name): name for name in needed if name not in cells}
        cells = cells.rename(columns={n: known.get(folded(n), n) for n in cells if n not in needed})
        absent = min(absent, [name for name in needed if name not in cells], key=len)
        if not absent:
            return cells
    sys.exit(f"{path} lacks the columns {absent}.")


def read_grid(
    path: Path,
    sep: str = ",",
    encoding: str = "utf-8-sig",
    sheet: str | int = 0,
    header_row: int = 1,
) -> pd.DataFrame:
    """`header_row` counts from 1, and is 0 for a file that has no header."""
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"PAR1":
        grid = pd.read_parquet(path)
        grid = grid.reset_index([name for name in grid.index.names if name]).reset_index(drop=True)
    elif {".json", ".jsonl", ".ndjson"} & {suffix.lower() for suffix in path.suffixes}:
        data = gzip.decompress(path.read_bytes()) if magic[:2] == b"\x1f\x8b" else path.read_bytes()
        grid = json_table(data.decode(encoding))
    else:
        above = max(header_row - 1, 0)
        raw: dict[str, Any] = {"header": None, "skiprows": above, "keep_default_na": False}
        if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0") and path.suffix.lower() != ".zip":
            grid = pd.read_excel(path, sheet, dtype=object, engine="calamine", **raw)
        else:
            raw |= {"sep": r"\s+" if sep == " " else sep, "encoding": encoding, "dtype": str}
            width = pd.read_csv(path, nrows=1, skipinitialspace=True, **raw).shape[1]
            grid = pd.read_csv(path, usecols=range(width), skipinitialspace=True, **raw)
        header = [cell_text(cell) for cell in grid.iloc[0]] if header_row else [""] * grid.shape[1]
        if header_row:  # files that were joined repeat it
            repeats = grid.eq(grid.iloc[0]).all(axis=1) & (grid.shape[1] > 1)
            grid = grid[~repeats & (grid.index > 0)]
        grid = grid.set_axis(header, axis=1).reset_index(drop=True)
    names, _ = column_names([str(name) for name in grid], grid.shape[1], [])
    return grid.set_axis(names, axis=1)


def json_table(text: str) -> pd.DataFrame:
    """From records, lines, rows or columns."""
    try:
        value = json.loads(text)
    except ValueError:
        value = [json.loads(line) for line in text.split("\n") if line.strip()]
    if isinstance(value, list):
        return pd.json_normalize(value)
    if {"columns", "data"} <= value.keys():
        return pd.DataFrame(value["data"], columns=value["columns"])
    lists = [each for each in value.values() if isinstance(each, list)]
    if tables := [each for each in lists if each and isinstance(each[0], dict)]:
        return pd.json_normalize(max(tables, key=len))
    if all(map(str.isdecimal, value)):
        return pd.json_normalize(list(value.values()))
    by_column = all(isinstance(each, list | dict) for each in value.values())
    return pd.DataFrame(value).reset_index(drop=True) if by_column else pd.json_normalize(value)


def filled_rows(cells: pd.DataFrame) -> np.ndarray:
    """The positions of the rows that hold anything."""
    empty = cells.astype("str").fillna("").apply(lambda column: column.str.strip().eq(""))
    return np.flatnonzero(~empty.all(axis=1))


def without_empty_end(cells: pd.DataFrame) -> pd.DataFrame:
    """One last row of empty cells is a row; a run of them is a spreadsheet's unused range."""
    end = int(filled_rows(cells).max(initial=-1)) + 1
    return cells if len(cells) - end <= 1 else cells.iloc[:end]


def without_footer(cells: pd.DataFrame) -> pd.DataFrame:
    """The rows above any totals and remarks at the end."""
    last = filled_rows(cells)[-TAIL_ROWS:]
    size = footer_size(cells.iloc[last].map(cell_text).to_numpy().tolist())
    return cells.iloc[: last[-size - 1] + 1] if size else cells


def without_units(cells: pd.DataFrame, formats: dict[str, ColumnFormat]) -> pd.DataFrame:
    """The rows below a first one such as `kg,m/s`."""
    first = {name: cell_text(column.iloc[0]) for name, column in cells.items() if len(cells) > 2}
    above_numbers = any(first.get(name) for name in formats if formats[name].holds_numbers)
    return cells.iloc[1:] if above_numbers and all(map(UNIT.fullmatch, first.values())) else cells


def typed(cells: pd.DataFrame, formats: dict[str, ColumnFormat]) -> pd.DataFrame:
    columns = {}
    for name, format in formats.items():
        if name in cells:
            if format.kind == "datetime":
                format = with_date_order(cells[name], format)
            columns[name] = parse_column(cells[name], format)[0]
    return pd.DataFrame(columns).reset_index(drop=True)


class NoSteps(BaseEstimator):
    """Hands the columns to the models as they are."""

    def fit_rows(self, X: pd.DataFrame, y: Any = None) -> tuple[pd.DataFrame, np.ndarray]:
        return X, np.arange(len(X))

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X
