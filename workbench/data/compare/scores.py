"""Two means from doubly robust scores, and how far they would move in another sample."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from workbench.data.compare.overlap import are_alone
from workbench.data.compare.samples import Samples
from workbench.data.compare.standard_errors import Sampling, sampling

if TYPE_CHECKING:  # a plain comparison needs no model, and so no scikit-learn
    from workbench.data.effects.cross_fitting import CrossFit

UNITS_PER_TERM = 5  # of the smaller group
RIDGE = 0.01  # in rows, so that terms which repeat each other can be solved for
MOST_LEVERAGE = 0.8


@dataclass(frozen=True)
class Scores:
    """The mean in the reference and in the group, and what each row adds to the error of each.

    `model_error` is how far off the models may leave their difference, as a standard error.
    """

    means: np.ndarray
    influences: np.ndarray
    model_error: float = 0.0

    def sampling(self, samples: Samples, unit: float) -> Sampling:
        """In multiples of `unit`. The influences are recast as two samples whose means differ by
        the estimate's error, so they get the same allowances for skew, groups and time as others.
        """
        rows, units, influences = len(samples.arm), samples.units, self.influences / unit
        gaps = influences[:, 1] - influences[:, 0]
        recast = replace(samples, values=gaps * (samples.rows * [-1, 1] / rows)[samples.arm])
        found = sampling(recast)
        # Those samples leave out how the effect differs between the rows of the two groups.
        between = (recast.means**2 * rows / samples.rows).sum() / (units.max() + 1)
        variance = found.error**2 + between + (self.model_error / unit) ** 2
        totals = np.array([np.bincount(units, each) for each in influences.T]) / rows
        plain = Sampling(totals @ totals.T, found.freedom)
        widening = variance / plain.error**2 if plain.error else 1
        return replace(found, covariance=plain.covariance * widening)


def plain_scores(fit: "CrossFit") -> Scores:
    """Where the propensities are known, as after a lot, no model's error can bias the means."""
    weights = _row_weights(fit)
    means = np.average(fit.scores, axis=0, weights=weights)
    predicted = fit.outcomes - np.average(fit.outcomes, axis=0, weights=weights)
    # In a segment the residuals need not average 0, and their level is no part of the error.
    levels = np.average(fit.inverse_weights * fit.residuals[:, None], axis=0, weights=weights)
    errors = fit.inverse_weights * (fit.residuals[:, None] - levels)
    return Scores(means, weights[:, None] * (predicted + errors))


def balanced_scores(fit: "CrossFit", terms: np.ndarray, units: np.ndarray) -> Scores:
    """With what the models' penalties left of the confounding regressed out of their residuals.

    That balances the groups exactly in the models' predictions and in the first of the `terms`.
    """
    weights = _row_weights(fit)
    fewest = min(len(np.unique(units[fit.arms == arm])) for arm in (0, 1))
    logits = np.diff(np.log(np.maximum(fit.propensities, 1e-6)))
    wanted = np.column_stack([logits, fit.outcomes, terms])[:, : fewest // UNITS_PER_TERM]
    wanted = wanted[:, np.ptp(wanted, axis=0) > 0]
    wanted = (wanted - np.average(wanted, axis=0, weights=weights)) / np.ptp(wanted, axis=0)
    design = np.column_stack([np.ones(len(wanted)), wanted / wanted.std(axis=0)])
    each = [_corrected(fit, arm, design, units) for arm in (0, 1)]
    means, influences, unseen = zip(*each, strict=True)
    # What the models still miss is taken to be of the size of what they were just seen to miss.
    correction = float(np.diff(means - plain_scores(fit).means)[0])
    model_error = math.hypot(correction, _unmatched(fit), *unseen)
    return Scores(np.array(means), np.column_stack(influences), model_error)


def _corrected(
    fit: "CrossFit", arm: int, design: np.ndarray, units: np.ndarray
) -> tuple[float, np.ndarray, float]:
    """One group's mean, each row's influence on it, and the error that those leave out."""
    weights, own = _row_weights(fit), fit.arms == arm
    X, residuals = design[own], fit.residuals[own]
    inverse = (weights * fit.inverse_weights[:, arm])[own]
    # Not weighted by the inverses, or the few rows with large ones would set every slope.
    pull = np.linalg.solve(X.T @ X + RIDGE * np.eye(X.shape[1]), X.T)
    slopes = pull @ residuals
    predicted, left = fit.outcomes[:, arm] + design @ slopes, residuals - X @ slopes
    mean = float(weights @ predicted + inverse @ left) / len(design)
    balancing = inverse + (weights @ design - inverse @ X) @ pull
    # As in the HC3 sandwich, each residual is what it would be with its unit left out.
    leverage = np.bincount(units[own], (X * pull.T).sum(axis=1))[units[own]]
    influences = weights * (predicted - mean)
    influences[own] += balancing * left / (1 - np.minimum(leverage, MOST_LEVERAGE))
    return mean, influences, _unseen(fit, predicted[own], left, balancing) / len(design)


def _unseen(fit: "CrossFit", predicted: np.ndarray, left: np.ndarray, weights: np.ndarray) -> float:
    """The few rows with large weights may by luck have small residuals, and so look precise."""
    unit = np.abs(left).max() or 1.0
    squares = (left / unit) ** 2
    usual = squares.mean()
    if np.isin(fit.y, (0, 1)).all():
        usual = np.maximum(predicted * (1 - predicted), 0) / unit**2
    return float(unit * math.sqrt(max(weights**2 @ (usual - squares), 0)))


def _row_weights(fit: "CrossFit") -> np.ndarray:
    return np.ones(len(fit.y)) if fit.weights is None else fit.weights / fit.weights.mean()


def _unmatched(fit: "CrossFit") -> float:
    """The models guess at such rows. A guess may be off by as much as their predictions vary, or
    as one row does if that is less.
    """
    shares = np.average(are_alone(fit), axis=0, weights=fit.weights)
    unit = np.abs(fit.residuals).max() or 1.0
    noise = [(fit.residuals[fit.arms == arm] / unit).std() for arm in (0, 1)]
    return float(unit * np.hypot(*(shares * np.minimum(noise, (fit.outcomes / unit).std(axis=0)))))
