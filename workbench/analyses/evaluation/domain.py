"""What a model was trained on, and which cells of other rows lie beyond it."""

from functools import cached_property

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats, as_levels, column_kind, is_hidden
from workbench.base.values import Result

# New rows are nearly always later than the training rows, so flagging every later date would flag
# them all. A time is outside once it is this share of the training span past its end.
LATER_SHARE = 0.5


class Domain(Result):
    """The range of each number and date (in days since 1970), and the levels of each category.

    Free text has no domain, since every new text differs. An empty cell is never outside.
    """

    ranges: dict[str, tuple[float, float]] = {}
    levels: dict[str, list[str]] = {}

    @classmethod
    def of(cls, X: pd.DataFrame, time: str | None = None) -> "Domain":
        """Give it the columns that the model reads. `time` names one that moves on like a date."""
        ranges, levels = {}, {}
        for name, column in X.items():
            kind = column_kind(column)
            if is_hidden(name) or kind == "text" or column.isna().all():
                continue
            if kind == "category":
                if name != time:
                    seen = as_levels(column).remove_unused_categories()
                    levels[name] = sorted(seen.categories)
            elif not np.isnan(values := as_floats(column)).all():
                low, high = float(np.nanmin(values)), float(np.nanmax(values))
                later = LATER_SHARE * (high - low) if kind == "date" or name == time else 0
                ranges[name] = (low, high + later)
        return cls(ranges=ranges, levels=levels)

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
