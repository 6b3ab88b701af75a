"""A table at a glance: its scale, and a line on each column."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.columns import with_columns
from workbench.base.read_options import Kind
from workbench.base.text import byte_size, count
from workbench.base.values import Result
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.problem.derived_target import derived_values
from workbench.problem.loading import scan_of
from workbench.sources.batches import apply_formats
from workbench.sources.sampling import uniform_frame
from workbench.sources.table import Table

THREADS = 4
BLENDED_COLUMNS = 3
MOST_CODES = 20  # whole numbers with more distinct values than this read as a measure
MOST_SPARSE_CODES = 60  # or this many, if they are scattered as codes are: 33, 171, 9003
ROWS_PER_CODE = 10
MOSTLY_ZERO = 0.5
JAGGED = 0.6  # of the rows; more than chance gives with ten rows to a value
MEASURE_WORDS = ("count", "num", "age", "year", "amount", "total", "price", "units", "score")
MOST_COUNTED = 10_000  # distinct values of a column; past that the sample's count stands
SAMPLED_NOTE = (
    "Counts, ranges, means and missing values are of all the rows. Duplicate rows, and more than "
    f"{MOST_COUNTED:,} distinct values, are counted in the sample."
)


class ColumnProfile(Result):
    """`min`, `max` and `mean` are numbers, or ISO dates. `top` is the commonest level."""

    name: str
    kind: Kind
    missing: int
    distinct: int
    min: int | float | str | None = None
    max: int | float | str | None = None
    mean: float | str | None = None
    top: str | None = None
    unit: str = ""
    unparsed: int = 0
    looks_categorical: bool = False


class Profile(Result):
    rows: int
    memory: int  # bytes
    duplicate_rows: int
    notes: list[str]
    columns: list[ColumnProfile]
    sampled: int = 0  # the rows that are held, if not all

    @property
    def scale(self) -> str:
        where = " in the sample" if self.sampled else ""
        return (
            f"{count(self.rows, 'row')} × {count(len(self.columns), 'column')}, "
            f"{byte_size(self.memory)} in memory, "
            f"{count(self.duplicate_rows, 'duplicate row')}{where}"
        )


def profile_table(table: Table) -> Profile:
    table = replace(table, frame=uniform_frame(table))
    with ThreadPoolExecutor(THREADS) as pool:  # sorting releases the GIL
        columns = list(pool.map(partial(profile_column, table), table.frame))
    columns = [each.model_copy(update={"unit": table.formats[each.name].unit}) for each in columns]
    varied_first = [each.name for each in sorted(columns, key=lambda each: -each.distinct)]
    all_differ = any(each.distinct == len(table.frame) for each in columns)
    return Profile(
        rows=len(table.frame),
        memory=int(table.frame.memory_usage(deep=True).sum()),
        duplicate_rows=0 if all_differ else count_duplicates(table.frame[varied_first]),
        notes=list(table.notes),
        columns=columns,
    )


def profile_column(table: Table, name: str) -> ColumnProfile:
    values, kind = table.frame[name], table.formats[name].kind
    figures: dict[str, object] = {}
    if values.dtype.kind in "ifM":
        ordered = np.sort(values.to_numpy())[: values.count()]  # missing values sort last
        distinct = ordered[np.r_[True, ordered[1:] != ordered[:-1]]] if len(ordered) else ordered
        filled, levels = len(ordered), len(distinct)
        if filled and values.dtype.kind == "M":
            moments = {"min": values.min(), "max": values.max(), "mean": values.mean().round("s")}
            figures = {key: iso(moment) for key, moment in moments.items()}
        elif filled:
            figures = {
                "min": ordered[0].item(),
                "max": ordered[-1].item(),
                "mean": float(ordered.mean()),
                "looks_categorical": kind == "numeric"
                and name not in table.options.kinds
                and looks_like_codes(name, ordered, distinct),
            }
    else:
        counts = values.value_counts(sort=False)
        filled, levels = int(counts.sum()), int((counts > 0).sum())
        if levels < filled:
            figures = {"top": counts.idxmax()}
    return ColumnProfile.model_validate(
        {"name": name, "kind": kind, "missing": len(values) - filled, "distinct": levels}
        | {"unparsed": table.unparsed.get(name, 0), **figures}
    )


def iso(moment: pd.Timestamp) -> str:
    """ISO 8601, without a time of day if it is midnight."""
    return str(moment.isoformat()).removesuffix("T00:00:00")


def looks_like_codes(name: str, ordered: np.ndarray, distinct: np.ndarray) -> bool:
    """Whether sorted values are few whole numbers that may stand for categories."""
    rows = len(ordered)
    if not 2 <= len(distinct) <= min(MOST_SPARSE_CODES, rows / ROWS_PER_CODE):
        return False
    if (distinct % 1 != 0).any() or distinct[0] < -1:
        return False
    words = "".join(letter if letter.isalpha() else " " for letter in name.lower()).split()
    if any(word.removesuffix("s") in MEASURE_WORDS or word in MEASURE_WORDS for word in words):
        return False
    # Counts and amounts pile up at zero.
    if len(distinct) > 4 and ordered[int(MOSTLY_ZERO * rows)] == 0:
        return False
    if len(distinct) <= MOST_CODES or distinct[-1] - distinct[0] > 2 * len(distinct):
        return True
    # A measure's counts rise and fall once; those of codes jump about.
    shares = np.diff(np.searchsorted(ordered, distinct), append=rows) / rows
    return bool(np.abs(np.diff(shares)).sum() > 2 * shares.max() + JAGGED)


def count_duplicates(frame: pd.DataFrame) -> int:
    """Rows that repeat an earlier one. It is quickest with the most varied columns first."""
    rows = _suspects(frame)
    groups = np.zeros(len(rows), "int64")
    for name in frame:
        if not len(rows):
            break
        codes, distinct = pd.factorize(frame[name].iloc[rows], use_na_sentinel=False)
        groups = pd.factorize(groups * len(distinct) + codes)[0]
        shared = np.bincount(groups)[groups] > 1
        rows, groups = rows[shared], groups[shared]
    return len(rows) - len(pd.unique(groups))


def _suspects(frame: pd.DataFrame) -> np.ndarray:
    """The rows that share a blend of their first few numbers: sorting is quicker than hashing."""
    blend = np.zeros(len(frame))
    with np.errstate(all="ignore"):
        for name in frame.select_dtypes("number").columns[:BLENDED_COLUMNS]:
            blend *= np.pi
            blend += frame[name].to_numpy()
    ordered = np.sort(blend)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    return np.flatnonzero(pd.Series(blend, copy=False).isin(repeated) | np.isnan(blend))


@dataclass
class Totals:
    """Of one column. Dates are added up as microseconds."""

    levels: Counter[Any] | None
    filled: int = 0
    unit: str = ""
    unparsed: int = 0
    sum: float = 0
    ends: list[Any] = field(default_factory=list)

    def add(self, values: pd.Series) -> None:
        known = values.dropna()
        self.filled += len(known)
        if len(known) and known.dtype.kind in "ifM":
            self.ends = [min([known.min(), *self.ends]), max([known.max(), *self.ends])]
            numbers = known.to_numpy().astype("int64" if known.dtype.kind == "M" else float)
            self.sum += numbers.sum(dtype=float)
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
            if sampled.top:
                figures["top"] = self.levels.most_common(1)[0][0]
        return sampled.model_copy(update=figures)


def whole_profile(table: Table, progress: Callable[[float], None] = lambda share: None) -> Profile:
    """Of a sampled table, with counts, ranges and means from one pass over all its rows."""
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
        "notes": [*profile.notes[:1], SAMPLED_NOTE, *profile.notes[1:]],
    }
    return profile.model_copy(update=changes)


@analysis("totals", "Counting all the rows", ())
def TOTALS(context: Context) -> Profile:
    return whole_profile(context.table, lambda share: context.progress(share, "Counting"))
