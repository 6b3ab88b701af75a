"""How a column's cells become values. Nothing here guesses, and in parsing no cell affects another.

The exported training script carries these definitions, so they use only numpy and pandas.
"""

import datetime as dt
import json
import math
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.read_options import Kind
from workbench.sources.dates import (
    LAST_SHORT_YEAR,
    NUMBERED,
    counted_date,
    numbered_date,
    read_date,
)
from workbench.sources.durations import read_duration, unit_seconds
from workbench.sources.numbers import CREDIT_OR_DEBIT, FLAG, Percentage, read_number

MISSING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N", "?")
# Among numbers and dates these also mean "no value"; among categories they may mean something.
PLACEHOLDER = re.compile(
    r"[-–—.…?_*]*|#?n[./]?a\.?|n[./]d\.?|na[nt]|<na>|\\n|null|none|nil|missing|unknown"
    r"|0000-00-00( 00:00:00)?|:( ?@?[a-z]{1,3})?",  # the last is Eurostat's, with its flags
    re.I,
)
SHEET_ERRORS = ("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NULL!", "#NAME?", "#SPILL!", "#CALC!")
TRUTH = dict.fromkeys(["true", "t", "yes", "y", "wahr", "ja", "vrai", "oui", "sí", "是"], 1)
TRUTH |= dict.fromkeys(["false", "f", "no", "n", "falsch", "nein", "faux", "non", "否"], 0)


@dataclass(frozen=True)
class ColumnFormat:
    """Everything that was decided about how one column is written."""

    kind: Kind
    missing: tuple[str, ...] = MISSING
    levels: tuple[str, ...] = ()  # the categories, as spelt in the training file
    as_number: bool = False  # an id or a boolean that is written as a number
    whole: bool = False
    decimal: str = "."
    grouped: bool = False  # 1,234 is a thousand and more; otherwise it could be either
    clock: bool = False  # times of day or durations, in `unit` or else hours: 18:30 is 18.5
    unit: str = ""  # written after each number, as in 12 kg
    dayfirst: bool | None = None  # None: 01/02/2024 could be either
    last_year: int = LAST_SHORT_YEAR  # the latest that a year of two digits can be
    minutes_first: bool = False  # 18:30 is minutes and seconds
    percent: bool | None = None  # 30% is 30, or if False 0.3. None: 0.3 only in a sheet.
    minus: str = ""  # DR or CR, whichever marks an amount as negative
    dash: bool = False  # a lone dash is zero
    flagged: bool = False  # letters after a number remark on it: 12 p is 12, provisionally
    zone: str = ""  # whose clock the times are on. Without one, an offset is passed over.
    grain: str = ""  # the day, week, month or quarter that a cell names; "" for a moment
    spelling: str = ""  # of a period that is no plain date, as for `strftime`: %G-W%V
    parts: tuple[str, ...] = ()  # the columns that a time is joined from, each with its spelling

    def __post_init__(self) -> None:
        # JSON gives lists back.
        object.__setattr__(self, "missing", tuple(self.missing))
        object.__setattr__(self, "levels", tuple(self.levels))
        object.__setattr__(self, "parts", tuple(self.parts))

    @property
    def holds_numbers(self) -> bool:
        return self.kind == "numeric" or self.as_number

    @cached_property
    def seconds(self) -> float | None:
        """The length of the column's unit, if that is a unit of time."""
        return unit_seconds(self.unit or "hours" if self.clock else self.unit)

    @cached_property
    def missing_numbers(self) -> list[float]:
        """Codes such as -200, which mean "no value" however they are spelt."""
        values = (read_number(text, self.decimal) for text in self.missing)
        return [value for value in values if math.isfinite(value)]

    @cached_property
    def spellings(self) -> dict[object, str | None]:
        """Each level under its own spelling and its looser ones; None where two levels clash."""
        found: dict[object, str | None] = {}
        for level in self.levels:
            for key in self.loose_spellings(level):
                found[key] = level if found.get(key, level) == level else None
        return found | {level: level for level in self.levels}

    def loose_spellings(self, text: str) -> list[object]:
        """Keys for another letter case, the same number, or another word for yes or no."""
        keys: list[object] = [(level_key(text),)]
        if re.fullmatch(r"-?\d{1,15}(?:[.,]\d+)?", text):
            keys.append(float(text.replace(",", ".")))
        elif self.kind == "boolean" and folded(text) in TRUTH:
            keys.append(TRUTH[folded(text)])
        return keys


