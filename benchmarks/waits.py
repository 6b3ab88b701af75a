"""Every feature through the app, the command line and Python, beside plain library code.

    python benchmarks/waits.py [--only profile,run] [--sizes small] [--doors command,python]

It prints the ratios of wall and of CPU time, worst first. A command, and the app where its start
is what is timed, stand beside the peer's whole process. Python, and a key in the open app, stand
beside the peer's work after its imports.
"""

import argparse
import contextlib
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
import waits_doors as doors
from terminal import WORKBENCH
from waits_doors import Cost
from waits_jobs import JOBS, Job
from waits_peers import KEEP_TREES
from waits_tables import write_tables

SIZES = {"small": 2_000, "large": 100_000}
DOORS = ("app", "command", "python")
INSTANT = 0.1  # seconds. Nobody feels a shorter wait, so in a ratio it counts as this long.


def starting_project(job: Job, in_open_app: bool) -> Path:
    """Made once: with a saved model, and with the checks that the app runs when it opens."""
    project = Path(job.project)
    if job.saved and not (project := Path(f"{job.project}-saved")).exists():
        shutil.copytree(job.project, project)
        doors.command(*WORKBENCH, "run", project)
        doors.command(sys.executable, "-c", KEEP_TREES, project)
    if not in_open_app:
        return project
    if not (opened := Path(f"{project}-opened")).exists():
        shutil.copytree(project, opened)
        doors.in_app(opened.name, [])
    return opened


@contextlib.contextmanager
def fresh(project: Path) -> Iterator[None]:
    """A copy of the project. Afterwards, whatever was written is gone."""
    before = set(Path().iterdir())
    shutil.copytree(project, "project")
    try:
        yield
    finally:
        for path in set(Path().iterdir()) - before:
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink()


def contest(name: str, wanted: list[str]) -> Iterator[tuple[str, Cost, Cost]]:
    """Each door, with its cost and the peer's."""
    job, serves = JOBS[name], name == "serve"
    words = [*WORKBENCH, *shlex.split(job.command)]
    with fresh(starting_project(job, in_open_app=False)):
        if serves:
            whole = work = doors.served(sys.executable, "-c", job.peer.work)
        else:
            whole, work = doors.python(job.peer)
    for door in wanted:
        if door == "python" and not job.python:
            continue
        with fresh(starting_project(job, in_open_app=door == "app" and not job.opens)):
            if door == "command":
                yield door, doors.served(*words) if serves else doors.command(*words)[0], whole
            elif door == "python":
                yield door, doors.python(job.python)[1], work
            else:
                cost = doors.in_app(job.opens or "project", job.app, serves)
                yield door, cost, whole if job.opens else work


def among(choices: object) -> Callable[[str], list[str]]:
    def parse(typed: str) -> list[str]:
        if not set(typed.split(",")) <= set(choices):
            raise argparse.ArgumentTypeError(f"choose among {', '.join(choices)}")
        return typed.split(",")

    return parse


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for flag, choices in {"--only": JOBS, "--sizes": SIZES, "--doors": DOORS}.items():
        parser.add_argument(flag, type=among(choices), default=[*choices], help=",".join(choices))
    given, rows, failed = parser.parse_args(), [], []
    os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # or a peer is charged for its threads' spinning
    for size in given.sizes:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            write_tables(Path(), SIZES[size])
            for name in given.only:
                try:
                    for door, ours, peer in contest(name, given.doors):
                        rows.append([name, size, door, *ours, *peer])
                        print(name, size, door, f"{ours.wall:.1f} s", file=sys.stderr)
                except (RuntimeError, TimeoutError) as error:
                    failed.append(f"{name} ({size})")
                    print(name, size, "failed:", error, file=sys.stderr)
    times = ["wall", "CPU", "peer's wall", "peer's CPU"]
    table = pd.DataFrame(rows, columns=["job", "size", "door", *times])
    felt = table[times].clip(lower=INSTANT)
    for clock in ("wall", "CPU"):
        table[f"{clock} ratio"] = felt[clock] / felt[f"peer's {clock}"]
    print(table.sort_values("wall ratio", ascending=False).round(2).to_string(index=False))
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
