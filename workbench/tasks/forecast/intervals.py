"""The distribution around a forecast, learnt from the errors of its backtests.

A regression says how large each error is likely to be. The shape starts as a gamma distribution,
which is skewed as an amount near zero is, and moves to that of the errors as they grow in number.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv, ndtr, ndtri, stdtrit
from sklearn.linear_model import GammaRegressor

from workbench.tasks.forecast.backtest import Backtest
from workbench.tasks.forecast.inputs import Asked, Inputs

BOUNDS = (0.05, 0.95)
FEWEST_ERRORS, MOST_ERRORS = 10, 20_000
MOST_GROUPS, GROUP_ERRORS = 6, 150
USUAL_POWERS = (0.25, 0.5, 0.15)  # of the first `_signs`, which the regression starts from
PENALTY, HALF_TRUST = 6, 100  # both in independent errors
DEVIATION = 1.35  # of normal errors, over their mean size once the largest are cut down
RELATIVE_SIZES = np.geomspace(1e-4, 2, 80)  # an amount's mean error is under twice its mean
TAIL_FREEDOM = 8  # of the t distribution whose far tails the shape takes


@dataclass(frozen=True)
class Spread:
    """`groups` hold errors over their expected sizes, by how large those are beside the forecast.

    `trust` is their share in the shape. With no groups there were too few errors to say anything.
    """

    mean: bool
    powers: np.ndarray
    factor: float = np.nan
    groups: tuple[np.ndarray, ...] = ()
    centres: tuple[float, ...] = ()
    trust: float = 0

    @classmethod
    def of(cls, test: Backtest, predicted: np.ndarray) -> "Spread":
        inputs = test.inputs
        has_varied = test.at_origins(inputs.naive_rmse) > 0
        cells = np.flatnonzero(~np.isnan(test.actual - predicted) & has_varied)
        if len(cells) < FEWEST_ERRORS:
            return cls(test.mean, np.zeros(0))
        # The errors from one origin are far from independent.
        independent = test.windows * np.sqrt(len(cells) / len(test.origins))
        cells = np.random.default_rng(0).choice(cells, min(len(cells), MOST_ERRORS), replace=False)
        at = np.unravel_index(cells, predicted.shape)
        asked = Asked(at[1], test.origins[at[0]], at[2] + 1)
        noise, signs = _signs(inputs, asked, predicted[at])
        errors = (test.actual[at] - predicted[at]) / noise

        usual = np.pad(USUAL_POWERS, (0, signs.shape[1] - len(USUAL_POWERS)))
        sizes = np.abs(errors) / np.exp(signs @ usual)
        sizes = np.minimum(sizes, np.quantile(sizes, BOUNDS[1], method="lower"))
        fitted = GammaRegressor(alpha=PENALTY / independent, solver="newton-cholesky")
        fitted.fit(signs, sizes + sizes.mean() / 50 + 1e-12)
        powers, factor = usual + fitted.coef_, float(np.exp(fitted.intercept_))
        sizes = factor * np.exp(signs @ powers)

        relative = np.log(_relative(inputs, asked, predicted[at], sizes * noise))
        count = int(np.clip(len(cells) // GROUP_ERRORS, 1, MOST_GROUPS))
        groups = np.array_split(np.argsort(relative), count)
        return cls(
            test.mean,
            powers,
            factor,
            tuple(_unbiased(errors[each] / sizes[each], test.mean) for each in groups),
            tuple(float(np.median(relative[each])) for each in groups),
            independent**2 / (independent**2 + HALF_TRUST**2),
        )

    def quantiles(
        self, inputs: Inputs, predicted: np.ndarray, origins: np.ndarray, levels: Sequence[float]
    ) -> np.ndarray:
        """By level, series and step, around forecasts from an origin for each series."""
        if not self.groups:
            return np.full((len(levels), *predicted.shape), np.nan)
        asked, middle = Asked.ahead_of(origins, predicted.shape[1]), predicted.ravel()
        noise, signs = _signs(inputs, asked, middle)
        sizes = noise * self.factor * np.exp(signs @ self.powers)
        relative = np.log(_relative(inputs, asked, middle, sizes))
        seen = np.array([np.quantile(each, levels) for each in self.groups]).T
        found = np.empty((len(levels), len(middle)))
        for row, level in enumerate(levels):
            usual = np.interp(relative, np.log(RELATIVE_SIZES), _gamma_errors(level, self.mean))
            own = np.interp(relative, self.centres, seen[row])
            found[row] = middle + sizes * ((1 - self.trust) * usual + self.trust * own)
        now = asked.series, asked.origin - 1
        found = np.where(inputs.is_amount[now], np.maximum(found, 0), found)
        found = np.where(inputs.is_whole[now], found.round(), found)
        return found.reshape(len(levels), *predicted.shape)


def _signs(inputs: Inputs, asked: Asked, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each series' noise, and what foretells how many times that an error will be."""
    panel, now = inputs.panel, (asked.series, asked.origin - 1)
    noise, scale = inputs.noise[now], inputs.scale[now]
    level = np.where(inputs.is_amount[now], np.abs(predicted), scale) + 0.03 * scale
    alike = inputs.same_phase(inputs.filled, asked.series, asked, panel.season)
    with warnings.catch_warnings(action="ignore"):  # of series with no such past
        in_season = np.nanmean(np.abs(np.diff(alike, axis=0)), axis=0)
    ratios = (
        asked.step,
        level / noise,
        inputs.roughness[now] / noise + 0.1,
        in_season / noise + 0.3,
        np.abs(predicted - alike[0]) / noise + 0.5,
    )
    signs = [np.log(each) for each in ratios]
    for name in sorted(panel.ahead):
        then, usual = panel.ahead[name][asked.series, asked.target], inputs.others[name][1][now]
        gap = np.abs(then - usual) if name in panel.coded else then - usual
        signs.append(np.clip(gap / (2 * inputs.deviations[name][now] + 1e-12), -1, 1))
    if panel.holidays:
        effects = inputs.without_holidays[1][asked.series, asked.target]
        signs.append(np.minimum(2 * np.abs(effects), 1))
    return noise, np.nan_to_num(np.column_stack(signs))


