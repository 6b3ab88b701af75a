"""`disguised-missing`: a code such as -999 that stands for "unknown" and is read as a value."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from workbench.chart import Bars, Chart, Figure, Series
from workbench.checks.catalog import Check
from workbench.checks.subject import Subject
from workbench.errors import listed
from workbench.features.columns import column_kind, known_floats, level_text
from workbench.findings import Finding, Fix
from workbench.text import count, percent

CODE = re.compile(r"-?(9+(\.9+)?|9+[678]|7{2,}|8{2,}|9+0+)|-(1+|\d0*|32768|2147483648)|32767|65535")
WORDS = ("unknown", "missing", "n/a", "na", "nan", "null", "?", "??", "-", "--", "not available")
DATES = ("1899-12-30", "1899-12-31", "1900-01-01", "1970-01-01", "2099-12-31", "9999-12-31")
FEWEST_CELLS = 3  # fewer are outliers, which `clip` is for
MOST_CODES = 3  # in one column, as with 97, 98 and 99 in surveys
APART = 0.5  # the gap to the nearest real value, as a share of the real values' range
SPIKE = 3  # times as common as any value near it
# Zero is usually real. It is a code only far below the other values: by so many of their standard
# deviations, or with a gap of this share of their range.
ZERO_DEVIATIONS, ZERO_APART = 3.5, 0.2
ZERO_SHARE = 0.3
SAME_ROWS, COMPARED_ROWS = 0.8, 20_000

WHY = (
    "A model takes the code for a real value. It drags means, scales and linear fits towards it, "
    "and steps that fill empty cells pass it by."
)
WHY_WORD = (
    "Models treat it as one more category, which does no harm. But counts of missing cells are "
    "too low, and steps that fill them pass it by."
)

Code = float | str


def disguised_missing(subject: Subject) -> Iterator[Finding]:
    problem = subject.problem
    columns = {name: subject.features[name] for name in subject.sources if name in subject.features}
    if problem.task == "regression":
        columns[subject.target] = pd.Series(problem.y, name=subject.target)
    holders: dict[Code, list[str]] = defaultdict(list)
    for name, column in columns.items():
        for code in codes_in(column):
            holders[code].append(name)
    if zeros := _unexplained_zeros(holders.pop(0.0, []), columns):
        holders[0.0] = zeros
    for code, names in holders.items():
        cells = {name: int(_holds(columns[name], code).sum()) for name in names}
        worst, shown = max(cells, key=cells.__getitem__), level_text(code)
        word = column_kind(columns[worst]) == "category"
        real = columns[worst][~_holds(columns[worst], code)]
        message = f"`{shown}` looks like a code for missing in {listed(names, 3)}"
        message += f": {count(sum(cells.values()), 'cell')} of the training rows"
        if column_kind(real) == "number":
            message += f". Other values of `{worst}` run from {real.min():g} to {real.max():g}"
        value = int(code) if isinstance(code, float) and code.is_integer() else code
        step = {"op": "as_missing", "columns": names, "values": [value]}
        yield Finding(
            check="disguised-missing",
            severity="info" if word else "warning",
            stage="data",
            columns=names,
            message=f"{message}.",
            why=WHY_WORD if word else WHY,
            evidence={"cells": sum(cells.values()), "share": cells[worst] / len(problem.y)},
            figure=_figure(columns[worst], code, cells),
            fix=Fix(label=f"Read {shown} as missing in {listed(names, 3)}", first_steps=[step]),
        )


def codes_in(column: pd.Series) -> list[Code]:
    kind = column_kind(column)
    if kind == "number":
        return [*number_codes(known_floats(column))]
    if kind == "date":
        days = [day for day in DATES if _holds(column, day).sum() >= FEWEST_CELLS]
        return [day for day in days if _stands_apart(column, day)]
    if kind == "category":
        counts = column.value_counts()
        return [level for level in counts.index[counts > 0] if str(level).lower() in WORDS]
    return []


def number_codes(values: np.ndarray) -> list[float]:
    """The lowest and highest values, where they look like codes and stand apart from the rest."""
    distinct, counts = np.unique(values, return_counts=True)
    spelt = [
        (low, high)
        for low in range(_codes_at_start(distinct) + 1)
        for high in range(_codes_at_start(distinct[::-1]) + 1)
        if low + high and len(distinct) - low - high >= 2
    ]
    for low, high in sorted(spelt, key=sum, reverse=True):
        last = len(distinct) - high
        real, weights = distinct[low:last], counts[low:last]
        below = not low or _is_code(distinct[low - 1], counts[:low].sum(), real, weights)
        above = not high or _is_code(distinct[last], counts[last:].sum(), real, weights)
        if below and above:
            return [*distinct[:low].tolist(), *distinct[last:].tolist()]
    return []


def _codes_at_start(distinct: np.ndarray) -> int:
    ends = distinct[:MOST_CODES].tolist()
    spelt = [value == 0 or bool(CODE.fullmatch(level_text(value))) for value in ends]
    return [*spelt, False].index(False)


def _is_code(code: float, cells: int, real: np.ndarray, counts: np.ndarray) -> bool:
    gap, span = min(abs(real[[0, -1]] - code)), real[-1] - real[0]
    near = counts[:5] if code < real[0] else counts[-5:]
    if cells < FEWEST_CELLS:
        return False
    if code == 0:
        mean = np.average(real, weights=counts)
        spread = np.sqrt(np.average((real - mean) ** 2, weights=counts))
        bell = mean > ZERO_DEVIATIONS * spread and gap > spread / 2
        apart = len(real) > 10 and (bell or gap > ZERO_APART * span)
        return bool(apart and cells < ZERO_SHARE * (cells + counts.sum()))
    if code < 0 <= real[0] and len(real) > 5:  # the only negative values of a count or an amount
        return bool(gap > APART * span or gap > 5 or cells > SPIKE * near.max() or real[0] > 0)
    if len(real) < 4 or abs(code) < 90:
        return bool(gap > max(span, 3))
    spike = cells > SPIKE * near.max() and gap > 3 * np.abs(np.diff(real)).max()
    return bool(gap > APART * span or spike)


def _unexplained_zeros(names: list[str], columns: dict[str, pd.Series]) -> list[str]:
    """A grade of 0 is real if, in the same rows, another column says that no exam was passed."""
    real = [n for n in columns.keys() - set(names) if column_kind(columns[n]) == "number"]
    if not names or not real:
        return names
    suspect, other = (
        np.array([columns[name].iloc[:COMPARED_ROWS] == 0 for name in some], dtype=np.float32)
        for some in (names, real)
    )
    both = suspect @ other.T
    either = suspect.sum(axis=1)[:, None] + other.sum(axis=1) - both
    explained = (both > SAME_ROWS * either).any(axis=1)
    return [name for name, known in zip(names, explained, strict=True) if not known]


def _holds(column: pd.Series, code: Code) -> pd.Series:
    return column == (pd.Timestamp(code) if column_kind(column) == "date" else code)


def _stands_apart(dates: pd.Series, day: str) -> bool:
    """Whether a year separates the day from all others, or it is far commoner than any."""
    held = _holds(dates, day)
    others, counts = np.unique(known_floats(dates[~held]), return_counts=True)
    if not len(others):
        return False
    gap = np.abs(others - known_floats(dates[held])[0]).min()
    return bool(gap > 366 or held.sum() > SPIKE * counts.max())


def _figure(column: pd.Series, code: Code, cells: dict[str, int]) -> Figure:
    if column_kind(column) != "number":
        shares = [f"{name} ({percent(rows / len(column))})" for name, rows in cells.items()]
        return Bars(labels=shares, values=list(cells.values()), value_label=f"cells of {code}")
    counts, edges = np.histogram(known_floats(column), 40)
    bars = Series(kind="bars", x=((edges[:-1] + edges[1:]) / 2).tolist(), y=counts.tolist())
    return Chart(series=[bars], x_label=str(column.name), y_label="rows")


CHECK = Check(
    "disguised-missing",
    "A code such as -999 stands for a missing value.",
    "table",
    disguised_missing,
)
