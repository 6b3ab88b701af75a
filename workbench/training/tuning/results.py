"""A search and its cost, as plain data."""

import math
from dataclasses import replace
from typing import Any

from workbench.base.metrics import METRICS
from workbench.base.recipe import Parameter, Range
from workbench.base.values import Result
from workbench.training.analysis import PROBLEM, analysis
from workbench.training.context import Context
from workbench.training.run import Status


class Trial(Result):
    """One setting, cross-validated. It was `hurried` if a deadline stopped it improving."""

    number: int
    params: dict[str, Any]
    status: Status = "running"
    score: float = math.nan
    low: float = math.nan
    high: float = math.nan
    fold_scores: list[float] = []
    folds_done: int = 0
    seconds: float = 0
    hurried: bool = False
    error: str | None = None

    @property
    def scored(self) -> bool:
        return self.status == "done" and not math.isnan(self.score)


class Search(Result):
    """Trials are in the order they started."""

    is_record = True

    model: str
    method: str
    metric: str
    folds: int
    space: dict[str, list[Parameter] | Range]
    planned: int
    trials: list[Trial] = []

    @property
    def scored(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.scored]

    @property
    def best(self) -> Trial | None:
        return min(self.scored, key=self.loss, default=None)

    @property
    def ended(self) -> int:
        """The trials that got a score or failed."""
        return sum(trial.status in ("done", "failed") for trial in self.trials)

    def loss(self, trial: Trial) -> float:
        return -METRICS[self.metric].sign * trial.score


class Cost(Result):
    """What one fit takes, measured on a few; `at_least` if one of them had to be stopped."""

    seconds_per_fit: float
    workers: int
    at_least: bool

    def seconds(self, fits: int) -> float:
        return self.seconds_per_fit * math.ceil(fits / self.workers)


def tuned_name(model: str) -> str:
    """The best trial's row on the leaderboard."""
    return f"{model}_tuned"


FITTING = (*PROBLEM, "goal.payoff", "models.params", "models.class_weight")


@analysis("search", "Tuning", (*FITTING, "tuning"))
def SEARCH(context: Context) -> Search:
    from workbench.training.tuning.search import run_search

    return run_search(context)


# Where a search keeps the trials it has so far, so that neither a cancel nor a deadline loses any.
UNFINISHED_SEARCH = replace(SEARCH, name="trials")


@analysis("search_cost", "Timing a few fits", (*FITTING, "tuning.model", "tuning.space"))
def COST(context: Context) -> Cost:
    from workbench.training.tuning.cost import measure_cost

    return measure_cost(context)
