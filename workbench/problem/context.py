"""What an analysis is given to work with, in a job, a command or a notebook alike."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from workbench.base.errors import ReadOnlyError, WorkbenchError
from workbench.base.project import Project
from workbench.base.recipe import Recipe, digest
from workbench.base.values import Result
from workbench.problem.analysis import Analysis, P, R
from workbench.problem.derived_target import with_target
from workbench.problem.loading import load_table, reading_of
from workbench.problem.problem import Problem, build_problem
from workbench.problem.shaping import with_shaping
from workbench.sources.log.entities import with_entities
from workbench.sources.related import with_related
from workbench.sources.sampling import weights_of
from workbench.sources.table import Table

DRAWING, JOINING = "Drawing a sample", "Reading the related tables"
Report = Callable[[float, str, Result | None], None]


def _silent(share: float, message: str, partial: Result | None) -> None:
    pass


def source_key(table: Table) -> str:
    """Names the table as it was read: its bytes, and the options that shaped it."""
    options = table.options.model_dump(mode="json", exclude={"stored_units"})
    parts: list[Any] = [table.digest, options]
    if table.in_stored_units:
        parts.append("stored units")
    if table.sample:
        parts.append(table.sample.key)
    if weights_of(table) is not None:
        parts.append("weighted")
    if table.shaped:
        parts.append(table.queries)
    if table.logged:
        parts.append(table.logged.key)
    if table.vouched:
        parts.append(table.vouched)
    if table.derived:
        parts += [step.plain() for step in table.derived[1]]
    if table.timed:
        parts.append(table.timed.name)
    if table.joined:
        parts.append(table.joined.key)
    return digest(parts)


@dataclass
class Context:
    """The table is read, and the problem built, when first asked for.

    Without a `project` nothing is saved. `skipped` says which models the user gave up on.
    """

    recipe: Recipe
    project: Project | None = None
    report: Report = _silent
    skipped: Callable[[], set[str]] = set
    scheduler: str | None = None
    known_table: Table | None = None
    scored_rows: Callable[..., Any] | None = None  # the task's, if its predictions are not a run's
    started: float = field(default_factory=time.monotonic)
    trained: dict[tuple[str, str, bool], Any] = field(default_factory=dict)  # ahead of their use

    @property
    def table(self) -> Table:
        if self.known_table is None:
            if self.project:
                self.project.require_table(self.recipe)
            doing = JOINING if self.recipe.data.related else DRAWING
            self.load(progress=lambda share: self.progress(share, doing))
        assert self.known_table
        shaped = with_shaping(self.known_table, self.recipe, self.project)
        rows = with_entities(shaped, self.recipe, self.project)
        joined = with_related(rows, self.recipe, self.project)
        self.known_table = with_target(joined, self.recipe)
        return self.known_table

    def load(self, **how: Any) -> Table:
        """Read the table now, with these arguments of `load_table`."""
        self.known_table = load_table(self.recipe, self.project, **how)
        return self.known_table

    @cached_property
    def problem(self) -> Problem:
        problem = build_problem(self.table, self.recipe)
        problem.X  # noqa: B018 - copied before any fork, so that all share these rows
        return problem

    @property
    def home(self) -> Project:
        """The project, for work that cannot do without one."""
        if self.project is None:
            raise WorkbenchError("This needs a project folder to keep its results in.")
        return self.project

    def progress(self, share: float, message: str, partial: Result | None = None) -> None:
        """Say how far the work is, from 0 to 1. `partial` is the result so far, for live views."""
        self.report(share, message, partial)

    def with_recipe(self, recipe: Recipe) -> "Context":
        """The same surroundings for another recipe, without reading the same table twice."""
        if recipe == self.recipe:
            return self
        same_file = recipe.data.path == self.recipe.data.path
        same_rows = same_file and recipe.data.queries == self.recipe.data.queries
        same = same_rows and reading_of(recipe) == reading_of(self.recipe)
        return replace(self, recipe=recipe, known_table=self.known_table if same else None)

    def detached(self) -> "Context":
        """For a worker: silent, off any cluster, and with these very rows, which a fork shares."""
        context = Context(self.recipe, self.project, known_table=self.table)
        if "problem" in vars(self):
            context.problem = self.problem
        return context

    def key(self, analysis: Analysis[P, R], /, *args: P.args, **arguments: P.kwargs) -> str:
        return analysis.key(self.recipe, source_key(self.table), arguments)

    def saved(self, analysis: Analysis[P, R], /, *args: P.args, **arguments: P.kwargs) -> R | None:
        """The fresh result in the project folder, if there is one."""
        if self.project is None:
            return None
        return self.project.load_result(self.key(analysis, *args, **arguments), analysis.result)

    def result(self, analysis: Analysis[P, R], /, *args: P.args, **arguments: P.kwargs) -> R:
        """The saved result, or a new one, which is then saved."""
        result = self.saved(analysis, *args, **arguments)
        if result is None:
            result = analysis.compute(self, *args, **arguments)
            if self.project:
                with suppress(ReadOnlyError):
                    self.project.save_result(self.key(analysis, *args, **arguments), result)
        return result
