"""How a run's totals did in the backtests, and what they will be."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from workbench.base.chart import Chart
from workbench.base.errors import WorkbenchError
from workbench.base.text import count, number, percent
from workbench.base.uncertainty import Estimate
from workbench.tasks.forecast.backtest import FEWEST_WINDOWS
from workbench.tasks.forecast.charts import forecast_chart
from workbench.tasks.forecast.evaluation import Ahead, Raced
from workbench.tasks.forecast.intervals import BOUNDS
from workbench.tasks.forecast.outlook import Outlook
from workbench.tasks.forecast.totals import Groups, TotalSpread, why_no_totals


@dataclass(frozen=True)
class Total:
    """Of a group. `coming` is its forecast over the whole horizon, with the bounds; or NaN.

    `bias` and `error` are shares of the actual values, the error being that of single periods
    (WAPE). `cover` is the share of those that the 90% intervals held.
    """

    name: str
    row: int
    coming: tuple[float, float, float]
    bias: float
    error: float
    cover: float


@dataclass(eq=False)
class Totals:
    """A model's totals `by` some series columns. By none, there is one."""

    raced: Raced
    model: str
    ahead: Ahead | None
    by: Sequence[str]

    @cached_property
    def groups(self) -> Groups:
        return Groups.of(self.raced.test.inputs, self.by)

    @cached_property
    def backtests(self) -> tuple[np.ndarray, np.ndarray]:
        return self.groups.backtests(self.raced.test, self.raced.predicted(self.model))

    @property
    def why_not(self) -> str:
        """Why there is no `outlook`, if that is known."""
        why = why_no_totals(self.raced.panel, self.raced.test.mean)
        return why or (self.ahead.why_not if self.ahead else "")

    @cached_property
    def outlook(self) -> Outlook | None:
        if self.why_not or self.ahead is None:
            return None
        test, predicted = self.raced.test, np.array(self.ahead.predicted)
        tried = self.raced.predicted(self.model)
        return Outlook(test.inputs, predicted, self.raced.panel.due, test, tried)

    @cached_property
    def rows(self) -> list[Total]:
        """The largest first."""
        (forecast, actual), panel = self.backtests, self.groups.summed.panel
        coming = self._coming([range(len(panel.steps))])[:, :, 0].T
        sizes, misses = np.nansum(np.abs(actual), axis=(0, 2)), forecast - actual
        shares = np.where(sizes > 0, sizes, np.nan)
        bias, error = (np.nansum(each, axis=(0, 2)) / shares for each in (misses, np.abs(misses)))
        names, cover = panel.names if self.by else ["Total"], self._cover()
        order = np.argsort(-(np.abs(coming[:, 0]) if self.outlook else sizes), kind="stable")
        return [Total(names[k], k, tuple(coming[k]), bias[k], error[k], cover[k]) for k in order]

    def _coming(self, spans: Sequence[range]) -> np.ndarray:
        """The forecast and its bounds, each by group and span."""
        if self.outlook is None:
            return np.full((3, len(self.groups.keys), len(spans)), np.nan)
        forecast, bounds = self.outlook.totals(self.by, spans, BOUNDS)
        return np.array([forecast, *bounds])

    @cached_property
    def _each_period(self) -> np.ndarray:
        return self._coming([range(k, k + 1) for k in range(len(self.raced.panel.steps))])

    def _cover(self) -> np.ndarray:
        """Each origin has the intervals of the others."""
        (forecast, actual), origins, misses = self.backtests, self.raced.test.origins, []
        for row, origin in enumerate(origins):
            rest = origins != origin
            spread = TotalSpread.of(
                self.groups.summed, origins[rest], forecast[rest], actual[rest], 1
            )
            lower, upper = spread.quantiles(self.groups.summed, origin, forecast[row], BOUNDS)
            misses.append(np.maximum(lower - actual[row], actual[row] - upper))
        inside = np.ma.masked_invalid(misses) <= 1e-9
        return np.asarray(inside.mean(axis=(0, 2)).filled(np.nan))

    @property
    def bias(self) -> Estimate:
        """Of all the groups together, with a 95% interval from how it varies between origins."""
        forecast, actual = (np.nansum(each, axis=(1, 2)) for each in self.backtests)
        size = np.nansum(np.abs(self.backtests[1]), axis=(1, 2)).mean() or np.nan
        each, windows = (forecast - actual) / size, min(len(actual), self.raced.test.windows)
        if windows < FEWEST_WINDOWS:
            return Estimate(value=each.mean())
        reach = stdtrit(windows - 1, 0.975) * each.std(ddof=1) / np.sqrt(windows)
        return Estimate(value=each.mean(), low=each.mean() - reach, high=each.mean() + reach)

    def chart(self, row: int, whole: bool) -> Chart:
        coming = self._each_period[:, row].tolist() if self.outlook else []
        panel, origins = self.groups.summed.panel, self.raced.test.origins
        return forecast_chart(panel, row, origins, self.backtests[0][:, row], coming, whole)

    @property
    def headline(self) -> str:
        """Of the first row; empty without an `outlook`."""
        if self.outlook is None:
            return ""
        panel, (forecast, lower, upper) = self.raced.panel, self.rows[0].coming
        periods = count(len(panel.steps), panel.calendar.noun)
        interval = f" (90% interval {number(lower)} to {number(upper)})" if upper >= lower else ""
        target = self.raced.context.recipe.goal.target
        start = panel.label(panel.periods)
        return f"{target} in the {periods} from {start}: {number(forecast)} in total{interval}."

    @property
    def bias_in_words(self) -> str:
        bias = self.bias
        if np.isnan(bias.value):
            return "The backtests have no total to compare with."
        words = f"Bias {signed(bias.value)}"
        if bias.has_interval:
            words += f" ({signed(bias.low)} to {signed(bias.high)})"
        words += f": the backtests were too {'high' if bias.value > 0 else 'low'}"
        return f"{words}." if bias.low > 0 or bias.high < 0 else f"{words}, perhaps by chance."


def open_totals(raced: Raced, model: str, ahead: Ahead | None, by: Sequence[str]) -> Totals:
    """With all worked out that a view needs. Medians have a bias to show, and averages nothing."""
    if not raced.panel.adds_up:
        raise WorkbenchError(why_no_totals(raced.panel, mean=True))
    totals = Totals(raced, model, ahead, by)
    totals.rows  # noqa: B018
    return totals


def signed(share: float) -> str:
    share = round(share, 3)
    return ("+" if share > 0 else "-" if share < 0 else "") + percent(abs(share))
