"""What the user may name as a table: a file, a folder or a pattern of files, or a database.

It imports nothing slow, since the command line and the first frame need it.
"""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

STANDARD_INPUT = "-"
PARQUET = re.compile(r"\.(parquet|parq|pq)$", re.I)
DELIMITED = re.compile(r"\.(csv|tsv)(\.(gz|bz2|xz|zst))?$", re.I)
DATABASE_MAGIC = {"sqlite": rb"SQLite format 3\0", "duckdb": rb"(?s).{8}DUCK(?=.{0,15}\0)"}

URL = re.compile(r"[a-z][\w+]+://", re.I)
PASSWORD = re.compile(r"(?s)^[^/]+//[^:/]*(:(?!\d+/)(.*))@")
SECRET_OPTION = re.compile(
    r"(?<=[?&])[^=&]*(pass|pwd|secret|token|odbc_connect)[^=&]*=[^&]*&?", re.I
)
PASSWORD_VARIABLE = "WORKBENCH_PASSWORD"


@dataclass(frozen=True, repr=False)
class Secrets:
    password: str | None = None
    options: tuple[str, ...] = ()  # of the URL, each as name=value


# By address, and only in this process's memory: nothing that is saved or sent to a job has them.
_secrets: dict[str, Secrets] = {}


def is_url(address: object) -> bool:
    return bool(URL.match(str(address)))


def address_of(typed: str | os.PathLike[str]) -> str | Path:
    """A URL stays text, since a path would make one slash of its two."""
    return without_secrets(str(typed)) if is_url(typed) else Path(typed).expanduser()


def is_project_path(address: str | Path) -> bool:
    """Whether it names a project or a recipe, and not a table."""
    path = Path(address)
    if is_url(address) or is_collection(path):
        return False
    return path.is_dir() or path.suffix.lower() == ".toml"


def without_secrets(address: str) -> str:
    """A URL less its password, which is kept for `secrets_of`. Any other address stays."""
    if not is_url(address):
        return address
    password = None
    if found := PASSWORD.match(address):
        password, address = unquote(found[2]), address[: found.start(1)] + address[found.end(1) :]
    options = tuple(each[0].rstrip("&") for each in SECRET_OPTION.finditer(address))
    address = SECRET_OPTION.sub("", address).rstrip("?&")
    if password or options:
        _secrets[address] = Secrets(password, options)
    return address


def secrets_of(address: str) -> Secrets:
    return _secrets.get(address) or Secrets(os.environ.get(PASSWORD_VARIABLE))


def give_password(address: str, password: str) -> None:
    _secrets[address] = Secrets(password, secrets_of(address).options)


def database_kind(address: str | Path) -> str | None:
    """`server` for a URL; for a file `sqlite` or `duckdb`, by its first bytes; or else None."""
    if is_url(address):
        return "server"
    if not (os.path.isfile(address) and os.access(address, os.R_OK)):  # noqa: PTH113
        return None
    with Path(address).open("rb") as file:
        start = file.read(32)
    return next((kind for kind, magic in DATABASE_MAGIC.items() if re.match(magic, start)), None)


@dataclass(frozen=True)
class Origin:
    """Which rows of which database. With neither a `table` nor a `query`, its only table."""

    database: str
    table: str | None = None
    query: str | None = None

    @property
    def label(self) -> str:
        return self.database if is_url(self.database) else Path(self.database).name

    @property
    def name(self) -> str:
        """For the file that keeps the rows, and for their project."""
        stem = self.database.partition("?")[0].rpartition("/")[2].split(".")[0]
        return re.sub(r"[^\w-]+", "_", self.table or stem)[:60].strip("_") or "rows"

    def recipe_keys(self) -> dict[str, str | None]:
        return {"database": self.database, "table": self.table, "query": self.query}


def origin_of(address: str | Path, table: str | None = None, query: str | None = None) -> Origin:
    return Origin(str(address if is_url(address) else Path(address).resolve()), table, query)


def is_pattern(path: Path) -> bool:
    return glob.escape(str(path)) != str(path) and not os.path.lexists(path)


def is_collection(path: Path) -> bool:
    """Whether it stands for several files that make one table. A project's folder does not."""
    if path.is_dir():
        return not _is_project(path) and next(_files_under(path), None) is not None
    return is_pattern(path) and bool(files_of(path))


def is_there(path: Path) -> bool:
    return path.exists() or is_collection(path)


def root_of(path: Path) -> Path:
    """The folder itself, or the last one before a pattern's first wildcard."""
    return next(each for each in (path, *path.parents) if not is_pattern(each))


def files_of(path: Path) -> list[Path]:
    """In the order that people would count them: `month=2` comes before `month=10`."""
    root = root_of(path)
    matches = [root] if path == root else root.glob(str(path.relative_to(root)))
    visible = (m for m in matches if not any(map(_is_hidden, m.relative_to(root).parts)))
    found = {file for m in visible for file in (_files_under(m) if m.is_dir() else [m])}
    return sorted(found, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))


def _files_under(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        if _is_project(Path(parent)):
            folders.clear()
            continue
        folders[:] = [name for name in folders if not _is_hidden(name)]
        tables = (name for name in names if PARQUET.search(name) or DELIMITED.search(name))
        yield from (Path(parent, name) for name in tables if not _is_hidden(name))


def _is_hidden(name: str) -> bool:
    """As Spark and Arrow have it, who write `_SUCCESS` and `_temporary/` beside a table."""
    return name.startswith((".", "_")) and "=" not in name


def _is_project(folder: Path) -> bool:
    return folder.suffix == ".workbench" or any(
        os.path.lexists(folder / name) for name in ("recipe.toml", "history.json")
    )
