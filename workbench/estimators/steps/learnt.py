"""Steps that fit a model of the target: tree leaves as features, and selection."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from workbench.base.columns import require_room, sample_positions, with_columns
from workbench.base.errors import WorkbenchError, listed
from workbench.base.splits import shuffled_splitter
from workbench.base.step import ColumnStep
from workbench.estimators.boosting import (
    ask_trees,
    coded_matrix,
    coded_target,
    grow_trees,
    learn_levels,
)
from workbench.estimators.codegen import Code, Script
from workbench.estimators.encoders import folds_source, inner_folds, inner_scheme
from workbench.estimators.importance import measure_importance
from workbench.estimators.steps.transformer import StepTransformer

STEP_INNER_FOLDS = 3
LEAF_FIT_ROWS = 100_000  # a few dozen small trees are the same on more rows


@dataclass(eq=False, repr=False, kw_only=True)
class LeafEncoder(StepTransformer):
    op = "tree_leaves"
    accepts = ("number", "category", "date")

    trees: int = 30
    leaves: int = 8

    def _fit(self, X: pd.DataFrame, y: Any) -> None:
        y, scheme = self.labels_from(y), self.roles.scheme
        require_room(self.trees * self.leaves, len(X), cell_bytes=1)
        if not self.columns_:
            raise WorkbenchError("There is no number, category or date to grow trees on.")
        self.scheme_ = inner_scheme(X, scheme)
        self.splitter_ = shuffled_splitter(y, self.scheme_, STEP_INNER_FOLDS)
        fold = inner_folds(X, y, scheme, STEP_INNER_FOLDS)[-1]
        self.levels_, self.model_, self.sizes_ = grow_leaves(
            X[self.columns_], y, fold, *self._settings()
        )

    def _settings(self) -> tuple[bool, int, int, int]:
        return self.roles.task.has_classes, self.trees, self.leaves, self.roles.scheme.seed

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return with_columns(X, added=leaf_flags(X, self.levels_, self.model_, self.sizes_))

    def source(self, script: Script) -> list[str]:
        if self.scheme_.time or self.scheme_.group:
            folds = folds_source(script, self.scheme_, STEP_INNER_FOLDS)
        else:
            folds = Code(f"{script(self.splitter_)}.split(y, y)")
        rows = Code(f"train[{script(self.columns_)}], y, fold")
        flags = f"{script(leaf_flags)}(rows, *trees)"
        return [
            f"*_, fold = {folds}",
            f"trees = {script.call(grow_leaves, rows, *self._settings())}",
            *script.replace_frames(f"rows.assign(**{flags})"),
        ]

    def remark(self) -> str:
        return f"Trees that helped on unseen rows: {sum(size > 1 for size in self.sizes_)}."


def grow_leaves(
    X: pd.DataFrame, y: Any, fold: Any, has_classes: bool, trees: int, leaves: int, seed: int
) -> tuple[Any, str, list[int]]:
    """Grow on part of the rows and stop when the rest no longer gain, so that noise makes none."""
    levels, (target, classes) = learn_levels(X, list(X)), coded_target(y, has_classes)
    grow, watch = (part[sample_positions(len(part), LEAF_FIT_ROWS, seed)] for part in fold)
    booster = grow_trees(
        coded_matrix(X.iloc[grow], levels),
        target[grow],
        classes,
        [known is not None for known in levels.values()],
        max(trees // (classes if classes > 2 else 1), 1),
        watch=(coded_matrix(X.iloc[watch], levels), target[watch]),
        num_leaves=leaves,
        learning_rate=0.3,  # large steps make trees that differ, and so leaves that add news
    )
    sizes = [tree["num_leaves"] for tree in booster.dump_model()["tree_info"]]
    return levels, booster.model_to_string(), sizes


def leaf_flags(X: pd.DataFrame, levels: Any, model: str, sizes: list[int]) -> dict[str, Any]:
    reached = np.zeros((0, len(sizes)))
    if len(X):
        reached = ask_trees(model, coded_matrix(X, levels), pred_leaf=True)
    by_tree = np.ascontiguousarray(reached.reshape(len(X), len(sizes)).T)
    return {
        f"tree {tree + 1} leaf {leaf + 1}": (by_tree[tree] == leaf).astype(np.int8)
        for tree, size in enumerate(sizes)
        for leaf in range(size if size > 1 else 0)
    }


class TreeLeaves(ColumnStep):
    transformer = LeafEncoder
    title = "Tree leaves"
    family = "Mapping"
    does = "Adds a 0/1 column for each leaf of some boosted trees: rules for a linear model."
    hurts = "rows are few, or the model is a tree already. The result is harder to explain."

    op: Literal["tree_leaves"] = "tree_leaves"
    trees: int = Field(30, ge=1, le=500, description="At most; fewer if more do not help.")
    leaves: int = Field(8, ge=2, le=256, description="In each tree.")


@dataclass(eq=False, repr=False, kw_only=True)
class ProbeSelector(StepTransformer):
    op = "select"
    accepts = ("number", "category", "date")
    in_place = True

    strict: bool = False

    def rescales(self) -> bool:
        return False

    def _fit(self, X: pd.DataFrame, y: Any) -> None:
        y = self.labels_from(y)
        self.dropped_: list[str] = []
        if not self.columns_:
            return
        # Columns that are not up for selection still compete, or their stand-ins would be kept.
        suited = [name for name in self.roles.features(X) if self.suits(X[name])]
        names = list(dict.fromkeys([*self.columns_, *suited]))
        folds = inner_folds(X, y, self.roles.scheme, STEP_INNER_FOLDS)
        found = measure_importance(X[names], y, self.roles.task, folds, self.roles.scheme.seed)
        stays = ("keep",) if self.strict else ("keep", "unsure")
        kept = {each.name for each in found.columns if each.verdict in stays} or {
            max(found.columns, key=lambda each: each.importance).name  # a model needs one
        }
        self.dropped_ = [name for name in self.columns_ if name not in kept]

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.drop(columns=self.dropped_)

    def remark(self) -> str:
        if not self.dropped_:
            return "Every column beat the probes."
        return f"No better than a random column: {listed(self.dropped_)}."

    def source(self, script: Script) -> list[str]:
        if not self.dropped_:
            return []
        return [
            "# These did no better than random columns on the training rows.",
            *script.replace_frames(f"rows.drop(columns={script(self.dropped_)})"),
        ]


class Select(ColumnStep):
    transformer = ProbeSelector
    title = "Select columns"
    family = "Selection"
    does = "Keeps the columns that beat random probes on unseen rows, chosen anew in each fold."
    hurts = "rows are few, or many columns each help a little: weak signals look like noise."

    op: Literal["select"] = "select"
    strict: bool = Field(False, description="Also drop the columns whose verdict is unsure.")
