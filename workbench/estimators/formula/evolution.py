"""Equations from pyoperon's genetic search, which can nest operations in any way."""

from typing import Any

import numpy as np

from workbench.base.errors import WorkbenchError
from workbench.estimators.formula.equation import Node, function_of, power_of, product_of, sum_of

EVOLVED_ROWS = 400
EVALUATIONS = 150_000  # a count and not a time, so that a seed always gives the same equations


def evolved_equations(X: np.ndarray, y: np.ndarray, columns: list[int], seed: int) -> list[Node]:
    """The best equation of each length that it finds in these columns."""
    try:
        from pyoperon.sklearn import SymbolicRegressor
    except ImportError as error:
        raise WorkbenchError(
            "`evolve` needs pyoperon, which the extra `formula` installs. Or set it to false."
        ) from error

    # It computes in single precision and starts from numbers near 1.
    X, y = X[:EVOLVED_ROWS, columns], y[:EVOLVED_ROWS]
    scales, spread = np.abs(X).mean(axis=0), y.std() or 1.0
    scales[scales == 0] = 1
    search = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,sqrt,square,exp,log,sin,constant,variable",
        objectives=["r2", "length"],
        model_selection_criterion="mean_squared_error",
        optimizer_iterations=4,
        max_length=16,
        population_size=400,
        max_evaluations=EVALUATIONS,
        random_state=seed,
    )
    try:
        search.fit(X / scales, y / spread)
    except ValueError:  # an equation on its front is not defined for some row
        return []
    inputs = {
        name: product_of(1 / scale, ("x", column))
        for name, scale, column in zip(search.variables_, scales, columns, strict=True)
    }
    front = {each["length"]: each["tree"] for each in search.pareto_front_}
    return [product_of(spread, from_postfix(tree.Nodes, inputs)) for tree in front.values()]


def from_postfix(nodes: list[Any], inputs: dict[int, Node]) -> Node:
    """An operation comes after its arguments, and its first argument comes last."""
    stack: list[Node] = []
    for node in nodes:
        if node.IsVariable or node.IsConstant:
            stack.append(product_of(node.Value, inputs[node.HashValue] if node.IsVariable else 1.0))
            continue
        first, *rest = (stack.pop() for _ in range(node.Arity))
        if node.Name in "+-":
            sign = 1.0 if node.Name == "+" else -1.0
            stack.append(sum_of(first, *(product_of(sign, each) for each in rest)))
        elif node.Name in "*/":
            exponent = 1 if node.Name == "*" else -1
            stack.append(product_of(first, *(power_of(each, exponent) for each in rest)))
        elif node.Name in ("sqrt", "square"):
            stack.append(power_of(first, 0.5 if node.Name == "sqrt" else 2))
        else:
            stack.append(function_of(node.Name, first))
    return stack[0]
