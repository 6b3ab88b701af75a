"""Running the checks. One that fails says so in a finding, and the others still run."""

from collections.abc import Iterator
from contextlib import closing, suppress
from multiprocessing import current_process

from threadpoolctl import threadpool_limits

from workbench.base.errors import WorkbenchError
from workbench.base.findings import Finding, Stage
from workbench.base.jobs.pool import LocalPool, own_threads
from workbench.checks.catalog import Check, checks
from workbench.checks.context import CheckContext
from workbench.checks.fixes import tried
from workbench.checks.inspections import Inspection, merged
from workbench.features.transformed_rows import after_steps
from workbench.models.allowance import has_room_for_checks
from workbench.models.replay import Replay
from workbench.problem.context import Context

STEPS = "steps"  # stands for every check, when a step stops them all
MOST_TRIED = 3  # fixes of one check; each costs a fit of the quick model
# On a table of so many cells a second process pays, though it fits the quick model again. The
# checks sample the rows, so a far larger table would only cost it memory.
WORKERS, FEWEST_CELLS, MOST_CELLS = 2, 200_000, 50_000_000


def inspect_table(context: Context) -> Inspection:
    """The checks that need no model."""
    given = CheckContext.of(context)
    if failure := _failing_step(given):
        return Inspection(findings=[failure], checked=[STEPS], failed=[STEPS])
    met = {"table": True, "test": context.recipe.data.test, "problem": given.has_target}
    wanted = [check for check in checks().values() if met.get(check.needs)]
    # A worker of the user's own pool is a daemon, which may start no process.
    has_cores = own_threads() >= WORKERS and not current_process().daemon
    has_room = has_cores and has_room_for_checks(given.problem)
    if not (has_room and FEWEST_CELLS <= given.problem.X.size <= MOST_CELLS):
        return run_checks(wanted, given)
    so_far = Inspection()
    for found in _in_workers(wanted, given):
        so_far = merged([so_far, found])
        context.progress(len(so_far.checked) / len(wanted), "Checking the table", so_far)
    return so_far.model_copy(update={"checked": [check.id for check in wanted]})


def _attempt_named(given: CheckContext, check: str) -> Inspection:
    return _attempt(checks()[check], given)


def _in_workers(wanted: list[Check], given: CheckContext) -> Iterator[Inspection]:
    """Each check's result, as it finishes."""
    waiting, shared = wanted[::-1], CheckContext(given.context.detached(), given.problem)
    with suppress(WorkbenchError):  # which the checks that need it will meet again, and report
        shared.test  # noqa: B018 - read here, since Delta Lake's reader does not survive a fork
    with closing(LocalPool(shared, WORKERS)) as pool:
        while waiting or pool.idle < pool.size:
            while waiting and pool.idle:
                check = waiting.pop()
                pool.submit(check.id, _attempt_named, check.id)
            for done in pool.wait(1):
                yield _failed(checks()[str(done.tag)], done.error) if done.error else done.value


def _failing_step(given: CheckContext) -> Finding | None:
    """One finding for a step that cannot run, which would otherwise stop every check in turn."""
    try:
        if given.recipe.steps:
            after_steps(given.problem)
    except WorkbenchError as error:
        return Finding(
            check=STEPS,
            severity="warning",
            stage="features",
            columns=[],
            message=f"The checks could not run. {error}",
            why="No pitfall has been ruled out. Mend or remove the step under Features.",
        )
    return None


def inspect_run(context: Context, run: str) -> Inspection:
    """The checks on a run's chosen model."""
    given = CheckContext.of_run(context, Replay.open(context, run))
    wanted = [check for check in checks().values() if check.needs == "run" or check.again_with_run]
    return run_checks(wanted, given)


def inspect_holdout(context: Context, run: str) -> Inspection:
    given = CheckContext.of_run(context, Replay.open(context, run))
    return run_checks([check for check in checks().values() if check.needs == "holdout"], given)


def run_checks(wanted: list[Check], given: CheckContext) -> Inspection:
    so_far = Inspection()
    # One thread: these run in the background, beside a race that wants every core.
    with threadpool_limits(1):
        for done, check in enumerate(wanted):
            given.context.progress(done / len(wanted), f"Checking for {check.id}", so_far)
            so_far = merged([so_far, _attempt(check, given)])
    return so_far


def _attempt(check: Check, given: CheckContext) -> Inspection:
    try:
        found = list(check.find(given))
        found[:MOST_TRIED] = [tried(each, given, check.improves) for each in found[:MOST_TRIED]]
        return Inspection(findings=found, checked=[check.id])
    except Exception as error:
        cause = error if isinstance(error, WorkbenchError) else f"{type(error).__name__}: {error}"
        return _failed(check, str(cause), "evaluate" if given.replay else "data")


def _failed(check: Check, cause: str, stage: Stage = "data") -> Inspection:
    failure = Finding(
        check=check.id,
        severity="warning",
        stage=stage,
        columns=[],
        message=f"The check for {check.id} could not run. {cause}",
        why=f"So this has not been ruled out: {check.detects}",
    )
    return Inspection(findings=[failure], checked=[check.id], failed=[check.id])
