"""Working out each column's kind and format from its cells."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.base.errors import WorkbenchError
from workbench.base.read_options import Kind
from workbench.sources import conventions
from workbench.sources.conventions import FEWEST_ID_ROWS, READABLE
from workbench.sources.dates import COUNTED_DATES, DIGIT_DATES, NUMBERED, date_fields, numbered_date
from workbench.sources.formats import (
    SHEET_ERRORS,
    TRUTH,
    ColumnFormat,
    are_whole,
    cell_text,
    folded,
    level_key,
    parse_column,
)
from workbench.sources.numbers import EXACT, loses_digits
from workbench.sources.type_sniffing import (
    FEW_LEVELS,
    INFINITY,
    SAMPLE,
    Evidence,
    as_text,
    cast_floats,
    has_percentages,
    text_counts,
    written,
)

BITS = {"0": 0, "1": 1, "0.0": 0, "1.0": 1}
FEWEST_DAYS = 3
NEARLY_ALL = 0.9  # of a column of days; the rest may have been stamped with an hour
SHORT_COLUMN = 50_000  # cells; in fewer, a call for each chunk costs more than joining them
ADDRESS = re.compile(r"[^@\s]+@[^@\s.]+\.[^@\s]+")
ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key)$|^id[\W_]|^(user|customer|row|order|record)id$)"
    r"|[a-z](Id|ID)$|编号$"
)
COUNTER_NAME = re.compile(
    r"(^|[\W_])(index|idx|row|no|nr|num|number|order|instant|serial|record)\W*$"
    r"|id$|^(#|column_1|unnamed: 0|rownames|rownumber|序号)$",
    re.I,
)
DATE_NAME = re.compile(r"date|day|datum|fecha|日期|(^|_)dt$", re.I)
MOMENT_NAME = re.compile(
    r"(?i:(?<![a-z])(?<!to[ _-])(date|datetime|datum|fecha|(time)?stamp)(?![a-z])|_at$|^day$|日期)"
    r"|(?<=[a-z])(?<!To)(Date|At)$"
)
CLOCK_NAME = re.compile(r"(?i)hour|time|stamp")


def plain_numbers(cells: pd.Series, format: ColumnFormat) -> pd.Series:
    """Text as floats if every cell is a bare number, which Arrow reads fastest; else `cells`."""
    if cells.dtype != "str":
        return cells
    text = pa.chunked_array(pa.array(cells))
    if format.decimal == ",":
        if pc.any(pc.match_substring(text, ".")).as_py():
            return cells
        text = pc.replace_substring(text, ",", ".")
    spellings = pa.array(["", *format.missing], text.type)
    # In Arrow's memory, where the text of the columns before this one has just been freed.
    values = np.frombuffer(pa.allocate_buffer(8 * len(text)), "float64")
    done, tidy = 0, False
    for chunk in text.chunks if len(text) > SHORT_COLUMN else [text.combine_chunks()]:
        numbers = None if tidy else cast_floats(chunk)
        if numbers is None:
            tidy, chunk = True, pc.utf8_trim_whitespace(chunk)
            numbers = cast_floats(pc.if_else(pc.is_in(chunk, spellings), None, chunk))
        if numbers is None:
            return cells
        values[done : done + len(chunk)] = numbers.to_numpy(zero_copy_only=False)
        done += len(chunk)
    return pd.Series(values, index=cells.index, copy=False)


def plain_dates(cells: pd.Series, format: ColumnFormat) -> pd.Series:
    """Text as dates if every cell is ISO 8601, all with an offset or none; else `cells`."""
    if cells.dtype != "str":
        return cells
    text = pa.array(cells.mask(cells.isin(["", *format.missing])))
    for zone in (None, "UTC") if format.zone else (None,):
        with suppress(pa.ArrowInvalid):
            text.slice(0, 50).cast(pa.timestamp("us", zone))  # a cast that fails is slow
            return pd.Series(text.cast(pa.timestamp("us", zone)).to_pandas().array, cells.index)
    return cells


def infer_column(
    name: str, cells: pd.Series, evidence: Evidence, base: ColumnFormat, kind: Kind | None
) -> tuple[ColumnFormat, pd.Series, pd.Series]:
    """A column's format, values and failed cells. `base` has the file's conventions."""
    attempt = None
    may_be_numbers = kind in (None, "id", "boolean") and evidence.shape == "number"
    if kind in (None, "datetime") and evidence.shape == "date":
        attempt = _as_dates(name, cells, evidence, base)
    elif may_be_numbers or kind == "numeric" or (kind is None and evidence.shape == "clock"):
        attempt = _as_numbers(name, cells, evidence, base, kind)
    if attempt and kind and attempt[2].any() and attempt[1].isna().all():
        what = "date" if kind == "datetime" else "number"
        example = cell_text(cells[attempt[2]].iloc[0])
        raise WorkbenchError(
            f"`{name}` cannot be {kind}: no cell is a {what}, such as `{example}`."
        )
    if attempt and (kind or _fits(cells, *attempt[1:])):
        return attempt
    kind = "categorical" if evidence.shape == "choices" else kind
    format = _label_format(name, cells, base.missing, kind)
    if format.kind in ("text", "id", "empty") and cells.dtype == "str":
        text = cells.str.strip()
        blank = text.isin(["", *base.missing, *SHEET_ERRORS])
        return format, text.mask(blank), pd.Series(False, cells.index)
    return format, *parse_column(cells, format)


def _fits(cells: pd.Series, values: pd.Series, failed: pd.Series) -> bool:
    """Whether the cells that failed are accidents, and not signs of another kind."""
    bad, good = int(failed.sum()), int(values.count())
    if not bad or not good or cells.dtype.kind == "f":
        return bool(good)
    spellings = as_text(cells[failed]).unique()
    if all(INFINITY.fullmatch(text) or text in SHEET_ERRORS for text in spellings):
        return True
    if _sides([*spellings, *BITS]) and set(values.dropna().unique()) <= {0, 1}:
        return False
    share, words, distinct = bad / (bad + good), len(spellings), values.nunique()
    if distinct <= FEW_LEVELS and good >= 3 * distinct and bad > 1:
        return share <= 0.02  # "1", "2", "3+" are levels
    if words <= 3:
        return share <= 0.3 or distinct > FEW_LEVELS
    return share <= (1 - READABLE if words <= 20 or values.dtype.kind == "M" else 0.1)


def _as_dates(
    name: str, cells: pd.Series, evidence: Evidence, base: ColumnFormat
) -> tuple[ColumnFormat, pd.Series, pd.Series]:
    order = base.dayfirst if evidence.dayfirst is None else evidence.dayfirst
    last = conventions.last_year(name, conventions.short_years(evidence.sample))
    order = order if evidence.needs_order else None
    format = ColumnFormat("datetime", base.missing, dayfirst=order, last_year=last, zone=base.zone)
    if as_text(cells.dropna().head(SAMPLE)).str.fullmatch(r"\d*").all():
        format = replace(format, spelling=_numbered(name, cells[~cells.isin(base.missing)]))
    values, failed = parse_column(plain_dates(cells, format), format)
    format = replace(format, last_year=conventions.widened_last_year(name, last, values))
    return _with_grain(format, values, evidence.sample), values, failed


def _with_grain(format: ColumnFormat, values: pd.Series, sample: Iterable[str]) -> ColumnFormat:
    """With the period that a cell names: a day, unless cells have hours or leave the day out."""
    known = values.dropna()
    if known.empty or (known == known.dt.normalize()).mean() < NEARLY_ALL:
        return format
    if format.spelling:
        grains = {"%Y%q": "quarter", "%Y%m": "month", "%G%V": "week"}
        return replace(format, grain=grains.get(format.spelling, "day"))
    texts = list(islice(sample, 100))
    fields = [{key for key, text in date_fields(each).items() if text} for each in texts]
    for grain in ("week", "month", "quarter"):
        if fields and all(each == {"year", grain} for each in fields):
            week = re.sub(r"\d\d?(?!\d)", "%V", re.sub(r"\d{4}", "%G", texts[0]))
            return replace(format, grain=grain, spelling=week if grain == "week" else "")
    return replace(format, grain="day")


def _numbered(name: str, cells: pd.Series) -> str:
    """The spelling of periods such as 202401 that every cell fits, if there is one."""
    texts = [text for text in as_text(cells.drop_duplicates()).dropna() if text]
    spellings = ["%G%V", *NUMBERED] if re.search(r"(?i)week|wk|ww", name) else list(NUMBERED)
    for spelling in spellings:
        if texts and all(numbered_date(text, spelling) for text in texts):
            format = ColumnFormat("datetime", spelling=spelling)
            if not parse_column(pd.Series(texts), format)[1].any():
                return spelling
    return ""


def numbered_periods(numbers: pd.Series, base: ColumnFormat) -> ColumnFormat | None:
    """For numbers that are known to be times: as periods such as 202401, serial days or Unix time.

    None for years, and for a count of periods.
    """
    format = replace(base, spelling=_numbered(str(numbers.name), numbers))
    low, high = numbers.min(), numbers.max()
    if format.spelling or any(a <= low and high <= b for a, b in (*COUNTED_DATES, DIGIT_DATES)):
        values, failed = parse_column(numbers, format)
        return None if failed.any() else _with_grain(format, values, ())
    return None


def _as_numbers(
    name: str, cells: pd.Series, evidence: Evidence, base: ColumnFormat, kind: Kind | None
) -> tuple[ColumnFormat, pd.Series, pd.Series] | None:
    decimal = evidence.decimal or base.decimal
    format = ColumnFormat("numeric", base.missing, decimal=decimal, whole=True, **evidence.settings)
    numbers = plain_numbers(cells, format)
    if numbers is cells and cells.dtype.kind not in "iufm":
        text = written(cells)
        signed = text.str.contains("%", regex=False).any() or has_percentages(cells)
        format = replace(
            format,
            grouped=bool(text.str.contains("," if decimal == "." else ".", regex=False).any()),
            percent=True if signed else None,
            dash=conventions.has_dash_for_zero(text),
        )
    values, failed = parse_column(numbers, format)
    known = (values.dropna() if values.hasnans else values).to_numpy()
    whole = values.dtype.kind == "i" or are_whole(known)
    # In a column of whole numbers, 1,200 can only be twelve hundred.
    format = replace(format, whole=whole, grouped=format.grouped or whole)
    if not len(known) or format.clock:
        return format, values, failed
    low, high = known.min(), known.max()
    if format.percent is None:  # for a new file's 30%: are these points, or fractions?
        sizes = np.abs(known[:SAMPLE])
        format = replace(format, percent=bool(2 * (sizes > 1).sum() > (sizes > 0).sum()))
    if kind == "numeric":
        return format, values, failed
    if whole and max(-low, high) >= EXACT and _are_long_ids(cells, values):
        return None
    is_clock = whole and low > 1e9 and (CLOCK_NAME.search(name) or MOMENT_NAME.search(name))
    spelling = _numbered(name, values) if kind is None and is_clock else ""
    if kind is None and (spelling or _are_dates(name, low, high) or _are_days(name, known)):
        dates = ColumnFormat("datetime", base.missing, zone=base.zone, spelling=spelling)
        moments, wrong = parse_column(cells, dates)
        if wrong.sum() <= failed.sum():
            return _with_grain(dates, moments, ()), moments, wrong
    if not whole:
        return None if kind else (format, values, failed)
    if _has_leading_zeros(cells, low) or (kind and failed.any()):
        return None
    if kind == "boolean" and not (low >= 0 and high <= 1):
        return None
    if kind is None and (low, high) == (0, 1):
        kind = "boolean"
    elif kind is None and _is_identifier(name, known, len(values)):
        kind = "id"
    return (replace(format, kind=kind, as_number=True) if kind else format), values, failed


def _are_dates(name: str, low: float, high: float) -> bool:
    spans = [*COUNTED_DATES] if MOMENT_NAME.search(name) else []
    spans += [DIGIT_DATES] if DATE_NAME.search(name) else []
    return any(first <= low and high <= last for first, last in spans)


def _are_days(name: str, known: np.ndarray) -> bool:
    """Whatever the column's name: other numbers would hardly all be days such as 20240131."""
    if ID_NAME.search(name) or not DIGIT_DATES[0] <= known.min() <= known.max() <= DIGIT_DATES[1]:
        return False
    if not are_whole(known):
        return False
    distinct = np.unique(known).astype("int64").astype(str)
    days = pd.to_datetime(distinct, format="%Y%m%d", errors="coerce")
    return len(distinct) >= FEWEST_DAYS and bool(days.notna().all())


