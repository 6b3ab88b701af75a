"""Conformal prediction intervals for a number, from out-of-fold errors."""

import math

import numpy as np
from scipy.special import ndtri, stdtrit

from workbench.base.design_effect import Design
from workbench.base.influence import Influence, evenness
from workbench.base.metrics import Weights
from workbench.base.uncertainty import Estimate, estimate
from workbench.base.values import Result
from workbench.estimators.codegen import Script
from workbench.models.scoring import Predictions

COVERAGE = 0.9
# A band of predictions needs this many rows for its mean error to be known to within a tenth.
ROWS_IN_BAND = 60
MOST_BANDS = 10
# A band with almost no error would otherwise turn one ordinary miss into a huge ratio.
SMALLEST_SPREAD = 0.02
FEWEST_EFFECTIVE_ROWS = 3  # the effective sample size; at that, an interval is twice as wide


class Intervals(Result):
    """Errors are typically `spreads` at the predictions `knots`; an interval reaches `below` and
    `above` times that spread. `non_negative` keeps it from crossing zero.
    """

    knots: list[float]
    spreads: list[float]
    below: float
    above: float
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
        known = np.isfinite(predicted)
        non_negative, y, predicted = bool(y.min() >= 0), y[known], predicted[known]
        errors = y - predicted
        knots, spreads = _spread_by_band(predicted, np.abs(errors))
        ratios = errors / _spread_at(predicted, knots, spreads)
        ratios = np.sort(ratios) if weights is None else _evened(ratios, weights[known])
        # The conformal rank, with half of the misses allowed on each side.
        rank = max(math.floor((len(ratios) + 1) * (1 - COVERAGE) / 2 + 1e-9), 1)
        wider = _widening(errors, None if design is None else design.take(np.flatnonzero(known)))
        return cls(
            knots=knots,
            spreads=spreads,
            below=wider * max(-ratios[rank - 1], 0),
            above=wider * max(ratios[-rank], 0),
            non_negative=non_negative,
        )

    def bounds(self, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ends of the 90% interval, which always holds the prediction itself."""
        predicted = np.asarray(predicted, dtype=float)
        spread = _spread_at(predicted, self.knots, self.spreads)
        lower = predicted - self.below * spread
        if self.non_negative:
            lower = np.maximum(lower, np.minimum(predicted, 0))
        return lower, predicted + self.above * spread

    def source(self, script: Script) -> list[str]:
        """Lines that do what `bounds` does for `predicted`, and make the `answers`."""
        table = script.constant("SPREADS", dict(zip(self.knots, self.spreads, strict=True)))
        lines = [
            "# The 90% interval, from the size of out-of-fold errors at each prediction.",
            f"spread = np.interp(predicted, list({table}), list({table}.values()))",
        ]
        if slope := _slope(self.knots, self.spreads):
            lines += [f"spread += {slope!r} * np.maximum(predicted - max({table}), 0)"]
        lower = f"predicted - {self.below!r} * spread"
        lower = f"np.maximum({lower}, np.minimum(predicted, 0))" if self.non_negative else lower
        lines += [f"lower = {lower}"]
        lines += [f"upper = predicted + {self.above!r} * spread"]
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


def _evened(ratios: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """In order, as many equal rows as the weighted ones are worth."""
    rows = max(round(len(ratios) * evenness(weights)), 1)
    shares = (np.arange(rows) + 0.5) / rows
    return np.quantile(ratios, shares, weights=weights, method="inverted_cdf")


def _widening(errors: np.ndarray, design: Design | None) -> float:
    """The conformal rank takes rows to be independent, and needs 19 of them. Errors that are worth
    fewer widen the interval as Student's t does the normal one.
    """
    effect = design.effect(errors)[0] if design else 1.0
    worth, level = max(len(errors) / effect, FEWEST_EFFECTIVE_ROWS), (1 + COVERAGE) / 2
    if effect == 1 and (len(errors) + 1) * (1 - level) >= 1:
        return 1.0
    return float(stdtrit(worth - 1, level) / ndtri(level) * math.sqrt(1 + 1 / worth))


def _spread_by_band(predicted: np.ndarray, sizes: np.ndarray) -> tuple[list[float], list[float]]:
    """The middle of each band of predictions, and the mean size of its errors."""
    bands = int(np.clip(len(predicted) // ROWS_IN_BAND, 1, MOST_BANDS))
    edges = np.unique(np.quantile(predicted, np.arange(1, bands) / bands))
    band = np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]
    rows = np.bincount(band)
    floor = max(SMALLEST_SPREAD * sizes.mean(), np.finfo(float).tiny)
    spreads = np.maximum(np.bincount(band, sizes) / rows, floor)
    # Bands are pulled together as far as luck could explain their differences (James–Stein).
    logs, luck = np.log(spreads), np.var(sizes / spreads[band]) * np.mean(1 / rows)
    real = max(1 - luck / logs.var(), 0) if logs.var() > 0 else 0
    spreads = np.exp(logs.mean() + real * (logs - logs.mean()))
    return (np.bincount(band, predicted) / rows).tolist(), spreads.tolist()


def _spread_at(predicted: np.ndarray, knots: list[float], spreads: list[float]) -> np.ndarray:
    """Between the knots a line; past the last, errors that were growing go on growing."""
    beyond = np.maximum(predicted - knots[-1], 0)
    return np.interp(predicted, knots, spreads) + _slope(knots, spreads) * beyond


def _slope(knots: list[float], spreads: list[float]) -> float:
    reach = knots[-1] - knots[0]
    return max(spreads[-1] - spreads[0], 0) / reach if reach > 0 else 0
