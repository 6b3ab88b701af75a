"""How much each row counts: its weight, and its exposure."""

import numpy as np
import pandas as pd

from workbench.base.columns import HIDDEN, as_floats
from workbench.base.metrics import Weights, as_rows
from workbench.base.step_context import StepContext


def amounts_in(rows: pd.DataFrame, name: str | None) -> Weights:
    """A weight or exposure column, as it was before any step."""
    if name is None:
        return None
    return as_floats(rows[HIDDEN + name] if HIDDEN + name in rows else rows[name])


def as_rates(rows: pd.DataFrame, y: np.ndarray, roles: StepContext) -> tuple[np.ndarray, Weights]:
    """What a model learns: the target for each unit of exposure, and the weight of each row.

    A rate over twice the exposure is twice the evidence. The weights average 1, so that a
    penalty means the same in any units.
    """
    weights, exposure = amounts_in(rows, roles.weight), amounts_in(rows, roles.exposure)
    if exposure is not None:
        y, weights = y / exposure, exposure if weights is None else weights * exposure
    return y, as_rows(weights)


def times_exposure(rates: np.ndarray, rows: pd.DataFrame, name: str | None) -> np.ndarray:
    """There is no prediction for an exposure that is missing, negative or infinite."""
    if (exposure := amounts_in(rows, name)) is None:
        return rates
    return rates * np.where(np.isfinite(exposure) & (exposure >= 0), exposure, np.nan)
