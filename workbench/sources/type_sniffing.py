"""What a sample of a column's cells shows: numbers, dates or labels, and how they are written."""

import datetime as dt
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.base.read_options import Kind
from workbench.sources import conventions
from workbench.sources.conventions import READABLE
from workbench.sources.dates import COUNTED_DATES, read_date
from workbench.sources.durations import unit_seconds
from workbench.sources.formats import PLACEHOLDER, SHEET_ERRORS, cell_texts
from workbench.sources.numbers import FLAG, Percentage, read_number

SAMPLE = 2000  # cells, spread over the column, that suggest what it holds
FEW_LEVELS = 12
FEWEST_WRITTEN_DATES = 0.02  # the share of a column that shows its numbers to be dates as well
DAY_AND_MONTH = re.compile(r"(?:[a-z]+\.?,? )?(\d\d?)([-/.]) ?(\d\d?)[-/.] ?\d\d", re.I)
# What only a decimal point can explain; with the marks swapped, a decimal comma.
POINT_PROOF = r"^[^.]*\.(?:\d\d?|\d{4,})(?:\D*$|[eE])|(?:^|[^\d.,])(?:0|\d{4,})?\.\d|,\d{3}[.,]\d"
COMMA_PROOF = r"^[^,]*,(?:\d\d?|\d{4,})(?:\D*$|[eE])|(?:^|[^\d.,])(?:0|\d{4,})?,\d|\.\d{3}[.,]\d"

_PROVES_POINT = re.compile(POINT_PROOF).search
INFINITY = re.compile(r"[-+]?(inf|infinity|∞)", re.I)
WITH_UNIT = re.compile(r"([-+]?\d[\d.,]*) ?((?:[^\W\d]|[°℃℉㎡])[^\s\d]{0,7}[23]?)")
NOT_UNITS = ("k", "b", "bn", "am", "pm", "st", "nd", "rd", "th")

Shape = Literal["number", "date", "clock", "choices", "label"]


@dataclass(frozen=True)
class Evidence:
    """What a sample of one column shows, before the rest of the file has its say."""

    shape: Shape
    sample: pd.Series  # text, with no empty cells
    decimal: str | None = None
    dayfirst: bool | None = None
    needs_order: bool = False  # it has dates that start with a day or a month in digits
    likely_dayfirst: bool | None = None  # in this order they are one day of each month
    dotted: bool = False
    only_digits: bool = False
    settings: dict[str, Any] = field(default_factory=dict)  # of a format for numbers


def examine(cells: pd.Series, missing: tuple[str, ...], kind: Kind | None) -> Evidence:
    if cells.dtype.kind in "iufM":
        shape: Shape = "date" if cells.dtype.kind == "M" or kind == "datetime" else "number"
        return Evidence(shape, pd.Series([], dtype="str"))
    if cells.dtype.kind == "m":
        return Evidence("clock", pd.Series([], dtype="str"), settings={"clock": True})
    sample = _sample(cells, missing)
    plain = kind != "datetime" and len(sample) > 0 and cast_floats(pa.array(sample)) is not None
    if plain and cells.dtype == "str" and pc.all(pc.ascii_is_decimal(pa.array(sample))).as_py():
        return Evidence("number", sample, only_digits=True)  # which spares a wide table the rest
    shape, settings = ("number", {}) if plain else _shape(sample, kind)
    if isinstance(cells.dtype, pd.CategoricalDtype) and kind is None:
        shape = "label"
    if shape == "clock" and kind is None and conventions.are_time_slots(sample):
        typed = cells.dtype == object and any(isinstance(cell, dt.timedelta) for cell in cells)
        shape = "clock" if typed else "label"
    if not plain and shape in ("number", "label") and (unit := _unit(sample, kind)):
        shape, settings = "number", {"unit": unit}
    if shape == "number":
        text = _sample(written(cells), missing) if cells.dtype == object else sample
        if "unit" in settings:
            text = text.str.removesuffix(settings["unit"]).str.rstrip()
        if plain and any(map(_PROVES_POINT, text.array[:20])):
            return Evidence("number", text, ".")
        points = text.str.contains(POINT_PROOF).sum()
        commas = 0 if plain else text.str.contains(COMMA_PROOF).sum()
        decimal = None if points == commas == 0 else "." if points >= commas else ","
        return Evidence("number", text, decimal, settings=settings)
    if shape == "date":
        # Only a day past the 12th shows the order, so every date is asked and not a sample.
        starts = as_text(cells).str.slice(0, 24).str.replace(r" \d+:.*", "", regex=True).unique()
        found = [match for text in starts if (match := DAY_AND_MONTH.match(str(text)))]
        days = sum(int(match[1]) > 12 >= int(match[3]) for match in found)
        months = sum(int(match[3]) > 12 >= int(match[1]) for match in found)
        order = None if days == months == 0 else days >= months
        dotted = any(match[2] == "." for match in found)
        likely = _monthly_order(str(cells.name), found)
        return Evidence(shape, sample, None, order, bool(found), likely, dotted)
    return Evidence(shape, sample, settings=settings)


