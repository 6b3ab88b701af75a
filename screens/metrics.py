"""How a metric reads on screen."""

import math

from rich.text import Text

from screens.style import QUIET, line
from workbench.base.metrics import Metric
from workbench.base.text import number, score


def direction(metric: Metric) -> str:
    return "higher is better" if metric.greater_is_better else "lower is better"


def headline(metric: Metric, value: float, margin: float) -> Text:
    within = "" if math.isnan(margin) else f" ±{number(margin, 2)}"
    return line((f"{metric.label} ", QUIET), score(value), (within, QUIET))


def goal_text(metric: Metric, success: float) -> str:
    return f"{metric.label} {'≥' if metric.greater_is_better else '≤'} {number(success)}"
