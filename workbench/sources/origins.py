"""A recipe that names a database or a pipe, as one that names a file of those rows."""

from dataclasses import replace
from pathlib import Path

from workbench.base.address import STANDARD_INPUT, Origin, database_kind, origin_of
from workbench.base.errors import QueryNotRunError, WorkbenchError
from workbench.base.project import Project
from workbench.base.recipe import Recipe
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


def due_query(recipe: Recipe) -> Origin | None:
    """What would have to be run for its rows, since no snapshot holds them."""
    data = recipe.data
    if database_kind(data.path):
        return origin_of(data.path, data.table, data.query)
    return None if not data.origin or is_snapshot_of(Path(data.path), data.origin) else data.origin


def with_rows(recipe: Recipe, may_query: bool, refresh: bool = False) -> Recipe:
    """With `refresh` the query is run even if there is a snapshot."""
    data = recipe.data
    origin = due_query(recipe) or (data.origin if refresh else None)
    if origin and not (may_query or refresh):
        raise QueryNotRunError(origin)
    if origin:
        return on_snapshot(recipe, origin, Fetch(origin).run())
    if refresh:
        raise WorkbenchError(f"--refresh is for a database, and {Path(data.path).name} is none.")
    if data.origin:
        return recipe
    return recipe.edit({"data.path": str(as_file(data.path, data.table, data.query))})


def on_snapshot(recipe: Recipe, origin: Origin, path: Path) -> Recipe:
    keys = origin.recipe_keys() | {"path": str(path)}
    return recipe.edit({f"data.{key}": value for key, value in keys.items()})


def keep_rows(project: Project, recipe: Recipe, table: Table) -> tuple[Recipe, Table]:
    """Rows that were fetched, or are another project's snapshot, become this project's own."""
    path = Path(recipe.data.path)
    if not (is_fetched(path) or recipe.data.origin) or path.is_relative_to(
        project.folder.resolve()
    ):
        return recipe, table
    path = kept(path, project)
    return recipe.edit({"data.path": str(path)}), replace(table, path=path)
