"""The models beside the saved one: a retrained candidate, and the one before.

Each has a card of its own among its files. One rename of the saved card changes which is which.
"""

from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from workbench.base.address import is_there
from workbench.base.errors import WorkbenchError
from workbench.base.findings import Finding
from workbench.base.history import History
from workbench.base.locks import Lock
from workbench.base.metrics import METRICS
from workbench.base.project import STAGED, Project, anchored, on_files_of
from workbench.base.recipe import Recipe
from workbench.base.text import count, score
from workbench.base.uncertainty import Estimate
from workbench.base.values import Result
from workbench.deploy.card import (
    STAMP,
    Card,
    Shipped,
    card_path,
    load_card,
    read_card,
    with_decisions,
)
from workbench.models.run import load_runs, race_needs
from workbench.problem.loading import reading_of

PARTS = ("skops", "rows.parquet", "scored.parquet")
KEYS, CARD = "keys.parquet", "card.json"


class Challenge(Result):
    """The saved model and a new one on so many `rows` that neither has seen.

    `gain` is how much better the new one is, paired row by row.
    """

    metric: str
    rows: int
    saved: Estimate
    new: Estimate
    gain: Estimate

    @property
    def verdict(self) -> Literal["better", "worse", "unclear"]:
        if self.gain.low > 0:
            return "better"
        return "worse" if self.gain.high < 0 else "unclear"

    @property
    def figures(self) -> dict[str, Estimate]:
        return {"Saved model": self.saved, "New model": self.new, "Better by": self.gain}

    @property
    def summary(self) -> str:
        label, rows = METRICS[self.metric].label, count(self.rows, "row")
        if not self.rows:
            return f"The models were not compared: {self.gain.why}."
        if self.verdict == "unclear":
            return f"Neither model is clearly better on {rows} that neither has seen."
        by = f"{score(abs(self.gain.value))} of {label}"
        return f"The new model is {self.verdict}, by {by} on {rows} that neither has seen."


class Retrained(Result):
    """A `model` that waits to replace the one whose record is `rival`."""

    is_record = True

    stamp: str = Field(pattern=STAMP)
    rival: str
    file: str
    model: Shipped
    new_rows: int
    comparison: Challenge
    findings: list[Finding]  # that would make the comparison meaningless
    notes: list[str]

    @property
    def wins(self) -> bool:
        """Clearly, and not through a leak that is certain."""
        has_leak = any(each.severity == "error" for each in self.findings)
        return not has_leak and self.comparison.verdict == "better"


def model_lock(project: Project, holder: str) -> Lock:
    return project.lock_file(card_path(project).with_name("lock"), holder, "The saved model")


def _candidate_path(project: Project) -> Path:
    return card_path(project).with_name("candidate.json")


def _card_of(project: Project, stamp: str) -> Card:
    return read_card(card_path(project).with_name(f"{stamp}.{CARD}"))


def find_candidate(project: Project, saved: Card) -> Retrained | None:
    path = _candidate_path(project)
    try:
        found = Retrained.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None
    return None if found.stamp in (saved.stamp, saved.previous) else found


def find_previous(project: Project, saved: Card) -> Card | None:
    return _card_of(project, saved.previous) if saved.previous else None


def keep_candidate(project: Project, card: Card, retrained: Retrained) -> None:
    """In place of any other. The caller holds the `model_lock`."""
    project.write_text(card.path(project, CARD), card.model_dump_json(indent=1))
    project.write_text(_candidate_path(project), retrained.model_dump_json(indent=1))
    _tidy(project)


def discard_candidate(project: Project) -> None:
    with model_lock(project, "a change of model"):
        _waiting(project, load_card(project))
        project.delete(_candidate_path(project))
        _tidy(project)


def _waiting(project: Project, saved: Card) -> Retrained:
    if candidate := find_candidate(project, saved):
        return candidate
    raise WorkbenchError("No retrained model is waiting. Retrain on a newer file first.")


def replace_saved(project: Project, current: Recipe) -> Recipe:
    """Make the candidate the saved model. Returns the project's recipe, which is now its own."""
    with model_lock(project, "a change of model"):
        candidate = _waiting(project, saved := load_card(project))
        if candidate.rival != saved.record:
            raise WorkbenchError(
                "The retrained model was compared with another model than the one saved now. "
                f"Retrain on {Path(candidate.file).name} again."
            )
        return _switch(project, current, saved, _card_of(project, candidate.stamp))


