"""Related tables at prediction: read as in training, joined, and judged as a main table is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.base.applicability_domain import BY_CHANCE, HARDLY_EVER, emptied_warning
from workbench.base.columns import HIDDEN, as_floats
from workbench.base.errors import WorkbenchError, listed
from workbench.base.text import count, percent
from workbench.sources.as_of import DAY, AsOf, How, Summary, answer, in_time_order
from workbench.sources.batches import apply_formats
from workbench.sources.formats import cell_text
from workbench.sources.links import Link, with_summaries
from workbench.sources.saved_reading import batches_as_trained

EVENT_BATCH = 500_000


@dataclass(frozen=True, eq=False)
class Events:
    """A related table's typed rows, and by column how many cells were `unreadable` or `empty`.

    Each `flagged` column has cells that are out of domain, which a hidden one of `table` marks.
    """

    table: pa.Table
    unreadable: dict[str, int]
    empty: dict[str, int]
    flagged: list[str]
    notes: list[str]


def read_events(path: Path, link: Link) -> Events:
    notes: list[str] = []
    frame, unreadable = _typed(path, link, notes)
    marks = {
        name: mask.astype("int8")
        for name, mask in _out_of_domain(link, frame, unreadable).items()
        if mask.any()
    }
    marked = frame.assign(**{HIDDEN + name: mask for name, mask in marks.items()})
    return Events(
        table=in_time_order(marked, link.query.known),
        unreadable={name: int(cells) for name, cells in unreadable.sum().items() if cells},
        empty=frame.isna().sum().to_dict(),
        flagged=list(marks),
        notes=notes,
    )


def _typed(path: Path, link: Link, notes: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The columns that the query reads, and which of their cells are unreadable."""
    names, time, frames, masks = list(link.formats), link.query.known, [], []
    sheet = link.layout.get("sheet")  # one workbook may hold several of the tables
    for cells in batches_as_trained(
        path, link.layout, names, names, EVENT_BATCH, notes, sheet=sheet
    ):
        frame, failed = apply_formats(cells, link.formats)
        if time and failed[time].mean() > 0.5:
            raise WorkbenchError(
                f"In {path.name}, `{time}` is not written as in training, such as "
                f"`{cells[time][failed[time]].iloc[0]}`."
            )
        frames.append(frame)
        masks.append(pd.DataFrame(failed))
    return pd.concat(frames), pd.concat(masks)


def _out_of_domain(
    link: Link, frame: pd.DataFrame, unreadable: pd.DataFrame
) -> dict[str, np.ndarray]:
    masks = {name: unreadable[name].to_numpy() for name in frame}
    for name, outside in link.domain.outside(frame).items():
        masks[name] = masks[name] | outside.to_numpy()
    for name in link.domain.complete:
        # A row sums up many cells, so the few blanks that training also had would flag most rows.
        empty = frame[name].isna()
        if link.domain.empty[name] == 0 or empty.mean() > 2 * HARDLY_EVER:
            masks[name] = masks[name] | empty.to_numpy()
    return masks


