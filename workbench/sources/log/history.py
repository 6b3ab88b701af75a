"""What is known of each entity at a cut-off, and what it then did. An exported folder runs this."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.base.columns import as_floats, as_kind
from workbench.sources.as_of import DAY, POSITION, AsOf, Key, Summary, answer
from workbench.sources.formats import ColumnFormat, level_key
from workbench.sources.log.clock import Clock

# The columns of `Events.table` that are not the user's.
WHO, WHEN, VISIT = "(entity)", "(when)", "(visit)"
EVENTS, VISITS = "events", "visits"
SEASON = ("season, sine", "season, cosine")


@dataclass(frozen=True)
class Log:
    """How a log becomes rows. A saved model keeps this, and no event.

    Lengths and times are on the `clock`. A visit is an entity's events within one `visit` length.
    """

    entity: str
    time: str
    outcome: str  # any, none, count or sum
    summed: str | None
    target: str
    clock: Clock
    window: float
    active: float | None
    visit: float
    step: float  # between cut-offs
    start: float  # of the training log
    end: float  # of its last window
    formats: dict[str, ColumnFormat]  # of the columns that are read
    any_spelling: bool  # of an entity, as a category's levels are read
    amounts: tuple[str, ...]
    details: tuple[Summary, ...] = ()  # of the other columns that are known in time
    seasonal: bool = False
    layout: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_plain(cls, saved: dict[str, Any]) -> Self:
        typed: dict[str, Any] = {
            "clock": Clock(**saved["clock"]),
            "formats": {name: ColumnFormat(**each) for name, each in saved["formats"].items()},
            "details": tuple(Summary(**each) for each in saved["details"]),
        }
        return cls(**saved | typed)

    @property
    def columns(self) -> list[str]:
        """Those that a newer log must have."""
        return [name for name, format in self.formats.items() if not format.parts]

    @property
    def gap(self) -> int:
        """The cut-offs before any other whose window has not ended by then."""
        return int(np.ceil(self.window / self.step)) - 1

    @property
    def recency(self) -> str:
        return f"{self.clock.noun} since the last"

    @property
    def age(self) -> str:
        return f"{self.clock.noun} since the first"

    def over(self, name: str, window: float | None) -> str:
        return f"{name}, last {self.clock.words(window).removeprefix('1 ')}" if window else name

    @property
    def last_window(self) -> str:
        """The feature that is the outcome of the window before."""
        return self.over(f"sum of {self.summed}" if self.summed else EVENTS, self.window)

    @cached_property
    def summaries(self) -> tuple[Summary, ...]:
        lengths = {self.clock.whole(self.window * times) for times in (1 / 3, 1, 2, 4)}
        if self.clock.tick < DAY <= min(lengths) and self.window % DAY == 0:
            lengths = {round(each / DAY) * DAY for each in lengths}
        made = [Summary(self.recency, "since"), Summary(self.age, "min", WHEN)]
        for window in (*sorted(lengths), None):
            made.append(Summary(self.over(VISITS, window), "sum", VISIT, window))
            made += [
                Summary(self.over(f"sum of {name}", window), "sum", name, window)
                for name in self.amounts
            ]
        made += [
            Summary(self.over(EVENTS, each), "count", None, each) for each in (self.window, None)
        ]
        return (*made, *self.details)

    @property
    def steady(self) -> list[str]:
        """The features that do not change with the length of the log."""
        return [
            each.name
            for each in self.summaries
            if (each.window or np.inf) <= self.window or each.how == "last"
        ]


@dataclass(frozen=True, eq=False)
class Events:
    """In time order. `who` has each one's position in `entities`."""

    log: Log
    entities: pd.Index
    who: np.ndarray
    when: np.ndarray
    cells: pd.DataFrame  # the other columns

    @classmethod
    def of(cls, frame: pd.DataFrame, log: Log) -> Self:
        """From typed rows. Those without an entity or a time are left out."""
        known = frame[log.entity].notna().to_numpy() & ~np.isnan(as_floats(frame[log.time]))
        frame = frame if known.all() else frame[known]
        when = log.clock.positions(frame[log.time])
        order = np.argsort(when, kind="stable")
        who, entities = _entity_codes(frame[log.entity], order, log.any_spelling)
        others = [name for name in log.formats if name not in (log.entity, log.time)]
        cells = pd.DataFrame({name: _as_cells(frame[name], frame[log.time]) for name in others})
        return cls(log, entities, who, when[order], cells.iloc[order] if others else cells)

    @property
    def now(self) -> float:
        """The first moment after the log."""
        return float(self.when[-1] + self.log.clock.tick)

    @cached_property
    def _first_seen(self) -> np.ndarray:
        """Entities are numbered as they appear, so these are in order."""
        return self.when[np.flatnonzero(np.diff(np.maximum.accumulate(self.who), prepend=-1))]

    def present(self, cutoff: float) -> np.ndarray:
        """The entities that have been seen by then, and lately if that is asked for."""
        if self.log.active is None:
            return np.arange(np.searchsorted(self._first_seen, cutoff))
        first, last = np.searchsorted(self.when, [cutoff - self.log.active, cutoff])
        return np.flatnonzero(np.bincount(self.who[first:last]))

    def rows(self, cutoffs: list[float], chosen: np.ndarray | None = None) -> pd.DataFrame:
        """Each entity, or each of a mask, at each cut-off. It has an outcome if its window ends
        before the log's last tick, which may be unfinished.
        """
        log, present = self.log, [self.present(cutoff) for cutoff in cutoffs]
        if chosen is not None:
            present = [each[chosen[each]] for each in present]
        when = np.repeat(np.array(cutoffs, float), [len(each) for each in present])
        asked = pd.DataFrame({WHO: np.concatenate(present), WHEN: when})
        table = self._table(chosen)
        named = {log.entity: self.entities[asked[WHO]], log.time: log.clock.times(when)}
        rows = pd.DataFrame(named | _features(log, asked, table))
        if len(ended := asked[when + log.window <= self.when[-1]]):
            rows[log.target] = _outcomes(log, ended, table)
        return rows

    def _table(self, chosen: np.ndarray | None) -> pa.Table:
        kept = slice(None) if chosen is None else chosen[self.who]
        who, when = self.who[kept], self.when[kept]
        visits = pd.DataFrame({WHO: who, VISIT: when // self.log.visit})
        own = {WHO: who, WHEN: when, VISIT: (~visits.duplicated()).to_numpy("int8")}
        cells = {name: column.array[kept] for name, column in self.cells.items()}
        frame = pd.DataFrame(cells | own | {POSITION: np.arange(len(who))}, copy=False)
        return pa.Table.from_pandas(frame, preserve_index=False)


def spelling_key(label: str) -> str:
    return level_key(label).removesuffix(".0")


def _entity_codes(
    column: pd.Series, order: np.ndarray, any_spelling: bool
) -> tuple[np.ndarray, pd.Index]:
    codes, found = pd.factorize(column)
    if column.dtype.kind in "if":
        labels = found.astype("int64") if (found % 1 == 0).all() else found
    else:
        labels = pd.Index(found.astype("str"))
    if any_spelling and column.dtype != "category":  # whose spellings were merged as it was read
        merged = pd.factorize(np.array([*map(spelling_key, labels.tolist())], object))[0]
        codes, labels = merged[codes], labels[np.unique(merged, return_index=True)[1]]
    who, appearing = pd.factorize(codes[order])
    return who, labels[appearing]


def _as_cells(column: pd.Series, times: pd.Series) -> pd.Series:
    """Another date counts as the days from its event."""
    if column.dtype.kind == "M":
        return pd.Series(as_floats(column) - as_floats(times), column.index)
    return pd.Series(as_floats(column), column.index) if column.dtype.kind in "if" else column


def _as_of(summaries: tuple[Summary, ...], asked: pd.DataFrame, events: pa.Table) -> pd.DataFrame:
    """Sums are not rounded there, since a time is one of the values."""
    query = AsOf((Key(WHO, WHO),), summaries, WHEN, WHEN, rounded=False, merges=False)
    return answer(query.sql(), asked, events)


def _features(log: Log, asked: pd.DataFrame, events: pa.Table) -> dict[str, Any]:
    found, now = _as_of(log.summaries, asked, events), asked[WHEN]
    found[log.age] = now - found[log.age]
    made: dict[str, Any] = {}
    for each in log.summaries:
        if each.how == "last" and log.formats[str(each.column)].levels:
            made[each.name] = as_kind(found[each.name], "category")
        else:
            values = as_kind(found[each.name], "number").astype(float)
            made[each.name] = _rounded(values.fillna(0) if each.how == "sum" else values)
    recency, age, visits = made[log.recency], made[log.age], made[VISITS]
    # One window more, so that a newcomer's first visit is not taken for a high rate.
    windows = age / log.window + 1
    made[f"{VISITS} per window"] = visits / windows
    made["still active"] = _chance_of_being_active(visits, windows, recency / log.window)
    expected = made[f"expected {VISITS}"] = made["still active"] * (visits - 0.5) / windows
    for name in log.amounts:
        made[f"{name} per visit"] = made[f"sum of {name}"] / visits
        made[f"{name} per window"] = made[f"sum of {name}"] / windows
        made[f"expected {name}"] = expected * made[f"{name} per visit"]
    made |= {log.recency: recency / log.clock.day, log.age: age / log.clock.day}
    if log.seasonal:
        angle = 2 * np.pi * (now + log.window / 2) / log.clock.year
        made |= dict(zip(SEASON, (np.sin(angle).round(6), np.cos(angle).round(6)), strict=True))
    return made


def _chance_of_being_active(visits: pd.Series, age: pd.Series, silence: pd.Series) -> pd.Series:
    """As in BG/NBD (Fader, Hardie and Lee, 2005), with lengths in windows.

    Its parameters are round ones and not fitted, so that no row depends on any other entity.
    """
    odds_of_silence = np.exp(np.minimum((visits - 0.5) * np.log(age / (age - silence)), 50))
    return pd.Series(1 / (1 + odds_of_silence / (visits + 0.5))).round(9)


def _rounded(values: pd.Series) -> pd.Series:
    """To 12 digits, which the order of adding does not reach."""
    scale = 10.0 ** (11 - np.floor(np.log10(values.abs().clip(1e-3))))
    return values.where(values % 1 == 0, (values * scale).round() / scale)


def _outcomes(log: Log, asked: pd.DataFrame, events: pa.Table) -> pd.Series:
    """The summary of the last window, as of a window later."""
    summary = Summary("outcome", "count", window=log.window)
    if log.summed:
        summary = replace(summary, how="sum", column=log.summed)
    later = asked.assign(**{WHEN: asked[WHEN] + log.window})
    values = _rounded(_as_of((summary,), later, events)["outcome"].astype(float).fillna(0))
    if log.outcome in ("count", "sum"):
        return values
    is_yes = values > 0 if log.outcome == "any" else values == 0
    return pd.Series(pd.Categorical.from_codes(is_yes.astype(int), ["no", "yes"]), asked.index)
