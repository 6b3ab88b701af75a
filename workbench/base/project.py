"""The project folder: the recipe, and every result computed from it."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from workbench.base.address import Origin, database_kind, is_there, is_url, root_of
from workbench.base.errors import ReadOnlyError, SourceMissingError, WorkbenchError, listed
from workbench.base.files import replacing, sync_folder, write_failure
from workbench.base.locks import Lock
from workbench.base.ownership import FOLDERS, GITIGNORE, STAMP, contents, in_the_way, was_worked_in
from workbench.base.recipe import Recipe, read_recipe
from workbench.base.values import Result

R = TypeVar("R", bound=Result)

SUFFIX = ".workbench"
STAGED = ".recipe.toml"


@dataclass(frozen=True)
class Project:
    """In memory a recipe's file paths are absolute; on disk they are relative to the recipe.

    With a `cache` it is open for viewing: jobs and new results go there, and nothing into `folder`.
    """

    folder: Path
    cache: Path | None = None
    _first_seen: list[os.stat_result] = field(default_factory=list, compare=False, repr=False)
    _claimed: set[Path] = field(default_factory=set, compare=False, repr=False)

    def __post_init__(self) -> None:
        self.was_moved  # noqa: B018 - notes which folder this is

    @property
    def recipe_path(self) -> Path:
        return self.folder / "recipe.toml"

    @property
    def exists(self) -> bool:
        return self.recipe_path.is_file()

    @property
    def is_vacant(self) -> bool:
        """Whether a new project can be made here."""
        return not (self.exists or self.folder.is_file() or in_the_way(self.folder))

    @property
    def working_folder(self) -> Path:
        """Where `jobs/` and new `results/` are."""
        return self.cache or self.folder

    @property
    def was_moved(self) -> bool:
        """Whether the folder that was here has gone, or has made way for another."""
        try:
            now = self.folder.stat()
        except OSError:
            return bool(self._first_seen)
        if not self._first_seen:
            self._first_seen.append(now)
        return not os.path.samestat(now, self._first_seen[0])

    def require_in_place(self) -> None:
        if self.was_moved:
            raise WorkbenchError(
                f"The project was moved or deleted while in use. It was at {self.folder}; "
                "open it where it is now."
            )

    def require_writable(self) -> None:
        self.require_in_place()
        if self.cache:
            raise ReadOnlyError("This project is read-only. To change it, open a copy of it.")

    def require_table(self, recipe: Recipe) -> None:
        self.require_in_place()
        if not is_there(Path(recipe.data.path)):
            raise SourceMissingError(Path(recipe.data.path))

    def lock(self, holder: str) -> Lock:
        """The right to change the recipe and start jobs."""
        for name in FOLDERS:
            _refuse_link(self.folder / name)
        lock = self.lock_file(self.folder / "lock", holder, f"The project {self.folder}")
        self.adopt_staged_recipe()
        return lock

    def lock_file(self, path: Path, holder: str, what: str) -> Lock:
        try:
            self._make_way_for(path)
            if not os.access(path.parent, os.W_OK, effective_ids=True):
                raise ReadOnlyError(f"{what} is read-only. To change it, work on a copy.")
            return Lock(path, holder, what)
        except OSError as error:
            raise write_failure(path, error) from error

    @contextlib.contextmanager
    def replacing(self, path: Path, durable: bool = True) -> Iterator[Path]:
        """Every file of the project is written through this, as by `files.replacing`."""
        try:
            self._make_way_for(path)
            with replacing(path, durable, make_folder=False) as scratch:
                yield scratch
        except OSError as error:
            raise write_failure(path, error) from error
        except WorkbenchError:
            self.require_in_place()
            raise

    def write_text(self, path: Path, content: str, durable: bool = True) -> None:
        with self.replacing(path, durable) as scratch:
            scratch.write_text(content, encoding="utf-8")

    def delete(self, path: Path) -> None:
        """Every file of the project is deleted through this, by a name that Workbench gave it."""
        if self.was_moved or path.parent.resolve() != self._inside(path.parent):
            return
        try:
            path.unlink()
        except FileNotFoundError:
            return
        except OSError as error:
            raise write_failure(path, error) from error

    def stamped(self, folder: Path, ending: str) -> list[Path]:
        """The files named by a digest and this ending. Any others there are the user's."""
        return list(folder.glob(STAMP + ending))

    def sweep(self, folder: Path, ending: str, keep: Collection[str | None] = ()) -> None:
        """Delete the `stamped` files of all stamps but those to `keep`. Nothing needs them, so
        one that cannot go now waits for the next time.
        """
        for path in self.stamped(folder, ending):
            if path.name.removesuffix(ending) not in keep:
                with contextlib.suppress(WorkbenchError):
                    self.delete(path)

    def keep_newest(self, folder: Path, most: int) -> None:
        """Of a folder of tables that can be made again."""
        tables = sorted(self.stamped(folder, ".parquet"), key=lambda each: -each.stat().st_mtime)
        self.sweep(folder, ".parquet", keep=[each.stem for each in tables[:most]])

    def _inside(self, path: Path) -> Path:
        """What a path of the working folder resolves to, unless it leads through a link."""
        return self.working_folder.resolve() / path.relative_to(self.working_folder)

    def _claim(self) -> None:
        """Before the first write: refuse a folder of the user's, and keep the rows out of git."""
        if theirs := in_the_way(self.folder):
            raise ReadOnlyError(_not_a_project(self.folder, theirs))
        ignore = self.folder / ".gitignore"
        if not os.path.lexists(ignore):
            with contextlib.suppress(ReadOnlyError), replacing(ignore, make_folder=False) as new:
                new.write_text(GITIGNORE, encoding="utf-8")
        self._claimed.add(self.folder)

    def _make_way_for(self, path: Path) -> None:
        """Make a file's folders, but never through a link, nor a project that has left again."""
        if not (self.cache and path.is_relative_to(self.cache)):
            self.require_writable()
            if not self._first_seen:
                self.folder.mkdir(parents=True, exist_ok=True)
                sync_folder(self.folder.parent)
            if not self._claimed:
                self._claim()
        self.require_in_place()
        folder = self.working_folder
        for name in path.parent.relative_to(folder).parts:
            folder = folder / name
            _refuse_link(folder)
            if not folder.is_dir():
                folder.mkdir(exist_ok=True)
                sync_folder(folder.parent)

    def read_recipe(self) -> Recipe:
        if not self.exists:
            problem = "has no recipe.toml" if self.folder.exists() else "does not exist"
            raise WorkbenchError(f"{self.folder} is not a Workbench project: it {problem}.")
        return anchored(read_recipe(self._staged_recipe() or self.recipe_path), self.folder)

    def save_recipe(self, recipe: Recipe) -> None:
        self.write_text(self.recipe_path, self.portable(recipe).toml())
        for staged in self.stamped(self.folder / "model", STAGED):
            self.delete(staged)
            sync_folder(staged.parent)

    def stage_recipe(self, stamp: str, recipe: Recipe) -> None:
        """It is the project's from the moment that the model with this stamp is the saved one,
        until the next is saved. So a crash cannot part a model from its recipe.
        """
        self.write_text(self.folder / "model" / f"{stamp}{STAGED}", self.portable(recipe).toml())

    def adopt_staged_recipe(self) -> None:
        """By a rename, which needs no room. Should that fail, the staged file goes on serving."""
        if (staged := self._staged_recipe()) and staged.resolve() == self._inside(staged):
            with contextlib.suppress(OSError):
                shutil.copymode(self.recipe_path, staged)
            with contextlib.suppress(OSError):
                staged.replace(self.recipe_path)
                sync_folder(self.folder)

    def _staged_recipe(self) -> Path | None:
        for staged in self.stamped(self.folder / "model", STAGED):
            with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
                card = json.loads(staged.with_name("manifest.json").read_bytes())
                if staged.name == card["stamp"] + STAGED:
                    return staged
        return None

    def portable(self, recipe: Recipe) -> Recipe:
        """The recipe with its paths relative to this folder."""
        folder = self.folder.resolve()
        return recipe.edit({key: os.path.relpath(p, folder) for key, p in _paths(recipe).items()})

    def result_path(self, key: str) -> Path:
        """In the cache, unless only the project has it."""
        own, new = (each / "results" / f"{key}.json" for each in (self.folder, self.working_folder))
        return own if own.exists() and not new.exists() else new

    def save_result(self, key: str, result: Result) -> None:
        content = f'{{"made_by": "{code_version()}", "result": {result.model_dump_json()}}}'
        self.write_text(self.working_folder / "results" / f"{key}.json", content)

    def load_result(self, key: str, kind: type[R], any_version: bool = False) -> R | None:
        """None if it is absent, unreadable or made by other code, which may have been wrong."""
        with contextlib.suppress(OSError, ValueError, AttributeError, KeyError, TypeError):
            saved = json.loads(self.result_path(key).read_bytes())
            if any_version or kind.is_record or saved.get("made_by") == code_version():
                return kind.model_validate(saved.get("result", saved))  # 0.1 wrote it bare
        return None

    def is_of_other_code(self, key: str) -> bool:
        with contextlib.suppress(OSError, ValueError, AttributeError):
            saved = json.loads(self.result_path(key).read_bytes())
            return bool(saved.get("made_by") != code_version())
        return False

    def newest_key(self, topic: str) -> str | None:
        """The last result on a topic, whatever recipe it came from."""
        folders = filter(None, (self.cache, self.folder))
        found = [path for folder in folders for path in folder.glob(f"results/{topic}-*.json")]
        newest = max(found, key=lambda path: path.lstat().st_mtime_ns, default=None)
        return newest.stem if newest else None


