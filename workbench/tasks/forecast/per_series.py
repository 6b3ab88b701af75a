"""Exponential smoothing and Theta, by statsmodels, for one series at a time."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.tsa.exponential_smoothing.ets import ETSModel
from statsmodels.tsa.forecasting.theta import ThetaModel
from statsmodels.tsa.seasonal import seasonal_decompose

from workbench.tasks.forecast.inputs import Inputs

FEWEST_VALUES, READ_VALUES, READ_SEASONS = 6, 300, 6


def series_forecasts(inputs: Inputs, model: str, series: int, origins: np.ndarray) -> np.ndarray:
    """A row for each origin; NaN where the series is too short, or the fit fails."""
    horizon, smoothing = inputs.panel.horizon, Smoothing()
    found = np.full((len(origins), horizon), np.nan)
    for row, origin in enumerate(origins):
        season, values = inputs.panel.season, inputs.filled[series, :origin]
        values = values[~np.isnan(values)][-max(READ_VALUES, READ_SEASONS * season) :]
        if len(values) < max(FEWEST_VALUES, 2 * season) or not np.ptp(values):
            continue
        size, forecast = np.abs(values).mean(), smoothing.forecast if model == "ets" else theta
        with suppress(ValueError, ArithmeticError):
            found[row] = size * forecast(values / size, season, horizon)
    return found


def theta(values: np.ndarray, season: int, horizon: int) -> np.ndarray:
    fitted = ThetaModel(values, period=season, deseasonalize=season > 1).fit()
    return np.asarray(fitted.forecast(horizon))


class Smoothing:
    """The form and its parameters are chosen at the first origin by AICc, and kept for the later.

    A series above zero is smoothed as its logarithm, so that its season grows with it.
    """

    def __init__(self) -> None:
        self.chosen: dict[bool, tuple[dict[str, Any], np.ndarray]] = {}

    def forecast(self, values: np.ndarray, season: int, horizon: int) -> np.ndarray:
        logged = bool(values.min() > 0.2 * np.median(values) > 0)
        values = np.log(values) if logged else values
        shape = seasonal_decompose(values, period=season).seasonal if season > 1 else 0 * values
        start = (values - shape)[: max(season, 3)].mean()

        def model(trend: bool, seasonal: bool) -> Any:
            return ETSModel(
                pd.Series(values),
                trend="add" if trend else None,
                damped_trend=trend,
                seasonal="add" if seasonal else None,
                seasonal_periods=season if seasonal else None,
                initialization_method="known",
                initial_level=start,
                initial_trend=np.diff(values - shape)[: max(2 * season, 6)].mean()
                if trend
                else None,
                initial_seasonal=shape[:season] if seasonal else None,
            )

        if logged not in self.chosen:
            forms = [
                {"trend": t, "seasonal": s} for t in (False, True) for s in {False, season > 1}
            ]
            fits = [model(**form).fit(disp=False) for form in forms]
            # The season's shape was fitted too, though outside the model.
            costs = [
                fit.aicc + 2 * (season - 1) * form["seasonal"]
                for fit, form in zip(fits, forms, strict=True)
            ]
            best = int(np.nanargmin(costs))
            self.chosen[logged] = forms[best], np.asarray(fits[best].params)
        form, parameters = self.chosen[logged]
        found = np.asarray(model(**form).smooth(parameters).forecast(horizon))
        return np.exp(found) if logged else found
