"""The table to retrain on: the old rows and those of a newer file, kept in the project.

It holds the cells as they were written, so that a model of it reads new files as the last one did.
"""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from workbench.base.address import Origin, root_of
from workbench.base.columns import as_floats, column_kind
from workbench.base.errors import WorkbenchError, listed, require_columns
from workbench.base.project import Project
from workbench.base.read_options import ReadOptions
from workbench.base.recipe import Recipe
from workbench.checks.evidence.seen_rows import same_rows
from workbench.deploy.card import Card
from workbench.deploy.destination import MADE_FROM
from workbench.deploy.input_file import (
    LAYOUT,
    new_batches,
    typed_columns,
    updated_rows,
    with_target,
)
from workbench.deploy.predictor import Predictor
from workbench.deploy.reference import keys_of, training_keys
from workbench.deploy.retraining.old_rows import old_cells, rolled_off
from workbench.problem.loading import load_table
from workbench.sources.arrow_cells import arrow_column
from workbench.sources.batches import apply_formats, unreadable_notes
from workbench.sources.containers import MOST_BYTES, check_size
from workbench.sources.formats import ColumnFormat, cell_texts, parse_column
from workbench.sources.snapshot import ASKED, _asked, is_fetched
from workbench.sources.table import Table
from workbench.sources.times import columns_of

MOST_UNREAD = 0.5  # of a column's cells in the new rows
SEPARATORS = (",", ";", "\t", "|")


@dataclass(frozen=True, eq=False)
class NewerTable:
    """The saved model has not learnt from the source rows `unseen`."""

    recipe: Recipe
    table: Table
    unseen: pd.Index
    notes: list[str]


def newer_table(
    project: Project,
    predictor: Predictor,
    recipe: Recipe,
    path: Path,
    reading: dict[str, object],
    file_only: bool,
    origin: Origin | None = None,
) -> NewerTable:
    """`recipe` is the saved model's, on its training file. `path` may hold an `origin`'s rows."""
    card, notes = predictor.card, list[str]()
    require_in_memory(recipe)
    cells = _file_cells(predictor, path, reading, notes)
    typed = typed_columns(card, cells)
    learnt = training_keys(project, card, recipe)
    keys = keys_of(card, typed)
    same = same_rows(learnt, keys)
    seen = same.new
    labelled = typed[str(card.context.target)].notna().to_numpy()
    if not labelled.any():
        raise WorkbenchError(f"No row of {path.name} has a value in `{card.context.target}`.")
    pairs = [part for part in learnt if part != "id"]
    learnt_pairs = pd.MultiIndex.from_frame(learnt[pairs])
    is_learnt = seen & pd.MultiIndex.from_frame(keys[pairs]).isin(learnt_pairs)
    if is_learnt[labelled].all():
        raise WorkbenchError(f"The model has already learnt every labelled row of {path.name}.")
    _check_cells(card, cells[~seen], path.name, notes)
    notes += updated_rows(card, learnt, keys[~seen])
    source = Path(recipe.data.path)
    in_place = path.resolve() == source or (
        source.exists() and path.exists() and path.samefile(source)
    )
    if file_only:
        old = cells.head(0)
    elif in_place:
        if len(learnt) < card.known_rows:
            raise WorkbenchError(
                f"{path.name} was overwritten, and the model knows only some of its rows. Put the "
                "old file back and give the new one another name."
            )
        old = rolled_off(project, card, typed, same, path.name, notes)
    else:
        old = old_cells(card, recipe, typed, path.name, notes)
    parts = [old, cells] if len(old) else [cells]
    if len(old) or not in_place:
        link = origin if origin and not len(old) else recipe.data.origin
        recipe = stored_table(project, card, recipe, parts, link, path)
    recipe, table = _read_alike(card, recipe, parts, path.name)
    return NewerTable(recipe, table, table.frame.index[-len(cells) :][~seen], notes)


