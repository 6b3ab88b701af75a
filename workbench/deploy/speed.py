"""How quickly the saved model answers on this machine."""

import statistics
from collections.abc import Callable

from threadpoolctl import threadpool_limits

from workbench.base.pretrained.process import processor_time
from workbench.base.values import Result
from workbench.deploy.json_rows import RecordReader, as_records
from workbench.deploy.predictor import Predictor
from workbench.deploy.reference import training_rows
from workbench.problem.analysis import analysis
from workbench.problem.context import Context

BATCH_ROWS, PRETRAINED_BATCH_ROWS = 5000, 300
MOST_TRIALS, MOST_SECONDS = 50, 0.5


class Speed(Result):
    """From cells as written to finished answers, on this machine."""

    row_ms: float
    rows_per_second: float


@analysis("speed", "Timing the model", ())
def SPEED(context: Context, *, stamp: str) -> Speed:
    """One row as the server takes it, and a batch on one core. `stamp` only names the result."""
    predictor = Predictor.open(context.home, context.recipe)
    rows = training_rows(context.home, predictor.card)[predictor.card.columns]
    reader, record = RecordReader(predictor), as_records(rows.head(1))
    size = PRETRAINED_BATCH_ROWS if predictor.card.pretrained else BATCH_ROWS
    batch = rows.sample(size, replace=True, random_state=0, ignore_index=True)
    with threadpool_limits(1):
        reader.answers(record)  # the first call loads what the rest reuse
        row_seconds = _seconds(lambda: reader.answers(record))
        if shaping := predictor.card.shaping:  # whose time goes in starting, and not on the cells
            blank = [dict.fromkeys(shaping.needs(predictor.card.columns))]
            row_seconds += _seconds(lambda: reader.shaped(blank, []))
        batch_seconds = _seconds(lambda: predictor.answers(*predictor.typed(batch)))
    return Speed(row_ms=1000 * row_seconds, rows_per_second=size / batch_seconds)


def _seconds(work: Callable[[], object]) -> float:
    """The median, in processor time, so that other jobs on the machine do not count."""
    trials: list[float] = []
    while len(trials) < MOST_TRIALS and sum(trials) < MOST_SECONDS:
        started = processor_time()
        work()
        trials.append(processor_time() - started)
    return max(statistics.median(trials), 1e-6)
