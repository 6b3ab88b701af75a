"""A score for each period of the rows."""

import numpy as np
import pandas as pd

from workbench.base.chart import Chart, Series
from workbench.base.columns import column_kind, level_text
from workbench.base.design import time_blocks
from workbench.base.splits import period_codes
from workbench.checks.decay_results import PeriodScore
from workbench.models.scoring import Predictions

MOST_PERIODS = 24
PERIOD_ROWS = 30  # on average, at least
CALENDAR = {"h": "%m-%d %H:00", "D": "%Y-%m-%d", "W": "%Y-%m-%d", "M": "%Y-%m", "Q": "%Y-%m"}


def period_scores(rows: Predictions, times: pd.Series) -> list[PeriodScore]:
    """Each is named after its start. None, unless there are two or more."""
    dated = np.flatnonzero(times.notna())
    if len(dated) < 2:
        return []
    most = int(np.clip(len(dated) // PERIOD_ROWS, 2, MOST_PERIODS))
    codes, labels = _periods(times.iloc[dated], most)
    parts = [rows.take(dated[codes == code]) for code in range(len(labels))]
    scores = [
        PeriodScore(period=label, rows=len(part.y), score=part.estimate(rows.metric))
        for label, part in zip(labels, parts, strict=True)
    ]
    return scores if len(scores) > 1 else []


def _periods(times: pd.Series, most: int) -> tuple[np.ndarray, list[str]]:
    """The shortest of the calendar's that are few enough, or else runs of about equal size."""
    is_date = column_kind(times) == "date"
    for unit, spelling in CALENDAR.items() if is_date else ():
        codes, periods = pd.factorize(times.dt.to_period(unit), sort=True)
        midnights = unit == "h" and (times == times.dt.normalize()).all()
        if 1 < len(periods) <= most and not midnights:
            return codes, list(periods.start_time.strftime(spelling))
    order = period_codes(times)
    codes = time_blocks(order, most)
    starts = times.iloc[pd.Series(order).groupby(codes).idxmin()]
    return codes, [level_text(start).removesuffix(" 00:00:00") for start in starts]


def period_chart(periods: list[PeriodScore], expected: float, label: str, time: str) -> Chart:
    x, y = [float(k) for k in range(len(periods))], [each.score.value for each in periods]
    ticks = [(x[k], periods[k].period) for k in sorted({0, len(x) // 2, len(x) - 1})]
    series = [
        Series(kind="line", x=x, y=y, label="new rows"),
        Series(kind="guide", x=[x[0], x[-1]], y=[expected] * 2, label="expected"),
    ]
    return Chart(series=series, x_label=time, y_label=label, x_ticks=ticks)
