"""`workbench prepare`: a table as its queries and steps leave it, in a file."""

from pathlib import Path
from typing import Any

import click

from workbench.base.errors import WorkbenchError
from workbench.base.text import count
from workbench.cli.json_output import print_json
from workbench.cli.options import ADDRESS, PATH, data_flag, loaded, reading_flags, refresh_flag
from workbench.cli.output import report_notes, report_progress


@click.command("prepare")
@click.argument("file", type=ADDRESS)
@click.option(
    "--out", type=PATH, help="The CSV, Parquet or Excel file to write. Default: standard output."
)
@click.option("--spreadsheet", is_flag=True, help="In CSV, keep formula-like cells as text.")
@data_flag
@refresh_flag
@reading_flags
@click.option("--json", "as_json", is_flag=True, help="With --out: print a summary as JSON.")
def command(
    file: str | Path,
    out: Path | None,
    spreadsheet: bool,
    data: str | None,
    refresh: bool,
    reading: dict[str, Any],
    as_json: bool,
) -> None:
    """Write a table after its queries, and the steps that learn nothing.

    FILE is a table, a recipe or a project.
    """
    from workbench.data.prepared import to_write
    from workbench.deploy.table_file import save_table, table_file
    from workbench.opening import context_of

    if as_json and not out:
        raise WorkbenchError("--json prints a summary, so the table needs --out FILE.")
    context = context_of(file, {f"data.{k}": value for k, value in reading.items()}, data, refresh)
    destination = table_file(out, context.project, context.recipe) if out else None
    table, notes = to_write(loaded(context))
    notes += save_table(table, destination, spreadsheet)
    rows, columns = table.frame.shape
    if out:
        report_progress(f"Wrote {count(rows, 'row')} of {count(columns, 'column')} to {out}.")
    report_notes(notes)
    if as_json:
        print_json({"out": str(out), "rows": rows, "columns": table.kinds, "notes": notes})
