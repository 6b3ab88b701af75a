"""The interface of a task. The command line, Python and the store ask it, and assemble nothing.

The first screen imports every task's `task.py`, so these import slow modules inside their methods.
"""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.base.errors import WorkbenchError, listed, nearest, require_columns
from workbench.base.findings import Finding
from workbench.base.project import Project
from workbench.base.recipe import Goal, Recipe
from workbench.base.task_type import TaskType
from workbench.checks.due_checks import inspect
from workbench.checks.inspections import Inspection, Wanted, standing
from workbench.evaluate.attempts import (
    Scoring,
    Scorings,
    Standings,
    attempts,
    attempts_notes,
    attempts_table,
    standings,
)
from workbench.export.exported import Exported
from workbench.models.run import Raced, Run, current_run, load_run, load_runs, race_key, race_needs
from workbench.problem.context import Context
from workbench.sources.table import Table

if TYPE_CHECKING:
    from workbench.checks.catalog import Check
    from workbench.deploy.card import SavedModel, Shipped
    from workbench.deploy.serve import Service
    from workbench.evaluate.run_rows import RowsAsked
    from workbench.evaluate.scored_rows import ScoredRows
    from workbench.evaluate.scores import Scores
    from workbench.export.report.page import Page, Section
    from workbench.models.budget import Budget

CLOSING_SECONDS = 0.5  # of the budget, kept back for saving


@dataclass(frozen=True)
class Trained:
    """The chosen model of a run, scored on the holdout and saved."""

    run: Run
    holdout: Scores
    shipped: Shipped
    trials: Sequence[Any] = ()  # of tuning
    suggested: tuple[str, str] | None = None  # a metric in place of the default, and why
    sampled: int | None = None  # the rows that were held, if not all
    conclusion: Section | None = None  # what the task has to say beyond its scores
    facts: Mapping[str, Any] = field(default_factory=dict)  # the same, as keys for JSON


# From the frames or files that a task `takes`, by name, to its answer and any warnings.
Answerer = Callable[[Mapping[str, pd.DataFrame | Path]], tuple[pd.DataFrame, list[str]]]


