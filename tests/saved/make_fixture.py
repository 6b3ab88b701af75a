"""Write the fixture of today's format: a generated table, its project, and what it predicts.

    python tests/saved/make_fixture.py

A fixture stands for every project that a released version has saved, so it is written only once.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import workbench
from workbench.base.recipe import FORMAT
from workbench.cli.main import commands

FOLDER = Path(__file__).with_name(f"format{FORMAT}")
SETTINGS = {
    "steps": [
        {"op": "impute", "columns": ["size"], "indicator": True},
        {"op": "derive", "name": "load", "expression": "size * visits"},
    ],
    "validation.folds": 2,
    "models.names": ["linear", "lightgbm", "catboost"],
    "models.params": {
        "lightgbm": {"iterations": 30, "learning_rate": 0.2, "num_leaves": 4},
        "catboost": {"iterations": 30, "learning_rate": 0.2, "depth": 3},
    },
    "models.use": "blend",
    "models.budget": 600,
}


def generated(rows, seed):
    rng = np.random.default_rng(seed)
    size, visits = rng.lognormal(size=rows).round(2), rng.integers(0, 30, rows)
    city = rng.choice(["Oslo", "Rome", "北京"], rows)
    spend = 50 + visits + 20 * (size > 1) * (city == "Oslo") + rng.normal(0, 2, rows)
    return pd.DataFrame(
        {
            "size": np.where(rng.random(rows) < 0.1, np.nan, size),
            "visits": visits,
            "city": city,
            "joined": [f"{day:02}.01.2024" for day in rng.integers(1, 29, rows)],
            "spend": spend.round(1),
        }
    )


def main():
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    table, new, project = (FOLDER / name for name in ("table.csv", "new.csv", "project"))
    generated(150, 0).to_csv(table, index=False)
    generated(12, 1).replace({"Rome": "Lima"}).to_csv(new, index=False)
    workbench.run(table, project, target="spend", settings=SETTINGS)
    arguments = ["predict", str(project), str(new), "--out", str(FOLDER / "then.csv")]
    commands(arguments, standalone_mode=False)
    # Locks name this machine, and the rest is computed again when it is wanted.
    shutil.rmtree(project / "results")
    for path in [*project.rglob("lock"), *project.glob("runs/*/*.skops")]:
        path.unlink()


if __name__ == "__main__":
    main()
