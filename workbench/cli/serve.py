"""`workbench serve`: a saved model behind HTTP."""

import contextlib
from pathlib import Path

import click

from workbench.cli.options import PATH, project_in, reasons_flag, refresh_flag, related_flag
from workbench.cli.output import report_notes, report_progress
from workbench.cli.predict import with_related


@click.command("serve")
@click.argument("folder", metavar="PROJECT", type=PATH)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0: any free one.",
)
@reasons_flag
@related_flag
@refresh_flag
def command(
    folder: Path, host: str, port: int, reasons: int, related: dict[str, str], refresh: bool
) -> None:
    """Answer POST /predict with a project's saved model, until ctrl+c."""
    from workbench.deploy.serve import Serving, serve
    from workbench.tasks.catalog import saved_task

    project = project_in(folder)
    recipe = project.read_recipe()
    task = saved_task(project, recipe)
    report_notes(task.require_saved(project).cautions(recipe))
    recipe = with_related(recipe, related, refresh)

    def announce(serving: Serving) -> None:
        report_progress(f"Serving at {serving.url} (POST /predict, GET /health, GET /docs).")
        report_notes(serving.notes)
        if host not in ("127.0.0.1", "::1", "localhost"):
            report_progress("Note: there is no login. Whoever reaches this address can predict.")

    with contextlib.suppress(KeyboardInterrupt):
        serve(lambda: task.service(project, recipe, reasons), host, port, announce)
