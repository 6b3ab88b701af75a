"""Which rows of a new file are rows of an older one, and not merely equal to some by chance."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from pandas.util import hash_array, hash_pandas_object

from workbench.base.columns import as_floats, as_levels, column_kind
from workbench.base.step_context import StepContext
from workbench.sources.formats import ColumnFormat

BITS = 36  # of a number that are compared, so that a file saved again with 15 digits still matches
RARE_TWINS = 0.05  # if fewer rows than this have an equal, an equal row is taken for the same one
TELLING_SHARE = 0.1  # of the rows, that must be unique, alone or in a run, to be evidence
RUN = 32  # rows in one order, which chance does not repeat even if each has few values


def row_keys(
    rows: pd.DataFrame,
    inputs: Sequence[str],
    roles: StepContext,
    formats: Mapping[str, ColumnFormat],
) -> pd.DataFrame:
    """For each typed row a hash of its `inputs`, and one of each other part that it has."""
    keys = {"inputs": _hashed(rows, [name for name in inputs if name != roles.target])}
    parts = {"time": roles.scheme.time, "group": roles.scheme.group, "target": roles.target}
    for part, name in (parts | {"id": id_column(formats)}).items():
        if name is not None and name in rows:
            keys[part] = _hashed(rows, [name])
    return pd.DataFrame(keys, index=rows.index)


def id_column(formats: Mapping[str, ColumnFormat]) -> str | None:
    """Not one of numbers, which may count the rows of each file from 1."""
    return next(
        (n for n, each in formats.items() if each.kind == "id" and not each.as_number), None
    )


def _hashed(rows: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    columns = {"": np.zeros(len(rows), np.uint64)}
    for position, name in enumerate(names):
        if column_kind(rows[name]) in ("number", "date"):
            fraction, exponent = np.frexp(as_floats(rows[name]))
            rounded = np.ldexp(np.rint(fraction * 2**BITS), exponent - BITS) + 0.0  # and not -0.0
            columns[str(position)] = hash_array(np.where(np.isnan(rounded), np.inf, rounded))
        else:
            columns[str(position)] = hash_pandas_object(
                pd.Series(as_levels(rows[name])), index=False
            )
    return _joined(pd.DataFrame(columns))


def _joined(parts: pd.DataFrame) -> np.ndarray:
    return hash_pandas_object(parts, index=False).to_numpy()


def same_rows(old: pd.DataFrame, new: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Of two tables' `row_keys`: which old rows are among the new, and which new among the old.

    Each row has at most one partner. It may have another target than its partner, as after a
    correction.
    """
    parts = [part for part in old if part in new and part != "target"]
    found = _partners(old, new, parts)
    if "id" in parts and not found[0].any():  # ids may have been drawn anew
        again = _partners(old, new, [part for part in parts if part != "id"])
        return again if again[0].sum() > TELLING_SHARE * min(len(old), len(new)) else found
    return found


def _partners(
    old: pd.DataFrame, new: pd.DataFrame, parts: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    in_new, in_old = np.zeros(len(old), bool), np.zeros(len(new), bool)
    if _share_rows(_joined(old[parts]), _joined(new[parts])):
        with_target = [[*parts, "target"]] if "target" in old and "target" in new else []
        for by in (*with_target, parts):
            ours, theirs = _numbered(old[by][~in_new]), _numbered(new[by][~in_old])
            in_new[~in_new], in_old[~in_old] = ours.isin(theirs), theirs.isin(ours)
    return in_new, in_old


def _numbered(parts: pd.DataFrame) -> pd.Index:
    """Equal rows as the first, the second and so on of their kind."""
    keys = pd.Series(_joined(parts))
    return pd.Index(_joined(pd.DataFrame({"key": keys, "copy": keys.groupby(keys).cumcount()})))


def _share_rows(old: np.ndarray, new: np.ndarray) -> bool:
    """In a table of few values, new rows equal old ones all the time. So it takes more of the
    unique rows than Good and Turing's estimate expects to come again, or long runs in one order.
    """
    counts = pd.Series(old).value_counts()
    unique = counts.index[counts == 1]
    if len(unique) >= (1 - RARE_TWINS) * len(old):
        return bool(counts.index.isin(new).any())
    by_chance = len(new) * 2 * ((counts == 2).sum() + 1) / len(old)
    beyond_chance = unique.isin(new).sum() > 1.5 * by_chance + 3 * np.sqrt(by_chance)
    if beyond_chance and len(unique) >= TELLING_SHARE * len(old):
        return True
    shared = _runs(old).drop_duplicates(keep=False).isin(_runs(new)).sum()
    return bool(shared > TELLING_SHARE * min(len(old), len(new)))


def _runs(keys: np.ndarray) -> pd.Series:
    """A hash of each `RUN` consecutive rows."""
    starts = max(len(keys) - RUN + 1, 0)
    return pd.Series(_joined(pd.DataFrame({k: keys[k : k + starts] for k in range(RUN)})))
