"""Which rows of one file are also in another, beyond what coincidence explains."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from workbench.base.columns import as_floats, column_kind, known_floats
from workbench.base.task import Task
from workbench.checks.duplicate_rows import ABOVE_CHANCE, AGREEING_SHARE, WARNING_SHARE
from workbench.checks.id_column import identifies

ALPHA = 1e-4
ABOVE_TWINS = 1.5  # times the share of training rows that have a twin, as new rows would
SAME_UNDER_ID = 0.9
DENSE = 1.25  # so many numbers for each row, from 0 or 1, only count the rows
MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, so that no hash is lost in the product


@dataclass(frozen=True, eq=False)
class Matches:
    """The rows that are `shared`, by these `columns`. Coincidence would match `by_chance` rows."""

    shared: np.ndarray
    columns: list[str]
    by_chance: int


def hashed(column: pd.Series) -> np.ndarray:
    """Fractions go by their float32, which is how a framework may have written them back."""
    if column_kind(column) in ("number", "date"):
        values = as_floats(column) + 0.0  # which turns -0 into 0
        if column_kind(column) == "number":
            with np.errstate(over="ignore"):
                values = np.where(values % 1 == 0, values, values.astype("float32"))
        column = pd.Series(np.where(np.isnan(values), np.nan, values))
    return pd.util.hash_pandas_object(column, index=False).to_numpy()


def is_in(keys: np.ndarray, known: np.ndarray) -> np.ndarray:
    return pd.Series(keys).isin(known).to_numpy()


def numbers_its_rows(column: pd.Series) -> bool:
    """Two files that each count their rows share those numbers, and no row for that."""
    if column_kind(column) != "number" or not len(values := known_floats(column)):
        return False
    return bool(values.min() in (0, 1) and values.max() <= DENSE * len(values) and column.is_unique)


def shared_rows(
    rows: pd.DataFrame, training: pd.DataFrame, ids: Collection[str], target: str, task: Task
) -> Matches:
    """Rows are one if they agree in an id and all else, or in too much for coincidence."""
    ids = [n for n in training if n != target and (n in ids or identifies(rows[n]))]
    # A column such as `split` has one value in each file, and would tell every copy apart.
    varied = [n for n in training if n not in ids and rows[n].head(10_000).nunique(False) > 1]
    names = sorted(varied, key=lambda name: name == target)
    ours, theirs = _keys(rows, names), _keys(training, names)
    copies, by_chance = _copies(rows, training, names, (ours, theirs), target, task)
    for name in ids:
        own, other = hashed(rows[name]), hashed(training[name])
        named = is_in(own, other) & rows[name].notna().to_numpy()
        known = theirs * MIXER + other
        same = named & is_in(ours * MIXER + own, known)
        if numbers_its_rows(rows[name]):
            swapped = np.random.default_rng(0).permutation(ours)
            lucky = (named & is_in(swapped * MIXER + own, known)).sum()
            agree = same.sum() >= SAME_UNDER_ID * named.sum()
            if not (agree and _beyond(same.sum(), named.sum(), (lucky + 1) / (named.sum() + 1))):
                continue
        if same.sum() >= SAME_UNDER_ID * copies.sum():
            return Matches(same, [name, *names], 0)
        return Matches(same | copies, names, by_chance)
    return Matches(copies, names, by_chance)


def _copies(
    rows: pd.DataFrame,
    training: pd.DataFrame,
    names: list[str],
    keys: tuple[np.ndarray, np.ndarray],
    target: str,
    task: Task,
) -> tuple[np.ndarray, int]:
    """Chance is measured twice: on scrambled columns, and among the training rows themselves."""
    rng, (ours, theirs) = np.random.default_rng(0), keys
    found, inputs = is_in(ours, theirs), [name for name in names if name != target]
    scrambled = _mixed((rng.permutation(hashed(rows[name])) for name in names), len(rows))
    lucky = int(is_in(scrambled, theirs).sum())
    twins = float(pd.Series(theirs).duplicated(keep=False).mean())
    if not (found.any() and inputs):
        return np.zeros(len(rows), dtype=bool), lucky if inputs else len(rows)
    alike = is_in(_keys(rows, inputs), _keys(training, inputs)).sum()
    expected = max(twins, lucky / len(rows))
    more = found.mean() > ABOVE_TWINS * expected and _beyond(found.sum(), len(rows), expected)
    # As when a table with copies in it was split, which leaves twins in training too.
    copied = found.sum() > ABOVE_CHANCE * lucky and found.sum() >= AGREEING_SHARE[task] * alike
    copied &= found.mean() >= WARNING_SHARE
    return found & (more or copied), lucky if copied else round(expected * len(rows))


def _beyond(hits: int, tries: int, chance: float) -> bool:
    return bool(hits and bdtrc(hits - 1, tries, min(chance, 1)) < ALPHA)


def _keys(frame: pd.DataFrame, names: list[str]) -> np.ndarray:
    return _mixed((hashed(frame[name]) for name in names), len(frame))


def _mixed(hashes: Iterable[np.ndarray], rows: int) -> np.ndarray:
    keys = np.zeros(rows, dtype="uint64")
    for each in hashes:
        keys = keys * MIXER + each
    return keys
