"""Copies of Workbench's modules, cut down to what some code can reach.

No class is written a second time for export. A definition is kept if kept code names it, and a
method if kept code names any attribute so, or if a library may call it. Fitting is left out.
"""

import ast
import inspect
import re
import symtable
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any

OURS = "workbench"
FITTING = re.compile(r"_?fit(_.*)?")
# scikit-learn calls these on an estimator, though none of its base classes has them.
CALLED = {"predict", "predict_proba", "decision_function", "transform", "inverse_transform"}
CALLED |= {"classes_", "n_features_in_", "get_feature_names_out"}
NO_FIT = """\
    def fit(self, X, y=None):  # scikit-learn knows an estimator by this method
        raise NotImplementedError("An exported model only predicts.")
"""


def is_ours(module: str) -> bool:
    return module.partition(".")[0] == OURS


@dataclass(frozen=True)
class Import:
    """`from module import name as alias`, or without a name `import module as alias`."""

    module: str
    name: str | None = None
    alias: str | None = None

    @property
    def binds(self) -> str:
        return self.alias or self.name or self.module.partition(".")[0]

    def __str__(self) -> str:
        line = f"from {self.module} import {self.name}" if self.name else f"import {self.module}"
        return f"{line} as {self.alias}" if self.alias else line


def imports_in(node: ast.AST) -> Iterator[Import]:
    for each in ast.walk(node):
        if isinstance(each, ast.ImportFrom):
            yield from (Import(str(each.module), n.name, n.asname) for n in each.names)
        elif isinstance(each, ast.Import):
            yield from (Import(n.name, None, n.asname) for n in each.names)


class Module:
    """A module's source, and for each of its names the imports or statements that make it."""

    def __init__(self, source: str) -> None:
        self.lines, self.tree = source.split("\n"), ast.parse(source)
        self.imports: dict[str, list[Import]] = defaultdict(list)
        self.statements: dict[str, list[ast.stmt]] = defaultdict(list)
        for node in self.tree.body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                for each in imports_in(node):
                    self.imports[each.binds].append(each)
            else:
                for name in _names_made(node):
                    self.statements[name].append(node)

    def span(self, node: ast.stmt) -> range:
        """Its lines from 0, with its decorators and the comments above it."""
        start = min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))) - 1
        while start and self.lines[start - 1].lstrip().startswith("#"):
            start -= 1
        return range(start, node.end_lineno or node.lineno)


@cache
def module_named(name: str) -> Module:
    return Module(inspect.getsource(import_module(name)))


def _names_made(node: ast.stmt) -> list[str]:
    """Or, of a statement such as `TABLE.update(...)`, the name that it changes."""
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return [node.name]
    names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
    made = [s.get_name() for s in _scope(node).get_symbols() if s.is_assigned()]
    return made or [each.id for each in sorted(names, key=lambda n: (n.lineno, n.col_offset))[:1]]


def _scope(node: ast.AST) -> symtable.SymbolTable:
    return symtable.symtable(ast.unparse(node), "excerpt", "exec")


@cache
def _uses(node: ast.AST) -> tuple[set[str], set[tuple[str, str]], list[Import]]:
    """The global names that it reads, each attribute with the name before it, and its imports."""
    names, attributes, scopes = set(), set(), [_scope(node)]
    for scope in scopes:
        scopes += scope.get_children()
        names |= {s.get_name() for s in scope.get_symbols() if s.is_global() and s.is_referenced()}
    for each in ast.walk(node):
        match each:
            case ast.Attribute(owner, attribute):
                attributes.add((getattr(owner, "id", ""), attribute))
            case ast.Call(ast.Name("getattr" | "hasattr"), [_, ast.Constant(str(attribute)), *_]):
                attributes.add(("", attribute))
    return names, attributes, list(imports_in(node))


