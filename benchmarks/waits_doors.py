"""Timing a command, a piece of Python, or keys in the app. All run in the current folder."""

import contextlib
import http.client
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import psutil
from terminal import WORKBENCH, Terminal
from waits_peers import Code

REQUESTS = 200
IDLE_SECONDS = 0.3
ADDRESS = r"http://127\.0\.0\.1:([1-9]\d*)\D"
TIMED = """{setup}
import os as _os, time as _time
_before = _time.perf_counter(), sum(_os.times()[:4])
{work}
print(_time.perf_counter() - _before[0], sum(_os.times()[:4]) - _before[1])
"""


class Cost(NamedTuple):
    wall: float
    cpu: float


class Step(NamedTuple):
    """A name in the palette if it starts with `:`, or else keys. It is timed if it `draws`."""

    keys: str
    draws: str = ""


def command(*words: object) -> tuple[Cost, str]:
    """From its start to its exit, and what it printed."""
    started, before = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr[-2000:])
    return Cost(time.perf_counter() - started, sum(os.times()[2:4]) - before), done.stdout


def python(code: Code) -> tuple[Cost, Cost]:
    """Of the whole process, and of the work alone."""
    whole, printed = command(sys.executable, "-c", TIMED.format(**code._asdict()))
    return whole, Cost(*map(float, printed.split()[-2:]))


class Watched(Terminal):
    """With the CPU time of the program and its jobs. No parent collects a job's, so it polls."""

    def __init__(self, *words: object) -> None:
        super().__init__(*words, folder=Path.cwd(), patience=300)
        self.root, self.used, self.polled = psutil.Process(self.process.pid), {}, 0.0

    def jobs(self) -> list[psutil.Process]:
        return self.root.children(recursive=True) if self.process.poll() is None else []

    def cpu(self) -> float:
        self.polled = time.perf_counter()
        for process in [self.root, *self.jobs()]:
            with contextlib.suppress(psutil.Error):
                self.used[process.pid] = sum(process.cpu_times()[:2])
        return sum(self.used.values())

    def read(self, seconds: float = 0.05) -> None:
        super().read(seconds)
        if time.perf_counter() - self.polled > 0.05:
            self.cpu()

    def settle(self) -> None:
        """Wait until what runs in the background has ended."""
        before = -1.0
        while (used := self.cpu()) > before + 0.015:
            before = used
            self.bytes_in(IDLE_SECONDS)

    def timed(self, work: Callable[[], object]) -> Cost:
        before, started = self.cpu(), time.perf_counter()
        work()
        return Cost(time.perf_counter() - started, self.cpu() - before)

    def take(self, step: Step) -> Cost:
        if keys := step.keys:
            self.settle()
        if keys.startswith(":"):
            self.press(keys)
            self.settle()
            keys = "\r"
        cost = self.timed(lambda: (self.press(keys), self.expect(step.draws)))
        return cost if step.draws else Cost(0, 0)

    def post_rows(self) -> Cost:
        """One row, again and again, to the server whose address has just been drawn."""
        self.expect(ADDRESS)
        port = int(re.findall(ADDRESS, self.drawn)[-1])
        rows = json.loads(pd.read_csv("one.csv").to_json(orient="records"))
        body, headers = json.dumps({"rows": rows}).encode(), {"Content-Type": "application/json"}
        self.settle()

        def post() -> None:
            for _ in range(REQUESTS):
                connection.request("POST", "/predict", body, headers)
                reply = connection.getresponse()
                assert reply.read() and reply.status == 200

        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            return self.timed(post)


@contextlib.contextmanager
def watched(*words: object) -> Iterator[Watched]:
    terminal = Watched(*words)
    try:
        yield terminal
    finally:
        jobs = terminal.jobs()
        terminal.hang_up()
        for job in jobs:  # they outlive a hang-up by design
            with contextlib.suppress(psutil.Error):
                job.kill()


def in_app(path: str, steps: Sequence[Step], serves: bool = False) -> Cost:
    """A first step with no keys times the opening."""
    with watched(*WORKBENCH, path) as app:
        if not steps or steps[0].keys:
            app.expect("Goal")
            app.settle()
        costs = [Cost(0, 0), *map(app.take, steps)]
        return app.post_rows() if serves else Cost(*map(sum, zip(*costs, strict=True)))


def served(*words: object) -> Cost:
    with watched(*words) as server:
        return server.post_rows()