def restore_previous(project: Project, current: Recipe) -> Recipe:
    """Swap the saved model and the one that it replaced. Returns the project's recipe."""
    with model_lock(project, "a change of model"):
        if (previous := find_previous(project, saved := load_card(project))) is None:
            raise WorkbenchError("No model has been replaced, so there is none to bring back.")
        return _switch(project, current, saved, previous)


def _switch(project: Project, current: Recipe, old: Card, new: Card) -> Recipe:
    """Nothing has changed until the card is written, and everything has from then on."""
    if not (fitted := new.path(project, "skops")).exists():
        raise WorkbenchError(f"{fitted} is missing, so the saved model stays.")
    recipe = _choosing(project, new, recipe_of(project, new, current))
    if not is_there(Path(recipe.data.path)):  # with which the project could not be opened
        recipe = recipe.model_copy(update={"data": current.data})
    recipe = _on_its_snapshots(recipe, anchored(new.recorded_recipe(), project.folder))
    table = project.portable(recipe_of(project, old, current)).data.path
    located = old.recorded_recipe().edit({"data.path": table}).plain()
    shelved = old.model_copy(update={"recipe": located, "previous": None})
    saved = new.model_copy(update={"previous": old.stamp})
    history = History.load(project)
    history = History(project, [*history.past, history.entry(edit_label(new), current)], [])
    try:
        project.write_text(old.path(project, CARD), shelved.model_dump_json(indent=1))
        project.stage_recipe(new.stamp, recipe)
        with history.saving() if recipe != current else nullcontext():
            project.write_text(card_path(project), saved.model_dump_json(indent=1))
    except WorkbenchError as error:
        if load_card(project).stamp != new.stamp:
            project.sweep(card_path(project).parent, STAGED, keep=[old.stamp])
            _tidy(project)
            raise type(error)(f"{error} Nothing has changed: the saved model stays.") from error
    project.adopt_staged_recipe()
    _tidy(project)
    return recipe


def _on_its_snapshots(recipe: Recipe, recorded: Recipe) -> Recipe:
    """With the rows that the model learnt from, of each related table in a database."""
    for k, related in enumerate(recorded.data.related):
        is_same = related.origin and related.origin == recipe.data.related[k].origin
        if is_same and is_there(Path(related.path)):
            recipe = recipe.edit({f"data.related.{k}.path": related.path})
    return recipe


def edit_label(card: Card) -> str:
    return f"take the table of run {card.run} (the saved model stays)"


def recipe_of(project: Project, card: Card, current: Recipe) -> Recipe:
    """The recipe that trained a model, with all of the `current` one that needs no training."""
    recorded = anchored(card.recorded_recipe(), project.folder)
    needs, data = race_needs(recorded), recorded.data.model_copy(update={"test": current.data.test})
    is_alike = reading_of(recorded) == reading_of(current) and data.queries == current.data.queries
    if is_alike and not is_there(Path(data.path)):
        data = current.data  # the table has moved, and the user has said where
    data = data.model_copy(update={"related": on_files_of(recorded, current).data.related})
    if recorded.fingerprint(needs) == current.fingerprint(needs):
        recipe = current
    else:
        kept = current.model_dump(include={"dismissed", "by_group"})
        recipe = with_decisions(recorded, current).edit(kept)
    use = card.model if card.model in (recorded.models.use, current.models.use) else None
    return recipe.model_copy(update={"data": data}).edit({"models.use": use, "models.run": None})


def _choosing(project: Project, card: Card, recipe: Recipe) -> Recipe:
    """So that Evaluate, Deploy and a refit all mean this very model."""
    runs = load_runs(project)[0]
    if (run := next((each for each in runs if each.id == card.run), None)) is None:
        return recipe
    if next(each for each in runs if each.key == run.key) is not run:
        recipe = recipe.edit({"models.run": run.id})
    return recipe if run.chosen(recipe) == card.model else recipe.edit({"models.use": card.model})


def _tidy(project: Project) -> None:
    """Delete stale candidates and unused files. Any that cannot be deleted go the next time."""
    saved = load_card(project)
    if (candidate := find_candidate(project, saved)) is None:
        with suppress(WorkbenchError):
            project.delete(_candidate_path(project))
    kept = [saved.previous, candidate.stamp if candidate else None]
    project.sweep(card_path(project).parent, f".{CARD}", kept)
    delete_unnamed(project, saved)


def delete_unnamed(project: Project, saved: Card) -> None:
    """The files of every model that has no card."""
    folder = card_path(project).parent
    cards = project.stamped(folder, f".{CARD}")
    named = [saved.stamp, *(path.name.partition(".")[0] for path in cards)]
    for part in (*PARTS, KEYS):
        project.sweep(folder, f".{part}", named)
