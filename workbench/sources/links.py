"""How a related table becomes columns of the main one. A saved model keeps this, and no rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
import pyarrow as pa

from workbench.base.applicability_domain import Domain
from workbench.base.columns import as_floats, as_kind, with_columns
from workbench.base.errors import require_columns
from workbench.sources.as_of import AsOf, Key, answer
from workbench.sources.formats import ColumnFormat


@dataclass(frozen=True)
class Link:
    """`formats` are of the related table's columns, and `outputs` of those made from them.

    The first summary counts each row's matches. The rest describes the table in training.
    """

    name: str
    query: AsOf
    formats: dict[str, ColumnFormat]
    outputs: dict[str, ColumnFormat]
    digest: str = ""
    rows: int = 0
    is_many: bool = False  # some key has more than one row
    matched: float = 0  # the share of the main rows whose key it has
    seen: float = 0  # and of those that see a row in time
    silence: float = 0  # the longest that it went without a row, in days if its times are dates
    dates: tuple[str, ...] = ()  # its columns of dates, the likeliest time first
    is_revised: bool = False  # earlier versions made other summaries of the same tables
    notes: tuple[str, ...] = ()
    guesses: tuple[str, ...] = ()  # those of the notes that change what its cells mean
    layout: dict[str, Any] = field(default_factory=dict)
    domain: Domain = field(default_factory=Domain)  # of its columns; of its keys, only the blanks

    @property
    def counter(self) -> str:
        return self.query.summaries[0].name

    @property
    def steady_outputs(self) -> list[str]:
        """Without ages, and totals and extremes over all time, which grow whatever happens."""
        growing = ("age", "count", "sum", "min", "max") if self.query.known else ("age",)
        return [
            each.name for each in self.query.summaries if each.window or each.how not in growing
        ]

    def label(self, column: str) -> str:
        """One of the related table's own columns, as flags and warnings name it."""
        return f"{self.name}: {column}"

    def only(self, names: Sequence[str]) -> "Link":
        """With these summaries and the count, and only the columns that they read."""
        kept = [each for each in self.query.summaries if each.name in (self.counter, *names)]
        query = replace(self.query, summaries=tuple(kept))
        formats = {name: self.formats[name] for name in query.theirs}
        outputs = {each.name: self.outputs[each.name] for each in kept}
        domain = self.domain.only(formats)
        return replace(self, query=query, formats=formats, outputs=outputs, domain=domain)


def spelt_freely(key: Key, ours: ColumnFormat, theirs: ColumnFormat) -> Key:
    """The key as it is matched without the levels, which would have put its spellings right."""
    clashes = any(None in each.spellings.values() for each in (ours, theirs))
    if key.match == "any case" and (ours.levels or theirs.levels) and not clashes:
        return replace(key, match="any spelling")
    return key


def with_summaries(rows: pd.DataFrame, link: Link, sql: str, events: pa.Table) -> pd.DataFrame:
    """The rows, as many and in their order, with the link's outputs as `sql` gives them."""
    require_columns(link.query.ours, rows.columns, "the rows, which a related table is joined to")
    found, made = answer(sql, rows[link.query.ours], events), {}
    for name, format in link.outputs.items():
        if format.holds_numbers:
            made[name] = as_floats(as_kind(found[name], "number"))
        else:
            kind = {"datetime": "date", "text": "text"}.get(format.kind, "category")
            made[name] = as_kind(found[name], kind)
    return with_columns(rows, made)
