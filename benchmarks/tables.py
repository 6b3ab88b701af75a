"""A generated table of any size for the benchmark of the interface."""

from pathlib import Path

import numpy as np
import pandas as pd


def write_table(path: Path, rows: int, columns: int) -> Path:
    """A quarter of the columns are categories, and the last is a yes-or-no `target`."""
    rng = np.random.default_rng(0)
    categories = min(columns // 4, 50)
    numbers = rng.normal(size=(rows, columns - categories - 1)).round(4)
    frame = pd.DataFrame(numbers).add_prefix("x")
    codes = {f"c{k}": rng.integers(0, 3 + 4 * (k % 8), rows) for k in range(categories)}
    odds = frame.x0 + frame.x1 * frame.x2 + np.sin(2 * frame.x3) + codes["c0"] - 1
    labels = {name: np.char.add("level ", code.astype(str)) for name, code in codes.items()}
    labels["target"] = np.where(odds + rng.logistic(size=rows) > 0, "yes", "no")
    pd.concat([frame, pd.DataFrame(labels)], axis=1).to_csv(path, index=False)
    return path
