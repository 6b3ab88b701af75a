"""The solutions that a race of clusterings tried, as plain data."""

from math import nan
from pathlib import Path
from typing import Any

from workbench.base.project import Project
from workbench.base.values import Result
from workbench.models.run import run_folder

# Cutting off a few far rows earns a high silhouette, and segments nothing.
LOPSIDED_SHARE = 0.95
STABLE = 0.7  # adjusted Rand index; below it, other rows would have given other segments
# Kaufman and Rousseeuw's reading of a mean silhouette, from "Finding Groups in Data".
STRUCTURE = ((0.7, "distinct"), (0.5, "fairly distinct"), (0.25, "overlapping"), (-1, "blurred"))


class Solution(Result):
    """One method at one number of segments. `sizes` are shares of the rows, largest first."""

    model: str
    params: dict[str, Any]
    sizes: list[float]
    silhouette: float
    low: float
    high: float
    stability: float
    stray_share: float = 0  # of the rows, outside every dense region
    seconds: float = 0
    latency_ms: float = nan

    @property
    def k(self) -> int:
        return len(self.sizes)

    @property
    def lopsided(self) -> bool:
        return self.sizes[0] > LOPSIDED_SHARE

    @property
    def flaw(self) -> str:
        """Why this solution is passed over when there is a choice; empty if it is sound."""
        if self.lopsided:
            return "only splits off outliers"
        return "" if self.stability >= STABLE else "unstable"

    @property
    def structure(self) -> str:
        return next(word for least, word in STRUCTURE if self.silhouette >= least)


class Sweep(Result):
    solutions: list[Solution]

    def of(self, model: str) -> list[Solution]:
        return sorted((each for each in self.solutions if each.model == model), key=lambda s: s.k)


def sweep_path(project: Project, run_id: str) -> Path:
    return run_folder(project, run_id) / "sweep.json"
