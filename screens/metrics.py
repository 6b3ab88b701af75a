"""How a metric reads on screen."""

from rich.text import Text

from screens.style import QUIET, line
from workbench.base.metrics import Metric
from workbench.base.text import number, score
from workbench.base.uncertainty import Estimate

SKEWED = 2  # past this ratio of an interval's two sides, ± would misstate the shorter


def direction(metric: Metric) -> str:
    return "higher is better" if metric.greater_is_better else "lower is better"


def shown_margin(found: Estimate) -> float:
    """Zero if it is past the score's last digit."""
    return 0.0 if found.margin < 1e-4 * abs(found.value) else found.margin


def is_skewed(found: Estimate) -> bool:
    shorter = min(found.high - found.value, found.value - found.low)
    return shown_margin(found) > SKEWED * max(shorter, 0)


def headline(metric: Metric, found: Estimate) -> Text:
    within = f" ±{number(found.margin, 2)}" if shown_margin(found) > 0 else ""
    if is_skewed(found):
        within = f" ({found.span})"
    return line((f"{metric.label} ", QUIET), score(found.value), (within, QUIET))


def goal_text(metric: Metric, success: float) -> str:
    return f"{metric.label} {'≥' if metric.greater_is_better else '≤'} {number(success)}"
