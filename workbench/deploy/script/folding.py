"""Take the branches that one model can never reach out of source code, keeping its comments."""

import ast
import operator
import re
import textwrap
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

# For an expression, as it is written, every value that it can have.
Facts = Mapping[str, Collection[Any]]

PURE_CALL = re.compile(r"enumerate|len|range|np\.\w+|.*\.(min|max|mean|sum|any|all)")
TESTS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda value, options: value in options,
    ast.NotIn: lambda value, options: value not in options,
}


def fold(source: str, facts: Facts) -> str:
    """`source` without the code that the facts rule out, and what only that code needed."""
    relevant = tuple((name, frozenset(values)) for name, values in facts.items() if name in source)
    return _folded(source, relevant) if relevant else source


@cache
def _folded(source: str, known: tuple[tuple[str, frozenset[Any]], ...]) -> str:
    while shorter := next(filter(_parses, _simplifications(source, dict(known))), None):
        source = shorter
    return source


def truth(test: ast.expr, facts: Facts) -> bool | None:
    """Whether a condition always holds, never holds, or (None) depends on the data."""
    outcomes: set[bool | None] = {None}
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            inner = truth(operand, facts)
            return None if inner is None else not inner
        case ast.BoolOp(op=op, values=values):
            outcomes = {truth(value, facts) for value in values}
            if (decisive := isinstance(op, ast.Or)) in outcomes:
                return decisive
        case ast.Compare(left=left, ops=[op], comparators=[right]):
            literal = all(isinstance(e, ast.Constant) for e in getattr(right, "elts", [right]))
            if literal and type(op) in TESTS and ast.unparse(left) in facts:
                other = ast.literal_eval(right)
                outcomes = {TESTS[type(op)](value, other) for value in facts[ast.unparse(left)]}
        case ast.Constant(value=value):
            return bool(value)
        case ast.Name() | ast.Attribute():
            outcomes = {bool(value) for value in facts.get(ast.unparse(test), ())}
    return outcomes.pop() if len(outcomes) == 1 else None


def splice(source: str, node: Any, text: str, until: Any = None) -> str:
    """`source` with `text` in place of a node, or of everything from it to the end of `until`."""
    lines, last = source.encode().split(b"\n"), until or node  # ast counts columns in bytes
    before = [*lines[: node.lineno - 1], lines[node.lineno - 1][: node.col_offset]]
    after = [lines[last.end_lineno - 1][last.end_col_offset :], *lines[last.end_lineno :]]
    return b"\n".join(before).decode() + text + b"\n".join(after).decode()


def first_line(lines: list[str], node: ast.stmt) -> int:
    """Where a statement starts, from 0, with its decorators and the comments above it."""
    start = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])]) - 1
    while start and lines[start - 1].lstrip().startswith("#"):
        start -= 1
    return start


def without(source: str, statement: ast.stmt, text: Sequence[str] = ()) -> str:
    """`source` with the lines of `text` in place of a statement and its comments."""
    lines = source.split("\n")
    start = first_line(lines, statement)
    if isinstance(statement, ast.FunctionDef) and not lines[start - 1].strip():
        start -= 1
    return "\n".join([*lines[:start], *text, *lines[statement.end_lineno :]])


def without_parameter(source: str, name: str) -> str:
    """`source` where functions neither take nor pass `name`, which is always None."""
    if name not in source:
        return source
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef) and len(listed := node.args.args) > 1:
            if listed[-1].arg != name:
                continue
            defaults = node.args.defaults
            previous = defaults[-2] if len(defaults) > 1 else listed[-2]
            last = defaults[-1] if defaults else listed[-1]
        elif isinstance(node, ast.Call) and len(node.args) > 1:
            previous, last = node.args[-2:]
            if ast.unparse(last) != name:
                continue
        else:
            continue
        kept = ast.get_source_segment(source, previous) or ""
        return without_parameter(splice(source, previous, kept, last), name)
    return source


def _parses(source: str) -> bool:
    """An edit that empties a block, or loses brackets that a line break needs, is not made."""
    try:
        ast.parse(source)
    except SyntaxError:
        return False
    return True


def _simplifications(source: str, facts: Facts) -> Iterator[str]:
    for function in ast.walk(ast.parse(source)):
        if not isinstance(function, ast.FunctionDef):
            continue
        known = {**facts, **_constant_locals(function)}
        for node in ast.walk(function):
            yield from _simplified(source, node, known)
        yield from (without(source, statement) for statement in _needless(function))


def _simplified(source: str, node: ast.AST, facts: Facts) -> Iterator[str]:
    def written(part: ast.expr) -> str:
        text = ast.get_source_segment(source, part) or ""
        return f"({text})" if isinstance(part, ast.NamedExpr) else text

    if isinstance(node, ast.If | ast.IfExp):
        holds = truth(node.test, facts)
        if holds is None and isinstance(node.test, ast.BoolOp):
            undecided = [each for each in node.test.values if truth(each, facts) is None]
            if len(undecided) == 1 and node.test.lineno == node.test.end_lineno:
                yield splice(source, node.test, written(undecided[0]))
        elif holds is not None and isinstance(node, ast.If):
            yield _branch_taken(source, node, holds)
        elif holds is not None and isinstance(node, ast.IfExp):
            yield splice(source, node, written(node.body if holds else node.orelse))
    match node:
        case ast.Assign(value=ast.BoolOp(op=ast.And(), values=[ast.Compare() as first, *_])):
            if truth(first, facts) is False:
                yield splice(source, node.value, "False")


def _branch_taken(source: str, node: ast.If, holds: bool) -> str:
    lines, margin = source.split("\n"), " " * node.col_offset
    chained = lines[node.lineno - 1].lstrip().startswith("elif")
    block = node.body if holds else node.orelse
    if not block:
        return without(source, node)
    text = lines[first_line(lines, block[0]) : block[-1].end_lineno]
    if block[0].col_offset == node.col_offset:  # the next branch is an `elif`
        return without(source, node, ["\n".join(text).replace("elif ", "if ", not chained)])
    if chained:
        return without(source, node, [f"{margin}else:", *text])
    return without(source, node, [textwrap.indent(textwrap.dedent("\n".join(text)), margin)])


def _constant_locals(function: ast.FunctionDef) -> Facts:
    """The variables that are set once, to True, False or None."""
    bound = [node.arg for node in ast.walk(function) if isinstance(node, ast.arg)]
    bound += _names(function, ast.Store)
    found: dict[str, list[Any]] = {}
    for node in ast.walk(function):
        match node:
            case ast.Assign([ast.Name(id=name)], ast.Constant(value=True | False | None as value)):
                found |= {name: [value]} if bound.count(name) == 1 else {}
    return found


def _needless(function: ast.FunctionDef) -> Iterator[ast.stmt]:
    """Statements after a `return`, and definitions without effects that nothing reads."""
    read = set(_names(function, ast.Load))
    for node in ast.walk(function):
        body = getattr(node, "body", None)
        for position, statement in enumerate(body if isinstance(body, list) else []):
            if position and body and isinstance(body[position - 1], ast.Return | ast.Raise):
                yield statement
            match statement:
                case ast.FunctionDef(name=name) if name not in read:
                    yield statement
                case ast.Assign([ast.Name(id=name)], value) if name not in read:
                    calls = [each.func for each in ast.walk(value) if isinstance(each, ast.Call)]
                    if all(PURE_CALL.fullmatch(ast.unparse(call)) for call in calls):
                        yield statement


def _names(tree: ast.AST, use: type) -> list[str]:
    return [n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, use)]
