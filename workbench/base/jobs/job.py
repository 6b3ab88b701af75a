"""A job, seen from the app: a child interpreter that reports through files in the project.

The child has its own session, so it outlives a dropped connection, and one signal to its process
group ends it together with its workers.
"""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

from pydantic import Field

from workbench.base.errors import WorkbenchError
from workbench.base.files import discard_abandoned
from workbench.base.locks import host_of, is_held
from workbench.base.project import Project
from workbench.base.values import Result


class Request(Result):
    """What the child is to compute. An `automatic` job is one that the user did not ask for."""

    key: str = Field(pattern="^[^/]+$")  # it names the job's files
    title: str
    function: str
    arguments: dict[str, Any]
    recipe: dict[str, Any]
    digest: str
    ticket: str = ""  # tells this request from a cancelled one with the same key
    scheduler: str | None = None
    automatic: bool = False
    viewed: str | None = None  # the project, if it is read-only and the request lies in its cache


class Progress(Result):
    share: float = 0
    message: str = "Starting"
    partial: dict[str, Any] | None = None
    error: str | None = None
    finished: bool = False
    pid: int = 0
    host: str = ""


@dataclass(eq=False)
class Job:
    project: Project
    request: Request
    forkserver: subprocess.Popen[bytes] | None = None  # None for a job that an earlier app started
    progress: Progress = field(default_factory=Progress)

    def file(self, suffix: str) -> Path:
        return self.project.working_folder / "jobs" / f"{self.request.key}.{suffix}"

    @property
    def other_host(self) -> str | None:
        """The host that runs it, unless that is this one. Its pid means nothing elsewhere."""
        host = None if self.forkserver else self.progress.host or host_of(self.file("lock"))
        return None if host == socket.gethostname() else host

    @property
    def whereabouts(self) -> str:
        return f"process {self.progress.pid} on {self.other_host or socket.gethostname()}"

    @property
    def alive(self) -> bool:
        if self.file("progress").exists():
            return is_held(self.file("lock"))
        expected = self.forkserver is not None and self.forkserver.poll() is None
        return expected and self.file("request").exists()

    def poll(self) -> bool:
        """Catch up with the child, and say whether anything changed."""
        before, alive = self.progress, self.alive
        with contextlib.suppress(OSError, ValueError):
            self.progress = Progress.model_validate(json.loads(self.file("progress").read_bytes()))
        if not alive and not self.progress.finished:
            cause = "was killed, or ran out of memory or disk space"
            if self.project.was_moved:
                cause = "ended, because the project was moved or deleted"
                if self.forkserver:
                    self._end_process()  # a server would never notice by itself
            ended = {"error": f"The job {cause}.", "finished": True, "partial": None}
            self.progress = self.progress.model_copy(update=ended)
        return self.progress != before

    def skip(self, model: str) -> None:
        names = "\n".join([*self.skipped(), model])
        self.project.write_text(self.file("skip"), names, durable=False)

    def skipped(self) -> set[str]:
        path = self.file("skip")
        return set(path.read_text().splitlines()) if path.exists() else set()

    def kill(self) -> None:
        """End it and remove its files. One that is at work on another host is refused."""
        self.poll()
        if (host := self.other_host) and not self.progress.finished:
            raise WorkbenchError(
                f"“{self.request.title}” is {self.whereabouts}. "
                f"To stop it, open the project on {host}."
            )
        # In this order: a child that has not yet told its pid will find the request gone.
        self._remove("request")
        self.poll()
        if not host and self.alive:
            self._end_process()
        if not host and (out := self.request.arguments.get("out")):
            discard_abandoned(Path(out).parent, killed=self.progress.pid)
        self.clear()

    def _end_process(self) -> None:
        if self.progress.pid > 0:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.progress.pid, signal.SIGKILL)

    def clear(self) -> None:
        for suffix in ("request", "progress", "skip", "lock"):
            self._remove(suffix)

    def _remove(self, suffix: str) -> None:
        with contextlib.suppress(WorkbenchError):
            self.project.delete(self.file(suffix))


def running_jobs(project: Project) -> list[Job]:
    """The jobs that are still at work in a project, whoever started them."""
    jobs = []
    for path in project.working_folder.glob("jobs/*.request"):
        if is_held(path.with_suffix(".lock")):
            with contextlib.suppress(OSError, ValueError):
                jobs.append(Job(project, Request.model_validate_json(path.read_bytes())))
                jobs[-1].poll()
    return jobs


class JobLauncher:
    """Starts jobs through a forkserver: an interpreter that imports once, then forks."""

    def __init__(self) -> None:
        self._forkserver: subprocess.Popen[bytes] | None = None

    def warm_up(self) -> None:
        if self._forkserver is None or self._forkserver.poll() is not None:
            self._forkserver = subprocess.Popen(
                # -P: a file in the working folder must not be able to shadow a module.
                [sys.executable, "-P", "-m", "workbench.forkserver"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                start_new_session=True,
            )

    def start(self, project: Project, request: Request) -> Job:
        self.warm_up()
        assert self._forkserver is not None and self._forkserver.stdin is not None
        viewed = str(project.folder) if project.cache else None
        request = request.model_copy(update={"ticket": uuid4().hex, "viewed": viewed})
        job = Job(project, request, self._forkserver)
        job.clear()
        project.write_text(job.file("request"), request.model_dump_json(), durable=False)
        order = [str(job.file("request").absolute()), job.request.ticket]
        self._forkserver.stdin.write(f"{json.dumps(order)}\n".encode())
        return job

    def close(self) -> None:
        """The forkserver starts what it has been told to, and then ends by itself."""
        if self._forkserver and self._forkserver.stdin:
            self._forkserver.stdin.close()
        self._forkserver = None
