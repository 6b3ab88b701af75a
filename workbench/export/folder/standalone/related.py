"""The related tables of a model: where they are, and the SQL that summarises them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from workbench.base.address import is_there
from workbench.base.applicability_domain import Domain
from workbench.base.errors import WorkbenchError, nearest
from workbench.sources.as_of import AsOf, Key, Summary
from workbench.sources.events import LinkedTables
from workbench.sources.formats import ColumnFormat
from workbench.sources.links import Link


@dataclass(eq=False)
class Related(LinkedTables):
    """A table is read when first needed, and again once it is pointed at anew.

    One that came from a database has no `path` until it is given.
    """

    folder: Path
    tables: dict[str, dict[str, Any]]

    @classmethod
    def from_json(cls, path: Path) -> Self:
        tables = json.loads(path.read_bytes())
        return cls([_link(each["link"]) for each in tables.values()], path.parent, tables)

    def point_at(self, files: Mapping[str, Any]) -> None:
        for name, file in files.items():
            if name not in self.tables:
                raise WorkbenchError(f"No table is called `{name}`. {nearest(name, self.tables)}")
            self.tables[name]["path"] = str(Path(file).expanduser().absolute())
            self._events.pop(name, None)

    def path(self, link: Link) -> Path:
        name, place = link.name, self.tables[link.name]["path"]
        if place is None:
            raise WorkbenchError(
                f"`{name}` is in a database, which this folder does not read. Save its rows as "
                f"CSV or Parquet, and give --related {name}=FILE."
            )
        if not is_there(path := (self.folder / place).resolve()):
            raise WorkbenchError(f"`{name}` is not at {path}. Give --related {name}=FILE.")
        return path

    def sql(self, link: Link) -> str:
        return (self.folder / self.tables[link.name]["sql"]).read_text(encoding="utf-8")


def _link(saved: dict[str, Any]) -> Link:
    query = saved["query"]
    keys = tuple(Key(**each) for each in query["keys"])
    summaries = tuple(Summary(**each) for each in query["summaries"])
    typed: dict[str, Any] = {
        "query": AsOf(**query | {"keys": keys, "summaries": summaries}),
        "formats": {name: ColumnFormat(**each) for name, each in saved["formats"].items()},
        "outputs": {name: ColumnFormat(**each) for name, each in saved["outputs"].items()},
        "domain": Domain(**saved["domain"]),
    }
    return Link(**saved | typed)
