"""What a model was trained on, and which cells of other rows lie beyond it."""

from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats, as_levels, column_kind, is_hidden
from workbench.base.errors import listed
from workbench.base.splits import period_codes
from workbench.base.values import Result

HARDLY_EVER = 0.01  # the share of empty cells in training, below which an empty cell is flagged
BY_CHANCE = 1e-4  # that rows like the training rows would all be empty in a column
# New rows are nearly always later than the training rows, so flagging every later time would flag
# them all. A time is outside once it is the training span past its end, and a date at least a year.
YEAR_DAYS = 366
CALENDAR = {"quarter": (1, 4), "month": (1, 12), "week": (1, 53), "day": (1, 31)}
CALENDAR |= {"day_of_year": (1, 366), "day_of_week": (0, 6), "hour": (0, 23)}
SAME_SHARE = 0.7  # of the rows; a date in UTC is a day ahead of a local one for some hours
COMPARED_ROWS = 2_000


class Domain(Result):
    """The range of each number and date (in days since 1970), and the levels of each category.

    Free text has no domain, since every new text differs. An empty cell is never outside, but
    `empty` has their share in each column.
    """

    ranges: dict[str, tuple[float, float]] = {}
    levels: dict[str, list[str]] = {}
    empty: dict[str, float] = {}

    @classmethod
    def of(cls, X: pd.DataFrame, time: pd.Series | None = None) -> "Domain":
        """Give it the columns that the model reads, and the same rows' time if they have one."""
        ranges, levels, some = {}, {}, slice(None, None, len(X) // COMPARED_ROWS + 1)
        clocks = [] if time is None else [time]
        dates = [c[some] for c in (*clocks, *(X[n] for n in X)) if column_kind(c) == "date"]
        periods = None if time is None else period_codes(time[some])
        for name, column in X.items():
            kind = column_kind(column)
            if is_hidden(name) or kind == "text" or column.isna().all():
                continue
            moves = periods is not None and moves_with(column[some], periods)
            if kind == "category":
                if not moves:
                    levels[name] = sorted(as_levels(column).unique().dropna())
            elif not np.isnan(values := as_floats(column)).all():
                low, high = float(np.nanmin(values)), float(np.nanmax(values))
                if kind == "date":
                    high += max(high - low, YEAR_DAYS)
                elif part := calendar_range(column[some], dates):
                    low, high = min(low, part[0]), max(high, part[1])
                elif moves:
                    high += max(high - low, 1)
                ranges[name] = (low, high)
        empty = {name: float(X[name].isna().mean()) for name in X if not is_hidden(name)}
        return cls(ranges=ranges, levels=levels, empty=empty)

    @cached_property
    def complete(self) -> list[str]:
        """The columns that were hardly ever empty."""
        return [name for name, share in self.empty.items() if share <= HARDLY_EVER]

    def only(self, names: Collection[str]) -> "Domain":
        return Domain(
            ranges={name: each for name, each in self.ranges.items() if name in names},
            levels={name: each for name, each in self.levels.items() if name in names},
            empty={name: each for name, each in self.empty.items() if name in names},
        )

    def emptied(self, empty_cells: Mapping[str, int], rows: int) -> list[str]:
        """The columns that are empty in all of these `rows`, as training rows would not be."""
        return [
            name
            for name, share in self.empty.items()
            if empty_cells.get(name) == rows > 0
            and (share <= HARDLY_EVER or share**rows < BY_CHANCE)
        ]

    @cached_property
    def _known(self) -> dict[str, frozenset[str]]:
        return {name: frozenset(levels) for name, levels in self.levels.items()}

    def outside(self, X: pd.DataFrame) -> pd.DataFrame:
        """True for each cell beyond its range or unseen, in the columns of `X` that have either."""
        names, flags = [], []
        for name, column in X.items():
            if name in self.levels:
                cells, known = as_levels(column), self._known[name]
                unseen = [level not in known for level in cells.categories.tolist()]
                flags.append(np.array([*unseen, False])[cells.codes])
            elif name in self.ranges:
                low, high = self.ranges[name]
                values = as_floats(column) if column.dtype.kind == "M" else column.to_numpy(float)
                flags.append((values < low) | (values > high))
            else:
                continue
            names.append(name)
        matrix = np.array(flags, dtype=bool).reshape(len(names), len(X)).T
        return pd.DataFrame(matrix, index=X.index, columns=names)


def emptied_warning(names: list[str]) -> str:
    verb, were = ("is", "it was") if len(names) == 1 else ("are", "they were")
    return (
        f"{listed(names)} {verb} empty in every row, but {were} filled in training, so the "
        "model's scores do not hold for these predictions."
    )


def moves_with(column: pd.Series, periods: np.ndarray) -> bool:
    """Whether it is the time in other words: it only rises, or each level has its own stretch."""
    known = column.notna().to_numpy() & (periods >= 0)
    order = np.argsort(periods[known], kind="stable")
    if column_kind(column) == "category":
        values = pd.factorize(column[known].iloc[order])[0].astype(float)
    else:
        values = as_floats(column)[known][order]
    # Within a period the rows have no order, so each period is judged by its extremes.
    ends = pd.Series(values).groupby(periods[known][order]).agg(["min", "max"]).to_numpy()
    rises = (ends[1:, 0] >= ends[:-1, 1]).all()
    if len(ends) < 2 or not rises:
        return False
    is_constant_within = (ends[:, 0] == ends[:, 1]).mean() > 0.5
    return bool(is_constant_within and np.ptp(ends) > 0.5)


def calendar_range(column: pd.Series, dates: list[pd.Series]) -> tuple[float, float] | None:
    """All that the column could be, if it is a part of one of these dates."""
    values = as_floats(column)
    for date in dates:
        for part, (low, high) in (CALENDAR | {"year": (0, 0)}).items():
            parts = date.dt.isocalendar().week if part == "week" else getattr(date.dt, part)
            known = parts.to_numpy(float, na_value=np.nan)
            same = values == known
            # Two columns that are nearly always 1 agree by chance.
            varied = pd.Series(known[same]).nunique() > 2
            if same.mean() >= (SAME_SHARE if varied else 0.98) and (part != "hour" or varied):
                last = np.nanmax(values)
                return (last, last + 1) if part == "year" else (low, high)
    return None
