"""`workbench serve`: a saved model behind HTTP."""

import contextlib
from pathlib import Path

import click

from workbench.cli.options import PATH, reasons_flag, refresh_flag, related_flag
from workbench.cli.output import report_progress
from workbench.cli.predict import open_project, with_related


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
    project, recipe = open_project(folder)
    recipe = with_related(recipe, related, refresh)
    from workbench.deploy.predictor import Predictor
    from workbench.deploy.serve import Serving, serve

    def announce(serving: Serving) -> None:
        report_progress(f"Serving at {serving.url} (POST /predict, GET /health, GET /docs).")
        for note in serving.notes:
            report_progress(f"Note: {note}")
        if host not in ("127.0.0.1", "::1", "localhost"):
            report_progress("Note: there is no login. Whoever reaches this address can predict.")

    with contextlib.suppress(KeyboardInterrupt):
        serve(Predictor.open(project, recipe, reasons), host, port, announce)
