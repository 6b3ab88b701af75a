"""The plot of a series or a total: its history, its backtests, and its forecast."""

from collections.abc import Sequence

import numpy as np

from workbench.base.chart import Chart, Series
from workbench.tasks.forecast.evaluation import Ahead, Raced
from workbench.tasks.forecast.panel import Panel


def series_chart(raced: Raced, model: str, name: str, ahead: Ahead | None, whole: bool) -> Chart:
    row, coming = raced.panel.names.index(name), []
    if ahead and ahead.predicted:
        coming = [each[row] for each in (ahead.predicted, ahead.lower, ahead.upper)]
    tried = raced.predicted(model)[:, row]
    return forecast_chart(raced.panel, row, raced.test.origins, tried, coming, whole)


def forecast_chart(
    panel: Panel,
    row: int,
    origins: np.ndarray,
    tried: np.ndarray,
    coming: Sequence[list[float]],
    whole: bool,
) -> Chart:
    """`tried` is by origin and step. `coming` has the forecast and its two bounds, or nothing.

    Periods are drawn equally far apart, and named as the table names them.
    """
    horizon, latest = panel.horizon, np.full(panel.periods, np.nan)
    for origin, forecast in zip(origins, tried, strict=True):
        latest[origin : origin + horizon] = forecast
    start = 0 if whole else max(origins[-1] - max(2 * panel.season, horizon, 6), 0)
    past = list(range(start, panel.periods))
    drawn = [
        Series(kind="line", x=past, y=panel.values[row, start:].tolist(), label="actual"),
        Series(kind="points", x=past, y=latest[start:].tolist(), label="backtest"),
    ]
    end = panel.periods - 1
    if coming:
        (middle, lower, upper), first = coming, int(panel.origins[row])
        steps = list(range(first, first + len(middle)))
        end = max(end, steps[-1])
        drawn += [
            Series(kind="line" if horizon > 1 else "points", x=steps, y=middle, label="forecast"),
            Series(kind="band", x=steps + steps[::-1], y=lower + upper[::-1], label="90%"),
        ]
    ticks = [(at, panel.label(at)) for at in (start, (start + end) // 2, end)]
    return Chart(series=drawn, x_ticks=ticks)
