"""Each column's contribution to a fitted model's raw score: log odds, or on its link's scale."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logit

from workbench.estimators.tree_shap import shap_values

SETUP_ROWS, SPEED_UP = 300, 8  # of `shap_values`, against one thread of LightGBM's own
LEAST_SHARE = 0.05
REPLACEMENTS = (-1.0, 0.0, 1.0)  # standard deviations from the usual value
GRADIENT_POINTS = 3  # on the way from the usual row


@dataclass
class Asked:
    """Rows of a prepared matrix `X`, beside the `usual` one and its `spread`. `owners` adds its
    columns up into the table's.
    Of more than two classes, `classes` says which each row is explained for.

    Unless `exact`, a booster may credit the cuts on each row's own path, which is far quicker.
    `kept` lasts as long as the model.
    """

    X: Any
    usual: np.ndarray
    spread: np.ndarray
    owners: Any
    classes: np.ndarray | None = None
    exact: bool = True
    threads: int = 1
    kept: dict[str, Any] = field(default_factory=dict)

    def contrast(self, outputs: int) -> np.ndarray:
        """For each row, the mix of a model's outputs that is explained."""
        if self.classes is not None:
            return np.eye(outputs)[self.classes] - 1 / outputs
        return np.tile([1.0] if outputs == 1 else [-1.0, 1.0], (self.X.shape[0], 1))

    def of_outputs(self, values: np.ndarray) -> np.ndarray:
        """From a value for each row, output and column of the matrix."""
        return np.einsum("rop,ro->rp", values, self.contrast(values.shape[1])) @ self.owners


Contributions = Callable[[Any, Asked], np.ndarray]


def of_linear(fitted: Any, asked: Asked) -> np.ndarray:
    coefficients = np.atleast_2d(fitted.coef_)
    contrast, added = asked.contrast(len(coefficients)), 0
    for share, each in zip(contrast.T, coefficients, strict=True):
        by_column = sparse.diags_array(each) @ asked.owners
        own = asked.X @ by_column
        own = own.toarray() if sparse.issparse(own) else own
        added += share[:, None] * (own - asked.usual @ by_column)
    return np.asarray(added)


def of_lightgbm(fitted: Any, asked: Asked) -> np.ndarray:
    booster, (rows, columns) = getattr(fitted, "trees_", fitted).booster_, asked.X.shape
    if asked.exact and _is_quicker_by_cuts(asked):
        if "trees" not in asked.kept:
            asked.kept["trees"] = [e["tree_structure"] for e in booster.dump_model()["tree_info"]]
        values = shap_values(asked.kept["trees"], booster.num_model_per_iteration(), asked.X)
    elif asked.exact:
        values = booster.predict(asked.X, pred_contrib=True, num_threads=asked.threads)
        values = values.reshape(rows, -1, columns + 1)[:, :, :-1]
    else:
        if "paths" not in asked.kept:
            asked.kept["paths"] = _paths(booster)
        starts, paths = asked.kept["paths"]
        leaves = booster.predict(asked.X, pred_leaf=True, num_threads=asked.threads) + starts
        ends = np.arange(rows + 1) * len(starts)
        cells = (np.ones(leaves.size), leaves.ravel(), ends)
        values = (sparse.csr_array(cells, (rows, paths.shape[0])) @ paths).toarray()
        values = values.reshape(rows, -1, columns)
    linear = of_linear(fitted.linear_, asked) if hasattr(fitted, "linear_") else 0
    return asked.of_outputs(values) + linear


def _is_quicker_by_cuts(asked: Asked) -> bool:
    """LightGBM shares the rows among its threads, and `shap_values` has one."""
    rows = asked.X.shape[0]
    return isinstance(asked.X, np.ndarray) and SETUP_ROWS + rows / SPEED_UP < rows / asked.threads


def lightgbm_leaves(fitted: Any) -> int:
    """About how many it has, which is what its exact contributions cost."""
    trees = getattr(fitted, "trees_", fitted)
    booster = trees.booster_
    rounds = booster.best_iteration if booster.best_iteration > 0 else booster.current_iteration()
    return int(rounds * booster.num_model_per_iteration() * trees.num_leaves)


