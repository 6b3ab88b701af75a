"""What each column says of the target, measured once for both proofs and suspicion of a leak."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats, column_kind, sample_positions
from workbench.base.metrics import Weights, some
from workbench.base.task_type import TaskType
from workbench.base.weights import sample_weights
from workbench.checks.evidence import structure
from workbench.checks.evidence.formulas import Formula, formulas
from workbench.checks.evidence.lookup import along, explained, looked_up, lookup_codes, telling_word
from workbench.estimators.quick_booster import BOOSTER_ROWS, outcome_columns
from workbench.problem.problem import Problem

FEWEST_ROWS = 20
FEW_VALUES = 20  # a number with more is an amount
PURE, BY_CHANCE = 0.99, 1e-6  # of a value's rows are of one class; the chance of that by luck
SERIES, SAME_CHANGES = 0.7, 0.5  # rank correlations: of neighbouring targets; of two columns' steps


@dataclass(frozen=True, eq=False)
class Clues:
    """A sample of the training rows. Columns that are `trending` count only within a formula."""

    X: pd.DataFrame
    y: np.ndarray
    task: TaskType
    target: str
    classes: list[str]
    weights: Weights = None
    trending: tuple[str, ...] = ()

    @classmethod
    def of(cls, problem: Problem, X: pd.DataFrame) -> "Clues":
        trends = () if problem.classes else tuple(trending(X, problem.y, problem.X_all))
        # With all of a sample's rare rows, since a leak shows only in them.
        rows = sample_positions(len(X), 2 * BOOSTER_ROWS, 0)
        weights, target = some(sample_weights(problem.X), rows), str(problem.context.target)
        about = (problem.task, target, problem.classes, weights, trends)
        return cls(X.iloc[rows], problem.y[rows], *about)

    @cached_property
    def outcomes(self) -> np.ndarray:
        """Flags of the classes; or the target's ranks, so that a few giants decide nothing."""
        ranked = self.y if self.classes else pd.Series(self.y).rank().to_numpy()
        return outcome_columns(ranked, self.task)

    @cached_property
    def alone(self) -> pd.Series:
        """The share of the outcomes that each column explains on unseen rows, the largest first."""
        fits = ((name, self.fitted(self.X[name])) for name in self.X if name not in self.trending)
        shares = {name: explained(self.outcomes, fitted, self.weights) for name, fitted in fits}
        return pd.Series(shares, dtype=float).sort_values(ascending=False, kind="stable")

    def fitted(self, column: pd.Series) -> np.ndarray:
        """Each row's outcomes as the other rows' values of this column suggest them."""
        codes = [lookup_codes(column, self.y if self.classes else None)]
        if column_kind(column) == "text":
            codes.append(telling_word(column, self.outcomes)[1])
        options = [looked_up(each, self.outcomes, self.weights) for each in codes]
        if not self.classes and column_kind(column) in ("number", "date"):
            options += along(pd.Series(as_floats(column)).rank().to_numpy(), self.outcomes)
        return max(options, key=lambda each: explained(self.outcomes, each, self.weights))

    @cached_property
    def formulas(self) -> list[Formula]:
        """Of classes, for two flags: the first may be of a middle class, which no line finds."""
        targets = self.outcomes.T[:2] if self.classes else [self.y]
        return [formula for target in targets for formula in formulas(self.X, target)]

    def settled(self, codes: np.ndarray) -> np.ndarray:
        """The rows whose code occurs for one class only, where luck cannot explain that."""
        cells = codes * len(self.classes) + self.y
        purity = np.bincount(cells, self.weights)[cells] / np.bincount(codes, self.weights)[codes]
        rates = np.bincount(self.y)[self.y] / len(self.y)
        # Where one class has 99% of the rows, so pure a code says nothing.
        others = 1 - np.bincount(self.y, self.weights) / np.bincount(self.y, self.weights).sum()
        is_pure = 1 - purity <= (1 - PURE) * others[self.y]
        return is_pure & (rates ** np.bincount(cells)[cells] < BY_CHANCE)

    def covered(self, rows: np.ndarray) -> np.ndarray:
        """The share of each class that these rows hold."""
        sizes = np.bincount(self.y, minlength=len(self.classes))
        return np.bincount(self.y, rows, len(self.classes)) / np.maximum(sizes, 1)


def is_amount(column: pd.Series) -> bool:
    return column_kind(column) in ("number", "date") and column.nunique() > FEW_VALUES


def is_filled(column: pd.Series) -> np.ndarray:
    """Where a column is neither empty nor at its usual value, as a refund of 0 is no refund."""
    codes = pd.factorize(column)[0] + 1
    counts = np.bincount(codes, minlength=2)
    usual = counts.argmax() if counts.max() > len(codes) / FEW_VALUES else 0
    return (codes != 0) & (codes != usual)


def trending(X: pd.DataFrame, y: np.ndarray, file: pd.DataFrame) -> list[str]:
    """In a series, whatever drifts with time matches the target's level. These columns do no more
    than that, while a leak also matches its changes from row to row.
    """
    X, y = X.head(BOOSTER_ROWS), y[:BOOSTER_ROWS]
    first = structure.neighbours(X.index)

    def drifts(values: np.ndarray) -> bool:
        return structure.pair_correlation(values, first, first + 1) >= SERIES

    def follows(values: np.ndarray) -> bool:
        changes = pd.DataFrame({"x": np.diff(values)[first], "y": np.diff(y)[first]})
        return abs(changes.rank().corr().iloc[0, 1]) >= SAME_CHANGES

    if not drifts(y) or not any(structure.keeps_time(file[name]) for name in file):
        return []
    numbers = {n: as_floats(X[n]) for n in X if column_kind(X[n]) in ("number", "date")}
    return [name for name, values in numbers.items() if drifts(values) and not follows(values)]
