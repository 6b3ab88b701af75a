"""What a search will cost, from timing a few of its fits."""

import math
import time
from contextlib import closing

from workbench.base.values import Result
from workbench.estimators.models.catalog import models
from workbench.models.candidates import candidate_for
from workbench.models.fitting import FoldData, fit_fold
from workbench.models.run import Candidate
from workbench.models.tuning.search import FITTING, tuning_of
from workbench.models.tuning.space import grid_values, space_of
from workbench.problem.analysis import analysis
from workbench.problem.context import Context

TIMED_ROWS = 20_000  # a larger table's time is scaled up in proportion
PATIENCE_SECONDS = 15


class Cost(Result):
    """What one fit takes, measured on a few; `at_least` if one of them had to be stopped."""

    seconds_per_fit: float
    workers: int
    at_least: bool

    def seconds(self, fits: int) -> float:
        return self.seconds_per_fit * math.ceil(fits / self.workers)


@analysis("search_cost", "Timing a few fits", (*FITTING, "tuning.model", "tuning.space"))
def COST(context: Context) -> Cost:
    """Time one fold at the low end, the middle and the high end of the space."""
    tuning, problem = tuning_of(context), context.problem.sample(TIMED_ROWS)
    axes = {key: grid_values(values, 5) for key, values in space_of(problem, tuning).items()}
    waiting = [
        candidate_for(problem, tuning.model, {k: v[int(share * len(v))] for k, v in axes.items()})
        for share in (0.2, 0.75, 0.5)
    ]
    seconds: list[float] = []
    started: dict[int, float] = {}
    with closing(FoldData.of(problem).pool(context.scheduler)) as pool:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (waiting or started) and time.monotonic() < deadline:
            while waiting and pool.idle:
                started[len(waiting)] = time.monotonic()
                pool.submit(len(waiting), timed_fit, waiting.pop())
            for done in pool.wait(0.2):
                started = {tag: since for tag, since in started.items() if tag != done.tag}
                seconds.append(done.value or 0.0)  # a setting that fails does so quickly
        seconds += [time.monotonic() - since for since in started.values()]
        each = sum(seconds) / len(seconds) * len(context.problem.X) / len(problem.X)
        return Cost(seconds_per_fit=each, workers=pool.size, at_least=bool(started))


def timed_fit(data: FoldData, candidate: Candidate) -> float:
    """The task that workers run."""
    fold = len(data.folds) // 2
    if models()[candidate.model].iterations:
        fit_fold(data, candidate, fold, 0)  # loads its library, which a search does only once
    return fit_fold(data, candidate, fold).seconds
