"""The median processor time, in milliseconds, of `Model.predict` on a frame of one row.

python benchmarks/one_row.py PROJECT ROWS.csv OUT
"""

import sys
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import workbench

if __name__ == "__main__":
    project, rows, out = sys.argv[1:]
    model, row = workbench.load(project), pd.read_csv(rows).head(1)
    with threadpool_limits(1):
        seconds = timeit.repeat(
            lambda: model.predict(row), timer=time.process_time, number=1, repeat=50
        )
    Path(out).write_text(str(1000 * np.median(seconds)))
