"""The reactive state: the table, the recipe and its history, results, runs and jobs."""

import contextlib
import shutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal

from workbench.base.errors import WorkbenchError
from workbench.base.history import Edit, History
from workbench.base.jobs.job import Job, JobLauncher, Request, running_jobs
from workbench.base.locks import Lock
from workbench.base.project import Project
from workbench.base.recipe import Recipe
from workbench.base.values import Result
from workbench.models.run import Run, current_run, label_run, load_runs
from workbench.problem.analysis import Analysis, P, R
from workbench.problem.context import source_key
from workbench.problem.derived_target import with_target
from workbench.problem.loading import reading_of, sample_key
from workbench.problem.loading_jobs import DRAW, JOIN, Sampled
from workbench.sources.log.entities import has_entities_of
from workbench.sources.related import asked_of
from workbench.sources.table import Table
from workbench.tasks.catalog import RACE, task_of
from workbench.tasks.task import Task

Slice = Literal["recipe", "table", "results", "runs", "jobs"]
EVERYTHING: tuple[Slice, ...] = ("recipe", "table", "results", "runs", "jobs")
UPDATED = "Workbench was updated while it was open. Quit, and open the project again."


@dataclass(frozen=True)
class Slot(Generic[R]):
    """Where an analysis stands for the current recipe.

    `value` is fresh. `stale` is the last result from another recipe, and `partial` what the running
    `job` has so far. `error` is why the last attempt failed or that it was cancelled.
    """

    value: R | None = None
    stale: R | None = None
    partial: R | None = None
    job: Job | None = None
    error: str | None = None


