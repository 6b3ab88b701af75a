"""How far two groups differ in the other columns, and how strong a hidden cause must be."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats, common_levels, level_codes, sample_positions
from workbench.base.metrics import Weights, some
from workbench.data import plots
from workbench.data.compare.evidence import Balance, Cause

if TYPE_CHECKING:
    from workbench.data.effects.cross_fitting import CrossFit

MOST_LEVELS = 12
FEWEST_TERMS, MOST_TERMS, MOST_CELLS = 5, 60, 10_000_000
MOST_CROSSED = 20
MISSED = 6.0  # chi-squared on two degrees of freedom, which chance exceeds 5% of the time
LEAST_SPREAD = 0.1  # of the whole column's, for one that is constant within each group
MOST_ROWS = 20_000  # to weigh the columns against each other
RIDGE = 1e-6  # so that columns which repeat each other can be solved for


def imbalances(column: pd.Series, arm: np.ndarray, weightings: Sequence[Weights]) -> list[float]:
    """The standardised mean difference under each weighting; of categories, the largest level's."""
    terms, sides = _terms(column), (arm == 0, arm == 1)
    if not terms.size:  # a constant
        return [0.0] * len(weightings)
    spread = np.maximum(np.sqrt(sum(terms[x].var(axis=0) for x in sides) / 2), LEAST_SPREAD)
    found = []
    for weights in weightings:
        first, second = (np.average(terms[x], axis=0, weights=some(weights, x)) for x in sides)
        found.append(float((np.abs(second - first) / spread).max()))
    return found


def _terms(column: pd.Series) -> np.ndarray:
    """A column as standardised numbers: itself or a flag for each level, and one for missing."""
    if plots.is_quantity(column):
        numbers = as_floats(column)
        missing = np.isnan(numbers)
        usual = 0.0 if missing.all() else np.median(numbers[~missing])
        return _standardised(np.column_stack([np.where(missing, usual, numbers), missing]))
    levels = common_levels(column, MOST_LEVELS)
    flags = level_codes(column, levels, unseen=-2)[:, None] == np.arange(-1, len(levels))
    return _standardised(flags.astype(float))


def _standardised(terms: np.ndarray) -> np.ndarray:
    terms = terms[:, terms.max(axis=0) > terms.min(axis=0)]
    terms = terms / np.abs(terms).max(axis=0)
    return np.asarray((terms - terms.mean(axis=0)) / terms.std(axis=0))


def confounding_terms(X: pd.DataFrame, fit: "CrossFit") -> np.ndarray:
    """The columns as numbers, and those of their squares and products that the models missed.

    Those that go most with the group or with the value come first, as in double selection.
    """
    most = int(np.clip(MOST_CELLS // len(X), FEWEST_TERMS, MOST_TERMS))
    ends, terms = _standardised(np.column_stack([fit.arms, fit.y])), np.empty((len(X), 0))
    for name in X:
        terms = np.column_stack([terms, _terms(X[name])])
        if terms.shape[1] > 2 * most or name == X.columns[-1]:
            terms = terms[:, np.argsort(-((ends.T @ terms) ** 2).sum(axis=0))[:most]]
    strengths = ((ends.T @ terms) ** 2).sum(axis=0) / len(X)
    first, second = np.triu_indices(min(terms.shape[1], MOST_CROSSED))
    missed = _missed(terms[:, :MOST_CROSSED], fit)[first, second]
    best = np.argsort(-missed)[: min(np.count_nonzero(missed > MISSED), most)]
    terms = np.column_stack([terms, terms[:, first[best]] * terms[:, second[best]]])
    return terms[:, np.argsort(-np.r_[strengths, missed[best]])[:most]]


def _missed(terms: np.ndarray, fit: "CrossFit") -> np.ndarray:
    """For each product of two terms, chi-squared of its link to both models' residuals."""
    rows, squares = len(terms), terms**2
    variances = squares.T @ squares / rows - (terms.T @ terms / rows) ** 2
    left = _standardised(np.column_stack([fit.arms - fit.propensities[:, 1], fit.residuals]))
    links = sum(((terms.T * each) @ terms) ** 2 for each in left.T)
    return np.asarray(links / rows / np.maximum(variances, RIDGE))


def balance(X: pd.DataFrame, fit: "CrossFit") -> list[Balance]:
    """Before and after weighting each row by the inverse of its propensity, the worst first."""
    inverse, found = fit.inverse_weights.sum(axis=1), []
    if fit.weights is not None:
        inverse = inverse * fit.weights
    for name in X:
        before, after = imbalances(X[name], fit.arms, [fit.weights, inverse])
        found.append(Balance(column=name, before=before, after=after))
    return sorted(found, key=lambda each: -each.before)


def robustness(effect: float, arm_residuals: np.ndarray, value_residuals: np.ndarray) -> float:
    """Cinelli and Hazlett's (2020) robustness value: the share of what is left unexplained, in
    both the group and the value, that a hidden cause must explain to make up this effect.
    """
    if not effect or not value_residuals.any():
        return float(bool(effect))
    unit = np.abs(value_residuals).max()
    spreads = np.mean(arm_residuals**2) / np.mean((value_residuals / unit) ** 2)
    return _equal_strength((effect / unit) ** 2 * spreads)


def _equal_strength(ratio: float) -> float:
    """The share s for which s² / (1 - s), the square of a cause's relative bias, is `ratio`."""
    return (math.sqrt(ratio**2 + 4 * ratio) - ratio) / 2


def strongest_cause(X: pd.DataFrame, arm: np.ndarray, y: np.ndarray) -> Cause | None:
    """The column that would bias the most if it were hidden, by linear models.

    Each is weighed alone as well as beside the rest, or two that are alike would hide each other.
    """
    rows = sample_positions(len(y), MOST_ROWS, 0)
    columns = {name: _terms(X[name].iloc[rows]) for name in X}
    ends = _standardised(np.column_stack([arm[rows], y[rows]]))
    if ends.shape[1] < 2:
        return None
    matrix = np.column_stack([ends, *columns.values()])
    gram = matrix.T @ matrix / len(rows) + RIDGE * np.eye(matrix.shape[1])
    owners = np.repeat(range(len(columns)), [each.shape[1] for each in columns.values()])
    terms = 2 + np.arange(len(owners))

    def unexplained(given: np.ndarray) -> np.ndarray:
        """Of the group, and of the value once the group is known, for each spare row."""
        slopes = np.linalg.solve(gram[np.ix_(given, given)], gram[given, :2])
        (of_arm, shared), (_, of_value) = gram[:2, :2] - gram[:2, given] @ slopes
        spare = max(len(rows) - len(given), 1)
        return np.array([of_arm, of_value - shared**2 / of_arm]) / spare

    with_none, with_all, causes = unexplained(terms[:0]), unexplained(terms), []
    for k, name in enumerate(columns):
        alone = unexplained(terms[owners == k]) / with_none
        beside_rest = with_all / unexplained(terms[owners != k])
        for of_group, of_value in np.clip([1 - alone, 1 - beside_rest], 0, 1 - RIDGE):
            strength = _equal_strength(of_value * of_group / (1 - of_group))
            causes.append(
                Cause(column=name, of_group=of_group, of_value=of_value, strength=strength)
            )
    return max(causes, key=lambda each: each.strength)
