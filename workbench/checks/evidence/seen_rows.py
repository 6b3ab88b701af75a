"""Which rows of a new file are rows of an older one, and not merely equal to some by chance.

Drift, retraining, the audit and the checks all ask here.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.util import hash_array, hash_pandas_object

from workbench.base.columns import as_floats, as_levels, column_kind
from workbench.base.step_context import StepContext
from workbench.sources.formats import ColumnFormat

RARE_TWINS = 0.05  # with fewer of the rows than this equal to another, their values identify them
TELLING_SHARE = 0.1  # of the rows, that must be unique, alone or in a run, to be evidence
RUN = 32  # rows in one order, which chance does not repeat even if each has few values
SECONDS_A_DAY = 86_400
BATCH_ROWS = 30_000  # the hashes of every cell would take more memory than the table


class SameRows(NamedTuple):
    """Which of the `old` rows are among the new, and which of the `new` among the old."""

    old: np.ndarray
    new: np.ndarray


def row_keys(
    rows: pd.DataFrame,
    inputs: Sequence[str],
    roles: StepContext,
    formats: Mapping[str, ColumnFormat],
) -> pd.DataFrame:
    """For each typed row a hash of the `cells` of its inputs, and one of each other part."""
    parts = key_columns(rows, inputs, roles, formats)
    return pd.DataFrame({part: hashed(rows[names]) for part, names in parts.items()}, rows.index)


def key_columns(
    rows: pd.DataFrame,
    inputs: Sequence[str],
    roles: StepContext,
    formats: Mapping[str, ColumnFormat],
) -> dict[str, list[str]]:
    named = {"time": roles.scheme.time, "group": roles.scheme.group, "target": roles.target}
    named["id"] = id_column(formats)
    parts = {part: [name] for part, name in named.items() if name is not None and name in rows}
    return {"cells": [name for name in inputs if name != roles.target]} | parts


def id_column(formats: Mapping[str, ColumnFormat]) -> str | None:
    """Not one of numbers, which may count the rows of each file from 1."""
    return next(
        (n for n, each in formats.items() if each.kind == "id" and not each.as_number), None
    )


def hashed(rows: pd.DataFrame, ids: Sequence[str] = ()) -> np.ndarray:
    """A hash of each row that survives another file format. Of `ids`, every digit counts.

    Saved models hold these, so what it gives for a row must not change.
    """
    if len(rows) > BATCH_ROWS:
        starts = range(0, len(rows), BATCH_ROWS)
        return np.concatenate([hashed(rows.iloc[at : at + BATCH_ROWS], ids) for at in starts])
    hashes = [_hashed_cells(column, name in ids) for name, column in rows.items()]
    return _joined(pd.DataFrame(dict(enumerate([np.zeros(len(rows), np.uint64), *hashes]))))


def _hashed_cells(column: pd.Series, is_id: bool) -> np.ndarray:
    if column_kind(column) == "date":  # to the second, after a spreadsheet's rounding
        return _hashed_numbers(np.floor(np.round(as_floats(column) * SECONDS_A_DAY, 3)))
    if column_kind(column) == "number":
        values = as_floats(column)
        return _hashed_numbers(np.where(is_id & (values % 1 == 0), values, _as_float32(values)))
    levels = as_levels(column)
    if len(levels.categories) > len(levels):
        levels = levels.remove_unused_categories()
    texts = pd.Series(levels.categories).str.strip().str.replace("\r\n", "\n")
    hashes = hash_array(texts.to_numpy(dtype=object))
    is_fraction = texts.str.fullmatch(r"-?\d+\.\d+").to_numpy(dtype=bool)
    hashes[is_fraction] = _hashed_numbers(_as_float32(texts[is_fraction].to_numpy(dtype=float)))
    return np.append(hashes, _hashed_numbers(np.array([np.nan])))[levels.codes]


def _as_float32(values: np.ndarray) -> np.ndarray:
    """As a framework, a feature store or a REAL column gives them back."""
    with np.errstate(over="ignore"):
        narrow = values.astype("float32")
    return np.where(np.isinf(narrow), values, narrow)


def _hashed_numbers(values: np.ndarray) -> np.ndarray:
    return hash_array(np.where(np.isnan(values), np.inf, values + 0.0))  # -0.0 + 0.0 is 0.0


def _joined(parts: pd.DataFrame) -> np.ndarray:
    return hash_pandas_object(parts, index=False).to_numpy()


def is_in(keys: np.ndarray, known: np.ndarray) -> np.ndarray:
    return pd.Series(keys).isin(known).to_numpy()


def same_rows(old: pd.DataFrame, new: pd.DataFrame) -> SameRows:
    """Of two tables' `row_keys`. Each row has at most one partner.

    It may have another target than its partner, as after a correction.
    """
    parts = [part for part in old if part in new and part != "target"]
    found = _partners(old, new, parts)
    if "id" in parts and not found.old.any():  # ids may have been drawn anew
        again = _partners(old, new, [part for part in parts if part != "id"])
        return again if again.old.sum() > TELLING_SHARE * min(len(old), len(new)) else found
    return found


def _partners(old: pd.DataFrame, new: pd.DataFrame, parts: list[str]) -> SameRows:
    in_new, in_old = np.zeros(len(old), bool), np.zeros(len(new), bool)
    if share_rows(_joined(old[parts]), _joined(new[parts])):
        with_target = [[*parts, "target"]] if "target" in old and "target" in new else []
        for by in (*with_target, parts):
            ours, theirs = _numbered(old[by][~in_new]), _numbered(new[by][~in_old])
            in_new[~in_new], in_old[~in_old] = ours.isin(theirs), theirs.isin(ours)
    return SameRows(in_new, in_old)


def _numbered(parts: pd.DataFrame) -> pd.Index:
    """Equal rows as the first, the second and so on of their kind."""
    keys = pd.Series(_joined(parts))
    return pd.Index(_joined(pd.DataFrame({"key": keys, "copy": keys.groupby(keys).cumcount()})))


def share_rows(old: np.ndarray, new: np.ndarray, by_chance: float = 0) -> bool:
    """In a table of few values, new rows equal old ones all the time. So it takes more of the
    unique rows than Good and Turing's estimate expects to come again, or long runs in one order.

    `by_chance` is another estimate, if the caller has one.
    """
    counts = pd.Series(old).value_counts()
    unique, pairs = counts.index[counts == 1], int((counts == 2).sum())
    again = int(unique.isin(new).sum())
    if len(unique) < (1 - RARE_TWINS) * len(old):
        pairs += 1
    elif again >= (1 - RARE_TWINS) * len(old):
        return True
    by_chance = max(by_chance, len(new) * 2 * pairs / len(old))
    if is_beyond(again, by_chance) and len(unique) >= TELLING_SHARE * len(old):
        return True
    if len(old) >= RUN and any(np.array_equal(old, end) for end in _ends(new, len(old))):
        return True
    shared = _runs(old).drop_duplicates(keep=False).isin(_runs(new)).sum()
    return bool(shared > TELLING_SHARE * min(len(old), len(new)))


def is_beyond(matches: float, by_chance: float) -> bool:
    """By half, and then by three standard deviations of a count."""
    return bool(matches > 1.5 * by_chance + 3 * np.sqrt(by_chance))


def _ends(keys: np.ndarray, rows: int) -> tuple[np.ndarray, np.ndarray]:
    return keys[:rows], keys[-rows:]


def _runs(keys: np.ndarray) -> pd.Series:
    """A hash of each `RUN` consecutive rows, but not of those that any sorted table would have."""
    starts = max(len(keys) - RUN + 1, 0)
    runs = pd.DataFrame({k: keys[k : k + starts] for k in range(RUN)})
    changes = sum(runs[k] != runs[k - 1] for k in range(1, RUN))
    return pd.Series(_joined(runs[changes >= RUN / 4]))