def _relative(inputs: Inputs, asked: Asked, predicted: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The expected error over the forecast. It is least for a series that has no floor at zero."""
    least, most = RELATIVE_SIZES[[0, -1]]
    relative = np.maximum(sizes / np.maximum(predicted, sizes / most), least)
    return np.where(inputs.is_amount[asked.series, asked.origin - 1], relative, least)


def _unbiased(errors: np.ndarray, mean: bool) -> np.ndarray:
    """A few origins' bias is chance, and says nothing of the next."""
    return np.asarray(errors - (errors.mean() if mean else np.median(errors)))


def _gamma_errors(level: float, mean: bool) -> np.ndarray:
    """For each of `RELATIVE_SIZES`, the quantile of a gamma's errors over their mean size."""
    same_at_bounds = ndtri(BOUNDS[1]) / stdtrit(TAIL_FREEDOM, BOUNDS[1])
    level = np.clip(ndtr(stdtrit(TAIL_FREEDOM, level) * same_at_bounds), 1e-15, 1 - 1e-15)
    shapes = (RELATIVE_SIZES * (DEVIATION + 0.15 * RELATIVE_SIZES)) ** -2
    found = gammaincinv(shapes, level) / shapes
    if mean:
        return np.asarray((found - 1) / RELATIVE_SIZES)
    # Around a median of zero, the mean error is the mean itself.
    return np.asarray((found - gammaincinv(shapes, 0.5) / shapes) / np.minimum(RELATIVE_SIZES, 1))


def backtest_bounds(test: Backtest, predicted: np.ndarray) -> np.ndarray:
    """The lower and the upper bounds of the backtests, each origin's learnt from the others."""
    found = []
    for row, origins in enumerate(test.for_every_series):
        others = predicted.copy()
        others[row] = np.nan
        spread = Spread.of(test, others)
        found.append(spread.quantiles(test.inputs, predicted[row], origins, BOUNDS))
    return np.stack(found, axis=1)
