"""The main table with the columns made from its related ones, in training and afterwards."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import TypeAdapter

from workbench.base.address import is_there, root_of
from workbench.base.columns import as_floats, with_columns
from workbench.base.errors import ReadOnlyError, WorkbenchError
from workbench.base.project import Project, code_version
from workbench.base.read_options import LAYOUT_ORDER, ReadOptions
from workbench.base.recipe import Recipe, Related, digest
from workbench.base.text import count, percent
from workbench.sources.as_of import DAY, in_time_order
from workbench.sources.containers import file_digest
from workbench.sources.formats import cell_text
from workbench.sources.links import Link, kinds_of, read_events, with_summaries
from workbench.sources.read import read_table
from workbench.sources.summaries import plan_link
from workbench.sources.table import Joined, Table

PLACE = {"path", "database", "table", "query"}
KEPT_JOINS = 6
BY_CHANCE = 1e-4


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
    asked = asked_of(recipe)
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
    main = [table.digest, table.options.model_dump(mode="json"), len(table.frame)]
    name = f"{digest([key, main, code_version()])}.parquet"
    if (found := _kept(project, name)) is None:
        if at_once:
            return table
        found = _made(table, recipe, progress)
        if project:
            _keep(project, name, *found)
    columns, links = found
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
        del other
        frame = _joined(frame, link, events)
        varied = [name for name in link.outputs if frame[name].nunique(dropna=False) > 1]
        seen = float((frame[link.counter] > 0).mean())
        links.append(replace(link.only(varied), seen=seen, layout=layout))
    return frame[[name for link in links for name in link.outputs]], links


def _joined(rows: pd.DataFrame, link: Link, events: pa.Table) -> pd.DataFrame:
    return with_summaries(rows, link.query.sql(), link.query.ours, events, kinds_of(link.outputs))


def _kept(project: Project | None, name: str) -> tuple[pd.DataFrame, list[Link]] | None:
    for folder in {project.folder, project.working_folder} if project else ():
        with suppress(OSError, ValueError, KeyError):  # absent or damaged: made again
            columns = pd.read_parquet(folder / "data" / "related" / name)
            return columns, TypeAdapter(list[Link]).validate_json(columns.attrs.pop("links"))
    return None


def _keep(project: Project, name: str, columns: pd.DataFrame, links: list[Link]) -> None:
    path, columns = project.working_folder / "data" / "related" / name, columns.copy(deep=False)
    columns.attrs["links"] = json.dumps(TypeAdapter(list[Link]).dump_python(links, mode="json"))
    with suppress(ReadOnlyError), project.replacing(path, durable=False) as scratch:
        columns.to_parquet(scratch, compression="lz4")
        others = sorted(path.parent.glob("*.parquet"), key=lambda each: -each.stat().st_mtime)
        for old in others[KEPT_JOINS - 1 :]:
            old.unlink(missing_ok=True)


@dataclass(eq=False)
class RelatedTables:
    """The tables behind some `links`, as they are when first needed."""

    links: Sequence[Link]
    tables: Sequence[Related]
    _events: dict[str, pa.Table] = field(default_factory=dict, repr=False)

    def __sklearn_clone__(self) -> Self:
        return self

    @property
    def ours(self) -> list[str]:
        """The main table's columns that they are joined by."""
        return list(dict.fromkeys(name for link in self.links for name in link.query.ours))

    def path(self, link: Link) -> Path:
        return path_of(next(each for each in self.tables if each.name == link.name))

    def events(self, link: Link) -> pa.Table:
        if link.name not in self._events:
            reading = (link.formats, link.query.known, link.layout)
            self._events[link.name] = read_events(self.path(link), *reading)
        return self._events[link.name]

    def joined(self, rows: pd.DataFrame, anew: bool = False) -> pd.DataFrame:
        """Rows that have their summaries already keep them, unless `anew`."""
        for link in self.links:
            if anew or not link.outputs.keys() <= set(rows):
                rows = _joined(rows, link, self.events(link))
        return rows

    def as_loaded(self) -> list[str]:
        """For a server, which reads them once."""
        tables = ", ".join(f"`{e.name}` ({count(len(self.events(e)), 'row')})" for e in self.links)
        said = f"It uses {tables} as read at the start. Restart it to pick up newer rows."
        return [said] * bool(tables)

    def warnings(self, rows: pd.DataFrame) -> dict[str, str]:
        """By table, a reason to doubt the summaries of these joined rows."""
        return {link.name: said for link in self.links for said in self._doubts(link, rows)}

    def _doubts(self, link: Link, rows: pd.DataFrame) -> Iterator[str]:
        query, how = link.query, f"Give a newer one with --related {link.name}=FILE."
        seen = (rows[link.counter] > 0).mean() if len(rows) else 1
        if query.known and link.is_many and query.time and rows[query.time].notna().any():
            newest = pc.max(self.events(link)[query.known]).as_py()
            end = as_floats(pd.Series([newest]))[0] + query.delay / (DAY if query.dated else 1)
            if link.silence and np.nanmax(as_floats(rows[query.time])) > end + 1.5 * link.silence:
                yield (
                    f"`{link.name}` ends at {cell_text(newest)}, long before the last row to "
                    f"predict, so the model takes it that nothing has happened since. {how}"
                )
                return
        if seen < link.seen / 2 and (1 - link.seen) ** (len(rows) / 2) < BY_CHANCE:
            yield (
                f"{percent(seen)} of the rows have a match in `{link.name}`, against "
                f"{percent(link.seen)} in training. {how}"
            )
