"""LightGBM's exact SHAP values for a batch, worked out a cut at a time for all its rows.

LightGBM takes one row at a time, and the square of the depth for each leaf. But a leaf's Shapley
weights are an integral of a polynomial (Owen, 1972), which a few Gauss-Legendre points give
exactly, and leaves share the factors of the cuts above them (Yu and others, 2022).
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

Node = dict[str, Any]  # as `Booster.dump_model` gives it
NEAR_ZERO = 1e-35  # LightGBM takes less than this for zero


def shap_values(trees: list[Node], outputs: int, X: np.ndarray) -> np.ndarray:
    """By row, output and column. The trees are for each output in turn."""
    columns = np.ascontiguousarray(X.T, dtype=float)
    values = np.zeros((outputs, *columns.shape))
    for k, root in enumerate(trees):
        if "split_feature" in root:
            points, weights = _quadrature(_most_columns(root, frozenset()))
            walk = Walk(columns, values[k % outputs], points, weights)
            walk.below(root, np.ones((len(points), len(X))), {})
    return values.transpose(2, 0, 1)


@dataclass
class Walk:
    """Down one tree. It adds to `values`, which are by column and row as the `columns` are."""

    columns: np.ndarray
    values: np.ndarray
    points: np.ndarray
    weights: np.ndarray

    def below(
        self, node: Node, product: np.ndarray, above: dict[int, tuple[float, np.ndarray]]
    ) -> np.ndarray:
        """The sum over its leaves of their value times their `product`, by point and row.

        A path has a factor for each column: `share * (1 - t)`, plus `t` if the row passes its cuts.
        `above` has that share of the training rows, and which rows have passed so far.
        """
        if "split_feature" not in node:
            return np.asarray(node["leaf_value"] * product)
        column, t = node["split_feature"], self.points
        share, passed = above.get(column, (1.0, np.ones(product.shape[1], bool)))
        left, before, sums = _goes_left(node, self.columns[column]), share * (1 - t) + t, []
        for child, goes in ((node["left_child"], left), (node["right_child"], ~left)):
            part = max(_count(child), NEAR_ZERO) / _count(node)
            passes, fewer = passed & goes, share * part
            after = fewer * (1 - t) + t
            # A row passes this cut, fails it, or has failed an earlier one on the column.
            kinds = np.array([passes, passed ^ passes, ~passed], dtype=float)
            changes = np.array([after / before, (after - t) / before, np.full(len(t), part)])
            reached = above | {column: (fewer, passes)}
            sums.append(found := self.below(child, product * (changes.T @ kinds), reached))
            # The column's credit for these leaves, in place of what the cut above gives them.
            credits = np.array([(1 - fewer) / after, 1 / (t - 1)]) - (1 - share) / before
            self.values[column] += np.einsum("kr,kr->r", credits * self.weights @ found, kinds[:2])
        return np.asarray(sums[0] + sums[1])


def _goes_left(node: Node, cells: np.ndarray) -> np.ndarray:
    if node["decision_type"] == "==":
        levels = [int(each) for each in str(node["threshold"]).split("||")]
        return np.isin(np.trunc(cells), levels)
    empty = np.isnan(cells)
    if node["missing_type"] == "None":
        return np.where(empty, node["threshold"] >= 0, cells <= node["threshold"])
    if node["missing_type"] == "Zero":
        empty |= np.abs(cells) <= NEAR_ZERO
    return np.where(empty, node["default_left"], cells <= node["threshold"])


def _count(node: Node) -> int:
    return int(node["internal_count"] if "split_feature" in node else node["leaf_count"])


def _most_columns(node: Node, above: frozenset[int]) -> int:
    """On any one path."""
    if "split_feature" not in node:
        return len(above)
    read = above | {node["split_feature"]}
    return max(_most_columns(node[side], read) for side in ("left_child", "right_child"))


@cache
def _quadrature(columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Points and weights from 0 to 1, exact for a product of all the factors but one."""
    points, weights = np.polynomial.legendre.leggauss((columns + 1) // 2)
    return (points + 1) / 2, weights / 2
