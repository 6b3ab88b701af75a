"""Copy into a script the definitions that it uses, in place of its imports of Workbench."""

import ast
import inspect
import re
import symtable
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from workbench.deploy.script.folding import first_line, splice, without
from workbench.deploy.script.literals import WIDTH

Place = tuple[str, str]  # a module, and a name in it
# Given a definition's place and source, returns the source that this script needs of it.
Trim = Callable[[Place, str], str]

SCRIPT = "__main__"
STAND_INS = {("workbench.base.errors", "WorkbenchError"): "ValueError"}
CALLED_BY_LIBRARIES = {"get_params"}


@dataclass
class Module:
    """The top level of a source file. An import of a whole module has an empty name."""

    title: str
    definitions: dict[str, str] = field(default_factory=dict)
    imports: dict[str, Place] = field(default_factory=dict)


def parse_module(source: str) -> Module:
    tree, lines = ast.parse(source), source.split("\n")
    module = Module((ast.get_docstring(tree) or "").split("\n")[0])
    for node in ast.walk(tree):
        if isinstance(node, ast.Import) and node in tree.body:
            module.imports |= {each.asname or each.name: (each.name, "") for each in node.names}
        elif isinstance(node, ast.ImportFrom) and (node in tree.body or _is_own(node.module)):
            module.imports |= {a.asname or a.name: (node.module or "", a.name) for a in node.names}
    for statement in tree.body:
        text = "\n".join(lines[first_line(lines, statement) : statement.end_lineno])
        for name in _bound_by(statement):
            earlier = module.definitions.get(name)  # as in `TABLE = …`, then `TABLE |= …`
            module.definitions[name] = f"{earlier}\n{text}" if earlier else text
    return module


@cache
def _installed(name: str) -> Module:
    return parse_module(inspect.getsource(import_module(name)))


def _bound_by(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        return [n.id for target in targets for n in ast.walk(target) if isinstance(n, ast.Name)]
    return []


def _is_own(module: str | None) -> bool:
    return (module or "").split(".")[0] == "workbench"


class Carrier:
    """Starts at the script's `main`, and follows every name to its definition.

    A method is carried if any carried code uses an attribute of its name.
    """

    def __init__(self, script: str, trim: Trim) -> None:
        self.script = parse_module(script)
        self.trim = cache(trim)
        self.attributes = set(CALLED_BY_LIBRARIES)
        while True:
            self.carried: dict[Place, str] = {}
            self.foreign: dict[str, Place] = {}
            self._follow((SCRIPT, "main"))
            used = {name for source in self.carried.values() for name in _attributes(source)}
            if used <= self.attributes:
                break
            self.attributes |= used

    def _module(self, name: str) -> Module:
        return self.script if name == SCRIPT else _installed(name)

    def _follow(self, place: Place) -> None:
        if place in self.carried or place in STAND_INS:
            return
        source = self.trim(place, self._module(place[0]).definitions[place[1]])
        # Plain data needs no validation here, and so no pydantic.
        source = re.sub(r"^class (\w+)\(Result\):", r"@dataclass\nclass \1:", source, flags=re.M)
        unused = frozenset(re.findall(r"def ((?!__)\w+|__sklearn\w+)", source)) - self.attributes
        source = _without_surplus(source, unused)
        self.carried[place] = source
        for _, origin in self._references(place[0], source):
            self._follow(origin)

    def _references(self, module: str, source: str) -> Iterator[tuple[ast.expr, Place]]:
        """The uses of our own definitions. Those of other libraries are noted on the way."""
        for node, attribute in _global_uses(source):
            origin = self._origin((module, node.id))
            if origin and not _is_own(origin[0]) and origin[0] != SCRIPT:
                self.foreign[node.id] = origin
            elif origin and origin[1]:
                yield node, origin
            elif origin and attribute:
                yield attribute, (origin[0], attribute.attr)

    def _origin(self, place: Place) -> Place | None:
        """Where a name is defined, through any imports of imports. None for a builtin."""
        module, name = self._module(place[0]), place[1]
        if name in module.definitions:
            return place
        if name in module.imports or name == "dataclass":
            source = module.imports.get(name, ("dataclasses", name))
            return self._origin(source) if _is_own(source[0]) else source
        is_package = place[0] != SCRIPT and hasattr(import_module(place[0]), "__path__")
        return (".".join(place), "") if is_package and find_spec(".".join(place)) else None

    def source(self) -> str:
        """The script down to `main`, each module after those it uses, and the script's rest."""
        names, own = self._unique_names(), list(self.script.definitions)
        end = own.index("main") + 1

        def section(module: str, among: Iterable[str]) -> str:
            carried = [name for name in among if (module, name) in self.carried]
            return _spaced(list(dict.fromkeys(self._renamed(module, n, names) for n in carried)))

        sections = [section(SCRIPT, own[:end])]
        for module in self._in_order(SCRIPT, set()):
            title = f"# --- {self._module(module).title}"
            sections.append(f"{title}\n\n{section(module, self._module(module).definitions)}")
        sections.append(section(SCRIPT, own[end:]))
        return "\n\n".join([_import_block(self.foreign), "\n\n\n".join(filter(None, sections))])

    def _in_order(self, module: str, seen: set[str]) -> Iterator[str]:
        seen.add(module)
        for (owner, _), source in self.carried.items():
            for _, origin in self._references(owner, source) if owner == module else ():
                if origin[0] not in seen and origin in self.carried:
                    yield from self._in_order(origin[0], seen)
                    yield origin[0]

    def _unique_names(self) -> dict[Place, str]:
        """Where two modules use one name, the later gets its module's name in front."""
        names, taken = dict(STAND_INS), set(self.foreign)
        for module, name in sorted(self.carried, key=lambda place: place[0] != SCRIPT):
            stem = module.rpartition(".")[2]
            prefixed = f"{stem.upper() if name.isupper() else stem}_{name.lstrip('_')}"
            names[module, name] = prefixed if name in taken else name
            taken.add(names[module, name])
        return names

    def _renamed(self, module: str, name: str, names: dict[Place, str]) -> str:
        source = self.carried[module, name]
        uses = sorted(self._references(module, source), key=lambda use: _position(use[0]))
        for node, origin in reversed(uses):
            if origin in names and names[origin] != ast.unparse(node):
                source = splice(source, node, names[origin])
        for keyword in ("def", "class"):
            source = source.replace(f"{keyword} {name}(", f"{keyword} {names[module, name]}(", 1)
        return source


def _position(node: ast.expr) -> tuple[int, int]:
    return node.lineno, node.col_offset


@cache
def _without_surplus(source: str, unused: frozenset[str]) -> str:
    """`source` without its imports of Workbench, and without the `unused` methods."""
    surplus: list[ast.stmt] = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and _is_own(node.module):
            surplus.append(node)
        elif isinstance(node, ast.ClassDef):
            methods = [m for m in node.body if isinstance(m, ast.FunctionDef) and m.name in unused]
            surplus += methods[len(methods) == len(node.body) :]  # a class cannot be empty
    for statement in sorted(surplus, key=lambda node: -node.lineno):
        source = without(source, statement)
    return source


@cache
def _attributes(source: str) -> set[str]:
    return {node.attr for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Attribute)}


