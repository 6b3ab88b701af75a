"""The column and the rows that the views of this stage have in common."""

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from workbench.data.browse import Query
from workbench.store import Store


@dataclass
class Focus:
    """`asked` is the filter and the order of Rows. With `raw`, no query or step is followed."""

    column: str | None = None
    asked: Query = field(default_factory=Query)
    raw: bool = False
    guessed: set[str | None] = field(default_factory=set)  # the targets of earlier shapes

    @property
    def where(self) -> str:
        return self.asked.where


_FOCUSES: WeakKeyDictionary[Store, Focus] = WeakKeyDictionary()


def focus_of(store: Store) -> Focus:
    """At first it is on the first column that has a distribution."""
    focus = _FOCUSES.setdefault(store, Focus())
    if focus.column is None:
        focus.column = next(iter(store.table.measured), store.table.frame.columns[0])
    return focus
