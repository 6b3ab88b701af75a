"""The checks, in processes beside a race and its final fits, so that all fit in one budget."""

from workbench.base.jobs.pool import LocalPool
from workbench.base.project import Project
from workbench.base.recipe import Recipe
from workbench.checks.due_checks import RUN_CHECKS, TABLE_CHECKS, inspections_for
from workbench.models.run import Run
from workbench.problem.context import Context
from workbench.sources.table import Table


class BackgroundChecks:
    """Their results are saved in the project. If a process fails, whoever wants one computes it."""

    def __init__(self, context: Context) -> None:
        self._pool = LocalPool((context.recipe, context.project, context.table), 2)

    def start(self, run: Run | None = None) -> None:
        """Those on the table, or those on a run."""
        self._pool.submit(run is None, _check, run)

    def cores(self) -> int:
        """How many they still hold."""
        self._pool.wait(0)
        return self._pool.size - self._pool.idle

    def finish(self) -> None:
        while self.cores():
            self._pool.wait(1)

    def close(self) -> None:
        self._pool.close()


def _check(shared: tuple[Recipe, Project, Table], run: Run | None) -> None:
    recipe, project, table = shared
    context = Context(recipe, project, known_table=table)
    wanted = RUN_CHECKS if run else TABLE_CHECKS  # those on the holdout wait for the final fit
    for analysis, arguments in inspections_for(recipe, project, run):
        if analysis is wanted:
            context.result(analysis, **arguments)