@cache
def _global_uses(source: str) -> list[tuple[ast.Name, ast.Attribute | None]]:
    """Each use of a global name, with the attribute that is taken of it, if any."""
    nodes = list(ast.walk(ast.parse(source)))
    names = set(_global_names(symtable.symtable(source, "definition", "exec")))
    taken = {id(node.value): node for node in nodes if isinstance(node, ast.Attribute)}
    return [(n, taken.get(id(n))) for n in nodes if isinstance(n, ast.Name) and n.id in names]


def _global_names(scope: symtable.SymbolTable) -> Iterator[str]:
    top = scope.get_type() == "module"
    yield from (each.get_name() for each in scope.get_symbols() if top or each.is_global())
    for inner in scope.get_children():
        yield from _global_names(inner)


def _spaced(texts: list[str]) -> str:
    """Constants on consecutive lines; two blank lines around a function or a class."""
    joined, was_block = "", False
    for text in texts:
        is_block = isinstance(ast.parse(text).body[0], ast.FunctionDef | ast.ClassDef)
        joined += ("\n\n\n" if is_block or was_block else "\n") * bool(joined) + text
        was_block = is_block
    return joined


def _import_block(foreign: dict[str, Place]) -> str:
    plain, by_module = [], defaultdict(list)
    for alias, (module, name) in sorted(foreign.items(), key=lambda item: item[1]):
        if name:
            by_module[module].append(name if name == alias else f"{name} as {alias}")
        else:
            plain.append((module, f"import {module}" + f" as {alias}" * (alias != module)))
    lines = list(plain)
    for module, names in by_module.items():
        line = f"from {module} import {', '.join(names)}"
        wrapped = f"from {module} import (\n" + "".join(f"    {n},\n" for n in names) + ")"
        lines.append((module, line if len(line) <= WIDTH else wrapped))
    groups = [
        [line for module, line in lines if (module.split(".")[0] in sys.stdlib_module_names) == std]
        for std in (True, False)
    ]
    return "\n\n".join(["from __future__ import annotations", *map("\n".join, groups)])
