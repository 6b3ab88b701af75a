"""What is computed after a model is in use, as plain data. It is light to import."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from workbench.base.chart import Figure
from workbench.base.findings import Finding
from workbench.base.metrics import METRICS
from workbench.base.text import count, score
from workbench.base.uncertainty import Estimate
from workbench.base.values import Result
from workbench.checks.decay_results import ColumnDrift, Decay
from workbench.deploy.card import STAMP, Shipped
from workbench.deploy.results import DECISIONS
from workbench.training.analysis import analysis
from workbench.training.context import Context


class Shift(ColumnDrift):
    """`reliance` is how far shuffling it moves the predictions, against shuffling whole rows."""

    reliance: float | None = None
    figure: Figure | None = None


class Drift(Result):
    """`compared` of the file's `rows` against the training rows. `labelled` of those are scored.

    The model learnt from so many `seen` rows of the file. `expected` has the same metrics as
    `scores`, out of fold.
    """

    stamp: str  # of the model
    file: str
    is_training_file: bool
    rows: int
    seen: int
    compared: int
    out_of_domain: float
    columns: list[Shift]
    prediction: Shift
    labelled: int
    scores: dict[str, float]
    expected: dict[str, float]
    decay: Decay
    findings: list[Finding]
    notes: list[str]


class Challenge(Result):
    """The saved model and a new one on so many `rows` that neither has seen.

    `gain` is how much better the new one is, paired row by row.
    """

    metric: str
    rows: int
    saved: Estimate
    new: Estimate
    gain: Estimate

    @property
    def verdict(self) -> Literal["better", "worse", "unclear"]:
        return "better" if self.gain.low > 0 else "worse" if self.gain.high < 0 else "unclear"

    @property
    def figures(self) -> dict[str, Estimate]:
        return {"Saved model": self.saved, "New model": self.new, "Better by": self.gain}

    @property
    def summary(self) -> str:
        label, rows = METRICS[self.metric].label, count(self.rows, "row")
        if not self.rows:
            return f"The models were not compared: {self.gain.why}."
        if self.verdict == "unclear":
            return f"Neither model is clearly better on {rows} that neither has seen."
        by = f"{score(abs(self.gain.value))} of {label}"
        return f"The new model is {self.verdict}, by {by} on {rows} that neither has seen."


class Retrained(Result):
    """A `model` that waits to replace the one whose record is `rival`."""

    is_record = True

    stamp: str = Field(pattern=STAMP)
    rival: str
    file: str
    model: Shipped
    new_rows: int
    comparison: Challenge
    findings: list[Finding]  # that would make the comparison meaningless
    notes: list[str]

    @property
    def wins(self) -> bool:
        """Clearly, and not through a leak that is certain."""
        honest = all(each.severity != "error" for each in self.findings)
        return honest and self.comparison.verdict == "better"


@analysis("drift", "Comparing the files", DECISIONS)
def DRIFT(context: Context, *, file: str, reading: Mapping[str, Any] | None = None) -> Drift:
    from workbench.deploy.drift import drift_of_file

    return drift_of_file(context, file, reading)


@analysis("retrain", "Retraining", ())
def RETRAIN(context: Context, *, file: str, file_only: bool = False) -> Retrained:
    """Its saved result says what was once trained. What waits now, only `versions` says."""
    from workbench.deploy.retrain import retrain

    return retrain(context, file, file_only=file_only)
