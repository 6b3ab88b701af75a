"""Sentences on how the columns were read. Columns that were read alike share one."""

from collections import Counter, defaultdict

import pandas as pd

from workbench.data.formats import CURRENCY, ColumnFormat, cell_text
from workbench.data.infer import Evidence, as_text
from workbench.errors import listed
from workbench.text import count

EXAMPLES = 3
EITHER_MARK = r"\D*[1-9]\d{0,2}[.,]\d{3}\D*"


class ColumnNotes:
    def __init__(self) -> None:
        self.unparsed: dict[str, int] = {}
        self._alike: dict[str, list[str]] = defaultdict(list)
        self._single: list[str] = []
        self._gaps: Counter[str] = Counter()
        self._gap_columns: list[str] = []

    def add(
        self,
        name: str,
        cells: pd.Series,
        evidence: Evidence,
        format: ColumnFormat,
        values: pd.Series,
        failed: pd.Series,
    ) -> None:
        if failed.any():
            self._failures(name, cells[failed], format)
        if (gaps := values.isna() & ~failed).any():
            spelt = as_text(cells[gaps]).value_counts().drop("", errors="ignore")
            self._gaps.update(spelt.to_dict())
            self._gap_columns += [name] * (len(spelt) > 0)
        if format.holds_numbers:
            sentences = _on_numbers(evidence, format)
        elif format.kind == "datetime":
            sentences = _on_dates(cells, evidence, format)
        else:
            sentences = _on_labels(evidence, format)
            self._merges(name, cells, format, values)
        for sentence in sentences:
            self._alike[sentence].append(name)

    def sentences(self) -> list[str]:
        notes = [sentence.format(listed(names)) for sentence, names in self._alike.items()]
        if self._gaps:
            spellings = listed(text for text, _ in self._gaps.most_common())
            notes.append(
                f"Read {spellings} as missing: {count(self._gaps.total(), 'cell')} in "
                f"{listed(self._gap_columns)}."
            )
        return [*self._single, *notes]

    def _failures(self, name: str, cells: pd.Series, format: ColumnFormat) -> None:
        self.unparsed[name] = len(cells)
        examples = [text[:40] for text in as_text(cells).unique()[:EXAMPLES]]
        what = "a date" if format.kind == "datetime" else "a finite number"
        self._single.append(
            f"`{name}` has {count(len(cells), 'cell')} that could not be read as {what}, now "
            f"missing: {listed(examples)} (first in data row {cells.index[0] + 1:,})."
        )

    def _merges(self, name: str, cells: pd.Series, format: ColumnFormat, values: pd.Series) -> None:
        if not format.levels:
            return
        distinct = cells if cells.dtype == object else cells.drop_duplicates()
        pairs = zip(map(cell_text, distinct), values[distinct.index], strict=True)
        merged = {text: level for text, level in pairs if isinstance(level, str) and text != level}
        if merged:
            shown = ", ".join(f"`{a}` as `{b}`" for a, b in list(merged.items())[:EXAMPLES])
            more = f" and {len(merged) - EXAMPLES:,} more" if len(merged) > EXAMPLES else ""
            self._single.append(f"`{name}` spells a level in several ways. Read {shown}{more}.")
        elif len(distinct) > len(format.levels) and cells.dtype == "str":
            padded = distinct[values[distinct.index].notna()]
            if len(padded) > len(format.levels):
                self._alike["Levels that differ only in padding are one level in {}."].append(name)


def _on_numbers(evidence: Evidence, format: ColumnFormat) -> list[str]:
    sample, notes = evidence.sample, []
    if format.clock:
        return ["Read the times of day in {} as hours, so 18:30 is 18.5."]
    signs = set("".join(sample.tolist()))
    group = "," if format.decimal == "." else "."
    open_to_doubt = evidence.decimal is None and (group in signs or "," in signs)
    if open_to_doubt and len(either := sample[sample.str.fullmatch(EITHER_MARK)]):
        mark = "," if "," in either.iloc[0] else "."
        role = "a decimal mark" if mark == format.decimal else "a thousands separator"
        notes.append(
            f"The `{mark}` in {{}} is ambiguous (1{mark}234) and was read as {role}. "
            "Set the decimal mark to change that."
        )
    elif format.decimal == "," and "," in signs:
        notes.append("Read decimal commas in {}.")
    elif group in signs:
        notes.append("Read thousands separators in {}.")
    if "%" in signs:
        notes.append("Dropped the percent sign in {}, so 12% is 12.")
    if signs - set("0123456789.,-+eE% "):
        found = {*sample.iloc[::5].str.findall(CURRENCY).explode().dropna()}
        found |= signs & set("$€£¥₹") - set("".join(found))
        if len(found) > 1:
            notes.append(f"The amounts in {{}} mix {listed(sorted(found))}; none was converted.")
        elif found:
            notes.append("Dropped the currency sign in {}.")
    return notes


def _on_dates(cells: pd.Series, evidence: Evidence, format: ColumnFormat) -> list[str]:
    notes = []
    order = "day first" if format.dayfirst else "month first"
    if evidence.needs_order and evidence.dayfirst is None:
        example = "1 February" if format.dayfirst else "January 2"
        notes.append(
            f"The dates in {{}} are ambiguous: they fit both day first and month first. Took "
            f"{order}, so 01/02 is {example}. Set the date order to change that."
        )
    elif evidence.needs_order:
        notes.append(f"Read the dates in {{}} {order}.")
    zoned = evidence.sample.str.contains(r":\d\d(?:\.\d+)? ?(?:UTC|GMT)?[-+]\d\d").any()
    if zoned or isinstance(cells.dtype, pd.DatetimeTZDtype):
        notes.append("Converted the times in {} from their time zones to UTC.")
    return notes


def _on_labels(evidence: Evidence, format: ColumnFormat) -> list[str]:
    notes = []
    if evidence.shape == "number" and evidence.sample.str.fullmatch(r"0\d+|\d{16,}").any():
        notes.append("Kept the digits in {} as text, so that none is lost, nor a leading zero.")
    if "NA" in format.levels:
        notes.append("`NA` is a category in {}, not a missing value.")
    return notes