def _monthly_order(name: str, dates: list[re.Match[str]]) -> bool | None:
    """01/02, 01/03 and 01/04 are months, if they recur in another year or the name says so."""
    firsts, seconds = ({int(each[at]) for each in dates} for at in (1, 3))
    years = {each.string[each.end() - 2 : each.end() + 2] for each in dates}
    is_monthly = len(years) > 1 or re.search(r"(?i)month|quarter|monat|mois|\bmes\b", name)
    if not is_monthly or (len(firsts) == 1) == (len(seconds) == 1):
        return None
    return len(firsts) == 1


def with_choices(
    evidence: dict[str, Evidence], columns: Mapping[str, pd.Series], kinds: Collection[str]
) -> dict[str, Evidence]:
    """The evidence, with the columns that list a survey's ticked answers marked as such."""
    numbers = {name: each for name, each in evidence.items() if each.shape == "number"}
    suspects = {
        name: each.sample.unique()
        for name, each in numbers.items()
        if not (name in kinds or each.decimal == "." or each.only_digits)
        and each.sample.str.contains("[,;|]").any()
    }
    if not suspects:
        return evidence
    others = [name for name in suspects if not conventions.are_choices(suspects[name], True)]
    points = not any(numbers[name].decimal == "," for name in others) and any(
        each.decimal == "." or _has_fractions(columns[name]) for name, each in numbers.items()
    )
    return evidence | {
        name: Evidence("choices", evidence[name].sample)
        for name, texts in suspects.items()
        if conventions.are_choices(texts, points)
    }


def _has_fractions(cells: pd.Series) -> bool:
    return cells.dtype.kind == "f" and bool((cells.iloc[:SAMPLE] % 1 > 0).any())


def as_text(cells: pd.Series) -> pd.Series:
    """Cells as unpadded text; empty ones are "" or NaN."""
    return cells.str.strip() if cells.dtype == "str" else cell_texts(cells)


def written(cells: pd.Series) -> pd.Series:
    """The cells that came as text: numbers that came typed say nothing of its conventions."""
    if cells.dtype == object:
        cells = cells[[isinstance(cell, str) for cell in cells]]
    return cells.astype("str")


def has_percentages(cells: pd.Series) -> bool:
    return cells.dtype == object and Percentage in set(map(type, cells))


def text_counts(cells: pd.Series) -> pd.Series:
    """How many cells hold each unpadded text."""
    if cells.dtype == object:
        return as_text(cells).value_counts(sort=False)
    counts = cells.value_counts(sort=False)
    counts = counts[counts > 0]
    texts = pd.Index(as_text(counts.index.to_series()).fillna(""))
    return counts.set_axis(texts) if texts.is_unique else counts.groupby(texts, sort=False).sum()


def compacted(cells: pd.Series, evidence: Evidence) -> pd.Series:
    """Labels that repeat, hashed once: every later pass is then over their codes."""
    repeats = evidence.shape == "label" and evidence.sample.nunique() < 0.75 * len(evidence.sample)
    return cells.astype("category") if repeats and cells.dtype == "str" else cells


