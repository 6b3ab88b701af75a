"""Picking a file to read, and naming one to write."""

import os
from collections.abc import Callable
from pathlib import Path

from textual.events import Key

from screens.actions import action
from screens.dialogs.ask import Ask
from screens.dialogs.choose import Choose, Option
from workbench.base.errors import WorkbenchError
from workbench.base.text import byte_size

TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".data", ".xlsx", ".xls", ".parquet", ".pq"}
TABLE_SUFFIXES |= {".json", ".jsonl", ".ndjson", ".gz", ".bz2", ".xz", ".zip", ".zst", ".toml"}
TABLE_SUFFIXES |= {".xlsm", ".xlsb", ".ods", ".arff", ".dta", ".sav", ".zsav", ".por"}
TABLE_SUFFIXES |= {".sas7bdat", ".xpt"}
HIDDEN = (".", "__init__.py", "__pycache__")  # the last two lie beside the samples
MOST_ENTRIES = 5000


def complete_path(typed: str) -> list[str]:
    folder, slash, start = typed.rpartition("/")
    try:
        entries = sorted(Path(folder + slash).expanduser().iterdir())
    except (OSError, RuntimeError):
        return []
    return [
        f"{folder}{slash}{entry.name}{'/' * os.path.isdir(entry)}"  # noqa: PTH112
        for entry in entries
        if entry.name.startswith(start) and (start or not entry.name.startswith("."))
    ]


class PickFile(Choose):
    """A folder's tables first. Typing narrows them, and a typed path goes wherever it leads.

    With `projects`, a project folder is picked like a file. `suggested` starts under the cursor.
    """

    def __init__(
        self,
        title: str,
        accept: Callable[[Path], object],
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
        self.offer([*options, Option(folder.parent, "../", "up")])
        self.rows.set_filter("")
        self.rows.select(0)
        self.note.show(str(folder))

    def _option(self, path: Path) -> Option:
        try:
            if path.is_dir():
                return Option(path, f"{path.name}/", "project" * (path / "recipe.toml").exists())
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
        path = self._typed()
        if not (self.rows.filter and os.path.exists(path)):  # noqa: PTH110
            if self.option is None:
                raise WorkbenchError(f"There is no file at {path}.")
            path = self.option.value
        if self._option(path).label.endswith("/") and not (
            self.projects and self._option(path).aside == "project"
        ):
            self._enter(path)
        else:
            self.finish(lambda: self.accept(path))


class SaveAs(Ask):
    """`accept` gets an absolute path. Replacing a file is confirmed, and the table is refused."""

    def __init__(self, title: str, suggested: str, accept: Callable[[Path], object]) -> None:
        path, attempt = Path(suggested), 1
        while path.exists():
            attempt += 1
            path = path.with_stem(f"{Path(suggested).stem}-{attempt}")
        super().__init__(title, self._named, str(path), f"In {Path.cwd()}", complete_path)
        self.write = accept

    def _named(self, typed: str) -> None:
        path = Path(os.path.expanduser(typed)).resolve()  # noqa: PTH111
        if os.path.isdir(path):  # noqa: PTH112
            raise WorkbenchError(f"{path} is a folder. Add a file name.")
        if (workspace := self.shell.workspace) and path == workspace.store.table.path.resolve():
            raise WorkbenchError(f"{path.name} is the project's table, which is never changed.")
        if os.path.exists(path):  # noqa: PTH110
            options = [Option(False, "Keep it"), Option(True, "Replace it")]
            self.shell.open(
                Choose(f"{path.name} exists", options, lambda yes: yes and self.write(path))
            )
        else:
            self.write(path)