def _paths(booster: Any) -> tuple[np.ndarray, Any]:
    """Each tree's first leaf, and for every leaf what the cuts above it added, by column."""

    def walk(node: dict[str, Any], added: dict[int, float]) -> Iterator[tuple[int, dict]]:
        if "split_feature" not in node:
            yield node.get("leaf_index", 0), added
            return
        for child in (node["left_child"], node["right_child"]):
            step = child.get("internal_value", child.get("leaf_value")) - node["internal_value"]
            column = node["split_feature"]
            yield from walk(child, added | {column: added.get(column, 0) + step})

    trees, columns = booster.dump_model()["tree_info"], booster.num_feature()
    outputs = booster.num_model_per_iteration()
    starts = np.cumsum([0, *(tree["num_leaves"] for tree in trees)])
    cells = [
        (starts[k] + leaf, k % outputs * columns + column, value)
        for k, tree in enumerate(trees)
        for leaf, added in walk(tree["tree_structure"], {})
        for column, value in added.items()
    ]
    leaves, places, values = np.reshape(cells, (-1, 3)).T
    at = (leaves.astype(int), places.astype(int))
    return starts[:-1], sparse.csr_array((values, at), (starts[-1], outputs * columns))


def of_catboost(fitted: Any, asked: Asked) -> np.ndarray:
    import catboost

    rows = catboost.Pool(asked.X, cat_features=fitted.get_cat_feature_indices(), thread_count=1)
    values = fitted.get_feature_importance(rows, "ShapValues", thread_count=asked.threads)
    return asked.of_outputs(values.reshape(len(values), -1, values.shape[-1])[:, :, :-1])


def of_forest(fitted: Any, asked: Asked) -> np.ndarray:
    """Each cut on a row's path is credited with the change that it makes (Saabas)."""
    trees, added = getattr(fitted, "estimators_", [fitted]), 0
    for tree in trees:
        nodes, path = tree.tree_, tree.decision_path(asked.X)
        cuts = np.flatnonzero(nodes.children_left >= 0)
        children = np.r_[nodes.children_left[cuts], nodes.children_right[cuts]]
        parents = np.r_[cuts, cuts]
        values = nodes.value[:, 0]
        if values.shape[1] > 1:  # from shares, which may be 0 or 1, to about log odds
            values = np.log(values + LEAST_SHARE)
        for share, steps in zip(asked.contrast(values.shape[1]).T, values.T, strict=True):
            cells = (steps[children] - steps[parents], (children, nodes.feature[parents]))
            by_node = sparse.csr_array(cells, (nodes.node_count, asked.X.shape[1]))
            added += share[:, None] * (path @ (by_node @ asked.owners)).toarray()
    return np.asarray(added) / len(trees)


def by_gradients(gradient: Callable[[Any, np.ndarray, Asked], np.ndarray]) -> Contributions:
    """Integrated gradients (Sundararajan, Taly and Yan 2017), from the usual row."""

    def contributions(fitted: Any, asked: Asked) -> np.ndarray:
        away = asked.X - asked.usual
        points = (np.arange(GRADIENT_POINTS) + 0.5) / GRADIENT_POINTS
        slopes = sum(gradient(fitted, asked.usual + each * away, asked) for each in points)
        return np.asarray((slopes * away / GRADIENT_POINTS) @ asked.owners)

    return contributions


def by_replacing(fitted: Any, asked: Asked) -> np.ndarray:
    """For any model: what is lost when one column at a time takes usual values."""

    def score(X: Any) -> np.ndarray:
        if not hasattr(fitted, "predict_proba"):
            return np.asarray(fitted.predict(X))
        picked = 1 if asked.classes is None else asked.classes
        return logit(fitted.predict_proba(X)[np.arange(len(X)), picked].clip(1e-3, 1 - 1e-3))

    whole, owned = score(asked.X), asked.owners.toarray().T > 0
    if isinstance(asked.X, pd.DataFrame):  # the cells of a foreign pipeline, which need not add
        cells = zip(asked.X, asked.usual, strict=True)
        added = [whole - score(asked.X.assign(**{name: cell})) for name, cell in cells]
        return np.column_stack(added) @ asked.owners
    usual = [asked.usual + away * asked.spread for away in REPLACEMENTS]
    without = [np.mean([score(np.where(each, row, asked.X)) for row in usual], 0) for each in owned]
    return whole[:, None] - np.column_stack(without)
