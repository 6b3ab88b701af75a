"""Prediction intervals for a number: quantile regression of the out-of-fold errors on the
prediction, with a line for each end that bends at some knots. Where it pays, a few columns then
scale the width.
"""

import math
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.optimize import linprog
from scipy.special import ndtri, stdtrit

from workbench.base.columns import sample_positions
from workbench.base.design_effect import Design
from workbench.base.influence import Influence, evenness
from workbench.base.metrics import Weights
from workbench.base.splits import Scheme
from workbench.base.uncertainty import Estimate, estimate
from workbench.base.values import Result
from workbench.estimators.codegen import Script
from workbench.evaluate import error_scale
from workbench.evaluate.error_scale import Factor, choose_factors, crowded_shares
from workbench.models.scoring import Predictions

COVERAGE = 0.9
TAIL = (1 - COVERAGE) / 2
KNOT_ROWS, MOST_KNOTS = 12, 10  # k knots take k³ times so many rows: two take 96, and five 1,500
KNOT_GROUPS = 10  # for each knot, where it is mostly the groups whose predictions differ
MOST_ROWS = 20_000  # they fix the cover at each knot to within a point
GRAIN = 1e-6  # of a large error; predictions that differ by less are the same
SLACK = 1e-9  # so that rounding cannot put an end just inside a common value, such as zero
FEWEST_EFFECTIVE_ROWS = 3  # the effective sample size; at that, an interval is twice as wide

Rows: TypeAlias = pd.DataFrame | None  # with the columns of the factors, if there are any


class Intervals(Result):
    """At the predictions `knots`, an interval reaches so far `below` and `above` them. Those of
    the two that are `scaled` are then multiplied by the `factors` of the row's cells.
    `non_negative` keeps it from crossing zero.
    """

    knots: list[float]
    below: list[float]
    above: list[float]
    non_negative: bool
    factors: list[Factor] = []
    scaled: list[str] = []

    @classmethod
    def of(
        cls,
        y: np.ndarray,
        predicted: np.ndarray,
        design: Design | None = None,
        weights: Weights = None,
        X: Rows = None,
        factors: list[Factor] | None = None,
    ) -> "Intervals":
        """From out-of-fold predictions. Rows that no fold scored (NaN) are passed over.

        The factors are chosen among the columns of `X`, unless they are given.
        """
        errors, known = y - predicted, np.flatnonzero(np.isfinite(predicted))
        design = design or Design(Scheme(), len(y))
        weights = np.ones(len(y)) if weights is None else weights / weights[known].mean()
        # An end that must reach a common extreme, such as zero, has as far to go in every row.
        extremes = {"below": y.min(), "above": y.max()}
        scaled = [side for side, extreme in extremes.items() if np.mean(y == extreme) < TAIL]
        if factors is None and X is not None and scaled:
            few = known[sample_positions(len(known), error_scale.MOST_ROWS, 0)]
            given = errors[few], predicted[few], design.take(few), weights[few]
            factors = choose_factors(X.iloc[few], *given)
        factors, scaled = (factors, scaled) if factors else ([], [])
        scale = _scale(factors, X)
        wider = _widening(errors[known], design.take(known)) + SLACK
        rows = known[sample_positions(len(known), MOST_ROWS, 0)]
        # In units of a large error, since the solver's tolerances are absolute.
        sizes = np.abs(errors[rows])
        unit = np.quantile(sizes, COVERAGE) or sizes.max() or 1.0
        predicted, weights = predicted[rows] / unit, weights[rows]
        knots = _knots(predicted, weights, design.take(rows).groups)

        def reaches(side: str, misses: np.ndarray) -> list[float]:
            misses = (misses / scale if side in scaled else misses)[rows] / unit
            return list((unit * wider * _reaches(misses, predicted, weights, knots)).tolist())

        return cls(
            knots=(unit * knots).tolist(),
            below=reaches("below", -errors),
            above=reaches("above", errors),
            non_negative=bool(y.min() >= 0),
            factors=factors,
            scaled=scaled,
        )

    @property
    def columns(self) -> list[str]:
        """Those that the width reads."""
        return [factor.column for factor in self.factors]

    def bounds(self, predicted: np.ndarray, X: Rows = None) -> tuple[np.ndarray, np.ndarray]:
        """The ends of the 90% interval, which always holds the prediction itself."""
        predicted, scale = np.asarray(predicted, dtype=float), _scale(self.factors, X)
        beyond = np.maximum(predicted - self.knots[-1], 0)
        below, above = (
            (np.interp(predicted, self.knots, reaches) + self.growth(reaches) * beyond)
            * (scale if side in self.scaled else 1)
            for side, reaches in (("below", self.below), ("above", self.above))
        )
        lower = predicted - below
        if self.non_negative:
            lower = np.maximum(lower, np.minimum(predicted, 0))
        return lower, predicted + above

    def growth(self, reaches: list[float]) -> float:
        """The slope past the last knot, where errors that were growing go on growing."""
        span = self.knots[-1] - self.knots[0]
        return max(reaches[-1] - reaches[0], 0) / span if span > 0 else 0.0

    def scale_source(self, script: Script) -> list[str]:
        """Lines that give the `new` rows their scale, before any step changes their cells."""
        if not self.factors:
            return []
        lines = [
            "",
            "# How these columns scale the 90% interval, as logarithms.",
            "logs = np.zeros(len(new))",
        ]
        for factor in self.factors:
            cells, (*logs, other) = f"new[{script(factor.column)}]", factor.logs
            if factor.knots:
                points = [script.constant(*each) for each in (("AT", factor.knots), ("LOGS", logs))]
                between = f"np.interp({cells}, {', '.join(points)})"
                lines += [f"logs += np.where(np.isfinite({cells}), {between}, {other!r})"]
            else:
                table = script.constant("LOGS", dict(zip(factor.levels, logs, strict=True)))
                lines += [f"logs += {cells}.map({table}).fillna({other!r}).to_numpy(float)"]
        return [*lines, "error_scale = np.exp(logs)"]

    def source(self, script: Script) -> list[str]:
        """Lines that do what `bounds` does for `predicted`, and make the `answers`."""
        knots = script.constant("KNOTS", self.knots)
        lines = ["# The 90% interval, from the out-of-fold errors at each size of prediction."]
        for side, reaches in (("below", self.below), ("above", self.above)):
            table = script.constant(side.upper(), reaches)
            lines += [f"{side} = np.interp(predicted, {knots}, {table})"]
            if growth := self.growth(reaches):
                lines += [f"{side} += {growth!r} * np.maximum(predicted - {knots}[-1], 0)"]
            if side in self.scaled:
                lines += [f"{side} *= error_scale"]
        lower = "predicted - below"
        lower = f"np.maximum({lower}, np.minimum(predicted, 0))" if self.non_negative else lower
        lines += [f"lower = {lower}", "upper = predicted + above"]
        return [*lines, 'answers = {"prediction": predicted, "lower": lower, "upper": upper}']

    def covers(self, y: np.ndarray, predicted: np.ndarray, X: Rows = None) -> np.ndarray:
        lower, upper = self.bounds(predicted, X)
        return (lower <= y) & (y <= upper)


