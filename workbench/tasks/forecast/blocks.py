"""Days or weeks in blocks of four weeks, where the yearly season stands out from their noise."""

import math
from dataclasses import replace

import numpy as np

from workbench.tasks.forecast.decomposition import is_year
from workbench.tasks.forecast.inputs import Inputs
from workbench.tasks.forecast.models import forecasts
from workbench.tasks.forecast.panel import Panel
from workbench.tasks.forecast.totals import running_sums

BLOCKS_OF_A_YEAR = 13
BLOCK_MODEL = "smoothing"


def block_length(panel: Panel) -> int | None:
    """In periods. Blocks do not read the columns known ahead, and would undo their effect."""
    year = max(panel.seasons, default=1)
    length = year // BLOCKS_OF_A_YEAR
    return length if is_year(panel, year) and length <= panel.horizon and not panel.ahead else None


def block_forecasts(summed: Inputs, origin: int, length: int) -> np.ndarray:
    """By total and step, each with an even share of its block. NaN without a year of blocks."""
    panel, count = summed.panel, origin // length
    if count < BLOCKS_OF_A_YEAR:
        return np.full((len(panel.values), panel.horizon), np.nan)
    past = summed.filled[:, origin - count * length : origin]
    blocks = replace(
        panel,
        values=past.reshape(len(past), count, length).mean(axis=2),
        horizon=math.ceil(panel.horizon / length),
        seasons=(BLOCKS_OF_A_YEAR,),
        holidays=None,
    )
    origins = np.full((1, len(past)), count)
    (found,) = forecasts(Inputs(blocks), BLOCK_MODEL, origins, slice(None), mean=True)
    return np.asarray(found.repeat(length, axis=1)[:, : panel.horizon])


def sums_around(values: np.ndarray, length: int) -> np.ndarray:
    """For each step, the sum of the `length` steps nearest to it."""
    steps = values.shape[-1]
    starts = np.clip(np.arange(steps) - length // 2, 0, steps - length)
    return running_sums(values, length)[..., starts]
