"""Other tables, joined to the main one or summarised for each of its rows."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.data.related_form import RelatedDialog
from screens.dialogs.database import fetch_rows, pick_rows
from screens.dialogs.dialog import Message
from screens.dialogs.files import PickFile
from screens.style import GOOD, QUIET, failed, line, press, styled
from screens.view import View
from screens.widgets.cells import Cell, Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.address import Origin, database_kind, origin_of
from workbench.base.errors import WorkbenchError
from workbench.base.recipe import Related
from workbench.base.text import count, percent
from workbench.features.kept_summaries import KEPT_SUMMARIES
from workbench.sources.links import Link
from workbench.sources.summaries import described
from workbench.store import Store

COLUMNS = [Column("Table"), Column("Rows", True, "{:,}".format), Column("Match", True, percent)]
COLUMNS += [Column("For each"), Column("Columns", True)]
INVITATION = (
    "Another table can describe the same customers, shops or days. One row for each key is "
    "joined. Many are summarised, from only what was known before each row's time."
)


class RelatedView(View):
    TITLE = "Related"
    COVERS = ("join, merge or aggregate another table", "windows, delay")
    WATCHES = (*View.WATCHES, "jobs")
    HELP = """Other tables about the same customers, shops or days. One with a row for each key
    is joined. One with many is summarised: counts, means, extremes and shares, over windows that
    suit its frequency. The main rows are never multiplied or dropped. Match is the share of them
    whose key it has.

    Give it a time, and a row sees only what is strictly before its own, less the delay. Without
    one it sees everything, its own future too.

    Each fit keeps the columns that beat random probes on its training rows; c shows those of all
    the training rows. Predictions read the file as it is then, and f points at a newer one."""

    @classmethod
    def is_listed(cls, store: Store) -> bool:
        return bool(store.recipe.data.related)

    def build(self) -> list[Widget]:
        self.rows = Rows(on_move=self.workspace.shell.wake, classes="fit")
        self.detail = Prose(classes="page")
        return [self.rows, self.detail]

    @property
    def tables(self) -> tuple[Related, ...]:
        return self.store.recipe.data.related

    def _link(self, name: str) -> Link | None:
        links = () if self.store.lacks_related else self.store.table.links
        return next((link for link in links if link.name == name), None)

    def show(self) -> None:
        self.rows.display = bool(self.tables)
        self.rows.show(COLUMNS, list(map(self._row, self.tables)), [t.name for t in self.tables])
        if self.rows.index is None:
            self.detail.show(INVITATION, "", press("a", "to add a table."))
            return
        related = self.tables[self.rows.index]
        said: list[str | Text] = [styled("Reading…", QUIET)]
        if link := self._link(related.name):
            said = [*described(link), *(styled(note, QUIET) for note in link.notes)]
        elif error := self.store.slot(self.store.completion[0], **self.store.completion[1]).error:
            said = [failed(error)]
        place = related.origin.label if related.origin else Path(related.path).name
        self.detail.show("", line(("From ", QUIET), place), *said)

    def _row(self, related: Related) -> list[Cell]:
        if (link := self._link(related.name)) is None:
            return [related.name, None, None, None, None]
        each = "many rows" if link.is_many else "one row"
        return [link.name, link.rows, link.matched, each, len(link.outputs)]

    @property
    def key(self) -> str:
        return f"data.related.{self.rows.index}"

    @property
    def chosen(self) -> Related:
        return self.tables[self.rows.index or 0]

    def _pick(self, title: str, accept: Callable[[dict[str, Any]], object]) -> None:
        """`accept` gets the keys that say where the rows are."""

        def fetch(origin: Origin) -> None:
            def take(path: Path) -> None:
                accept(origin.recipe_keys() | {"path": str(path)})

            fetch_rows(self.shell, origin, take, self.store.project)

        def picked(address: str | Path) -> None:
            if database_kind(address):
                pick_rows(self.shell, origin_of(address), fetch)
            else:
                accept(dict.fromkeys(["database", "table", "query"]) | {"path": str(address)})

        self.store.project.require_writable()
        data = self.store.recipe.data
        self.shell.open(PickFile(title, picked, Path(data.database or data.path), projects=True))

    @action("a", "add a related table: join or summarise it", footer="add")
    def add(self) -> None:
        self._pick("A related table", lambda place: self.shell.open(RelatedDialog(self, place)))

    @action("enter", "change its key, time, delay or windows", footer="change", when="tables")
    def change(self) -> None:
        self.shell.open(RelatedDialog(self, self.chosen.model_dump(), self.rows.index))

    @action("c", "list its columns, and which are kept", footer="columns", when="tables")
    def list_columns(self) -> None:
        if (link := self._link(self.chosen.name)) is None:
            raise WorkbenchError("It has not been read yet.")
        self.shell.open(ColumnsDialog(self, link))

    @action("x", "remove this related table", footer="remove", when="tables")
    def remove_table(self) -> None:
        others = [each for each in self.tables if each is not self.chosen]
        self.store.edit({"data.related": others}, f"remove {self.chosen.name}")

    def _move(self, label: str, place: dict[str, Any]) -> None:
        self.store.edit({f"{self.key}.{key}": value for key, value in place.items()}, label)

    @action("f", "point it at another file, such as a newer one", when="tables")
    def point(self) -> None:
        name = self.chosen.name
        self._pick(f"Where is {name} now?", partial(self._move, f"move {name}"))

    @action("r", "read its database again", when="tables")
    def refresh_rows(self) -> None:
        if (origin := self.chosen.origin) is None:
            raise WorkbenchError("A file is read again whenever it changes.")
        self.store.project.require_writable()
        move = partial(self._move, f"refresh {self.chosen.name}")
        fetch_rows(self.shell, origin, lambda path: move({"path": str(path)}), self.store.project)


class ColumnsDialog(Message):
    def __init__(self, view: View, link: Link) -> None:
        super().__init__(f"Columns from {link.name}")
        self.view, self.link = view, link

    def show(self) -> None:
        try:
            idle = self.view.need(KEPT_SUMMARIES).idle
        except Waiting as waiting:
            self.text.show(str(waiting).partition("\n")[0])
            return
        kept = [name for name in self.link.outputs if name not in idle]
        others = [name for name in self.link.outputs if name in idle]
        self.text.show(
            f"{len(kept)} of {count(len(self.link.outputs), 'column')} beat the random probes.",
            *(line(("✓ ", GOOD), name) for name in kept),
            *(styled(f"  {name}", QUIET) for name in others),
        )
