"""Rows a second with reasons, beside plain predictions of the same saved model.

python benchmarks/reasons.py PROJECT FILE
"""

import sys
import time

import pandas as pd

import workbench

ROWS = 10_000

if __name__ == "__main__":
    model, given = workbench.load(sys.argv[1]), pd.read_csv(sys.argv[2])
    rows, speeds = given.sample(ROWS, replace=True, random_state=0), []
    for reasons in (0, 3):
        started = time.perf_counter()
        model.predict(rows, reasons=reasons)
        speeds.append(ROWS / (time.perf_counter() - started))
    plain, explained = speeds
    print(f"{explained:,.0f} rows a second with reasons, {plain / explained:.1f} times as long")
