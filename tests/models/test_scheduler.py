"""The loop that every task's race shares, and the reasons that it leaves on a run."""

import json
from dataclasses import dataclass

import pytest

from workbench.base.jobs.attempt import Done, attempt
from workbench.models.run import StopReason, load_run, run_folder
from workbench.models.scheduler import Scheduler, Work


class OneAtATime:
    """A pool of two that finishes its oldest task at each wait."""

    size = 2

    def __init__(self):
        self.running = {}

    @property
    def idle(self):
        return self.size - len(self.running)

    def submit(self, tag, function, *arguments):
        assert self.idle
        self.running[tag] = attempt(tag, function, None, *arguments)

    def wait(self, seconds) -> list[Done]:
        return [self.running.pop(next(iter(self.running)))]

    def cancel(self, tag):
        del self.running[tag]


@dataclass(eq=False)
class Squares(Work):
    failure: type[Exception] | None = None  # of its first task
    is_late: bool = False

    def next_task(self, scheduler):
        return self.waiting[0], (self.square, self.waiting[0])

    def square(self, shared, number):
        if self.failure and number == 0:
            raise self.failure
        return number**2

    def why_late(self, scheduler):
        return "Late." if self.is_late else None


@pytest.mark.parametrize(
    ("how", "skipped", "status", "stop"),
    [
        ({}, set(), "done", None),
        ({}, {"first"}, "skipped", None),
        ({"is_late": True}, set(), "stopped", None),
        ({"failure": ValueError}, set(), "failed", None),
        ({"failure": MemoryError}, set(), "failed", StopReason.WORKER_LOST),
    ],
)
def test_however_one_model_ends_its_workers_go_to_the_next(how, skipped, status, stop):
    scheduler = Scheduler(pool := OneAtATime(), skipped=lambda: skipped)
    first, second = Squares("first", [0, 1, 2], **how), Squares("second", [0, 1, 2])
    scheduler.add(first)
    scheduler.add(second)
    changes = [(work.name, work.status) for work in scheduler.run() if work]
    assert changes[0] == ("first", "running") and changes.count(("first", status)) == 1
    assert (first.entry().status, first.entry().stop) == (status, stop)
    assert second.status == "done" and second.results == {0: 0, 1: 1, 2: 4} and not pool.running


def test_a_work_that_survives_a_failure_finishes_its_other_tasks():
    scheduler, work = Scheduler(OneAtATime()), Squares("sweep", [0, 1, 2], ValueError)
    work.survives_failure = True
    scheduler.add(work)
    list(scheduler.run())
    assert work.status == "done" and work.results == {1: 1, 2: 4} and len(work.failures) == 1


def test_a_released_run_gets_its_reasons_from_its_sentences(make_run):
    context, run = make_run("houses", {"goal.target": "price", "models.names": ["linear"]})
    path = run_folder(context.project, run.id) / "manifest.json"
    entries = [
        {"model": "a", "note": "Stopped early by the budget; it was still improving."},
        {"model": "b", "error": "Its worker ran out of memory."},
        {"model": "c", "error": "Left out: it cannot weight its rows."},
        {"model": "d", "error": "ValueError: no."},
    ]
    path.write_text(json.dumps(json.loads(path.read_text()) | {"leaderboard": entries}))
    stops = [entry.stop for entry in load_run(context.project, run.id).leaderboard]
    assert stops == [StopReason.CUT_SHORT, StopReason.WORKER_LOST, StopReason.LEFT_OUT, None]