@dataclass
class Excerpts:
    """`replaced` gives, for a name in one of our modules, what to import in its place."""

    replaced: Mapping[str, Import] = field(default_factory=dict)
    libraries: set[str] = field(default_factory=set)  # the other packages that are imported
    _imports: dict[str, set[Import]] = field(default_factory=lambda: defaultdict(set))
    _kept: set[ast.stmt] = field(default_factory=set)
    _attributes: set[str] = field(default_factory=lambda: set(CALLED))
    _methods: list[tuple[str, ast.FunctionDef]] = field(default_factory=list)  # not yet needed

    def add(self, imports: Iterable[Import], code: str = "") -> None:
        """Keep these, and whatever `code` imports, with all that they need."""
        tree = ast.parse(code)
        self._attributes |= {attribute for _, attribute in _uses(tree)[1]}
        for each in (*imports, *imports_in(tree)):
            self._follow(each)
        while due := [each for each in self._methods if each[1].name in self._attributes]:
            self._methods = [each for each in self._methods if each not in due]
            for module, method in due:
                self._keep(module, method)

    def _follow(self, imported: Import) -> None:
        if not is_ours(imported.module):
            self.libraries.add(imported.module.partition(".")[0])
        elif imported.name:
            self._need(imported.module, imported.name)

    def _need(self, module: str, name: str) -> None:
        source, instead = module_named(module), self.replaced.get(f"{module}.{name}")
        imports = self._imports[module]
        for each in [instead] if instead else source.imports.get(name, []):
            if each not in imports:
                imports.add(each)
                self._follow(each)
        for node in [] if instead else source.statements.get(name, []):
            self._keep(module, node)

    def _keep(self, module: str, node: ast.stmt) -> None:
        if node not in self._kept:
            self._kept.add(node)
            if isinstance(node, ast.ClassDef):
                self._read_class(module, node)
            else:
                self._read(module, node)

    def _read_class(self, module: str, node: ast.ClassDef) -> None:
        for part in (*node.decorator_list, *node.bases, *(each.value for each in node.keywords)):
            self._read(module, part)
        kind = getattr(import_module(module), node.name)
        bases = [base for base in kind.__mro__ if base.__module__.startswith("sklearn")]
        for member in node.body:
            if not isinstance(member, ast.FunctionDef):
                self._attributes |= _uses(member)[0]  # as in `size = property(_size)`
                self._keep(module, member)
            elif FITTING.fullmatch(member.name):
                continue
            elif member.name.endswith("__") or any(member.name in vars(base) for base in bases):
                self._keep(module, member)
            else:
                self._methods.append((module, member))

    def _read(self, module: str, node: ast.AST) -> None:
        names, attributes, imports = _uses(node)
        around: dict[str, Any] = vars(import_module(module))
        for each in imports:
            self._follow(each)
        for name in names:
            self._need(module, name)
        for owner, attribute in attributes:
            if owner not in names or not inspect.ismodule(around.get(owner)):
                self._attributes.add(attribute)
            elif is_ours(around[owner].__name__):
                self._need(around[owner].__name__, attribute)

    def sources(self) -> dict[str, str]:
        """By module. Packages, from which only modules are imported, are left out."""
        modules = (name for name in self._imports if not hasattr(import_module(name), "__path__"))
        return {name: self._source(name) for name in sorted(modules)}

    def _source(self, name: str) -> str:
        module = module_named(name)
        lines = dict(enumerate(module.lines))
        docstring, *body = module.tree.body
        for node in body:
            is_kept_class = isinstance(node, ast.ClassDef) and node in self._kept
            members = node.body if isinstance(node, ast.ClassDef) and is_kept_class else [node]
            for member in (each for each in members if each not in self._kept):
                for at in module.span(member):
                    del lines[at]
                if is_kept_class and getattr(member, "name", "") == "fit":
                    lines[member.lineno - 1] = NO_FIT
            if is_kept_class and not any(each.lineno - 1 in lines for each in members):
                lines[members[0].lineno - 1] = "    pass"
        lines[module.span(docstring)[-1]] += "\n".join(
            ["\n", *sorted(map(str, self._imports[name]))]
        )
        return "\n".join(lines[at] for at in sorted(lines))
