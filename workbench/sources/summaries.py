"""What to make of a related table: its key and time, its windows, and the summaries to try."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats, column_kind, with_columns
from workbench.base.errors import WorkbenchError, require_columns
from workbench.base.recipe import Related
from workbench.base.text import count, number
from workbench.sources.as_of import DAY, AsOf, Key, Match, Summary, answer, in_time_order, span_of
from workbench.sources.formats import ColumnFormat, folded
from workbench.sources.infer import ID_NAME, are_addresses
from workbench.sources.links import Link, spelt_freely
from workbench.sources.table import Table
from workbench.sources.type_sniffing import SAMPLE
from workbench.sources.zones import UTC, may_be_midnights

WINDOW_GAPS = (4, 24, 72)  # each window holds about so many of a key's rows
ROUND_SECONDS = np.array(
    [10, 60, 300, 900, *(3600 * h for h in (1, 3, 6, 12))]
    + [DAY * days for days in (1, 3, 7, 14, 30, 60, 90, 180, 365, 730, 1095, 1825, 3650)]
)
MOST_LEVELS, LEAST_SHARE = 5, 0.02
MOST_CODES = 12  # a number with more different values is an amount, unless its name says otherwise
MOST_SUMMARIES, MOST_CELLS = 200, 100_000_000  # of one table
LOOKED_AT = 200_000  # rows, for the usual gap and the common levels
KEPT_LEVELS = 1000  # with more, a saved model does not list a column's spellings
BARE_NUMBER = 0.1  # as a key's odds: a day or a count is in both tables, and names nothing
CLOCK_PARTS = ("year", "quarter", "month", "week", "weekday", "day", "hour", "minute")
MERGES_FROM = 10  # events for each main row
FIRST_EASTERN = 10 * 3600  # in UTC, no midnight east of it is sooner
NUMBER = ColumnFormat("numeric")


def plan_link(main: Table, time: str | None, related: Related, other: Table) -> Link:
    """`time` is the main table's."""
    events, name, known = other.frame, related.name, related.time
    require_columns(related.on, main.frame, f"{main.path.name}, which `{name}` is joined to")
    named = [*related.on.values(), *filter(None, [known]), *related.ignore]
    require_columns(named, events, f"the related table `{name}`")
    keys = tuple(_key(main, ours, other, theirs) for ours, theirs in related.on.items())
    dated = _is_dated(main, time, related, events) if known else False
    if not known and time and main.kinds.get(time) == "datetime":
        dated = True  # so that its dates can become ages
    is_many = _has_many(events, keys)
    past = events[events[known] < main.frame[time].max()] if known else events
    windows = _windows(related, past, dated) if known and is_many else []
    grain, guesses = other.formats[known].grain if known else "", []
    delay = length_of(related.delay or 0, dated, f"The delay of `{name}`")
    is_guessed = known and dated and not (grain or other.options.zone)
    if is_guessed and may_be_midnights(events[known], other.zone):
        grain = "day"
        delay += _until_midnight(main, str(time), events[known], other.zone)
        guesses.append(
            f"`{known}` may be local midnights given in UTC, so a row of `{name}` is seen only a "
            "day later. Set the table's `zone`: that of its days, or UTC if these are moments."
        )
    query = AsOf(
        keys,
        (),
        time if known or dated else None,
        known,
        dated,
        delay,
        merges=len(events) > MERGES_FROM * len(main.frame),
        whole_days=bool(grain),
        period="" if grain == "day" else grain,
        zones=_zones(main, other),
    )
    some = past.iloc[:: len(past) // LOOKED_AT + 1]
    tried = list(_summaries(related, query, other, some, windows, is_many))
    room = min(MOST_SUMMARIES, max(MOST_CELLS // len(main.frame), 20))
    summaries = _named_apart([each for _, each in sorted(tried, key=lambda t: t[0])], main)
    notes = []
    if len(summaries) > room:
        notes.append(f"Of {len(summaries)} summaries, the first {room} are tried.")
    if known and (undated := int(events[known].isna().sum())):
        notes.append(f"{count(undated, 'row')} with no `{known}` are never seen.")
    if known and dated and bool(main.zone) != bool(other.zone):
        guesses.append(
            f"Only one of the two tables has a time zone, so both are taken to be in "
            f"{main.zone or other.zone}. If they are not, set the `zone` of each."
        )
    order = {each: k for k, (_, each) in enumerate(tried)}
    query = replace(query, summaries=tuple(sorted(summaries[:room], key=order.__getitem__)))
    if not (matched := matched_share(main.frame, events, keys, query.zones)):
        ours, theirs = main.frame[keys[0].ours].iloc[0], events[keys[0].theirs].iloc[0]
        raise WorkbenchError(
            f"No row has a match in `{name}`: `{keys[0].ours}` holds values such as `{ours}`, and "
            f"its `{keys[0].theirs}` such as `{theirs}`."
        )
    times = np.unique(as_floats(events[known].dropna())) if known else np.zeros(0)
    return Link(
        name=name,
        query=query,
        formats={n: _brief(other.formats[n]) for n in query.theirs},
        outputs={each.name: _format_of(each, other) for each in query.summaries},
        digest=other.digest,
        rows=len(events),
        is_many=is_many,
        matched=matched,
        silence=float(np.diff(times).max(initial=0)),
        dates=tuple(n for n in likely_times(other, time) if n not in related.on.values()),
        is_revised=other.zone not in ("", "UTC") or _is_revised(query, main.frame, events),
        notes=(*notes, *guesses, *other.notes),
        guesses=(*guesses, *other.guesses),
    )


def _until_midnight(main: Table, time: str, stamps: pd.Series, zone: str) -> float:
    """In seconds. East of UTC, a day ends that much later on a local clock than its stamp says."""
    is_comparable = main.zone == UTC or bool(main.zone and zone)
    start = (stamps - stamps.dt.normalize()).min().total_seconds()
    if is_comparable or start < FIRST_EASTERN or may_be_midnights(main.frame[time], main.zone):
        return 0
    return float(DAY - start)


def _has_hours(dates: pd.Series) -> bool:
    known = dates.dropna()
    return bool((known != known.dt.normalize()).any())


def _zones(main: Table, other: Table) -> tuple[str, ...]:
    """A table with no zone is taken to be on the other's clock."""
    zones = main.zone, other.zone
    return zones if all(zones) and zones != ("UTC", "UTC") else ()


def _has_many(events: pd.DataFrame, keys: tuple[Key, ...]) -> bool:
    """Whether some key has more than one row."""
    if not keys:
        return True
    days = {key.theirs: events[key.theirs].dt.normalize() for key in keys if key.match == "day"}
    matched = with_columns(events[[key.theirs for key in keys]], days)
    return bool(matched.dropna().duplicated().any())


def _is_revised(query: AsOf, rows: pd.DataFrame, events: pd.DataFrame) -> bool:
    """Whether matching by day, `whole_days` or `last_may_be_empty` changes these summaries."""
    if query.period:
        return True
    days = [key for key in query.keys if key.match == "day"]
    if any(_has_hours(rows[key.ours]) or _has_hours(events[key.theirs]) for key in days):
        return True
    if query.whole_days and (
        query.delay % DAY or _has_hours(rows[query.time]) or _has_hours(events[query.known])
    ):
        return True
    lasts = [each.column for each in query.summaries if each.how in ("last", "age")]
    return bool(query.known and events[lasts].isna().any(axis=None))


def _is_dated(main: Table, time: str | None, related: Related, events: pd.DataFrame) -> bool:
    if time is None:
        raise WorkbenchError(
            f"`{related.name}` has a time, so each row needs one too: the moment of its "
            "prediction. Set the time column under Goal (`goal.time`)."
        )
    require_columns([time], main.frame, main.path.name)
    kinds = {column_kind(main.frame[time]), column_kind(events[related.time])}
    if kinds not in ({"date"}, {"number"}):
        raise WorkbenchError(
            f"`{time}` and the `{related.time}` of `{related.name}` must both hold dates, or both "
            "numbers."
        )
    return kinds == {"date"}


def length_of(given: float | str, dated: bool, what: str) -> float:
    """In seconds if times are dates, where a bare number is days; else in their own units."""
    length = math.nan
    with suppress(ValueError, OverflowError):
        try:
            length = float(given) * (DAY if dated else 1)
        except ValueError:
            spelt = str(given).lower().replace("weeks", "W").replace("week", "W")
            length = pd.Timedelta(spelt).total_seconds() if dated else length
    if not 0 <= length < (1e10 if dated else math.inf):
        like = "2 days, 36 hours or 90 minutes" if dated else "3, in the time column's units"
        raise WorkbenchError(f"{what} is `{given}`. Give a length such as {like}.")
    return math.ceil(length) if dated else length


def _windows(related: Related, events: pd.DataFrame, dated: bool) -> list[float]:
    """Round lengths, from the usual gap between the rows of one key."""
    if related.windows is not None:
        what = f"A window of `{related.name}`"
        return sorted({length_of(each, dated, what) for each in related.windows} - {0})
    keys = np.zeros(len(events), "uint64")
    if theirs := list(related.on.values()):
        keys = pd.util.hash_pandas_object(events[theirs], index=False).to_numpy()
    kept = keys % (len(keys) // LOOKED_AT + 1) == 0  # whole keys
    kept = kept if kept.sum() > 1 else np.arange(len(keys)) < LOOKED_AT
    times = pd.Series(as_floats(events[related.time][kept]) * (DAY if dated else 1), keys[kept])
    gaps = times.sort_values().groupby(level=0).diff()
    if not (gaps > 0).any():
        return []
    wanted = gaps[gaps > 0].median() * np.array(WINDOW_GAPS)
    if dated:
        lengths = ROUND_SECONDS[np.abs(np.log(ROUND_SECONDS / wanted[:, None])).argmin(axis=1)]
    else:
        lengths = np.array([float(f"{each:.1g}") for each in wanted])
    return sorted({float(each) for each in lengths if each < np.ptp(times.to_numpy())})


def span_text(length: float, dated: bool) -> str:
    return count(*span_of(length)) if dated else number(length)


def _summaries(
    related: Related,
    query: AsOf,
    other: Table,
    some: pd.DataFrame,
    windows: list[float],
    is_many: bool,
) -> Iterator[tuple[int, Summary]]:
    """Each with its rank. If there is no room for all, those of the lowest ranks are tried."""
    every, unit = [None, *windows], "days" if query.dated else "time"
    middle = windows[len(windows) // 2] if windows else None

    def made(words: str, how: str, column: str | None = None, **more: object) -> Summary:
        if window := more.get("window"):
            words += f", last {span_text(float(str(window)), query.dated).removeprefix('1 ')}"
        return Summary(f"{related.name}: {words}", how, column, **more)  # type: ignore[arg-type]

    yield from ((0, made("count", "count", window=window)) for window in every)
    if query.known:
        yield 0, made(f"{unit} since the last", "since")
    used = (*related.on.values(), query.known, *related.ignore)
    spelt = [name.lower() for name in other.kinds]  # to SQL, letter case makes no other name
    for name, kind in other.kinds.items():
        column = some[name]
        if spelt.count(name.lower()) > 1:
            continue
        if name in used or kind in ("id", "empty") or (kind == "text" and is_many):
            continue
        if query.known and query.dated and name.lower() in CLOCK_PARTS:
            continue
        last = f"last {name}" if is_many else name
        if kind == "datetime" and query.dated:
            if query.known or not is_many:
                yield 1, made(f"days since {last}", "age", name)
            continue
        is_named_code = bool(ID_NAME.search(name))
        if not is_many or (query.known and not is_named_code):
            yield 1, made(last, "last", name)
        if not is_many or kind == "datetime":
            continue
        is_number = column_kind(column) == "number"
        if is_number and not is_named_code:
            for window in every:
                rank = 1 if window == middle else 2
                yield rank, made(f"mean {name}", "mean", name, window=window)
            if column.nunique() > 2:
                yield 3, made(f"sum of {name}", "sum", name, window=middle)
                yield 3, made(f"lowest {name}", "min", name, window=middle)
                yield 3, made(f"highest {name}", "max", name, window=middle)
        is_coded = not is_number or is_named_code or 2 < column.nunique() <= MOST_CODES
        for place, level in enumerate(_common_levels(column, is_coded)):
            label = f"empty {name}" if level is None else f"{name} {_level_text(level)}"
            for window in every if place == 0 or level is None else [middle]:
                share = made(f"share of {label}", "share", name, window=window, level=level)
                rank = 1 if window == middle else 2
                yield rank + 1 if place > 1 else rank, share


def _level_text(level: float | str) -> str:
    return level[:40] if isinstance(level, str) else f"{level:.15g}"


def _common_levels(column: pd.Series, is_coded: bool) -> list[float | str | None]:
    """None stands for an empty cell. Of two levels, one says it all."""
    shares = column.value_counts() / max(len(column), 1) if is_coded else pd.Series()
    shares = shares[shares.between(LEAST_SHARE, 1 - LEAST_SHARE)]
    ranked = sorted(shares.index, key=lambda level: (-shares[level], str(level)))
    ranked = ranked[: 1 if column.nunique() == 2 else MOST_LEVELS]
    levels: list[float | str | None] = [
        each if isinstance(each, str) else float(each)
        for each in ranked
        if each not in (np.inf, -np.inf)
    ]
    if LEAST_SHARE <= column.isna().mean() <= 1 - LEAST_SHARE:
        levels.append(None)
    return levels


def _named_apart(summaries: list[Summary], main: Table) -> list[Summary]:
    """To SQL, names that differ in letter case are one."""
    if taken := [each.name for each in summaries if each.name in main.frame]:
        raise WorkbenchError(
            f"There is a column `{taken[0]}`. Give the related table another name."
        )
    return list({each.name.lower(): each for each in reversed(summaries)}.values())[::-1]


def _brief(format: ColumnFormat) -> ColumnFormat:
    return format if len(format.levels) <= KEPT_LEVELS else replace(format, levels=())


def _format_of(summary: Summary, other: Table) -> ColumnFormat:
    if summary.how != "last" or (format := other.formats[str(summary.column)]).kind == "numeric":
        return NUMBER
    return _brief(format)


def _key(main: Table, ours: str, other: Table, theirs: str) -> Key:
    key = Key(ours, theirs, _match(main.frame[ours], other.frame[theirs]))
    return spelt_freely(key, main.formats[ours], other.formats[theirs])


def _match(ours: pd.Series, theirs: pd.Series) -> Match:
    kinds = {column_kind(ours), column_kind(theirs)}
    if kinds == {"date"}:
        return "date" if _has_hours(ours) and _has_hours(theirs) else "day"
    if "number" in kinds:
        return "number" if len(kinds) == 1 else "loose"
    sides = [pd.Series(each.dropna().unique()).astype("str") for each in (ours, theirs)]
    if any(len(side) and are_addresses(side.head(SAMPLE)) for side in sides):
        return "any case"
    return "text" if any(side.str.lower().duplicated().any() for side in sides) else "any case"


def matched_share(
    rows: pd.DataFrame, events: pd.DataFrame, keys: tuple[Key, ...], zones: tuple[str, ...] = ()
) -> float:
    if not keys:
        return 1.0
    query = AsOf(keys, (Summary("rows", "count"),), zones=zones)
    found = answer(query.sql(), rows[query.ours], in_time_order(events[query.theirs]))
    return float((found["rows"] > 0).mean())


def likely_times(other: Table, time: str | None) -> list[str]:
    """Its dates: one named as the main table's time, then the fullest, then the latest."""
    frame = other.frame

    def rank(name: str) -> tuple[bool, float, float]:
        latest = float(np.nan_to_num(np.nanmedian(as_floats(frame[name].dropna().tail(1000)))))
        return folded(name) != folded(time or ""), round(frame[name].isna().mean(), 2), -latest

    return sorted((name for name, kind in other.kinds.items() if kind == "datetime"), key=rank)


def proposal(main: Table, time: str | None, target: str | None, other: Table) -> dict[str, object]:
    """The likeliest `on` and `time`: a key whose values the tables share, and better its name."""
    rows, stem = main.frame.iloc[:: len(main.frame) // 5000 + 1], folded(other.path.stem)
    best: tuple[float, str, str] = (0, "", "")
    candidates = [name for name in other.frame if _could_be_key(other, name)]
    not_numbers = [name for name in candidates if column_kind(other.frame[name]) != "number"]
    for ours in (name for name in rows if name != target and _could_be_key(main, name)):
        alike = [name for name in candidates if folded(name) == folded(ours)]
        alike += [
            n
            for n in candidates
            if folded(n) in ("id", "key", "code")
            and (stem[:4] in folded(ours) or ID_NAME.search(ours))
        ]
        is_number = column_kind(rows[ours]) == "number"  # small numbers match by chance
        unlike = [] if is_number else not_numbers
        is_id = bool(ID_NAME.search(ours))
        for theirs in dict.fromkeys([*alike, *unlike[:10]]):
            key = Key(ours, theirs, _match(rows[ours], other.frame[theirs]))
            share = matched_share(rows, other.frame[[theirs]].drop_duplicates(), (key,))
            odds = 3.0 if theirs in alike else 1.0
            if is_id:
                odds += 2
            elif is_number:
                odds *= BARE_NUMBER
            best = max(best, (share * odds * math.log(1 + rows[ours].nunique()), ours, theirs))
    times = likely_times(other, time)
    is_dated = bool(times) and main.kinds.get(time or "") == "datetime"
    if not best[0]:
        return {"on": {}, "time": times[0]} if is_dated else _day_key(main, other, times)
    is_many = other.frame[best[2]].dropna().duplicated().any()
    return {"on": {best[1]: best[2]}, "time": times[0] if is_dated and is_many else None}


def _day_key(main: Table, other: Table, times: list[str]) -> dict[str, object]:
    """For a table with a row a day, such as the weather."""
    ours = [name for name, kind in main.kinds.items() if kind == "datetime"]
    days = [n for n in times if other.frame[n].is_unique and not _has_hours(other.frame[n])]
    return {"on": {ours[0]: days[0]}, "time": None} if ours and days else {}


def _could_be_key(table: Table, name: str) -> bool:
    format = table.formats[name]
    return format.kind in ("id", "categorical", "text") or (
        format.kind == "numeric" and format.whole
    )


def described(link: Link) -> list[str]:
    """What a row is joined by, what it sees, and over which windows."""
    query = link.query
    pairs = " and ".join(map(_pair_text, query.keys))
    said = [f"Joined by {pairs}." if pairs else "It has no key, so it is the same for every row."]
    if query.known:
        delay = f", less {span_text(query.delay, query.dated)}" if query.delay else ""
        verb = "has ended by" if query.whole_days else "is before"
        said.append(
            f"A row sees those whose `{query.known}` {verb} the row's `{query.time}`{delay}."
        )
    if windows := sorted({each.window for each in query.summaries if each.window}):
        said.append(
            f"Windows: {', '.join(span_text(w, query.dated) for w in windows)}, and all time."
        )
    return said


def _pair_text(key: Key) -> str:
    ours = f"the day of `{key.ours}`" if key.match == "day" else f"`{key.ours}`"
    return ours if key.ours == key.theirs else f"{ours} = its `{key.theirs}`"