class Task(ABC):
    """A kind of question that a table can be asked. It holds no state."""

    name: str
    verb: str  # for the header, before the target
    types: tuple[TaskType, ...] = ()  # of its runs
    has_target = True
    races = True  # or its predictions are read from the table
    takes: tuple[str, ...] = ("rows",)  # the tables that its `answerer` may be given
    exports: tuple[str, ...] = ("report",)
    report_needs: tuple[str, ...] = ("dismissed",)  # recipe keys whose change outdates a report
    own_keys: tuple[str, ...] = ()  # recipe keys that go when another task is chosen
    second_table_key = "data.test"  # names the file that the checks compare the table with
    folder_suffix = ""  # if its project lies beside the one for models of the same file

    @abstractmethod
    def applies(self, recipe: Recipe) -> bool:
        """Whether the recipe asks for this task."""

    def proposal(self, table: Table, goal: Goal) -> dict[str, Any]:
        """The recipe changes that give it all that it needs, when the user turns to it."""
        return {}

    def reshaping(self, table: Table, recipe: Recipe) -> dict[str, Any]:
        """The recipe changes, with a query, that a run needs if the rows are not yet the task's."""
        return {}

    def owns(self, run: Run) -> bool:
        return run.task in self.types

    # Training

    def models(self, kind: TaskType) -> dict[str, str]:
        """The models that the user may pick, each with a line on when it suits."""
        return {}

    def race_needs(self, recipe: Recipe) -> tuple[str, ...]:
        """The recipe keys whose change makes a run stale."""
        return race_needs(recipe)

    @abstractmethod
    def validate(self, context: Context) -> None:
        """Refuse what cannot be raced, before anything is written."""

    def race(self, context: Context, budget: Budget | None = None) -> Raced:
        """Publish a run. Without a `budget`, the recipe's counts from here."""
        raise self._lacks("race")

    def holdout(self, context: Context, run: str, model: str) -> Scores:
        """Reveal the holdout, and score a model on it. Without one, there are no scores."""
        from workbench.evaluate.scores import Scores

        return Scores(metric=load_run(context.home, run).metric)

    def save(self, context: Context, run: str, model: str, again: bool = False) -> Shipped:
        """Make a row of a run the saved model. `again` trains it even if it already is."""
        raise self._lacks("model to save")

    def train(self, context: Context, run: Run | None, refit: bool, started: float) -> Trained:
        """All of `workbench run`. It races unless it is given a finished `run`."""
        from workbench.models.budget import Budget

        if run is None:
            ends = started + context.recipe.models.budget - CLOSING_SECONDS
            raced = self.race(context, Budget(max(ends, time.monotonic() + 1)))
            run = load_run(context.home, raced.run)
        model = run.chosen(context.recipe)
        holdout = self.holdout(context, run.id, model)
        return Trained(run, holdout, self.save(context, run.id, model, refit))

    def scored_rows(self, context: Context, asked: RowsAsked) -> ScoredRows:
        """Actual values beside predictions, for the analyses in `evaluate/`."""
        from workbench.evaluate.run_rows import rows_of_run

        return rows_of_run(context, asked)

    # Runs side by side

    def scorings(self, context: Context, models: Mapping[str, tuple[Run, str]]) -> Scorings:
        """Of these rows of its runs. One that keeps predictions scores them in today's metric."""
        found: dict[str, Scoring | str] = {}
        for number, (run, model) in models.items():
            barred = run.recipe.get("goal", {}).get("unavailable", ())
            if late := [name for name in context.recipe.goal.unavailable if name not in barred]:
                found[number] = f"It could read {listed(late)}, which a prediction will not have."
            else:
                found[number] = Scoring.recorded(run, model)
        return found

    def standings(self, context: Context) -> Standings:
        """Where today's recipe cannot be applied to its table, they are of the recorded scores."""
        project, recipe = context.home, context.recipe
        runs, notes = [run for run in load_runs(project)[0] if run.done], []
        if not runs:
            return Standings(by_run={})
        models = {}
        for run in runs:  # whose whole recipe may not be valid today, as without a plug-in
            pick = {"models.use": run.recipe.get("models", {}).get("use")}
            models[run.id] = run, run.chosen(recipe.edit(pick))
        try:
            key = race_key(recipe, context.table, self.race_needs(recipe))
            used = current_run(runs, recipe, key) or runs[0]
            models[used.id] = used, used.chosen(recipe)
            own = self.scorings(context, {n: m for n, m in models.items() if self.owns(m[0])})
        except WorkbenchError as error:
            used, notes = runs[0], [f"The scores are as they were recorded. {error}"]
            own = Task.scorings(self, context, {n: m for n, m in models.items() if self.owns(m[0])})
        other = {run.id: f"Its task was {run.task}." for run in runs}
        found = standings(models, other | dict(own), used.id)
        return found.model_copy(update={"notes": [*notes, *found.notes]})

    def attempts_section(self, context: Context) -> Section | None:
        """For the report, if there was more than one."""
        from workbench.export.report.page import Section

        if len(runs := load_runs(context.home)[0]) < 2:
            return None
        found = self.standings(context)
        tried = attempts(runs, found, public=True)
        notes, table = attempts_notes(tried, found), attempts_table(tried, found.best)
        return Section("The attempts", notes, table)

    # Findings

    def checks(self) -> Sequence[Check]:
        return ()

    def inspections(self, recipe: Recipe, project: Project | None, run: Run | None) -> Wanted:
        """The analyses that run its checks, each with its arguments."""
        return []

    def inspect(self, context: Context, run: Run | None = None) -> Inspection:
        return inspect(context, run, self.inspections)

    def check(
        self, context: Context, drop: Sequence[str] = (), dismiss: Sequence[str] = ()
    ) -> tuple[Inspection, Recipe]:
        """All of `workbench check`, on a project's run of this recipe too. It also returns the
        recipe that the checks saw.
        """
        from workbench.evaluate.other_file import read_like

        recipe, known = context.recipe, [each.id for each in self.checks()]
        for name in dismiss:
            if name.partition(":")[0] not in known:
                raise WorkbenchError(f"There is no check `{name}`. {nearest(name, known)}")
        require_columns(drop, context.table.frame, context.table.path.name)
        runs = load_runs(context.project)[0] if context.project else []
        key = race_key(recipe, context.table, self.race_needs(recipe))
        run = next((each for each in runs if each.key == key), None)
        if drop:
            step = {"op": "drop_columns", "columns": drop}
            recipe = recipe.edit({"steps": [step, *recipe.steps]})
        recipe = recipe.edit({"dismissed": [*recipe.dismissed, *dismiss]})
        inspection = self.inspect(context.with_recipe(recipe), run)
        if (other := self.second_table(recipe)) and "drift" in inspection.failed:
            read_like(Path(other), context.table)  # an unreadable file is a mistake, not a finding
        return inspection, recipe

    def second_table(self, recipe: Recipe) -> str | None:
        path: str | None = attrgetter(self.second_table_key)(recipe)
        return path

    def findings(self, context: Context, run: Run | None = None) -> list[Finding]:
        """Those that have not been dismissed, gravest first."""
        return standing(self.inspect(context, run).findings, context.recipe)

    # The saved model

    def saved(self, project: Project) -> SavedModel | None:
        """The card of the project's saved model, if that is of this task."""
        return None

    def require_saved(self, project: Project) -> SavedModel:
        from workbench.deploy.card import nothing_saved

        if card := self.saved(project):
            return card
        raise nothing_saved(project)

    def pinned(self, project: Project) -> tuple[Project, Recipe]:
        """The project and its recipe, held on one saved model for the length of several exports."""
        return project, project.read_recipe()

    def answerer(self, project: Project, recipe: Recipe) -> Answerer:
        """Load the saved model, once for many questions."""
        raise self._lacks("saved model")

    def service(self, project: Project, recipe: Recipe, reasons: int = 0) -> Service:
        """What `workbench serve` runs: the `answerer` behind HTTP."""
        from workbench.deploy.endpoint import tables_service

        if reasons:
            raise self._lacks("reasons to give")
        card = self.require_saved(project)
        return tables_service(card, self.takes, self.answerer(project, recipe))

    # The report, and other exports

    def sections(self, context: Context, run: Run, model: str) -> list[Section]:
        """Its own part of the report. `context` has the run's recipe."""
        return []

    def report(self, context: Context) -> Page:
        """The saved model's scores, its `sections`, the findings and the leaderboard."""
        from workbench.export.report.page import run_page

        card = self.require_saved(context.home)
        tried = self.attempts_section(context)
        return run_page(context, card, self.holdout, self.sections, self.findings, tried)

    def export(self, context: Context, kind: str, out: str) -> Exported:
        """Write one of its `exports`."""
        from workbench.export.report.page import write_page

        self.require_exports([kind])
        return write_page(context, out, self.report)

    def require_exports(self, kinds: Iterable[str]) -> None:
        for kind in kinds:
            if kind not in self.exports:
                offered = ", ".join(f"--{each}" for each in self.exports)
                raise WorkbenchError(f"The task `{self.name}` has no --{kind}. It has {offered}.")

    def _lacks(self, what: str) -> WorkbenchError:
        return WorkbenchError(f"The task `{self.name}` has no {what}.")
