"""`workbench rank` beside a random forest's permutation importance, on generated tables.

The target is x1·x2 + x3² + x1, with and without noise, among columns that do not matter.
Run with `python benchmarks/ranking.py`. Both use one thread, and times are CPU seconds.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.inspection import permutation_importance
from threadpoolctl import threadpool_limits

from workbench.cli.options import recipe_for
from workbench.features.rank import RANKING
from workbench.problem.context import Context

REAL = {"x1", "x2", "x3"}
# Rows, columns that do not matter, the deviation of the target's noise, and seeds.
SHAPES = [(50_000, 50, 0.0, 1), (2_000, 100, 1.0, 3), (500, 20, 1.0, 10)]
PEER_ROWS = 20_000  # as many as the ranking takes


def generated(rows: int, idle: int, noise: float, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    names = [*sorted(REAL), *(f"n{k}" for k in range(idle))]
    frame = pd.DataFrame(rng.normal(size=(rows, len(names))), columns=names)
    return frame.assign(y=frame.eval("x1 * x2 + x3**2 + x1") + noise * rng.normal(size=rows))


def kept_by_workbench(path: Path) -> set[str]:
    ranking = RANKING.compute(Context(recipe_for(path, {}, {"goal.target": "y"})))
    return {column.name for column in ranking.features if column.verdict == "keep"}


def kept_by_forest(path: Path) -> set[str]:
    """The rule of scikit-learn's guide: a mean importance above two standard deviations."""
    X = pd.read_parquet(path).head(PEER_ROWS)
    y, cut = X.pop("y"), len(X) * 4 // 5
    forest = RandomForestRegressor(30, min_samples_leaf=5, max_features=1 / 3, random_state=0)
    found = permutation_importance(forest.fit(X[:cut], y[:cut]), X[cut:], y[cut:], random_state=0)
    return set(X.columns[found.importances_mean > 2 * found.importances_std])


def main() -> None:
    print("rows    columns  method     real kept  idle kept  seconds  ratio")
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        for rows, idle, noise, seeds in SHAPES:
            paths = [Path(folder) / f"{seed}.parquet" for seed in range(seeds)]
            for seed, path in enumerate(paths):
                generated(rows, idle, noise, seed).to_parquet(path)
            peer = 0.0
            for name, method in (("forest", kept_by_forest), ("workbench", kept_by_workbench)):
                started = time.process_time()
                kept = [method(path) for path in paths]
                seconds = (time.process_time() - started) / seeds
                peer = peer or seconds
                real = f"{sum(len(each & REAL) for each in kept)}/{len(REAL) * seeds}"
                false = f"{sum(len(each - REAL) for each in kept)}/{idle * seeds}"
                print(
                    f"{rows:<8,}{idle + len(REAL):<9}{name:<11}{real:<11}{false:<11}"
                    f"{seconds:<9.1f}{seconds / peer:.2f}"
                )


if __name__ == "__main__":
    main()
