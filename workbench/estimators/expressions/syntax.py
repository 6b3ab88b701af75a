"""The expression language's grammar: text in, a tree of plain tuples out. Nothing here runs code.

A node is ("number", 1.5), ("text", "a"), ("column", name), ("call", name, arguments),
("in", value, options), or ("chain", first, ((symbol, operand), ...)) for a run of operators of one
precedence. Chains are flat, so a sum of a thousand columns is no deeper than a sum of two.
"""

import re
from collections.abc import Iterator
from typing import Any

from workbench.base.errors import WorkbenchError

ExpressionTree = tuple[Any, ...]

MAX_EXPRESSION_LENGTH = 20_000  # room to name a thousand columns
MAX_EXPRESSION_DEPTH = 40  # several times what people write, and well inside Python's stack

EXPRESSION_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
      | (?P<word>[^\W\d]\w*)
      | (?P<column>`(?:[^`]|``)*`)
      | (?P<text>'(?:[^']|'')*'|"(?:[^"]|"")*")
      | (?P<symbol>\*\*|//|==|!=|<>|<=|>=|&&|\|\||[-+*/%^<>=&|~!()\[\],])
      | (?P<stray>\S)""",
    re.VERBOSE,
)
SYMBOL_SPELLINGS = {"^": "**", "=": "==", "<>": "!=", "~": "not", "!": "not"} | {
    **dict.fromkeys(("&", "&&"), "and"),
    **dict.fromkeys(("|", "||"), "or"),
}
EXPRESSION_KEYWORDS = ("and", "or", "not", "in", "true", "false")
COMPARISON_SYMBOLS = ("==", "!=", "<", "<=", ">", ">=")
OPERATOR_LEVELS = (("or",), ("and",), COMPARISON_SYMBOLS, ("+", "-"), ("*", "/", "//", "%"))


def expression_tokens(text: str) -> Iterator[tuple[str, str, int]]:
    """Each token's kind, its value, and the character it starts at, counted from 1."""
    for match in EXPRESSION_TOKEN.finditer(text):
        kind, value, place = str(match.lastgroup), match.group(), match.start() + 1
        if kind == "stray":
            if value in "`'\"":
                raise WorkbenchError(f"The quote {value} at character {place} is never closed.")
            raise WorkbenchError(
                f"`{value}` at character {place} has no meaning here. "
                "Put a column name with odd characters in backticks."
            )
        if kind in ("column", "text"):
            value = value[1:-1].replace(value[0] * 2, value[0])
        elif kind == "word" and value.lower() in EXPRESSION_KEYWORDS:
            kind, value = "symbol", value.lower()
        elif kind == "symbol":
            value = SYMBOL_SPELLINGS.get(value, value)
        yield kind, value, place
    yield "end", "", len(text) + 1


class ExpressionParser:
    """Recursive descent, with Python's precedence."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_EXPRESSION_LENGTH:
            raise WorkbenchError(
                f"The expression has {len(text):,} characters; "
                f"the limit is {MAX_EXPRESSION_LENGTH:,}."
            )
        if not text.strip():
            raise WorkbenchError("The expression is empty.")
        self.tokens = list(expression_tokens(text))
        self.at = 0
        self.depth = 0

    def whole(self) -> ExpressionTree:
        tree = self.chain(0)
        if self.tokens[self.at][0] != "end":
            raise self.expected("an operator", " Put a column name with spaces in backticks.")
        return tree

    def take(self, *symbols: str) -> str | None:
        kind, value, _ = self.tokens[self.at]
        if kind != "symbol" or value not in symbols:
            return None
        self.at += 1
        return value

    def expected(self, what: str, hint: str = "") -> WorkbenchError:
        kind, value, place = self.tokens[self.at]
        if kind == "end":
            return WorkbenchError(f"The expression ends where {what} should follow.")
        hint = hint if kind in ("word", "number") else ""
        return WorkbenchError(f"Expected {what} at character {place}, not `{value}`.{hint}")

    def nested(self, level: int) -> ExpressionTree:
        self.depth += 1
        if self.depth > MAX_EXPRESSION_DEPTH:
            raise WorkbenchError(
                f"The expression is nested more than {MAX_EXPRESSION_DEPTH} levels deep."
            )
        tree = self.chain(level)
        self.depth -= 1
        return tree

    def chain(self, level: int) -> ExpressionTree:
        if level == len(OPERATOR_LEVELS):
            return self.signed()
        compares = OPERATOR_LEVELS[level] == COMPARISON_SYMBOLS
        if compares and self.take("not"):
            return ("call", "not", (self.nested(level),))
        first, rest = self.chain(level + 1), []
        if compares and (word := self.take("in", "not")):
            return self.membership(first, negated=word == "not")
        while symbol := self.take(*OPERATOR_LEVELS[level]):
            rest.append((symbol, self.chain(level + 1)))
        return ("chain", first, tuple(rest)) if rest else first

    def membership(self, value: ExpressionTree, negated: bool) -> ExpressionTree:
        if negated and not self.take("in"):
            raise self.expected("`in`")
        if not (opening := self.take("(", "[")):
            raise self.expected("a list in brackets")
        tree = ("in", value, self.items(")" if opening == "(" else "]"))
        return ("call", "not", (tree,)) if negated else tree

    def items(self, closing: str) -> tuple[ExpressionTree, ...]:
        found: list[ExpressionTree] = []
        while not self.take(closing):
            if found and not self.take(","):
                raise self.expected(f"a comma or `{closing}`")
            found.append(self.nested(0))
        return tuple(found)

    def signed(self) -> ExpressionTree:
        if sign := self.take("-", "+"):
            return ("chain", ("number", 0.0), ((sign, self.nested(len(OPERATOR_LEVELS))),))
        base = self.atom()
        if self.take("**"):
            return ("chain", base, (("**", self.nested(len(OPERATOR_LEVELS))),))
        return base

    def atom(self) -> ExpressionTree:
        if truth := self.take("true", "false"):
            return ("truth", truth == "true")
        if self.take("("):
            tree = self.nested(0)
            if not self.take(")"):
                raise self.expected("`)`")
            return tree
        kind, value, _ = self.tokens[self.at]
        if kind in ("symbol", "end"):
            raise self.expected("a column, a number or quoted text")
        self.at += 1
        if kind == "word":
            return ("call", value.lower(), self.items(")")) if self.take("(") else ("column", value)
        return (kind, float(value) if kind == "number" else value)


def expression_nodes(tree: ExpressionTree) -> Iterator[ExpressionTree]:
    """The tree and everything in it."""
    yield tree
    children: tuple[ExpressionTree, ...] = ()
    if tree[0] == "chain":
        children = (tree[1], *(operand for _, operand in tree[2]))
    elif tree[0] == "in":
        children = (tree[1], *tree[2])
    elif tree[0] == "call":
        children = tree[2]
    for child in children:
        yield from expression_nodes(child)


def columns_named(tree: ExpressionTree) -> list[str]:
    return list(dict.fromkeys(node[1] for node in expression_nodes(tree) if node[0] == "column"))


def quote_column(name: str) -> str:
    """A column's name as an expression spells it."""
    bare = re.fullmatch(r"[^\W\d]\w*", name) and name.lower() not in EXPRESSION_KEYWORDS
    return name if bare else "`" + name.replace("`", "``") + "`"


def quote_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
