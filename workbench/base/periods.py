"""The order of periods that are written as labels, such as `Mar`, `W9` or `Q1 2020`."""

import re

import pandas as pd

from workbench.base.errors import WorkbenchError, listed

# Spelt out, because the standard library's names follow the machine's language.
MONTHS = "january february march april may june july august september october november december"
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"


def period_parts(label: str) -> list[tuple[str, int]]:
    """Each word or number of a label, as what it is and its value; other words have -1."""
    parts = []
    for part in re.findall(r"\d+|[^\W\d_]+", label.lower()):
        found = [(part, -1)]
        for unit, names in (("<month>", MONTHS.split()), ("<weekday>", WEEKDAYS.split())):
            found += [(unit, k) for k, name in enumerate(names) if name.startswith(part)]
        if part.isdecimal():
            parts.append(("<year>" if re.fullmatch(r"[12]\d{3}", part) else "<number>", int(part)))
        else:
            parts.append(found[-1] if len(part) > 2 else found[0])
    return parts


def period_key(label: str) -> str:
    """Text that sorts as the periods do: by year, month, other numbers, and weekday."""
    units, parts = ("<year>", "<month>", "<number>", "<weekday>"), period_parts(label)
    return " ".join(f"{value:020d}" for unit in units for kind, value in parts if kind == unit)


def holds_labels(times: pd.Series) -> bool:
    return times.dtype.kind not in "biufmM"


def has_an_order(times: pd.Series) -> bool:
    """Whether the labels are all built alike, in a way that leaves no doubt of their order."""
    labels = (period_parts(str(label)) for label in times.dropna().unique())
    if (first := next(labels, None)) is None or any(_form(each) != _form(first) for each in labels):
        return False
    kinds = [kind for kind, _ in first]
    units = [kind for kind, value in first if value >= 0]
    # `Mar 21` and `3/21` could each hold a day or a year, and `3/4 2021` two kinds of date.
    by_year = "<year>" in units and (units[0] == "<year>" or units.count("<number>") < 2)
    counted = len(kinds) == 2 * len(units) > 0 and not set(kinds[::2]) & set(units)  # `FY21 Q3`
    return len(units) == 1 or by_year or counted


def _form(parts: list[tuple[str, int]]) -> list[str]:
    return [kind.replace("<year>", "<number>") for kind, _ in parts]


def require_an_order(times: pd.Series) -> None:
    if holds_labels(times) and times.nunique() > 1 and not has_an_order(times):
        raise WorkbenchError(
            f"The time column `{times.name}` holds labels such as "
            f"{listed(times.dropna().unique()[:3])}, whose order in time is not clear. Give it as "
            "a date, a number, or labels such as `Mar`, `W9` or `2020 Q1`."
        )


def sortable(times: pd.Series) -> pd.Series:
    """Values that sort in the order of time; labels that have no such order, as they are."""
    if not holds_labels(times):
        return times
    labels = times.astype(object)
    if not has_an_order(times):
        return labels
    return labels.map({label: period_key(str(label)) for label in labels.dropna().unique()})
