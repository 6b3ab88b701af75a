"""Small changes to an equation that are worth fitting, as the library cannot offer them."""

from collections.abc import Iterator

import numpy as np

from workbench.estimators.formula.equation import Node, is_constant, sum_of


def with_free_powers(node: Node, positive: np.ndarray) -> Node:
    """With an exponent on every positive column, so that fitting can move it."""
    if is_constant(node) or node[0] not in ("x", "+", "*"):
        return node
    if node[0] == "x":
        return ("^", node, 1.0) if positive[node[1]] else node
    return (node[0], *(with_free_powers(part, positive) for part in node[1:]))


def without_a_term(node: Node) -> Iterator[Node]:
    """The node without one term of one of its sums, in every way."""
    if is_constant(node) or node[0] == "x":
        return
    for n, part in enumerate(node[1:], 1):
        if node[0] == "+":
            yield sum_of(*node[1:n], *node[n + 1 :])
        yield from ((*node[:n], each, *node[n + 1 :]) for each in without_a_term(part))


def with_a_shift(node: Node, lows: np.ndarray) -> Iterator[Node]:
    """The node with a number added to one positive column that divides or is logged."""
    if is_constant(node) or node[0] == "x":
        return
    divides = node[0] == "^" and node[2] < 0
    if (divides or node[0] == "log") and node[1][0] == "x" and lows[node[1][1]] > 0:
        shifted = ("+", node[1], float(lows[node[1][1]]))
        yield ("^", shifted, float(np.floor(node[2]))) if divides else ("log", shifted)
    for n, part in enumerate(node[1:], 1):
        yield from ((*node[:n], each, *node[n + 1 :]) for each in with_a_shift(part, lows))
