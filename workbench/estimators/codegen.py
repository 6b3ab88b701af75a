"""Writing estimators and values as Python. Text is always a quoted literal, so it stays data."""

import ast
import inspect
import math
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, get_origin

import numpy as np
import pandas as pd
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline, make_union

LINE_LENGTH = 100
LONGEST_INLINE = 56  # characters; a longer list or set of parameters becomes a constant


class Code(str):
    """Python source, which is written as it is."""


@dataclass
class Script:
    """What the code of a script needs above it: imports, constants and definitions.

    An object with a method `as_source(script)` writes itself. Any other is written as the call
    that builds it. Steps work in place on each of `frames`, of which `train` holds the target.
    """

    imports: set[str] = field(default_factory=set)
    constants: dict[str, Any] = field(default_factory=dict)
    definitions: dict[str, str] = field(default_factory=dict)
    frames: str = "(train, new)"
    group: str | None = None  # the columns that hold these, as they were before any step
    time: str | None = None
    counted: str | None = None  # the column that marks the rows which may be a neighbour
    topic: str = "COLUMNS"  # what the next constant is called

    def __call__(self, value: Any) -> Code:
        """`value` as an expression."""
        if isinstance(value, np.generic | np.ndarray):
            value = value.tolist()
        if isinstance(value, Code):
            return value
        if inspect.isclass(value) or inspect.isroutine(value) or isinstance(value, np.ufunc):
            return self.name_of(value)
        if hasattr(value, "as_source"):
            return self(value.as_source(self))
        if not isinstance(value, str | int | float | list | tuple | Mapping | re.Pattern | None):
            return self._constructor(value)
        written = self._literal(value)
        is_long = len(written) > LONGEST_INLINE
        if isinstance(value, list | Mapping) and _is_plain(value) and is_long:
            return self.constant(self.topic, value)
        return Code(written)

    def call(self, function: Any, *arguments: Any, **keywords: Any) -> Code:
        parts = [self(each) for each in arguments]
        named = [f"{key}={self._literal(value)}" for key, value in keywords.items()]
        if self.topic != Script.topic and _is_plain(keywords) and len(named) > 3:
            named = [f"**{self.constant(self.topic, keywords)}"]
        else:
            named = [f"{key}={self(value)}" for key, value in keywords.items()]
        return Code(f"{self(function)}({', '.join([*parts, *named])})")

    def constant(self, name: str, value: Any) -> Code:
        """The name under which `value` stands at the top of the script."""
        for known, held in self.constants.items():
            if type(held) is type(value) and held == value and isinstance(value, list | dict):
                return Code(known)
        taken = sum(re.fullmatch(rf"{name}(_\d+)?", known) is not None for known in self.constants)
        name += f"_{taken + 1}" if taken else ""
        self.constants[name] = value
        return Code(name)

    def listed(self, names: list[str], *more: str) -> Code:
        """A list of columns in any order: from the constants that hold some, and from `more`."""
        parts, rest = [f"*{each}" for each in more], list(names)
        for name, held in self.constants.items():
            if name == "TARGET" and held in rest:
                parts.append(name)
                rest.remove(held)
            elif (
                re.match("NUMBERS|CATEGORIES", name)
                and isinstance(held, list)
                and set(held) <= set(rest)
            ):
                parts.append(f"*{name}")
                rest = [each for each in rest if each not in held]
        written = self(rest)
        parts += [written[1:-1] if written.startswith("[") else f"*{written}"] if rest else []
        only = len(parts) == 1 and parts[0].startswith("*")
        return Code(parts[0][1:] if only else f"[{', '.join(parts)}]")

    def for_each_frame(self, *lines: str) -> list[str]:
        """A loop in which `rows` is the training rows, and then the new ones."""
        return [f"for rows in {self.frames}:", *(f"    {line}" for line in lines)] if lines else []

    def replace_frames(self, expression: str) -> list[str]:
        return [f"{self.frames.strip('()')} = ({expression} for rows in {self.frames})"]

    def for_each_column(self, names: list[str], *lines: str) -> list[str]:
        """The same, and within it a loop over each `name`."""
        inner = [f"for name in {self(names)}:", *(f"    {line}" for line in lines)] if names else []
        return self.for_each_frame(*inner)

    def name_of(self, thing: Any) -> Code:
        """A library's class or function is imported. One of ours is quoted whole, so that what
        scikit-learn lacks is not written twice.
        """
        name, module = thing.__name__, thing.__module__
        for alias, library in (("np", np), ("pd", pd)):
            if vars(library).get(name) is thing:
                return Code(f"{alias}.{name}")
        if module.partition(".")[0] == "workbench":
            self._quote(thing)
        elif module != "builtins":
            self.imports.add(f"from {_public_home(thing)} import {name}")
        return Code(name)

    def _quote(self, thing: Any) -> None:
        if thing.__name__ in self.definitions:
            return
        source, around = inspect.getsource(thing), vars(sys.modules[thing.__module__])
        self.definitions[thing.__name__] = source
        used = {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}
        for name in sorted(used & around.keys()):
            value = around[name]
            if isinstance(value, ModuleType):
                package, _, module = value.__name__.rpartition(".")
                alias = f" as {name}" if name != module else ""
                line = f"import {module}{alias}"
                self.imports.add(f"from {package} {line}" if package else line)
            elif get_origin(value):  # a type's alias, which only annotations use
                self.constants[name] = self.name_of(Any)
            elif getattr(value, "__name__", None) == name or getattr(value, "_name", "") == name:
                self.name_of(value)
            else:
                self.constants[name] = value
        self.definitions[thing.__name__] = self.definitions.pop(thing.__name__)  # after its needs

    def _constructor(self, value: Any) -> Code:
        if type(value) is Pipeline:
            return self.call(make_pipeline, *(step for _, step in value.steps))
        if isinstance(value, FeatureUnion):
            return self.call(make_union, *(each for _, each in value.transformer_list))
        changed = changed_parameters(value)
        functions = [changed.pop(key) for key in ("func", "inverse_func") if key in changed]
        return self.call(type(value), *functions, **changed)

    def _literal(self, value: Any) -> str:
        if isinstance(value, float) and not math.isfinite(value):
            return "np.nan" if math.isnan(value) else "np.inf" if value > 0 else "-np.inf"
        if isinstance(value, Mapping | list | tuple):
            opening, closing = _brackets(value)
            lone = "," if isinstance(value, tuple) and len(value) == 1 else ""
            return f"{opening}{', '.join(self._items(value))}{lone}{closing}"
        if isinstance(value, re.Pattern):
            parts = " ".join(map(_quoted, re.findall(r"(?s).{1,60}", value.pattern)))
            flags = " | ".join(
                f"re.{flag.name}" for flag in re.RegexFlag(value.flags & ~re.U.value)
            )
            return f"re.compile({', '.join(filter(None, [parts, flags]))})"
        if isinstance(value, str) and not isinstance(value, Code):
            return _quoted(value)
        if isinstance(value, bool | None):
            return repr(value)
        if isinstance(value, int | float):
            return repr(int(value) if isinstance(value, int) else float(value))
        return self(value)

    def _items(self, value: Any) -> list[str]:
        write = self._literal if _is_plain(value) else self
        if isinstance(value, Mapping):
            return [f"{write(key)}: {write(each)}" for key, each in value.items()]
        return [write(each) for each in value]

    def written_constants(self) -> list[str]:
        """A long one fills its lines, where a formatter would give each item its own."""
        lines = []
        for name, value in list(self.constants.items()):
            line = f"{name} = {self._literal(value)}"
            if len(line) <= LINE_LENGTH or not (
                isinstance(value, Mapping | list | tuple) and _is_plain(value)
            ):
                lines.append(line)
                continue
            opening, closing = _brackets(value)
            rows = [""]
            for piece in (part for item in self._items(value) for part in _pieces(item)):
                # In bytes, since a Chinese character is wider than a letter.
                if rows[-1] and len(f"    {rows[-1]} {piece},".encode()) > LINE_LENGTH:
                    rows.append("")
                rows[-1] = f"{rows[-1]} {piece.strip()},".lstrip()
            lines += [f"{name} = {opening}", *(f"    {row}" for row in rows)]
            lines.append(f"{closing}  # fmt: skip")
        return lines


