"""The distribution around a forecast, learnt from the errors of its backtests.

A regression says how large each error is likely to be. The errors in units of that size give the
shape, apart for forecasts that are surer and less sure, since those near zero are skewed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import GammaRegressor

from workbench.tasks.forecast.backtest import Backtest, finished
from workbench.tasks.forecast.inputs import Asked, Inputs

BOUNDS = (0.05, 0.95)
FEWEST_ERRORS, MOST_ERRORS = 10, 30_000


@dataclass(frozen=True)
class Spread:
    powers: np.ndarray
    errors: np.ndarray

    @classmethod
    def of(cls, test: Backtest, predicted: np.ndarray) -> "Spread":
        origin, series, step = np.nonzero(~np.isnan(test.actual - predicted))
        if len(origin) < FEWEST_ERRORS:
            return cls(np.zeros(2), np.array([np.nan]))
        kept = np.random.default_rng(0).permutation(len(origin))[:MOST_ERRORS]
        at = origin[kept], series[kept], step[kept]
        asked = Asked(at[1], test.origins[at[0]], at[2] + 1)
        noise, signs = _signs(test.inputs, asked, predicted[at])
        errors = (test.actual[at] - predicted[at]) / noise
        powers = GammaRegressor(alpha=0.01).fit(signs, np.abs(errors) + 0.01).coef_
        return cls(powers, errors / np.exp(signs @ powers))

    def quantiles(
        self, inputs: Inputs, predicted: np.ndarray, origins: np.ndarray, levels: Sequence[float]
    ) -> np.ndarray:
        """By level, series and step, around forecasts from an origin for each series."""
        asked = Asked.ahead_of(origins, predicted.shape[1])
        noise, signs = _signs(inputs, asked, predicted.ravel())
        sizes = (noise * np.exp(signs @ self.powers)).reshape(predicted.shape)
        found = predicted + np.quantile(self.errors, levels)[:, None, None] * sizes
        return finished(inputs, found, origins[None], False)


def _signs(inputs: Inputs, asked: Asked, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    now = asked.series, asked.origin - 1
    level = np.log(np.abs(predicted) / inputs.scale[now] + 0.05)
    return inputs.noise[now], np.column_stack([level, np.log(asked.step)])


def backtest_bounds(test: Backtest, predicted: np.ndarray) -> np.ndarray:
    """The lower and the upper bounds of the backtests, each origin's learnt from the others."""
    found = []
    for row, origins in enumerate(test.for_every_series):
        others = predicted.copy()
        others[row] = np.nan
        found.append(
            Spread.of(test, others).quantiles(test.inputs, predicted[row], origins, BOUNDS)
        )
    return np.stack(found, axis=1)
