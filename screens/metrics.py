"""How a metric reads on screen."""

from workbench.base.metrics import Metric
from workbench.base.text import number


def direction(metric: Metric) -> str:
    return "higher is better" if metric.greater_is_better else "lower is better"


def goal_text(metric: Metric, success: float) -> str:
    return f"{metric.label} {'≥' if metric.greater_is_better else '≤'} {number(success)}"
