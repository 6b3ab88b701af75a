"""`disguised-missing`: a code such as -999 that stands for "unknown" and is read as a value."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from workbench.base.chart import Bars, Chart, Figure, Series
from workbench.base.columns import column_kind, known_floats, level_text
from workbench.base.errors import listed
from workbench.base.findings import Finding, Fix
from workbench.base.text import count, percent
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.evidence.leak_names import words_of
from workbench.data.missing_codes import FEWEST_CELLS, SPIKE, ZERO_SHARE, number_codes

WORDS = ("unknown", "missing", "n/a", "na", "nan", "null", "?", "??", "-", "--", "not available")
DATES = ("1899-12-30", "1899-12-31", "1900-01-01", "1970-01-01", "2099-12-31", "9999-12-31")
SAME_ROWS, COMPARED_ROWS = 0.8, 20_000
OTHER_CONTENTS, FEWEST_VALUES = 2, 10
# Words for quantities that are never exactly 0: a place, whatever its sign, or a size.
PLACE = re.compile(r"lat|latitude|lon|long|lng|longitude")
SIZE = re.compile(
    r"price|weight|height|mass|bmi|pressure|glucose|cholesterol|year|budget|runtime|kelvin"
)

WHY = (
    "A model takes the code for a real value. It drags means, scales and linear fits towards it, "
    "and imputation steps pass it by."
)
WHY_WORD = (
    "Models treat it as one more category, which does no harm. But counts of missing cells are "
    "too low, and imputation steps pass it by."
)

Code = float | str


def disguised_missing(given: CheckContext) -> Iterator[Finding]:
    problem = given.problem
    columns = {name: given.features[name] for name in given.sources if name in given.features}
    if problem.task.predicts_number:
        columns[given.target] = pd.Series(problem.y, name=given.target)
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
        codes = number_codes(known_floats(column))
        return [*codes, 0.0] if 0 not in codes and _is_never_zero(column) else [*codes]
    if kind == "date":
        days = [day for day in DATES if _holds(column, day).sum() >= FEWEST_CELLS]
        return [day for day in days if _stands_apart(column, day)]
    if kind == "category":
        counts = column.value_counts()
        return [level for level in counts.index[counts > 0] if str(level).lower() in WORDS]
    return []


def _is_never_zero(column: pd.Series) -> bool:
    """Whether its name says so, and its zeros stand out from the values next to them."""
    word, values = "".join(words_of(str(column.name))[-1:]), known_floats(column)
    if not (PLACE.fullmatch(word) or (SIZE.fullmatch(word) and (values >= 0).all())):
        return False
    others, counts = np.unique(np.abs(values[values != 0]), return_counts=True)
    zeros = (values == 0).sum()
    if len(others) < FEWEST_VALUES or not FEWEST_CELLS <= zeros < ZERO_SHARE * len(values):
        return False
    if PLACE.fullmatch(word):
        return bool(zeros > SPIKE * counts[0])
    return bool(others[0] > SPIKE * np.median(np.diff(others)))


def _unexplained_zeros(names: list[str], columns: dict[str, pd.Series]) -> list[str]:
    """A grade of 0 is real if, in the same rows, another column says that no exam was passed. So
    is a content of 0 among other measured contents that go down to 0.
    """
    real = [n for n in columns.keys() - set(names) if column_kind(columns[n]) == "number"]
    if not names or not real:
        return names
    if sum(_falls_to_zero(columns[name]) for name in real) >= OTHER_CONTENTS:
        names = [name for name in names if not _could_be_content(columns[name])]
        if not names:
            return []
    suspect, other = (
        np.array([columns[name].iloc[:COMPARED_ROWS] == 0 for name in some], dtype=np.float32)
        for some in (names, real)
    )
    both = suspect @ other.T
    either = suspect.sum(axis=1)[:, None] + other.sum(axis=1) - both
    explained = (both > SAME_ROWS * either).any(axis=1)
    return [name for name, known in zip(names, explained, strict=True) if not known]


def _could_be_content(column: pd.Series) -> bool:
    """Measured, and not further from 0 than its values are from each other, as kelvins are."""
    values = np.abs(known_floats(column[column != 0]))
    is_near = values.min() < np.ptp(values) and not _is_never_zero(column)
    return bool(is_near and (values % 1 != 0).any())


def _falls_to_zero(column: pd.Series) -> bool:
    values = known_floats(column)
    return bool(
        (values == 0).sum() >= FEWEST_CELLS and (values % 1 > 0).any() and values.min() == 0
    )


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
