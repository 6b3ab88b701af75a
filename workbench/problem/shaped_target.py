"""The columns of a shaped table that would give its target away."""

from collections.abc import Collection

from workbench.base.errors import listed
from workbench.sources.table import Table


def sharing_source(table: Table, targets: Collection[str]) -> set[str]:
    """Those that rest on a column whose values a query has put into one of the `targets`, as the
    target's mean over a group does.
    """
    if table.logged or not table.shaped:
        return set()
    values = {name: {name} for name in table.unshaped.formats}
    rests_on = dict(values)
    for position, each in enumerate(table.shaping):
        columns = each.outline.columns
        values = {n: _origins(made.values, values, position) for n, made in columns.items()}
        rests_on = {n: _origins(made.rests_on, rests_on, position) for n, made in columns.items()}
    wanted = set().union(*(values.get(name, ()) for name in targets))
    return {name for name, origins in rests_on.items() if origins & wanted} - set(targets)


def _origins(names: Collection[str], known: dict[str, set[str]], position: int) -> set[str]:
    """A column that a pivot makes is an origin of its own."""
    return set().union(*(known.get(name, {f"{position} {name}"}) for name in names))


def leak_notes(table: Table, target: str | None, unavailable: Collection[str]) -> list[str]:
    notes = []
    shared = sharing_source(table, [target] if target else [])
    if hidden := [name for name in unavailable if name in shared]:
        notes.append(
            f"No model sees {listed(hidden)}: in the query, `{target}` comes from the same column. "
            "Name any that is known when the prediction is made with --available."
        )
    windowed = [
        name
        for each in table.shaping
        if each.outline.has_windows
        for name, made in each.outline.columns.items()
        if not made.copy and name != target and name not in unavailable
    ]
    if windowed:
        notes.append(
            f"The query may make {listed(windowed)} from other rows, later ones and the holdout's "
            "too. The steps `lag`, `rolling` and `target_encode` read only what is known."
        )
    return notes
