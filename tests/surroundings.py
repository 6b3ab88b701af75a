"""Surroundings for a project that tests of the engine and of the app both set up."""

import ctypes
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from workbench.base.jobs.job import Job, Progress, Request

CAPABILITY_VERSION, CAP_DAC_OVERRIDE = 0x20080522, 1 << 1  # from linux/capability.h
OTHER_HOST = "made-up-host"  # only ever a name in a file


@contextmanager
def read_only(folder):
    """The system itself refuses writes, also to root: this thread gives up its exemption.

    Threads and forks that it starts meanwhile are bound too.
    """
    modes = {path: path.stat().st_mode for path in [folder, *folder.rglob("*")]}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        with _bound_by_modes():
            with pytest.raises(PermissionError):
                (folder / "probe").touch()
            yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


@contextmanager
def _bound_by_modes():
    if os.geteuid() != 0:
        yield
        return
    libc, header = ctypes.CDLL(None), (ctypes.c_uint32 * 2)(CAPABILITY_VERSION, 0)
    held = (ctypes.c_uint32 * 6)()
    assert libc.capget(header, held) == 0
    assert libc.capset(header, (ctypes.c_uint32 * 6)(held[0] & ~CAP_DAC_OVERRIDE, *held[1:])) == 0
    try:
        yield
    finally:
        libc.capset(header, held)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@contextmanager
def job_on_another_host(project, progress_names_host=True):
    """Its files as a shared home shows them. Yields a local process that has the job's number."""
    request = Request(
        key="race-1", title="Racing models", function="", arguments={}, recipe={}, digest=""
    )
    job = Job(project, request)
    command = [sys.executable, "-S", "-c", "input()"]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as bystander,
        project.lock_file(job.file("lock"), "a job", "The project"),
    ):
        progress = Progress(pid=bystander.pid, host=OTHER_HOST * progress_names_host)
        job.file("lock").write_text(f"a job (process {bystander.pid} on {OTHER_HOST})")
        job.file("request").write_text(request.model_dump_json())
        job.file("progress").write_text(progress.model_dump_json())
        yield bystander
        bystander.communicate(b"\n")
    assert bystander.returncode == 0, "the local process of that number was killed"