def _sample(cells: pd.Series, missing: tuple[str, ...]) -> pd.Series:
    """In Arrow throughout: in a wide table, pandas' own overhead would be most of the time."""

    def filled(starts: Iterable[int], size: int) -> pa.Array:
        # Slices, because picking single rows out of Arrow's chunks would join them all first.
        if cells.dtype == "str":
            whole = pa.chunked_array(pa.array(cells.array))
            parts = [whole.slice(start, size).combine_chunks() for start in starts]
        else:
            texts = (as_text(cells.iloc[start : start + size]) for start in starts)
            parts = [pa.array(text.tolist(), pa.large_string(), from_pandas=True) for text in texts]
        text = pc.utf8_trim_whitespace(pa.concat_arrays(parts))
        spellings = pa.array([None, "", *missing], text.type)
        return text.filter(pc.invert(pc.is_in(text, spellings)))

    size = SAMPLE // 10
    spread = np.linspace(0, len(cells) - size, 10).astype(int).tolist()
    sample = filled(spread, size) if len(cells) > SAMPLE else []
    if len(sample) < SAMPLE // 20:
        sample = filled([0], len(cells))
    return pd.Series(pd.array(sample[:: len(sample) // (SAMPLE + 1) + 1], dtype="str"))


def _shows_kind(text: str) -> bool:
    return not PLACEHOLDER.fullmatch(text) and text not in SHEET_ERRORS


def _shape(sample: pd.Series, kind: Kind | None) -> tuple[Shape, dict[str, Any]]:
    if kind == "datetime":
        return "date", {}
    counts = Counter(sample.iloc[:: len(sample) // 400 + 1].tolist())
    counts = Counter({text: n for text, n in counts.items() if _shows_kind(text)})
    if not counts:
        return "number" if kind == "numeric" else "label", {}
    if _are_flagged(sample):
        return "number", {"flagged": True}
    if settings := conventions.duration_format(counts):
        return "clock", settings
    if minus := conventions.minus_word(list(counts)):
        return "number", {"minus": minus}
    numbers = [
        text for text in counts if not math.isnan(read_number(text)) or INFINITY.fullmatch(text)
    ]
    if kind != "numeric" and _are_dates(counts, numbers):
        return "date", {}
    if kind == "numeric" or sum(counts[text] for text in numbers) >= 0.7 * counts.total():
        return "number", {}
    if len(numbers) > FEW_LEVELS and len(counts) - len(numbers) <= 3:
        return "number", {}  # amounts, and a word such as "pending"
    return "label", {}


def _are_flagged(sample: pd.Series) -> bool:
    """Whether these are Eurostat's numbers. A flag that could be a unit needs a `:` to prove it."""
    texts = set(sample.tolist())
    if not (flags := {found[0].strip() for found in map(FLAG.search, texts) if found}):
        return False
    numbers = [read_number(FLAG.sub("", text)) for text in texts if _shows_kind(text)]
    if any(map(math.isnan, numbers)):
        return False
    has_bare = any(not math.isnan(read_number(text)) for text in texts)
    return any(text.startswith(":") for text in texts) or (
        has_bare and flags <= {"b", "e", "p", "ep"}
    )


def _are_dates(counts: Counter[str], numbers: list[str]) -> bool:
    """Among dates, those of the `numbers` count that could be Unix times or a sheet's days."""
    finite = Counter({text: n for text, n in counts.items() if not INFINITY.fullmatch(text)})
    counted = [
        text
        for text in numbers
        if any(first <= read_number(text) <= last for first, last in COUNTED_DATES)
    ]
    dates = sum(n for text, n in finite.items() if text not in counted and _looks_like_date(text))
    readable = dates + sum(finite[text] for text in counted)
    return dates > FEWEST_WRITTEN_DATES * readable and readable >= READABLE * finite.total()


def _unit(sample: pd.Series, kind: Kind | None) -> str:
    """The one unit that follows nearly every number. A few sizes, as in `36 months`, are levels."""
    texts = [text for text in sample.iloc[:400].tolist() if _shows_kind(text)]
    found = [match for text in texts if (match := WITH_UNIT.fullmatch(text))]
    units = Counter(match[2] for match in found)
    meanings = {unit_seconds(unit) or unit for unit in units}  # 1 day, 2 days
    if len(meanings) != 1 or len(found) < 0.95 * len(texts) or kind not in (None, "numeric"):
        return ""
    unit = units.most_common(1)[0][0]
    is_code = any(re.match(r"0\d", match[1]) for match in found)
    varied = len({match[1] for match in found}) > FEW_LEVELS and not is_code
    is_new = math.isnan(read_number(f"1{unit}")) and unit.lower() not in NOT_UNITS
    return unit if is_new and (varied or kind) else ""


def _looks_like_date(text: str) -> bool:
    if (found := DAY_AND_MONTH.match(text)) and not 1 <= min(int(found[1]), int(found[3])) <= 12:
        return False  # such as the time 18.00.00
    is_version = re.fullmatch(r"(\d\.\d\d?|\d\d\.\d)\.\d\d", text)
    return not is_version and not text.isdigit() and bool(read_date(text, True))


def cast_floats(text: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray | None:
    """None unless every cell is a bare number."""
    try:
        pc.cast(text.slice(0, 50), pa.float64())  # a cast that fails is slow, so fail early
        return pc.cast(text, pa.float64())
    except pa.ArrowInvalid:
        return None
