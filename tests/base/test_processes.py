"""Real processes: the app in a terminal that goes away, `kill -9`, and a disk that fills."""

import os
import resource
import signal
import subprocess
import time

import psutil
import pytest

from benchmarks.terminal import WORKBENCH, Terminal
from workbench.base.jobs.job import running_jobs
from workbench.base.jobs.pool import LocalPool
from workbench.models.run import load_runs

# `linear` ends at once, and `mlp` would go on for hours.
ENDLESS = {
    "goal.target": "price",
    "models.names": ["linear", "mlp"],
    "models.params": {"mlp": {"iterations": 10_000_000}},
    "models.budget": 3000,
}


def wait_for(condition, meanwhile=lambda: time.sleep(0.05)):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        meanwhile()


def finished(project):
    return {entry.model: entry for run in load_runs(project)[0] for entry in run.done}


def ended(processes):
    def gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(gone, processes))


@pytest.fixture
def project(make_context):
    project = make_context("houses", ENDLESS).project
    yield project
    for job in running_jobs(project):
        job.kill()


def test_a_race_outlives_its_terminal_and_is_picked_up_and_stopped(project):
    first = Terminal(*WORKBENCH, project.folder)
    first.press("4")
    first.expect("to race")
    first.press("\r")
    wait_for(lambda: "linear" in finished(project), first.read)
    first.hang_up()
    (race,) = [job for job in running_jobs(project) if not job.request.automatic]
    family = [psutil.Process(race.progress.pid), *psutil.Process(race.progress.pid).children()]

    second = Terminal(*WORKBENCH, project.folder)
    second.expect("Racing models")
    second.press("q")
    second.expect("Leave it running")
    family += psutil.Process(second.process.pid).children(recursive=True)
    second.press("stop\r")
    wait_for(lambda: second.process.poll() is not None, second.read)
    wait_for(lambda: ended(family))
    assert second.process.returncode == 0 and "linear" in finished(project)


def test_after_kill_9_a_run_resumes_without_refitting(project, cli, monkeypatch):
    command = subprocess.Popen([*WORKBENCH, "run", project.folder], stderr=subprocess.DEVNULL)
    wait_for(lambda: "linear" in finished(project))
    refused = cli("run", project.folder)
    assert refused.exit_code == 2 and "`workbench run`" in refused.stderr
    assert str(command.pid) in refused.stderr
    workers, before = psutil.Process(command.pid).children(), finished(project)["linear"]
    command.send_signal(signal.SIGKILL)
    command.wait()
    wait_for(lambda: ended(workers))

    monkeypatch.setattr("workbench.models.cross_validation.Folds.why_late", lambda *_: "Late.")
    assert cli("run", project.folder, "--json").json["best"] == "linear"
    assert finished(project)["linear"].seconds == before.seconds and len(load_runs(project)[0]) == 1


@pytest.mark.parametrize(
    ("goal", "kept", "killed"),
    [
        ({"goal.target": "body_mass_g"}, "linear", "tree"),
        ({"goal.task": "clustering", "clustering.k": 2}, "kmeans", "agglomerative"),
    ],
)
def test_run_fits_the_models_whose_workers_were_killed(
    make_context, cli, monkeypatch, goal, kept, killed
):
    race = {"models.names": [kept, killed], "models.budget": 600, "validation.folds": 2}
    project, submit = make_context("penguins", goal | race).project, LocalPool.submit

    def submit_fatally(pool, tag, *call):
        submit(pool, tag, *([die] if isinstance(tag, tuple) and tag[0] == killed else call))

    with monkeypatch.context() as patch:
        patch.setattr(LocalPool, "submit", submit_fatally)
        assert "where a worker or download failed" in cli("run", project.folder).stdout
    board = cli("run", project.folder, "--json").json["leaderboard"]
    assert {entry["status"] for entry in board} == {"done"}
    cli("run", project.folder)
    second, first = load_runs(project)[0]
    assert [entry.model for entry in first.lost] == [killed] and second.entry(killed)
    if first.task.supervised:
        assert second.entry(kept).seconds == first.entry(kept).seconds


def die(shared):
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_disk_that_fills_is_one_message_and_the_run_resumes(make_context, cli):
    quick = {
        "goal.target": "price",
        "models.names": ["linear", "extra_trees"],
        "models.budget": 600,
    }
    project = make_context("houses", quick).project

    def room_for_small_files_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    full = subprocess.run(
        [*WORKBENCH, "run", project.folder],
        preexec_fn=room_for_small_files_only,
        capture_output=True,
        text=True,
    )
    assert full.returncode == 2 and "Traceback" not in full.stderr
    assert full.stderr.splitlines()[-1].startswith(f"Error: Cannot write {project.folder}")
    before = finished(project)["extra_trees"]
    assert cli("run", project.folder).exit_code == 0
    assert finished(project)["extra_trees"].seconds == before.seconds
    assert [path.name for path in project.folder.rglob(".*")] == [".gitignore"]
