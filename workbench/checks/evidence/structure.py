"""How a file's rows hang together: in runs, in a panel, or one after another in time."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats, column_kind, known_floats
from workbench.base.splits import group_codes

CLOCK = re.compile(
    r"(^|[\W_])(t|time|timestamp|ts|date|day|week|month|quarter|qtr|year|yr|period|step|trend)$",
    re.I,
)
YEARS = (1600, 2100)
REGULAR_STEPS = 0.7  # of a counter's steps are its usual one; the rest are weekends and outages
FEWEST_PAIRS = 15
ALMOST_ALWAYS = 0.97
STICKY = 0.5  # of the way from chance to always, in how often a value is that of the row above
LONGEST_RUN = 50


def in_order(column: pd.Series) -> bool:
    known = column.dropna()
    return bool(known.is_monotonic_increasing or known.is_monotonic_decreasing)


def is_counter(column: pd.Series) -> bool:
    """A number that goes through the file in even steps, whatever its name."""
    if column_kind(column) != "number" or not in_order(column):
        return False
    steps = np.diff(np.unique(known_floats(column)))
    usual = np.isclose(steps, np.median(steps), rtol=0.1) if len(steps) > 2 else np.zeros(1)
    return bool(usual.mean() >= REGULAR_STEPS)


def looks_like_time(column: pd.Series) -> bool:
    """A date, a column that is named like a time, or numbers that could all be years."""
    kind = column_kind(column)
    if kind == "date" or CLOCK.search(str(column.name)):
        return True
    return kind == "number" and bool(YEARS[0] <= column.min() and column.max() <= YEARS[1])


def keeps_time(column: pd.Series) -> bool:
    """Whether the file goes through this column as through a clock."""
    if column_kind(column) not in ("number", "date"):
        return False
    return is_counter(column) or (looks_like_time(column) and in_order(column))


def neighbours(index: pd.Index) -> np.ndarray:
    """The positions of the rows whose next row is also their next in the file."""
    return np.flatnonzero(np.diff(index) == 1)


def pair_correlation(values: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """The rank correlation of these rows with those; 0 if they are too few to tell it from that."""
    if len(first) < FEWEST_PAIRS:
        return 0.0
    ranked = pd.DataFrame(values).rank()
    ranks = (ranked - ranked.mean()).fillna(0).to_numpy()
    a, b = ranks[first], ranks[second]
    r = float((a * b).sum() / (np.sqrt((a**2).sum() * (b**2).sum()) or 1))
    return r if abs(r) * np.sqrt(len(first)) > 3 else 0.0


def is_sorted_by(y: np.ndarray) -> bool:
    """Whether the file is in the order of these values, perhaps within some other column's."""
    steps = np.sign(np.diff(y))
    return bool(min((steps > 0).mean(), (steps < 0).mean()) < 0.05)


def is_contiguous(codes: np.ndarray) -> bool:
    """Whether the rows of nearly every group stand together."""
    return bool((np.diff(codes) != 0).sum() + 1 <= 1.1 * len(np.unique(codes)))


def repeats(codes: np.ndarray, others: np.ndarray) -> int:
    """How many rows have the pair of codes of an earlier row."""
    return len(codes) - len(pd.unique(codes * (others.max() + 1) + others))


def panel_index(codes: np.ndarray, columns: dict[str, np.ndarray]) -> str | None:
    """A column, such as the year or the visit, that no group has twice, as chance would have it."""
    rng = np.random.default_rng(0)
    for name, others in columns.items():
        if (found := repeats(codes, others)) <= (1 - ALMOST_ALWAYS) * len(codes):
            by_chance = repeats(codes, rng.permutation(others))
            if by_chance >= max(FEWEST_PAIRS, 0.1 * len(codes), 10 * found):
                return name
    return None


def traits(column: pd.Series, X: pd.DataFrame, columns: dict[str, np.ndarray]) -> Iterator[str]:
    """The columns that have one value for each group, and do not merely restate it."""
    codes, rng = group_codes(column), np.random.default_rng(0)
    most = len(codes) - codes.max() - 1
    for name, others in columns.items():
        differing = most - repeats(codes, others)
        if name == column.name or differing > (1 - ALMOST_ALWAYS) * most:
            continue
        by_chance = most - repeats(codes, rng.permutation(others))
        if by_chance < max(FEWEST_PAIRS, 0.3 * (codes.max() + 1), 10 * differing):
            continue
        if column_kind(X[name]) != "number" and others.max() >= codes.max():
            continue  # another name for the same groups
        if column_kind(X[name]) == "number":
            restates = in_order(X[name].groupby(column).first())
        else:
            by_value = pd.Series(others).groupby(column.to_numpy(), observed=True).first()
            restates = (by_value.diff() != 0).sum() <= others.max() + 1
        if column_kind(column) != "number" or not restates:
            yield name


def runs_of_rows(X: pd.DataFrame) -> Iterator[tuple[np.ndarray, list[str]]]:
    """Guesses at which neighbouring rows are of one person or thing, each with its telling columns:
    a count that starts again, or traits that hold for some rows and then change.
    """
    sticky = {}
    for name, column in X.items():
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        same, chance = np.diff(codes) == 0, ((np.bincount(codes) / len(codes)) ** 2).sum()
        if chance < ALMOST_ALWAYS and (same.mean() - chance) / (1 - chance) > STICKY:
            sticky[name] = same
        elif column_kind(column) in ("number", "date"):
            steps = np.diff(as_floats(column))
            usual = pd.Series(steps[steps > 0]).round(3).mode()
            if len(usual) and (counts_on := np.isclose(steps, usual[0], 1e-2)).mean() >= 0.45:
                yield np.r_[0, np.cumsum(~counts_on)], [name]
    # The steadiest first, since the others may change within a run too.
    same, names = np.ones(len(X) - 1, dtype=bool), list[str]()
    for name in sorted(sticky, key=lambda name: -sticky[name].mean()):
        same, names = same & sticky[name], [*names, name]
        if len(names) > 1 and same.mean() < 1 - 1 / LONGEST_RUN:
            yield np.r_[0, np.cumsum(~same)], names
