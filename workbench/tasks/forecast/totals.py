"""Totals over series and over periods, and their distribution, from the errors of totals.

The errors of series go together, and so do those of neighbouring periods. So an interval of a total
cannot be made from the intervals of its parts. benchmarks/totals.py measures these.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from workbench.tasks.forecast.backtest import Backtest
from workbench.tasks.forecast.inputs import Inputs
from workbench.tasks.forecast.panel import Panel

FEWEST_ORIGINS, FEWEST_GROUPS = 2, 10
SHAPE_FREEDOM = 30  # with so many degrees of freedom, the errors' own shape counts as much as t's
QUIET_LEVEL = 0.1  # of a total's usual size; a forecast of zero is as unsure as one of this
OPTIMISM = 1.1  # of the backtests, on which the model was chosen, and which grow old
MANY_ERRORS, MOST_SIGNAL = 200, 100


def why_no_totals(panel: Panel, mean: bool) -> str:
    """Empty if its forecasts may be added up. They aim at the `mean`, or else at the median."""
    if not panel.adds_up:
        return (
            f"The values are not amounts that add up (`forecast.repeats` is `{panel.repeats}`), so "
            "they have no totals."
        )
    if not mean:
        return (
            "This forecast is of medians, whose sum can be far from the total. For totals, race "
            "again with `forecast.point` set to `mean` (--point mean)."
        )
    return ""


@dataclass(frozen=True, eq=False)
class Groups:
    """A panel's series, gathered by some of their columns. By none, there is one group."""

    inputs: Inputs
    keys: pd.DataFrame
    codes: np.ndarray  # the group of each series
    among: np.ndarray | None  # marks the series whose history counts, if not all

    @classmethod
    def of(cls, inputs: Inputs, by: Sequence[str], among: np.ndarray | None = None) -> "Groups":
        keys = inputs.panel.keys[list(by)]
        codes = np.zeros(len(keys), int)
        if by:
            codes = keys.groupby(list(by), dropna=False).ngroup().to_numpy()
        firsts = np.unique(codes, return_index=True)[1]
        return cls(inputs, keys.iloc[firsts].reset_index(drop=True), codes, among)

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Over the series, which are the last axis but one. What is unknown adds nothing."""
        order = np.argsort(self.codes, kind="stable")
        starts = np.searchsorted(self.codes[order], np.arange(len(self.keys)))
        return np.asarray(np.add.reduceat(np.nan_to_num(values)[..., order, :], starts, axis=-2))

    @cached_property
    def summed(self) -> Inputs:
        """A series for each group. A gap in one of its series is imputed, so that it is no dip."""
        panel = self.inputs.panel
        is_alive = np.arange(panel.periods) < panel.origins[:, None]
        if self.among is not None:
            is_alive &= self.among[:, None]
        filled = np.where(is_alive, self.inputs.filled, np.nan)
        has_begun = np.maximum.accumulate(self.sum(~np.isnan(filled) * 1.0) > 0, axis=1)
        values = np.where(has_begun, self.sum(filled), np.nan)
        sizes = np.nan_to_num(np.abs(filled)).mean(axis=1, keepdims=True)
        with np.errstate(invalid="ignore"):
            ahead = {
                name: self.sum(sizes * matrix) / self.sum(sizes * ~np.isnan(matrix))
                for name, matrix in panel.ahead.items()
                if name not in panel.coded or np.nanmax(matrix, initial=0) <= 1
            }
        of_series: dict[str, Any] = {
            "past": {},
            "static": {},
            "coded": frozenset(),
            "latest": None,
            "closed": None,
        }
        return Inputs(replace(panel, keys=self.keys, values=values, ahead=ahead, **of_series))

    def backtests(self, test: Backtest, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The forecast and the actual totals of the values that are known; NaN where none is."""
        known = ~np.isnan(test.actual - predicted)
        has_any = self.sum(known * 1.0) > 0
        forecast, actual = (self.sum(np.where(known, each, 0)) for each in (predicted, test.actual))
        return np.where(has_any, forecast, np.nan), np.where(has_any, actual, np.nan)


def running_sums(values: np.ndarray, length: int) -> np.ndarray:
    """Of every `length` steps in a row; NaN where none of them is known."""

    def sums(each: np.ndarray) -> np.ndarray:
        return np.asarray(np.lib.stride_tricks.sliding_window_view(each, length, -1).sum(axis=-1))

    return np.where(sums(~np.isnan(values)) > 0, sums(np.nan_to_num(values)), np.nan)