def require_in_memory(recipe: Recipe) -> None:
    if recipe.data.sample:
        raise WorkbenchError(
            "Retraining holds both tables in memory, and this one is too large for that. Put the "
            "new file in its folder, and race again."
        )


def stored_table(
    project: Project,
    card: Card,
    recipe: Recipe,
    parts: list[pd.DataFrame],
    link: Origin | None,
    path: Path,
) -> Recipe:
    """The recipe on one file of these `parts`, which are from its own table and from `path`."""
    stored = _stored(project, card, recipe, parts, link)
    _note_sources(project, Path(stored.data.path), [Path(recipe.data.path), path])
    return stored


def _file_cells(
    predictor: Predictor, path: Path, reading: dict[str, object], notes: list[str]
) -> pd.DataFrame:
    """The columns of the training file. One that the model can do without may be absent."""
    card, roles = predictor.card, predictor.card.context
    target = None if roles.target_is_derived else roles.target
    needed = [target, roles.scheme.group, *roles.amounts]
    if time := roles.scheme.time:
        needed += columns_of(time, card.formats[time])
    needed += [worth for _, worth in predictor.recipe.goal.payoff or () if isinstance(worth, str)]
    batches = new_batches(predictor, path, reading)
    check_size(path, root_of(path).stat().st_size)
    cells = with_target(card, pd.concat(batches))
    require_columns(filter(None, needed), cells, path.name)
    require_columns([str(roles.target)], typed_columns(card, cells.head(0)), path.name)
    if cells.empty:
        raise WorkbenchError(f"{path.name} has no rows of data.")
    if extra := [name for name in cells if name not in card.file_formats]:
        notes.append(f"Left out, since the training file lacks them: {listed(extra)}.")
    if absent := [name for name in card.file_formats if name not in cells]:
        notes.append(f"Empty in the new rows, since {path.name} lacks them: {listed(absent)}.")
    return cells.drop(columns=extra)


def _check_cells(card: Card, cells: pd.DataFrame, name: str, notes: list[str]) -> None:
    used = {n: f for n, f in card.file_formats.items() if n in (*card.columns, card.context.target)}
    notes.extend(unreadable_notes(cells, apply_formats(cells, used)[1], name, MOST_UNREAD))


def _stored(
    project: Project, card: Card, recipe: Recipe, parts: list[pd.DataFrame], link: Origin | None
) -> Recipe:
    """With a `link` it is a snapshot of that database, which --refresh reads again."""
    if link:
        content, suffix = _as_snapshot(card, parts, link), ".parquet"
        layout: dict[str, object] = {key: getattr(ReadOptions(), key) for key in LAYOUT}
        layout |= link.recipe_keys()
    else:
        (content, layout), suffix = _as_text(card, recipe, parts), ".csv"
        layout |= dict.fromkeys(["database", "table", "query"])
    if len(content) > MOST_BYTES:
        raise WorkbenchError("Together the old and the new rows are more than Workbench reads.")
    stem = root_of(Path(recipe.data.path)).name.split(".")[0].removesuffix("-retrained")
    folder = project.folder / "data" / hashlib.sha256(content).hexdigest()[:12]
    with project.replacing(path := folder / f"{stem}-retrained{suffix}") as scratch:
        scratch.write_bytes(content)
    layout |= {"path": str(path.resolve()), "stored_units": None}
    return recipe.edit({f"data.{key}": each for key, each in layout.items()})


def _note_sources(project: Project, table: Path, sources: list[Path]) -> None:
    """So that no result is written over one of them."""
    folder = project.folder.resolve()
    names = [os.path.relpath(each.resolve(), folder) for each in sources if not is_fetched(each)]
    beside = project.folder / table.parent.relative_to(folder)
    project.write_text(beside / MADE_FROM, json.dumps(names))