def project_at(out: Path) -> Project:
    """The project that the user names to write: a new or empty folder, or a project already."""
    project = Project(out.absolute())
    if out.exists() and not out.is_dir():
        raise WorkbenchError(f"{out} is a file. Name a new folder for the project.")
    try:
        theirs = in_the_way(out) if _is_made_by_workbench(project) else contents(out)
    except OSError as error:
        raise write_failure(out, error) from error
    if theirs:
        raise WorkbenchError(_not_a_project(out, theirs))
    return project


def _is_made_by_workbench(project: Project) -> bool:
    """A clone has only its recipe, and one that was written by hand is not to be replaced."""
    if project.folder.suffix == SUFFIX or was_worked_in(project.folder):
        return True
    with contextlib.suppress(WorkbenchError):
        if contents(project.folder) == ["recipe.toml"]:
            written = read_recipe(project.recipe_path).toml()
            return project.recipe_path.read_text(encoding="utf-8") == written
    return False


def _not_a_project(folder: Path, theirs: list[str]) -> str:
    problem = f"{folder} is neither empty nor a Workbench project: it holds {listed(theirs, 3)}."
    if (recipe := folder / "recipe.toml").is_file():
        return f"{problem} To use its recipe: `workbench run {recipe} --out NEW_FOLDER`."
    return f"{problem} Name a new folder."


