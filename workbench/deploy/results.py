"""What the Deploy stage computes, as plain data."""

from workbench.jobs.analysis import Analysis
from workbench.values import Result

DECISIONS = ("goal.threshold", "goal.payoff", "clustering.names")


class Predicted(Result):
    """A file of predictions in brief. `first` holds its first rows, under `header`."""

    file: str
    out: str
    rows: int
    flagged: int
    header: list[str]
    first: list[list[str]]
    notes: list[str]


PREDICT = Analysis(
    "predict", "Predicting", Predicted, "workbench.deploy.predict:predict_job", DECISIONS
)
