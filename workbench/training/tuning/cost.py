"""What a search will cost, from timing a few of its fits."""

import time
from contextlib import closing

from workbench.estimators.models.catalog import models
from workbench.training.candidates import candidate_for
from workbench.training.context import Context
from workbench.training.fitting import FoldData, fit_fold
from workbench.training.run import Candidate
from workbench.training.tuning.results import Cost
from workbench.training.tuning.search import tuning_of
from workbench.training.tuning.space import grid_values, space_of

TIMED_ROWS = 20_000  # a larger table's time is scaled up in proportion
PATIENCE_SECONDS = 15


def measure_cost(context: Context) -> Cost:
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
