"""How the size of a model's errors follows the columns, beyond what its prediction says of that.

It is a gamma regression on a few columns, each of which multiplies the size by a factor.
"""

import numpy as np
import pandas as pd
from sklearn.linear_model import GammaRegressor

from workbench.base.columns import as_floats, column_kind, split_labels
from workbench.base.design_effect import Design
from workbench.base.values import Result
from workbench.estimators.permutation import standard_errors

ROWS_PER_COLUMN, MOST_ROWS = 500, 8_000
MOST_TRIED = 5  # columns
MOST_LEVELS, LEVEL_ROWS = 20, 50
KNOTS = 8
PRIOR_ROWS = 10  # a knot or a level with so few gets half of its effect
KEPT_WHOLE = 0.998  # of the errors; larger ones are clipped, so that a few giants decide nothing
# A column is kept if it lowers the deviance on unseen rows by so much, and so many standard errors.
LEAST_GAIN, CLEAR_ERRORS = 0.002, 2.0


class Factor(Result):
    """The logarithm of a column's factor at each of its `knots`, or for each of its `levels`. The
    last of the `logs` is for an empty cell or any other level.
    """

    column: str
    knots: list[float] = []
    levels: list[str] = []
    logs: list[float] = []

    def logs_for(self, cells: pd.Series) -> np.ndarray:
        if self.knots:
            values = as_floats(cells)
            between = np.interp(values, self.knots, self.logs[:-1])
            return np.where(np.isnan(values), self.logs[-1], between)
        codes, labels = split_labels(cells)
        known = dict(zip(self.levels, self.logs, strict=False))
        return np.array([known.get(label, self.logs[-1]) for label in labels])[codes]


def crowded_shares(count: int) -> np.ndarray:
    """For quantiles that crowd toward the ends, where errors change fastest."""
    return (1 - np.cos(np.pi * (np.arange(count) + 0.5) / count)) / 2


def choose_factors(
    X: pd.DataFrame, errors: np.ndarray, predicted: np.ndarray, design: Design, weights: np.ndarray
) -> list[Factor]:
    """Forward selection of those that help on the half of the rows that they have not seen.

    No date, time or group is tried, since new rows have other ones.
    """
    sizes = np.abs(errors).clip(max=np.quantile(np.abs(errors), KEPT_WHOLE))
    if len(sizes) < ROWS_PER_COLUMN or not sizes.any():
        return []
    names = [name for name in X if column_kind(X[name]) in ("number", "category")]
    names = [name for name in names if name not in (design.scheme.time, design.scheme.group)]
    factors = {name: factor for name in names if (factor := _unfitted(name, X[name]))}
    cells = {name: _nearest(factor, X[name]) for name, factor in factors.items()}
    # A season, or a trait of a few groups, changes too seldom to show what it does.
    waiting = [name for name in cells if len(X) / design.effect(cells[name])[0] >= LEVEL_ROWS]
    sizes = np.maximum(sizes / sizes.mean(), 1e-3)
    units = design.clusterings[-1].codes if design.clusterings else np.arange(len(errors))
    half = np.random.default_rng(0).permutation(units.max() + 1)[units] % 2 == 0
    own = _unfitted("prediction", pd.Series(predicted))
    if not (own and waiting) or half.all():
        return []
    chosen, bases = list[Factor](), [_basis(own, pd.Series(predicted))]
    expected = _out_of_fold(np.hstack(bases), sizes, weights, half)
    for _ in range(min(len(waiting), MOST_TRIED, len(X) // ROWS_PER_COLUMN)):
        ratios = sizes / expected
        name = max(waiting, key=lambda each: _unevenness(ratios, weights, cells[each]))
        waiting.remove(name)
        basis = _basis(factors[name], X[name])
        better = _out_of_fold(np.hstack([*bases, basis]), sizes, weights, half)
        gains = weights * (np.log(expected / better) + sizes / expected - sizes / better)
        if gains.mean() > LEAST_GAIN and standard_errors(np.bincount(units, gains)) > CLEAR_ERRORS:
            chosen, bases, expected = [*chosen, factors[name]], [*bases, basis], better
    if not chosen:
        return []
    logs = _regression(np.hstack(bases), sizes, weights).coef_
    parts = np.split(logs, np.cumsum([basis.shape[1] for basis in bases]))[1:-1]
    pairs = zip(chosen, parts, strict=True)
    return [each.model_copy(update={"logs": part.round(4).tolist()}) for each, part in pairs]


def _unfitted(name: str, cells: pd.Series) -> Factor | None:
    """None if too few cells are filled, or no level is common."""
    if column_kind(cells) == "category":
        counts = cells.value_counts().head(MOST_LEVELS)
        levels = sorted(map(str, counts.index[counts >= LEVEL_ROWS]))
        return Factor(column=name, levels=levels) if levels else None
    values = as_floats(cells)
    if np.isfinite(values).sum() < LEVEL_ROWS:
        return None
    knots = np.nanquantile(values, crowded_shares(KNOTS), method="inverted_cdf")
    return Factor(column=name, knots=np.unique(knots).tolist())


def _with_logs(factor: Factor, logs: np.ndarray, cells: pd.Series) -> np.ndarray:
    return factor.model_copy(update={"logs": logs.tolist()}).logs_for(cells)


def _basis(factor: Factor, cells: pd.Series) -> np.ndarray:
    """For each row, how much each of the factor's `logs` counts."""
    units = np.eye(len(factor.knots or factor.levels) + 1)
    return np.column_stack([_with_logs(factor, unit, cells) for unit in units])


def _nearest(factor: Factor, cells: pd.Series) -> np.ndarray:
    """For each row, the position of the one that counts most."""
    positions = np.arange(len(factor.knots or factor.levels) + 1)
    return _with_logs(factor, positions, cells).round().astype(np.int8)


def _unevenness(ratios: np.ndarray, weights: np.ndarray, cells: np.ndarray) -> float:
    """The chi-squared statistic of the ratios between these cells, less what luck would give."""
    centred = weights * (ratios - np.average(ratios, weights=weights))
    rows = np.bincount(cells, weights)
    between = (np.bincount(cells, centred) ** 2 / (rows + PRIOR_ROWS)).sum()
    return float(between - np.count_nonzero(rows) * centred.var())


def _regression(basis: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> GammaRegressor:
    model = GammaRegressor(alpha=PRIOR_ROWS / len(sizes), solver="newton-cholesky", tol=1e-3)
    return model.fit(basis, sizes, weights)


def _out_of_fold(
    basis: np.ndarray, sizes: np.ndarray, weights: np.ndarray, half: np.ndarray
) -> np.ndarray:
    expected = np.empty(len(sizes))
    for seen in (half, ~half):
        expected[~seen] = _regression(basis[seen], sizes[seen], weights[seen]).predict(basis[~seen])
    return expected
