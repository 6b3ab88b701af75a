"""Judging predicted effects, though no row's own is ever seen: Nie and Wager's R-loss."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from workbench.base.design_effect import Design
from workbench.base.influence import Influence
from workbench.base.metrics import mean
from workbench.base.uncertainty import Estimate, estimate
from workbench.data.effects.cross_fitting import CrossFit

ONE_SIDED = 0.9  # the lower end of this interval is a test at 5%
LEAST_WEIGHT = 0.03  # in a blend; a member with less is not worth its fit


@dataclass(frozen=True, eq=False)
class Judge:
    """`constant` has the baseline's effects for the rows of `fit`. With `out_of_fold`, models were
    trained on each other's rows.
    """

    fit: CrossFit
    design: Design
    constant: np.ndarray
    out_of_fold: bool

    def _moved(self, effects: np.ndarray) -> np.ndarray:
        """How far such effects move each outcome, given the arm that it got beyond expectation."""
        surprise = (self.fit.received - self.fit.propensities)[:, 1:]
        return np.asarray((surprise * effects).sum(axis=1))

    @property
    def _residuals(self) -> np.ndarray:
        """What the columns and a constant effect leave of the outcome."""
        expected = (self.fit.propensities * self.fit.outcomes).sum(axis=1)
        return np.asarray(self.fit.y - expected - self._moved(self.constant))

    def r_score(self, effects: np.ndarray, against: np.ndarray | None = None) -> Estimate:
        """The share of the baseline's R-loss that is removed, less that removed by `against`."""
        residuals = self._residuals
        ours, theirs = (
            (residuals - self._moved(each - self.constant)) ** 2
            for each in (effects, self.constant if against is None else against)
        )
        gains = (theirs - ours) / (mean(residuals**2, self.fit.weights) or 1)
        found = Influence.of_mean(gains, self.fit.weights)
        return estimate(found, self.design, overlap=self.out_of_fold)

    def effects_differ(self, predicted: Mapping[str, np.ndarray]) -> bool:
        """Whether measured effects rise with the mean of all the learners' predictions. No learner
        is chosen for it, so the luckiest of many cannot pass it.
        """
        moves = [self._moved(each - self.constant) for each in predicted.values()]
        together = sum(each / (each.std() or 1) for each in moves)
        found = Influence.of_mean(self._residuals * together, self.fit.weights)
        slope = estimate(found, self.design, overlap=self.out_of_fold, confidence=ONE_SIDED)
        return bool(slope.low > 0)

    def blend_weights(self, predicted: Mapping[str, np.ndarray]) -> dict[str, float]:
        """Those with the least R-loss. The baseline takes what is left of 1, and so shrinks."""
        root = 1 if self.fit.weights is None else np.sqrt(self.fit.weights)
        moves = [root * self._moved(each - self.constant) for each in predicted.values()]
        shares = nnls(np.column_stack(moves), root * self._residuals)[0]
        shares[shares < LEAST_WEIGHT] = 0
        shares /= max(shares.sum(), 1)
        weights = dict(zip(predicted, shares.tolist(), strict=True))
        weights["baseline"] = round(1 - float(shares.sum()), 12)
        return {
            name: weights[name]
            for name in sorted(weights, key=weights.__getitem__, reverse=True)
            if weights[name] > 0
        }
