"""Time and memory of `workbench profile`, as ratios against pandas on the same generated CSV.

python benchmarks/profile_speed.py [--rows 1000000] [--repeats 3]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

PEER = (
    "import sys, pandas as pd; frame = pd.read_csv(sys.argv[1]); "
    "frame.describe(include='all'); frame.nunique()"
)
# In a process of its own: a child's peak memory starts from its parent's.
GENERATOR = """
import sys, numpy as np, pyarrow as pa, pyarrow.csv as csv
rows, decimals, rng = int(sys.argv[2]), int(sys.argv[3]), np.random.default_rng(0)
columns = {f"x{n}": rng.normal(n, n + 1, rows).round(decimals) for n in range(12)}
columns |= {f"n{n}": rng.integers(0, 10 ** (2 * n + 2), rows) for n in range(3)}
for levels in (3, 10, 30, 100, 1000):
    columns[f"c{levels}"] = rng.choice([f"level_{n}" for n in range(levels)], rows)
csv.write_csv(pa.table(columns), sys.argv[1], csv.WriteOptions(quoting_style="none"))
"""


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float


def measure(arguments: list[str]) -> Cost:
    started = time.perf_counter()
    child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak)


def contest(path: Path, rows: int, decimals: int, repeats: int) -> Cost:
    """Print the best of each program's runs, taken in turn, and return Workbench's."""
    measure(["-c", GENERATOR, str(path), str(rows), str(decimals)])
    programs = (["-m", "workbench", "profile", str(path), "--json"], ["-c", PEER, str(path)])
    runs = [[measure(program) for program in programs] for _ in range(repeats)]
    ours, peer = (Cost(*map(min, zip(*costs, strict=True))) for costs in zip(*runs, strict=True))
    print(f"{rows:,} rows, {decimals} decimals, {path.stat().st_size / 1e6:.0f} MB")
    for name, mine, theirs in zip(Cost._fields, ours, peer, strict=True):
        print(
            f"  {name:<10} workbench {mine:7.2f}  pandas {theirs:7.2f}  ratio {mine / theirs:.2f}"
        )
    return ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "generated.csv")
        contest(path, given.rows, 4, given.repeats)
        large = contest(path, given.rows, 15, given.repeats)
        small = contest(path, given.rows // 10, 15, given.repeats)
    print(f"Ten times the rows take {large.seconds / small.seconds:.1f} times as long.")
    print("Targets at a million rows: time ratio 1, memory ratio 2, growth 12.")


if __name__ == "__main__":
    main()
