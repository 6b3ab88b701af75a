"""Which rows a browser shows, in which order, and their cells as text."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from workbench.estimators.expressions.evaluation import evaluate_condition, parse
from workbench.estimators.expressions.syntax import quote_column, quote_text
from workbench.sources.formats import cell_text, read_number
from workbench.sources.table import Table


@dataclass(frozen=True)
class Query:
    """Rows that meet `where` and hold `search` in some cell, ordered by `sort`."""

    where: str = ""
    search: str = ""
    sort: str | None = None
    descending: bool = False


def row_order(frame: pd.DataFrame, query: Query) -> np.ndarray:
    """Positions in `frame`. Missing values sort last, and ties keep the file's order."""
    kept = np.ones(len(frame), bool)
    if query.where:
        kept &= evaluate_condition(parse(query.where), frame)
    if query.search:
        found = np.zeros(len(frame), bool)
        for name in frame:
            found |= _holds(frame[name], query.search)
        kept &= found
    rows = np.flatnonzero(kept)
    if query.sort is None:
        return rows
    values = frame[query.sort].iloc[rows].set_axis(rows)
    return values.sort_values(ascending=not query.descending, kind="stable").index.to_numpy()


def _holds(values: pd.Series, text: str) -> np.ndarray:
    """A number must equal the text; anything else must contain it, in any letter case."""
    if values.dtype.kind in "iuf":
        return np.asarray(values == read_number(text))
    if values.dtype.kind == "M":
        if text.strip("0123456789-: "):
            return np.zeros(len(values), bool)
        codes, moments = pd.factorize(values)
        spelt = np.strings.replace(np.datetime_as_string(moments.to_numpy(), "s"), "T", " ")
        return np.append(np.strings.find(spelt, text) >= 0, False)[codes]
    return np.asarray(values.str.contains(text, case=False, regex=False, na=False), bool)


def same_as(name: str, value: Any) -> str:
    """The condition that a column holds this value."""
    if pd.isna(value):
        return f"missing({quote_column(name)})"
    is_number = isinstance(value, int | float | np.number)
    written = cell_text(value) if is_number else quote_text(cell_text(value))
    return f"{quote_column(name)} == {written}"


def titled(name: str, table: Table) -> str:
    """A column's name, with the unit that its cells were written in."""
    return f"{name} ({unit})" if (unit := table.formats[name].unit) else name


def shown_cell(value: Any) -> str:
    """A cell without the noise in a float's last digits; "" if it is missing."""
    if isinstance(value, float) and value % 1 > 0:
        return f"{value:.0f}" if abs(value) >= 1e10 else f"{value:.10g}"
    return cell_text(value)


def frequencies(values: pd.Series) -> pd.Series:
    """The rows with each value, a missing one included; commonest first, and then by value."""
    counts = values.value_counts(dropna=False, sort=False)
    return counts[counts > 0].sort_index().sort_values(ascending=False, kind="stable")
