"""The main table with the columns made from its related ones, in training and afterwards."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd
from pydantic import TypeAdapter

from workbench.base.address import is_there, root_of
from workbench.base.applicability_domain import Domain
from workbench.base.columns import with_columns
from workbench.base.errors import WorkbenchError, listed
from workbench.base.project import Project, code_version
from workbench.base.read_options import LAYOUT_ORDER, ReadOptions
from workbench.base.recipe import Recipe, Related, digest
from workbench.base.text import count
from workbench.sources.as_of import in_time_order
from workbench.sources.containers import file_digest
from workbench.sources.events import LinkedTables
from workbench.sources.kept_tables import keep_table, kept_table
from workbench.sources.links import Link, with_summaries
from workbench.sources.read import read_table
from workbench.sources.snapshot import is_fetched
from workbench.sources.summaries import plan_link
from workbench.sources.table import Joined, Table
from workbench.sources.time_column import with_time

PLACE = {"path", "database", "table", "query"}


def asked_of(recipe: Recipe) -> str | None:
    """Names the recipe's related tables, and their files as they are now."""
    if not recipe.data.related:
        return None
    files = []
    for each in recipe.data.related:
        with suppress(OSError):
            stat = root_of(Path(each.path)).stat()
            files.append([each.path, stat.st_mtime_ns, stat.st_size])
    return digest([settings_of(recipe), files])


def settings_of(recipe: Recipe) -> list[object]:
    tables = (
        e.model_dump(mode="json", exclude=PLACE, exclude_defaults=True) for e in recipe.data.related
    )
    return [recipe.goal.time, *tables]


def path_of(related: Related) -> Path:
    if not is_there(path := Path(related.path)):
        raise WorkbenchError(
            f"The related table `{related.name}` is no longer at {path}. Point at it under Data, "
            f"Related, or with --related {related.name}=FILE."
        )
    return path


def with_related(
    table: Table,
    recipe: Recipe,
    project: Project | None = None,
    progress: Callable[[float], None] = lambda share: None,
    at_once: bool = False,
) -> Table:
    """A `project` keeps the columns for the next time. With `at_once`, the table is left as it is
    unless they are kept already.
    """
    asked, table = asked_of(recipe), with_time(table, recipe)
    if asked == (table.joined.asked if table.joined else None):
        return table
    table, tables = table.as_read, recipe.data.related
    if not asked or (at_once and (table.sample or not all(is_there(Path(e.path)) for e in tables))):
        return table
    if table.sample:
        raise WorkbenchError(
            "Related tables need the main one in memory. Join them in a query, or use --sample 0."
        )
    key = digest([settings_of(recipe), [file_digest(path_of(each)) for each in tables]])
    main = [table.digest, table.options.model_dump(mode="json"), len(table.frame), table.queries]
    main += [table.logged.key] if table.logged else []
    name = digest([key, main, code_version()])
    columns = kept_table(project, "related", name)
    if columns is None or "links" not in columns.attrs:
        if at_once:
            return table
        columns, links = _made(table, recipe, progress)
        columns.attrs["links"] = json.dumps(TypeAdapter(list[Link]).dump_python(links, mode="json"))
        keep_table(project, "related", name, columns)
        columns.attrs.clear()
    else:
        links = TypeAdapter(list[Link]).validate_json(columns.attrs.pop("links"))
    if any(link.is_revised for link in links):  # so that no run on the earlier ones counts as fresh
        key = digest([key, "revised"])
    formats = table.formats | {n: each for link in links for n, each in link.outputs.items()}
    frame = with_columns(table.frame, dict(columns.set_axis(table.frame.index).items()))
    return replace(table, frame=frame, formats=formats, joined=Joined(asked, key, tuple(links)))


def _made(
    table: Table, recipe: Recipe, progress: Callable[[float], None]
) -> tuple[pd.DataFrame, list[Link]]:
    frame, links = table.frame, list[Link]()
    for related in recipe.data.related:
        progress(len(links) / len(recipe.data.related))
        options = ReadOptions(**related.model_dump(include=set(ReadOptions.model_fields)))
        other = read_table(Path(related.path), options)
        link = plan_link(table, recipe.goal.time, related, other)
        events = in_time_order(other.frame[link.query.theirs], link.query.known)
        layout = other.options.model_dump(include=set(LAYOUT_ORDER))
        link = replace(link, layout=layout, domain=_domain(link, other.frame))
        del other
        frame = with_summaries(frame, link, link.query.sql(), events)
        varied = [name for name in link.outputs if frame[name].nunique(dropna=False) > 1]
        seen = float((frame[link.counter] > 0).mean())
        links.append(replace(link.only(varied), seen=seen))
    return frame[[name for link in links for name in link.outputs]], links


def _domain(link: Link, events: pd.DataFrame) -> Domain:
    query = link.query
    read = list(dict.fromkeys(each.column for each in query.summaries if each.column))
    found = Domain.of(events[read], events[query.known] if query.known else None)
    levels = {name: each for name, each in found.levels.items() if link.formats[name].levels}
    empty = {name: float(events[name].isna().mean()) for name in query.theirs}
    return Domain(ranges=found.ranges, levels=levels, empty=empty)


@dataclass(eq=False)
class RelatedTables(LinkedTables):
    """A model's `links`, on the `tables` of a recipe."""

    tables: Sequence[Related]

    def __sklearn_clone__(self) -> Self:
        return self

    def path(self, link: Link) -> Path:
        return path_of(next(each for each in self.tables if each.name == link.name))

    @property
    def in_databases(self) -> list[str]:
        return [each.name for each in self.tables if each.origin]

    def point_at(self, tables: Sequence[Related]) -> None:
        """They are read again when next needed."""
        self.tables = tables
        self._events.clear()

    def as_loaded(self) -> list[str]:
        """For a server, which reads them once."""
        if not self.links:
            return []
        sizes = (f"`{e.name}` ({count(len(self.events(e).table), 'row')})" for e in self.links)
        return [
            f"It uses {', '.join(sizes)} as read at the start. Restart it to pick up newer rows."
        ]

    def warnings(self, rows: pd.DataFrame) -> dict[str, str]:
        used = {link.name for link in self.links}
        frozen = [each.name for each in self.tables if each.name in used and is_frozen(each)]
        if not frozen:
            return super().warnings(rows)
        snapshot = (
            f"The project's snapshot stands in for {listed(frozen)}. To read the database again, "
            "use --refresh, `refresh=True` in Python, or r under Data, Related."
        )
        return {"snapshot": snapshot} | super().warnings(rows)


def is_frozen(related: Related) -> bool:
    """Whether its rows are a database's as a project kept them, and not as they are now."""
    return bool(related.origin) and not is_fetched(Path(related.path))