def _are_long_ids(cells: pd.Series, values: pd.Series) -> bool:
    """Whether a float would lose digits of some cell, or all are too long to be amounts."""
    if cells.dtype.kind == "f":
        return False
    long = as_text(cells[values.abs() >= EXACT])
    if values.min() > 1e14 and long.str.fullmatch(r"\d{1,40}").mean() > READABLE:
        return True
    return any(map(loses_digits, long))


def _has_leading_zeros(cells: pd.Series, low: float) -> bool:
    if cells.dtype.kind in "iuf" or low < 0:
        return False
    text = pa.array(cells if cells.dtype == "str" else written(cells))
    suspects = text.filter(pc.less(text, "1"))  # they start with a zero or with padding
    return any(re.fullmatch(r"\s*0\d+\s*", each) for each in suspects.unique().to_pylist())


def _is_identifier(name: str, known: np.ndarray, rows: int) -> bool:
    named, counter = ID_NAME.search(name), COUNTER_NAME.search(name)
    if len(known) < max(2, 0.99 * rows) or not (named or rows >= FEWEST_ID_ROWS):
        return False
    if named or counter:
        dense = np.ptp(known) < 2 * rows
        return bool(named or dense) and len(pd.unique(known)) >= 0.98 * len(known)
    # Under any other name, only a long count of the rows themselves; x = 1…30 is a measure.
    counts_rows = known[0] in (0, 1) and bool((np.diff(known) == 1).all())
    return counts_rows and rows > 1000


