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
from workbench.sources.dates import counted_date, read_clock, read_date

MISSING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N", "?")
# Among numbers and dates these also mean "no value"; among categories they may mean something.
PLACEHOLDER = re.compile(
    r"[-–—.…?_*]*|#?n[./]?a\.?|n[./]d\.?|na[nt]|<na>|\\n|null|none|nil|missing|unknown"
    r"|0000-00-00( 00:00:00)?",
    re.I,
)
TRUTH = dict.fromkeys(["true", "t", "yes", "y", "wahr", "ja", "vrai", "oui", "sí", "是"], 1)
TRUTH |= dict.fromkeys(["false", "f", "no", "n", "falsch", "nein", "faux", "non", "否"], 0)

CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥￥₹₩₽₺₪฿¢元円]|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|INR|zł|kr\.?)"
AMOUNT = re.compile(
    rf"(?P<before>[-+(]?) ?{CURRENCY}? ?(?P<sign>[-+(]?)(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)"
    rf"(?P<power>[eE][-+]?\d+)? ?(?:{CURRENCY}|%)?(?P<after>[-)]?)"
)
DIGITS = {  # by decimal mark: ungrouped, in threes, or in lakhs
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d*)?"),
}
TYPOGRAPHY = str.maketrans("−–’\u00a0\u202f\u2009．，％－", "--'   .,%-")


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
    clock: bool = False  # 18:30 is 18.5
    unit: str = ""  # written after each number, as in 12 kg
    dayfirst: bool | None = None  # None: 01/02/2024 could be either

    def __post_init__(self) -> None:
        # JSON gives lists back.
        object.__setattr__(self, "missing", tuple(self.missing))
        object.__setattr__(self, "levels", tuple(self.levels))

    @property
    def holds_numbers(self) -> bool:
        return self.kind == "numeric" or self.as_number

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
    return format if only_day == only_month else day if only_day else month


def cell_text(cell: Any) -> str:
    """Any cell as it would be typed into a CSV file, without padding."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, list | tuple | dict | np.ndarray):
        nested = cell.tolist() if isinstance(cell, np.ndarray) else cell
        return json.dumps(nested, ensure_ascii=False, default=str)
    if pd.isna(cell):
        return ""
    if isinstance(cell, float | np.floating):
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


def read_number(text: str, decimal: str = ".", grouped: bool = True) -> float:
    """`-1.5`, `$1,200`, `(30)` or `12,5 %`; NaN for anything else.

    A number that makes sense only with the other decimal mark is read with that one.
    """
    found = AMOUNT.fullmatch(text if text.isascii() else text.translate(TYPOGRAPHY))
    signs = found["before"] + found["sign"] + found["after"] if found else ""
    if not found or signs not in ("", "+", "-", "()"):
        return math.nan
    digits, other = found["digits"], "," if decimal == "." else "."
    if not DIGITS[decimal].fullmatch(digits):
        if not DIGITS[other].fullmatch(digits):
            return math.nan
        decimal, other = other, decimal
    elif not grouped and other in digits and DIGITS[other].fullmatch(digits):
        return math.nan
    plain = digits.replace(other, "").replace(" ", "").replace("'", "").replace(decimal, ".")
    value = float(plain + (found["power"] or ""))
    return -value if signs in ("-", "()") else value


def _each(cells: pd.Series, read: Callable[[Any], Any]) -> tuple[np.ndarray, list[Any]]:
    """`read` of each distinct cell, and the position of each cell's result."""
    if cells.dtype == object or len(cells) < 20:  # among objects, True and 1 would count as one
        return np.arange(len(cells)), [read(cell) for cell in cells.array]
    if isinstance(cells.dtype, pd.CategoricalDtype):
        positions, distinct = cells.array.codes, cells.array.categories
    else:
        positions, distinct = cells.array.factorize()
    return positions, [*map(read, distinct.to_numpy(object)), read(None)]


def _numbers(cells: pd.Series, format: ColumnFormat) -> tuple[np.ndarray, np.ndarray]:
    def read(cell: Any) -> float:
        """NaN stands for no value, and infinity for one that cannot be used."""
        if isinstance(cell, float | np.floating | bool | np.bool_ | Decimal):
            return float(cell)
        text = cell_text(cell)
        if format.unit and text.lower().endswith(format.unit.lower()):
            text = text[: -len(format.unit)].rstrip() or text
        value = read_number(text, format.decimal, format.grouped)
        if not math.isnan(value):
            return value
        if text in format.missing or PLACEHOLDER.fullmatch(text):
            return math.nan
        if format.clock and (hours := read_clock(text)) is not None:
            return hours
        return TRUTH.get(folded(text), math.inf) if format.kind == "boolean" else math.inf

    if cells.dtype.kind in "iufb":
        values = cells.to_numpy("float64", na_value=np.nan)
    else:
        positions, results = _each(cells, read)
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
        return read_date(text, format.dayfirst) or counted_date(text)

    if cells.dtype.kind == "M":
        moments = cells.dt.tz_convert(None) if cells.dt.tz else cells
        return moments.to_numpy("datetime64[us]"), np.zeros(len(cells), bool)
    positions, texts = _each(cells, read)
    # Times with a zone become UTC; those without one stay as written.
    parsed = pd.to_datetime(np.array(texts, object), format="ISO8601", errors="coerce", utc=True)
    values = parsed.tz_convert(None).to_numpy("datetime64[us]")
    failed = np.isnat(values) & np.array([text is not None for text in texts], bool)
    return values[positions], failed[positions]


def _labels(cells: pd.Series, format: ColumnFormat) -> Any:
    def read(cell: Any) -> str | None:
        text = cell_text(cell)
        if not text or text in format.missing:
            return None
        if not format.levels or text in format.spellings:
            return text
        known = (format.spellings.get(key) for key in format.loose_spellings(text))
        return next(filter(None, known), text)

    positions, texts = _each(cells, read)
    if format.kind not in ("categorical", "boolean"):
        return pd.array(texts, dtype="str").take(positions)
    used = np.zeros(len(texts), bool)  # a Parquet column may list levels that no row has
    used[positions] = True
    levels = sorted(set(compress(texts, used)) - {None})
    code = {level: position for position, level in enumerate(levels)}
    codes = np.array([code.get(text, -1) for text in texts], "int32")
    return pd.Categorical.from_codes(codes[positions], pd.Index(levels, dtype="str"))
