"""The database that the rows came from, and their snapshot."""

from datetime import datetime
from functools import partial
from pathlib import Path

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.dialogs.database import fetch_rows, pick_rows
from screens.style import ACCENT, QUIET, STRONG, fact_lines, line, styled, verbatim
from screens.view import View
from screens.widgets.prose import Prose
from workbench.base.address import Origin
from workbench.base.text import count
from workbench.sources.origins import on_snapshot
from workbench.store import Store


class SourceView(View):
    TITLE = "Source"
    COVERS = ("database, table, SQL query", "refresh the snapshot")
    HELP = """The rows of the table or the query are kept in the project, as a snapshot. So results
    stay as they are while the database changes, and opening the project asks the database nothing.

    r takes a new snapshot, which makes the results stale if the rows differ. Undo brings the last
    one back, with its results. The database is only ever read, and its password is not saved."""

    def build(self) -> list[Widget]:
        self.page = Prose(classes="page")
        return [self.page]

    @classmethod
    def applies(cls, store: Store) -> bool:
        return bool(store.recipe.data.origin)

    @property
    def origin(self) -> Origin:
        assert self.store.recipe.data.origin
        return self.store.recipe.data.origin

    def show(self) -> None:
        origin, table = self.origin, self.store.table
        taken = datetime.fromtimestamp(table.path.stat().st_mtime) if table.path.exists() else None
        facts = [("Database", origin.label)]
        if origin.table:
            facts.append(("Table", origin.table))
        when = f", taken {taken:%Y-%m-%d %H:%M}" if taken else ""
        query: list[str | Text] = [
            "",
            styled("Query", STRONG),
            *map(verbatim, (origin.query or "").splitlines()),
        ]
        self.page.show(
            *fact_lines([*facts, ("Snapshot", count(table.rows, "row") + when)]),
            *(query if origin.query else []),
            "",
            line(("r", ACCENT), (" reads the database again.", QUIET)),
        )

    def _fetch(self, label: str, origin: Origin) -> None:
        def take(path: Path) -> None:
            recipe = on_snapshot(self.store.recipe, origin, path)
            same = recipe == self.store.recipe
            self.store.apply(recipe, label)
            self.shell.say("The rows are as they were." if same else "A new snapshot. u undoes it.")

        self.store.project.require_writable()
        fetch_rows(self.shell, origin, take, self.store.project)

    @action("r", "refresh the snapshot from the database", footer="refresh")
    def take_again(self) -> None:
        self._fetch("refresh the snapshot", self.origin)

    @action("enter", "choose another table or query", footer="table or query")
    def change(self) -> None:
        pick_rows(self.shell, self.origin, partial(self._fetch, "change the query"))