def _refuse_link(folder: Path) -> None:
    if folder.is_symlink():
        raise ReadOnlyError(
            f"`{folder.name}` in the project is a link, and nothing is written through one. "
            f"Make {folder} a folder of its own."
        )


@cache
def code_version() -> str:
    """The release and a digest of the engine's source, which changes between releases too."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    source = hashlib.sha256(b"".join(path.read_bytes() for path in files))
    return f"{version('workbench')}+{source.hexdigest()[:12]}"


def _paths(recipe: Recipe) -> dict[str, str]:
    given = {"data.test": recipe.data.test}
    for key, rows in recipe.data.tables.items():
        given |= {f"{key}.path": rows.path, f"{key}.database": rows.database}
    return {key: path for key, path in given.items() if path and not is_url(path)}


def _is_folder(weights: str, within: Path) -> bool:
    """`owner/name` is a repository of the Hub, unless there is such a folder."""
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", weights):
        return (within / weights).is_dir()
    return weights != "off"


def anchored(recipe: Recipe, folder: Path) -> Recipe:
    """The recipe with its relative paths made absolute from `folder`."""
    paths = {key: Path(path).expanduser() for key, path in _paths(recipe).items()}
    weights = recipe.models.pretrained  # a folder of them stays absolute, as it is the machine's
    if weights and _is_folder(weights, folder):
        paths["models.pretrained"] = Path(weights).expanduser()
    return recipe.edit({key: str((folder / path).resolve()) for key, path in paths.items()})


def with_table(recipe: Recipe, table: str | Path | None) -> Recipe:
    """The recipe on the table that the user points at, if any."""
    if not table:
        return recipe
    path, changes = Path(table).expanduser(), dict[str, object]()
    if not (is_url(table) or is_there(path)):
        raise WorkbenchError(f"There is no file {table}.")
    if database_kind(table):
        changes = {"data.database": None}
        if not _is_in_database(recipe):  # a file's query is not for a server
            changes |= {"data.query": None, "data.shape": recipe.data.queries}
    elif path.name != Path(recipe.data.path).name and _is_in_database(recipe):  # or it has moved
        changes = dict.fromkeys(["data.database", "data.table", "data.query"])
    return recipe.edit(changes | {"data.path": str(table if is_url(table) else path.resolve())})


def _is_in_database(recipe: Recipe) -> bool:
    return bool(recipe.data.database or database_kind(recipe.data.path))


def on_files_of(recorded: Recipe, current: Recipe) -> Recipe:
    """An earlier recipe, on its tables where they are now."""
    changes, now = {"data.path": current.data.path}, {e.name: e for e in current.data.related}
    for k, related in enumerate(recorded.data.related):
        place = now.get(related.name, related).model_dump(
            include={"path", "database", "table", "query"}
        )
        changes |= {f"data.related.{k}.{key}": value for key, value in place.items()}
    return recorded.edit(changes)


def load_recipe(path: Path) -> Recipe:
    return anchored(read_recipe(path), path.parent)


def project_for(source: Path | Origin, parent: Path | None = None) -> Project:
    """The project of a data file or a query: in the working folder, named after the file.

    A folder of that name that belongs to another file is left alone.
    """
    parent = parent or Path.cwd()
    if not os.access(parent, os.W_OK):
        parent = Path.home() if os.access(Path.home(), os.W_OK) else Path(tempfile.gettempdir())
    named = source if isinstance(source, Origin) else root_of(source := source.resolve())
    stem, attempt = named.name.split(".")[0] or "table", 1
    while True:
        project = Project(parent / f"{stem}{f'-{attempt}' if attempt > 1 else ''}{SUFFIX}")
        if project.is_vacant:
            return project
        data = project.read_recipe().data if project.exists else None
        if data and source in (Path(data.path), data.origin):
            return project
        attempt += 1
