"""A real scheduler with two worker processes, on this machine."""

import os
import signal
import socket

import pytest
from distributed import LocalCluster

from tests.conftest import QUICK
from workbench.base.errors import WorkbenchError
from workbench.base.jobs import cluster as clustering
from workbench.training.run import RACE, load_run

GOAL = {"goal.target": "price"}


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as started:
        yield started


@pytest.fixture(scope="module")
def local_scores(make_run):
    return scores(make_run("houses", GOAL)[1])


def scores(run):
    return {entry.model: entry.score for entry in run.leaderboard}


def test_a_cluster_gives_the_local_scores_and_gets_the_table_once(
    cluster, make_context, local_scores, monkeypatch
):
    sends, send = [], clustering.ClusterPool._send
    monkeypatch.setattr(clustering.ClusterPool, "_send", lambda pool: sends.append(send(pool)))
    context = make_context("houses", QUICK | GOAL)
    context.scheduler = cluster.scheduler_address
    run = load_run(context.project, context.result(RACE).run)
    assert scores(run) == pytest.approx(local_scores, rel=1e-9) and len(sends) == 1


def test_a_killed_worker_is_survived(cluster, make_context, local_scores, monkeypatch):
    victims, submit = [next(iter(cluster.workers.values())).pid], clustering.ClusterPool.submit

    def submit_then_kill(pool, *arguments):
        submit(pool, *arguments)
        if victims and not pool.idle:
            os.kill(victims.pop(), signal.SIGKILL)

    monkeypatch.setattr(clustering.ClusterPool, "submit", submit_then_kill)
    context = make_context("houses", QUICK | GOAL)
    context.scheduler = cluster.scheduler_address
    run = load_run(context.project, context.result(RACE).run)
    assert not victims and scores(run) == pytest.approx(local_scores, rel=1e-9)


def test_an_unreachable_scheduler_is_named(make_context, monkeypatch):
    monkeypatch.setattr(clustering, "CONNECT_SECONDS", 0.3)
    context = make_context("houses", QUICK | GOAL)
    with socket.socket() as ours:  # bound and not listening, so nothing else can be there
        ours.bind(("127.0.0.1", 0))
        context.scheduler = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(
            WorkbenchError, match=f"Cannot reach a Dask scheduler at {context.scheduler}"
        ):
            context.result(RACE)
