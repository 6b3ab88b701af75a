"""Reading from SQLite, DuckDB and database servers, over connections that cannot write."""

import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from workbench.base.address import (
    PASSWORD_VARIABLE,
    UNREADABLE,
    Origin,
    database_kind,
    is_url,
    parsed_url,
    secrets_of,
)
from workbench.base.errors import PasswordError, WorkbenchError, listed, nearest
from workbench.sources.arrow_cells import arrow_column, plain_column
from workbench.sources.duckdb_session import open_duckdb

BATCH_ROWS = 50_000
# A database in SQL_ASCII would otherwise give bytes, even for its own version.
POSTGRES_DEFAULTS = {"connect_timeout": "10", "client_encoding": "utf8"}
READ_ONLY = {
    "postgresql": "SET TRANSACTION READ ONLY",
    "oracle": "SET TRANSACTION READ ONLY",
    "mysql": "START TRANSACTION READ ONLY",
    "mariadb": "START TRANSACTION READ ONLY",
}
SYSTEM_SCHEMAS = {"information_schema", "pg_catalog", "mysql", "performance_schema", "sys"}
QUOTED_OR_COMMENT = re.compile(
    r"""\b[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|`[^`]*`"""
    r"|(?<![\w$])(\$\w*\$).*?\1|--[^\n]*|/\*.*?\*/",
    re.S,
)
SELECTS = re.compile(r"[\s(]*(select|with|values|table|from)\b[^;]*[;\s]*", re.I)

Tables = dict[str, str]  # by the name that a person would give, each as SQL names it


@dataclass(frozen=True)
class Connection:
    """`interrupt` may be called from another thread, and ends a query that is running."""

    tables: Callable[[], Tables]
    batches: Callable[[str], Iterator[pa.Table]]
    interrupt: Callable[[], None]


@contextmanager
def connect(origin: Origin) -> Iterator[Connection]:
    """Whatever goes wrong becomes one message, without the password."""
    address = origin.database
    url = parsed_url(address) if is_url(address) else None
    if address == UNREADABLE or (is_url(address) and not url):
        raise WorkbenchError(
            "That is no URL that Workbench can read, and it is not shown, since it may hold a "
            "password. Write it as postgresql://user@host:5432/database, and give the password in "
            f"{PASSWORD_VARIABLE}, or in the URL with %40 for @ and %3F for ?."
        )
    if url and url.database and url.get_backend_name() in ("sqlite", "duckdb"):
        address = url.database
    if (kind := database_kind(address)) is None:
        problem = "is no database" if Path(address).exists() else "does not exist"
        raise WorkbenchError(f"{address} {problem}.")
    try:
        with {"sqlite": _sqlite, "duckdb": _duckdb, "server": _server}[kind](address) as opened:
            yield opened
    except (WorkbenchError, MemoryError):
        raise
    except Exception as error:
        raise _explained(origin, error) from None


def statement(connection: Connection, origin: Origin) -> str:
    """The one query that gives the origin's rows."""
    if origin.table and origin.query:
        raise WorkbenchError("Give a table or a query, not both.")
    if origin.query:
        if not SELECTS.fullmatch(QUOTED_OR_COMMENT.sub(" ", origin.query)):
            raise WorkbenchError("The query must be one SELECT: Workbench only reads a database.")
        return origin.query.strip().rstrip(";")
    tables = connection.tables()
    if not tables:
        raise WorkbenchError(f"{origin.label} has no tables.")
    if origin.table is None and len(tables) > 1:
        raise WorkbenchError(
            f"{origin.label} holds the tables {listed(tables, 30)}. "
            "Choose one with --table, or give a --query. A URL may also end in ?table=NAME."
        )
    wanted = origin.table or next(iter(tables))
    spellings = {name.lower(): sql for name, sql in tables.items()} | tables
    for name in (wanted, wanted.lower(), re.sub(r"^(public|main)\.", "", wanted.lower())):
        if name in spellings:
            return f"SELECT * FROM {spellings[name]}"
    raise WorkbenchError(
        f"There is no table `{wanted}` in {origin.label}. {nearest(wanted, tables)}"
    )


def _quoted(*names: str) -> str:
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


def _no_rows(names: list[str]) -> pa.Table:
    """The first batch, so that a query with no rows still has its columns."""
    return pa.table([pa.nulls(0) for _ in names], names=names)