def changed_parameters(value: Any) -> dict[str, Any]:
    """The arguments of an estimator or a dataclass that are not at their default."""
    defaults = {
        name: each.default for name, each in inspect.signature(type(value)).parameters.items()
    }
    if hasattr(value, "get_params"):
        given = value.get_params(deep=False)
    else:
        given = {name: getattr(value, name) for name in defaults}
    return {
        name: each for name, each in given.items() if repr(each) != repr(defaults.get(name, ...))
    }


def _is_plain(value: Any) -> bool:
    """Whether it is made only of text and numbers."""
    if isinstance(value, Mapping | list | tuple):
        return all(map(_is_plain, value.values() if isinstance(value, Mapping) else value))
    return isinstance(value, str | int | float | None) and not isinstance(value, Code)


def _pieces(item: str) -> list[str]:
    """An item that is too long for a line, cut at the commas outside its quotes."""
    if len(item) + len("    ,") <= LINE_LENGTH:
        return [item]
    return re.findall(r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^,"'])+""", item)


def _brackets(value: Any) -> tuple[str, str]:
    if isinstance(value, Mapping):
        return "{", "}"
    return ("[", "]") if isinstance(value, list) else ("(", ")")


def _quoted(text: str) -> str:
    written = repr(str(text))
    return f'"{written[1:-1]}"' if '"' not in text and written[0] == "'" else written


def _public_home(thing: Any) -> str:
    """`sklearn.linear_model` for a class of its `_ridge`, and `catboost` for one of its `core`."""
    module: str = thing.__module__.split("._")[0]
    package = module.partition(".")[0]
    return package if package in ("catboost", "lightgbm", "pathlib") else module
