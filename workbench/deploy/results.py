"""What the Deploy stage computes, as plain data. It is light to import."""

from workbench.base.values import Result
from workbench.training.analysis import analysis
from workbench.training.context import Context


class Predicted(Result):
    """A file of predictions in brief. `first` holds its first rows, under `header`."""

    is_record = True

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
    warnings: list[str] = []  # reasons not to trust any of it


class Exported(Result):
    is_record = True

    stamp: str  # of the model
    out: str
    summary: str


class ExportedFolder(Exported):
    """`kept` says what the model holds of its training rows. It is `written` only if it may."""

    kept: list[str]
    written: bool


class Speed(Result):
    """From cells as written to finished answers, on this machine."""

    row_ms: float
    rows_per_second: float


class Serving(Result):
    """A running server, and a request that it would answer."""

    url: str
    example: str
    stamp: str  # of the model
    notes: list[str] = []


DECISIONS = ("goal.threshold", "goal.payoff", "clustering.names")


@analysis("predict", "Predicting", DECISIONS)
def PREDICT(
    context: Context,
    *,
    file: str,
    out: str,
    submission: str | None = None,
    defuse: bool = False,
    reasons: int = 0,
) -> Predicted:
    from workbench.deploy.predict import predict_file

    return predict_file(context, file, out, submission, defuse, reasons)


@analysis("script", "Writing the script", DECISIONS)
def SCRIPT(context: Context, *, out: str) -> Exported:
    from workbench.deploy.script.export import export_script

    return export_script(context, out)


@analysis("model-folder", "Writing the model folder", DECISIONS)
def FOLDER(context: Context, *, out: str, with_rows: bool = False) -> ExportedFolder:
    from workbench.deploy.folder.export import export_folder

    return export_folder(context, out, with_rows)


@analysis("report", "Writing the report", (*DECISIONS, "by_group"))
def REPORT(context: Context, *, out: str) -> Exported:
    from workbench.deploy.report.export import export_report

    return export_report(context, out)


@analysis("coefficient-table", "Writing the coefficients", ())
def COEFFICIENT_TABLE(context: Context, *, run: str, model: str, out: str) -> Exported:
    from workbench.deploy.coefficients import export_coefficients

    return export_coefficients(context, run, model, out)


@analysis("speed", "Timing the model", ())
def SPEED(context: Context, *, stamp: str) -> Speed:
    from workbench.deploy.speed import measure_speed

    return measure_speed(context, stamp)


@analysis("serve", "Serving", ())
def SERVE(context: Context, *, host: str, port: int, reasons: int = 0) -> Serving:
    from workbench.deploy.serve import serve_project

    return serve_project(context, host, port, reasons)