def _label_format(
    name: str, cells: pd.Series, missing: tuple[str, ...], kind: Kind | None
) -> ColumnFormat:
    if kind in ("text", "id", "empty"):
        return ColumnFormat(kind, missing)
    counts = text_counts(cells).drop(["", *missing, *SHEET_ERRORS], errors="ignore")
    filled = int(counts.sum())
    if kind is None:
        if not filled:
            return ColumnFormat("empty", missing)
        some = counts.index[:: len(counts) // SAMPLE + 1]
        words = np.mean([len(text.split()) for text in some])
        # Chinese and Japanese prose has no spaces to count.
        length = np.mean([len(text.encode()) for text in some])
        prose = words >= 3 or (length >= 30 and not all(map(str.isascii, some)))
        named = bool(ID_NAME.search(name))
        unique = len(counts) >= 0.98 * filled and filled >= 0.9 * len(cells)
        like_codes = filled >= FEWEST_ID_ROWS and words < 1.2 and not prose
        if unique and (filled > 1 if named else like_codes):
            return ColumnFormat("id", missing)
        if len(counts) > FEW_LEVELS and are_addresses(some):
            return ColumnFormat("id", missing)
        varied = len(counts) > max(0.5 * filled, FEW_LEVELS)
        are_sentences = words >= 8 and len(counts) > FEW_LEVELS
        if are_sentences or (varied and (prose or (unique and words > 1))):
            return ColumnFormat("text", missing)
    tally = dict(zip(counts.index.tolist(), counts.tolist(), strict=True))
    commonest = sorted(tally, key=lambda text: (-tally[text], text))
    if kind != "categorical" and (sides := _sides(commonest[:50])):
        return ColumnFormat("boolean", missing, levels=sides)
    levels = _merged(commonest)
    if kind == "boolean" and len(levels) > 2:
        raise WorkbenchError(f"`{name}` cannot be boolean: it has {len(levels):,} distinct values.")
    return ColumnFormat(kind or "categorical", missing, levels=tuple(sorted(levels)))


def are_addresses(texts: Iterable[str]) -> bool:
    """E-mail addresses name people however often they repeat, so no model is to keep them."""
    return bool(np.mean([bool(ADDRESS.fullmatch(text)) for text in texts]) > 0.5)


def _sides(commonest: list[str]) -> tuple[str, str] | None:
    """The commonest word for no and for yes, if every text is one. Beside such words, so are 0
    and 1; but beside `N` alone they are not, since that may be "not applicable".
    """
    words = [text for text in commonest if text not in BITS]
    sides = {TRUTH.get(folded(text)): text for text in reversed(words)}
    if words and all(folded(text) in ("true", "false") for text in words):
        sides = {BITS[text]: text for text in commonest if text in BITS} | sides
    return (sides[0], sides[1]) if set(sides) == {0, 1} else None


def _merged(commonest: list[str]) -> list[str]:
    """The levels, each in its commonest spelling, unless letter case tells codes apart."""
    groups = defaultdict(list)
    for text in commonest:
        groups[re.sub(r"^(\d+)\.0$", r"\1", level_key(text))].append(text)
    codes = {
        key
        for key, spellings in groups.items()
        if len(spellings) > 1 and (len(key) <= 2 or (" " not in key and re.search(r"\d", key)))
    }
    odd = {
        key: [t for t in spellings if t not in (t.lower(), t.upper(), t.title(), t.capitalize())]
        for key, spellings in groups.items()
        if len(spellings) > 1 and " " not in key
    }
    # A few clashes among short codes are slips (m, M); many are an alphabet of their own. So it is
    # when most levels have a twin with a capital inside it (hid, hId; had, hAd).
    twins = sum(map(bool, odd.values())) > max(2, len(groups) / 2)
    levels = []
    for key, spellings in groups.items():
        unusual = len(odd.get(key, ()))
        distinct = key in codes and (len(codes) > 4 or unusual)
        levels += spellings if distinct or unusual > 1 or (twins and unusual) else spellings[:1]
    return levels
