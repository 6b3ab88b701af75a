"""A table in memory, with everything that was decided while reading it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from workbench.base.read_options import Kind, ReadOptions
from workbench.sources.formats import ColumnFormat
from workbench.sources.infer import ID_NAME

if TYPE_CHECKING:
    from workbench.sources.links import Link
    from workbench.sources.log.entities import Logged
    from workbench.sources.query_outline import Outline

MOST_ANONYMOUS = 20  # levels of a key or a group; with more, each is taken to name someone


@dataclass(frozen=True, eq=False)
class Sample:
    """The source rows that a table holds, of so many `rows`. A first look has no `key`, nor
    `positions`, and of text it only estimates the `rows`.
    """

    rows: int
    positions: np.ndarray = field(default_factory=lambda: np.arange(0))
    key: str | None = None
    notes: tuple[str, ...] = ()
    weights: np.ndarray | None = None  # the source rows that each stands for, unless all alike


@dataclass(frozen=True, eq=False)
class Joined:
    """`key` names what the `links` were made from, and `asked` also where its files were."""

    asked: str
    key: str
    links: tuple["Link", ...]


@dataclass(frozen=True, eq=False)
class Timed:
    """The goal's time: a column that was added, or one that held `numbers` with their format."""

    name: str
    note: str = ""
    numbers: tuple[pd.Series, ColumnFormat] | None = None


@dataclass(frozen=True, eq=False)
class Shaped:
    """The `query` that made a table out of its `source`."""

    source: "Table"
    query: str
    outline: "Outline"


@dataclass(frozen=True, eq=False)
class Table:
    """`frame` is indexed by source row, from 0, and its column names are unique strings.

    Numbers are int64 or float64, categories are `category` with text levels spelt as in the file,
    dates are naive datetime64 in local time, and free text is `str`. A boolean written 0 and 1
    stays a number; one written in words is a category. An id is a number or text, as written.
    """

    path: Path
    frame: pd.DataFrame
    formats: dict[str, ColumnFormat]
    options: ReadOptions  # as resolved: reading with them again decides nothing anew
    notes: tuple[str, ...]
    digest: str  # of the file's bytes
    sheets: tuple[str, ...] = ()  # of a workbook
    in_stored_units: bool = False  # whether `options.stored_units` changed a column
    unparsed: dict[str, int] = field(default_factory=dict)  # cells that failed, by column
    first_unparsed: dict[str, str] = field(default_factory=dict)
    sample: Sample | None = None  # if the source is too large; `frame` then counts its own rows
    derived: tuple[str, tuple[Any, ...]] | None = None  # a target, and the steps that added it
    joined: Joined | None = None  # the columns from related tables
    timed: Timed | None = None
    shaped: Shaped | None = None  # `frame` then has the query's rows, and not the file's
    logged: "Logged | None" = None  # `frame` then has a log's entities, and not its events
    guesses: tuple[str, ...] = ()  # those of the `notes` that change what cells mean
    vouched: tuple[str, ...] = ()  # the columns that are used only on the user's word

    @property
    def assumptions(self) -> list[str]:
        """What every command says of how the table was read."""
        timed = [self.timed.note] if self.timed and self.timed.note else []
        related = (f"In `{link.name}`: {note}" for link in self.links for note in link.guesses)
        return [*self.guesses, *timed, *related]

    @property
    def rows(self) -> int:
        """Of the source."""
        return self.sample.rows if self.sample else len(self.frame)

    @property
    def zone(self) -> str:
        """Whose clock its times are on; "" if that is not known."""
        return next((each.zone for each in self.as_read.formats.values() if each.zone), "")

    @property
    def events(self) -> "Table":
        """The log that its rows were made from, or else itself."""
        return self.logged.source if self.logged else self

    @property
    def shaping(self) -> tuple[Shaped, ...]:
        """From the file's table to this one."""
        return (*self.shaped.source.shaping, self.shaped) if self.shaped else ()

    @property
    def queries(self) -> tuple[str, ...]:
        return tuple(each.query for each in self.shaping)

    @property
    def unshaped(self) -> "Table":
        """The file's own rows and columns."""
        return self.shaping[0].source if self.shaped else self.events.as_read.without_time

    @property
    def links(self) -> tuple["Link", ...]:
        return self.joined.links if self.joined else ()

    @property
    def summaries(self) -> list[str]:
        """The columns that come from related tables."""
        return [name for link in self.links for name in link.outputs]

    @property
    def identifying_keys(self) -> list[str]:
        """The keys of related tables that name individuals, which no model is to learn or keep."""
        keys = dict.fromkeys(key.ours for link in self.links for key in link.query.keys)
        return [name for name in keys if self._identifies(name)]

    def _identifies(self, key: str) -> bool:
        format = self.formats[key]
        if format.kind == "numeric":
            return bool(ID_NAME.search(key))
        return format.kind == "text" or len(format.levels) > MOST_ANONYMOUS

    @property
    def fingerprint(self) -> str:
        """Changes with its file, or with a related one."""
        return self.digest + (self.joined.key if self.joined else "")

    @property
    def without_target(self) -> "Table":
        """Without a derived one."""
        return self._without([self.derived[0]], derived=None) if self.derived else self

    @property
    def without_time(self) -> "Table":
        """With the goal's time as the file has it."""
        if not self.timed:
            return self
        if not self.timed.numbers:
            return self._without([self.timed.name], timed=None)
        name, (numbers, format) = self.timed.name, self.timed.numbers
        frame, formats = self.frame.assign(**{name: numbers}), self.formats | {name: format}
        return replace(self, frame=frame, formats=formats, timed=None)

    @property
    def as_read(self) -> "Table":
        """With only the file's own columns, and the goal's time."""
        table = self.without_target
        return table._without(self.summaries, joined=None) if self.joined else table

    def _without(self, names: list[str], **changes: Any) -> "Table":
        formats = {name: each for name, each in self.formats.items() if name not in names}
        return replace(self, frame=self.frame[list(formats)], formats=formats, **changes)

    @property
    def kinds(self) -> dict[str, Kind]:
        return {name: column.kind for name, column in self.formats.items()}

    @cached_property
    def has_missing(self) -> bool:
        return bool(self.frame.isna().any(axis=None))

    @property
    def measured(self) -> pd.DataFrame:
        """The columns that have a distribution: not ids, free text or empty ones."""
        skipped = ("id", "text", "empty")
        return self.frame[[name for name, kind in self.kinds.items() if kind not in skipped]]