class Store:
    """Only the recipe is ever edited; everything else follows from it.

    Without a `lock` the project is open for viewing, and `read_only` says why.
    """

    def __init__(
        self,
        project: Project,
        recipe: Recipe,
        table: Table,
        lock: Lock | None,
        launcher: JobLauncher,
        read_only: str | None = None,
    ) -> None:
        self.read_only = read_only
        self.project = project
        self.recipe = recipe
        self.table = _for(table, recipe)
        self.source = source_key(self.table)
        self.history = History.load(project)
        self.runs, self.faults = load_runs(project)
        self.jobs = {job.request.key: job for job in running_jobs(project)}
        self.scheduler: str | None = None
        self.is_new = False  # the project was made by this opening
        self.suggested: str | None = None  # the target, if Workbench chose it
        self._lock = lock
        self._launcher = launcher
        self._results: dict[str, Result | None] = {}
        self._keyed: tuple[Recipe, dict[str, str]] = (recipe, {})
        self._newest: dict[str, str | None] = {}
        self._errors: dict[str, str] = {}
        self._started: dict[str, tuple[Analysis[..., Any], dict[str, Any]]] = {}
        self._subscribers: list[tuple[frozenset[Slice], Callable[[], None]]] = []

    def subscribe(
        self, slices: Iterable[Slice], callback: Callable[[], None]
    ) -> Callable[[], None]:
        """Call back after any change to these slices. Returns the function that unsubscribes."""
        subscription = (frozenset(slices), callback)
        self._subscribers.append(subscription)
        return lambda: self._subscribers.remove(subscription)

    def _publish(self, *slices: Slice) -> None:
        for watched, callback in list(self._subscribers):
            if watched.intersection(slices):
                callback()

    def edit(self, changes: Mapping[str, Any], label: str) -> None:
        """Change dotted keys of the recipe. `label` says what undo would take back."""
        self.apply(self.recipe.edit(changes), label)

    def apply(self, recipe: Recipe, label: str, table: Table | None = None) -> None:
        """With the recipe's `table`, if that is another one and is at hand."""
        if recipe != self.recipe:
            past = [*self.history.past, self.history.entry(label, self.recipe)]
            self._move_to(recipe, past, [], table)

    def undo(self) -> str:
        if not self.history.past:
            raise WorkbenchError("There is nothing to undo.")
        *past, edit = self.history.past
        future = [*self.history.future, self.history.entry(edit[0], self.recipe)]
        self._move_to(self.history.recipe_of(edit), past, future)
        return edit[0]

    def redo(self) -> str:
        if not self.history.future:
            raise WorkbenchError("There is nothing to redo.")
        *future, edit = self.history.future
        past = [*self.history.past, self.history.entry(edit[0], self.recipe)]
        self._move_to(self.history.recipe_of(edit), past, future)
        return edit[0]

    def _move_to(
        self, recipe: Recipe, past: list[Edit], future: list[Edit], table: Table | None = None
    ) -> None:
        history, table = History(self.project, past, future), _for(table or self.table, recipe)
        looks = {"models.use": self.recipe.models.use, "compare": self.recipe.compare}
        only_looks = recipe.edit(looks) == self.recipe
        if not (self.read_only and only_looks):
            # Both are on disk before anything changes here, so a full disk refuses the edit whole.
            with history.saving():
                self.project.save_recipe(recipe)
        self._show(recipe, history, table)

    def follow(self, recipe: Recipe) -> None:
        """Take up a recipe that is in the project already, with its history. It writes nothing."""
        self._show(recipe, History.load(self.project), _for(self.table, recipe))

    def _show(self, recipe: Recipe, history: History, table: Table) -> None:
        changed: list[Slice] = ["recipe"] if table is self.table else ["recipe", "table"]
        self.recipe, self.history = recipe, history
        self.table, self.source = table, source_key(table)
        self._drop_pointless_jobs()
        self._publish(*changed)

    @property
    def table_is_current(self) -> bool:
        """False from an edit to how the file is read until `set_table` brings the new reading."""
        return self.is_read_as_told and not (self.lacks_sample or self.lacks_related)

    @property
    def lacks_related(self) -> bool:
        """Whether its columns from related tables are not the recipe's. `JOIN` makes those."""
        joined = self.table.joined
        return asked_of(self.recipe) != (joined.asked if joined else None)

    @property
    def completion(self) -> tuple[Analysis[..., Sampled], dict[str, Any]]:
        """The job that the table waits for, with its arguments."""
        return (JOIN, {"asked": asked_of(self.recipe)}) if self.lacks_related else (DRAW, {})

    @property
    def lacks_sample(self) -> bool:
        """Whether the table is a first look, or the sample for another goal. `DRAW` draws one."""
        return bool(self.table.sample and self.table.sample.key != sample_key(self.recipe))

    @property
    def is_read_as_told(self) -> bool:
        same_file = str(self.table.path) == self.recipe.data.path
        same_rows = same_file and self.table.queries == self.recipe.data.queries
        same_rows = same_rows and has_entities_of(self.table, self.recipe)
        return same_rows and reading_of(self.recipe) == self.table.options

    def set_table(self, table: Table) -> None:
        """Take a new reading, and note in the recipe what the reader decided."""
        self.table = with_target(table, self.recipe)
        self.source = source_key(self.table)
        self.recipe = with_reading(self.recipe, table)
        self.project.save_recipe(self.recipe)
        self._drop_pointless_jobs()
        self._publish("table", "recipe")

    @property
    def task(self) -> Task:
        return task_of(self.recipe)

    @property
    def run(self) -> Run | None:
        """The newest run of this recipe; failing that the newest of all, which is then stale."""
        return current_run(self.runs, self.recipe, self.key(RACE))

    def restore(self, run: Run) -> None:
        """Go back to a run's recipe, and to that run if the recipe was raced again since."""
        recorded = run.recorded_recipe(self.project)
        is_snapshot = recorded.data.origin and Path(recorded.data.path).exists()
        if run.digest != self.table.digest and not is_snapshot:
            raise WorkbenchError(f"{self.table.path.name} has changed since run {run.id}.")
        newest = next(each for each in self.runs if each.key == run.key)
        changes = {
            "data.path": (recorded if is_snapshot else self.recipe).data.path,
            "models.run": None if newest is run else run.id,
        }
        self.apply(recorded.edit(changes), f"restore run {run.id}")

    def label(self, run: Run, name: str | None = None, note: str | None = None) -> None:
        label_run(self.project, run.id, name, note)
        self._refresh_from_disk()

    def is_fresh(self, run: Run) -> bool:
        return run.key == self.key(RACE)

    def key(self, analysis: Analysis[P, R], /, *args: P.args, **arguments: P.kwargs) -> str:
        """It is asked many times for each key press, and so is remembered until an edit."""
        if self._keyed[0] is not self.recipe:
            self._keyed = (self.recipe, {})
        known, asked = self._keyed[1], repr((analysis.name, self.source, arguments))
        if asked not in known:
            known[asked] = analysis.key(self.recipe, self.source, arguments)
        return known[asked]

    def slot(self, analysis: Analysis[P, R], /, *args: P.args, **arguments: P.kwargs) -> Slot[R]:
        key, topic = self.key(analysis, *args, **arguments), analysis.topic(arguments)
        job = self.jobs.get(key)
        if (value := self._load(key, analysis)) is not None:
            return Slot(value, job=job, error=self._errors.get(key))
        if topic not in self._newest:
            self._newest[topic] = self.project.newest_key(topic)
        older, so_far = self._newest[topic], job and job.progress.partial
        return Slot(
            stale=self._load(older, analysis) if older else None,
            partial=analysis.result.model_validate(so_far) if so_far else None,
            job=job,
            error=self._errors.get(key),
        )

    def _load(self, key: str, analysis: Analysis[..., R]) -> R | None:
        if key not in self._results:
            self._results[key] = self.project.load_result(key, analysis.result)
        found = self._results[key]
        return found if isinstance(found, analysis.result) else None

    def start(self, analysis: Analysis[P, R], /, *args: P.args, **arguments: P.kwargs) -> Job:
        """Compute an analysis in a child process, in place of any older job on the same topic."""
        return self._start(analysis, arguments, automatic=False)

    def start_automatic(
        self, analysis: Analysis[P, R], /, *args: P.args, **arguments: P.kwargs
    ) -> Job:
        """The same, unasked: it ends with the app, or once its result would be stale."""
        return self._start(analysis, arguments, automatic=True)

    def _start(self, analysis: Analysis[..., R], arguments: dict[str, Any], automatic: bool) -> Job:
        key = self.key(analysis, **arguments)
        if key in self.jobs:
            return self.jobs[key]
        if self.lacks_related and analysis is not JOIN:
            failure = self.slot(JOIN, asked=asked_of(self.recipe)).error
            raise WorkbenchError(failure or "The related tables are still being read.")
        if self.lacks_sample and analysis not in (DRAW, JOIN):
            raise WorkbenchError("The sample is still being drawn. Try once that is done.")
        if not self.is_read_as_told:
            raise WorkbenchError("The file is being read again. Try once that is done.")
        if analysis is RACE:
            self.project.require_writable()
            self.edit({"models.run": None}, "leave the restored run")
        for other in [k for k in self.jobs if k.startswith(analysis.topic(arguments))]:
            self._stop(other)
        request = Request(
            key=key,
            title=analysis.title,
            function=analysis.function,
            arguments=arguments,
            recipe=self.recipe.plain(),
            digest=self.table.digest if analysis is JOIN else self.table.fingerprint,
            scheduler=self.scheduler,
            automatic=automatic,
        )
        job = self.jobs[key] = self._launcher.start(self.project, request)
        self._started[key] = (analysis, arguments)
        self._errors.pop(key, None)
        self._publish("jobs")
        return job

    def cancel(self, job: Job) -> None:
        self._stop(job.request.key)
        self._errors[job.request.key] = "Cancelled."
        self._refresh_from_disk()

    def abandon(self, jobs: Iterable[Job]) -> None:
        """Stop those that started by themselves. They start again when they are next needed."""
        for job in jobs:
            if job.request.automatic and self.jobs.get(job.request.key) is job:
                self._stop(job.request.key)

    def _stop(self, key: str) -> None:
        if key in self.jobs:  # or it ended between the key press and now
            self.jobs[key].kill()
            del self.jobs[key]

    def forget_errors(self) -> bool:
        """Let failed and cancelled jobs be tried again. Says whether there were any."""
        errors, self._errors = self._errors, {}
        self._publish("results")
        return bool(errors)

    def _drop_pointless_jobs(self) -> None:
        """End the automatic jobs whose result would be stale on arrival."""
        for key, job in list(self.jobs.items()):
            if job.request.automatic and key in self._started:
                analysis, arguments = self._started[key]
                if self.key(analysis, **arguments) != key:
                    self._stop(key)

    def poll(self) -> list[Job]:
        """Catch up with the running jobs, and return those that have just ended."""
        changed = [job for job in self.jobs.values() if job.poll()]
        ended = [job for job in self.jobs.values() if job.progress.finished]
        for job in ended:
            self._stop(job.request.key)
            if job.progress.error:
                self._errors[job.request.key] = job.progress.error
            elif self.project.is_of_other_code(job.request.key):  # or it would be run for ever
                self._errors[job.request.key] = UPDATED
        if ended:
            self._refresh_from_disk()
        elif any(job.request.function == RACE.function for job in changed):
            self.runs, self.faults = load_runs(self.project)
            self._publish("runs", "jobs")
        elif changed:
            self._publish("jobs")
        return ended

    def _refresh_from_disk(self) -> None:
        # A job may save other results than its own, or replace one.
        self._results.clear()
        self._newest.clear()
        if not self.project.was_moved:
            self.runs, self.faults = load_runs(self.project)
        self._publish("results", "runs", "jobs")

    def close(self, leave_running: bool = False) -> None:
        """Let go of the project. Jobs that the user asked for may be left to finish.

        Those of another host always are, and those in a read-only project's cache never.
        """
        for job in self.jobs.values():
            if job.request.automatic or self.read_only or not leave_running:
                with contextlib.suppress(WorkbenchError):
                    job.kill()
        self.jobs = {}
        if self._lock:
            self._lock.release()
        if self.project.cache:
            shutil.rmtree(self.project.cache, ignore_errors=True)


def _for(table: Table, recipe: Recipe) -> Table:
    """Undoing a query needs no work. Until any other has run, the table stays as it is."""
    if not table.logged:
        table = next(
            (s.source for s in table.shaping if s.source.queries == recipe.data.queries), table
        )
    return with_target(table, recipe) if table.queries == recipe.data.queries else table


def with_reading(recipe: Recipe, table: Table) -> Recipe:
    """The recipe with everything that the reader decided written into it."""
    return recipe.edit({f"data.{key}": value for key, value in table.options.model_dump().items()})
