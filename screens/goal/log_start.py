"""Turning a project from the rows of a table to the entities of a log, and back."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from rich.text import Text

from screens.dialogs.choose import Choose, column_options
from screens.style import ACCENT, QUIET, line
from screens.view import View
from workbench.base.errors import WorkbenchError
from workbench.base.recipe import Goal, Recipe
from workbench.problem.goal import suggest_target
from workbench.sources.log.proposal import likely_entities, log_changes, log_proposal
from workbench.sources.time_column import with_time
from workbench.store import Store

KEPT_OF_GOAL = ("question", "latency_ms")


def proposed_log(view: View) -> dict[str, Any]:
    """Nothing once the user has chosen a target."""
    store = view.store
    is_open = store.recipe.goal.target in (None, store.suggested)
    return view.derive(log_proposal, store.table) if is_open and not store.table.logged else {}


def offer_line(changes: Mapping[str, Any]) -> Text | None:
    if not changes:
        return None
    outcome = "any event" if changes["goal.outcome"] == "any" else changes["goal.outcome"]
    what = f"{outcome} for each {changes['goal.entity']} in the next {changes['goal.window']}"
    return line(("Log    ", QUIET), ("e", ACCENT), f" predicts {what}.")


def time_columns(kinds: Mapping[str, str]) -> list[str]:
    """Dates first."""
    return [name for kind in ("datetime", "numeric") for name in kinds if kinds[name] == kind]


def log_dialog(view: View) -> Choose:
    """For a table that was not recognised: it asks who, and then when."""
    store, table = view.store, view.store.table.events.as_read

    def start(entity: str, time: str) -> None:
        timed = with_time(table, _without_goal(store).edit(log_changes(table, entity, time)))
        start_log(store, log_changes(timed, entity, time))  # numbers may have become dates

    def ask_time(entity: str) -> None:
        times = column_options(table.kinds, [n for n in time_columns(table.kinds) if n != entity])
        view.shell.open(Choose("When did each event happen?", times, partial(start, entity)))

    likeliest = next(iter(likely_entities(table)), None)
    return Choose("Whose is each event?", column_options(table.kinds), ask_time, likeliest)


def start_log(store: Store, changes: Mapping[str, Any]) -> None:
    derived = store.table.derived
    if any(not (derived and step == derived[1][-1]) for step in store.recipe.steps):
        raise WorkbenchError(
            "Steps would work on the entities' rows, and not on events. Remove them under "
            "Features first. A query, under Data, filters events."
        )
    recipe = _without_goal(store).edit({**changes, "data.sample": None})
    store.apply(recipe, "predict from the log")


def leave_log(store: Store) -> None:
    target = suggest_target(store.table.events)[0]
    changes = {"goal.target": target} if target else {"goal.task": "clustering"}
    store.apply(_without_goal(store).edit(changes), "stop treating the table as a log")


def _without_goal(store: Store) -> Recipe:
    """Nor anything else that names the columns of the other rows."""
    keys = [f"goal.{key}" for key in Goal.model_fields if key not in KEPT_OF_GOAL]
    keys += ["steps", "by_group", "tuning", "models.names", "models.params", *store.task.own_keys]
    return store.recipe.edit(dict.fromkeys(keys))
