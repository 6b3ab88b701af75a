"""Which of a log's columns may be summarised.

An export shows each cell as it is today, and not as it was at its event. No statistic can tell
that a status or a return was filled in later, so a column stays out until the user says that it
was known. Only plain amounts, such as `Sales`, are taken to be.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from workbench.base.columns import as_floats, column_kind
from workbench.base.recipe import Goal
from workbench.sources.as_of import Summary
from workbench.sources.hindsight import origins_of
from workbench.sources.infer import ID_NAME
from workbench.sources.log.history import Log
from workbench.sources.summaries import LOOKED_AT, _common_levels, _level_text
from workbench.sources.table import MOST_ANONYMOUS, Table

MONEY_WORDS = {"sales", "sale", "amount", "revenue", "spend", "total", "value", "price", "amt"}
AMOUNT_WORDS = MONEY_WORDS | {"quantity", "qty", "units", "points"}
# Any other word may change the meaning, as in `refund amount` or `lifetime value`.
NEUTRAL_WORDS = {"order", "line", "item", "unit", "purchase", "transaction", "invoice", "basket"}
NEUTRAL_WORDS |= {"gross", "dollar", "dollars", "usd", "eur", "gbp", "in", "of"}
NEWEST_SHARE = 0.02  # of the events, which have had the least time to be filled in
MORE_EMPTY = 0.1


@dataclass(frozen=True)
class EventColumn:
    """`doubt` is what suggests that it was written after its event."""

    name: str
    kind: str
    is_amount: bool
    doubt: str

    @property
    def can_be_summarised(self) -> bool:
        return self.kind not in ("id", "text", "empty")

    def is_known(self, goal: Goal) -> bool:
        if self.name in goal.unavailable or not self.can_be_summarised:
            return False
        return self.name in goal.available or (self.is_amount and not self.doubt)


def words_of(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W_]+", name)}


def is_amount(table: Table, name: str) -> bool:
    words = words_of(name)
    is_named = bool(words & AMOUNT_WORDS) and words <= AMOUNT_WORDS | NEUTRAL_WORDS
    return is_named and table.kinds[name] == "numeric"


def event_columns(table: Table, entity: str, time: str, summed: str | None) -> list[EventColumn]:
    """All but the entity and the time, judged by an even sample of the events."""
    some = table.frame.iloc[:: len(table.frame) // LOOKED_AT + 1]
    some = some.dropna(subset=[entity, time]).sort_values(time)
    is_dated = table.kinds[time] == "datetime"
    columns = []
    for name, kind in table.kinds.items():
        if name in (entity, time, *table.formats[time].parts):
            continue
        if ID_NAME.search(name) or (kind == "datetime" and not is_dated):
            kind = "id"
        if name == summed:
            columns.append(EventColumn(name, "numeric", True, ""))
        else:
            doubt = _doubt(some[name], some[entity], some[time])
            columns.append(EventColumn(name, kind, is_amount(table, name), doubt))
    return columns


def queried_columns(table: Table, log: Log) -> list[EventColumn]:
    """The file's columns by which its queries choose events or make amounts. They too must be
    known at their event. Ids, free text and plain amounts are taken to be.
    """
    file, origins = table.unshaped, origins_of(table)
    roles = [log.entity, log.time, *log.formats[log.time].parts]
    roles += [name for name in log.amounts if name in origins.copies]
    used = origins.choosers.union(*(origins.rests_on.get(name, ()) for name in log.amounts))
    used = used.difference(*(origins.values.get(name, ()) for name in roles))
    columns = [
        EventColumn(name, kind, False, "is read by the query")
        for name, kind in file.kinds.items()
        if name in used and not ID_NAME.search(name) and not is_amount(file, name)
    ]
    return [each for each in columns if each.can_be_summarised]


def _doubt(column: pd.Series, entities: pd.Series, times: pd.Series) -> str:
    """The events are in time order."""
    are_dates = column_kind(column) == "date" == column_kind(times)
    if are_dates and (as_floats(column) > as_floats(times)).mean() > NEWEST_SHARE:
        return "is later than its event"
    newest = column.tail(max(int(NEWEST_SHARE * len(column)), 20))
    if newest.isna().mean() > column.isna().mean() + MORE_EMPTY:
        return "is more often empty in the newest events"
    repeats = entities.duplicated()
    changes = repeats & ~pd.DataFrame({"who": entities, "what": column}).duplicated()
    if repeats.any() and not changes.any():
        return f"never changes within a `{entities.name}`, so it may be today's"
    return ""


def details_of(log: Log, name: str, early: pd.Series) -> Iterator[Summary]:
    """The summaries of a known column. Its levels are those common before the first cut-off."""
    levels = log.formats[name].levels
    if len(levels) <= MOST_ANONYMOUS:
        yield Summary(f"last {name}", "last", name)
    for window in (log.window, None):
        if not levels:
            yield Summary(log.over(f"mean {name}", window), "mean", name, window)
        for level in _common_levels(early, is_coded=bool(levels)):
            label = f"empty {name}" if level is None else f"{name} {_level_text(level)}"
            yield Summary(log.over(f"share of {label}", window), "share", name, window, level)
