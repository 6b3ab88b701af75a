"""From typed rows to a model's numbers, and to the flags of rows that lie outside its domain."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.applicability_domain import Domain
from workbench.base.columns import OUTSIDE_WHERE, as_floats
from workbench.estimators.blend import response

CHUNK_ROWS = 10_000  # a prepared row may hold 2,000 numbers, in a matrix for each style
COLUMN_SEPARATOR = "; "


def responses(estimator: Any, frame: pd.DataFrame, classes: int = 0) -> np.ndarray:
    """Numbers, segment numbers, or a column of probabilities for each of the `classes`."""
    if len(frame) == 0:
        return np.zeros((0, classes) if classes else 0)
    if len(frame) > CHUNK_ROWS:
        chunks = (frame.iloc[at : at + CHUNK_ROWS] for at in range(0, len(frame), CHUNK_ROWS))
        return np.concatenate([responses(estimator, chunk) for chunk in chunks])
    with warnings.catch_warnings(action="ignore"):  # huge values overflow, and are flagged
        return response(estimator, frame)


def outside_where(cells: pd.DataFrame) -> dict[str, pd.Series]:
    """The rows that a model's query has marked, since its WHERE would leave them out."""
    return {OUTSIDE_WHERE: cells[OUTSIDE_WHERE].eq(True)} if OUTSIDE_WHERE in cells else {}


def domain_flags(
    frame: pd.DataFrame,
    unreadable: Mapping[str, Any],
    names: list[str],
    domain: Domain,
    exposure: str | None,
    past_values: Mapping[str, str],
    related: Mapping[str, np.ndarray],
) -> list[np.ndarray]:
    """Whether each row is out of domain, and those of the `names` that are: beyond their range,
    unreadable, empty where training hardly ever was, or without their past values. `related` has
    the same for the columns of related tables. `unreadable` may hold what `outside_where` gives.
    """
    outside = domain.outside(frame)
    flags = np.zeros((len(frame), len(names)), bool)
    position = {name: at for at, name in enumerate(names)}
    flags[:, [position[name] for name in outside.columns]] = outside.to_numpy()
    for name in position.keys() & unreadable.keys():
        flags[:, position[name]] |= np.asarray(unreadable[name])
    for name in domain.complete:
        flags[:, position[name]] |= pd.isna(frame[name].array)
    if exposure:  # without which there is no prediction
        flags[:, position[exposure]] |= ~(as_floats(frame[exposure]) >= 0)
    for hidden, name in past_values.items():
        flags[:, position[name]] |= pd.isna(frame[hidden].array)
    if OUTSIDE_WHERE in unreadable:
        related = {**related, OUTSIDE_WHERE: np.asarray(unreadable[OUTSIDE_WHERE])}
    names, flags = [*names, *related], np.column_stack([flags, *related.values()])
    flagged, columns = flags.any(axis=1), np.full(len(frame), "", object)
    for row in np.flatnonzero(flagged):
        columns[row] = COLUMN_SEPARATOR.join(names[at] for at in np.flatnonzero(flags[row]))
    return [np.asarray(flagged), columns]
