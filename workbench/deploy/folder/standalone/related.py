"""The related tables of a model: where they are, and the SQL that summarises them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd

from workbench.base.errors import WorkbenchError, nearest
from workbench.sources.formats import ColumnFormat
from workbench.sources.links import read_events, with_summaries


@dataclass
class Related:
    """A table is read when first needed, and again once it is pointed at anew."""

    folder: Path
    tables: dict[str, dict[str, Any]]
    events: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_json(cls, path: Path) -> Self:
        return cls(path.parent, json.loads(path.read_bytes()))

    def point_at(self, files: Mapping[str, Any]) -> None:
        for name, file in files.items():
            if name not in self.tables:
                raise WorkbenchError(f"No table is called `{name}`. {nearest(name, self.tables)}")
            self.tables[name]["path"] = str(Path(file).expanduser().absolute())
            self.events.pop(name, None)

    def joined(self, rows: pd.DataFrame) -> pd.DataFrame:
        for name, table in self.tables.items():
            if name not in self.events:
                if not (path := (self.folder / table["path"]).resolve()).exists():
                    raise WorkbenchError(f"`{name}` is not at {path}. Give --related {name}=FILE.")
                formats = {n: ColumnFormat(**each) for n, each in table["formats"].items()}
                self.events[name] = read_events(path, formats, table["time"], table["layout"])
            sql = (self.folder / table["sql"]).read_text(encoding="utf-8")
            rows = with_summaries(rows, sql, table["on"], self.events[name], table["outputs"])
        return rows
