"""Sentences on how the columns were read. Columns that were read alike share one."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from workbench.base.errors import listed
from workbench.base.text import count
from workbench.sources.conventions import TIME_OF_DAY, short_years
from workbench.sources.dates import NUMBERED, counted_date
from workbench.sources.durations import duration_parts
from workbench.sources.formats import ColumnFormat, cell_text, parse_column
from workbench.sources.layout import is_value
from workbench.sources.numbers import AMOUNT, CURRENCY, EXACT, loses_digits, read_number
from workbench.sources.type_sniffing import Evidence, as_text, has_percentages
from workbench.sources.zones import has_offsets

EXAMPLES = 3
EITHER_MARK = r"\D*[1-9]\d{0,2}[.,]\d{3}\D*"


@dataclass(frozen=True)
class ColumnNotes:
    own: list[str]
    shared: list[str]  # with {} for the names of the columns that it is true of
    missing: dict[str, int]  # cells under each spelling of missing
    unparsed: int
    first_unparsed: str
    guesses: list[str]  # those of `own` and `shared` that change what the cells mean


def column_notes(
    name: str,
    cells: pd.Series,
    evidence: Evidence,
    format: ColumnFormat,
    values: pd.Series,
    failed: pd.Series,
) -> ColumnNotes:
    own = [_failures(name, cells[failed], format)] if failed.any() else []
    guesses = list(own)
    if format.clock:
        shared = _on_durations(evidence, format)
    elif format.holds_numbers:
        guesses += (doubts := _doubts_of_numbers(evidence, format))
        shared = _on_numbers(evidence, format, doubts) + _on_amounts(
            cells, evidence, format, values
        )
    elif format.kind == "datetime":
        guesses += (shared := _on_dates(cells, evidence, format, values))
        if evidence.dayfirst is not None:
            shared = [f"Read the dates in {{}} {_order(format)}.", *shared]
    else:
        shared, own = _on_labels(cells, evidence, format), _merges(name, cells, format)
    missing: Counter[str] = Counter()
    if values.hasnans:
        blanked = cells[values.isna().to_numpy() & ~failed.to_numpy()]
        for cell, rows in blanked.value_counts().items():
            missing[cell_text(cell)] += rows
        del missing[""]
    first_unparsed = cell_text(cells[failed].iloc[0]) if failed.any() else ""
    return ColumnNotes(own, shared, +missing, int(failed.sum()), first_unparsed, guesses)


def sentences(columns: Mapping[str, ColumnNotes]) -> list[str]:
    alike = defaultdict(list)
    missing: Counter[str] = Counter()
    for name, column in columns.items():
        missing.update(column.missing)
        for sentence in column.shared:
            alike[sentence].append(name)
    notes = [sentence for column in columns.values() for sentence in column.own]
    notes += [sentence.replace("{}", listed(names), 1) for sentence, names in alike.items()]
    if missing:
        spellings = listed(text for text, _ in missing.most_common())
        where = listed(name for name, column in columns.items() if column.missing)
        notes.append(f"Read {spellings} as missing: {count(missing.total(), 'cell')} in {where}.")
    return notes


def guessed(columns: Mapping[str, ColumnNotes]) -> list[str]:
    """The sentences that change what cells mean."""

    def only_guesses(said: ColumnNotes) -> ColumnNotes:
        own, shared = ([n for n in notes if n in said.guesses] for notes in (said.own, said.shared))
        return replace(said, own=own, shared=shared, missing={})

    return sentences({name: only_guesses(said) for name, said in columns.items()})


def _failures(name: str, cells: pd.Series, format: ColumnFormat) -> str:
    examples = [text[:40] for text in as_text(cells).unique()[:EXAMPLES]]
    what = "a date" if format.kind == "datetime" else "a finite number"
    return (
        f"`{name}` has {count(len(cells), 'cell')} that could not be read as {what}, now "
        f"missing: {listed(examples)} (first in data row {cells.index[0] + 1:,})."
    )


def _merges(name: str, cells: pd.Series, format: ColumnFormat) -> list[str]:
    if not format.levels:
        return []
    distinct = cells if cells.dtype == object else pd.Series(cells.unique())
    levels = parse_column(distinct, format)[0]
    pairs = zip(map(cell_text, distinct.tolist()), levels.tolist(), strict=True)
    merged = {text: level for text, level in pairs if isinstance(level, str) and text != level}
    if merged:
        shown = ", ".join(f"`{a}` as `{b}`" for a, b in list(merged.items())[:EXAMPLES])
        more = f" and {len(merged) - EXAMPLES:,} more" if len(merged) > EXAMPLES else ""
        return [f"`{name}` spells a level in several ways. Read {shown}{more}."]
    padded = cells.dtype != object and levels.count() > len(format.levels)
    return [f"Levels of `{name}` that differ only in padding are one level."] if padded else []


def _on_durations(evidence: Evidence, format: ColumnFormat) -> list[str]:
    texts = evidence.sample.iloc[:400].tolist()
    spelt = [text for text in texts if duration_parts(text)]
    if spelt and not format.minutes_first and all(map(TIME_OF_DAY.fullmatch, spelt)):
        return ["Read the times in {} as hours, so 18:30 is 18.5."]
    example = ""
    if format.minutes_first or any(re.fullmatch(r"\d+:\d\d", text) for text in spelt):
        example = f", with 26:30 as 26½ {'minutes' if format.minutes_first else 'hours'}"
    notes = [f"Read the durations in {{}} as {format.unit or 'hours'}{example}."]
    if format.unit != "seconds" and any(re.fullmatch(r"[1-9][\d.]*", text) for text in texts):
        notes.append(f"Took the numbers without a unit in {{}} as {format.unit or 'hours'}.")
    return notes


def _on_amounts(
    cells: pd.Series, evidence: Evidence, format: ColumnFormat, values: pd.Series
) -> list[str]:
    notes = []
    if has_percentages(cells) or evidence.sample.str.contains("%", regex=False).any():
        notes.append("Dropped the percent sign in {}, so 12% is 12.")
    if format.minus:
        notes.append(f"Read the amounts marked {format.minus} in {{}} as negative.")
    dashed = evidence.sample[evidence.sample.str.contains("[-–—]\\D*$")]
    if format.dash or any(read_number(text) == 0 for text in dashed.unique()[:50]):
        notes.append("Read a dash in place of an amount in {} as 0, as in accounts.")
    if max(-values.min(), values.max()) >= EXACT:
        long = as_text(cells[values.abs() >= EXACT])
        if any(loses_digits(text) for text in long if text.lstrip("-").isdecimal()):
            notes.append("Rounded the longest numbers in {} to 16 digits. Ids need the kind id.")
    return notes


def _doubts_of_numbers(evidence: Evidence, format: ColumnFormat) -> list[str]:
    if evidence.decimal or evidence.only_digits:
        return []
    sample = evidence.sample
    if format.decimal == "." and not sample.str.contains(",", regex=False).any():
        return []
    if (either := sample[sample.str.fullmatch(EITHER_MARK)]).empty:
        return []
    mark = "," if "," in either.iloc[0] else "."
    role = "a decimal mark" if mark == format.decimal else "a thousands separator"
    return [
        f"The `{mark}` in {{}} is ambiguous (1{mark}234) and was read as {role}. "
        "Set the decimal mark to change that."
    ]


def _on_numbers(evidence: Evidence, format: ColumnFormat, doubts: list[str]) -> list[str]:
    sample, notes = evidence.sample, []
    signs = set("".join(sample.to_numpy(object)))
    if doubts:
        notes += doubts
    elif format.decimal == "," and "," in signs:
        notes.append("Read decimal commas in {}.")
    elif ("," if format.decimal == "." else ".") in signs:
        notes.append("Read thousands separators in {}.")
    if format.flagged:
        notes.append("Dropped the flags after the numbers in {}, so `12 p` is 12.")
    if format.unit:
        notes.append(f"Read {{}} as numbers in the unit `{format.unit}`.")
    if signs - set("0123456789.,-+eE% "):
        amounts = [text for text in sample.tolist() if AMOUNT.fullmatch(text)]
        found = set(re.findall(CURRENCY, " ".join(amounts)))
        if len(found) > 1:
            notes.append(f"The amounts in {{}} mix {listed(sorted(found))}; none was converted.")
        elif found:
            notes.append("Dropped the currency sign in {}.")
    return notes


def _order(format: ColumnFormat) -> str:
    return "day first" if format.dayfirst else "month first"


def _on_dates(
    cells: pd.Series, evidence: Evidence, format: ColumnFormat, values: pd.Series
) -> list[str]:
    notes = []
    if evidence.needs_order and evidence.dayfirst is None:
        example = "1 February" if format.dayfirst else "January 2"
        notes.append(
            f"The dates in {{}} are ambiguous: they fit both day first and month first. Took "
            f"{_order(format)}, so 01/02 is {example}. Set the date order to change that."
        )
    if values.count() and short_years(evidence.sample.iloc[:400]):
        notes.append(
            f"Took the two-digit years in {{}} to run from {values.min().year} to "
            f"{values.max().year}. If they do not, write them in full."
        )
    if format.spelling in NUMBERED:
        first = values.first_valid_index()
        example = f"{cell_text(cells[first])} is {cell_text(values[first])}"
        notes.append(f"Read the numbers in {{}} as times, so {example}.")
    elif cells.dtype.kind != "M" and any(map(counted_date, as_text(cells.iloc[:500]).dropna())):
        notes.append(
            "Read the numbers in {} as dates: a spreadsheet's serial days, or Unix time. "
            "If they are amounts, set the kind to numeric."
        )
    if format.zone and has_offsets(cells, evidence):
        notes.append(
            f"The times in {{}} are read as on a clock in {format.zone}. "
            "Set the time zone to change that."
        )
    return notes


def _has_long_or_padded_digits(cells: pd.Series) -> bool:
    return bool(as_text(cells).str.contains(r"^0\d+$|^[-+]?\d{16}").any())


def _on_labels(cells: pd.Series, evidence: Evidence, format: ColumnFormat) -> list[str]:
    if format.kind == "boolean":
        return []
    notes = []
    if evidence.shape == "choices":
        notes.append(
            "Kept cells such as 2,4 in {} as lists of answers. "
            "If they are decimals, set the kind to numeric."
        )
    elif evidence.shape == "number" and _has_long_or_padded_digits(cells):
        notes.append("Kept the digits in {} as text, so that none is lost, nor a leading zero.")
    elif evidence.shape in ("number", "date") and not all(map(is_value, evidence.sample.unique())):
        notes.append(
            f"Kept {{}} as text, since many of the cells are not {evidence.shape}s. "
            "Setting the kind makes those cells missing."
        )
    elif evidence.shape == "date" and evidence.needs_order:
        notes.append("Kept {} as text: the dates fit neither day first nor month first throughout.")
    if "NA" in format.levels:
        notes.append("`NA` is a category in {}, not a missing value.")
    return notes
