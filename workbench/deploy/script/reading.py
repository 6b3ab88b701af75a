"""How a script reads its files: in the plainest way that gives the table which Workbench read.

Each way is tried on the training file. Without that file, the most careful one is taken.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from workbench.deploy.predictor import Predictor
from workbench.deploy.script.cells import (
    amounts,
    comma_numbers,
    is_filled,
    parsed,
    plain_parquet,
    read_json,
    read_parquet,
    read_text,
    read_workbook,
    to_dates,
    to_numbers,
    under_header,
    without_footer,
    without_units,
)
from workbench.estimators.source import LINE_LENGTH, Code, Script
from workbench.sources.formats import ColumnFormat
from workbench.sources.table import Table

MOST_RESPELLINGS = 200
LONGEST_LISTED = 3 * LINE_LENGTH  # characters; a longer list of columns is given as all the others


@dataclass(frozen=True)
class Call:
    """A function with its settings, to try here or to write in a script."""

    function: Callable[..., Any]
    settings: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def of(cls, function: Callable[..., Any], **settings: Any) -> "Call":
        return cls(function, tuple(settings.items()))

    def __call__(self, argument: Any) -> Any:
        return self.function(argument, **dict(self.settings))

    def source(self, script: Script, argument: str) -> Code:
        return script.call(self.function, Code(argument), **dict(self.settings))


@dataclass
class Reader:
    """`table` is the training file as Workbench reads it, if that is at hand."""

    predictor: Predictor
    table: Table | None
    _padded_names: bool = False

    @cached_property
    def _text_layout(self) -> dict[str, Any]:
        data = self.predictor.recipe.data
        layout = {"sep": r"\s+" if data.sep == " " else data.sep, "encoding": data.encoding}
        usual = (None, ",", "ascii", "utf-8", "utf-8-sig")
        return {key: value for key, value in layout.items() if value not in usual}

    def _careful(self) -> list[Call]:
        """From a path to the cells under their names, for any layout that Workbench reads."""
        data = self.predictor.recipe.data
        above = {"skiprows": row - 1} if (row := data.header_row or 0) > 1 else {}
        if data.sep:
            first = Call.of(read_text, **self._text_layout, **above)
        elif data.encoding:
            first = Call.of(read_json, encoding=data.encoding)
        elif data.sheet:
            first = Call.of(read_workbook, sheet_name=data.sheet, **above)
        else:
            first = Call.of(read_parquet)
        named = (
            Call.of(under_header, has_header=False) if data.header_row == 0 else Call(under_header)
        )
        return [first, named, *[Call(without_footer)] * bool(data.footer_rows)]

    @cached_property
    def _layout(self) -> tuple[list[Call], pd.DataFrame | None]:
        """The calls that read the file, none for plain `read_csv`, and its cells if those do."""
        careful = self._careful()
        if self.table is None:
            return [*careful, Call(without_units)], None
        typed = [[Call(plain_parquet)]] if careful[0].function is read_parquet else []
        for calls in ([], *typed, careful, [*careful, Call(without_units)]):
            with suppress(ValueError, IndexError, AttributeError, TypeError):  # it is not that way
                cells = self._read(calls, self.table.path)
                if set(self.table.frame) <= set(cells) and len(cells) == len(self.table.frame):
                    return calls, cells.reset_index(drop=True)
        return careful, None

    def _read(self, calls: list[Call], path: Path) -> pd.DataFrame:
        if calls:
            cells: Any = reduce(lambda done, call: call(done), calls, path)
            return cells[is_filled(cells)]
        cells = pd.read_csv(path, dtype=str, na_filter=False, **self._text_layout)
        self._padded_names = any(name != name.strip() for name in cells)
        return cells.rename(columns=str.strip)

    @property
    def is_faithful(self) -> bool:
        return self.table is None or self._layout[1] is not None

    def _conversion(self, name: str) -> Call | dict[str, str]:
        """What types a column, or for a label, what is to be respelt."""
        format, cells = self.predictor.card.formats[name], self._layout[1]
        careful = Call.of(
            parsed,
            format=replace(
                format, levels=format.levels if len(format.levels) <= MOST_RESPELLINGS else ()
            ),
        )
        if cells is None or self.table is None:
            return careful
        first = ~cells[name].duplicated()
        written = cells[name][first].str.strip().replace(list(format.missing), "")
        values = self.table.frame[name][first]
        if not format.holds_numbers and format.kind != "datetime":
            pairs = zip(written, values.astype("str").fillna(""), strict=True)
            respelt = {cell: label for cell, label in pairs if cell != label}
            return respelt if len(respelt) <= MOST_RESPELLINGS else careful
        for call in _conversions(format, written):
            with (
                suppress(ValueError, TypeError),
                catch_warnings(action="ignore"),
            ):
                found = call(written)
                if ((found == values) | (found.isna() & values.isna())).all():
                    return call
        return careful

    def source(self, script: Script, used: list[str]) -> list[str]:
        """Lines that make `train` and `new`, typed, and `cells`: the new rows as written."""
        card, steps = self.predictor.card, self.predictor.recipe.steps
        roles = (card.context.target, card.context.scheme.group, card.context.scheme.time)
        needed = {*(card.formats if steps else used), *roles}
        unused = [name for name in card.formats if name not in card.columns]
        missing = script.constant("BLANKS", list(next(iter(card.formats.values())).missing))
        calls, respelt = defaultdict(list), {}
        for name in [name for name in card.formats if name in needed]:
            conversion = self._conversion(name)
            if isinstance(conversion, Call):
                calls[conversion].append(name)
            elif conversion:
                respelt[name] = conversion
        typing = [line for call, names in calls.items() for line in _typing(script, call, names)]
        typing += [f"rows.replace({script(respelt)}, inplace=True)"] if respelt else []
        if steps or script.group or script.time:
            typing += ['rows.replace("", np.nan, inplace=True)']
        kinds = ("categorical", "boolean")
        labels = [name for name in card.columns if card.formats[name].kind in kinds]
        labels = [name for name in labels if name in needed and not card.formats[name].as_number]
        optional, respelling = script.listed(unused, "cells"), _in_any_case(script, labels)
        rest = [] if steps else _as_the_rest(script, list(card.formats))
        return [
            *self._reading(script),
            f"if absent := [name for name in train if name not in {optional}]:",
            '    sys.exit(f"{inputs[1]} lacks the columns {absent}.")',
            'new = cells.reindex(columns=train.columns, fill_value="")',
            f'train, new = (rows.map(str.strip).replace({missing}, "") for rows in (train, new))',
            *rest,
            *respelling,
            'filled = new != ""',
            *script.for_each_frame(*typing),
            "for name in new.columns[(filled & new.isna()).any()]:",
            '    print(f"Unreadable cells in {name} are taken as missing.", file=sys.stderr)',
        ]

    def _reading(self, script: Script) -> list[str]:
        calls, plain = self._layout[0], "pd.read_csv(path, dtype=str, na_filter=False{})"
        layout = "".join(f", {key}={script(value)}" for key, value in self._text_layout.items())
        stripped = ".rename(columns=str.strip)" if calls or self._padded_names else ""
        if not (calls or layout):
            return [f"train, cells = ({plain.format('')}{stripped} for path in inputs)"]
        laid_out = reduce(lambda code, call: call.source(script, code), calls, "path")
        script.imports.add("from contextlib import suppress")
        script.definitions["read"] = READ.format(
            laid_out=laid_out if calls else plain.format(layout) + stripped,
            column=script(next(iter(self.predictor.card.columns))),
            plain=plain.format("") + stripped,
            errors="ValueError, CalamineError" if "read_workbook" in laid_out else "ValueError",
        )
        script.imports.add("from python_calamine import CalamineError")
        lines = ["train, cells = map(read, inputs)"]
        if calls:
            names = f"train.columns.intersection({script(list(self.predictor.card.formats))})"
            lines += [f"train = train.loc[{script(is_filled)}(train), {names}]"]
        return lines


READ = '''\
def read(path: Path) -> pd.DataFrame:
    """The cells of a file that is laid out as the training file was, or else is plain CSV."""
    with suppress({errors}):
        if {column} in (cells := {laid_out}):
            return cells
    return {plain}
'''


def _conversions(format: ColumnFormat, written: pd.Series) -> Iterator[Call]:
    """The plainest first."""
    if format.holds_numbers:
        yield Call(comma_numbers if format.decimal == "," else to_numbers)
        yield Call.of(amounts, decimal=format.decimal)
        return
    yield Call.of(pd.to_datetime, format="ISO8601", errors="coerce")
    for cell in written[written != ""].head(20):
        with catch_warnings(action="ignore"):
            guess = guess_datetime_format(cell, dayfirst=bool(format.dayfirst))
        if guess:
            yield Call.of(to_dates, format=guess)


def _typing(script: Script, call: Call, names: list[str]) -> list[str]:
    if len(names) == 1:
        column = f"rows[{script(names[0])}]"
        return [f"{column} = {call.source(script, column)}"]
    return [
        f"for name in {script.listed(names)}:",
        f"    rows[name] = {call.source(script, 'rows[name]')}",
    ]


def _as_the_rest(script: Script, columns: list[str]) -> list[str]:
    """Define the longest list of columns as all those that are in no other."""
    lists = {n: v for n, v in script.constants.items() if n in ("NUMBERS", "CATEGORIES")}
    name = max(lists, key=lambda each: len(str(lists[each])), default="")
    if not name or len(str(lists[name])) <= LONGEST_LISTED:
        return []
    listed = set(script.constants.pop(name))
    others = script.listed([each for each in columns if each not in listed])
    return [f"{name} = train.columns.drop({others})"]


def _in_any_case(script: Script, labels: list[str]) -> list[str]:
    if not labels:
        return []
    return [
        f"for name in {script.listed(labels)}:  # a level may be written in another letter case",
        "    spelt = new[name].str.lower().map({n.lower(): n for n in train[name].unique()})",
        "    new[name] = new[name].where(new[name].isin(train[name]) | spelt.isna(), spelt)",
    ]
