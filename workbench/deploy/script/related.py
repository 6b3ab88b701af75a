"""Related tables in a script: each is read as the main one is, and summarised by its own SQL."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from workbench.base.errors import WorkbenchError
from workbench.base.read_options import ReadOptions
from workbench.base.recipe import Data
from workbench.deploy.predictor import Predictor
from workbench.deploy.script.reading import Reader
from workbench.estimators.source import Script
from workbench.sources.as_of import answer_in, in_time_order
from workbench.sources.links import Link
from workbench.sources.read import read_table


def related_readers(predictor: Predictor) -> list[tuple[Link, Reader]]:
    """A reader for each, as if it were the table of a model that used every column."""
    readers = []
    for link in predictor.card.related:
        related = next(each for each in predictor.recipe.data.related if each.name == link.name)
        options, table = related.model_dump(include=set(ReadOptions.model_fields)), None
        with suppress(WorkbenchError):
            table = read_table(Path(related.path), ReadOptions(**options))
        data = Data(path=related.path, **(table.options.model_dump() if table else link.layout))
        formats = (table.formats if table else {}) | link.formats
        roles = replace(predictor.card.context, target=None, target_is_derived=False)
        own = {"formats": formats, "columns": list(link.formats), "context": roles}
        card, recipe = predictor.card.model_copy(update=own), predictor.recipe
        alike = replace(predictor, card=card, recipe=recipe.model_copy(update={"data": data}))
        readers.append((link, Reader(alike, table)))
    return readers


def related_source(script: Script, readers: list[tuple[Link, Reader]], train: Path) -> list[str]:
    """Lines that add the summaries to `train` and `new`."""
    if not readers:
        return []
    paths = {link.name: reader.predictor.recipe.data.path for link, reader in readers}
    script.constants["RELATED"] = {n: os.path.relpath(p, train.parent) for n, p in paths.items()}
    script.imports.add("import duckdb")
    lines = []
    for number, (link, reader) in enumerate(readers, 1):
        name = "_".join(re.findall("[A-Z]+", link.name.upper())) or "TABLE"
        name = f"{name}_SQL" + f"_{number}" * (f"{name}_SQL" in script.definitions)
        script.definitions[name] = f'{name} = """\n{_escaped(link.query.sql())}"""\n'
        asked = f"{script(answer_in)}(duckdb, {name}, rows[{script(link.query.ours)}], events)"
        lines += [
            "",
            f"path = inputs[0].parent / RELATED[{script(link.name)}]",
            *reader.typed_rows(script),
            f"events = {script(in_time_order)}(rows, {script(link.query.known)})",
            *script.replace_frames(f"rows.join({asked})"),
        ]
    return lines


def _escaped(sql: str) -> str:
    """For the inside of a string in triple quotes."""
    plain = sql.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in plain)
