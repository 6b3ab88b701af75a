"""How a script reads its files: in the plainest way that gives the table which Workbench read.

Each way is tried on the training file. Without that file, the most careful one is taken.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from workbench.deploy.predictor import Predictor
from workbench.estimators.codegen import LINE_LENGTH, Script
from workbench.export.script.cells import (
    amounts,
    as_yes_or_no,
    comma_numbers,
    is_filled,
    parsed,
    plain_parquet,
    read_escaped,
    read_parquet,
    sheet_numbers,
    to_dates,
    to_durations,
    to_numbers,
    without_units,
)
from workbench.export.script.layout import Call, careful_calls, text_layout
from workbench.sources.formats import SHEET_ERRORS, ColumnFormat
from workbench.sources.table import Table
from workbench.sources.times import joined_time

Conversion = Call | dict[str, str]  # what types a column, or for a label, what is to be respelt

PLAIN, STRIPPED = "pd.read_csv(path, dtype=str, na_filter=False{})", ".rename(columns=str.strip)"
MOST_RESPELLINGS = 200
LONGEST_LISTED = 3 * LINE_LENGTH  # characters; a longer list of columns is given as all the others


@dataclass
class Reader:
    """`table` is the training file as Workbench reads it, if that is at hand."""

    predictor: Predictor
    table: Table | None
    _padded_names: bool = False
    _conversions: dict[str, tuple[Conversion, bool]] = field(default_factory=dict)

    @cached_property
    def _text_layout(self) -> dict[str, Any]:
        return text_layout(self.predictor.recipe.data)

    @cached_property
    def _layout(self) -> tuple[list[Call], pd.DataFrame | None]:
        """The calls that read the file, none for plain `read_csv`, and its cells if those do."""
        predictor = self.predictor
        careful = careful_calls(predictor.recipe.data, predictor.card, self.table is not None)
        if self.table is None:
            return [*careful, Call(without_units)], None
        typed = [[Call(plain_parquet)]] if careful[0].function is read_parquet else []
        plain: list[list[Call]] = [] if careful[0].function is read_escaped else [[]]
        for calls in (*plain, *typed, careful, [*careful, Call(without_units)]):
            with suppress(ValueError, IndexError, AttributeError, TypeError, OSError):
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
        """Whether the script reads from the training file the very values that the model uses."""
        if self.table is None:
            return True
        card = self.predictor.card
        used = filter(None, [*card.columns, card.context.target])
        return self._layout[1] is not None and all(
            self._conversion(name)[1] for name in used if name in card.file_formats
        )

    def _conversion(self, name: str) -> tuple[Conversion, bool]:
        """What types a column, and whether that was seen to give Workbench's values."""
        if name not in self._conversions:
            self._conversions[name] = self._plainest(name)
        return self._conversions[name]

    def _plainest(self, name: str) -> tuple[Conversion, bool]:
        format, cells = self.predictor.card.formats[name], self._layout[1]
        levels = format.levels if len(format.levels) <= MOST_RESPELLINGS else ()
        careful = Call.of(parsed, format=replace(format, levels=levels))
        if format.kind == "categorical" and not format.levels:
            return {}, True  # a key or a group, whose values stay out of the script
        if cells is None or self.table is None:
            return careful, False
        first = ~pd.DataFrame({"cell": cells[name], "value": self.table.frame[name]}).duplicated()
        written = cells[name][first].str.strip().replace(self._blanks, "")
        values = self.table.frame[name][first]
        if not format.holds_numbers and format.kind != "datetime":
            labels = values.astype("str").fillna("")
            pairs = set(zip(written, labels, strict=True))
            respelt = {cell: label for cell, label in sorted(pairs) if cell != label}
            if len(respelt) <= MOST_RESPELLINGS:
                return respelt, len(pairs) == written.nunique()
            return careful, (careful(written).str.replace("\r\n", "\n") == labels).all()
        in_sheet = bool(self.predictor.recipe.data.sheet)
        for call in (*_conversions(format, written, in_sheet), careful):
            with suppress(ValueError, TypeError), catch_warnings(action="ignore"):
                found = call(written)
                if ((found == values) | (found.isna() & values.isna())).all():
                    return call, True
        return careful, False

    @cached_property
    def _blanks(self) -> list[str]:
        """The spellings of a missing value. Among labels, a spreadsheet's error is one."""
        card = self.predictor.card
        levels = {level for name in card.columns for level in card.formats[name].levels}
        errors = [error for error in SHEET_ERRORS if levels and error not in levels]
        return [*next(iter(card.formats.values())).missing, *errors]

    def source(self, script: Script, used: list[str]) -> list[str]:
        """Lines that make `train` and `new`, typed, and `cells`: the new rows as written."""
        card, steps = self.predictor.card, self.predictor.recipe.steps
        roles = (card.context.target, card.context.scheme.group, card.context.scheme.time)
        needed = {*(card.formats if steps else used), *roles, *card.context.amounts}
        needed |= set(self.predictor.related.ours)
        joined = {name: each for name, each in card.formats.items() if each.parts}
        needed |= {part for each in joined.values() for part in each.parts}
        unused = [name for name in card.formats if name not in card.columns]
        missing = script.constant("BLANKS", self._blanks)
        typing = self._typing(script, [name for name in card.file_formats if name in needed])
        if steps or script.group or script.time or card.related:
            typing += ['rows.replace("", np.nan, inplace=True)']
        timing = [
            f"rows[{script(name)}] = {script(joined_time)}"
            f"(rows, {script(each.parts)}, {script(each.spelling)})"
            for name, each in joined.items()
        ]
        kinds = ("categorical", "boolean")
        labels = [name for name in card.columns if card.formats[name].kind in kinds]
        labels = [name for name in labels if name in needed and not card.formats[name].as_number]
        optional, respelling = script.listed(unused, "cells"), _in_any_case(script, labels)
        rest = [] if steps or card.related else _as_the_rest(script, list(card.formats))
        return [
            *self._reading(script),
            f"if absent := [name for name in train if name not in {optional}]:",
            '    sys.exit(f"{inputs[1]} lacks the columns {absent}.")',
            'new = cells.reindex(columns=train.columns, fill_value="")',
            f'train, new = (rows.map(str.strip).replace({missing}, "") for rows in (train, new))',
            *rest,
            *respelling,
            *self._yes_or_no(script, [name for name in card.columns if name in needed]),
            'filled = new != ""',
            *script.for_each_frame(*typing),
            "for name in new.columns[(filled & new.isna()).any()]:",
            '    print(f"Unreadable cells in {name} are taken as missing.", file=sys.stderr)',
            *(script.for_each_frame(*timing) if timing else []),
        ]

    def _yes_or_no(self, script: Script, columns: list[str]) -> list[str]:
        """A database writes 1 for what a CSV file calls True."""
        calls = defaultdict(list)
        for name in columns:
            format = self.predictor.card.formats[name]
            words = {1: "1", 0: "0"} if format.as_number else format.spellings
            if format.kind == "boolean" and words.get(1) and words.get(0):
                calls[Call.of(as_yes_or_no, yes=words[1], no=words[0])].append(name)
        lines = []
        for call, names in calls.items():
            lines += _typing(script, call, names, "new")
        return lines

    def _typing(self, script: Script, columns: list[str]) -> list[str]:
        calls, respelt = defaultdict(list), {}
        for name in columns:
            conversion = self._conversion(name)[0]
            if isinstance(conversion, Call):
                calls[conversion].append(name)
            elif conversion:
                respelt[name] = conversion
        typing = [line for call, names in calls.items() for line in _typing(script, call, names)]
        return typing + ([f"rows.replace({script(respelt)}, inplace=True)"] if respelt else [])

    def _laid_out(self, script: Script) -> str:
        """The code for the cells at `path`, laid out as in training."""
        if calls := self._layout[0]:
            return reduce(lambda code, call: call.source(script, code), calls, "path")
        layout = "".join(f", {key}={script(value)}" for key, value in self._text_layout.items())
        return PLAIN.format(layout) + (STRIPPED if self._padded_names else "")

    def _reading(self, script: Script) -> list[str]:
        calls = self._layout[0]
        if not (calls or self._text_layout):
            return [f"train, cells = ({self._laid_out(script)} for path in inputs)"]
        script.imports.add("from contextlib import suppress")
        script.definitions["read"] = READ.format(
            laid_out=self._laid_out(script),
            column=script(next(iter(self.predictor.card.columns))),
            plain=PLAIN.format("") + (STRIPPED if calls or self._padded_names else ""),
        )
        lines = ["train, cells = map(read, inputs)"]
        if calls:
            names = f"train.columns.intersection({script(list(self.predictor.card.formats))})"
            lines += [f"train = train.loc[{script(is_filled)}(train), {names}]"]
        return lines


