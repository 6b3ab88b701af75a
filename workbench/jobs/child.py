"""The child interpreter. It is told its request file on standard input, and runs that one job."""

import contextlib
import os
import select
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

from workbench.errors import WorkbenchError
from workbench.files import write_text
from workbench.jobs.job import Job, Progress, Request
from workbench.locks import Lock
from workbench.project import Project
from workbench.recipe import parse_recipe
from workbench.values import Result

WORTH_PRELOADING = (
    *("pandas", "workbench.jobs.context", "sklearn.linear_model", "workbench.models.race"),
    *("sklearn.ensemble", "lightgbm", "catboost", "skops.io"),
)
REPORT_EVERY = 0.1


def main() -> None:
    os.nice(10)  # the interface must win the processor whenever it wants it
    for module in WORTH_PRELOADING:
        if select.select([sys.stdin], [], [], 0)[0]:
            break
        with contextlib.suppress(ImportError, OSError):  # the job that needs it will say so
            import_module(module)
    if told := sys.stdin.buffer.read():
        path = Path(os.fsdecode(told))
        job = Job(Project(path.parent.parent), Request.model_validate_json(path.read_bytes()))
        with Lock(job.file("lock"), f"the job “{job.request.title}”", "The project"):
            publish(job, Progress(share=1, message="Done", error=work(job), finished=True))


def work(job: Job) -> str | None:
    """Compute and save the result; or return why not."""
    from workbench.jobs.context import Context

    request, reported, latest = job.request, 0.0, None

    def report(share: float, message: str, partial: Result | None) -> None:
        nonlocal reported, latest
        latest = partial.model_dump() if partial else latest
        if partial or time.monotonic() - reported > REPORT_EVERY or share == 0:
            reported = time.monotonic()
            publish(job, Progress(share=share, message=message, partial=latest))

    try:
        recipe = parse_recipe(request.recipe)
        context = Context(recipe, job.project, report, job.skipped, request.scheduler)
        if context.table.digest != request.digest:
            return f"{context.table.path.name} has changed on disk. Open the project again."
        result = resolve_name(request.function)(context, **request.arguments)
        job.project.save_result(request.key, result)
    except WorkbenchError as error:
        return str(error)
    except MemoryError:
        return "The job ran out of memory."
    except Exception as error:
        write_text(job.file("log"), traceback.format_exc())
        return f"{type(error).__name__}: {error} (details in {job.file('log')})"
    return None


def publish(job: Job, progress: Progress) -> None:
    write_text(job.file("progress"), progress.model_dump_json(), durable=False)


if __name__ == "__main__":
    main()
    os._exit(0)  # unloading the libraries takes longer than many jobs do
