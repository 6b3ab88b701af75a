"""Forecasts from some origins, by one model that has seen nothing at or after them."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from workbench.estimators.boosting import grow_trees
from workbench.tasks.forecast.boosted import boosted
from workbench.tasks.forecast.catalog import BASELINE, DECOMPOSED, GLOBAL, PER_SERIES, PRETRAINED
from workbench.tasks.forecast.chronos import Chronos
from workbench.tasks.forecast.inputs import Asked, Inputs
from workbench.tasks.forecast.smoothing import smoothed

LEARNT_ROWS, FEWEST_LEARNT, CHUNK_ROWS = 40_000, 30, 200_000
FLAGGED_LEVELS = 12
RIDGE = 20  # the penalty, counted in distinct targets, since many examples share one
Predict = Callable[[pd.DataFrame], np.ndarray]


def forecasts(
    inputs: Inputs,
    model: str,
    origins: np.ndarray,
    some: slice,
    mean: bool,
    chronos: Chronos | None = None,
) -> np.ndarray:
    """By origin, by `some` of the series and by step. `origins` has a column for every series.

    A model learns up to the first row of them, and reads each series up to each. It aims at the
    `mean`, or else at the median. Where it has no answer, the baseline's
    stands in.
    """
    horizon, series = inputs.panel.horizon, np.arange(origins.shape[1])[some]
    if inputs.panel.holidays and model != BASELINE:
        ordinary, shares = inputs.without_holidays
        added = shares[series[:, None], origins[:, some, None] + np.arange(horizon)]
        return np.asarray(forecasts(ordinary, model, origins, some, mean, chronos) * (1 + added))
    every = [Asked.ahead_of(each, horizon) for each in origins]
    every = [each[np.isin(each.series, series)] for each in every]
    with warnings.catch_warnings(action="ignore"):
        if model in PER_SERIES:
            from workbench.tasks.forecast.per_series import series_forecasts  # slow to import

            each = (series_forecasts(inputs, model, k, origins[:, k]) for k in series)
            found = np.stack(list(each), axis=1).reshape(len(origins), -1)
        elif model == PRETRAINED:
            assert chronos
            found = chronos.forecasts(inputs.panel, series, origins[:, some], mean)
            found = found.reshape(len(origins), -1)
        elif model in DECOMPOSED:
            found = np.array([_of_adjusted(inputs, model, each, mean) for each in origins])
            found = found[:, some].reshape(len(origins), -1)
        elif model in GLOBAL:
            predict = _fitted(inputs, model, int(origins[0].max()), mean)
            found = np.array([_in_units(inputs, predict, asked) for asked in every])
        else:
            found = np.array([_of_last_seasons(inputs, model, asked) for asked in every])
    found = np.where(np.isfinite(found), found, [inputs.naive(asked) for asked in every])
    return found.reshape(len(origins), len(series), horizon)


def _of_adjusted(inputs: Inputs, model: str, origins: np.ndarray, mean: bool) -> np.ndarray:
    """It has no answer for a series that ended before the others."""
    panel, origin = inputs.panel, int(origins.max())
    found = (smoothed if model == "smoothing" else boosted)(panel, origin, mean)
    return np.where(origins[:, None] == origin, found, np.nan)


def _of_last_seasons(inputs: Inputs, model: str, asked: Asked) -> np.ndarray:
    alike = inputs.same_phase(inputs.filled, asked.series, asked, inputs.panel.season)
    if model == "seasonal_median":
        return np.asarray(np.nanmedian(alike[:3], axis=0))
    return np.asarray(np.nanmean(alike, axis=0) if model == "seasonal_mean" else alike[0])


def _in_units(inputs: Inputs, predict: Predict, asked: Asked) -> np.ndarray:
    parts = (asked[at : at + CHUNK_ROWS] for at in range(0, len(asked.step), CHUNK_ROWS))
    relative = np.concatenate([predict(inputs.matrix(each)) for each in parts])
    return np.asarray(
        inputs.centre(asked) + relative * inputs.scale[asked.series, asked.origin - 1]
    )


def examples(inputs: Inputs, cut: int) -> Asked:
    """Forecasts whose answers are known before `cut`, the later ones likelier to be drawn."""
    panel, rng = inputs.panel, np.random.default_rng(0)
    series, target = np.nonzero(~np.isnan(panel.values[:, :cut]))
    memory = max(cut / 2, 2 * max(panel.seasons, default=1))
    chances = np.exp((target - cut) / memory)
    drawn = rng.choice(
        len(series), min(LEARNT_ROWS, 2 * len(series) * panel.horizon), p=chances / chances.sum()
    )
    step = rng.integers(1, panel.horizon + 1, len(drawn))
    asked = Asked(series[drawn], target[drawn] + 1 - step, step)
    begun = np.argmax(~np.isnan(panel.values), axis=1)[asked.series]
    # A series that began later is let in at once, so that models know new ones.
    return asked[asked.origin - begun >= np.where(begun > 0, 1, min(panel.season, cut // 2))]


def _fitted(inputs: Inputs, model: str, cut: int, mean: bool) -> Predict:
    asked = examples(inputs, cut) if not np.isnan(inputs.panel.values[:, :cut]).all() else None
    if asked is None or len(asked.step) < FEWEST_LEARNT:
        return lambda X: np.full(len(X), np.nan)
    scale = inputs.scale[asked.series, asked.origin - 1]
    y = (inputs.panel.values[asked.series, asked.target] - inputs.centre(asked)) / scale
    # An error counts by its series' usual one, or noisy series would drown the others.
    weights = scale / inputs.noise[asked.series, asked.origin - 1]
    weights = np.minimum(weights / np.median(weights), 5)
    distinct = len(np.unique(asked.series * cut + asked.target))
    X = inputs.matrix(asked)
    return (_linear if model == "linear" else _trees)(inputs, X, y, weights, distinct, mean)


def _linear(
    inputs: Inputs,
    X: pd.DataFrame,
    y: np.ndarray,
    weights: np.ndarray,
    distinct: int,
    mean: bool,
) -> Predict:
    """Each weight may fade with the step. Reweighting rows makes squared errors absolute."""
    columns = [name for name in X if ": " in name and "of the series" not in name]
    own = [
        n for n in X if ": " not in n and n not in ("size", "step", "noise") and "place in" not in n
    ]
    numbers = [name for name in columns if not inputs.is_coded(name)]
    middle, spread = X[numbers].mean(), X[numbers].std().replace(0, 1) / np.std(y)

    def design(X: pd.DataFrame) -> np.ndarray:
        flags = [
            X[[name]].to_numpy() == np.arange(FLAGGED_LEVELS)
            for name in columns
            if name not in numbers
        ]
        others = ((X[numbers] - middle) / spread).to_numpy()
        plain = np.nan_to_num(np.hstack([X[own].to_numpy(), others]), posinf=0, neginf=0)
        near = X[["step"]].to_numpy() ** -0.5
        return np.hstack([plain, plain * (near - 0.5), *(np.std(y) * each for each in flags)])

    matrix, share = design(X), weights**2 if mean else weights
    ridge = Ridge(fit_intercept=False)
    for _ in range(1 if mean else 4):
        share = share / share.mean()
        ridge.set_params(alpha=RIDGE * len(y) / distinct * np.average(y**2, weights=share) + 1e-12)
        misses = np.abs(y - ridge.fit(matrix, y, share).predict(matrix))
        share = weights / np.maximum(misses, np.median(misses) / 3 + 1e-9)
    return lambda X: np.asarray(ridge.predict(design(X)))


def _trees(
    inputs: Inputs,
    X: pd.DataFrame,
    y: np.ndarray,
    weights: np.ndarray,
    distinct: int,
    mean: bool,
) -> Predict:
    """They start from the recent seasons' shape, which they would need many splits to draw."""

    def start(X: pd.DataFrame) -> np.ndarray:
        return np.nan_to_num(
            X["median of 3 seasons" if inputs.panel.season > 1 else "1 back"].to_numpy()
        )

    loss: dict[str, Any] = {} if mean else {"objective": "l1"}
    booster = grow_trees(
        X.to_numpy(float),
        y - start(X),
        0,
        list(map(inputs.is_coded, X)),
        150,
        weights=weights**2 if mean else weights,
        learning_rate=0.06,
        num_leaves=int(np.clip(distinct // 200, 4, 31)),
        min_data_in_leaf=int(np.clip(10 * len(y) / distinct, 20, len(y) // 8 + 1)),
        feature_fraction=0.5,
        lambda_l2=0.0,
        **loss,
    )
    return lambda X: np.asarray(start(X) + booster.predict(X.to_numpy(float), num_threads=1))