def coverage_of(intervals: Intervals, rows: Predictions) -> Estimate:
    """The share of rows that lie inside intervals which were set on other rows.

    A few groups may all be well covered, so those other rows show how much groups differ.
    """

    def share(some: Predictions) -> tuple[Influence, Design]:
        covered = intervals.covers(some.y, some.predicted, some.X).astype(float)
        return Influence.of_mean(covered, some.weights), some.design

    return estimate(*share(rows), (0, 1), more=share(rows.more) if rows.more else None)


def _scale(factors: list[Factor], X: Any) -> np.ndarray:
    return np.asarray(np.exp(sum(each.logs_for(X[each.column]) for each in factors)))


def _knots(predicted: np.ndarray, weights: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Quantiles of the predictions. A line through a few groups would fit the error of each, which
    a new group does not share.
    """
    rows = len(predicted) * evenness(weights)
    count = int(np.clip(np.cbrt(rows / KNOT_ROWS), 1, MOST_KNOTS))
    if groups is not None:
        within = predicted - pd.Series(predicted).groupby(groups).transform("mean")
        if within.var() < predicted.var() / 2:
            count = int(np.clip(len(np.unique(groups)) // KNOT_GROUPS, 1, count))
    knots = np.quantile(predicted, crowded_shares(count), weights=weights, method="inverted_cdf")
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


def _widening(errors: np.ndarray, design: Design) -> float:
    """A quantile takes rows to be independent, and needs 19 of them. Errors that tell less about
    their mean, or about their size, widen the interval as Student's t does the normal one.
    """
    effects = [design.effect(each)[0] for each in (errors, np.abs(errors))]
    if max(effects) == 1 and (len(errors) + 1) * TAIL >= 1:
        return 1.0
    for_mean, for_size = (max(len(errors) / each, FEWEST_EFFECTIVE_ROWS) for each in effects)
    if design.shortfall:  # so few groups or periods cannot show that their sizes are alike
        for_size = min(for_size, for_mean)
    return float(stdtrit(for_size - 1, 1 - TAIL) / ndtri(1 - TAIL) * math.sqrt(1 + 1 / for_mean))
