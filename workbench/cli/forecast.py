"""`workbench forecast`: the next periods of every series."""

import shlex
from pathlib import Path
from typing import Any, get_args

import click

from workbench.base.errors import WorkbenchError
from workbench.base.findings import Severity
from workbench.base.recipe import Per
from workbench.base.text import count
from workbench.cli.json_output import fields, print_json
from workbench.cli.options import ADDRESS, PATH, fetched, gate_flags, project_in, reading_flags
from workbench.cli.output import exit_on, report_notes, report_progress


@click.command("forecast")
@click.argument("folder", metavar="PROJECT", type=PATH)
@click.option(
    "--history", type=ADDRESS, help="Newer rows to go on from. The reading flags are its."
)
@click.option(
    "--future", type=ADDRESS, help="The columns known ahead, for the periods to forecast."
)
@click.option(
    "--out", type=PATH, help="The CSV or Parquet file to write. Default: standard output."
)
@click.option("--by", help="Totals by these series columns, as A,B; `none` is the total of all.")
@click.option(
    "--per",
    type=click.Choice(get_args(Per)),
    help="Totals over the periods of each week, month and so on, or over `all`.",
)
@click.option("--quantiles", help="Also these quantiles, as 0.5,0.95.")
@gate_flags
@reading_flags
@click.option("--json", "as_json", is_flag=True, help="With --out: print a summary as JSON.")
def command(
    folder: Path,
    history: str | Path | None,
    future: str | Path | None,
    out: Path | None,
    dismiss: tuple[str, ...],
    fail_on: Severity | None,
    reading: dict[str, Any],
    as_json: bool,
    **output: str | None,
) -> None:
    """Forecast the next periods with a project's saved forecast.

    A newer history is checked, and the last forecast is scored against it: keep, watch or retrain.
    With --fail-on, nothing is written after such a finding.
    """
    from workbench.tasks.forecast.forecaster import Forecaster, as_asked

    if as_json and not out:
        raise WorkbenchError("--json prints a summary, so the forecasts need --out FILE.")
    if reading and not history:
        raise WorkbenchError("The reading flags are for --history FILE.")
    project = project_in(folder)
    recipe = as_asked(project.read_recipe(), dismiss, **output)
    forecaster = Forecaster.open(project, recipe, spelling="--{} FILE")
    newer, plans = (
        fetched(each, flags) if each else None for each, flags in ((history, reading), (future, {}))
    )
    made = forecaster.write(out, newer, plans, reading, fail_on)
    report_notes(made.notes)
    for finding in made.findings:
        report_progress(f"{finding} {finding.why}")
    if decay := made.decay:
        reason = "" if decay.severity else decay.reason
        report_progress(f"Verdict: {decay.verdict}. {reason}".strip())
        if decay.verdict == "retrain":
            again = shlex.join(["workbench", "run", str(folder), "--data", "WHOLE_HISTORY"])
            report_progress(f"`{again}` races again.")
    if not made.written:
        report_progress(f"Nothing was written to {made.out}, because of --fail-on {fail_on}.")
    elif out:
        series = count(made.series, "series", "series")
        report_progress(f"Wrote {count(made.rows, 'forecast')} of {series} to {out}.")
    if as_json:
        print_json(fields(made, without=["header", "first"]), verdict=decay and decay.verdict)
    exit_on(fail_on, made.findings)
