"""A generated log, for the examples of a folder whose model sums up entities."""

import numpy as np
import pandas as pd

from workbench.sources.log.history import Log
from workbench.sources.times import written

ENTITIES, EVENTS = 8, 120


def example_log(log: Log) -> pd.DataFrame:
    """As long as the training log, and drawn from its formats alone."""
    rng = np.random.default_rng(0)
    ticks = np.linspace(0, (log.end - log.start) / log.clock.tick, EVENTS).round()
    times = log.clock.times(log.start + ticks * log.clock.tick)
    columns = {}
    for name, format in log.formats.items():
        if format.kind == "datetime":
            columns[name] = times
        elif format.holds_numbers:
            columns[name] = rng.integers(0, 2 if format.kind == "boolean" else 10, EVENTS)
        else:
            columns[name] = rng.choice(format.levels or ["generated"], EVENTS)
    columns[log.entity] = rng.integers(1, ENTITIES + 1, EVENTS)
    columns |= written(log.time, times, log.formats[log.time])
    return pd.DataFrame(columns)[log.columns]
