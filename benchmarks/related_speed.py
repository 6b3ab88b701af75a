"""Building the columns from related tables, beside Featuretools; and from ten million events.

    python benchmarks/related_speed.py RECIPE --peer-python PEER/bin/python
    python benchmarks/related_speed.py --events 10000000

Both sides read the files, and give each row only what was known before its time. The peer has its
default primitives, at depth 1 and with no windows. `--events` generates its tables.
"""

import argparse
import json
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from workbench.base.project import load_recipe
from workbench.base.recipe import Recipe, parse_recipe
from workbench.problem.loading import load_table

PEER = """
import json, sys, time, warnings
import featuretools as ft, pandas as pd
warnings.simplefilter("ignore")
recipe, started = json.loads(sys.argv[1]), time.perf_counter()
when, related = recipe["goal"]["time"], recipe["data"]["related"]
rows = pd.read_csv(recipe["data"]["path"], parse_dates=[when])
((ours, key),) = related[0]["on"].items()
entities = ft.EntitySet()
for table in sorted(related, key=lambda each: "time" in each):
    frame = pd.read_csv(table["path"], na_values=["\\\\N"])
    if "time" not in table:
        parent = table["name"]
        entities.add_dataframe(frame, parent, index=key)
        continue
    frame[table["time"]] = pd.to_datetime(frame[table["time"]])
    entities.add_dataframe(frame, table["name"], "row", make_index=True, time_index=table["time"])
    entities.add_relationship(parent, key, table["name"], key)
cutoffs = pd.DataFrame({"instance_id": rows[ours], "time": rows[when]})
how = {"cutoff_time": cutoffs, "include_cutoff_time": False, "max_depth": 1}
made = ft.dfs(entityset=entities, target_dataframe_name=parent, **how)[0]
print(json.dumps([time.perf_counter() - started, made.shape[1]]))
"""


def generated(folder: Path, events: int) -> Recipe:
    """Each customer has 1,000 events in two years, and 10 rows to predict."""
    rng, customers, start = np.random.default_rng(0), events // 1000, pd.Timestamp("2023-01-01")
    pd.DataFrame(
        {
            "customer_id": rng.integers(customers, size=events),
            "at": start + pd.to_timedelta(rng.integers(730 * 86_400, size=events), "s"),
            "amount": rng.gamma(2, 20, events).round(2),
            "kind": pd.Categorical.from_codes(rng.integers(4, size=events), [*"abcd"]),
        }
    ).to_parquet(folder / "events.parquet")
    days = pd.to_timedelta(rng.integers(30, 730, 10 * customers), "D")
    rows = {"customer_id": np.arange(customers).repeat(10), "day": start + days, "y": 0}
    pd.DataFrame(rows).to_parquet(folder / "rows.parquet")
    related = {"name": "events", "path": str(folder / "events.parquet"), "time": "at"}
    related["on"] = {"customer_id": "customer_id"}
    data = {"path": str(folder / "rows.parquet"), "related": [related]}
    return parse_recipe({"format": 2, "data": data, "goal": {"time": "day"}})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recipe", type=Path, nargs="?")
    parser.add_argument("--peer-python")
    parser.add_argument("--events", type=int, default=10_000_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        recipe = (
            load_recipe(given.recipe) if given.recipe else generated(Path(folder), given.events)
        )
        started, table = time.perf_counter(), load_table(recipe)
        seconds, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF)
    print(f"workbench: {len(table.summaries)} columns in {seconds:.1f} s, {peak[2] / 1e6:.1f} GB")
    if given.peer_python:
        command = [given.peer_python, "-c", PEER, json.dumps(recipe.plain())]
        theirs, columns = json.loads(subprocess.check_output(command))
        print(
            f"featuretools: {columns} columns in {theirs:.1f} s, {theirs / seconds:.0f} times as "
            "long"
        )


if __name__ == "__main__":
    main()
