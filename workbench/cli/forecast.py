"""`workbench forecast`: the next periods of every series."""

from pathlib import Path
from typing import Any

import click

from workbench.base.errors import WorkbenchError
from workbench.base.text import count
from workbench.cli.json_output import fields, print_json
from workbench.cli.options import ADDRESS, PATH, fetched, project_in, reading_flags
from workbench.cli.output import report_notes, report_progress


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
@reading_flags
@click.option("--json", "as_json", is_flag=True, help="With --out: print a summary as JSON.")
def command(
    folder: Path,
    history: str | Path | None,
    future: str | Path | None,
    out: Path | None,
    reading: dict[str, Any],
    as_json: bool,
) -> None:
    """Forecast the next periods with a project's saved forecast."""
    from workbench.tasks.forecast.forecaster import Forecaster

    if as_json and not out:
        raise WorkbenchError("--json prints a summary, so the forecasts need --out FILE.")
    if reading and not history:
        raise WorkbenchError("The reading flags are for --history FILE.")
    project = project_in(folder)
    forecaster = Forecaster.open(project, project.read_recipe())
    newer, plans = (
        fetched(each, flags) if each else None for each, flags in ((history, reading), (future, {}))
    )
    written = forecaster.write(out, newer, plans, reading)
    if out:
        series = count(written.series, "series", "series")
        report_progress(f"Wrote {count(written.rows, 'forecast')} of {series} to {out}.")
    report_notes(written.notes)
    if as_json:
        print_json(fields(written, without=["header", "first"]))
