"""A large generated table: `workbench run` beside LightGBM with all of it in memory.

    python benchmarks/large.py FOLDER --rows 10000000 [--memory 1.5GB] [--workers 4] [--no-peer]

The table, 20 columns and a target of two classes, is written to FOLDER once. The peer fits once,
on every row and core. If Workbench streams the table, the peer gets the parameters and rounds of
its model. If Workbench holds it whole, the peer boosts for as long as the whole run took.
"""

import argparse
import contextlib
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet
from sklearn.metrics import log_loss
from terminal import WORKBENCH, Terminal

FILE_ROWS, TEST_ROWS = 1_000_000, 500_000
LEVELS = {"region": 5, "product": 40, "store": 300}
PEER = """
import time
started = time.monotonic()
import json, sys, lightgbm, pandas as pd
def in_time(state):
    if time.monotonic() - started > float(sys.argv[3]):
        raise lightgbm.EarlyStopException(state.iteration, [])
X = pd.read_parquet(sys.argv[1])
y = X.pop("y")
model = lightgbm.LGBMClassifier(verbose=-1, n_jobs=-1, **json.loads(sys.argv[2]))
model.fit(X, y, callbacks=[in_time]).booster_.save_model("peer.txt")
"""
TIMED_PEER = {"num_leaves": 127, "learning_rate": 0.15, "n_estimators": 10_000}


def generated(rows: int, seed: int) -> pa.Table:
    """Curves, interactions, effects of levels, missing values, and columns of noise."""
    rng, effects = np.random.default_rng([seed, 1]), np.random.default_rng(0)
    x = rng.standard_normal((14, rows), np.float32)
    counts = rng.integers(0, [[10], [100], [1000]], (3, rows), np.int32)
    odds = x[0] + x[1] * x[2] + np.sin(3 * x[3]) + np.abs(x[4]) * (counts[0] > 4) - x[5] ** 2 / 2
    odds += 0.5 * np.sign(x[6] * x[7] * x[8]) + np.cos(counts[1] / 8) / 2 + 0.2 * x[9]
    columns = {f"x{k}": pa.array(each) for k, each in enumerate(x)}
    columns["x9"] = pa.array(x[9], mask=rng.random(rows) < 0.1)
    columns |= {f"n{k}": pa.array(each) for k, each in enumerate(counts)}
    for name, levels in LEVELS.items():
        codes = rng.integers(0, levels, rows, np.int16)
        odds += effects.normal(0, 0.4, levels)[codes]
        columns[name] = pa.DictionaryArray.from_arrays(
            codes, [f"{name} {k}" for k in range(levels)]
        )
    return pa.table(columns | {"y": (rng.logistic(size=rows) < odds - 1).astype(np.int8)})


def written(folder: Path, rows: int) -> Path:
    (table := folder / f"{rows}-rows").mkdir(parents=True, exist_ok=True)
    for k, first in enumerate(range(0, rows, FILE_ROWS)):
        if not (path := table / f"part-{k}.parquet").exists():
            how = {"row_group_size": 250_000, "use_dictionary": [*LEVELS, "n0", "n1", "n2"]}
            part = generated(min(FILE_ROWS, rows - first), k + 1)
            pyarrow.parquet.write_table(part, path, **how)
    return table


def memory_of(root: psutil.Process) -> int:
    """With its children. Pages that forks share are counted once."""
    total = 0
    with contextlib.suppress(psutil.Error):
        for process in [root, *root.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                total += process.memory_full_info().pss
    return total


def watched(command: list, folder: Path, nannies: Collection[Any] = ()) -> dict[str, float]:
    """Seconds, and the peak memory of the command with its children, and of any one worker."""
    started, before, peak, worker = time.monotonic(), sum(os.times()[2:4]), 0, 0
    with (folder / "out.json").open("w") as out:
        child = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=out)
    while child.poll() is None:
        peak = max(peak, memory_of(psutil.Process(child.pid)))
        for pid in filter(None, (each.pid for each in nannies)):  # a killed one starts again
            with contextlib.suppress(psutil.Error):
                worker = max(worker, psutil.Process(pid).memory_info().rss)
        time.sleep(0.2)
    if child.returncode:
        sys.exit(f"{command} failed")
    found = {"seconds": time.monotonic() - started, "peak GB": peak / 1e9}
    found["processor seconds"] = sum(os.times()[2:4]) - before
    return found | ({"worker's peak GB": worker / 1e9} if nannies else {})


@contextlib.contextmanager
def cluster(workers: int, memory: str) -> Iterator[tuple[list[str], list[Any]]]:
    if not workers:
        yield [], []
        return
    from distributed import LocalCluster

    how = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": memory}
    with LocalCluster(n_workers=workers, threads_per_worker=1, silence_logs=50, **how) as started:
        yield ["--scheduler", started.scheduler_address], list(started.workers.values())


def seconds_to_goal(table: Path, memory: str, folder: Path) -> float:
    started, app = time.monotonic(), Terminal(*WORKBENCH, table, "--memory", memory, folder=folder)
    app.expect("Latency allowed|needs more memory")  # the app needs more than `run` does
    seconds = time.monotonic() - started if "Latency allowed" in app.drawn else math.nan
    app.press("q")
    app.bytes_in(1)
    app.hang_up()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--memory", default="", help="of Workbench, and of each worker")
    parser.add_argument("--holdout", default="0.2")
    parser.add_argument("--workers", type=int, default=0, help="of a local Dask cluster")
    parser.add_argument("--peer", action=argparse.BooleanOptionalAction, default=True)
    given = parser.parse_args()
    table, test = written(given.folder.resolve(), given.rows), generated(TEST_ROWS, 0).to_pandas()
    actual = test.pop("y")
    with tempfile.TemporaryDirectory() as scratch:
        test.to_parquet((folder := Path(scratch)) / "test.parquet")
        run = [*WORKBENCH, "run", table, "--target", "y", "--metric", "log_loss", "--out", "p"]
        run += ["--memory", given.memory, "--holdout", given.holdout, "--json"]
        with cluster(given.workers, given.memory) as (flags, workers):
            ours = watched([*run, *flags], folder, workers)
            ours["rows"] = json.loads((folder / "out.json").read_text())["rows_fitted"]
            watched(
                [*WORKBENCH, "predict", "p", "test.parquet", "--out", "p.parquet", *flags], folder
            )
        ours["log loss"] = log_loss(actual, pd.read_parquet(folder / "p.parquet")["proba_1"])
        print(ours, file=sys.stderr)  # so that hours are not lost to a failure below
        ours["seconds to Goal"] = seconds_to_goal(table, given.memory, folder)
        record = json.loads(max(folder.glob("p/runs/*/manifest.json")).read_text())
        if entry := next((each for each in record["leaderboard"] if each["stages"]), None):
            print(entry["note"])
            ours["rounds"], seconds = entry["stages"][-1], math.inf
            params = entry["candidate"]["params"] | {"n_estimators": entry["stages"][-1]}
        else:
            print("The table was held whole.")
            params, seconds = TIMED_PEER, ours["seconds"]
        found = {"workbench": ours}
        if given.peer:
            import lightgbm

            command = [sys.executable, "-c", PEER, table, json.dumps(params), seconds]
            peer = watched(command, folder)
            model = lightgbm.Booster(model_file=folder / "peer.txt")
            found["lightgbm"] = peer | {"log loss": log_loss(actual, model.predict(test))}
    results = pd.DataFrame(found)
    if given.peer:
        results["ratio"] = results["workbench"] / results["lightgbm"]
    print(results.to_string(float_format="{:.4f}".format, na_rep=""))


if __name__ == "__main__":
    main()
