"""Cross-fitted, doubly robust (AIPW) scores, from which every effect and policy value is a mean.

Arms are numbered from 0, the control, and each must have rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from workbench.base.design_effect import Design
from workbench.base.influence import Influence
from workbench.base.metrics import Weights, as_rows, some
from workbench.base.splits import Fold, Scheme, group_folds, shuffled_splitter
from workbench.data.effects.nuisance import Covariates, arm_shares, fit_outcomes, fit_propensities

FOLDS = 5
# Both are parts of an arm's share of the rows, so that a small control group is no fault. For an
# even split they are the usual 0.05, under which a row lacks overlap, and 0.025, the clipping.
LEAST_OVERLAP, LEAST_PROPENSITY = 0.1, 0.05
FEWEST_PERIODS = 20  # with fewer, a fold of whole periods leaves too little to learn time from


@dataclass(frozen=True, eq=False)
class CrossFit:
    """`propensities` and `outcomes` have a column for each arm, from models of other rows."""

    arms: np.ndarray
    y: np.ndarray
    propensities: np.ndarray
    outcomes: np.ndarray
    weights: Weights = None

    @cached_property
    def received(self) -> np.ndarray:
        """A flag for each row and arm."""
        return np.asarray(self.arms[:, None] == np.arange(self.outcomes.shape[1]))

    @cached_property
    def shares(self) -> np.ndarray:
        return np.asarray(np.average(self.received, axis=0, weights=self.weights))

    @cached_property
    def residuals(self) -> np.ndarray:
        return np.asarray(self.y - self.outcomes[self.received])

    @cached_property
    def inverse_weights(self) -> np.ndarray:
        """For each row and arm: 0, or one over its clipped propensity, scaled to average 1."""
        least = np.maximum(LEAST_PROPENSITY * self.shares, np.finfo(float).tiny)
        inverse = self.received / np.maximum(self.propensities, least)
        means = np.average(inverse, axis=0, weights=self.weights)
        return np.asarray(inverse / np.where(means > 0, means, 1))

    @cached_property
    def scores(self) -> np.ndarray:
        """For each row and arm. The mean over any rows is their mean outcome in that arm."""
        return np.asarray(self.outcomes + self.inverse_weights * self.residuals[:, None])

    @property
    def effects(self) -> np.ndarray:
        """The scores of each other arm less the control's."""
        return np.asarray(self.scores[:, 1:] - self.scores[:, :1])

    def effect(self, arm: int = 1) -> Influence:
        """The average effect against the control. `uncertainty.estimate` gives its interval."""
        return Influence.of_mean(self.effects[:, arm - 1], self.weights)

    @cached_property
    def overlaps(self) -> np.ndarray:
        return has_overlap(self.propensities, self.shares)

    def take(self, rows: np.ndarray) -> "CrossFit":
        """These rows, by position or by mask, such as a segment or those that overlap."""
        models = self.propensities[rows], self.outcomes[rows]
        return CrossFit(self.arms[rows], self.y[rows], *models, some(self.weights, rows))


def has_overlap(propensities: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Whether rows like each one are found in every arm."""
    return np.asarray((propensities >= LEAST_OVERLAP * shares).all(axis=1))


def cross_fit(
    X: pd.DataFrame,
    arms: np.ndarray,
    y: np.ndarray,
    design: Design,
    weights: Weights = None,
    confounders: Sequence[str] | None = None,
    folds: int = FOLDS,
) -> CrossFit:
    """`X` holds only what was known before the treatment, and `y` numbers, or 0 and 1.

    The arm may depend on the `confounders`: by default all of `X`, and none if it was drawn by lot.
    """
    y, weights, parts = y.astype(float), as_rows(weights), _folds(arms, design, folds)
    covariates = _covariates(X)
    if confounders is None:
        chances = fit_propensities(covariates, arms, parts, weights)
    else:
        chances = propensities(X[list(confounders)], arms, design, weights, folds)
    return CrossFit(arms, y, chances, fit_outcomes(covariates, arms, y, parts, weights), weights)


def propensities(
    X: pd.DataFrame, arms: np.ndarray, design: Design, weights: Weights = None, folds: int = FOLDS
) -> np.ndarray:
    """Each row's chance of each arm, cross-fitted. With no columns, the arms' shares."""
    if X.columns.empty:
        return np.tile(arm_shares(arms, weights), (len(arms), 1))
    return fit_propensities(_covariates(X), arms, _folds(arms, design, folds), as_rows(weights))


def _covariates(X: pd.DataFrame) -> Covariates:
    return Covariates.of(X.assign(constant=0.0) if X.columns.empty else X)


def _folds(arms: np.ndarray, design: Design, folds: int) -> list[Fold]:
    """Of whole groups or periods. Every row needs a score, so they do not go forward in time."""
    seed = design.scheme.seed
    for codes, fewest in ((design.groups, folds), (design.periods, FEWEST_PERIODS)):
        if codes is not None and len(np.unique(codes)) >= fewest:
            return group_folds(pd.Series(codes), folds, seed)
    return list(shuffled_splitter(arms, Scheme(stratify=True, seed=seed), folds).split(arms, arms))
