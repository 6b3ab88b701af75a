"""Tables whose effects are known, for `uplift.py` and its peers.

IHDP is Hill's (2011), as the ten replicates in github.com/AMLab-Amsterdam/CEVAE, and ACIC 2016 is
Dorie and others' (2019), as the ten in github.com/BiomedSciAI/causallib. Both have real covariates
and simulated outcomes. Put `ihdp_npci_*.csv`, `zymu_*.csv` and `x.csv` in one folder.
"""

from pathlib import Path

import numpy as np
import pandas as pd

SUITES = ("ihdp", "acic")
# Named before any tuning. The held-back half is run once.
REPLICATES = {"tuning": range(1, 6), "held-back": range(6, 11)}


def replicate(folder: Path, suite: str, number: int) -> tuple[pd.DataFrame, np.ndarray]:
    """The covariates beside `treated` and `y`, and each row's true effect."""
    if suite == "ihdp":
        cells = pd.read_csv(folder / f"ihdp_npci_{number}.csv", header=None)
        rows = cells.iloc[:, 5:].add_prefix("x").assign(treated=cells[0].astype(int), y=cells[1])
        return rows, (cells[4] - cells[3]).to_numpy()
    drawn = pd.read_csv(folder / f"zymu_{number}.csv")
    y = drawn["y1"].where(drawn["z"] == 1, drawn["y0"])
    rows = pd.read_csv(folder / "x.csv").assign(treated=drawn["z"], y=y)
    return rows, (drawn["mu1"] - drawn["mu0"]).to_numpy()


def errors(average: float, effects: np.ndarray | None, true: np.ndarray) -> dict[str, float]:
    """Of the average effect, and the root mean square of each row's (PEHE)."""
    found = {"average": abs(float(average) - true.mean())}
    if effects is not None:
        found["rows"] = float(np.sqrt(np.mean((np.ravel(effects) - true) ** 2)))
    return found
