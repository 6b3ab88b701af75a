"""Whether a table looks like a log of events, and if so what to ask of it."""

from typing import Any

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats
from workbench.base.text import count
from workbench.sources.infer import ID_NAME
from workbench.sources.log.columns import MONEY_WORDS, is_amount, words_of
from workbench.sources.summaries import likely_times
from workbench.sources.table import Table

WHO_WORDS = {"customer", "cust", "client", "user", "member", "account", "household", "patient"}
WHO_WORDS |= {"donor", "player", "driver", "subscriber", "shopper", "buyer", "visitor", "email"}
WHO_WORDS |= {"student", "employee", "device", "machine", "guest"}
NAMING_WORDS = {"id", "key", "no", "nr", "number", "code", "name"}
FEWEST_ENTITIES = 50
RETURNING = 0.1  # of the entities, that have events at several times
MOST_FILLED = 0.5  # of all the entities' times; with more it is a panel, which a forecast suits
LOOKED_AT = 200_000  # events
WINDOW_DAYS = (1, 7, 14, 30, 60, 90, 180, 365)
WINDOWS_IN_LOG = 6
USUAL_DAYS = 90  # longer windows are proposed only for entities that hardly ever come so soon


def log_proposal(table: Table) -> dict[str, Any]:
    """The recipe changes that predict from it as a log; none if it does not look like one."""
    frame = table.frame.head(LOOKED_AT)
    dates = [name for name in likely_times(table, None) if frame[name].notna().any()]
    if not dates or not (entities := likely_entities(table)):
        return {}
    # Of the fullest, the earliest: an order comes before its shipping.
    fullest = [n for n in dates if frame[n].isna().mean() <= frame[dates[0]].isna().mean() + 0.01]
    time = max(fullest, key=lambda name: (min(frame[name].nunique(), 20), -_middle(frame, name)))
    for entity in entities:
        if _is_log(_visits(table, entity, time)):
            return log_changes(table, entity, time)
    return {}


def log_changes(table: Table, entity: str, time: str) -> dict[str, Any]:
    """With a window and an outcome that suit it."""
    length = _window(_visits(table, entity, time))
    window = count(length, "day") if table.kinds[time] == "datetime" else str(length)
    asked = {"entity": entity, "time": time, "window": window, "outcome": _outcome(table)}
    return {f"goal.{key}": value for key, value in asked.items()}


def _visits(table: Table, entity: str, time: str) -> pd.DataFrame:
    """Of whole entities, and in a large table of only some."""
    frame, every = table.frame, len(table.frame) // LOOKED_AT + 1
    who = pd.factorize(frame[entity])[0]
    kept = (who >= 0) & (who % every == 0)
    visits = pd.DataFrame({"who": who[kept], "day": np.floor(as_floats(frame[time][kept]))})
    return visits.dropna().drop_duplicates()


def likely_entities(table: Table) -> list[str]:
    """The columns that are named as people or accounts are, their ids first."""
    labels = [name for name, kind in table.kinds.items() if kind not in ("datetime", "empty")]
    words = {name: words_of(name) for name in labels}
    named = [n for n in labels if words[n] & WHO_WORDS and words[n] <= WHO_WORDS | NAMING_WORDS]
    named += [n for n in labels if n.lower().removesuffix("id") in WHO_WORDS and n not in named]
    return sorted(named, key=lambda name: not ID_NAME.search(name))


def _middle(frame: pd.DataFrame, name: str) -> float:
    return float(np.nanmean(as_floats(frame[name])))


def _is_log(visits: pd.DataFrame) -> bool:
    days = visits.groupby("who").size()
    is_panel = len(visits) > MOST_FILLED * len(days) * visits["day"].nunique()
    is_long = len(days) and np.ptp(visits["day"].to_numpy()) >= WINDOWS_IN_LOG
    is_many = len(days) >= FEWEST_ENTITIES and (days > 1).mean() >= RETURNING
    return bool(is_long and is_many and not is_panel)


def _window(visits: pd.DataFrame) -> int:
    """A round length that holds a few usual gaps, and that the log holds several times."""
    gap = visits.sort_values("day").groupby("who")["day"].diff().median()
    span = visits["day"].max() - visits["day"].min()
    wanted = min(max(min(3 * gap, USUAL_DAYS), gap / 2), span / WINDOWS_IN_LOG)
    return max([days for days in WINDOW_DAYS if days <= wanted], default=1)


def _outcome(table: Table) -> str:
    totals = MONEY_WORDS - {"price"}  # which is of one unit
    money = [name for name in table.kinds if is_amount(table, name) and words_of(name) & totals]
    return f"sum({money[0]})" if money else "any"
