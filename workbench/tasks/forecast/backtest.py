"""The origins that forecasts are tried from, and how they are scored and blended.

Forecasts are arrays by origin, series and step.
"""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from workbench.base.errors import WorkbenchError
from workbench.base.metrics import METRICS, Metric, metric_for
from workbench.base.recipe import Recipe
from workbench.base.task_type import TaskType
from workbench.base.text import count
from workbench.base.uncertainty import Estimate
from workbench.models.fold_map import FoldMap
from workbench.models.run import Run
from workbench.tasks.forecast.catalog import DECOMPOSED, OF_LAST_SEASONS
from workbench.tasks.forecast.inputs import Inputs, known_at
from workbench.tasks.forecast.panel import Panel

SQUARED = ("rmsse", "rmse")
WANTED_TRIALS, MOST_ORIGINS = 100, 20  # few series are tried from more origins
FEWEST_WINDOWS = 3
SHARPNESS, LEAST_WEIGHT = 2, 0.25  # a member's weight is its error to this power, against the best
SIMPLE_WEIGHT = 0.25  # of a model that repeats past seasons, whose errors the others' include


def forecast_metric(recipe: Recipe) -> Metric:
    suited = "mase" if recipe.forecast.point == "median" else "rmsse"
    return metric_for(recipe.goal.metric or suited, TaskType.FORECASTING)


def aims_at_mean(recipe: Recipe, metric: Metric) -> bool:
    """Unless the recipe says, squared errors ask for the mean, and absolute ones for the median."""
    return recipe.forecast.point == "mean" if recipe.forecast.point else metric.name in SQUARED


def holdout_origin(panel: Panel, recipe: Recipe) -> int:
    """The last horizon is the holdout, if there is one and the history can spare it."""
    spare = panel.periods - 3 * panel.horizon >= max(min(2 * panel.season, panel.season + 12), 6)
    return panel.periods - panel.horizon if recipe.validation.holdout and spare else panel.periods


