"""A few conditions in the file's own units that come close to a clustering's exact rule."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from workbench.base.values import Result
from workbench.estimators.blocks import CALENDAR_PARTS
from workbench.estimators.preparation import Preparation
from workbench.estimators.terms import terms_of

MOST_RULE_ROWS = 10_000
SMALLEST_RULE = 0.015  # of the rows
NEARLY_AS_FAITHFUL = 0.01  # of agreement: not worth a longer list of rules
Limits = dict[int, tuple[float, float]]  # for a column of the matrix: above one, up to the other


class Rule(Result):
    """Rows that meet all the `conditions` are `share` of all, and `purity` of them in `segment`."""

    segment: int
    conditions: list[str]
    share: float
    purity: float


def readable_rules(frame: pd.DataFrame, labels: np.ndarray, k: int) -> tuple[list[Rule], float]:
    """The leaves of a small tree, and how often they agree with `labels` on rows it never saw.

    The rows must be in random order. A missing value counts as the column's median.
    """
    frame, labels = frame.iloc[:MOST_RULE_ROWS], labels[:MOST_RULE_ROWS]
    preparation = Preparation("forest")
    matrix, names = preparation.fit_transform(frame, None), terms_of(preparation)
    usable = [n for n, (_, part) in enumerate(names) if part not in CALENDAR_PARTS]
    usable += [n for n, (_, part) in enumerate(names) if part == "days"]
    if not usable:
        return [], float("nan")
    matrix, names = matrix[:, usable], [names[n] for n in usable]
    matrix = np.where(np.isnan(matrix), np.nanmedian(matrix, axis=0), matrix)
    unseen = np.arange(len(labels)) % 4 == 0
    smallest = min(SMALLEST_RULE, np.unique_counts(labels).counts.min() / len(labels) / 2)
    trees = [
        DecisionTreeClassifier(
            max_leaf_nodes=leaves, min_weight_fraction_leaf=smallest, random_state=0
        ).fit(matrix[~unseen], labels[~unseen])
        for leaves in (k, k + k // 2, 2 * k, 3 * k)
    ]
    fits = [tree.score(matrix[~unseen], labels[~unseen]) for tree in trees]
    tree = trees[int(np.argmax(np.array(fits) >= max(fits) - NEARLY_AS_FAITHFUL))]
    rules, guesses = [], np.zeros_like(labels)
    for segment, limits in _leaves(tree, matrix, 0, {}):
        inside = np.ones(len(labels), dtype=bool)
        for column, (low, high) in limits.items():
            inside &= (matrix[:, column] > low) & (matrix[:, column] <= high)
        guesses[inside] = segment
        if inside.any():
            rules.append(
                Rule(
                    segment=segment,
                    conditions=[_condition(*names[n], *ends) for n, ends in limits.items()],
                    share=inside.mean(),
                    purity=(labels[inside] == segment).mean(),
                )
            )
    rules.sort(key=lambda rule: (rule.segment, -rule.share))
    return rules, float((guesses == labels)[unseen].mean())


def _leaves(
    model: DecisionTreeClassifier, matrix: np.ndarray, node: int, limits: Limits
) -> list[tuple[int, Limits]]:
    """Each leaf's segment and limits. Leaves that agree with all their siblings are merged."""
    tree = model.tree_
    if tree.children_left[node] < 0:
        return [(int(model.classes_[tree.value[node].argmax()]), limits)]
    column = int(tree.feature[node])
    cut = _round_cut(matrix[:, column], tree.threshold[node])
    low, high = limits.get(column, (-np.inf, np.inf))
    below = [
        *_leaves(model, matrix, tree.children_left[node], limits | {column: (low, cut)}),
        *_leaves(model, matrix, tree.children_right[node], limits | {column: (cut, high)}),
    ]
    return below if len({segment for segment, _ in below}) > 1 else [(below[0][0], limits)]


def _round_cut(values: np.ndarray, cut: float) -> float:
    """The shortest number that puts all but a few rows on the same side as `cut` does."""

    def shorter() -> Iterator[float]:
        for digits in range(1, 12):
            yield float(f"{values[values <= cut].max(initial=values.min()):.{digits}g}")
            yield float(f"{cut:.{digits}g}")

    below = np.mean(values <= cut)
    slack = min(0.005, below / 20, (1 - below) / 20)
    return next((each for each in shorter() if abs(np.mean(values <= each) - below) <= slack), cut)


def _condition(column: str, part: str, low: float, high: float) -> str:
    if part.startswith("= "):
        return f"{column} is {'' if low > -np.inf else 'not '}{part[2:]}"
    if part == "is missing":
        return f"{column} is {'' if low > -np.inf else 'not '}missing"

    def shown(value: float) -> str:
        if part == "days":
            return f"{pd.Timestamp('2000-01-01') + pd.Timedelta(days=value):%Y-%m-%d}"
        return f"{value:,.12g}"

    if low == -np.inf:
        return f"{column} ≤ {shown(high)}"
    if high == np.inf:
        return f"{column} > {shown(low)}"
    return f"{shown(low)} < {column} ≤ {shown(high)}"
