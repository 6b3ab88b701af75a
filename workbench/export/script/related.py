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
from workbench.estimators.codegen import Script
from workbench.export.script.reading import PLAIN, STRIPPED, Conversion, Reader
from workbench.sources.as_of import answer_in, in_time_order
from workbench.sources.links import Link
from workbench.sources.read import read_table

FLAGS = """\
parser = argparse.ArgumentParser(usage=__doc__)
parser.add_argument("--related", action="append", default=[], metavar="NAME=FILE")
flags, sys.argv[1:] = parser.parse_known_args()
given = {name: Path(file) for name, _, file in (each.partition("=") for each in flags.related)}
if unknown := sorted(given.keys() - RELATED.keys()):
    sys.exit(f"There is no related table {unknown[0]}.")
"""
IN_DATABASES = """\
for name in {names}:  # RELATED has only the rows that the model learnt from
    if name not in given:
        sys.exit(f"{{name}} is in a database. Give its rows as CSV: --related {{name}}=FILE.")
"""


class RelatedReader(Reader):
    def _plainest(self, name: str) -> tuple[Conversion, bool]:
        """No spelling is written out for a level that the model does not list, such as a key."""
        conversion, is_faithful = super()._plainest(name)
        if isinstance(conversion, dict):
            listed = {"", *self.predictor.card.formats[name].levels}
            conversion = {cell: label for cell, label in conversion.items() if label in listed}
        return conversion, is_faithful

    def reading_function(self, script: Script, function: str, link: Link) -> str:
        names, blanks = list(link.formats), script.constant("BLANKS", self._blanks)
        lines = [
            "if path.resolve() == out:",
            '    sys.exit(f"{out} is an input, and would be overwritten.")',
            *self._cell_lines(script, names[0]),
            f"if absent := [name for name in {script(names)} if name not in rows]:",
            '    sys.exit(f"{path} lacks the columns {absent}.")',
            f'rows = rows[{script(names)}].map(str.strip).astype(str).replace({blanks}, "")',
            'filled = rows != ""',
            *self._typing(script, names),
            *_in_any_case(script, link),
            'rows.replace("", np.nan, inplace=True)',
            "for name in rows.columns[(filled & rows.isna()).any()]:",
            '    said = f"Unreadable cells in {name} of {path.name} are taken as missing."',
            "    print(said, file=sys.stderr)",
            "for name in rows.columns[~filled.any()]:",
            '    print(f"{path.name} has no values in {name}.", file=sys.stderr)',
            f"return {script(in_time_order)}(rows, {script(link.query.known)})",
        ]
        return "\n    ".join([f"def {function}(path: Path):", *lines]) + "\n"

    def _cell_lines(self, script: Script, column: str) -> list[str]:
        """They make `rows`, from a file that is laid out as in training or else is plain CSV."""
        laid_out, plain = self._laid_out(script), PLAIN.format("") + STRIPPED
        if plain.startswith(laid_out):
            return [f"rows = {plain}"]
        script.imports.add("from contextlib import suppress")
        return [
            "rows = pd.DataFrame()",
            "with suppress(ValueError):",
            f"    rows = {laid_out}",
            f"if {script(column)} not in rows:",
            f"    rows = {plain}",
        ]


def _in_any_case(script: Script, link: Link) -> list[str]:
    """Lines that give a level the spelling that it had in training."""
    lines = []
    for name, format in link.formats.items():
        if format.levels:
            column = f"rows[{script(name)}]"
            lines += [
                f"levels = {script(list(format.levels))}",
                f"spelt = {column}.str.lower().map({{each.lower(): each for each in levels}})",
                f"{column} = {column}.where({column}.isin(levels) | spelt.isna(), spelt)",
            ]
    return lines


def related_readers(predictor: Predictor) -> list[tuple[Link, RelatedReader]]:
    """A reader for each, as if it were the table of a model that used every column."""
    readers = []
    for link in predictor.card.related:
        related = next(each for each in predictor.recipe.data.related if each.name == link.name)
        options, table = related.model_dump(include=set(ReadOptions.model_fields)), None
        numeric = [name for name, format in link.formats.items() if format.kind == "numeric"]
        options["kinds"] |= dict.fromkeys(numeric, "numeric")  # whatever they look like today
        with suppress(WorkbenchError):
            table = read_table(Path(related.path), ReadOptions(**options))
        data = Data(path=related.path, **(table.options.model_dump() if table else link.layout))
        formats = (table.formats if table else {}) | link.formats
        roles = replace(predictor.card.context, target=None, target_is_derived=False)
        own = {"formats": formats, "columns": list(link.formats), "context": roles}
        card, recipe = predictor.card.model_copy(update=own), predictor.recipe
        alike = replace(predictor, card=card, recipe=recipe.model_copy(update={"data": data}))
        readers.append((link, RelatedReader(alike, table)))
    return readers


def related_source(
    script: Script, readers: list[tuple[Link, RelatedReader]], train: Path
) -> list[str]:
    """Lines that add the summaries to `train`, and to `new` from any newer tables."""
    if not readers:
        return []
    paths = {link.name: reader.predictor.recipe.data.path for link, reader in readers}
    script.constants["RELATED"] = {n: os.path.relpath(p, train.parent) for n, p in paths.items()}
    script.imports |= {"import argparse", "import duckdb"}
    lines = []
    for number, (link, reader) in enumerate(readers, 1):
        stem = "_".join(re.findall("[A-Z]+", link.name.upper())) or "TABLE"
        if f"{stem}_SQL" in script.definitions:
            stem += f"_{number}"
        sql, read, name = f"{stem}_SQL", f"read_related_{stem.lower()}", script(link.name)
        script.definitions[sql] = f'{sql} = """\n{_escaped(link.query.sql())}"""\n'
        script.definitions[read] = reader.reading_function(script, read, link)
        asked, ours = f"{script(answer_in)}(duckdb, {sql}", script(link.query.ours)
        lines += [
            "",
            f"events = {read}(inputs[0].parent / RELATED[{name}])",
            f"train = train.join({asked}, train[{ours}], events))",
            f"events = {read}(given[{name}]) if {name} in given else events",
            f"new = new.join({asked}, new[{ours}], events))",
        ]
    lines += script.for_each_frame(
        'for name in rows.select_dtypes("float32"):  # the steps work in double precision',
        "    rows[name] = rows[name].astype(float)",
    )
    script.definitions["given"] = FLAGS
    if queried := [n for n in readers[0][1].predictor.related.in_databases if n in paths]:
        script.definitions["given"] += IN_DATABASES.format(names=script(queried))
    return lines


def _escaped(sql: str) -> str:
    """For the inside of a string in triple quotes."""
    plain = sql.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in plain)
