"""What the user may name as a table: a file, a folder or a pattern of files, or a database.

It imports nothing slow, since the command line and the first frame need it.
"""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.base.table_files import current_parts, entries_under, is_hidden, is_part

if TYPE_CHECKING:
    import sqlalchemy

STANDARD_INPUT = "-"
PARQUET = re.compile(r"\.(parquet|parq|pq)$", re.I)
DELIMITED = re.compile(r"\.(csv|tsv)(\.(gz|bz2|xz|zst))?$", re.I)
DATABASE_MAGIC = {"sqlite": rb"SQLite format 3\0", "duckdb": rb"(?s).{8}DUCK(?=.{0,15}\0)"}

URL = re.compile(r"\s*[a-z][\w+]+://", re.I)
# What other programs take in place of a URL, and a URL that has lost its scheme or a slash.
CONNECTION_STRING = re.compile(
    r"\s*(jdbc:|odbc:|[\w+.-]+:\S+@[\w.:-]+/\w"
    r"|(host|hostaddr|port|dbname|user|user id|uid|server|driver|dsn|data source|database)"
    r"\s*=(?!=).*[\s;](password|pwd)\s*=(?!=)"
    r"|(password|pwd)=\S.*[\s;](host|dbname|user|uid|server)=)",
    re.I | re.S,
)
OPTION = re.compile(r"\?\w+=")
SECRET_OPTION = re.compile(r"pass|pwd|secret|token|odbc_connect", re.I)
# Stands for an address in which the password cannot be told from the rest.
UNREADABLE = "unreadable://…"
PASSWORD_VARIABLE = "WORKBENCH_PASSWORD"


@dataclass(frozen=True, repr=False)
class Secrets:
    password: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)  # of the URL, such as a token


# By address, and only in this process's memory: nothing that is saved or sent to a job has them.
_secrets: dict[str, Secrets] = {}


def is_url(address: object) -> bool:
    text = str(address)
    return bool(URL.match(text) or (CONNECTION_STRING.match(text) and not os.path.lexists(text)))


def address_of(typed: str | os.PathLike[str]) -> str | Path:
    """A URL stays text, since a path would make one slash of its two."""
    return without_secrets(str(typed)) if is_url(typed) else Path(typed).expanduser()


def is_project_path(address: str | Path) -> bool:
    """Whether it names a project or a recipe, and not a table."""
    path = Path(address)
    if is_url(address) or is_collection(path):
        return False
    return path.is_dir() or path.suffix.lower() == ".toml"


def parsed_url(address: str) -> "sqlalchemy.URL | None":
    """As SQLAlchemy reads it. None if it cannot, or may leave a password in another part."""
    import sqlalchemy

    login, at, place = address.strip().rpartition("@")
    is_in_option = bool(OPTION.search(login))
    if not is_in_option:
        login = login.replace("@", "%40")  # SQLAlchemy would end a password at its first
    try:
        url = sqlalchemy.make_url(login + at + place)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        return None
    if is_in_option and url.password is not None:
        return None
    return None if url.host and re.search("[@;=]", f"{url.host} {url.database}") else url


def without_secrets(address: str) -> str:
    """A URL less its password, which is kept for `secrets_of`. Any other address stays."""
    if not is_url(address):
        return address
    if (url := parsed_url(address)) is None:
        return UNREADABLE
    options = {name: value for name, value in url.query.items() if SECRET_OPTION.search(name)}
    if url.password is None and not options:
        return address.strip()
    bare = url.difference_update_query(options)._replace(password=None).render_as_string()
    _secrets[bare] = Secrets(url.password, options)
    return bare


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
    """A URL may name its own table, as in `postgresql://host/shop?table=orders`."""
    if not is_url(address):
        return Origin(str(Path(address).resolve()), table, query)
    database = without_secrets(str(address))
    if (url := parsed_url(database)) and "table" in url.query:
        with_table, database = database, url.difference_update_query(["table"]).render_as_string()
        if with_table in _secrets:
            _secrets[database] = _secrets[with_table]
        if not (table or query):
            table = url.normalized_query["table"][-1]
    return Origin(database, table, query)


def is_pattern(path: Path) -> bool:
    return glob.escape(str(path)) != str(path) and not os.path.lexists(path)


def is_collection(path: Path) -> bool:
    """Whether it stands for several files that make one table. A project's folder does not."""
    return (path.is_dir() or is_pattern(path)) and next(_parts(path), None) is not None


def is_there(path: Path) -> bool:
    return path.exists() or is_collection(path)


def root_of(path: Path) -> Path:
    """The folder itself, or the last one before a pattern's first wildcard."""
    return next(each for each in (path, *path.parents) if not is_pattern(each))


def files_of(path: Path) -> list[Path]:
    """In the order that people would count them: `month=2` comes before `month=10`."""
    if path.is_file():
        return [path]

    def counted(file: Path) -> str:
        return re.sub(r"\d+", lambda number: number[0].zfill(20), str(file))

    return sorted(current_parts(sorted(_parts(path))), key=counted)


def _parts(path: Path) -> Iterator[Path]:
    root = root_of(path)
    if path == root:
        yield from filter(is_part, entries_under(root))
        return
    pattern = path.relative_to(root)
    for depth in (pattern, *pattern.parents[:-1]):
        # Unlike pathlib's, this `**` goes through links.
        for name in glob.iglob(str(depth), root_dir=root, recursive=True):  # noqa: PTH207
            match = root / name
            if any(map(is_hidden, Path(name).parts)):
                continue
            if depth == pattern:
                yield from filter(is_part, entries_under(match)) if match.is_dir() else [match]
            elif not (match.is_file() or os.access(match, os.R_OK | os.X_OK)):
                yield match  # a folder that the pattern could not look into
