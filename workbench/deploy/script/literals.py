"""Values as the Python that builds them. Text is always a quoted literal, so it stays data."""

import inspect
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np

from workbench.base.values import Result

WIDTH = 100


@dataclass
class Writer:
    """Writes values, and remembers the objects that it wrote and what they need imported.

    A value equal to one in `shared` is written as that one's expression.
    """

    shared: list[tuple[Any, str]] = field(default_factory=list)
    objects: list[Any] = field(default_factory=list)

    def write(self, value: Any, indent: int = 0, lead: int = 0) -> str:
        """`value` for a line that is indented by `indent`, where `lead` characters come first."""
        for known, name in self.shared:
            if type(known) is type(value) and known == value:
                return name
        if isinstance(value, np.generic | np.ndarray):
            value = value.tolist()
        if isinstance(value, str):
            written = repr(value)
            return f'"{written[1:-1]}"' if '"' not in value and written[0] == "'" else written
        if isinstance(value, float) and not math.isfinite(value):
            return f'float("{value}")'
        if value is None or isinstance(value, int | float):
            return repr(value)
        opening, items, closing = self._parts(value)
        inner = indent + 4
        texts = [key + self.write(item, inner, len(key)) for key, item in items]
        line = opening + ", ".join(texts) + "," * (opening == "(" and len(texts) == 1) + closing
        if "\n" not in line and indent + lead + len(line) < WIDTH:
            return line
        plain = all(not key and isinstance(item, str | int | float) for key, item in items)
        rows = _filled(texts, WIDTH - inner) if plain else [f"{text}," for text in texts]
        return "\n".join([opening, *(" " * inner + row for row in rows), " " * indent + closing])

    def _parts(self, value: Any) -> tuple[str, list[tuple[str, Any]], str]:
        if isinstance(value, Mapping):
            return "{", [(f"{self.write(key)}: ", each) for key, each in value.items()], "}"
        if isinstance(value, list | tuple):
            opening, closing = "[]" if isinstance(value, list) else "()"
            return opening, [("", each) for each in value], closing
        self.objects.append(value)
        return f"{type(value).__name__}(", [(f"{k}=", v) for k, v in _arguments(value)], ")"

    def imports(self) -> list[str]:
        kinds = {type(each) for each in self.objects}
        return sorted(f"from {_public_home(kind)} import {kind.__name__}" for kind in kinds)


def _arguments(value: Any) -> Iterator[tuple[str, Any]]:
    """The constructor's arguments that are not at their default."""
    if isinstance(value, Result):
        yield from value
        return
    parameters = inspect.signature(type(value)).parameters
    defaults = {name: each.default for name, each in parameters.items()}
    if is_dataclass(value):
        makers = {each.name: each.default_factory for each in fields(value)}
        defaults |= {name: make() for name, make in makers.items() if callable(make)}
    for name, default in defaults.items():
        given = getattr(value, name)
        if type(given) is not type(default) or given != default:
            yield name, given


def _public_home(kind: type) -> str:
    """`sklearn.linear_model` for a class of `sklearn.linear_model._ridge`."""
    return kind.__module__.split("._")[0]


def _filled(texts: list[str], width: int) -> list[str]:
    rows = [""]
    for text in texts:
        if rows[-1] and len(rows[-1]) + len(text) + 2 > width:
            rows.append("")
        rows[-1] = f"{rows[-1]} {text},".lstrip()
    return rows