@dataclass(eq=False)
class LinkedTables:
    """The tables behind some `links`, as they are when first needed."""

    links: Sequence[Link]
    _events: dict[str, Events] = field(default_factory=dict, repr=False, kw_only=True)

    def path(self, link: Link) -> Path:
        raise NotImplementedError

    def sql(self, link: Link) -> str:
        return link.query.sql()

    @property
    def ours(self) -> list[str]:
        """The main table's columns that they are joined by."""
        return list(dict.fromkeys(name for link in self.links for name in link.query.ours))

    def events(self, link: Link) -> Events:
        if link.name not in self._events:
            self._events[link.name] = read_events(self.path(link), link)
        return self._events[link.name]

    def joined(self, rows: pd.DataFrame, anew: bool = False) -> pd.DataFrame:
        """Rows that have their summaries already keep them, unless `anew`."""
        for link in self.links:
            if anew or not link.outputs.keys() <= set(rows):
                rows = with_summaries(rows, link, self.sql(link), self.events(link).table)
        return rows

    def flags(self, rows: pd.DataFrame) -> dict[str, np.ndarray]:
        """By related column, the joined rows whose summaries rest on a cell out of domain."""
        flags = {}
        for link in self.links:
            if link.seen >= 1 - HARDLY_EVER:
                flags[link.counter] = rows[link.counter].to_numpy() == 0
            flags |= _marked_rows(link, self.events(link), rows)
        return flags

    def notes(self) -> list[str]:
        """What the reader had to say, such as rows that it passed over."""
        return [f"In `{e.name}`: {note}" for e in self.links for note in self.events(e).notes]

    def warnings(self, rows: pd.DataFrame) -> dict[str, str]:
        """Reasons to doubt the summaries of these joined rows, each under its table and kind."""
        return {
            f"{link.name} {kind}": warning
            for link in self.links
            for kind, warning in self._doubts(link, rows)
        }

    def _doubts(self, link: Link, rows: pd.DataFrame) -> Iterator[tuple[str, str]]:
        events, how = self.events(link), f"Give a newer one with --related {link.name}=FILE."
        if not len(events.table):
            yield "coverage", f"`{link.name}` has no rows, so every count from it is 0. {how}"
            return
        if lacking := _stale(link, events, rows) or _unmatched(link, rows):
            yield "coverage", f"{lacking} {how}"
        if events.unreadable:
            cells = count(sum(events.unreadable.values()), "cell")
            columns = listed(map(link.label, events.unreadable))
            yield "unreadable", f"Not readable as in training, and flagged: {cells} in {columns}."
        if emptied := link.domain.emptied(events.empty, len(events.table)):
            yield "empty", emptied_warning([*map(link.label, emptied)])


def _marked_rows(link: Link, events: Events, rows: pd.DataFrame) -> dict[str, np.ndarray]:
    """By column, the rows with a summary that reads one of its marked cells."""
    query = link.query
    in_cells = tuple(
        Summary(each.name, _mark_of(each), f"{HIDDEN}{each.column}", each.window)
        for each in query.summaries
        if each.column in events.flagged
    )
    # An event whose time is in doubt could belong to any of its key's rows.
    placing = {query.known, *(key.theirs for key in query.keys)}
    in_place = tuple(Summary(n, "max", HIDDEN + n) for n in events.flagged if n in placing)
    flags: dict[str, np.ndarray] = {}
    for asked in (
        replace(query, summaries=in_cells),
        AsOf(query.keys, in_place, zones=query.zones),
    ):
        if asked.summaries:
            marks = answer(asked.sql(), rows[asked.ours], events.table).astype(float) > 0
            for each in asked.summaries:
                label = link.label(str(each.column).removeprefix(HIDDEN))
                flags[label] = flags.get(label, False) | marks[each.name].to_numpy()
    return flags


def _mark_of(summary: Summary) -> How:
    return "last" if summary.how in ("last", "age") else "max"


def _stale(link: Link, events: Events, rows: pd.DataFrame) -> str | None:
    query = link.query
    if not (query.known and link.is_many and link.silence and rows[query.time].notna().any()):
        return None
    if (newest := pc.max(events.table[query.known]).as_py()) is None:
        return None
    end = as_floats(pd.Series([newest]))[0] + query.delay / (DAY if query.dated else 1)
    if np.nanmax(as_floats(rows[query.time])) <= end + 1.5 * link.silence:
        return None
    return (
        f"`{link.name}` ends at {cell_text(newest)}, long before the last row to predict, so the "
        "model takes it that nothing has happened since."
    )


def _unmatched(link: Link, rows: pd.DataFrame) -> str | None:
    seen = (rows[link.counter] > 0).mean() if len(rows) else 1
    if seen >= link.seen / 2 or (1 - link.seen) ** (len(rows) / 2) >= BY_CHANCE:
        return None
    return (
        f"{percent(seen)} of the rows have a match in `{link.name}`, against "
        f"{percent(link.seen)} in training."
    )
