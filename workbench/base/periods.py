"""The order of periods that are written as labels, such as `Mar`, `W9` or `Q1 2020`."""

import re
from collections.abc import Iterable

import pandas as pd

from workbench.base.errors import WorkbenchError, listed

# Spelt out, because the standard library's names follow the machine's language.
MONTHS = "january february march april may june july august september october november december"
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
PART = re.compile(r"\d+|[^\W\d_]+")
YEAR_DIGITS = 4


def ordered_labels(labels: Iterable[str], column: str) -> list[str]:
    """The labels from the earliest on, or a refusal if nothing in them says which that is."""
    parsed = {label: _parse(label) for label in labels}
    patterns = {pattern: label for label, (pattern, _) in parsed.items()}
    if len(parsed) > 1 and (len(patterns) > 1 or not _is_plain(*next(iter(parsed.values())))):
        examples = listed(list(patterns.values() if len(patterns) > 1 else parsed)[:2])
        raise WorkbenchError(
            f"The time column `{column}` holds labels such as {examples}, whose order in time is "
            "not clear. Give it as a date, a number, or labels such as `Mar`, `W9` or `2020 Q1`."
        )
    return sorted(parsed, key=lambda label: parsed[label][1])


def has_an_order(column: pd.Series) -> bool:
    try:
        ordered_labels(map(str, column.dropna().unique()), "")
    except WorkbenchError:
        return False
    return True


def _parse(label: str) -> tuple[tuple[str, ...], list[int]]:
    """What kind each part of a label is, and its numbers from the largest unit down."""
    pattern, numbers = [], []
    for position, part in enumerate(PART.findall(label.lower())):
        month, weekday = (_position(part, names) for names in (MONTHS, WEEKDAYS))
        if part.isdecimal():
            is_year = len(part) == YEAR_DIGITS and 1000 < int(part) < 3000
            pattern.append("<number>")
            numbers.append((0 if is_year else 3, position, int(part)))
        elif month is not None:
            pattern.append("<month>")
            numbers.append((1, position, month))
        elif weekday is not None:
            pattern.append("<weekday>")
            numbers.append((4, position, weekday))
        else:
            pattern.append(part)
    return tuple(pattern), [value for *_, value in sorted(numbers)]


def _position(word: str, names: str) -> int | None:
    found = (at for at, name in enumerate(names.split()) if len(word) > 2 and name.startswith(word))
    return next(found, None)


def _is_plain(pattern: tuple[str, ...], numbers: list[int]) -> bool:
    """`Mar 21` and `3/21` could each be a day or a year; after a full year there is no doubt."""
    if len(numbers) < 2:
        return len(numbers) == 1
    counted = pattern[1::2] == ("<number>",) * len(numbers)  # each after its unit, as in `FY21 Q3`
    return numbers[0] > 1000 or (counted and pattern[0] != "<month>" and len(pattern) % 2 == 0)