def backtest_origins(panel: Panel, recipe: Recipe) -> np.ndarray:
    wanted = max(recipe.validation.folds, min(WANTED_TRIALS // len(panel.values), MOST_ORIGINS))
    return _origins(panel, holdout_origin(panel, recipe), wanted)


def origin_map(panel: Panel, recipe: Recipe, cells: int = 200) -> FoldMap:
    """It begins shortly before the first origin, or a long history would hide the horizons."""
    origins, cut = backtest_origins(panel, recipe).tolist(), holdout_origin(panel, recipe)
    start = max(origins[0] - (panel.periods - origins[0]) // 3, 0)
    shown = np.linspace(start, panel.periods, cells, endpoint=False).astype(int)
    roles = [
        np.select(
            [shown < origin, shown < origin + panel.horizon, shown >= cut],
            ["train", "score", "holdout"],
            "unused",
        ).tolist()
        for origin in origins
    ]
    order = f"The {panel.calendar.noun}s from {panel.label(start)} →"
    sizes = [(origin, panel.horizon) for origin in origins]
    return FoldMap(order, [panel.label(origin) for origin in origins], roles, sizes)


def _origins(panel: Panel, end: int, wanted: int) -> np.ndarray:
    """A horizon apart where there is room, within the later half of the history.

    Two seasons come before the first, or one if that would leave too few.
    """
    horizon, last = panel.horizon, end - panel.horizon
    if last < max(panel.season, 4):
        noun = panel.calendar.noun
        raise WorkbenchError(
            f"A horizon of {count(horizon, noun)} cannot be tested on {count(panel.periods, noun)} "
            f"of history. Make it {max(panel.periods - max(panel.season, 4), 1)} at most."
        )
    earliest = min(max(last // 2, 2 * panel.season, 4), last)
    if last - earliest < wanted - 1:
        earliest = min(max(last // 2, panel.season + 1, 4), last)
    stride = int(np.clip((last - earliest) // max(wanted - 1, 1), 1, horizon))
    return np.arange(last, earliest - 1, -stride)[:wanted][::-1]


@dataclass(eq=False)
class Backtest:
    """Its forecasts aim at the `mean`, or else at the median."""

    inputs: Inputs
    origins: np.ndarray
    metric: Metric
    mean: bool = True

    @classmethod
    def of(cls, inputs: Inputs, recipe: Recipe, run: Run | None = None) -> "Backtest":
        """For a new race, or as a `run` had it."""
        panel = inputs.panel
        if run:
            end = panel.periods - panel.horizon if run.holdout_rows else panel.periods
            origins, metric = _origins(panel, end, run.folds), METRICS[run.metric]
        else:
            origins, metric = backtest_origins(panel, recipe), forecast_metric(recipe)
        return cls(inputs, origins, metric, aims_at_mean(recipe, metric))

    @cached_property
    def actual(self) -> np.ndarray:
        """NaN where it is unknown, or the series had not begun at the origin."""
        panel = self.inputs.panel
        values = np.stack([panel.values[:, at : at + panel.horizon] for at in self.origins])
        return np.where(np.isnan(self.at_origins(self.inputs.filled)), np.nan, values)

    def at_origins(self, matrix: np.ndarray) -> np.ndarray:
        return matrix[:, self.origins - 1].T[:, :, None]

    @property
    def for_every_series(self) -> np.ndarray:
        return np.repeat(self.origins[:, None], len(self.inputs.panel.values), axis=1)

    @cached_property
    def _divisor(self) -> np.ndarray:
        """A series that never changed has no scaled error, and a zero no percentage."""
        match self.metric.name:
            case "rmsse":
                divisor = self.at_origins(self.inputs.naive_rmse)
            case "mase":
                divisor = self.at_origins(self.inputs.errors[1])
            case "mape":
                divisor = np.abs(self.actual)
            case _:
                divisor = np.ones(1)
        return np.broadcast_to(np.where(divisor > 0, divisor, np.nan), self.actual.shape)

    @property
    def is_squared(self) -> bool:
        return self.metric.name in SQUARED

    def losses(self, predicted: np.ndarray) -> np.ndarray:
        errors = np.asarray(np.abs(predicted - self.actual) / self._divisor)
        return errors**2 if self.is_squared else errors

    def score(self, predicted: np.ndarray, axis: tuple[int, ...] = (0, 1, 2)) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):
            mean = np.nanmean(self.losses(predicted), axis)
        return np.asarray(np.sqrt(mean) if self.is_squared else mean)

    @property
    def windows(self) -> float:
        """The effective number of origins: those whose horizons overlap are not independent."""
        return float(1 + np.ptp(self.origins) / self.inputs.panel.horizon)

    def estimate(self, predicted: np.ndarray, less: np.ndarray | None = None) -> Estimate:
        """With a 95% interval from how it varies between origins; or its lead over another."""
        value, each = float(self.score(predicted)), self.score(predicted, (1, 2))
        if less is not None:
            value, each = value - float(self.score(less)), each - self.score(less, (1, 2))
        each = each[np.isfinite(each)]
        windows = min(len(each), self.windows)
        if windows < FEWEST_WINDOWS:
            return Estimate(value=value, why=f"it takes {FEWEST_WINDOWS} horizons of backtests")
        reach = float(stdtrit(windows - 1, 0.975) * each.std(ddof=1) / np.sqrt(windows))
        low = value - reach if less is not None else max(value - reach, 0)
        return Estimate(value=value, low=low, high=value + reach)

    def weights(self, members: dict[str, np.ndarray], origins: int) -> dict[str, float]:
        """Inverse-error weights from the first `origins`, which are too few for stacking."""
        known = np.arange(len(self.origins))[:, None, None] < origins
        scores = np.array([self.score(np.where(known, each, np.nan)) for each in members.values()])
        scores = np.nan_to_num(scores, nan=1.0) + 1e-12
        priors = [SIMPLE_WEIGHT if name in OF_LAST_SEASONS else 1 for name in members]
        weights = (scores.min() / scores) ** SHARPNESS * priors
        weights[weights < LEAST_WEIGHT * weights.max()] = 0
        found = dict(zip(members, (weights / weights.sum()).tolist(), strict=True))
        return {name: found[name] for name in sorted(found, key=lambda n: -found[n]) if found[name]}

    def blended(self, members: dict[str, np.ndarray]) -> np.ndarray:
        """Each origin with the weights of those whose answers were known by then."""
        known = np.searchsorted(self.origins, self.origins - self.inputs.panel.horizon, "right")
        found = []
        for row, origins in enumerate(self.for_every_series):
            weights = self.weights(members, int(known[row]))
            chosen = np.array([members[name][row] for name in weights])
            found.append(blend(self.inputs, origins, chosen, weights, self.mean))
        return np.array(found)

    def inside(self, bounds: np.ndarray, axis: tuple[int, ...] = (0, 1, 2)) -> np.ndarray:
        """The share of the actual values that lie between a lower and an upper bound."""
        misses = np.maximum(bounds[0] - self.actual, self.actual - bounds[1])
        with warnings.catch_warnings(action="ignore"):
            return np.asarray(np.nanmean(np.where(np.isnan(misses), np.nan, misses <= 1e-9), axis))


def finished(inputs: Inputs, predicted: np.ndarray, origins: np.ndarray, whole: bool) -> np.ndarray:
    """Never below zero for a series that never was. `origins` is by origin and series."""
    series = np.arange(origins.shape[1])
    is_amount = inputs.is_amount[series, origins - 1]
    predicted = np.where(is_amount[:, :, None], np.maximum(predicted, 0), predicted)
    return np.round(predicted) if whole else predicted


def blend(
    inputs: Inputs, origins: np.ndarray, members: np.ndarray, weights: dict[str, float], mean: bool
) -> np.ndarray:
    """By series and step. It is trimmed, unless it averages means with a steady model among them.

    Only a decomposed model knows the season of a series that has not yet had one.
    """
    shares = np.array([*weights.values()])
    is_decomposed = np.isin(list(weights), DECOMPOSED)
    if not is_decomposed.any():
        return middle_half(members, shares)
    found = np.average(members, 0, shares) if mean else middle_half(members, shares)
    is_new = np.isnan(
        known_at(inputs.filled, np.arange(len(origins)), origins - inputs.panel.season)
    )
    return np.where(is_new[:, None], np.average(members, 0, shares * is_decomposed), found)


def middle_half(members: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted interquartile mean, so that one member's wild forecast does no harm."""
    order = np.argsort(members, axis=0)
    ends = weights[order].cumsum(axis=0)
    inside = np.maximum(np.minimum(ends, 0.75) - np.maximum(ends - weights[order], 0.25), 0)
    return np.asarray(np.average(np.take_along_axis(members, order, 0), 0, inside))
