"""A column made ready to compare: its usable rows, its scale, and its groups."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.base.columns import level_text
from workbench.base.errors import WorkbenchError, listed
from workbench.base.metrics import Weights
from workbench.base.splits import group_codes, period_codes
from workbench.base.text import count
from workbench.data import plots
from workbench.data.compare import effect_size as effects
from workbench.data.compare.comparison import Group, Scale
from workbench.data.compare.samples import Samples
from workbench.sources.formats import TRUTH, folded

MOST_GROUPS = 50
FEWEST_ROWS = 2
CONTROL_NAMES = ("control", "baseline", "reference", "placebo", "before", "old")


@dataclass(frozen=True)
class Measure:
    """`values` has one entry for each of `rows`, and `places` their positions in each group."""

    name: str
    rows: pd.DataFrame
    values: pd.Series
    scale: Scale
    level: str | None
    places: dict[str, np.ndarray]
    group: str | None
    time: str | None
    notes: list[str]
    weights: Weights = None

    def both(self, base: str, other: str) -> np.ndarray:
        return np.concatenate([self.places[base], self.places[other]])

    def samples(self, base: str, other: str) -> Samples:
        places = self.both(base, other)
        numbers = self.values.cat.codes if self.scale == "mix" else self.values
        return Samples(
            values=numbers.to_numpy(float)[places],
            arm=np.repeat([0, 1], [len(self.places[base]), len(self.places[other])]),
            groups=group_codes(self.rows[self.group].iloc[places]) if self.group else None,
            periods=period_codes(self.rows[self.time])[places] if self.time else None,
            group=self.group,
            time=self.time,
        )

    def summary(self, name: str) -> Group:
        places = self.places[name]
        values, units = self.values.iloc[places], None
        mean, sd = (math.nan, math.nan) if self.scale == "mix" else (values.mean(), values.std())
        if self.weights is not None:
            mean = np.average(values, weights=self.weights[places])
        if self.group:
            units = int(group_codes(self.rows[self.group].iloc[places]).max()) + 1
        return Group(name=name, rows=len(values), mean=mean, sd=sd, units=units)

    def owner(self, place: int) -> str:
        """What a person would look up to find this row."""
        if self.group and pd.notna(member := self.rows[self.group].iloc[place]):
            return f"{self.group} {level_text(member)}"
        return f"row {self.rows.index[place] + 1:,}"


def is_control(name: str) -> bool:
    return folded(name) in CONTROL_NAMES


def measure(
    frame: pd.DataFrame,
    value: str,
    by: str,
    group: str | None,
    time: str | None,
    weight: str | None = None,
) -> Measure:
    """A `group` or `time` that is itself compared ties no rows together."""
    notes = []
    if by in (group, time):
        notes.append(f"This holds for these values of `{by}` only, not for others like them.")
    group, time = (None if name in (by, value) else name for name in (group, time))
    needed = [value, by, *filter(None, [time])]
    known = frame[needed].notna().all(axis=1)
    if left_out := int((~known).sum()):
        lacking = " or ".join(f"no `{name}`" for name in needed)
        notes.append(f"Left out {count(left_out, 'row')} with {lacking}.")
    if weight:
        known &= _has_weight(frame[weight], notes)
    rows = frame.loc[known, list({*needed, group or by})]
    values, scale, level = _scaled(rows[value], notes)
    weights = plots.as_floats(frame.loc[known, weight]) if weight else None
    if weight and scale == "mix":
        raise WorkbenchError(
            f"The categories of `{value}` cannot be compared with the weight `{weight}`. Compare "
            "a number or a yes/no column, or go without the weight."
        )
    places = _places(rows[by], value, notes)
    return Measure(value, rows, values, scale, level, places, group, time, notes, weights)


def _has_weight(weights: pd.Series, notes: list[str]) -> pd.Series:
    if weights.dtype.kind not in "iuf" or (weights < 0).any():
        raise WorkbenchError(f"The weight `{weights.name}` must hold numbers of 0 or more.")
    usable = (weights > 0) & np.isfinite(weights)
    notes.append(f"Means are weighted by `{weights.name}`; the plots and shapes are not.")
    if not usable.all():
        notes.append(f"Left out {count(int((~usable).sum()), 'row')} with no weight.")
    return usable


def _scaled(values: pd.Series, notes: list[str]) -> tuple[pd.Series, Scale, str | None]:
    """The values as numbers where they can be, and for a rate the level that counts as 1."""
    values, name = values.reset_index(drop=True), values.name
    if plots.is_quantity(values):
        numbers = pd.Series(plots.as_floats(values))
        if values.dtype.kind == "M":
            notes.append(f"`{name}` is compared in days, counted from 1970.")
        return (numbers, "rate", "1") if numbers.isin([0, 1]).all() else (numbers, "mean", None)
    distinct = values.nunique()
    if distinct > max(len(values) / 2, 2):
        raise WorkbenchError(f"Nearly every `{name}` is different, so there is nothing to compare.")
    if distinct > 2:
        return plots.as_levels(values, effects.PSI_MOST_LEVELS), "mix", None
    level = max(
        values.unique(), key=lambda text: (TRUTH.get(folded(str(text)), 0), text), default=""
    )
    return (values == level).astype(float), "rate", str(level)


def _places(by: pd.Series, value: str, notes: list[str]) -> dict[str, np.ndarray]:
    if (distinct := by.nunique()) > MOST_GROUPS:
        raise WorkbenchError(
            f"`{by.name}` has {distinct:,} distinct values, and at most {MOST_GROUPS} groups can "
            "be compared. Choose a column of categories."
        )
    levels = plots.as_levels(by).array
    groups = {name: np.flatnonzero(levels.codes == k) for k, name in enumerate(levels.categories)}
    if tiny := [name for name, rows in groups.items() if len(rows) < FEWEST_ROWS]:
        notes.append(f"Left out {listed(tiny)}: a group needs at least {FEWEST_ROWS} rows.")
    if len(groups) - len(tiny) < 2:
        raise WorkbenchError(
            f"A comparison needs two groups of at least {FEWEST_ROWS} rows with a value of "
            f"`{value}`, and `{by.name}` has {len(groups) - len(tiny)}."
        )
    return {name: rows for name, rows in groups.items() if name not in tiny}