def parse_column(cells: pd.Series, format: ColumnFormat) -> tuple[pd.Series, pd.Series]:
    """The typed values, and a mask of the cells that hold something unreadable."""
    values: Any
    if format.holds_numbers:
        values, failed = _numbers(cells, format)
    elif format.kind == "datetime":
        values, failed = _dates(cells, format)
    else:
        values, failed = _labels(cells, format), np.zeros(len(cells), bool)
    return (
        pd.Series(values, index=cells.index, name=cells.name, copy=False),
        pd.Series(failed, index=cells.index, name=cells.name, copy=False),
    )


def with_date_order(cells: pd.Series, format: ColumnFormat) -> ColumnFormat:
    """A format that has no date order, given the one that new cells such as 31/01/2024 prove."""
    if format.kind != "datetime" or format.dayfirst is not None:
        return format
    day, month = (replace(format, dayfirst=order) for order in (True, False))
    by_day, by_month = (parse_column(cells, each)[1] for each in (day, month))
    only_day, only_month = (by_month & ~by_day).any(), (by_day & ~by_month).any()
    if only_day == only_month:
        return format
    return day if only_day else month


def cell_text(cell: Any) -> str:
    """Any cell as it would be typed into a CSV file, without padding."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, list | tuple | dict | np.ndarray):
        nested = cell.tolist() if isinstance(cell, np.ndarray) else cell
        return json.dumps(nested, ensure_ascii=False, default=str)
    if pd.isna(cell):
        return ""
    if type(cell) is float or isinstance(cell, np.floating):  # a subclass spells itself
        return str(int(cell)) if abs(float(cell)) < 1e18 and cell % 1 == 0 else str(cell)
    if isinstance(cell, dt.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return cell.hex() if isinstance(cell, bytes) else str(cell)


def folded(text: str) -> str:
    """What is left of a spelling without its letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def level_key(text: str) -> str:
    """The same, and without a full stop after a word."""
    return re.sub(r"(?<=[^\W\d]{2})\.$", "", folded(text))


def _each(cells: pd.Series, read: Callable[[Any], Any]) -> tuple[np.ndarray, list[Any]]:
    """`read` of each distinct cell, and the position of each cell's result."""
    if cells.dtype == object or len(cells) < 20:  # among objects, True and 1 would count as one
        return np.arange(len(cells)), [read(cell) for cell in cells.array]
    if isinstance(cells.dtype, pd.CategoricalDtype):
        positions, distinct = cells.array.codes, cells.array.categories
    else:
        positions, distinct = cells.array.factorize()
    return positions, [*map(read, distinct.to_numpy(object)), read(None)]


def cell_texts(cells: pd.Series) -> pd.Series:
    """`cell_text` of a whole column, with NaN for an empty cell."""
    positions, texts = _each(cells, lambda cell: cell_text(cell) or None)
    return pd.Series(pd.array(texts, dtype="str").take(positions), cells.index, name=cells.name)


def _number(cell: Any, format: ColumnFormat) -> float:
    """NaN stands for no value, and infinity for one that cannot be used."""
    if isinstance(cell, Percentage):
        return float(str(cell)[:-1]) if format.percent else float(cell)
    if isinstance(cell, float | np.floating | bool | np.bool_ | Decimal):
        return float(cell)
    text = digits = cell_text(cell)
    side = CREDIT_OR_DEBIT.search(text) if format.minus else None
    if side:
        digits = text[: side.start()]
    elif format.flagged:
        digits = FLAG.sub("", text)
    elif format.unit and text.lower().endswith(format.unit.lower()):
        digits = text[: -len(format.unit)].rstrip() or text
    value = read_number(digits, format.decimal, format.grouped)
    if not math.isnan(value):
        if side and side[1].upper() == format.minus:
            return 0 - abs(value)
        return value / 100 if format.percent is False and "%" in text else value
    if format.dash and text in ("-", "–", "—") and text not in format.missing:
        return 0
    if digits in format.missing or PLACEHOLDER.fullmatch(digits):
        return math.nan
    if format.seconds and not math.isnan(value := read_duration(text, format.minutes_first)):
        return value / format.seconds
    return TRUTH.get(folded(text), math.inf) if format.kind == "boolean" else math.inf


