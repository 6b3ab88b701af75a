"""A picture of the validation: what each fold does with rows spread across the table."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from workbench.base.splits import period_codes
from workbench.problem.problem import Problem

Role = Literal["train", "score", "holdout", "unused"]


@dataclass(frozen=True)
class FoldMap:
    """For each fold, its name, the role of the same evenly spaced rows, and its two row counts."""

    order: str
    names: list[str]
    roles: list[list[Role]]
    sizes: list[tuple[int, int]]


def fold_map(problem: Problem, cells: int = 200) -> FoldMap:
    scheme, rows = problem.context.scheme, problem.X_all
    if scheme.time:
        rank, order = period_codes(rows[scheme.time]), f"All rows, in order of `{scheme.time}` →"
    else:  # in the file's order, rows that were dealt at random would be a blur
        rank = np.where(rows.index.isin(problem.holdout.index), len(problem.folds), -1)
        for fold, (_, scored) in enumerate(problem.folds):
            rank[rows.index.isin(problem.training.index[scored])] = fold
        dealt = "in blocks" if problem.recipe.validation.block else "at random"
        dealt = f"by `{scheme.group}`" if scheme.group else dealt
        order = f"All rows, dealt {dealt} and sorted by fold"
    spaced = np.linspace(0, len(rows) - 1, cells).round().astype(int)
    shown = rows.index[np.argsort(rank, kind="stable")[spaced]]
    position, aside = problem.training.index.get_indexer(shown), shown.isin(problem.holdout.index)
    roles = [
        np.select(
            [np.isin(position, train), np.isin(position, scored), aside],
            ["train", "score", "holdout"],
            "unused",
        ).tolist()
        for train, scored in problem.folds
    ]
    names = [f"Fold {fold + 1}" for fold in range(len(roles))]
    sizes = [(len(train), len(scored)) for train, scored in problem.folds]
    return FoldMap(order, names, roles, sizes)
