"""The project folder: the recipe, and every result computed from it."""

import hashlib
import json
import os
import tempfile
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from workbench.base.errors import WorkbenchError
from workbench.base.files import write_text
from workbench.base.locks import Lock
from workbench.base.recipe import Recipe, read_recipe
from workbench.base.values import Result

R = TypeVar("R", bound=Result)

SUFFIX = ".workbench"


@dataclass(frozen=True)
class Project:
    """In memory a recipe's file paths are absolute; on disk they are relative to the recipe."""

    folder: Path

    @property
    def recipe_path(self) -> Path:
        return self.folder / "recipe.toml"

    @property
    def exists(self) -> bool:
        return self.recipe_path.is_file()

    def lock(self, holder: str) -> Lock:
        """The right to change the recipe and start jobs."""
        try:
            return Lock(self.folder / "lock", holder, f"The project {self.folder}")
        except OSError as error:
            raise WorkbenchError(f"Cannot write to {self.folder}: {error.strerror}.") from error

    def read_recipe(self) -> Recipe:
        if not self.exists:
            problem = "has no recipe.toml" if self.folder.exists() else "does not exist"
            raise WorkbenchError(f"{self.folder} is not a Workbench project: it {problem}.")
        return load_recipe(self.recipe_path)

    def save_recipe(self, recipe: Recipe) -> None:
        write_text(self.recipe_path, self.portable(recipe).toml())

    def portable(self, recipe: Recipe) -> Recipe:
        """The recipe with its paths relative to this folder."""
        folder = self.folder.resolve()
        return recipe.edit({key: os.path.relpath(p, folder) for key, p in _paths(recipe).items()})

    def result_path(self, key: str) -> Path:
        return self.folder / "results" / f"{key}.json"

    def save_result(self, key: str, result: Result) -> None:
        content = result.model_dump_json()
        write_text(self.result_path(key), f'{{"made_by": "{code_version()}", "result": {content}}}')

    def load_result(self, key: str, kind: type[R], any_version: bool = False) -> R | None:
        """None if it is absent, unreadable or made by other code, which may have been wrong."""
        try:
            saved = json.loads(self.result_path(key).read_bytes())
            if any_version or kind.is_record or saved.get("made_by") == code_version():
                return kind.model_validate(saved.get("result", saved))  # format 1 had it bare
        except (OSError, ValueError, AttributeError):
            pass
        return None

    def newest_key(self, topic: str) -> str | None:
        """The last result on a topic, whatever recipe it came from."""
        found = (self.folder / "results").glob(f"{topic}-*.json")
        newest = max(found, key=lambda path: path.stat().st_mtime_ns, default=None)
        return newest.stem if newest else None


@cache
def code_version() -> str:
    """The release and a digest of the engine's source, which changes between releases too."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    source = hashlib.sha256(b"".join(path.read_bytes() for path in files))
    return f"{version('workbench')}+{source.hexdigest()[:12]}"


def _paths(recipe: Recipe) -> dict[str, str]:
    given = {"data.path": recipe.data.path, "data.test": recipe.data.test}
    return {key: path for key, path in given.items() if path}


def anchored(recipe: Recipe, folder: Path) -> Recipe:
    """The recipe with its relative paths made absolute from `folder`."""
    paths = {key: Path(path).expanduser() for key, path in _paths(recipe).items()}
    return recipe.edit({key: str((folder / path).resolve()) for key, path in paths.items()})


def load_recipe(path: Path) -> Recipe:
    return anchored(read_recipe(path), path.parent)


def project_for(source: Path, parent: Path | None = None) -> Project:
    """The project of a data file: in the working folder, named after the file.

    A folder of that name that belongs to another file is left alone.
    """
    parent = parent or Path.cwd()
    if not os.access(parent, os.W_OK):
        parent = Path.home() if os.access(Path.home(), os.W_OK) else Path(tempfile.gettempdir())
    stem, attempt = source.name.split(".")[0] or "table", 1
    while True:
        project = Project(parent / f"{stem}{f'-{attempt}' if attempt > 1 else ''}{SUFFIX}")
        if not project.exists or Path(project.read_recipe().data.path) == source.resolve():
            return project
        attempt += 1
