"""Picking a file to read, and naming one to write."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual.events import Key

from screens.actions import action
from screens.dialogs.ask import Ask
from screens.dialogs.choose import Choose, Option
from screens.dialogs.database import ask_server, fetch_rows, pick_rows
from workbench.base.address import DELIMITED, PARQUET, database_kind, is_collection, origin_of
from workbench.base.errors import WorkbenchError
from workbench.base.text import byte_size
from workbench.deploy.destination import Destination

if TYPE_CHECKING:
    from screens.app import WorkbenchApp

TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".data", ".xlsx", ".xls", ".parquet", ".pq"}
TABLE_SUFFIXES |= {".json", ".jsonl", ".ndjson", ".gz", ".bz2", ".xz", ".zip", ".zst", ".toml"}
TABLE_SUFFIXES |= {".xlsm", ".xlsb", ".ods", ".arff", ".dta", ".sav", ".zsav", ".por"}
TABLE_SUFFIXES |= {".sas7bdat", ".xpt", ".db", ".sqlite", ".sqlite3", ".duckdb", ".ddb"}
HIDDEN = (".", "__init__.py", "__pycache__")  # the last two lie beside the samples
MOST_ENTRIES = 5000
WHOLE_FOLDER = Option("folder", "this folder", "as one table")
SERVER = Option("server", "a database server…", "by its URL")


def complete_path(typed: str) -> list[str]:
    folder, slash, start = typed.rpartition("/")
    try:
        entries = sorted(Path(folder + slash).expanduser().iterdir())
    except (OSError, RuntimeError):
        return []
    return [
        f"{folder}{slash}{entry.name}{'/' if os.path.isdir(entry) else ''}"  # noqa: PTH112
        for entry in entries
        if entry.name.startswith(start) and (start or not entry.name.startswith("."))
    ]


class PickFile(Choose):
    """A folder's tables first. Typing narrows them, and a typed path or pattern is taken as it is.

    With `projects`, a project folder is picked like a file, and a database is handed over as it
    is. Without, `accept` gets a file of the rows chosen in it. `suggested` starts under the cursor.
    """

    def __init__(
        self,
        title: str,
        accept: Callable[[Any], object],
        suggested: Path | None = None,
        projects: bool = False,
    ) -> None:
        super().__init__(title, [], accept)
        self.projects = projects
        self.folder = Path.cwd()
        self._enter(suggested.parent if suggested and suggested.exists() else self.folder)
        self.rows.select(next((k for k, o in enumerate(self.options) if o.value == suggested), 0))

    def _enter(self, folder: Path) -> None:
        folder = folder.resolve()
        try:
            paths = [path for path in folder.iterdir() if not path.name.startswith(HIDDEN)]
        except OSError as error:
            raise WorkbenchError(f"Cannot open {folder}: {error.strerror}.") from error
        paths.sort(key=lambda path: (path.suffix.lower() not in TABLE_SUFFIXES, path.name.lower()))
        options = [self._option(path) for path in paths[:MOST_ENTRIES]]
        self.folder = folder
        options.append(Option(folder.parent, "../", "up"))
        parts = [p for p in paths if PARQUET.search(p.name) or DELIMITED.search(p.name)]
        if len(parts) > 1 or any("=" in path.name for path in paths):
            options.append(WHOLE_FOLDER)
        self.offer([*options, SERVER])
        self.rows.set_filter("")
        self.rows.select(0)
        self.note.show(str(folder))

    def _option(self, path: Path) -> Option:
        try:
            if path.is_dir():
                is_project = (path / "recipe.toml").exists()
                return Option(path, f"{path.name}/", "project" if is_project else "")
            return Option(path, path.name, byte_size(path.stat().st_size))
        except OSError:
            return Option(path, path.name, "unreadable")

    def _typed(self) -> Path:
        typed = self.rows.filter
        return Path.home() if typed == "~" else self.folder / typed

    def capture(self, event: Key) -> bool:
        if event.character == "/":
            self._enter(self._typed() if self.rows.filter else Path("/"))
        elif event.key in ("backspace", "left") and not self.rows.filter:
            self._enter(self.folder.parent)
        else:
            return False
        return True

    @action("enter tab right", "open", footer="open")
    def choose(self) -> None:
        path, shell = self._typed(), self.shell
        if not (self.rows.filter and (os.path.exists(path) or is_collection(path))):  # noqa: PTH110
            if self.option is None:
                raise WorkbenchError(f"There is no file at {path}.")
            if self.option is WHOLE_FOLDER:
                return self.finish(lambda: self.accept(self.folder))
            if self.option is SERVER:
                return self.finish(lambda: shell.open(ask_server(partial(self._take, shell))))
            path = self.option.value
        shown = self._option(path)
        if shown.label.endswith("/") and not (self.projects and shown.aside == "project"):
            return self._enter(path)
        return self.finish(lambda: self._take(shell, path))

    def _take(self, shell: "WorkbenchApp", address: str | Path) -> None:
        if self.projects or not database_kind(address):
            self.accept(address)
            return
        store = shell.workspace.store if shell.workspace else None
        project = store.project if store and not store.read_only else None
        pick_rows(shell, origin_of(address), lambda o: fetch_rows(shell, o, self.accept, project))


class SaveAs(Ask):
    """`accept` gets a destination with an absolute path. Replacing a file is confirmed.

    `kind` is that of the file, or a function from its path to its destination.
    """

    def __init__(
        self,
        title: str,
        suggested: str,
        kind: str | Callable[[Path], Destination],
        accept: Callable[[Destination], object],
    ) -> None:
        path, attempt = Path(suggested), 1
        while path.exists():
            attempt += 1
            path = path.with_stem(f"{Path(suggested).stem}-{attempt}")
        super().__init__(title, self._named, str(path), f"In {Path.cwd()}", complete_path)
        self.kind, self.write = kind, accept

    def _named(self, typed: str) -> None:
        path = Path(os.path.expanduser(typed)).resolve()  # noqa: PTH111
        store = self.shell.workspace.store if self.shell.workspace else None
        if store and path == store.table.path.resolve():
            raise WorkbenchError(f"{path.name} is the project's table, which is never changed.")
        if callable(self.kind):
            out = self.kind(path)
        elif store:
            out = Destination(path, self.kind, store.project, store.recipe)
        else:
            out = Destination(path, self.kind, None, None)
        if path.exists():
            options = [Option(False, "Keep it"), Option(True, "Replace it")]
            self.shell.open(
                Choose(f"{path.name} exists", options, lambda yes: yes and self.write(out))
            )
        else:
            self.write(out)
