"""The checks, in processes beside a race and its final fits, so that all fit in one budget."""

from workbench.base.jobs.pool import LocalPool
from workbench.checks.results import inspections_for
from workbench.training.context import Context
from workbench.training.run import Run


class ChecksBeside:
    """Their results are saved in the project. If a process fails, whoever wants one computes it."""

    def __init__(self, context: Context) -> None:
        quiet = Context(context.recipe, context.project, known_table=context.table)
        self._pool = LocalPool(quiet, 2)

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


def _check(context: Context, run: Run | None) -> None:
    for analysis, arguments in inspections_for(context.recipe, context.project, run)[bool(run) :]:
        context.result(analysis, **arguments)