def _as_snapshot(card: Card, parts: list[pd.DataFrame], link: Origin) -> bytes:
    """A column keeps its type if all the parts agree on one."""
    columns = {}
    for name, each in card.file_formats.items():
        pieces = [part.reindex(columns=[name])[name] for part in parts]
        kinds = {piece.dtype.kind for piece in pieces if piece.notna().any()}
        if len(kinds) > 1 and not kinds <= set("iuf"):
            pieces = [_texts(piece, each) for piece in pieces]
        columns[name] = arrow_column(pd.concat(pieces))
    buffer = pa.BufferOutputStream()
    pyarrow.parquet.write_table(pa.table(columns, metadata={ASKED: _asked(link)}), buffer)
    return bytes(buffer.getvalue())


def _as_text(
    card: Card, recipe: Recipe, parts: list[pd.DataFrame]
) -> tuple[bytes, dict[str, object]]:
    """With the training file's separator, which an exported script then expects, and its layout."""
    data = recipe.data
    sep, has_header = data.sep if data.sep in SEPARATORS else ",", data.header_row != 0
    written = [
        pd.DataFrame({n: _texts(part[n], each) for n, each in card.formats.items() if n in part})
        for part in parts
    ]
    frame = pd.concat(written).reindex(columns=list(card.file_formats))
    # With this ending, a lone carriage return inside a text is quoted too.
    text = frame.to_csv(index=False, sep=sep, header=has_header, lineterminator="\r\n")
    encoding = data.encoding or "utf-8"
    if (content := text.encode(encoding, "replace")).decode(encoding) != text:
        content, encoding = text.encode(), "utf-8"
    rows = {"header_row": int(has_header), "header_rows": None, "footer_rows": 0}
    return content, {"sheet": None, "encoding": encoding, "sep": sep, **rows}


def _texts(cells: pd.Series, format: ColumnFormat) -> pd.Series:
    """Labels as the model spells them. Text stays; other cells are spelt to keep their value."""
    values = apply_formats(cells.to_frame("cells"), {"cells": format})[0]["cells"]
    if column_kind(values) not in ("number", "date"):
        return values.astype("str")
    if cells.dtype == "str":
        return cells
    texts, plain = cell_texts(cells), cell_texts(values)
    if column_kind(values) == "number":
        plain = plain.str.replace(".", format.decimal)
    is_bare = pd.to_numeric(texts, errors="coerce").notna() & cells.map(type).ne(str)
    return texts.mask(is_bare | _differ(parse_column(texts, format)[0], values), plain)


def _differ(first: pd.Series, second: pd.Series) -> np.ndarray:
    return ~np.isclose(as_floats(first), as_floats(second), rtol=1e-12, atol=0, equal_nan=True)


def _read_alike(
    card: Card, recipe: Recipe, parts: list[pd.DataFrame], name: str
) -> tuple[Recipe, Table]:
    """The table with the kinds that the model knows, and its recipe, which then says so."""
    table, zones = load_table(recipe), {each.zone for each in card.formats.values()}
    if table.options.zone and zones - {"", table.zone}:
        table = load_table(recipe := recipe.edit({"data.zone": max(zones)}))
    if other := {
        n: f.kind for n, f in card.formats.items() if table.kinds.get(n, f.kind) != f.kind
    }:
        table = load_table(recipe := recipe.edit({"data.kinds": recipe.data.kinds | other}))
    wanted = pd.concat(typed_columns(card, part) for part in parts if len(part))
    if len(wanted) != len(table.frame):
        raise WorkbenchError(f"Some rows of {name} are empty in all the training file's columns.")
    for column in (*card.columns, str(card.context.target)):
        is_quantity = column_kind(wanted[column]) in ("number", "date")
        if is_quantity and _differ(table.frame[column], wanted[column]).any():
            raise WorkbenchError(
                f"`{column}` is written in two ways in {name} and the training file, and would not "
                "keep its values in one table. Write it alike in both."
            )
    decided = {f"data.{key}": value for key, value in table.options.model_dump().items()}
    return recipe.edit(decided), table
