"""Steps that fit a model of the target: tree leaves as features, and selection."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from workbench.base.columns import require_room, sample_positions, with_columns
from workbench.base.errors import WorkbenchError, listed
from workbench.base.step import ColumnStep
from workbench.estimators.boosting import (
    ask_trees,
    booster_target,
    coded_matrix,
    grow_trees,
    learn_levels,
)
from workbench.estimators.importance import measure_importance
from workbench.estimators.steps.transformer import Operation

STEP_INNER_FOLDS = 3
LEAF_FIT_ROWS = 100_000  # a few dozen small trees are the same on more rows


@dataclass(eq=False, kw_only=True)
class LeafMapper(Operation):
    op = "tree_leaves"
    accepts = ("number", "category", "date")

    trees: int = 30
    leaves: int = 8

    def learn(self, X: pd.DataFrame, y: Any) -> None:
        """Grow on part of the rows and stop when the rest no longer gain, so noise makes none."""
        y = self.labels_from(y)
        require_room(self.trees * self.leaves, len(X), cell_bytes=1)
        if not self.columns_:
            raise WorkbenchError("There is no number, category or date to grow trees on.")
        self.levels_ = learn_levels(X, self.columns_)
        target, classes = booster_target(y, self.context.task)
        grow, watch = (
            part[sample_positions(len(part), LEAF_FIT_ROWS, self.context.scheme.seed)]
            for part in self.inner_folds(X, y, STEP_INNER_FOLDS)[-1]
        )
        booster = grow_trees(
            coded_matrix(X.iloc[grow], self.levels_),
            target[grow],
            classes,
            [levels is not None for levels in self.levels_.values()],
            max(self.trees // (classes if classes > 2 else 1), 1),
            watch=(coded_matrix(X.iloc[watch], self.levels_), target[watch]),
            num_leaves=self.leaves,
            learning_rate=0.3,  # large steps make trees that differ, and so leaves that add news
        )
        self.model_ = booster.model_to_string()
        self.sizes_ = [tree["num_leaves"] for tree in booster.dump_model()["tree_info"]]

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        reached = np.zeros((0, len(self.sizes_)))
        if len(X):
            reached = ask_trees(self.model_, coded_matrix(X, self.levels_), pred_leaf=True)
        by_tree = np.ascontiguousarray(reached.reshape(len(X), len(self.sizes_)).T)
        added = {
            f"tree {tree + 1} leaf {leaf + 1}": (by_tree[tree] == leaf).astype(np.int8)
            for tree, size in enumerate(self.sizes_)
            for leaf in range(size if size > 1 else 0)
        }
        return with_columns(X, added=added)

    def remark(self) -> str:
        return f"Trees that helped on unseen rows: {sum(size > 1 for size in self.sizes_)}."


class TreeLeaves(ColumnStep):
    worker = LeafMapper
    title = "Tree leaves"
    family = "Mapping"
    does = "Adds a 0/1 column for each leaf of some boosted trees: rules for a linear model."
    hurts = "rows are few, or the model is a tree already. The result is harder to explain."

    op: Literal["tree_leaves"] = "tree_leaves"
    trees: int = Field(30, ge=1, le=500, description="At most; fewer if more do not help.")
    leaves: int = Field(8, ge=2, le=256, description="In each tree.")


@dataclass(eq=False, kw_only=True)
class ProbeSelector(Operation):
    op = "select"
    accepts = ("number", "category", "date")
    in_place = True

    strict: bool = False

    def rescales(self) -> bool:
        return False

    def learn(self, X: pd.DataFrame, y: Any) -> None:
        y = self.labels_from(y)
        self.dropped_: list[str] = []
        if not self.columns_:
            return
        # Columns that are not up for selection still compete, or their stand-ins would be kept.
        names = list(
            dict.fromkeys([*self.columns_, *(n for n in self.offered(X) if self.suits(X[n]))])
        )
        folds = self.inner_folds(X, y, STEP_INNER_FOLDS)
        found = measure_importance(X[names], y, self.context.task, folds, self.context.scheme.seed)
        stays = ("keep",) if self.strict else ("keep", "unsure")
        kept = {each.name for each in found.columns if each.verdict in stays} or {
            max(found.columns, key=lambda each: each.importance).name  # a model needs one
        }
        self.dropped_ = [name for name in self.columns_ if name not in kept]

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.drop(columns=self.dropped_)

    def remark(self) -> str:
        if not self.dropped_:
            return "Every column beat the probes."
        return f"No better than a random column: {listed(self.dropped_)}."


class Select(ColumnStep):
    worker = ProbeSelector
    title = "Select columns"
    family = "Selection"
    does = "Keeps the columns that beat random probes on unseen rows, chosen anew in each fold."
    hurts = "rows are few, or many columns each help a little: weak signals look like noise."

    op: Literal["select"] = "select"
    strict: bool = Field(False, description="Also drop the columns whose verdict is unsure.")
