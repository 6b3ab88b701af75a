"""How much of a sum is there, when some of the readings that were gathered into it are missing."""

import numpy as np
import pandas as pd
from scipy.ndimage import convolve1d

from workbench.sources import times
from workbench.sources.as_of import DAY
from workbench.tasks.forecast.calendar import WEEK
from workbench.tasks.forecast.frequency import calendar_of
from workbench.tasks.forecast.grid import HABIT, MOST_CELLS, Grid, is_slower

LEAST_SEEN = 0.5  # a period with a smaller share is unknown as a whole


def seen_shares(grid: Grid) -> np.ndarray:
    """By series and period. Each reading counts by what is usual at its time of the week."""
    known, shares = grid.rows.dropna(), np.ones((len(grid.keys), grid.periods))
    own = calendar_of(known["time"], None, known["series"].to_numpy())
    if not own.regular or own.seconds > 0.9 * grid.calendar.seconds:
        return shares
    bounds = grid.calendar.times(grid.first + np.array([0, grid.periods]))
    first, last = own.periods(pd.Series(bounds)).astype(int)
    starts = own.times(np.arange(first, last + 1))
    periods = grid.calendar.periods(pd.Series(starts)) - grid.first
    exists = times.exists(starts, grid.format) if grid.format else np.ones(len(starts), bool)
    cycle = own.periods_in(WEEK if (bounds[1] - bounds[0]).days >= 7 * HABIT else DAY) or 1
    known = known.assign(slot=own.periods(known["time"]).astype(int) - first, y=known["y"].abs())
    for _, rows in known.groupby(known["series"] // max(MOST_CELLS // len(starts), 1)):
        table = rows.groupby(["slot", "series"])["y"].sum().unstack().reindex(range(len(starts)))
        usual = _usual(table.to_numpy(), cycle)
        is_missing = (usual > 0) & table.isna() & exists[:, None] & ~is_slower(table.to_numpy().T)
        is_missing &= ~_closed_each_year(table.notna(), is_missing, starts)
        seen, missing = ((each * usual).groupby(periods).sum() for each in (table >= 0, is_missing))
        found = (seen / (seen + missing)).reindex(range(grid.periods)).fillna(1)
        shares[table.columns] = found.where(found >= LEAST_SEEN).T
    return shares


def _usual(values: np.ndarray, cycle: int) -> np.ndarray:
    """By time and series, the mean at that place of the nearby cycles; 0 if it is mostly empty."""
    padded = np.pad(values, ((0, -len(values) % cycle), (0, 0)), constant_values=np.nan)
    cycles = padded.reshape(-1, cycle, values.shape[1])
    is_seen = ~np.isnan(cycles)
    total, seen, going = (
        convolve1d(each.astype(float), np.ones(2 * HABIT + 1), axis=0, mode="constant")
        for each in (np.nan_to_num(cycles), is_seen, is_seen.any(axis=1, keepdims=True))
    )
    usual = np.where(seen > going / 2, total / np.maximum(seen, 1), 0)
    return usual.reshape(padded.shape)[: len(values)]


def _closed_each_year(
    is_seen: pd.DataFrame, is_missing: pd.DataFrame, starts: pd.DatetimeIndex
) -> np.ndarray:
    """Holidays: a date, or a day such as November's fourth Thursday, that never has a reading."""
    closed = np.zeros(is_seen.shape, bool)
    for day in ([starts.day], [starts.day_of_week, (starts.day - 1) // 7]):
        keys = [starts.month, *day, starts.time]
        is_repeated = is_missing.groupby(keys).transform("sum") > 1
        closed |= (is_repeated & ~is_seen.groupby(keys).transform("any")).to_numpy()
    return closed
