"""A newer log, for a saved model: read as in training, and refused if it would mislead."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from workbench.base.columns import column_kind
from workbench.base.errors import WorkbenchError, require_columns
from workbench.base.text import count
from workbench.sources.batches import apply_formats, unreadable_notes
from workbench.sources.log.history import Events, Log
from workbench.sources.times import require_no_stray, with_joined_times

AS_OF = "as_of"  # what predictions call their cut-off
MOST_UNREADABLE = 0.01  # of a column's cells
MOST_EMPTY = 0.5  # of the cells of an amount, in the last window
COMPARED_TICKS = 14


def newer_events(log: Log, batches: Iterable[pd.DataFrame], where: str, notes: list[str]) -> Events:
    """From its cells."""
    names, parts = log.columns, []
    for batch in batches:
        require_columns(names, batch.columns, where)
        parts.append(batch[names])
    cells = pd.concat(parts, ignore_index=True)
    frame, unreadable = apply_formats(cells, {name: log.formats[name] for name in names})
    notes.extend(unreadable_notes(cells, unreadable, where, MOST_UNREADABLE))
    frame = with_joined_times(frame, log.formats)
    times = frame[log.time][frame[log.entity].notna()].dropna()
    if times.empty:
        raise WorkbenchError(f"{where} has no event with a `{log.entity}` and a `{log.time}`.")
    if column_kind(times) == "date":
        require_no_stray(times, where, first_line=None)
    events = Events.of(frame, log)
    if lost := len(frame) - len(events.who):
        notes.append(f"{count(lost, 'row')} with no `{log.entity}` or `{log.time}` left out.")
    require_history(log, float(events.when[0]), float(events.when[-1]), where)
    _require_amounts(events, where)
    if _seems_unfinished(events):
        notes.append(
            f"{where} has far fewer rows at {log.clock.label(events.when[-1])} than before. If "
            "those are not all in yet, leave them out, or every entity will seem to have slowed."
        )
    return events


def require_history(log: Log, start: float, end: float, where: str) -> None:
    """In only the newest events, every old entity would pass for a newcomer."""
    is_shorter = end - start < log.end - log.start - log.window
    if is_shorter and start > log.start + log.step:
        raise WorkbenchError(
            f"{where} starts at {log.clock.label(start)}, and the model sums up each "
            f"`{log.entity}` from {log.clock.label(log.start)}. Give the whole log, or one as "
            "long. A folder of its files is read as one."
        )


def _require_amounts(events: Events, where: str) -> None:
    """An empty amount counts as 0, so a column that is filled in late would read as a slump."""
    first = events.when.searchsorted(events.now - events.log.window)
    for name in events.log.amounts:
        empty = events.cells[name].isna()
        if empty.all() or empty.iloc[first:].mean() > empty.mean() + MOST_EMPTY:
            raise WorkbenchError(f"`{name}` is empty in the newest events of {where}.")


def _seems_unfinished(events: Events) -> bool:
    """Whether the last day or month is thin, and enough of a window for that to matter."""
    log, ticks = events.log, np.arange(-COMPARED_TICKS, 1)
    rows = np.diff(events.when.searchsorted(events.now + ticks * log.clock.tick))
    usual = rows[:-1][rows[:-1] > 0]
    return bool(
        log.window <= COMPARED_TICKS * log.clock.tick and len(usual) and rows[-1] < usual.min() / 2
    )


def rows_now(events: Events) -> pd.DataFrame:
    """Each entity, as of the end of the log."""
    return events.rows([events.now])


def identities(log: Log, rows: pd.DataFrame) -> pd.DataFrame:
    """The columns that are written beside predictions."""
    return rows[[log.entity, log.time]].rename(columns={log.time: AS_OF})


def rows_since_training(events: Events) -> pd.DataFrame:
    """Those, after the rows whose whole window has passed since the training log ended."""
    log = events.log
    cutoffs = np.arange(log.end, events.when[-1] - log.window + log.clock.tick / 2, log.step)
    return events.rows([*cutoffs.tolist(), events.now])