def _numbers(cells: pd.Series, format: ColumnFormat) -> tuple[np.ndarray, np.ndarray]:
    if cells.dtype.kind in "iufb":
        values = cells.to_numpy("float64", na_value=np.nan)
    elif cells.dtype.kind == "m":
        values = (cells / np.timedelta64(1, "s")).to_numpy() / (format.seconds or 1)
    else:
        positions, results = _each(cells, lambda cell: _number(cell, format))
        values = np.array(results, "float64")[positions]
    if format.missing_numbers:
        values = np.where(np.isin(values, format.missing_numbers), np.nan, values)
    failed = np.isinf(values)
    if failed.any():
        values = np.where(failed, np.nan, values)
    if format.whole and are_whole(values) and np.abs(values).max(initial=0) <= 2**53:
        return values.astype("int64"), failed
    return values, failed


def are_whole(values: np.ndarray) -> bool:
    """The first few usually settle it."""
    return all((part == np.rint(part)).all() for part in (values[:100], values))


def _dates(cells: pd.Series, format: ColumnFormat) -> tuple[np.ndarray, np.ndarray]:
    def read(cell: Any) -> str | None:
        text = cell_text(cell)
        if text in format.missing or PLACEHOLDER.fullmatch(text):
            return None
        if format.spelling in NUMBERED and text.isdecimal():
            return numbered_date(text, format.spelling)
        return read_date(text, format.dayfirst, format.last_year) or counted_date(text)

    if cells.dtype.kind == "M":
        times = pd.DatetimeIndex(cells)
        values = _on_the_clock(times.tz_localize(None), times if times.tz else None, format)
        return values, np.zeros(len(cells), bool)
    positions, texts = _each(cells, read)
    iso = pd.Series(texts, dtype="str")
    bare = iso.str.replace(r"^(.{16}[\d:.]*)[-+Z].*", r"\1", regex=True)
    shown, instants = pd.to_datetime(bare.array, format="ISO8601", errors="coerce"), None
    if (zoned := iso.where(iso != bare)).notna().any():
        instants = pd.to_datetime(zoned.array, format="ISO8601", errors="coerce", utc=True)
    values = _on_the_clock(shown, instants, format)
    failed = np.isnat(values) & iso.notna().to_numpy()
    return values[positions], failed[positions]


def _on_the_clock(shown: Any, instants: Any, format: ColumnFormat) -> np.ndarray:
    """Times with an offset move to the column's zone. In a column of days, a day stays itself."""
    if instants is not None and format.zone:
        stays = instants.isna() | ((shown == shown.normalize()) & bool(format.grain))
        local = instants.tz_convert(format.zone).tz_localize(None)
        return np.where(stays, shown.to_numpy("datetime64[us]"), local.to_numpy("datetime64[us]"))
    return np.asarray(shown.to_numpy("datetime64[us]"))


def _labels(cells: pd.Series, format: ColumnFormat) -> Any:
    def read(cell: Any) -> str | None:
        text = cell_text(cell)
        if not text or text in format.missing:
            return None
        if text in format.spellings:
            return text
        if text in SHEET_ERRORS:
            return None
        keys = format.loose_spellings(text) if format.levels else []
        keys += [float(cell)] if isinstance(cell, float) else []
        return next(filter(None, map(format.spellings.get, keys)), text)

    positions, texts = _each(cells, read)
    if format.kind not in ("categorical", "boolean"):
        return pd.array(texts, dtype="str").take(positions)
    used = np.zeros(len(texts), bool)  # a Parquet column may list levels that no row has
    used[positions] = True
    levels = sorted(set(compress(texts, used)) - {None})
    code = {level: position for position, level in enumerate(levels)}
    codes = np.array([code.get(text, -1) for text in texts], "int32")
    return pd.Categorical.from_codes(codes[positions], pd.Index(levels, dtype="str"))
