"""Columns as steps see them: their kinds, their values as arrays, and frames with new ones."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError

# Marks the columns that carry history, groups and times to the steps. Models never see them.
HIDDEN = "__workbench__"
OUTSIDE_WHERE = "(WHERE)"  # marks the new rows that a model's query would leave out
DATE_FIELDS = {"weekday": "day_of_week", "dayofyear": "day_of_year"}  # as pandas names them
KIND_NOUNS = {"number": "numbers", "category": "categories", "date": "dates", "text": "text"}

# Five times the widest table that the app is sized for; a model on more is slow and unreadable.
MAX_NEW_COLUMNS = 5_000
# Every fold holds its own copy of a step's output, so one step may not fill a laptop's memory.
MAX_NEW_BYTES = 2 * 10**9


def is_hidden(name: str) -> bool:
    return name.startswith(HIDDEN)


def column_kind(column: pd.Series) -> str:
    """`number`, `category`, `date` or `text`."""
    return dtype_kind(column.dtype)


def dtype_kind(dtype: Any) -> str:
    if isinstance(dtype, pd.CategoricalDtype):
        return "category"
    if dtype.kind == "M":
        return "date"
    return "number" if dtype.kind in "biuf" else "text"


def as_kind(column: pd.Series, kind: str) -> pd.Series:
    """The column with the dtype of `kind`. A value that does not fit becomes missing."""
    if column_kind(column) == kind:
        return column
    if kind == "number":
        return pd.to_numeric(column.astype(object), errors="coerce").astype(float)
    if kind == "date":
        return pd.to_datetime(column.astype(object), errors="coerce", format="ISO8601")
    levels = pd.Series(as_levels(column), index=column.index)
    return levels if kind == "category" else levels.astype("str")


def as_floats(column: pd.Series) -> np.ndarray:
    """Numbers, or dates as days since 1970, with NaN for whatever is missing or infinite."""
    if column.dtype.kind == "M":
        column = (column - pd.Timestamp(0).as_unit("s")) / np.timedelta64(1, "D")
    return finite_or_missing(column.to_numpy(dtype=float, na_value=np.nan))


def date_part(dates: pd.Series, part: str) -> pd.Series:
    return getattr(dates.dt, DATE_FIELDS.get(part, part)).astype(float)


def finite_or_missing(values: np.ndarray) -> np.ndarray:
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values


def known_floats(column: pd.Series) -> np.ndarray:
    values = as_floats(column)
    return values[~np.isnan(values)]


def level_text(value: Any) -> str:
    """A value as a category's level. 3 and 3.0 are one level, since pandas mixes them up."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def as_levels(column: pd.Series) -> pd.Categorical:
    """Any column as a category with text levels."""
    if column_kind(column) == "category" and column.cat.categories.dtype == "str":
        return column.array
    codes, values = pd.factorize(column)
    texts = pd.Categorical(pd.array([level_text(value) for value in values], dtype="str"))
    return texts.take(codes, allow_fill=True)


def level_codes(column: pd.Series, levels: list[str], unseen: int = -1) -> np.ndarray:
    """Each row's position in `levels`: -1 where it is missing, `unseen` where it is not listed."""
    values = as_levels(column)
    found = pd.Index(levels, dtype="str").get_indexer(values.categories)
    return np.append(np.where(found < 0, unseen, found), -1)[values.codes]


def common_levels(column: pd.Series, most: int | None = None) -> list[str]:
    """The levels that occur, commonest first; ties go by spelling, so row order is no matter."""
    values = as_levels(column)
    counts = np.bincount(values.codes[values.codes >= 0], minlength=len(values.categories))
    ranked = sorted(zip((-counts).tolist(), values.categories.tolist(), strict=True))
    return [level for rows, level in ranked[:most] if rows]


def is_measure(column: pd.Series) -> bool:
    """Whether it holds more than two different numbers, and so can have a shape."""
    if column_kind(column) != "number":
        return False
    values = known_floats(column)
    return bool(len(values) and ((values > values.min()) & (values < values.max())).any())


def with_columns(
    frame: pd.DataFrame,
    changed: Mapping[str, Any] | None = None,
    added: Mapping[str, Any] | None = None,
    removed: Collection[str] = (),
) -> pd.DataFrame:
    """A new frame that shares the untouched columns. An added name that is taken gets a number."""
    gone = set(removed)
    columns = {name: column for name, column in frame.items() if name not in gone}
    columns.update(changed or {})
    for wanted, values in (added or {}).items():
        name, copy = wanted, 1
        while name in columns:
            copy += 1
            name = f"{wanted} ({copy})"
        columns[name] = values
    return pd.DataFrame(columns, index=frame.index, copy=False)


def require_room(columns: int, rows: int, cell_bytes: int = 8) -> None:
    """Refuse, before any is made, more new columns than a step may create."""
    most = min(MAX_NEW_COLUMNS, MAX_NEW_BYTES // max(rows * cell_bytes, 1))
    if columns > most:
        raise WorkbenchError(
            f"It would create {columns:,} columns, and with {rows:,} rows a step may create "
            f"{most:,}. Name fewer columns."
        )


def sample_positions(rows: int, most: int, seed: int) -> np.ndarray:
    """At most `most` row positions, drawn at random and kept in order."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def split_labels(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Codes and the labels they point to. The last label, empty text, stands for missing."""
    values: Any = column.array
    if isinstance(values, pd.Categorical):
        codes, labels = values.codes, values.categories
    else:
        codes, labels = pd.factorize(column)
    names = [level_text(label) for label in labels.tolist()]
    return np.where(codes < 0, len(names), codes.astype(np.int64)), [*names, ""]
