"""Saving a model together with everything that predicting needs without the training file."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.base.recipe import Recipe, digest
from workbench.base.weights import with_sample_weights
from workbench.deploy.card import (
    Card,
    Shipped,
    card_path,
    find_card,
    record_of,
    replaceable,
    with_decisions,
)
from workbench.deploy.reference import fold_columns, save_reference
from workbench.deploy.self_check import require_faithful
from workbench.deploy.versions import PARTS, delete_unnamed, model_lock
from workbench.estimators.steps.pipeline import required_columns
from workbench.evaluate.run_rows import domain_of, prediction_intervals
from workbench.evaluate.thresholds import threshold_for
from workbench.models.replay import Replay, entry_path, members_of
from workbench.models.run import installed_versions, load_run
from workbench.problem.context import Context
from workbench.problem.log_rows import with_room_to_grow
from workbench.problem.problem import Problem
from workbench.saved.files import load_model, write_archive
from workbench.sources.links import Link
from workbench.sources.sampling import weights_of
from workbench.sources.table import Table
from workbench.sources.times import columns_of


@dataclass(frozen=True)
class Fitted:
    """What writing an estimator leaves for its card."""

    estimator: Any
    seconds: float  # that training takes
    scored: pd.DataFrame  # its predictions for the training rows, beside `target`
    card: dict[str, Any]  # more of the card's fields
    problem: Problem | None = None  # that it learnt, if the task left columns out of the recipe's


# Fits a row of a run and writes it to a path, given today's recipe and whether to fit `again`.
Writer = Callable[[Recipe, Replay, str, Path, bool], Fitted]


def write_estimator(current: Recipe, replay: Replay, model: str, path: Path, again: bool) -> Fitted:
    """A classifier or a regressor, with its threshold or its intervals set out of fold."""
    fitted, seconds = _save_model(replay, model, path, again)
    sampled = _sampled_rows(fitted, replay, model)
    problem, predicted = replay.problem, replay.out_of_fold(model)
    known = problem.scored
    scored = pd.DataFrame(predicted[known], index=problem.X.index[known]).rename(columns=str)
    scored = scored.assign(target=problem.y[known], **fold_columns(problem))
    if problem.task.predicts_number:
        intervals = prediction_intervals(replay, model)
        return Fitted(fitted, seconds, scored, sampled | {"intervals": intervals})
    recipe = with_decisions(replay.context.recipe, current)
    threshold = threshold_for(recipe, problem, predicted)
    return Fitted(fitted, seconds, scored, sampled | {"threshold": threshold})


def _sampled_rows(fitted: Any, replay: Replay, model: str) -> dict[str, Any]:
    """What its card says instead, if time or memory kept some rows from a member."""
    whole, is_refitted = replay.context.problem, replay.is_refitted(model)
    given = len(whole.X_all if is_refitted else whole.X)
    rows = [getattr(member, "sampled_rows_", given) for member in fitted[-1].estimators_]
    if min(rows) == len(whole.X_all):
        return {}
    every = replay.context.table.rows if replay.context.table.sample else len(whole.X_all)
    sizes = {"rows": max(rows), "held_rows": len(whole.X_all), "sampled_from": every}
    return sizes | {"refitted": is_refitted}


def ship(
    context: Context, run: str, model: str, again: bool = False, write: Writer = write_estimator
) -> Shipped:
    """Make a row of a run the project's saved model. `again` trains it even if it already is."""
    project = context.home
    card = replaceable(lambda: find_card(project), again)
    whole = card and all(card.path(project, part).exists() for part in PARTS)
    if not again and card and whole and card.is_of(load_run(project, run), model):
        return card.shipped()
    # The card is written last, and the model before is deleted once that is on the disk.
    with model_lock(project, "a refit"):
        previous = card.previous if card else None
        card = write_model(context.recipe, Replay.open(context, run), model, again, write)
        card = card.model_copy(update={"previous": previous})
        card.write(project)
        delete_unnamed(project, card)
    return card.shipped()


def write_model(
    current: Recipe,
    replay: Replay,
    model: str,
    again: bool = False,
    write: Writer = write_estimator,
) -> Card:
    """All of a model's files but its card, without which nothing uses them."""
    context, run = replay.context, replay.run
    project, problem, table = context.home, context.problem, context.table
    recipe = with_decisions(context.recipe, current)
    stamp = digest([record_of(run, model), datetime.now(UTC).isoformat()])
    path = card_path(project).with_name(f"{stamp}.skops")
    refitted, learnt = len(problem.X) < len(problem.X_all), run.entry(model).stage_rows
    fitted = write(current, replay, model, path, again)
    problem = fitted.problem or problem
    needed = required_columns(problem.X_all, recipe.steps, problem.context)
    links = _links_in_use(table, needed, fitted.estimator if problem.context.summaries else None)
    needed += [name for link in links for name in link.query.ours]
    formats = {name: each for name, each in table.formats.items() if name not in table.summaries}
    read = (columns_of(name, formats[name]) for name in needed if name in formats)
    columns = list(dict.fromkeys(name for names in read for name in names))
    summaries = [name for link in links for name in link.outputs]
    learnt_from_all = learnt and run.entry(model).row_share == 1
    log = table.logged.log if table.logged else None
    domain = domain_of(problem, problem.X_all, without=table.summaries)
    how = {
        "rows": learnt[-1] if learnt else len(problem.X_all),
        "sampled_from": table.rows if table.sample and not learnt_from_all else 0,
        "refitted": refitted,
    }
    card = Card.of(
        context,
        run,
        model,
        seconds=fitted.seconds,
        size=path.stat().st_size,
        stamp=stamp,
        recipe=project.portable(recipe).plain(),
        task=run.task,
        metric=run.metric,
        score=run.entry(model).score,
        classes=run.classes,
        context=problem.context,
        columns=columns,
        formats=formats,
        related=links,
        log=log,
        domain=with_room_to_grow(domain, table),
        **how | fitted.card,
    )
    training = table.frame[[*formats, *summaries]].reindex(problem.X_all.index)
    save_reference(project, card, with_sample_weights(training, weights_of(table)), fitted.scored)
    return card


def _links_in_use(table: Table, needed: list[str], fitted: Any) -> list[Link]:
    """With the summaries that the saved model has kept. A table that gives none is not needed."""
    dropped = getattr(fitted, "steps_", fitted)[0].dropped if fitted else []
    kept = [name for name in needed if name not in dropped]
    return [link.only(kept) for link in table.links if link.outputs.keys() & kept]


def _save_model(replay: Replay, model: str, path: Path, again: bool) -> tuple[Any, float]:
    """Returns it, and the seconds that training takes.

    An evaluated model at hand is not trained again.
    """
    run, evaluated = replay.run, entry_path(replay.context.home, replay.run, model, ".skops")
    same_versions = installed_versions().items() <= run.versions.items()
    if replay.is_refitted(model) or again or not (same_versions and evaluated.exists()):
        save_checked(fitted := replay.refitted(model, again), replay, model, path)
        return fitted, replay.training_seconds
    save_checked(fitted := load_model(evaluated), replay, model, path)
    raced = sum(entry.seconds for entry, _, _ in members_of(run, model))
    learnt = max(run.entry(model).final_rows.values(), default=run.rows)
    return fitted, raced * learnt / sum(len(rows) for rows, _ in replay.problem.folds)


def save_checked(fitted: Any, replay: Replay, model: str, path: Path) -> None:
    with replay.context.home.replacing(path) as scratch:
        write_archive(fitted, scratch)
        require_faithful(scratch, fitted, model, replay.context.problem.X_all)
