"""A recipe that names a database or a pipe, as one that names a file of those rows."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from workbench.base.address import (
    STANDARD_INPUT,
    Origin,
    database_kind,
    files_of,
    is_there,
    is_url,
    origin_of,
)
from workbench.base.errors import QueryNotRunError, WorkbenchError, nearest
from workbench.base.project import Project
from workbench.base.recipe import Recipe, Rows
from workbench.sources.snapshot import Fetch, from_standard_input, is_fetched, is_snapshot_of, kept
from workbench.sources.table import Table


def as_file(address: str | Path, table: str | None = None, query: str | None = None) -> Path:
    """A file, a folder or a pattern as it is; anything else as a file for this process."""
    if database_kind(address):
        return Fetch(origin_of(address, table, query)).run()
    if table or query:
        problem = "is not a database" if Path(address).exists() else "does not exist"
        raise WorkbenchError(
            f"--{'table' if table else 'query'} does not apply: {address} {problem}."
        )
    return from_standard_input() if str(address) == STANDARD_INPUT else Path(address)


def due_query(recipe: Recipe, related: Rows | None = None) -> Origin | None:
    """What would have to be run for its rows, or a related table's, since no snapshot has them."""
    data = related or recipe.data
    address = data.path or data.database or recipe.data.database or recipe.data.path
    if database_kind(address):
        return origin_of(address, data.table, data.query)
    if not data.path:
        raise WorkbenchError(
            f"A related table needs a `path`, since {Path(address).name} is no database."
        )
    return None if not data.origin or is_snapshot_of(Path(data.path), data.origin) else data.origin


def with_rows(recipe: Recipe, may_query: bool, refresh: bool = False) -> Recipe:
    """With `refresh` every query is run, even if it has a snapshot."""
    data, queried = recipe.data, False
    for key, rows in data.tables.items():
        if origin := due_query(recipe, rows) or (rows.origin if refresh else None):
            if not (may_query or refresh):
                raise QueryNotRunError(origin, key)
            recipe, queried = on_snapshot(recipe, origin, Fetch(origin).run(), key), True
        elif not rows.origin:
            query = None if key == "data" else rows.query  # which shapes the table once it is read
            recipe = recipe.edit({f"{key}.path": str(as_file(rows.path, rows.table, query))})
    if data.test and database_kind(data.test):
        if not (may_query or refresh):
            raise WorkbenchError(
                "`data.test` names a database, which is not read unasked. Pick its rows with "
                "--test, or in the app."
            )
        recipe = recipe.edit({"data.test": str(as_file(data.test))})
    if refresh and not queried:
        raise WorkbenchError(f"--refresh is for a database, and {Path(data.path).name} is none.")
    return recipe


def on_snapshot(recipe: Recipe, origin: Origin, path: Path, table: str = "data") -> Recipe:
    keys = origin.recipe_keys() | {"path": str(path)}
    return recipe.edit({f"{table}.{key}": value for key, value in keys.items()})


def keep_rows(project: Project, recipe: Recipe, table: Table) -> tuple[Recipe, Table]:
    own = with_own_rows(project, recipe)
    return own, table if own == recipe else replace(table, path=Path(own.data.path))


def with_own_rows(project: Project, recipe: Recipe) -> Recipe:
    """Rows that were fetched, or are another project's snapshot, become this project's own."""
    before = recipe
    for key, rows in before.data.tables.items():
        path = Path(rows.path)
        if (is_fetched(path) or rows.origin) and not path.is_relative_to(project.folder.resolve()):
            recipe = recipe.edit({f"{key}.path": str(kept(path, project))})
    if before.data.test and is_fetched(test := Path(before.data.test)):
        recipe = recipe.edit({"data.test": str(kept(test, project))})
    return recipe


def has_snapshots(recipe: Recipe) -> bool:
    """Whether Workbench wrote it, so that its queries may be someone else's."""
    return any(rows.origin for rows in recipe.data.tables.values())


def pointed_at(recipe: Recipe, places: Mapping[str, str | Path]) -> Recipe:
    """With related tables, by name, in other files. Of a database it reads the same rows."""
    names = [each.name for each in recipe.data.related]
    for name, place in places.items():
        if name not in names:
            raise WorkbenchError(f"There is no related table `{name}`. {nearest(name, names)}")
        key, was = f"data.related.{names.index(name)}", recipe.data.related[names.index(name)]
        if database_kind(place):
            origin = origin_of(place)
            if not origin.table:
                origin = origin_of(place, was.table or (None if was.query else name), was.query)
            recipe = _fetched(recipe, origin, names.index(name))
        elif is_there(path := Path(place).expanduser()):
            unset = dict.fromkeys(f"{key}.{each}" for each in ("database", "table", "query"))
            recipe = recipe.edit(unset | {f"{key}.path": str(path.resolve())})
        else:
            raise WorkbenchError(f"There is no file {place}.")
    return recipe


def _fetched(recipe: Recipe, origin: Origin, position: int) -> Recipe:
    """A related table that has no rows gives counts of 0, and a warning."""
    rows = Fetch(origin).run(may_be_empty=True)
    return on_snapshot(recipe, origin, rows, f"data.related.{position}")


def afresh(recipe: Recipe, refresh: bool = False) -> Recipe:
    """For predicting: related tables of a database file as they are now. A query, or a server's
    table, keeps its snapshot unless it is to be `refresh`ed.
    """
    for k, related in enumerate(recipe.data.related):
        if (origin := related.origin) and not is_fetched(Path(related.path)):
            is_plain = not origin.query and database_kind(origin.database) in ("sqlite", "duckdb")
            if is_plain or refresh:
                recipe = _fetched(recipe, origin, k)
    return recipe


def related_stamps(recipe: Recipe) -> list[tuple[int, int]]:
    """These change when a related table's file does, or the file of its database."""
    files: list[Path] = []
    for related in recipe.data.related:
        if not related.database:
            files += files_of(Path(related.path)) if is_there(Path(related.path)) else []
        elif not is_url(related.database):  # with the logs of SQLite and DuckDB
            files += [Path(related.database + end) for end in ("", "-wal", ".wal")]
    return [(stat.st_mtime_ns, stat.st_size) for stat in (f.stat() for f in files if f.exists())]


def read_again(recipe: Recipe) -> Recipe:
    """With the related tables that this process took from a database, as they are now."""
    for k, related in enumerate(recipe.data.related):
        if (origin := related.origin) and is_fetched(Path(related.path)):
            recipe = _fetched(recipe, origin, k)
    return recipe
