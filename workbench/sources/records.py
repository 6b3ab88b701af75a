"""JSON and JSON Lines. Nested objects become dotted columns, and lists stay as their text."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.base.errors import WorkbenchError, listed
from workbench.sources import layout
from workbench.sources.cells import Reading, typed_cells
from workbench.sources.containers import check_width, open_text
from workbench.sources.formats import cell_text
from workbench.sources.header import find_header, head_size

DEEPEST = 32
SUFFIXES = {".json", ".jsonl", ".ndjson"}

# A code fence or a comment. No line of JSON can start like that.
ASIDE = re.compile(r"^[ \t]*(```|//|#).*", re.M)

Record = dict[str, Any]


def _content(text: str) -> str:
    return ASIDE.sub("", text.lstrip("\ufeff"))


def is_json(path: Path, encoding: str) -> bool:
    with open_text(path, encoding) as text:
        start = _content(text.read(4096)).lstrip()
    named = bool(SUFFIXES & {suffix.lower() for suffix in path.suffixes})
    return bool(re.match(r"[\[{]" if named else r'\[\s*[\[{]|\{\s*"', start))


def json_cells(reading: Reading, encoding: str) -> Iterator[pd.DataFrame]:
    path = reading.path
    whole = None if _has_lines(path, encoding) else _document(reading, encoding)
    if whole is None and reading.batch_rows is None:
        whole = list(_lines(path, encoding))
    # A key may first appear in the last record, and every batch needs the same columns.
    keys: dict[str, Any] = {}
    for record in _lines(path, encoding) if whole is None else whole:
        keys |= record
        check_width(path, len(keys))
    names, reading.unnamed = layout.column_names(list(keys), len(keys), reading.notes)
    records = iter(_lines(path, encoding) if whole is None else whole)
    while batch := list(islice(records, reading.batch_rows)):
        columns = (typed_cells([record.get(key) for record in batch]) for key in keys)
        yield pd.DataFrame(dict(zip(names, columns, strict=True)), index=range(len(batch)))


def _has_lines(path: Path, encoding: str) -> bool:
    with open_text(path, encoding) as text:
        first = list(islice(filter(str.strip, map(_content, text)), 2))
    try:
        return len(first) == 2 and isinstance(json.loads(first[0]), dict | list)
    except (ValueError, RecursionError):
        return False


def _lines(path: Path, encoding: str) -> Iterator[Record]:
    with open_text(path, encoding) as text:
        for number, line in enumerate(map(_content, text), 1):
            if line.strip():
                yield _record(path, _load(path, line, number))


def _load(path: Path, text: str, line: int | None = None) -> Any:
    try:
        return json.loads(text, strict=False)
    except RecursionError:
        raise _too_deep(path) from None
    except ValueError as error:
        where = f"Line {line or getattr(error, 'lineno', 1):,} of {path.name}"
        cause = getattr(error, "msg", "a number is too long")
        raise WorkbenchError(f"{where} is not valid JSON: {cause}.") from None


def _document(reading: Reading, encoding: str) -> list[Record]:
    with open_text(reading.path, encoding) as text:
        value = _load(reading.path, _content(text.read()))
    return [_record(reading.path, row) for row in _rows(reading, value)]


def _rows(reading: Reading, value: Any, depth: int = 0) -> Iterable[Any]:
    """The rows of a document, in each of the shapes that APIs and pandas write."""
    if isinstance(value, list):
        if len(value) > 1 and all(isinstance(row, list) for row in value):
            head = [[cell_text(cell) for cell in row] for row in value[: head_size(reading)]]
            header = find_header(reading, head)
            return _named(reading, header.names, value[header.start :])
        return value
    if _is_list_of(value.get("data"), list) and isinstance(value.get("columns"), list):
        return _named(reading, [cell_text(name) for name in value["columns"]], value["data"])
    tables = [key for key, inner in value.items() if _is_list_of(inner, dict)]
    if tables:
        key = max(tables, key=lambda key: len(value[key]))
        others = [other for other in value if other != key]
        aside = f", and left out {listed(others)}" if others else ""
        reading.notes.append(f"Read the records under `{key}`{aside}.")
        return list(value[key])
    inner = list(value.values())
    if _is_list_of(inner, list):
        if len({len(cells) for cells in inner}) > 1:
            raise WorkbenchError(f"The lists {listed(value)} differ in length, so are no table.")
        return (dict(zip(value, row, strict=True)) for row in zip(*inner, strict=True))
    for part in inner:
        wraps = isinstance(part, dict) and any(_is_list_of(each, dict) for each in part.values())
        if wraps and depth < DEEPEST:
            return _rows(reading, part, depth + 1)
    if _is_list_of(inner, dict):
        labels = dict.fromkeys(label for part in inner for label in part)
        if all(map(str.isdecimal, labels)) and not all(map(str.isdecimal, value)):
            return ({name: cells.get(label) for name, cells in value.items()} for label in labels)
        if all(map(str.isdecimal, value)):
            return inner
        return ({"key": key} | record for key, record in value.items())
    return [value]


def _named(reading: Reading, header: list[str], rows: list[list[Any]]) -> Iterator[Record]:
    width = max(map(len, [header, *rows]))
    check_width(reading.path, width)
    names, _ = layout.column_names(header, width, reading.notes)
    return (dict(zip(names, row, strict=False)) for row in rows)


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, kind) for v in value)


def _record(path: Path, row: Any) -> Record:
    if not isinstance(row, dict):
        cells = row if isinstance(row, list) else [row]
        row = {f"column_{position}": cell for position, cell in enumerate(cells, 1)}
    if not {dict, list} & set(map(type, row.values())):
        return dict(row)
    flat: Record = {}
    _flatten(path, row, "", flat, 0)
    return flat


def _flatten(path: Path, record: Record, prefix: str, flat: Record, depth: int) -> None:
    if depth > DEEPEST:
        raise _too_deep(path)
    for key, value in record.items():
        if isinstance(value, dict):
            _flatten(path, value, f"{prefix}{key}.", flat, depth + 1)
        elif prefix + key in flat:
            raise WorkbenchError(f"A record in {path.name} has two values for `{prefix}{key}`.")
        else:
            flat[prefix + key] = cell_text(value) if isinstance(value, list) else value


def _too_deep(path: Path) -> WorkbenchError:
    return WorkbenchError(f"{path.name} is nested more than {DEEPEST} levels deep.")
