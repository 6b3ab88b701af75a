"""From a generated log to the start of the race, in processor time and peak memory.

python benchmarks/log_scale.py --events 10000000 --entities 500000 --format csv
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from workbench.opening import context_of
from workbench.tasks.catalog import task_of

GOAL = {"entity": "customer", "time": "at", "window": "90 days", "outcome": "sum(amount)"}


def generate(path: Path, events: int, entities: int) -> None:
    """Three years of orders to the second, by customers with rates of their own."""
    rng = np.random.default_rng(0)
    rates = rng.gamma(1, 1, entities)
    names = pa.array([f"C{k:08}" for k in range(entities)])
    seconds = np.sort(rng.integers(3 * 365 * 86_400, size=events))
    log = pa.table(
        {
            "customer": names.take(rng.choice(entities, events, p=rates / rates.sum())),
            "at": np.datetime64("2022-01-01T00:00:00") + seconds,
            "amount": rng.gamma(2, 20, events).round(2),
            "channel": pa.array(["web", "shop", "phone"]).take(rng.integers(3, size=events)),
        }
    )
    write = pyarrow.csv.write_csv if path.suffix == ".csv" else pyarrow.parquet.write_table
    write(log, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--entities", type=int, default=500_000)
    parser.add_argument("--format", choices=["csv", "parquet"], default="parquet")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"log.{given.format}"
        # In a process of its own, so that its memory does not count.
        writer = multiprocessing.Process(target=generate, args=(path, given.events, given.entities))
        writer.start()
        writer.join()
        started = time.monotonic()
        context = context_of(path, {f"goal.{key}": value for key, value in GOAL.items()})
        task_of(context.recipe).validate(context)
        waited, used = time.monotonic() - started, resource.getrusage(resource.RUSAGE_SELF)
    print(
        f"{given.events:,} events to {len(context.table.frame):,} rows: "
        f"{used.ru_utime + used.ru_stime:.0f} s of processor time, {waited:.0f} s in all, "
        f"{used.ru_maxrss / 1e6:.2f} GB at the peak"
    )


if __name__ == "__main__":
    main()
