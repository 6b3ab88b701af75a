"""Which of the table's columns a step's column is made from."""

import re
from collections.abc import Iterable, Sequence

from workbench.base.step import Step


class Lineage:
    """A derived column comes from those that its expression reads. Any other new column is named
    after its sources, as `price lag 1` and `a*b` are.
    """

    def __init__(self, columns: Iterable[str], steps: Sequence[Step]) -> None:
        self.origins = {name: {name} for name in columns}
        self.named: list[str] = []  # by any step, whether to read or to make
        for step in steps:
            reads = step.build().named()
            self.named += reads
            if made := getattr(step, "name", None):
                self.origins[made] = {made}.union(*map(self.of, reads))

    def of(self, name: str) -> set[str]:
        if name in self.origins:
            return self.origins[name]
        found: set[str] = set()
        for each in sorted((n for n in self.origins if n in name), key=len, reverse=True):
            name, times = re.subn(rf"(?<!\w){re.escape(each)}(?!\w)", " ", name, flags=re.ASCII)
            if times:
                found |= self.origins[each]
        return found

    def made_from(self, sources: Iterable[str]) -> list[str]:
        """`sources`, and each column that a step names or derives and that rests on one of them."""
        sources = set(sources)
        names = dict.fromkeys([*self.origins, *self.named]) if sources else {}
        return [name for name in names if self.of(name) & sources]
