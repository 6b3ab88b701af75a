"""Training the saved model's recipe on a newer file. The result waits beside the saved model."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from workbench.base.address import Origin
from workbench.base.errors import WorkbenchError, listed
from workbench.base.recipe import Recipe
from workbench.base.values import Result
from workbench.checks.background import BackgroundChecks
from workbench.checks.due_checks import all_findings
from workbench.checks.inspections import LEAKS
from workbench.deploy.card import Card
from workbench.deploy.input_file import MEANING, new_batches
from workbench.deploy.predictor import Predictor
from workbench.deploy.retraining.challenge import challenge
from workbench.deploy.retraining.combined_table import NewerTable, newer_table
from workbench.deploy.retraining.log_table import newer_log_table
from workbench.deploy.retraining.shaped_table import newer_shaped_table
from workbench.deploy.save_model import write_model
from workbench.deploy.versions import Retrained, keep_candidate, model_lock, recipe_of
from workbench.models.race import race
from workbench.models.replay import Replay
from workbench.models.run import Run, load_run, load_runs, race_key, race_needs
from workbench.problem.analysis import analysis
from workbench.problem.context import Context, Report
from workbench.sources.origins import afresh, with_own_rows

RACED, COMPARED = 0.5, 0.9  # how far the work is after each


@analysis("retrain", "Retraining", ())
def RETRAIN(context: Context, *, file: str, file_only: bool = False) -> Retrained:
    """Its saved result may be stale: `find_candidate` says which model is waiting now."""
    return retrain(context, file, file_only=file_only)


def retrain(
    context: Context,
    file: str,
    reading: Mapping[str, Any] | None = None,
    file_only: bool = False,
    budget: float | None = None,
    origin: Origin | None = None,
) -> Retrained:
    """Neither the recipe nor the saved model changes. A race that was cut short goes on."""
    project, path = context.home, Path(file)
    context.progress(0, f"Reading {path.name}")
    current = afresh(context.recipe)
    saved = Predictor.open(project, current)
    saved.card.require_no_arms("retraining against the saved one")
    if not saved.card.task.supervised:
        raise WorkbenchError(
            "Segments have no right answer by which to compare two models. To find them anew, "
            "use `workbench run PROJECT --data FILE`."
        )
    own = recipe_of(project, saved.card, with_own_rows(project, current))
    recipe = own.edit({"models.budget": budget} if budget else {})
    asked = (recipe, path, dict(reading or {}), file_only, origin)
    if saved.card.shaping:  # its queries refuse a file that they would misread
        layout = {key: value for key, value in (reading or {}).items() if key not in MEANING}
        list(new_batches(saved, path, layout, every_row=False))
    if log := saved.card.log:
        newer = newer_log_table(project, log, *asked)
    elif saved.card.shaping:
        newer = newer_shaped_table(project, saved, *asked)
    else:
        newer = newer_table(project, saved, *asked)
    racing = _same_question(context, newer, saved.card)
    notes = [*newer.notes, *_differences(saved.card, own, context.recipe, racing)]
    with closing(BackgroundChecks(racing)) as checking:
        checking.start()
        racing.report = _part(context.report, 0, RACED)
        run = _finished_run(racing)
        checking.finish()
    findings = [
        each
        for each in all_findings(racing)
        if each.severity == "error" or (each.severity == "warning" and each.check in LEAKS)
    ]
    racing.report = _part(context.report, RACED, COMPARED)
    comparison = challenge(saved, Replay(racing, run), newer.unseen, notes)
    racing.report = _part(context.report, COMPARED, 1)
    with model_lock(project, "retraining"):
        card = write_model(racing.recipe, Replay(racing, run), run.chosen(racing.recipe))
        retrained = Retrained(
            stamp=card.stamp,
            rival=saved.card.record,
            file=str(path.absolute()),
            model=card.shipped(),
            new_rows=len(racing.problem.X_all.index.intersection(newer.unseen)),
            comparison=comparison,
            findings=findings,
            notes=notes,
        )
        keep_candidate(project, card, retrained)
    return retrained


def _same_question(context: Context, newer: NewerTable, card: Card) -> Context:
    """Pins the saved model's task, positive class and metric, where new rows would change them."""
    racing = Context(
        newer.recipe, context.home, scheduler=context.scheduler, known_table=newer.table
    )
    if racing.problem.task != card.task:
        racing = racing.with_recipe(racing.recipe.edit({"goal.task": card.task}))
    if len(card.classes) == 2 and racing.problem.classes == card.classes[::-1]:
        racing = racing.with_recipe(racing.recipe.edit({"goal.positive": card.classes[1]}))
    if racing.problem.metric.name != card.metric:
        racing = racing.with_recipe(racing.recipe.edit({"goal.metric": card.metric}))
    if card.classes and len(shared := {*card.classes} & {*racing.problem.classes}) < 2:
        raise WorkbenchError(f"The new table has only {len(shared)} of the model's classes.")
    return racing


def _differences(card: Card, own: Recipe, current: Recipe, racing: Context) -> list[str]:
    notes, needs = [], race_needs(own)
    if own.fingerprint(needs) != current.fingerprint(needs):
        notes.append("It follows the saved model's recipe, without the edits made since.")
    if added := [label for label in racing.problem.classes if label not in card.classes]:
        notes.append(f"New classes, which the saved model never predicts: {listed(added)}.")
    return [*notes, *racing.problem.notes]


def _finished_run(context: Context) -> Run:
    key = race_key(context.recipe, context.table)
    runs = (run for run in load_runs(context.home)[0] if run.key == key)
    if (run := next(runs, None)) and run.finished and not run.lost:
        return run
    return load_run(context.home, race(context).run)


def _part(report: Report, start: float, end: float) -> Report:
    def within(share: float, message: str, partial: Result | None) -> None:
        report(start + share * (end - start), message, None)

    return within
