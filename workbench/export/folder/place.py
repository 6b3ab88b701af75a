"""Where a folder may go, and putting it there whole."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import file_digest
from pathlib import Path

from workbench.base.errors import WorkbenchError, listed
from workbench.base.files import (
    _removed_at_the_end,
    discard_abandoned,
    scratch_in,
    sync_folder,
    write_failure,
)
from workbench.base.project import Project
from workbench.deploy.destination import check_outside_projects, tables_read, would_join

MANIFEST, MARK = "manifest.json", "workbench_export"
EXAMPLES = "examples/rows.csv"


def check_folder(out: Path, project: Project) -> None:
    """It must be new, empty, or an earlier export in which nothing was added or changed."""
    check_outside_projects(out, project)
    for table in map(Path.resolve, tables_read(project, None)):
        if table.exists() and table.is_relative_to(out.resolve()):
            raise WorkbenchError(f"{out} is or holds {table}, a source. Name a new folder.")
        if would_join(out.resolve() / EXAMPLES, table):
            raise WorkbenchError(f"{out} would add to the table {table}. Use another folder.")
    if Path.cwd().is_relative_to(out.resolve()):
        raise WorkbenchError(f"{out} is or holds the working folder. Name a new folder.")
    try:
        if out.exists() and not out.is_dir():
            raise WorkbenchError(f"{out} is a file. Name a new folder.")
        if out.exists() and any(out.iterdir()):
            _check_untouched(out)
    except OSError as error:
        raise write_failure(out, error) from error


def _check_untouched(out: Path) -> None:
    try:
        written = dict(json.loads((out / MANIFEST).read_bytes())[MARK])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        raise WorkbenchError(
            f"{out} holds files, and is no earlier export. Name a new folder."
        ) from None
    files = _files(out).items()
    if theirs := [n for n, path in files if n not in written or _digest(path) != written[n]]:
        raise WorkbenchError(
            f"{out} is an earlier export, but replacing it would lose {listed(theirs, most=3)}, "
            "added or changed since. Name a new folder."
        )


def _files(folder: Path) -> dict[str, Path]:
    """Less the manifest, and what Python caches."""
    paths = (path for path in sorted(folder.rglob("*")) if path.is_symlink() or not path.is_dir())
    files = {path.relative_to(folder).as_posix(): path for path in paths}
    return {
        name: path
        for name, path in files.items()
        if name != MANIFEST and (path.parent.name, path.suffix) != ("__pycache__", ".pyc")
    }


def _digest(path: Path) -> str | None:
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


@contextmanager
def replacing_folder(out: Path, project: Project) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `out` on success, with a manifest."""
    target = out.resolve()
    scratch = scratch_in(target.parent)
    new, old = scratch / "new", scratch / "old"
    try:
        discard_abandoned(target.parent)
        with _removed_at_the_end(scratch):
            new.mkdir(parents=True)
            yield new
            _seal(new)
            check_folder(out, project)  # again, since writing took a while
            if target.exists():
                shutil.copymode(target, new)
                target.rename(old)
            try:
                new.rename(target)
            finally:
                if old.exists() and not target.exists():
                    old.rename(target)
        sync_folder(target.parent)
    except OSError as error:
        raise write_failure(out, error) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _seal(folder: Path) -> None:
    digests = {name: _digest(path) for name, path in _files(folder).items()}
    (folder / MANIFEST).write_text(json.dumps({MARK: digests}, indent=1) + "\n", encoding="utf-8")
    for path in (*folder.rglob("*"), folder):
        if path.is_dir():
            sync_folder(path)
        else:
            with path.open("rb") as file:
                os.fsync(file.fileno())