@dataclass(frozen=True, eq=False)
class TotalSpread:
    """The errors of totals of `length` periods, in units of their `_sizes`.

    They grow with the step to the power `growth`, and with a group's `_signal` to the power
    `shared`, since a shock to all counts for more where there is little noise. They tell as much
    as `freedom` independent ones.
    """

    length: int
    growth: float
    shared: float
    errors: np.ndarray
    freedom: float

    @classmethod
    def of(
        cls,
        summed: Inputs,
        origins: np.ndarray,
        forecast: np.ndarray,
        actual: np.ndarray,
        length: int,
    ) -> "TotalSpread":
        """From the `Groups.backtests` of these origins."""
        forecast, actual = running_sums(forecast, length), running_sums(actual, length)
        errors = (actual - forecast) / _sizes(summed, origins, forecast, length)
        is_scored = ~np.isnan(errors).all(axis=(1, 2))
        errors, origins = errors[is_scored], origins[is_scored]
        if len(origins) < FEWEST_ORIGINS:
            return cls(length, 0, 0, np.array([np.nan]), 1)
        steps, signal = _middles(errors.shape[2], length), _signal(summed, origins)
        growth, shared = _power(errors, steps, axis=(0, 1)), 0.0
        if errors.shape[1] >= FEWEST_GROUPS:
            shared = _power(errors, signal.mean(axis=(0, 2)), axis=(0, 2))
        errors = errors / (steps**growth * signal**shared)
        windows = min(len(origins), 1 + np.ptp(origins) / summed.panel.horizon)
        return cls(length, growth, shared, errors[~np.isnan(errors)], windows * _freedom(errors))

    def quantiles(
        self, summed: Inputs, origin: int, forecast: np.ndarray, levels: Sequence[float]
    ) -> np.ndarray:
        """By level, group and first step, around a forecast by group and step.

        Few errors say only how large errors are, as in Student's t. Many also give the shape.
        """
        totals = running_sums(forecast, self.length)
        at = np.array([origin])
        sizes = _sizes(summed, at, totals[None], self.length) * _signal(summed, at) ** self.shared
        sizes = sizes * _middles(totals.shape[1], self.length) ** self.growth
        student, normal = stdtrit(self.freedom, levels), ndtri(levels)
        widened = np.divide(student, normal, out=np.ones(len(levels)), where=normal != 0)
        seen = np.quantile(self.errors, levels) * widened
        trust = self.freedom**2 / (self.freedom**2 + SHAPE_FREEDOM**2)
        reach = trust * seen + (1 - trust) * student * _deviation(self.errors)
        reach = np.sort(reach)[np.argsort(np.argsort(levels))]  # so that they never cross
        found = totals + OPTIMISM * reach[:, None, None] * sizes
        is_amount = ~(summed.panel.values[:, :origin] < 0).any(axis=1, keepdims=True)
        return np.where(is_amount, np.maximum(found, 0), found)


def _sizes(summed: Inputs, origins: np.ndarray, totals: np.ndarray, length: int) -> np.ndarray:
    """How large an error is likely to be: a group's noise, and more where more is forecast."""
    both = summed.steady_noise, summed.scale
    noise, scale = (each[:, origins - 1].T[:, :, None] for each in both)
    return np.asarray(noise * np.sqrt(np.abs(totals) / (length * scale) + QUIET_LEVEL))


def _signal(summed: Inputs, origins: np.ndarray) -> np.ndarray:
    """A group's size over its noise, from 1 for one that is all noise."""
    ratio = summed.scale[:, origins - 1] / summed.noise[:, origins - 1]
    return np.asarray(1 + np.minimum(ratio, MOST_SIGNAL).T[:, :, None])


def _deviation(errors: np.ndarray) -> float:
    """Of many errors, the one that gives their 90% interval, since a few wild ones would decide."""
    if len(errors) > MANY_ERRORS:
        return float(np.quantile(np.abs(errors), 0.9) / ndtri(0.95))
    return float(np.sqrt(np.mean(errors**2)))


def _middles(totals: int, length: int) -> np.ndarray:
    return np.arange(totals) + (length + 1) / 2


def _power(errors: np.ndarray, cause: np.ndarray, axis: tuple[int, int]) -> float:
    """From 0 to 1: the power of `cause` that the errors' mean size over `axis` follows."""
    sizes = np.ma.masked_invalid(np.abs(errors)).mean(axis=axis).filled(0)
    x, y = np.log(cause[sizes > 0]), np.log(sizes[sizes > 0])
    if len(x) < 2 or x.std() < 1e-6:
        return 0
    return float(np.clip(np.polyfit(x, y, 1)[0], 0, 1))


def _freedom(errors: np.ndarray) -> float:
    """How many independent errors one origin's are worth, by Satterthwaite's tr(C)² / tr(C²).

    The products of different origins' errors estimate tr(C²) without the covariances C.
    """
    rows = np.nan_to_num(errors.reshape(len(errors), -1))
    if rows.size > MANY_ERRORS:  # or one wild error would decide
        rows = rows.clip(*np.quantile(rows, [0.01, 0.99]))
    products = rows @ rows.T
    across = np.mean(products[~np.eye(len(rows), dtype=bool)] ** 2)
    freedom = np.diag(products).mean() ** 2 / across if across else np.inf
    return float(np.clip(freedom, 1, rows.shape[1]))
