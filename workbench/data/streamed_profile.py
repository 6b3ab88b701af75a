"""The profile of a table that was sampled, with counts, ranges and means from all its rows."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.columns import with_columns
from workbench.data.profile import ColumnProfile, Profile, iso, profile_table
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.problem.derived_target import derived_values
from workbench.problem.loading import scan_of
from workbench.sources.batches import apply_formats
from workbench.sources.table import Table

MOST_COUNTED = 10_000  # distinct values of a column; past that the sample's count stands
NOTE = (
    "Counts, ranges, means and missing values are of all the rows. Duplicate rows, and more than "
    f"{MOST_COUNTED:,} distinct values, are counted in the sample."
)


@dataclass
class Totals:
    """Of one column. Dates are added up as microseconds."""

    levels: Counter[Any] | None
    filled: int = 0
    unparsed: int = 0
    sum: float = 0
    ends: list[Any] = field(default_factory=list)

    def add(self, values: pd.Series) -> None:
        known = values.dropna()
        self.filled += len(known)
        if len(known) and known.dtype.kind in "ifM":
            self.ends = [min([known.min(), *self.ends]), max([known.max(), *self.ends])]
            self.sum += (
                known.to_numpy()
                .astype("int64" if known.dtype.kind == "M" else float)
                .sum(dtype=float)
            )
        if self.levels is not None:
            counts = known.value_counts(sort=False)
            self.levels.update(counts[counts > 0].to_dict())
            self.levels = self.levels if len(self.levels) <= MOST_COUNTED else None

    def exact(self, sampled: ColumnProfile, rows: int) -> ColumnProfile:
        figures: dict[str, Any] = {"missing": rows - self.filled, "unparsed": self.unparsed}
        if self.ends and isinstance(self.ends[0], pd.Timestamp):
            mean = pd.Timestamp(round(self.sum / self.filled), unit="us").round("s")
            figures |= dict(zip(("min", "max", "mean"), map(iso, (*self.ends, mean)), strict=True))
        elif self.ends:
            low, high = (np.asarray(end).item() for end in self.ends)
            figures |= {"min": low, "max": high, "mean": float(self.sum / self.filled)}
        if self.levels:
            figures["distinct"] = len(self.levels)
            figures |= {"top": self.levels.most_common(1)[0][0]} if sampled.top else {}
        return sampled.model_copy(update=figures)


def whole_profile(table: Table, progress: Callable[[float], None] = lambda share: None) -> Profile:
    """One pass, with each cell read as it would be in a table that is held whole."""
    profile = profile_table(table)
    if not table.sample:
        return profile
    totals = {
        each.name: Totals(Counter() if each.distinct <= MOST_COUNTED else None)
        for each in profile.columns
    }
    rows = 0
    for cells in scan_of(table).batches():
        frame, failed = apply_formats(cells, table.as_read.formats)
        if table.derived:
            target, steps = table.derived
            frame = with_columns(frame, {target: derived_values(frame, steps, target)})
        for name, values in frame.items():
            totals[name].add(values)
            totals[name].unparsed += int(np.sum(failed.get(name, 0)))
        rows += len(cells)
        progress(rows / table.rows)
    changes = {
        "rows": rows,
        "sampled": len(table.frame),
        "memory": round(profile.memory * rows / profile.rows),
        "columns": [totals[each.name].exact(each, rows) for each in profile.columns],
        "notes": [*profile.notes[:1], NOTE, *profile.notes[1:]],
    }
    return profile.model_copy(update=changes)


@analysis("totals", "Counting all the rows", ())
def TOTALS(context: Context) -> Profile:
    return whole_profile(context.table, lambda share: context.progress(share, "Counting"))