READ = '''\
def read(path: Path) -> pd.DataFrame:
    """The cells of a file that is laid out as the training file was, or else is plain CSV."""
    with suppress(ValueError):
        if {column} in (cells := {laid_out}):
            return cells
    return {plain}
'''


def _conversions(format: ColumnFormat, written: pd.Series, in_sheet: bool) -> Iterator[Call]:
    """The plainest first."""
    if format.clock:
        yield Call.of(to_durations, unit=format.seconds, minutes_first=format.minutes_first)
        return
    if format.holds_numbers:
        if in_sheet and format.percent is not None:
            yield Call.of(sheet_numbers, percent=format.percent)
        else:
            yield Call(comma_numbers if format.decimal == "," else to_numbers)
        scale = {"percent": False} if format.percent is False else {}
        yield Call.of(amounts, decimal=format.decimal, **scale)
        return
    if format.zone:
        return
    yield Call.of(pd.to_datetime, format="ISO8601", errors="coerce")
    for cell in written[written != ""].head(20):
        with catch_warnings(action="ignore"):
            guess = guess_datetime_format(cell, dayfirst=bool(format.dayfirst))
        if guess and "%y" not in guess:  # pandas has a century of its own
            yield Call.of(to_dates, format=guess)


def _typing(script: Script, call: Call, names: list[str], frame: str = "rows") -> list[str]:
    if len(names) == 1:
        column = f"{frame}[{script(names[0])}]"
        return [f"{column} = {call.source(script, column)}"]
    return [
        f"for name in {script.listed(names)}:",
        f"    {frame}[name] = {call.source(script, f'{frame}[name]')}",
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
