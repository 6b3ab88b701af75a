"""Chronos-2, a pretrained model that forecasts a series from its past and the known columns."""

import math
import time
from typing import Any

import numpy as np

from workbench.base.jobs.pool import own_threads
from workbench.base.pretrained.networks import chronos_quantiles
from workbench.base.pretrained.process import TORCH
from workbench.base.pretrained.weights import Weights
from workbench.base.values import Result
from workbench.tasks.forecast.panel import Panel

PATCH = 16  # periods that it reads as one token
CONTEXTS = (2048, 1024, 512)  # on hours and days, 128 periods did far worse
TAIL = 0.05
TIMED_SERIES, TIMED_PERIODS = 16, 128


class Chronos(Result):
    """It reads the last `context` periods of each series."""

    pretrained: Weights
    context: int

    def forecasts(
        self, panel: Panel, series: np.ndarray, origins: np.ndarray, mean: bool
    ) -> np.ndarray:
        """By origin, series and step. `origins` has a column for each of the `series`."""
        found = np.full((*origins.shape, panel.horizon), np.nan)
        asked = {
            at: self._past(panel, int(series[at[1]]), int(origins[at]))
            for at in np.ndindex(origins.shape)
        }
        if asked := {at: each for at, each in asked.items() if len(each["target"])}:
            levels, quantiles = self._quantiles(list(asked.values()), panel.horizon)
            for at, each in zip(asked, quantiles, strict=True):
                found[at] = point_forecast(np.array(levels), each, asked[at]["target"], mean)
        return found

    def _past(self, panel: Panel, series: int, origin: int) -> dict[str, Any]:
        start = max(origin - self.context, 0)
        known = np.flatnonzero(~np.isnan(panel.values[series, start:origin]))
        start = start + known[0] if len(known) else origin
        columns = {
            name: each[series, start : origin + panel.horizon] for name, each in panel.ahead.items()
        }
        columns |= {name: columns[name].astype(str) for name in panel.coded & columns.keys()}
        return {
            "target": panel.values[series, start:origin],
            "past_covariates": {name: each[: origin - start] for name, each in columns.items()},
            "future_covariates": {name: each[origin - start :] for name, each in columns.items()},
        }

    def _quantiles(self, series: list[dict[str, Any]], horizon: int) -> tuple[Any, np.ndarray]:
        """In single precision a large level would hide the moves, so it gets standard scores."""
        targets = [each["target"] for each in series]
        centres = np.array([np.nanmean(each) for each in targets])[:, None, None]
        spreads = np.array([np.nanstd(each) for each in targets])[:, None, None]
        scaled = [
            each | {"target": (each["target"] - centre.item()) / (spread.item() or 1)}
            for each, centre, spread in zip(series, centres, spreads, strict=True)
        ]
        given = (self.pretrained.folder(), self.pretrained.digest, scaled, horizon, own_threads())
        levels, quantiles = TORCH.call(chronos_quantiles, *given)
        return levels, centres + spreads * quantiles

    def token_seconds(self) -> float:
        """On this machine as it is now, once the network is loaded."""
        series = [{"target": np.arange(float(TIMED_PERIODS))}]
        self._quantiles(series, PATCH)
        started = time.monotonic()
        self._quantiles(TIMED_SERIES * series, PATCH)
        return (time.monotonic() - started) / (TIMED_SERIES * (TIMED_PERIODS / PATCH + 2))


def point_forecast(
    levels: np.ndarray, quantiles: np.ndarray, past: np.ndarray, mean: bool
) -> np.ndarray:
    """The median, or the area under the quantile function, winsorised.

    On sparse demand its far quantiles are wild, and would double the total.
    """
    median = quantiles[np.abs(levels - 0.5).argmin()]
    if not mean:
        return np.asarray(median)
    reach, inner = np.nanmax(past) - np.nanmin(past), (levels >= TAIL) & (levels <= 1 - TAIL)
    kept = quantiles[inner].clip(median - reach, median + reach)
    padded = np.vstack([kept[:1], kept, kept[-1:]])
    return np.asarray(np.trapezoid(padded, [0, *levels[inner], 1], axis=0))


def tokens(panel: Panel, context: int, origin: int) -> int:
    """To forecast one series from an origin. Each column known ahead takes as many again."""
    patches = math.ceil(min(context, origin) / PATCH) + 1 + math.ceil(panel.horizon / PATCH)
    return patches * (1 + len(panel.ahead))
