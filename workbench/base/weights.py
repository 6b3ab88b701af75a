"""How much each row counts: its weight, its exposure, and the rows that it stands for."""

import numpy as np
import pandas as pd

from workbench.base.columns import HIDDEN, as_floats, with_columns
from workbench.base.metrics import Weights, as_rows
from workbench.base.step_context import StepContext

# The source rows that a row stands for: one over its chance of being drawn. Only a sample with
# more than its share of a rare class has this column, so new rows never need it.
SAMPLE_WEIGHT = HIDDEN + "(sample weight)"
LEAST_SHARE = 0.2  # of an even share of a stratified sample, that a class gets if it has the rows


def sample_weights(rows: pd.DataFrame) -> Weights:
    return rows[SAMPLE_WEIGHT].to_numpy() if SAMPLE_WEIGHT in rows else None


def with_sample_weights(rows: pd.DataFrame, weights: Weights) -> pd.DataFrame:
    """`rows` are some of a sample's, whose index gives their positions in `weights`."""
    return rows if weights is None else with_columns(rows, {SAMPLE_WEIGHT: weights[rows.index]})


def stratified_sample(y: np.ndarray, rows: int, seed: int) -> tuple[np.ndarray, Weights]:
    """The positions of so many `rows`, with every class, and weights if a rare one gets extra."""
    sizes = np.bincount(y)
    least = np.minimum(sizes, np.ceil(LEAST_SHARE * rows / np.count_nonzero(sizes)))
    is_rare = sizes * rows / len(y) < least
    rate = (rows - least[is_rare].sum()) / max(sizes[~is_rare].sum(), 1)
    ends = np.round(np.cumsum(np.where(is_rare, least, rate * sizes)))
    counts = np.clip(np.diff(ends, prepend=0), 1, sizes).astype(int)
    random = np.random.default_rng(seed)
    drawn = [random.choice(np.flatnonzero(y == k), n, replace=False) for k, n in enumerate(counts)]
    kept = np.sort(np.concatenate(drawn))
    return kept, sizes[y[kept]] / counts[y[kept]] if is_rare.any() else None


def standing_for(rows: pd.DataFrame, weights: Weights) -> pd.DataFrame:
    """Each of these rows then stands for `weights` times as many as it did."""
    if weights is None:
        return rows
    return with_columns(rows, {SAMPLE_WEIGHT: _product(sample_weights(rows), weights)})


def uniform_positions(rows: int, weights: Weights) -> np.ndarray:
    """Of so many `rows`, as many as a uniform sample would hold, for what cannot take `weights`.

    It is a systematic sample within each weight, so each class gets its share to within a row.
    """
    if weights is None or not rows:
        return np.arange(rows)
    order = np.argsort(-weights, kind="stable")
    taken = np.floor(np.cumsum(weights[order] / weights.max()) + 0.5)
    return np.sort(order[np.diff(taken, prepend=0) > 0])


def uniform_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """The `uniform_positions` of these rows, which then need no weights."""
    if (weights := sample_weights(rows)) is None:
        return rows
    return rows.iloc[uniform_positions(len(rows), weights)].drop(columns=SAMPLE_WEIGHT)


def class_weights(y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The mean weight of each class that `y` holds, in their order."""
    return np.asarray(pd.Series(weights).groupby(y).mean())


def amount_columns(rows: pd.DataFrame, roles: StepContext) -> pd.DataFrame:
    """Only the columns that say how much a row counts."""
    return rows[[name for name in (*roles.amounts, SAMPLE_WEIGHT) if name in rows]]


def amounts_in(rows: pd.DataFrame, name: str | None) -> Weights:
    """A weight or exposure column, as it was before any step."""
    if name is None:
        return None
    return as_floats(rows[HIDDEN + name] if HIDDEN + name in rows else rows[name])


def weights_in(rows: pd.DataFrame, roles: StepContext) -> Weights:
    """Of each row in a score: the goal's weight times the sample's."""
    return _product(amounts_in(rows, roles.weight), sample_weights(rows))


def _product(first: Weights, second: Weights) -> Weights:
    if first is None or second is None:
        return second if first is None else first
    return np.asarray(first * second)


def as_counts(weights: Weights, rows: pd.DataFrame) -> Weights:
    """Scaled so that they add up to the number of source rows that the `rows` stand for."""
    if weights is None or (sampled := sample_weights(rows)) is None:
        return as_rows(weights)
    return np.asarray(weights * (sampled.sum() / weights.sum()))


def as_rates(rows: pd.DataFrame, y: np.ndarray, roles: StepContext) -> tuple[np.ndarray, Weights]:
    """What a model learns: the target for each unit of exposure, and the weight of each row.

    A rate over twice the exposure is twice the evidence. The weights average 1, so that a
    penalty means the same in any units.
    """
    exposure = amounts_in(rows, roles.exposure)
    rates = y if exposure is None else y / exposure
    return rates, as_rows(_product(weights_in(rows, roles), exposure))


def times_exposure(rates: np.ndarray, rows: pd.DataFrame, name: str | None) -> np.ndarray:
    """There is no prediction for an exposure that is missing, negative or infinite."""
    if (exposure := amounts_in(rows, name)) is None:
        return rates
    return rates * np.where(np.isfinite(exposure) & (exposure >= 0), exposure, np.nan)
