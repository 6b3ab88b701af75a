"""The columns of a shaped table, or of a log's rows, that would give its target away."""

from collections.abc import Collection

from workbench.base.errors import listed
from workbench.base.recipe import Goal
from workbench.sources.hindsight import hindsight_of, origins_of
from workbench.sources.log.columns import queried_columns
from workbench.sources.table import Table


def leaking_columns(table: Table, targets: Collection[str], time: str | None) -> set[str]:
    """No model sees these, unless the user says that they are known."""
    return (_sharing_source(table, targets) | _from_later(table, time)) - set(targets)


def queried_from(table: Table, names: Collection[str | None]) -> set[str]:
    """The other columns that queries make from those of the `names` that the file has."""
    if table.logged or not table.shaped:
        return set()
    origins = origins_of(table)
    wanted = set().union(*(origins.values[name] for name in origins.copies if name in names))
    # Where rows are gathered, every column rests on the keys.
    is_local = all(each.outline.is_local for each in table.shaping)
    sources = origins.rests_on if is_local else origins.values
    return {name for name in sources if sources[name] & wanted and name not in names}


def doubted_columns(table: Table, goal: Goal) -> set[str]:
    """All for which the user's word may change the problem. It runs no query, so it names more."""
    if table.logged:
        queried = queried_columns(table.events, table.logged.log)
        return {each.name for each in queried} | _from_later(table, goal.time)
    is_local = all(each.outline.is_local for each in table.shaping)
    if table.shaped and (table.derived or goal.unavailable or (goal.time and not is_local)):
        return set(table.formats)
    return _sharing_source(table, [goal.target] if goal.target else [])


def _sharing_source(table: Table, targets: Collection[str]) -> set[str]:
    """Those that rest on a column whose values a query has put into one of the `targets`, as the
    target's mean over a group does.
    """
    if table.logged or not table.shaped:
        return set()
    origins = origins_of(table)
    wanted = set().union(*(origins.values.get(name, ()) for name in targets))
    return {name for name, rests_on in origins.rests_on.items() if rests_on & wanted}


def _from_later(table: Table, time: str | None) -> set[str]:
    """A log's rows are all in the past, and a related table without a time is as it is today."""
    if table.logged:
        return {name for link in table.links if not link.query.known for name in link.outputs}
    return set(hindsight_of(table, time).columns)


def leak_notes(table: Table, goal: Goal, unavailable: Collection[str]) -> list[str]:
    shared = _sharing_source(table, [goal.target] if goal.target else [])
    later = "the query takes values from later rows"
    if table.logged:
        later = "a related table without a time is as it is today, and not as at each cut-off"
    reasons = {
        f"in the query, `{goal.target}` comes from the same column": shared,
        later: _from_later(table, goal.time) - shared,
        "the query reads a column that no model sees": (
            queried_from(table, [*goal.unavailable, goal.treatment]) - shared
        ),
    }
    notes = [
        f"No model sees {listed(hidden)}: {reason}. "
        "Name any that is known when the prediction is made with --available."
        for reason, names in reasons.items()
        if (hidden := [name for name in unavailable if name in names])
    ]
    windowed = [
        name
        for each in table.shaping
        if each.outline.has_windows and not table.logged
        for name, made in each.outline.columns.items()
        if not made.copy and name != goal.target and name not in unavailable
    ]
    if windowed:
        notes.append(
            f"The query may make {listed(windowed)} from other rows, the holdout's too, and for a "
            "new file from its rows alone. The steps `lag`, `rolling` and `target_encode` read "
            "only what is known."
        )
    return notes
