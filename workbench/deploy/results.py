"""What the Deploy stage computes, as plain data. It is light to import."""

from workbench.chart import Figure
from workbench.findings import Finding
from workbench.jobs.analysis import Analysis, R
from workbench.values import Result


class Predicted(Result):
    """A file of predictions in brief. `first` holds its first rows, under `header`."""

    stamp: str  # of the model
    file: str
    out: str
    rows: int
    flagged: int
    decision: str  # of two classes: where the line was drawn, and how many rows are above it
    header: list[str]
    outputs: int  # how many of those the model wrote
    first: list[list[str]]
    notes: list[str]


class Exported(Result):
    stamp: str  # of the model
    out: str
    summary: str


class Speed(Result):
    """From cells as written to finished answers, on this machine."""

    row_ms: float
    rows_per_second: float


class Shift(Result):
    """How far a column has moved. `ks` is for numbers and dates only."""

    name: str
    psi: float
    ks: float | None
    drifted: bool
    figure: Figure | None = None


class Drift(Result):
    """`compared` of the file's `rows` against the training rows. `labelled` of those are scored.

    `expected` has the same metrics as `scores`, out of fold.
    """

    stamp: str  # of the model
    file: str
    is_training_file: bool
    rows: int
    compared: int
    out_of_domain: float
    columns: list[Shift]
    prediction: Shift
    labelled: int
    scores: dict[str, float]
    expected: dict[str, float]
    findings: list[Finding]
    notes: list[str]


class Serving(Result):
    """A running server, and a request that it would answer."""

    url: str
    example: str
    stamp: str  # of the model


def _analysis(name: str, title: str, result: type[R], function: str) -> Analysis[R]:
    decisions = ("goal.threshold", "goal.payoff", "clustering.names")
    return Analysis(name, title, result, f"workbench.deploy.{function}", decisions)


PREDICT = _analysis("predict", "Predicting", Predicted, "predict:predict_file")
DRIFT = _analysis("drift", "Comparing the files", Drift, "drift:drift_of_file")
SCRIPT = _analysis("script", "Writing the script", Exported, "script.export:export_script")
REPORT = _analysis("report", "Writing the report", Exported, "report.export:export_report")
SPEED = Analysis("speed", "Timing the model", Speed, "workbench.deploy.speed:measure_speed", ())
SERVE = Analysis("serve", "Serving", Serving, "workbench.deploy.serve:serve_project", ())
