"""All six stages in the app, on big tables and on a tenth of each: `python benchmarks/scale.py`."""

import argparse
import contextlib
import tempfile
import threading
import time
from pathlib import Path

import pandas as pd
import psutil
from tables import write_table
from terminal import WORKBENCH, Terminal

SHAPES = "100000x20,1000000x20,5000x100,5000x1000"
# A name for the wait, the keys that begin it, and what ends it.
WALK = [
    ("open", "", "to learn from"),
    ("data", "n", "Mean "),
    ("features", "n\t", "keep"),
    ("race", "n\r", "enter use"),
    ("scores", "n", "reveals the holdout"),
    ("holdout", "r\r", r"holdout +\d"),
    ("save", "n\r", "Saved: "),
    ("predict", "\r\r\r", r"Saved [\d,]+ predictions"),
]


def memory_of(root: psutil.Process) -> int:
    """The app and its jobs together. Pages that forks share are counted once."""
    total = 0
    with contextlib.suppress(psutil.Error):
        for process in [root, *root.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                total += process.memory_full_info().pss
    return total


def walk(rows: int, columns: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        table = write_table(Path(scratch) / "table.csv", rows, columns)
        app, samples = Terminal(*WORKBENCH, table, folder=table.parent, patience=900), [0]

        def watch() -> None:
            while app.process.poll() is None:
                samples.append(memory_of(psutil.Process(app.process.pid)))
                time.sleep(0.5)

        threading.Thread(target=watch, daemon=True).start()
        seconds = {}
        for name, keys, ending in WALK:
            app.press(keys)
            seconds[name] = app.expect(ending)
        app.press("q")
        app.bytes_in(1)
        app.hang_up()
    return seconds | {"total": sum(seconds.values()), "peak GB": max(samples) / 1e9}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", default=SHAPES, help="rows x columns, separated by commas")
    shapes = parser.parse_args().shapes.split(",")
    walks = {shape: walk(*map(int, shape.split("x"))) for shape in shapes}
    print(pd.DataFrame(walks).round(1).to_string())


if __name__ == "__main__":
    main()
