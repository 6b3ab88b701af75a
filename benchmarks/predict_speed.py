"""How fast a saved model predicts one row and a batch, in processor time on one thread.

    python benchmarks/predict_speed.py PROJECT ROWS.csv

It writes speed.json. `accuracy.py --speed` runs it, and times AutoGluon by the same function.
"""

import json
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

BATCH = 10_000


def write_speed(predict: Callable[[pd.DataFrame], object], rows: pd.DataFrame, saved: Path) -> None:
    def seconds(frame: pd.DataFrame, repeat: int) -> float:
        timer = timeit.Timer(lambda: predict(frame), timer=time.process_time)
        return float(np.median(timer.repeat(repeat, number=1)))

    batch = rows.sample(BATCH, replace=True, random_state=0, ignore_index=True)
    with threadpool_limits(1):
        speed = {
            "one_row_ms": 1000 * seconds(rows.head(1), 25),
            "rows_per_second": BATCH / seconds(batch, 3),
            "megabytes": sum(file.stat().st_size for file in saved.rglob("*")) / 1e6,
        }
    Path("speed.json").write_text(json.dumps(speed))


if __name__ == "__main__":
    import workbench

    project, file = map(Path, sys.argv[1:])
    write_speed(workbench.load(project).predict, pd.read_csv(file), project / "model")
