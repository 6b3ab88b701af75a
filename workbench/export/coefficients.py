"""Writing a run's linear model as a table."""

from pathlib import Path

from workbench.base import text
from workbench.base.errors import WorkbenchError
from workbench.base.file_kinds import CSV_FILE
from workbench.deploy.card import find_card
from workbench.deploy.destination import Destination
from workbench.deploy.writer import write_csv
from workbench.evaluate.linear_table import linear_table
from workbench.export.exported import Exported
from workbench.models.candidates import linear_model
from workbench.models.replay import Replay
from workbench.models.run import load_run
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.saved.files import load_model


@analysis("coefficient-table", "Writing the coefficients", ())
def COEFFICIENT_TABLE(context: Context, *, run: str, model: str, out: str) -> Exported:
    """Of `model` if it is linear, or else of the run's best linear one, as Deploy would fit it."""
    destination = Destination(Path(out), CSV_FILE, context.home, context.recipe)
    record, card = load_run(context.home, run), find_card(context.home)
    if (linear := linear_model(record, model)) is None:
        raise WorkbenchError(f"Run {run} has no linear model. Add `linear` to the race.")
    is_saved = bool(card and card.is_of(record, linear))
    if card and is_saved:
        fitted = load_model(card.path(context.home, "skops"))
    else:
        fitted = Replay.open(context, run).refitted(linear)
    table = linear_table(fitted, record.classes)
    with destination.writing() as path, path.open("w", encoding="utf-8", newline="") as stream:
        write_csv([table], stream, defuse=True)
    which = "" if is_saved else " It is not the saved model."
    summary = f"Wrote {linear} to {out} ({text.count(len(table), 'line')}).{which}"
    return Exported(stamp=card.stamp if card else "", out=out, summary=summary)
