"""Prediction intervals for a number: quantile regression of the out-of-fold errors on the
prediction, with a line for each end that bends at some knots.
"""

import math

import numpy as np
from scipy.optimize import linprog
from scipy.special import ndtri, stdtrit

from workbench.base.columns import sample_positions
from workbench.base.design_effect import Design
from workbench.base.influence import Influence, evenness
from workbench.base.metrics import Weights
from workbench.base.uncertainty import Estimate, estimate
from workbench.base.values import Result
from workbench.estimators.codegen import Script
from workbench.models.scoring import Predictions

COVERAGE = 0.9
TAIL = (1 - COVERAGE) / 2
KNOT_ROWS, MOST_KNOTS = 12, 10  # k knots take k³ times so many rows: two take 96, and five 1,500
MOST_ROWS = 20_000  # they fix the cover at each knot to within a point
GRAIN = 1e-6  # of a large error; predictions that differ by less are the same
SLACK = 1e-9  # so that rounding cannot put an end just inside a common value, such as zero
FEWEST_EFFECTIVE_ROWS = 3  # the effective sample size; at that, an interval is twice as wide


class Intervals(Result):
    """At the predictions `knots`, an interval reaches so far `below` and `above` them.
    `non_negative` keeps it from crossing zero.
    """

    knots: list[float]
    below: list[float]
    above: list[float]
    non_negative: bool

    @classmethod
    def of(
        cls,
        y: np.ndarray,
        predicted: np.ndarray,
        design: Design | None = None,
        weights: Weights = None,
    ) -> "Intervals":
        """From out-of-fold predictions. Rows that no fold scored (NaN) are passed over."""
        errors, rows = y - predicted, np.flatnonzero(np.isfinite(predicted))
        wider = _widening(errors[rows], design.take(rows) if design else None) + SLACK
        rows = rows[sample_positions(len(rows), MOST_ROWS, 0)]
        weights = np.ones(len(rows)) if weights is None else weights[rows] / weights[rows].mean()
        # In units of a large error, since the solver's tolerances are absolute.
        sizes = np.abs(errors[rows])
        unit = np.quantile(sizes, COVERAGE) or sizes.max() or 1.0
        predicted, errors = predicted[rows] / unit, errors[rows] / unit
        knots = _knots(predicted, weights)
        below, above = (_reaches(side * errors, predicted, weights, knots) for side in (-1, 1))
        return cls(
            knots=(unit * knots).tolist(),
            below=(unit * wider * below).tolist(),
            above=(unit * wider * above).tolist(),
            non_negative=bool(y.min() >= 0),
        )

    def bounds(self, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ends of the 90% interval, which always holds the prediction itself."""
        predicted = np.asarray(predicted, dtype=float)
        beyond = np.maximum(predicted - self.knots[-1], 0)
        below, above = (
            np.interp(predicted, self.knots, reaches) + self.growth(reaches) * beyond
            for reaches in (self.below, self.above)
        )
        lower = predicted - below
        if self.non_negative:
            lower = np.maximum(lower, np.minimum(predicted, 0))
        return lower, predicted + above

    def growth(self, reaches: list[float]) -> float:
        """The slope past the last knot, where errors that were growing go on growing."""
        span = self.knots[-1] - self.knots[0]
        return max(reaches[-1] - reaches[0], 0) / span if span > 0 else 0.0

    def source(self, script: Script) -> list[str]:
        """Lines that do what `bounds` does for `predicted`, and make the `answers`."""
        knots = script.constant("KNOTS", self.knots)
        lines = ["# The 90% interval, from the out-of-fold errors at each size of prediction."]
        for side, reaches in (("below", self.below), ("above", self.above)):
            table = script.constant(side.upper(), reaches)
            lines += [f"{side} = np.interp(predicted, {knots}, {table})"]
            if growth := self.growth(reaches):
                lines += [f"{side} += {growth!r} * np.maximum(predicted - {knots}[-1], 0)"]
        lower = "predicted - below"
        lower = f"np.maximum({lower}, np.minimum(predicted, 0))" if self.non_negative else lower
        lines += [f"lower = {lower}", "upper = predicted + above"]
        return [*lines, 'answers = {"prediction": predicted, "lower": lower, "upper": upper}']

    def covers(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        lower, upper = self.bounds(predicted)
        return (lower <= y) & (y <= upper)


def coverage_of(intervals: Intervals, rows: Predictions) -> Estimate:
    """The share of rows that lie inside intervals which were set on other rows.

    A few groups may all be well covered, so those other rows show how much groups differ.
    """

    def share(some: Predictions) -> tuple[Influence, Design]:
        covered = intervals.covers(some.y, some.predicted).astype(float)
        return Influence.of_mean(covered, some.weights), some.design

    return estimate(*share(rows), (0, 1), more=share(rows.more) if rows.more else None)


def _knots(predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Quantiles of the predictions, which crowd toward the ends, where errors change fastest."""
    rows = len(predicted) * evenness(weights)
    count = int(np.clip(np.cbrt(rows / KNOT_ROWS), 1, MOST_KNOTS))
    shares = (1 - np.cos(np.pi * (np.arange(count) + 0.5) / count)) / 2
    knots = np.quantile(predicted, shares, weights=weights, method="inverted_cdf")
    return np.asarray(np.unique(np.round(knots / GRAIN)) * GRAIN)


def _reaches(
    errors: np.ndarray, predicted: np.ndarray, weights: np.ndarray, knots: np.ndarray
) -> np.ndarray:
    """At each knot, the size that one error in twenty exceeds. None is under zero."""
    basis = np.array([np.interp(predicted, knots, each) for each in np.eye(len(knots))])
    if len(knots) > 1:
        beyond = np.maximum(predicted - knots[-1], 0) / np.ptp(knots)
        basis[0] -= beyond
        basis[-1] += beyond
        # Scaled down, or one wild prediction would have the leverage to set the slope.
        basis, errors = basis / (1 + beyond), errors / (1 + beyond)
    # A fit passes through a row for each knot, so new rows fall outside it a little more often.
    rows = len(errors) * evenness(weights)
    tail = max(TAIL - len(knots) / 2 / rows, TAIL / rows)
    # Koenker's dual form has a constraint for each knot, where scikit-learn's has one for each row.
    solved = linprog(
        -errors.clip(-1 / GRAIN, 1 / GRAIN),
        A_eq=basis,
        b_eq=tail * basis @ weights,
        bounds=np.c_[np.zeros(len(weights)), weights],
        options={"presolve": False},
    )
    return np.asarray(np.maximum(-solved.eqlin.marginals, 0))


def _widening(errors: np.ndarray, design: Design | None) -> float:
    """A quantile takes rows to be independent, and needs 19 of them. Errors that tell less about
    their mean, or about their size, widen the interval as Student's t does the normal one.
    """
    effects = [design.effect(each)[0] if design else 1.0 for each in (errors, np.abs(errors))]
    if max(effects) == 1 and (len(errors) + 1) * TAIL >= 1:
        return 1.0
    for_mean, for_size = (max(len(errors) / each, FEWEST_EFFECTIVE_ROWS) for each in effects)
    return float(stdtrit(for_size - 1, 1 - TAIL) / ndtri(1 - TAIL) * math.sqrt(1 + 1 / for_mean))
