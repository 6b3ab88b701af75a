"""What `drift` and `decay` find, as plain data. It is light to import."""

from typing import Literal

from workbench.base.chart import Chart
from workbench.base.findings import Severity
from workbench.base.uncertainty import Estimate
from workbench.base.values import Result

Advice = Literal["keep", "watch", "retrain"]


class ColumnDrift(Result):
    """`ks` is for numbers only. `drifted` says that the PSI is both sizeable and beyond chance."""

    name: str
    psi: float
    ks: float | None
    drifted: bool


class PeriodScore(Result):
    period: str
    rows: int
    score: Estimate


class Decay(Result):
    """`score` is on so many labelled `rows`, and `change` is that less the `expected` one.

    Without a `severity` it is no finding.
    """

    verdict: Advice
    reason: str
    severity: Severity | None = None
    metric: str = ""
    rows: int = 0
    score: Estimate | None = None
    expected: Estimate | None = None
    change: Estimate | None = None
    periods: list[PeriodScore] = []
    figure: Chart | None = None

    @property
    def figures(self) -> dict[str, Estimate]:
        named = {"New rows": self.score, "Expected": self.expected, "Change": self.change}
        return {name: each for name, each in named.items() if each}
