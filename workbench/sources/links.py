"""How a related table becomes columns of the main one. A saved model keeps this, and no rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from workbench.base.columns import as_floats, as_kind, with_columns
from workbench.base.errors import WorkbenchError, require_columns
from workbench.base.read_options import ReadOptions
from workbench.sources.as_of import AsOf, answer, in_time_order
from workbench.sources.batches import apply_formats, read_batches
from workbench.sources.formats import ColumnFormat

EVENT_BATCH = 500_000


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
    layout: dict[str, Any] = field(default_factory=dict)

    @property
    def counter(self) -> str:
        return self.query.summaries[0].name

    def only(self, names: Sequence[str]) -> "Link":
        """With these summaries and the count, and only the columns that they read."""
        kept = [each for each in self.query.summaries if each.name in (self.counter, *names)]
        query = replace(self.query, summaries=tuple(kept))
        formats = {name: self.formats[name] for name in query.theirs}
        outputs = {each.name: self.outputs[each.name] for each in kept}
        return replace(self, query=query, formats=formats, outputs=outputs)


def read_events(
    path: Path, formats: Mapping[str, ColumnFormat], time: str | None, layout: Mapping[str, Any]
) -> pa.Table:
    """Read as in training: from the file as it looks, or else with the `layout` that it had."""
    failures = []
    for options in ({"sheet": layout.get("sheet")}, layout):
        try:
            typed = []
            for cells in read_batches(path, ReadOptions(**options), list(formats), EVENT_BATCH):
                require_columns(formats, cells.columns, path.name)
                frame, failed = apply_formats(cells, formats)
                if time and len(cells) and failed[time].mean() > 0.5:
                    raise WorkbenchError(
                        f"In {path.name}, `{time}` is not written as in training, such as "
                        f"`{cells[time][failed[time]].iloc[0]}`."
                    )
                typed.append(frame)
            if not sum(map(len, typed)):
                raise WorkbenchError(f"{path.name} has no rows of data.")
            return in_time_order(pd.concat(typed), time)
        except WorkbenchError as error:
            failures.append(error)
    raise failures[0]


def with_summaries(
    rows: pd.DataFrame, sql: str, ours: Sequence[str], events: pa.Table, outputs: Mapping[str, str]
) -> pd.DataFrame:
    """The rows, as many and in their order, with the query's `outputs`: a kind for each name."""
    require_columns(ours, rows.columns, "the rows, which a related table is joined to")
    found = answer(sql, rows[list(ours)], events)
    made = {}
    for name, kind in outputs.items():
        column = as_kind(found[name], kind)
        made[name] = as_floats(column) if kind == "number" else column
    return with_columns(rows, made)


def kinds_of(outputs: Mapping[str, ColumnFormat]) -> dict[str, str]:
    others = {"datetime": "date", "text": "text"}
    return {
        name: "number" if each.holds_numbers else others.get(each.kind, "category")
        for name, each in outputs.items()
    }
