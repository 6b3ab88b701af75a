"""One job, in a process of its own."""

import contextlib
import os
import socket
import sys
import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from workbench.base.errors import NO_MEMORY, WorkbenchError
from workbench.base.jobs.job import Job, Progress, Request
from workbench.base.project import Project
from workbench.base.recipe import parse_recipe
from workbench.base.values import Result
from workbench.problem.context import Context
from workbench.problem.loading import reading_of
from workbench.sources.scan import Scan
from workbench.tasks.catalog import task_of

REPORT_EVERY = 0.1
SHARED_BYTES = 20 * 10**6  # a smaller table is read again in no time


@dataclass(frozen=True)
class Held:
    """A large table in the forkserver, which every job then shares instead of reading it."""

    context: Context
    stamp: list[tuple[int, int]]  # the size of each of its files, and when that last changed


@contextlib.contextmanager
def _without_deltalake() -> Iterator[None]:
    """Once that library has run it fails in every fork, so a Delta table is left to each job."""
    if "deltalake" in sys.modules:
        yield
        return
    sys.modules["deltalake"] = None  # type: ignore[assignment]  # which makes its import fail
    try:
        yield
    finally:
        del sys.modules["deltalake"]


def read_ahead(path: Path, held: Held | None) -> Held | None:
    """For the request in this file. Nothing can be cancelled here, so no query or step is run."""
    # The job will meet the same fault, and say so.
    with contextlib.suppress(Exception), _without_deltalake():
        recipe = parse_recipe(Request.model_validate_json(path.read_bytes()).recipe)
        data, scan = recipe.data, Scan(Path(recipe.data.path), reading_of(recipe))
        if data.sample or data.queries or data.related or recipe.goal.entity:
            return None
        stamp = [(each.st_size, each.st_ctime_ns) for each in map(os.stat, scan.files)]
        if held and held.stamp == stamp:
            context = held.context.with_recipe(recipe)
        elif scan.kind and scan.size[1] >= SHARED_BYTES:
            context = Context(recipe)
        else:
            return None
        if not context.table.sample and not recipe.steps and recipe.goal.target:
            with contextlib.suppress(WorkbenchError):
                context.problem  # noqa: B018 - its rows are a second copy of the table
        return Held(context, stamp)
    return None


def run_request(path: Path, ticket: str, held: Held | None = None) -> None:
    """Do the job in this file, unless it has been cancelled or replaced meanwhile."""

    def wanted() -> Request | None:
        with contextlib.suppress(OSError):
            request = Request.model_validate_json(path.read_bytes())
            return request if request.ticket == ticket else None
        return None

    if request := wanted():
        here = path.parent.parent
        project = Project(Path(request.viewed), here) if request.viewed else Project(here)
        job = Job(project, request)
        try:
            with project.lock_file(job.file("lock"), f"the job “{request.title}”", "The project"):
                publish(job, Progress())
                if wanted():
                    error = work(job, held)
                    publish(job, Progress(share=1, message="Done", error=error, finished=True))
        except (OSError, WorkbenchError):
            if wanted():
                project.delete(path)  # the one way left to say so, on a full disk


def work(job: Job, held: Held | None = None) -> str | None:
    """Compute and save the result; or return why not."""
    request, reported, latest = job.request, 0.0, None

    def report(share: float, message: str, partial: Result | None) -> None:
        nonlocal reported, latest
        if not isinstance(partial, analysis.result):  # it is from a nested analysis
            partial = None
        latest = partial.model_dump() if partial else latest
        if partial or time.monotonic() - reported > REPORT_EVERY or share == 0:
            reported = time.monotonic()
            publish(job, Progress(share=share, message=message, partial=latest))

    try:
        recipe, analysis = parse_recipe(request.recipe), resolve_name(request.function)
        context = held.context.with_recipe(recipe) if held else Context(recipe)
        context.project, context.report, context.skipped = job.project, report, job.skipped
        context.scheduler, context.started = request.scheduler, time.monotonic()
        context.scored_rows = task_of(recipe).scored_rows
        if request.digest and not request.digest.startswith(context.table.digest):
            return f"{context.table.path.name} has changed on disk. Open the project again."
        if not context.table.fingerprint.startswith(request.digest):
            return "A related table has changed on disk. Try again."
        result = analysis.compute(context, **request.arguments)
        job.project.save_result(request.key, result)
    except WorkbenchError as error:
        return str(error)
    except MemoryError:
        return NO_MEMORY
    except Exception as error:
        job.project.write_text(job.file("log"), traceback.format_exc())
        return f"{type(error).__name__}: {error} (details in {job.file('log')})"
    return None


def publish(job: Job, progress: Progress) -> None:
    told = progress.model_copy(update={"pid": os.getpid(), "host": socket.gethostname()})
    job.project.write_text(job.file("progress"), told.model_dump_json(), durable=False)
