"""A job, seen from the app: a child interpreter that reports through files in the project.

The child has its own session, so it outlives a dropped connection, and one signal to its process
group ends it together with its workers.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from workbench.files import write_text
from workbench.locks import is_held
from workbench.project import Project
from workbench.values import Result


class Request(Result):
    """What the child is to compute. An `automatic` job is one that the user did not ask for."""

    key: str
    title: str
    function: str
    arguments: dict[str, Any]
    recipe: dict[str, Any]
    digest: str
    pid: int = 0
    scheduler: str | None = None
    automatic: bool = False


class Progress(Result):
    share: float = 0
    message: str = "Starting"
    partial: dict[str, Any] | None = None
    error: str | None = None
    finished: bool = False


@dataclass(eq=False)
class Job:
    project: Project
    request: Request
    process: subprocess.Popen[bytes] | None = None  # None for a job that an earlier app started
    progress: Progress = field(default_factory=Progress)

    def file(self, suffix: str) -> Path:
        return self.project.folder / "jobs" / f"{self.request.key}.{suffix}"

    @property
    def alive(self) -> bool:
        return self.process.poll() is None if self.process else is_held(self.file("lock"))

    def poll(self) -> bool:
        """Catch up with the child, and say whether anything changed."""
        before, alive = self.progress, self.alive
        with contextlib.suppress(OSError, ValueError):
            self.progress = Progress.model_validate(json.loads(self.file("progress").read_bytes()))
        if not alive and not self.progress.finished:
            cause = "was killed, or ran out of memory or disk space"
            self.progress = Progress(error=f"The job {cause}.", finished=True)
        return self.progress != before

    def skip(self, model: str) -> None:
        write_text(self.file("skip"), "\n".join([*self.skipped(), model]), durable=False)

    def skipped(self) -> set[str]:
        path = self.file("skip")
        return set(path.read_text().splitlines()) if path.exists() else set()

    def kill(self) -> None:
        if self.alive:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.request.pid, signal.SIGKILL)
        if self.process:
            self.process.wait()
        self.clear()

    def clear(self) -> None:
        for suffix in ("request", "progress", "skip", "lock"):
            self.file(suffix).unlink(missing_ok=True)


def running_jobs(project: Project) -> list[Job]:
    """The jobs that are still at work in a project, whoever started them."""
    jobs = []
    for path in project.folder.glob("jobs/*.request"):
        if is_held(path.with_suffix(".lock")):
            with contextlib.suppress(OSError, ValueError):
                jobs.append(Job(project, Request.model_validate_json(path.read_bytes())))
    return jobs


class Starter:
    """Starts jobs. It can keep one interpreter waiting, with the slow imports already done."""

    def __init__(self) -> None:
        self._spare: subprocess.Popen[bytes] | None = None

    def warm_up(self) -> None:
        if self._spare is None or self._spare.poll() is not None:
            self._spare = subprocess.Popen(
                # -P: a file in the working folder must not be able to shadow a module.
                [sys.executable, "-P", "-m", "workbench.jobs.child"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    def start(self, project: Project, request: Request) -> Job:
        self.warm_up()
        process = self._spare
        assert process is not None and process.stdin is not None
        job = Job(project, request.model_copy(update={"pid": process.pid}), process)
        job.clear()
        write_text(job.file("request"), job.request.model_dump_json(), durable=False)
        self._spare = None
        with process.stdin:
            process.stdin.write(os.fsencode(job.file("request").absolute()))
        return job

    def close(self) -> None:
        if self._spare:
            self._spare.kill()
            self._spare.communicate()
            self._spare = None
