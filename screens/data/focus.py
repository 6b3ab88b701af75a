"""The column and the measure that the views of this stage have in common."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from workbench.data.associations import Measure
from workbench.store import Store


@dataclass
class Focus:
    column: str | None = None
    measure: Measure = "pearson"


_FOCUSES: WeakKeyDictionary[Store, Focus] = WeakKeyDictionary()


def focus_of(store: Store) -> Focus:
    """At first, and whenever its column is gone, the first column that has a distribution."""
    focus = _FOCUSES.setdefault(store, Focus())
    if focus.column not in store.table.formats:
        focus.column = next(iter(store.table.measured), store.table.frame.columns[0])
    return focus
