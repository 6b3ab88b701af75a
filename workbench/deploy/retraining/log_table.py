"""The table to retrain a model of a log on. The newer log is all of it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.base.address import Origin
from workbench.base.errors import WorkbenchError
from workbench.base.project import Project
from workbench.base.read_options import LAYOUT_ORDER
from workbench.base.recipe import Recipe
from workbench.deploy.predictor import Predictor
from workbench.deploy.retraining.combined_table import NewerTable
from workbench.problem.loading import load_table
from workbench.sources.log.history import Events, Log
from workbench.sources.log.newer import require_history
from workbench.sources.snapshot import is_fetched, kept
from workbench.sources.table import Table


def newer_log_table(
    project: Project,
    saved: Log,
    recipe: Recipe,
    path: Path,
    reading: Mapping[str, Any],
    file_only: bool,
    origin: Origin | None,
) -> NewerTable:
    """Its unseen rows are those whose window starts after all that the saved model learnt."""
    reading = dict(reading)
    if reading.pop("query", None) not in (None, *recipe.data.queries):
        raise WorkbenchError(
            "The retrained model would keep this --query, and run it on every later log. Write "
            "its rows with `workbench prepare`, and retrain on that file."
        )
    place = dict.fromkeys([*LAYOUT_ORDER, "footer_rows", "database", "table"])
    place |= {"query": None} if recipe.data.origin else {}
    place |= origin.recipe_keys() if origin else {}
    if origin and recipe.data.query and not recipe.data.origin:
        place["shape"] = recipe.data.queries  # since the key `query` is now the database's
    place |= {"path": str(kept(path, project) if is_fetched(path) else path.resolve()), **reading}
    recipe = recipe.edit({f"data.{key}": value for key, value in place.items()})
    table = load_table(recipe, project)
    assert table.logged
    log, notes = table.logged.log, []
    if log.clock.unit != saved.clock.unit or log.window != saved.window:
        raise WorkbenchError(f"`{log.time}` goes in other steps in {path.name} than in training.")
    if log.end <= saved.end:
        raise WorkbenchError(
            f"{path.name} ends no later than the model's own log, so it has no new outcome."
        )
    if not file_only:
        require_history(saved, log.start, log.end, path.name)
    unseen = table.frame.index[log.clock.positions(table.frame[log.time]) >= saved.end]
    if unseen.empty:
        notes.append(
            f"No whole window of {log.clock.words(log.window)} has passed since the model's own "
            "log ended, so there is nothing to compare the two on."
        )
    decided = {f"data.{key}": value for key, value in table.options.model_dump().items()}
    return NewerTable(recipe.edit(decided), table, unseen, notes)


def as_saved_rows(saved: Predictor, table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    """Some rows of a newer table, with the features that the saved model was made on."""
    if not (table.logged and (log := saved.card.log)):
        return rows
    events = Events.of(table.events.frame, replace(log, clock=table.logged.log.clock))
    cutoffs = sorted(set(log.clock.positions(rows[log.time]).tolist()))
    keys = [log.entity, log.time]
    return rows[keys].merge(events.rows(cutoffs), "left", keys).set_axis(rows.index)
