"""The audited rows that are in the training file: by which columns to ask, and what to count."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.base.columns import column_kind, known_floats
from workbench.base.task_type import TaskType
from workbench.checks.duplicate_rows import ABOVE_CHANCE, AGREEING_SHARE, WARNING_SHARE
from workbench.checks.evidence.seen_rows import hashed, is_beyond, is_in, share_rows
from workbench.checks.id_column import identifies
from workbench.estimators.permutation import scrambled

SAME_UNDER_ID = 0.9
DENSE = 1.25  # a row counter starts at 0 or 1, and its maximum is at most this times the rows


@dataclass(frozen=True, eq=False)
class Matches:
    """The rows that are `shared`, by these `columns`. Coincidence would match `by_chance` rows."""

    shared: np.ndarray
    columns: list[str]
    by_chance: int


def numbers_its_rows(column: pd.Series) -> bool:
    """Whether it is a row counter, which two files can share without sharing a row."""
    if column_kind(column) != "number" or not len(values := known_floats(column)):
        return False
    return bool(values.min() in (0, 1) and values.max() <= DENSE * len(values) and column.is_unique)


def equal_rows(
    rows: pd.DataFrame, training: pd.DataFrame, names: list[str], name: str | None = None
) -> np.ndarray:
    """Which have an equal in these columns, and in the one that would `name` them."""
    ids = [name] if name else []
    found = is_in(hashed(rows[ids + names], ids), hashed(training[ids + names], ids))
    return found & rows[ids].notna().all(axis=1).to_numpy()


def shared_rows(
    rows: pd.DataFrame, training: pd.DataFrame, ids: Collection[str], target: str, task: TaskType
) -> Matches:
    """Rows are one if they agree in an id and all else, or in too much for coincidence."""
    ids = [n for n in training if n != target and (n in ids or identifies(rows[n]))]
    # A column such as `split` has one value in each file, and would tell every copy apart.
    varied = [n for n in training if n not in ids and rows[n].head(10_000).nunique(False) > 1]
    names = sorted(varied, key=lambda name: name == target)
    copies = _copies(rows, training, names, target, task)
    for name in ids:
        same = equal_rows(rows, training, names, name)
        if numbers_its_rows(rows[name]):
            named = equal_rows(rows, training, [], name).sum()
            lucky = equal_rows(scrambled(rows, [name]), training, names, name).sum()
            if same.sum() < SAME_UNDER_ID * named or not is_beyond(same.sum(), lucky + 1):
                continue
        if same.sum() >= SAME_UNDER_ID * copies.shared.sum():
            return Matches(same, [name, *names], 0)
        return Matches(same | copies.shared, names, copies.by_chance)
    return copies


def _copies(
    rows: pd.DataFrame, training: pd.DataFrame, names: list[str], target: str, task: TaskType
) -> Matches:
    """Every copy counts, since the model recalls each of them."""
    nothing = np.zeros(len(rows), dtype=bool)
    if not (inputs := [name for name in names if name != target]):
        return Matches(nothing, names, len(rows))
    ours, theirs = hashed(rows[names]), hashed(training[names])
    found = is_in(ours, theirs)
    lucky = int(is_in(hashed(scrambled(rows[names], names)), theirs).sum())
    # As `duplicate-rows` has it: a table with copies was split, which leaves twins in training too.
    if (
        found.mean() >= WARNING_SHARE
        and found.sum() > ABOVE_CHANCE * lucky
        and found.sum() >= AGREEING_SHARE[task] * equal_rows(rows, training, inputs).sum()
    ):
        return Matches(found, names, lucky)
    if not found.any():
        return Matches(nothing, names, lucky)
    twins = pd.Series(theirs).duplicated(keep=False).mean()
    shared = found if share_rows(theirs, ours, lucky) else nothing
    return Matches(shared, names, max(lucky, round(twins * len(rows))))
