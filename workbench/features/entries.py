"""A step's keys as entries of a form, and typed text as their values."""

import csv
import io
import re
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from pydantic import ValidationError

from workbench.base.columns import level_text
from workbench.base.errors import WorkbenchError
from workbench.base.step import Step

Control = Literal["columns", "expression", "choice", "choices", "switch", "text", "list"]
PLAIN_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]*)?(\.[0-9]+)?([eE][-+]?[0-9]+)?(?<=[0-9])")


@dataclass(frozen=True)
class Entry:
    """`numeric` says that it, or each item of it, may be a number."""

    key: str
    label: str
    hint: str
    control: Control
    options: tuple[str, ...]
    numeric: bool
    required: bool
    default: Any


@cache
def entries_of(kind: type[Step]) -> list[Entry]:
    """Read off the step's own fields, so a new step gets its form for nothing."""
    entries = []
    for key, schema in kind.model_json_schema()["properties"].items():
        field = kind.model_fields[key]
        arrays = [each["items"] for each in _alternatives(schema) if each.get("type") == "array"]
        values = _alternatives(arrays[0] if arrays else schema)
        types = {each.get("type") for each in values}
        options = tuple(option for each in values for option in each.get("enum", ()))
        control: Control = "list" if arrays else "switch" if "boolean" in types else "text"
        if options:
            control = "choices" if arrays else "choice"
        if key in ("columns", "where", "expression"):
            control = "columns" if key == "columns" else "expression"
        entries.append(
            Entry(
                key=key,
                label=field.title or key.replace("_", " ").capitalize(),
                hint=field.description or "",
                control=control,
                options=options,
                numeric=bool(types & {"integer", "number"}),
                required=field.is_required(),
                default=None if field.is_required() else field.default,
            )
        )
    return [entry for entry in entries if entry.key != "op"]


def _alternatives(schema: dict[str, Any]) -> list[dict[str, Any]]:
    return list(schema.get("anyOf", [schema]))


def entries_for(kind: type[Step], draft: dict[str, Any]) -> list[Entry]:
    """The entries that the draft's method reads."""
    entries = entries_of(kind)
    method = draft.get("method", next((e.default for e in entries if e.key == "method"), None))
    return [entry for entry in entries if method in kind.only_for.get(entry.key, [method])]


def written(value: Any) -> str:
    """A value as it would be typed."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, list | tuple):
        return "" if value is None else level_text(value)
    items = map(level_text, value)
    return ", ".join(_quoted(item) if re.search(r'[,"]|^ | $', item) else item for item in items)


def _quoted(item: str) -> str:
    return '"' + item.replace('"', '""') + '"'


def read_entry(entry: Entry, typed: str) -> Any:
    """The value that was typed, or None for nothing. A list's items are parted by commas."""
    if entry.control != "list":
        return _item(entry, typed) if typed else None
    items = next(csv.reader(io.StringIO(typed), skipinitialspace=True), [])
    return [_item(entry, item.strip()) for item in items if item.strip()] or None


def _item(entry: Entry, typed: str) -> Any:
    """A code such as 007 stays text."""
    if not (entry.numeric and len(typed) < 30 and PLAIN_NUMBER.fullmatch(typed)):
        return typed
    return int(typed) if typed.lstrip("+-").isdecimal() else float(typed)


def check_entry(kind: type[Step], entry: Entry, value: Any) -> None:
    """Refuse a value that is wrong in itself. How it fits the others is checked on saving."""
    try:
        kind.model_validate({entry.key: value})
    except ValidationError as error:
        for fault in error.errors():
            if fault["loc"][:1] == (entry.key,):
                reason = fault["msg"].removeprefix("Value error, ").replace("Input", entry.label)
                if fault["type"] == "too_short":
                    reason = f"{entry.label} needs at least {fault['ctx']['min_length']}"
                raise WorkbenchError(reason.split(", unable to")[0].rstrip(".") + ".") from None