def _as_batches(names: list[str], fetch: Callable[[int], Any]) -> Iterator[pa.Table]:
    size = max(min(BATCH_ROWS, 20 * BATCH_ROWS // max(len(names), 1)), 1)
    yield _no_rows(names)
    while rows := fetch(size):
        yield pa.table([arrow_column(cells) for cells in zip(*rows, strict=True)], names=names)


@contextmanager
def _sqlite(path: str) -> Iterator[Connection]:
    with closing(sqlite3.connect(f"{Path(path).resolve().as_uri()}?mode=ro", uri=True)) as file:
        file.text_factory = partial(str, encoding="utf-8", errors="replace")
        # A read-only connection could still write other files, by ATTACH or VACUUM INTO.
        writes = (sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_INSERT, sqlite3.SQLITE_DELETE)
        file.set_authorizer(
            lambda action, *_: sqlite3.SQLITE_DENY if action in writes else sqlite3.SQLITE_OK
        )

        def tables() -> Tables:
            rows = file.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
            return {n: _quoted(n) for (n,) in sorted(rows) if not n.startswith("sqlite_")}

        def batches(sql: str) -> Iterator[pa.Table]:
            cursor = file.execute(sql)
            return _as_batches([each[0] for each in cursor.description or []], cursor.fetchmany)

        yield Connection(tables, batches, file.interrupt)


@contextmanager
def _duckdb(path: str) -> Iterator[Connection]:
    with open_duckdb(path) as file:

        def tables() -> Tables:
            rows = file.execute("SELECT table_schema, table_name FROM information_schema.tables")
            return {
                name if schema == "main" else f"{schema}.{name}": _quoted(schema, name)
                for schema, name in sorted(rows.fetchall())
            }

        def batches(sql: str) -> Iterator[pa.Table]:
            reader: Any = file.sql(sql).to_arrow_reader(BATCH_ROWS)
            yield _no_rows(reader.schema.names)
            for batch in reader:
                yield pa.table(list(map(plain_column, batch.columns)), names=batch.schema.names)

        yield Connection(tables, batches, file.interrupt)


@contextmanager
def _server(address: str) -> Iterator[Connection]:
    import sqlalchemy

    engine = _engine(address)
    with engine.connect() as server:  # closing it rolls back
        if read_only := READ_ONLY.get(engine.dialect.name):
            server.exec_driver_sql(read_only)

        def quote(name: str) -> str:
            """SQLAlchemy doubles a `%` for the driver's parameters, and our queries have none."""
            quoted: str = engine.dialect.identifier_preparer.quote(name)
            return quoted if quoted.count("%") == name.count("%") else quoted.replace("%%", "%")

        def tables() -> Tables:
            inspector = sqlalchemy.inspect(server)
            found: Tables = {}
            for schema in sorted(set(inspector.get_schema_names()) - SYSTEM_SCHEMAS):
                names = inspector.get_table_names(schema) + inspector.get_view_names(schema)
                if engine.dialect.name == "postgresql":
                    names += inspector.get_materialized_view_names(schema)
                prefix = "" if schema == inspector.default_schema_name else f"{schema}."
                found |= {prefix + n: f"{quote(schema)}.{quote(n)}" for n in sorted(names)}
            return found

        def batches(sql: str) -> Iterator[pa.Table]:
            # A cursor on the server hands over a batch at a time, and takes nothing but a query.
            options = {"stream_results": True, "no_parameters": True}
            result = server.exec_driver_sql(sql, execution_options=options)
            return _as_batches(list(result.keys()), result.fetchmany)

        driver = server.connection.driver_connection
        if engine.dialect.driver == "psycopg":
            _keep_endless_times(driver)
        yield Connection(tables, batches, getattr(driver, "cancel", lambda: None))


def _keep_endless_times(driver: Any) -> None:
    """Python has no date for `infinity` or `0044-03-15 BC`, so such a cell comes as its text."""
    from psycopg import DataError
    from psycopg.adapt import Loader
    from psycopg.pq import Format

    def lenient(strict: type[Loader]) -> type[Loader]:
        class Lenient(Loader):
            def __init__(self, oid: int, context: Any = None) -> None:
                super().__init__(oid, context)
                self.strict = strict(oid, context)

            def load(self, data: Any) -> Any:
                try:
                    return self.strict.load(data)
                except DataError:
                    return bytes(data).decode()

        return Lenient

    for name in ("date", "time", "timestamp", "timestamptz", "interval"):
        oid = driver.adapters.types[name].oid
        driver.adapters.register_loader(oid, lenient(driver.adapters.get_loader(oid, Format.TEXT)))


def _engine(address: str) -> Any:
    import sqlalchemy

    url, secrets = parsed_url(address), secrets_of(address)
    assert url, "`connect` has refused any other"
    url = url.set(password=secrets.password).update_query_dict(secrets.options)
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "postgresql":
        url = url.set(query={**POSTGRES_DEFAULTS, **url.query})
    try:
        return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    except sqlalchemy.exc.NoSuchModuleError:
        raise WorkbenchError(
            f"`{url.drivername}://` is no database that SQLAlchemy knows. A file has to be on this "
            "machine: download it first."
        ) from None
    except ImportError as error:
        how = "`uv sync --extra postgres`" if error.name == "psycopg" else f"`uv add {error.name}`"
        raise WorkbenchError(f"{address} needs the driver `{error.name}`: run {how}.") from None


def _explained(origin: Origin, error: Exception) -> WorkbenchError:
    secrets = secrets_of(origin.database)
    cause = next(iter(str(getattr(error, "orig", None) or error).strip().splitlines()), "")
    wants_password = re.search(r"password|access denied", cause, re.I)
    for secret in filter(None, [secrets.password, *secrets.options.values()]):
        cause = cause.replace(str(secret), "***")
    if "invalid byte sequence" in cause:
        cause += ". Add its encoding to the URL, as in ?client_encoding=latin1"
    if re.search(r"read.?only|not authorized|data-modifying", cause, re.I):
        cause += ". Workbench only reads a database"
    message = f"Cannot read {origin.label}: {' '.join(cause.split()).rstrip('.')[:400]}."
    if wants_password:
        return PasswordError(f"{message} Give the password in the URL, or in {PASSWORD_VARIABLE}.")
    return WorkbenchError(message)
