"""An equation as nested tuples, so that it is saved as plain data and computed without `eval`.

A node is a number, ("x", column), ("+", *terms), ("*", *factors), ("^", base, exponent) or
(function, argument). The builders keep it tidy: flat, with like parts merged and numbers first.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

Node = Any

# Each function with its derivative.
EQUATION_FUNCTIONS: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "log": (np.log, lambda u: 1 / u),
    "exp": (np.exp, np.exp),
    "sin": (np.sin, np.cos),
    "cos": (np.cos, lambda u: -np.sin(u)),
}


def is_constant(node: Node) -> bool:
    return not isinstance(node, tuple)


def parts_of(node: Node, operator: str) -> tuple[Node, ...]:
    """The terms of a sum or the factors of a product; of anything else, just itself."""
    return node[1:] if not is_constant(node) and node[0] == operator else (node,)


def split_coefficient(node: Node) -> tuple[float, Node]:
    if is_constant(node):
        return node, 1.0
    first, *rest = parts_of(node, "*")
    if not is_constant(first):
        return 1.0, node
    return first, rest[0] if len(rest) == 1 else ("*", *rest)


def sum_of(*terms: Node) -> Node:
    merged: dict[Node, float] = {}
    for term in (part for each in terms for part in parts_of(each, "+")):
        coefficient, rest = split_coefficient(term)
        merged[rest] = merged.get(rest, 0.0) + coefficient
    constant = merged.pop(1.0, 0.0)
    kept = [product_of(coefficient, rest) for rest, coefficient in merged.items() if coefficient]
    kept += [constant] if constant or not kept else []
    return kept[0] if len(kept) == 1 else ("+", *kept)


def product_of(*factors: Node) -> Node:
    coefficient, powers = 1.0, dict[Node, float]()
    for factor in (part for each in factors for part in parts_of(each, "*")):
        if is_constant(factor):
            coefficient *= float(factor)
        else:
            base, exponent = factor[1:] if factor[0] == "^" else (factor, 1.0)
            powers[base] = powers.get(base, 0.0) + exponent
    kept = [base if p == 1 else ("^", base, p) for base, p in powers.items() if p]
    kept.sort(key=lambda factor: (node_size(factor) > 3, min(columns_in(factor), default=0)))
    if coefficient == 0 or not kept:
        return coefficient
    if len(kept) == 1 and kept[0][0] == "+" and coefficient != 1:
        return sum_of(*(product_of(coefficient, term) for term in kept[0][1:]))
    if len(kept) > 1:
        scales, kept = map(list, zip(*map(_factored, kept), strict=True))
        coefficient *= math.prod(scales)
    kept = kept if coefficient == 1 else [coefficient, *kept]
    return kept[0] if len(kept) == 1 else ("*", *kept)


def _factored(node: Node) -> tuple[float, Node]:
    """A sum as a positive number times a sum that starts with ±1, which spares a constant."""
    scale = abs(split_coefficient(node[1])[0]) if node[0] == "+" else 1.0
    if scale == 1:
        return 1.0, node
    pairs = map(split_coefficient, node[1:])
    return scale, sum_of(*(product_of(coefficient / scale, rest) for coefficient, rest in pairs))


def power_of(base: Node, exponent: float) -> Node:
    exponent, whole = float(exponent), exponent % 1 == 0
    if is_constant(base):
        return float(np.power(base, exponent))
    if exponent in (0, 1):
        return base if exponent else 1.0
    if base[0] == "^" and (whole or base[2] % 2):  # the root of a square has lost its sign
        return power_of(base[1], base[2] * exponent)
    if base[0] == "exp":
        return function_of("exp", product_of(exponent, base[1]))
    if base[0] == "*" and whole:
        return product_of(*(power_of(factor, exponent) for factor in base[1:]))
    if base[0] == "+" and whole and (shared := _shared_factor(base)):
        rest = sum_of(*(product_of(term, power_of(shared, -1)) for term in base[1:]))
        return product_of(power_of(shared, exponent), power_of(rest, exponent))
    scale, rest = split_coefficient(base) if base[0] == "*" else _factored(base)
    if scale > 0 and scale != 1:
        return product_of(power_of(scale, exponent), power_of(rest, exponent))
    return ("^", base, exponent)


def _shared_factor(node: Node) -> Node | None:
    """A factor of every term of a sum: with it taken out, 1/(b/a + c/a) reads a/(b + c)."""
    first, *others = (parts_of(split_coefficient(term)[1], "*") for term in node[1:])
    return next((factor for factor in first if all(factor in each for each in others)), None)


def function_of(name: str, argument: Node) -> Node:
    if is_constant(argument):
        return float(EQUATION_FUNCTIONS[name][0](argument))
    if name == "log":
        scale, rest = split_coefficient(argument) if argument[0] == "*" else _factored(argument)
        if scale > 0 and scale != 1:
            return sum_of(function_of("log", rest), math.log(scale))
        return argument[1] if argument[0] == "exp" else ("log", argument)
    if name != "exp":
        return (name, argument)
    outside, inside = [], []
    for term in parts_of(argument, "+"):
        coefficient, rest = split_coefficient(term)
        if is_constant(rest):
            outside.append(function_of("exp", coefficient))
        elif rest[0] == "log":
            outside.append(power_of(rest[1], coefficient))
        else:
            inside.append(term)
    return product_of(*outside, ("exp", sum_of(*inside)) if inside else 1.0)


def tidied(node: Node) -> Node:
    """The node made again by the builders."""
    if is_constant(node) or node[0] == "x":
        return node
    parts = [tidied(part) for part in node[1:]]
    if node[0] in EQUATION_FUNCTIONS:
        return function_of(node[0], *parts)
    if node[0] == "^":
        return power_of(*parts)
    return sum_of(*parts) if node[0] == "+" else product_of(*parts)


def columns_in(node: Node) -> Iterator[int]:
    if not is_constant(node):
        yield from node[1:] if node[0] == "x" else (c for n in node[1:] for c in columns_in(n))


def exponent_size(exponent: float) -> int:
    """A square, a root or a ratio is easier to read than another power."""
    return 1 if exponent in (-1, 0.5, 2) else 2 if exponent % 0.5 == 0 else 4


def node_size(node: Node) -> int:
    """The columns, numbers and operations that there are to read. A function counts as two."""
    if is_constant(node) or node[0] == "x":
        return 1
    if node[0] == "^":
        return node_size(node[1]) + exponent_size(node[2])
    if node[0] in EQUATION_FUNCTIONS:
        return node_size(node[1]) + 2
    parts = [part for part in node[1:] if node[0] == "+" or part != -1]
    return sum(map(node_size, parts)) + len(parts) - 1


def node_values(node: Node, X: np.ndarray) -> Any:
    """The node for each row; NaN or infinite where it is not defined."""
    if is_constant(node):
        return np.float64(node)
    if node[0] == "x":
        return X[:, node[1]]
    return _combined(node[0], [node_values(part, X) for part in node[1:]])


def _combined(operator: str, parts: list[Any]) -> Any:
    if operator in EQUATION_FUNCTIONS:
        return EQUATION_FUNCTIONS[operator][0](parts[0])
    if operator == "^":
        return parts[0] ** float(parts[1])
    return sum(parts) if operator == "+" else math.prod(parts)


def constants_in(node: Node, is_exponent: bool = False) -> Iterator[tuple[float, bool]]:
    """Each number from left to right, and whether it is an exponent."""
    if is_constant(node):
        yield node, is_exponent
    elif node[0] != "x":
        for position, part in enumerate(node[1:]):
            yield from constants_in(part, node[0] == "^" and position == 1)


def with_constants(node: Node, values: Iterator[float]) -> Node:
    if is_constant(node):
        return float(next(values))
    return node if node[0] == "x" else (node[0], *(with_constants(n, values) for n in node[1:]))


def node_slopes(node: Node, X: np.ndarray) -> tuple[Any, list[Any]]:
    """The values, and their derivative by each of `constants_in(node)`."""
    if is_constant(node) or node[0] == "x":
        return node_values(node, X), [1.0] if is_constant(node) else []
    parts, slopes = zip(*(node_slopes(part, X) for part in node[1:]), strict=True)
    values = _combined(node[0], list(parts))
    if node[0] == "+":
        return values, [slope for each in slopes for slope in each]
    chained = []
    for position, each in enumerate(slopes):
        if not each:
            continue
        if node[0] == "*":
            outer = math.prod(parts[:position] + parts[position + 1 :])
        elif node[0] != "^":
            outer = EQUATION_FUNCTIONS[node[0]][1](parts[0])
        elif position == 0:
            outer = parts[1] * parts[0] ** float(parts[1] - 1)
        else:
            outer = values * np.log(np.abs(parts[0]) + 1e-300)
        chained += [outer * slope for slope in each]
    return values, chained


def numpy_source(node: Node) -> str:
    """Python that computes the equation from a matrix `X`."""
    if is_constant(node):
        return repr(float(node)) if node >= 0 else f"({float(node)!r})"
    if node[0] == "x":
        return f"X[:, {node[1]}]"
    if node[0] in "+*":
        return f"({f' {node[0]} '.join(map(numpy_source, node[1:]))})"
    if node[0] == "^":
        return f"({numpy_source(node[1])} ** {float(node[2])!r})"
    return f"np.{node[0]}({numpy_source(node[1])})"
