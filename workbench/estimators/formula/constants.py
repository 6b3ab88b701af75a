"""Fitting the numbers in an equation, rounding them as far as the data allow, and judging it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.estimators.formula.equation import (
    Node,
    constants_in,
    node_size,
    node_slopes,
    node_values,
    tidied,
    with_constants,
)

EXACT_ERROR = 1e-6  # of the target's spread: what is left is the rounding in the file
NEWTON_STEPS = 25
# How far rounding may move a number, in standard errors: further towards a plain 1 or a half power.
ROUNDING_ERRORS, PLAIN_ERRORS = 1.0, 2.5


@dataclass(eq=False)
class Observations:
    """Rows to fit. Each residual is multiplied by its `weight`."""

    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray

    @cached_property
    def spread(self) -> float:
        centre = np.average(self.y, weights=self.weight**2)
        return float(np.sqrt(np.mean(((self.y - centre) * self.weight) ** 2))) or 1.0

    def residuals(self, node: Node) -> np.ndarray:
        return (self.y - node_values(node, self.X)) * self.weight / self.spread

    def squared_error(self, node: Node) -> float:
        return float(np.nan_to_num((self.residuals(node) ** 2).sum(), nan=np.inf, posinf=np.inf))

    def slopes(self, node: Node, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The Jacobian of the `free` numbers in columns of length 1, and their true lengths."""
        weight = self.weight / self.spread
        picked = [s * weight for s, f in zip(node_slopes(node, self.X)[1], free, strict=True) if f]
        jacobian = np.nan_to_num(np.reshape(picked, (-1, len(weight))).T, posinf=0, neginf=0)
        lengths = np.linalg.norm(jacobian, axis=0)
        lengths[(lengths == 0) | np.isinf(lengths)] = np.inf
        return jacobian / lengths, lengths


@dataclass(frozen=True)
class ScoredEquation:
    """`error` is the leave-one-out error as a share of the target's spread."""

    equation: Node
    size: int
    error: float


def settle(node: Node, rows: Observations, free_exponents: bool = False) -> ScoredEquation:
    """The equation with its best numbers, rounded. Half and whole exponents normally stay."""
    values, exponents = _numbers(node)
    loose = exponents & (free_exponents | (values % 0.5 != 0))
    if loose.any():
        node = _fitted(node, rows, ~exponents | loose)
        node = _rounded(node, rows, ~exponents | loose, loose)
    node = tidied(node)
    free = ~_numbers(node)[1]
    fitted = _fitted(node, rows, free)
    limit = max(rows.squared_error(fitted), len(rows.y) * EXACT_ERROR**2)
    limit *= 1 + PLAIN_ERRORS**2 * len(free) / len(rows.y)
    options = _roundings(fitted, rows, free)
    node = tidied(next((each for each in options if rows.squared_error(each) <= limit), fitted))
    jacobian = rows.slopes(fitted, free)[0]
    leverage = ((jacobian @ _inverse(jacobian)) * jacobian).sum(axis=1)
    left_out = rows.residuals(node) / np.maximum(1 - leverage, 0.1)
    error = np.nan_to_num(np.sqrt(np.mean(left_out**2)), nan=np.inf, posinf=np.inf)
    return ScoredEquation(node, node_size(node), max(float(error), EXACT_ERROR))


def _roundings(node: Node, rows: Observations, free: np.ndarray) -> Iterator[Node]:
    """The first trusts a linear view of the equation, which numbers that cancel out can fool."""
    yield _rounded(node, rows, free, free)
    for digits in range(3, 12):
        yield with_constants(node, (float(f"{each:.{digits}g}") for each in _numbers(node)[0]))


def _numbers(node: Node) -> tuple[np.ndarray, np.ndarray]:
    found = np.array(list(constants_in(node)), dtype=float).reshape(-1, 2)
    return found[:, 0], found[:, 1] == 1


def _inverse(jacobian: np.ndarray, damping: float = 1e-13) -> np.ndarray:
    return np.linalg.inv(jacobian.T @ jacobian + damping * np.eye(jacobian.shape[1]))


def _fitted(node: Node, rows: Observations, free: np.ndarray) -> Node:
    """Levenberg–Marquardt. A sum of terms is linear in its numbers, and needs one step."""
    values, error = _numbers(node)[0], rows.squared_error(node)
    for _ in range(NEWTON_STEPS if np.isfinite(error) else 0):
        jacobian, lengths = rows.slopes(node, free)
        pull = jacobian.T @ rows.residuals(node)
        for damping in (1e-13, 1e-6, 1e-4, 1e-2, 1):
            step = _inverse(jacobian, damping) @ pull
            if step @ pull <= 0.05 * max(error / len(rows.y), EXACT_ERROR**2):
                return node  # what is left to gain is far less than a standard error
            moved = values.copy()
            moved[free] += step / lengths
            trial = with_constants(node, iter(moved))
            if (smaller := rows.squared_error(trial)) < error:
                node, values, error = trial, moved, smaller
                break
        else:
            break
    return node


def _rounded(node: Node, rows: Observations, free: np.ndarray, wanted: np.ndarray) -> Node:
    """Round the `wanted` numbers one by one, while the other `free` ones make up for each."""
    values, exponents = _numbers(node)
    variance = max(rows.squared_error(node) / max(len(rows.y) - free.sum(), 1), EXACT_ERROR**2)
    jacobian, lengths = rows.slopes(node, free)
    positions, open_ = np.flatnonzero(free), np.ones(len(lengths), dtype=bool)
    gram = jacobian.T @ jacobian + 1e-13 * np.eye(len(lengths))
    for n in np.flatnonzero(wanted[free]):
        at = positions[n]
        pulls = np.linalg.solve(gram[np.ix_(open_, open_)], np.eye(len(open_))[n, open_])
        own = pulls[open_[:n].sum()]
        error = np.sqrt(variance * abs(own)) / lengths[n]
        short = _shortest(values[at], error, exponents[at])
        if np.isfinite(lengths[n]):
            change = (short - values[at]) * lengths[n] / own
            values[positions[open_]] += change * pulls / lengths[open_]
        values[at], open_[n] = short, False
    return with_constants(node, iter(values))


def _shortest(value: float, error: float, is_exponent: bool) -> float:
    plain = (np.round(value * 2) / 2,) if is_exponent else (0.0, np.sign(value))
    for each in plain:
        if abs(each - value) <= (PLAIN_ERRORS if each or is_exponent else ROUNDING_ERRORS) * error:
            return float(each)
    options = (float(f"{value:.{digits}g}") for digits in range(1, 16))
    allowed = min(ROUNDING_ERRORS * error, 0.05 * abs(value))
    return next((each for each in options if abs(each - value) <= allowed), value)
