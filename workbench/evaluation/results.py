"""How good a model is, as plain data, with the analyses that compute it.

Every analysis takes `run` and `model`. With `holdout=True`, one describes the holdout and enters
the model in the ledger; otherwise it describes out-of-fold predictions.
"""

from math import isnan
from typing import Literal

from workbench.evaluation.metrics import METRICS
from workbench.evaluation.uncertainty import Estimate
from workbench.jobs.analysis import Analysis
from workbench.recipe import Goal
from workbench.values import Result

Verdict = Literal["met", "missed", "inconclusive"]

# All that an evaluation reads of the current recipe; the rest is in the run's record.
DECISION = ("goal.threshold", "goal.payoff")


class GroupScore(Result):
    label: str
    rows: int
    score: Estimate


class Scores(Result):
    """Every metric that these rows define, the run's own `metric` first.

    `baseline` is what ignoring every column scores. `unreliable` gives the reason to distrust a
    metric. `coverage` is the share of holdout rows inside their 90% interval.
    """

    metric: str
    rows: int = 0
    scores: dict[str, Estimate] = {}
    baseline: dict[str, float] = {}
    threshold: float | None = None
    unreliable: dict[str, str] = {}
    groups: list[GroupScore] = []
    coverage: Estimate | None = None

    def verdict(self, goal: Goal) -> Verdict | None:
        """Whether the whole interval is on one side of `goal.success`; None without a goal."""
        name = goal.metric or self.metric
        if goal.success is None or name not in self.scores:
            return None
        found, sign = self.scores[name], METRICS[name].sign
        if isnan(found.low):
            return "inconclusive"
        worst, best = sorted([sign * found.low, sign * found.high])
        if worst >= sign * goal.success:
            return "met"
        return "missed" if best < sign * goal.success else "inconclusive"


def _of(module: str, function: str) -> str:
    return f"workbench.evaluation.{module}:{function}"


SCORES = Analysis("scores", "Scoring the model", Scores, _of("scores", "cross_validated"), DECISION)
HOLDOUT = Analysis("holdout", "Scoring the holdout", Scores, _of("holdout", "reveal"), DECISION)
