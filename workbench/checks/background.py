"""The checks, in processes beside a race and its final fits, so that all fit in one budget."""

from workbench.base import memory
from workbench.base.jobs.pool import LocalPool
from workbench.checks.due_checks import RUN_CHECKS, TABLE_CHECKS, inspections_for
from workbench.models.allowance import has_room_for_checks
from workbench.models.run import Run
from workbench.problem.context import Context


class BackgroundChecks:
    """Their results are saved in the project. If a process fails, whoever wants one computes it."""

    def __init__(self, context: Context) -> None:
        self._has_room = has_room_for_checks(context.problem)
        self._pool = LocalPool(context.detached(), 2)

    def start(self, run: Run | None = None) -> None:
        """Those on the table, or those on a run; none if that would leave a race little memory."""
        if self._has_room:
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


def _check(context: Context, run: Run | None) -> None:
    wanted = RUN_CHECKS if run else TABLE_CHECKS  # those on the holdout wait for the final fit
    for analysis, arguments in inspections_for(context.recipe, context.project, run):
        if analysis is wanted:
            context.result(analysis, **arguments)
    memory.release()
