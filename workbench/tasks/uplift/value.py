"""What a model's effects are worth on rows that did not choose it: value, Qini curve, deciles."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from workbench.base.chart import Chart, Series
from workbench.base.columns import column_kind
from workbench.base.design_effect import Design
from workbench.base.influence import Influence
from workbench.base.metrics import mean, some
from workbench.base.text import number
from workbench.base.uncertainty import Estimate, estimate
from workbench.base.values import Result
from workbench.data.effects.cross_fitting import CrossFit
from workbench.deploy.policy import Policy
from workbench.evaluate.slices import cut_column

DECILES, CURVE_POINTS, MOST_COLUMNS = 10, 100, 5
MOST_DECIMALS, MOST_DIGITS = 6, 10  # beyond them, a number is written with an exponent
FEWEST_IN_ARM = 5  # of a part of the rows, for its effect to have an interval


def written_like(found: Sequence[Estimate]) -> Callable[[float], str]:
    """A format with as many decimals as give the narrowest interval two digits."""
    margins = [each.margin for each in found if each.margin > 0]
    if not margins or not -MOST_DECIMALS < (size := math.log10(min(margins))) < MOST_DIGITS:
        return partial(number, digits=3)
    decimals = max(1 - math.floor(size), 0)
    return lambda value: number(value) if math.isnan(value) else f"{value:z,.{decimals}f}"


def with_interval(found: Estimate) -> str:
    written = written_like([found])
    span = f"{written(found.low)} to {written(found.high)}" if found.has_interval else found.span
    return f"{written(found.value)} ({span})"


class Rule(Result):
    """A way to give out the arms. Its `value` is the mean outcome with the cost counted against
    it, and its `gain` how much better that is than treating no one.
    """

    name: str
    treated: float
    value: Estimate
    gain: Estimate


class Part(Result):
    """Some rows, with the effect that was predicted for them and the one that was measured."""

    name: str
    arm: str = ""  # without one, each row's best
    rows: int
    predicted: float
    measured: Estimate


@dataclass(frozen=True, eq=False)
class Valued:
    """`effects` are a model's predictions for the rows of `fit`, which it never saw."""

    fit: CrossFit
    design: Design
    effects: np.ndarray
    policy: Policy

    @cached_property
    def weights(self) -> np.ndarray:
        return np.ones(len(self.fit.y)) if self.fit.weights is None else self.fit.weights

    @cached_property
    def best_arms(self) -> np.ndarray:
        """Of each row, but the control."""
        return np.asarray(self.policy.gains(self.effects).argmax(axis=1) + 1)

    @cached_property
    def shares_ahead(self) -> np.ndarray:
        """For each row, the share that is treated before it, with half of those that tie."""
        _, places = np.unique(-self.policy.gains(self.effects).max(axis=1), return_inverse=True)
        sizes = np.bincount(places, self.weights) / self.weights.sum()
        return np.asarray((np.cumsum(sizes) - sizes / 2)[places])

    def _mean(self, values: np.ndarray) -> Estimate:
        return estimate(Influence.of_mean(values, self.fit.weights), self.design)

    def gains(self, actions: np.ndarray) -> np.ndarray:
        """Each row's score for getting its arm in place of the control."""
        gains = np.column_stack([np.zeros(len(actions)), self.policy.gains(self.fit.effects)])
        return np.asarray(gains[np.arange(len(actions)), actions])

    def rule(self, name: str, actions: np.ndarray) -> Rule:
        gains = self.gains(actions)
        return Rule(
            name=name,
            treated=mean(actions > 0, self.fit.weights),
            value=self._mean(self.fit.scores[:, 0] + self.policy.sign * gains),
            gain=self._mean(gains),
        )

    def lead_over(self, arm: int) -> Estimate:
        """Of the policy over giving everyone this arm, row by row."""
        everyone = np.full(len(self.effects), arm)
        return self._mean(self.gains(self.policy.actions(self.effects)) - self.gains(everyone))

    @cached_property
    def _improvements(self) -> np.ndarray:
        """Each row's score for its best arm, before the cost."""
        rows = np.arange(len(self.effects))
        return np.asarray(self.policy.sign * self.fit.effects[rows, self.best_arms - 1])

    def qini(self) -> Estimate:
        """The area between the Qini curve and that of a random order."""
        centred = self._improvements - mean(self._improvements, self.fit.weights)
        return self._mean((0.5 - self.shares_ahead) * centred)

    def qini_curve(self) -> Chart:
        places = np.unique(self.shares_ahead, return_inverse=True)[1]
        shares, totals = (
            np.r_[0, np.cumsum(np.bincount(places, each))] / self.weights.sum()
            for each in (self.weights, self.weights * self._improvements)
        )
        x = np.linspace(0, 1, CURVE_POINTS + 1)
        curve = np.interp(x, shares, totals).tolist()
        return Chart(
            series=[
                Series(kind="guide", x=[0, 100], y=[0, totals[-1]], label="random order"),
                Series(kind="line", x=(100 * x).tolist(), y=curve, label="the model's order"),
            ],
            x_label="% treated",
            y_label="improvement in the mean outcome",
            x_range=(0, 100),
        )

    def deciles(self) -> list[Part]:
        """The greatest gain first. Rows that tie stay together, so there may be fewer than ten."""
        tenths = (self.shares_ahead * DECILES).astype(int)
        return [
            self._part(str(place), np.flatnonzero(tenths == tenth), self.best_arms)
            for place, tenth in enumerate(np.unique(tenths), 1)
        ]

    def by_column(self, X: pd.DataFrame) -> list[Part]:
        """The levels of the columns that the predicted effects vary most with. No outcome has a
        say in which those are.
        """
        cuts = [cut_column(X[name]) for name in X if column_kind(X[name]) != "text"]
        predicted = pd.DataFrame(self.effects - self.effects[0])
        spreads = [predicted.groupby(cut.codes).transform("mean").var().sum() for cut in cuts]
        ranked = [cuts[k] for k in np.argsort(spreads)[::-1][:MOST_COLUMNS] if spreads[k] > 0]
        return [
            self._part(
                cut.rules[code], np.flatnonzero(cut.codes == code), np.full(len(X), arm), arm
            )
            for cut in ranked
            for arm in range(1, len(self.policy.arms))
            for code in np.unique(cut.codes)
        ]

    def _part(self, name: str, rows: np.ndarray, arms: np.ndarray, named_arm: int = 0) -> Part:
        cells, weights = (rows, arms[rows] - 1), some(self.fit.weights, rows)
        found = Influence.of_mean(self.fit.effects[cells], weights)
        got = self.fit.arms[rows]
        if min(np.sum(got == 0), np.sum(got == arms[rows])) < FEWEST_IN_ARM:
            measured = Estimate(value=np.nan, why="an arm has too few of these rows")
        else:
            measured = estimate(found, self.design.take(rows))
        return Part(
            name=name,
            arm=str(self.policy.arms[named_arm]) if named_arm else "",
            rows=len(rows),
            predicted=mean(self.effects[cells], weights),
            measured=measured,
        )
